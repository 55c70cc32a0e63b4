//! The rules that one instruction must keep to be encoded and to work on hardware.

use std::ops::RangeInclusive;

use crate::{Dpp, Format, Instruction, Kind, Modifiers, Opcode, Operand, Reg, dim, flag};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("result {0} has the wrong register file, size or alignment")]
    Result(usize),
    #[error("source {0} has the wrong register file, size, alignment or value")]
    Source(usize),
    #[error("`{0}` cannot have this value here")]
    Modifier(&'static str),
    #[error("too many scalar values for the constant bus")]
    ConstantBus,
    #[error("more than one literal, or a literal with DPP")]
    Literals,
    #[error("the opcode has only a short form, which these operands do not fit")]
    NotShort,
    #[error("the result overlaps a source that it must not")]
    Overlap,
    #[error("the image address must be {0} VGPRs, of which those past the last field are consecutive")]
    ImageAddress(usize),
    #[error("these opcodes do not make a VOPD pair")]
    NotDual,
    #[error("one result of a VOPD pair must be even and the other odd")]
    DualParity,
    #[error("the halves of a VOPD pair read the same VGPR bank")]
    DualBanks,
    #[error("X of a VOPD pair writes a source of Y")]
    DualDependence,
}

type Result = std::result::Result<(), Error>;

fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

fn is_vgprs(operand: Operand, dwords: u8) -> bool {
    match operand {
        Operand::Reg(reg, size) => size == dwords && reg.is_vgpr() && u32::from(reg.0) + u32::from(size) <= 512,
        _ => dwords == 0 && operand.is_none(),
    }
}

fn is_sgprs(operand: Operand, dwords: u8) -> bool {
    let Operand::Reg(Reg(first), size) = operand else { return false };
    let end = match first {
        _ if Reg(first) == Reg::NULL => return size == dwords,
        // A tuple may take in VCC.
        ..108 => 108,
        108..=123 => 124,
        125 => 126,
        126..128 => 128,
        _ => return false,
    };
    size == dwords && first % u16::from(size).next_power_of_two().min(4) == 0 && first + u16::from(size) <= end
}

/// SGPRs that can hold an address or a descriptor.
fn is_base(operand: Operand, dwords: u8) -> bool {
    is_sgprs(operand, dwords) && operand.reg() < Some(Reg::NULL)
}

fn names_barrier(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::s_barrier_signal | Opcode::s_barrier_signal_isfirst)
}

/// The offsets that each format can hold.
fn offset_range(opcode: Opcode) -> RangeInclusive<i32> {
    const LIMIT: i32 = 1 << 23;
    let info = opcode.info();
    match info.format {
        Format::Ds if info.has(flag::TWO_ADDRESSES) => 0..=255,
        Format::Ds => 0..=0xffff,
        _ if info.srcs.is_empty() => 0..=0,
        Format::Smem if info.srcs[0] == Kind::B128 => 0..=LIMIT - 1,
        Format::Buffer => 0..=LIMIT - 1,
        Format::Smem | Format::Global | Format::Scratch => -LIMIT..=LIMIT - 1,
        _ => 0..=0,
    }
}

impl Instruction {
    /// Finds what an assembler would refuse, or the hardware get wrong, in this instruction alone.
    pub fn check(&self) -> Result {
        if let Some(halves) = self.halves() {
            let plain = Modifiers { literal: self.mods.literal, ..Modifiers::default() };
            require(self.mods == plain, Error::Modifier("a VOPD modifier"))?;
            halves.iter().try_for_each(Instruction::check)?;
            return self.check_pair();
        }
        require(offset_range(self.opcode).contains(&self.mods.offset), Error::Modifier("offset"))?;
        self.check_modifier_bits()?;
        if self.opcode.is_valu() {
            self.check_alu_operands()?;
            self.check_vector_alu()
        } else if self.opcode.is_salu() || self.opcode.format() == Format::Sopp {
            self.check_alu_operands()?;
            self.check_literals()
        } else {
            self.check_memory()
        }
    }

    /// No modifier may have bits that the opcode has no place for.
    fn check_modifier_bits(&self) -> Result {
        use Format::*;
        let (info, mods, is_valu) = (self.opcode.info(), &self.mods, self.opcode.is_valu());
        let sources = |test: &dyn Fn(usize) -> bool| (0..info.srcs.len().min(3)).map(|i| u8::from(test(i)) << i).sum();
        let when = |condition: bool, bits: u8| if condition { bits } else { 0 };
        let is = |formats: &[Format]| formats.contains(&info.format);
        let is_mix = info.srcs.first() == Some(&Kind::Mix);
        let halves = when(info.has(flag::PACKED) || is_mix, sources(&|_| true));
        let signs = when(is_valu, sources(&|i| info.takes_sign_modifiers(i)));
        let (neg, neg_hi) = match self.opcode {
            Opcode::v_dot4_i32_iu8 | Opcode::v_dot8_i32_iu4 | Opcode::v_wmma_i32_16x16x16_iu8 => (3, 0),
            Opcode::v_dot2_f32_bf16 => (7, 7),
            opcode if opcode.is_wmma() && info.srcs[0] == Kind::Matrix2 => (4, 4),
            opcode if opcode.is_wmma() => (7, 7),
            _ => (signs, when(info.format == Vop3p && !is_mix, signs)),
        };
        let has_abs = is_mix || !is(&[Vop3p, Vop3sd, Vinterp]);
        let opsel = when(is_valu, sources(&|i| info.srcs[i].is_half()))
            | when(
                info.defs.first().is_some_and(|kind| kind.is_half()),
                if info.srcs.contains(&Kind::Tied) { 12 } else { 8 },
            )
            | when(info.has(flag::PERMLANE) && info.format == Vop3, 3);
        let (is_vmem, is_image) = (self.opcode.is_vmem(), is(&[Image, Sample]));
        let has_imm = is(&[Sopk, Sopp]) && !info.has(flag::NO_IMMEDIATE)
            || self.opcode == Opcode::s_sendmsg_rtn_b64 && mods.imm < 256;
        let limits = [
            ("neg", mods.neg, neg),
            ("neg_hi", mods.neg_hi, neg_hi),
            ("abs", mods.abs, when(has_abs, signs)),
            ("opsel", mods.opsel, opsel | halves),
            ("opsel_hi", mods.opsel_hi, if halves == 0 { when(info.format == Vop3p, 7) } else { 7 }),
            ("omod", mods.omod, when(info.has(flag::OMOD), 3)),
            ("clamp", mods.clamp.into(), info.has(flag::CLAMP).into()),
            ("dpp", mods.dpp.is_some().into(), info.has(flag::DPP).into()),
            ("imm", (mods.imm != 0).into(), has_imm.into()),
            ("offset1", mods.offset1, when(info.has(flag::TWO_ADDRESSES), 255)),
            ("scope", mods.scope as u8, when(is_vmem || info.format == Smem && info.has(flag::LOAD), 3)),
            ("th", mods.th, when(!info.srcs.is_empty(), when(is_vmem, 7) | when(info.format == Smem, 3))),
            ("offen or idxen", (mods.offen || mods.idxen).into(), is(&[Buffer]).into()),
            ("format", mods.format, when(info.has(flag::TYPED), 127)),
            ("dmask", mods.dmask, when(is_image, 15)),
            ("dim", mods.dim, when(is_image, 7)),
            ("a16 or d16", (mods.a16 || mods.d16).into(), is_image.into()),
            (
                "tfe",
                mods.tfe.into(),
                (is(&[Buffer, Image, Sample]) && info.has(flag::LOAD) && !info.has(flag::TYPED)).into(),
            ),
            ("unorm", mods.unorm.into(), is(&[Sample]).into()),
            ("target", mods.target, when(is(&[Export]), 63)),
            ("done", mods.done.into(), is(&[Export]).into()),
            ("attr", mods.attr, when(self.opcode == Opcode::ds_param_load, 31)),
            ("chan", mods.chan, when(self.opcode == Opcode::ds_param_load, 3)),
            ("wait_va_vdst", mods.wait_va_vdst, when(is(&[Dsdir]), 15)),
            ("wait_vm_vsrc", mods.wait_vm_vsrc, when(is(&[Dsdir]), 1)),
            ("wait_exp", mods.wait_exp, when(is(&[Vinterp]), 7)),
        ];
        limits.into_iter().try_for_each(|(name, bits, allowed)| require(bits & !allowed == 0, Error::Modifier(name)))
    }

    /// The wave size that the operands imply, or 32 if they fit both.
    fn implied_wave_size(&self) -> u32 {
        let info = self.opcode.info();
        let operands = info.defs.iter().zip(&self.defs).chain(info.srcs.iter().zip(&self.srcs));
        let needs_64 = |(kind, operand): (&Kind, &Operand)| {
            kind.dwords(32) != kind.dwords(64) && operand.regs().len() == kind.dwords(64).into()
        };
        if operands.into_iter().any(needs_64) { 64 } else { 32 }
    }

    fn check_alu_operands(&self) -> Result {
        let (info, is_valu, wave_size) = (self.opcode.info(), self.opcode.is_valu(), self.implied_wave_size());
        for (i, &def) in self.defs.iter().enumerate() {
            let fits = match info.defs.get(i) {
                None => def.is_none(),
                Some(&kind) if is_valu && kind != Kind::Mask && !info.has(flag::SCALAR_RESULT) => {
                    is_vgprs(def, kind.dwords(wave_size))
                }
                Some(kind) => is_sgprs(def, kind.dwords(wave_size)),
            };
            require(fits, Error::Result(i))?;
        }
        for (i, &source) in self.srcs.iter().enumerate() {
            let kind = self.source_kind(i);
            let dwords = kind.dwords(wave_size);
            let picks_lanes = info.has(flag::READS_LANES) && i > 0;
            let is_accumulator = self.opcode.is_wmma() && i == 2;
            let needs_vgpr = info.has(flag::VECTOR_SOURCES) && !is_accumulator
                || i == 0 && (info.has(flag::READS_LANES) || self.mods.dpp.is_some())
                || i == 1 && info.format == Format::Vop3p && self.mods.dpp.is_some();
            let fits = match (kind, source) {
                (Kind::Unused, _) => source.is_none(),
                (Kind::Tied, _) => source == self.defs[0],
                (Kind::Mask, _) if i == 3 || !is_valu => source == Operand::Reg(Reg::VCC, dwords),
                (Kind::Mask, _) => is_sgprs(source, dwords),
                (Kind::K16 | Kind::K32, Operand::Reg(..)) | (_, Operand::None) => false,
                _ if source.is_vgpr() => {
                    is_valu && !picks_lanes && !info.has(flag::SCALAR_SOURCES) && is_vgprs(source, dwords)
                }
                _ if needs_vgpr => false,
                (_, Operand::Const(_)) => self.constant_fits(i),
                _ if is_accumulator => false,
                _ if names_barrier(self.opcode) => source == Operand::Reg(Reg::M0, 1),
                (_, Operand::Reg(Reg::SCC, _)) => info.format != Format::Sopk,
                (_, Operand::Reg(Reg(240..=248), _)) => dwords == 2,
                _ => is_sgprs(source, dwords),
            };
            require(fits, Error::Source(i))?;
        }
        Ok(())
    }

    fn constant_fits(&self, i: usize) -> bool {
        use Opcode::*;
        let (info, kind) = (self.opcode.info(), self.source_kind(i));
        match self.source_literal(i) {
            _ if info.format == Format::Sopk => false,
            _ if matches!(self.opcode, s_movrels_b32 | s_movrels_b64 | s_setpc_b64 | s_swappc_b64) => false,
            None => !(info.has(flag::SCALAR_RESULT) && kind == Kind::F16),
            Some(_) if self.opcode.is_wmma() => false,
            Some(_) if i == 1 && matches!(self.opcode, v_readlane_b32 | v_writelane_b32) => false,
            Some(_) if names_barrier(self.opcode) => false,
            // A 16-bit operand of a long form can pick either half of a literal.
            Some(bits) => {
                bits <= 0xffff || !(kind.is_half() || kind == Kind::K16) || self.opcode.is_valu() && !self.is_short()
            }
        }
    }

    fn check_vector_alu(&self) -> Result {
        let (info, [def, _], [a, b, c, ..]) = (self.opcode.info(), self.defs, self.srcs);
        require(!info.has(flag::SHORT_ONLY) || self.is_short() && self.mods.neg | self.mods.abs == 0, Error::NotShort)?;
        if let Some(dpp @ Dpp::Row { row_mask, bank_mask, .. }) = self.mods.dpp {
            let is_known = dpp.source_lane(0).or(dpp.source_lane(15)).is_some();
            require(is_known && row_mask | bank_mask < 16, Error::Modifier("dpp"))?;
        }
        if info.has(flag::SCALAR_RESULT) {
            let writes_vcc = def.overlaps(Operand::Reg(Reg::VCC, 2));
            let writes_exec = def.overlaps(Operand::Reg(Reg::EXEC, 2));
            require(!(writes_exec || writes_vcc && self.opcode.is_transcendental()), Error::Result(0))?;
        }
        if self.opcode.is_wmma() {
            require(!def.overlaps(a) && !def.overlaps(b) && (def == c || !def.overlaps(c)), Error::Overlap)?;
        }
        if self.opcode.is_swap() {
            require(self.defs == [b, a], Error::Result(1))?;
        }
        self.check_constant_bus()
    }

    fn check_literals(&self) -> Result {
        let Some(first) = self.literal() else { return Ok(()) };
        let agree = (0..6).filter_map(|i| self.source_literal(i)).all(|literal| literal == first);
        require(agree && self.mods.dpp.is_none(), Error::Literals)
    }

    pub(crate) fn check_constant_bus(&self) -> Result {
        self.check_literals()?;
        let is_scalar = |operand: Operand| matches!(operand.reg(), Some(Reg(..=123 | 125..=127) | Reg::SCC));
        // A value that is read in two ways, as 32 and 64 bits or as data and mask, takes the bus twice.
        let values = [0, 1, 2, 3, 4, 5].map(|i| {
            let (kind, source) = (self.source_kind(i), self.srcs[i]);
            let value = if is_scalar(source) { Some(source) } else { self.source_literal(i).map(Operand::Const) };
            value.map(|value| (value, kind == Kind::Mask, kind.dwords(32)))
        });
        let distinct = (0..6).filter(|&i| values[i].is_some() && !values[..i].contains(&values[i])).count();
        let limit = if self.opcode.info().has(flag::ONE_SCALAR) { 1 } else { 2 };
        require(distinct <= limit, Error::ConstantBus)
    }

    /// The size of what a vector memory instruction returns, if it does.
    pub(crate) fn memory_result_dwords(&self) -> u8 {
        match self.opcode.info().defs.first() {
            None => 0,
            Some(Kind::Varies) if self.opcode == Opcode::image_atomic_cmpswap => self.image_data_dwords() / 2,
            Some(Kind::Varies) => self.image_data_dwords(),
            Some(kind) => kind.dwords(32) + u8::from(self.mods.tfe),
        }
    }

    fn check_memory(&self) -> Result {
        use Format::*;
        let (info, mods, def) = (self.opcode.info(), &self.mods, self.defs[0]);
        let is_optional = info.has(flag::ATOMIC) && info.format != Ds;
        let def_fits = match info.format {
            Smem if info.has(flag::LOAD) => is_sgprs(def, info.defs[0].dwords(32)) && def.reg() < Some(Reg::M0),
            _ if is_optional && def.is_none() => mods.th & 1 == 0,
            // One field holds both the data and the result.
            Buffer | Image if is_optional && def.reg() != self.data().reg() => false,
            _ => is_vgprs(def, self.memory_result_dwords()),
        };
        require(def_fits, Error::Result(0))?;
        require(self.defs[1].is_none(), Error::Result(1))?;
        let is_image = matches!(info.format, Image | Sample);
        for (i, &source) in self.srcs.iter().enumerate().take(if is_image { 3 } else { 8 }) {
            let dwords = self.source_kind(i).dwords(32);
            let fits = match (info.format, i) {
                _ if self.source_kind(i) == Kind::Unused => source.is_none(),
                (Smem, 1) | (Buffer, 2) => matches!(source, Operand::None | Operand::Const(0)) || is_sgprs(source, 1),
                (Global | Scratch, 0) => source.is_none() || is_base(source, dwords),
                (Smem | Buffer, 0) | (Image | Sample, 0 | 1) => is_base(source, dwords),
                (Buffer, 1) => is_vgprs(source, u8::from(mods.offen) + u8::from(mods.idxen)),
                (Global, 1) => is_vgprs(source, 1 + u8::from(self.srcs[0].is_none())),
                (Scratch, 1) | (Export, _) => source.is_none() || is_vgprs(source, 1),
                (Image, 2) => is_vgprs(source, self.image_data_dwords()),
                _ => is_vgprs(source, dwords),
            };
            require(fits, Error::Source(i))?;
        }
        match info.format {
            Export => require(matches!(mods.target, 0..=8 | 12..=16 | 20..=22), Error::Modifier("target")),
            _ if is_image => self.check_image(),
            _ => Ok(()),
        }
    }

    fn check_image(&self) -> Result {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let dmask_fits = match self.opcode {
            Opcode::image_atomic_cmpswap => matches!(mods.dmask, 3 | 15),
            _ if info.has(flag::ATOMIC) => matches!(mods.dmask, 1 | 3),
            _ if info.has(flag::GATHER) => mods.dmask.is_power_of_two(),
            _ => mods.dmask != 0,
        };
        require(dmask_fits, Error::Modifier("dmask"))?;
        let is_query = matches!(self.opcode, Opcode::image_get_resinfo | Opcode::image_get_lod);
        require(!(mods.d16 && (is_query || info.has(flag::ATOMIC) || mods.tfe)), Error::Modifier("d16"))?;
        if info.format == Format::Sample || info.has(flag::LOD) {
            require((mods.dim >= dim::D2_MSAA) == (self.opcode == Opcode::image_msaa_load), Error::Modifier("dim"))?;
        }
        let dwords = self.address_layout().dwords;
        let run = self.address_regs().skip(self.address_fields() - 1);
        let fits = self.srcs[3..].iter().all(|&part| is_vgprs(part, part.regs().len() as u8))
            && self.address_regs().count() == dwords
            && run.clone().zip(run.skip(1)).all(|(reg, next)| reg.0 + 1 == next.0);
        require(fits, Error::ImageAddress(dwords))
    }
}
