//! Arithmetic, logic, comparisons, conversions and derivatives.

use super::Translator;
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::{FPFastMathMode, FPRoundingMode, Op as Spv};

/// The restrictions that an `FPFastMathMode` mask leaves in place.
pub fn fast_math(mask: u32) -> Flags {
    let mode = FPFastMathMode::from_bits_retain(mask);
    let permissions = [
        (FPFastMathMode::NOT_NAN, Flags::PRESERVE_NAN),
        (FPFastMathMode::NOT_INF, Flags::PRESERVE_INF),
        (FPFastMathMode::NSZ, Flags::PRESERVE_SZ),
        (FPFastMathMode::ALLOW_CONTRACT, Flags::NO_CONTRACT),
        (FPFastMathMode::ALLOW_REASSOC, Flags::NO_REASSOC),
        (FPFastMathMode::ALLOW_TRANSFORM, Flags::NO_TRANSFORM),
    ];
    let withheld =
        permissions.into_iter().filter(|&(permission, _)| !mode.intersects(permission | FPFastMathMode::FAST));
    withheld.map(|(_, restriction)| restriction).collect()
}

/// How an instruction maps to one NIR opcode.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Swapped,
    /// An unordered comparison: the opposite of an ordered one.
    Negated,
    SwappedNegated,
}

fn direct(op: Spv) -> Option<(Op, Form)> {
    let plain = match op {
        Spv::FAdd => Op::Fadd,
        Spv::FSub => Op::Fsub,
        Spv::FMul | Spv::VectorTimesScalar => Op::Fmul,
        Spv::FDiv => Op::Fdiv,
        Spv::FmaKHR => Op::Ffma,
        Spv::FMod => Op::Fmod,
        Spv::FRem => Op::Frem,
        Spv::FNegate => Op::Fneg,
        Spv::IAdd => Op::Iadd,
        Spv::ISub => Op::Isub,
        Spv::IMul => Op::Imul,
        Spv::SDiv => Op::Idiv,
        Spv::UDiv => Op::Udiv,
        Spv::SRem => Op::Irem,
        Spv::SMod => Op::Imod,
        Spv::UMod => Op::Umod,
        Spv::SNegate => Op::Ineg,
        Spv::Not | Spv::LogicalNot => Op::Inot,
        Spv::BitwiseAnd | Spv::LogicalAnd => Op::Iand,
        Spv::BitwiseOr | Spv::LogicalOr => Op::Ior,
        Spv::BitwiseXor | Spv::LogicalNotEqual => Op::Ixor,
        Spv::ShiftLeftLogical => Op::Ishl,
        Spv::ShiftRightLogical => Op::Ushr,
        Spv::ShiftRightArithmetic => Op::Ishr,
        Spv::BitFieldInsert => Op::BitfieldInsert,
        Spv::BitFieldSExtract => Op::IbitfieldExtract,
        Spv::BitFieldUExtract => Op::UbitfieldExtract,
        Spv::BitReverse => Op::BitfieldReverse,
        Spv::BitCount => Op::BitCount,
        Spv::ConvertFToU => Op::F2u,
        Spv::ConvertFToS => Op::F2i,
        Spv::ConvertSToF => Op::I2f,
        Spv::ConvertUToF => Op::U2f,
        Spv::UConvert => Op::U2u,
        Spv::SConvert => Op::I2i,
        Spv::FConvert => Op::F2f,
        Spv::QuantizeToF16 => Op::Fquantize2f16,
        Spv::IEqual | Spv::LogicalEqual => Op::Ieq,
        Spv::INotEqual => Op::Ine,
        Spv::ULessThan => Op::Ult,
        Spv::SLessThan => Op::Ilt,
        Spv::UGreaterThanEqual => Op::Uge,
        Spv::SGreaterThanEqual => Op::Ige,
        Spv::FOrdEqual => Op::Feq,
        Spv::FOrdNotEqual => Op::Fneo,
        Spv::FUnordNotEqual => Op::Fneu,
        Spv::FOrdLessThan => Op::Flt,
        Spv::FOrdGreaterThanEqual => Op::Fge,
        Spv::UGreaterThan => return Some((Op::Ult, Form::Swapped)),
        Spv::SGreaterThan => return Some((Op::Ilt, Form::Swapped)),
        Spv::ULessThanEqual => return Some((Op::Uge, Form::Swapped)),
        Spv::SLessThanEqual => return Some((Op::Ige, Form::Swapped)),
        Spv::FOrdGreaterThan => return Some((Op::Flt, Form::Swapped)),
        Spv::FOrdLessThanEqual => return Some((Op::Fge, Form::Swapped)),
        Spv::FUnordEqual => return Some((Op::Fneo, Form::Negated)),
        Spv::FUnordLessThan => return Some((Op::Fge, Form::Negated)),
        Spv::FUnordGreaterThanEqual => return Some((Op::Flt, Form::Negated)),
        Spv::FUnordGreaterThan => return Some((Op::Fge, Form::SwappedNegated)),
        Spv::FUnordLessThanEqual => return Some((Op::Flt, Form::SwappedNegated)),
        _ => return None,
    };
    Some((plain, Form::Plain))
}

impl<'b> Translator<'b> {
    /// Sets the flags that the instructions built for `inst` get. `bits` is the width of its floats.
    pub(super) fn set_flags(&mut self, inst: Inst, bits: u8) -> Result<()> {
        let decorated = self.decorations.of(inst.word(1)?);
        let mut flags = decorated.fast_math.map_or(self.float_defaults[usize::from(bits / 32)], fast_math);
        if decorated.no_contraction {
            flags |= Flags::EXACT;
        }
        flags.set(Flags::NO_SIGNED_WRAP, decorated.no_signed_wrap);
        flags.set(Flags::NO_UNSIGNED_WRAP, decorated.no_unsigned_wrap);
        self.b.flags = flags;
        Ok(())
    }

    /// Applies `op` to the operands from `first` on, which must fit it.
    pub(super) fn apply(&mut self, op: Op, inst: Inst, first: usize, swapped: bool) -> Result<Src> {
        let (inputs, ty) = (op.info().inputs, self.ty(inst.word(0)?)?);
        let mut srcs = [Src::NONE; 4];
        let mut shared_bits = None;
        for (i, input) in inputs.iter().enumerate() {
            let src = self.src(inst, first + i)?;
            // Counts and exponents may have any width in SPIR-V.
            let src = match input.bits {
                Some(32) if op == Op::Ldexp && self.b.bits(src) == 64 => {
                    let lowered = self.b.alu_imm(Op::Imin, src, i32::MAX as u64);
                    let clamped = self.b.alu_imm(Op::Imax, lowered, i32::MIN as u64);
                    self.b.convert(Op::I2i, 32, clamped)
                }
                Some(32) if op == Op::Ldexp => self.b.convert(Op::I2i, 32, src),
                Some(32) if !op.info().is_float() => self.b.convert(Op::U2u, 32, src),
                _ => src,
            };
            let bits = input.bits.unwrap_or_else(|| *shared_bits.get_or_insert(self.b.bits(src)));
            if self.b.bits(src) != bits || (src.lanes() != 1 && src.lanes() != ty.lanes()) {
                return Err(invalid!("the operands of %{} do not have matching types", inst.word(1)?));
            }
            srcs[if swapped { 1 - i } else { i }] = src;
        }
        self.set_flags(inst, self.b.bits(srcs[0]))?;
        if !op.info().is_float() {
            self.b.flags &= Flags::NO_WRAP;
        }
        let srcs = &srcs[..inputs.len()];
        if op.is(Props::CONVERSION) {
            let default =
                if self.b.info.rounds_toward_zero(ty.bits()) { FPRoundingMode::RTZ } else { FPRoundingMode::RTE };
            let rounding = self.decorations.of(inst.word(1)?).rounding;
            if op == Op::F2f && (rounding.is_some() || self.rounds_to_even || default == FPRoundingMode::RTZ) {
                self.b.flags |= Flags::NO_TRANSFORM;
            }
            let is_directed = rounding.is_some_and(|mode| mode != default as u32);
            return if is_directed {
                self.round_toward_zero(inst, op, ty.bits(), srcs[0])
            } else {
                Ok(self.b.convert(op, ty.bits(), srcs[0]))
            };
        }
        let result = self.b.alu(op, srcs);
        if self.verified + 1 == self.b.value_count() && srcs.iter().all(|&src| self.b.bits(src) >= 16) {
            self.trust();
        }
        // So may the results that count bits.
        Ok(if op.info().output.bits == Some(32) && !op.info().is_float() {
            self.b.convert(Op::I2i, ty.bits(), result)
        } else {
            result
        })
    }

    /// Vulkan allows `FPRoundingMode` only on conversions to half floats, and only to nearest or toward zero.
    fn round_toward_zero(&mut self, inst: Inst, op: Op, bits: u8, src: Src) -> Result<Src> {
        let mode = self.decorations.of(inst.word(1)?).rounding;
        if (mode, op, bits, self.b.bits(src)) != (Some(FPRoundingMode::RTZ as u32), Op::F2f, 16, 32) {
            return Err(unsupported!("the rounding mode of %{}", inst.word(1)?));
        }
        let packed = self.b.alu(Op::PackHalfRtz, &[src, src]);
        Ok(self.b.convert(Op::U2u, 16, packed))
    }

    fn bitcast(&mut self, inst: Inst) -> Result<Src> {
        let (src, ty) = (self.src(inst, 2)?, self.ty(inst.word(0)?)?);
        let sizes = [(self.b.bits(src), src.lanes()), (ty.bits(), ty.lanes())]
            .map(|(bits, lanes)| usize::from(bits / 8) * lanes);
        if sizes[0] != sizes[1] || sizes[0] == 0 || !ty.is_leaf() {
            return Err(invalid!("%{} is a bit cast between types of different sizes", inst.word(1)?));
        }
        self.b.flags = Flags::empty();
        Ok(self.b.bitcast(src, ty.bits()))
    }

    pub(super) fn alu(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        if let Some((op, form)) = direct(op) {
            let result = self.apply(op, inst, 2, matches!(form, Form::Swapped | Form::SwappedNegated))?;
            let result =
                if matches!(form, Form::Negated | Form::SwappedNegated) { self.b.inot(result) } else { result };
            return self.handled(inst, result);
        }
        let result = match op {
            Spv::Dot => {
                let (a, b) = (self.src(inst, 2)?, self.src(inst, 3)?);
                self.set_flags(inst, self.b.bits(a))?;
                self.dot(a, b)?
            }
            Spv::Any | Spv::All => {
                let lanes = self.src(inst, 2)?;
                self.reduce(if op == Spv::Any { Op::Bany2 } else { Op::Ball2 }, lanes)
            }
            Spv::IsNan | Spv::IsInf => {
                let a = self.src(inst, 2)?;
                self.b.flags = Flags::PRESERVE_NAN | Flags::PRESERVE_INF | Flags::EXACT;
                let magnitude = self.b.fabs(a);
                if op == Spv::IsNan {
                    self.b.alu(Op::Fneu, &[a, a])
                } else {
                    self.b.alu_float(Op::Feq, magnitude, f64::INFINITY)
                }
            }
            Spv::IAddCarry => return self.pair(inst, Op::Iadd, Op::UaddCarry),
            Spv::ISubBorrow => return self.pair(inst, Op::Isub, Op::UsubBorrow),
            Spv::UMulExtended => return self.pair(inst, Op::Imul, Op::UmulHigh),
            Spv::SMulExtended => return self.pair(inst, Op::Imul, Op::ImulHigh),
            Spv::Bitcast => self.bitcast(inst)?,
            Spv::DPdx | Spv::DPdxCoarse | Spv::DPdxFine => self.derivative(inst, Op::Ddx, op == Spv::DPdxFine)?,
            Spv::DPdy | Spv::DPdyCoarse | Spv::DPdyFine => self.derivative(inst, Op::Ddy, op == Spv::DPdyFine)?,
            Spv::Fwidth | Spv::FwidthCoarse | Spv::FwidthFine => {
                let x = self.derivative(inst, Op::Ddx, op == Spv::FwidthFine)?;
                let y = self.derivative(inst, Op::Ddy, op == Spv::FwidthFine)?;
                let (x, y) = (self.b.fabs(x), self.b.fabs(y));
                self.b.fadd(x, y)
            }
            _ => return Ok(false),
        };
        self.handled(inst, result)
    }

    pub(super) fn dot(&mut self, a: Src, b: Src) -> Result<Src> {
        match a.lanes() {
            lanes if lanes != b.lanes() || lanes > 4 => Err(invalid!("a dot product of vectors of different sizes")),
            1 => Ok(self.b.fmul(a, b)),
            lanes => Ok(self.b.alu(Op::Fdot2.with_lanes(lanes), &[a, b])),
        }
    }

    /// `any` or `all`. Over a comparison of vectors, the two make one reduction.
    pub(super) fn reduce(&mut self, reduction: Op, src: Src) -> Src {
        if src.lanes() == 1 {
            return src;
        }
        let compared = self.b[src.value()];
        let fused = match (reduction, compared.op) {
            (Op::Ball2, Op::Feq) => Op::BallFequal2,
            (Op::Ball2, Op::Ieq) => Op::BallIequal2,
            (Op::Bany2, Op::Fneu) => Op::BanyFnequal2,
            (Op::Bany2, Op::Ine) => Op::BanyInequal2,
            _ => return self.b.alu(reduction.with_lanes(src.lanes().min(4)), &[src]),
        };
        self.b.flags = compared.flags;
        let operands = [0, 1].map(|i| self.b.src(src.value(), i).select(src.scalars().map(|lane| lane.swizzle(0))));
        self.b.alu(fused.with_lanes(src.lanes().min(4)), &operands)
    }

    fn pair(&mut self, inst: Inst, low: Op, high: Op) -> Result<bool> {
        let srcs = [self.src(inst, 2)?, self.src(inst, 3)?];
        self.b.flags = Flags::empty();
        let parts = self.parts(2, |t, i| Ok(Val::Leaf(t.b.alu([low, high][i as usize], &srcs))))?;
        self.result(inst, parts).map(|()| true)
    }

    fn derivative(&mut self, inst: Inst, op: Op, fine: bool) -> Result<Src> {
        let src = self.src(inst, 2)?;
        let (instr, bits) = (Instr::new(op, 32, 1).with_imm([fine.into()]), self.b.bits(src));
        self.set_flags(inst, bits)?;
        let src = self.b.convert(Op::F2f, 32, src);
        let slopes = self.b.vec_of(src.lanes(), |b, i| b.emit(instr, &[src.lane(i)]));
        Ok(self.b.convert(Op::F2f, bits, slopes))
    }
}
