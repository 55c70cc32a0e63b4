//! Asks z3 for an input that breaks a rule.

#[cfg(test)]
mod agreement;
mod float;
mod solver;
mod symbol;
mod terms;

pub use solver::{Answer, Solver, solver_is_installed};

use crate::claim::Claim;
use crate::program::Program;
use itertools::Itertools;
use rdnac_nir::Op;
use rdnac_nir::op::{Bits, Scalar};
use rdnac_rules::Condition;
use terms::{Precision, Terms};

/// A query is split into at most this many cases.
const MAX_CASES: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// An input on which the rule is wrong.
    Violation,
    /// Any input that the rule applies to.
    Witness,
}

pub fn solve(solver: &mut Solver, program: &Program, goal: Goal) -> Answer {
    // Most rules only move a hard operation around, and hold whatever it computes.
    if goal == Goal::Violation {
        let is_polynomial = |(op, _)| matches!(op, Op::Iadd | Op::Isub | Op::Ineg | Op::Imul | Op::Ishl);
        let terms = Terms::new(Precision::Abstract, program.searched_operations().all(is_polynomial));
        let formula = formula(&terms, program, goal);
        if terms.is_abstracted() && solver.check(&terms, formula) == Answer::Impossible {
            return Answer::Impossible;
        }
    }
    let terms = Terms::new(Precision::Exact, false);
    solver.check(&terms, formula(&terms, program, goal))
}

/// The goal, as one alternative for each value of the inputs that have few. As constants these fold away, which
/// turns a select into one of its arms and a division into a shift.
fn formula<'a>(terms: &'a Terms, program: &Program, goal: Goal) -> symbol::Symbol<'a> {
    let inputs = (0..program.inputs.len()).map(|input| terms.input(program.input_width(input))).collect_vec();
    let mut cases = 1;
    let choices = inputs.iter().enumerate().map(|(index, &input)| {
        let values = few_values(program, index).filter(|values| cases * values.len() <= MAX_CASES);
        cases *= values.as_ref().map_or(1, Vec::len);
        values.map_or(vec![input], |values| values.into_iter().map(|value| terms.constant(value)).collect())
    });
    let never = terms.constant(Bits::new(1, 0));
    let mut claim = Claim::new(program, never);
    choices.collect_vec().into_iter().multi_cartesian_product().fold(never, |any, case| {
        let outcome = claim.evaluate(&case);
        let wanted = if goal == Goal::Violation { outcome.is_violated() } else { outcome.applies };
        any | inputs.iter().zip(case).fold(wanted, |all, (input, value)| all & input.equals(value))
    })
}

/// A short list that holds every value an input may have.
fn few_values(program: &Program, input: usize) -> Option<Vec<Bits>> {
    let width = program.input_width(input);
    if width == 1 {
        return Some(vec![Bits::new(1, 0), Bits::new(1, 1)]);
    }
    program.assumptions_on(input).find_map(|assumption| {
        let from_power: fn(u64) -> u64 = match assumption.condition {
            Condition::IsPosPowerOfTwo => |power| power,
            Condition::IsNegPowerOfTwo => u64::wrapping_neg,
            Condition::IsConstBitmask => |power| power - 1,
            _ => return None,
        };
        Some((0..width).map(|exponent| Bits::new(width, from_power(1 << exponent))).collect())
    })
}
