//! The sweep over the body, which also removes branches: constant ones, unreachable ones, and cheap ones.

use super::Simplifier;
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Instr, Op, Src, Value};
use smallvec::SmallVec;
use std::ops::Range;

struct Open {
    marker: Value,
    /// Position of the construct in the old body, and of its marker in the new one.
    start: usize,
    placed: usize,
    /// What is left of the enclosing arm.
    rest: Range<usize>,
    scope: usize,
    /// The old edge numbers of the paths that reach the end, in their new order.
    edges: SmallVec<[u32; 2]>,
    /// For an `if`: the old edge of the current arm, and the arm still to come.
    edge: u32,
    next_arm: Option<Range<usize>>,
    /// An `if` whose markers are gone or already closed, so that its arm continues the enclosing one.
    is_dissolved: bool,
}

struct Walk {
    old: Vec<Value>,
    structure: Structure,
    open: Vec<Open>,
    /// What is left of the current arm or body.
    todo: Range<usize>,
    reachable: bool,
    /// Where the `if` that was closed last begins in the new body.
    last_if: usize,
}

impl Simplifier<'_> {
    pub(super) fn sweep(&mut self) {
        self.table.leave(0);
        self.all_demoted = false;
        let (structure, length) = (Structure::new(self.shader), self.shader.body.len());
        let old = std::mem::replace(&mut self.shader.body, Vec::with_capacity(length + length / 4));
        let mut walk = Walk { old, structure, open: vec![], todo: 0..length, reachable: true, last_if: 0 };
        loop {
            let Some(at) = walk.todo.next().filter(|_| walk.reachable) else {
                match walk.open.pop() {
                    Some(top) if self.shader[top.marker].op == Op::If => self.end_arm(&mut walk, top),
                    Some(top) => self.end_region(&mut walk, top),
                    None => return,
                }
                continue;
            };
            let value = walk.old[at];
            match self.shader[value].op {
                Op::If | Op::Loop | Op::Block => self.begin(&mut walk, at),
                Op::Break => {
                    let instr = &mut self.shader[value];
                    let target = walk.open.iter_mut().rfind(|open| open.marker == instr.break_target());
                    let edges = &mut target.expect("a break is inside its target").edges;
                    edges.push(std::mem::replace(&mut instr.imm[1], edges.len() as u32));
                    self.shader.body.push(value);
                    walk.reachable = false;
                }
                Op::StoreOutput | Op::StoreSsbo | Op::StoreGlobal | Op::ImageStore | Op::DemoteIf
                    if self.all_demoted => {}
                op => {
                    self.visit(value);
                    self.all_demoted |= op == Op::DemoteIf
                        && walk.open.iter().all(|open| open.is_dissolved)
                        && self.shader.as_u32(self.shader.src(value, 0)) == Some(1);
                }
            }
        }
    }

    fn begin(&mut self, walk: &mut Walk, at: usize) {
        let marker = walk.old[at];
        let op = self.shader[marker].op;
        let end = walk.structure.partner(if op == Op::If { walk.structure.partner(at) } else { at });
        let (rest, mut contents) = (end + 1..walk.todo.end, walk.structure.contents(at));
        let (mut edge, mut next_arm, mut is_dissolved) = (0, None, false);
        if op == Op::If {
            self.shader.resolve_srcs(marker);
            let condition = self.shader.src(marker, 0);
            let mut otherwise = walk.structure.arms(at).1;
            let breaks = |arm: &Range<usize>| !arm.is_empty() && self.shader[walk.old[arm.end - 1]].op == Op::Break;
            is_dissolved = matches!(self.shader.op(condition), Op::Const | Op::Undef);
            // An arm that only leaves goes first, so that the other can move out of the `if`.
            let swaps = if is_dissolved {
                self.shader.as_u32(condition) != Some(1)
            } else {
                breaks(&otherwise) && !breaks(&contents)
            };
            if swaps {
                std::mem::swap(&mut contents, &mut otherwise);
                edge = 1;
                self.shader.srcs_mut(marker)[0] = self.build(Instr::new(Op::Inot, 1, 1), &[condition], None);
            }
            next_arm = (!is_dissolved).then_some(otherwise);
        }
        let (placed, scope) = (self.shader.body.len(), self.table.mark());
        self.shader.body.extend((!is_dissolved).then_some(marker));
        if op == Op::Loop {
            for &phi in self.shader.leading_phis(&walk.old[contents.clone()]) {
                self.shader.resolve_srcs(phi);
                self.shader.body.push(phi);
                contents.start += 1;
            }
        }
        walk.open.push(Open {
            marker,
            start: at,
            placed,
            rest,
            scope,
            edges: SmallVec::new(),
            edge,
            next_arm,
            is_dissolved,
        });
        walk.todo = contents;
    }

    fn push_marker(&mut self, op: Op) {
        let marker = self.shader.add(Instr::effect(op), &[]);
        self.shader.body.push(marker);
    }

    fn end_arm(&mut self, walk: &mut Walk, mut top: Open) {
        top.edges.extend(walk.reachable.then_some(top.edge));
        if !top.is_dissolved {
            self.table.leave(top.scope);
        }
        if let Some(arm) = top.next_arm.take() {
            self.push_marker(Op::Else);
            if !walk.reachable {
                self.push_marker(Op::EndIf);
                (top.is_dissolved, walk.last_if) = (true, top.placed);
            }
            top.edge ^= 1;
            (walk.todo, walk.reachable) = (arm, true);
            walk.open.push(top);
            return;
        }
        let phis = self.leave(walk, &top);
        let phis = &walk.old[phis];
        if !top.is_dissolved {
            if top.edges.len() == 2 && self.is_worth_flattening(top.placed, 1) {
                return self.flatten(top.placed, &top.edges, phis);
            }
            if top.edges.len() == 2 && phis.is_empty() && self.join_ifs(top.placed, walk.last_if) {
                walk.last_if = 0;
                return;
            }
            self.push_marker(Op::EndIf);
            walk.last_if = top.placed;
        }
        self.merge(phis, &top.edges);
    }

    /// Continues after a construct, and returns where its phis are.
    fn leave(&self, walk: &mut Walk, top: &Open) -> Range<usize> {
        let count = self.shader.leading_phis(&walk.old[top.rest.clone()]).len();
        (walk.todo, walk.reachable) = (top.rest.start + count..top.rest.end, !top.edges.is_empty());
        top.rest.start..top.rest.start + count
    }

    fn end_region(&mut self, walk: &mut Walk, top: Open) {
        self.table.leave(top.scope);
        let repeats = walk.reachable;
        if self.shader[top.marker].op == Op::Loop {
            for &phi in self.shader.leading_phis(&walk.old[top.start + 1..]) {
                self.shader.resolve_srcs(phi);
                let (entry, next) = (self.shader.src(phi, 0), self.shader.src(phi, 1));
                if !repeats || next == entry || next.value() == phi || self.shader.op(next) == Op::Undef {
                    self.shader.replace(phi, entry);
                    self.needs_another_sweep = true;
                }
            }
        }
        let last = self.shader[self.shader.body[self.shader.body.len() - 1]];
        let ends_in_only_break = top.edges.len() == 1 && last.op == Op::Break && last.break_target() == top.marker;
        if repeats {
            self.push_marker(Op::EndLoop);
        } else if ends_in_only_break || top.edges.is_empty() {
            self.shader.body.truncate(self.shader.body.len() - top.edges.len());
            // Dead-code removal takes the marker out.
            self.shader[top.marker].op = Op::Undef;
        } else if self.is_chain_of_exits(top.marker, top.placed, top.edges.len()) {
            let phis = self.leave(walk, &top);
            return self.flatten_exits(top.placed, &top.edges, &walk.old[phis]);
        } else {
            (self.shader[top.marker].op, self.shader[top.marker].imm) = (Op::Block, [0; 4]);
            self.push_marker(Op::EndBlock);
        }
        let phis = self.leave(walk, &top);
        self.merge(&walk.old[phis], &top.edges);
    }

    /// Keeps the operands of the edges that remain, and drops phis that choose nothing or repeat another.
    fn merge(&mut self, phis: &[Value], edges: &[u32]) {
        // Only the phis of one merge can stand for each other.
        let scope = self.table.mark();
        for &phi in phis.iter().filter(|_| !edges.is_empty()) {
            let srcs: SmallVec<[Src; 4]> =
                edges.iter().map(|&edge| self.shader.resolve(self.shader.src(phi, edge as usize))).collect();
            let mut defined = srcs.iter().filter(|&&src| self.shader.op(src) != Op::Undef);
            let first = *defined.next().unwrap_or(&srcs[0]);
            // Only a constant is sure to dominate the edges on which the phi is undefined.
            let dominates = self.shader.op(first) == Op::Const || srcs.iter().all(|&src| src == first);
            if dominates && defined.all(|&src| src == first) {
                self.replace(phi, first);
                continue;
            }
            self.shader.set_srcs(phi, &srcs);
            self.place_or_merge(phi);
        }
        self.table.leave(scope);
    }
}
