//! List scheduling within each block: loads early and together, and independent work in the gaps.
//!
//! The given order is known to fit in the register budget. An instruction may jump the queue only if everything that
//! it overtakes still fits, so there is always a way to finish, and scheduling never causes a spill.

mod graph;

use crate::liveness::{Demand, Liveness};
use crate::mir::{Bank, Inst, Operand, Program, Role, Temp};
use cranelift_entity::SecondaryMap;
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
    is_done: bool,
    latency: u16,
    /// The first load that this is or leads to.
    feeds_load: u32,
    /// The longest path from here to the block's end, in cycles.
    height: u32,
    ready_at: u32,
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
        Node { load, issue_cycles, can_pair, latency, ..Node::default() }
    }
}

struct Scheduler<'a> {
    program: &'a Program,
    liveness: &'a Liveness,
    budget: [u32; 2],
    graph: Graph,
    nodes: Vec<Node>,
    /// Unscheduled reads of each temp in this block, plus one if it is live afterwards.
    reads_left: SecondaryMap<Temp, u32>,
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
}

pub fn schedule(program: &mut Program, liveness: &Liveness, vgpr_budget: u32) {
    let mut blocks = std::mem::take(&mut program.blocks);
    let mut scheduler = Scheduler {
        program,
        liveness,
        budget: [SGPR_BUDGET, vgpr_budget],
        graph: Graph::new(program),
        nodes: vec![],
        reads_left: SecondaryMap::with_capacity(program.temps.len()),
        live: [0; 2],
        demand: vec![],
        peak: [0; 2],
        ready: vec![],
        oldest: 0,
        clock: 0,
        parameter_loads: 0,
    };
    let mut ordered = vec![];
    for (block, &start) in blocks.iter_mut().zip(&liveness.block_starts) {
        let first = block.insts.iter().take_while(|inst| graph::is_pinned(inst)).count();
        let pinned_end = block.insts[first..].iter().rev().take_while(|inst| graph::is_pinned(inst)).count();
        let count = block.insts.len() - first - pinned_end;
        if count > 2 {
            scheduler.prepare(&block.insts[first..], count, start + first as u32);
            scheduler.order(&block.insts[first..][..count], &mut ordered);
            block.insts.splice(first..first + count, ordered.drain(..));
        }
    }
    program.blocks = blocks;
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
        for index in (0..count).rev() {
            let node = self.nodes[index];
            let mut feeds_load =
                if matches!(node.load, Load::Scalar | Load::Vector | Load::Shared) { index as u32 } else { NEVER };
            let mut height = 0;
            for edge in self.graph.successors(index).filter(|edge| (edge.to as usize) < count) {
                let later = &self.nodes[edge.to as usize];
                feeds_load = feeds_load.min(later.feeds_load);
                height = height.max(later.height + if edge.carries_value { node.latency.into() } else { 0 });
            }
            (self.nodes[index].feeds_load, self.nodes[index].height) = (feeds_load, height);
        }
        let last = before + count as u32;
        for inst in &insts[..count] {
            inst.for_each_use(|temp| self.reads_left[temp] = self.liveness.is_live_at(temp, last).into());
        }
        insts[..count].iter().for_each(|inst| inst.for_each_use(|temp| self.reads_left[temp] += 1));
        self.live = by_bank(self.liveness.demand[before as usize]);
        self.demand.clear();
        self.demand.extend(self.liveness.demand[before as usize + 1..=last as usize].iter().copied().map(by_bank));
        self.peak = self.demand.iter().fold(self.live, |peak, here| [peak[0].max(here[0]), peak[1].max(here[1])]);
        self.ready.clear();
        self.ready.extend((0..count as u32).filter(|&node| self.graph.waits_for[node as usize] == 0));
        (self.oldest, self.clock, self.parameter_loads) = (0, 0, 0);
    }

    fn order(&mut self, insts: &[Inst], ordered: &mut Vec<Inst>) {
        let (mut previous, mut wants_partner) = (Load::None, false);
        while !self.ready.is_empty() {
            let index = self.ready.remove(self.choose(insts, previous, wants_partner)) as usize;
            let node = self.nodes[index];
            let pairs = wants_partner && node.can_pair && node.ready_at < self.clock;
            let start = if pairs { self.clock - 1 } else { self.clock.max(node.ready_at) };
            self.clock = start + u32::from(node.issue_cycles);
            if node.issue_cycles > 0 {
                (previous, wants_partner) = (node.load, node.can_pair && !pairs);
            }
            self.account(&insts[index], index);
            ordered.push_mut(insts[index]).pairs = pairs;
            for edge in self.graph.successors(index).collect::<smallvec::SmallVec<[_; 16]>>() {
                let later = &mut self.nodes[edge.to as usize];
                later.ready_at = later.ready_at.max(start + if edge.carries_value { node.latency.into() } else { 0 });
                self.graph.waits_for[edge.to as usize] -= 1;
                if self.graph.waits_for[edge.to as usize] == 0 && (edge.to as usize) < insts.len() {
                    self.ready.insert(self.ready.partition_point(|&other| other < edge.to), edge.to);
                }
            }
            self.nodes[index].is_done = true;
            self.oldest = self.ready.first().copied().unwrap_or(NEVER);
        }
    }

    /// The index in `ready` of the instruction to go next.
    fn choose(&self, insts: &[Inst], previous: Load, wants_partner: bool) -> usize {
        let mut best = (u64::MAX, 0);
        for (slot, &index) in self.ready.iter().enumerate().take_while(|&(_, &index)| index - self.oldest < LOAD_WINDOW)
        {
            let node = &self.nodes[index as usize];
            let is_urgent = node.feeds_load != NEVER && node.feeds_load - self.oldest < LOAD_WINDOW;
            if !is_urgent && index - self.oldest >= WINDOW {
                continue;
            }
            let stall = node.ready_at.saturating_sub(self.clock);
            let (class, tie) = match node.load {
                Load::Parameter if self.parameter_loads >= MAX_PARAMETER_LOADS && slot > 0 => continue,
                load if load == previous && load != Load::None => (0, index),
                _ if wants_partner && node.can_pair && node.ready_at < self.clock => (1, u32::MAX - node.height),
                // Waiting for the other loads' addresses would not delay anything, and makes one clause of them all.
                Load::None if is_urgent => (2, node.feeds_load),
                _ if is_urgent => (3, node.feeds_load),
                _ => (4, u32::MAX - node.height),
            };
            let rank = u64::from(stall) << 40 | class << 32 | u64::from(tie);
            if rank < best.0 && (slot == 0 || self.fits(&insts[index as usize], index)) {
                best = (rank, slot);
            }
        }
        best.1
    }

    /// How many more registers of each bank are live after an instruction, if it goes now.
    #[inline]
    fn growth(&self, inst: &Inst) -> [i32; 2] {
        let mut growth = [0; 2];
        inst.for_each_def(|temp| growth[self.program.temps[temp].bank as usize] += 1);
        inst.for_each_use(|temp| {
            growth[self.program.temps[temp].bank as usize] -= i32::from(self.reads_left[temp] == 1)
        });
        growth
    }

    fn fits(&self, inst: &Inst, index: u32) -> bool {
        let growth = self.growth(inst);
        (0..2).all(|bank| {
            let limit = self.budget[bank] as i32 - growth[bank];
            let overtaken = || (self.oldest as usize..index as usize).filter(|&node| !self.nodes[node].is_done);
            growth[bank] <= 0
                || (self.live[bank] <= limit
                    && (self.peak[bank] <= limit || overtaken().all(|node| self.demand[node][bank] <= limit)))
        })
    }

    fn account(&mut self, inst: &Inst, index: usize) {
        let growth = self.growth(inst);
        for bank in (0..2).filter(|&bank| growth[bank] != 0) {
            self.live[bank] += growth[bank];
            for overtaken in &mut self.demand[self.oldest as usize..index] {
                overtaken[bank] += growth[bank];
                self.peak[bank] = self.peak[bank].max(overtaken[bank]);
            }
        }
        inst.for_each_use(|temp| self.reads_left[temp] -= 1);
        // A word that nothing reads is free again at once.
        inst.for_each_def(|temp| {
            if self.liveness.ranges_of(temp).iter().map(|range| range.end - range.start).eq([1])
                && self.reads_left[temp] == 0
            {
                self.live[self.program.temps[temp].bank as usize] -= 1;
            }
        });
        match inst.opcode {
            Opcode::ds_param_load => self.parameter_loads += 1,
            Opcode::v_interp_p10_f32 | Opcode::v_mov_b32 if inst.role == Role::Plain => {
                self.parameter_loads = self.parameter_loads.saturating_sub(1)
            }
            _ => {}
        }
    }
}
