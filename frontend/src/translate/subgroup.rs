//! Subgroup operations: elect, vote, ballot and broadcast.

use super::Translator;
use crate::error::{Result, invalid};
use crate::inst::Inst;
use rdnac_nir::op::index::{Combiner, Numeric};
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::{GroupOperation, Op as Spv};

impl<'b> Translator<'b> {
    pub(super) fn subgroup(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        // The core instructions have a scope before their operands; the older KHR ones do not.
        let first = if (Spv::GroupNonUniformElect..=Spv::GroupNonUniformQuadSwap).contains(&op) { 3 } else { 2 };
        let result = match op {
            Spv::GroupNonUniformElect => self.b.emit(Instr::new(Op::Elect, 1, 1), &[]),
            Spv::GroupNonUniformAny | Spv::SubgroupAnyKHR => {
                let condition = self.src(inst, first)?;
                self.vote_any(condition)
            }
            Spv::GroupNonUniformAll | Spv::SubgroupAllKHR => {
                let condition = self.src(inst, first)?;
                self.vote_all(condition)
            }
            Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR => {
                let (condition, is_any) = (self.src(inst, 2)?, op == Spv::GroupNonUniformQuadAnyKHR);
                let reduce = Instr::new(Op::ClusteredReduce, 32, 1)
                    .with_imm([if is_any { Combiner::Ior } else { Combiner::Iand } as u32, 4]);
                super::exchange::by_words(&mut self.b, condition, |b, word| b.emit(reduce, &[word]))
            }
            Spv::ReadClockKHR => {
                let scope = self.scope(inst, 2)?;
                let time = self.b.emit(Instr::new(Op::Clock, 32, 2).with_imm([scope as u32]), &[]);
                self.b.bitcast(time, self.ty(inst.word(0)?)?.bits().max(32))
            }
            Spv::GroupNonUniformAllEqual | Spv::SubgroupAllEqualKHR => {
                let (ty, value) = self.typed(inst.word(first)?)?;
                let firsts = self.broadcast(value.leaf()?, Src::NONE);
                self.b.flags = Flags::PRESERVE_ALL;
                let equal = self
                    .b
                    .alu(if ty.numeric() == Numeric::Float { Op::Feq } else { Op::Ieq }, &[value.leaf()?, firsts]);
                let equal = self.reduce(Op::Ball2, equal);
                self.vote_all(equal)
            }
            Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR => {
                let value = self.src(inst, first)?;
                self.broadcast(value, Src::NONE)
            }
            Spv::GroupNonUniformBroadcast | Spv::SubgroupReadInvocationKHR => {
                let (value, invocation) = (self.src(inst, first)?, self.src32(inst, first + 1)?);
                self.broadcast(value, invocation)
            }
            Spv::GroupNonUniformBallot | Spv::SubgroupBallotKHR => {
                let condition = self.src(inst, first)?;
                let (mask, zero) = (self.b.emit(Instr::new(Op::Ballot, 32, 2), &[condition]), self.b.u32(0));
                self.b.vec(&[mask.lane(0), mask.lane(1), zero, zero])
            }
            Spv::GroupNonUniformInverseBallot => {
                let (mask, own) = (self.mask(inst, first)?, self.system_value(Op::SubgroupInvocation, 0));
                self.mask_bit(mask, own)
            }
            Spv::GroupNonUniformBallotBitExtract => {
                let (mask, index) = (self.mask(inst, first)?, self.src32(inst, first + 1)?);
                self.mask_bit(mask, index)
            }
            Spv::GroupNonUniformBallotBitCount => {
                let mask = self.mask(inst, first + 1)?;
                self.count_bits(mask, GroupOperation::from_u32(inst.word(first)?))
            }
            Spv::GroupNonUniformBallotFindLSB | Spv::GroupNonUniformBallotFindMSB => {
                let mask = self.mask(inst, first)?;
                let lowest = op == Spv::GroupNonUniformBallotFindLSB;
                let found = self.b.alu(if lowest { Op::FindLsb } else { Op::UfindMsb }, &[mask]);
                // An empty word gives -1, which stays -1 and loses either comparison.
                let high = self.b.alu_imm(Op::Ior, found.lane(1), 32);
                self.b.alu(if lowest { Op::Umin } else { Op::Imax }, &[found.lane(0), high])
            }
            _ => return Ok(false),
        };
        self.handled(inst, result)
    }

    fn vote_any(&mut self, condition: Src) -> Src {
        self.b.emit(Instr::new(Op::VoteAny, 1, 1), &[condition])
    }

    fn vote_all(&mut self, condition: Src) -> Src {
        let fails = self.b.inot(condition);
        let any_fails = self.vote_any(fails);
        self.b.inot(any_fails)
    }

    /// Reads `value` in one invocation, or in the first active one.
    fn broadcast(&mut self, value: Src, invocation: Src) -> Src {
        super::exchange::by_words(&mut self.b, value, |b, word| match invocation.get() {
            Some(invocation) => b.emit(Instr::new(Op::ReadInvocation, 32, 1), &[word, invocation]),
            None => b.emit(Instr::new(Op::ReadFirstInvocation, 32, 1), &[word]),
        })
    }

    /// The two words of a ballot operand that can hold invocations.
    fn mask(&mut self, inst: Inst, at: usize) -> Result<Src> {
        let mask = Some(self.src(inst, at)?).filter(|mask| mask.lanes() == 4);
        let mask = mask.ok_or_else(|| invalid!("a ballot needs four components"))?;
        let high = if self.b.info.subgroup_size == 32 { self.b.u32(0) } else { mask.lane(1) };
        Ok(self.b.vec(&[mask.lane(0), high]))
    }

    pub(super) fn mask_bit(&mut self, mask: Src, index: Src) -> Src {
        let is_low = self.b.alu_imm(Op::Ult, index, 32);
        let word = self.b.bcsel(is_low, mask.lane(0), mask.lane(1));
        let shifted = self.b.alu(Op::Ushr, &[word, index]);
        let bit = self.b.alu_imm(Op::Iand, shifted, 1);
        self.b.alu_imm(Op::Ine, bit, 0)
    }

    fn count_bits(&mut self, mask: Src, operation: Option<GroupOperation>) -> Src {
        let own_bit = match operation {
            Some(GroupOperation::ExclusiveScan) => self.b.u32(0),
            Some(GroupOperation::InclusiveScan) => {
                let own = self.system_value(Op::SubgroupInvocation, 0);
                let is_set = self.mask_bit(mask, own);
                self.b.convert(Op::B2i, 32, is_set)
            }
            _ => {
                let counts = self.b.alu(Op::BitCount, &[mask]);
                return self.b.iadd(counts.lane(0), counts.lane(1));
            }
        };
        self.b.emit(Instr::new(Op::Mbcnt, 32, 1), &[mask, own_bit])
    }
}
