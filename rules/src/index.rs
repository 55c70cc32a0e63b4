//! Finds the rules that could match an instruction, from its opcode and its operands' opcodes.
//!
//! Each operand order of each rule is a [`Variant`], so matching never backtracks. The discrimination tree over
//! variants is two levels deep, and is stored as bit sets: the root selects a range of variants, and each operand
//! masks it.

use crate::{RuleSet, Term};
use rdnac_nir::Op;
use std::borrow::Cow;

/// Operands that the index looks at.
const OPERANDS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub rule: u32,
    pub swaps: u8,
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
            match set.nodes_of(rule)[usize::from(rule.search.end - 1)].term {
                Term::Operation { op, mut operands, swap, .. } => {
                    if swap & variant.swaps != 0 {
                        operands.swap(0, 1);
                    }
                    (op, operands.map(|operand| set.nodes_of(rule).get(usize::from(operand))))
                }
                _ => unreachable!("a search is an operation"),
            }
        };
        let orders = |(index, rule): (u32, &crate::Rule)| (0..1u16 << rule.swaps).map(move |swaps| Variant { rule: index, swaps: swaps as u8 });
        let mut variants: Vec<Variant> = (0..).zip(set.rules.iter()).flat_map(orders).collect();
        variants.sort_by_key(|variant| root(variant).0);
        let roots = (0..=Op::ALL.len()).map(|op| variants.partition_point(|variant| (root(variant).0 as usize) < op) as u32);

        let mut masks = vec![0; variants.len().div_ceil(64) * OPERANDS * Op::ALL.len()];
        for (i, variant) in variants.iter().enumerate() {
            for (position, operand) in root(variant).1.iter().take(OPERANDS).enumerate() {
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

    /// The variants, among the `enabled` ones, that fit these opcodes, in the order in which to try them.
    #[inline]
    pub fn candidates(&self, root: Op, operands: [Op; OPERANDS], enabled: &[u64]) -> impl Iterator<Item = Variant> {
        let (first, end) = (self.roots[root as usize] as usize, self.roots[root as usize + 1] as usize);
        (first / 64..end.div_ceil(64)).flat_map(move |word| {
            let below = |limit: usize| u64::MAX.checked_shl(limit.saturating_sub(64 * word) as u32).map_or(u64::MAX, |above| !above);
            let mut fits = enabled[word] & below(end) & !below(first);
            for (position, op) in operands.into_iter().enumerate() {
                fits &= self.masks[mask_position(word, position, op)];
            }
            std::iter::from_fn(move || {
                let bit = (fits != 0).then(|| fits.trailing_zeros() as usize)?;
                fits &= fits - 1;
                Some(self.variants[64 * word + bit])
            })
        })
    }
}
