//! Tests and proves rewrite rules. `docs/proofs.md` states what a rule must satisfy.
//!
//! A rule is checked once for each combination of widths that it can match (`widths`). At given widths it is a
//! straight line of scalar steps (`program`), and one function says what must hold of them (`claim`). That function
//! runs on numbers, to test (`inputs`, and `tolerance` for inexact rules), and on terms, to prove (`smt`).

mod check;
mod claim;
mod inputs;
mod program;
mod report;
mod smt;
mod tolerance;
mod widths;

pub use check::prove;
pub use report::{CounterExample, Report, Value, Verdict};
pub use smt::solver_is_installed;

use rayon::prelude::*;
use rdnac_rules::{Rule, RuleSet};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// A few thousand inputs, in milliseconds.
    Quick,
    /// Every input where there are few, and many more edge and random ones elsewhere.
    Thorough,
    /// Asks z3. What it does not decide, which is everything if it is not installed, gets the thorough test.
    Prove,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    /// For each query to the solver.
    pub timeout: Duration,
    pub seed: u64,
}

impl Options {
    pub fn new(mode: Mode) -> Options {
        Options { mode, timeout: Duration::from_secs(3), seed: 0 }
    }
}

/// Checks rules of a set in parallel, calling `progress` as each one is done. The reports are in the rules' order.
pub fn prove_all(
    set: &RuleSet,
    rules: &[Rule],
    options: &Options,
    progress: impl Fn(&Rule, &Report) + Sync,
) -> Vec<Report> {
    let check = |rule| {
        let report = prove(set, rule, options);
        progress(rule, &report);
        report
    };
    // Hard rules come in runs, which one thread should not be left with.
    rules.par_iter().with_max_len(1).map(check).collect()
}
