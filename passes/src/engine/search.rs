//! Matches a rule's search against an instruction. A failed match changes nothing.

use super::Rules;
use super::conditions::{Answer, answer};
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{DenormMode, Flags, Op, Shader, Src, Value};
use rdnac_rules::{Condition, MAX_CLASSES, MAX_VARIABLES, Node, Phase, Rule, Term, Width};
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
        Matcher { rules, enabled, found, conditions: vec![], blocked: vec![] }
    }

    /// The first rule that matches an ALU instruction or a `vec`.
    #[inline]
    pub fn find(&mut self, shader: &Shader, uses: &Uses, value: Value, only_required: bool) -> Option<&Match> {
        let (set, srcs) = (&*self.rules.set, shader.srcs(value));
        let op_of = |i: usize| srcs.get(i).map_or(Op::Undef, |&src| shader.op(src));
        let variant = set.index.find(shader[value].op, [op_of(0), op_of(1), op_of(2)], self.enabled, |variant| {
            let rule = &set.rules[variant.rule as usize];
            let (nodes, found, conditions) = (set.nodes_of(rule), &mut self.found, &mut self.conditions);
            conditions.clear();
            found.flags = Flags::empty();
            let mut search = Search { shader, nodes, swaps: variant.swaps, bound: 0, found, conditions };
            let has_shape = (rule.required || !only_required)
                && search.matches(rule.search.end - 1, shader.whole(value))
                && (rule.guard.is_empty() || (0..shader[value].lanes()).all(|lane| search.guard_holds(rule, lane)));
            has_shape
                && self.conditions.iter().all(|&(node, src)| {
                    let Node { condition: Some(condition), kind, .. } = nodes[usize::from(node)] else { return true };
                    let answer = answer(condition, shader, uses, src, kind, self.found.flags);
                    self.blocked.extend((answer == Answer::NotWithTheseUses).then_some((value, condition, src)));
                    answer == Answer::Yes
                })
                && !self.rules.is_disabled[variant.rule as usize]
        })?;
        self.found.rule = variant.rule;
        Some(&self.found)
    }
}

impl Search<'_> {
    fn constants(&self, src: Src) -> impl Iterator<Item = Option<Bits>> {
        src.scalars().map(|lane| self.shader.as_constant(self.shader.resolve(lane)))
    }

    fn matches(&mut self, at: u16, src: Src) -> bool {
        let (shader, node) = (self.shader, &self.nodes[usize::from(at)]);
        let instr = &shader[src.value()];
        match node.width {
            Width::Fixed(bits) if bits != instr.bits => return false,
            Width::Fixed(_) => {}
            Width::Class(class) => self.found.classes[usize::from(class)] = instr.bits,
        }
        let fits = match node.term {
            Term::Operation { op, operands, arity, flags, swap } => {
                let srcs = shader.srcs(src.value());
                let is_named_lane =
                    node.swizzle_lanes == 0 || node.lanes().eq(src.scalars().map(|lane| lane.swizzle(0)));
                if instr.op != op || instr.flags.bits() & flags != 0 || srcs.len() != arity.into() || !is_named_lane {
                    return false;
                }
                self.found.flags |= instr.flags & Flags::FLOAT;
                let swapped = usize::from(self.swaps & swap != 0);
                let keeps_operands = instr.lanes == 1 && (src.lanes() == 1 || op.is(Props::REDUCTION));
                (op != Op::Vec || src == shader.whole(src.value()))
                    && (0..srcs.len()).all(|i| {
                        let operand = srcs[if i < 2 { i ^ swapped } else { i }];
                        let lanes = src.scalars().map(|lane| lane.swizzle(0));
                        self.matches(
                            operands[i],
                            if keeps_operands || op == Op::Vec { operand } else { operand.select(lanes) },
                        )
                    })
            }
            Term::Variable { index, constant } => {
                let variable = &mut self.found.variables[usize::from(index)];
                let agrees = self.bound & 1 << index == 0 || *variable == src;
                (*variable, self.bound) = (src, self.bound | 1 << index);
                agrees && (!constant || instr.op == Op::Const || self.constants(src).all(|lane| lane.is_some()))
            }
            _ => {
                let literal = node.literal(instr.bits);
                literal.is_some() && self.constants(src).all(|lane| lane == literal)
            }
        };
        if fits && node.condition.is_some() {
            self.conditions.push((at, src));
        }
        fits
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
