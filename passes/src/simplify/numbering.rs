//! Value numbering: finds an earlier instruction that computes the same thing and dominates this one.

use cranelift_entity::EntityRef;
use hashbrown::hash_table::{Entry, HashTable};
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Instr, Shader, Src, Value};
use std::hash::{Hash, Hasher};

/// Entries outlive a sweep, so an instruction that has not changed needs no hashing in the next.
pub struct ValueTable {
    entries: HashTable<(u32, Value)>,
    /// The entries that dominate the current point, oldest first.
    scope: Vec<Value>,
    states: Vec<State>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Absent,
    Hidden,
    Visible,
}

/// The first two operands, in an order that does not depend on how a commutative operation was written.
#[inline]
fn leading_srcs(instr: &Instr, srcs: &[Src]) -> (Src, Src) {
    let &[a, b, ..] = srcs else { return (srcs.first().copied().unwrap_or_default(), Src::NONE) };
    // Later rewrites follow the written order, which must then not depend on what else the shader computes.
    let commutes = instr.op.is(Props::COMMUTATIVE) && !instr.flags.contains(Flags::INVARIANT);
    if commutes && b < a { (b, a) } else { (a, b) }
}

impl ValueTable {
    pub fn new(capacity: usize) -> Self {
        ValueTable { entries: HashTable::with_capacity(capacity), scope: Vec::with_capacity(capacity), states: vec![] }
    }

    pub fn mark(&self) -> usize {
        self.scope.len()
    }

    /// Hides everything entered since `mark`.
    pub fn leave(&mut self, mark: usize) {
        for value in self.scope.drain(mark..) {
            self.states[value.index()] = State::Hidden;
        }
    }

    #[inline]
    pub fn find_or_insert(&mut self, shader: &Shader, value: Value, has_changed: bool) -> Option<Value> {
        if self.states.len() <= value.index() {
            self.states.resize(2 * shader.value_count(), State::Absent);
        }
        if (has_changed || self.states[value.index()] == State::Absent)
            && let Some(earlier) = self.look_up(shader, value)
        {
            return Some(earlier);
        }
        self.states[value.index()] = State::Visible;
        self.scope.push(value);
        None
    }

    fn look_up(&mut self, shader: &Shader, value: Value) -> Option<Value> {
        let (instr, srcs) = (&shader[value], shader.srcs(value));
        let (leading, rest) = (leading_srcs(instr, srcs), srcs.get(2..).unwrap_or_default());
        let shape = |instr: &Instr| (instr.op, instr.bits, instr.lanes, instr.flags & Flags::INVARIANT, instr.imm);
        let is_same = |other: Value| {
            shape(&shader[other]) == shape(instr)
                && leading_srcs(instr, shader.srcs(other)) == leading
                && shader.srcs(other).get(2..).unwrap_or_default() == rest
        };
        let mut hasher = rustc_hash::FxHasher::default();
        (instr.op as u32 ^ instr.imm[0] << 8 ^ instr.imm[1] << 20, leading).hash(&mut hasher);
        rest.iter().for_each(|src| src.hash(&mut hasher));
        // The table takes its tag from the top bits and its bucket from the bottom ones.
        let (hash, spread) = (hasher.finish() as u32, |hash: u32| u64::from(hash) << 32 | u64::from(hash));
        match self.entries.entry(spread(hash), |entry| entry.0 == hash && is_same(entry.1), |entry| spread(entry.0)) {
            Entry::Occupied(entry) if self.states[entry.get().1.index()] == State::Visible => {
                return Some(entry.get().1);
            }
            Entry::Occupied(mut entry) => {
                self.states[std::mem::replace(&mut entry.get_mut().1, value).index()] = State::Absent
            }
            Entry::Vacant(entry) => drop(entry.insert((hash, value))),
        }
        None
    }
}
