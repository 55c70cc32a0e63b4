//! Subgroup operations that move values between invocations: shuffles, rotations, quad swaps, reductions and scans.

use super::Translator;
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use rdnac_nir::op::index::{Combiner, unroll};
use rdnac_nir::{Builder, Flags, Instr, Op, Src};
use rspirv::spirv::{GroupOperation, Op as Spv};

/// The operands follow the result and the scope.
const FIRST: usize = 3;

/// How to combine, and how to convert to 32 bits and back.
fn combiner(op: Spv) -> Option<(Combiner, Op)> {
    Some(match op {
        Spv::GroupNonUniformIAdd => (Combiner::Iadd, Op::U2u),
        Spv::GroupNonUniformIMul => (Combiner::Imul, Op::U2u),
        Spv::GroupNonUniformUMin => (Combiner::Umin, Op::U2u),
        Spv::GroupNonUniformUMax => (Combiner::Umax, Op::U2u),
        Spv::GroupNonUniformSMin => (Combiner::Imin, Op::I2i),
        Spv::GroupNonUniformSMax => (Combiner::Imax, Op::I2i),
        Spv::GroupNonUniformFAdd => (Combiner::Fadd, Op::F2f),
        Spv::GroupNonUniformFMul => (Combiner::Fmul, Op::F2f),
        Spv::GroupNonUniformFMin => (Combiner::Fmin, Op::F2f),
        Spv::GroupNonUniformFMax => (Combiner::Fmax, Op::F2f),
        Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => (Combiner::Iand, Op::U2u),
        Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => (Combiner::Ior, Op::U2u),
        Spv::GroupNonUniformBitwiseXor | Spv::GroupNonUniformLogicalXor => (Combiner::Ixor, Op::U2u),
        _ => return None,
    })
}

/// Applies something that moves 32-bit words to a value of any type.
pub fn by_words(b: &mut Builder, value: Src, mut word: impl FnMut(&mut Builder, Src) -> Src) -> Src {
    let bits = b.bits(value);
    b.vec_of(value.lanes(), |b, i| match bits {
        64 => {
            let words = b.bitcast(value.lane(i), 32);
            let moved = b.vec_of(2, |b, i| word(b, words.lane(i)));
            b.bitcast(moved, 64)
        }
        _ => {
            let widened = b.convert(if bits == 1 { Op::B2i } else { Op::U2u }, 32, value.lane(i));
            let moved = word(b, widened);
            if bits == 1 { b.alu_imm(Op::Ine, moved, 0) } else { b.convert(Op::U2u, bits, moved) }
        }
    })
}

impl<'b> Translator<'b> {
    pub(super) fn exchange(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        let (moves, other) = match op {
            Spv::GroupNonUniformQuadSwap => {
                let lanes = [0b10_11_00_01, 0b01_00_11_10, 0b00_01_10_11];
                let lanes = lanes.get(self.constant(inst.word(FIRST + 1)?)? as usize);
                let lanes = *lanes.ok_or_else(|| invalid!("a quad swap's direction is not 0, 1 or 2"))?;
                (Instr::new(Op::QuadSwizzle, 32, 1).with_imm([lanes]), None)
            }
            Spv::GroupNonUniformQuadBroadcast => return self.quad_broadcast(inst),
            Spv::GroupNonUniformShuffle
            | Spv::GroupNonUniformShuffleXor
            | Spv::GroupNonUniformShuffleUp
            | Spv::GroupNonUniformShuffleDown
            | Spv::GroupNonUniformRotateKHR => (Instr::new(Op::Shuffle, 32, 1), Some(self.shuffled_from(op, inst)?)),
            _ => return combiner(op).map_or(Ok(false), |(combiner, widen)| self.scan(inst, combiner, widen)),
        };
        let value = self.src(inst, FIRST)?;
        let result = by_words(&mut self.b, value, |b, word| match other {
            Some(other) => b.emit(moves, &[word, other]),
            None => b.emit(moves, &[word]),
        });
        self.handled(inst, result)
    }

    fn quad_broadcast(&mut self, inst: Inst<'b>) -> Result<bool> {
        let (value, member) = (self.src(inst, FIRST)?, self.src32(inst, FIRST + 1)?);
        // A constant index folds the selects away.
        let result = by_words(&mut self.b, value, |b, word| {
            let of = |b: &mut Builder, i: u32| b.emit(Instr::new(Op::QuadSwizzle, 32, 1).with_imm([i * 0x55]), &[word]);
            (1..4).fold(of(b, 0), |otherwise, i| {
                let (is_chosen, then) = (b.alu_imm(Op::Ieq, member, i.into()), of(b, i));
                b.bcsel(is_chosen, then, otherwise)
            })
        });
        self.handled(inst, result)
    }

    /// The invocation that each one reads.
    fn shuffled_from(&mut self, op: Spv, inst: Inst) -> Result<Src> {
        let (given, own) = (self.src32(inst, FIRST + 1)?, self.system_value(Op::SubgroupInvocation, 0));
        Ok(match op {
            Spv::GroupNonUniformShuffle => given,
            Spv::GroupNonUniformShuffleXor => self.b.alu(Op::Ixor, &[own, given]),
            Spv::GroupNonUniformShuffleUp => self.b.isub(own, given),
            Spv::GroupNonUniformShuffleDown => self.b.iadd(own, given),
            _ => {
                let cluster = self.cluster_size(inst, FIRST + 2)?;
                let (within, moved) = (self.b.u32(cluster - 1), self.b.iadd(own, given));
                self.b.alu(Op::BitfieldSelect, &[within, moved, own])
            }
        })
    }

    fn cluster_size(&self, inst: Inst, at: usize) -> Result<u32> {
        match inst.rest(at).first().map(|&id| self.constant(id)).transpose()? {
            Some(size) if !size.is_power_of_two() => Err(invalid!("a cluster's size is not a power of two")),
            size => Ok(size.unwrap_or(u32::MAX).min(self.b.info.wave_size)),
        }
    }

    fn scan(&mut self, inst: Inst<'b>, combiner: Combiner, widen: Op) -> Result<bool> {
        let (value, cluster) = (self.src(inst, FIRST + 1)?, self.cluster_size(inst, FIRST + 2)?);
        let op = match GroupOperation::from_u32(inst.word(FIRST)?) {
            Some(GroupOperation::Reduce) => Op::Reduce,
            Some(GroupOperation::ClusteredReduce) => Op::ClusteredReduce,
            Some(GroupOperation::InclusiveScan) => Op::InclusiveScan,
            Some(GroupOperation::ExclusiveScan) => Op::ExclusiveScan,
            _ => return Err(unsupported!("group operation {}", inst.word(FIRST)?)),
        };
        let cluster = if op == Op::ClusteredReduce { cluster } else { 0 };
        let (instr, b) = (Instr::new(op, 32, 1).with_imm([combiner as u32, cluster]), &mut self.b);
        let bits = b.bits(value);
        let result = match combiner {
            Combiner::Iand | Combiner::Ior | Combiner::Ixor => by_words(b, value, |b, word| b.emit(instr, &[word])),
            Combiner::Iadd if bits == 64 => b.vec_of(value.lanes(), |b, i| wide_sum(b, instr, value.lane(i))),
            _ if bits == 64 => self.scan_in_turn(inst, instr, value)?,
            _ => {
                let wide = b.convert(widen, 32, value);
                let mut totals = b.vec_of(value.lanes(), |b, i| b.emit(instr, &[wide.lane(i)]));
                // An exclusive scan can yield the identity, which must become that of the narrow type.
                if op == Op::ExclusiveScan && widen == Op::I2i && bits < 32 {
                    totals = b.alu_imm(Op::Imin, totals, (1 << (bits - 1)) - 1);
                    totals = b.alu_imm(Op::Imax, totals, u64::MAX << (bits - 1));
                }
                b.convert(widen, bits, totals)
            }
        };
        self.handled(inst, result)
    }

    /// A reduction or scan of 64-bit values, as a loop in which each invocation's value is broadcast in turn.
    fn scan_in_turn(&mut self, inst: Inst, scan: Instr, value: Src) -> Result<Src> {
        let combiner = Combiner::from(scan.imm[0]);
        let identity = match combiner {
            Combiner::Imin => i64::MAX.cast_unsigned(),
            Combiner::Imax => i64::MIN.cast_unsigned(),
            _ if combiner >= Combiner::Fadd => f64::from(f32::from_bits(combiner.identity())).to_bits(),
            _ => combiner.identity().cast_signed() as u64,
        };
        let (total, own) = (self.new_local(self.ty(inst.word(0)?)?)?, self.system_value(Op::SubgroupInvocation, 0));
        let (identity, yes) = (self.b.int(64, identity).splat(value.lanes()), self.b.bool(true));
        self.store(total, Val::Leaf(identity))?;
        let active = self.b.emit(Instr::new(Op::Ballot, 32, 2), &[yes]);
        let active = self.b.bitcast(active, 64);

        let repeat = self.b.push(Instr::effect(Op::Loop).with_imm([unroll::NEVER]), &[]);
        let waiting = self.b.phi(&[active, active]);
        let (before, b) = (self.load(total)?.leaf()?, &mut self.b);
        let other = b.alu(Op::FindLsb, &[waiting]);
        let given = by_words(b, value, |b, word| b.emit(Instr::new(Op::ReadInvocation, 32, 1), &[word, other]));
        let counts = match scan.op {
            Op::InclusiveScan => b.alu(Op::Uge, &[own, other]),
            Op::ExclusiveScan => b.alu(Op::Ult, &[other, own]),
            Op::ClusteredReduce => {
                let apart = b.alu(Op::Ixor, &[own, other]);
                b.alu_imm(Op::Ult, apart, scan.imm[1].into())
            }
            _ => yes,
        };
        let combined = b.alu(combiner.op(), &[before, given]);
        let (after, lower) = (b.bcsel(counts, combined, before), b.alu_imm(Op::Isub, waiting, 1));
        let left = b.iand(waiting, lower);
        b.srcs_mut(waiting.value())[1] = left;
        let is_done = b.alu_imm(Op::Ieq, left, 0);
        self.store(total, Val::Leaf(after))?;
        self.b.if_then(is_done, |b| b.break_to(repeat, 0));
        self.b.marker(Op::EndLoop);
        Ok(after)
    }
}

/// Adds pieces of 24 bits, which have room for the carries of a whole subgroup.
fn wide_sum(b: &mut Builder, scan: Instr, value: Src) -> Src {
    [0, 24, 48].into_iter().fold(b.int(64, 0), |total, shift| {
        let piece = b.alu_imm(Op::Ushr, value, shift);
        let piece = b.convert(Op::U2u, 32, piece);
        let piece = b.alu_imm(Op::Iand, piece, 0xff_ffff);
        let sum = b.emit(scan, &[piece]);
        let sum = b.convert(Op::U2u, 64, sum);
        let sum = b.alu_imm(Op::Ishl, sum, shift);
        b.iadd(total, sum)
    })
}
