//! Arithmetic in a shader that rounds toward zero.

use super::{Bits, Op, Rounding, Scalar, meaning};
use crate::Info;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round::TowardZero};

/// [`meaning`], under the shader's rounding modes. The transcendentals are not exact enough to have one.
pub(super) fn rounded_meaning(op: Op, bits: u8, srcs: &[Bits], info: &Info) -> Bits {
    let truncated = match (op, bits) {
        (Op::PackHalf, _) => info.rounds_toward_zero(16).then(|| meaning(Op::PackHalfRtz, bits, srcs)),
        _ if !info.rounds_toward_zero(bits) => None,
        (Op::F2f, _) => Some(srcs[0].float_to_float(bits, Rounding::TowardZero)),
        (_, 16) => truncate::<Half>(op, srcs),
        (_, 32) => truncate::<Single>(op, srcs),
        _ => truncate::<Double>(op, srcs),
    };
    truncated.unwrap_or_else(|| meaning(op, bits, srcs))
}

fn truncate<F: Float>(op: Op, srcs: &[Bits]) -> Option<Bits> {
    let float = |bits: Bits| F::from_bits(bits.value.into());
    let result = match (op, srcs) {
        (Op::Fadd, &[a, b]) => float(a).add_r(float(b), TowardZero).value,
        (Op::Fsub, &[a, b]) => float(a).sub_r(float(b), TowardZero).value,
        (Op::Fmulz, &[a, b]) if float(a).is_zero() || float(b).is_zero() => F::ZERO,
        (Op::Fmul | Op::Fmulz, &[a, b]) => float(a).mul_r(float(b), TowardZero).value,
        (Op::Ffma, &[a, b, c]) => float(a).mul_add_r(float(b), float(c), TowardZero).value,
        (Op::Ffract, &[a]) => float(a).sub_r(float(a.fround(Rounding::Down)), TowardZero).value,
        (Op::Ldexp, &[a, exponent]) => float(a).scalbn_r(exponent.signed().clamp(-9999, 9999) as _, TowardZero),
        (Op::I2f, &[a]) => F::from_i128_r(a.signed().into(), TowardZero).value,
        (Op::U2f, &[a]) => F::from_u128_r(a.value.into(), TowardZero).value,
        _ => return None,
    };
    (!result.is_nan()).then(|| Bits::new(F::BITS as u8, result.to_bits() as u64))
}
