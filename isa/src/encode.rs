//! Instructions to words.

use crate::opcode::{VOP1_IN_VOP3, VOP2_IN_VOP3};
use crate::{Dpp, Format, Instruction, Kind, Operand, Reg, flag};

/// Values of the first source field that announce a DPP word.
pub(crate) const DPP8: u32 = 233;
pub(crate) const DPP8_FI: u32 = 234;
pub(crate) const DPP16: u32 = 250;

/// The 8-bit field of a register, or 0.
fn index(operand: Operand) -> u32 {
    operand.reg().map_or(0, |reg| reg.index() as u32)
}

/// The field of a scalar register that may be absent.
fn scalar(operand: Operand) -> u32 {
    operand.reg().unwrap_or(Reg::NULL).0.into()
}

fn bit(value: impl Into<u32>, position: u32) -> u32 {
    value.into() << position
}

/// Appends the shortest encoding of an instruction that [`Instruction::check`] accepts.
pub fn encode(instruction: &Instruction, out: &mut Vec<u32>) {
    let Instruction { opcode, defs, mods, .. } = instruction;
    let code = u32::from(opcode.info().code);
    let field = |i| instruction.source_field(i);
    match opcode.format() {
        _ if instruction.dual.is_some() => instruction.encode_pair(out),
        Format::Sop1 => out.push(0xbe80_0000 | index(defs[0]) << 16 | code << 8 | field(0) | u32::from(mods.imm)),
        Format::Sop2 => {
            out.push(0x8000_0000 | code << 23 | index(defs[0]) << 16 | instruction.second() << 8 | field(0))
        }
        Format::Sopc => out.push(0xbf00_0000 | code << 16 | field(1) << 8 | field(0)),
        Format::Sopk => out.push(0xb000_0000 | code << 23 | (index(defs[0]) | field(0)) << 16 | u32::from(mods.imm)),
        Format::Sopp => out.push(0xbf80_0000 | code << 16 | u32::from(mods.imm)),
        Format::Vop1 | Format::Vop2 | Format::Vopc if instruction.is_short() => instruction.encode_short(out),
        _ if opcode.is_valu() => instruction.encode_long(out),
        _ => return instruction.encode_memory(out),
    }
    out.extend(instruction.literal());
}

/// Appends the VOP3 encoding of a VALU instruction, even if it has a shorter one.
pub(crate) fn encode_as_vop3(instruction: &Instruction, out: &mut Vec<u32>) {
    instruction.encode_long(out);
    out.extend(instruction.literal());
}

impl Instruction {
    /// The length of the encoding.
    #[inline]
    pub fn words(&self) -> usize {
        let base = match self.opcode.format() {
            _ if self.dual.is_some() => 2,
            Format::Sopp | Format::Sopk | Format::Dsdir => return 1,
            Format::Smem | Format::Ds | Format::Export | Format::Vinterp => return 2,
            Format::Buffer | Format::Global | Format::Scratch | Format::Image | Format::Sample => return 3,
            Format::Sop1 | Format::Sop2 | Format::Sopc => 1,
            Format::Vop1 | Format::Vop2 | Format::Vopc if self.is_short() => 1,
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vop3sd | Format::Vop3p => 2,
        };
        base + usize::from(self.mods.dpp.is_some() || self.literal().is_some())
    }

    /// Whether the instruction is encoded as VOP1, VOP2 or VOPC.
    pub fn is_short(&self) -> bool {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let signs_fit = mods.neg | mods.abs == 0 || matches!(mods.dpp, Some(Dpp::Row { .. }));
        if !matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vopc)
            || !signs_fit
            || mods.clamp
            || mods.omod != 0
        {
            return false;
        }
        let fits = |kind: Kind, operand: Operand, i: usize| match (kind, operand) {
            (Kind::Mask, _) => operand.reg() == Some(Reg::VCC),
            (Kind::K16 | Kind::K32, _) => true,
            // The top bit of a 16-bit operand's field picks the half.
            (Kind::B16 | Kind::F16, Operand::Reg(reg, _)) if reg.is_vgpr() => reg.index() < 128,
            _ => operand.is_vgpr() || i == 0 && mods.opsel & 1 == 0 || info.has(flag::SCALAR_RESULT),
        };
        info.srcs.iter().enumerate().all(|(i, &kind)| fits(kind, self.srcs[i], i))
            && info.defs.iter().zip(self.defs).all(|(&kind, def)| fits(kind, def, 3))
    }

    /// The source that the second field of SOP2 and VOP2 holds: the K of `fmamk` has no field.
    pub(crate) fn second_source(kinds: &[Kind]) -> usize {
        if matches!(kinds.get(1), Some(Kind::K16 | Kind::K32)) { 2 } else { 1 }
    }

    fn second(&self) -> u32 {
        self.source_field(Instruction::second_source(self.opcode.info().srcs))
    }

    /// The first source field, and the DPP word that then takes over the register.
    fn dpp_word(&self, first: u32, signs: u32) -> (u32, Option<u32>) {
        match self.mods.dpp {
            None => (first, None),
            Some(Dpp::Eight { lanes: [a, b, c], fi }) => {
                (if fi { DPP8_FI } else { DPP8 }, Some(u32::from_le_bytes([first as u8, a, b, c])))
            }
            Some(Dpp::Row { control, row_mask, bank_mask, bound_ctrl, fi }) => {
                let masks = bit(bank_mask, 24) | bit(row_mask, 28);
                (DPP16, Some(first & 255 | bit(control, 8) | bit(fi, 18) | bit(bound_ctrl, 19) | signs << 20 | masks))
            }
        }
    }

    fn encode_short(&self, out: &mut Vec<u32>) {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let half = |i: usize| bit(mods.opsel >> i & 1, 7);
        let signs = u32::from(mods.neg & 1 | (mods.abs & 1) << 1 | (mods.neg & 2) << 1 | (mods.abs & 2) << 2);
        let (first, dpp) = self.dpp_word(self.source_field(0) | half(0), signs);
        let second = || (self.second() & 255 | half(Instruction::second_source(info.srcs))) << 9;
        let (code, def) = (u32::from(info.code), (index(self.defs[0]) | half(3)) << 17);
        out.push(match info.format {
            Format::Vop1 => 0x7e00_0000 | def | code << 9 | first,
            Format::Vopc => 0x7c00_0000 | code << 17 | second() | first,
            _ => code << 25 | def | second() | first,
        });
        out.extend(dpp);
    }

    fn encode_long(&self, out: &mut Vec<u32>) {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let (first, dpp) = self.dpp_word(self.source_field(0), 0);
        let tied = info.srcs.get(2) == Some(&Kind::Tied);
        let third = if tied { 0 } else { self.source_field(2) };
        let def = if info.has(flag::WRITES_EXEC) { Reg::EXEC.0.into() } else { index(self.defs[0]) };
        let code = match info.format {
            Format::Vop1 => info.code + VOP1_IN_VOP3,
            Format::Vop2 => info.code + VOP2_IN_VOP3,
            _ => info.code,
        };
        let opsel = bit(if tied { mods.opsel & !4 } else { mods.opsel }, 11);
        let (low, high) = match info.format {
            Format::Vop3p => {
                // Bits that have no source to choose for are set.
                let free = if info.has(flag::PACKED) || info.srcs[0] == Kind::Mix { info.srcs.len() } else { 0 };
                let opsel_hi = mods.opsel_hi | 7 << free & 7;
                (0xcc00_0000 | bit(mods.neg_hi | mods.abs, 8) | opsel | bit(opsel_hi >> 2, 14), opsel_hi & 3)
            }
            Format::Vinterp => (0xcd00_0000 | bit(mods.wait_exp, 8) | opsel, 0),
            _ if info.defs.len() == 2 => (0xd400_0000 | index(self.defs[1]) << 8, mods.omod),
            _ => (0xd400_0000 | bit(mods.abs, 8) | opsel, mods.omod),
        };
        out.extend([
            low | bit(code, 16) | bit(mods.clamp, 15) | def,
            first | self.source_field(1) << 9 | third << 18 | bit(high, 27) | bit(mods.neg, 29),
        ]);
        out.extend(dpp);
    }

    fn encode_pair(&self, out: &mut Vec<u32>) {
        let y = self.dual.unwrap_or(self.opcode);
        let code = |opcode: crate::Opcode| opcode.dual().map_or(0, |dual| dual.code);
        let sources = |opcode: crate::Opcode, first: usize| {
            self.source_field(first) | index(self.srcs[first + Instruction::second_source(opcode.info().srcs)]) << 9
        };
        out.extend([
            0xc800_0000 | bit(code(self.opcode), 22) | bit(code(y), 17) | sources(self.opcode, 0),
            index(self.defs[0]) << 24 | index(self.defs[1]) >> 1 << 17 | sources(y, 3),
        ]);
    }

    fn encode_memory(&self, out: &mut Vec<u32>) {
        let Instruction { defs: [def, _], srcs, mods, .. } = *self;
        let info = self.opcode.info();
        let code = u32::from(info.code);
        let returns = info.has(flag::ATOMIC) && !def.is_none();
        let policy = (mods.scope as u32) << 18 | bit(mods.th | u8::from(returns), 20);
        let offset = mods.offset as u32 & 0xff_ffff;
        let data = || index(if def.is_none() { self.data() } else { def });
        let bytes = |fields: [Operand; 4]| u32::from_le_bytes(fields.map(|operand| index(operand) as u8));
        match info.format {
            Format::Smem => {
                let policy = (mods.scope as u32) << 21 | bit(mods.th, 23);
                let soffset = if info.srcs.is_empty() { 0 } else { scalar(srcs[1]) };
                out.extend([
                    0xf400_0000 | policy | code << 13 | index(def) << 6 | index(srcs[0]) >> 1,
                    soffset << 25 | offset,
                ]);
            }
            Format::Dsdir => {
                let waits = bit(mods.wait_va_vdst, 16) | bit(mods.wait_vm_vsrc, 23);
                out.push(0xce00_0000 | waits | code << 20 | bit(mods.attr, 10) | bit(mods.chan, 8) | index(def));
            }
            Format::Ds => out.extend([
                0xd800_0000 | code << 18 | bit(mods.offset1, 8) | offset,
                bytes([srcs[0], srcs[1], srcs[2], def]),
            ]),
            Format::Buffer => {
                // Untyped instructions ignore the format; LLVM writes 1.
                let format = if info.has(flag::TYPED) { mods.format } else { 1 };
                let addressing = bit(mods.offen, 30) | bit(mods.idxen, 31);
                out.extend([
                    0xc400_0000 | bit(mods.tfe, 22) | code << 14 | scalar(srcs[2]),
                    data() | index(srcs[0]) << 9 | policy | bit(format, 23) | addressing,
                    index(srcs[1]) | offset << 8,
                ]);
            }
            Format::Global | Format::Scratch => {
                let is_scratch = info.format == Format::Scratch;
                out.extend([
                    if is_scratch { 0xed00_0000 } else { 0xee00_0000 } | code << 14 | scalar(srcs[0]),
                    index(def) | bit(is_scratch && !srcs[1].is_none(), 17) | policy | index(srcs[3]) << 23,
                    index(srcs[1]) | offset << 8,
                ]);
            }
            Format::Image | Format::Sample => {
                let mut address = [0; 5];
                address.iter_mut().zip(self.address_regs()).for_each(|(field, reg)| *field = reg.index() as u8);
                let [a, b, c, d, fifth] = address;
                let (low, high) = match info.format {
                    Format::Image => (0xd000_0000, bit(mods.tfe, 23) | bit(fifth, 24)),
                    _ => (0xe400_0000 | bit(mods.tfe, 3) | bit(mods.unorm, 13), index(srcs[1]) << 23),
                };
                out.extend([
                    low | bit(mods.dmask, 22) | code << 14 | bit(mods.a16, 6) | bit(mods.d16, 5) | u32::from(mods.dim),
                    high | data() | index(srcs[0]) << 9 | policy,
                    u32::from_le_bytes([a, b, c, d]),
                ]);
            }
            _ => {
                let enabled: u32 = (0..4).map(|i| u32::from(!srcs[i].is_none()) << i).sum();
                out.extend([
                    0xf800_0000 | bit(mods.done, 11) | bit(mods.target, 4) | enabled,
                    bytes([srcs[0], srcs[1], srcs[2], srcs[3]]),
                ]);
            }
        }
    }
}
