//! The [`Scalar`] primitives as terms. Constants fold through [`Bits`].

use super::float;
use super::terms::{Name, Precision, Terms};
use rdnac_nir::op::{Bits, FloatFunction, Rounding, Scalar};
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub terms: &'a Terms,
    pub name: Name,
    pub width: u8,
}

impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.name.fmt(f)
    }
}

/// Returns the result at once if all the operands are constants.
macro_rules! fold {
    ($first:ident $(, $other:ident)* => $method:ident($($argument:expr),*)) => {
        if let (Some(first), $(Some($other),)*) = ($first.known(), $($other.known(),)*) {
            return $first.terms.constant(first.$method($($argument),*));
        }
    };
}

impl<'a> Symbol<'a> {
    pub fn known(self) -> Option<Bits> {
        match self.name {
            Name::Constant { width, value } => Some(Bits { width, value }),
            _ => None,
        }
    }

    fn is(self, value: i64) -> bool {
        self.name == self.int(value).name
    }

    /// Whether an operation on these should be hidden from the solver. A constant operand tends to make it easy.
    pub fn abstracts(operands: &[Self]) -> bool {
        operands[0].terms.precision != Precision::Exact && operands.iter().all(|operand| operand.known().is_none())
    }

    /// The operands of a commutative operation in a fixed order, with a constant first.
    pub fn ordered(self, other: Self) -> (Self, Self) {
        if self.name <= other.name { (self, other) } else { (other, self) }
    }

    /// The term as a bit vector, even if it is one bit wide.
    pub fn vector(self) -> String {
        if self.width == 1 { format!("(ite {self} #b1 #b0)") } else { self.to_string() }
    }

    fn define_vector(self, width: u8, text: String) -> Self {
        self.terms.define(width, if width == 1 { format!("(= {text} #b1)") } else { text })
    }

    fn binary(self, function: &str, other: Self) -> Self {
        self.define_vector(self.width, format!("({function} {} {})", self.vector(), other.vector()))
    }

    fn bitwise(self, function: &str, other: Self) -> Self {
        let prefix = if self.width == 1 { "" } else { "bv" };
        self.terms.define(self.width, format!("({prefix}{function} {self} {other})"))
    }

    fn compare(self, function: &str, other: Self) -> Self {
        self.terms.define(1, format!("({function} {} {})", self.vector(), other.vector()))
    }

    fn extended(self, extra: u8, signed: bool) -> String {
        format!("((_ {}_extend {extra}) {})", if signed { "sign" } else { "zero" }, self.vector())
    }

    pub fn negated_if(self, condition: Self) -> Self {
        condition.select(self.int(0) - self, self)
    }

    fn magnitude(self) -> Self {
        self.negated_if(self.is_negative())
    }

    fn hard(self, function: &str, other: Self) -> Self {
        let exact = || self.binary(function, other);
        if Self::abstracts(&[self, other]) { self.terms.hard(function, &[self, other], exact) } else { exact() }
    }
}

impl Add for Symbol<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        fold!(self, other => add(other));
        let (a, b) = self.ordered(other);
        if a.is(0) { b } else { a.binary("bvadd", b) }
    }
}

impl Sub for Symbol<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        fold!(self, other => sub(other));
        self.binary("bvsub", other)
    }
}

impl Mul for Symbol<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        fold!(self, other => mul(other));
        let (a, b) = self.ordered(other);
        a.binary("bvmul", b)
    }
}

impl BitAnd for Symbol<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        fold!(self, other => bitand(other));
        match self.ordered(other) {
            (a, _) if a.is(0) => a,
            (a, b) if a.is(-1) || a.name == b.name => b,
            (a, b) => a.bitwise("and", b),
        }
    }
}

impl BitOr for Symbol<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        fold!(self, other => bitor(other));
        match self.ordered(other) {
            (a, _) if a.is(-1) => a,
            (a, b) if a.is(0) || a.name == b.name => b,
            (a, b) => a.bitwise("or", b),
        }
    }
}

impl BitXor for Symbol<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        fold!(self, other => bitxor(other));
        let (a, b) = self.ordered(other);
        a.bitwise("xor", b)
    }
}

impl Not for Symbol<'_> {
    type Output = Self;

    fn not(self) -> Self {
        fold!(self => not());
        self.terms.define(self.width, format!("({} {self})", if self.width == 1 { "not" } else { "bvnot" }))
    }
}

impl Scalar for Symbol<'_> {
    fn width(self) -> u8 {
        self.width
    }

    fn constant(self, width: u8, value: u64) -> Self {
        self.terms.constant(Bits::new(width, value))
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        match self.known() {
            Some(Bits { value: 0, .. }) => otherwise,
            None if then.name != otherwise.name => {
                self.terms.define(then.width, format!("(ite {self} {then} {otherwise})"))
            }
            _ => then,
        }
    }

    fn equals(self, other: Self) -> Self {
        fold!(self, other => equals(other));
        let (a, b) = self.ordered(other);
        if a.name == b.name { a.constant(1, 1) } else { a.terms.define(1, format!("(= {a} {b})")) }
    }

    fn ult(self, other: Self) -> Self {
        fold!(self, other => ult(other));
        self.compare("bvult", other)
    }

    fn slt(self, other: Self) -> Self {
        fold!(self, other => slt(other));
        self.compare("bvslt", other)
    }

    fn shift_left(self, count: Self) -> Self {
        fold!(self, count => shift_left(count));
        if !(self.terms.multiplies_to_shift && Self::abstracts(&[self, count])) {
            return self.binary("bvshl", count);
        }
        self * self.terms.hard("power_of_two", &[count], || self.int(1).binary("bvshl", count))
    }

    fn shift_right(self, count: Self, signed: bool) -> Self {
        fold!(self, count => shift_right(count, signed));
        self.binary(if signed { "bvashr" } else { "bvlshr" }, count)
    }

    fn divide(self, other: Self, signed: bool) -> Self {
        fold!(self, other => divide(other, signed));
        if !signed {
            return self.hard("bvudiv", other);
        }
        let quotient = self.magnitude().divide(other.magnitude(), false);
        other.is_zero().select(self.int(-1), quotient.negated_if(self.is_negative() ^ other.is_negative()))
    }

    fn remainder(self, other: Self, signed: bool) -> Self {
        fold!(self, other => remainder(other, signed));
        let rest = if signed {
            self.magnitude().hard("bvurem", other.magnitude()).negated_if(self.is_negative())
        } else {
            self.hard("bvurem", other)
        };
        if Self::abstracts(&[self, other]) {
            self.terms.know(rest.equals(self - self.divide(other, signed) * other));
        }
        rest
    }

    fn mul_high(self, other: Self, signed: bool) -> Self {
        fold!(self, other => mul_high(other, signed));
        let ((a, b), width) = (self.ordered(other), self.width);
        let product = format!("(bvmul {} {})", a.extended(width, signed), b.extended(width, signed));
        self.define_vector(width, format!("((_ extract {} {width}) {product})", 2 * width - 1))
    }

    fn resize(self, width: u8, signed: bool) -> Self {
        fold!(self => resize(width, signed));
        match width.checked_sub(self.width) {
            Some(0) => self,
            Some(extra) => self.define_vector(width, self.extended(extra, signed)),
            None => self.define_vector(width, format!("((_ extract {} 0) {self})", width - 1)),
        }
    }

    fn fadd(self, other: Self) -> Self {
        fold!(self, other => fadd(other));
        float::add(self, other)
    }

    fn fmul(self, other: Self) -> Self {
        fold!(self, other => fmul(other));
        float::multiply(self, other)
    }

    fn fdiv(self, other: Self) -> Self {
        fold!(self, other => fdiv(other));
        float::divide(self, other)
    }

    fn fma(self, factor: Self, addend: Self) -> Self {
        fold!(self, factor, addend => fma(factor, addend));
        float::multiply_add(self, factor, addend)
    }

    fn fsqrt(self) -> Self {
        fold!(self => fsqrt());
        self.terms.hard("fp.sqrt", &[self], || float::rounded("fp.sqrt", Rounding::NearestEven, &[self]))
    }

    fn fround(self, rounding: Rounding) -> Self {
        fold!(self => fround(rounding));
        float::rounded("fp.roundToIntegral", rounding, &[self])
    }

    fn flt(self, other: Self) -> Self {
        fold!(self, other => flt(other));
        float::compare("fp.lt", self, other)
    }

    fn feq(self, other: Self) -> Self {
        fold!(self, other => feq(other));
        let (a, b) = self.ordered(other);
        float::compare("fp.eq", a, b)
    }

    fn function(self, function: FloatFunction) -> Self {
        fold!(self => function(function));
        float::function(self, function)
    }

    fn ldexp(self, exponent: Self) -> Self {
        fold!(self, exponent => ldexp(exponent));
        float::scale(self, exponent)
    }

    fn float_to_float(self, width: u8, rounding: Rounding) -> Self {
        fold!(self => float_to_float(width, rounding));
        float::convert(self, width, rounding)
    }

    fn float_to_int(self, width: u8, signed: bool) -> Self {
        fold!(self => float_to_int(width, signed));
        float::to_int(self, width, signed)
    }

    fn int_to_float(self, width: u8, signed: bool) -> Self {
        fold!(self => int_to_float(width, signed));
        float::from_int(self, width, signed)
    }
}
