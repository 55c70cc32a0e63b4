//! Image instructions, and texel buffers.

use super::Selector;
use crate::mir::{Bank, Inst, Operand};
use rdnac_isa::{Format, Opcode, flag};
use rdnac_nir::Value;
use smallvec::SmallVec;

impl Selector<'_> {
    pub(super) fn image(&mut self, value: Value) {
        let (instr, srcs) = (&self.shader[value], self.shader.srcs(value));
        let opcode = Opcode::ALL[instr.imm[0] as usize];
        let descriptor = self.in_sgprs(srcs[0]);
        let sampler = srcs[1].get().map_or(Operand::None, |sampler| self.in_sgprs(sampler));
        let (def, data) = match (srcs[2].get(), instr.lanes) {
            (None, _) => (self.define(value), Operand::None),
            (Some(data), 0) => (Operand::None, self.in_vgprs(data)),
            (Some(data), _) => self.atomic_data(value, &self.words(data)),
        };

        // Each address may be in any register, except that the last field takes all the rest as one run.
        let fields = if opcode.format() == Format::Sample { 4 } else { 5 };
        let words: SmallVec<[Operand; 12]> = srcs[3..].iter().map(|&src| self.get(src)).collect();
        let (single, run) = words.split_at(words.len().min(fields) - 1);
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(&[descriptor, sampler, data]);
        for words in single.chunks(1).chain([run]) {
            operands.push(self.gather(words, Bank::Vector));
        }

        let mut inst = Inst::new(opcode, def, &operands);
        if opcode.format() == Format::Buffer {
            inst = Inst::new(opcode, def, &[descriptor, operands[3], Operand::None, data]);
            inst.mods.idxen = true;
        } else {
            (inst.mods.dim, inst.mods.dmask) = (instr.imm[1] as u8, instr.imm[2] as u8 & 15);
            inst.mods.d16 = instr.imm[2] & rdnac_nir::op::index::tex::D16 != 0;
        }
        let channels = if opcode.info().has(flag::GATHER) { 4 } else { instr.imm[2].count_ones() as usize };
        // Channels that are not resident are left as they were.
        if instr.lanes() > channels {
            (0..instr.lanes()).for_each(|word| self.copy(def.word(word), Operand::Const(0)));
            (inst.mods.tfe, inst.keeps_def) = (true, true);
        }
        // In a loop over descriptors, later rounds read the coordinates of lanes that already have their result.
        inst.early_clobber = instr.needs_quad() && self.layout.waiting.is_some();
        self.push_access(inst, instr, crate::mir::storage::GLOBAL);
    }
}
