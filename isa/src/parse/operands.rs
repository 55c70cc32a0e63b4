//! Registers and constants, with their signs and halves.

use crate::constant::{FIRST_FLOAT, FLOAT_NAMES};
use crate::{Instruction, Kind, Operand, Reg};

/// A decimal or hexadecimal number that fits 32 bits, with or without a sign.
pub fn integer(word: &str) -> Option<i64> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let magnitude = digits.strip_prefix("0x").map_or(digits.parse(), |digits| u32::from_str_radix(digits, 16));
    Some(sign * i64::from(magnitude.ok()?))
}

pub fn register(word: &str) -> Option<Operand> {
    let (reg, dwords) = match word {
        "null" => (Reg::NULL, 1),
        "m0" => (Reg::M0, 1),
        "src_scc" => (Reg::SCC, 1),
        "vcc" => (Reg::VCC, 2),
        "vcc_lo" => (Reg::VCC, 1),
        "vcc_hi" => (Reg::VCC_HI, 1),
        "exec" => (Reg::EXEC, 2),
        "exec_lo" => (Reg::EXEC, 1),
        "exec_hi" => (Reg::EXEC_HI, 1),
        _ => {
            let (file, numbers) = word.split_at(word.find(|c: char| !c.is_ascii_lowercase())?);
            let numbers = within(numbers, "[", "]").unwrap_or(numbers);
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            let (first, last) = (first.parse::<u8>().ok()?, last.parse::<u8>().ok()?);
            let reg = match (file, last) {
                ("v", _) => Reg::vgpr(first.into()),
                ("s", ..108) => Reg::sgpr(first.into()),
                ("ttmp", ..16) => Reg::ttmp(first.into()),
                _ => return None,
            };
            (reg, last.checked_sub(first)?.checked_add(1)?)
        }
    };
    Some(Operand::Reg(reg, dwords))
}

pub fn within<'a>(word: &'a str, open: &str, close: &str) -> Option<&'a str> {
    word.strip_prefix(open)?.strip_suffix(close)
}

impl Instruction {
    /// A register, whose half goes to that bit of `opsel`.
    pub(super) fn read_register(&mut self, word: &str, kind: Kind, opsel_bit: usize) -> Option<Operand> {
        let half = word.strip_suffix(".l").or(word.strip_suffix(".h")).filter(|_| kind.is_half());
        self.mods.opsel |= u8::from(word.ends_with(".h")) << opsel_bit;
        register(half.unwrap_or(word))
    }

    pub(super) fn read_source(&mut self, word: &str, i: usize) -> Option<Operand> {
        let negated = word.strip_prefix('-').filter(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()));
        let negated = negated.or(within(word, "neg(", ")"));
        let word = negated.unwrap_or(word);
        let absolute = within(word, "|", "|").or(within(word, "abs(", ")"));
        let word = absolute.unwrap_or(word);
        self.mods.neg |= u8::from(negated.is_some()) << i;
        self.mods.abs |= u8::from(absolute.is_some()) << i;

        let kind = self.source_kind(i);
        let forced = within(word, "lit(", ")").or(word.contains('@').then_some("0"));
        if let Some(value) = integer(forced.unwrap_or(word)) {
            let bits = kind.literal_of(value as u32);
            // As 64 bits, `0xffffffff` is not -1.
            let is_unsigned = value > i32::MAX.into() && matches!(kind, Kind::B64 | Kind::I64);
            self.mods.literal |= u8::from((forced.is_some() || is_unsigned) && kind.is_inline(bits)) << i;
            return Some(Operand::Const(bits));
        }
        let short_name = if word == "0.15915494309189532" { FLOAT_NAMES[8] } else { word };
        match FLOAT_NAMES.iter().position(|&name| name == short_name) {
            Some(index) => kind.inline_constant(FIRST_FLOAT + index as u32),
            None if let (Ok(value), Kind::F32 | Kind::K32) = (word.parse::<f32>(), kind) => {
                Some(Operand::Const(value.to_bits()))
            }
            None => self.read_register(word, kind, i),
        }
    }

    /// `null` has no size of its own.
    pub(super) fn size_null_operands(&mut self) {
        let info = self.opcode.info();
        let masks = || info.defs.iter().zip(self.defs).chain(info.srcs.iter().zip(self.srcs));
        let is_wave64 = masks().any(|(&kind, operand)| kind == Kind::Mask && operand.regs().len() == 2);
        for (kind, operand) in info.defs.iter().zip(&mut self.defs).chain(info.srcs.iter().zip(&mut self.srcs)) {
            if let Operand::Reg(Reg::NULL, dwords) = operand {
                *dwords = kind.dwords(if is_wave64 { 64 } else { 32 });
            }
        }
    }
}
