//! Reads a rule file, and expands its families and names.
//!
//! Rules are Python tuples, as in Mesa. Around them the language adds names, `phase`, `let` and `for`.

mod expression;
mod lexer;

pub use expression::number;

use crate::Phase;
use crate::error::{Result, problem};
use itertools::Itertools;
use lexer::{Lexeme, Token};
use std::ops::Range;

/// The version of the language that this reads. A file may state its own with `version N`.
const VERSION: i128 = 1;
const MAX_RULES: usize = 100_000;
const MAX_NESTING: usize = 64;
/// Bounds what `let` can build by doubling.
const MAX_SIZE: usize = 4096;
const MAX_STRING: usize = 1000;

#[derive(Clone, Debug)]
pub struct Tree {
    pub span: Range<usize>,
    pub item: Item,
}

#[derive(Clone, Debug)]
pub enum Item {
    Tuple(Vec<Tree>),
    /// A string, or a name that nothing binds.
    Text(String),
    Integer(i128),
    Real(f64),
    Bool(bool),
    When(Box<Tree>),
}

impl Tree {
    fn size(&self) -> usize {
        match &self.item {
            Item::Tuple(items) => 1 + items.iter().map(Tree::size).sum::<usize>(),
            Item::When(guard) => guard.size(),
            _ => 1,
        }
    }

    fn depth(&self) -> usize {
        match &self.item {
            Item::Tuple(items) => 1 + items.iter().map(Tree::depth).max().unwrap_or(0),
            Item::When(guard) => 1 + guard.depth(),
            _ => 0,
        }
    }
}

impl std::fmt::Display for Tree {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.item {
            Item::Tuple(items) => write!(f, "({})", items.iter().format(", ")),
            Item::Text(text) if text.len() == 1 => write!(f, "{text}"),
            Item::Text(text) => write!(f, "'{text}'"),
            Item::Integer(value) if *value > 255 => write!(f, "{value:#x}"),
            Item::Integer(value) => write!(f, "{value}"),
            Item::Real(value) if value.is_finite() => write!(f, "{value:?}"),
            Item::Real(value) => write!(f, "float('{value}')"),
            Item::Bool(value) => write!(f, "{}", if *value { "True" } else { "False" }),
            Item::When(guard) => write!(f, "when({guard})"),
        }
    }
}

/// One rule as it was written, before it is checked.
pub struct Written {
    pub span: Range<usize>,
    pub name: Option<String>,
    pub phase: Phase,
    pub required: bool,
    pub rule: Tree,
}

struct Parser<'a> {
    lexemes: Vec<Lexeme<'a>>,
    at: usize,
    /// What `let` and `for` have bound, innermost last.
    bindings: Vec<(&'a str, Tree)>,
    phase: Phase,
    depth: usize,
    statements: usize,
}

pub fn parse(text: &str, add: &mut dyn FnMut(Written) -> Result<()>) -> Result<()> {
    let mut parser =
        Parser { lexemes: lexer::lex(text)?, at: 0, bindings: vec![], phase: Phase::Main, depth: 0, statements: 0 };
    parser.statements(Token::End, add)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.lexemes[self.at].token
    }

    fn span(&self) -> Range<usize> {
        self.lexemes[self.at].span.clone()
    }

    fn since(&self, start: usize) -> Range<usize> {
        start..self.lexemes[self.at - 1].span.end
    }

    fn accept(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.at += usize::from(found && token != Token::End);
        found
    }

    fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.accept(Token::Symbol(symbol)) { Ok(()) } else { problem(&self.span(), format!("expected `{symbol}`")) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.peek() else { return problem(&self.span(), "expected a name") };
        self.at += 1;
        Ok(name)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return problem(&self.span(), format!("nesting is limited to {MAX_NESTING} levels"));
        }
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn statements(&mut self, end: Token, add: &mut dyn FnMut(Written) -> Result<()>) -> Result<()> {
        loop {
            self.statements += 1;
            if self.statements > MAX_RULES {
                return problem(&self.span(), format!("a file is limited to {MAX_RULES} rules"));
            }
            if self.accept(end) {
                return Ok(());
            }
            let span = self.span();
            if self.accept(Token::Name("version")) {
                if !matches!(self.expression()?.item, Item::Integer(1..=VERSION)) {
                    return problem(
                        &self.since(span.start),
                        format!("this compiler reads rule files up to version {VERSION}"),
                    );
                }
            } else if self.accept(Token::Name("phase")) {
                let Ok(phase) = self.name()?.parse() else {
                    return problem(&self.since(span.start), "the phases are `vector`, `main` and `late`");
                };
                self.phase = phase;
            } else if self.accept(Token::Name("let")) {
                let name = self.name()?;
                self.expect("=")?;
                let value = self.expression()?;
                self.bindings.push((name, value));
            } else if self.accept(Token::Name("for")) {
                self.nested(|parser| parser.family(add))?;
            } else {
                add(self.rule()?)?;
            }
        }
    }

    fn rule(&mut self) -> Result<Written> {
        let start = self.span();
        let required = self.accept(Token::Name("required"));
        let mut name = None;
        if let Token::Name(written) = self.peek() {
            name = Some(self.interpolate(written, &start)?);
            self.at += 1;
            if !self.accept(Token::Symbol(":")) {
                return problem(&start, "expected a rule: `(search, replace)`, or `name: (search, replace)`");
            }
        }
        if self.peek() != Token::Symbol("(") {
            return problem(&self.span(), "expected a rule: `(search, replace)`");
        }
        let rule = self.atom()?;
        let span = self.since(start.start);
        self.accept(Token::Symbol(","));
        Ok(Written { span, name, phase: self.phase, required, rule })
    }

    /// `for a, b in [(…, …), …] { … }` reads its body once for each member.
    fn family(&mut self, add: &mut dyn FnMut(Written) -> Result<()>) -> Result<()> {
        let mut names = vec![self.name()?];
        while self.accept(Token::Symbol(",")) {
            names.push(self.name()?);
        }
        if !self.accept(Token::Name("in")) {
            return problem(&self.span(), "expected `in`");
        }
        let list = self.expression()?;
        let members = match list.item {
            Item::Tuple(members) if !members.is_empty() => members,
            _ => return problem(&list.span, "expected a list of values"),
        };
        if self.peek() == Token::Symbol(":") {
            return problem(&self.span(), "Python's loops are not read; put the family's rules between `{` and `}`");
        }
        self.expect("{")?;
        let (body, outer_bindings) = (self.at, self.bindings.len());
        for member in members {
            let values = match member.item {
                _ if names.len() == 1 => vec![member],
                Item::Tuple(values) if values.len() == names.len() => values,
                _ => return problem(&member.span, format!("expected {} values", names.len())),
            };
            self.bindings.extend(names.iter().copied().zip(values));
            self.at = body;
            self.statements(Token::Symbol("}"), add)?;
            self.bindings.truncate(outer_bindings);
        }
        Ok(())
    }

    fn bound(&self, name: &str) -> Option<&Tree> {
        self.bindings.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    /// Replaces each `{name}` in a string or a rule's name.
    fn interpolate(&self, text: &str, span: &Range<usize>) -> Result<String> {
        let mut pieces = text.split('{');
        let mut result = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            match self.bound(name) {
                Some(Tree { item: Item::Text(text), .. }) => result += text,
                Some(Tree { item: Item::Integer(value), .. }) => result += &value.to_string(),
                _ => return problem(span, format!("`{name}` is not bound to a string or an integer")),
            }
            result += rest;
            if result.len() > MAX_STRING {
                return problem(span, format!("a string is limited to {MAX_STRING} characters"));
            }
        }
        Ok(result)
    }
}
