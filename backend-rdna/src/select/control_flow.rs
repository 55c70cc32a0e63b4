//! Control flow. What is uniform branches; what is divergent changes EXEC.
//!
//! Lanes that leave by a divergent `break` simply become inactive, until their target ends and restores them.
//! Whenever EXEC may have become empty, the wave skips ahead to the next place where lanes are waiting. So no code
//! that could notice runs without a lane, and a loop ends when its last lane has left.

use super::Selector;
use super::boolean::FALSE;
use super::exec::Save;
use super::layout::Label;
use super::opcodes::Mask;
use crate::mir::{Operand, Role};
use crate::statistics::{DIVERGENT_ARM, UNIFORM_ARM, in_loop};
use rdnac_isa::Opcode;
use rdnac_nir::{Op, Value};

pub struct Open {
    marker: Value,
    /// Position of its end marker.
    end_at: usize,
    kind: Kind,
    end: Label,
    /// Where lanes are waiting for the current arm or body to finish, if that is in this construct.
    resume: Option<Label>,
    /// The state outside it.
    weight: f32,
    waiting: Option<u32>,
    copies_mark: usize,
    exec_copy: Option<Operand>,
    /// The share of its weight that is left for the code after it, which a `break` from inside may skip.
    onward: f32,
}

/// The share of an `if`'s weight that Mesa's statistics give to each arm.
fn arm_share(is_divergent: bool) -> f32 {
    if is_divergent { DIVERGENT_ARM } else { UNIFORM_ARM }
}

#[derive(Clone, Copy)]
enum Kind {
    UniformIf { second_arm: Label },
    DivergentIf(DivergentIf),
    Region { header: Label, rejoin: Rejoin },
}

#[derive(Clone, Copy)]
struct DivergentIf {
    flip: Label,
    second_arm: Label,
    in_first_arm: bool,
    /// EXEC on entry.
    saved: Operand,
    /// If lanes can leave from inside the first arm: the lanes of the second.
    others: Option<Operand>,
    /// If lanes can leave: those that have reached the end of the first arm.
    finished: Option<Operand>,
}

/// How EXEC is restored at the end of a loop or block.
#[derive(Clone, Copy)]
enum Rejoin {
    /// All lanes arrive together.
    Together,
    /// Every lane that entered arrives in the end.
    AsOnEntry(Operand),
    /// Some lanes may leave for an outer construct, so each break adds its lanes to this mask.
    Collected(Operand),
}

impl<'a> Selector<'a> {
    pub(super) fn control_flow(&mut self, at: usize, marker: Value) {
        match self.shader[marker].op {
            Op::If => self.begin_if(at, marker),
            Op::Else => self.begin_second_arm(at),
            Op::EndIf => self.end_if(at),
            Op::Loop | Op::Block => self.begin_region(at, marker),
            Op::EndLoop | Op::EndBlock => self.end_region(at),
            _ => self.leave(marker),
        }
    }

    pub(super) fn is_top_level(&self) -> bool {
        self.open.is_empty()
    }

    /// The phis after the marker at this position.
    fn phis_after(&self, at: usize) -> &'a [Value] {
        self.shader.leading_phis(&self.shader.body[at + 1..])
    }

    fn enter(&mut self, marker: Value, end_at: usize, kind: Kind, end: Label, resume: Option<Label>) {
        let (weight, waiting, copies_mark) = (self.layout.weight, self.layout.waiting, self.scalar_copies_mark());
        self.open.push(Open {
            marker,
            end_at,
            kind,
            end,
            resume,
            weight,
            waiting,
            copies_mark,
            exec_copy: self.exec_copy,
            onward: 1.0,
        });
    }

    /// Closes the innermost construct, and starts the block after it.
    fn exit(&mut self) -> Open {
        let top = self.open.pop().expect("markers nest");
        (self.layout.weight, self.layout.waiting) = (top.weight * top.onward, top.waiting);
        self.forget_scalar_copies(top.copies_mark);
        self.place(top.end);
        self.exec_copy = top.exec_copy.filter(|_| !self.divergence.is_escaped(top.marker));
        top
    }

    /// The next place where lanes are waiting.
    fn resume_point(&self) -> (&Open, Label) {
        self.open
            .iter()
            .rev()
            .find_map(|open| Some((open, open.resume?)))
            .expect("a divergent break has a divergent target")
    }

    /// After a construct that lanes can leave, none may be left.
    fn skip_if_escaped(&mut self, construct: Value) {
        if self.divergence.is_escaped(construct) {
            let opcode = if self.layout.lane_falls { Opcode::s_cbranch_execz } else { Opcode::s_branch };
            self.branch(opcode, self.resume_point().1);
            self.start_block();
        }
    }

    /// Weighs an arm of the innermost `if`, given where its other arm ends. If that one leaves a loop, Mesa would have
    /// this one after the `if`, at the loop's weight.
    fn weigh_arm(&mut self, other_end: usize) {
        let (top, last) = (&self.open[self.open.len() - 1], &self.shader[self.shader.body[other_end - 1]]);
        let innermost = |target| {
            let mut around = self.open.iter().rev().map(|open| open.marker);
            around.find(|&marker| marker == target || self.shader[marker].op == Op::Loop)
        };
        let leaves_loop =
            last.op == Op::Break && innermost(last.break_target()).is_some_and(|it| self.shader[it].op == Op::Loop);
        let share = if leaves_loop { 1.0 } else { arm_share(self.divergence.is_divergent(top.marker)) };
        self.layout.weight = top.weight * share;
    }

    /// Mesa has no `break` from a block. It puts what an early `return` or `continue` skips in an arm of an `if`.
    fn weigh_skipped_code(&mut self, jump: Value) {
        let (target, share) = (self.shader[jump].break_target(), arm_share(self.divergence.is_divergent(jump)));
        let inside = self.open.iter().rposition(|open| open.marker == target).map_or(0, |at| at + 1);
        let mut around = target;
        for open in &mut self.open[inside..] {
            if self.shader[std::mem::replace(&mut around, open.marker)].op == Op::Loop {
                break;
            }
            open.onward = if open.onward < 1.0 { open.onward.max(share) } else { share };
        }
    }

    fn begin_if(&mut self, at: usize, marker: Value) {
        let (condition, (first, second)) = (self.shader.src(marker, 0), self.structure.arms(at));
        let (second_arm, end) = (self.new_label(), self.new_label());
        self.phis_after(second.end).iter().for_each(|&phi| _ = self.define(phi));
        if second.is_empty() {
            self.preset_phis(self.phis_after(second.end));
        }
        if !self.divergence.is_divergent(marker) {
            let inverted = self.in_scc(condition);
            self.enter(marker, second.end, Kind::UniformIf { second_arm }, end, None);
            self.lanes_may_go_to(second_arm);
            self.branch(if inverted { Opcode::s_cbranch_scc1 } else { Opcode::s_cbranch_scc0 }, second_arm);
            self.weigh_arm(second.end);
            return self.start_block();
        }

        self.reserve_uniform_phis(self.phis_after(second.end));
        let is_escaped = self.divergence.is_escaped(marker);
        let op_at = |at: usize| self.shader[self.shader.body[at]].op;
        let only_leaves = op_at(first.end - 1) == Op::Break
            && !(first.start..first.end - 1).any(|at| op_at(at).is(rdnac_nir::op::Props::CONTROL));
        let saved =
            self.narrow_exec(condition, false, if is_escaped && only_leaves { Save::ForFlip } else { Save::Yes });
        let others = (is_escaped && !only_leaves).then(|| self.masked(Mask::AndNot, &[saved, self.exec()]));
        let flip = self.new_label();
        let state = DivergentIf { flip, second_arm, in_first_arm: true, saved, others, finished: None };
        self.enter(marker, second.end, Kind::DivergentIf(state), end, Some(flip));
        self.lanes_may_go_to(second_arm);
        self.branch(Opcode::s_cbranch_execz, flip);
        self.lanes_wait_at(second_arm);
        self.weigh_arm(second.end);
        self.start_block();
    }

    fn begin_second_arm(&mut self, at: usize) {
        let top = self.open.last().expect("markers nest");
        let (kind, end, end_at, marker, waiting) = (top.kind, top.end, top.end_at, top.marker, top.waiting);
        let (phis, arrives, is_empty) = (self.phis_after(end_at), self.layout.lane_falls, at + 1 == end_at);
        let (copies_mark, exec_copy) = (top.copies_mark, top.exec_copy);
        self.copy_phis(phis, 0, matches!(kind, Kind::DivergentIf(_)));
        self.lanes_go_to(end);
        self.forget_scalar_copies(copies_mark);
        let mut state = match kind {
            Kind::DivergentIf(state) => state,
            Kind::UniformIf { second_arm } => {
                self.branch(Opcode::s_branch, end);
                self.exec_copy = exec_copy;
                self.weigh_arm(at);
                return self.place(second_arm);
            }
            Kind::Region { .. } => unreachable!("`else` closes an `if`"),
        };

        (self.layout.weight, self.layout.waiting) = (self.open[self.open.len() - 1].weight, waiting);
        self.place(state.flip);
        self.merge_first_arm_masks(phis, is_empty);
        if arrives && self.divergence.is_escaped(marker) {
            state.finished = Some(self.masked(Mask::Move, &[self.exec()]));
        }
        match state.others {
            Some(others) => self.set_exec(others),
            None => self.mask_op(Mask::AndNot, self.exec(), &[state.saved, self.exec()]).role = Role::FlipExec,
        }
        if !is_empty {
            self.branch(Opcode::s_cbranch_execz, end);
        }
        self.lanes_wait_at(end);
        self.weigh_arm(at);
        self.place(state.second_arm);
        let top = self.open.last_mut().expect("markers nest");
        (top.kind, top.resume) = (Kind::DivergentIf(DivergentIf { in_first_arm: false, ..state }), Some(end));
    }

    fn end_if(&mut self, at: usize) {
        let (phis, kind) = (self.phis_after(at), self.open[self.open.len() - 1].kind);
        self.copy_phis(phis, 1, matches!(kind, Kind::DivergentIf(_)));
        let marker = self.exit().marker;
        let Kind::DivergentIf(state) = kind else { return };
        if self.shader[self.shader.body[at - 1]].op != Op::Else {
            self.add_to_masks(phis, 1);
        }
        match state.finished {
            Some(finished) => _ = self.mask_op(Mask::Or, self.exec(), &[self.exec(), finished]),
            None if !self.divergence.is_escaped(marker) => self.set_exec(state.saved),
            None => {}
        }
        self.skip_if_escaped(marker);
    }

    fn begin_region(&mut self, at: usize, marker: Value) {
        let (end_at, is_divergent) = (self.structure.partner(at), self.divergence.is_divergent(marker));
        let (header, end, exit_phis) = (self.new_label(), self.new_label(), self.phis_after(end_at));
        exit_phis.iter().for_each(|&phi| _ = self.define(phi));
        let rejoin = match (is_divergent, self.divergence.is_escaped(marker)) {
            (false, _) => Rejoin::Together,
            (true, false) => Rejoin::AsOnEntry(self.save_exec()),
            (true, true) => Rejoin::Collected(self.masked(Mask::Move, &[FALSE])),
        };
        if is_divergent {
            self.clear_masks(exit_phis);
        }
        self.enter(marker, end_at, Kind::Region { header, rejoin }, end, is_divergent.then_some(end));
        if self.shader[marker].op == Op::Loop {
            let loops = self.open.iter().rev().filter(|open| self.shader[open.marker].op == Op::Loop).take(3).count();
            if loops == 1 {
                self.find_closed_masks(self.structure.contents(at));
            }
            self.prepare_closed_masks(marker);
            self.enter_header_phis(self.phis_after(at));
            self.layout.weight = in_loop(self.layout.weight, loops);
            // Lanes may leave in each iteration.
            if is_divergent || self.divergence.is_escaped(marker) {
                self.exec_copy = None;
            }
        }
        if is_divergent {
            self.lanes_wait_at(end);
        }
        if is_divergent || self.shader[marker].op == Op::Loop {
            self.place(header);
        }
    }

    fn end_region(&mut self, at: usize) {
        let Kind::Region { header, rejoin } = self.open[self.open.len() - 1].kind else { unreachable!("markers nest") };
        if self.shader[self.shader.body[at]].op == Op::EndLoop {
            self.copy_phis(self.phis_after(self.structure.partner(at)), 1, false);
            self.lanes_go_to(header);
            self.branch(Opcode::s_branch, header);
        }
        let marker = self.exit().marker;
        if let Rejoin::AsOnEntry(lanes) | Rejoin::Collected(lanes) = rejoin {
            self.set_exec(lanes);
            self.skip_if_escaped(marker);
        }
    }

    fn leave(&mut self, jump: Value) {
        self.weigh_skipped_code(jump);
        let instr = &self.shader[jump];
        let target =
            self.open.iter().rfind(|open| open.marker == instr.break_target()).expect("a break is inside its target");
        let (Kind::Region { rejoin, .. }, end, phis) = (target.kind, target.end, self.phis_after(target.end_at)) else {
            unreachable!("a break leaves a loop or block")
        };
        let merges = !matches!(rejoin, Rejoin::Together);
        self.copy_phis(phis, instr.break_edge(), merges);
        if merges {
            self.add_to_masks(phis, instr.break_edge());
        }
        if let Rejoin::Collected(lanes) = rejoin {
            self.mask_op(Mask::Or, lanes, &[lanes, self.exec()]);
        }
        self.lanes_go_to(end);
        if !self.divergence.is_divergent(jump) {
            return self.branch(Opcode::s_branch, end);
        }
        // The end of an arm takes the active lanes to have arrived there, unless no lane ever can.
        let (around, resume) = self.resume_point();
        let is_directly_inside = around.marker == self.open[self.open.len() - 1].marker;
        if matches!(around.kind, Kind::DivergentIf(state) if !(state.in_first_arm && is_directly_inside)) {
            self.set_exec(FALSE);
        }
        self.branch(Opcode::s_branch, resume);
    }
}
