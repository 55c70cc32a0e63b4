//! Writes a compute shader as glslang would, with variables and structured control flow, but at any size.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::*;

/// Every value is an unsigned integer, or a Boolean from a comparison.
pub struct Kernel {
    pub b: Builder,
    pub uint: Word,
    constants: std::collections::HashMap<u32, Word>,
    /// Invocations write only the first.
    buffers: [Word; 2],
    ids: Word,
}

/// What is left to do at the end of a loop.
pub struct Loop {
    header: Word,
    pub continuing: Word,
    pub merge: Word,
    counter: Word,
}

impl Kernel {
    pub fn new() -> Kernel {
        let mut b = Builder::new();
        b.set_version(1, 3);
        b.capability(Capability::Shader);
        b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let uint = b.type_int(32, 0);
        let array = b.type_runtime_array(uint);
        let block = b.type_struct([array]);
        let pointer = b.type_pointer(None, StorageClass::StorageBuffer, block);
        let buffers = [(); 2].map(|()| b.variable(pointer, None, StorageClass::StorageBuffer, None));
        b.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(4)]);
        b.decorate(block, Decoration::Block, []);
        b.member_decorate(block, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        for (binding, buffer) in (0..).zip(buffers) {
            b.decorate(buffer, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
            b.decorate(buffer, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        }
        let pointer = b.type_pointer(None, StorageClass::Input, uint);
        let ids = b.variable(pointer, None, StorageClass::Input, None);
        b.decorate(ids, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::LocalInvocationIndex)]);
        Kernel { b, uint, constants: Default::default(), buffers, ids }
    }

    /// A function of one integer, which `body` gets and replaces.
    pub fn function(&mut self, body: impl FnOnce(&mut Kernel, Word) -> Word) -> Word {
        let ty = self.b.type_function(self.uint, [self.uint]);
        let function = self.b.begin_function(self.uint, None, FunctionControl::NONE, ty).unwrap();
        let parameter = self.b.function_parameter(self.uint).unwrap();
        self.b.begin_block(None).unwrap();
        let result = body(self, parameter);
        self.b.ret_value(result).unwrap();
        self.b.end_function().unwrap();
        function
    }

    /// Adds an entry point that stores what `function` makes of a value that differs between invocations.
    pub fn finish(mut self, function: Word) -> Vec<u32> {
        let void = self.b.type_void();
        let ty = self.b.type_function(void, []);
        let main = self.b.begin_function(void, None, FunctionControl::NONE, ty).unwrap();
        self.b.begin_block(None).unwrap();
        let input = self.read(0);
        let result = self.call(function, input);
        self.write(0, result);
        self.b.ret().unwrap();
        self.b.end_function().unwrap();
        self.b.entry_point(ExecutionModel::GLCompute, main, "main", [self.ids]);
        self.b.execution_mode(main, ExecutionMode::LocalSize, [64, 1, 1]);
        self.b.module().assemble()
    }

    pub fn constant(&mut self, value: u32) -> Word {
        *self.constants.entry(value).or_insert_with(|| self.b.constant_bit32(self.uint, value))
    }

    pub fn call(&mut self, function: Word, argument: Word) -> Word {
        self.b.function_call(self.uint, None, function, [argument]).unwrap()
    }

    pub fn add(&mut self, a: Word, b: Word) -> Word {
        self.b.i_add(self.uint, None, a, b).unwrap()
    }

    /// Arithmetic that no rule can shorten.
    pub fn mix(&mut self, a: Word, b: Word, salt: u32) -> Word {
        let (product, salt) = (self.b.i_mul(self.uint, None, a, b).unwrap(), self.constant(salt + 1));
        self.b.bitwise_xor(self.uint, None, product, salt).unwrap()
    }

    /// The same, in floats.
    pub fn mix_floats(&mut self, a: Word, b: Word) -> Word {
        let float = self.b.type_float(32, None);
        let [a, b] = [a, b].map(|value| self.b.bitcast(float, None, value).unwrap());
        let product = self.b.f_mul(float, None, a, b).unwrap();
        let sum = self.b.f_add(float, None, product, b).unwrap();
        self.b.bitcast(self.uint, None, sum).unwrap()
    }

    pub fn less(&mut self, a: Word, b: Word) -> Word {
        let bool = self.b.type_bool();
        self.b.u_less_than(bool, None, a, b).unwrap()
    }

    pub fn is_below(&mut self, value: Word, bound: u32) -> Word {
        let bound = self.constant(bound + 1);
        self.less(value, bound)
    }

    fn element(&mut self, buffer: usize, index: Word) -> Word {
        let (pointer, zero) = (self.b.type_pointer(None, StorageClass::StorageBuffer, self.uint), self.constant(0));
        self.b.access_chain(pointer, None, self.buffers[buffer], [zero, index]).unwrap()
    }

    /// The invocation's own element in a row of the buffer.
    fn own_element(&mut self, row: u32) -> Word {
        let (id, first) = (self.get(self.ids), self.constant(64 * row));
        let index = self.add(id, first);
        self.element(0, index)
    }

    pub fn read(&mut self, row: u32) -> Word {
        let element = self.own_element(row);
        self.get(element)
    }

    pub fn read_uniform(&mut self, index: u32) -> Word {
        let index = self.constant(index);
        let element = self.element(1, index);
        self.get(element)
    }

    pub fn write(&mut self, row: u32, value: Word) {
        let element = self.own_element(row);
        self.set(element, value);
    }

    /// Must come before the function's other instructions.
    pub fn variable(&mut self) -> Word {
        let (pointer, zero) = (self.b.type_pointer(None, StorageClass::Function, self.uint), self.constant(0));
        self.b.variable(pointer, None, StorageClass::Function, Some(zero))
    }

    pub fn get(&mut self, pointer: Word) -> Word {
        self.b.load(self.uint, None, pointer, None, []).unwrap()
    }

    pub fn set(&mut self, pointer: Word, value: Word) {
        self.b.store(pointer, value, None, []).unwrap();
    }

    /// Mixes `other` into a variable, and gives its new value.
    pub fn update(&mut self, variable: Word, other: Word, salt: u32) -> Word {
        let old = self.get(variable);
        let new = self.mix(old, other, salt);
        self.set(variable, new);
        new
    }

    /// Gives the labels of the other arm and of the merge, which are the same unless `has_else`.
    pub fn begin_if(&mut self, condition: Word, has_else: bool) -> (Word, Word) {
        let (then, merge) = (self.b.id(), self.b.id());
        let otherwise = if has_else { self.b.id() } else { merge };
        self.b.selection_merge(merge, SelectionControl::NONE).unwrap();
        self.b.branch_conditional(condition, then, otherwise, []).unwrap();
        self.b.begin_block(Some(then)).unwrap();
        (otherwise, merge)
    }

    /// Ends the current block, if it is still open, with a branch to `target`. Then starts `next`.
    pub fn go(&mut self, target: Word, next: Word) {
        if self.b.selected_block().is_some() {
            self.b.branch(target).unwrap();
        }
        self.b.begin_block(Some(next)).unwrap();
    }

    pub fn when(&mut self, condition: Word, then: impl FnOnce(&mut Kernel)) {
        let (_, merge) = self.begin_if(condition, false);
        then(self);
        self.go(merge, merge);
    }

    /// `for (counter = 0; counter < count; counter++)`
    pub fn begin_loop(&mut self, counter: Word, count: Word) -> Loop {
        let ([header, test, body, continuing, merge], zero) = ([(); 5].map(|()| self.b.id()), self.constant(0));
        self.set(counter, zero);
        self.go(header, header);
        self.b.loop_merge(merge, continuing, LoopControl::NONE, []).unwrap();
        self.go(test, test);
        let done = self.get(counter);
        let goes_on = self.less(done, count);
        self.b.branch_conditional(goes_on, body, merge, []).unwrap();
        self.b.begin_block(Some(body)).unwrap();
        Loop { header, continuing, merge, counter }
    }

    pub fn end_loop(&mut self, Loop { header, continuing, merge, counter }: Loop) {
        self.go(continuing, continuing);
        let (done, one) = (self.get(counter), self.constant(1));
        let next = self.add(done, one);
        self.set(counter, next);
        self.go(header, merge);
    }
}
