//! A shader with made-up rounding errors. If they change its results, so may any legal float rewrite.

use super::inputs::random;
use rdnac_nir::op::{Kind, Props};
use rdnac_nir::{Op, Shader, Src};

/// The largest relative error, which is 128 units in the last place.
const ERROR: f64 = 1.0 / 65536.0;
/// Half floats have only a few such units to spare.
const HALF_ERROR: f64 = 1.0 / 256.0;
/// Gives each zero a sign of its own.
const TINY: f64 = 1e-30;

/// Disturbs each float result. Infinities and NaNs, which rewrites may ignore, become undefined.
pub(super) fn jitter(shader: &Shader, seed: u64) -> Shader {
    let mut shader = shader.clone();
    shader.rewrite(|b, value| {
        let instr = b[value];
        if instr.op.is(Props::ALU) && instr.op.info().output.kind == Kind::Float {
            let srcs: Vec<Src> = b.srcs(value).to_vec();
            let exact = b.emit(instr, &srcs);
            let error = random(seed, value.as_u32().into()) as i64 as f64 / i64::MAX as f64;
            let (largest, tiny) = if instr.bits == 16 { (HALF_ERROR, 1e-7) } else { (ERROR, TINY) };
            let (factor, bias) =
                (b.float_like(exact, 1.0 + largest * error), b.float_like(exact, tiny.copysign(error)));
            let (disturbed, size, undefined) =
                (b.alu(Op::Ffma, &[exact, factor, bias]), b.fabs(exact), b.undef(instr.bits));
            let is_finite = b.alu_float(Op::Flt, size, f64::INFINITY);
            let result = b.bcsel(is_finite, disturbed, undefined);
            b.replace(value, result);
        }
        true
    });
    shader
}
