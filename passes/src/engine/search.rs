//! Matches a rule's search against an instruction. A failed match changes nothing.

use super::{Facts, Firings, Rules};
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{DenormMode, Flags, Op, Shader, Src, Value};
use rdnac_rules::{MAX_CLASSES, MAX_VARIABLES, Node, Phase, Rule, Term, Width};
use smallvec::SmallVec;

pub struct Match {
    pub rule: u32,
    pub variables: [Src; MAX_VARIABLES],
    /// The width of each class.
    pub classes: [u8; MAX_CLASSES],
    /// The float restrictions of everything matched, which the replacement inherits.
    pub flags: Flags,
}

struct Search<'a> {
    shader: &'a Shader,
    facts: &'a Facts,
    nodes: &'a [Node],
    swaps: u8,
    /// A bit for each variable.
    bound: u32,
    found: Match,
}

impl Rules {
    /// The first rule that matches an ALU instruction or a `vec`.
    #[inline]
    pub(crate) fn find(&self, phase: Phase, shader: &Shader, facts: &Facts, value: Value, firings: &Firings) -> Option<Match> {
        let srcs = shader.srcs(value);
        let operands = [0, 1, 2].map(|i| srcs.get(i).map_or(Op::Undef, |&src| shader.op(src)));
        let enabled = &self.enabled[usize::from(shader.info.denorms.contains(&DenormMode::Flush))][phase as usize];
        let mut candidates = self.set.index.candidates(shader[value].op, operands, enabled).peekable();
        candidates.peek()?;
        let only_required = firings.limit.is_some_and(|limit| firings.rules.len() >= limit);
        let found = Match { rule: 0, variables: [Src::NONE; MAX_VARIABLES], classes: [0; MAX_CLASSES], flags: Flags::empty() };
        let mut search = Search { shader, facts, nodes: &[], swaps: 0, bound: 0, found };
        for variant in candidates {
            let rule = &self.set.rules[variant.rule as usize];
            (search.nodes, search.swaps, search.bound) = (self.set.nodes_of(rule), variant.swaps, 0);
            (search.found.rule, search.found.flags) = (variant.rule, Flags::empty());
            if search.matches(rule.search.end - 1, shader.whole(value))
                && (rule.required || !only_required)
                && (0..shader[value].lanes()).all(|lane| search.guard_holds(rule, lane))
            {
                return Some(search.found);
            }
        }
        None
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
                let is_named_lane = node.swizzle_lanes == 0 || node.lanes().eq(src.scalars().map(|lane| lane.swizzle(0)));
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
                        self.matches(operands[i], if keeps_operands || op == Op::Vec { operand } else { operand.select(lanes) })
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
        fits && node.condition.is_none_or(|condition| self.facts.holds(condition, shader, src, node.kind, self.found.flags))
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
