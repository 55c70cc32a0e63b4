//! Instructions and their operands.

use crate::Op;
use crate::op::index::ImageAccess;
use crate::op::{Bits, Props};
use cranelift_entity::entity_impl;

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct Value(u32);
entity_impl!(Value, "%");

/// An operand: up to eight lanes of one value, in any order.
///
/// One word holds the value (28 bits), the number of lanes (4 bits) and the swizzle (4 bits a lane).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
pub struct Src(u64);

impl Src {
    /// An optional operand that is absent. It reads no lanes.
    pub const NONE: Src = Src(0);
    pub const MAX_LANES: usize = 8;

    #[inline]
    pub fn scalar(value: Value, lane: usize) -> Src {
        Src(u64::from(value.0) | 1 << 28 | (lane as u64) << 32)
    }

    #[inline]
    pub fn swizzled(value: Value, lanes: impl IntoIterator<Item = usize>) -> Src {
        let mut word = u64::from(value.0);
        for (i, lane) in lanes.into_iter().enumerate() {
            word += 1 << 28 | (lane as u64) << (32 + 4 * i);
        }
        Src(word)
    }

    #[inline]
    pub fn value(self) -> Value {
        Value(self.0 as u32 & 0x0fff_ffff)
    }

    #[inline]
    pub fn lanes(self) -> usize {
        (self.0 >> 28 & 15) as usize
    }

    /// The lane of the value that this operand's lane `i` reads.
    #[inline]
    pub fn swizzle(self, i: usize) -> usize {
        (self.0 >> (32 + 4 * i) & 15) as usize
    }

    #[inline]
    pub fn lane(self, i: usize) -> Src {
        Src::scalar(self.value(), self.swizzle(i))
    }

    #[inline]
    pub fn scalars(self) -> impl DoubleEndedIterator<Item = Src> + ExactSizeIterator + Clone {
        (0..self.lanes()).map(move |i| self.lane(i))
    }

    #[inline]
    pub fn select(self, lanes: impl IntoIterator<Item = usize>) -> Src {
        Src::swizzled(self.value(), lanes.into_iter().map(|i| self.swizzle(i)))
    }

    /// A bit for each lane of the value that is read.
    #[inline]
    pub fn lanes_read(self) -> u16 {
        let (mut mask, mut lanes, mut swizzle) = (0, self.lanes(), self.0 >> 32);
        while lanes > 0 {
            (mask, lanes, swizzle) = (mask | 1 << (swizzle & 15), lanes - 1, swizzle >> 4);
        }
        mask
    }

    /// Repeats a scalar. A vector is returned as it is.
    #[inline]
    pub fn splat(self, lanes: usize) -> Src {
        if self.lanes() == 1 && lanes > 1 { self.select(std::iter::repeat_n(0, lanes)) } else { self }
    }

    /// The same lanes of another value.
    #[inline]
    pub fn with_value(self, value: Value) -> Src {
        Src(self.0 & !0x0fff_ffff | u64::from(value.0))
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self != Src::NONE
    }

    #[inline]
    pub fn get(self) -> Option<Src> {
        self.is_some().then_some(self)
    }
}

impl From<Value> for Src {
    #[inline]
    fn from(value: Value) -> Src {
        Src::scalar(value, 0)
    }
}

impl std::fmt::Debug for Src {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{:?}", self.value(), self.scalars().map(|s| s.swizzle(0)).collect::<Vec<_>>())
    }
}

bitflags::bitflags! {
    /// What an instruction forbids (float restrictions, coherence) and what it promises (wrapping, reordering).
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        const PRESERVE_SZ = 1 << 0;
        const PRESERVE_INF = 1 << 1;
        const PRESERVE_NAN = 1 << 2;
        const NO_CONTRACT = 1 << 3;
        const NO_REASSOC = 1 << 4;
        const NO_TRANSFORM = 1 << 5;
        /// Feeds an `Invariant` output, so no rewrite may depend on what else the shader computes.
        const INVARIANT = 1 << 6;
        const NO_SIGNED_WRAP = 1 << 7;
        const NO_UNSIGNED_WRAP = 1 << 8;
        /// A load from memory that nothing writes while the shader runs.
        const CAN_REORDER = 1 << 9;
        const COHERENT = 1 << 10;
        const VOLATILE = 1 << 11;
        /// The descriptor may differ between invocations.
        const NON_UNIFORM = 1 << 12;
        /// The offset plus the base may wrap around 2^32 and still be a valid address.
        const OFFSET_MAY_WRAP = 1 << 13;
        /// A load from the driver's own tables, which is harmless even where the shader would not have run it.
        const CAN_SPECULATE = 1 << 14;
    }
}

impl Flags {
    pub const EXACT: Flags = Flags::NO_CONTRACT.union(Flags::NO_REASSOC).union(Flags::NO_TRANSFORM);
    pub const PRESERVE_ALL: Flags = Flags::PRESERVE_SZ.union(Flags::PRESERVE_INF).union(Flags::PRESERVE_NAN);
    pub const FLOAT: Flags = Flags::EXACT.union(Flags::PRESERVE_ALL).union(Flags::INVARIANT);
    pub const NO_WRAP: Flags = Flags::NO_SIGNED_WRAP.union(Flags::NO_UNSIGNED_WRAP);
    const PROMISES: Flags = Flags::NO_WRAP.union(Flags::CAN_REORDER).union(Flags::CAN_SPECULATE);

    /// The flags of one instruction that stands for two: every restriction, and only the shared promises.
    pub fn merge(self, other: Flags) -> Flags {
        ((self | other) - Flags::PROMISES) | (self & other)
    }
}

/// How far simplification has got with an instruction. Any change to it makes it new again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    New,
    /// A rule may match it once some value is used differently.
    Blocked,
    Settled,
}

#[derive(Clone, Copy, Debug)]
pub struct Instr {
    pub op: Op,
    /// Width of each lane of the result: 1, 8, 16, 32 or 64. Zero without a result.
    pub bits: u8,
    pub lanes: u8,
    pub flags: Flags,
    /// Constant indices. The opcode table names them.
    pub imm: [u32; 4],
    /// Index into [`Shader::lines`](crate::Shader::lines); 0 is unknown.
    pub line: u32,
    pub progress: Progress,
}

impl Instr {
    #[inline]
    pub fn new(op: Op, bits: u8, lanes: usize) -> Instr {
        Instr { op, bits, lanes: lanes as u8, flags: Flags::empty(), imm: [0; 4], line: 0, progress: Progress::New }
    }

    /// An instruction without a result.
    #[inline]
    pub fn effect(op: Op) -> Instr {
        Instr::new(op, 0, 0)
    }

    #[inline]
    pub fn with_imm<const N: usize>(mut self, imm: [u32; N]) -> Instr {
        self.imm[..N].copy_from_slice(&imm);
        self
    }

    #[inline]
    pub fn with_flags(mut self, flags: Flags) -> Instr {
        self.flags = flags;
        self
    }

    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes.into()
    }

    #[inline]
    pub fn as_constant(&self) -> Option<Bits> {
        (self.op == Op::Const)
            .then(|| Bits { value: u64::from(self.imm[0]) | u64::from(self.imm[1]) << 32, width: self.bits })
    }

    /// The `loop` or `block` that a `break` leaves.
    #[inline]
    pub fn break_target(&self) -> Value {
        Value(self.imm[0])
    }

    /// Which operand of its target's phis a `break` selects.
    #[inline]
    pub fn break_edge(&self) -> usize {
        self.imm[1] as usize
    }

    /// The constant part of a memory access's offset, in bytes.
    #[inline]
    pub fn base(&self) -> u32 {
        self.imm[0]
    }

    /// The index in [`Shader::shared`](crate::Shader::shared) of what an access to shared memory touches, if that is known.
    #[inline]
    pub fn shared_variable(&self) -> Option<usize> {
        (self.imm[3] as usize).checked_sub(1)
    }

    /// Whether the result depends on the operands alone, so that the instruction may move or be shared.
    #[inline]
    pub fn is_pure(&self) -> bool {
        self.op.is(Props::PURE) || self.flags.contains(Flags::CAN_REORDER)
    }

    #[inline]
    pub fn has_side_effects(&self) -> bool {
        self.op.is(Props::EFFECT) || self.flags.contains(Flags::VOLATILE) || self.is_image(ImageAccess::Write)
    }

    /// Whether it reads the other invocations of its quad.
    #[inline]
    pub fn needs_quad(&self) -> bool {
        self.op.is(Props::QUAD) || self.is_image(ImageAccess::ReadQuad)
    }

    /// Whether its result depends on which invocations run it, so that it cannot cross control flow.
    #[inline]
    pub fn is_convergent(&self) -> bool {
        self.op.is(Props::CONVERGENT) || self.needs_quad()
    }

    #[inline]
    fn is_image(&self, access: ImageAccess) -> bool {
        self.op == Op::ImageAmd && self.imm[3] == access as u32
    }
}
