//! Which registers of one bank are taken at each position.

use crate::liveness::Range;
use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct RegSet([u128; 2]);

impl RegSet {
    /// The registers below `end`.
    pub fn below(end: usize) -> RegSet {
        let ones = |count: usize| u128::MAX.checked_shl(count as u32).map_or(u128::MAX, |above| !above);
        RegSet([ones(end), ones(end.saturating_sub(128))])
    }

    /// The registers that are `remainder` more than a multiple of `step`, which is 1, 2 or 4.
    pub fn every(step: usize, remainder: usize) -> RegSet {
        RegSet([[u128::MAX, u128::MAX / 3, u128::MAX / 15][step / 2] << remainder; 2])
    }

    pub fn only(register: usize) -> RegSet {
        let mut set = RegSet::default();
        set.0[register / 128] = 1 << (register % 128);
        set
    }

    pub fn contains(self, register: usize) -> bool {
        self.0.get(register / 128).is_some_and(|half| half >> (register % 128) & 1 != 0)
    }

    pub fn lowest(self) -> Option<usize> {
        (0..2).find(|&half| self.0[half] != 0).map(|half| 128 * half + self.0[half].trailing_zeros() as usize)
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            self.lowest().inspect(|register| self.0[register / 128] &= self.0[register / 128] - 1)
        })
    }

    #[inline]
    pub fn shifted_down(self, by: u8) -> RegSet {
        if by == 0 { self } else { RegSet([self.0[0] >> by | self.0[1] << (128 - by), self.0[1] >> by]) }
    }
}

impl BitOr for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: RegSet) -> RegSet {
        RegSet([self.0[0] | other.0[0], self.0[1] | other.0[1]])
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

    fn bitand(self, other: RegSet) -> RegSet {
        RegSet([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl Not for RegSet {
    type Output = RegSet;

    fn not(self) -> RegSet {
        RegSet([!self.0[0], !self.0[1]])
    }
}

/// Positions are summarized in chunks, so that a long range costs little.
const CHUNK: usize = 16;

#[derive(Clone, Copy, Default)]
struct Chunk {
    somewhere: RegSet,
    throughout: RegSet,
}

pub struct Occupancy {
    positions: Vec<RegSet>,
    chunks: Vec<Chunk>,
}

/// The chunks that a range touches, each with the positions that it covers there unless it covers them all.
#[inline]
fn pieces(range: Range) -> impl Iterator<Item = (usize, Option<std::ops::Range<usize>>)> {
    let (start, end) = (range.start as usize, range.end as usize);
    (start / CHUNK..end.div_ceil(CHUNK)).map(move |chunk| {
        let part = start.max(chunk * CHUNK)..end.min((chunk + 1) * CHUNK);
        (chunk, (part.len() < CHUNK).then_some(part))
    })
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
        pieces(range).fold(RegSet::default(), |taken, (chunk, part)| match part {
            Some(part) => {
                self.positions[part].iter().fold(taken | self.chunks[chunk].throughout, |taken, &here| taken | here)
            }
            None => taken | self.chunks[chunk].somewhere,
        })
    }

    #[inline]
    pub fn take(&mut self, range: Range, register: usize) {
        let register = RegSet::only(register);
        for (chunk, part) in pieces(range) {
            self.chunks[chunk].somewhere |= register;
            match part {
                Some(part) => self.positions[part].iter_mut().for_each(|here| *here |= register),
                None => self.chunks[chunk].throughout |= register,
            }
        }
    }
}
