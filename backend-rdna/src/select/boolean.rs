//! Booleans. Each is a lane mask in SGPRs: all ones or all zeros if the scalar unit computed it, and otherwise
//! meaningful only in active lanes. A scalar comparison is made again wherever its result is wanted in SCC.

use super::Selector;
use super::opcodes::{Mask, alu_opcodes};
use crate::Error;
use crate::fusion::Pattern;
use crate::mir::{Inst, Operand};
use rdnac_isa::Opcode;
use rdnac_nir::{Op, Src, Value};

pub const TRUE: Operand = Operand::Const(u32::MAX);
pub const FALSE: Operand = Operand::Const(0);

impl Selector<'_> {
    pub(super) fn mask_op(&mut self, op: Mask, def: Operand, srcs: &[Operand]) -> &mut Inst {
        self.emit(op.opcode(self.program.wave_size), def, srcs)
    }

    /// The result of a mask operation, in new temps.
    pub(super) fn masked(&mut self, op: Mask, srcs: &[Operand]) -> Operand {
        let def = self.new_mask();
        self.mask_op(op, def, srcs);
        def
    }

    /// A Boolean without its negations, and whether they were odd in number.
    pub(super) fn without_not(&self, mut src: Src) -> (Src, bool) {
        let mut negated = false;
        while self.shader.op(src) == Op::Inot {
            (src, negated) = (self.shader.src(src.value(), 0), !negated);
        }
        (src, negated)
    }

    pub(super) fn mask_in_sgprs(&mut self, src: Src) -> Operand {
        match self.get(src) {
            constant @ Operand::Const(_) => self.masked(Mask::Move, &[constant]),
            mask => mask,
        }
    }

    /// Whether this is a comparison of numbers.
    pub(super) fn is_comparison(&self, src: Src) -> bool {
        (Op::Flt..=Op::Ine).contains(&self.shader.op(src)) && self.shader.bits(self.shader.src(src.value(), 0)) == 32
    }

    pub(super) fn boolean(&mut self, value: Value) -> Result<(), Error> {
        let (op, srcs, def) = (self.shader[value].op, self.shader.srcs(value), self.define(value));
        let (inner, negated) = self.without_not(value.into());
        if self.is_comparison(inner) && (op != Op::Inot || self.is_used_once(srcs[0]) && self.is_used_once(inner)) {
            if self.in_lanes.contains(value) {
                self.compare_lanes(inner.value(), negated, Some(def));
            } else {
                self.scc_to_mask(value, def);
            }
            return Ok(());
        }
        self.logic(op, def, srcs).ok_or_else(|| self.missing(value))
    }

    fn scc_to_mask(&mut self, value: Value, def: Operand) {
        let inverted = self.in_scc(value.into());
        self.mask_op(Mask::Select, def, &if inverted { [FALSE, TRUE] } else { [TRUE, FALSE] });
    }

    /// Sets SCC too, unless it is a select.
    fn logic(&mut self, op: Op, def: Operand, srcs: &[Src]) -> Option<()> {
        if srcs.iter().any(|&src| self.shader.bits(src) != 1) {
            return None;
        }
        let (a, b) = (self.get(srcs[0]), self.get(srcs[srcs.len().min(2) - 1]));
        match op {
            Op::Inot => self.mask_op(Mask::Not, def, &[a]),
            Op::Ixor | Op::Ine => self.mask_op(Mask::Xor, def, &[a, b]),
            Op::Ieq => self.mask_op(Mask::Xnor, def, &[a, b]),
            Op::Iand | Op::Ior => {
                let (plain, with_not) =
                    if op == Op::Iand { (Mask::And, Mask::AndNot) } else { (Mask::Or, Mask::OrNot) };
                let negated = (0..2)
                    .find(|&i| self.shader.op(srcs[i]) == Op::Inot)
                    .filter(|_| self.fusions.take(Pattern::NotOperand));
                match negated {
                    Some(i) => self.mask_op(
                        with_not,
                        def,
                        &[self.get(srcs[1 - i]), self.get(self.shader.src(srcs[i].value(), 0))],
                    ),
                    None => self.mask_op(plain, def, &[a, b]),
                }
            }
            Op::Bcsel if self.in_lanes.contains(srcs[0].value()) => {
                let (then, otherwise) =
                    (self.masked(Mask::And, &[b, a]), self.masked(Mask::AndNot, &[self.get(srcs[2]), a]));
                self.mask_op(Mask::Or, def, &[then, otherwise])
            }
            Op::Bcsel => {
                let (inverted, c) = (self.in_scc(srcs[0]), self.get(srcs[2]));
                self.mask_op(Mask::Select, def, &if inverted { [c, b] } else { [b, c] })
            }
            _ => return None,
        };
        Some(())
    }

    /// A vector comparison, into `def` or else into EXEC.
    pub(super) fn compare_lanes(&mut self, comparison: Value, negated: bool, def: Option<Operand>) -> &mut Inst {
        let mut opcode = alu_opcodes(self.shader[comparison].op).expect("every comparison has opcodes").vector;
        let sources = [0, 1].map(|i| self.source_for(opcode, i, self.shader.src(comparison, i)));
        if negated {
            opcode = opcode.inverted().expect("every comparison has an opposite");
        }
        if def.is_none() {
            opcode = opcode.cmpx().expect("every comparison can write EXEC");
        }
        self.valu(opcode, def.unwrap_or_default(), &sources)
    }

    /// Puts a uniform Boolean in SCC, and says whether it is inverted there.
    pub(super) fn in_scc(&mut self, src: Src) -> bool {
        let (src, negated) = self.without_not(src);
        let value = src.value();
        if self.in_scc.is_none_or(|held| held != value) {
            let (op, srcs) = (self.shader.op(src), self.shader.srcs(value));
            if self.in_lanes.contains(value) {
                self.masked(Mask::And, &[self.get(src), self.exec()]);
            } else if self.is_comparison(src) {
                self.compare_scalars(op, srcs[0], srcs[1]);
            } else if matches!(op, Op::Iand | Op::Ior | Op::Ixor) && self.is_used_once(src) {
                let unused = self.new_mask();
                self.logic(op, unused, srcs);
            } else {
                self.emit(Opcode::s_cmp_lg_u32, Operand::None, &[self.get(src).word(0), FALSE]);
            }
            self.in_scc = Some(value);
        }
        negated
    }

    fn compare_scalars(&mut self, op: Op, a: Src, b: Src) {
        let tested = self
            .absorbable(a, Op::Iand)
            .filter(|_| matches!(op, Op::Ieq | Op::Ine) && self.shader.as_u32(b) == Some(0));
        if let Some(&[word, mask]) = tested
            && let Some(bit) = self.shader.as_u32(mask).filter(|mask| mask.is_power_of_two())
            && self.fusions.take(Pattern::BitTest)
        {
            let opcode = if op == Op::Ieq { Opcode::s_bitcmp0_b32 } else { Opcode::s_bitcmp1_b32 };
            self.salu(opcode, Operand::None, &[self.get(word), Operand::Const(bit.ilog2())]);
            return;
        }
        let opcode = alu_opcodes(op).and_then(|opcodes| opcodes.scalar).expect("every comparison has a scalar form");
        self.salu(opcode, Operand::None, &[self.get(a), self.get(b)]);
    }
}
