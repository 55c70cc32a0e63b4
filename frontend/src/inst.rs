//! SPIR-V instructions, read in place.

use crate::error::{Error, Result, invalid, unsupported};
use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::Op;
use std::sync::LazyLock;

pub type Id = u32;

/// The extended instructions that tell of source code.
pub mod debug_info {
    /// A version follows, and each only adds to the one before.
    pub const SET: &str = "NonSemantic.Shader.DebugInfo.";
    pub const SOURCE: u32 = 35;
    pub const SOURCE_CONTINUED: u32 = 102;
    pub const LINE: u32 = 103;
}

#[derive(Clone, Copy)]
pub struct Inst<'m> {
    pub opcode: u16,
    pub operands: &'m [u32],
}

impl<'m> Inst<'m> {
    /// `None` if the grammar lacks it.
    #[inline]
    pub fn known_op(self) -> Option<Op> {
        // `Op::from_u32` compares its way through hundreds of ranges.
        static CORE: LazyLock<[Option<Op>; 256]> = LazyLock::new(|| std::array::from_fn(|i| Op::from_u32(i as u32)));
        CORE.get(usize::from(self.opcode)).copied().unwrap_or_else(|| Op::from_u32(self.opcode.into()))
    }

    #[inline]
    pub fn op(self) -> Result<Op> {
        self.known_op().ok_or_else(|| unsupported!("opcode {}", self.opcode))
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

    /// For messages, as in "OpFAdd %7".
    #[cold]
    pub fn describe(self) -> String {
        let Ok(op) = self.op() else { return format!("opcode {}", self.opcode) };
        let has_type =
            INSTRUCTION_TABLE.get(op).operands.first().is_some_and(|it| it.kind == OperandKind::IdResultType);
        self.operands.get(usize::from(has_type)).map_or(format!("Op{op:?}"), |id| format!("Op{op:?} %{id}"))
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
pub struct Insts<'m>(pub &'m [u32]);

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
