//! The words after the operands.

use super::operands::{integer, within};
use super::{Result, understood};
use crate::print::{ATOMIC_HINTS, DIMS, LOAD_HINTS, STORE_HINTS};
use crate::{Dpp, Format, Instruction, Scope};

/// A list in brackets, packed at `width` bits each from the lowest.
fn packed(list: &str, width: u32) -> Option<u32> {
    let field = |value: &str| value.trim().parse().ok().filter(|value: &u32| value >> width == 0);
    within(list, "[", "]")?
        .rsplit(',')
        .try_fold(0u32, |bits, value| Some(bits.checked_mul(1 << width)? | field(value)?))
}

fn position(names: &[&str], name: &str) -> Option<u8> {
    names.iter().position(|&known| known == name).map(|at| at as u8)
}

impl Instruction {
    /// Takes in a word if it is a modifier, and says whether it was.
    pub(super) fn read_modifier(&mut self, word: &str) -> Result<bool> {
        let mods = &mut self.mods;
        match word {
            "clamp" => mods.clamp = true,
            "offen" => mods.offen = true,
            "idxen" => mods.idxen = true,
            "unorm" => mods.unorm = true,
            "a16" => mods.a16 = true,
            "d16" => mods.d16 = true,
            "tfe" => mods.tfe = true,
            "done" => mods.done = true,
            "row_mirror" => self.set_row(Dpp::ROW_MIRROR),
            "row_half_mirror" => self.set_row(Dpp::ROW_HALF_MIRROR),
            _ => match word.split_once(':').filter(|(name, _)| !name.contains('[')) {
                Some((name, value)) => understood(word, self.set_modifier(name, value))?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn set_row(&mut self, control: u16) {
        self.mods.dpp = Some(Dpp::Row { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: false, fi: false });
    }

    fn set_modifier(&mut self, name: &str, value: &str) -> Option<()> {
        let (info, mods) = (self.opcode.info(), &mut self.mods);
        let byte = || u8::try_from(integer(value)?).ok();
        let nibble = || byte().filter(|&value| value < 16);
        let bits = || u8::try_from(packed(value, 1)?).ok();
        match (name, &mut mods.dpp) {
            ("offset", _) if value.starts_with("swizzle(") => {}
            ("format", _) if value.starts_with('[') => {}
            ("offset" | "offset0", _) => mods.offset = integer(value)?.try_into().ok()?,
            ("offset1", _) => mods.offset1 = byte()?,
            ("format", _) => mods.format = byte()?,
            ("dmask", _) => mods.dmask = byte()?,
            ("dim", _) => mods.dim = position(&DIMS, value.trim_start_matches("SQ_RSRC_IMG_"))?,
            ("wait_exp", _) => mods.wait_exp = byte()?,
            ("wait_va_vdst", _) => mods.wait_va_vdst = byte()?,
            ("wait_vm_vsrc", _) => mods.wait_vm_vsrc = byte()?,
            ("mul", _) => mods.omod = position(&["1", "2", "4"], value)?,
            ("div", _) => mods.omod = 3 * position(&["1", "2"], value)?,
            ("neg_lo", _) => mods.neg = bits()?,
            ("neg_hi", _) => mods.neg_hi = bits()?,
            ("op_sel_hi", _) => mods.opsel_hi = bits()?,
            ("op_sel", _) if info.format == Format::Vop3p => mods.opsel = bits()?,
            ("op_sel", _) => {
                // The result's bit follows those of the sources, however many they are.
                let count = info.srcs.len().min(3);
                mods.opsel = bits()? & !(!0 << count) | (bits()? >> count & 1) << 3;
            }
            ("scope", _) => {
                let index = position(&["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"], value)?;
                mods.scope = [Scope::Cu, Scope::Se, Scope::Dev, Scope::Sys][usize::from(index)];
            }
            ("th", _) => {
                mods.th = match value.strip_prefix("TH_")?.split_once('_')? {
                    (_, "BYPASS") => 3,
                    (_, number) if let Some(bits) = integer(number) => u8::try_from(bits).ok()?,
                    ("ATOMIC", hint) => position(&ATOMIC_HINTS, hint)? & !1,
                    ("STORE", hint) => position(&STORE_HINTS, hint)?,
                    (_, hint) => position(&LOAD_HINTS, hint)?,
                }
            }
            ("row_mask", Some(Dpp::Row { row_mask, .. })) => *row_mask = nibble()?,
            ("bank_mask", Some(Dpp::Row { bank_mask, .. })) => *bank_mask = nibble()?,
            ("bound_ctrl", Some(Dpp::Row { bound_ctrl, .. })) => *bound_ctrl = true,
            ("fi", Some(Dpp::Row { fi, .. } | Dpp::Eight { fi, .. })) => *fi = byte()? != 0,
            ("dpp8", dpp) => {
                let [a, b, c, _] = packed(value, 3)?.to_le_bytes();
                *dpp = Some(Dpp::Eight { lanes: [a, b, c], fi: false });
            }
            ("quad_perm", _) => self.set_row(u8::try_from(packed(value, 2)?).ok()?.into()),
            _ => {
                let kind = position(&["row_shl", "row_shr", "row_ror", "row_share", "row_xmask"], name)?;
                let controls = [Dpp::ROW_SHL, Dpp::ROW_SHR, Dpp::ROW_ROR, Dpp::ROW_SHARE, Dpp::ROW_XMASK];
                self.set_row(controls[usize::from(kind)] + u16::from(nibble()?));
            }
        }
        Some(())
    }
}
