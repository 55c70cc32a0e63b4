//! Matches a rule's search against an instruction. A failed match changes nothing.

use super::Rules;
use super::conditions::{Answer, answer};
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{DenormMode, Flags, Op, Shader, Src, Value};
use rdnac_rules::{Condition, MAX_CLASSES, MAX_VARIABLES, Node, Phase, Rule, Term, Variant, Width};
use smallvec::SmallVec;

#[derive(Clone)]
pub struct Match {
    pub rule: u32,
    pub variables: [Src; MAX_VARIABLES],
    /// The width of each class.
    pub classes: [u8; MAX_CLASSES],
    /// The float restrictions of everything matched, which the replacement inherits.
    pub flags: Flags,
}

pub struct Matcher<'a> {
    pub rules: &'a Rules,
    phase: Phase,
    enabled: &'a [u64],
    found: Match,
    /// Conditions met on the way, by node. They cost more than the shape, so they are checked after it.
    conditions: Vec<(u16, Src)>,
    /// Instructions that a rule would have rewritten if a value were used differently.
    pub blocked: Vec<(Value, Condition, Src)>,
}

struct Search<'a> {
    shader: &'a Shader,
    nodes: &'a [Node],
    swaps: u8,
    /// A bit for each variable.
    bound: u32,
    found: &'a mut Match,
    conditions: &'a mut Vec<(u16, Src)>,
}

impl<'a> Matcher<'a> {
    pub fn new(rules: &'a Rules, phase: Phase, shader: &Shader) -> Self {
        let own_options =
            usize::from(shader.info.denorms.contains(&DenormMode::Flush)) + 2 * usize::from(shader.info.splits_widths);
        let enabled = &rules.enabled[own_options][phase as usize];
        let found =
            Match { rule: 0, variables: [Src::NONE; MAX_VARIABLES], classes: [0; MAX_CLASSES], flags: Flags::empty() };
        Matcher { rules, phase, enabled, found, conditions: vec![], blocked: vec![] }
    }

    /// The first rule that matches an ALU instruction or a `vec`, whose operands have these opcodes.
    #[inline]
    pub fn find(
        &mut self,
        shader: &Shader,
        uses: &Uses,
        value: Value,
        operands: [Op; 3],
        only_required: bool,
    ) -> Option<&Match> {
        let (index, enabled) = (&self.rules.set.index, self.enabled);
        index.find(shader[value].op, operands, enabled, |variant| {
            variant.telltale.holds(shader, value) && self.accepts(shader, uses, value, variant, only_required)
        })?;
        Some(&self.found)
    }

    #[inline(never)]
    fn accepts(&mut self, shader: &Shader, uses: &Uses, value: Value, variant: &Variant, only_required: bool) -> bool {
        let (set, root) = (&*self.rules.set, shader.whole(value));
        let rule = &set.rules[variant.rule as usize];
        let (nodes, found, conditions) = (set.nodes_of(rule), &mut self.found, &mut self.conditions);
        conditions.clear();
        (found.rule, found.flags) = (variant.rule, Flags::empty());
        let mut search = Search { shader, nodes, swaps: variant.swaps, bound: 0, found, conditions };
        let has_shape = match self.phase {
            Phase::Vector => search.matches::<true>(rule.search.end - 1, root),
            _ => search.matches::<false>(rule.search.end - 1, root),
        };
        has_shape
            && (rule.required || !only_required)
            && (rule.guard.is_empty() || (0..root.lanes()).all(|lane| search.guard_holds(rule, lane)))
            && self.conditions.iter().all(|&(node, src)| {
                let Node { condition: Some(condition), kind, .. } = nodes[usize::from(node)] else { return true };
                let answer = answer(condition, shader, uses, src, kind, self.found.flags);
                self.blocked.extend((answer == Answer::NotWithTheseUses).then_some((value, condition, src)));
                answer == Answer::Yes
            })
            && !self.rules.is_disabled[variant.rule as usize]
    }
}

impl Search<'_> {
    fn constants(&self, src: Src) -> impl Iterator<Item = Option<Bits>> {
        src.scalars().map(|lane| self.shader.as_constant(self.shader.resolve(lane)))
    }

    /// After scalarization no pattern has a swizzle, and without `VECTORS` none is looked for.
    #[inline(always)]
    fn matches<const VECTORS: bool>(&mut self, at: u16, src: Src) -> bool {
        let (node, instr) = (&self.nodes[usize::from(at)], &self.shader[src.value()]);
        match node.width {
            Width::Fixed(bits) if bits != instr.bits => return false,
            Width::Fixed(_) => {}
            Width::Class(class) => self.found.classes[usize::from(class)] = instr.bits,
        }
        let fits = match node.term {
            Term::Operation { op, .. } => instr.op == op && self.matches_operation::<VECTORS>(node, src),
            Term::Variable { index, constant } => {
                let variable = &mut self.found.variables[usize::from(index)];
                let agrees = self.bound & 1 << index == 0 || *variable == src;
                (*variable, self.bound) = (src, self.bound | 1 << index);
                agrees
                    && (!constant || instr.op == Op::Const || VECTORS && self.constants(src).all(|lane| lane.is_some()))
            }
            _ if VECTORS => {
                node.literal(instr.bits).is_some_and(|literal| self.constants(src).all(|lane| lane == Some(literal)))
            }
            _ => instr.op == Op::Const && node.literal(instr.bits) == instr.as_constant(),
        };
        if fits && node.condition.is_some() {
            self.conditions.push((at, src));
        }
        fits
    }

    fn matches_operation<const VECTORS: bool>(&mut self, node: &Node, src: Src) -> bool {
        let Term::Operation { op, ref operands, arity, flags, swap } = node.term else { return false };
        let (instr, srcs) = (&self.shader[src.value()], self.shader.srcs(src.value()));
        let lanes = || src.scalars().map(|lane| lane.swizzle(0));
        let has_lanes = || {
            (node.swizzle_lanes == 0 || node.lanes().eq(lanes()))
                && (op != Op::Vec || src == self.shader.whole(src.value()))
        };
        if instr.flags.bits() & flags != 0 || srcs.len() != arity.into() || VECTORS && !has_lanes() {
            return false;
        }
        self.found.flags |= instr.flags & Flags::FLOAT;
        let swapped = usize::from(self.swaps & swap != 0);
        let keeps_operands =
            !VECTORS || op == Op::Vec || instr.lanes == 1 && (src.lanes() == 1 || op.is(Props::REDUCTION));
        operands.iter().take(srcs.len()).enumerate().all(|(i, &at)| {
            let operand = srcs[if i < 2 { i ^ swapped } else { i }];
            self.matches::<VECTORS>(at, if keeps_operands { operand } else { operand.select(lanes()) })
        })
    }

    fn guard_holds(&self, rule: &Rule, lane: usize) -> bool {
        let nothing = Bits::new(1, 1);
        let variable = |index: usize| {
            let src = self.found.variables[index];
            self.constants(src).nth(lane.min(src.lanes() - 1)).flatten().unwrap_or(nothing)
        };
        let first = usize::from(rule.guard.start);
        let mut values = SmallVec::<[Bits; 16]>::new();
        for node in &self.nodes[first..usize::from(rule.guard.end)] {
            let value = node.evaluate(nothing, &self.found.classes, variable, |operand| values[operand - first]);
            values.push(value);
        }
        values.last().is_none_or(|result| result.value != 0)
    }
}
