//! Inline constants and literals.

use crate::{Instruction, Kind, Operand, Reg};

/// The source field that stands for the word after the instruction.
pub(crate) const LITERAL: u32 = 255;

pub(crate) const FIRST_FLOAT: u32 = 240;
pub(crate) const FLOAT_NAMES: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const F16: [u32; 9] = [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118];
const F32: [u32; 9] =
    [0x3f000000, 0xbf000000, 0x3f800000, 0xbf800000, 0x40000000, 0xc0000000, 0x40800000, 0xc0800000, 0x3e22f983];
/// High words. 1/2π is missing, since its low word is not zero.
const F64: [u32; 8] = [0x3fe00000, 0xbfe00000, 0x3ff00000, 0xbff00000, 0x40000000, 0xc0000000, 0x40100000, 0xc0100000];

/// Whether a 32-bit operand can hold these bits without a literal.
#[inline]
pub fn is_inline(bits: u32) -> bool {
    Kind::B32.is_inline(bits)
}

impl Kind {
    /// Whether an operand of this kind can hold the constant without a literal.
    #[inline]
    pub fn is_inline(self, bits: u32) -> bool {
        self.field_of(bits) != LITERAL
    }

    fn inline_floats(self) -> &'static [u32] {
        match self {
            Kind::F16 | Kind::F16x2 => &F16,
            Kind::F64 => &F64,
            Kind::B64 | Kind::I64 | Kind::Mask => &[],
            _ => &F32,
        }
    }

    #[inline]
    fn field_of(self, bits: u32) -> u32 {
        let integer = match self {
            Kind::K16 | Kind::K32 => return LITERAL,
            Kind::B16 | Kind::F16 if bits <= 0xffff => i32::from(bits as i16),
            _ => bits as i32,
        };
        match integer {
            0..=64 => 128 + integer as u32,
            -16..=-1 => 192 + integer.unsigned_abs(),
            _ => {
                let bits = self.literal_of(bits);
                self.inline_floats().iter().position(|&float| float == bits).map_or(LITERAL, |i| FIRST_FLOAT + i as u32)
            }
        }
    }

    /// The literal word, which is without a 16-bit constant's sign extension.
    #[inline]
    pub(crate) fn literal_of(self, bits: u32) -> u32 {
        let extended = matches!(self, Kind::B16 | Kind::F16 | Kind::K16) && bits >= 0xffff_8000;
        if extended { bits & 0xffff } else { bits }
    }

    /// The operand that an inline constant's field stands for.
    pub(crate) fn inline_constant(self, field: u32) -> Option<Operand> {
        Some(match field {
            128..=192 => Operand::Const(field - 128),
            193..=208 => Operand::Const(self.literal_of(192u32.wrapping_sub(field))),
            240..=248 => match self.inline_floats().get((field - FIRST_FLOAT) as usize) {
                Some(&bits) => Operand::Const(bits),
                None => Operand::Reg(Reg(field as u16), 2),
            },
            _ => return None,
        })
    }
}

impl Instruction {
    /// The 9-bit field that encodes source `i` of an ALU instruction.
    #[inline]
    pub(crate) fn source_field(&self, i: usize) -> u32 {
        match self.srcs[i] {
            Operand::None => 0,
            Operand::Reg(reg, _) => reg.0.into(),
            Operand::Const(_) if self.mods.literal >> i & 1 != 0 => LITERAL,
            Operand::Const(bits) => self.source_kind(i).field_of(bits),
        }
    }

    /// The literal word that source `i` of an ALU instruction needs.
    #[inline]
    pub(crate) fn source_literal(&self, i: usize) -> Option<u32> {
        let Operand::Const(bits) = self.srcs[i] else { return None };
        (self.source_field(i) == LITERAL).then(|| self.source_kind(i).literal_of(bits))
    }

    /// The literal word of an ALU instruction.
    #[inline]
    pub fn literal(&self) -> Option<u32> {
        (0..if self.dual.is_some() { 6 } else { 3 }).find_map(|i| self.source_literal(i))
    }

    /// The value of source `i` as a 64-bit operand, if it is a constant.
    pub fn wide_constant(&self, i: usize) -> Option<u64> {
        const INVERSE_TAU: u64 = 0x3fc4_5f30_6dc9_c882;
        match (self.source_field(i), self.srcs[i]) {
            (248, _) => Some(INVERSE_TAU),
            (field @ 240..248, _) => Some(u64::from(F64[(field - FIRST_FLOAT) as usize]) << 32),
            (LITERAL, Operand::Const(bits)) if self.source_kind(i) == Kind::F64 => Some(u64::from(bits) << 32),
            (LITERAL, Operand::Const(bits)) if self.source_kind(i) != Kind::I64 => Some(bits.into()),
            (_, Operand::Const(bits)) => Some(bits as i32 as u64),
            _ => None,
        }
    }
}
