//! Constant folding, rules, value numbering and control-flow clean-up, in one walk.
//!
//! A sweep visits the body in order, so an instruction's operands are final when its turn comes, and whatever a
//! rewrite builds is visited at once. Only uses can be out of date. Dead-code removal recounts them, and there
//! is another sweep only if that frees a blocked rule. Rules are matched again only near a change,
//! whether an earlier sweep made it or another pass.

mod control_flow;
mod flatten;
mod intrinsics;
mod replace;

use crate::dead_code::remove_dead_code_and_count;
use crate::engine::{Firings, Matcher, RuleError, Rules, holds_of_uses};
use crate::numbering::{ValueTable, share_flags};
use cranelift_entity::EntityRef;
use itertools::Itertools;
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Instr, Op, Progress, Shader, Src, Value};
use rdnac_rules::Phase;
use std::hint::select_unpredictable;

/// Sweeps after which a shader that has stopped shrinking is taken to be in a cycle.
const MAX_IDLE_SWEEPS: usize = 12;
/// Stopping early loses only optimizations: any one sweep applies every lowering.
const MAX_SWEEPS: usize = 40;
/// How many levels of users a change can enable a rule in.
const REACH: u8 = 3;

struct Simplifier<'a> {
    shader: &'a mut Shader,
    rules: &'a Rules,
    phase: Phase,
    firings: &'a mut Firings,
    matcher: Matcher<'a>,
    uses: Uses,
    table: ValueTable,
    numbers_values: bool,
    /// For each value: how many more levels of users must be matched again, because of a change in this sweep.
    heat: Vec<u8>,
    /// Every invocation has been demoted for good, so that no later output or store matters.
    all_demoted: bool,
    /// Something changed that an instruction visited earlier depends on.
    needs_another_sweep: bool,
    chain: replace::Chain,
    /// Values that have lost their last use, and whose own uses are still counted.
    released: Vec<Value>,
    /// Set when rewriting one instruction does not end. No rule fires after that.
    runaway: Option<RuleError>,
}

/// Runs one phase of rules to its fixed point, and returns the uses that remain.
pub fn simplify(shader: &mut Shader, rules: &Rules, phase: Phase, firings: &mut Firings) -> Result<Uses, RuleError> {
    let reads_uses = rules.reads_uses(phase);
    let mut uses = Uses::default();
    if reads_uses {
        remove_dead_code_and_count(shader, &mut uses);
    }
    let key = 1 + 2 * phase as u8 + u8::from(shader.info.splits_widths);
    if std::mem::replace(&mut shader.progress_key, key) != key {
        (0..shader.body.len()).for_each(|at| shader.set_progress(shader.body[at], Progress::New));
    }
    let mut simplifier = Simplifier {
        table: ValueTable::new(if phase == Phase::Vector { 0 } else { shader.body.len() }),
        matcher: Matcher::new(rules, phase, shader),
        heat: vec![],
        numbers_values: rules.optimizes && phase != Phase::Vector,
        shader,
        rules,
        phase,
        firings,
        uses,
        all_demoted: false,
        needs_another_sweep: false,
        chain: Default::default(),
        released: vec![],
        runaway: None,
    };
    let (mut smallest, mut idle_sweeps, mut idle_since) = (usize::MAX, 0, 0);
    for _ in 0..MAX_SWEEPS {
        let fired = simplifier.firings.rules.len();
        simplifier.heat.clear();
        simplifier.heat.resize(2 * simplifier.shader.value_count(), 0);
        simplifier.sweep();
        if let Some(error) = simplifier.runaway {
            return Err(error);
        }
        if !simplifier.prepare_next_sweep(reads_uses) {
            break;
        }
        idle_sweeps += 1;
        if simplifier.shader.body.len() < smallest {
            (smallest, idle_sweeps, idle_since) = (simplifier.shader.body.len(), 0, simplifier.firings.rules.len());
        } else if idle_sweeps >= MAX_IDLE_SWEEPS && simplifier.firings.rules.len() > fired && rules.may_cycle() {
            return Err(simplifier.cycle((idle_since + fired) / 2));
        }
    }
    simplifier.matcher.blocked.iter().for_each(|&(value, ..)| simplifier.shader.set_progress(value, Progress::Blocked));
    Ok(simplifier.uses)
}

impl Simplifier<'_> {
    /// Marks what the next sweep must look at, and says whether there is anything.
    fn prepare_next_sweep(&mut self, reads_uses: bool) -> bool {
        let lost_if = remove_dead_code_and_count(self.shader, &mut self.uses);
        if !reads_uses {
            return std::mem::take(&mut self.needs_another_sweep) && self.phase != Phase::Vector;
        }
        let mut again = std::mem::take(&mut self.needs_another_sweep) || (lost_if && self.phase == Phase::Main);
        self.matcher.blocked.retain(|&(value, condition, src)| {
            let is_live = self.uses[value].count() > 0;
            let is_freed = is_live && self.uses[src.value()].count() > 0 && holds_of_uses(condition, &self.uses, src);
            if is_freed {
                self.shader.set_progress(value, Progress::Blocked);
                again = true;
            }
            is_live && !is_freed
        });
        again
    }

    /// The error for rules that have been firing since the `first` firing without end.
    fn cycle(&self, first: usize) -> RuleError {
        RuleError::Cycle(
            self.firings.rules[first..].iter().unique().map(|&rule| self.rules.name(rule).into()).collect(),
        )
    }

    /// Simplifies an instruction that is not control flow. It ends up in the body, or as a copy of what replaces it.
    #[inline(always)]
    fn visit(&mut self, value: Value) {
        let is_disturbed = |src: Src| self.shader.op(src).is_copy() | (self.heat_of(src) > 0);
        let is_settled = self.shader[value].progress == Progress::Settled && !self.shader.any_src(value, is_disturbed);
        if !is_settled && self.rework(value) {
            return;
        }
        if self.shader[value].is_pure() { self.place_or_merge(value) } else { self.shader.body.push(value) }
    }

    #[inline(always)]
    fn place_or_merge(&mut self, value: Value) {
        if self.numbers_values
            && let Some(earlier) = self.table.find_or_insert(self.shader, value)
        {
            self.merge_into(value, earlier);
        } else {
            self.shader.body.push(value);
        }
    }

    #[inline]
    fn heat_of(&self, src: Src) -> u8 {
        self.heat.get(src.value().index()).copied().unwrap_or(REACH)
    }

    /// Looks afresh at an instruction that is near a change, and says whether it is gone.
    fn rework(&mut self, value: Value) -> bool {
        self.shader.resolve_srcs(value);
        let Instr { op, progress, .. } = self.shader[value];
        if matches!(op, Op::Mov | Op::CloseLoop) {
            self.shader[value].op = Op::Mov;
            return true;
        }
        let heat = match progress {
            Progress::New => REACH + 1,
            _ => self.shader.srcs(value).iter().map(|&src| self.heat_of(src)).fold(0, u8::max),
        };
        if heat == 0 && progress == Progress::Settled {
            return false;
        }
        let is_alu = op.is(Props::ALU) || op == Op::Vec;
        if if is_alu { self.rewrite_alu(value) } else { self.simplify_intrinsic(value) } {
            return true;
        }
        self.shader.set_progress(value, Progress::Settled);
        if let Some(own) = self.heat.get_mut(value.index()).filter(|_| is_alu) {
            *own = heat.saturating_sub(1);
        }
        false
    }

    fn merge_into(&mut self, value: Value, earlier: Value) {
        share_flags(self.shader, earlier, value);
        let lanes = self.shader[value].lanes();
        if lanes > Src::MAX_LANES {
            self.shader.replace_lanes(value, &(0..lanes).map(|lane| Src::scalar(earlier, lane)).collect_vec());
            self.shader.body.push(value);
        } else {
            self.replace(value, self.shader.whole(earlier));
        }
    }

    /// An undefined operand may be anything, and zero simplifies best.
    fn zero_undefined_operands(&mut self, value: Value) {
        for i in 0..self.shader.srcs(value).len() {
            let src = self.shader.src(value, i);
            if self.shader.op(src) == Op::Undef {
                let zero = self.shader.constant(rdnac_nir::op::Bits::new(self.shader.bits(src), 0));
                self.shader.srcs_mut(value)[i] = zero.splat(src.lanes());
            }
        }
    }

    /// Folds an instruction or applies a rule to it, and says whether it did.
    #[inline]
    fn rewrite_alu(&mut self, value: Value) -> bool {
        let op = |src: Src| select_unpredictable(src.is_some(), self.shader.op(src), Op::Const);
        let ops: [Op; 4] = std::array::from_fn(|i| op(self.shader.src(value, i)));
        let is_undefined = ops.contains(&Op::Undef);
        if is_undefined && !matches!(self.shader[value].op, Op::Bcsel | Op::Vec) && self.rules.optimizes {
            self.zero_undefined_operands(value);
            return self.rewrite_alu(value);
        }
        let (instr, srcs) = (&self.shader[value], self.shader.srcs(value));
        // These are lowered inexactly. An exact one must give the lowering's result, even for constants.
        let is_approximated = matches!(instr.op, Op::Fdiv | Op::Fmod | Op::Frem | Op::Flrp | Op::Fsin | Op::Fcos);
        if ops == [Op::Const; 4]
            && instr.op != Op::Vec
            && !(is_approximated && instr.flags.contains(Flags::NO_TRANSFORM))
            && let Some(constant) = self.shader.fold(instr.op, instr.bits, srcs)
        {
            let lanes = instr.lanes();
            let constant = self.shader.constant(constant).splat(lanes);
            self.replace(value, constant);
            return true;
        }
        if is_undefined
            && instr.op == Op::Bcsel
            && let Some(undefined) = (1..3).find(|&arm| self.shader.op(srcs[arm]) == Op::Undef)
        {
            self.replace(value, srcs[3 - undefined]);
            return true;
        }
        let only_required = self.firings.limit.is_some_and(|limit| self.firings.rules.len() >= limit);
        let found = self.matcher.find(self.shader, &self.uses, value, [ops[0], ops[1], ops[2]], only_required);
        found.cloned().is_some_and(|found| self.apply(value, &found))
    }
}
