//! Limits on a diff, for a build that should fail when shaders get worse.

use crate::{Change, Diff, Fate, Statistic};
use itertools::Itertools;
use std::fmt;
use std::str::FromStr;
use thiserror::Error;

/// Something that must not happen between two runs, such as `Instrs>1%`, `any:MaxWaves<0%` or `removed`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    text: String,
    condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Condition {
    Total(Bound),
    AnyShader(Bound),
    Unpaired(Fate),
    Changed,
}

/// How far a statistic may move one way.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bound {
    statistic: Statistic,
    is_upper: bool,
    amount: f64,
    is_percent: bool,
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum LimitError {
    #[error(
        "expected a limit such as 'Instrs>1%' or 'any:MaxWaves<0%', in quotes, or added, removed, failing or changed"
    )]
    Syntax,
    #[error("{0:?} is not a statistic; there are {names}", names = Statistic::PRINT_ORDER.iter().format(", "))]
    Statistic(String),
    #[error("{0:?} is not an amount such as 8, 0.5% or -2%")]
    Amount(String),
    #[error(
        "the amount is a change, so an unchanged shader would break this limit; '>' takes 0 or more, '<' 0 or less"
    )]
    BrokenByNoChange,
}

impl FromStr for Statistic {
    type Err = LimitError;

    /// A statistic that can be summed and ranked.
    fn from_str(name: &str) -> Result<Self, LimitError> {
        Self::from_name(name).filter(|&found| found != Self::Hash).ok_or_else(|| LimitError::Statistic(name.into()))
    }
}

impl FromStr for Bound {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        let (name, amount) = text.split_once(['<', '>']).ok_or(LimitError::Syntax)?;
        let (statistic, is_upper) = (name.trim().parse()?, text[name.len()..].starts_with('>'));
        let percent = amount.strip_suffix('%');
        let number = percent.unwrap_or(amount).trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let amount = number.ok_or_else(|| LimitError::Amount(amount.trim().into()))?;
        let bound = Self { statistic, is_upper, amount, is_percent: percent.is_some() };
        if bound.is_passed_by(Change::default()) { Err(LimitError::BrokenByNoChange) } else { Ok(bound) }
    }
}

impl FromStr for Limit {
    type Err = LimitError;

    fn from_str(text: &str) -> Result<Self, LimitError> {
        let text = text.trim();
        let condition = match text.split_once(':') {
            Some((scope, bound)) => match scope.trim().to_lowercase().as_str() {
                "any" => Condition::AnyShader(bound.parse()?),
                "total" => Condition::Total(bound.parse()?),
                _ => return Err(LimitError::Syntax),
            },
            None if text.eq_ignore_ascii_case("changed") => Condition::Changed,
            None => match Fate::ALL.into_iter().find(|fate| text.eq_ignore_ascii_case(fate.name())) {
                Some(fate) => Condition::Unpaired(fate),
                None => Condition::Total(text.parse()?),
            },
        };
        Ok(Self { text: text.into(), condition })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Bound {
    fn is_passed_by(self, change: Change) -> bool {
        let difference = change.difference() as f64;
        // One rounding only, so that a move of exactly the amount compares equal to it.
        let is_scaled = self.is_percent && !change.is_none();
        let moved = if is_scaled { 100.0 * difference / change.before as f64 } else { difference };
        if self.is_upper { moved > self.amount } else { moved < self.amount }
    }
}

/// A limit that a diff breaks, and what breaks it.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    pub limit: Limit,
    pub culprits: Vec<Culprit>,
}

/// A shader, or the total.
#[derive(Clone, Debug, PartialEq)]
pub struct Culprit {
    pub name: String,
    pub change: Option<(Statistic, Change)>,
}

impl Limit {
    /// A limit that has nothing to measure counts as broken, so that a wrong path or an empty run cannot pass.
    pub fn check(&self, diff: &Diff) -> Option<Breach> {
        let named = |name| Culprit { name, change: None };
        let moved = |name, bound: Bound, change| Culprit { name, change: Some((bound.statistic, change)) };
        let culprits = match self.condition {
            Condition::Total(Bound { statistic, .. }) | Condition::AnyShader(Bound { statistic, .. })
                if diff.pairs.iter().all(|pair| pair.change(statistic).is_none()) =>
            {
                vec![named(format!("no shader has {statistic} in both files"))]
            }
            Condition::Changed if diff.pairs.is_empty() => vec![named("no shader is in both files".into())],
            Condition::Total(bound) => {
                let change = diff.totals()[bound.statistic].change;
                bound.is_passed_by(change).then(|| moved("total".into(), bound, change)).into_iter().collect()
            }
            Condition::AnyShader(bound) => {
                let moves = diff.largest_moves(bound.statistic, usize::MAX, |change| bound.is_passed_by(change));
                moves.into_iter().map(|(pair, change)| moved(diff.name(pair.before), bound, change)).collect()
            }
            Condition::Unpaired(fate) => diff.unpaired(fate).map(|shader| named(diff.name(shader))).collect(),
            Condition::Changed => diff.affected().map(|pair| named(diff.name(pair.before))).collect(),
        };
        (!culprits.is_empty()).then(|| Breach { limit: self.clone(), culprits })
    }
}
