//! The part of Python's expressions that rules use: tuples, strings and arithmetic on numbers.

use super::lexer::Token;
use super::{Item, MAX_NESTING, MAX_SIZE, Parser, Tree};
use crate::error::{Result, problem};

/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 5] = [&["|"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/"]];

pub fn number(text: &str) -> Option<Item> {
    let text = text.replace('_', "").to_lowercase();
    let integer = match text.split_at_checked(2) {
        Some(("0x", digits)) => i128::from_str_radix(digits, 16),
        Some(("0b", digits)) => i128::from_str_radix(digits, 2),
        _ => text.parse(),
    };
    integer.ok().map(Item::Integer).or_else(|| text.parse().ok().map(Item::Real))
}

fn arithmetic(operator: &str, left: &Item, right: &Item) -> Option<Item> {
    if let (&Item::Integer(a), &Item::Integer(b), false) = (left, right, operator == "/") {
        let result = match operator {
            "|" => Some(a | b),
            "&" => Some(a & b),
            "<<" => 2i128.checked_pow(b.try_into().ok()?)?.checked_mul(a),
            ">>" => a.checked_shr(b.try_into().ok()?),
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            _ => a.checked_pow(b.try_into().ok()?),
        };
        return result.map(Item::Integer);
    }
    let real = |item: &Item| match *item {
        Item::Integer(value) => Some(value as f64),
        Item::Real(value) => Some(value),
        _ => None,
    };
    let (a, b) = (real(left)?, real(right)?);
    Some(Item::Real(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "**" => a.powf(b),
        _ => return None,
    }))
}

fn combine(operator: &str, left: &Item, right: &Item, span: std::ops::Range<usize>) -> Result<Tree> {
    match arithmetic(operator, left, right) {
        Some(item) => Ok(Tree { span, item }),
        None => problem(&span, format!("`{operator}` cannot be applied to these values")),
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Tree> {
        self.nested(|parser| parser.binary(0))
    }

    fn binary(&mut self, level: usize) -> Result<Tree> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.accept(Token::Symbol(operator))) {
            let right = self.binary(level + 1)?;
            left = combine(operator, &left.item, &right.item, self.since(left.span.start))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Tree> {
        let start = self.span().start;
        for (symbol, operator) in [("-", "*"), ("~", "-")] {
            if self.accept(Token::Symbol(symbol)) {
                let operand = self.nested(Self::unary)?;
                return combine(operator, &Item::Integer(-1), &operand.item, self.since(start));
            }
        }
        let base = self.atom()?;
        if !self.accept(Token::Symbol("**")) {
            return Ok(base);
        }
        let exponent = self.nested(Self::unary)?;
        combine("**", &base.item, &exponent.item, self.since(start))
    }

    pub(super) fn atom(&mut self) -> Result<Tree> {
        let (token, span) = (self.peek(), self.span());
        if token == Token::End {
            return problem(&span, "the file ends in the middle of a rule");
        }
        self.at += 1;
        let item = match token {
            Token::Symbol("(") => self.sequence(")")?,
            Token::Symbol("[") => self.sequence("]")?,
            Token::Text(text) => Item::Text(self.interpolate(text, &span)?),
            Token::Number(text) => {
                return number(text).map_or(problem(&span, "not a number"), |item| Ok(Tree { span, item }));
            }
            Token::Name("True") => Item::Bool(true),
            Token::Name("False") => Item::Bool(false),
            Token::Name("math.pi") => Item::Real(std::f64::consts::PI),
            Token::Name("math.e") => Item::Real(std::f64::consts::E),
            Token::Name("math.inf") => Item::Real(f64::INFINITY),
            Token::Name(function @ ("when" | "float")) => {
                self.expect("(")?;
                let argument = self.expression()?;
                self.expect(")")?;
                match argument.item {
                    _ if function == "when" => Item::When(Box::new(argument)),
                    Item::Integer(value) => Item::Real(value as f64),
                    Item::Text(text) => {
                        text.parse().map_or(problem(&argument.span, "not a number"), |real| Ok(Item::Real(real)))?
                    }
                    other => other,
                }
            }
            Token::Name(name) => self.bound(name).map_or_else(|| Item::Text(name.into()), |bound| bound.item.clone()),
            _ => return problem(&span, "expected a tuple, a string, a name or a number"),
        };
        let tree = Tree { span: self.since(span.start), item };
        if tree.size() > MAX_SIZE {
            return problem(&tree.span, format!("a rule is limited to {MAX_SIZE} terms"));
        }
        // `let` can nest without the parser doing so.
        if tree.depth() > MAX_NESTING {
            return problem(&tree.span, format!("nesting is limited to {MAX_NESTING} levels"));
        }
        Ok(tree)
    }

    fn sequence(&mut self, close: &'static str) -> Result<Item> {
        let mut items = vec![];
        while !self.accept(Token::Symbol(close)) {
            items.push(self.expression()?);
            if !self.accept(Token::Symbol(",")) {
                if !self.accept(Token::Symbol(close)) {
                    return problem(&self.span(), format!("expected `,` or `{close}`"));
                }
                // Without a comma, parentheses only group.
                if items.len() == 1 && close == ")" {
                    return Ok(items.remove(0).item);
                }
                break;
            }
        }
        Ok(Item::Tuple(items))
    }
}
