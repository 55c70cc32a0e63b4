//! Fragment shaders: helper lanes, demotion and interpolation.
//!
//! Helper lanes are active from the start until nothing needs them any more. Meanwhile a mask of the live lanes
//! guards each store, and demotion only clears bits in it. Afterwards EXEC is that mask.

use super::Selector;
use super::boolean::FALSE;
use super::exec::Save;
use super::layout::Label;
use super::opcodes::Mask;
use crate::abi::DUAL_SOURCE_TARGET;
use crate::mir::{Bank, Inst, Life, Operand, storage};
use rdnac_isa::{Dpp, Opcode, Reg};
use rdnac_nir::analysis::Structure;
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Value};

/// With no more instructions than this left, it is not worth a branch to end a dead wave early.
const SHORT_REMAINDER: usize = 24;

pub struct Helpers {
    /// The top-level position from which only live lanes run.
    dropped_at: Option<usize>,
    need_whole_quads: bool,
    live: Option<Operand>,
    /// Where a wave without live lanes goes, and whether it may come with helpers active.
    exit: Option<(Label, bool)>,
    /// The first half of a dual-source export, which waits for the second.
    held_export: Option<Inst>,
}

impl Helpers {
    pub fn new(shader: &Shader, structure: &Structure) -> Helpers {
        let top_level =
            || std::iter::successors(Some(0), |&at| (at < shader.body.len()).then(|| structure.after(shader, at)));
        let instr = |at: usize| &shader[shader.body[at]];
        let is_second_source = |at: usize| instr(at).op == Op::Export && instr(at).imm[0] == DUAL_SOURCE_TARGET + 1;
        let last_quad = (0..shader.body.len()).rfind(|&at| instr(at).needs_quad() || is_second_source(at));
        // Lanes cannot be taken out of the saved masks around a nested demotion, so they go on as helpers.
        let mut depth = 0;
        let last_nested_demote = (0..shader.body.len()).rfind(|&at| {
            depth += i32::from(matches!(instr(at).op, Op::EndIf | Op::EndLoop | Op::EndBlock));
            depth -= i32::from(matches!(instr(at).op, Op::If | Op::Loop | Op::Block));
            depth > 0 && instr(at).op == Op::DemoteIf
        });
        // Changing EXEC stops the scheduler, so it waits for an instruction that cares.
        let minds_helpers = |at: usize| at == shader.body.len() || !(instr(at).is_pure() || instr(at).op == Op::Phi);
        let dropped_at =
            last_quad.max(last_nested_demote).and_then(|last| top_level().find(|&at| at > last && minds_helpers(at)));
        Helpers { dropped_at, need_whole_quads: last_quad.is_some(), live: None, exit: None, held_export: None }
    }
}

impl Selector<'_> {
    pub(super) fn fragment_prologue(&mut self) {
        if !self.launch.fragment_inputs.is_empty() {
            let primitive_mask = self.argument(self.launch.primitive_mask());
            self.copy(Operand::Fixed(Reg::M0, 1), primitive_mask);
        }
        if self.helpers.dropped_at.is_some() {
            self.helpers.live = Some(self.masked(Mask::Move, &[self.exec()]));
        }
        if self.helpers.need_whole_quads {
            self.mask_op(Mask::WholeQuads, self.exec(), &[self.exec()]);
        }
    }

    #[inline]
    pub(super) fn drop_helpers_at(&mut self, at: usize) {
        if let Some(live) = self.helpers.live.take_if(|_| self.helpers.dropped_at == Some(at)) {
            self.set_exec(live);
        }
    }

    /// Emits a store or an atomic, which helper lanes must not run.
    pub(super) fn push_without_helpers(&mut self, inst: Inst) {
        let Some(live) = self.helpers.live else {
            self.push(inst);
            return;
        };
        let saved = self.new_mask();
        self.mask_op(Mask::AndSaveExec, saved, &[live]);
        self.push(inst);
        self.set_exec(saved);
    }

    pub(super) fn is_helper(&mut self, value: Value) {
        self.homes[value] = self.helpers.live.map_or(FALSE, |live| self.masked(Mask::Not, &[live]));
    }

    pub(super) fn demote(&mut self, at: usize, value: Value) {
        let condition = self.shader.src(value, 0);
        let opcode = match self.helpers.live {
            Some(live) => {
                let (condition, negated) = self.without_not(condition);
                if self.is_top_level() {
                    self.mask_op(if negated { Mask::And } else { Mask::AndNot }, live, &[live, self.get(condition)]);
                } else {
                    let demoted = self
                        .masked(if negated { Mask::AndNot } else { Mask::And }, &[self.exec(), self.get(condition)]);
                    self.mask_op(Mask::AndNot, live, &[live, demoted]);
                }
                // Quads without a live lane need no helpers.
                if self.is_top_level() && self.helpers.need_whole_quads {
                    self.mask_op(Mask::WholeQuads, self.exec(), &[live]);
                    Opcode::s_cbranch_execz
                } else {
                    Opcode::s_cbranch_scc0
                }
            }
            None => {
                self.narrow_exec(condition, true, Save::No);
                Opcode::s_cbranch_execz
            }
        };
        let rest = &self.shader.body[at + 1..];
        let is_harmless = |&later: &Value| {
            self.shader[later].op.is(Props::ALU)
                || matches!(self.shader[later].op, Op::Export | Op::Vec | Op::LoadInterpolatedInput)
        };
        if rest.len() > SHORT_REMAINDER || !rest.iter().all(is_harmless) {
            let (exit, has_helpers) = self.helpers.exit.unwrap_or_else(|| (self.new_label(), false));
            self.helpers.exit = Some((exit, has_helpers || opcode == Opcode::s_cbranch_scc0));
            self.branch(opcode, exit);
            self.start_block();
        }
    }

    /// A wave must export something, even when all its lanes are dead.
    pub(super) fn early_exit(&mut self) {
        let Some((exit, has_helpers)) = self.helpers.exit else { return };
        self.end_of_program();
        self.layout.weight = 1.0;
        self.place(exit);
        if has_helpers {
            self.set_exec(FALSE);
        }
        self.leave_interlock();
        let export = self.emit(Opcode::export, Operand::None, &[]);
        (export.mods.done, export.writes) = (true, storage::EXPORT);
        self.emit(Opcode::s_endpgm, Operand::None, &[]);
    }

    /// The last export lets overlapping fragments go on, so this wave's accesses must be over by then.
    fn leave_interlock(&mut self) {
        if self.launch.interlock.is_some() {
            for wait in [Opcode::s_wait_loadcnt, Opcode::s_wait_samplecnt, Opcode::s_wait_storecnt] {
                self.emit(wait, Operand::None, &[]).writes = storage::GLOBAL | storage::EXPORT;
            }
        }
    }

    pub(super) fn load_input(&mut self, value: Value) {
        let (instr, def) = (&self.shader[value], self.define(value));
        // The load spreads P0, P10 and P20 over the first three lanes of each quad, active or not.
        let parameters = self.new_vgpr();
        self.program.set_life(parameters, Life::WholeQuad);
        let attribute = self.launch.fragment_inputs.iter().position(|input| input.slot == instr.imm[0]);
        let load = self.emit(Opcode::ds_param_load, parameters, &[]);
        (load.mods.attr, load.mods.chan) = (attribute.expect("every input has an attribute") as u8, instr.imm[1] as u8);
        if instr.op != Op::LoadInterpolatedInput {
            let vertex = instr.imm[2] as u8;
            self.emit(Opcode::v_mov_b32, def, &[parameters]).mods.dpp = Some(Dpp::quad_perm(vertex * 0x55));
            return;
        }
        let barycentrics = self.shader.src(value, 0);
        let ([i, j], partial) = ([0, 1].map(|lane| self.in_vgprs(barycentrics.lane(lane))), self.new_vgpr());
        self.emit(Opcode::v_interp_p10_f32, partial, &[parameters, i, parameters]);
        self.emit(Opcode::v_interp_p2_f32, def, &[parameters, j, partial]);
        self.note_producer(value);
    }

    pub(super) fn export(&mut self, value: Value) {
        let channels = [0, 1, 2, 3].map(|i| match self.shader.src(value, i).get() {
            Some(channel) => self.gather(&[self.get(channel)], Bank::Vector),
            None => Operand::None,
        });
        let [target, done, ..] = self.shader[value].imm;
        let mut export = Inst::new(Opcode::export, Operand::None, &channels);
        (export.mods.target, export.mods.done, export.writes) = (target as u8, done != 0, storage::EXPORT);
        // Half of a pixel's sources are in its neighbour's lane, so helpers stay until all are in registers.
        if target == DUAL_SOURCE_TARGET {
            self.helpers.held_export = Some(export);
            return;
        }
        if done != 0 {
            self.leave_interlock();
        }
        if let Some(first) = self.helpers.held_export.take() {
            let live = self.helpers.live.take().expect("helpers are kept for these exports");
            self.set_exec(live);
            self.push(first);
        }
        self.push_without_helpers(export);
    }
}
