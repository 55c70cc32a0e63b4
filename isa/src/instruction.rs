//! Registers, operands, modifiers and the instruction that holds them.

use crate::{Kind, Opcode, flag};

/// A register, numbered as the hardware's source fields number it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Reg = Reg(106);
    pub const VCC_HI: Reg = Reg(107);
    pub const NULL: Reg = Reg(124);
    pub const M0: Reg = Reg(125);
    pub const EXEC: Reg = Reg(126);
    pub const EXEC_HI: Reg = Reg(127);
    pub const SCC: Reg = Reg(253);

    pub const fn sgpr(n: u16) -> Reg {
        Reg(n)
    }

    pub const fn ttmp(n: u16) -> Reg {
        Reg(108 + n)
    }

    pub const fn vgpr(n: u16) -> Reg {
        Reg(256 + n)
    }

    pub const fn is_vgpr(self) -> bool {
        self.0 >= 256
    }

    /// The number within its own file.
    pub const fn index(self) -> usize {
        self.0 as usize & 255
    }
}

/// A source or a result.
///
/// A constant is encoded inline where it can be, and as a literal otherwise. Its meaning follows the [`Kind`]:
///
/// - 32 bits: the bits themselves. An `F16x2` is inline if it is an inline f16 with a high half of zero, or an
///   integer from -16 to 64.
/// - 16 bits: the low half. The high half is zero or a sign extension.
/// - 64 bits: -16 to 64 is that integer, sign-extended. Anything else is a literal, which is the high word of an
///   `F64` (inline where possible, so 1.0 is `0x3ff0_0000`), sign-extended for `I64` and zero-extended for `B64`.
///   The other inline f64 constants are written as the registers 240 to 248.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    #[default]
    None,
    /// The first register, and the number of dwords.
    Reg(Reg, u8),
    Const(u32),
}

impl Operand {
    pub const fn sgpr(n: u16) -> Operand {
        Operand::Reg(Reg::sgpr(n), 1)
    }

    pub const fn vgpr(n: u16) -> Operand {
        Operand::Reg(Reg::vgpr(n), 1)
    }

    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg, _) => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_vgpr(self) -> bool {
        matches!(self, Operand::Reg(reg, _) if reg.is_vgpr())
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        matches!(self, Operand::None)
    }

    /// Every register that the operand covers.
    #[inline]
    pub fn regs(self) -> impl ExactSizeIterator<Item = Reg> + Clone {
        match self {
            Operand::Reg(Reg(first), dwords) => first..first + u16::from(dwords),
            _ => 0..0,
        }
        .map(Reg)
    }

    #[inline]
    pub fn overlaps(self, other: Operand) -> bool {
        let (Operand::Reg(a, a_dwords), Operand::Reg(b, b_dwords)) = (self, other) else { return false };
        a.0 < b.0 + u16::from(b_dwords) && b.0 < a.0 + u16::from(a_dwords)
    }
}

/// How far an access is coherent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    #[default]
    Cu,
    Se,
    Dev,
    Sys,
}

/// Makes each lane read its first source from another lane. With `fi`, inactive lanes can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dpp {
    /// DPP16. A lane without a source reads 0 if `bound_ctrl` is set, and is not written otherwise.
    Row { control: u16, row_mask: u8, bank_mask: u8, bound_ctrl: bool, fi: bool },
    /// DPP8: three bits for each lane of eight, lowest first.
    Eight { lanes: [u8; 3], fi: bool },
}

impl Dpp {
    // Values of `control`. Those below these are quad permutations; a shift, lane or mask is added to the first five.
    pub const ROW_SHL: u16 = 0x100;
    pub const ROW_SHR: u16 = 0x110;
    pub const ROW_ROR: u16 = 0x120;
    pub const ROW_SHARE: u16 = 0x150;
    pub const ROW_XMASK: u16 = 0x160;
    pub const ROW_MIRROR: u16 = 0x140;
    pub const ROW_HALF_MIRROR: u16 = 0x141;

    /// Writes every lane, and reads inactive ones.
    pub const fn row(control: u16) -> Dpp {
        Dpp::Row { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: true, fi: true }
    }

    /// Two bits for each lane of a quad, lowest first.
    pub const fn quad_perm(lanes: u8) -> Dpp {
        Dpp::row(lanes as u16)
    }

    /// The lane that `lane` reads, if there is one.
    pub fn source_lane(self, lane: u32) -> Option<u32> {
        let control = match self {
            Dpp::Eight { lanes: [a, b, c], .. } => {
                return Some(lane & !7 | u32::from_le_bytes([a, b, c, 0]) >> (lane % 8 * 3) & 7);
            }
            Dpp::Row { control, .. } => control,
        };
        let (column, amount) = (lane % 16, u32::from(control % 16));
        let source = match control & !15 {
            ..Dpp::ROW_SHL => column & !3 | u32::from(control) >> (lane % 4 * 2) & 3,
            Dpp::ROW_SHL if amount > 0 => column + amount,
            Dpp::ROW_SHR if amount > 0 => column.checked_sub(amount)?,
            Dpp::ROW_ROR if amount > 0 => (column + 16 - amount) % 16,
            Dpp::ROW_SHARE => amount,
            Dpp::ROW_XMASK => column ^ amount,
            _ if control == Dpp::ROW_MIRROR => column ^ 15,
            _ if control == Dpp::ROW_HALF_MIRROR => column ^ 7,
            _ => return None,
        };
        (source < 16).then_some(lane & !15 | source)
    }
}

/// Every field that is not an operand. In the masks, bit `i` belongs to source `i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// In VOP3P this negates the low halves, or makes the inputs of an `iu8` or `iu4` product signed.
    pub neg: u8,
    pub abs: u8,
    /// Picks the high half of a 16-bit operand. Bit 3 is the result's.
    pub opsel: u8,
    /// The halves that the high operation of a packed opcode reads, or the f16 sources of `v_fma_mix*`.
    pub opsel_hi: u8,
    pub neg_hi: u8,
    /// 1, 2 and 3 multiply the result by 2, 4 and 0.5.
    pub omod: u8,
    pub clamp: bool,
    /// Constants to encode as literals although they look inline: a word to patch, or a 64-bit `0xffff_ffff`.
    pub literal: u8,
    pub dpp: Option<Dpp>,

    /// The immediate of SOPK and SOPP. A branch counts words from the next instruction.
    pub imm: u16,

    /// In bytes, except in DS with two addresses, where it and `offset1` count elements.
    pub offset: i32,
    pub offset1: u8,
    pub scope: Scope,
    /// The temporal hint. The "return" bit of an atomic follows from whether it has a result.
    pub th: u8,
    pub offen: bool,
    pub idxen: bool,
    pub format: u8,

    pub dmask: u8,
    /// One of [`crate::dim`].
    pub dim: u8,
    pub a16: bool,
    pub d16: bool,
    pub tfe: bool,
    pub unorm: bool,

    pub target: u8,
    pub done: bool,

    pub attr: u8,
    pub chan: u8,
    pub wait_va_vdst: u8,
    pub wait_vm_vsrc: u8,
    pub wait_exp: u8,
}

impl Default for Modifiers {
    #[inline]
    fn default() -> Modifiers {
        Modifiers::NONE
    }
}

impl Modifiers {
    pub const NONE: Modifiers = Modifiers {
        neg: 0,
        abs: 0,
        opsel: 0,
        opsel_hi: 0,
        neg_hi: 0,
        omod: 0,
        clamp: false,
        literal: 0,
        dpp: None,
        imm: 0,
        offset: 0,
        offset1: 0,
        scope: Scope::Cu,
        th: 0,
        offen: false,
        idxen: false,
        format: 0,
        dmask: 0,
        dim: 0,
        a16: false,
        d16: false,
        tfe: false,
        unorm: false,
        target: 0,
        done: false,
        attr: 0,
        chan: 0,
        wait_va_vdst: 0,
        wait_vm_vsrc: 0,
        wait_exp: 0,
    };

    /// Whether an ALU instruction has none. This is quicker than comparing all fields.
    #[inline]
    pub fn is_plain_alu(&self) -> bool {
        let Modifiers { neg, abs, opsel, opsel_hi, neg_hi, omod, clamp, literal, dpp, .. } = *self;
        neg | abs | opsel | opsel_hi | neg_hi | omod | literal == 0 && !clamp && dpp.is_none()
    }
}

/// One machine instruction.
///
/// SCC, EXEC and M0 are operands only where the assembly names them. VCC always is one: a comparison's result is
/// `defs[0]`, a carry-out `defs[1]`, a carry-in or the mask of `v_cndmask` is `srcs[2]`, that of `v_div_fmas`
/// `srcs[3]` and that of `s_cbranch_vcc*` `srcs[0]`. An opcode that reads its own result (`v_fmac`, `v_writelane`,
/// `s_addk`, `s_cmov`) repeats it as `srcs[2]`.
///
/// | Format | `srcs` |
/// |---|---|
/// | VOPD | X's three, then Y's three; Y's result is `defs[1]` |
/// | SMEM | base, soffset |
/// | Buffer | rsrc, vaddr, soffset, data |
/// | Global, scratch | saddr, vaddr, none, data |
/// | DS | address, data0, data1 |
/// | Image, sample | rsrc, sampler, data, then up to five addresses, each a register or a run |
/// | Export | x, y, z, w |
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The opcode of Y, in a VOPD pair.
    pub dual: Option<Opcode>,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 8],
    pub mods: Modifiers,
}

impl Instruction {
    /// An instruction without modifiers, except that a packed opcode gets the `opsel_hi` that reads high halves.
    #[inline]
    pub fn new(opcode: Opcode, defs: &[Operand], srcs: &[Operand]) -> Instruction {
        let mut new = Instruction {
            opcode,
            dual: None,
            defs: [Operand::None; 2],
            srcs: [Operand::None; 8],
            mods: Modifiers::default(),
        };
        new.defs[..defs.len()].copy_from_slice(defs);
        new.srcs[..srcs.len()].copy_from_slice(srcs);
        if opcode.info().has(flag::PACKED) {
            new.mods.opsel_hi = (1 << opcode.info().srcs.len()) - 1;
        }
        new
    }

    /// A SOPP instruction.
    #[inline]
    pub fn immediate(opcode: Opcode, imm: u16) -> Instruction {
        let mut new = Instruction::new(opcode, &[], &[]);
        new.mods.imm = imm;
        new
    }

    /// The kind of source `i`, with [`Kind::Mix`] resolved.
    #[inline]
    pub fn source_kind(&self, i: usize) -> Kind {
        let kind = match self.dual {
            Some(y) if i >= 3 => y.info().srcs.get(i - 3),
            _ => self.opcode.info().srcs.get(i),
        };
        match kind {
            Some(Kind::Mix) if self.mods.opsel_hi >> i & 1 != 0 => Kind::F16,
            Some(Kind::Mix) => Kind::F32,
            Some(&kind) => kind,
            None => Kind::Unused,
        }
    }

    /// Where a memory instruction keeps the data that it stores.
    pub fn data(&self) -> Operand {
        use crate::Format::*;
        match self.opcode.format() {
            Buffer | Global | Scratch => self.srcs[3],
            Image => self.srcs[2],
            Ds => self.srcs[1],
            _ => Operand::None,
        }
    }
}
