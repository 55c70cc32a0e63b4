//! Decides one rule: tests it, then proves what the tests left open.

use crate::claim::Claim;
use crate::inputs::{self, Inputs};
use crate::program::Program;
use crate::smt::{self, Answer, Goal, Solver};
use crate::{CounterExample, Mode, Options, Report, Value, Verdict, tolerance, widths};
use rdnac_nir::op::Bits;
use rdnac_rules::{Rule, RuleSet};

/// How many inputs a test may try at one combination of widths.
#[derive(Clone, Copy)]
struct Budget {
    /// If there are at most this many, it tries them all.
    exhaustive: u64,
    sampled: u64,
}

const QUICK: Budget = Budget { exhaustive: 1 << 10, sampled: 1 << 11 };
const THOROUGH: Budget = Budget { exhaustive: 1 << 17, sampled: 1 << 15 };
/// A rule with more combinations of widths than this shares the budget of this many among them.
const FULL_BUDGETS: u64 = 16;

pub fn prove(set: &RuleSet, rule: &Rule, options: &Options) -> Report {
    let combinations = widths::combinations(&set.nodes_of(rule)[..rule.search.end.into()]);
    let programs: Vec<Program> = combinations.all.iter().map(|classes| Program::new(set, rule, classes)).collect();
    let check = |exact| {
        let mut check = Check { options, exact, cases: 0, solver: Solver::new(options.timeout) };
        let result = check.all(&programs);
        let labels = |wanted: bool| {
            let is_proved = |i: usize| result.as_ref().is_ok_and(|proved| proved[i]);
            (0..programs.len()).filter(|&i| is_proved(i) == wanted).map(|i| programs[i].label.clone()).collect()
        };
        let (proved, unproved): (Vec<_>, Vec<_>) = (labels(true), labels(false));
        let verdict = match result {
            Err(example) => Verdict::Refuted(example),
            _ if check.cases == 0 => Verdict::Vacuous,
            _ if unproved.is_empty() && combinations.is_complete => Verdict::Proved,
            _ => Verdict::Tested,
        };
        Report { verdict, exact, cases: check.cases, proved, unproved, solver_error: check.solver.error }
    };
    let report = check(!tolerance::is_marked_inexact(&programs[0]));
    // A lowering carries no mark, because it has to apply to exact operations too.
    let may_round = report.exact && rule.required && tolerance::has_leeway(&programs[0]);
    if may_round && matches!(report.verdict, Verdict::Refuted(_)) { check(false) } else { report }
}

struct Check<'a> {
    options: &'a Options,
    exact: bool,
    cases: u64,
    solver: Solver,
}

impl Check<'_> {
    /// For each program, whether it is proved.
    fn all(&mut self, programs: &[Program]) -> Result<Vec<bool>, CounterExample> {
        let sharing = (programs.len() as u64).div_ceil(FULL_BUDGETS);
        let share =
            |budget: Budget| Budget { exhaustive: budget.exhaustive / sharing, sampled: budget.sampled / sharing };
        let mut proved = programs.iter().map(|it| self.test(it, share(QUICK))).collect::<Result<Vec<bool>, _>>()?;
        if self.options.mode == Mode::Quick {
            return Ok(proved);
        }
        let has_solver = self.options.mode == Mode::Prove && smt::solver_is_installed();
        let mut is_solving = has_solver && self.exact;
        for (program, proved) in programs.iter().zip(&mut proved).filter(|(_, proved)| !**proved) {
            if is_solving {
                match smt::solve(&mut self.solver, program, Goal::Violation) {
                    Answer::Impossible => *proved = true,
                    // The solver knows little of some functions, so its input may turn out harmless.
                    Answer::Found(inputs) => drop(self.compare(&mut Claim::new(program, Bits::new(1, 0)), &inputs)?),
                    // The programs that follow are wider, and so harder still.
                    Answer::Unknown => is_solving = false,
                }
            }
            *proved = *proved || self.test(program, share(THOROUGH))?;
        }
        // Conditions that random inputs never meet may be rare rather than contradictory.
        for program in programs.iter().take(FULL_BUDGETS as usize) {
            if self.cases == 0
                && has_solver
                && let Answer::Found(inputs) = smt::solve(&mut self.solver, program, Goal::Witness)
            {
                self.compare(&mut Claim::new(program, Bits::new(1, 0)), &inputs)?;
            }
        }
        Ok(proved)
    }

    /// Whether the test amounts to a proof.
    fn test(&mut self, program: &Program, budget: Budget) -> Result<bool, CounterExample> {
        let (mut claim, mut values) = (Claim::new(program, Bits::new(1, 0)), vec![]);
        if let Some(count) = inputs::count(program).filter(|&count| count <= budget.exhaustive) {
            for index in 0..count {
                inputs::nth(program, index, &mut values);
                self.compare(&mut claim, &values)?;
            }
            return Ok(self.exact);
        }
        let mut inputs = Inputs::new(program, self.options.seed);
        for index in 0..budget.sampled {
            inputs.next(index, budget.sampled, &mut values);
            if self.compare(&mut claim, &values)? {
                inputs.accept(&values);
            }
        }
        Ok(false)
    }

    /// Evaluates both sides; every counter-example comes from here. Returns whether the rule applies to the input.
    fn compare(&mut self, claim: &mut Claim<Bits>, inputs: &[Bits]) -> Result<bool, CounterExample> {
        let outcome = claim.evaluate(inputs);
        let is_defined = outcome.replacement_is_defined.value != 0;
        let agrees = match outcome.is_violated().value != 0 {
            _ if outcome.applies.value == 0 => None,
            true if is_defined && !self.exact => tolerance::agrees(claim),
            is_violated => Some(!is_violated),
        };
        self.cases += u64::from(agrees.is_some());
        if agrees != Some(false) {
            return Ok(agrees.is_some());
        }
        let program = claim.program;
        let value =
            |step: usize, like: usize| Value { bits: claim.steps[step].value, is_float: program.steps[like].is_float };
        let result =
            |steps: &[usize]| steps.iter().zip(&program.search).map(|(&step, &like)| value(step, like)).collect();
        Err(CounterExample {
            variables: program.inputs.iter().map(|input| (input.name.clone(), value(input.step, input.step))).collect(),
            search: result(&program.search),
            replacement: is_defined.then(|| result(&program.replacement)),
        })
    }
}
