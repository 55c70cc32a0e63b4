//! Subgroup reductions and scans.
//!
//! They run in every lane of the wave, with the operation's identity in the lanes that were inactive. DPP moves data
//! within a row of 16 lanes; crossing rows takes a permutation or a trip through an SGPR.

use super::Selector;
use super::boolean::TRUE;
use super::opcodes::{Mask, alu_opcodes};
use crate::mir::{Bank, Life, Operand};
use rdnac_isa::Opcode::{self, *};
use rdnac_isa::{Dpp, Format};
use rdnac_nir::op::index::Combiner;
use rdnac_nir::{Op, Value};

const ROW: u32 = 16;
const ALL_ROWS: u8 = 0xf;
const SAME_LANE: u16 = 0b11_10_01_00;

#[derive(Clone, Copy)]
struct Scan {
    opcode: Opcode,
    identity: Operand,
    total: Operand,
    other: Operand,
}

impl Selector<'_> {
    pub(super) fn scan(&mut self, value: Value) {
        let (instr, wave_size) = (&self.shader[value], self.program.wave_size);
        let combiner = Combiner::from(instr.imm[0]);
        if !self.divergence.is_divergent(self.shader.src(value, 0).value()) && self.scan_of_uniform(value, combiner) {
            return;
        }
        let opcode = alu_opcodes(combiner.op()).expect("each combiner is one instruction").vector;
        let [total, other] = [(); 2].map(|()| self.new_vgpr());
        [total, other].into_iter().for_each(|temp| self.program.set_life(temp, Life::WholeQuad));
        let scan = Scan { opcode, identity: Operand::Const(combiner.identity()), total, other };

        let (x, is_full) = (self.get(self.shader.src(value, 0)), self.exec_copy == Some(TRUE));
        let active = if is_full { TRUE } else { self.new_mask() };
        if is_full {
            self.emit(v_mov_b32, total, &[x]);
        } else {
            // The copy is never spilled. Reloading it with every lane active would overwrite what waiting lanes hold.
            let x = self.fresh_copy(&[x], Bank::Vector);
            self.program.set_life(x, Life::Brief);
            self.mask_op(Mask::OrSaveExec, active, &[TRUE]);
            self.emit(v_cndmask_b32, total, &[scan.identity, x, active]);
        }
        let result = match instr.op {
            Op::Reduce => self.reduce(scan, wave_size),
            Op::ClusteredReduce => self.reduce(scan, instr.imm[1].min(wave_size)),
            Op::InclusiveScan => self.prefixes(scan),
            _ => {
                let shifted = self.shift_up(scan);
                self.prefixes(shifted)
            }
        };
        if !is_full {
            self.set_exec(active);
        }
        let def = self.define(value);
        self.copy(def, result);
    }

    /// Where all lanes have the same operand, a sum needs only their number, and most other results are that operand.
    fn scan_of_uniform(&mut self, value: Value, combiner: Combiner) -> bool {
        let (op, x, exec) = (self.shader[value].op, self.get(self.shader.src(value, 0)), self.exec());
        let count = match (combiner, op) {
            (Combiner::Iadd, Op::Reduce) => {
                let count = self.new_sgpr();
                self.emit([s_bcnt1_i32_b32, s_bcnt1_i32_b64][self.mask_size() - 1], count, &[exec]);
                count
            }
            (Combiner::Iadd, Op::InclusiveScan | Op::ExclusiveScan) => {
                let count = self.new_vgpr();
                self.count_lower_lanes(
                    count,
                    [exec.word(0), exec.word(1)],
                    Operand::Const((op == Op::InclusiveScan).into()),
                );
                count
            }
            (Combiner::Iadd | Combiner::Imul | Combiner::Ixor | Combiner::Fadd | Combiner::Fmul, _)
            | (_, Op::ExclusiveScan) => return false,
            _ => {
                let def = self.define(value);
                self.copy(def, x);
                return true;
            }
        };
        let def = self.define(value);
        if x == Operand::Const(1) {
            self.copy(def, count);
        } else if self.program.is_vector(def) {
            self.valu(v_mul_lo_u32, def, &[x.into(), count.into()]);
        } else {
            let x = self.scalar(self.shader.src(value, 0));
            self.salu(s_mul_i32, def, &[x, count]);
        }
        true
    }

    /// Combines each lane's total with the lane of `from` that `control` names, if it has one and is in these rows.
    fn combine(&mut self, scan: Scan, from: Operand, control: u16, row_mask: u8) {
        let dpp = Some(Dpp::Row { control, row_mask, bank_mask: 0xf, bound_ctrl: false, fi: false });
        if scan.opcode.format() == Format::Vop2 {
            let inst = self.emit(scan.opcode, scan.total, &[from, scan.total]);
            (inst.mods.dpp, inst.keeps_def) = (dpp, true);
            return;
        }
        let moved = self.new_vgpr();
        self.program.set_life(moved, Life::WholeQuad);
        self.emit(v_mov_b32, moved, &[scan.identity]);
        let inst = self.emit(v_mov_b32, moved, &[from]);
        (inst.mods.dpp, inst.keeps_def) = (dpp, true);
        self.emit(scan.opcode, scan.total, &[moved, scan.total]);
    }

    /// Gives `other` the total of the last lane in the neighbouring row.
    fn read_neighbouring_row(&mut self, scan: Scan) {
        self.emit(v_permlanex16_b32, scan.other, &[scan.total, TRUE, TRUE]);
    }

    fn reduce(&mut self, scan: Scan, cluster: u32) -> Operand {
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            match distance {
                ..ROW => {
                    self.combine(scan, scan.total, Dpp::ROW_XMASK + distance as u16, ALL_ROWS);
                    continue;
                }
                ROW => self.read_neighbouring_row(scan),
                _ => _ = self.emit(v_permlane64_b32, scan.other, &[scan.total]),
            }
            self.emit(scan.opcode, scan.total, &[scan.other, scan.total]);
        }
        scan.total
    }

    fn read_lane(&mut self, from: Operand, lane: u32) -> Operand {
        let scalar = self.new_sgpr();
        self.emit(v_readlane_b32, scalar, &[from, Operand::Const(lane)]);
        scalar
    }

    fn prefixes(&mut self, scan: Scan) -> Operand {
        [1, 2, 4, 8].into_iter().for_each(|distance| self.combine(scan, scan.total, Dpp::ROW_SHR + distance, ALL_ROWS));
        self.read_neighbouring_row(scan);
        self.combine(scan, scan.other, SAME_LANE, 0b1010);
        if self.program.wave_size == 64 {
            let lower_half = self.read_lane(scan.total, 31);
            self.emit(v_mov_b32, scan.other, &[lower_half]);
            self.combine(scan, scan.other, SAME_LANE, 0b1100);
        }
        scan.total
    }

    /// Moves each lane's value to the next, which makes a scan exclusive.
    fn shift_up(&mut self, scan: Scan) -> Scan {
        let Scan { total: from, other: to, .. } = scan;
        self.emit(v_mov_b32, to, &[scan.identity]);
        let shift = self.emit(v_mov_b32, to, &[from]);
        let control = Dpp::ROW_SHR + 1;
        shift.mods.dpp = Some(Dpp::Row { control, row_mask: ALL_ROWS, bank_mask: 0xf, bound_ctrl: false, fi: false });
        shift.keeps_def = true;
        for first in (ROW..self.program.wave_size).step_by(ROW as usize) {
            let previous = self.read_lane(from, first - 1);
            self.emit(v_writelane_b32, to, &[previous, Operand::Const(first), to]);
        }
        Scan { total: to, other: from, ..scan }
    }
}
