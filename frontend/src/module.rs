//! The words of a module, and an index of its entry points, functions and blocks.

use crate::error::{Error, Result, invalid, unsupported, within_limit};
use crate::inst::{Id, Inst, Insts};
use crate::{calls, limits};
use itertools::Itertools;
use rdnac_nir::Stage;
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

const HEADER_WORDS: usize = 5;

/// A module's words, in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks::<4>();
    let words = match words.first().map(|&first| u32::from_le_bytes(first)) {
        Some(MAGIC_NUMBER) => words.iter().map(|&word| u32::from_le_bytes(word)).collect(),
        Some(first) if first.swap_bytes() == MAGIC_NUMBER => {
            words.iter().map(|&word| u32::from_be_bytes(word)).collect()
        }
        _ if bytes.is_empty() => return Err(Error::NotSpirv("the file is empty")),
        _ => return Err(Error::NotSpirv("it does not start with SPIR-V's magic number")),
    };
    if rest.is_empty() { Ok(words) } else { Err(Error::CutOff("its size is not a multiple of 4 bytes".into())) }
}

/// One shader of a module.
pub struct EntryPoint {
    pub name: String,
    pub(crate) model: u32,
    pub(crate) function: Id,
    /// Sorted.
    pub(crate) interface: Vec<Id>,
}

impl EntryPoint {
    /// Fails for a stage that cannot be compiled.
    pub fn stage(&self) -> Result<Stage> {
        match ExecutionModel::from_u32(self.model) {
            Some(ExecutionModel::Vertex) => Ok(Stage::Vertex),
            Some(ExecutionModel::Fragment) => Ok(Stage::Fragment),
            Some(ExecutionModel::GLCompute) => Ok(Stage::Compute),
            Some(ExecutionModel::Kernel) => Err(unsupported!("this is an OpenCL kernel, not a Vulkan shader")),
            Some(model) => Err(unsupported!("the {model:?} stage")),
            None => Err(invalid!("execution model {}", self.model)),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Block<'m> {
    /// Everything between the label and the merge instruction or terminator.
    pub body: Insts<'m>,
    pub merge: Option<Inst<'m>>,
    pub terminator: Inst<'m>,
    /// The start of the body, up to its last phi.
    pub phis: Insts<'m>,
}

pub(crate) struct Function {
    pub result_type: Id,
    pub parameters: Vec<Id>,
    pub entry: Option<Id>,
    /// Its size, with all that it calls.
    pub inlined_words: u64,
}

#[derive(Clone, Copy)]
enum Place {
    Function(u32),
    Block(u32),
}

/// An index into a SPIR-V module's words.
pub struct Module<'m> {
    /// There is at least one.
    pub entry_points: Vec<EntryPoint>,
    /// Major and minor.
    pub version: (u8, u8),
    pub(crate) bound: usize,
    pub(crate) word_count: usize,
    /// Everything before the first function.
    pub(crate) globals: Insts<'m>,
    places: FxHashMap<Id, Place>,
    functions: Vec<Function>,
    pub(crate) blocks: Vec<Block<'m>>,
}

impl<'m> Module<'m> {
    /// Checks only the outline. What an entry point uses is checked when it is compiled.
    pub fn parse(words: &'m [u32]) -> Result<Module<'m>> {
        let &[magic, version, _, bound, _, ..] = words else {
            return Err(Error::CutOff("it ends in the header".into()));
        };
        if magic != MAGIC_NUMBER {
            return Err(Error::NotSpirv("it does not start with SPIR-V's magic number"));
        }
        let [_, major, minor, _] = version.to_be_bytes();
        if major != 1 || minor > 6 {
            return Err(unsupported!("SPIR-V version {major}.{minor}"));
        }
        within_limit("the size of a module in bytes", size_of_val(words) as u64, limits::MODULE_BYTES)?;
        within_limit("the id bound", bound.into(), limits::ID_BOUND.into())?;
        let mut module = Module {
            entry_points: vec![],
            version: (major, minor),
            bound: bound as usize,
            word_count: words.len(),
            globals: Insts(&words[HEADER_WORDS..]),
            places: FxHashMap::with_capacity_and_hasher(words.len() / 64, Default::default()),
            functions: vec![],
            blocks: vec![],
        };
        module.index(words)?;
        if module.functions.is_empty() {
            return Err(Error::CutOff("it ends before its first function".into()));
        }
        if module.entry_points.is_empty() {
            return Err(unsupported!("a module without an entry point"));
        }
        Ok(module)
    }

    fn index(&mut self, words: &'m [u32]) -> Result<()> {
        let (mut at, mut function_start) = (HEADER_WORDS, None);
        let mut calls = vec![];
        // The open block: its label, and where its body starts.
        let mut label: Option<(Id, usize)> = None;
        let (mut merge, mut phis_end) = (None, 0);
        while let Some(&first) = words.get(at) {
            let end = at + (first as usize >> 16);
            if end == at {
                return Err(invalid!("the instruction at word {at} has length 0"));
            }
            let operands = words.get(at + 1..end);
            let operands = operands.ok_or_else(|| Error::CutOff(format!("it ends in the instruction at word {at}")))?;
            let inst = Inst { opcode: first as u16, operands };
            match inst.known_op().unwrap_or(Op::Nop) {
                Op::EntryPoint => {
                    let (name, next) = inst.string(2);
                    let interface = inst.rest(next).iter().copied().sorted_unstable().collect();
                    self.entry_points.push(EntryPoint {
                        name,
                        model: inst.word(0)?,
                        function: inst.word(1)?,
                        interface,
                    });
                }
                Op::Function => {
                    if self.functions.is_empty() {
                        self.globals = Insts(&words[HEADER_WORDS..at]);
                    }
                    function_start = Some(at);
                    self.place(inst.word(1)?, Place::Function(self.functions.len() as u32))?;
                    let result_type = inst.word(0)?;
                    self.functions.push(Function { result_type, parameters: vec![], entry: None, inlined_words: 0 });
                }
                Op::FunctionParameter => self.open_function()?.parameters.push(inst.word(1)?),
                Op::FunctionCall if function_start.is_some() => {
                    calls.push((self.functions.len() as u32 - 1, inst.word(2)?))
                }
                Op::FunctionEnd => {
                    self.open_function()?.inlined_words = (end - function_start.take().unwrap_or(at)) as u64
                }
                Op::Label => {
                    self.open_function()?.entry.get_or_insert(inst.word(0)?);
                    (label, merge, phis_end) = (Some((inst.word(0)?, end)), None, end);
                }
                Op::Phi => phis_end = end,
                Op::LoopMerge | Op::SelectionMerge => merge = Some((inst, at)),
                Op::Branch
                | Op::BranchConditional
                | Op::Switch
                | Op::Return
                | Op::ReturnValue
                | Op::Kill
                | Op::TerminateInvocation
                | Op::Unreachable => {
                    let (id, start) =
                        label.take().ok_or_else(|| invalid!("a terminator at word {at} is in no block"))?;
                    self.place(id, Place::Block(self.blocks.len() as u32))?;
                    let body = Insts(&words[start..merge.map_or(at, |(_, merge_at)| merge_at)]);
                    let phis = Insts(&words[start..phis_end]);
                    self.blocks.push(Block { body, merge: merge.map(|(merge, _)| merge), terminator: inst, phis });
                }
                _ => {}
            }
            at = end;
        }
        if function_start.is_some() {
            return Err(Error::CutOff("it ends inside a function".into()));
        }
        self.follow_calls(calls)
    }

    /// A call is the caller's index and the callee's id.
    fn follow_calls(&mut self, mut calls: Vec<(u32, Id)>) -> Result<()> {
        if calls.is_empty() {
            return Ok(());
        }
        for (_, callee) in &mut calls {
            *callee = self.function_index(*callee)?;
        }
        calls::add_inlined_words(&mut self.functions, &calls)
    }

    fn open_function(&mut self) -> Result<&mut Function> {
        self.functions.last_mut().ok_or_else(|| invalid!("a label or parameter is in no function"))
    }

    fn place(&mut self, id: Id, place: Place) -> Result<()> {
        if !(1..self.bound).contains(&(id as usize)) {
            return Err(invalid!("%{id} is outside the id bound"));
        }
        self.places.insert(id, place);
        Ok(())
    }

    pub(crate) fn function(&self, id: Id) -> Result<&Function> {
        Ok(&self.functions[self.function_index(id)? as usize])
    }

    fn function_index(&self, id: Id) -> Result<u32> {
        match self.places.get(&id) {
            Some(&Place::Function(index)) => Ok(index),
            _ => Err(invalid!("function %{id} is not defined; the file may be cut off")),
        }
    }

    pub(crate) fn block(&self, label: Id) -> Result<&Block<'m>> {
        Ok(&self.blocks[self.block_index(label)?])
    }

    pub(crate) fn block_index(&self, label: Id) -> Result<usize> {
        match self.places.get(&label) {
            Some(&Place::Block(index)) => Ok(index as usize),
            _ => Err(invalid!("%{label} is not a block")),
        }
    }
}
