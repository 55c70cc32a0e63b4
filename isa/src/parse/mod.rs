//! Text to words, for the syntax that the printer and LLVM write.

mod modifiers;
mod operands;

use crate::dual::is_dot;
use crate::encode::encode_as_vop3;
use crate::print::export_target;
use crate::{Delay, Dependency, Error, Format, Instruction, Kind, Opcode, Operand, Reg, encode, flag};
use operands::{integer, register};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("`{0}` is not a known instruction")]
    Mnemonic(String),
    #[error("`{0}` is not understood here")]
    Word(String),
    #[error("an operand is missing")]
    MissingOperand,
    #[error(transparent)]
    Illegal(#[from] Error),
}

type Result<T> = std::result::Result<T, ParseError>;

fn understood<T>(word: &str, meaning: Option<T>) -> Result<T> {
    meaning.ok_or_else(|| ParseError::Word(word.into()))
}

/// Appends the encoding of one instruction, which has no label or comment. A branch gives its distance as a number.
///
/// LLVM's names for hardware registers, `s_wait_alu` fields, swizzles, buffer formats and rare messages are read as
/// zero, and so are relocations. None of them changes the length or the cost of an instruction.
pub fn assemble(text: &str, out: &mut Vec<u32>) -> Result<()> {
    let (instruction, is_long) = match text.split_once("::") {
        Some((x, y)) => (pair(parse(x)?.0, parse(y)?.0), false),
        None => parse(text)?,
    };
    match instruction.check() {
        // LLVM emits these two.
        Ok(()) | Err(Error::DualDependence | Error::Overlap) => {}
        Err(error) => return Err(error.into()),
    }
    let can_grow = instruction.is_short() && !instruction.opcode.info().has(flag::SHORT_ONLY);
    if is_long && can_grow {
        encode_as_vop3(&instruction, out)
    } else {
        encode(&instruction, out)
    }
    Ok(())
}

fn pair(mut x: Instruction, y: Instruction) -> Instruction {
    (x.dual, x.defs[1]) = (Some(y.opcode), y.defs[0]);
    x.srcs[3..6].copy_from_slice(&y.srcs[..3]);
    x.mods.literal |= y.mods.literal << 3;
    x
}

/// Splits at the commas and spaces outside brackets.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |c: char| {
        depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    text.split(separates).filter(|word| !word.is_empty())
}

/// Also says whether the mnemonic asks for VOP3.
fn parse(text: &str) -> Result<(Instruction, bool)> {
    let mut words = words(text);
    let mnemonic = words.next().unwrap_or_default();
    let name = ["_dpp", "_e64", "_e32"].iter().fold(mnemonic, |name, suffix| name.trim_end_matches(suffix));
    let half = name.strip_prefix("v_dual_").map(|rest| format!("v_{}", rest.replace("dot2acc", "dot2")));
    let opcode = Opcode::from_name(half.as_deref().unwrap_or(name)).ok_or(ParseError::Mnemonic(mnemonic.into()))?;

    // Modifiers come first, since they decide what a constant means.
    let (mut out, mut operands) = (Instruction::new(opcode, &[], &[]), vec![]);
    let mut returns = false;
    // LLVM leaves out a format of 1.
    out.mods.format = opcode.info().has(flag::TYPED).into();
    for word in words {
        returns |= word.starts_with("th:") && word.ends_with("RETURN");
        if !out.read_modifier(word)? {
            operands.push(word);
        }
    }
    let mut parser = Parser { out, operands: operands.into_iter() };
    match opcode.format() {
        Format::Sopp => parser.immediate()?,
        _ if opcode.is_salu() || opcode.is_valu() => parser.alu(half.is_some())?,
        _ => parser.memory(returns)?,
    }
    match parser.operands.next() {
        Some(extra) => Err(ParseError::Word(extra.into())),
        None => Ok((parser.out, mnemonic.contains("_e64"))),
    }
}

struct Parser<'a> {
    out: Instruction,
    operands: std::vec::IntoIter<&'a str>,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a str> {
        self.operands.next().ok_or(ParseError::MissingOperand)
    }

    /// A register, or nothing for `off` and `null`.
    fn optional(&mut self) -> Result<Operand> {
        match self.next()? {
            "off" | "null" => Ok(Operand::None),
            word => understood(word, register(word.trim_end_matches(['.', 'l', 'h'])).or(register(word))),
        }
    }

    /// All the rest, as the 16 bits of SOPP or SOPK.
    fn immediate(&mut self) -> Result<()> {
        let mut delay = Delay::default();
        for word in self.operands.by_ref().filter(|&word| word != "|") {
            let dependency = |name| (0..12).filter_map(Dependency::unpack).find(|it| it.to_string() == name);
            let skips = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
            match word.strip_suffix(')').and_then(|call| call.split_once('(')) {
                Some(("instid0", name)) => delay.first = understood(word, dependency(name))?,
                Some(("instid1", name)) => delay.second = understood(word, dependency(name))?,
                Some(("instskip", name)) => {
                    delay.skip = understood(word, skips.iter().position(|&it| it == name))? as u8
                }
                _ => self.out.mods.imm |= short_immediate(word)?,
            }
        }
        self.out.mods.imm |= delay.pack();
        if self.out.source_kind(0) == Kind::Mask {
            self.out.srcs[0] = Operand::Reg(Reg::VCC, 1);
        }
        Ok(())
    }

    fn alu(&mut self, is_half_of_pair: bool) -> Result<()> {
        let (opcode, info) = (self.out.opcode, self.out.opcode.info());
        let named = if opcode.is_swap() { 1 } else { 3 };
        for (i, &kind) in info.defs.iter().enumerate().take(named) {
            let word = self.next()?;
            self.out.defs[i] = understood(word, self.out.read_register(word, kind, 3))?;
        }
        if info.format == Format::Sopk || opcode == Opcode::s_sendmsg_rtn_b64 {
            self.out.mods.imm = short_immediate(self.next()?)?;
        }
        for (i, &kind) in info.srcs.iter().enumerate() {
            self.out.srcs[i] = match kind {
                Kind::Unused => Operand::None,
                Kind::Mask if is_half_of_pair || i == 3 => Operand::Reg(Reg::VCC, 1),
                _ if kind == Kind::Tied || i == named || is_half_of_pair && is_dot(opcode) && i == 2 => {
                    self.out.defs[0]
                }
                _ => {
                    let word = self.next()?;
                    understood(word, self.out.read_source(word, i))?
                }
            };
        }
        if opcode.is_swap() {
            self.out.defs[1] = self.out.srcs[0];
        }
        self.out.size_null_operands();
        Ok(())
    }

    fn memory(&mut self, returns: bool) -> Result<()> {
        let info = self.out.opcode.info();
        let (has_result, has_data) = (info.has(flag::LOAD) || returns, info.has(flag::STORE | flag::ATOMIC));
        let (mut def, mut srcs) = (Operand::None, [Operand::None; 8]);
        match info.format {
            Format::Dsdir => {
                def = self.optional()?;
                if self.out.opcode == Opcode::ds_param_load {
                    let word = self.next()?;
                    let place = word.strip_prefix("attr").and_then(|place| place.split_once('.'));
                    let place = place.and_then(|(attr, chan)| Some((attr.parse().ok()?, "xyzw".find(chan)? as u8)));
                    (self.out.mods.attr, self.out.mods.chan) = understood(word, place)?;
                }
            }
            Format::Export => {
                let word = self.next()?;
                self.out.mods.target = understood(word, (0..64).find(|&n| export_target(n).to_string() == word))?;
                srcs[..4].iter_mut().try_for_each(|source| self.optional().map(|operand| *source = operand))?;
            }
            _ if info.srcs.is_empty() => {}
            Format::Smem => {
                (def, srcs[0]) = (self.optional()?, self.optional()?);
                match self.operands.as_slice().first().and_then(|word| integer(word)) {
                    Some(offset) => (self.out.mods.offset, _) = (offset as i32, self.next()),
                    None => srcs[1] = self.optional()?,
                }
            }
            Format::Ds => {
                let count = info.srcs.len();
                let fields = (!info.defs.is_empty()).then_some(&mut def).into_iter().chain(&mut srcs[..count]);
                fields.into_iter().try_for_each(|field| self.optional().map(|operand| *field = operand))?;
            }
            Format::Global | Format::Scratch => {
                def = if has_result { self.optional()? } else { def };
                srcs[1] = self.optional()?;
                srcs[3] = if has_data { self.optional()? } else { Operand::None };
                srcs[0] = self.optional()?;
            }
            format => {
                let data = self.optional()?;
                if format == Format::Buffer {
                    (srcs[1], srcs[0], srcs[2]) = (self.optional()?, self.optional()?, self.optional()?);
                } else {
                    self.image_address(&mut srcs[3..])?;
                    srcs[0] = self.optional()?;
                    srcs[1] = if info.srcs[1] == Kind::Unused { Operand::None } else { self.optional()? };
                }
                if has_data {
                    srcs[if format == Format::Buffer { 3 } else { 2 }] = data;
                }
                if let (true, Operand::Reg(first, dwords)) = (has_result, data) {
                    def = Operand::Reg(first, if has_data { self.out.memory_result_dwords() } else { dwords });
                }
            }
        }
        (self.out.defs[0], self.out.srcs) = (def, srcs);
        Ok(())
    }

    fn image_address(&mut self, fields: &mut [Operand]) -> Result<()> {
        let word = self.next()?;
        let mut parts = words(word.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(word));
        for (field, part) in fields.iter_mut().zip(&mut parts) {
            *field = understood(part, register(part))?;
        }
        understood(word, parts.next().is_none().then_some(()))
    }
}

fn short_immediate(word: &str) -> Result<u16> {
    match word {
        "sendmsg(MSG_DEALLOC_VGPRS)" => Ok(3),
        "sendmsg(MSG_GS_ALLOC_REQ)" => Ok(9),
        _ if ["sendmsg(", "hwreg(", "depctr_"].iter().any(|symbolic| word.starts_with(symbolic)) => Ok(0),
        _ => understood(word, integer(word).filter(|value| (-0x8000..=0xffff).contains(value))).map(|it| it as u16),
    }
}
