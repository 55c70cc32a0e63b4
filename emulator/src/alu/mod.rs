//! Scalar and vector arithmetic.

mod lanes;
mod matrix;
pub(crate) mod meaning;
mod operation;
pub(crate) mod plan;

use rdnac_isa::Reg;

use self::operation::MAX_SOURCES;
use self::plan::{Condition, Origin, Part, Plan, Source};
use crate::FaultKind;
use crate::fault::Result;
use crate::float::Rounding;
use crate::memory::mask;
use crate::mnemonic::Type;
use crate::wave::Wave;
use crate::wave::registers::{Column, MAX_LANES, Value, lanes};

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
        for lane in lanes(active) {
            let mut results = [Value::default(); 2];
            for (part, result) in plan.parts.iter().zip(&mut results) {
                let mut sources = self.sources(part, lane);
                if let (Some(column), Some(source)) = (&exchanged, &part.sources[0]) {
                    sources[0] = source.with_signs(column[lane]);
                }
                let (value, carry) = part.operation.apply(sources, lane, self.mode);
                *result = value;
                masks[0] = masks[0].with_field(lane as u32, 1, value);
                masks[1] = masks[1].with_field(lane as u32, 1, carry);
            }
            for (part, result) in plan.parts.iter().zip(results).filter(|(part, _)| part.result.is_vgpr()) {
                self.registers.set_field(part.result, lane, part.position, part.operation.output.bits(), result);
            }
        }
        let Part { result, carry, .. } = plan.parts[0];
        if !result.is_vgpr() {
            self.registers.set_scalar(result, masks[0]);
        }
        self.registers.set_scalar(carry, masks[1]);
        Ok(())
    }

    /// A source as one lane sees it, before `abs` and `neg`.
    #[inline(always)]
    fn read(&self, source: &Source, lane: usize) -> Value {
        match source.origin {
            Origin::Vector(operand) => self.registers.field(operand, lane, source.position, source.width),
            Origin::Constant(bits) => Value::known(bits >> source.position & mask(source.width)),
            Origin::Scalar(operand) => self.registers.scalar(operand).field(source.position, source.width),
            Origin::Mask(operand) => self.registers.scalar(operand).field(lane as u32, 1),
        }
    }

    #[inline(always)]
    fn sources(&self, part: &Part, lane: usize) -> [Value; MAX_SOURCES] {
        let mut values = [Value::default(); MAX_SOURCES];
        for (value, source) in values.iter_mut().zip(&part.sources) {
            if let Some(source) = source {
                *value = source.with_signs(self.read(source, lane));
            }
        }
        values
    }

    fn compute_scalar(&mut self, parts: &[Part]) {
        let mut results = [Value::default(); 2];
        let mut scc = self.registers.sgpr(Reg::SCC);
        for (part, result) in parts.iter().zip(&mut results) {
            let sources @ [first, second, ..] = self.sources(part, 0);
            let (value, carry) = part.operation.apply(sources, 0, self.mode);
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
