//! Option strings: C's `!`, `&&`, `||` and parentheses over `options->name`.

use crate::{TargetOptions, Term};
use rdnac_nir::Op;

const MAX_LENGTH: usize = 1000;

/// Appends each term through `add`, which returns its index.
pub fn parse(text: &str, add: &mut dyn FnMut(Term) -> u16) -> Result<u16, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("an option string is limited to {MAX_LENGTH} characters"));
    }
    let mut parser = Parser { rest: text, add };
    let root = parser.binary(0)?;
    if parser.rest.trim().is_empty() {
        Ok(root)
    } else {
        Err(format!("cannot read `{}` in the option string", parser.rest.trim()))
    }
}

struct Parser<'a> {
    rest: &'a str,
    add: &'a mut dyn FnMut(Term) -> u16,
}

impl Parser<'_> {
    fn accept(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    fn operation(&mut self, op: Op, a: u16, b: u16) -> u16 {
        let arity = op.info().inputs.len() as u8;
        (self.add)(Term::Operation { op, operands: [a, b, u16::MAX, u16::MAX], arity, flags: 0, swap: 0 })
    }

    fn binary(&mut self, level: usize) -> Result<u16, String> {
        let Some(&(symbol, op)) = [("||", Op::Ior), ("&&", Op::Iand)].get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while self.accept(symbol) {
            let right = self.binary(level + 1)?;
            left = self.operation(op, left, right);
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<u16, String> {
        if self.accept("!") {
            let operand = self.unary()?;
            return Ok(self.operation(Op::Inot, operand, u16::MAX));
        }
        if self.accept("(") {
            let inner = self.binary(0)?;
            return if self.accept(")") { Ok(inner) } else { Err("expected `)` in the option string".into()) };
        }
        self.accept("options->");
        let text = self.rest.trim_start();
        let (name, rest) = text.split_at(text.find([' ', '&', '|', '(', ')']).unwrap_or(text.len()));
        self.rest = rest;
        Ok((self.add)(match name {
            "true" | "false" => Term::Integer((name == "true").into()),
            _ => Term::Setting(TargetOptions::named(name)?.bits()),
        }))
    }
}
