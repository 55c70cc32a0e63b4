//! How each value is used. A summary per value stands in for lists of uses.

use crate::op::{Bits, Kind};
use crate::{Op, Shader, Src, Value};
use cranelift_entity::EntityRef;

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

/// One word, so that recording a use is one addition and one `or`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct UseSummary(u64);

const UNUSED: UseSummary = UseSummary(0);

impl UseSummary {
    #[inline]
    fn of_one(kind: UseKinds, bytes: u8, lanes: u16) -> UseSummary {
        UseSummary(1 | u64::from(kind.bits()) << 32 | u64::from(bytes) << 40 | u64::from(lanes) << 48)
    }

    #[inline]
    fn join(&mut self, other: UseSummary) {
        self.0 = (self.0 + u64::from(other.count())) | other.0 >> 32 << 32;
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub fn kinds(self) -> UseKinds {
        UseKinds::from_bits_retain((self.0 >> 32) as u8)
    }

    /// A bit for each byte, from the lowest to the last that can affect a user's result.
    #[inline]
    pub fn bytes(self) -> u8 {
        (self.0 >> 40) as u8
    }

    /// A bit for each lane that is read.
    #[inline]
    pub fn lanes(self) -> u16 {
        (self.0 >> 48) as u16
    }
}

/// For each opcode: how it uses its operands, and whether it may ignore some of their bits.
static USERS: [(UseKinds, bool); Op::ALL.len()] = {
    let mut users = [(UseKinds::OTHER, false); Op::ALL.len()];
    let mut i = 0;
    while i < users.len() {
        use Op::*;
        users[i] = match Op::ALL[i] {
            If => (UseKinds::IF, false),
            Fadd | Fsub => (UseKinds::FADD, false),
            Fsat => (UseKinds::FSAT, false),
            Iadd => (UseKinds::IADD, false),
            Iand => (UseKinds::IAND, true),
            Ior => (UseKinds::IOR, false),
            Ishl | Ishr | Ushr | Ubfe | Ibfe | Bfm | Unpack32X | UnpackHalfX => (UseKinds::OTHER, true),
            op => match op.info().inputs {
                [.., last] if matches!(last.kind, Kind::Float) => (UseKinds::OTHER_FLOAT, false),
                _ => (UseKinds::OTHER, false),
            },
        };
        i += 1;
    }
    users
};

#[derive(Default)]
pub struct Uses(Vec<UseSummary>);

impl Uses {
    pub fn new(shader: &Shader) -> Uses {
        let mut uses = Uses::default();
        uses.clear(shader);
        shader.body.iter().for_each(|&user| uses.count(shader, user));
        uses
    }

    pub fn clear(&mut self, shader: &Shader) {
        self.0.clear();
        self.0.resize(shader.value_count(), UNUSED);
    }

    /// Records that `user`, which may be new, reads its operands.
    #[inline]
    pub fn add(&mut self, shader: &Shader, user: Value) {
        self.reach(shader.value_count());
        self.count(shader, user);
    }

    /// The same for operands that existed at the last [`clear`](Self::clear).
    #[inline(always)]
    pub fn count(&mut self, shader: &Shader, user: Value) {
        let ((kind, ignores_bits), summaries) = (USERS[shader[user].op as usize], &mut self.0[..]);
        if ignores_bits || shader.any_src(user, |src| src.lanes() > 1) {
            return count_partial_reads(summaries, shader, user, kind);
        }
        shader.visit_srcs(user, |_, src| {
            summaries[src.value().index()].join(UseSummary::of_one(kind, u8::MAX, 1 << src.swizzle(0)));
        });
    }

    #[inline]
    fn reach(&mut self, values: usize) {
        if self.0.len() < values {
            self.0.resize(values + values / 2, UNUSED);
        }
    }

    /// Forgets one use, and says whether it was the last. The other facts can only be too cautious afterwards.
    #[inline]
    pub fn remove(&mut self, value: Value) -> bool {
        let Some(summary) = self.0.get_mut(value.index()).filter(|summary| summary.count() > 0) else { return false };
        summary.0 -= 1;
        summary.count() == 0
    }

    /// Gives `to` the uses of `from`.
    #[inline]
    pub fn inherit(&mut self, from: Value, to: Value) {
        self.reach(to.index() + 1);
        let from = self[from];
        self.0[to.index()].join(from);
    }
}

impl std::ops::Index<Value> for Uses {
    type Output = UseSummary;

    #[inline]
    fn index(&self, value: Value) -> &UseSummary {
        self.0.get(value.index()).unwrap_or(&UNUSED)
    }
}

#[inline(never)]
fn count_partial_reads(summaries: &mut [UseSummary], shader: &Shader, user: Value, kind: UseKinds) {
    let (op, srcs) = (shader[user].op, shader.srcs(user));
    for (i, &src) in srcs.iter().enumerate() {
        let read = UseSummary::of_one(kind, bytes_read(shader, op, srcs, i), src.lanes_read());
        summaries[src.value().index()].join(read);
    }
}

fn bytes_read(shader: &Shader, op: Op, srcs: &[Src], operand: usize) -> u8 {
    let constant = |i: usize| shader.as_constant(srcs[i]).map(|constant| constant.value);
    let width = shader.bits(srcs[0]);
    let bits = match (op, operand) {
        (Op::Iand, _) => constant(1 - operand),
        (Op::Ishl, 0) => constant(1).map(|count| Bits::mask(width) >> (count % u64::from(width))),
        (Op::Ishl | Op::Ishr | Op::Ushr, 1) | (Op::Ubfe | Op::Ibfe, 1 | 2) | (Op::Bfm, _) => Some(63),
        (Op::Unpack32X | Op::UnpackHalfX, _) => Some(0xffff),
        _ => None,
    };
    bits.map_or(u8::MAX, |bits| u8::MAX >> ((bits | 1).leading_zeros() / 8))
}
