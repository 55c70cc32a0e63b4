//! Constant folding, rules, value numbering and control-flow clean-up, in one walk.
//!
//! A sweep visits the body in order, so an instruction's operands are final when its turn comes, and whatever a
//! rewrite builds is visited at once. Only uses can be out of date. Dead-code removal recounts them, and the next
//! sweep matches rules again only where operands or uses changed.

mod control_flow;
mod intrinsics;
mod numbering;
mod replace;

use crate::dead_code::remove_dead_code;
use crate::engine::{Facts, Firings, RuleError, Rules};
use cranelift_entity::EntitySet;
use itertools::Itertools;
use numbering::ValueTable;
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Op, Shader, Value};
use rdnac_rules::Phase;

/// Sweeps after which a shader that has stopped shrinking is taken to be in a cycle.
const MAX_IDLE_SWEEPS: usize = 12;
/// Stopping early loses only optimizations: any one sweep applies every lowering.
const MAX_SWEEPS: usize = 40;

struct Simplifier<'a> {
    shader: &'a mut Shader,
    rules: &'a Rules,
    phase: Phase,
    firings: &'a mut Firings,
    facts: Facts,
    table: ValueTable,
    /// Values below this index were there for the previous sweep.
    settled_below: usize,
    /// Settled values that must be matched again.
    changed: EntitySet<Value>,
    /// Something changed that an instruction visited earlier depends on.
    needs_another_sweep: bool,
    chain: replace::Chain,
}

/// Runs one phase of rules to its fixed point.
pub fn simplify(shader: &mut Shader, rules: &Rules, phase: Phase, firings: &mut Firings) -> Result<(), RuleError> {
    let reads_uses = rules.reads_uses(phase);
    let mut facts = Facts::default();
    if reads_uses {
        remove_dead_code(shader);
        facts.uses = Uses::new(shader);
    }
    let mut simplifier = Simplifier {
        table: ValueTable::new(shader.body.len()),
        shader,
        rules,
        phase,
        firings,
        facts,
        settled_below: 0,
        changed: EntitySet::new(),
        needs_another_sweep: false,
        chain: Default::default(),
    };
    let (mut smallest, mut idle_sweeps, mut idle_since) = (usize::MAX, 0, 0);
    for _ in 0..MAX_SWEEPS {
        let fired = simplifier.firings.rules.len();
        simplifier.sweep()?;
        let lost_construct = remove_dead_code(simplifier.shader);
        if !(simplifier.prepare_next_sweep(reads_uses) || lost_construct) {
            break;
        }
        idle_sweeps += 1;
        if simplifier.shader.body.len() < smallest {
            (smallest, idle_sweeps, idle_since) = (simplifier.shader.body.len(), 0, simplifier.firings.rules.len());
        } else if idle_sweeps >= MAX_IDLE_SWEEPS && simplifier.firings.rules.len() > fired {
            return Err(simplifier.cycle((idle_since + fired) / 2));
        }
    }
    Ok(())
}

impl Simplifier<'_> {
    /// Marks what the next sweep must look at, and says whether there is anything.
    fn prepare_next_sweep(&mut self, reads_uses: bool) -> bool {
        self.changed.clear();
        self.settled_below = if std::mem::take(&mut self.needs_another_sweep) { 0 } else { self.shader.value_count() };
        if reads_uses {
            let (old, new) = (&self.facts.uses, Uses::new(self.shader));
            for (value, _) in self.shader.iter().filter(|(_, instr)| instr.op.is(Props::ALU)) {
                if new.opens_more_rewrites(old, value) {
                    self.changed.insert(value);
                }
            }
            self.facts.uses = new;
        }
        self.settled_below == 0 || !self.changed.is_empty()
    }

    /// The error for rules that have been firing since the `first` firing without end.
    fn cycle(&self, first: usize) -> RuleError {
        RuleError::Cycle(self.firings.rules[first..].iter().unique().map(|&rule| self.rules.name(rule).into()).collect())
    }

    /// Simplifies an instruction that is not control flow. It ends up in the body, or as a copy of what replaces it.
    fn visit(&mut self, value: Value) -> Result<(), RuleError> {
        let mut changed = self.shader.resolve_srcs(value) || value.as_u32() as usize >= self.settled_below;
        let instr = self.shader[value];
        match instr.op {
            Op::Mov => return Ok(()),
            Op::CloseLoop => {
                self.shader[value].op = Op::Mov;
                return Ok(());
            }
            _ => {}
        }
        changed = changed || self.changed.contains(value) || self.shader.srcs(value).iter().any(|src| self.changed.contains(src.value()));
        if changed {
            if self.settled_below > 0 {
                self.changed.insert(value);
            }
            let is_gone = if instr.op.is(Props::ALU) || instr.op == Op::Vec { self.rewrite_alu(value)? } else { self.simplify_intrinsic(value) };
            if is_gone {
                return Ok(());
            }
        }
        if instr.is_pure()
            && self.rules.optimizes
            && let Some(earlier) = self.table.find_or_insert(self.shader, value)
        {
            self.shader[earlier].flags = self.shader[earlier].flags.merge(instr.flags);
            if instr.lanes() > rdnac_nir::Src::MAX_LANES {
                let lanes = (0..instr.lanes()).map(|lane| rdnac_nir::Src::scalar(earlier, lane)).collect_vec();
                self.shader.replace_lanes(value, &lanes);
                self.shader.body.push(value);
            } else {
                self.replace(value, self.shader.whole(earlier));
            }
            return Ok(());
        }
        if changed {
            self.facts.known_bits.update(self.shader, value);
            self.facts.float_ranges.update(self.shader, value);
        }
        self.shader.body.push(value);
        Ok(())
    }

    /// Folds an instruction or applies a rule to it, and says whether it did.
    fn rewrite_alu(&mut self, value: Value) -> Result<bool, RuleError> {
        let (instr, srcs) = (&self.shader[value], self.shader.srcs(value));
        // These are lowered inexactly. An exact one must give the lowering's result, even for constants.
        let is_approximated = matches!(instr.op, Op::Fdiv | Op::Fmod | Op::Frem | Op::Flrp | Op::Fsin | Op::Fcos);
        if instr.op != Op::Vec
            && !(is_approximated && instr.flags.contains(Flags::NO_TRANSFORM))
            && let Some(constant) = self.shader.fold(instr.op, instr.bits, srcs)
        {
            let lanes = instr.lanes();
            let constant = self.shader.constant(constant).splat(lanes);
            self.replace(value, constant);
            return Ok(true);
        }
        if instr.op == Op::Bcsel
            && let Some(undefined) = (1..3).find(|&arm| self.shader.op(srcs[arm]) == Op::Undef)
        {
            self.replace(value, srcs[3 - undefined]);
            return Ok(true);
        }
        match self.rules.find(self.phase, self.shader, &self.facts, value, self.firings) {
            Some(found) => self.apply(value, &found).map(|()| true),
            None => Ok(false),
        }
    }
}
