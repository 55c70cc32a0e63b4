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

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[repr(align(8))]
pub struct UseSummary {
    pub count: u32,
    pub kinds: UseKinds,
    /// A bit for each byte, from the lowest to the last that can affect a user's result.
    pub bytes: u8,
    /// A bit for each lane that is read.
    pub lanes: u16,
}

const UNUSED: UseSummary = UseSummary { count: 0, kinds: UseKinds::empty(), bytes: 0, lanes: 0 };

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
        shader.body.iter().for_each(|&user| uses.count(shader, user, |_| {}));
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
        self.count(shader, user, |_| {});
    }

    /// The same for operands that existed at the last [`clear`](Self::clear). `found` hears of each that had no use.
    #[inline(always)]
    pub fn count(&mut self, shader: &Shader, user: Value, mut found: impl FnMut(Value)) {
        let (op, srcs) = (shader[user].op, shader.srcs(user));
        let (kind, ignores_bits) = USERS[op as usize];
        for (i, &src) in srcs.iter().enumerate() {
            let summary = &mut self.0[src.value().index()];
            summary.count += 1;
            summary.kinds |= kind;
            summary.lanes |= if src.lanes() == 1 { 1 << src.swizzle(0) } else { lanes_of_vector(src) };
            summary.bytes |= if ignores_bits { bytes_read(shader, op, srcs, i) } else { u8::MAX };
            if summary.count == 1 {
                found(src.value());
            }
        }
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
        let Some(UseSummary { count, .. }) = self.0.get_mut(value.index()) else { return false };
        std::mem::replace(count, count.saturating_sub(1)) == 1
    }

    /// Gives `to` the uses of `from`.
    #[inline]
    pub fn inherit(&mut self, from: Value, to: Value) {
        self.reach(to.index() + 1);
        let (from, to) = (self[from], &mut self.0[to.index()]);
        to.count += from.count;
        to.kinds |= from.kinds;
        to.lanes |= from.lanes;
        to.bytes |= from.bytes;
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
fn lanes_of_vector(src: Src) -> u16 {
    src.lanes_read()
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
