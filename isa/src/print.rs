//! Instructions as text, in the syntax of LLVM's assembler with true 16-bit registers.

use std::fmt::{self, Display, Formatter};

use crate::constant::{FIRST_FLOAT, FLOAT_NAMES};
use crate::dual::is_dot;
use crate::{Delay, Dpp, Format, Instruction, Kind, Opcode, Operand, Reg, Scope, encode, flag};

pub(crate) const DIMS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
pub(crate) const ATOMIC_HINTS: [&str; 8] = ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""];
pub(crate) const STORE_HINTS: [&str; 8] = ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"];
pub(crate) const LOAD_HINTS: [&str; 8] = ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""];

pub(crate) fn export_target(target: u8) -> impl Display {
    fmt::from_fn(move |f| match target {
        n @ 0..8 => write!(f, "mrt{n}"),
        8 => write!(f, "mrtz"),
        n @ 12..=16 => write!(f, "pos{}", n - 12),
        20 => write!(f, "prim"),
        n @ 21..=22 => write!(f, "dual_src_blend{}", n - 21),
        n => write!(f, "invalid_target_{n}"),
    })
}

impl Display for Opcode {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Operand::Reg(*self, 1).fmt(f)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (reg, dwords) = match *self {
            Operand::None => return f.write_str("off"),
            Operand::Const(bits) => return write!(f, "{bits:#x}"),
            Operand::Reg(reg, dwords) => (reg, u32::from(dwords)),
        };
        let (file, first) = match (reg, dwords) {
            (Reg::NULL, _) => return f.write_str("null"),
            (Reg::M0, _) => return f.write_str("m0"),
            (Reg::SCC, _) => return f.write_str("src_scc"),
            (Reg::VCC, 2) => return f.write_str("vcc"),
            (Reg::VCC, 1) => return f.write_str("vcc_lo"),
            (Reg::VCC_HI, 1) => return f.write_str("vcc_hi"),
            (Reg::EXEC, 2) => return f.write_str("exec"),
            (Reg::EXEC, 1) => return f.write_str("exec_lo"),
            (Reg::EXEC_HI, 1) => return f.write_str("exec_hi"),
            (Reg(248), _) => return f.write_str("0.15915494309189532"),
            (Reg(n @ 240..248), _) => return f.write_str(FLOAT_NAMES[usize::from(n) - FIRST_FLOAT as usize]),
            (Reg(n @ 108..124), _) => ("ttmp", n - 108),
            (Reg(n @ 256..), _) => ("v", n - 256),
            (Reg(n), _) => ("s", n),
        };
        match dwords {
            ..=1 => write!(f, "{file}{first}"),
            _ => write!(f, "{file}[{first}:{}]", u32::from(first) + dwords - 1),
        }
    }
}

impl Display for Dpp {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let lanes = |count| (0..count).filter_map(|lane| self.source_lane(lane));
        let fi = match *self {
            Dpp::Eight { fi, .. } => {
                list(f, "dpp8", lanes(8))?;
                fi
            }
            Dpp::Row { control, row_mask, bank_mask, bound_ctrl, fi } => {
                let amount = control & 15;
                match control & !15 {
                    ..Dpp::ROW_SHL => list(f, "quad_perm", lanes(4)),
                    Dpp::ROW_SHL => write!(f, "row_shl:{amount}"),
                    Dpp::ROW_SHR => write!(f, "row_shr:{amount}"),
                    Dpp::ROW_ROR => write!(f, "row_ror:{amount}"),
                    Dpp::ROW_SHARE => write!(f, "row_share:{amount}"),
                    Dpp::ROW_XMASK => write!(f, "row_xmask:{amount}"),
                    _ if control == Dpp::ROW_MIRROR => write!(f, "row_mirror"),
                    _ if control == Dpp::ROW_HALF_MIRROR => write!(f, "row_half_mirror"),
                    _ => write!(f, "dpp_ctrl:{control:#x}"),
                }?;
                write!(f, " row_mask:{row_mask:#x} bank_mask:{bank_mask:#x}")?;
                word(f, bound_ctrl, "bound_ctrl:1")?;
                fi
            }
        };
        word(f, fi, "fi:1")
    }
}

fn list(f: &mut Formatter, name: &str, values: impl Iterator<Item = u32>) -> fmt::Result {
    write!(f, "{name}:[")?;
    values.enumerate().try_for_each(|(i, value)| write!(f, "{}{value}", if i == 0 { "" } else { "," }))?;
    f.write_str("]")
}

fn bit_list(f: &mut Formatter, name: &str, bits: u8, count: usize) -> fmt::Result {
    list(f, name, (0..count).map(|i| u32::from(bits >> i & 1)))
}

fn word(f: &mut Formatter, present: bool, text: &str) -> fmt::Result {
    if present { write!(f, " {text}") } else { Ok(()) }
}

fn number(f: &mut Formatter, name: &str, value: i32) -> fmt::Result {
    if value != 0 { write!(f, " {name}:{value}") } else { Ok(()) }
}

/// Writes the operands after a mnemonic, with commas between them.
struct Operands<'a, 'f> {
    f: &'a mut Formatter<'f>,
    separator: &'static str,
}

impl<'a, 'f> Operands<'a, 'f> {
    fn new(f: &'a mut Formatter<'f>) -> Self {
        Operands { f, separator: " " }
    }

    fn push(&mut self, operand: impl Display) -> fmt::Result {
        write!(self.f, "{}{operand}", std::mem::replace(&mut self.separator, ", "))
    }

    fn push_present(&mut self, operands: &[Operand]) -> fmt::Result {
        operands.iter().filter(|operand| !operand.is_none()).try_for_each(|operand| self.push(operand))
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.is_beyond_llvm() {
            let mut words = Vec::new();
            encode(self, &mut words);
            f.write_str(".long")?;
            let mut operands = Operands::new(f);
            words.iter().try_for_each(|word| operands.push(format_args!("{word:#010x}")))?;
            f.write_str(" ; ")?;
        }
        if let Some([x, y]) = self.halves() {
            x.write_half(f)?;
            f.write_str(" :: ")?;
            return y.write_half(f);
        }
        f.write_str(self.opcode.name())?;
        match self.opcode.format() {
            Format::Sopp => self.write_immediate(f),
            _ if self.opcode.is_salu() => self.write_scalar(f),
            _ if self.opcode.is_valu() => self.write_vector(f),
            _ => self.write_memory(f),
        }
    }
}

impl Instruction {
    /// Whether this is one of the legal instructions that LLVM's assembler has no way to write.
    fn is_beyond_llvm(&self) -> bool {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let is_odd_tuple = |operand: &Operand| {
            operand.regs().skip(2).any(|reg| reg == Reg::VCC) || matches!(operand, Operand::Reg(Reg(108..124), 3))
        };
        let is_odd_literal = |i: usize| {
            let is_half = matches!(info.srcs[i], Kind::Mix | Kind::B16 | Kind::F16);
            let is_ambiguous = matches!(info.srcs[i], Kind::F64 | Kind::Mix) || mods.literal >> i & 1 != 0;
            let has_sign = (mods.neg | mods.abs) >> i & 1 != 0;
            self.source_literal(i).is_some_and(|bits| is_ambiguous && has_sign || is_half && bits > 0xffff)
        };
        let high_scalar = |i: usize| mods.opsel >> i & 1 != 0 && !self.srcs[i].is_vgpr();
        match self.dual {
            Some(_) => self.bank_conflict(false),
            None => {
                self.defs.iter().chain(&self.srcs).any(is_odd_tuple)
                    || (0..info.srcs.len()).any(is_odd_literal)
                    || self.opcode == Opcode::v_pk_fmac_f16 && matches!(self.source_field(0), 240..=248)
                    || (info.has(flag::SELECT | flag::SCALAR_RESULT) || self.opcode == Opcode::v_fmac_f16)
                        && (0..2).any(high_scalar)
                    || self.opcode.is_vmem() && self.temporal_hint().is_none()
            }
        }
    }

    fn write_immediate(&self, f: &mut Formatter) -> fmt::Result {
        let imm = self.mods.imm;
        match self.opcode {
            opcode if opcode.info().has(flag::NO_IMMEDIATE) => Ok(()),
            Opcode::s_delay_alu if let Some(delay) = Delay::unpack(imm) => write!(f, " {delay}"),
            Opcode::s_sendmsg if imm == 3 => write!(f, " sendmsg(MSG_DEALLOC_VGPRS)"),
            Opcode::s_sendmsg if imm == 9 => write!(f, " sendmsg(MSG_GS_ALLOC_REQ)"),
            opcode if opcode.is_branch() || opcode == Opcode::s_barrier_wait => write!(f, " {}", imm as i16),
            _ => write!(f, " {imm:#x}"),
        }
    }

    fn write_scalar(&self, f: &mut Formatter) -> fmt::Result {
        let mut operands = Operands::new(f);
        operands.push_present(&self.defs)?;
        if self.opcode.format() == Format::Sopk || self.opcode == Opcode::s_sendmsg_rtn_b64 {
            operands.push(format_args!("{:#x}", self.mods.imm))?;
        }
        self.write_sources(&mut operands, 3)
    }

    fn write_sources(&self, operands: &mut Operands, count: usize) -> fmt::Result {
        let is_named = |&i: &usize| !matches!(self.source_kind(i), Kind::Unused | Kind::Tied);
        (0..count).filter(is_named).try_for_each(|i| operands.push(fmt::from_fn(|f| self.write_source(f, i))))
    }

    fn write_source(&self, f: &mut Formatter, i: usize) -> fmt::Result {
        let (info, source) = (self.opcode.info(), self.srcs[i]);
        let looks_inline = |bits| info.srcs[i] == Kind::Mix || info.srcs[i] == Kind::B16 && Kind::F16.is_inline(bits);
        let has_lists = info.format == Format::Vop3p && info.srcs[i] != Kind::Mix;
        let (neg_open, neg_close) = match self.mods.neg >> i & 1 != 0 && !has_lists {
            false => ("", ""),
            true if matches!(source, Operand::Reg(Reg(..128 | 256..), _)) => ("-", ""),
            true => ("neg(", ")"),
        };
        let bar = if self.mods.abs >> i & 1 != 0 { "|" } else { "" };
        write!(f, "{neg_open}{bar}")?;
        match (source, self.source_field(i), self.source_literal(i)) {
            (_, _, Some(bits)) if self.mods.literal >> i & 1 != 0 || looks_inline(bits) => {
                write!(f, "lit({bits:#x})")
            }
            (_, _, Some(bits)) => write!(f, "{bits:#x}"),
            (Operand::Const(_), field @ ..=192, _) => write!(f, "{}", field - 128),
            (Operand::Const(_), field @ ..FIRST_FLOAT, _) => write!(f, "-{}", field - 192),
            (Operand::Const(_), field, _) => f.write_str(FLOAT_NAMES[(field - FIRST_FLOAT) as usize]),
            _ => write!(f, "{source}{}", self.half_suffix(info.srcs[i], source, i)),
        }?;
        write!(f, "{bar}{neg_close}")
    }

    fn half_suffix(&self, kind: Kind, operand: Operand, opsel_bit: usize) -> &'static str {
        if kind.is_half() && operand.is_vgpr() {
            [".l", ".h"][usize::from(self.mods.opsel >> opsel_bit & 1)]
        } else {
            ""
        }
    }

    fn write_half(&self, f: &mut Formatter) -> fmt::Result {
        match self.opcode.name() {
            name if is_dot(self.opcode) => write!(f, "v_dual_dot2acc{}", &name["v_dot2".len()..]),
            name => write!(f, "v_dual{}", &name[1..]),
        }?;
        let mut operands = Operands::new(f);
        operands.push(self.defs[0])?;
        self.write_sources(
            &mut operands,
            if is_dot(self.opcode) || self.opcode == Opcode::v_cndmask_b32 { 2 } else { 3 },
        )
    }

    fn write_vector(&self, f: &mut Formatter) -> fmt::Result {
        let (info, mods, is_short) = (self.opcode.info(), &self.mods, self.is_short());
        let has_both_forms =
            matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vopc) && !info.has(flag::SHORT_ONLY);
        f.write_str(match (mods.dpp, is_short) {
            (Some(_), true) => "_dpp",
            (Some(_), false) => "_e64_dpp",
            (None, _) if !has_both_forms => "",
            (None, true) => "_e32",
            (None, false) => "_e64",
        })?;
        let named = if self.opcode.is_swap() { 1 } else { 3 };
        let mut operands = Operands::new(f);
        for (&kind, def) in info.defs.iter().zip(self.defs).take(named) {
            operands.push(format_args!("{def}{}", self.half_suffix(kind, def, 3)))?;
        }
        self.write_sources(&mut operands, named)?;
        self.write_half_choices(f)?;
        word(f, mods.clamp, "clamp")?;
        f.write_str(["", " mul:2", " mul:4", " div:2"][usize::from(mods.omod & 3)])?;
        if info.format == Format::Vinterp {
            write!(f, " wait_exp:{}", mods.wait_exp)?;
        }
        mods.dpp.map_or(Ok(()), |dpp| write!(f, " {dpp}"))
    }

    /// `op_sel` and its kin, where the operands' suffixes do not already tell.
    fn write_half_choices(&self, f: &mut Formatter) -> fmt::Result {
        let (info, mods) = (self.opcode.info(), &self.mods);
        let count = info.srcs.len().min(3);
        if info.format == Format::Vop3p {
            let all = (1 << count) - 1;
            let is_mix = info.srcs[0] == Kind::Mix;
            let opsel_hi = if is_mix || info.has(flag::PACKED) { mods.opsel_hi & all } else { all };
            let lists = [
                (" op_sel", mods.opsel, 0),
                (" op_sel_hi", opsel_hi, if is_mix { 0 } else { all }),
                (" neg_lo", if is_mix { 0 } else { mods.neg }, 0),
                (" neg_hi", mods.neg_hi, 0),
            ];
            let unusual = lists.into_iter().filter(|(_, bits, usual)| bits != usual);
            unusual.into_iter().try_for_each(|(name, bits, _)| bit_list(f, name, bits, count))
        } else if info.has(flag::PERMLANE) && mods.opsel != 0 {
            bit_list(f, " op_sel", mods.opsel, 2)
        } else if (0..count).any(|i| mods.opsel >> i & 1 != 0 && !self.srcs[i].is_vgpr()) {
            bit_list(f, " op_sel", mods.opsel & 7 | (mods.opsel >> 3) << count, count + 1)
        } else {
            Ok(())
        }
    }

    fn write_memory(&self, f: &mut Formatter) -> fmt::Result {
        let Instruction { defs: [def, _], srcs: [first, second, third, ..], mods, .. } = *self;
        let info = self.opcode.info();
        let data = if self.data().is_none() { def } else { self.data() };
        let or_null = |operand: Operand| operand.reg().unwrap_or(Reg::NULL);
        let mut operands = Operands::new(f);
        match info.format {
            Format::Dsdir => {
                operands.push(def)?;
                if self.opcode == Opcode::ds_param_load {
                    operands.push(format_args!(
                        "attr{}.{}",
                        mods.attr,
                        ['x', 'y', 'z', 'w'][usize::from(mods.chan & 3)]
                    ))?;
                }
                return write!(f, " wait_va_vdst:{} wait_vm_vsrc:{}", mods.wait_va_vdst, mods.wait_vm_vsrc);
            }
            Format::Export => return self.write_export(f),
            _ if info.srcs.is_empty() => {}
            Format::Smem => {
                operands.push_present(&[def, first])?;
                match or_null(second) {
                    Reg::NULL => operands.push(fmt::from_fn(|f| match mods.offset {
                        ..0 => write!(f, "-{:#x}", mods.offset.unsigned_abs()),
                        _ => write!(f, "{:#x}", mods.offset),
                    }))?,
                    soffset => operands.push(format_args!("{soffset} offset:{}", mods.offset))?,
                }
            }
            Format::Ds => operands.push_present(&[def, first, second, third])?,
            Format::Buffer => {
                operands.push(format_args!("{data}, {second}, {first}, {}", or_null(third)))?;
                if info.has(flag::TYPED) {
                    write!(f, " format:{}", mods.format)?;
                }
                word(f, mods.idxen, "idxen")?;
                word(f, mods.offen, "offen")?;
            }
            Format::Global | Format::Scratch => {
                operands.push_present(&[def])?;
                operands.push(second)?;
                operands.push_present(&[self.data()])?;
                operands.push(first)?;
            }
            _ => {
                operands.push(data)?;
                operands.push(fmt::from_fn(|f| self.write_image_address(f)))?;
                operands.push_present(&[first, second])?;
                write!(f, " dmask:{:#x} dim:SQ_RSRC_IMG_{}", mods.dmask, DIMS[usize::from(mods.dim & 7)])?;
                word(f, mods.unorm, "unorm")?;
            }
        }
        if info.format != Format::Smem {
            number(f, if info.has(flag::TWO_ADDRESSES) { "offset0" } else { "offset" }, mods.offset)?;
        }
        number(f, "offset1", mods.offset1.into())?;
        if let Some((access, hint)) =
            self.temporal_hint().filter(|&(_, hint)| hint != "RT" && info.format != Format::Ds)
        {
            write!(f, " th:TH_{access}_{hint}")?;
        }
        f.write_str(["", " scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"][mods.scope as usize])?;
        [(mods.a16, "a16"), (mods.tfe, "tfe"), (mods.d16, "d16")]
            .into_iter()
            .try_for_each(|(set, text)| word(f, set, text))
    }

    fn temporal_hint(&self) -> Option<(&'static str, &'static str)> {
        let (info, th) = (self.opcode.info(), usize::from(self.mods.th & 7));
        let (access, hint) = if info.has(flag::ATOMIC) {
            ("ATOMIC", ATOMIC_HINTS[th | usize::from(!self.defs[0].is_none())])
        } else if info.has(flag::STORE) {
            ("STORE", STORE_HINTS[th])
        } else {
            ("LOAD", LOAD_HINTS[th])
        };
        match hint {
            "" => None,
            "NT_RETURN" if self.mods.scope == Scope::Sys => None,
            "WB" | "LU" if self.mods.scope == Scope::Sys => Some((access, "BYPASS")),
            _ => Some((access, hint)),
        }
    }

    fn write_image_address(&self, f: &mut Formatter) -> fmt::Result {
        let (count, fields) = (self.address_regs().count(), self.address_fields());
        f.write_str(if count == 1 { "" } else { "[" })?;
        let mut operands = Operands { f, separator: "" };
        for (i, reg) in self.address_regs().enumerate().take(fields) {
            operands.push(Operand::Reg(reg, if i + 1 == fields { (count - i) as u8 } else { 1 }))?;
        }
        f.write_str(if count == 1 { "" } else { "]" })
    }

    fn write_export(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, " {}", export_target(self.mods.target))?;
        let mut operands = Operands::new(f);
        self.srcs[..4].iter().try_for_each(|source| operands.push(source))?;
        word(f, self.mods.done, "done")
    }
}
