//! What is demanded of an inexact rule: that rounding explains the difference between its sides.
//!
//! Each step gets a bound on its error: its own rounding, plus how far its result moves when its operands move by
//! their errors. Cancellation thus keeps the large error of what cancelled, and a wrong constant has no excuse.

use crate::claim::Claim;
use crate::program::{Action, Program};
use rdnac_nir::op::{Bits, Kind, meaning};
use rdnac_nir::{Flags, Op};
use smallvec::SmallVec;

/// Whether the rule is marked `~` or `contract` on a float operation.
pub fn is_marked_inexact(program: &Program) -> bool {
    program.searched_operations().any(|(op, refuses)| op.info().is_float() && refuses.intersects(Flags::EXACT))
}

/// Whether the rule replaces an operation that the graphics APIs do not ask to be rounded correctly.
pub fn has_leeway(program: &Program) -> bool {
    let is_sum_of_products = [Op::Fmul, Op::Fadd].iter().all(|&op| program.searched_operations().any(|it| it.0 == op));
    is_sum_of_products
        || program.searched_operations().any(|(op, _)| {
            use Op::*;
            is_compound(op) || matches!(op, Fdiv | Ffma | Ffract | Frcp | Frsq | Fsqrt | Fexp2 | Flog2 | Fsin | Fcos)
        })
}

/// It rounds more than once, which has the effect of errors in its operands.
fn is_compound(op: Op) -> bool {
    matches!(op, Op::Flrp | Op::Fmod | Op::Frem | Op::Fpow)
}

fn never_rounds(op: Op) -> bool {
    use Op::*;
    op.info().output.kind != Kind::Float
        || matches!(op, Fneg | Fabs | Fsat | Fsign | Fcanonicalize | Fmin | Fmax | B2f)
        || matches!(op, Ffloor | Fceil | Ftrunc | FroundEven)
}

/// Inputs are moderate from 2 to the minus this power up to 2 to this power.
pub fn moderate_exponent(width: u8) -> i32 {
    if width == 16 { 6 } else { 12 }
}

fn is_moderate(value: Bits) -> bool {
    let (magnitude, limit) = (value.to_f64().abs(), 2f64.powi(moderate_exponent(value.width)));
    magnitude == 0.0 || (limit.recip()..=limit).contains(&magnitude)
}

/// The error allowed to one rounding: a share of the result, plus what underflow can lose.
fn rounding_error(value: Bits) -> f64 {
    let (share, floor) = match value.width {
        16 => (-8, -24),
        32 => (-18, -126),
        _ => (-40, -1022),
    };
    value.to_f64().abs() * 2f64.powi(share) + 2f64.powi(floor)
}

/// Whether the sides of the last evaluation are close, or `None` for an input of which nothing is demanded.
pub fn agrees(claim: &Claim<Bits>) -> Option<bool> {
    let program = claim.program;
    let value = |step: usize| claim.steps[step].value;
    let mut errors: Vec<f64> = vec![];
    for (at, step) in program.steps.iter().enumerate() {
        errors.push(match &step.action {
            Action::Input(_) if step.is_float && !is_moderate(value(at)) => return None,
            Action::Apply(op, operands) => {
                let srcs: Operands = operands.iter().map(|&operand| (value(operand), errors[operand])).collect();
                if step.is_float && !value(at).to_f64().is_finite() {
                    if at < program.search_steps || overflows(*op, &srcs) {
                        return None;
                    }
                    0.0
                } else {
                    error(*op, srcs, value(at), step.is_float)?
                }
            }
            _ => 0.0,
        });
    }
    Some(program.search.iter().zip(&program.replacement).all(|(&a, &b)| {
        let distance = (value(a).to_f64() - value(b).to_f64()).abs();
        value(a) == value(b) || (program.steps[a].is_float && distance <= errors[a] + errors[b])
    }))
}

/// Each with its error.
type Operands = SmallVec<[(Bits, f64); 4]>;

/// Whether an operation whose result is not finite would have a finite one in doubles.
fn overflows(op: Op, srcs: &Operands) -> bool {
    let widen = |(&(src, _), input): (&(Bits, f64), &rdnac_nir::op::Type)| {
        if input.kind == Kind::Float { Bits::from_f64(64, src.to_f64()) } else { src }
    };
    let wide: SmallVec<[Bits; 4]> = srcs.iter().zip(op.info().inputs).map(widen).collect();
    let could_round = !never_rounds(op) && op.info().output.bits.is_none();
    could_round && meaning(op, 64, &wide).to_f64().is_finite()
}

/// `None` if the operands' errors could change a result that is not a float, or make a float one not finite.
fn error(op: Op, mut srcs: Operands, result: Bits, is_float: bool) -> Option<f64> {
    if is_compound(op) {
        srcs.iter_mut().filter(|(src, _)| src.to_f64() != 0.0).for_each(|(src, error)| *error += rounding_error(*src));
    }
    let mut worst = 0f64;
    for corner in 0..1 << srcs.len() {
        let nudge = |(i, &(src, error)): (usize, &(Bits, f64))| {
            let offset = if corner >> i & 1 == 0 { error } else { -error };
            if error == 0.0 { src } else { Bits::from_f64(src.width, src.to_f64() + offset) }
        };
        let moved = meaning(op, result.width, &srcs.iter().enumerate().map(nudge).collect::<SmallVec<[Bits; 4]>>());
        if moved != result {
            let distance = (moved.to_f64() - result.to_f64()).abs();
            if !is_float || !distance.is_finite() {
                return None;
            }
            worst = worst.max(distance);
        }
    }
    // An equality can hold in the middle of an interval and at neither end.
    if let (Op::Feq | Op::Fneu | Op::Fneo, &[(a, a_error), (b, b_error)]) = (op, &srcs[..])
        && (a.to_f64() - b.to_f64()).abs() < a_error + b_error
    {
        return None;
    }
    Some(worst + if never_rounds(op) { 0.0 } else { rounding_error(result) })
}
