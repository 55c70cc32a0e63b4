//! Turns cheap branches into selects. Each function looks at a construct whose contents end the new body.

use super::Simplifier;
use rdnac_nir::analysis::UseKinds;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory;
use rdnac_nir::{Instr, Op, Shader, Src, Value};
use rdnac_rules::Phase;

/// How much work may run unconditionally to save a branch, in rough instructions.
const MAX_SPECULATED_COST: u32 = 7;
const MAX_REPEATED_COST: u32 = 28;
const MAX_EXITS: usize = 6;
/// The same to join an `if` with one inside it, which saves less; and the longest pair that is worth moving for that.
const MAX_COST_BETWEEN_IFS: u32 = 7;
const MAX_JOINED_LENGTH: usize = 400;

impl Simplifier<'_> {
    /// Whether all that follows the marker at `placed` may run unconditionally, to save this many branches.
    pub(super) fn is_worth_flattening(&self, placed: usize, branches: u32) -> bool {
        let cost = |&value: &Value| match self.shader[value].op {
            Op::If | Op::EndIf | Op::Break if self.shader[self.shader.body[placed]].op != Op::If => Some(0),
            _ => speculation_cost(self.shader, value),
        };
        let mut contents = self.shader.body[placed + 1..].iter();
        let allowed = if self.is_repeated_test(self.shader.body[placed]) {
            MAX_REPEATED_COST
        } else {
            branches * MAX_SPECULATED_COST
        };
        self.may_speculate() && contents.try_fold(allowed, |left, value| left.checked_sub(cost(value)?)).is_some()
    }

    /// Whether several `if`s compare the same floats. They are usually calls of one function with one argument, which
    /// value numbering merges once they are flat.
    fn is_repeated_test(&self, marker: Value) -> bool {
        self.shader.src(marker, 0).get().is_some_and(|condition| {
            let uses = self.uses[condition.value()];
            matches!(self.shader.op(condition), Op::Flt | Op::Fge)
                && uses.count() > 1
                && uses.kinds().contains(UseKinds::IF)
        })
    }

    /// Turns `if a { cheap code; if b { … } }` into one `if`, and says whether it did. `inner` is where the last one
    /// that was closed begins.
    pub(super) fn join_ifs(&mut self, placed: usize, inner: usize) -> bool {
        let (body, op) = (&self.shader.body, |value: Value| self.shader[value].op);
        let ends_together =
            body[placed..].last_chunk().is_some_and(|tail| tail.map(op) == [Op::Else, Op::EndIf, Op::Else]);
        let cost = |&value: &Value| speculation_cost(self.shader, value).filter(|_| op(value) != Op::DemoteIf);
        if !(ends_together
            && (placed + 1..body.len()).contains(&inner)
            && body.len() - placed <= MAX_JOINED_LENGTH
            && self.may_speculate())
            || body[placed + 1..inner]
                .iter()
                .try_fold(MAX_COST_BETWEEN_IFS, |left, value| left.checked_sub(cost(value)?))
                .is_none()
        {
            return false;
        }
        let old = self.shader.body.split_off(placed);
        let (outer, joined) = old[..old.len() - 1].split_at(inner - placed);
        for &value in &outer[1..] {
            if self.shader[value].op != Op::Undef {
                self.visit(value);
            }
        }
        let conditions = [outer[0], joined[0]].map(|marker| self.shader.src(marker, 0));
        self.shader.srcs_mut(joined[0])[0] = self.build(Instr::new(Op::Iand, 1, 1), &conditions, None);
        self.shader.body.extend(joined);
        self.needs_another_sweep = true;
        true
    }

    fn may_speculate(&self) -> bool {
        self.phase == Phase::Main && self.rules.optimizes
    }

    /// `edges` holds the operand of the phis that each arm selects.
    pub(super) fn flatten(&mut self, placed: usize, edges: &[u32], phis: &[Value]) {
        let marker = self.shader.body[placed];
        let taken = self.shader.src(marker, 0);
        let mut condition = taken;
        for value in self.shader.body.split_off(placed).into_iter().skip(1) {
            match self.shader[value].op {
                Op::Else => condition = self.build(Instr::new(Op::Inot, 1, 1), &[taken], None),
                Op::DemoteIf => {
                    let both = self.build(Instr::new(Op::Iand, 1, 1), &[condition, self.shader.src(value, 0)], None);
                    self.shader.set_srcs(value, &[both]);
                    self.shader.body.push(value);
                }
                Op::Undef => {}
                _ => self.visit(value),
            }
        }
        self.select_edges(&[marker], edges, phis)
    }

    /// Whether a block is cheap code between exits of the form `if c { cheap code; break }`.
    pub(super) fn is_chain_of_exits(&self, block: Value, placed: usize, edges: usize) -> bool {
        edges <= MAX_EXITS && self.is_worth_flattening(placed, edges as u32 - 1) && {
            let contents = self.shader.body[placed + 1..].iter().map(|&value| &self.shader[value]);
            let markers = contents.filter(|instr| instr.op.is(Props::CONTROL) || instr.op == Op::DemoteIf);
            let expected = [Op::If, Op::Break, Op::Else, Op::EndIf].repeat(edges - 1).into_iter().chain([Op::Break]);
            markers
                .map(|instr| (instr.op != Op::Break || instr.break_target() == block).then_some(instr.op))
                .eq(expected.map(Some))
        }
    }

    pub(super) fn flatten_exits(&mut self, placed: usize, edges: &[u32], phis: &[Value]) {
        let mut exits = vec![];
        for value in self.shader.body.split_off(placed).into_iter().skip(1) {
            match self.shader[value].op {
                Op::If => exits.push(value),
                Op::Else | Op::EndIf | Op::Break | Op::Undef => {}
                _ => self.visit(value),
            }
        }
        self.select_edges(&exits, edges, phis)
    }

    /// Each phi takes the edge of the first `if` whose condition holds, or else the last edge.
    fn select_edges(&mut self, ifs: &[Value], edges: &[u32], phis: &[Value]) {
        for &phi in phis {
            let operand = |shader: &Shader, i: usize| -> Src { shader.resolve(shader.src(phi, edges[i] as usize)) };
            let mut selected = operand(self.shader, ifs.len());
            for (i, &marker) in ifs.iter().enumerate().rev() {
                let mut select = Instr::new(Op::Bcsel, self.shader[phi].bits, 1);
                (select.line, select.flags) = (self.shader[marker].line, self.shader[phi].flags);
                let srcs = [self.shader.src(marker, 0), operand(self.shader, i), selected];
                selected = self.build(select, &srcs, (i == 0).then_some(phi));
            }
            self.shader.replace(phi, selected);
        }
    }
}

/// What it costs to run an instruction when its arm is not taken, if that is harmless.
fn speculation_cost(shader: &Shader, value: Value) -> Option<u32> {
    let is_constant = |operand: usize| shader.op(shader.src(value, operand)) == Op::Const;
    match shader[value].op {
        Op::Else | Op::Undef | Op::Vec | Op::Fneg | Op::Fabs | Op::Fsat | Op::LoadBarycentric => Some(0),
        Op::Udiv | Op::Idiv | Op::Umod | Op::Imod | Op::Irem => None,
        Op::Frcp | Op::Frsq | Op::Fsqrt | Op::Fexp2 | Op::Flog2 | Op::FsinAmd | Op::FcosAmd => Some(2),
        Op::LoadInterpolatedInput => Some(2),
        Op::Descriptor => is_constant(0).then_some(0),
        Op::LoadUbo | Op::LoadPushConstant => is_constant(memory::OFFSET).then_some(0),
        Op::DemoteIf => Some(1),
        op => (op.is(Props::ALU) || (op.is(Props::PURE) && shader.srcs(value).is_empty())).then_some(1),
    }
}
