//! Half floats. An instruction reads either half of a register, and writes one half or both.

use super::Selector;
use super::operands::Source;
use crate::fusion::Pattern;
use crate::mir::{Bank, Inst, Operand};
use cranelift_entity::EntitySet;
use rdnac_isa::Kind;
use rdnac_isa::Opcode::{self, *};
use rdnac_nir::op::index::Packed;
use rdnac_nir::{Flags, Op, Shader, Src, Value};
use smallvec::SmallVec;

pub const HALF_ONE: Operand = Operand::Const(0x3c00);
/// The bit of `opsel` that picks the half of the result.
const HIGH_RESULT: u8 = 1 << 3;
/// A mixed instruction is longer than a plain one, so a conversion with more users than this is better kept.
const MAX_MIXED_USES: u32 = 8;

/// The instruction for an operation whose operands are half floats.
fn half_opcode(op: Op) -> Option<Opcode> {
    Some(match op {
        Op::Fadd => v_add_f16,
        Op::Fmul | Op::Fsat | Op::Fcanonicalize => v_mul_f16,
        Op::Ffma => v_fma_f16,
        Op::Fmin => v_min_num_f16,
        Op::Fmax => v_max_num_f16,
        Op::Ffloor => v_floor_f16,
        Op::Fceil => v_ceil_f16,
        Op::Ftrunc => v_trunc_f16,
        Op::FroundEven => v_rndne_f16,
        Op::Ffract => v_fract_f16,
        Op::Frcp => v_rcp_f16,
        Op::Frsq => v_rsq_f16,
        Op::Fsqrt => v_sqrt_f16,
        Op::Fexp2 => v_exp_f16,
        Op::Flog2 => v_log_f16,
        Op::Flt => v_cmp_lt_f16,
        Op::Fge => v_cmp_ge_f16,
        Op::Feq => v_cmp_eq_f16,
        Op::Fneu => v_cmp_neq_f16,
        Op::Fneo => v_cmp_lg_f16,
        Op::F2f => v_cvt_f32_f16,
        _ => return None,
    })
}

/// The conversions from half floats that only sums and products use.
pub fn mixable_conversions(shader: &Shader) -> EntitySet<Value> {
    let mut mixable = EntitySet::new();
    for (value, instr) in shader.iter().filter(|_| shader.info.splits_widths) {
        if !matches!(instr.op, Op::Fadd | Op::Fmul | Op::Ffma) {
            shader.srcs(value).iter().for_each(|src| _ = mixable.remove(src.value()));
        }
        if (instr.op, instr.bits) == (Op::F2f, 32) && shader.bits(shader.src(value, 0)) == 16 {
            mixable.insert(value);
        }
    }
    mixable
}

impl Selector<'_> {
    /// The register that holds a 16-bit value, and whether that is its high half.
    pub(super) fn half(&self, src: Src) -> (Operand, bool) {
        let is_high = self.shader.op(src) == Op::Unpack32Y;
        (self.get(if is_high { self.shader.src(src.value(), 0) } else { src }), is_high)
    }

    fn half_source(&mut self, src: Src) -> Source {
        let (inner, source) = self.with_modifiers(src);
        let (operand, is_high) = self.half(inner);
        Source { operand, is_high, ..source }
    }

    /// Both halves of a word. An inline constant would be read as one half float.
    pub(super) fn packed_source(&mut self, src: Src) -> Source {
        match self.get(src) {
            constant @ Operand::Const(bits) if bits > 0xffff && rdnac_isa::is_inline(bits) => {
                self.gather(&[constant], Bank::Scalar).into()
            }
            operand => operand.into(),
        }
    }

    pub(super) fn half_alu(&mut self, value: Value) -> Option<()> {
        let (op, srcs) = (self.shader[value].op, self.shader.srcs(value));
        if op == Op::Fsat && self.absorb_saturation(value, srcs[0]) {
            return Some(());
        }
        let mut opcode = half_opcode(op)?;
        let mut halves: SmallVec<[Source; 3]> = srcs.iter().map(|&src| self.half_source(src)).collect();
        halves.extend(matches!(op, Op::Fsat | Op::Fcanonicalize).then_some(HALF_ONE.into()));
        if opcode == v_add_f16 && halves[1].neg {
            (opcode, halves[1].neg) = (v_sub_f16, false);
        }
        let def = self.define(value);
        self.valu(opcode, def, &halves).mods.clamp = op == Op::Fsat;
        self.note_producer(value);
        Some(())
    }

    /// A sum or product of 32-bit floats as `v_fma_mix`, which widens half floats as it reads them.
    fn mixed_sources(&mut self, op: Op, srcs: &[Src]) -> ([Source; 3], u8) {
        let zero = Source { neg: true, ..Operand::Const(0).into() };
        let (mut sources, mut narrow) = ([zero, Operand::Const(1f32.to_bits()).into(), zero], 0);
        for (&src, i) in srcs.iter().zip(if op == Op::Fadd { [0, 2, 1] } else { [0, 1, 2] }) {
            let (inner, outer) = self.with_modifiers(src);
            sources[i] = outer;
            if self.is_mixable(inner) {
                let half = self.half_source(self.shader.src(inner.value(), 0));
                let neg = outer.neg != (half.neg && !outer.abs);
                sources[i] = Source { neg, abs: outer.abs || half.abs, ..half };
                narrow |= 1 << i;
            }
        }
        (sources, narrow)
    }

    fn is_mixable(&self, src: Src) -> bool {
        self.mixable.contains(src.value()) && self.uses[src.value()].count() <= MAX_MIXED_USES
    }

    pub(super) fn mix(&mut self, op: Op, def: Operand, srcs: &[Src]) -> bool {
        let mixes = matches!(op, Op::Fadd | Op::Fmul | Op::Ffma)
            && srcs.iter().any(|&src| self.is_mixable(src))
            && self.fusions.take(Pattern::Mix);
        if mixes {
            let (sources, narrow) = self.mixed_sources(op, srcs);
            self.valu(v_fma_mix_f32, def, &sources).mods.opsel_hi = narrow;
        }
        mixes
    }

    pub(super) fn narrow_to_half(&mut self, value: Value) {
        let (src, def) = (self.shader.src(value, 0), self.define(value));
        let (op, flags) = (self.shader.op(src), self.shader[value].flags | self.shader[src.value()].flags);
        let rounds_once =
            matches!(op, Op::Fadd | Op::Fmul | Op::Ffma) && !flags.intersects(Flags::NO_CONTRACT | Flags::INVARIANT);
        if rounds_once
            && self.is_used_once(src)
            && self.in_lanes.contains(src.value())
            && self.fusions.take(Pattern::Mix)
        {
            let (sources, narrow) = self.mixed_sources(op, self.shader.srcs(src.value()));
            self.valu(v_fma_mixlo_f16, def, &sources).mods.opsel_hi = narrow;
        } else {
            let source = self.float_source(src);
            self.valu(v_cvt_f16_f32, def, &[source]);
        }
        self.note_producer(value);
    }

    pub(super) fn pack_halves(&mut self, value: Value) {
        let (low_src, high_src) = (self.shader.src(value, 0), self.shader.src(value, 1));
        let ((low, low_is_high), (high, high_is_high)) = (self.half(low_src), self.half(high_src));
        if low == high && !low_is_high && high_is_high {
            return self.alias(value, low);
        }
        let (def, form) = (self.define(value), 2 * usize::from(low_is_high) + usize::from(high_is_high));
        if !self.in_lanes.contains(value) {
            self.salu(
                [s_pack_ll_b32_b16, s_pack_lh_b32_b16, s_pack_hl_b32_b16, s_pack_hh_b32_b16][form],
                def,
                &[low, high],
            );
        } else if let Some(mut inst) =
            self.as_high_result(high_src).filter(|_| !low_is_high && self.is_used_once(low_src))
            && self.fusions.take(Pattern::HighResult)
        {
            self.copy(def, low);
            (inst.def, inst.keeps_def) = (def, true);
            self.push(inst);
        } else {
            let bytes = Operand::Const([0x0504_0100, 0x0706_0100, 0x0504_0302, 0x0706_0302][form]);
            self.valu(v_perm_b32, def, &[high.into(), low.into(), bytes.into()]);
        }
    }

    /// The instruction that computed a half float for one user, changed to write a high half.
    fn as_high_result(&self, src: Src) -> Option<Inst> {
        let (block, index) =
            self.producers[src.value()].filter(|_| self.is_used_once(src) && self.has_same_exec(src.value()))?;
        let mut inst = self.program.blocks[block as usize].insts[index as usize];
        match inst.opcode {
            v_fma_mixlo_f16 => inst.opcode = v_fma_mixhi_f16,
            opcode if opcode.info().defs == [Kind::F16] => inst.mods.opsel |= HIGH_RESULT,
            _ => return None,
        }
        Some(inst)
    }

    pub(super) fn packed_halves(&mut self, value: Value) {
        let ([packed, halves, negations, _], srcs) = (self.shader[value].imm, self.shader.srcs(value));
        let saturates = Packed::from(packed) == Packed::Fsat;
        if saturates
            && (halves, negations) == (1 << 4, 0)
            && self.shader.op(srcs[0]) == Op::PackedHalves
            && self.absorb_saturation(value, srcs[0])
        {
            return;
        }
        let opcode = [v_pk_add_f16, v_pk_mul_f16, v_pk_fma_f16, v_pk_min_num_f16, v_pk_max_num_f16, v_pk_mul_f16]
            [packed as usize];
        let mut sources: SmallVec<[Source; 3]> = srcs.iter().map(|&src| self.packed_source(src)).collect();
        sources.extend(saturates.then_some(HALF_ONE.into()));
        let def = self.define(value);
        let mods = &mut self.valu(opcode, def, &sources).mods;
        (mods.opsel, mods.opsel_hi) = (halves as u8 & 15, halves as u8 >> 4);
        (mods.neg, mods.neg_hi, mods.clamp) = (negations as u8 & 15, negations as u8 >> 4, saturates);
        self.note_producer(value);
    }
}
