//! The longer opcode meanings, and the inputs for which an opcode has none.

use super::{Bits, Kind, Op, Rounding, Scalar, meaning};
use crate::{DenormMode, Info};

/// An ALU operation on constants, under the shader's float modes.
pub fn evaluate(op: Op, bits: u8, srcs: &[Bits], info: &Info) -> Bits {
    if !info.denorms.contains(&DenormMode::Flush) && info.toward_zero == [false; 2] {
        return meaning(op, bits, srcs);
    }
    let flushed = |value: Bits, kind: Kind| {
        let flushes = kind == Kind::Float && info.denorm_mode(value.width) == DenormMode::Flush;
        if flushes { flush_denormal(value) } else { value }
    };
    let srcs: smallvec::SmallVec<[Bits; 4]> =
        srcs.iter().zip(op.info().inputs).map(|(&src, input)| flushed(src, input.kind)).collect();
    flushed(super::toward_zero::rounded_meaning(op, bits, &srcs, info), op.info().output.kind)
}

/// A reduction, given the operands of each lane in turn and a way to apply an operation.
pub fn reduce<S: Copy>(
    op: Op,
    operands: impl Fn(usize, usize) -> S,
    mut apply: impl FnMut(Op, &[S]) -> S,
) -> Option<S> {
    let (lanes, each, join) = op.reduction()?;
    let arity = each.info().inputs.len();
    let mut result = None;
    for lane in 0..lanes {
        let term = apply(each, &[operands(0, lane), operands(arity - 1, lane)][..arity]);
        result = Some(result.map_or(term, |sum| apply(join, &[sum, term])));
    }
    result
}

/// For an operation that SPIR-V leaves undefined on some inputs: whether these are not among them.
pub fn is_defined<S: Scalar>(op: Op, srcs: &[S]) -> Option<S> {
    let field_fits = |value: S, offset: S, count: S| {
        let width = offset.int(value.width().into());
        !width.ult(offset) & !(width - offset).ult(count)
    };
    Some(match (op, srcs) {
        (Op::Udiv | Op::Umod, &[_, b]) => !b.is_zero(),
        (Op::Idiv | Op::Irem | Op::Imod, &[a, b]) => !b.is_zero() & !(a.equals(a.sign_bit()) & (!b).is_zero()),
        (Op::BitfieldInsert, &[a, _, offset, count]) => field_fits(a, offset, count),
        (Op::UbitfieldExtract | Op::IbitfieldExtract, &[a, offset, count]) => field_fits(a, offset, count),
        (Op::ExtractU8 | Op::ExtractI8, &[a, i]) => i.ult(i.int((a.width() / 8).into())),
        (Op::ExtractU16 | Op::ExtractI16, &[a, i]) => i.ult(i.int((a.width() / 16).into())),
        _ => return None,
    })
}

pub(super) fn flush_denormal<S: Scalar>(a: S) -> S {
    let fraction_bits = match a.width() {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    a.fabs().ult(a.int(1 << fraction_bits)).select(a & a.sign_bit(), a)
}

/// The hardware's 32-bit transcendental unit has no denormals, in or out.
pub(super) fn transcendental<S: Scalar>(a: S, function: impl Fn(S) -> S) -> S {
    if a.width() == 32 { flush_denormal(function(flush_denormal(a))) } else { function(a) }
}

/// A number wins over NaN, and -0 is less than +0.
pub(super) fn fmin<S: Scalar>(a: S, b: S) -> S {
    a.feq(b).select(a | b, (a.flt(b) | b.is_nan()).select(a, b))
}

pub(super) fn fmax<S: Scalar>(a: S, b: S) -> S {
    a.feq(b).select(a & b, (b.flt(a) | b.is_nan()).select(a, b))
}

/// Zero for NaN; a zero keeps its sign.
pub(super) fn fsign<S: Scalar>(a: S) -> S {
    let zero = a.int(0);
    zero.flt(a).select(a.float(1.0), a.flt(zero).select(a.float(-1.0), a.is_nan().select(zero, a)))
}

/// Always below 1, even for a tiny negative number.
pub(super) fn ffract<S: Scalar>(a: S) -> S {
    let (fraction, one) = (a.fadd(a.fround(Rounding::Down).fneg()), a.float(1.0));
    fraction.feq(one).select(one - a.int(1), fraction)
}

pub(super) fn fmod<S: Scalar>(a: S, b: S, rounding: Rounding) -> S {
    a.fadd(b.fmul(a.fdiv(b).fround(rounding)).fneg())
}

pub(super) fn either_is_zero<S: Scalar>(a: S, b: S) -> S {
    a.fabs().is_zero() | b.fabs().is_zero()
}

/// Shift counts are taken modulo the width.
pub(super) fn shift_count<S: Scalar>(a: S, count: S) -> S {
    count.resize(a.width(), false) & a.int(i64::from(a.width()) - 1)
}

pub(super) fn imod<S: Scalar>(a: S, b: S) -> S {
    let rest = a.remainder(b, true);
    (!rest.is_zero() & (rest ^ b).is_negative()).select(rest + b, rest)
}

/// `count` ones, which may be all of them.
pub(super) fn low_ones<S: Scalar>(a: S, count: S) -> S {
    !a.int(-1).shift_left(count.resize(a.width(), false))
}

pub(super) fn extract<S: Scalar>(a: S, offset: S, count: S, signed: bool) -> S {
    let (offset, count) = (offset.resize(a.width(), false), count.resize(a.width(), false));
    let spare = a.int(a.width().into()) - count;
    let field = a.shift_right(offset, signed).shift_left(spare).shift_right(spare, signed);
    count.is_zero().select(a.int(0), field)
}

pub(super) fn insert<S: Scalar>(base: S, field: S, offset: S, count: S) -> S {
    let offset = offset.resize(base.width(), false);
    let mask = low_ones(base, count).shift_left(offset);
    (base & !mask) | (field.shift_left(offset) & mask)
}

fn bit<S: Scalar>(a: S, index: u8) -> S {
    a.shift_right(a.int(index.into()), false).resize(1, false)
}

pub(super) fn bit_count<S: Scalar>(a: S) -> S {
    (0..a.width()).fold(a.constant(32, 0), |sum, i| sum + bit(a, i).resize(32, false))
}

pub(super) fn bit_reverse<S: Scalar>(a: S) -> S {
    (0..a.width()).fold(a.int(0), |result, i| (result + result) | bit(a, i).resize(a.width(), false))
}

/// The last of these positions that holds a one, or -1.
pub(super) fn last_set<S: Scalar>(a: S, positions: impl Iterator<Item = u8>) -> S {
    positions.fold(a.constant(32, u64::MAX), |found, i| bit(a, i).select(a.constant(32, i.into()), found))
}

/// Clears the copies of the sign bit.
pub(super) fn significant<S: Scalar>(a: S) -> S {
    a.is_negative().select(!a, a)
}

/// How many zeros lead, or -1 if all do.
pub(super) fn leading_zeros<S: Scalar>(a: S) -> S {
    let highest = last_set(a, 0..a.width());
    a.is_zero().select(highest, highest.int(i64::from(a.width()) - 1) - highest)
}

pub(super) fn pack<S: Scalar>(low: S, high: S) -> S {
    let (low, high, shift) = (low.resize(2 * low.width(), false), high.resize(2 * low.width(), false), low.width());
    low | high.shift_left(low.int(shift.into()))
}

pub(super) fn high_half<S: Scalar>(a: S) -> S {
    a.shift_right(a.int((a.width() / 2).into()), false).resize(a.width() / 2, false)
}

/// Picks a value by the cube face that a direction points at: +x, -x, +y, -y, +z, -z.
pub(super) fn by_cube_face<S: Scalar>(x: S, y: S, z: S, faces: [S; 6]) -> S {
    let side = |axis: S, i: usize| axis.flt(axis.int(0)).select(faces[i + 1], faces[i]);
    let z_major = x.fabs().fle(z.fabs()) & y.fabs().fle(z.fabs());
    z_major.select(side(z, 4), x.fabs().fle(y.fabs()).select(side(y, 2), side(x, 0)))
}

pub fn dot_of_bytes<S: Scalar>(a: S, b: S, addend: S, signed: [bool; 2]) -> S {
    let byte = |word: S, i: i64, signed: bool| extract(word, word.int(8 * i), word.int(8), signed);
    (0..4).fold(addend, |sum, i| sum + byte(a, i, signed[0]) * byte(b, i, signed[1]))
}

/// Only the total is rounded to 32 bits.
pub(super) fn dot_of_halves<S: Scalar>(a: S, b: S, addend: S) -> S {
    let wide = |float: S| float.float_to_float(64, Rounding::NearestEven);
    let product = |a: S, b: S| wide(a).fmul(wide(b));
    let total = wide(addend).fadd(product(a.resize(16, false), b.resize(16, false)));
    total.fadd(product(high_half(a), high_half(b))).float_to_float(32, Rounding::NearestEven)
}
