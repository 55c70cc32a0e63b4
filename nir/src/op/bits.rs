//! Concrete values, for constant folding and the interpreter.

use super::{FloatFunction, Rounding, Scalar};
use half::f16;
use std::f64::consts::TAU;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bits {
    /// Zero above `width`.
    pub value: u64,
    pub width: u8,
}

impl Bits {
    #[inline]
    pub fn new(width: u8, value: u64) -> Bits {
        Bits { value: value & Bits::mask(width), width }
    }

    #[inline]
    pub fn mask(width: u8) -> u64 {
        u64::MAX >> (64 - width)
    }

    #[inline]
    pub fn signed(self) -> i64 {
        (self.value as i64) << (64 - self.width) >> (64 - self.width)
    }

    /// Rounds to nearest. Every NaN becomes the canonical quiet one, so that results do not depend on the host.
    #[inline]
    pub fn from_f64(width: u8, value: f64) -> Bits {
        let value = if value.is_nan() { f64::NAN } else { value };
        let value = match width {
            // Rounding to odd on the way makes the second rounding the only one that counts.
            16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Bits::new(width, value)
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.width {
            16 => f16::from_bits(self.value as u16).to_f64(),
            32 => f32::from_bits(self.value as u32).into(),
            _ => f64::from_bits(self.value),
        }
    }

    fn bool(value: bool) -> Bits {
        Bits::new(1, value.into())
    }

    fn with(self, value: u64) -> Bits {
        Bits::new(self.width, value)
    }

    fn with_float(self, value: f64) -> Bits {
        Bits::from_f64(self.width, value)
    }

    fn wide(self, signed: bool) -> i128 {
        if signed { self.signed().into() } else { self.value.into() }
    }
}

fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let rounded_away = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away)) | 1)
}

/// Splits a finite, non-zero number into a significand in [0.5, 1) and an exponent.
fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, bias) = if value.is_subnormal() { (value * 2f64.powi(64), 64) } else { (value, 0) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022 - bias;
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent)
}

/// Reduces the angle exactly, so that whole and half turns give exact zeros.
fn sin_turns(turns: f64) -> f64 {
    let turn = turns - turns.round();
    let folded = if turn.abs() > 0.25 { 0.5f64.copysign(turn) - turn } else { turn };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

macro_rules! operators {
    ($($trait:ident $method:ident $with:expr;)*) => {$(
        impl std::ops::$trait for Bits {
            type Output = Bits;

            #[inline]
            fn $method(self, other: Bits) -> Bits {
                self.with($with(self.value, other.value))
            }
        }
    )*};
}

operators! {
    Add add u64::wrapping_add;
    Sub sub u64::wrapping_sub;
    Mul mul u64::wrapping_mul;
    BitAnd bitand std::ops::BitAnd::bitand;
    BitOr bitor std::ops::BitOr::bitor;
    BitXor bitxor std::ops::BitXor::bitxor;
}

impl std::ops::Not for Bits {
    type Output = Bits;

    fn not(self) -> Bits {
        self.with(!self.value)
    }
}

impl Scalar for Bits {
    fn width(self) -> u8 {
        self.width
    }

    fn constant(self, width: u8, value: u64) -> Bits {
        Bits::new(width, value)
    }

    fn select(self, then: Bits, otherwise: Bits) -> Bits {
        if self.value != 0 { then } else { otherwise }
    }

    fn equals(self, other: Bits) -> Bits {
        Bits::bool(self.value == other.value)
    }

    fn ult(self, other: Bits) -> Bits {
        Bits::bool(self.value < other.value)
    }

    fn slt(self, other: Bits) -> Bits {
        Bits::bool(self.signed() < other.signed())
    }

    fn shift_left(self, count: Bits) -> Bits {
        self.with((self.wide(false) << count.value.min(64)) as u64)
    }

    fn shift_right(self, count: Bits, signed: bool) -> Bits {
        self.with((self.wide(signed) >> count.value.min(64)) as u64)
    }

    fn divide(self, other: Bits, signed: bool) -> Bits {
        self.with(self.wide(signed).checked_div(other.wide(signed)).unwrap_or(-1) as u64)
    }

    fn remainder(self, other: Bits, signed: bool) -> Bits {
        self.wide(signed).checked_rem(other.wide(signed)).map_or(self, |rest| self.with(rest as u64))
    }

    fn mul_high(self, other: Bits, signed: bool) -> Bits {
        self.with((self.wide(signed).wrapping_mul(other.wide(signed)) >> self.width) as u64)
    }

    fn resize(self, width: u8, signed: bool) -> Bits {
        Bits::new(width, self.wide(signed) as u64)
    }

    // A double has more than twice a float's precision, so computing in it and rounding again is exact for these.
    fn fadd(self, other: Bits) -> Bits {
        self.with_float(self.to_f64() + other.to_f64())
    }

    fn fmul(self, other: Bits) -> Bits {
        self.with_float(self.to_f64() * other.to_f64())
    }

    fn fdiv(self, other: Bits) -> Bits {
        self.with_float(self.to_f64() / other.to_f64())
    }

    fn fsqrt(self) -> Bits {
        self.with_float(self.to_f64().sqrt())
    }

    fn fma(self, factor: Bits, addend: Bits) -> Bits {
        let [a, b, c] = [self, factor, addend].map(Bits::to_f64);
        self.with_float(if self.width == 32 { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) })
    }

    fn fround(self, rounding: Rounding) -> Bits {
        let value = self.to_f64();
        self.with_float(match rounding {
            Rounding::NearestEven => value.round_ties_even(),
            Rounding::TowardZero => value.trunc(),
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
        })
    }

    fn flt(self, other: Bits) -> Bits {
        Bits::bool(self.to_f64() < other.to_f64())
    }

    fn feq(self, other: Bits) -> Bits {
        Bits::bool(self.to_f64() == other.to_f64())
    }

    fn function(self, function: FloatFunction) -> Bits {
        let value = self.to_f64();
        self.with_float(match function {
            FloatFunction::Exp2 => value.exp2(),
            FloatFunction::Log2 => value.log2(),
            FloatFunction::Rsq => value.sqrt().recip(),
            FloatFunction::Sin => value.sin(),
            FloatFunction::Cos => value.cos(),
            FloatFunction::SinTurns => sin_turns(value),
            FloatFunction::CosTurns => sin_turns(0.25 - (value - value.round()).abs()),
            FloatFunction::FrexpSignificand => frexp(value).0,
            FloatFunction::FrexpExponent => frexp(value).1.into(),
        })
    }

    fn ldexp(self, exponent: Bits) -> Bits {
        let (significand, own) = frexp(self.to_f64());
        // The first factor keeps the product normal, so only the second one rounds.
        let total = (exponent.signed() + i64::from(own)).clamp(-2000, 2000) as i32;
        self.with_float(significand * 2f64.powi(total / 2) * 2f64.powi(total - total / 2))
    }

    fn float_to_float(self, width: u8, rounding: Rounding) -> Bits {
        let nearest = Bits::from_f64(width, self.to_f64());
        let overshot = rounding == Rounding::TowardZero && nearest.to_f64().abs() > self.to_f64().abs();
        nearest.with(nearest.value - u64::from(overshot))
    }

    fn float_to_int(self, width: u8, signed: bool) -> Bits {
        let (min, max) = if signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) };
        Bits::new(width, (self.to_f64() as i128).clamp(min, max) as u64)
    }

    fn int_to_float(self, width: u8, signed: bool) -> Bits {
        let value = self.wide(signed);
        Bits::from_f64(width, if width == 32 { (value as f32).into() } else { value as f64 })
    }
}
