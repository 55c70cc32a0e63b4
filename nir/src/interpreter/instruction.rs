//! Runs one instruction that is not control flow.

use super::subgroup::{Subgroup, slots_of};
use super::{Call, Environment, Lane, Stop};
use crate::op::index::Packed;
use crate::op::{Bits, Props, evaluate, is_defined, reduce};
use crate::{Op, Src, Value};
use smallvec::SmallVec;

impl Subgroup<'_> {
    pub fn execute(&mut self, value: Value, environment: &mut dyn Environment) -> Result<(), Stop> {
        let shader = self.program.shader;
        let (instr, srcs) = (&shader[value], shader.srcs(value));
        if instr.op == Op::DemoteIf {
            let demoted = self.mask(srcs[0]).ok_or(Stop::UndefinedBranch)?;
            slots_of(demoted).for_each(|slot| environment.demote(self.first + slot as u32));
            self.helpers |= demoted;
            return Ok(());
        }
        if matches!(instr.op, Op::Reduce | Op::ClusteredReduce | Op::InclusiveScan | Op::ExclusiveScan) {
            self.scan(value);
            return Ok(());
        }
        if instr.op == Op::MatrixMultiplyAdd {
            self.multiply_matrices(value);
            return Ok(());
        }
        let mut result = [None; 16];
        let result = &mut result[..instr.lanes()];
        for slot in slots_of(self.active) {
            match instr.op {
                Op::LoadLocal | Op::StoreLocal => self.access_local(value, slot, result)?,
                _ if self.compute(value, slot, result) => {}
                _ if instr.has_side_effects() && self.helpers >> slot & 1 != 0 => result.fill(None),
                _ => {
                    let call =
                        Call { shader, value, instr, invocation: self.first + slot as u32, subgroup: self, slot };
                    environment.intrinsic(&call, result)?;
                }
            }
            for (i, &lane) in result.iter().enumerate() {
                self.set(self.register(value, i), slot, lane);
            }
        }
        Ok(())
    }

    fn access_local(&mut self, value: Value, slot: usize, result: &mut [Lane]) -> Result<(), Stop> {
        let shader = self.program.shader;
        let [local, base, stride, count] = shader[value].imm.map(|imm| imm as usize);
        let index = self.read(shader.src(value, 0), slot).ok_or(Stop::UndefinedAddress)? as usize;
        let (data, element) = (shader.src(value, 1), base + index * stride);
        if index >= count.max(1) || element + result.len().max(data.lanes()) > shader.locals[local].elements as usize {
            return Err(Stop::OutOfBounds);
        }
        let first = self.program.locals[local] + element;
        for (i, lane) in result.iter_mut().enumerate() {
            *lane = self.get(first + i, slot);
        }
        for (i, lane) in data.scalars().enumerate() {
            self.set(first + i, slot, self.read(lane, slot));
        }
        Ok(())
    }

    fn bits(&self, src: Src, slot: usize) -> Option<Bits> {
        Some(Bits { value: self.read(src, slot)?, width: self.program.shader.bits(src) })
    }

    fn apply(&self, op: Op, bits: u8, operands: &[Option<Bits>]) -> Option<Bits> {
        match (op, operands) {
            (Op::Bcsel, &[condition, then, otherwise]) => return if condition?.value != 0 { then } else { otherwise },
            // A Boolean that decides the result alone hides an undefined one, as a branch would.
            (Op::Iand | Op::Ior, &[Some(known), None] | &[None, Some(known)]) if bits == 1 => {
                return (known.value == u64::from(op == Op::Ior)).then_some(known);
            }
            _ => {}
        }
        let mut known = [Bits::new(1, 0); 4];
        for (known, operand) in known.iter_mut().zip(operands) {
            *known = (*operand)?;
        }
        let known = &known[..operands.len()];
        let defined = is_defined(op, known).is_none_or(|defined| defined.value != 0);
        defined.then(|| evaluate(op, bits, known, &self.program.shader.info))
    }

    /// Fills in a result that needs no environment, and says whether this was one.
    fn compute(&self, value: Value, slot: usize, result: &mut [Lane]) -> bool {
        let shader = self.program.shader;
        let (instr, srcs, info) = (&shader[value], shader.srcs(value), &shader.info);
        let invocation = u64::from(self.first) + slot as u64;
        let size = info.workgroup_size.map(u64::from);
        let first_active = self.active.trailing_zeros() as usize;
        let in_quad = |lane: usize, member: usize| self.read_active(srcs[0].lane(lane), slot & !3 | member);
        for (i, lane) in result.iter_mut().enumerate() {
            *lane = match instr.op {
                op if op.is(Props::REDUCTION) => {
                    let operand = |src: usize, lane: usize| self.bits(srcs[src].lane(lane), slot);
                    let sum = reduce(op, operand, |op, operands| self.apply(op, instr.bits, operands));
                    sum.flatten().map(|sum| sum.value)
                }
                op if op.is(Props::ALU) => {
                    let mut operands = [None; 4];
                    for (operand, src) in operands.iter_mut().zip(srcs) {
                        *operand = self.bits(src.lane(i), slot);
                    }
                    self.apply(op, instr.bits, &operands[..srcs.len()]).map(|bits| bits.value)
                }
                Op::PackedHalves => {
                    let half = |shift: usize| {
                        let operand = |(i, &src): (usize, &Src)| {
                            let [is_high, is_negated] =
                                [1, 2].map(|index| u64::from(instr.imm[index] >> (shift + i) & 1));
                            Some(Bits::new(16, self.read(src, slot)? >> (16 * is_high) ^ is_negated << 15))
                        };
                        let operands: SmallVec<[_; 3]> = srcs.iter().enumerate().map(operand).collect();
                        self.apply(Packed::from(instr.imm[0]).op(), 16, &operands)
                    };
                    half(0).zip(half(4)).map(|(low, high)| high.value << 16 | low.value)
                }
                Op::Clock => None,
                Op::Vec => self.read(srcs[i], slot),
                Op::CloseLoop => self.read(srcs[0], slot),
                Op::LocalInvocationIndex => Some(invocation),
                Op::LocalInvocationId => {
                    let axis = instr.imm[0] as usize;
                    Some(invocation / size[..axis].iter().product::<u64>() % size[axis])
                }
                Op::SubgroupInvocation => Some(slot as u64),
                Op::SubgroupId => Some((self.first / info.wave_size).into()),
                Op::IsHelper => Some(self.helpers >> slot & 1),
                Op::Elect => Some((slot == first_active).into()),
                Op::VoteAny => self.mask(srcs[0]).map(|mask| (mask != 0).into()),
                Op::Ballot => self.mask(srcs[0]).map(|mask| mask >> (32 * i) & 0xffff_ffff),
                Op::ReadFirstInvocation => self.read(srcs[0].lane(i), first_active),
                Op::ReadInvocation | Op::Shuffle => {
                    self.read(srcs[1], slot).and_then(|other| self.read_active(srcs[0].lane(i), other as usize))
                }
                Op::Mbcnt => (|| {
                    let mask = self.read(srcs[0].lane(0), slot)? | self.read(srcs[0].lane(1), slot)? << 32;
                    Some(
                        (self.read(srcs[1], slot)? + u64::from((mask & !(u64::MAX << slot)).count_ones()))
                            & 0xffff_ffff,
                    )
                })(),
                Op::InvocationBelow => {
                    self.read(srcs[0], slot).map(|count| ((slot as u64) < count >> instr.base() & 127).into())
                }
                Op::QuadSwizzle => in_quad(i, instr.imm[0] as usize >> (2 * (slot & 3)) & 3),
                Op::Ddx | Op::Ddy => {
                    let step = if instr.op == Op::Ddx { 1 } else { 2 };
                    let from = if instr.imm[0] != 0 { slot & 3 & !step } else { 0 };
                    let member = |member: usize| in_quad(i, member).map(|value| Bits::new(instr.bits, value));
                    self.apply(Op::Fsub, instr.bits, &[member(from + step), member(from)]).map(|slope| slope.value)
                }
                _ => return false,
            };
        }
        !result.is_empty()
    }
}
