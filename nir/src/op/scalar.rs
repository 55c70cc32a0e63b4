//! The primitives in which every opcode's meaning is written.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
}

/// Functions that have no exact definition in a solver's theory of floats.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatFunction {
    Exp2,
    Log2,
    Rsq,
    Sin,
    Cos,
    /// Sine of a number of whole turns.
    SinTurns,
    CosTurns,
    FrexpSignificand,
    /// The exponent, as a float.
    FrexpExponent,
}

/// A bit vector that knows its width: a concrete number, or a term for a solver. Booleans are one bit wide.
///
/// Integer operations follow SMT-LIB: they wrap, and a shift by the width or more gives all sign or zero bits.
pub trait Scalar:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    fn width(self) -> u8;
    /// A constant of any width, made in the same context as `self`.
    fn constant(self, width: u8, value: u64) -> Self;
    /// `self` is the condition.
    fn select(self, then: Self, otherwise: Self) -> Self;
    fn equals(self, other: Self) -> Self;
    fn ult(self, other: Self) -> Self;
    fn slt(self, other: Self) -> Self;
    fn shift_left(self, count: Self) -> Self;
    fn shift_right(self, count: Self, signed: bool) -> Self;
    fn divide(self, other: Self, signed: bool) -> Self;
    fn remainder(self, other: Self, signed: bool) -> Self;
    fn mul_high(self, other: Self, signed: bool) -> Self;
    /// Extends or truncates.
    fn resize(self, width: u8, signed: bool) -> Self;

    fn fadd(self, other: Self) -> Self;
    fn fmul(self, other: Self) -> Self;
    fn fdiv(self, other: Self) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn fsqrt(self) -> Self;
    fn fround(self, rounding: Rounding) -> Self;
    fn flt(self, other: Self) -> Self;
    fn feq(self, other: Self) -> Self;
    fn function(self, function: FloatFunction) -> Self;
    fn ldexp(self, exponent: Self) -> Self;
    /// Supports [`Rounding::NearestEven`] and [`Rounding::TowardZero`].
    fn float_to_float(self, width: u8, rounding: Rounding) -> Self;
    /// Truncates and saturates. NaN gives 0.
    fn float_to_int(self, width: u8, signed: bool) -> Self;
    fn int_to_float(self, width: u8, signed: bool) -> Self;

    /// An integer as wide as `self`.
    fn int(self, value: i64) -> Self {
        self.constant(self.width(), value as u64)
    }

    /// A float as wide as `self`.
    fn float(self, value: f64) -> Self {
        self.constant(self.width(), super::Bits::from_f64(self.width(), value).value)
    }

    fn is_zero(self) -> Self {
        self.equals(self.int(0))
    }

    fn is_negative(self) -> Self {
        self.slt(self.int(0))
    }

    fn sign_bit(self) -> Self {
        self.constant(self.width(), 1 << (self.width() - 1))
    }

    fn fneg(self) -> Self {
        self ^ self.sign_bit()
    }

    fn fabs(self) -> Self {
        self & !self.sign_bit()
    }

    fn is_nan(self) -> Self {
        !self.feq(self)
    }

    fn fle(self, other: Self) -> Self {
        self.flt(other) | self.feq(other)
    }
}
