//! Inverse and hyperbolic functions, within Vulkan's precision table.

use super::{Glsl, clamp, exp, log};
use rdnac_nir::{Builder, Op, Src};
use std::f64::consts::{FRAC_PI_2, PI};

/// atan(t) / t as a polynomial in t², for |t| ≤ 1 (Hastings, 1955). Its relative error is below 2.3e-5.
const ATAN: [f64; 6] = [0.999_977_26, -0.332_623_47, 0.193_543_46, -0.116_432_87, 0.052_653_32, -0.011_721_20];
/// acos(x) / sqrt(1 - x), for 0 ≤ x ≤ 1 (Abramowitz and Stegun, 4.4.45). Its relative error is below 4.4e-5.
const ACOS: [f64; 4] = [1.570_728_8, -0.212_114_4, 0.074_261_0, -0.018_729_3];

pub fn translate(b: &mut Builder, op: Glsl, srcs: &[Src]) -> Option<Src> {
    let x = *srcs.first()?;
    let one = b.float_like(x, 1.0);
    Some(match (op, srcs) {
        (Glsl::Tan, _) => {
            let (sine, cosine) = (b.alu(Op::Fsin, &[x]), b.alu(Op::Fcos, &[x]));
            b.fdiv(sine, cosine)
        }
        (Glsl::Atan, _) => atan2(b, x, one),
        (Glsl::Atan2, &[y, x]) => atan2(b, y, x),
        (Glsl::Asin, _) => {
            let negated = b.fneg(x);
            let cosine_squared = b.fmad(x, negated, one);
            let cosine = b.alu(Op::Fsqrt, &[cosine_squared]);
            first_quadrant_signed(b, x, cosine)
        }
        (Glsl::Acos, _) => {
            let magnitude = b.fabs(x);
            let rest = b.fsub(one, magnitude);
            let (root, factor) = (b.alu(Op::Fsqrt, &[rest]), polynomial(b, magnitude, &ACOS));
            let (angle, negative) = (b.fmul(root, factor), b.alu_float(Op::Flt, x, 0.0));
            reflect_if(b, negative, PI, angle)
        }
        (Glsl::Sinh | Glsl::Cosh, _) => {
            let negated = b.fneg(x);
            let (rising, falling) = (exp(b, x), exp(b, negated));
            let twice = b.alu(if op == Glsl::Sinh { Op::Fsub } else { Op::Fadd }, &[rising, falling]);
            b.alu_float(Op::Fmul, twice, 0.5)
        }
        (Glsl::Tanh, _) => {
            // Beyond this the result rounds to ±1, and the quotient would overflow.
            let limit = if b.bits(x) == 16 { 4.2 } else { 10.0 };
            let (low, high) = (b.float_like(x, -limit), b.float_like(x, limit));
            let x = clamp(b, [Op::Fmax, Op::Fmin], x, low, high);
            let twice = b.alu_float(Op::Fmul, x, 2.0);
            let power = exp(b, twice);
            let (numerator, denominator) = (b.fsub(power, one), b.fadd(power, one));
            b.fdiv(numerator, denominator)
        }
        (Glsl::Asinh, _) => {
            let magnitude = b.fabs(x);
            let result = log_of_sum_with_root(b, magnitude, 1.0);
            with_sign_of(b, result, x)
        }
        (Glsl::Acosh, _) => log_of_sum_with_root(b, x, -1.0),
        (Glsl::Atanh, _) => {
            let (numerator, denominator) = (b.fadd(one, x), b.fsub(one, x));
            let ratio = b.fdiv(numerator, denominator);
            let twice = log(b, ratio);
            b.alu_float(Op::Fmul, twice, 0.5)
        }
        _ => return None,
    })
}

fn polynomial(b: &mut Builder, x: Src, coefficients: &[f64]) -> Src {
    let mut sum = b.float_like(x, coefficients[coefficients.len() - 1]);
    for &coefficient in coefficients.iter().rev().skip(1) {
        let coefficient = b.float_like(x, coefficient);
        sum = b.fmad(sum, x, coefficient);
    }
    sum
}

/// `about - angle` where `condition` holds.
fn reflect_if(b: &mut Builder, condition: Src, about: f64, angle: Src) -> Src {
    let about = b.float_like(angle, about);
    let reflected = b.fsub(about, angle);
    b.bcsel(condition, reflected, angle)
}

fn with_sign_of(b: &mut Builder, magnitude: Src, sign: Src) -> Src {
    let sign_bit = b.float_like(sign, -0.0);
    b.alu(Op::BitfieldSelect, &[sign_bit, sign, magnitude])
}

/// The angle of (|x|, |y|).
fn first_quadrant(b: &mut Builder, y: Src, x: Src) -> Src {
    let (x, y) = (b.fabs(x), b.fabs(y));
    let (smaller, larger) = (b.alu(Op::Fmin, &[x, y]), b.alu(Op::Fmax, &[x, y]));
    let t = b.fdiv(smaller, larger);
    // Saturating turns 0 / 0 into 0.
    let t = b.alu(Op::Fsat, &[t]);
    let square = b.fmul(t, t);
    let factor = polynomial(b, square, &ATAN);
    let (angle, steep) = (b.fmul(t, factor), b.flt(x, y));
    reflect_if(b, steep, FRAC_PI_2, angle)
}

fn first_quadrant_signed(b: &mut Builder, y: Src, x: Src) -> Src {
    let angle = first_quadrant(b, y, x);
    with_sign_of(b, angle, y)
}

fn atan2(b: &mut Builder, y: Src, x: Src) -> Src {
    let (angle, leftward) = (first_quadrant(b, y, x), b.alu_float(Op::Flt, x, 0.0));
    let angle = reflect_if(b, leftward, PI, angle);
    with_sign_of(b, angle, y)
}

/// log(x + sqrt(x² + addend))
fn log_of_sum_with_root(b: &mut Builder, x: Src, addend: f64) -> Src {
    let addend = b.float_like(x, addend);
    let square = b.fmad(x, x, addend);
    let root = b.alu(Op::Fsqrt, &[square]);
    let sum = b.fadd(x, root);
    log(b, sum)
}
