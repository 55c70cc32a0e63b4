//! Statements without control flow of their own.

use crate::generator::{Generator, Variable};
use crate::types::{BOOL, I32, Kind, Spread, Type, U32, UINT};
use itertools::Itertools;

/// Each counter is only ever updated by its own operation, so the order of invocations does not matter.
pub const ATOMICS: [&str; 6] = ["atomicAdd", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor"];
pub const COUNTERS_PER_ATOMIC: usize = 4;
/// The most statements that one call may execute, counting the loops around it.
const CALL_COST_LIMIT: usize = 300;

impl Generator {
    pub fn simple_statement(&mut self) {
        match self.between(0, 29) {
            0..=5 => self.any_declaration(),
            6 => self.array(),
            7 => self.record(),
            8 | 9 => self.swap(),
            10..=12 => self.call(),
            13 => self.extended_arithmetic(),
            14 | 15 => self.store(),
            16 | 17 => self.atomic(),
            18..=22 if self.has_subgroup_statements => self.subgroup_statement(),
            _ => self.assignment(),
        }
    }

    pub fn declare(&mut self, ty: Type, spread: Spread, value: &str) -> String {
        let name = self.fresh_name(if spread == Spread::Uniform { "u" } else { "v" });
        self.line(format_args!("{ty} {name} = {value};"));
        self.register(&name, ty, None, spread, true);
        name
    }

    pub fn declaration(&mut self, ty: Type, spread: Spread) -> String {
        let value = self.value(ty, spread);
        self.declare(ty, spread, &value)
    }

    pub fn any_declaration(&mut self) {
        let (ty, spread) = (self.any_type(), self.any_spread());
        self.declaration(ty, spread);
    }

    /// Folds a value into the hash.
    pub fn absorb(&mut self, value: &str, ty: Type) {
        let words = U32.of(ty.width);
        match ty.kind {
            U32 => self.line(format_args!("absorb({value});")),
            Kind::Float(_) => self.line(format_args!("absorb({words}({}({value})));", I32.of(ty.width))),
            _ if ty.kind.bits() == 64 => {
                self.line(format_args!("absorb({words}({value})); absorb({words}({value} >> 32));"))
            }
            _ => self.line(format_args!("absorb({words}({value}));")),
        }
    }

    /// Folds the variables from the `first` on into the hash.
    pub fn absorb_variables(&mut self, first: usize) {
        for index in first..self.variables.len() {
            let variable = self.variables[index].clone();
            let element = self.element(&variable, Spread::Divergent);
            self.absorb(&element, variable.ty);
        }
    }

    /// Mostly one that stays uniform if it is. Sometimes not, since a compiler must notice that too.
    fn pick_target(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let (divergence, careless) = (self.context.divergence, self.one_in(12));
        let keeps_spread =
            |variable: &Variable| variable.spread == Spread::Divergent || variable.divergence == divergence;
        self.pick_variable(|variable| variable.writable && suits(variable) && (careless || keeps_spread(variable)))
    }

    pub fn assignment(&mut self) {
        let Some(variable) = self.pick_target(|_| true) else { return self.any_declaration() };
        let (mut target, mut ty) = (self.element(&variable, variable.spread), variable.ty);
        if ty.width > 1 && self.one_in(2) {
            let selection = self.pick(&[".x", ".y", ".yx", "[]"]);
            target += &selection.replace("[]", &format!("[{}]", self.below(ty.width, variable.spread)));
            ty.width = if selection == ".yx" { 2 } else { 1 };
        }
        let operator = if ty.kind.is_integer() { self.pick(&["=", "+=", "+=", "-=", "^="]) } else { "=" };
        let value = self.value(ty, variable.spread);
        self.line(format_args!("{target} {operator} {value};"));
    }

    /// In a loop, this makes phis that read each other.
    pub fn swap(&mut self) {
        let Some(first) = self.pick_target(|_| true) else { return };
        let alike = |other: &Variable| other.name != first.name && (other.ty, other.spread) == (first.ty, first.spread);
        let Some(second) = self.pick_target(alike) else { return self.assignment() };
        let ([a, b], ty) = ([&first, &second].map(|variable| self.element(variable, first.spread)), first.ty);
        self.line(format_args!("{{ {ty} held = {a}; {a} = {b}; {b} = held; }}"));
    }

    fn initializer(&mut self, ty: Type, length: Option<usize>) -> String {
        match length {
            Some(length) => format!("{ty}[]({})", (0..length).map(|_| self.initializer(ty, None)).join(", ")),
            None => self.expand("$t", ty, Spread::Divergent, 1),
        }
    }

    pub fn array(&mut self) {
        let (name, ty) = (self.fresh_name("a"), self.any_type());
        let length =
            if self.context.repeats == 1 && self.one_in(3) { self.between(17, 96) } else { self.between(2, 6) };
        if length > 6 {
            self.line(format_args!("{ty} {name}[{length}];"));
            let counter = self.fresh_name("k");
            self.scope(
                &format!("for (uint {counter} = 0u; {counter} < {length}u; {counter}++)"),
                Spread::Uniform,
                |this| {
                    this.context.repeats = length;
                    this.register(&counter, UINT, None, Spread::Uniform, false);
                    let value = this.expand(&format!("@t(($u + {counter} * #du) & 1023u)"), ty, Spread::Divergent, 0);
                    this.line(format_args!("{name}[{counter}] = {value};"));
                },
            );
        } else {
            let elements = self.initializer(ty, Some(length));
            self.line(format_args!("{ty} {name}[{length}] = {elements};"));
        }
        self.register(&name, ty, Some(length), Spread::Divergent, true);
    }

    /// Declares a struct or an array of two, or copies one whole.
    fn record(&mut self) {
        let members = self.record_members.clone();
        let value = format!("Record({})", members.iter().map(|&(ty, length)| self.initializer(ty, length)).join(", "));
        let earlier = (!self.records.is_empty()).then(|| self.pick(&self.records.clone()));
        let mut name = self.fresh_name("r");
        match earlier {
            Some(earlier) if self.one_in(2) => {
                let (other, condition) = (self.pick(&self.records.clone()), self.value(BOOL, Spread::Divergent));
                return self.line(format_args!("{earlier} = {condition} ? {other} : {value};"));
            }
            Some(earlier) => {
                self.line(format_args!("Record {name}[2] = Record[]({earlier}, {value});"));
                name += "[lane & 1u]";
            }
            None => self.line(format_args!("Record {name} = {value};")),
        }
        for (index, &(ty, length)) in members.iter().enumerate() {
            self.register(&format!("{name}.m{index}"), ty, length, Spread::Divergent, true);
        }
        self.records.push(name);
    }

    pub fn call(&mut self) {
        let repeats = self.context.repeats;
        let affordable =
            self.functions.iter().filter(|function| function.cost * repeats <= CALL_COST_LIMIT).cloned().collect_vec();
        if affordable.is_empty() {
            return self.assignment();
        }
        let (function, spread) = (self.pick(&affordable), self.any_spread());
        let mut arguments = Vec::new();
        for &(ty, inout) in &function.parameters {
            let argument = if inout {
                // The order in which results are copied out is undefined, so no variable is passed twice.
                let suits = |variable: &Variable| {
                    variable.ty == ty && variable.length.is_none() && !arguments.contains(&variable.name)
                };
                self.pick_target(suits).map_or_else(|| self.declaration(ty, spread), |variable| variable.name)
            } else {
                self.value(ty, spread)
            };
            arguments.push(argument);
        }
        self.cost += function.cost * repeats;
        self.declare(function.result, Spread::Divergent, &format!("{}({})", function.name, arguments.join(", ")));
    }

    fn extended_arithmetic(&mut self) {
        let (kind, template) = self.pick(&[
            (U32, "umulExtended($t, $t, HIGH, LOW);"),
            (I32, "imulExtended($t, $t, HIGH, LOW);"),
            (U32, "LOW = uaddCarry($t, $t, HIGH);"),
            (U32, "LOW = usubBorrow($t, $t, HIGH);"),
        ]);
        let (ty, spread) = (kind.of(self.pick(&[1, 1, 2, 3])), self.any_spread());
        let (operation, [high, low]) =
            (self.expand(template, ty, spread, 1), ["high", "low"].map(|prefix| self.fresh_name(prefix)));
        self.line(format_args!("{ty} {high}, {low};"));
        self.line(operation.replace("HIGH", &high).replace("LOW", &low));
        for name in [high, low] {
            self.register(&name, ty, None, spread, true);
        }
    }

    fn store(&mut self) {
        let (kind, spread) = (self.any_kind(|&kind| kind == U32 || kind.bits() != 32), self.any_spread());
        let (place, value) =
            (if kind == U32 { self.own_word() } else { self.own_element(kind) }, self.value(kind.of(1), spread));
        match kind.stored().of(1) {
            // The sign of a zero is not defined.
            ty @ Type { kind: Kind::Float(_), .. } => self.line(format_args!("{place} = max(abs({value}), {ty}(1));")),
            ty => self.line(format_args!("{place} = {ty}({value});")),
        }
    }

    pub fn atomic(&mut self) {
        let (which, spread, index_spread) = (self.between(0, ATOMICS.len() - 1), self.any_spread(), self.any_spread());
        let (operation, value, index) =
            (ATOMICS[which], self.value(UINT, spread), self.below(COUNTERS_PER_ATOMIC, index_spread));
        match (self.context.shared_atomic, self.between(0, 3)) {
            (Some(operation), 0..=2) => self.line(format_args!("{operation}(total, {value});")),
            // Only on a word of its own may an invocation look at what an atomic returns.
            (_, 0) => {
                let (word, operation) = (self.own_word(), self.pick(&[operation, "atomicExchange", "atomicCompSwap"]));
                let comparand =
                    if operation == "atomicCompSwap" { format!("{}, ", self.own_word()) } else { String::new() };
                self.declare(UINT, Spread::Divergent, &format!("{operation}({word}, {comparand}{value})"));
            }
            (_, 1) => self.line(format_args!("{operation}(counters.ints[{which}][{index}], int({value}));")),
            _ => self.line(format_args!("{operation}(counters.uints[{which}][{index}], {value});")),
        }
    }
}
