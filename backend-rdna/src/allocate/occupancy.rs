//! Which registers of one bank are taken at each position.

use crate::liveness::Range;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct RegSet([u64; 4]);

impl RegSet {
    /// The registers below `end`.
    #[inline]
    pub fn below(end: usize) -> RegSet {
        static SETS: [RegSet; 257] = {
            let (mut sets, mut last) = ([RegSet([0; 4]); 257], 0);
            while last < 256 {
                sets[last + 1] = sets[last];
                sets[last + 1].0[last / 64] |= 1 << (last % 64);
                last += 1;
            }
            sets
        };
        SETS[end.min(256)]
    }

    /// The registers that are `remainder` more than a multiple of `step`, which is 1, 2 or 4.
    #[inline]
    pub fn every(step: usize, remainder: usize) -> RegSet {
        RegSet([[u64::MAX, u64::MAX / 3, u64::MAX / 15][step / 2] << remainder; 4])
    }

    #[inline]
    pub fn contains(self, register: usize) -> bool {
        self.0.get(register / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    #[inline]
    pub fn lowest(self) -> Option<usize> {
        (0..4).find(|&word| self.0[word] != 0).map(|word| 64 * word + self.0[word].trailing_zeros() as usize)
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || self.lowest().inspect(|register| self.0[register / 64] &= self.0[register / 64] - 1))
    }

    #[inline]
    pub fn shifted_down(self, by: u8) -> RegSet {
        let above = |word: usize| self.0.get(word + 1).map_or(0, |next| next << (64 - by));
        if by == 0 { self } else { RegSet(std::array::from_fn(|word| self.0[word] >> by | above(word))) }
    }
}

impl BitOr for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;
    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for RegSet {
    type Output = RegSet;
    #[inline]
    fn not(self) -> RegSet {
        RegSet(self.0.map(|word| !word))
    }
}

/// Positions are summarized in chunks, so that a long range costs little.
const CHUNK: usize = 8;

/// For 64 registers, of which most shaders need no more.
struct Plane {
    positions: Vec<[u64; CHUNK]>,
    chunks: Vec<Chunk>,
}

#[derive(Clone, Copy, Default)]
struct Chunk {
    somewhere: u64,
    /// These are left out of the chunk's positions.
    throughout: u64,
}

pub struct Occupancy {
    planes: Vec<Plane>,
    chunks: usize,
}

/// A range's first and last chunk, which may be the same, each with ones at the positions that it covers there.
/// Working on all of a chunk's positions takes less time than a loop of unpredictable length.
#[inline(always)]
fn ends(Range { start, end }: Range) -> [(usize, [u64; CHUNK]); 2] {
    static RAMP: [[u64; CHUNK]; 2] = [[0; CHUNK], [u64::MAX; CHUNK]];
    let end_at = |chunk: usize| {
        let from = |position: u32| {
            &RAMP.as_flattened()[CHUNK - (position as usize).saturating_sub(chunk * CHUNK).min(CHUNK)..][..CHUNK]
        };
        let (started, ended) = (from(start), from(end));
        (chunk, std::array::from_fn(|i| started[i] & !ended[i]))
    };
    [end_at(start as usize / CHUNK), end_at((end as usize - 1) / CHUNK)]
}

impl Occupancy {
    pub fn new(positions: usize) -> Occupancy {
        Occupancy { planes: vec![], chunks: positions.div_ceil(CHUNK) }
    }

    #[inline(always)]
    pub fn during(&self, range: Range) -> RegSet {
        let ends @ [(first, _), (last, _)] = ends(range);
        let in_plane = |plane: &Plane| {
            let mut taken =
                plane.chunks.get(first + 1..last).into_iter().flatten().fold(0, |all, chunk| all | chunk.somewhere);
            for (chunk, covered) in &ends {
                let positions = plane.positions[*chunk].iter().zip(covered);
                taken |= positions.fold(plane.chunks[*chunk].throughout, |all, (here, covered)| all | here & covered);
            }
            taken
        };
        let word = |word: usize| self.planes.get(word).map_or(0, in_plane);
        RegSet([word(0), word(1), word(2), word(3)])
    }

    #[inline]
    pub fn take(&mut self, range: Range, register: usize) {
        while self.planes.len() <= register / 64 {
            self.planes
                .push(Plane { positions: vec![[0; CHUNK]; self.chunks], chunks: vec![Chunk::default(); self.chunks] });
        }
        let (plane, bit) = (&mut self.planes[register / 64], 1 << (register % 64));
        let ends @ [(first, _), (last, _)] = ends(range);
        for (chunk, covered) in &ends {
            plane.chunks[*chunk].somewhere |= bit;
            plane.positions[*chunk].iter_mut().zip(covered).for_each(|(here, covered)| *here |= bit & covered);
        }
        for chunk in plane.chunks.get_mut(first + 1..last).into_iter().flatten() {
            *chunk = Chunk { somewhere: chunk.somewhere | bit, throughout: chunk.throughout | bit };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const POSITIONS: u32 = 70;

    fn range() -> impl Strategy<Value = Range> {
        (0..POSITIONS, 0..POSITIONS).prop_map(|(a, b)| Range { start: a.min(b), end: a.max(b) + 1 })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_register_is_taken_wherever_ranges_overlap(taken in prop::collection::vec((range(), 0..256usize), 0..20), asked in range()) {
            let mut occupancy = Occupancy::new(POSITIONS as usize);
            taken.iter().for_each(|&(range, register)| occupancy.take(range, register));
            let overlapping = taken.iter().filter(|(range, _)| range.start < asked.end && asked.start < range.end);
            let expected: std::collections::BTreeSet<usize> = overlapping.map(|&(_, register)| register).collect();
            prop_assert_eq!(Vec::from_iter(occupancy.during(asked).iter()), Vec::from_iter(expected));
        }
    }
}
