//! Simplifications of instructions that rules cannot name.

use super::Simplifier;
use rdnac_nir::analysis::known_bits;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory;
use rdnac_nir::{Flags, Op, Value};

/// Larger constants would not fit in an instruction's offset field.
const MAX_BASE: u32 = (1 << 23) - 1;

impl Simplifier<'_> {
    /// Says whether the instruction is gone.
    pub(super) fn simplify_intrinsic(&mut self, value: Value) -> bool {
        let (op, first) = (self.shader[value].op, self.shader.src(value, 0));
        match op {
            Op::StoreOutput => return self.shader.op(first) == Op::Undef,
            Op::DemoteIf => return self.shader.as_u32(first) == Some(0),
            Op::VoteAny | Op::ReadFirstInvocation | Op::ReadInvocation | Op::Shuffle | Op::QuadSwizzle
                if self.shader.op(first) == Op::Const =>
            {
                self.replace(value, first);
                return true;
            }
            _ if op.is(Props::ADDRESSED) && self.rules.optimizes => while self.fold_offset(value) {},
            _ => {}
        }
        false
    }

    /// Moves a constant term from an access's offset to its base.
    fn fold_offset(&mut self, access: Value) -> bool {
        let offset = self.shader.src(access, memory::OFFSET);
        let (rest, term) = match (self.shader.as_u32(offset), self.shader.op(offset), self.shader.srcs(offset.value()))
        {
            (Some(constant), ..) => (self.shader.constant(rdnac_nir::op::Bits::new(32, 0)), constant),
            (_, Op::Iadd, &[a, b]) => match (self.shader.as_u32(a), self.shader.as_u32(b)) {
                (_, Some(constant)) => (a, constant),
                (Some(constant), _) => (b, constant),
                _ => return false,
            },
            _ => return false,
        };
        let Some(base) = self.shader[access].base().checked_add(term).filter(|&base| term != 0 && base <= MAX_BASE)
        else {
            return false;
        };
        let cannot_wrap = self.shader[offset.value()].flags.contains(Flags::NO_UNSIGNED_WRAP)
            || known_bits(self.shader, rest).max + u64::from(term) <= u32::MAX.into();
        self.shader.srcs_mut(access)[memory::OFFSET] = rest;
        self.uses.add(self.shader, access);
        let instr = &mut self.shader[access];
        instr.imm[0] = base;
        if !cannot_wrap {
            instr.flags |= Flags::OFFSET_MAY_WRAP;
        }
        true
    }
}
