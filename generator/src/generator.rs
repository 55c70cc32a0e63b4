//! The state that all parts of the generator share: the text so far, and what is in scope.

use crate::types::{F32, I32, Kind, Spread, Type, U32};
use fastrand::Rng;
use std::fmt::{Display, Write};

pub const INPUT_WORDS: usize = 256;
/// The words of the output that each invocation owns. The first is its hash.
pub const OWN_WORDS: usize = 8;
/// The elements that each invocation owns in each array of another size. Neighbours share words.
pub const OWN_ELEMENTS: usize = 3;

#[derive(Clone)]
pub struct Variable {
    /// Any text that names it, such as `v3` or `r7.m1`.
    pub name: String,
    pub ty: Type,
    /// For an array.
    pub length: Option<usize>,
    pub spread: Spread,
    pub writable: bool,
    /// How many divergent constructs enclose the declaration.
    pub divergence: u32,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub result: Type,
    /// Each with whether it is `inout`.
    pub parameters: Vec<(Type, bool)>,
    /// Roughly how many statements a call executes.
    pub cost: usize,
}

#[derive(Clone, Copy, Default)]
pub enum Return {
    /// A barrier follows.
    #[default]
    Forbidden,
    FromMain,
    Value(Type),
}

/// What the enclosing constructs allow.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub depth: u32,
    pub divergence: u32,
    /// The product of the enclosing loops' trip counts.
    pub repeats: usize,
    /// `None` outside loops.
    pub switches_inside_loop: Option<u32>,
    pub can_break: bool,
    pub returns: Return,
    /// Between two barriers: the operation that updates the shared counter.
    pub shared_atomic: Option<&'static str>,
}

pub struct Generator {
    pub rng: Rng,
    pub text: String,
    /// Global declarations that were found to be needed on the way.
    pub declarations: String,
    /// The kinds of this shader beside the 32-bit ones.
    pub sized_kinds: Vec<Kind>,
    pub has_subgroup_statements: bool,
    pub context: Context,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// The members of the shader's struct, each with its length if it is an array.
    pub record_members: Vec<(Type, Option<usize>)>,
    /// The structs in scope.
    pub records: Vec<String>,
    /// How many more statements the current part of the shader should get.
    pub fuel: usize,
    /// Roughly how many statements the current function executes so far.
    pub cost: usize,
    names: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let (text, declarations, sized_kinds, variables, functions, record_members, records) = Default::default();
        let context = Context { repeats: 1, ..Context::default() };
        Self {
            rng: Rng::with_seed(seed),
            text,
            declarations,
            sized_kinds,
            has_subgroup_statements: false,
            context,
            variables,
            functions,
            record_members,
            records,
            fuel: 0,
            cost: 0,
            names: 0,
        }
    }

    /// Sizes are drawn as `u32`, so that a seed means the same on every host.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        self.rng.u32(low as u32..=high as u32) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.between(1, count) == 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.between(0, options.len() - 1)].clone()
    }

    /// Prefers recent variables, which makes chains of dependent values.
    pub fn pick_variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let indices: Vec<_> = (0..self.variables.len()).filter(|&index| suits(&self.variables[index])).collect();
        let index = (!indices.is_empty()).then(|| self.pick(&indices).max(self.pick(&indices)))?;
        Some(self.variables[index].clone())
    }

    pub fn any_type(&mut self) -> Type {
        self.any_kind(|_| true).of(self.pick(&[1, 1, 1, 1, 1, 1, 2, 3, 4]))
    }

    pub fn any_kind(&mut self, suits: impl Fn(&Kind) -> bool) -> Kind {
        let kinds = [&[U32, U32, U32, I32, I32, F32, Kind::Bool][..], &self.sized_kinds, &self.sized_kinds].concat();
        self.pick(&Vec::from_iter(kinds.into_iter().filter(suits)))
    }

    pub fn any_spread(&mut self) -> Spread {
        if self.between(1, 5) <= 2 { Spread::Uniform } else { Spread::Divergent }
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, line: impl Display) {
        self.cost += self.context.repeats;
        _ = writeln!(self.text, "{:indent$}{line}", "", indent = 2 * self.context.depth as usize);
    }

    pub fn register(&mut self, name: &str, ty: Type, length: Option<usize>, spread: Spread, writable: bool) {
        self.variables.push(Variable {
            name: name.into(),
            ty,
            length,
            spread,
            writable,
            divergence: self.context.divergence,
        });
    }

    /// Writes `opening {` and a body, whose variables and changes of context end with it. The caller closes it.
    pub fn open_scope(&mut self, opening: &str, spread: Spread, body: impl FnOnce(&mut Self)) {
        self.line(format_args!("{opening} {{"));
        let (context, variables, records) = (self.context, self.variables.len(), self.records.len());
        self.context.depth += 1;
        self.context.divergence += u32::from(spread == Spread::Divergent);
        body(self);
        self.context = context;
        self.variables.truncate(variables);
        self.records.truncate(records);
    }

    pub fn scope(&mut self, opening: &str, spread: Spread, body: impl FnOnce(&mut Self)) {
        self.open_scope(opening, spread, body);
        self.line("}");
    }
}
