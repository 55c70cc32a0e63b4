use crate::error::{Result, problem};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Number(&'a str),
    Symbol(&'static str),
    End,
}

pub struct Lexeme<'a> {
    pub token: Token<'a>,
    pub span: Range<usize>,
}

const SYMBOLS: [&str; 19] =
    ["<<", ">>", "**", "(", ")", "[", "]", "{", "}", ",", ":", "=", "+", "-", "*", "/", "|", "&", "~"];

pub fn lex(text: &str) -> Result<Vec<Lexeme<'_>>> {
    let mut lexemes = vec![];
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let (token, length) = match first {
            '#' => (None, rest.find('\n').unwrap_or(rest.len())),
            _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
            '\'' | '"' => match rest[1..].find([first, '\n']).filter(|&end| rest[1 + end..].starts_with(first)) {
                Some(end) => (Some(Token::Text(&rest[1..1 + end])), end + 2),
                None => return problem(&(at..at + 1), "this string is not closed"),
            },
            '0'..='9' | '.' => {
                let length = number_length(rest);
                (Some(Token::Number(&rest[..length])), length)
            }
            'a'..='z' | 'A'..='Z' | '_' => word(rest),
            '{' if interpolation_length(rest).is_some() => word(rest),
            _ => match SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
                Some(symbol) => (Some(Token::Symbol(symbol)), symbol.len()),
                None => return problem(&(at..at + first.len_utf8()), format!("unexpected character `{first}`")),
            },
        };
        lexemes.extend(token.map(|token| Lexeme { token, span: at..at + length }));
        at += length;
    }
    lexemes.push(Lexeme { token: Token::End, span: text.trim_end().len()..text.trim_end().len() });
    Ok(lexemes)
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

fn number_length(text: &str) -> usize {
    let digits = |text: &str| text.find(|c| !is_name_part(c)).unwrap_or(text.len());
    let length = digits(text);
    let signed_exponent =
        text[..length].ends_with(['e', 'E']) && !text.starts_with("0x") && text[length..].starts_with(['+', '-']);
    if signed_exponent { length + 1 + digits(&text[length + 1..]) } else { length }
}

/// The length of the `{name}` that `text` starts with.
fn interpolation_length(text: &str) -> Option<usize> {
    let end = text.strip_prefix('{')?.find(|c| !is_name_part(c))?;
    (end > 0 && text[1 + end..].starts_with('}')).then_some(end + 2)
}

fn word(text: &str) -> (Option<Token<'_>>, usize) {
    let mut length = 0;
    while let Some(step) =
        text[length..].starts_with(is_name_part).then_some(1).or(interpolation_length(&text[length..]))
    {
        length += step;
    }
    (Some(Token::Name(&text[..length])), length)
}
