//! What is known of an integer: its low zero bits, and an unsigned upper bound.

use crate::op::Bits;
use crate::{Op, Shader, Src, Value};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IntFacts {
    pub low_zeros: u8,
    pub max: u64,
}

impl Default for IntFacts {
    fn default() -> IntFacts {
        IntFacts { low_zeros: 0, max: u64::MAX }
    }
}

impl IntFacts {
    fn at_most(max: u64) -> IntFacts {
        IntFacts { low_zeros: 0, max }
    }

    fn either(self, other: IntFacts) -> IntFacts {
        IntFacts { low_zeros: self.low_zeros.min(other.low_zeros), max: self.max.max(other.max) }
    }

    /// The bits that may be set.
    pub fn possible_bits(self) -> u64 {
        let below = u64::MAX.checked_shr(self.max.leading_zeros()).unwrap_or(0);
        below & u64::MAX.checked_shl(self.low_zeros.into()).unwrap_or(0)
    }
}

/// Facts are derived in program order, each from its operands', so they do not depend on who asks first.
#[derive(Default)]
pub struct KnownBits(SecondaryMap<Value, IntFacts>);

/// How far a loop phi looks into the computation of its next value.
const BACK_EDGE_DEPTH: u32 = 5;

impl KnownBits {
    pub fn new(shader: &Shader) -> KnownBits {
        let mut known = KnownBits::default();
        let mut in_header = false;
        for (value, instr) in shader.iter() {
            in_header = instr.op == Op::Loop || (in_header && instr.op == Op::Phi);
            match instr.op {
                Op::Phi if in_header => known.update_loop_phi(shader, value),
                _ => known.update(shader, value),
            }
        }
        known
    }

    #[inline]
    pub fn get(&self, shader: &Shader, src: Src) -> IntFacts {
        match shader.as_constant(src) {
            Some(Bits { value, width }) => IntFacts { low_zeros: (value.trailing_zeros() as u8).min(width), max: value },
            None => {
                let facts = self.0[src.value()];
                IntFacts { max: facts.max.min(Bits::mask(shader.bits(src))), ..facts }
            }
        }
    }

    /// Derives the facts of any instruction but a loop's phi.
    #[inline]
    pub fn update(&mut self, shader: &Shader, value: Value) {
        if let Some(facts) = derive(shader, value, &|src| self.get(shader, src)) {
            self.0[value] = facts;
        }
    }

    /// Assumes that the phi keeps the low zeros that it enters with, and assumes less until the back edge agrees.
    pub fn update_loop_phi(&mut self, shader: &Shader, phi: Value) {
        let mut low_zeros = self.get(shader, shader.src(phi, 0)).low_zeros;
        loop {
            self.0[phi] = IntFacts { low_zeros, ..Default::default() };
            if low_zeros == 0 {
                return;
            }
            match self.look_ahead(shader, shader.src(phi, 1), BACK_EDGE_DEPTH).low_zeros {
                next if next < low_zeros => low_zeros = next,
                _ => return,
            }
        }
    }

    fn look_ahead(&self, shader: &Shader, src: Src, depth: u32) -> IntFacts {
        let src = shader.resolve(src);
        let derived = (depth > 0 && shader.op(src) != Op::Phi)
            .then(|| derive(shader, src.value(), &|src| self.look_ahead(shader, src, depth - 1)));
        derived.flatten().unwrap_or_else(|| self.get(shader, src))
    }
}

#[inline]
fn derive(shader: &Shader, value: Value, facts: &impl Fn(Src) -> IntFacts) -> Option<IntFacts> {
    let (instr, srcs, info) = (&shader[value], shader.srcs(value), &shader.info);
    if instr.lanes != 1 || instr.bits == 1 {
        return None;
    }
    let all = Bits::mask(instr.bits);
    let two = || (facts(srcs[0]), facts(srcs[1]));
    let count = |i: usize| shader.as_u32(srcs[i]).map(|count| (count % u32::from(instr.bits)) as u8);
    // A bound past the width means that the operation may wrap.
    let bounded = |low_zeros: u8, max: u128| IntFacts {
        low_zeros: low_zeros.min(instr.bits),
        max: max.min(all.into()) as u64,
    };
    let wide = |facts: IntFacts| u128::from(facts.max);
    Some(match instr.op {
        Op::Mov | Op::CloseLoop | Op::ReadFirstInvocation | Op::ReadInvocation => facts(srcs[0]),
        Op::Bcsel => facts(srcs[1]).either(facts(srcs[2])),
        Op::Phi => srcs.iter().map(|&src| facts(src)).reduce(IntFacts::either)?,
        Op::Umax | Op::Imax | Op::Imin => facts(srcs[0]).either(facts(srcs[1])),
        Op::Umin => {
            let (a, b) = two();
            IntFacts { max: a.max.min(b.max), ..a.either(b) }
        }
        Op::Iadd => {
            let (a, b) = two();
            bounded(a.low_zeros.min(b.low_zeros), wide(a) + wide(b))
        }
        Op::Isub => IntFacts { max: all, ..facts(srcs[0]).either(facts(srcs[1])) },
        Op::Ineg => IntFacts { max: all, ..facts(srcs[0]) },
        Op::Imul => {
            let (a, b) = two();
            bounded(a.low_zeros + b.low_zeros, wide(a) * wide(b))
        }
        Op::UmulHigh => bounded(0, (wide(facts(srcs[0])) * wide(facts(srcs[1]))) >> instr.bits),
        Op::Iand => {
            let (a, b) = two();
            IntFacts { low_zeros: a.low_zeros.max(b.low_zeros), max: a.max.min(b.max) }
        }
        Op::Ior | Op::Ixor => {
            let (a, b) = two();
            bounded(a.low_zeros.min(b.low_zeros), (wide(a) + wide(b)).min(a.either(b).possible_bits().into()))
        }
        Op::Ishl => match (facts(srcs[0]), count(1)) {
            (a, Some(count)) => bounded(a.low_zeros + count, wide(a) << count),
            (a, None) => IntFacts { max: all, ..a },
        },
        Op::Ushr | Op::Ishr => {
            let (a, count) = (facts(srcs[0]), count(1));
            let fills_with_ones = instr.op == Op::Ishr && a.max > all >> 1;
            let max = if fills_with_ones { all } else { a.max >> count.unwrap_or(0) };
            IntFacts { low_zeros: count.map_or(0, |count| a.low_zeros.saturating_sub(count)), max }
        }
        Op::Udiv => IntFacts::at_most(facts(srcs[0]).max.checked_div(shader.as_constant(srcs[1])?.value)?),
        Op::Umod => IntFacts::at_most(shader.as_constant(srcs[1])?.value.checked_sub(1)?),
        Op::Ubfe => IntFacts::at_most((1 << count(2)?) - 1),
        Op::ExtractU8 => IntFacts::at_most(0xff),
        Op::ExtractU16 => IntFacts::at_most(0xffff),
        Op::U2u => bounded(facts(srcs[0]).low_zeros, wide(facts(srcs[0]))),
        Op::B2i | Op::UaddCarry | Op::UsubBorrow => IntFacts::at_most(1),
        Op::BitCount => IntFacts::at_most(shader.bits(srcs[0]).into()),
        Op::Mbcnt => bounded(0, wide(facts(srcs[1])) + u128::from(info.wave_size) - 1),
        Op::LocalInvocationId => IntFacts::at_most((info.workgroup_size[instr.imm[0] as usize] - 1).into()),
        Op::LocalInvocationIndex => IntFacts::at_most((info.invocations() - 1).into()),
        Op::SubgroupInvocation => IntFacts::at_most((info.wave_size - 1).into()),
        Op::SubgroupId => IntFacts::at_most(((info.invocations() - 1) / info.wave_size).into()),
        Op::WorkgroupId if instr.imm[0] > 0 => IntFacts::at_most(0xffff),
        Op::SampleId => IntFacts::at_most(15),
        Op::ScalarArg | Op::VectorArg if instr.imm[1] > 0 => IntFacts::at_most(instr.imm[1].into()),
        _ => return None,
    })
}
