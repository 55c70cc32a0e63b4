//! What the check of one rule found.

use itertools::Itertools;
use rdnac_nir::op::Bits;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, PartialEq, Debug)]
pub struct Report {
    pub verdict: Verdict,
    /// Whether equal results were demanded, rather than close ones.
    pub exact: bool,
    /// How many inputs met the rule's conditions and were compared.
    pub cases: u64,
    /// The combinations of widths that are proved, and those that are not, each as `a@32 b@16`.
    pub proved: Vec<String>,
    pub unproved: Vec<String>,
    /// What went wrong with the solver, other than a timeout.
    pub solver_error: Option<String>,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Verdict {
    /// It holds for every input at every width.
    Proved,
    /// It holds for every input that was tried.
    Tested,
    /// No input was found that meets its conditions, so nothing was checked.
    Vacuous,
    Refuted(CounterExample),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Value {
    pub bits: Bits,
    pub is_float: bool,
}

/// An input on which a rule is wrong, confirmed by evaluating both sides.
#[derive(Clone, PartialEq, Debug)]
pub struct CounterExample {
    /// A vector variable has an entry for each lane, as `a.x`.
    pub variables: Vec<(String, Value)>,
    /// The lanes of each side's result.
    pub search: Vec<Value>,
    /// `None` where it is undefined.
    pub replacement: Option<Vec<Value>>,
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Bits { value, width } = self.bits;
        if width == 1 {
            return write!(f, "{}", value != 0);
        }
        write!(f, "{value:#0digits$x} ", digits = usize::from(width / 4) + 2)?;
        match width {
            16 | 32 if self.is_float => write!(f, "({:?})", self.bits.to_f64() as f32),
            64 if self.is_float => write!(f, "({:?})", self.bits.to_f64()),
            _ => write!(f, "({})", self.bits.signed()),
        }
    }
}

impl Display for CounterExample {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (name, value) in &self.variables {
            writeln!(f, "  {name}@{} = {value}", value.bits.width)?;
        }
        writeln!(f, "  the search gives      {}", self.search.iter().format(", "))?;
        match &self.replacement {
            Some(lanes) => write!(f, "  the replacement gives {}", lanes.iter().format(", ")),
            None => write!(f, "  the replacement is undefined"),
        }
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Verdict::Proved => "proved",
            Verdict::Tested => "tested",
            Verdict::Vacuous => "vacuous",
            Verdict::Refuted(_) => "refuted",
        })
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.verdict)?;
        match &self.verdict {
            Verdict::Proved => {}
            Verdict::Tested if !self.exact => write!(f, " within tolerance on {} inputs", self.cases)?,
            Verdict::Tested if self.proved.is_empty() => write!(f, " on {} inputs", self.cases)?,
            Verdict::Tested => write!(f, " on {} inputs; proved at {}", self.cases, self.proved.join(", "))?,
            Verdict::Vacuous => write!(f, ": no input was found that meets its conditions")?,
            Verdict::Refuted(example) => write!(f, "\n{example}")?,
        }
        self.solver_error.iter().try_for_each(|error| write!(f, "\n  z3 failed: {error}"))
    }
}
