//! Operations across lanes.

use super::Selector;
use super::boolean::{FALSE, TRUE};
use super::opcodes::Mask;
use crate::Error;
use crate::mir::{Bank, Operand, storage};
use rdnac_isa::{Dpp, Opcode};
use rdnac_nir::op::index::{Product, Scope};
use rdnac_nir::{Op, Src, Value};

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, value: Value) -> Result<(), Error> {
        let (instr, src) = (&self.shader[value], self.shader.src(value, 0));
        let (x, exec) = (self.get(src.lane(0)), self.exec());
        let is_own_result = match instr.op {
            Op::QuadSwizzle | Op::ReadFirstInvocation | Op::ReadInvocation => !self.program.is_vector(x),
            Op::VoteAny => !self.in_lanes.contains(src.value()),
            _ => false,
        };
        if is_own_result {
            self.homes[value] = x;
            return Ok(());
        }
        let def = self.define(value);
        match instr.op {
            Op::QuadSwizzle => {
                self.emit(Opcode::v_mov_b32, def, &[x]).mods.dpp = Some(Dpp::quad_perm(instr.imm[0] as u8));
                self.note_producer(value);
            }
            Op::ReadFirstInvocation => self.copy(def, x),
            Op::Shuffle if !self.program.is_vector(x) => self.copy(def, x),
            Op::Shuffle if let Some(mask) = self.lane_xor(self.shader.src(value, 1)) => self.swap_lanes(value, x, mask),
            Op::Shuffle if self.program.is_vector(def) => {
                let (address, lane) = (self.new_vgpr(), self.get(self.shader.src(value, 1)));
                self.valu(Opcode::v_lshlrev_b32, address, &[Operand::Const(2).into(), lane.into()]);
                self.emit(Opcode::ds_bpermute_b32, def, &[address, x]);
            }
            Op::ReadInvocation | Op::Shuffle => {
                let lane = match self.scalar(self.shader.src(value, 1)) {
                    Operand::Const(lane) => Operand::Const(lane % 64),
                    lane => lane,
                };
                self.emit(Opcode::v_readlane_b32, def, &[x, lane]);
            }
            Op::VoteAny => {
                self.masked(Mask::And, &[x, exec]);
                self.mask_op(Mask::Select, def, &[TRUE, FALSE]);
                self.in_scc = Some(value);
            }
            Op::Ballot => {
                self.mask_op(Mask::And, def.slice(0, self.mask_size()), &[x, exec]);
                if self.mask_size() == 1 {
                    self.copy(def.word(1), FALSE);
                }
            }
            Op::Elect => {
                let first = self.new_sgpr();
                self.mask_op(Mask::FirstLane, first, &[exec]);
                self.emit(
                    [Opcode::s_lshl_b32, Opcode::s_lshl_b64][self.mask_size() - 1],
                    def,
                    &[Operand::Const(1), first],
                );
            }
            Op::Mbcnt => self.count_lower_lanes(def, [x, self.get(src.lane(1))], self.get(self.shader.src(value, 1))),
            Op::InvocationBelow => self.lanes_below(value, def),
            _ => return Err(self.missing(value)),
        }
        Ok(())
    }

    /// `addend` plus the number of bits of `mask` that belong to lower lanes.
    pub(super) fn count_lower_lanes(&mut self, def: Operand, mask: [Operand; 2], addend: Operand) {
        let low = if self.mask_size() == 1 { def } else { self.new_vgpr() };
        self.valu(Opcode::v_mbcnt_lo_u32_b32, low, &[mask[0].into(), addend.into()]);
        if low != def {
            self.valu(Opcode::v_mbcnt_hi_u32_b32, def, &[mask[1].into(), low.into()]);
        }
    }

    /// The constant that a lane index is the lane's own, XORed with, if one instruction can make that exchange.
    fn lane_xor(&self, index: Src) -> Option<u32> {
        let is_own_lane = |src: Src| {
            let constant = |operand: usize| self.shader.as_u32(self.shader.src(src.value(), operand));
            self.shader.op(src) == Op::Mbcnt && (constant(0), constant(1)) == (Some(u32::MAX), Some(0))
        };
        let (Op::Ixor, &[a, b]) = (self.shader.op(index), self.shader.srcs(index.value())) else { return None };
        let mask = self.shader.as_u32(if is_own_lane(a) { b } else { is_own_lane(b).then_some(a)? })?;
        (mask <= 16 || (mask, self.program.wave_size) == (32, 64)).then_some(mask)
    }

    fn swap_lanes(&mut self, value: Value, x: Operand, mask: u32) {
        let def = self.homes[value];
        match mask {
            ..16 => self.emit(Opcode::v_mov_b32, def, &[x]).mods.dpp = Some(Dpp::row(Dpp::ROW_XMASK + mask as u16)),
            16 => {
                let same_columns = [0x7654_3210, 0xfedc_ba98].map(Operand::Const);
                let low = self.gather(&same_columns[..1], Bank::Scalar);
                // This bit of `opsel` allows reading inactive lanes, without which the result would not be written.
                self.emit(Opcode::v_permlanex16_b32, def, &[x, low, same_columns[1]]).mods.opsel = 1;
            }
            _ => _ = self.emit(Opcode::v_permlane64_b32, def, &[x]),
        }
        self.note_producer(value);
    }

    pub(super) fn multiply_matrices(&mut self, value: Value) {
        let instr = &self.shader[value];
        let opcode = match Product::from(instr.imm[0]) {
            Product::F32F16 => Opcode::v_wmma_f32_16x16x16_f16,
            Product::F16F16 => Opcode::v_wmma_f16_16x16x16_f16,
            Product::I32I8 => Opcode::v_wmma_i32_16x16x16_iu8,
            Product::F32Bf16 => Opcode::v_wmma_f32_16x16x16_bf16,
            Product::Bf16Bf16 => Opcode::v_wmma_bf16_16x16x16_bf16,
            Product::F32Fp8Fp8 => Opcode::v_wmma_f32_16x16x16_fp8_fp8,
            Product::F32Fp8Bf8 => Opcode::v_wmma_f32_16x16x16_fp8_bf8,
            Product::F32Bf8Fp8 => Opcode::v_wmma_f32_16x16x16_bf8_fp8,
            Product::F32Bf8Bf8 => Opcode::v_wmma_f32_16x16x16_bf8_bf8,
        };
        // Adding in place keeps the result clear of the factors, and from overlapping the addend in part.
        let sum = self.fresh_copy(&self.words(self.shader.src(value, 2)), Bank::Vector);
        let [a, b] = [0, 1].map(|i| self.in_vgprs(self.shader.src(value, i)));
        self.homes[value] = sum;
        let mods = &mut self.emit(opcode, sum, &[a, b, sum]).mods;
        (mods.neg, mods.clamp) = (instr.imm[1] as u8, instr.imm[2] != 0);
    }

    pub(super) fn clock(&mut self, value: Value) {
        const GET_REALTIME: u16 = 131;
        const CYCLES_LOW: u16 = 31 << 11 | 29;
        const CYCLES_HIGH: u16 = 31 << 11 | 30;
        let def = self.define(value);
        let read = |selector: &mut Self, opcode: Opcode, def: Operand, imm: u16| {
            let inst = selector.emit(opcode, def, &[]);
            (inst.mods.imm, inst.writes) = (imm, storage::GLOBAL | storage::SHARED);
        };
        if Scope::from(self.shader[value].imm[0]) == Scope::Device {
            return read(self, Opcode::s_sendmsg_rtn_b64, def, GET_REALTIME);
        }
        // If the high word changes meanwhile, the low one has just been zero.
        let (high_before, low) = (self.new_sgpr(), self.new_sgpr());
        for (def, register) in [(high_before, CYCLES_HIGH), (low, CYCLES_LOW), (def.word(1), CYCLES_HIGH)] {
            read(self, Opcode::s_getreg_b32, def, register);
        }
        self.emit(Opcode::s_cmp_eq_u32, Operand::None, &[high_before, def.word(1)]);
        self.emit(Opcode::s_cselect_b32, def.word(0), &[low, FALSE]);
    }

    /// The count is already where a bit-field instruction wants its width.
    pub(super) fn lanes_below(&mut self, value: Value, def: Operand) {
        let field = self.scalar(self.shader.src(value, 0));
        self.mask_op(Mask::Field, def, &[TRUE, field]);
    }
}
