//! Words to instructions.

use crate::constant::LITERAL;
use crate::dual::is_dot;
use crate::encode::{DPP8, DPP8_FI, DPP16};
use crate::opcode::{VOP1_IN_VOP3, VOP2_IN_VOP3, VOP3_ONLY};
use crate::{Dpp, Format, Instruction, Kind, Opcode, Operand, Reg, Scope, flag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the code ends in the middle of an instruction")]
    Truncated,
    #[error("{0:#010x} does not start a known instruction")]
    Unknown(u32),
    #[error("the wave size is {0}, not 32 or 64")]
    WaveSize(u32),
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Decodes the first instruction, and says how many words it took.
/// Its operands are not validated: [`Instruction::check`] does that.
pub fn decode(words: &[u32], wave_size: u32) -> Result<(Instruction, usize)> {
    if wave_size != 32 && wave_size != 64 {
        return Err(DecodeError::WaveSize(wave_size));
    }
    let bits = words.iter().take(3).rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
    let mut decoder =
        Decoder { bits, wave_size, length: 1, has_extra_word: false, out: Instruction::immediate(Opcode::s_nop, 0) };
    decoder.instruction()?;
    let length = decoder.length + usize::from(decoder.has_extra_word);
    if length > words.len() { Err(DecodeError::Truncated) } else { Ok((decoder.out, length)) }
}

struct Decoder {
    bits: u128,
    wave_size: u32,
    /// The words of the format itself.
    length: usize,
    /// Whether a literal or DPP word follows.
    has_extra_word: bool,
    out: Instruction,
}

fn vgprs(index: u32, dwords: u8) -> Operand {
    Operand::Reg(Reg::vgpr(index as u16), dwords)
}

fn sgprs(index: u32, dwords: u8) -> Operand {
    Operand::Reg(Reg(index as u16), dwords)
}

fn optional_sgprs(index: u32, dwords: u8) -> Operand {
    if index == Reg::NULL.0.into() { Operand::None } else { sgprs(index, dwords) }
}

impl Decoder {
    fn field(&self, position: usize, width: u32) -> u32 {
        ((self.bits >> position) & ((1 << width) - 1)) as u32
    }

    fn byte(&self, position: usize, width: u32) -> u8 {
        self.field(position, width) as u8
    }

    fn flag(&self, position: usize) -> bool {
        self.field(position, 1) != 0
    }

    fn offset(&self, position: usize) -> i32 {
        (self.field(position, 24) << 8) as i32 >> 8
    }

    fn scope(&self, position: usize) -> Scope {
        [Scope::Cu, Scope::Se, Scope::Dev, Scope::Sys][self.field(position, 2) as usize]
    }

    fn extra_word(&mut self) -> u32 {
        self.has_extra_word = true;
        self.field(32 * self.length, 32)
    }

    fn unknown(&self) -> DecodeError {
        DecodeError::Unknown(self.bits as u32)
    }

    fn dwords(&self, kinds: &[Kind], i: usize) -> u8 {
        kinds.get(i).map_or(0, |kind| kind.dwords(self.wave_size))
    }

    fn instruction(&mut self) -> Result<()> {
        use Format::*;
        let (format, length, code) = match self.field(23, 9) {
            0x17d => (Sop1, 1, self.field(8, 8)),
            0x17e => (Sopc, 1, self.field(16, 7)),
            0x17f => (Sopp, 1, self.field(16, 7)),
            top => match top >> 1 {
                0x00..0x7c => (Vop2, 1, self.field(25, 6)),
                0x7c..0x7e => (Vopc, 1, self.field(17, 8)),
                0x7e..0x80 => (Vop1, 1, self.field(9, 8)),
                0x80..0xb0 => (Sop2, 1, self.field(23, 7)),
                0xb0..0xc0 => (Sopk, 1, self.field(23, 5)),
                0xc4..0xc8 => (Buffer, 3, self.field(14, 8)),
                0xc8..0xcc if self.wave_size == 32 => return self.pair(),
                0xcc => (Vop3p, 2, self.field(16, 7)),
                0xcd => (Vinterp, 2, self.field(16, 5)),
                0xce => (Dsdir, 1, self.field(20, 2)),
                0xd0..0xd4 => (Image, 3, self.field(14, 8)),
                0xd4..0xd8 => (Vop3, 2, self.field(16, 10)),
                0xd8..0xdc => (Ds, 2, self.field(18, 8)),
                0xe4..0xe8 => (Sample, 3, self.field(14, 8)),
                0xed => (Scratch, 3, self.field(14, 8)),
                0xee => (Global, 3, self.field(14, 8)),
                0xf4..0xf8 => (Smem, 2, self.field(13, 6)),
                0xf8..0xfc => (Export, 2, 0),
                _ => return Err(self.unknown()),
            },
        };
        let opcode = match (format, code as u16) {
            (Vop3, code @ ..VOP2_IN_VOP3) => Opcode::from_code(Vopc, code),
            (Vop3, code @ ..VOP1_IN_VOP3) => Opcode::from_code(Vop2, code - VOP2_IN_VOP3),
            (Vop3, code @ ..VOP3_ONLY) => Opcode::from_code(Vop1, code - VOP1_IN_VOP3),
            (Vop3, code) => Opcode::from_code(Vop3, code).or(Opcode::from_code(Vop3sd, code)),
            (_, code) => Opcode::from_code(format, code),
        };
        self.out.opcode = opcode.ok_or(self.unknown())?;
        self.length = length;
        match format {
            Sop1 | Sop2 | Sopc | Sopk | Sopp => self.scalar(format),
            Vop1 | Vop2 | Vopc => self.short_vector(),
            Vop3 | Vop3sd | Vop3p | Vinterp => self.long_vector(format),
            Smem => self.scalar_memory(),
            Buffer | Global | Scratch | Image | Sample => self.vector_memory(format),
            Ds => self.lds(),
            Dsdir => self.parameter_load(),
            Export => self.export(),
        }
        Ok(())
    }

    /// Sets source `i` from its field. The result must be known by now.
    fn source(&mut self, i: usize, field: u32) {
        let kind = self.out.source_kind(i);
        self.out.srcs[i] = match kind {
            Kind::Unused => Operand::None,
            Kind::Tied => self.out.defs[i / 3],
            Kind::K16 | Kind::K32 => Operand::Const(self.extra_word()),
            _ if field == LITERAL => {
                let bits = self.extra_word();
                self.out.mods.literal |= u8::from(kind.is_inline(bits)) << i;
                Operand::Const(bits)
            }
            _ => kind.inline_constant(field).unwrap_or(sgprs(field, kind.dwords(self.wave_size))),
        };
    }

    fn result(&mut self, i: usize, index: u32) {
        let info = self.out.opcode.info();
        if let Some(&kind) = info.defs.get(i) {
            let is_scalar = kind == Kind::Mask || info.has(flag::SCALAR_RESULT) || self.out.opcode.is_salu();
            self.out.defs[i] = if is_scalar { sgprs } else { vgprs }(index, kind.dwords(self.wave_size));
        }
    }

    fn scalar(&mut self, format: Format) {
        self.result(0, self.field(16, 7));
        let first = match format {
            Format::Sopk => self.field(16, 7),
            Format::Sopp => Reg::VCC.0.into(),
            _ => self.field(0, 8),
        };
        for (i, field) in [first, self.field(8, 8), self.field(8, 8)].into_iter().enumerate() {
            self.source(i, field);
        }
        if matches!(format, Format::Sopk | Format::Sopp) {
            self.out.mods.imm = self.field(0, 16) as u16;
        } else if self.out.opcode == Opcode::s_sendmsg_rtn_b64 {
            self.out.mods.imm = first as u16;
        }
    }

    /// Reads the DPP word if the first source field announces one, and gives the true field.
    fn dpp(&mut self, first: u32) -> u32 {
        if !matches!(first, DPP8 | DPP8_FI | DPP16) {
            return first;
        }
        let [register, a, b, c] = self.extra_word().to_le_bytes();
        let at = 32 * self.length;
        self.out.mods.dpp = Some(if first == DPP16 {
            if self.length == 1 {
                self.out.mods.neg = self.byte(at + 20, 1) | self.byte(at + 22, 1) << 1;
                self.out.mods.abs = self.byte(at + 21, 1) | self.byte(at + 23, 1) << 1;
            }
            let (control, fi, bound_ctrl) = (self.field(at + 8, 9) as u16, self.flag(at + 18), self.flag(at + 19));
            Dpp::Row { control, row_mask: c >> 4, bank_mask: c & 15, bound_ctrl, fi }
        } else {
            Dpp::Eight { lanes: [a, b, c], fi: first == DPP8_FI }
        });
        256 + u32::from(register)
    }

    /// Moves the top bit of a 16-bit VGPR operand's field to `opsel`.
    fn split_half(&mut self, kind: Kind, field: u32, opsel_bit: usize) -> u32 {
        let is_high = kind.is_half() && field >= 256 + 128;
        self.out.mods.opsel |= u8::from(is_high) << opsel_bit;
        if is_high { field - 128 } else { field }
    }

    fn short_vector(&mut self) {
        let (info, vcc) = (self.out.opcode.info(), u32::from(Reg::VCC.0));
        for (i, &kind) in info.defs.iter().enumerate() {
            let index = self.split_half(kind, 256 + self.field(17, 8), 3) - 256;
            self.result(i, if kind == Kind::Mask { vcc } else { index });
        }
        let first = self.dpp(self.field(0, 9));
        for (i, &kind) in info.srcs.iter().enumerate() {
            let field = self.split_half(kind, if i == 0 { first } else { 256 + self.field(9, 8) }, i);
            self.source(i, if kind == Kind::Mask { vcc } else { field });
        }
        if self.out.opcode.is_swap() {
            (self.out.defs[1], self.out.srcs[1]) = (self.out.srcs[0], self.out.defs[0]);
        }
    }

    fn long_vector(&mut self, format: Format) {
        let info = self.out.opcode.info();
        let mut mods = self.out.mods;
        (mods.neg, mods.clamp, mods.opsel) = (self.byte(61, 3), self.flag(15), self.byte(11, 4));
        match format {
            Format::Vinterp => mods.wait_exp = self.byte(8, 3),
            Format::Vop3p => {
                let is_mix = info.srcs[0] == Kind::Mix;
                mods.opsel &= 7;
                *(if is_mix { &mut mods.abs } else { &mut mods.neg_hi }) = self.byte(8, 3);
                if is_mix || info.has(flag::PACKED) {
                    mods.opsel_hi = (self.byte(59, 2) | self.byte(14, 1) << 2) & ((1 << info.srcs.len()) - 1);
                }
            }
            _ if info.defs.len() == 2 => (mods.omod, mods.opsel) = (self.byte(59, 2), 0),
            _ => (mods.omod, mods.abs) = (self.byte(59, 2), self.byte(8, 3)),
        }
        if info.srcs.get(2) == Some(&Kind::Tied) {
            mods.opsel &= !4;
        }
        self.out.mods = mods;
        self.result(0, self.field(0, 8));
        self.result(1, self.field(8, 7));
        let first = self.dpp(self.field(32, 9));
        for (i, field) in [first, self.field(41, 9), self.field(50, 9), Reg::VCC.0.into()].into_iter().enumerate() {
            self.source(i, field);
        }
    }

    fn pair(&mut self) -> Result<()> {
        let half = |code| Opcode::from_dual_code(code).ok_or(self.unknown());
        let opcodes = [half(self.field(22, 4))?, half(self.field(17, 5))?];
        (self.out.opcode, self.out.dual, self.length) = (opcodes[0], Some(opcodes[1]), 2);
        let x = self.field(56, 8);
        self.out.defs = [vgprs(x, 1), vgprs(self.field(49, 7) << 1 | !x & 1, 1)];
        for (half, opcode) in opcodes.into_iter().enumerate() {
            let second = 256 + self.field(32 * half + 9, 8);
            let third = match opcode {
                Opcode::v_cndmask_b32 => Reg::VCC.0.into(),
                _ if is_dot(opcode) => self.out.defs[half].reg().map_or(0, |reg| reg.0.into()),
                _ => second,
            };
            for (i, field) in [self.field(32 * half, 9), second, third].into_iter().enumerate() {
                self.source(3 * half + i, field);
            }
        }
        Ok(())
    }

    fn scalar_memory(&mut self) {
        let info = self.out.opcode.info();
        if info.has(flag::LOAD) {
            self.out.defs[0] = sgprs(self.field(6, 7), self.dwords(info.defs, 0));
            self.out.srcs[0] = sgprs(self.field(0, 6) * 2, self.dwords(info.srcs, 0));
            self.out.srcs[1] = optional_sgprs(self.field(57, 7), 1);
            (self.out.mods.offset, self.out.mods.scope, self.out.mods.th) =
                (self.offset(32), self.scope(21), self.byte(23, 2));
        }
    }

    fn lds(&mut self) {
        let info = self.out.opcode.info();
        self.result(0, self.field(56, 8));
        for i in 0..info.srcs.len() {
            self.out.srcs[i] = vgprs(self.field(32 + 8 * i, 8), self.dwords(info.srcs, i));
        }
        (self.out.mods.offset, self.out.mods.offset1) = match info.has(flag::TWO_ADDRESSES) {
            true => (self.field(0, 8) as i32, self.byte(8, 8)),
            false => (self.field(0, 16) as i32, 0),
        };
    }

    fn parameter_load(&mut self) {
        self.result(0, self.field(0, 8));
        (self.out.mods.attr, self.out.mods.chan) = (self.byte(10, 6), self.byte(8, 2));
        (self.out.mods.wait_va_vdst, self.out.mods.wait_vm_vsrc) = (self.byte(16, 4), self.byte(23, 1));
    }

    fn export(&mut self) {
        (self.out.mods.target, self.out.mods.done) = (self.byte(4, 6), self.flag(11));
        for i in 0..4 {
            if self.flag(i) {
                self.out.srcs[i] = vgprs(self.field(32 + 8 * i, 8), 1);
            }
        }
    }

    fn vector_memory(&mut self, format: Format) {
        let info = self.out.opcode.info();
        let is_atomic = info.has(flag::ATOMIC);
        (self.out.mods.scope, self.out.mods.th) = (self.scope(50), self.byte(52, 3) & !u8::from(is_atomic));
        match format {
            _ if info.srcs.is_empty() => {}
            Format::Buffer => self.buffer(),
            Format::Global | Format::Scratch => self.global(format == Format::Scratch),
            _ => self.image(format == Format::Sample),
        }
        if info.has(flag::LOAD) || is_atomic && self.flag(52) {
            self.out.defs[0] = vgprs(self.field(32, 8), self.out.memory_result_dwords());
        }
        if info.has(flag::STORE | flag::ATOMIC) {
            let (slot, field, dwords) = match format {
                Format::Image => (2, 32, self.out.image_data_dwords()),
                Format::Buffer => (3, 32, self.dwords(info.srcs, 3)),
                _ => (3, 55, self.dwords(info.srcs, 3)),
            };
            self.out.srcs[slot] = vgprs(self.field(field, 8), dwords);
        }
    }

    fn buffer(&mut self) {
        let mut mods = self.out.mods;
        (mods.offen, mods.idxen, mods.tfe, mods.offset) =
            (self.flag(62), self.flag(63), self.flag(22), self.offset(72));
        if self.out.opcode.info().has(flag::TYPED) {
            mods.format = self.byte(55, 7);
        }
        self.out.mods = mods;
        self.out.srcs[0] = sgprs(self.field(41, 7), 4);
        if mods.offen || mods.idxen {
            self.out.srcs[1] = vgprs(self.field(64, 8), u8::from(mods.offen) + u8::from(mods.idxen));
        }
        self.out.srcs[2] = optional_sgprs(self.field(0, 7), 1);
    }

    fn global(&mut self, is_scratch: bool) {
        self.out.mods.offset = self.offset(72);
        self.out.srcs[0] = optional_sgprs(self.field(0, 7), if is_scratch { 1 } else { 2 });
        if !is_scratch || self.flag(49) {
            let is_pointer = !is_scratch && self.out.srcs[0].is_none();
            self.out.srcs[1] = vgprs(self.field(64, 8), 1 + u8::from(is_pointer));
        }
    }

    fn image(&mut self, is_sample: bool) {
        let mut mods = self.out.mods;
        (mods.dim, mods.dmask, mods.d16, mods.a16) = (self.byte(0, 3), self.byte(22, 4), self.flag(5), self.flag(6));
        (mods.tfe, mods.unorm) = if is_sample { (self.flag(3), self.flag(13)) } else { (self.flag(55), false) };
        self.out.mods = mods;
        self.out.srcs[0] = sgprs(self.field(41, 7), 8);
        if self.out.source_kind(1) != Kind::Unused {
            self.out.srcs[1] = sgprs(self.field(55, 7), 4);
        }
        let (dwords, fields) = (self.out.address_layout().dwords, self.out.address_fields());
        for (i, position) in [64, 72, 80, 88, 56].into_iter().enumerate().take(dwords.min(fields)) {
            self.out.srcs[3 + i] = vgprs(self.field(position, 8), if i + 1 == fields { (dwords - i) as u8 } else { 1 });
        }
    }
}
