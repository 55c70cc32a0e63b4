//! Words and numbers, which both languages spell alike. A statement ends with its line, unless a `\` continues it.

use super::{Result, ScriptError};
use crate::{Layout, Number, Scalar, Tolerance};
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    pub path: &'a Path,
    pub line: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, path: &'a Path) -> Self {
        Self { rest: text, path, line: 1 }
    }

    pub fn fail<T>(&self, message: impl Display) -> Result<T> {
        Err(ScriptError::Malformed { path: self.path.into(), line: self.line, message: message.to_string() })
    }

    pub fn unsupported<T>(&self, what: impl Display) -> Result<T> {
        Err(ScriptError::Unsupported { path: self.path.into(), line: self.line, what: what.to_string() })
    }

    pub fn unexpected<T>(&self, wanted: &str, found: Option<&str>) -> Result<T> {
        match found {
            Some(word) => self.fail(format_args!("expected {wanted}, found '{}'", word.escape_debug())),
            None => self.fail(format_args!("expected {wanted}, found the end of the line")),
        }
    }

    /// Takes the rest of the line as it stands.
    fn raw_line(&mut self) -> &'a str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.line += usize::from(line.len() < self.rest.len());
        self.rest = rest;
        line
    }

    fn skip_spaces(&mut self) {
        let is_space = |c: char| c != '\n' && (c.is_whitespace() || c == ',');
        loop {
            self.rest = self.rest.trim_start_matches(is_space);
            match self.rest.strip_prefix('\\') {
                Some(after) if after.trim_start_matches(is_space).starts_with('\n') => _ = self.raw_line(),
                _ => return,
            }
        }
    }

    /// The statement's next word, if it has one.
    pub fn next(&mut self) -> Option<&'a str> {
        self.skip_spaces();
        let quoted =
            self.rest.strip_prefix('"').and_then(|text| text.split_once('"')).filter(|(word, _)| !word.contains('\n'));
        let end = || self.rest.find(|c: char| c.is_whitespace() || matches!(c, ',' | '#')).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = quoted.unwrap_or_else(|| self.rest.split_at(end()));
        Some(word).filter(|word| !word.is_empty())
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    /// Takes the next word if it parses.
    pub fn take<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let value = parse(ahead.next()?)?;
        *self = ahead;
        Some(value)
    }

    pub fn require<T>(&mut self, wanted: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.next();
        word.and_then(parse).map_or_else(|| self.unexpected(wanted, word), Ok)
    }

    pub fn word(&mut self, wanted: &str) -> Result<&'a str> {
        self.require(wanted, Some)
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.take(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn keyword(&mut self, keyword: &str) -> Result {
        self.require(keyword, |word| (word == keyword).then_some(()))
    }

    /// One of an enum's names.
    pub fn choice<T: FromStr>(&mut self, wanted: &str) -> Result<T> {
        self.require(wanted, |word| word.parse().ok())
    }

    pub fn switch(&mut self) -> Result<bool> {
        self.require("on or off", |word| matches!(word, "on" | "off").then_some(word == "on"))
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.require("a whole number from 0 to 4294967295", parse_u32)
    }

    pub fn size(&mut self) -> Result<usize> {
        Ok(self.u32()? as usize)
    }

    pub fn u32_after(&mut self, keyword: &str) -> Result<u32> {
        self.keyword(keyword)?;
        self.u32()
    }

    pub fn u32s<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut values = [0; N];
        for value in &mut values {
            *value = self.u32()?;
        }
        Ok(values)
    }

    pub fn float(&mut self) -> Result<f64> {
        Ok(self.number(Scalar::Float(64))?.to_f64())
    }

    pub fn number(&mut self, scalar: Scalar) -> Result<Number> {
        match scalar {
            Scalar::Float(_) => self.require("a number", |word| parse_float(word).map(Number::Float)),
            _ => self.require("an integer", |word| parse_integer(word).map(Number::Integer)),
        }
    }

    /// The rest of the statement: at least one number, each of the type that the layout gives it.
    pub fn numbers(&mut self, layout: &Layout) -> Result<Vec<Number>> {
        let mut numbers = Vec::new();
        while numbers.is_empty() || self.peek().is_some() {
            numbers.push(self.number(layout.field(numbers.len()).scalar)?);
        }
        Ok(numbers)
    }

    /// One to four amounts, each of which may be a percentage.
    pub fn tolerances(&mut self) -> Result<Vec<Tolerance>> {
        let mut tolerances = Vec::new();
        while let Some((amount, word)) = self.take(|word| Some((parse_float(word.trim_end_matches('%'))?, word))) {
            let percent = word.ends_with('%') || self.eat("%");
            tolerances.push(if percent { Tolerance::Percent(amount) } else { Tolerance::Absolute(amount) });
        }
        if (1..=4).contains(&tolerances.len()) { Ok(tolerances) } else { self.fail("expected one to four tolerances") }
    }

    /// Checks that the statement has no more words.
    pub fn end_statement(&mut self) -> Result {
        self.next().map_or(Ok(()), |word| self.unexpected("the end of the line", Some(word)))
    }

    /// Moves to the next word, on whatever line. False at the end of the text.
    pub fn skip_blank_lines(&mut self) -> bool {
        loop {
            self.skip_spaces();
            if !self.rest.starts_with(['\n', '#']) {
                return !self.rest.is_empty();
            }
            self.raw_line();
        }
    }

    /// Moves to the next word of a block, or takes its `END` and gives false.
    pub fn in_block(&mut self) -> Result<bool> {
        if self.skip_blank_lines() {
            Ok(!self.eat("END"))
        } else {
            self.fail("expected END, found the end of the file")
        }
    }

    /// Ends the statement, and takes the following text as it stands, up to where `end_of` finds an end in a line.
    pub fn raw_text(&mut self, end_of: impl Fn(&str) -> Option<usize>) -> Result<&'a str> {
        self.end_statement()?;
        self.raw_line();
        let mut length = 0;
        for line in self.rest.split_inclusive('\n') {
            if let Some(column) = end_of(line) {
                length += column;
                break;
            }
            length += line.len();
            self.line += usize::from(line.ends_with('\n'));
        }
        let text;
        (text, self.rest) = self.rest.split_at(length);
        Ok(text)
    }

    /// The words of a `[section header]`.
    pub fn section_header(&mut self) -> Result<Vec<&'a str>> {
        let header =
            self.rest.strip_prefix('[').and_then(|text| text.split_once(']')).filter(|(name, _)| !name.contains('\n'));
        let Some((name, rest)) = header else { return self.unexpected("a [section]", self.peek()) };
        self.rest = rest;
        Ok(name.split_whitespace().collect())
    }
}

/// Decimal or hexadecimal, within 64 bits of either sign. A fraction of zero is allowed.
fn parse_integer(word: &str) -> Option<i128> {
    let value = match word.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => word
            .split_once('.')
            .filter(|(_, zeros)| zeros.bytes().all(|b| b == b'0'))
            .map_or(word, |(whole, _)| whole)
            .parse()
            .ok(),
    };
    value.filter(|value| (i64::MIN.into()..=u64::MAX.into()).contains(value))
}

pub(super) fn parse_u32(word: &str) -> Option<u32> {
    parse_integer(word)?.try_into().ok()
}

/// Hexadecimal gives a float's value, not its bits.
fn parse_float(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| Some(parse_integer(word)? as f64))
}
