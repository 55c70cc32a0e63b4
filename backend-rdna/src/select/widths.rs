//! Values that are not 32 bits wide.
//!
//! An 8- or 16-bit value is the low part of a register whose other bits are arbitrary, and a 64-bit one is a pair of
//! registers. Rules have lowered whatever is not selected here.

use super::Selector;
use super::halves::HALF_ONE;
use super::operands::Source;
use crate::mir::{Bank, Operand};
use rdnac_isa::Kind;
use rdnac_isa::Opcode::{self, *};
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Src, Value};
use smallvec::SmallVec;

const HALF_SIGN: u32 = 1 << 15;
/// A constant double is written as its high word.
const DOUBLE_ONE: Operand = Operand::Const(0x3ff0_0000);

/// The widths of an ALU operation's result and first operand, unless its 32-bit instruction serves.
#[inline]
pub fn unusual_widths(shader: &Shader, value: Value) -> Option<(u8, u8)> {
    use Op::*;
    let (instr, from) = (&shader[value], shader.bits(shader.src(value, 0)));
    let ignores_high_bits =
        || matches!(instr.op, Iadd | Isub | Imul | Ineg | Inot | Iand | Ior | Ixor | BitfieldSelect | Bcsel | B2i);
    let is_usual = (matches!(instr.bits, 1 | 32) && matches!(from, 1 | 32)) || (instr.bits < 32 && ignores_high_bits());
    (!is_usual).then_some((instr.bits, from))
}

fn double_opcode(op: Op, to: u8, from: u8) -> Option<Opcode> {
    Some(match (op, to, from) {
        (Op::F2f, 64, 32) => v_cvt_f64_f32,
        (Op::I2f, 64, 32) => v_cvt_f64_i32,
        (Op::U2f, 64, 32) => v_cvt_f64_u32,
        (Op::F2f, 32, 64) => v_cvt_f32_f64,
        (Op::F2i, 32, 64) => v_cvt_i32_f64,
        (Op::F2u, 32, 64) => v_cvt_u32_f64,
        _ if from != 64 => return None,
        (Op::Fadd, ..) => v_add_f64,
        (Op::Fmul | Op::Fsat | Op::Fcanonicalize, ..) => v_mul_f64,
        (Op::Ffma, ..) => v_fma_f64,
        (Op::Fmin, ..) => v_min_num_f64,
        (Op::Fmax, ..) => v_max_num_f64,
        (Op::Ffloor, ..) => v_floor_f64,
        (Op::Fceil, ..) => v_ceil_f64,
        (Op::Ftrunc, ..) => v_trunc_f64,
        (Op::FroundEven, ..) => v_rndne_f64,
        (Op::Ffract, ..) => v_fract_f64,
        (Op::Frcp, ..) => v_rcp_f64,
        (Op::Frsq, ..) => v_rsq_f64,
        (Op::Fsqrt, ..) => v_sqrt_f64,
        (Op::Ldexp, ..) => v_ldexp_f64,
        (Op::FrexpSig, ..) => v_frexp_mant_f64,
        (Op::FrexpExp, ..) => v_frexp_exp_i32_f64,
        (Op::Flt, ..) => v_cmp_lt_f64,
        (Op::Fge, ..) => v_cmp_ge_f64,
        (Op::Feq, ..) => v_cmp_eq_f64,
        (Op::Fneu, ..) => v_cmp_neq_f64,
        (Op::Fneo, ..) => v_cmp_lg_f64,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn unusual_alu(&mut self, value: Value, (to, from): (u8, u8)) -> Option<()> {
        let (op, srcs) = (self.shader[value].op, self.shader.srcs(value));
        let x = self.get(srcs[0]);
        match (op, to, from) {
            (Op::U2u | Op::I2i, _, ..=32) if to <= from => self.alias(value, x),
            // A load fills the other bits with zeros.
            (Op::U2u, ..=32, _) if self.shader.op(srcs[0]).is(Props::ADDRESSED) => self.alias(value, x),
            (Op::U2u, ..=32, ..=16) => self.bitwise(value, [v_and_b32, s_and_b32], x, (1 << from) - 1),
            (Op::I2i, ..=32, ..=16) => self.sign_extend(value, x, from),
            (Op::Unpack64X | Op::Unpack64Y, ..) => {
                self.alias(value, self.pair(srcs[0])[usize::from(op == Op::Unpack64Y)])
            }
            (Op::Pack64, ..) => {
                let def = self.define(value);
                (0..2).for_each(|i| self.copy(def.word(i), self.get(srcs[i])));
            }
            (Op::Fneg, 16, _) => self.bitwise(value, [v_xor_b32, s_xor_b32], x, HALF_SIGN),
            (Op::Fabs, 16, _) => self.bitwise(value, [v_and_b32, s_and_b32], x, HALF_SIGN - 1),
            (Op::Fneg | Op::Fabs, 64, _) => {
                let ([low, high], def) = (self.pair(srcs[0]), self.define(value));
                let (opcode, mask) = if op == Op::Fneg { (v_xor_b32, 1 << 31) } else { (v_and_b32, u32::MAX >> 1) };
                self.copy(def.word(0), low);
                self.valu(opcode, def.word(1), &[Operand::Const(mask).into(), high.into()]);
            }
            (Op::F2f, 16, 32) => self.narrow_to_half(value),
            (Op::Pack32, ..) => self.pack_halves(value),
            (Op::Unpack32X, ..) => self.alias(value, x),
            (Op::Unpack32Y, ..) => self.bitwise(value, [v_lshrrev_b32, s_lshr_b32], x, 16),
            (Op::B2f, 16, _) => {
                let (opcode, sources) = self.select_operands(srcs[0], HALF_ONE.into(), Operand::Const(0).into());
                let def = self.define(value);
                self.valu(opcode, def, &sources);
            }
            (_, ..=32, 16) => self.half_alu(value)?,
            _ => self.double_alu(value, double_opcode(op, to, from)?),
        }
        Some(())
    }

    pub(super) fn alias(&mut self, value: Value, word: Operand) {
        if matches!(word, Operand::Temps(..)) && self.program.is_vector(word) == self.in_lanes.contains(value) {
            self.homes[value] = word;
        } else {
            let def = self.define(value);
            self.copy(def, word);
        }
    }

    fn bitwise(&mut self, value: Value, [vector, scalar]: [Opcode; 2], x: Operand, mask: u32) {
        let (def, mask) = (self.define(value), Operand::Const(mask));
        match self.program.is_vector(def) {
            true => self.valu(vector, def, &[mask.into(), x.into()]),
            false => self.salu(scalar, def, &[x, mask]),
        };
    }

    fn sign_extend(&mut self, value: Value, x: Operand, from: u8) {
        let def = self.define(value);
        match self.program.is_vector(def) {
            true => self.valu(v_bfe_i32, def, &[x, Operand::Const(0), Operand::Const(from.into())].map(Source::from)),
            false => self.salu(if from == 8 { s_sext_i32_i8 } else { s_sext_i32_i16 }, def, &[x]),
        };
    }

    /// The two words of a 64-bit value.
    pub(super) fn pair(&self, src: Src) -> [Operand; 2] {
        match self.shader.as_constant(src) {
            Some(constant) => [constant.value as u32, (constant.value >> 32) as u32].map(Operand::Const),
            None => [0, 1].map(|i| self.get(src).word(i)),
        }
    }

    fn double_alu(&mut self, value: Value, opcode: Opcode) {
        let (op, srcs) = (self.shader[value].op, self.shader.srcs(value));
        let mut sources = SmallVec::<[Source; 3]>::new();
        for (i, &src) in srcs.iter().enumerate() {
            if self.shader.bits(src) != 64 {
                sources.push(self.source_for(opcode, i, src));
                continue;
            }
            let (inner, source) = self.with_modifiers(src);
            // Only the first takes a place on the constant bus, so that nothing can overflow it.
            let may_be_scalar = sources.iter().all(|source| self.program.is_vector(source.operand));
            let operand = match self.pair(inner) {
                [Operand::Const(0), Operand::Const(high)]
                    if may_be_scalar
                        && srcs.len() > 1
                        && op != Op::Ldexp
                        && (high == 0 || (Kind::F64.is_inline(high) && !rdnac_isa::is_inline(high))) =>
                {
                    Operand::Const(high)
                }
                words if may_be_scalar && !self.program.is_vector(words[0]) => self.gather(&words, Bank::Scalar),
                words => self.gather(&words, Bank::Vector),
            };
            sources.push(Source { operand, ..source });
        }
        sources.extend(matches!(op, Op::Fsat | Op::Fcanonicalize).then_some(DOUBLE_ONE.into()));
        let def = self.define(value);
        self.valu(opcode, def, &sources).mods.clamp = op == Op::Fsat;
    }
}
