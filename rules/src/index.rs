//! Finds the rules that could match an instruction, from its opcode and its operands' opcodes.
//!
//! Each operand order of each rule is a [`Variant`], so matching never backtracks. The discrimination tree over
//! variants is two levels deep, and is stored as bit sets: the root selects a range of variants, and each operand
//! masks it.

use crate::{Phase, RuleSet, Telltale, Term};
use rdnac_nir::Op;
use std::borrow::Cow;

/// Operands that the index looks at.
const OPERANDS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub rule: u32,
    pub swaps: u8,
    pub telltale: Telltale,
}

#[derive(Clone, Default)]
pub struct Index {
    /// By root opcode, then in the order of the rules.
    pub variants: Cow<'static, [Variant]>,
    /// The first variant of each opcode, and then their count.
    pub roots: Cow<'static, [u32]>,
    /// For each 64 variants, operand position and opcode: the variants that accept that opcode there.
    pub masks: Cow<'static, [u64]>,
}

fn mask_position(word: usize, operand: usize, op: Op) -> usize {
    (word * OPERANDS + operand) * Op::ALL.len() + op as usize
}

impl Index {
    pub(crate) fn new(set: &RuleSet) -> Index {
        let root = |variant: &Variant| {
            let rule = &set.rules[variant.rule as usize];
            let (nodes, at) = (set.nodes_of(rule), usize::from(rule.search.end - 1));
            let Term::Operation { op, .. } = nodes[at].term else { unreachable!("a search is an operation") };
            let mut operands = nodes[at].operands(variant.swaps).map(|operand| &nodes[usize::from(operand)]);
            (op, [(); OPERANDS].map(|()| operands.next()))
        };
        let orders = |(index, rule): (u32, &crate::Rule)| {
            let (nodes, at, is_scalar) =
                (set.nodes_of(rule), usize::from(rule.search.end - 1), rule.phase != Phase::Vector);
            (0..1u16 << rule.swaps).map(|swaps| swaps as u8).map(move |swaps| {
                let telltale = if is_scalar { Telltale::new(nodes, &nodes[at], swaps) } else { Telltale::Nothing };
                Variant { rule: index, swaps, telltale }
            })
        };
        let mut variants: Vec<Variant> = (0..).zip(set.rules.iter()).flat_map(orders).collect();
        variants.sort_by_key(|variant| root(variant).0);
        let roots =
            (0..=Op::ALL.len()).map(|op| variants.partition_point(|variant| (root(variant).0 as usize) < op) as u32);

        let mut masks = vec![0; variants.len().div_ceil(64) * OPERANDS * Op::ALL.len()];
        for (i, variant) in variants.iter().enumerate() {
            for (position, operand) in root(variant).1.iter().enumerate() {
                let accepted = match operand.map(|node| &node.term) {
                    Some(Term::Operation { op, .. }) => std::slice::from_ref(op),
                    None | Some(Term::Variable { constant: false, .. }) => Op::ALL,
                    _ => &[Op::Const, Op::Vec],
                };
                for &op in accepted {
                    masks[mask_position(i / 64, position, op)] |= 1 << (i % 64);
                }
            }
        }
        Index { roots: roots.collect(), variants: variants.into(), masks: masks.into() }
    }

    /// The first variant, among the `enabled` ones that fit these opcodes, that `accepts` takes.
    #[inline]
    pub fn find(
        &self,
        root: Op,
        operands: [Op; OPERANDS],
        enabled: &[u64],
        mut accepts: impl FnMut(&Variant) -> bool,
    ) -> Option<&Variant> {
        let (mut next, end) = (self.roots[root as usize] as usize, self.roots[root as usize + 1] as usize);
        while next < end {
            let word = next / 64;
            let mut fits = enabled[word] & u64::MAX << (next % 64) & u64::MAX >> (64 * word + 64).saturating_sub(end);
            for (position, op) in operands.into_iter().enumerate() {
                fits &= self.masks[mask_position(word, position, op)];
            }
            while fits != 0 {
                let variant = &self.variants[64 * word + fits.trailing_zeros() as usize];
                if accepts(variant) {
                    return Some(variant);
                }
                fits &= fits - 1;
            }
            next = 64 * word + 64;
        }
        None
    }
}
