//! Blocks, branches, loops and jumps.

use crate::generator::{Generator, Return};
use crate::types::{BOOL, I32, Spread, U32, UINT};

const MAX_DEPTH: u32 = 6;
/// The most that the trip counts of nested loops may multiply to.
const MAX_REPEATS: usize = 36;

impl Generator {
    /// Up to `count` statements, as the fuel allows, and at least one.
    pub fn statements(&mut self, count: usize) {
        for _ in 0..count {
            self.fuel = self.fuel.saturating_sub(1);
            let can_nest = self.context.depth < MAX_DEPTH && self.fuel > 0;
            match self.between(0, 19) {
                0..=2 if can_nest => self.branch(),
                3..=5 if can_nest => self.repetition(Self::block),
                6 if can_nest => self.switch(),
                7..=9 if self.context.depth > 1 => self.conditional_jump(),
                _ => self.simple_statement(),
            }
            if self.fuel == 0 {
                break;
            }
        }
    }

    /// A few statements, whose variables then go into the hash.
    pub fn block(&mut self) {
        let (first, count) = (self.variables.len(), self.between(1, 4));
        self.statements(count);
        self.absorb_variables(first);
    }

    fn condition(&mut self) -> (String, Spread) {
        let (spread, depth) = (self.any_spread(), self.between(0, 2));
        (self.expand("$b", BOOL, spread, depth), spread)
    }

    pub fn branch(&mut self) {
        let (condition, spread) = self.condition();
        self.open_scope(&format!("if ({condition})"), spread, Self::block);
        if self.one_in(2) {
            self.open_scope("} else", spread, |this| {
                this.block();
                if this.one_in(6) {
                    this.jump();
                }
            });
        }
        self.line("}");
    }

    fn conditional_jump(&mut self) {
        let (condition, spread) = self.condition();
        self.scope(&format!("if ({condition})"), spread, |this| {
            if this.one_in(2) {
                this.block();
            }
            this.jump();
        });
    }

    fn jump(&mut self) {
        let context = self.context;
        match (self.between(0, 9), context.returns) {
            // lavapipe can ignore a `continue` inside two nested switches.
            (0..=3, _) if context.switches_inside_loop.is_some_and(|switches| switches < 2) => self.line("continue;"),
            (0..=6, _) if context.can_break => self.line("break;"),
            (_, Return::Value(ty)) => {
                let spread = self.any_spread();
                let value = self.value(ty, spread);
                self.line(format_args!("return {value};"));
            }
            // Rare, so that most invocations reach most of the shader.
            (7.., Return::FromMain) => self.line("if (hash % 3u == 0u) { outputs.words[base] = hash; return; }"),
            _ if context.can_break => self.line("break;"),
            _ => self.assignment(),
        }
    }

    /// A loop of any form around `body`.
    pub fn repetition(&mut self, body: impl FnOnce(&mut Self)) {
        let trips = self.between(2, 6).min(MAX_REPEATS / self.context.repeats);
        if trips < 2 {
            return body(self);
        }
        let (counter, spread) = (self.fresh_name("n"), self.any_spread());
        // Uniform in every iteration, but not after invocations have left at different ones.
        let escaping = self.one_in(2).then(|| self.declaration(UINT, Spread::Uniform));
        let bound = if self.one_in(4) {
            format!("{trips}u")
        } else {
            format!("{}u + {}", self.between(0, 1), self.below(trips, spread))
        };
        let extra = if self.one_in(4) { format!(" && {}", self.value(BOOL, spread)) } else { String::new() };
        let test = format!("{counter} < {bound}{extra}");
        let (opening, first, closing) = match self.between(0, 4) {
            0 | 1 => (format!("for (; {test}; {counter}++)"), None, "}".into()),
            2 => (format!("while ({test})"), Some(format!("{counter}++;")), "}".into()),
            3 => ("while (true)".into(), Some(format!("if (!({test})) break; else {counter}++;")), "}".into()),
            _ => ("do".into(), None, format!("}} while (++{test});")),
        };
        self.line(format_args!("uint {counter} = 0u;"));
        self.open_scope(&opening, spread, |this| {
            this.context.repeats *= trips;
            (this.context.switches_inside_loop, this.context.can_break) = (Some(0), true);
            this.register(&counter, UINT, None, Spread::Uniform, false);
            first.into_iter().for_each(|line| this.line(line));
            if let Some(name) = &escaping {
                let step = this.value(UINT, Spread::Uniform);
                this.line(format_args!("{name} = {name} * 3u + {step};"));
            }
            if this.one_in(4) {
                this.swap();
            }
            body(this);
            if this.one_in(3) {
                this.conditional_jump();
            }
        });
        self.line(closing);
        self.register(&counter, UINT, None, spread, false);
    }

    fn switch(&mut self) {
        let (spread, range, kind) = (self.any_spread(), self.between(3, 8), self.pick(&[U32, I32]));
        let (selector, lowest) = (self.below(range, spread), if kind == I32 { -2 } else { 0 });
        let suffix = if kind == U32 { "u" } else { "" };
        let mut labels: Vec<_> = (0..range as i32).map(|value| format!("case {}{suffix}:", value + lowest)).collect();
        labels.sort_by_cached_key(|_| self.rng.u32(..));
        labels.truncate(self.between(1, range.min(5)));
        if !self.one_in(4) {
            labels.insert(self.between(0, labels.len()), "default:".into());
        }
        let selector = if kind == I32 { format!("int({selector}) - 2") } else { selector };
        self.scope(&format!("switch ({selector})"), spread, |this| {
            this.context.can_break = true;
            this.context.switches_inside_loop.iter_mut().for_each(|switches| *switches += 1);
            for (index, label) in labels.iter().enumerate() {
                if index + 1 < labels.len() && this.one_in(5) {
                    this.line(label);
                    continue;
                }
                this.scope(label, Spread::Uniform, |this| {
                    this.block();
                    match this.between(0, 5) {
                        0 | 1 => {}
                        2 => this.jump(),
                        _ => this.line("break;"),
                    }
                });
            }
        });
    }
}
