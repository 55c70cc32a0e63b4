//! What a rule claims of one input. It is written once, for numbers and for the solver's terms alike.

use crate::program::{Action, Assumption, Program, Step};
use rdnac_nir::op::{Kind, Scalar, is_defined, meaning};
use rdnac_nir::{Flags, Op};
use rdnac_rules::Condition;
use smallvec::SmallVec;

/// Every choice of signs is tried for this many zeros under `nsz`. Further ones keep their sign.
const MAX_FREE_ZEROS: usize = 6;

#[derive(Clone, Copy)]
pub struct Computed<S> {
    pub value: S,
    pub defined: S,
}

pub struct Outcome<S> {
    /// The conditions and the guard hold, and the search is defined.
    pub applies: S,
    pub replacement_is_defined: S,
    pub is_equal: S,
}

impl<S: Scalar> Outcome<S> {
    pub fn is_violated(&self) -> S {
        self.applies & !(self.replacement_is_defined & self.is_equal)
    }
}

pub struct Claim<'a, S> {
    pub program: &'a Program,
    /// The result of each step for the last input.
    pub steps: Vec<Computed<S>>,
    /// Where a zero may count as either sign, and that could change more than the sign of a zero at the root:
    /// a step, and one of its operands or else its result.
    free_zeros: Vec<(usize, Option<usize>)>,
    truth: S,
}

impl Assumption {
    pub fn holds_of<S: Scalar>(&self, value: S) -> S {
        self.condition.property(value, self.kind).unwrap_or_else(|| value.constant(1, 1))
    }
}

impl<'a, S: Scalar> Claim<'a, S> {
    /// `like` makes constants.
    pub fn new(program: &'a Program, like: S) -> Self {
        let mut free_zeros = vec![];
        for (at, step) in program.steps.iter().enumerate().filter(|(_, step)| step.refuses.contains(Flags::PRESERVE_SZ))
        {
            let Action::Apply(op, operands) = &step.action else { continue };
            if matches!(op, Op::Frcp | Op::Frsq | Op::Fdiv | Op::PackHalf | Op::PackHalfRtz) {
                free_zeros.extend((0..operands.len()).map(|operand| (at, Some(operand))));
            }
            if step.is_float && !program.search.contains(&at) {
                free_zeros.push((at, None));
            }
        }
        free_zeros.truncate(MAX_FREE_ZEROS);
        Claim { program, steps: vec![], free_zeros, truth: like.constant(1, 1) }
    }

    pub fn evaluate(&mut self, inputs: &[S]) -> Outcome<S> {
        let (program, truth) = (self.program, self.truth);
        let mut other_results = vec![];
        for flips in 1..1 << self.free_zeros.len() {
            self.run(program.search_steps, inputs, flips);
            other_results.push(program.search.iter().map(|&step| self.steps[step].value).collect::<Vec<S>>());
        }
        self.run(program.steps.len(), inputs, 0);

        let all = |steps: &[usize], part: fn(Computed<S>) -> S| {
            steps.iter().fold(truth, |all, &at| all & part(self.steps[at]))
        };
        let assumed = program.assumptions.iter().fold(truth, |all, assumption| {
            let lanes = assumption.steps.iter().map(|&step| assumption.holds_of(self.steps[step].value));
            let some_lane_will_do = assumption.condition == Condition::IsAnyCompNan;
            all & lanes.reduce(|a, b| if some_lane_will_do { a | b } else { a & b }).unwrap_or(truth)
        });
        let matches = |result: &dyn Fn(usize) -> S| {
            (0..program.search.len()).fold(truth, |all, lane| {
                let replacement = self.steps[program.replacement[lane]].value;
                all & same_result(&program.steps[program.search[lane]], result(lane), replacement)
            })
        };
        let is_equal = matches(&|lane| self.steps[program.search[lane]].value);
        Outcome {
            applies: assumed & all(&program.guard, |step| step.value) & all(&program.search, |step| step.defined),
            replacement_is_defined: all(&program.replacement, |step| step.defined),
            is_equal: other_results.iter().fold(is_equal, |any, result| any | matches(&|lane| result[lane])),
        }
    }

    /// Computes the first `count` steps. `flips` has a bit for each of the free zeros.
    fn run(&mut self, count: usize, inputs: &[S], flips: u32) {
        self.steps.clear();
        for (at, step) in self.program.steps[..count].iter().enumerate() {
            let signed = |operand: Option<usize>, value: S| {
                let free = self.free_zeros.iter().position(|&free| free == (at, operand));
                let is_flipped = free.is_some_and(|bit| flips >> bit & 1 != 0);
                if is_flipped { value.fabs().is_zero().select(value.fneg(), value) } else { value }
            };
            let mut computed = match &step.action {
                &Action::Input(input) => Computed { value: inputs[input], defined: self.truth },
                Action::Constant(bits) => {
                    Computed { value: self.truth.constant(bits.width, bits.value), defined: self.truth }
                }
                Action::Apply(op, operands) => {
                    let srcs =
                        operands.iter().enumerate().map(|(i, &operand)| signed(Some(i), self.steps[operand].value));
                    self.apply(step, *op, operands, srcs.collect())
                }
            };
            computed.value = signed(None, computed.value);
            self.steps.push(computed);
        }
    }

    fn apply(&self, step: &Step, op: Op, operands: &[usize], srcs: SmallVec<[S; 4]>) -> Computed<S> {
        let is_float = |kind: Kind| kind == Kind::Float || (kind == Kind::Any && step.is_float);
        let floats =
            || srcs.iter().zip(op.info().inputs).filter(|(_, input)| is_float(input.kind)).map(|(&src, _)| src);
        // A replacement can ask for a float of a width that only integers have.
        if (step.is_float && step.width < 16) || floats().any(|src| src.width() < 16) {
            return Computed { value: self.truth.constant(step.width, 0), defined: !self.truth };
        }
        let value = meaning(op, step.width, &srcs);
        let operand_is_defined = |i: usize| self.steps[operands[i]].defined;
        let mut defined = match op {
            Op::Bcsel => operand_is_defined(0) & srcs[0].select(operand_is_defined(1), operand_is_defined(2)),
            _ => {
                (0..srcs.len()).fold(is_defined(op, &srcs).unwrap_or(self.truth), |all, i| all & operand_is_defined(i))
            }
        };
        if step.refuses.intersects(Flags::PRESERVE_NAN | Flags::PRESERVE_INF) {
            for float in floats().chain(step.is_float.then_some(value)) {
                if step.refuses.contains(Flags::PRESERVE_NAN) {
                    defined = defined & !float.is_nan();
                }
                if step.refuses.contains(Flags::PRESERVE_INF) {
                    defined = defined & !float.fabs().equals(float.float(f64::INFINITY));
                }
            }
        }
        if let Some(promise @ (Condition::NoSignedWrap | Condition::NoUnsignedWrap)) = step.condition {
            defined = defined & fits(op, &srcs, value, promise == Condition::NoSignedWrap).unwrap_or(self.truth);
        }
        Computed { value, defined }
    }
}

/// Whether an operation did not overflow, if it is one that can.
fn fits<S: Scalar>(op: Op, srcs: &[S], result: S, signed: bool) -> Option<S> {
    let less = |a: S, b: S| if signed { a.slt(b) } else { a.ult(b) };
    let (zero, top_bit) = (result.int(0), result.int(i64::from(result.width()) - 1));
    Some(match (op, srcs) {
        (Op::Iadd, &[a, b]) => less(result, a).equals(less(b, zero)),
        (Op::Isub, &[a, b]) => less(a, result).equals(less(b, zero)),
        (Op::Ineg, &[a]) => less(zero, result).equals(less(a, zero)),
        (Op::Imul, &[a, b]) => {
            a.mul_high(b, signed).equals(if signed { result.shift_right(top_bit, true) } else { zero })
        }
        (Op::Ishl, &[a, b]) => meaning(if signed { Op::Ishr } else { Op::Ushr }, a.width(), &[result, b]).equals(a),
        _ => return None,
    })
}

/// Whether the users of the search's root could not tell two results apart.
fn same_result<S: Scalar>(root: &Step, a: S, b: S) -> S {
    match root.condition {
        Some(Condition::OnlyLower8BitsUsed) => ((a ^ b) & a.int(0xff)).is_zero(),
        Some(Condition::OnlyLower16BitsUsed) => ((a ^ b) & a.int(0xffff)).is_zero(),
        _ if !root.is_float => a.equals(b),
        _ if root.refuses.contains(Flags::PRESERVE_SZ) => a.equals(b) | a.feq(b) | (a.is_nan() & b.is_nan()),
        _ => a.equals(b) | (a.is_nan() & b.is_nan()),
    }
}
