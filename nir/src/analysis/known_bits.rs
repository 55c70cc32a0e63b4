//! What is known of an integer: its low zero bits, and an unsigned upper bound.

use crate::op::Bits;
use crate::{Op, Shader, Src, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IntFacts {
    pub low_zeros: u8,
    pub max: u64,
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

/// How many instructions one query may look at. Nothing is cached, so an answer never depends on earlier queries.
const FUEL: u32 = 40;

pub fn known_bits(shader: &Shader, src: Src) -> IntFacts {
    Query { shader, fuel: FUEL, assumed: SmallVec::new() }.facts(src)
}

struct Query<'a> {
    shader: &'a Shader,
    fuel: u32,
    /// The phis that are being looked through, with the low zeros that each is assumed to have.
    assumed: SmallVec<[(Value, u8); 4]>,
}

impl Query<'_> {
    fn facts(&mut self, src: Src) -> IntFacts {
        let (shader, src) = (self.shader, self.shader.resolve(src));
        if let Some(Bits { value, width }) = shader.as_constant(src) {
            return IntFacts { low_zeros: (value.trailing_zeros() as u8).min(width), max: value };
        }
        let unknown = IntFacts::at_most(Bits::mask(shader.bits(src)));
        if let Some(&(_, low_zeros)) = self.assumed.iter().find(|(phi, _)| *phi == src.value()) {
            return IntFacts { low_zeros, ..unknown };
        }
        let Some(fuel) = self.fuel.checked_sub(1) else { return unknown };
        self.fuel = fuel;
        match shader.op(src) {
            Op::Phi => self.through_phi(src.value()),
            _ => derive(shader, src.value(), &mut |operand| self.facts(operand)).unwrap_or(unknown),
        }
    }

    /// Assumes that a phi keeps the low zeros of its first operand, and assumes less until the others agree.
    fn through_phi(&mut self, phi: Value) -> IntFacts {
        let srcs = self.shader.srcs(phi);
        let mut assumed = self.facts(srcs[0]);
        loop {
            self.assumed.push((phi, assumed.low_zeros));
            let all = srcs[1..].iter().fold(assumed, |all, &src| all.either(self.facts(src)));
            self.assumed.pop();
            if all.low_zeros == assumed.low_zeros || all.low_zeros == 0 {
                return all;
            }
            assumed = all;
        }
    }
}

fn derive(shader: &Shader, value: Value, facts: &mut impl FnMut(Src) -> IntFacts) -> Option<IntFacts> {
    let (instr, srcs, info) = (&shader[value], shader.srcs(value), &shader.info);
    if instr.lanes != 1 || instr.bits == 1 {
        return None;
    }
    let all = Bits::mask(instr.bits);

    let count = |i: usize| shader.as_u32(srcs[i]).map(|count| (count % u32::from(instr.bits)) as u8);
    // A bound past the width means that the operation may wrap.
    let bounded =
        |low_zeros: u8, max: u128| IntFacts { low_zeros: low_zeros.min(instr.bits), max: max.min(all.into()) as u64 };
    let wide = |facts: IntFacts| u128::from(facts.max);
    Some(match instr.op {
        Op::Mov | Op::CloseLoop | Op::ReadFirstInvocation | Op::ReadInvocation => facts(srcs[0]),
        Op::Bcsel => facts(srcs[1]).either(facts(srcs[2])),

        Op::Umax | Op::Imax | Op::Imin => facts(srcs[0]).either(facts(srcs[1])),
        Op::Umin => {
            let (a, b) = (facts(srcs[0]), facts(srcs[1]));
            IntFacts { max: a.max.min(b.max), ..a.either(b) }
        }
        Op::Iadd => {
            let (a, b) = (facts(srcs[0]), facts(srcs[1]));
            bounded(a.low_zeros.min(b.low_zeros), wide(a) + wide(b))
        }
        Op::Isub => IntFacts { max: all, ..facts(srcs[0]).either(facts(srcs[1])) },
        Op::Ineg => IntFacts { max: all, ..facts(srcs[0]) },
        Op::Imul => {
            let (a, b) = (facts(srcs[0]), facts(srcs[1]));
            bounded(a.low_zeros + b.low_zeros, wide(a) * wide(b))
        }
        Op::UmulHigh => bounded(0, (wide(facts(srcs[0])) * wide(facts(srcs[1]))) >> instr.bits),
        Op::Iand => {
            let (a, b) = (facts(srcs[0]), facts(srcs[1]));
            IntFacts { low_zeros: a.low_zeros.max(b.low_zeros), max: a.max.min(b.max) }
        }
        Op::Ior | Op::Ixor => {
            let (a, b) = (facts(srcs[0]), facts(srcs[1]));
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
        Op::U2u => {
            let a = facts(srcs[0]);
            bounded(a.low_zeros, wide(a))
        }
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
