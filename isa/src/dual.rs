//! VOPD: two VALU operations, X and Y, in one wave32 instruction.

use crate::{Error, Instruction, Kind, Opcode, Operand, Reg};

/// An opcode as half of a VOPD pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dual {
    pub code: u8,
    pub only_y: bool,
}

macro_rules! halves {
    ($($code:literal $name:ident)*) => {
        impl Opcode {
            #[inline]
            pub fn dual(self) -> Option<Dual> {
                let code = match self {
                    $(Opcode::$name => $code,)*
                    _ => return None,
                };
                Some(Dual { code, only_y: code >= 16 })
            }

            pub(crate) fn from_dual_code(code: u32) -> Option<Opcode> {
                match code {
                    $($code => Some(Opcode::$name),)*
                    _ => None,
                }
            }
        }
    };
}

halves! {
    0 v_fmac_f32  1 v_fmaak_f32  2 v_fmamk_f32  3 v_mul_f32  4 v_add_f32  5 v_sub_f32  6 v_subrev_f32
    7 v_mul_dx9_zero_f32  8 v_mov_b32  9 v_cndmask_b32  10 v_max_num_f32  11 v_min_num_f32
    12 v_dot2_f32_f16  13 v_dot2_f32_bf16  16 v_add_nc_u32  17 v_lshlrev_b32  18 v_and_b32
}

/// The dot products, which as a half must accumulate in place.
pub(crate) fn is_dot(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::v_dot2_f32_f16 | Opcode::v_dot2_f32_bf16)
}

impl Instruction {
    /// The VOPD pair of two instructions, if they make a legal one in this order and with these operands.
    pub fn pair(x: &Instruction, y: &Instruction) -> Option<Instruction> {
        let plain = |half: &Instruction| half.dual.is_none() && half.mods.is_plain_alu();
        if x.opcode.dual()?.only_y || y.opcode.dual().is_none() || !plain(x) || !plain(y) {
            return None;
        }
        let mut pair = *x;
        pair.dual = Some(y.opcode);
        pair.defs[1] = y.defs[0];
        pair.srcs[3..6].copy_from_slice(&y.srcs[..3]);
        pair.check_pair().is_ok().then_some(pair)
    }

    /// X and Y of a VOPD pair, as ordinary instructions.
    pub fn halves(&self) -> Option<[Instruction; 2]> {
        let half = |opcode, i: usize| {
            let mut half = Instruction::new(opcode, &[self.defs[i]], &self.srcs[3 * i..3 * i + 3]);
            half.mods.literal = self.mods.literal >> (3 * i) & 7;
            half
        };
        self.dual.map(|y| [half(self.opcode, 0), half(y, 1)])
    }

    /// The first pair of VGPRs that X and Y read from one bank through one port.
    /// The hardware lets them be the very same register, and `allow_same` says whether to follow it.
    pub(crate) fn bank_conflict(&self, allow_same: bool) -> bool {
        if self.opcode == Opcode::v_mov_b32 && self.dual == Some(Opcode::v_mov_b32) {
            return false;
        }
        [4, 4, 2].into_iter().enumerate().any(|(port, banks)| match (self.srcs[port], self.srcs[3 + port]) {
            (Operand::Reg(x, _), Operand::Reg(y, _)) => {
                x.is_vgpr() && y.is_vgpr() && x.0 % banks == y.0 % banks && !(allow_same && x == y && port < 2)
            }
            _ => false,
        })
    }

    /// The rules that a pair has beyond those of its halves.
    pub(crate) fn check_pair(&self) -> Result<(), Error> {
        let (Some(y), Operand::Reg(x_def, _), Operand::Reg(y_def, _)) = (self.dual, self.defs[0], self.defs[1]) else {
            return Err(Error::NotDual);
        };
        if (x_def.0 ^ y_def.0) & 1 == 0 {
            return Err(Error::DualParity);
        }
        if self.bank_conflict(true) {
            return Err(Error::DualBanks);
        }

        if self.opcode.dual().is_none_or(|dual| dual.only_y) || y.dual().is_none() {
            return Err(Error::NotDual);
        }
        for (half, opcode) in [self.opcode, y].into_iter().enumerate() {
            for (i, &kind) in opcode.info().srcs.iter().enumerate().skip(1) {
                let operand = self.srcs[3 * half + i];
                let fits = match kind {
                    Kind::K32 => true,
                    Kind::Mask => operand == Operand::Reg(Reg::VCC, 1),
                    _ if i == 2 && is_dot(opcode) => operand == self.defs[half],
                    _ => operand.is_vgpr(),
                };
                if !fits {
                    return Err(Error::Source(3 * half + i));
                }
            }
        }
        self.check_constant_bus()?;
        if self.srcs[3..6].contains(&self.defs[0]) { Err(Error::DualDependence) } else { Ok(()) }
    }
}
