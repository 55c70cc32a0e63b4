//! The dependences between the instructions of one block.

use crate::mir::{Inst, Operand, Program, Role, storage};
use cranelift_entity::EntityRef;
use rdnac_isa::{Format, Opcode, Reg};

const NONE: u32 = u32::MAX;

// Resources other than temps. Memory follows them.
const EXEC: usize = 0;
const SCC: usize = 1;
const M0: usize = 2;
const MEMORY: usize = 3;
const FIRST_TEMP: usize = MEMORY + storage::KINDS;

#[derive(Clone, Copy)]
pub struct Edge {
    pub to: u32,
    /// The later instruction reads the earlier one's result, and does not merely follow it.
    pub carries_value: bool,
    next: u32,
}

/// Any number of instructions may share a resource between two that own it.
#[derive(Clone, Copy)]
struct Resource {
    block: u32,
    owner: u32,
    /// Head of a list in `sharers`.
    sharers: u32,
}

pub struct Graph {
    /// For each instruction: how many it waits for, and the head of its list of edges.
    pub waits_for: Vec<u32>,
    first_edge: Vec<u32>,
    edges: Vec<Edge>,
    resources: Vec<Resource>,
    sharers: Vec<(u32, u32)>,
    block: u32,
}

impl Graph {
    pub fn new(program: &Program, longest_block: usize) -> Graph {
        let resources = vec![Resource { block: NONE, owner: NONE, sharers: NONE }; FIRST_TEMP + program.temps.len()];
        let (edges, sharers) = (Vec::with_capacity(4 * longest_block), Vec::with_capacity(4 * longest_block));
        Graph { waits_for: vec![], first_edge: vec![], edges, resources, sharers, block: 0 }
    }

    #[inline]
    pub fn successors(&self, node: usize) -> impl Iterator<Item = Edge> {
        let edge = |index: u32| self.edges.get(index as usize).copied();
        std::iter::successors(edge(self.first_edge[node]), move |previous| edge(previous.next))
    }

    /// Takes a node out, and tells of each edge from it and whether that was the last into its node.
    #[inline]
    pub fn remove(&mut self, node: usize, mut released: impl FnMut(Edge, bool)) {
        let mut next = self.first_edge[node];
        while let Some(&edge) = self.edges.get(next as usize) {
            let waits_for = &mut self.waits_for[edge.to as usize];
            *waits_for -= 1;
            released(edge, *waits_for == 0);
            next = edge.next;
        }
    }

    /// Starts on a block of `count` instructions.
    pub fn clear(&mut self, count: usize) {
        self.block += 1;
        self.edges.clear();
        self.sharers.clear();
        self.waits_for.clear();
        self.waits_for.resize(count, 0);
        self.first_edge.clear();
        self.first_edge.resize(count, NONE);
    }

    /// Instructions are added in order.
    #[inline(always)]
    pub fn add(&mut self, insts: &[Inst], node: u32) {
        let inst = &insts[node as usize];
        inst.for_each_use(|temp| self.share(FIRST_TEMP + temp.index(), node, true));
        inst.for_each_def(|temp| self.own(FIRST_TEMP + temp.index(), node));
        if inst.reads_exec() {
            self.share(EXEC, node, false);
        }
        if inst.writes_exec() {
            self.own(EXEC, node);
        }
        if inst.def == Operand::Fixed(Reg::M0, 1) {
            self.own(M0, node);
        } else if inst.opcode.format() == Format::Dsdir {
            self.share(M0, node, true);
        }
        // Instructions that only clobber SCC may go in any order between those that mean it.
        if inst.opcode.reads_scc() {
            self.share(SCC, node, true);
            self.own(SCC, node);
        } else if inst.opcode.writes_scc() && scc_is_read(&insts[node as usize + 1..]) {
            self.own(SCC, node);
        } else if inst.opcode.writes_scc() {
            self.share(SCC, node, false);
        }
        for kind in (0..storage::KINDS)
            .take_while(|kind| (inst.reads | inst.writes) >> kind != 0)
            .filter(|kind| (inst.reads | inst.writes) >> kind & 1 != 0)
        {
            if inst.writes >> kind & 1 != 0 {
                self.own(MEMORY + kind, node)
            } else {
                self.share(MEMORY + kind, node, false)
            }
        }
    }

    #[inline]
    fn resource(&mut self, resource: usize) -> &mut Resource {
        let state = &mut self.resources[resource];
        if state.block != self.block {
            *state = Resource { block: self.block, owner: NONE, sharers: NONE };
        }
        state
    }

    #[inline(always)]
    fn link(&mut self, from: u32, to: u32, carries_value: bool) {
        let Some(first) = self.first_edge.get_mut(from as usize).filter(|_| from != to) else { return };
        match self.edges.get_mut(*first as usize) {
            Some(newest) if newest.to == to => newest.carries_value |= carries_value,
            _ => {
                let next = std::mem::replace(first, self.edges.len() as u32);
                self.edges.push(Edge { to, carries_value, next });
                self.waits_for[to as usize] += 1;
            }
        }
    }

    #[inline(always)]
    fn share(&mut self, resource: usize, node: u32, carries_value: bool) {
        let head = self.sharers.len() as u32;
        let state = self.resource(resource);
        let (owner, next) = (state.owner, std::mem::replace(&mut state.sharers, head));
        self.sharers.push((node, next));
        self.link(owner, node, carries_value);
    }

    #[inline(always)]
    fn own(&mut self, resource: usize, node: u32) {
        let state = self.resource(resource);
        let (owner, mut next) =
            (std::mem::replace(&mut state.owner, node), std::mem::replace(&mut state.sharers, NONE));
        self.link(owner, node, false);
        while let Some(&(sharer, older)) = self.sharers.get(next as usize) {
            self.link(sharer, node, false);
            next = older;
        }
    }
}

fn scc_is_read(later: &[Inst]) -> bool {
    later
        .iter()
        .find(|inst| inst.opcode.reads_scc() || inst.opcode.writes_scc())
        .is_some_and(|inst| inst.opcode.reads_scc())
}

/// Whether an instruction must stay at the start or at the end of its block.
pub fn is_pinned(inst: &Inst) -> bool {
    inst.opcode.is_branch()
        || matches!(inst.opcode, Opcode::s_endpgm | Opcode::s_setprio)
        || (inst.role == Role::Placeholder && inst.writes == 0)
}
