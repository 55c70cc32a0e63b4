//! SSA construction, for locals whose every index is constant.
//!
//! One walk keeps the current value of each scalar. Every path to a merge records what it changed, an undo log
//! takes the walk back to the fork, and the merge gets a phi wherever the paths disagree.

use super::lifetimes::{Lifetime, lifetimes};
use super::{accessed_local, constant_element};
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Builder, Instr, Local, Op, Shader, Src, Value};
use std::ops::Range;

/// One scalar of one local.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// Absent while it is undefined.
    value: Src,
    /// Its local's [`Lifetime`].
    start: u32,
    end: u32,
    /// The start of the arm that last logged it. An arm logs only its first write.
    logged_in: u32,
    /// Marks it as seen by one scan, and keeps its place in that scan's list.
    stamp: (u32, u32),
}

/// What a slot was before a write.
struct Logged {
    slot: u32,
    logged_in: u32,
    value: Src,
}

/// What a slot is on one edge into a merge.
struct Change {
    edge: u32,
    slot: u32,
    value: Src,
}

/// An `if`, loop or block.
struct Open {
    marker: Value,
    /// Positions of the markers around the current arm or body, and of the one that ends it all.
    arm: Range<u32>,
    merge: u32,
    /// Length of the log at the fork.
    mark: usize,
    edges: u32,
    changes: Vec<Change>,
    header_phis: Vec<(u32, Value)>,
}

struct Promoter {
    /// The first slot and the number of slots of each local that is promoted.
    locals: Vec<Option<(u32, u32)>>,
    slots: Vec<Slot>,
    log: Vec<Logged>,
    open: Vec<Open>,
    is_reachable: bool,
    /// The position of a loop, a slot that needs a phi there, and its width. The next loop's come last.
    loop_phis: Vec<(u32, u32, u8)>,
    scans: u32,
    /// For [`Promoter::merge`]: a row for each slot that some path has changed, with a column for each path.
    rows: Vec<u32>,
    table: Vec<Src>,
}

/// Says whether any local was promoted.
pub fn promote_locals(shader: &mut Shader) -> bool {
    if shader.locals.is_empty() {
        return false;
    }
    let structure = Structure::new(shader);
    let lifetimes = lifetimes(shader, &structure);
    // A local that is never read goes too, however it is indexed.
    let stays = |lifetime: &Lifetime| lifetime.is_dynamic && lifetime.end > 0;
    let promotes = lifetimes.iter().any(|lifetime| lifetime.is_accessed && !stays(lifetime));
    if promotes {
        let (mut promoter, mut positions) = (Promoter::new(shader, &lifetimes), 0..);
        promoter.find_loop_phis(shader, &structure);
        shader.rewrite(|b, value| promoter.visit(b, value, positions.next().expect("it is endless"), &structure));
    }
    shader.locals.truncate(lifetimes.iter().rposition(stays).map_or(0, |last| last + 1));
    promotes
}

impl Promoter {
    fn new(shader: &Shader, lifetimes: &[Lifetime]) -> Promoter {
        let mut slots = Vec::with_capacity(2 * lifetimes.len());
        let place = |(local, &Lifetime { start, end, is_dynamic, .. }): (&Local, _)| {
            let (first, count) = (slots.len(), if is_dynamic || end == 0 { 0 } else { local.elements });
            slots.resize(first + count as usize, Slot { start, end, logged_in: u32::MAX, ..Slot::default() });
            (!is_dynamic || end == 0).then_some((first as u32, count))
        };
        let locals = shader.locals.iter().zip(lifetimes).map(place).collect();
        let (log, open, loop_phis, rows, table) = Default::default();
        Promoter { locals, slots, log, open, is_reachable: true, loop_phis, scans: 0, rows, table }
    }

    /// The slots that an access to a promoted local touches: none if it is out of bounds.
    #[inline]
    fn slots_of(&self, shader: &Shader, access: Value) -> Option<Range<u32>> {
        let (first, count) = self.locals[accessed_local(shader, access)?]?;
        let lanes = shader[access].lanes().max(shader.src(access, 1).lanes());
        let element = constant_element(shader, access).filter(|element| element + lanes <= count as usize);
        Some(element.map_or(0..0, |element| first + element as u32..first + (element + lanes) as u32))
    }

    /// A loop needs a phi for each slot that it writes, and that is live at its start.
    fn find_loop_phis(&mut self, shader: &Shader, structure: &Structure) {
        let mut loops = vec![];
        for (at, (value, instr)) in (0..).zip(shader.iter()) {
            match instr.op {
                Op::Loop => loops.push(at),
                Op::EndLoop => _ = loops.pop(),
                Op::StoreLocal if !loops.is_empty() => {
                    for index in self.slots_of(shader, value).unwrap_or_default() {
                        // The loops that were open at the slot's previous store have been seen to.
                        let slot = &mut self.slots[index as usize];
                        let from = slot.start.max(std::mem::replace(&mut slot.stamp.1, at));
                        let new = loops.iter().rev().take_while(|&&header| header >= from);
                        let live = new.filter(|&&header| structure.partner(header as usize) as u32 <= slot.end);
                        self.loop_phis.extend(live.map(|&header| (header, index, shader.bits(shader.src(value, 1)))));
                    }
                }
                _ => {}
            }
        }
        self.loop_phis.sort_by_key(|&(header, ..)| header);
        self.loop_phis.reverse();
    }

    /// Says whether the instruction is still to be put in the body.
    #[inline]
    fn visit(&mut self, b: &mut Builder, value: Value, at: u32, structure: &Structure) -> bool {
        match b[value].op {
            Op::LoadLocal | Op::StoreLocal => return self.access(b, value),
            Op::If | Op::Loop | Op::Block => self.begin(b, value, at, structure),
            Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock => self.end(b, value, at),
            Op::Break => {
                let target = self.open.iter().rposition(|open| open.marker == b[value].break_target());
                self.arrive(target.expect("a break is inside its target"), b[value].break_edge() as u32);
                self.is_reachable = false;
                return true;
            }
            _ => return true,
        }
        false
    }

    fn begin(&mut self, b: &mut Builder, marker: Value, at: u32, structure: &Structure) {
        b.body.push(marker);
        // Each phi's second operand is filled in at the loop's end.
        let mut header_phis = vec![];
        while let Some((_, slot, bits)) = self.loop_phis.pop_if(|phi| phi.0 == at) {
            let entry = self.read(b, slot, bits);
            let phi = b.push(Instr::new(Op::Phi, bits, 1), &[entry, entry]);
            self.write(slot, phi.into());
            header_phis.push((slot, phi));
        }
        let arm = at..structure.partner(at as usize) as u32;
        let merge = if b[marker].op == Op::If { structure.partner(arm.end as usize) as u32 } else { arm.end };
        self.open.push(Open { marker, arm, merge, mark: self.log.len(), edges: 0, changes: vec![], header_phis });
    }

    fn end(&mut self, b: &mut Builder, marker: Value, at: u32) {
        let (op, top) = (b[marker].op, self.open.len() - 1);
        if matches!(op, Op::Else | Op::EndIf) && self.is_reachable {
            self.arrive(top, self.open[top].edges);
        }
        for &(slot, phi) in &self.open[top].header_phis {
            b.srcs_mut(phi)[1] = self.read(b, slot, b[phi].bits);
        }
        for Logged { slot, logged_in, value } in self.log.drain(self.open[top].mark..).rev() {
            let slot = &mut self.slots[slot as usize];
            (slot.value, slot.logged_in) = (value, logged_in);
        }
        b.body.push(marker);
        self.is_reachable = op == Op::Else || self.open[top].edges > 0;
        if op == Op::Else {
            self.open[top].arm = at..self.open[top].merge;
        } else if let Some(Open { edges, changes, .. }) = self.open.pop() {
            self.merge(b, edges as usize, &changes);
        }
    }

    #[inline]
    fn read(&self, b: &mut Builder, slot: u32, bits: u8) -> Src {
        // An index past an inner array can land on a scalar of another width.
        self.slots[slot as usize].value.get().filter(|&value| b.bits(value) == bits).unwrap_or_else(|| b.undef(bits))
    }

    #[inline]
    fn write(&mut self, index: u32, value: Src) {
        let slot = &mut self.slots[index as usize];
        let old = std::mem::replace(&mut slot.value, value);
        if let Some(Open { arm, .. }) = self.open.last()
            && slot.end >= arm.end
            && slot.logged_in != arm.start
        {
            self.log.push(Logged { slot: index, logged_in: slot.logged_in, value: old });
            slot.logged_in = arm.start;
        }
    }

    /// Says whether the instruction stays in the body.
    fn access(&mut self, b: &mut Builder, access: Value) -> bool {
        let Some(slots) = self.slots_of(b, access) else { return true };
        let (bits, count) = (b[access].bits, b[access].lanes());
        if b[access].op == Op::StoreLocal {
            for (slot, lane) in slots.zip(b.src(access, 1).scalars()) {
                self.write(slot, b.resolve(lane));
            }
            return false;
        }
        let mut lanes = [Src::NONE; Src::MAX_LANES];
        for (slot, lane) in (slots.start..).zip(&mut lanes[..count]) {
            *lane = if slots.is_empty() { b.undef(bits) } else { self.read(b, slot, bits) };
        }
        b.replace_lanes(access, &lanes[..count]);
        true
    }

    /// Records an edge to the end of `self.open[target]`.
    fn arrive(&mut self, target: usize, edge: u32) {
        let target = &mut self.open[target];
        target.edges += 1;
        self.scans += 1;
        for &Logged { slot: index, .. } in &self.log[target.mark..] {
            let slot = &mut self.slots[index as usize];
            let is_live = (slot.start..slot.end).contains(&target.merge);
            if is_live && std::mem::replace(&mut slot.stamp.0, self.scans) != self.scans {
                target.changes.push(Change { edge, slot: index, value: slot.value });
            }
        }
    }

    fn merge(&mut self, b: &mut Builder, edges: usize, changes: &[Change]) {
        self.scans += 1;
        self.rows.clear();
        self.table.clear();
        for &Change { edge, slot: index, value } in changes {
            let slot = &mut self.slots[index as usize];
            if slot.stamp.0 != self.scans {
                slot.stamp = (self.scans, self.rows.len() as u32);
                self.rows.push(index);
                self.table.resize(self.table.len() + edges, slot.value);
            }
            self.table[slot.stamp.1 as usize * edges + edge as usize] = value;
        }
        for row in 0..self.rows.len() {
            let srcs = &mut self.table[row * edges..][..edges];
            let mut merged = srcs[0];
            if srcs.iter().any(|&src| src != merged) {
                let bits = srcs.iter().map(|&src| b.bits(src)).max().unwrap_or(0);
                for src in srcs.iter_mut() {
                    if b.bits(*src) != bits {
                        *src = b.undef(bits);
                    }
                }
                merged = b.phi(srcs);
            }
            self.write(self.rows[row], merged);
        }
    }
}
