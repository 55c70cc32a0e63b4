//! `bfloat16` and the two 8-bit floats. SPIR-V can only move, convert and multiply these, so NIR sees them as integers.

use super::Translator;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use rdnac_nir::op::Minifloat;
use rdnac_nir::{Builder, Flags, Op, Src};
use rspirv::spirv::{FPEncoding, FPRoundingMode, Op as Spv};

/// The format that an `OpTypeFloat` with an encoding declares.
pub fn declared(inst: Inst) -> Result<Minifloat> {
    match (inst.word(1)?, FPEncoding::from_u32(inst.word(2)?)) {
        (16, Some(FPEncoding::BFloat16KHR)) => Ok(Minifloat::Brain),
        (8, Some(FPEncoding::Float8E4M3EXT)) => Ok(Minifloat::E4M3),
        (8, Some(FPEncoding::Float8E5M2EXT)) => Ok(Minifloat::E5M2),
        (bits, _) => Err(unsupported!("floats of {bits} bits with encoding {}", inst.word(2)?)),
    }
}

impl<'b> Translator<'b> {
    pub(super) fn minifloat(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        let is_arithmetic = (Spv::SNegate..=Spv::Dot).contains(&op)
            || (Spv::FOrdEqual..=Spv::FUnordGreaterThanEqual).contains(&op)
            || matches!(op, Spv::IsNan | Spv::IsInf | Spv::FmaKHR);
        let is_conversion = (Spv::ConvertFToU..=Spv::ConvertUToF).contains(&op) || op == Spv::FConvert;
        if !self.has_minifloats || !(is_arithmetic || is_conversion) {
            return Ok(false);
        }
        let to = self.ty(inst.word(0)?)?;
        if to.minifloat.or(self.typed(inst.word(2)?)?.0.minifloat).is_none() {
            return Ok(false);
        }
        let (x, bits) = (self.widened(inst, 2)?, if to.minifloat.is_some() { 32 } else { to.bits() });
        self.set_flags(inst, 32)?;
        let result = match op {
            Spv::ConvertFToU => self.b.convert(Op::F2u, bits, x),
            Spv::ConvertFToS => self.b.convert(Op::F2i, bits, x),
            Spv::ConvertUToF => self.b.convert(Op::U2f, bits, x),
            Spv::ConvertSToF => self.b.convert(Op::I2f, bits, x),
            Spv::FConvert => self.b.convert(Op::F2f, bits, x),
            Spv::Dot => self.widened(inst, 3).and_then(|y| self.dot(x, y))?,
            _ => return Err(invalid!("Op{op:?} is not allowed on bfloat16 or 8-bit floats")),
        };
        self.narrowed_result(inst, result)
    }

    /// `SPV_VALVE_mixed_float_dot_product` on these formats.
    pub(super) fn minifloat_dot_product(&mut self, inst: Inst<'b>) -> Result<bool> {
        let [x, y, addend] = [self.widened(inst, 2)?, self.widened(inst, 3)?, self.widened(inst, 4)?];
        self.set_flags(inst, 32)?;
        let products = self.dot(x, y)?;
        let sum = self.b.fadd(products, addend);
        self.narrowed_result(inst, sum)
    }

    /// An operand, as 32-bit floats if it has one of these formats.
    fn widened(&mut self, inst: Inst, at: usize) -> Result<Src> {
        let (ty, value) = self.typed(inst.word(at)?)?;
        let value = value.leaf()?;
        self.b.flags = Flags::EXACT | Flags::PRESERVE_ALL;
        Ok(ty.minifloat.map_or(value, |format| widen(&mut self.b, format, value)))
    }

    fn narrowed_result(&mut self, inst: Inst, value: Src) -> Result<bool> {
        let Some(format) = self.ty(inst.word(0)?)?.minifloat else { return self.handled(inst, value) };
        let (decorated, b) = (self.decorations.of(inst.word(1)?), &mut self.b);
        b.flags = Flags::EXACT | Flags::PRESERVE_ALL;
        let narrow = match (format, decorated.rounding.and_then(FPRoundingMode::from_u32)) {
            (Minifloat::Brain, None | Some(FPRoundingMode::RTE)) => to_brain(b, value, true),
            (Minifloat::Brain, Some(FPRoundingMode::RTZ)) => to_brain(b, value, false),
            (_, None | Some(FPRoundingMode::RTE)) => to_byte(b, format, value, decorated.saturates),
            _ => return Err(unsupported!("the rounding mode of %{}", inst.word(1)?)),
        };
        self.handled(inst, narrow)
    }
}

/// Each format is the top of a wider float, but that E4M3 has another bias and only one NaN.
fn widen(b: &mut Builder, format: Minifloat, narrow: Src) -> Src {
    let word = b.convert(Op::U2u, 32, narrow);
    let shifted = b.alu_imm(Op::Ishl, word, if format == Minifloat::Brain { 16 } else { 8 });
    match format {
        Minifloat::Brain => shifted,
        Minifloat::E5M2 => b.alu(Op::UnpackHalfX, &[shifted]),
        Minifloat::E4M3 => {
            let (sign, magnitude) = (b.alu_imm(Op::Iand, shifted, 0x8000), b.alu_imm(Op::Iand, word, 0x7f));
            let (aligned, is_nan) = (b.alu_imm(Op::Ishl, magnitude, 7), b.alu_imm(Op::Ieq, magnitude, 0x7f));
            let half = b.ior(sign, aligned);
            let (single, nan) = (b.alu(Op::UnpackHalfX, &[half]), b.float(32, f64::NAN));
            let scaled = b.alu_float(Op::Fmul, single, 256.0);
            b.bcsel(is_nan, nan, scaled)
        }
    }
}

/// A shift that rounds to nearest, and to even from halfway.
fn rounding_shift(b: &mut Builder, word: Src, count: u64) -> Src {
    let (truncated, almost_half) =
        (b.alu_imm(Op::Ushr, word, count), b.alu_imm(Op::Iadd, word, (1 << (count - 1)) - 1));
    let is_odd = b.alu_imm(Op::Iand, truncated, 1);
    let sum = b.iadd(almost_half, is_odd);
    b.alu_imm(Op::Ushr, sum, count)
}

fn to_brain(b: &mut Builder, single: Src, to_nearest: bool) -> Src {
    let top = if to_nearest { rounding_shift(b, single, 16) } else { b.alu_imm(Op::Ushr, single, 16) };
    let (is_nan, nan) = (b.alu(Op::Fneu, &[single, single]), b.u32(0x7fc0));
    let word = b.bcsel(is_nan, nan, top);
    b.convert(Op::U2u, 16, word)
}

fn to_byte(b: &mut Builder, format: Minifloat, single: Src, saturates: bool) -> Src {
    let (fraction_bits, bias, largest) = if format == Minifloat::E4M3 { (3, 7, 0x7e) } else { (2, 15, 0x7b) };
    let magnitude = b.alu_imm(Op::Iand, single, 0x7fff_ffff);
    let rebiased = b.alu_imm(Op::Isub, magnitude, (127 - bias) << 23);
    let normal = rounding_shift(b, rebiased, 23 - fraction_bits);
    // A denormal counts in units of the least one.
    let units = b.alu_float(Op::Fmul, magnitude, f64::from(1 << (bias - 1 + fraction_bits)));
    let units = b.alu(Op::FroundEven, &[units]);
    let (denormal, is_small) = (b.convert(Op::F2u, 32, units), b.alu_imm(Op::Ult, magnitude, (128 - bias) << 23));
    let code = b.bcsel(is_small, denormal, normal);
    // After the largest number comes infinity, or NaN where there is none.
    let code = b.alu_imm(Op::Umin, code, largest + u64::from(!saturates));
    let (is_nan, nan, top) = (b.alu(Op::Fneu, &[single, single]), b.u32(0x7f), b.alu_imm(Op::Ushr, single, 24));
    let (code, sign) = (b.bcsel(is_nan, nan, code), b.alu_imm(Op::Iand, top, 0x80));
    let word = b.ior(sign, code);
    b.convert(Op::U2u, 8, word)
}
