//! Keeps count of live registers while instructions are reordered.

use super::node::Node;
use super::{RankedLoad, Scheduler};
use crate::mir::Inst;
use cranelift_entity::EntityRef;
use rdnac_isa::Opcode;

impl Scheduler<'_> {
    /// `last` is the position of the last of these.
    pub(super) fn count_reads(&mut self, insts: &[Inst], last: u32) {
        self.reads.drain(..).for_each(|(temp, _)| self.reads_left[temp.index()] = 0);
        for (node, inst) in self.nodes.iter_mut().zip(insts) {
            let first = self.reads.len() as u32;
            inst.for_each_use(|temp| {
                let left = &mut self.reads_left[temp.index()];
                *left += 1 + u32::from(*left == 0 && self.liveness.is_live_at(temp, last));
                self.reads.push((temp, self.program.temps[temp].bank));
            });
            node.reads = (first, self.reads.len() as u32);
            inst.for_each_def(|temp| {
                let bank = self.program.temps[temp].bank as usize;
                node.writes[bank] += 1;
            });
        }
        for ((at, node), inst) in (last + 1 - insts.len() as u32..).zip(&mut self.nodes).zip(insts) {
            if node.writes != [0, 1] {
                inst.for_each_def(|temp| {
                    let is_unread = self.reads_left[temp.index()] == 0 && !self.liveness.is_live_at(temp, at + 1);
                    node.unread[self.program.temps[temp].bank as usize] += u8::from(is_unread);
                });
            }
        }
    }

    /// How many VGPRs may be live after an instruction that goes early.
    pub(super) fn vgprs_for(&self, load: Option<&RankedLoad>) -> u32 {
        match load {
            // An address is of no use until there is room for the loads before its own.
            Some(load) => self.budget.loads.saturating_sub(load.words_before.saturating_sub(self.loaded_words)),
            None if self.loaded_words < self.all_words => self.budget.arithmetic,
            None if self.nodes[self.oldest as usize].is_export => self.budget.loads,
            None => self.budget.arithmetic.max(self.load_peak),
        }
    }

    /// How many more registers of each bank are live after an instruction, if it goes now.
    #[inline]
    fn growth(&self, node: &Node) -> [i32; 2] {
        let mut growth = node.writes.map(i32::from);
        for &(temp, bank) in &self.reads[node.reads.0 as usize..node.reads.1 as usize] {
            growth[bank as usize] -= i32::from(self.reads_left[temp.index()] == 1);
        }
        growth
    }

    pub(super) fn fits(&self, index: u32, vgprs: u32) -> bool {
        let growth = self.growth(&self.nodes[index as usize]);
        let budget = [self.sgprs, vgprs];
        (0..2).all(|bank| {
            let limit = budget[bank] as i32 - growth[bank];
            let overtaken = || (self.oldest as usize..index as usize).filter(|&node| !self.nodes[node].is_done);
            growth[bank] <= 0
                || (self.live[bank] <= limit
                    && (self.peak[bank] <= limit || overtaken().all(|node| self.demand[node][bank] <= limit)))
        })
    }

    pub(super) fn account(&mut self, inst: &Inst, index: usize) {
        let node = &self.nodes[index];
        let mut growth = node.writes.map(i32::from);
        for &(temp, bank) in &self.reads[node.reads.0 as usize..node.reads.1 as usize] {
            let left = &mut self.reads_left[temp.index()];
            *left -= 1;
            growth[bank as usize] -= i32::from(*left == 0);
        }
        for bank in 0..2 {
            self.live[bank] += growth[bank] - i32::from(node.unread[bank]);
            if growth[bank] == 0 {
                continue;
            }
            let mut peak = self.peak[bank];
            for overtaken in &mut self.demand[self.oldest as usize..index] {
                overtaken[bank] += growth[bank];
                peak = peak.max(overtaken[bank]);
            }
            self.peak[bank] = peak;
        }

        match inst.opcode {
            Opcode::ds_param_load => self.parameter_loads += 1,
            opcode if opcode == Opcode::v_interp_p10_f32 || inst.mods.dpp.is_some() => {
                self.parameter_loads = self.parameter_loads.saturating_sub(1)
            }
            _ => {}
        }
    }
}
