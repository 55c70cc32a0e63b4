//! Arithmetic, on the vector and the scalar unit.

use super::Selector;
use super::opcodes::alu_opcodes;
use super::operands::Source;
use crate::fusion::Pattern;
use crate::mir::{Bank, Operand};
use crate::{Error, FUSIONS};
use rdnac_isa::Opcode::{self, *};
use rdnac_isa::{Kind, Modifiers, flag};
use rdnac_nir::analysis::known_bits;
use rdnac_nir::op::Props;
use rdnac_nir::{DenormMode, Flags, Op, Src, Value};
use smallvec::{SmallVec, smallvec};

const SIGN: u32 = 1 << 31;
const ZERO: Operand = Operand::Const(0);
const ONE_FLOAT: Operand = Operand::Const(1f32.to_bits());

impl Selector<'_> {
    pub(super) fn alu(&mut self, value: Value) -> Result<(), Error> {
        let (op, srcs) = (self.shader[value].op, self.shader.srcs(value));
        if op == Op::Fsat && self.absorb_saturation(value, srcs[0]) {
            return Ok(());
        }
        if op == Op::Fmul && self.absorb_scale(value, srcs) {
            return Ok(());
        }
        let def = self.define(value);
        let selected =
            if self.in_lanes.contains(value) { self.vector_alu(op, def, srcs) } else { self.scalar_alu(op, def, srcs) };
        selected.ok_or_else(|| self.missing(value))?;
        self.note_producer(value);
        Ok(())
    }

    /// The last instruction computed `value`.
    pub(super) fn note_producer(&mut self, value: Value) {
        let block = self.program.blocks.len() - 1;
        self.producers[value] = Some((block as u32, self.program.blocks[block].insts.len() as u32 - 1));
    }

    pub(super) fn absorb_saturation(&mut self, value: Value, src: Src) -> bool {
        let Some((block, index)) = self.producers[src.value()].filter(|_| self.is_used_once(src)) else { return false };
        let producer = &mut self.program.blocks[block as usize].insts[index as usize];
        let info = producer.opcode.info();
        let can_clamp = info.has(flag::CLAMP)
            && (matches!(info.defs, [Kind::F32 | Kind::F16]) || info.has(flag::PACKED))
            && producer.opcode != v_dot2_f32_f16
            && producer.mods.dpp.is_none();
        producer.mods.clamp |= can_clamp && self.fusions.take(Pattern::Clamp);
        if producer.mods.clamp {
            self.homes[value] = producer.def;
        }
        producer.mods.clamp
    }

    /// An output modifier doubles, quadruples or halves, but loses denormals and the sign of zero.
    fn absorb_scale(&mut self, value: Value, factors: &[Src]) -> bool {
        let omod =
            |factor: Src| [2f32, 4.0, 0.5].iter().position(|scale| self.shader.as_u32(factor) == Some(scale.to_bits()));
        let Some((src, omod)) = (0..2).find_map(|i| Some((factors[1 - i], omod(factors[i])?))) else { return false };
        let Some((block, index)) = self.producers[src.value()].filter(|_| self.is_used_once(src)) else { return false };
        let producer = &mut self.program.blocks[block as usize].insts[index as usize];
        let (info, mods) = (producer.opcode.info(), &mut producer.mods);
        let absorbs = info.has(flag::OMOD)
            && info.defs == [Kind::F32]
            && *mods == Modifiers { neg: mods.neg, abs: mods.abs, ..Modifiers::default() }
            && !self.shader[value].flags.intersects(Flags::FLOAT)
            && self.shader.info.denorm_mode(32) != DenormMode::Preserve
            && self.fusions.take(Pattern::Scale);
        if absorbs {
            (mods.omod, self.homes[value], self.producers[value]) =
                (omod as u8 + 1, producer.def, Some((block, index)));
        }
        absorbs
    }

    /// The operands of `src`, if it is an `op` that nothing else uses.
    pub(super) fn absorbable(&self, src: Src, op: Op) -> Option<&[Src]> {
        (self.shader.op(src) == op && self.is_used_once(src)).then(|| self.shader.srcs(src.value()))
    }

    /// The word that `src` is one whole byte of, and which byte.
    fn as_byte(&self, src: Src) -> Option<(Src, usize)> {
        let srcs = self.shader.srcs(src.value());
        let constant = |i: usize| self.shader.as_u32(srcs[i]);
        let (word, offset) = match self.shader.op(src) {
            Op::Iand if constant(1) == Some(0xff) => (srcs[0], 0),
            Op::U2u if self.shader.bits(srcs[0]) == 8 => (srcs[0], 0),
            Op::Ubfe if constant(2) == Some(8) => (srcs[0], constant(1)?),
            Op::Ushr if constant(1) == Some(24) => (srcs[0], 24),
            _ => return None,
        };
        (offset % 8 == 0 && offset < 32).then_some((word, offset as usize / 8))
    }

    fn fits_24_bits(&self, factors: &[Src]) -> bool {
        factors.iter().all(|&factor| known_bits(self.shader, factor).max < 1 << 24)
    }

    fn vector_alu(&mut self, op: Op, def: Operand, srcs: &[Src]) -> Option<()> {
        if self.mix(op, def, srcs) || self.fuse(op, def, srcs) {
            return Some(());
        }
        let x = self.get(srcs[0]);
        let plain = |operands: &[Operand]| -> SmallVec<[Source; 3]> {
            operands.iter().map(|&operand| operand.into()).collect()
        };
        let (opcode, sources) = match op {
            Op::Fneg => (v_xor_b32, plain(&[Operand::Const(SIGN), x])),
            Op::Fabs => (v_and_b32, plain(&[Operand::Const(!SIGN), x])),
            Op::Fsat | Op::Fcanonicalize => {
                let source = self.float_source(srcs[0]);
                self.valu(v_mul_f32, def, &[ONE_FLOAT.into(), source]).mods.clamp = op == Op::Fsat;
                return Some(());
            }
            Op::Fadd => {
                self.vector_add(def, srcs[0], srcs[1]);
                return Some(());
            }
            Op::Ineg => (v_sub_nc_u32, plain(&[ZERO, x])),
            Op::Iabs => {
                let negated = self.new_vgpr();
                self.valu(v_sub_nc_u32, negated, &plain(&[ZERO, x]));
                (v_max_i32, plain(&[x, negated]))
            }
            Op::Imul if self.fits_24_bits(srcs) => (v_mul_u32_u24, plain(&[x, self.get(srcs[1])])),
            Op::Ishl | Op::Ishr | Op::Ushr => (alu_opcodes(op)?.vector, plain(&[self.get(srcs[1]), x])),
            Op::F2i
                if let Some(&[float]) = self.absorbable(srcs[0], Op::Ffloor)
                    && self.fusions.take(Pattern::FloorToInteger) =>
            {
                (v_cvt_floor_i32_f32, smallvec![self.float_source(float)])
            }
            Op::U2f | Op::I2f
                if let Some((word, byte)) = self.as_byte(srcs[0])
                    && self.fusions.take(Pattern::ByteToFloat) =>
            {
                (
                    [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3][byte],
                    plain(&[self.get(word)]),
                )
            }
            Op::BitCount => (v_bcnt_u32_b32, plain(&[x, ZERO])),
            Op::B2i | Op::B2f => self.select_operands(
                srcs[0],
                if op == Op::B2i { Operand::Const(1) } else { ONE_FLOAT }.into(),
                ZERO.into(),
            ),
            Op::Bcsel => {
                // Modifiers make the instruction treat its operands as floats, which could flush them.
                let is_plain = self.shader.info.denorm_mode(32) == DenormMode::Flush || self.shader.bits(srcs[1]) != 32;
                let [then, otherwise] =
                    [1, 2].map(|i| if is_plain { self.get(srcs[i]).into() } else { self.float_source(srcs[i]) });
                self.select_operands(srcs[0], then, otherwise)
            }
            Op::UnpackHalfX | Op::UnpackHalfY => {
                let packed = self.gather(&[x], Bank::Vector);
                self.emit(v_cvt_f32_f16, def, &[packed]).mods.opsel = u8::from(op == Op::UnpackHalfY);
                return Some(());
            }
            Op::Udot4x8 | Op::Sdot4x8 | Op::Sudot4x8 => {
                let opcode = if op == Op::Udot4x8 { v_dot4_u32_u8 } else { v_dot4_i32_iu8 };
                let sources = [0, 1, 2].map(|i| self.get(srcs[i]).into());
                // These bits say which factors are signed.
                self.valu(opcode, def, &sources).mods.neg =
                    u8::from(op != Op::Udot4x8) | (u8::from(op == Op::Sdot4x8) << 1);
                return Some(());
            }
            Op::Fdot2x16 => {
                let sources = [self.packed_source(srcs[0]), self.packed_source(srcs[1]), self.float_source(srcs[2])];
                self.valu(v_dot2_f32_f16, def, &sources).mods.opsel_hi = 0b111;
                return Some(());
            }
            Op::PackHalf => {
                for (half, &src) in srcs.iter().enumerate() {
                    let source = self.float_source(src);
                    let convert = self.valu(v_cvt_f16_f32, def, &[source]);
                    (convert.keeps_def, convert.mods.opsel) = (half > 0, (half as u8) << 3);
                }
                return Some(());
            }
            _ => {
                let opcode = alu_opcodes(op)?.vector;
                self.valu_of(opcode, def, srcs);
                return Some(());
            }
        };
        self.valu(opcode, def, &sources);
        Some(())
    }

    /// An instruction whose operands are those of the NIR.
    fn valu_of(&mut self, opcode: Opcode, def: Operand, srcs: &[Src]) {
        let mut sources = [Source::from(Operand::None); 3];
        for (i, (source, &src)) in sources.iter_mut().zip(srcs).enumerate() {
            *source = self.source_for(opcode, i, src);
        }
        self.valu(opcode, def, &sources[..srcs.len()]);
    }

    pub(super) fn select_operands(
        &mut self,
        condition: Src,
        then: Source,
        otherwise: Source,
    ) -> (Opcode, SmallVec<[Source; 3]>) {
        let (condition, negated) = self.without_not(condition);
        let (then, otherwise) = if negated { (otherwise, then) } else { (then, otherwise) };
        let mask = self.mask_in_sgprs(condition);
        (v_cndmask_b32, SmallVec::from_buf([otherwise, then, mask.into()]))
    }

    /// A negated operand makes a subtraction, which has a short encoding.
    fn vector_add(&mut self, def: Operand, a: Src, b: Src) {
        let (mut first, mut second) = (self.float_source(a), self.float_source(b));
        let opcode = match (first.neg, second.neg) {
            (_, true) => v_sub_f32,
            (true, false) => v_subrev_f32,
            (false, false) => v_add_f32,
        };
        (first.neg, second.neg) = (first.neg && second.neg, false);

        self.valu(opcode, def, &[first, second]);
    }

    /// Whether EXEC has stayed the same since the instruction that computed `value`, which was recent.
    pub(super) fn has_same_exec(&self, value: Value) -> bool {
        self.producers[value].is_some_and(|(block, index)| {
            let since = &self.program.blocks[block as usize].insts[index as usize..];
            block as usize + 1 == self.program.blocks.len()
                && since.len() < 64
                && !since.iter().any(|inst| inst.writes_exec())
        })
    }

    /// Makes one three-operand instruction of this operation and the one that feeds it.
    fn fuse(&mut self, op: Op, def: Operand, srcs: &[Src]) -> bool {
        let &[a, b] = srcs else { return false };
        for (nested, other) in [(a, b), (b, a)].into_iter().take(if op.is(Props::COMMUTATIVE) { 2 } else { 1 }) {
            let inner = self.shader.op(nested);
            let operands = self.shader.srcs(nested.value());
            if !inner.is(Props::ALU) || !self.is_used_once(nested) {
                continue;
            }
            let (pattern, opcode) = match (op, inner) {
                (Op::Iadd, Op::Imul) if self.fits_24_bits(operands) => (Pattern::MultiplyAdd24, v_mad_u32_u24),
                (Op::Iadd, Op::B2i)
                    if self.in_lanes.contains(nested.value()) && self.fusions.take(Pattern::AddCarry) =>
                {
                    let (carry, unused) = (self.mask_in_sgprs(operands[0]), self.new_mask());
                    let add = self.valu(v_add_co_ci_u32, def, &[ZERO.into(), self.get(other).into(), carry.into()]);
                    (add.second_def, add.early_clobber) = (unused, true);
                    return true;
                }
                _ => match FUSIONS.iter().find_map(|fusion| match fusion.pattern {
                    Pattern::Nested { outer, inner: wanted, opcode } if (outer, wanted) == (op, inner) => {
                        Some((fusion.pattern, opcode))
                    }
                    _ => None,
                }) {
                    Some(found) => found,
                    None => continue,
                },
            };
            let three = [operands[0], operands[1], other];
            if self.overflows_bus(opcode, &three.map(|src| self.get(src))).is_none() && self.fusions.take(pattern) {
                self.valu_of(opcode, def, &three);
                return true;
            }
        }
        false
    }

    fn scalar_alu(&mut self, op: Op, def: Operand, srcs: &[Src]) -> Option<()> {
        let operands: SmallVec<[Operand; 3]> = srcs.iter().map(|&src| self.get(src)).collect();
        let x = operands[0];
        match op {
            Op::Fneg => self.salu(s_xor_b32, def, &[x, Operand::Const(SIGN)]),
            Op::Fabs => self.salu(s_and_b32, def, &[x, Operand::Const(!SIGN)]),
            Op::Fcanonicalize => self.salu(s_mul_f32, def, &[x, ONE_FLOAT]),
            Op::Fsat => {
                let raised = self.new_sgpr();
                self.salu(s_max_num_f32, raised, &[x, ZERO]);
                self.salu(s_min_num_f32, def, &[raised, ONE_FLOAT])
            }
            Op::Ffma => {
                self.scalar_multiply_add(def, x, operands[1], operands[2]);
                return Some(());
            }
            Op::Ineg => self.salu(s_sub_co_i32, def, &[ZERO, x]),
            Op::Iabs => self.salu(s_abs_i32, def, &[x]),
            Op::Ubfe | Op::Ibfe => {
                let field = (self.shader.as_u32(srcs[1])? % 32) | ((self.shader.as_u32(srcs[2])? % 32) << 16);
                self.salu(alu_opcodes(op)?.scalar?, def, &[x, Operand::Const(field)])
            }
            Op::Bcsel | Op::B2i | Op::B2f => {
                let one = if op == Op::B2i { Operand::Const(1) } else { ONE_FLOAT };
                let [then, otherwise] = if op == Op::Bcsel { [operands[1], operands[2]] } else { [one, ZERO] };
                let inverted = self.in_scc(srcs[0]);
                self.salu(s_cselect_b32, def, &if inverted { [otherwise, then] } else { [then, otherwise] })
            }
            Op::Iadd
                if let Some(i) = (0..2).find(|&i| self.is_scalar_carry(srcs[i]))
                    && self.fusions.take(Pattern::AddCarry) =>
            {
                self.in_scc(self.shader.src(srcs[i].value(), 0));
                self.salu(s_add_co_ci_u32, def, &[operands[1 - i], ZERO])
            }
            _ => match (alu_opcodes(op)?.scalar?, self.scalar_fusion(op, srcs)) {
                (_, Some((opcode, operands))) => self.salu(opcode, def, &operands),
                (opcode, _) if opcode.is_valu() => {
                    let source = self.float_source(srcs[0]);
                    self.valu(opcode, def, &[source])
                }
                (opcode, _) => self.salu(opcode, def, &operands),
            },
        };
        Some(())
    }

    /// Whether this is 1 or 0 by a comparison that can go straight into SCC.
    fn is_scalar_carry(&self, src: Src) -> bool {
        matches!(self.absorbable(src, Op::B2i), Some(&[condition]) if self.is_comparison(condition))
    }

    /// The scalar unit has a fused multiply-add only with a literal or in place.
    fn scalar_multiply_add(&mut self, def: Operand, a: Operand, b: Operand, c: Operand) {
        let (a, b) = if matches!(a, Operand::Const(_)) { (b, a) } else { (a, b) };
        match (b, c) {
            (_, Operand::Const(_)) if !a.is_literal() && !b.is_literal() => self.emit(s_fmaak_f32, def, &[a, b, c]),
            (Operand::Const(_), _) if !a.is_literal() && !c.is_literal() => self.emit(s_fmamk_f32, def, &[a, b, c]),
            _ => {
                let a = if a.is_literal() { self.fresh_copy(&[a], Bank::Scalar) } else { a };
                self.copy(def, c);
                self.emit(s_fmac_f32, def, &[a, b, def])
            }
        };
    }

    fn scalar_fusion(&mut self, op: Op, srcs: &[Src]) -> Option<(Opcode, [Operand; 2])> {
        let &[a, b] = srcs else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(other, nested)| {
            let (inner, other) = (self.shader.src(nested.value(), 0), self.get(other));
            let (pattern, opcode, swapped) = match (op, self.shader.op(nested)) {
                (Op::Fadd, Op::Fneg) => (Pattern::SourceModifiers, s_sub_f32, false),
                (Op::Iand, Op::Inot) => (Pattern::NotOperand, s_and_not1_b32, false),
                (Op::Ior, Op::Inot) => (Pattern::NotOperand, s_or_not1_b32, false),
                (Op::Iadd, Op::Ishl) => {
                    let count = self.shader.as_u32(self.absorbable(nested, Op::Ishl)?[1])?.checked_sub(1)?;
                    (
                        Pattern::ScalarShiftAdd,
                        *[s_lshl1_add_u32, s_lshl2_add_u32, s_lshl3_add_u32, s_lshl4_add_u32].get(count as usize)?,
                        true,
                    )
                }
                _ => return None,
            };
            let inner = self.get(inner);
            self.fusions.take(pattern).then_some((opcode, if swapped { [inner, other] } else { [other, inner] }))
        })
    }
}
