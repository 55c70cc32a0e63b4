//! The product of matrices that are spread over a subgroup.
//!
//! Each 16 invocations hold part of every line: of the columns of B and C, and of the rows of A. The parts go to
//! alternate halves of the line.

use super::Lane;
use super::subgroup::{Subgroup, slots_of};
use crate::Value;
use crate::op::Bits;
use crate::op::index::Product;

const SIZE: usize = 16;

impl Subgroup<'_> {
    pub(super) fn multiply_matrices(&mut self, value: Value) {
        let shader = self.program.shader;
        let (instr, per_slot) = (&shader[value], SIZE * SIZE / shader.info.wave_size as usize);
        let product = Product::from(instr.imm[0]);
        let (elements, sum_bits) = (product.elements(), usize::from(product.elements()[2].0));
        let element = |operand: usize, slot: usize, index: usize| {
            let (bits, format) = (usize::from(elements[operand].0), elements[operand].1);
            let word = self.read_active(shader.src(value, operand).lane(index * bits / 32), slot)?;
            let element = Bits::new(bits as u8, word >> (index * bits % 32));
            Some(match product {
                Product::I32I8 if operand == 2 || instr.imm[1] >> operand & 1 != 0 => element.signed() as f64,
                Product::I32I8 => element.value as f64,
                _ => format.map_or_else(|| element.to_f64(), |format| format.to_f64(element.value)),
            })
        };
        let sum = |slot: usize, index: usize| -> Lane {
            let (row, column) = (slot / SIZE % 2 * 8 + slot / 32 * 4 + index, slot % SIZE);
            let factor =
                |operand: usize, line: usize, k: usize| element(operand, k / per_slot * SIZE + line, k % per_slot);
            let add = |total: f64, k: usize| Some(total + factor(0, row, k)? * factor(1, column, k)?);
            let total = (0..SIZE).try_fold(element(2, slot, index)?, add)?;
            let total = match product {
                Product::I32I8 if instr.imm[2] != 0 => Bits::new(32, total as i32 as u64),
                Product::I32I8 => Bits::new(32, total as i64 as u64),
                Product::Bf16Bf16 => Bits::new(16, half::bf16::from_f64(total).to_bits().into()),
                _ => Bits::from_f64(sum_bits as u8, total),
            };
            Some(total.value << (index * sum_bits % 32))
        };
        let per_word = 32 / sum_bits;
        let words: Vec<(usize, usize, Lane)> = itertools::iproduct!(slots_of(self.active), 0..instr.lanes())
            .map(|(slot, word)| (slot, word, (0..per_word).map(|i| sum(slot, word * per_word + i)).sum()))
            .collect();
        words.into_iter().for_each(|(slot, word, lane)| self.set(self.register(value, word), slot, lane));
    }
}
