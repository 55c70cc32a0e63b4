//! The words of a module, and an index of its entry points, functions and blocks.

use crate::error::{Error, Result, invalid, unsupported, within_limit};
use crate::limits;
use rdnac_nir::Stage;
use rspirv::spirv::{ExecutionModel, MAGIC_NUMBER, Op};

pub(crate) type Id = u32;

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

/// One instruction, read in place.
#[derive(Clone, Copy)]
pub(crate) struct Inst<'m> {
    pub opcode: u16,
    pub operands: &'m [u32],
}

impl<'m> Inst<'m> {
    pub fn op(self) -> Result<Op> {
        Op::from_u32(self.opcode.into()).ok_or_else(|| unsupported!("opcode {}", self.opcode))
    }

    pub fn is(self, op: Op) -> bool {
        u32::from(self.opcode) == op as u32
    }

    #[inline]
    pub fn word(self, i: usize) -> Result<u32> {
        self.operands.get(i).copied().ok_or_else(|| self.too_short())
    }

    #[cold]
    fn too_short(self) -> Error {
        self.op().map_or_else(|error| error, |op| invalid!("Op{op:?} has too few operands"))
    }

    pub fn rest(self, i: usize) -> &'m [u32] {
        self.operands.get(i..).unwrap_or_default()
    }

    /// The string at operand `i`, and the index of the operand after it.
    pub fn string(self, i: usize) -> (String, usize) {
        let bytes: Vec<u8> = self.rest(i).iter().flat_map(|word| word.to_le_bytes()).take_while(|&c| c != 0).collect();
        (String::from_utf8_lossy(&bytes).into_owned(), i + bytes.len() / 4 + 1)
    }
}

/// Instructions whose lengths have been checked.
#[derive(Clone)]
pub(crate) struct Insts<'m>(&'m [u32]);

impl<'m> Iterator for Insts<'m> {
    type Item = Inst<'m>;

    #[inline]
    fn next(&mut self) -> Option<Inst<'m>> {
        let first = *self.0.first()?;
        let (words, rest) = self.0.split_at(first as usize >> 16);
        self.0 = rest;
        Some(Inst { opcode: first as u16, operands: &words[1..] })
    }
}

pub struct EntryPoint {
    pub name: String,
    pub(crate) model: u32,
    pub(crate) function: Id,
    pub(crate) interface: Vec<Id>,
}

impl EntryPoint {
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
    pub has_phis: bool,
}

pub(crate) struct Function {
    pub result_type: Id,
    pub parameters: Vec<Id>,
    pub entry: Option<Id>,
}

#[derive(Clone, Copy)]
enum Place {
    Nowhere,
    Function(u32),
    Block(u32),
}

pub struct Module<'m> {
    pub entry_points: Vec<EntryPoint>,
    /// Major and minor.
    pub version: (u8, u8),
    pub(crate) bound: usize,
    pub(crate) word_count: usize,
    /// Everything before the first function.
    pub(crate) globals: Insts<'m>,
    places: Vec<Place>,
    functions: Vec<Function>,
    blocks: Vec<Block<'m>>,
}

impl<'m> Module<'m> {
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
        within_limit("the id bound", bound.into(), limits::ID_BOUND.into())?;
        let mut module = Module {
            entry_points: vec![],
            version: (major, minor),
            bound: bound as usize,
            word_count: words.len(),
            globals: Insts(&words[HEADER_WORDS..]),
            places: vec![Place::Nowhere; bound as usize],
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
        let (mut at, mut in_function) = (HEADER_WORDS, false);
        // The open block: its label, and where its body starts.
        let mut label: Option<(Id, usize)> = None;
        let (mut merge, mut has_phis) = (None, false);
        while let Some(&first) = words.get(at) {
            let end = at + (first as usize >> 16);
            if end == at {
                return Err(invalid!("the instruction at word {at} has length 0"));
            }
            let operands = words.get(at + 1..end);
            let operands = operands.ok_or_else(|| Error::CutOff(format!("it ends in the instruction at word {at}")))?;
            let inst = Inst { opcode: first as u16, operands };
            match Op::from_u32(inst.opcode.into()).unwrap_or(Op::Nop) {
                Op::EntryPoint => {
                    let (name, next) = inst.string(2);
                    let interface = inst.rest(next).to_vec();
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
                    in_function = true;
                    *self.place(inst.word(1)?)? = Place::Function(self.functions.len() as u32);
                    self.functions.push(Function { result_type: inst.word(0)?, parameters: vec![], entry: None });
                }
                Op::FunctionParameter => self.open_function()?.parameters.push(inst.word(1)?),
                Op::FunctionEnd => in_function = false,
                Op::Label => {
                    self.open_function()?.entry.get_or_insert(inst.word(0)?);
                    (label, merge, has_phis) = (Some((inst.word(0)?, end)), None, false);
                }
                Op::Phi => has_phis = true,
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
                    *self.place(id)? = Place::Block(self.blocks.len() as u32);
                    let body = Insts(&words[start..merge.map_or(at, |(_, merge_at)| merge_at)]);
                    self.blocks.push(Block { body, merge: merge.map(|(merge, _)| merge), terminator: inst, has_phis });
                }
                _ => {}
            }
            at = end;
        }
        if in_function { Err(Error::CutOff("it ends inside a function".into())) } else { Ok(()) }
    }

    fn open_function(&mut self) -> Result<&mut Function> {
        self.functions.last_mut().ok_or_else(|| invalid!("a label or parameter is in no function"))
    }

    fn place(&mut self, id: Id) -> Result<&mut Place> {
        self.places.get_mut(id as usize).ok_or_else(|| invalid!("%{id} is beyond the id bound"))
    }

    pub(crate) fn function(&self, id: Id) -> Result<&Function> {
        match self.places.get(id as usize) {
            Some(&Place::Function(index)) => Ok(&self.functions[index as usize]),
            _ => Err(invalid!("function %{id} is not defined; the file may be cut off")),
        }
    }

    pub(crate) fn block(&self, label: Id) -> Result<&Block<'m>> {
        match self.places.get(label as usize) {
            Some(&Place::Block(index)) => Ok(&self.blocks[index as usize]),
            _ => Err(invalid!("%{label} is not a block")),
        }
    }
}
