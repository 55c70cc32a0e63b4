//! How each value is used. A summary per value stands in for lists of uses.

use crate::op::{Bits, Kind};
use crate::{Op, Shader, Src, Value};
use cranelift_entity::SecondaryMap;

bitflags::bitflags! {
    /// Each use is of exactly one kind.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct UseKinds: u8 {
        const IF = 1 << 0;
        const FADD = 1 << 1;
        const FSAT = 1 << 2;
        const OTHER_FLOAT = 1 << 3;
        const IADD = 1 << 4;
        const IAND = 1 << 5;
        const IOR = 1 << 6;
        const OTHER = 1 << 7;
        const FLOAT = Self::FADD.bits() | Self::FSAT.bits() | Self::OTHER_FLOAT.bits();
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct UseSummary {
    pub count: u32,
    pub kinds: UseKinds,
    /// A bit for each lane that is read.
    pub lanes: u16,
    /// The bits that can affect a user's result.
    pub bits: u64,
}

#[derive(Default)]
pub struct Uses(SecondaryMap<Value, UseSummary>);

impl Uses {
    pub fn new(shader: &Shader) -> Uses {
        let mut uses = Uses::none(shader);
        shader.body.iter().for_each(|&user| uses.add(shader, user));
        uses
    }

    pub fn none(shader: &Shader) -> Uses {
        let mut uses = Uses::default();
        uses.0.resize(shader.value_count());
        uses
    }

    /// Records that `user` reads its operands.
    #[inline]
    pub fn add(&mut self, shader: &Shader, user: Value) {
        let (op, srcs) = (shader[user].op, shader.srcs(user));
        let reads_floats = matches!(op.info().inputs, [.., last] if last.kind == Kind::Float);
        let kind = match op {
            Op::If => UseKinds::IF,
            Op::Fadd | Op::Fsub => UseKinds::FADD,
            Op::Fsat => UseKinds::FSAT,
            Op::Iadd => UseKinds::IADD,
            Op::Iand => UseKinds::IAND,
            Op::Ior => UseKinds::IOR,
            _ if reads_floats => UseKinds::OTHER_FLOAT,
            _ => UseKinds::OTHER,
        };
        for (i, &src) in srcs.iter().enumerate() {
            let summary = &mut self.0[src.value()];
            summary.count += 1;
            summary.kinds |= kind;
            summary.lanes |= src.lanes_read();
            summary.bits |= if reads_floats { u64::MAX } else { bits_read(shader, op, srcs, i) };
        }
    }

    /// Forgets one use, and says whether it was the last. The other facts can only be too cautious afterwards.
    #[inline]
    pub fn remove(&mut self, value: Value) -> bool {
        let count = &mut self.0[value].count;
        let was_last = *count == 1;
        *count = count.saturating_sub(1);
        was_last
    }

    /// Gives `to` the uses of `from`.
    #[inline]
    pub fn inherit(&mut self, from: Value, to: Value) {
        let (from, to) = (self.0[from], &mut self.0[to]);
        to.count += from.count;

        to.kinds |= from.kinds;
        to.lanes |= from.lanes;
        to.bits |= from.bits;
    }
}

impl std::ops::Index<Value> for Uses {
    type Output = UseSummary;

    #[inline]
    fn index(&self, value: Value) -> &UseSummary {
        &self.0[value]
    }
}

#[inline]
fn bits_read(shader: &Shader, op: Op, srcs: &[Src], operand: usize) -> u64 {
    let constant = |i: usize| shader.as_constant(srcs[i]).map(|constant| constant.value);
    let all = || Bits::mask(shader.bits(srcs[0]));
    let count_mask = || u64::from(shader.bits(srcs[0])) - 1;
    let field = |size: u64| constant(1).filter(|i| i * size < 64).map(|i| Bits::mask(size as u8) << (i * size));
    match (op, operand) {
        (Op::Iand, _) => constant(1 - operand),
        (Op::Ishl, 0) => constant(1).map(|count| all() >> (count & count_mask())),
        (Op::Ushr | Op::Ishr, 0) => constant(1).map(|count| all() << (count & count_mask())),
        (Op::Ishl | Op::Ishr | Op::Ushr, 1) => Some(count_mask()),
        (Op::Ubfe | Op::Ibfe, 1 | 2) | (Op::Bfm, _) => Some(31),
        (Op::ExtractU8 | Op::ExtractI8, 0) => field(8),
        (Op::ExtractU16 | Op::ExtractI16, 0) => field(16),
        (Op::Unpack32X | Op::UnpackHalfX, _) => Some(0xffff),
        _ => None,
    }
    .unwrap_or(u64::MAX)
}
