//! Floats of 16, 32 and 64 bits, all computed as `f64` and rounded once.

use std::f64::consts::TAU;

use half::f16;

use crate::memory::mask;

/// The hardware's round modes, in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// The low byte of the MODE register: two round modes, then two denormal modes, each for f32 and then for the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mode(pub u8);

impl Mode {
    pub const KEEP_DENORMALS: u8 = 0xf0;
    pub const TOWARD_ZERO: u8 = 0x0f;

    #[inline]
    fn field(self, bits: u32) -> u8 {
        if bits == 32 { self.0 } else { self.0 >> 2 }
    }

    #[inline]
    pub fn rounding(self, bits: u32) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero][usize::from(self.field(bits) & 3)]
    }

    #[inline]
    pub fn read(self, raw: u64, bits: u32) -> f64 {
        value(if self.field(bits) & 0x10 == 0 { flush(raw, bits) } else { raw }, bits)
    }

    #[inline]
    pub fn write(self, value: f64, bits: u32) -> u64 {
        let raw = round(value, bits, self.rounding(bits));
        if self.field(bits) & 0x20 == 0 { flush(raw, bits) } else { raw }
    }
}

#[inline]
pub(crate) fn fraction_bits(bits: u32) -> u32 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// A denormal as the zero of its sign.
#[inline]
pub(crate) fn flush(raw: u64, bits: u32) -> u64 {
    if (raw & mask(bits - 1)) >> fraction_bits(bits) == 0 { raw & 1 << (bits - 1) } else { raw }
}

#[inline]
pub(crate) fn value(raw: u64, bits: u32) -> f64 {
    match bits {
        16 => f16::from_bits(raw as u16).to_f64(),
        32 => f32::from_bits(raw as u32).into(),
        _ => f64::from_bits(raw),
    }
}

/// Rounds to nearest. Every NaN becomes the positive quiet one.
#[inline]
pub(crate) fn nearest(exact: f64, bits: u32) -> u64 {
    match bits {
        _ if exact.is_nan() => mask(bits - 1) & !mask(fraction_bits(bits) - 1),
        16 => {
            // An odd last bit records that the first rounding was inexact, so that the second sees no false tie.
            let truncated = round(exact, 32, Rounding::TowardZero);
            let odd = truncated | u64::from(value(truncated, 32) != exact);
            f16::from_f32(f32::from_bits(odd as u32)).to_bits().into()
        }
        32 => (exact as f32).to_bits().into(),
        _ => exact.to_bits(),
    }
}

#[inline]
pub(crate) fn round(exact: f64, bits: u32, rounding: Rounding) -> u64 {
    let raw = nearest(exact, bits);
    let away_from_zero = match rounding {
        Rounding::NearestEven => return raw,
        Rounding::Up => exact > 0.0,
        Rounding::Down => exact < 0.0,
        Rounding::TowardZero => false,
    };
    let magnitude = value(raw, bits).abs();
    if away_from_zero { raw + u64::from(magnitude < exact.abs()) } else { raw - u64::from(magnitude > exact.abs()) }
}

/// `a * b + c`, close enough that rounding it to `bits` in any mode is the only rounding that shows.
#[inline]
pub(crate) fn fused(a: f64, b: f64, c: f64, bits: u32) -> f64 {
    if bits == 64 {
        return a.mul_add(b, c);
    }
    // The product of two f32 is exact. The sum's error is recovered exactly, and rounds the sum to odd.
    let product = a * b;
    let sum = product + c;
    let from_c = sum - product;
    let error = (product - (sum - from_c)) + (c - from_c);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    f64::from_bits((sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0))) | 1)
}

/// A number wins over NaN, and -0 is less than +0.
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_lt() { a } else { b }
}

pub(crate) fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// NaN wins over a number.
pub(crate) fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { min(a, b) }
}

pub(crate) fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// The significand in [0.5, 1) and its exponent. Zero, infinity and NaN are themselves, with exponent 0.
pub(crate) fn frexp(x: f64) -> (f64, i32) {
    if x.is_subnormal() {
        let (significand, exponent) = frexp(x * 2f64.powi(54));
        return (significand, exponent - 54);
    }
    if !x.is_normal() {
        return (x, 0);
    }
    let exponent = (x.to_bits() >> 52 & 0x7ff) as i64 - 1022;
    (f64::from_bits(x.to_bits().wrapping_add_signed(-exponent << 52)), exponent as i32)
}

pub(crate) fn ldexp(x: f64, exponent: i64) -> f64 {
    let (significand, own) = frexp(x);
    // In two steps, of which only the second can round.
    let total = (exponent + i64::from(own)).clamp(-1100, 1100) as i32;
    significand * 2f64.powi(total / 2) * 2f64.powi(total - total / 2)
}

/// The sine of an angle in turns, reduced without error to a quarter turn either way.
pub(crate) fn sin_turns(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    let angle = turns - turns.round();
    (TAU * if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle }).sin()
}

pub(crate) fn cos_turns(turns: f64) -> f64 {
    sin_turns(0.25 - (turns - turns.round()).abs())
}
