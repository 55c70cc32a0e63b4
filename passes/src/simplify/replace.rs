//! Builds a rule's replacement.

use super::Simplifier;
use crate::engine::Match;
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{Flags, Instr, Op, Src, Value};
use rdnac_rules::Term;
use smallvec::SmallVec;

/// Bounds on the rewrites that one instruction may set off.
const MAX_DEPTH: usize = 100;
const MAX_REWRITES: usize = 20_000;

/// The rewrites under way.
#[derive(Default)]
pub struct Chain {
    depth: usize,
    first_firing: usize,
}

impl Simplifier<'_> {
    /// Makes `value` a copy of `src`, and moves its uses there.
    pub(super) fn replace(&mut self, value: Value, src: Src) {
        self.uses.inherit(value, src.value());
        self.release(value);
        self.shader.replace(value, src);
    }

    /// Forgets the uses that `value` makes, and those of operands that only it kept alive.
    fn release(&mut self, value: Value) {
        let mut next = Some(value);
        while let Some(value) = next {
            for operand in self.shader.srcs(value).iter().map(|src| src.value()) {
                if self.uses.remove(operand) && self.shader[operand].op.is(Props::ALU) {
                    self.released.push(operand);
                }
            }
            next = self.released.pop();
        }
    }

    /// Creates an instruction and simplifies it. If it stands for `heir_of`, it takes over that value's uses.
    #[inline]
    pub(super) fn build(&mut self, instr: Instr, srcs: &[Src], heir_of: Option<Value>) -> Src {
        let value = self.shader.add(instr, srcs);
        self.uses.add(self.shader, value);
        if let Some(old) = heir_of {
            self.uses.inherit(old, value);
        }
        self.visit(value);
        self.shader.resolve(self.shader.whole(value))
    }

    /// Says whether it did.
    pub(super) fn apply(&mut self, value: Value, found: &Match) -> bool {
        if self.runaway.is_some() {
            return false;
        }
        if self.chain.depth == 0 {
            self.chain.first_firing = self.firings.rules.len();
        }
        self.firings.rules.push(found.rule);
        self.chain.depth += 1;
        if self.chain.depth > MAX_DEPTH || self.firings.rules.len() - self.chain.first_firing > MAX_REWRITES {
            self.runaway = Some(self.cycle((self.chain.first_firing + self.firings.rules.len()) / 2));
            return false;
        }
        let (root, rule) = (self.shader[value], &self.rules.set.rules[found.rule as usize]);
        let first = usize::from(rule.replace.start);
        let nodes = &self.rules.set.nodes_of(rule)[first..usize::from(rule.replace.end)];
        let mut built = SmallVec::<[Src; 16]>::new();
        for node in nodes {
            let bits = node.width.resolve(&found.classes);
            let src = match node.term {
                Term::Variable { index, .. } => found.variables[usize::from(index)],
                Term::Operation { op, operands, arity, flags, .. } => {
                    let mut room = [Src::NONE; 4];
                    let srcs = &mut room[..arity.into()];
                    srcs.iter_mut().zip(operands).for_each(|(src, i)| *src = built[usize::from(i) - first]);
                    let widest = srcs.iter().map(|src| src.lanes()).max().unwrap_or(1);
                    let (lanes, operand_lanes) = match op.reduction() {
                        Some((operand_lanes, ..)) => (1, operand_lanes),
                        None if op == Op::Vec => (srcs.len(), 1),
                        None => (widest, widest),
                    };
                    srcs.iter_mut().for_each(|src| *src = src.splat(operand_lanes));
                    let mut instr =
                        Instr::new(op, bits, lanes).with_flags(found.flags | Flags::from_bits_retain(flags));
                    instr.line = root.line;
                    let is_root = built.len() + 1 == nodes.len() && node.swizzle_lanes == 0;
                    self.build(instr, srcs, is_root.then_some(value))
                }
                _ => self.shader.constant(node.literal(bits).unwrap_or(Bits::new(bits, 0))),
            };
            built.push(if node.swizzle_lanes > 0 { src.select(node.lanes()) } else { src });
        }
        let result = built[built.len() - 1].splat(root.lanes());
        if !matches!(nodes[nodes.len() - 1].term, Term::Operation { .. }) {
            self.uses.inherit(value, result.value());
        }
        self.release(value);
        self.shader.replace(value, result);
        self.chain.depth -= 1;
        true
    }
}
