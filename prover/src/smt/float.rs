//! Float operations as terms: in SMT-LIB's theory of floats, or as unknown functions with the right symmetries.

use super::symbol::Symbol;
use itertools::Itertools;
use rdnac_nir::op::Rounding::{self, NearestEven};
use rdnac_nir::op::{FloatFunction, Scalar};

fn fraction_bits(width: u8) -> u8 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The indices of the float sort: the bits of the exponent and of the significand.
fn format(width: u8) -> String {
    format!("{} {}", width - 1 - fraction_bits(width), fraction_bits(width) + 1)
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        NearestEven => "RNE",
        Rounding::TowardZero => "RTZ",
        Rounding::Down => "RTN",
        Rounding::Up => "RTP",
    }
}

fn as_float(a: Symbol) -> String {
    format!("((_ to_fp {}) {a})", format(a.width))
}

/// The bits of a float term. NaN gets the canonical ones, as in `Bits`.
fn as_bits(like: Symbol, width: u8, float: String) -> Symbol {
    let nan = like.constant(width, 0).float(f64::NAN);
    like.terms.define(width, format!("(let ((r {float})) (ite (fp.isNaN r) {nan} (fp.to_ieee_bv r)))"))
}

pub fn rounded<'a>(function: &str, rounding: Rounding, operands: &[Symbol<'a>]) -> Symbol<'a> {
    let arguments = operands.iter().map(|&operand| as_float(operand)).join(" ");
    as_bits(operands[0], operands[0].width, format!("({function} {} {arguments})", mode(rounding)))
}

pub fn compare<'a>(function: &str, a: Symbol<'a>, b: Symbol<'a>) -> Symbol<'a> {
    a.terms.define(1, format!("({function} {} {})", as_float(a), as_float(b)))
}

fn hard<'a>(function: &str, operands: &[Symbol<'a>]) -> Symbol<'a> {
    operands[0].terms.hard(function, operands, || rounded(function, NearestEven, operands))
}

fn sign(a: Symbol) -> Symbol {
    a & a.sign_bit()
}

fn flipped<'a>(a: Symbol<'a>, sign: Symbol<'a>) -> Symbol<'a> {
    a.is_nan().select(a.float(f64::NAN), a ^ sign)
}

/// The one of larger magnitude first, which makes an unknown function commute.
fn by_magnitude<'a>(a: Symbol<'a>, b: Symbol<'a>) -> (Symbol<'a>, Symbol<'a>) {
    let swaps = a.fabs().ult(b.fabs());
    (swaps.select(b, a), swaps.select(a, b))
}

pub fn add<'a>(a: Symbol<'a>, b: Symbol<'a>) -> Symbol<'a> {
    let (a, b) = a.ordered(b);
    if !Symbol::abstracts(&[a, b]) {
        return rounded("fp.add", NearestEven, &[a, b]);
    }
    // Negating both terms negates the sum, unless it is zero.
    let (large, small) = by_magnitude(a, b);
    let sum = hard("fp.add", &[large.fabs(), small ^ sign(large)]);
    sum.fabs().is_zero().select(sign(a & b), flipped(sum, sign(large)))
}

pub fn multiply<'a>(a: Symbol<'a>, b: Symbol<'a>) -> Symbol<'a> {
    let (a, b) = a.ordered(b);
    if !Symbol::abstracts(&[a, b]) {
        return rounded("fp.mul", NearestEven, &[a, b]);
    }
    let (large, small) = by_magnitude(a.fabs(), b.fabs());
    let product = hard("fp.mul", &[large, small]);
    a.terms.know(!(small.is_zero() & large.flt(a.float(f64::INFINITY))) | product.is_zero());
    flipped(product, sign(a ^ b))
}

pub fn divide<'a>(a: Symbol<'a>, b: Symbol<'a>) -> Symbol<'a> {
    if !Symbol::abstracts(&[b]) {
        return rounded("fp.div", NearestEven, &[a, b]);
    }
    flipped(hard("fp.div", &[a.fabs(), b.fabs()]), sign(a ^ b))
}

pub fn multiply_add<'a>(a: Symbol<'a>, b: Symbol<'a>, c: Symbol<'a>) -> Symbol<'a> {
    let (a, b) = a.ordered(b);
    if !Symbol::abstracts(&[a, b, c]) {
        return rounded("fp.fma", NearestEven, &[a, b, c]);
    }
    let ((large, small), product_sign) = (by_magnitude(a.fabs(), b.fabs()), sign(a ^ b));
    let result = hard("fp.fma", &[large, small, c ^ product_sign]);
    // The sign of a zero does not follow the symmetry.
    result
        .fabs()
        .is_zero()
        .select(hard("fp.fma", &[large ^ product_sign, small, c]) & a.sign_bit(), flipped(result, product_sign))
}

/// An unknown function, but for its values at the points that rules tend to single out.
pub fn function(a: Symbol, function: FloatFunction) -> Symbol {
    let elsewhere =
        a.is_nan().select(a.float(f64::NAN).function(function), a.terms.unknown(&format!("{function:?}"), &[a]));
    let points = [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY].map(|point| a.float(point));
    points.into_iter().fold(elsewhere, |rest, point| a.equals(point).select(point.function(function), rest))
}

/// Multiplies by a power of two in a format with room for any product, so that only the way back rounds.
pub fn scale<'a>(a: Symbol<'a>, exponent: Symbol<'a>) -> Symbol<'a> {
    let (low, high) = (exponent.int(-2200), exponent.int(2200));
    let clamped = exponent.slt(low).select(low, high.slt(exponent).select(high, exponent));
    let biased = (clamped + exponent.int(8191)).resize(14, false);
    let fraction = fraction_bits(a.width);
    let wide = format!("((_ to_fp 14 {}) RNE {})", fraction + 1, as_float(a));
    let product = format!("(fp.mul RNE {wide} (fp #b0 {biased} (_ bv0 {fraction})))");
    as_bits(a, a.width, format!("((_ to_fp {}) RNE {product})", format(a.width)))
}

pub fn convert(a: Symbol, width: u8, rounding: Rounding) -> Symbol {
    as_bits(a, width, format!("((_ to_fp {}) {} {})", format(width), mode(rounding), as_float(a)))
}

/// Rounds in a format with a double's range, so that overflow is a step of its own.
pub fn from_int(a: Symbol, width: u8, signed: bool) -> Symbol {
    let function = if signed { "to_fp" } else { "to_fp_unsigned" };
    let rounded = format!("((_ {function} 11 {}) RNE {})", fraction_bits(width) + 1, a.vector());
    as_bits(a, width, format!("((_ to_fp {}) RNE {rounded})", format(width)))
}

/// By shifting the significand: SMT-LIB's own conversion does not saturate.
pub fn to_int(a: Symbol, width: u8, signed: bool) -> Symbol {
    let (wide, fraction) = (a.fabs().resize(64, false), i64::from(fraction_bits(a.width)));
    let exponent = (wide - a.float(1.0).resize(64, false)).shift_right(wide.int(fraction), true);
    let significand = wide.shift_left(wide.int(63 - fraction)) | wide.sign_bit();
    let magnitude = significand.shift_right(wide.int(63) - exponent, false).resize(width, false);
    let too_large =
        !exponent.slt(wide.int(i64::from(width) - i64::from(signed))) | a.fabs().equals(a.float(f64::INFINITY));
    let (zero, negative) = (magnitude.int(0), a.is_negative());
    let result = if signed {
        too_large.select(negative.select(zero.sign_bit(), !zero.sign_bit()), magnitude.negated_if(negative))
    } else {
        negative.select(zero, too_large.select(!zero, magnitude))
    };
    a.is_nan().select(zero, result)
}
