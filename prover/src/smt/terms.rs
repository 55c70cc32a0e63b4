//! The terms of one query, and its text in SMT-LIB.

use super::symbol::Symbol;
use itertools::Itertools;
use rdnac_nir::op::{Bits, Scalar};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Precision {
    Exact,
    /// Hard operations are unknown functions, of which only a few facts are given. What holds of those holds of
    /// the real ones, but an input that the solver finds means nothing.
    Abstract,
    /// The abstract terms with the real operations put back, by which tests check the facts.
    #[cfg(test)]
    Interpreted,
}

/// One use of an unknown function.
struct Application {
    function: String,
    arguments: Vec<Name>,
    result: Name,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    Constant { width: u8, value: u64 },
    Free(usize),
    Defined(usize),
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Name::Constant { width: 1, value } => write!(f, "{}", value != 0),
            Name::Constant { width, value } => write!(f, "(_ bv{value} {width})"),
            Name::Free(index) => write!(f, "v{index}"),
            Name::Defined(index) => write!(f, "t{index}"),
        }
    }
}

/// One-bit terms have the sort `Bool`. All others, floats included, are bit vectors.
pub struct Terms {
    pub precision: Precision,
    /// Whether an abstract query writes `a << b` as a product, for the solver's algebra of polynomials.
    pub multiplies_to_shift: bool,
    is_abstracted: Cell<bool>,
    /// The widths of the free variables. The first `inputs` of them are the rule's.
    free: RefCell<Vec<u8>>,
    inputs: Cell<usize>,
    /// Equal text is one term, so what both sides of a rule share is equal at a glance.
    defined: RefCell<HashMap<String, usize>>,
    applications: RefCell<Vec<Application>>,
    facts: RefCell<Vec<Name>>,
}

impl Terms {
    pub fn new(precision: Precision, multiplies_to_shift: bool) -> Terms {
        Terms {
            precision,
            multiplies_to_shift,
            is_abstracted: Cell::default(),
            free: RefCell::default(),
            inputs: Cell::default(),
            defined: RefCell::default(),
            applications: RefCell::default(),
            facts: RefCell::default(),
        }
    }

    pub fn is_abstracted(&self) -> bool {
        self.is_abstracted.get()
    }

    pub fn constant(&self, Bits { width, value }: Bits) -> Symbol<'_> {
        Symbol { terms: self, name: Name::Constant { width, value }, width }
    }

    /// Inputs are made before any other term.
    pub fn input(&self, width: u8) -> Symbol<'_> {
        self.inputs.set(self.inputs.get() + 1);
        self.variable(width)
    }

    pub fn input_widths(&self) -> Vec<u8> {
        self.free.borrow()[..self.inputs.get()].to_vec()
    }

    fn variable(&self, width: u8) -> Symbol<'_> {
        let mut free = self.free.borrow_mut();
        free.push(width);
        Symbol { terms: self, name: Name::Free(free.len() - 1), width }
    }

    pub fn define(&self, width: u8, text: String) -> Symbol<'_> {
        let mut defined = self.defined.borrow_mut();
        let next = defined.len();
        Symbol { terms: self, name: Name::Defined(*defined.entry(text).or_insert(next)), width }
    }

    /// Tells the solver something that is true of the real operations.
    pub fn know(&self, fact: Symbol) {
        self.facts.borrow_mut().push(fact.name);
    }

    #[cfg(test)]
    pub fn take_facts(&self) -> Symbol<'_> {
        let facts = self.facts.take().into_iter().map(|name| Symbol { terms: self, name, width: 1 });
        facts.fold(self.constant(Bits::new(1, 1)), |all, fact| all & fact)
    }

    /// A function of which the solver knows only that equal arguments give equal results (Ackermann's reduction).
    /// The arguments and the result are equally wide.
    pub fn unknown<'a>(&'a self, function: &str, arguments: &[Symbol<'a>]) -> Symbol<'a> {
        let width = arguments[0].width;
        let function = format!("{function}{width}");
        let names = arguments.iter().map(|argument| argument.name).collect_vec();
        let symbol = |name| Symbol { terms: self, name, width };
        let mut applications = self.applications.borrow_mut();
        let earlier = || applications.iter().filter(|other| other.function == function);
        if let Some(same) = earlier().find(|other| other.arguments == names) {
            return symbol(same.result);
        }
        let result = self.variable(width);
        for other in earlier() {
            let differences = arguments.iter().zip(&other.arguments).map(|(a, &b)| !a.equals(symbol(b)));
            self.know(differences.fold(result.equals(symbol(other.result)), |any, differs| any | differs));
        }
        applications.push(Application { function, arguments: names, result: result.name });
        result
    }

    /// An operation that is unknown to an abstract query.
    pub fn hard<'a>(&'a self, function: &str, arguments: &[Symbol<'a>], exact: impl Fn() -> Symbol<'a>) -> Symbol<'a> {
        if self.precision != Precision::Abstract {
            return exact();
        }
        self.is_abstracted.set(true);
        self.unknown(function, arguments)
    }

    /// Declares the variables, and asserts the facts and `goal`.
    pub fn script(&self, goal: Symbol) -> String {
        let declare = |(index, &width): (usize, &u8)| {
            let sort = if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") };
            format!("(declare-const {} {sort})\n", Name::Free(index))
        };
        let declarations: String = self.free.borrow().iter().enumerate().map(declare).collect();
        let defined = self.defined.borrow();
        let in_order = defined.iter().sorted_by_key(|(_, index)| **index);
        let bindings: String =
            in_order.map(|(text, &index)| format!("(let (({} {text}))\n", Name::Defined(index))).collect();
        let (facts, closing) = (self.facts.borrow().iter().join(" "), ")".repeat(defined.len()));
        format!("{declarations}(assert {bindings}(and {facts} {goal}){closing})\n")
    }
}
