//! Scalar and vector arithmetic.

mod lanes;
mod matrix;
pub(crate) mod meaning;
mod operation;
pub(crate) mod plan;

use rdnac_isa::{Operand, Reg};

use self::operation::Sources;
use self::plan::{Condition, Origin, Part, Plan, Source};
use crate::FaultKind;
use crate::fault::Result;
use crate::float::Rounding;
use crate::memory::mask;
use crate::mnemonic::Type;
use crate::wave::Wave;
use crate::wave::registers::{Column, MAX_LANES, Value, lanes};
use crate::wave::stage::whole_quads;

/// The lanes that are computed together.
const BATCH: usize = 16;

impl Source {
    #[inline]
    fn with_signs(&self, value: Value) -> Value {
        Value { bits: value.bits & !self.clear ^ self.flip, undefined: value.undefined & !self.clear }
    }
}

impl Wave {
    pub fn compute(&mut self, plan: &Plan) -> Result {
        if plan.parts[0].operation.output == Type::Float(64) && self.mode.rounding(64) != Rounding::NearestEven {
            return Err(FaultKind::Unimplemented("f64 arithmetic that does not round to nearest"));
        }
        if plan.is_scalar {
            self.compute_scalar(&plan.parts);
            return Ok(());
        }
        // Lane masks are gathered and written last, since a source may be the same register.
        let mut masks = [Value::default(); 2];
        let mut exchanged = None;
        let mut active = self.exec();
        if let (Some(exchange), Some(source)) = (plan.exchange, &plan.parts[0].sources[0]) {
            let column: &mut Column = exchanged.insert([Value::default(); MAX_LANES]);
            active = self.exchange(exchange, |lane| self.read(source, lane), column);
        }
        if plan.reads_quads {
            self.compute_quads(&plan.parts, active);
            return Ok(());
        }
        while active != 0 {
            active = match active.count_ones() as usize {
                BATCH.. => self.compute_batch::<BATCH>(&plan.parts, active, exchanged.as_ref(), &mut masks),
                _ => self.compute_batch::<1>(&plan.parts, active, exchanged.as_ref(), &mut masks),
            };
        }
        let Part { result, carry, .. } = plan.parts[0];
        if !result.is_vgpr() {
            self.registers.set_scalar(result, masks[0]);
        }
        self.registers.set_scalar(carry, masks[1]);
        Ok(())
    }

    /// Computes a quad at a time, since its lanes read each other, and puts back the lanes that are not active.
    fn compute_quads(&mut self, parts: &[Part], active: u64) {
        let result = parts[0].result;
        for first in lanes(whole_quads(active)).step_by(4) {
            let before = [0, 1, 2, 3].map(|corner| self.registers.field(result, first + corner, 0, 32));
            self.compute_batch::<4>(parts, 15 << first, None, &mut Default::default());
            for corner in lanes(!active >> first & 15) {
                self.registers.set_field(result, first + corner, 0, 32, before[corner]);
            }
        }
    }

    /// A source as one lane sees it, before `abs` and `neg`.
    #[inline(always)]
    fn read(&self, source: &Source, lane: usize) -> Value {
        match source.origin {
            Origin::Vector(operand) => self.registers.field(operand, lane, source.position, source.width),
            Origin::Quad(operand, corner) => {
                self.registers.field(operand, lane & !3 | corner, source.position, source.width)
            }
            Origin::Constant(bits) => Value::known(bits >> source.position & mask(source.width)),
            Origin::Scalar(operand) => self.registers.scalar(operand).field(source.position, source.width),
            Origin::Mask(operand) => self.registers.scalar(operand).field(lane as u32, 1),
        }
    }

    #[inline]
    fn sources<const N: usize>(&self, part: &Part, lanes: &[usize; N], exchanged: Option<&Column>) -> Sources<N> {
        let mut sources = Sources::ZERO;
        for (slot, source) in part.sources.iter().enumerate() {
            let Some(source) = source else { continue };
            match (source.origin, exchanged) {
                (_, Some(column)) if slot == 0 => sources.set(slot, |i| source.with_signs(column[lanes[i]])),
                (Origin::Vector(Operand::Reg(reg, _)), _) if source.width == 32 => {
                    sources.set(slot, |i| source.with_signs(self.registers.lane(reg.index(), lanes[i])))
                }
                (Origin::Vector(_) | Origin::Quad(..) | Origin::Mask(_), _) => {
                    sources.set(slot, |i| source.with_signs(self.read(source, lanes[i])))
                }
                (Origin::Constant(_) | Origin::Scalar(_), _) => {
                    let uniform = source.with_signs(self.read(source, 0));
                    sources.set(slot, |_| uniform);
                }
            }
        }
        sources
    }

    /// Runs the first `N` active lanes, and returns the others. `masks` collects scalar results and carries.
    fn compute_batch<const N: usize>(
        &mut self,
        parts: &[Part],
        mut active: u64,
        exchanged: Option<&Column>,
        masks: &mut [Value; 2],
    ) -> u64 {
        let mut batch = [0; N];
        for (slot, lane) in batch.iter_mut().zip(lanes(active)) {
            *slot = lane;
            active ^= 1 << lane;
        }
        let run = |part: &Part| part.operation.apply(&self.sources(part, &batch, exchanged), &batch, self.mode);
        let (first, second) = (run(&parts[0]), parts.get(1).map(run));
        for (part, results) in parts.iter().zip([&first].into_iter().chain(&second)) {
            let (results, width) = (batch.iter().zip(results), part.operation.output.bits());
            match part.result {
                Operand::Reg(reg, _) if reg.is_vgpr() && width == 32 => {
                    results.clone().for_each(|(&lane, (value, _))| self.registers.set_lane(reg.index(), lane, *value))
                }
                result if result.is_vgpr() => results.clone().for_each(|(&lane, (value, _))| {
                    self.registers.set_field(result, lane, part.position, width, *value)
                }),
                _ => {
                    masks[0] = results
                        .clone()
                        .fold(masks[0], |mask, (&lane, (value, _))| mask.with_field(lane as u32, 1, *value))
                }
            }
            if !part.carry.is_none() {
                masks[1] = results.fold(masks[1], |mask, (&lane, (_, carry))| mask.with_field(lane as u32, 1, *carry));
            }
        }
        active
    }

    fn compute_scalar(&mut self, parts: &[Part]) {
        let mut results = [Value::default(); 2];
        let mut scc = self.registers.sgpr(Reg::SCC);
        for (part, result) in parts.iter().zip(&mut results) {
            let sources = self.sources(part, &[0], None);
            let ([first, second, ..], [(value, carry)]) =
                (sources.of_lane(0), part.operation.apply(&sources, &[0], self.mode));
            *result = value;
            scc = match part.condition {
                None => scc,
                Some(Condition::Overflow) => carry,
                Some(Condition::NonZero) => value.is_nonzero(),
                Some(Condition::FirstIsLess) => Value { bits: (value.bits != second.bits).into(), ..carry },
                Some(Condition::FirstIsPicked) => Value { bits: (value.bits == first.bits).into(), ..carry },
            };
        }
        for (part, result) in parts.iter().zip(results) {
            // A 16-bit result clears the high half, which the second of a pair then fills.
            let whole = match part.position {
                0 => result,
                position => results[0].with_field(position, 16, result),
            };
            self.registers.set_scalar(part.result, whole);
        }
        self.registers.set_sgpr(Reg::SCC, scc);
    }
}
