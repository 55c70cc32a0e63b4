//! `SPV_AMD_shader_trinary_minmax`: the least, greatest or middle one of three.

use super::Translator;
use crate::error::{Result, invalid};
use crate::inst::Inst;
use rdnac_nir::Op;

impl Translator<'_> {
    pub(super) fn trinary(&mut self, inst: Inst) -> Result<()> {
        let number = inst.word(3)?.checked_sub(1).filter(|&number| number < 9);
        let number = number.ok_or_else(|| invalid!("an unknown trinary minimum or maximum"))? as usize;
        let [min, max] = [[Op::Fmin, Op::Fmax], [Op::Umin, Op::Umax], [Op::Imin, Op::Imax]][number % 3];
        let (lesser, greater) = (self.apply(min, inst, 4, false)?, self.apply(max, inst, 4, false)?);
        let third = self.src(inst, 6)?;
        let result = match number / 3 {
            0 => self.b.alu(min, &[lesser, third]),
            1 => self.b.alu(max, &[greater, third]),
            _ => {
                let capped = self.b.alu(min, &[greater, third]);
                self.b.alu(max, &[lesser, capped])
            }
        };
        self.handled(inst, result).map(drop)
    }
}
