//! The combinations of widths at which a rule can match.

use itertools::Itertools;
use rdnac_nir::Op;
use rdnac_nir::op::Kind;
use rdnac_rules::{Node, Term, Width};

/// A rule with more combinations is checked at a sample of them, and is never proved.
const MAX_COMBINATIONS: usize = 1024;

pub struct Combinations {
    /// The width of each class, with narrow combinations first.
    pub all: Vec<Vec<u8>>,
    pub is_complete: bool,
}

/// The narrowest value that an operation reads or makes as an unsized value of this kind.
fn narrowest(op: Op, kind: Kind) -> u8 {
    let op = op.reduction().map_or(op, |(_, each, _)| each);
    match kind {
        Kind::Float => 16,
        Kind::Int if !matches!(op, Op::Inot | Op::Iand | Op::Ior | Op::Ixor | Op::Ieq | Op::Ine) => 8,
        _ => 1,
    }
}

/// `search` is the first part of a rule's nodes.
pub fn combinations(search: &[Node]) -> Combinations {
    let mut choices: Vec<Vec<u8>> = vec![];
    let mut at_least = |node: &Node, bits: u8| {
        if let Width::Class(class) = node.width {
            choices.resize(choices.len().max(usize::from(class) + 1), vec![1, 8, 16, 32, 64]);
            choices[usize::from(class)].retain(|&width| width >= bits);
        }
    };
    for node in search {
        let is_float = matches!(node.term, Term::Real(_)) || node.condition.is_some_and(|it| it.is_float());
        at_least(node, if is_float { 16 } else { 1 });
        if let Term::Operation { op, operands, .. } = node.term {
            at_least(node, narrowest(op, op.info().output.kind));
            for (&operand, input) in operands.iter().zip(op.info().inputs) {
                at_least(&search[usize::from(operand)], narrowest(op, input.kind));
            }
        }
    }
    let is_complete = choices.iter().map(|widths| widths.len() as u64).product::<u64>() <= MAX_COMBINATIONS as u64;
    let mut all: Vec<Vec<u8>> = if is_complete {
        choices.into_iter().multi_cartesian_product().collect()
    } else {
        let mut random = fastrand::Rng::with_seed(0);
        let mut draw = || choices.iter().map(|widths| widths[random.usize(..widths.len())]).collect();
        (0..MAX_COMBINATIONS).map(|_| draw()).collect()
    };
    all.sort_by_key(|widths| widths.iter().map(|&width| u32::from(width)).sum::<u32>());
    Combinations { all, is_complete }
}
