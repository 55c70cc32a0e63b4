//! List scheduling within each block: loads early and together, and independent work in the gaps.
//!
//! The given order is known to fit in the register budget. An instruction may jump the queue only if everything that
//! it overtakes still fits, so there is always a way to finish, and scheduling never causes a spill.

mod graph;

use crate::liveness::{Demand, Liveness};
use crate::mir::{Bank, Inst, Operand, Program, Role, Temp};
use crate::target::VgprBudget;
use cranelift_entity::EntityRef;
use graph::Graph;
use rdnac_isa::{Class, Format, Opcode};

/// How far ahead of the oldest unscheduled instruction another may come from.
const WINDOW: u32 = 64;
/// The same for loads and what they need.
const LOAD_WINDOW: u32 = 384;
/// Leaves room for alignment gaps.
const SGPR_BUDGET: u32 = 88;
/// The parameter-load counter holds only this many.
const MAX_PARAMETER_LOADS: u32 = 7;
/// How many cycles an instruction may wait to share a VOPD slot. Its own result takes longer than this.
const PARTNER_WAIT: u32 = 3;
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Default)]
enum Load {
    #[default]
    None,
    Scalar,
    Vector,
    Shared,
    Parameter,
}

#[derive(Clone, Copy, Default)]
struct Node {
    load: Load,
    issue_cycles: u8,
    can_pair: bool,
    is_export: bool,
    is_done: bool,
    latency: u16,
    /// The rank of the first load that this is or leads to.
    feeds_load: u32,
    /// The longest path from here to the block's end, in cycles.
    height: u32,
    ready_at: u32,
    /// How many vector loads must return, one after another, before it can run.
    round: u32,
    /// Its part of [`Scheduler::reads`], and how many registers of each bank it writes.
    reads: (u32, u32),
    writes: [u8; 2],
    /// Words that nothing reads are free again at once.
    unread: [u8; 2],
}

/// Loads are wanted in rounds: first all that wait for no vector load, then those that wait for one of these.
#[derive(Clone, Copy)]
struct RankedLoad {
    round: u32,
    index: u32,
    /// The VGPRs that the results of the loads before it take.
    words_before: u32,
}

impl Node {
    fn new(inst: &Inst, program: &Program) -> Node {
        let cost = inst.opcode.cost();
        let has_result = inst.def != Operand::None;
        let (load, latency) = match cost.class {
            Class::Smem if matches!(inst.srcs(), [Operand::Temps(_, 4), Operand::Temps(..)]) => (Load::Scalar, 200),
            Class::Smem => (Load::Scalar, 30),
            Class::Vmem if has_result => (Load::Vector, 320),
            Class::Lds if inst.opcode.format() == Format::Dsdir => (Load::Parameter, 13),
            Class::Lds if has_result => (Load::Shared, 20),
            _ => (Load::None, cost.latency.into()),
        };
        let is_vector = !matches!(cost.class, Class::Salu | Class::SaluFloat | Class::Smem | Class::Free);
        let passes = 1 + u8::from(program.has_two_halves && is_vector && !cost.single_pass);
        // Most copies between registers vanish.
        let is_free = inst.role == Role::Placeholder
            || (inst.role == Role::Copy
                && program.is_vector(inst.def) == program.is_vector(inst.srcs()[0])
                && matches!(inst.srcs()[0], Operand::Temps(..)));
        let can_pair = program.wave_size == 32 && !is_free && crate::machine::could_pair(inst, program);
        let (issue_cycles, latency) = if is_free { (0, 0) } else { (passes, latency + u16::from(passes) - 1) };
        Node {
            load,
            issue_cycles,
            can_pair,
            is_export: cost.class == Class::Export,
            feeds_load: NEVER,
            latency,
            ..Node::default()
        }
    }
}

struct Scheduler<'a> {
    program: &'a Program,
    liveness: &'a Liveness,
    budget: VgprBudget,
    sgprs: u32,
    graph: Graph,
    nodes: Vec<Node>,
    loads: Vec<RankedLoad>,
    /// The VGPRs of the vector loads that have been scheduled, and of all.
    loaded_words: u32,
    all_words: u32,

    /// Unscheduled reads of each temp in this block, plus one if it is live afterwards.
    reads_left: Vec<u32>,
    /// The temps that each node reads, one after another.
    reads: Vec<(Temp, Bank)>,
    /// For each bank: live registers now, and after each unscheduled instruction if the rest keep their order.
    live: [i32; 2],
    demand: Vec<[i32; 2]>,
    /// No entry of `demand` within reach is above this.
    peak: [i32; 2],
    /// Nodes whose predecessors are done, in their given order.
    ready: Vec<u32>,
    oldest: u32,
    clock: u32,
    parameter_loads: u32,
    /// The most VGPRs that loads have taken so far, which arithmetic may then use too.
    load_peak: u32,
}

pub fn schedule(program: &mut Program, liveness: &Liveness, budget: VgprBudget, sgpr_slack: u32) {
    let mut blocks = std::mem::take(&mut program.blocks);
    let mut scheduler = Scheduler {
        program,
        liveness,
        budget,
        sgprs: SGPR_BUDGET - sgpr_slack,
        graph: Graph::new(program),
        nodes: vec![],
        loads: vec![],
        loaded_words: 0,
        all_words: 0,
        reads_left: vec![0; program.temps.len()],
        reads: vec![],
        live: [0; 2],
        demand: vec![],
        peak: [0; 2],
        ready: vec![],
        oldest: 0,
        clock: 0,
        parameter_loads: 0,
        load_peak: 0,
    };
    let mut ordered = vec![];
    for (block, &start) in blocks.iter_mut().zip(&liveness.block_starts) {
        (0..).zip(&mut block.insts).for_each(|(at, inst)| inst.given_order = at);
        let first = block.insts.iter().take_while(|inst| graph::is_pinned(inst)).count();
        let pinned_end = block.insts[first..].iter().rev().take_while(|inst| graph::is_pinned(inst)).count();
        let count = block.insts.len() - first - pinned_end;
        if count > 2 {
            scheduler.prepare(&block.insts[first..], count, start + first as u32);
            ordered.clear();
            ordered.reserve(block.insts.len());
            ordered.extend_from_slice(&block.insts[..first]);
            scheduler.order(&block.insts[first..][..count], &mut ordered);
            ordered.extend_from_slice(&block.insts[first + count..]);
            std::mem::swap(&mut block.insts, &mut ordered);
        }
    }
    program.blocks = blocks;
}

/// Undoes [`schedule`].
pub fn restore_order(program: &mut Program) {
    program.blocks.iter_mut().for_each(|block| block.insts.sort_unstable_by_key(|inst| inst.given_order));
}

fn by_bank(demand: Demand) -> [i32; 2] {
    [Bank::Scalar, Bank::Vector].map(|bank| demand.of(bank) as i32)
}

impl Scheduler<'_> {
    /// The first `count` instructions may move. `before` is the position that precedes them.
    fn prepare(&mut self, insts: &[Inst], count: usize, before: u32) {
        self.graph.build(insts);
        self.nodes.clear();
        self.nodes.extend(insts.iter().map(|inst| Node::new(inst, self.program)));
        self.rank_loads(&insts[..count]);
        for index in (0..count).rev() {
            let node = self.nodes[index];
            let mut feeds_load = node.feeds_load;
            let mut height = 0;
            for edge in self.graph.successors(index).filter(|edge| (edge.to as usize) < count) {
                let later = &self.nodes[edge.to as usize];
                feeds_load = feeds_load.min(later.feeds_load);
                height = height.max(later.height + if edge.carries_value { node.latency.into() } else { 0 });
            }
            (self.nodes[index].feeds_load, self.nodes[index].height) = (feeds_load, height);
        }
        let last = before + count as u32;
        self.count_reads(&insts[..count], last);
        self.live = by_bank(self.liveness.demand[before as usize]);
        self.demand.clear();
        self.demand.extend(self.liveness.demand[before as usize + 1..=last as usize].iter().copied().map(by_bank));
        self.peak = self.demand.iter().fold(self.live, |peak, here| [peak[0].max(here[0]), peak[1].max(here[1])]);
        self.ready.clear();
        self.ready.extend((0..count as u32).filter(|&node| self.graph.waits_for[node as usize] == 0));
        (self.oldest, self.clock, self.parameter_loads) = (0, 0, 0);
    }

    /// `last` is the position of the last of these.
    fn count_reads(&mut self, insts: &[Inst], last: u32) {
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

    fn rank_loads(&mut self, insts: &[Inst]) {
        self.loads.clear();
        for index in 0..insts.len() {
            let Node { load, round, .. } = self.nodes[index];
            if matches!(load, Load::Scalar | Load::Vector | Load::Shared) {
                self.loads.push(RankedLoad { round, index: index as u32, words_before: 0 });
            }
            for edge in self.graph.successors(index).filter(|_| round > 0 || load == Load::Vector) {
                let later = &mut self.nodes[edge.to as usize].round;
                *later = (round + u32::from(load == Load::Vector && edge.carries_value)).max(*later);
            }
        }
        self.loads.sort_unstable_by_key(|load| (load.round, load.index));
        (self.loaded_words, self.all_words) = (0, 0);
        for (rank, load) in (0..).zip(&mut self.loads) {
            let node = &mut self.nodes[load.index as usize];
            (node.feeds_load, load.words_before) = (rank, self.all_words);
            self.all_words +=
                if node.load == Load::Vector { insts[load.index as usize].def.temps().len() as u32 } else { 0 };
        }
    }

    fn order(&mut self, insts: &[Inst], ordered: &mut Vec<Inst>) {
        let (mut previous, mut wants_partner) = (Load::None, false);
        while !self.ready.is_empty() {
            let slot = if self.ready.len() == 1 { 0 } else { self.choose(previous, wants_partner) };
            let index = self.ready.remove(slot) as usize;
            let node = self.nodes[index];
            let pairs = wants_partner && node.can_pair && node.ready_at < self.clock + PARTNER_WAIT;
            let start = if pairs { (self.clock - 1).max(node.ready_at) } else { self.clock.max(node.ready_at) };
            self.clock = start + u32::from(node.issue_cycles);
            if node.issue_cycles > 0 {
                (previous, wants_partner) = (node.load, node.can_pair && !pairs);
            }
            self.account(&insts[index], index);
            if node.load == Load::Vector {
                self.loaded_words += insts[index].def.temps().len() as u32;
                self.load_peak = self.load_peak.max((self.live[1] as u32).min(self.budget.loads));
            }
            ordered.push_mut(insts[index]).pairs = pairs;
            self.graph.remove(index, |edge, is_ready| {
                let later = &mut self.nodes[edge.to as usize];
                later.ready_at = later.ready_at.max(start + if edge.carries_value { node.latency.into() } else { 0 });
                if is_ready && (edge.to as usize) < insts.len() {
                    let slot = self.ready.partition_point(|&other| other < edge.to);
                    self.ready.insert(slot, edge.to);
                }
            });
            self.nodes[index].is_done = true;
            self.oldest = self.ready.first().copied().unwrap_or(NEVER);
        }
    }

    /// The index in `ready` of the instruction to go next.
    fn choose(&self, previous: Load, wants_partner: bool) -> usize {
        let mut best = (u64::MAX, 0);
        for (slot, &index) in self.ready.iter().enumerate().take_while(|&(_, &index)| index - self.oldest < LOAD_WINDOW)
        {
            let node = &self.nodes[index as usize];
            let load = self.loads.get(node.feeds_load as usize).filter(|load| load.index - self.oldest < LOAD_WINDOW);
            let is_urgent = load.is_some();
            if !is_urgent && index - self.oldest >= WINDOW {
                continue;
            }
            // An export holds on to its registers for a while, so anything after it might have to wait.
            let stall = if node.is_export { u16::MAX.into() } else { node.ready_at.saturating_sub(self.clock) };
            let is_partner = wants_partner && node.can_pair && stall < PARTNER_WAIT;
            let stall = if is_partner { 0 } else { stall };
            let (class, tie) = match node.load {
                Load::Parameter if self.parameter_loads >= MAX_PARAMETER_LOADS && slot > 0 => continue,
                load if load == previous && load != Load::None => (0, index),
                _ if is_partner => (1, u32::MAX - node.height),
                // Waiting for the other loads' addresses would not delay anything, and makes one clause of them all.
                Load::None if is_urgent => (2, node.feeds_load),
                _ if is_urgent => (3, node.feeds_load),
                _ => (4, u32::MAX - node.height),
            };

            let rank = u64::from(stall) << 40 | class << 32 | u64::from(tie);
            if rank < best.0 && (slot == 0 || self.fits(index, self.vgprs_for(load))) {
                best = (rank, slot);
            }
        }
        best.1
    }

    /// How many VGPRs may be live after an instruction that goes early.
    fn vgprs_for(&self, load: Option<&RankedLoad>) -> u32 {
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

    fn fits(&self, index: u32, vgprs: u32) -> bool {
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

    fn account(&mut self, inst: &Inst, index: usize) {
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
