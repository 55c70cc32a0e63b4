use super::lane_letters;
use crate::op::{Bits, Props, index};
use crate::{Flags, Info, Instr, Local, Op, Shader, Src, Value, validate};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

type Parsed<T> = Result<T, String>;

/// Reads the text form, and validates it.
pub fn parse(text: &str) -> Result<Shader, ParseError> {
    let mut parser =
        Parser { shader: Shader::new(Info::default()), names: Default::default(), open: vec![], operands: vec![] };
    for (line, text) in (1..).zip(text.lines()) {
        let text = text.split("//").next().unwrap_or_default().trim();
        parser.line(line, text).map_err(|problem| ParseError { line, problem })?;
    }
    // A loop's phis name values that come later, so operands are read last.
    for (line, value, text) in parser.operands.clone() {
        let srcs: Parsed<Vec<Src>> = list(text).map(|operand| parser.operand(operand)).collect();
        parser.shader.set_srcs(value, &srcs.map_err(|problem| ParseError { line, problem })?);
    }
    validate(&parser.shader).map_err(|error| ParseError {
        line: parser.operands.iter().find(|(_, value, _)| *value == error.value).map_or(0, |found| found.0),
        problem: format!("the instruction {}", error.problem),
    })?;
    Ok(parser.shader)
}

struct Parser<'a> {
    shader: Shader,
    names: FxHashMap<&'a str, Value>,
    /// The marker that will close each open construct.
    open: Vec<Op>,
    /// Each instruction's line and the text of its operands.
    operands: Vec<(usize, Value, &'a str)>,
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn word<T: FromStr>(text: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("cannot read `{text}`"))
}

fn triple<T: FromStr>(text: &str) -> Parsed<[T; 3]> {
    let [a, b, c] = list(text).collect_array().ok_or(format!("`{text}` is not three values"))?;
    Ok([word(a)?, word(b)?, word(c)?])
}

fn width(text: &str) -> Parsed<u8> {
    word(text).ok().filter(|bits| matches!(bits, 1 | 8 | 16 | 32 | 64)).ok_or(format!("`{text}` is not a width"))
}

/// Splits off a trailing part in brackets.
fn bracketed(text: &str, open: char, close: char) -> (&str, &str) {
    let parts = text.strip_suffix(close).and_then(|text| text.rsplit_once(open));
    parts.map_or((text, ""), |(before, inside)| (before.trim(), inside))
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: usize, text: &'a str) -> Parsed<()> {
        let (keyword, rest) = text.split_once(' ').unwrap_or((text, ""));
        let (inner, indices) = bracketed(rest.trim_end_matches('{').trim(), '(', ')');
        let (instr, name, operands) = match keyword {
            "" => return Ok(()),
            "shader" => return self.header(rest),
            "local" => {
                let (elements, bits) =
                    rest.trim_end_matches(" mixed").split_once(" x ").ok_or("expected `N x BITS`")?;
                self.shader.locals.push(Local {
                    elements: word(elements)?,
                    bits: width(bits)?,
                    mixed: rest.ends_with("mixed"),
                });
                return Ok(());
            }
            "data" => {
                for byte in rest.split_whitespace() {
                    self.shader.constant_data.push(u8::from_str_radix(byte, 16).map_err(|error| error.to_string())?);
                }
                return Ok(());
            }
            "if" => {
                self.open.push(Op::EndIf);
                (Instr::effect(Op::If), None, inner)
            }
            "loop" | "block" => {
                let (op, end) = if keyword == "loop" { (Op::Loop, Op::EndLoop) } else { (Op::Block, Op::EndBlock) };
                self.open.push(end);
                (self.with_indices(Instr::effect(op), op.info().indices, indices)?, Some(inner), "")
            }
            "}" if inner == "else" => (Instr::effect(Op::Else), None, ""),
            "}" => (Instr::effect(self.open.pop().ok_or("nothing to close")?), None, ""),
            "break" => {
                let instr = Instr::effect(Op::Break).with_imm([self.named(inner)?.as_u32()]);
                (self.with_indices(instr, &["", "edge"], indices)?, None, "")
            }
            _ => self.instruction(text)?,
        };
        let value = self.shader.add(instr, &[]);
        self.shader.body.push(value);
        self.operands.push((line, value, operands));
        match name {
            Some(name) if self.names.insert(name, value).is_some() => Err(format!("`{name}` is defined twice")),
            _ => Ok(()),
        }
    }

    fn header(&mut self, text: &str) -> Parsed<()> {
        let info = &mut self.shader.info;
        for item in text.split_whitespace() {
            match item.split_once('=') {
                None => info.stage = word(item)?,
                Some(("workgroup", size)) => info.workgroup_size = triple(size)?,
                Some(("wave", size)) => info.wave_size = word(size)?,
                Some(("subgroup", size)) => info.subgroup_size = word(size)?,
                Some(("shared", bytes)) => info.shared_bytes = word(bytes)?,
                Some(("scratch", bytes)) => info.scratch_bytes = word(bytes)?,
                Some(("early_tests", on)) => info.early_fragment_tests = on != "0",
                Some(("toward_zero", bits)) => info.toward_zero[usize::from(bits != "32")] = true,
                Some(("denorms", modes)) => info.denorms = triple(modes)?,
                Some((key, _)) => return Err(format!("unknown property `{key}`")),
            }
        }
        Ok(())
    }

    fn instruction(&self, text: &'a str) -> Parsed<(Instr, Option<&'a str>, &'a str)> {
        let (text, flags) = bracketed(text, '[', ']');
        let (text, indices) = bracketed(text, '(', ')');
        let (result, text) = text.split_once('=').unwrap_or(("", text));
        let (opcode, operands) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let (op, _) = Op::from_name(opcode.trim_start_matches('@')).ok_or(format!("unknown opcode `{opcode}`"))?;
        if op.is(Props::CONTROL) {
            return Err(format!("`{opcode}` is written with braces"));
        }
        let mut instr = self.with_indices(Instr::effect(op), op.info().indices, indices)?;
        for flag in list(flags) {
            instr.flags |= Flags::from_name(&flag.to_uppercase()).ok_or(format!("unknown flag `{flag}`"))?;
        }
        if result.is_empty() {
            return Ok((instr, None, operands));
        }
        let (shape, name) =
            result.split_whitespace().collect_tuple().ok_or("expected a width and a name before `=`")?;
        let (bits, lanes) = shape.split_once('x').unwrap_or((shape, "1"));
        instr.bits = width(bits)?;
        instr.lanes = word(lanes).ok().filter(|lanes| (1..=16).contains(lanes)).ok_or("a value has 1 to 16 lanes")?;
        Ok((instr, Some(name), operands))
    }

    fn with_indices(&self, mut instr: Instr, names: &[&str], text: &str) -> Parsed<Instr> {
        for item in list(text) {
            let (name, value) = item.split_once('=').ok_or(format!("expected `name=value`, not `{item}`"))?;
            let at = names.iter().position(|&known| known == name).ok_or(format!("unknown index `{name}`"))?;
            let values = index::value_names(name);
            instr.imm[at] = match values.iter().position(|&known| known == value) {
                Some(position) => position as u32,
                None if !values.is_empty() => return Err(format!("`{name}` is one of {}", values.join(", "))),
                None if name == "loop" => self.named(value)?.as_u32(),
                None => word(value)?,
            };
        }
        Ok(instr)
    }

    fn named(&self, name: &str) -> Parsed<Value> {
        self.names.get(name).copied().ok_or(format!("`{name}` is not defined"))
    }

    fn operand(&mut self, text: &str) -> Parsed<Src> {
        let swizzled = text.rsplit_once('.').filter(|(_, lanes)| lanes.bytes().all(|c| c.is_ascii_lowercase()));
        let (text, swizzle) = swizzled.unwrap_or((text, ""));
        let value = match text.split_once(':') {
            None if text == "_" => return Ok(Src::NONE),
            None if text.starts_with('%') => self.named(text)?,
            None => self.shader.constant(Bits::new(1, word::<bool>(text)?.into())).value(),
            Some(("undef", bits)) => self.shader.undef(width(bits)?).value(),
            Some((number, bits)) => {
                let bits = width(bits)?;
                let constant = match (number.strip_prefix("0x"), number.parse::<i64>()) {
                    (Some(hex), _) => Bits::new(bits, u64::from_str_radix(hex, 16).map_err(|error| error.to_string())?),
                    (_, Ok(integer)) => Bits::new(bits, integer as u64),
                    _ => Bits::from_f64(bits, word(number)?),
                };
                self.shader.constant(constant).value()
            }
        };
        if swizzle.is_empty() {
            return Ok(self.shader.whole(value));
        }
        let letters = lane_letters(self.shader[value].lanes());
        let lanes: Option<Vec<usize>> = swizzle.chars().map(|letter| letters.find(letter)).collect();
        let lanes = lanes.filter(|lanes| lanes.len() <= Src::MAX_LANES).ok_or(format!("bad swizzle `{swizzle}`"))?;
        Ok(Src::swizzled(value, lanes))
    }
}
