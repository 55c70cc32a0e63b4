//! Phis become copies on each edge. A lane mask cannot be written in some lanes only, so where lanes arrive
//! separately, each arrival's bits are merged into it instead.

use super::Selector;
use super::boolean::{FALSE, TRUE};
use super::opcodes::Mask;
use crate::mir::{Bank, Operand};
use rdnac_nir::{Op, Value};
use std::ops::Range;

impl Selector<'_> {
    fn is_merged_mask(&self, value: Value) -> bool {
        self.shader[value].bits == 1 && self.divergence.is_divergent(value)
    }

    /// Gives the phis their operands for `edge`, all at once. With `merges`, lane masks are left to the caller.
    pub(super) fn copy_phis(&mut self, phis: &[Value], edge: usize, merges: bool) {
        if !self.layout.lane_falls || phis.is_empty() {
            return;
        }
        let mut moves: Vec<(Operand, Operand)> = phis
            .iter()
            .filter(|&&phi| !(merges && self.is_merged_mask(phi) || edge == 1 && self.preset.contains(phi)))
            .map(|&phi| (self.homes[phi], self.find(self.shader.src(phi, edge))))
            .collect();
        moves.retain(|&(to, from)| to != from && !(merges && from == Operand::None && !self.program.is_vector(to)));
        // On a back edge, an operand may be one of the phis, whose temps were made in one run. It is set aside first.
        let temp_of = |operand: Operand| operand.temps().next();
        let overwritten = temp_of(self.homes[phis[0]])..=temp_of(self.homes[phis[phis.len() - 1]]);
        for (_, from) in moves.iter_mut().filter(|(_, from)| overwritten.contains(&temp_of(*from))) {
            let aside = self
                .program
                .new_temps(if self.program.is_vector(*from) { Bank::Vector } else { Bank::Scalar }, from.temps().len());
            self.copy(aside, *from);
            *from = aside;
        }
        for (to, from) in moves {
            if from == Operand::None { self.placeholder(to) } else { self.copy(to, from) }
        }
    }

    /// Gives the phis of an `if` their operands from its empty second arm before it starts, where that spares the arm
    /// any code. Operands in VGPRs stay, since their copies mostly vanish.
    pub(super) fn preset_phis(&mut self, phis: &[Value]) {
        for &phi in phis {
            let (to, from) = (self.homes[phi], self.find(self.shader.src(phi, 1)));
            if self.program.is_vector(to) && from != Operand::None && !self.program.is_vector(from) {
                self.copy(to, from);
                self.preset.insert(phi);
            }
        }
    }

    /// A phi of a divergent `if` can be uniform if one arm leaves it undefined. The wave runs both arms, so that arm
    /// must not count as writing its SGPR. The start of the `if` does instead.
    pub(super) fn reserve_uniform_phis(&mut self, phis: &[Value]) {
        for &phi in phis {
            if !self.program.is_vector(self.homes[phi]) && !self.is_merged_mask(phi) {
                self.placeholder(self.homes[phi]);
            }
        }
    }

    pub(super) fn enter_header_phis(&mut self, phis: &[Value]) {
        phis.iter().for_each(|&phi| _ = self.define(phi));
        self.copy_phis(phis, 0, false);
    }

    pub(super) fn clear_masks(&mut self, phis: &[Value]) {
        for &phi in phis {
            if self.is_merged_mask(phi) {
                self.copy(self.homes[phi], FALSE);
            }
        }
    }

    /// The bits of `mask` in the active lanes.
    fn in_active_lanes(&mut self, mask: Operand) -> Operand {
        match mask {
            TRUE => self.exec(),
            FALSE => FALSE,
            _ => self.masked(Mask::And, &[mask, self.exec()]),
        }
    }

    /// Each lane arrives once, so its bit is still clear.
    pub(super) fn add_to_masks(&mut self, phis: &[Value], edge: usize) {
        for &phi in phis {
            let incoming = self.get(self.shader.src(phi, edge));
            if self.is_merged_mask(phi) && incoming != FALSE {
                let bits = self.in_active_lanes(incoming);
                self.mask_op(Mask::Or, self.homes[phi], &[self.homes[phi], bits]);
            }
        }
    }

    /// `def` is `inside` in the active lanes, and `outside` in the others.
    fn blend(&mut self, def: Operand, inside: Operand, outside: Operand) {
        let exec = self.exec();
        match (inside, outside) {
            (FALSE, FALSE) | (TRUE, TRUE) => self.mask_op(Mask::Move, def, &[inside]),
            (_, FALSE) => self.mask_op(Mask::And, def, &[inside, exec]),
            (_, TRUE) => self.mask_op(Mask::OrNot, def, &[inside, exec]),
            (TRUE, _) => self.mask_op(Mask::Or, def, &[outside, exec]),
            (FALSE, _) => self.mask_op(Mask::AndNot, def, &[outside, exec]),
            _ => {
                let (inside, outside) = (self.in_active_lanes(inside), self.masked(Mask::AndNot, &[outside, exec]));
                self.mask_op(Mask::Or, def, &[inside, outside])
            }
        };
    }

    /// After the first arm of a divergent `if`, or after skipping it. An empty second arm's value exists already.
    pub(super) fn merge_first_arm_masks(&mut self, phis: &[Value], second_is_empty: bool) {
        for &phi in phis {
            if self.is_merged_mask(phi) {
                let outside = if second_is_empty { self.get(self.shader.src(phi, 1)) } else { FALSE };
                self.blend(self.homes[phi], self.get(self.shader.src(phi, 0)), outside);
            }
        }
    }

    /// Masks that outlive this loop are merged in each iteration, so they must exist before it.
    pub(super) fn prepare_closed_masks(&mut self, marker: Value) {
        let is_own = |value: &mut Value| self.shader[*value].break_target() == marker;
        for value in self.closed_masks.extract_if(.., is_own).collect::<Vec<_>>() {
            let mask = self.define(value);
            self.copy(mask, FALSE);
        }
    }

    /// Lists the masks of an outermost loop and of all inside it.
    pub(super) fn find_closed_masks(&mut self, contents: Range<usize>) {
        let is_mask = |&value: &Value| self.shader[value].op == Op::CloseLoop && self.is_merged_mask(value);
        self.closed_masks = self.shader.body[contents].iter().copied().filter(is_mask).collect();
    }

    pub(super) fn close_loop(&mut self, value: Value) {
        let inside = self.get(self.shader.src(value, 0));
        if self.is_merged_mask(value) {
            self.blend(self.homes[value], inside, self.homes[value]);
        } else if self.shader[value].bits > 1 && self.in_lanes.contains(value) && !self.program.is_vector(inside) {
            let def = self.define(value);
            (0..def.temps().len()).for_each(|i| self.copy(def.word(i), inside.word(i)));
        } else {
            // A lane that has left keeps what its VGPRs held.
            self.homes[value] = inside;
        }
    }
}
