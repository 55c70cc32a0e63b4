//! Reading, narrowing and restoring the EXEC mask.

use super::Selector;
use super::boolean::TRUE;
use super::opcodes::Mask;
use crate::fusion::Pattern;
use crate::mir::{Operand, Role};
use rdnac_isa::Reg;
use rdnac_nir::{Op, Src};

/// What becomes of the old EXEC when it is narrowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Save {
    No,
    Yes,
    /// It is read once, to switch to the other lanes.
    ForFlip,
}

impl Selector<'_> {
    pub(super) fn exec(&self) -> Operand {
        Operand::Fixed(Reg::EXEC, self.mask_size() as u8)
    }

    /// `mask` must not change while EXEC keeps this value.
    pub(super) fn set_exec(&mut self, mask: Operand) {
        self.mask_op(Mask::Move, self.exec(), &[mask]);
        self.exec_copy = Some(mask);
    }

    /// An operand that will go on holding the current EXEC.
    pub(super) fn save_exec(&mut self) -> Operand {
        let saved = self.exec_copy.unwrap_or_else(|| self.masked(Mask::Move, &[self.exec()]));
        *self.exec_copy.insert(saved)
    }

    /// Keeps the active lanes in which `condition` differs from `negated`, and returns the old EXEC.
    pub(super) fn narrow_exec(&mut self, condition: Src, negated: bool, save: Save) -> Operand {
        let (inner, flipped) = self.without_not(condition);
        let (exec, negated, known) = (self.exec(), negated != flipped, self.exec_copy);
        let is_only_use = self.is_used_once(condition) && self.is_used_once(inner);
        let saves_for_flip = save == Save::ForFlip && known.is_none();
        let role = Role::NarrowExec { saves_for_flip };
        if self.shader.op(inner) == Op::InvocationBelow && known == Some(TRUE) && !negated {
            self.lanes_below(inner.value(), exec);
            return TRUE;
        }
        if self.is_comparison(inner) && is_only_use && self.fusions.take(Pattern::CompareToExec) {
            let saved = if save == Save::No { Operand::None } else { self.save_exec() };
            if let Some(save) =
                self.program.blocks.last_mut().and_then(|block| block.insts.last_mut()).filter(|_| saves_for_flip)
            {
                save.role = Role::SaveForFlip;
            }
            self.compare_lanes(inner.value(), negated, None).role = role;
            return saved;
        }
        let mask = self.get(inner);
        if save == Save::No || known.is_some() {
            self.mask_op(if negated { Mask::AndNot } else { Mask::And }, exec, &[known.unwrap_or(exec), mask]).role =
                role;
            return known.unwrap_or_default();
        }
        let saved = self.new_mask();
        self.mask_op(if negated { Mask::AndNotSaveExec } else { Mask::AndSaveExec }, saved, &[mask]).role = role;
        saved
    }
}
