//! What is known of a float: an interval, and whether it may be NaN or have a fraction.

use crate::op::{Bits, Kind};
use crate::{Op, Shader, Src, Value};

/// Holds every result that is not NaN. The sign of zero is not tracked.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct FloatRange {
    pub min: f64,
    pub max: f64,
    pub maybe_nan: bool,
    /// Rounding to an integer changes nothing, which is also true of infinities and NaN.
    pub integral: bool,
}

const INFINITY: f64 = f64::INFINITY;

impl Default for FloatRange {
    fn default() -> FloatRange {
        FloatRange::between(-INFINITY, INFINITY)
    }
}

impl FloatRange {
    fn between(min: f64, max: f64) -> FloatRange {
        FloatRange { min, max, maybe_nan: true, integral: false }
    }

    fn integers(min: f64, max: f64) -> FloatRange {
        FloatRange { min, max, maybe_nan: false, integral: true }
    }

    pub fn is_finite(self) -> bool {
        !self.maybe_nan && self.is_bounded()
    }

    pub fn excludes_zero(self) -> bool {
        self.min > 0.0 || self.max < 0.0
    }

    fn is_bounded(self) -> bool {
        self.min.is_finite() && self.max.is_finite()
    }

    fn with_bounds(self, min: f64, max: f64) -> FloatRange {
        // An infinite bound times zero, or minus itself, says nothing.
        if min.is_nan() || max.is_nan() { FloatRange::default() } else { FloatRange { min, max, ..self } }
    }

    fn either(self, other: FloatRange) -> FloatRange {
        FloatRange {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            maybe_nan: self.maybe_nan || other.maybe_nan,
            integral: self.integral && other.integral,
        }
    }

    fn negated(self) -> FloatRange {
        self.with_bounds(-self.max, -self.min)
    }

    fn magnitude(self) -> FloatRange {
        self.with_bounds(self.min.max(-self.max).max(0.0), self.max.max(-self.min))
    }

    fn plus(self, other: FloatRange) -> FloatRange {
        let mut sum = self.either(other).with_bounds(self.min + other.min, self.max + other.max);
        sum.maybe_nan |=
            (self.max == INFINITY && other.min == -INFINITY) || (self.min == -INFINITY && other.max == INFINITY);
        sum
    }

    fn times(self, other: FloatRange) -> FloatRange {
        let product = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
        let (a, b) = (product(self.min, other.min), product(self.min, other.max));
        let (c, d) = (product(self.max, other.min), product(self.max, other.max));
        let mut result = self.either(other).with_bounds(a.min(b).min(c).min(d), a.max(b).max(c).max(d));
        result.maybe_nan |=
            (!self.is_bounded() && !other.excludes_zero()) || (!other.is_bounded() && !self.excludes_zero());
        result
    }

    /// The larger of the two, where a NaN yields the other operand.
    fn larger(self, other: FloatRange) -> FloatRange {
        let floor = |range: FloatRange| if range.maybe_nan { -INFINITY } else { range.min };
        let either = self.either(other);
        let min = floor(self).max(floor(other)).max(either.min);
        FloatRange { min, maybe_nan: self.maybe_nan && other.maybe_nan, ..either }
    }

    /// Rounding is monotonic, so rounded bounds hold for rounded results. A denormal bound may be flushed.
    fn rounded(self, bits: u8) -> FloatRange {
        let smallest_normal = if bits == 16 { 6.2e-5 } else { 1.2e-38 };
        let round = |bound: f64| if bound.is_finite() { Bits::from_f64(bits, bound).to_f64() } else { bound };
        let (min, max) = (round(self.min), round(self.max));
        let min = if min < smallest_normal { min.min(0.0) } else { min };
        self.with_bounds(min, if max > -smallest_normal { max.max(0.0) } else { max })
    }
}

/// How many instructions one query may look at. It ends the walk around a loop, too.
const FUEL: u32 = 16;

pub fn float_range(shader: &Shader, src: Src) -> FloatRange {
    // The bounds are rounded to nearest.
    if shader.info.toward_zero != [false; 2] {
        return FloatRange::default();
    }
    Query { shader, fuel: FUEL }.range(src)
}

struct Query<'a> {
    shader: &'a Shader,
    fuel: u32,
}

impl Query<'_> {
    fn range(&mut self, src: Src) -> FloatRange {
        let src = self.shader.resolve(src);
        match self.shader.as_constant(src).map(Bits::to_f64) {
            Some(value) if value.is_nan() => FloatRange::default(),
            Some(value) => FloatRange { min: value, max: value, maybe_nan: false, integral: value.floor() == value },
            None => {
                self.derive(src.value()).map_or_else(FloatRange::default, |range| range.rounded(self.shader.bits(src)))
            }
        }
    }

    fn derive(&mut self, value: Value) -> Option<FloatRange> {
        let (shader, instr, srcs) = (self.shader, &self.shader[value], self.shader.srcs(value));
        self.fuel = self.fuel.checked_sub(1).filter(|_| instr.lanes == 1 && instr.bits >= 16)?;
        if matches!(instr.op, Op::Phi | Op::Bcsel) {
            return srcs[usize::from(instr.op == Op::Bcsel)..]
                .iter()
                .map(|&src| self.range(src))
                .reduce(FloatRange::either);
        }
        let inputs = instr.op.info().inputs;
        let mut operand = |i: usize| match inputs.get(i) {
            Some(input) if input.kind == Kind::Float => self.range(srcs[i]),
            _ => FloatRange::default(),
        };
        let first = operand(0);
        let ranges = [first, if srcs.len() > 1 && srcs[0] == srcs[1] { first } else { operand(1) }, operand(2)];
        let src = |i: usize| ranges[i];
        let product =
            || if srcs[0] == srcs[1] { src(0).magnitude().times(src(0).magnitude()) } else { src(0).times(src(1)) };
        let rounded = |round: fn(f64) -> f64| {
            FloatRange { integral: true, ..src(0) }.with_bounds(round(src(0).min), round(src(0).max))
        };
        let nan_if = |maybe_nan: bool, min: f64, max: f64| FloatRange { maybe_nan, ..FloatRange::between(min, max) };
        let integer_limit = || 2f64.powi(shader.bits(srcs[0]).into());
        Some(match instr.op {
            Op::Fcanonicalize | Op::F2f => src(0),
            Op::Fneg => src(0).negated(),
            Op::Fabs => src(0).magnitude(),
            Op::Fadd => src(0).plus(src(1)),
            Op::Fmul => product(),
            // A double cannot hold the exact product of doubles.
            Op::Ffma if instr.bits < 64 => product().plus(src(2)),
            Op::Fmax => src(0).larger(src(1)),
            Op::Fmin => src(0).negated().larger(src(1).negated()).negated(),
            Op::Fsat => {
                let a = src(0);
                let min = if a.maybe_nan { 0.0 } else { a.min.clamp(0.0, 1.0) };
                FloatRange { min, max: a.max.clamp(0.0, 1.0), maybe_nan: false, ..a }
            }
            Op::Ffloor => rounded(f64::floor),
            Op::Fceil => rounded(f64::ceil),
            Op::Ftrunc => rounded(f64::trunc),
            Op::FroundEven => rounded(f64::round_ties_even),
            Op::Ffract => nan_if(!src(0).is_finite(), 0.0, 1.0),
            Op::FsinAmd | Op::FcosAmd => nan_if(!src(0).is_finite(), -1.0, 1.0),
            Op::Fsqrt => nan_if(src(0).maybe_nan || src(0).min < 0.0, 0.0, INFINITY),
            Op::Fexp2 => nan_if(src(0).maybe_nan, 0.0, if src(0).max <= 0.0 { 1.0 } else { INFINITY }),
            // Zero is excluded because -0 gives -infinity.
            Op::Frcp | Op::Frsq if src(0).min > 0.0 => nan_if(src(0).maybe_nan, 0.0, INFINITY),
            Op::Fsign => FloatRange::integers(-1.0, 1.0),
            Op::B2f => FloatRange::integers(0.0, 1.0),
            Op::U2f => FloatRange::integers(0.0, integer_limit()),
            Op::I2f => FloatRange::integers(-integer_limit(), integer_limit()),
            _ => return None,
        })
    }
}
