//! SSA construction, for locals whose every index is constant.
//!
//! One walk keeps the current value of each scalar. Every path to a merge records what it changed, an undo log
//! takes the walk back to the fork, and the merge gets a phi wherever the paths disagree.

use super::{accessed_local, constant_element};
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;

/// One scalar of one local.
#[derive(Clone, Copy)]
struct Slot {
    /// Absent while it is undefined.
    value: Src,
    /// After this position nothing reads it, so it needs no phi.
    last_read: u32,
    /// Marks it as seen by one scan, and keeps its place in that scan's list.
    stamp: (u32, u32),
}

type Changes = Vec<(u32, Src)>;

struct Open {
    marker: Value,
    /// Length of the log at the fork.
    mark: usize,
    /// What each path to the end has changed, by edge.
    arrivals: Vec<Option<Changes>>,
    header_phis: Vec<(u32, Value)>,
}

struct Promoter {
    /// The range of slots of each local that is promoted.
    locals: Vec<Option<(usize, usize)>>,
    slots: Vec<Slot>,
    /// Each write's slot, and the value that it replaced.
    log: Changes,
    scans: u32,
}

/// Says whether any local was promoted.
pub fn promote_locals(shader: &mut Shader) -> bool {
    let structure = Structure::new(shader);
    let Some(mut promoter) = Promoter::new(shader, &structure) else { return false };
    let old = shader.body.clone();
    let mut open: Vec<Open> = vec![];
    let (mut positions, mut reachable) = (0.., true);
    shader.rewrite(|b, value| {
        let at = positions.next().expect("the range is endless");
        match b[value].op {
            Op::LoadLocal | Op::StoreLocal => return promoter.access(b, value),
            op @ (Op::If | Op::Loop | Op::Block) => {
                b.body.push(value);
                let header_phis =
                    if op == Op::Loop { promoter.header_phis(b, &old[structure.contents(at)], at) } else { vec![] };
                open.push(Open { marker: value, mark: promoter.log.len(), arrivals: vec![], header_phis });
                return false;
            }
            Op::Break => {
                let (target, edge) = (b[value].break_target(), b[value].break_edge());
                let target = open.iter_mut().rfind(|open| open.marker == target).expect("a break is inside its target");
                target.arrivals.resize(target.arrivals.len().max(edge + 1), None);
                target.arrivals[edge] = Some(promoter.changes_since(target.mark, at));
                reachable = false;
            }
            op @ (Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock) => {
                let mut top = open.pop().expect("markers nest");
                if matches!(op, Op::Else | Op::EndIf) {
                    top.arrivals.push(reachable.then(|| promoter.changes_since(top.mark, at)));
                }
                for &(slot, phi) in &top.header_phis {
                    let bits = b[phi].bits;
                    b.srcs_mut(phi)[1] = promoter.read(b, slot as usize, bits);
                }
                promoter.undo(top.mark);
                b.body.push(value);
                reachable = op == Op::Else || top.arrivals.iter().any(Option::is_some);
                if op == Op::Else {
                    open.push(top);
                } else {
                    promoter.merge(b, &top.arrivals.into_iter().flatten().collect::<Vec<_>>());
                }
                return false;
            }
            _ => {}
        }
        true
    });
    true
}

impl Promoter {
    fn new(shader: &Shader, structure: &Structure) -> Option<Promoter> {
        let mut last_reads: Vec<Option<u32>> = vec![None; shader.locals.len()];
        let mut is_dynamic = vec![false; shader.locals.len()];
        // A read inside a loop can follow any write in that loop.
        let mut loop_end = 0;
        for (at, (value, instr)) in shader.iter().enumerate() {
            if instr.op == Op::Loop {
                loop_end = loop_end.max(structure.partner(at));
            } else if let Some(local) = accessed_local(shader, value) {
                let last_read = last_reads[local].get_or_insert(0);
                if instr.op == Op::LoadLocal {
                    *last_read = at.max(loop_end) as u32;
                }
                is_dynamic[local] |= constant_element(shader, value).is_none();
            }
        }
        let mut promoter = Promoter { locals: vec![None; shader.locals.len()], slots: vec![], log: vec![], scans: 0 };
        for (index, local) in shader.locals.iter().enumerate() {
            // A local that is never read goes too, however it is indexed.
            if let Some(last_read) = last_reads[index].filter(|&last_read| !is_dynamic[index] || last_read == 0) {
                let (first, count) =
                    (promoter.slots.len(), if is_dynamic[index] { 0 } else { local.elements as usize });
                promoter.locals[index] = Some((first, count));
                promoter.slots.resize(first + count, Slot { value: Src::NONE, last_read, stamp: (0, 0) });
            }
        }
        promoter.locals.iter().any(Option::is_some).then_some(promoter)
    }

    /// The slots that an access to a promoted local touches: none if it is out of bounds.
    fn slots_of(&self, shader: &Shader, access: Value) -> Option<std::ops::Range<usize>> {
        let (first, count) = self.locals[accessed_local(shader, access)?]?;
        let lanes = shader[access].lanes().max(shader.src(access, 1).lanes());
        let element = constant_element(shader, access).filter(|element| element + lanes <= count);
        Some(element.map_or(0..0, |element| first + element..first + element + lanes))
    }

    fn read(&self, b: &mut Builder, slot: usize, bits: u8) -> Src {
        // An index past an inner array can land on a scalar of another width.
        self.slots[slot].value.get().filter(|&value| b.bits(value) == bits).unwrap_or_else(|| b.undef(bits))
    }

    fn write(&mut self, slot: usize, value: Src) {
        self.log.push((slot as u32, std::mem::replace(&mut self.slots[slot].value, value)));
    }

    fn undo(&mut self, mark: usize) {
        for (slot, old) in self.log.drain(mark..).rev() {
            self.slots[slot as usize].value = old;
        }
    }

    /// Says whether the instruction stays in the body.
    fn access(&mut self, b: &mut Builder, access: Value) -> bool {
        let Some(slots) = self.slots_of(b, access) else { return true };
        let instr = b[access];
        if instr.op == Op::StoreLocal {
            for (slot, lane) in slots.zip(b.src(access, 1).scalars()) {
                self.write(slot, b.resolve(lane));
            }
            return false;
        }
        let mut lanes: SmallVec<[Src; 4]> = slots.map(|slot| self.read(b, slot, instr.bits)).collect();
        lanes.resize_with(instr.lanes(), || b.undef(instr.bits));
        b.replace_lanes(access, &lanes);
        true
    }

    /// Says whether the current scan has not met `slot` before, and if so gives it `place`.
    fn is_new(&mut self, slot: usize, place: usize) -> bool {
        let stamp = &mut self.slots[slot].stamp;
        let is_new = stamp.0 != self.scans;
        if is_new {
            *stamp = (self.scans, place as u32);
        }
        is_new
    }

    fn changes_since(&mut self, mark: usize, at: usize) -> Changes {
        self.scans += 1;
        let mut changes = vec![];
        for entry in mark..self.log.len() {
            let slot = self.log[entry].0 as usize;
            if self.slots[slot].last_read as usize >= at && self.is_new(slot, 0) {
                changes.push((slot as u32, self.slots[slot].value));
            }
        }
        changes
    }

    /// Starts a phi for each scalar that the loop writes. Its second operand is filled in at the loop's end.
    fn header_phis(&mut self, b: &mut Builder, body: &[Value], at: usize) -> Vec<(u32, Value)> {
        self.scans += 1;
        let mut phis = vec![];
        for &store in body {
            let slots = (b[store].op == Op::StoreLocal).then(|| self.slots_of(b, store)).flatten();
            for slot in slots.into_iter().flatten() {
                if self.slots[slot].last_read as usize > at && self.is_new(slot, 0) {
                    let bits = b.bits(b.src(store, 1));
                    let entry = self.read(b, slot, bits);
                    let phi = b.push(Instr::new(Op::Phi, bits, 1), &[entry, entry]);
                    self.write(slot, phi.into());
                    phis.push((slot as u32, phi));
                }
            }
        }
        phis
    }

    fn merge(&mut self, b: &mut Builder, arrivals: &[Changes]) {
        self.scans += 1;
        // A row for each slot that some path changed, with a column for each path.
        let (mut rows, mut table) = (vec![], vec![]);
        for (edge, changes) in arrivals.iter().enumerate() {
            for &(slot, value) in changes {
                let slot = slot as usize;
                if self.is_new(slot, rows.len()) {
                    rows.push(slot);
                    table.resize(table.len() + arrivals.len(), self.slots[slot].value);
                }
                table[self.slots[slot].stamp.1 as usize * arrivals.len() + edge] = value;
            }
        }
        for (slot, srcs) in rows.into_iter().zip(table.chunks_mut(arrivals.len().max(1))) {
            if srcs.iter().all(|&src| src == srcs[0]) {
                self.write(slot, srcs[0]);
                continue;
            }
            let bits = srcs.iter().map(|&src| b.bits(src)).max().unwrap_or(0);
            for src in srcs.iter_mut() {
                if b.bits(*src) != bits {
                    *src = b.undef(bits);
                }
            }
            let phi = b.phi(srcs);
            self.write(slot, phi);
        }
    }
}
