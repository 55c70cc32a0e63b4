//! Keeps the listings of the few shaders that a change moves most, however many are compiled.

use crate::{Binary, Statistic};
use rdnac_fossil::Change;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// One shader's listing before and after a change.
#[derive(Clone)]
pub struct Example {
    /// The `Hash` statistic of each side.
    pub hashes: Change,
    pub before: String,
    pub after: String,
}

/// Collects examples, from any number of threads.
pub struct Examples {
    count: usize,
    /// By the instructions gained or lost, and then by hashes, so that the order of arrival does not matter.
    kept: Mutex<BTreeMap<[u64; 3], Example>>,
}

impl Examples {
    pub fn new(count: usize) -> Self {
        Self { count, kept: Mutex::default() }
    }

    pub fn offer(&self, before: &Binary, after: &Binary) {
        let [old, new] = [before, after].map(|binary| binary.statistics[Statistic::Hash]);
        if self.count == 0 || old == new {
            return;
        }
        let key = [before.statistics[Statistic::Instrs].abs_diff(after.statistics[Statistic::Instrs]), old, new];
        let mut kept = self.kept.lock().expect("nothing panics while it is held");
        if kept.len() < self.count || kept.keys().next() < Some(&key) {
            let hashes = Change { before: old.into(), after: new.into() };
            kept.insert(
                key,
                Example { hashes, before: before.listing().to_string(), after: after.listing().to_string() },
            );
        }
        if kept.len() > self.count {
            kept.pop_first();
        }
    }

    /// The largest move first.
    pub fn finish(self) -> Vec<Example> {
        self.kept.into_inner().expect("nothing panics while it is held").into_values().rev().collect()
    }
}
