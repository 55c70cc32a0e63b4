//! The GLSL.std.450 instruction set.

mod packing;
mod trigonometry;

use super::Translator;
use super::interface::Interpolation;
use super::pointer::Space;
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use crate::types::Type;
use rdnac_nir::{Flags, Op, Src};
use rspirv::spirv::GlslStd450Op as Glsl;
use std::f64::consts::{LN_2, LOG2_E, PI};

/// The first operand after the result, the set and the instruction number.
const FIRST: usize = 4;

fn direct(op: Glsl) -> Option<Op> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => Op::FroundEven,
        Glsl::Trunc => Op::Ftrunc,
        Glsl::FAbs => Op::Fabs,
        Glsl::SAbs => Op::Iabs,
        Glsl::FSign => Op::Fsign,
        Glsl::SSign => Op::Isign,
        Glsl::Floor => Op::Ffloor,
        Glsl::Ceil => Op::Fceil,
        Glsl::Fract => Op::Ffract,
        Glsl::Sin => Op::Fsin,
        Glsl::Cos => Op::Fcos,
        Glsl::Pow => Op::Fpow,
        Glsl::Exp2 => Op::Fexp2,
        Glsl::Log2 => Op::Flog2,
        Glsl::Sqrt => Op::Fsqrt,
        Glsl::InverseSqrt => Op::Frsq,
        Glsl::FMin => Op::Fmin,
        Glsl::UMin => Op::Umin,
        Glsl::SMin => Op::Imin,
        Glsl::FMax => Op::Fmax,
        Glsl::UMax => Op::Umax,
        Glsl::SMax => Op::Imax,
        Glsl::FMix => Op::Flrp,
        Glsl::Fma => Op::Ffma,
        Glsl::Ldexp => Op::Ldexp,
        Glsl::FindILsb => Op::FindLsb,
        Glsl::FindSMsb => Op::IfindMsb,
        Glsl::FindUMsb => Op::UfindMsb,
        _ => return None,
    })
}

impl<'b> Translator<'b> {
    pub(super) fn glsl(&mut self, inst: Inst<'b>) -> Result<()> {
        let op = Glsl::from_u32(inst.word(3)?).ok_or_else(|| invalid!("an unknown GLSL.std.450 instruction"))?;
        if let Some(op) = direct(op) {
            let result = self.apply(op, inst, FIRST, false)?;
            return self.result(inst, Val::Leaf(result));
        }
        self.set_flags(inst, self.ty(inst.word(0)?)?.bits())?;
        let value = match op {
            Glsl::Determinant | Glsl::MatrixInverse => {
                let matrix = self.columns(inst, FIRST)?;
                if matrix.len() < 2 || matrix.len() != matrix[0].lanes() {
                    return Err(invalid!("{op:?} needs a square matrix"));
                }
                let all = &[0, 1, 2, 3][..matrix.len()];
                if op == Glsl::Determinant {
                    Val::Leaf(self.minor(&matrix, all, all))
                } else {
                    let inverse = self.inverse(&matrix);
                    self.matrix_value(&inverse)
                }
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => self.split(op, inst)?,
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                let pointer = self.pointer(inst, FIRST)?;
                let Space::Input(inputs) = pointer.space else { return Err(invalid!("{op:?} needs an input")) };
                let at = match op {
                    Glsl::InterpolateAtCentroid => Interpolation::Centroid,
                    Glsl::InterpolateAtSample => Interpolation::Sample(self.src32(inst, FIRST + 1)?),
                    _ => Interpolation::Offset(self.src(inst, FIRST + 1)?),
                };
                Val::Leaf(self.load_input(&pointer, inputs, Some(at))?)
            }
            _ => {
                let mut srcs = [Src::NONE; 3];
                let count = inst.rest(FIRST).len().min(3);
                for (i, src) in srcs[..count].iter_mut().enumerate() {
                    *src = self.src(inst, FIRST + i)?;
                }
                Val::Leaf(self.formula(op, &srcs[..count])?)
            }
        };
        self.result(inst, value)
    }

    /// `modf` and `frexp`, which have two results.
    fn split(&mut self, op: Glsl, inst: Inst) -> Result<Val<'b>> {
        let x = self.src(inst, FIRST)?;
        let [first, second] = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
            let whole = self.b.alu(Op::Ftrunc, &[x]);
            [self.b.fsub(x, whole), whole]
        } else {
            [self.b.alu(Op::FrexpSig, &[x]), self.b.alu(Op::FrexpExp, &[x])]
        };
        // `SPV_AMD_gpu_shader_int16` allows a 16-bit exponent.
        let fit = |t: &mut Self, ty: &Type| {
            if matches!(op, Glsl::Frexp | Glsl::FrexpStruct) && ty.bits() == 16 {
                t.b.convert(Op::I2i, 16, second)
            } else {
                second
            }
        };
        if matches!(op, Glsl::ModfStruct | Glsl::FrexpStruct) {
            let second = fit(self, self.ty(inst.word(0)?)?.part(1)?);
            return Ok(self.matrix_value(&[first, second]));
        }
        let pointer = self.pointer(inst, FIRST + 1)?;
        let second = fit(self, pointer.ty);
        self.store(pointer, Val::Leaf(second))?;
        Ok(Val::Leaf(first))
    }

    fn formula(&mut self, op: Glsl, srcs: &[Src]) -> Result<Src> {
        if matches!(op, Glsl::NMin | Glsl::NMax | Glsl::NClamp) {
            self.b.flags |= Flags::PRESERVE_NAN | Flags::PRESERVE_INF;
        }
        let b = &mut self.b;
        Ok(match (op, srcs) {
            (Glsl::Radians, &[x]) => b.alu_float(Op::Fmul, x, PI / 180.0),
            (Glsl::Degrees, &[x]) => b.alu_float(Op::Fmul, x, 180.0 / PI),
            (Glsl::Exp, &[x]) => exp(b, x),
            (Glsl::Log, &[x]) => log(b, x),
            (Glsl::NMin, &[x, y]) => b.alu(Op::Fmin, &[x, y]),
            (Glsl::NMax, &[x, y]) => b.alu(Op::Fmax, &[x, y]),
            (Glsl::FClamp | Glsl::NClamp, &[x, low, high]) => clamp(b, [Op::Fmax, Op::Fmin], x, low, high),
            (Glsl::UClamp, &[x, low, high]) => clamp(b, [Op::Umax, Op::Umin], x, low, high),
            (Glsl::SClamp, &[x, low, high]) => clamp(b, [Op::Imax, Op::Imin], x, low, high),
            (Glsl::Step, &[edge, x]) => {
                let below = b.flt(x, edge);
                let reached = b.inot(below);
                b.convert(Op::B2f, b.bits(x), reached)
            }
            (Glsl::SmoothStep, &[low, high, x]) => {
                let (distance, range) = (b.fsub(x, low), b.fsub(high, low));
                let t = b.fdiv(distance, range);
                let t = b.alu(Op::Fsat, &[t]);
                let (minus_two, three) = (b.float_like(t, -2.0), b.float_like(t, 3.0));
                let (square, slope) = (b.fmul(t, t), b.fmad(t, minus_two, three));
                b.fmul(square, slope)
            }
            (Glsl::Cross, &[x, y]) if x.lanes() == 3 && y.lanes() == 3 => {
                let subtracted = b.fmul(x.select([2, 0, 1]), y.select([1, 2, 0]));
                let subtracted = b.fneg(subtracted);
                b.fmad(x.select([1, 2, 0]), y.select([2, 0, 1]), subtracted)
            }
            (Glsl::PackHalf2x16, &[x]) if self.rounds_to_even && x.lanes() == 2 => {
                b.alu(Op::PackHalf, &[x.lane(0), x.lane(1)])
            }
            (Glsl::Length, &[x]) => self.length(x)?,
            (Glsl::Distance, &[x, y]) => {
                let difference = b.fsub(x, y);
                self.length(difference)?
            }
            (Glsl::Normalize, &[x]) if x.lanes() == 1 => b.alu(Op::Fsign, &[x]),
            (Glsl::Normalize, &[x]) => {
                let square = self.dot(x, x)?;
                let scale = self.b.alu(Op::Frsq, &[square]);
                self.b.fmul(x, scale)
            }
            (Glsl::FaceForward, &[normal, incident, reference]) => {
                let facing = self.dot(reference, incident)?;
                let (toward, flipped) = (self.b.alu_float(Op::Flt, facing, 0.0), self.b.fneg(normal));
                self.b.bcsel(toward, normal, flipped)
            }
            (Glsl::Reflect, &[incident, normal]) => {
                let cosine = self.dot(normal, incident)?;
                let scale = self.b.alu_float(Op::Fmul, cosine, -2.0);
                self.b.fmad(scale, normal, incident)
            }
            (Glsl::Refract, &[incident, normal, eta]) => self.refract(incident, normal, eta)?,
            _ => {
                let result = trigonometry::translate(b, op, srcs).or_else(|| packing::translate(b, op, srcs));
                result.ok_or_else(|| unsupported!("GLSL.std.450 {op:?} with {} operands", srcs.len()))?
            }
        })
    }

    fn length(&mut self, x: Src) -> Result<Src> {
        if x.lanes() == 1 {
            return Ok(self.b.fabs(x));
        }
        let square = self.dot(x, x)?;
        Ok(self.b.alu(Op::Fsqrt, &[square]))
    }

    fn refract(&mut self, incident: Src, normal: Src, eta: Src) -> Result<Src> {
        let cosine = self.dot(normal, incident)?;
        let b = &mut self.b;
        let eta = b.convert(Op::F2f, b.bits(cosine), eta);
        let (zero, one, minus_one) = (b.float_like(eta, 0.0), b.float_like(eta, 1.0), b.float_like(eta, -1.0));
        let (eta_squared, minus_sine_squared) = (b.fmul(eta, eta), b.fmad(cosine, cosine, minus_one));
        let k = b.fmad(eta_squared, minus_sine_squared, one);
        let root = b.alu(Op::Fsqrt, &[k]);
        let bend = b.fmad(eta, cosine, root);
        let (bend, straight) = (b.fneg(bend), b.fmul(eta, incident));
        let (refracted, reflects) = (b.fmad(bend, normal, straight), b.flt(k, zero));
        Ok(b.bcsel(reflects, zero, refracted))
    }
}

fn exp(b: &mut rdnac_nir::Builder, x: Src) -> Src {
    let scaled = b.alu_float(Op::Fmul, x, LOG2_E);
    b.alu(Op::Fexp2, &[scaled])
}

fn log(b: &mut rdnac_nir::Builder, x: Src) -> Src {
    let binary = b.alu(Op::Flog2, &[x]);
    b.alu_float(Op::Fmul, binary, LN_2)
}

fn clamp(b: &mut rdnac_nir::Builder, [max, min]: [Op; 2], x: Src, low: Src, high: Src) -> Src {
    let raised = b.alu(max, &[x, low]);
    b.alu(min, &[raised, high])
}
