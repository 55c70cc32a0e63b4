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

#[derive(Clone, Copy, Default)]
struct Chunk {
    somewhere: RegSet,
    throughout: RegSet,
}

pub struct Occupancy {
    positions: Vec<RegSet>,
    chunks: Vec<Chunk>,
}

/// The positions before a range's whole chunks, those chunks, and the positions after them.
#[inline]
fn split(range: Range) -> [std::ops::Range<usize>; 3] {
    let (start, end) = (range.start as usize, range.end as usize);
    match (start.div_ceil(CHUNK), end / CHUNK) {
        (first, last) if first < last => [start..first * CHUNK, first..last, last * CHUNK..end],
        _ => [start..end, 0..0, 0..0],
    }
}

impl Occupancy {
    pub fn new(positions: usize) -> Occupancy {
        Occupancy {
            positions: vec![RegSet::default(); positions],
            chunks: vec![Chunk::default(); positions.div_ceil(CHUNK)],
        }
    }

    #[inline]
    pub fn during(&self, range: Range) -> RegSet {
        let [head, whole, tail] = split(range);
        let mut taken = self.chunks[range.start as usize / CHUNK].throughout
            | self.chunks[(range.end as usize - 1) / CHUNK].throughout;
        self.positions[head].iter().for_each(|&here| taken |= here);
        self.chunks[whole].iter().for_each(|chunk| taken |= chunk.somewhere);
        self.positions[tail].iter().for_each(|&here| taken |= here);
        taken
    }

    #[inline]
    pub fn take(&mut self, range: Range, register: usize) {
        let ([head, whole, tail], word, bit) = (split(range), register / 64 % 4, 1 << (register % 64));
        self.chunks[range.start as usize / CHUNK].somewhere.0[word] |= bit;
        self.chunks[(range.end as usize - 1) / CHUNK].somewhere.0[word] |= bit;
        self.positions[head].iter_mut().for_each(|here| here.0[word] |= bit);
        for chunk in &mut self.chunks[whole] {
            chunk.somewhere.0[word] |= bit;
            chunk.throughout.0[word] |= bit;
        }
        self.positions[tail].iter_mut().for_each(|here| here.0[word] |= bit);
    }
}
