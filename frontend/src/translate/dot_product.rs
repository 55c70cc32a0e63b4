//! Dot products of integers, and of half floats with a wider sum.

use super::Translator;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use rdnac_nir::{Builder, Flags, Op, Src};
use rspirv::spirv::Op as Spv;

impl<'b> Translator<'b> {
    /// `OpFDot2MixAcc32VALVE` and its two siblings, the only instructions known here that rspirv's grammar lacks.
    pub(super) fn mixed_float_dot_product(&mut self, inst: Inst<'b>) -> Result<()> {
        if !matches!(inst.opcode, 6916..=6918) {
            return Err(unsupported!("opcode {}", inst.opcode));
        }
        if self.typed(inst.word(2)?)?.0.minifloat.is_some() {
            return self.minifloat_dot_product(inst).map(drop);
        }
        let (factors, addend) = ([self.src(inst, 2)?, self.src(inst, 3)?], self.src(inst, 4)?.lane(0));
        if factors.iter().any(|&factor| (self.b.bits(factor), factor.lanes()) != (16, 2)) {
            return Err(invalid!("the factors of %{} are not pairs of half floats", inst.word(1)?));
        }
        self.set_flags(inst, 32)?;
        let b = &mut self.b;
        let ([x, y], wide) = (factors.map(|factor| b.bitcast(factor, 32)), b.convert(Op::F2f, 32, addend));
        let sum = b.alu(Op::Fdot2x16, &[x, y, wide]);
        let sum = b.convert(Op::F2f, b.bits(addend), sum);
        self.handled(inst, sum).map(drop)
    }

    pub(super) fn dot_product(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        let (of_bytes, extend) = match op {
            Spv::UDot | Spv::UDotAccSat => (Op::Udot4x8, [Op::U2u, Op::U2u]),
            Spv::SDot | Spv::SDotAccSat => (Op::Sdot4x8, [Op::I2i, Op::I2i]),
            Spv::SUDot | Spv::SUDotAccSat => (Op::Sudot4x8, [Op::I2i, Op::U2u]),
            _ => return Ok(false),
        };
        let (factors, bits) = ([self.src(inst, 2)?, self.src(inst, 3)?], self.ty(inst.word(0)?)?.bits());
        let accumulates = matches!(op, Spv::UDotAccSat | Spv::SDotAccSat | Spv::SUDotAccSat);
        let accumulator = if accumulates { self.src(inst, 4)? } else { self.b.int(bits, 0) };
        let b = &mut self.b;
        let [shape, other_shape] = factors.map(|factor| (b.bits(factor), factor.lanes()));
        if shape != other_shape || (b.bits(accumulator), accumulator.lanes()) != (bits, 1) {
            return Err(invalid!("the operands of %{} do not have matching types", inst.word(1)?));
        }
        b.flags = Flags::empty();
        let sum = if matches!(shape, (32, 1) | (8, 4)) {
            let ([x, y], zero) = (factors.map(|factor| b.bitcast(factor, 32)), b.u32(0));
            let sum = b.alu(of_bytes, &[x, y, zero]);
            b.convert(extend[0], bits, sum)
        } else {
            let [x, y] = [0, 1].map(|i| b.convert(extend[i], bits, factors[i]));
            let products = b.imul(x, y);
            products.scalars().skip(1).fold(products.lane(0), |sum, product| b.iadd(sum, product))
        };
        let result = if accumulates { saturating_add(b, sum, accumulator, extend[0] == Op::I2i) } else { sum };
        self.handled(inst, result)
    }
}

fn saturating_add(b: &mut Builder, x: Src, y: Src, is_signed: bool) -> Src {
    if !is_signed {
        let room = b.inot(y);
        let limited = b.alu(Op::Umin, &[x, room]);
        return b.iadd(limited, y);
    }
    let (sum, top) = (b.iadd(x, y), u64::from(b.bits(x)) - 1);
    let (shrank, should_shrink) = (b.alu(Op::Ilt, &[sum, x]), b.alu_imm(Op::Ilt, y, 0));
    let (overflowed, sign) = (b.alu(Op::Ixor, &[shrank, should_shrink]), b.alu_imm(Op::Ishr, y, top));
    let limit = b.alu_imm(Op::Ixor, sign, (1 << top) - 1);
    b.bcsel(overflowed, limit, sum)
}
