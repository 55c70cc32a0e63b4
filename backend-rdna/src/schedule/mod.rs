//! List scheduling within each block: loads early and together, and independent work in the gaps.
//!
//! The given order is known to fit in the register budget. An instruction may jump the queue only if everything that
//! it overtakes still fits, so there is always a way to finish.

mod choice;
mod graph;
mod node;
mod pressure;
mod ready;

use crate::liveness::{Demand, Liveness};
use crate::mir::{Bank, Inst, Program, Temp};
use crate::target::VgprBudget;
use graph::Graph;
use node::{Load, Node};
use ready::Ready;

/// How far ahead of the oldest unscheduled instruction another may come from.
const WINDOW: u32 = 64;
/// The same for loads and what they need.
const LOAD_WINDOW: u32 = 384;
/// Leaves room for alignment gaps.
const SGPR_BUDGET: u32 = 88;
/// How many cycles an instruction may wait to share a VOPD slot. Its own result takes longer than this.
const PARTNER_WAIT: u32 = 3;
const NEVER: u32 = u32::MAX;

/// Loads are wanted in rounds: first all that wait for no vector load, then those that wait for one of these.
#[derive(Clone, Copy)]
struct RankedLoad {
    round: u32,
    index: u32,
    /// The VGPRs that the results of the loads before it take.
    words_before: u32,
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
    ready: Ready,
    oldest: u32,
    clock: u32,
    parameter_loads: u32,
    /// The most VGPRs that loads have taken so far, which arithmetic may then use too.
    load_peak: u32,
}

pub fn schedule(program: &mut Program, liveness: &Liveness, budget: VgprBudget, sgpr_slack: u32) {
    let mut blocks = std::mem::take(&mut program.blocks);
    let longest = blocks.iter().map(|block| block.insts.len()).fold(0, usize::max);
    let mut scheduler = Scheduler {
        program,
        liveness,
        budget,
        sgprs: SGPR_BUDGET - sgpr_slack,
        graph: Graph::new(program, longest),
        nodes: Vec::with_capacity(longest),
        loads: vec![],
        loaded_words: 0,
        all_words: 0,
        reads_left: vec![0; program.temps.len()],
        reads: Vec::with_capacity(3 * longest),
        live: [0; 2],
        demand: Vec::with_capacity(longest),
        peak: [0; 2],
        ready: Ready::default(),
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
        let last = before + count as u32;
        self.graph.clear(insts.len());
        self.nodes.clear();
        self.forget_reads();
        for (index, inst) in insts.iter().enumerate() {
            self.graph.add(insts, index as u32);
            self.nodes.push(Node::new(inst, self.program));
            if index < count {
                self.count_operands(inst, index, last);
            }
        }
        self.rank_loads(&insts[..count]);
        self.ready.reset(count);
        for index in (0..count).rev() {
            let node = self.nodes[index];
            let mut feeds_load = node.feeds_load;
            let mut height = 0;
            for edge in self.graph.successors(index).filter(|edge| (edge.to as usize) < count) {
                let later = &self.nodes[edge.to as usize];
                feeds_load = feeds_load.min(later.feeds_load);
                height = height.max(later.height + if edge.carries_value { node.latency.into() } else { 0 });
            }
            let node = &mut self.nodes[index];
            (node.feeds_load, node.height) = (feeds_load, height);
            node.load_index = self.loads.get(feeds_load as usize).map_or(NEVER, |load| load.index);
            node.priorities = choice::priorities(node);
            self.ready.set_feeds_load(index, feeds_load != NEVER);
            self.ready.insert_if(index, self.graph.waits_for[index] == 0);
        }
        self.count_unread(&insts[..count], before + 1);
        self.live = by_bank(self.liveness.demand[before as usize]);
        self.demand.clear();
        self.demand.extend(self.liveness.demand[before as usize + 1..=last as usize].iter().copied().map(by_bank));
        self.peak = self.demand.iter().fold(self.live, |peak, here| [peak[0].max(here[0]), peak[1].max(here[1])]);
        (self.oldest, self.clock, self.parameter_loads) = (0, 0, 0);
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
        while let Some(oldest) = self.ready.first(self.oldest) {
            self.oldest = oldest;
            let index = if self.ready.count() == 1 { oldest } else { self.choose(previous, wants_partner) } as usize;
            self.ready.remove(index);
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
            ordered.extend_from_slice(&insts[index..][..1]);
            ordered.last_mut().into_iter().for_each(|inst| inst.pairs = pairs);
            self.graph.remove(index, |edge, is_ready| {
                let later = &mut self.nodes[edge.to as usize];
                later.ready_at = later.ready_at.max(start + if edge.carries_value { node.latency.into() } else { 0 });
                self.ready.insert_if(edge.to as usize, is_ready & ((edge.to as usize) < insts.len()));
            });
            self.nodes[index].is_done = true;
        }
    }
}
