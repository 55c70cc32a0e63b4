//! Finds accesses to one word whose order is not defined and would matter.

use rdnac_emulator::Atomic;
use rdnac_nir::interpreter::Stop;
use rustc_hash::FxHashMap;

/// Stands for several groups or several invocations.
const MANY: u32 = u32::MAX;

/// Who accesses a word, and after how many barriers.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Accessor {
    pub group: u32,
    pub barriers: u32,
    pub invocation: u32,
}

impl Accessor {
    fn is_unordered_with(self, later: Accessor) -> bool {
        self.group != later.group || self.barriers == later.barriers && self.invocation != later.invocation
    }

    /// One accessor that is unordered with whatever either of the two is.
    fn join(self, later: Accessor) -> Accessor {
        match self.is_unordered_with(later) {
            false => later,
            true if self.group != later.group => Accessor { group: MANY, ..later },
            true => Accessor { invocation: MANY, ..later },
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    /// Invocations may all write the same value.
    Write {
        changes: bool,
    },
    /// An atomic whose result is unused, and which commutes with others of its kind.
    Reduce(Atomic),
}

#[derive(Default)]
struct History {
    readers: Option<Accessor>,
    writers: Option<Accessor>,
    reducers: Option<Accessor>,
    reduction: Option<Atomic>,
}

#[derive(Default)]
pub(super) struct Races(FxHashMap<u64, History>);

impl Races {
    pub fn record(&mut self, address: u64, access: Access, who: Accessor) -> Result<(), Stop> {
        let history = self.0.entry(address).or_default();
        let [read, written, reduced] = [history.readers, history.writers, history.reducers]
            .map(|earlier| earlier.is_some_and(|earlier| earlier.is_unordered_with(who)));
        let (races, accessors) = match access {
            Access::Read => (written || reduced, &mut history.readers),
            Access::Write { changes } => (read || reduced || written && changes, &mut history.writers),
            Access::Reduce(atomic) => {
                let is_mixed = history.reduction.replace(atomic) != Some(atomic);
                (read || written || reduced && is_mixed, &mut history.reducers)
            }
        };
        *accessors = Some(accessors.map_or(who, |earlier| earlier.join(who)));
        if races { Err(Stop::Race) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORE: Access = Access::Write { changes: true };

    fn races(accesses: &[(Access, [u32; 3])]) -> bool {
        let mut races = Races::default();
        let mut record = |&(access, [group, barriers, invocation]): &(Access, [u32; 3])| {
            races.record(0, access, Accessor { group, barriers, invocation })
        };
        accesses.iter().any(|access| record(access).is_err())
    }

    #[test]
    fn a_barrier_orders_only_its_own_workgroup() {
        assert!(races(&[(STORE, [0, 0, 0]), (Access::Read, [0, 0, 1])]));
        assert!(!races(&[(STORE, [0, 0, 0]), (Access::Read, [0, 1, 1])]));
        assert!(races(&[(STORE, [0, 0, 0]), (Access::Read, [1, 1, 0])]));
    }

    #[test]
    fn a_write_races_with_any_of_several_readers() {
        assert!(races(&[(Access::Read, [0, 0, 0]), (Access::Read, [0, 0, 1]), (STORE, [0, 0, 1])]));
        assert!(!races(&[(Access::Read, [0, 0, 1]), (STORE, [0, 0, 1])]));
    }

    #[test]
    fn accesses_that_commute_do_not_race() {
        let (add, or) = (Access::Reduce(Atomic::Add), Access::Reduce(Atomic::Or));
        assert!(!races(&[(STORE, [0, 0, 0]), (Access::Write { changes: false }, [1, 0, 0])]));
        assert!(!races(&[(add, [0, 0, 0]), (add, [1, 0, 1])]));
        assert!(races(&[(add, [0, 0, 0]), (or, [0, 0, 1])]));
    }
}
