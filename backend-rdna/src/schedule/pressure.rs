//! Keeps count of live registers while instructions are reordered.

use super::Scheduler;
use super::node::Node;
use crate::mir::{Bank, Inst};
use cranelift_entity::EntityRef;
use rdnac_isa::Opcode;

#[inline]
fn free_if(growth: &mut [i32; 2], bank: Bank, dies: bool) {
    *growth =
        [growth[0] - i32::from(dies & (bank == Bank::Scalar)), growth[1] - i32::from(dies & (bank == Bank::Vector))];
}

impl Scheduler<'_> {
    #[inline]
    pub(super) fn forget_reads(&mut self) {
        self.reads.drain(..).for_each(|(temp, _)| self.reads_left[temp.index()] = 0);
    }

    /// `last` is the position of the last instruction that may move.
    #[inline(always)]
    pub(super) fn count_operands(&mut self, inst: &Inst, index: usize, last: u32) {
        let (node, first) = (&mut self.nodes[index], self.reads.len() as u32);
        inst.for_each_use(|temp| {
            let left = &mut self.reads_left[temp.index()];
            *left += 1 + u32::from(*left == 0 && self.liveness.is_live_at(temp, last));
            self.reads.push((temp, self.program.temps[temp].bank));
        });
        node.reads = (first, self.reads.len() as u32);
        inst.for_each_def(|temp| node.writes[self.program.temps[temp].bank as usize] += 1);
    }

    /// `first` is the position of the first of these.
    pub(super) fn count_unread(&mut self, insts: &[Inst], first: u32) {
        for ((at, node), inst) in
            (first..).zip(&mut self.nodes).zip(insts).filter(|((_, node), _)| node.writes != [0, 1])
        {
            inst.for_each_def(|temp| {
                let is_unread = self.reads_left[temp.index()] == 0 && !self.liveness.is_live_at(temp, at + 1);
                node.unread[self.program.temps[temp].bank as usize] += u8::from(is_unread);
            });
        }
    }

    /// How many VGPRs may be live after an instruction that goes early.
    fn vgprs_for(&self, node: &Node) -> u32 {
        match self.loads.get(node.feeds_load as usize).filter(|_| self.is_urgent(node)) {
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
            free_if(&mut growth, bank, self.reads_left[temp.index()] == 1);
        }
        growth
    }

    pub(super) fn fits(&self, index: u32) -> bool {
        let node = &self.nodes[index as usize];
        let budget = [self.sgprs, self.vgprs_for(node)];
        let has_room =
            |bank: usize| self.live[bank].max(self.peak[bank]) + i32::from(node.writes[bank]) <= budget[bank] as i32;
        if has_room(0) & has_room(1) {
            return true;
        }
        let growth = self.growth(node);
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
            free_if(&mut growth, bank, *left == 0);
        }
        self.live = [0, 1].map(|bank| self.live[bank] + growth[bank] - i32::from(node.unread[bank]));
        if growth != [0; 2] {
            let mut peak = self.peak;
            for overtaken in &mut self.demand[self.oldest as usize..index] {
                *overtaken = [overtaken[0] + growth[0], overtaken[1] + growth[1]];
                peak = [peak[0].max(overtaken[0]), peak[1].max(overtaken[1])];
            }
            self.peak = peak;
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
