//! Value numbering: finds an earlier instruction that computes the same thing and dominates this one.

use cranelift_entity::EntitySet;
use hashbrown::hash_table::{Entry, HashTable};
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Shader, Src, Value};
use std::hash::{Hash, Hasher};

pub struct ValueTable {
    entries: HashTable<(u32, Value)>,
    /// The entries that dominate the current point, oldest first, and the same as a set.
    scope: Vec<Value>,
    visible: EntitySet<Value>,
}

/// The first two operands, in an order that does not depend on how a commutative operation was written.
#[inline]
fn leading_srcs(shader: &Shader, value: Value) -> (Src, Src) {
    let (instr, a, b) = (&shader[value], shader.src(value, 0), shader.src(value, 1));
    // Later rewrites follow the written order, which must then not depend on what else the shader computes.
    let commutes = instr.op.is(Props::COMMUTATIVE) && !instr.flags.contains(Flags::INVARIANT);
    if commutes && b < a { (b, a) } else { (a, b) }
}

impl ValueTable {
    pub fn new(capacity: usize) -> Self {
        ValueTable { entries: HashTable::with_capacity(capacity), scope: Vec::with_capacity(capacity), visible: EntitySet::new() }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.scope.clear();
        self.visible.clear();
    }

    pub fn mark(&self) -> usize {
        self.scope.len()
    }

    /// Hides everything entered since `mark`.
    pub fn leave(&mut self, mark: usize) {
        for value in self.scope.drain(mark..) {
            self.visible.remove(value);
        }
    }

    #[inline]
    pub fn find_or_insert(&mut self, shader: &Shader, value: Value) -> Option<Value> {
        let key = |value: Value| {
            let instr = &shader[value];
            let shape = (instr.op, instr.bits, instr.lanes, instr.flags & Flags::INVARIANT);
            (shape, leading_srcs(shader, value), instr.imm, shader.srcs(value).get(2..).unwrap_or_default())
        };
        let own = key(value);
        let mut hasher = rustc_hash::FxHasher::default();
        (own.0.0, own.1, own.2[0], own.2[1], own.3.first(), own.3.get(1)).hash(&mut hasher);
        // The table takes its tag from the top bits and its bucket from the bottom ones.
        let (hash, spread) = (hasher.finish() as u32, |hash: u32| u64::from(hash) << 32 | u64::from(hash));
        match self.entries.entry(spread(hash), |entry| entry.0 == hash && key(entry.1) == own, |entry| spread(entry.0)) {
            Entry::Occupied(entry) if self.visible.contains(entry.get().1) => return Some(entry.get().1),
            entry => drop(entry.insert((hash, value))),
        }
        self.visible.insert(value);
        self.scope.push(value);
        None
    }
}
