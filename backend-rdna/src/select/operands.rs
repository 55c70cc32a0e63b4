//! Finds NIR values, and moves them to where an instruction can read them.

use super::Selector;
use crate::fusion::Pattern;
use crate::mir::{Bank, Inst, Operand, scalar_alignment};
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
    pub(super) fn float_source(&mut self, src: Src) -> Source {
        self.with_modifiers(src).1
    }

    /// Also gives the value that the modifiers apply to.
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
    pub(super) fn overflows_bus(&self, opcode: Opcode, sources: &[Source]) -> Option<usize> {
        let (mut bus, mut taken, mut has_literal) = ([Operand::None; 2], 0, false);
        // A lane mask comes last, and cannot move to a VGPR.
        sources.iter().zip(opcode.info().srcs).rposition(|(&Source { operand, .. }, &kind)| {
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
        let mut room: [Source; 3] = std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Operand::None.into()));
        let sources = &mut room[..sources.len()];
        // With the other constant in an SGPR, this can be `v_fmaak`, and no VALU is spent on a move.
        if opcode == Opcode::v_fma_f32
            && let [a, b, c] = &mut sources[..]
            && c.operand.is_literal()
        {
            for (factor, other) in [(a.operand, b.operand), (b.operand, a.operand)] {
                if factor.is_literal() && factor != c.operand && self.program.is_vector(other) {
                    let source = if factor == a.operand { &mut *a } else { &mut *b };
                    source.operand = self.gather(&[factor], Bank::Scalar);
                }
            }
        }
        // An accumulator in a VGPR can become the result.
        if opcode == Opcode::v_fma_f32
            && self.overflows_bus(opcode, sources).is_some()
            && !self.program.is_vector(sources[2].operand)
        {
            sources[2].operand = self.gather(&[sources[2].operand], Bank::Vector);
        }

        while let Some(i) = self.overflows_bus(opcode, sources) {
            sources[i].operand = self.gather(&[sources[i].operand], Bank::Vector);
        }
        if let [first, second, ..] = sources[..]
            && (matches!(opcode.format(), Format::Vop2 | Format::Vopc) || opcode == Opcode::v_fma_f32)
            && (self.program.is_vector(first.operand) && !self.program.is_vector(second.operand))
            && let Some(swapped) = opcode.swapped()
        {
            sources.swap(0, 1);
            opcode = swapped;
        }
        let operands: [Operand; 3] =
            std::array::from_fn(|i| sources.get(i).map_or(Operand::None, |source| source.operand));
        let mut inst = Inst::new(opcode, def, &operands[..sources.len()]);
        for (i, source) in sources.iter().enumerate() {
            inst.mods.neg |= u8::from(source.neg) << i;
            inst.mods.abs |= u8::from(source.abs) << i;
            inst.mods.opsel |= u8::from(source.is_high) << i;
        }
        // The first half of a wave64 must not overwrite a scalar that the second half reads.
        inst.early_clobber = opcode.format() == Format::Vopc && self.program.wave_size == 64;
        self.push(inst)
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
