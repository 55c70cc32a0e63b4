//! Value numbering: finds an earlier instruction that computes the same thing and dominates this one.

use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Shader, Src, Value};
use std::hash::{Hash, Hasher};

/// A hash table that is also a stack, so that leaving a scope only unlinks its entries.
pub struct ValueTable {
    /// The instructions that dominate the current point, oldest first.
    entries: Vec<Entry>,
    /// The newest entry of each bucket. Their number is a power of two.
    buckets: Vec<u32>,
}

struct Entry {
    value: Value,
    hash: u32,
    /// The entry before it in its bucket.
    older: u32,
}

const NO_ENTRY: u32 = u32::MAX;

/// The first two operands, in an order that does not depend on how a commutative operation was written.
#[inline]
fn leading_srcs(shader: &Shader, value: Value) -> (Src, Src) {
    let (instr, a, b) = (&shader[value], shader.src(value, 0), shader.src(value, 1));
    // Later rewrites follow the written order, which must then not depend on what else the shader computes.
    let commutes = instr.op.is(Props::COMMUTATIVE) & !instr.flags.contains(Flags::INVARIANT);
    std::hint::select_unpredictable(commutes & (b < a), (b, a), (a, b))
}

#[inline]
fn hash(shader: &Shader, value: Value) -> u32 {
    let instr = &shader[value];
    let mut hasher = rustc_hash::FxHasher::default();
    (instr.op as u32 ^ instr.imm[0] << 8 ^ instr.imm[1] << 20, leading_srcs(shader, value)).hash(&mut hasher);
    shader.visit_srcs(value, |i, src| {
        if i >= 2 {
            src.hash(&mut hasher)
        }
    });
    hasher.finish() as u32
}

fn compute_the_same(shader: &Shader, a: Value, b: Value) -> bool {
    let (x, y) = (&shader[a], &shader[b]);
    x.op == y.op
        && x.bits == y.bits
        && x.lanes == y.lanes
        && x.imm == y.imm
        && !(x.flags ^ y.flags).contains(Flags::INVARIANT)
        && leading_srcs(shader, a) == leading_srcs(shader, b)
        && shader.srcs(a).iter().skip(2).eq(shader.srcs(b).iter().skip(2))
}

/// Makes `earlier` fit to stand for `value` too.
pub fn share_flags(shader: &mut Shader, earlier: Value, value: Value) {
    let flags = shader[earlier].flags.merge(shader[value].flags);
    if shader[earlier].flags != flags {
        shader[earlier].flags = flags;
    }
}

impl ValueTable {
    pub fn new(capacity: usize) -> Self {
        ValueTable {
            entries: Vec::with_capacity(capacity),
            buckets: vec![NO_ENTRY; (2 * capacity).next_power_of_two()],
        }
    }

    pub fn mark(&self) -> usize {
        self.entries.len()
    }

    /// Forgets everything entered since `mark`.
    pub fn leave(&mut self, mark: usize) {
        let mask = self.buckets.len() - 1;
        self.entries.drain(mark..).rev().for_each(|entry| self.buckets[entry.hash as usize & mask] = entry.older);
    }

    /// The newest entry that computes the same as `value`. If there is none, `value` is entered.
    #[inline(always)]
    pub fn find_or_insert(&mut self, shader: &Shader, value: Value) -> Option<Value> {
        let hash = hash(shader, value);
        let mut next = self.buckets[hash as usize & (self.buckets.len() - 1)];
        while let Some(entry) = self.entries.get(next as usize) {
            if entry.hash == hash && compute_the_same(shader, entry.value, value) {
                return Some(entry.value);
            }
            next = entry.older;
        }
        self.insert_hashed(value, hash);
        None
    }

    /// Enters `value`, which hides any entry that computes the same.
    pub fn insert(&mut self, shader: &Shader, value: Value) {
        self.insert_hashed(value, hash(shader, value));
    }

    #[inline]
    fn insert_hashed(&mut self, value: Value, hash: u32) {
        if self.entries.len() == self.buckets.len() {
            self.grow();
        }
        let bucket = hash as usize & (self.buckets.len() - 1);
        let older = std::mem::replace(&mut self.buckets[bucket], self.entries.len() as u32);
        self.entries.push(Entry { value, hash, older });
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, ValueTable::new(self.entries.len()));
        old.entries.into_iter().for_each(|entry| self.insert_hashed(entry.value, entry.hash));
    }
}
