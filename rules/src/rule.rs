//! A checked rule.

use crate::Condition;
use rdnac_nir::Op;
use rdnac_nir::op::{Bits, Kind, Scalar, meaning};
use std::ops::Range;

pub const MAX_VARIABLES: usize = 24;
/// Widths that one rule may leave open.
pub const MAX_CLASSES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    /// Before scalarization.
    Vector,
    Main,
    /// Last, to shape the code for the target.
    Late,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    Fixed(u8),
    /// Whatever width the search finds for this class of nodes.
    Class(u8),
}

impl Width {
    #[inline]
    pub fn resolve(self, classes: &[u8]) -> u8 {
        match self {
            Width::Fixed(bits) => bits,
            Width::Class(class) => classes[usize::from(class)],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Term {
    Operation {
        op: Op,
        /// Indices among the rule's nodes, which are all lower than this one's.
        operands: [u16; 4],
        arity: u8,
        /// [`Flags`](rdnac_nir::Flags): those that a search refuses, or that a replacement adds.
        flags: u16,
        /// The bit of a [`Variant`](crate::Variant)'s `swaps` that exchanges the first two operands, or 0.
        swap: u8,
    },
    Variable {
        index: u8,
        constant: bool,
    },
    Integer(i64),
    /// The bits of a double.
    Real(u64),
    /// One of the [`TargetOptions`](crate::TargetOptions).
    Setting(u32),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Node {
    pub term: Term,
    pub width: Width,
    /// How its user reads it.
    pub kind: Kind,
    pub condition: Option<Condition>,
    pub swizzle: [u8; 4],
    pub swizzle_lanes: u8,
}

impl Node {
    /// A literal's value.
    #[inline]
    pub fn literal(&self, bits: u8) -> Option<Bits> {
        match self.term {
            Term::Integer(value) => Some(Bits::new(bits, value as u64)),
            Term::Real(value) if bits >= 16 => Some(Bits::from_f64(bits, f64::from_bits(value))),
            _ => None,
        }
    }

    /// The indices of its operands' nodes, in the order that a [`Variant`](crate::Variant) with these `swaps` wants.
    pub fn operands(&self, swaps: u8) -> impl Iterator<Item = u16> + use<> {
        let (mut operands, arity, swap) = match self.term {
            Term::Operation { operands, arity, swap, .. } => (operands, arity, swap),
            _ => Default::default(),
        };
        if swap & swaps != 0 {
            operands.swap(0, 1);
        }
        operands.into_iter().take(arity.into())
    }

    pub fn lanes(&self) -> impl Iterator<Item = usize> + Clone {
        self.swizzle[..self.swizzle_lanes.into()].iter().map(|&lane| lane.into())
    }

    /// The value of a scalar node, given those of the nodes before it. `like` makes constants.
    #[inline]
    pub fn evaluate<S: Scalar>(
        &self,
        like: S,
        classes: &[u8],
        variable: impl Fn(usize) -> S,
        node: impl Fn(usize) -> S,
    ) -> S {
        let bits = self.width.resolve(classes);
        match self.term {
            Term::Operation { op, operands, arity, .. } => {
                let operands = operands.map(|operand| if operand == u16::MAX { like } else { node(operand.into()) });
                meaning(op, bits, &operands[..arity.into()])
            }
            Term::Variable { index, .. } => variable(index.into()),
            _ => like.constant(bits, self.literal(bits).map_or(0, |literal| literal.value)),
        }
    }
}

/// Each part of a rule is a run of its nodes, in which operands come before their users and the root is last.
#[derive(Clone, PartialEq, Debug)]
pub struct Rule {
    /// Ranges of [`RuleSet::text`](crate::RuleSet::text).
    pub name: Range<u32>,
    pub file: Range<u32>,
    /// The rule, with families and `let` names expanded.
    pub source: Range<u32>,
    /// Its variables' names, separated by spaces.
    pub variables: Range<u32>,
    pub line: u32,
    pub phase: Phase,
    /// The backend cannot do without it.
    pub required: bool,
    /// A range of [`RuleSet::nodes`](crate::RuleSet::nodes). The four below count from its start.
    pub nodes: Range<u32>,
    pub search: Range<u16>,
    pub replace: Range<u16>,
    /// A Boolean over constants; empty without `when`.
    pub guard: Range<u16>,
    /// A Boolean over target options; empty without them.
    pub options: Range<u16>,
    /// How many commutative nodes may swap.
    pub swaps: u8,
}
