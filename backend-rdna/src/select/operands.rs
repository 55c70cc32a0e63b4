//! Finds NIR values, and moves them to where an instruction can read them.

use super::Selector;
use crate::fusion::Pattern;
use crate::mir::{Bank, Inst, Operand, scalar_alignment, swap_first_two};
use rdnac_isa::{Format, Kind, Opcode};
use rdnac_nir::{Op, Src, Value};
use smallvec::SmallVec;

/// How many recent copies are worth remembering. Older ones would keep a register busy for too long.
const REMEMBERED_LANE_COPIES: usize = 8;
const REMEMBERED_SCALAR_COPIES: usize = 16;

type Words = SmallVec<[Operand; 4]>;

/// Copies that can be read again.
#[derive(Default)]
pub struct Copies {
    /// In VGPRs, so valid only until EXEC changes.
    in_lanes: Vec<(Words, Operand)>,
    /// In SGPRs, so valid until the construct that they were made in ends.
    scalar: Vec<(Words, Operand)>,
}

/// A VALU operand with its modifiers.
#[derive(Clone, Copy)]
pub struct Source {
    pub operand: Operand,
    pub neg: bool,
    pub abs: bool,
    /// It is the high half of its register.
    pub is_high: bool,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Source {
        Source { operand, neg: false, abs: false, is_high: false }
    }
}

impl Selector<'_> {
    pub(super) fn forget_lane_copies(&mut self) {
        self.copies.in_lanes.clear();
    }

    pub(super) fn scalar_copies_mark(&self) -> usize {
        self.copies.scalar.len()
    }

    pub(super) fn forget_scalar_copies(&mut self, mark: usize) {
        self.copies.scalar.truncate(mark);
    }

    /// Registers in a lane mask.
    pub(super) fn mask_size(&self) -> usize {
        self.program.wave_size as usize / 32
    }

    pub(super) fn new_mask(&mut self) -> Operand {
        self.program.new_temps(Bank::Scalar, self.mask_size())
    }

    pub(super) fn new_vgpr(&mut self) -> Operand {
        self.program.new_temps(Bank::Vector, 1)
    }

    pub(super) fn new_sgpr(&mut self) -> Operand {
        self.program.new_temps(Bank::Scalar, 1)
    }

    /// Makes the temps that hold a value.
    #[inline]
    pub(super) fn define(&mut self, value: Value) -> Operand {
        let instr = &self.shader[value];
        let bank = if self.in_lanes.contains(value) { Bank::Vector } else { Bank::Scalar };
        let home = if instr.bits == 1 {
            self.new_mask()
        } else {
            self.program.new_temps(bank, instr.lanes() << (instr.bits / 64))
        };
        self.homes[value] = home;
        home
    }

    /// One lane of a value, or nothing if it is undefined. A Boolean is a lane mask.
    #[inline]
    pub(super) fn find(&self, src: Src) -> Operand {
        let src = self.shader.resolve(src);
        let instr = &self.shader[src.value()];
        match (instr.op, instr.bits) {
            (Op::Undef, _) => Operand::None,
            (Op::Const, 1) => Operand::Const(instr.imm[0].wrapping_neg()),
            (Op::Const, _) => Operand::Const(instr.imm[0]),
            (_, 1) => self.homes[src.value()],
            _ => self.homes[src.value()].word(src.swizzle(0)),
        }
    }

    /// Like [`find`](Self::find), with zero for an undefined value.
    #[inline]
    pub(super) fn get(&self, src: Src) -> Operand {
        match self.find(src) {
            Operand::None => Operand::Const(0),
            operand => operand,
        }
    }

    pub(super) fn is_used_once(&self, src: Src) -> bool {
        self.uses[src.value()].count() == 1
    }

    /// A float operand, with any negation and absolute value as modifiers.
    #[inline(always)]
    pub(super) fn float_source(&mut self, src: Src) -> Source {
        self.with_modifiers(src).1
    }

    /// Also gives the value that the modifiers apply to.
    #[inline(always)]
    pub(super) fn with_modifiers(&mut self, mut src: Src) -> (Src, Source) {
        let (mut neg, mut abs) = (false, false);
        while matches!(self.shader.op(src), Op::Fneg | Op::Fabs) && self.fusions.take(Pattern::SourceModifiers) {
            neg ^= self.shader.op(src) == Op::Fneg && !abs;
            abs |= self.shader.op(src) == Op::Fabs;
            src = self.shader.src(src.value(), 0);
        }
        (src, Source { operand: self.get(src), neg, abs, is_high: false })
    }

    /// Operand `i` of `opcode`.
    #[inline(always)]
    pub(super) fn source_for(&mut self, opcode: Opcode, i: usize, src: Src) -> Source {
        if opcode.info().srcs[i] == Kind::F32 || (opcode == Opcode::v_cndmask_b32 && i < 2) {
            self.float_source(src)
        } else {
            self.get(src).into()
        }
    }

    /// These words in adjacent registers of one bank. Absent words stay unwritten.
    pub(super) fn gather(&mut self, words: &[Operand], bank: Bank) -> Operand {
        if let Some(run) = self.as_run(words, bank) {
            return run;
        }
        let (copies, reach) = match bank {
            Bank::Vector => (&self.copies.in_lanes, REMEMBERED_LANE_COPIES),
            Bank::Scalar => (&self.copies.scalar, REMEMBERED_SCALAR_COPIES),
        };
        if let Some(&(_, copy)) = copies.iter().rev().take(reach).find(|(copied, _)| copied[..] == *words) {
            return copy;
        }
        let run = self.fresh_copy(words, bank);
        let copies = if bank == Bank::Vector { &mut self.copies.in_lanes } else { &mut self.copies.scalar };
        copies.push((words.into(), run));
        run
    }

    /// A VGPR plus a constant. The sum is remembered as copies are, under a list that no vector can have.
    pub(super) fn offset_copy(&mut self, vgpr: Operand, addend: u32) -> Operand {
        let key = [Operand::Fixed(rdnac_isa::Reg::NULL, 1), vgpr, Operand::Const(addend)];
        let mut recent = self.copies.in_lanes.iter().rev().take(REMEMBERED_LANE_COPIES);
        recent.find(|(copied, _)| copied[..] == key).map(|&(_, sum)| sum).unwrap_or_else(|| {
            let sum = self.new_vgpr();
            self.emit(Opcode::v_add_nc_u32, sum, &[key[2], vgpr]);
            self.copies.in_lanes.push((key[..].into(), sum));
            sum
        })
    }

    /// Like [`gather`](Self::gather), into temps that the caller may overwrite.
    pub(super) fn fresh_copy(&mut self, words: &[Operand], bank: Bank) -> Operand {
        let run = self.program.new_temps(bank, words.len());
        for (i, &word) in words.iter().enumerate().filter(|(_, word)| **word != Operand::None) {
            self.copy(run.word(i), word);
        }
        run
    }

    fn as_run(&self, words: &[Operand], bank: Bank) -> Option<Operand> {
        let first = match words[0] {
            Operand::Temps(first, _) => self.program.temps[first],
            Operand::Fixed(..) if words.len() == 1 && bank == Bank::Scalar => return Some(words[0]),
            _ => return None,
        };
        let offset = usize::from(first.offset);
        let is_aligned = bank == Bank::Vector || offset % scalar_alignment(words.len()) == 0;
        let fits = first.bank == bank && is_aligned && offset + words.len() <= first.group_size.into();
        (fits && words.iter().enumerate().all(|(i, &word)| word == words[0].word(i)))
            .then(|| words[0].slice(0, words.len()))
    }

    pub(super) fn words(&self, src: Src) -> SmallVec<[Operand; 8]> {
        src.scalars().map(|lane| self.get(lane)).collect()
    }

    pub(super) fn in_vgprs(&mut self, src: Src) -> Operand {
        self.gather(&self.words(src), Bank::Vector)
    }

    /// The value must be the same in all active lanes.
    pub(super) fn in_sgprs(&mut self, src: Src) -> Operand {
        if self.shader.op(src) == Op::Vec
            && self.homes[src.value()] != Operand::None
            && src == self.shader.whole(src.value())
        {
            return self.homes[src.value()];
        }
        self.gather(&self.words(src), Bank::Scalar)
    }

    /// Vectors are gathered where they are used, except that a widened pointer is worth keeping for all its uses.
    pub(super) fn place_address(&mut self, vector: Value) {
        if let &[low, high] = self.shader.srcs(vector)
            && self.shader.op(low) == Op::ScalarArg
            && self.shader.as_u32(high) == Some(crate::abi::ADDRESS_HIGH)
        {
            self.homes[vector] = self.fresh_copy(&[self.get(low), self.get(high)], Bank::Scalar);
        }
    }

    /// A constant or an SGPR.
    pub(super) fn scalar(&mut self, src: Src) -> Operand {
        let operand = self.get(src);
        if self.program.is_vector(operand) { self.gather(&[operand], Bank::Scalar) } else { operand }
    }

    /// The first source that does not fit on the constant bus, which carries two scalars but only one literal.
    pub(super) fn overflows_bus(&self, opcode: Opcode, sources: &[Operand]) -> Option<usize> {
        if sources.iter().filter(|&&source| !self.program.is_vector(source)).count() < 2 {
            return None;
        }
        let (mut bus, mut taken, mut has_literal) = ([Operand::None; 2], 0, false);
        // A lane mask comes last, and cannot move to a VGPR.
        sources.iter().zip(opcode.info().srcs).rposition(|(&operand, &kind)| {
            let kind = if matches!(kind, Kind::F16 | Kind::F16x2) { kind } else { Kind::B32 };
            let is_literal = matches!(operand, Operand::Const(bits) if !kind.is_inline(bits));
            if self.program.is_vector(operand)
                || (matches!(operand, Operand::Const(_)) && !is_literal)
                || bus.contains(&operand)
            {
                return false;
            }
            if taken == bus.len() || (is_literal && std::mem::replace(&mut has_literal, true)) {
                return true;
            }
            bus[taken] = operand;
            taken += 1;
            false
        })
    }

    /// Emits a VALU instruction, copying operands that it cannot take and preferring the order with a short encoding.
    pub(super) fn valu(&mut self, mut opcode: Opcode, def: Operand, sources: &[Source]) -> &mut Inst {
        let (mut room, [mut neg, mut abs, mut opsel]) = ([Operand::None; 3], [0; 3]);
        for (i, (source, operand)) in sources.iter().zip(&mut room).enumerate() {
            *operand = source.operand;
            neg |= u8::from(source.neg) << i;
            abs |= u8::from(source.abs) << i;
            opsel |= u8::from(source.is_high) << i;
        }
        let operands = &mut room[..sources.len()];
        if let (Opcode::v_fma_f32, Ok(three)) = (opcode, operands.try_into()) {
            self.shorten_fma(three);
        }
        while let Some(i) = self.overflows_bus(opcode, operands) {
            operands[i] = self.gather(&[operands[i]], Bank::Vector);
        }
        if let [first, second, ..] = *operands
            && (matches!(opcode.format(), Format::Vop2 | Format::Vopc) || opcode == Opcode::v_fma_f32)
            && (self.program.is_vector(first) && !self.program.is_vector(second))
            && let Some(swapped) = opcode.swapped()
        {
            operands.swap(0, 1);
            (opcode, neg, abs, opsel) = (swapped, swap_first_two(neg), swap_first_two(abs), swap_first_two(opsel));
        }
        // The first half of a wave64 must not overwrite a scalar that the second half reads.
        let early_clobber = opcode.format() == Format::Vopc && self.program.wave_size == 64;
        let inst = self.emit(opcode, def, operands);
        (inst.mods.neg, inst.mods.abs, inst.mods.opsel, inst.early_clobber) = (neg, abs, opsel, early_clobber);
        inst
    }

    /// Moves the operands that would have to move anyway to where `v_fma_f32` can become a shorter opcode.
    fn shorten_fma(&mut self, operands: &mut [Operand; 3]) {
        let [a, b, c] = *operands;
        // With the other constant in an SGPR, this can be `v_fmaak`, and no VALU is spent on a move.
        for (i, factor, other) in [(0, a, b), (1, b, a)] {
            if c.is_literal() && factor.is_literal() && factor != c && self.program.is_vector(other) {
                operands[i] = self.gather(&[factor], Bank::Scalar);
            }
        }
        // An accumulator in a VGPR can become the result.
        if !self.program.is_vector(c) && self.overflows_bus(Opcode::v_fma_f32, operands).is_some() {
            operands[2] = self.gather(&[c], Bank::Vector);
        }
    }

    /// Emits a SALU instruction, which takes one literal.
    pub(super) fn salu(&mut self, opcode: Opcode, def: Operand, srcs: &[Operand]) -> &mut Inst {
        match *srcs {
            [a, b] if a.is_literal() && b.is_literal() && a != b => {
                let a = self.fresh_copy(&[a], Bank::Scalar);
                self.emit(opcode, def, &[a, b])
            }
            _ => self.emit(opcode, def, srcs),
        }
    }
}
