//! Follows a temp that crosses blocks backward from its reads to its writes.
//!
//! Whole constructs that do not write it are passed in one step, so the cost does not grow with their number.

use super::{Piece, Range};
use crate::mir::{Bank, Block, Program};

/// A loop of this many blocks is not traced through. Its arms that break out then hold a few registers needlessly.
const LARGE_LOOP: u32 = 256;

fn preds(block: &Block, bank: Bank) -> &[u32] {
    if bank == Bank::Vector { &block.logical_preds } else { &block.linear_preds }
}

/// A block's place in a forest. What is live on entry to a block is live all the way from its parent's end, unless it
/// is written in between. A root is a loop's header, or the start of an arm that another arm is in the way of.
#[derive(Clone, Copy)]
struct Shortcut {
    parent: u32,
    /// A more distant ancestor, chosen so that any can be reached in logarithmic time.
    jump: u32,
    depth: u32,
}

fn shortcuts(blocks: &[Block], bank: Bank) -> Vec<Shortcut> {
    let mut shortcuts: Vec<Shortcut> = Vec::with_capacity(blocks.len());
    // For each block: its immediate dominator, and the last block of the innermost loop around it.
    let (mut places, mut loop_ends) = (Vec::<(u32, u32)>::with_capacity(blocks.len()), vec![]);
    for (index, block) in (0..).zip(blocks) {
        let preds = preds(block, bank);
        while loop_ends.pop_if(|end| *end < index).is_some() {}
        let latch = preds.iter().copied().filter(|&pred| pred >= index).max();
        loop_ends.extend(latch);
        let common = |mut a: u32, mut b: u32| {
            while a != b {
                (a, b) = (places[a.max(b) as usize].0, a.min(b));
            }
            a
        };
        // Neighbours meet soon, however many there are, and the earliest meeting is that of all.
        let forward = || preds.iter().copied().filter(|&pred| pred < index);
        let dominator = forward().zip(forward().skip(1)).map(|(a, b)| common(a, b)).chain(forward().take(1)).min();
        places.push((dominator.unwrap_or(0), loop_ends.last().copied().unwrap_or(u32::MAX)));
        let is_parent = |&parent: &u32| {
            latch.is_none() && (preds.len() > 1 || parent + 1 == index) && index <= places[parent as usize].1
        };
        shortcuts.push(dominator.filter(is_parent).map_or(
            Shortcut { parent: index, jump: index, depth: 0 },
            |parent| {
                let near = shortcuts[parent as usize];
                let far = shortcuts[near.jump as usize];
                let is_even = near.depth - far.depth == far.depth - shortcuts[far.jump as usize].depth;
                Shortcut { parent, jump: if is_even { far.jump } else { parent }, depth: near.depth + 1 }
            },
        ));
    }
    shortcuts
}

/// The first and last block of the innermost large loop around each block.
fn large_loops(blocks: &[Block]) -> Vec<Option<(u32, u32)>> {
    let mut open: Vec<(u32, u32)> = vec![];
    let innermost = |(index, block): (u32, &Block)| {
        while open.pop_if(|(_, latch)| *latch < index).is_some() {}
        let latch = block.logical_preds.iter().copied().max().filter(|&latch| latch >= index + LARGE_LOOP);
        open.extend(latch.map(|latch| (index, latch)));
        open.last().copied()
    };
    if blocks.len() > LARGE_LOOP as usize { (0..).zip(blocks).map(innermost).collect() } else { vec![] }
}

pub struct Tracer<'a> {
    blocks: &'a [Block],
    block_starts: &'a [u32],
    shortcuts: [Vec<Shortcut>; 2],
    large_loops: Vec<Option<(u32, u32)>>,
    /// For each block, the last trace in which its end was live.
    live_out: Vec<u32>,
    traces: u32,
    /// The block and position of each write, last first.
    writes: Vec<(u32, u32)>,
    /// Blocks that the temp is live on entry to.
    pending: Vec<u32>,
    found: Vec<Range>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program, block_starts: &'a [u32]) -> Self {
        let blocks = &program.blocks[..];
        let shortcuts = [Bank::Scalar, Bank::Vector].map(|bank| shortcuts(blocks, bank));
        Tracer {
            blocks,
            block_starts,
            shortcuts,
            large_loops: large_loops(blocks),
            live_out: vec![0; blocks.len()],
            traces: 0,
            writes: vec![],
            pending: vec![],
            found: vec![],
        }
    }

    /// Appends the ranges of a temp whose pieces are given last first.
    pub fn trace(&mut self, pieces: impl Iterator<Item = &'a Piece>, bank: Bank, ranges: &mut Vec<Range>) {
        self.traces += 1;
        self.writes.clear();
        for piece in pieces {
            self.found.push(piece.range);
            if piece.is_write {
                self.writes.push((piece.block, piece.range.start))
            } else {
                self.pending.push(piece.block)
            }
        }
        // A word of a vector that is never written holds nothing, but must have a register while it is read.
        if self.writes.is_empty() {
            self.pending.clear();
            self.found.iter_mut().for_each(|range| range.start = range.end - 1);
        }
        let mut passed_loop = 0..0;
        while let Some(block) = self.pending.pop() {
            if passed_loop.contains(&block) {
                continue;
            }
            if let Some((header, latch)) = self.unwritten_loop(block) {
                passed_loop = header..latch + 1;
                self.found.push(Range {
                    start: self.block_starts[header as usize],
                    end: self.block_starts[latch as usize + 1],
                });
                let entries = preds(&self.blocks[header as usize], bank).iter().filter(|&&pred| pred < header);
                entries.for_each(|&pred| self.live_at_end(pred, pred + 1));
                continue;
            }
            let last_write = self.writes.get(self.writes.partition_point(|&(written, _)| written >= block));
            let ancestor = last_write.map_or(block, |&(written, _)| self.ancestor(bank, block, written));
            if ancestor == block {
                preds(&self.blocks[block as usize], bank).iter().for_each(|&pred| self.live_at_end(pred, pred + 1));
            } else {
                self.live_at_end(ancestor, block);
            }
        }

        self.found.reverse();
        self.found.sort_unstable_by_key(|range| range.start);
        let first = ranges.len();
        for range in self.found.drain(..) {
            match ranges[first..].last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
    }

    /// The outermost large loop around a block that does not write the temp.
    #[inline]
    fn unwritten_loop(&self, block: u32) -> Option<(u32, u32)> {
        let around = |block: u32| *self.large_loops.get(block as usize)?;
        let is_unwritten = |&(header, latch): &(u32, u32)| {
            let last_write = self.writes.get(self.writes.partition_point(|&(written, _)| written > latch));
            last_write.is_some_and(|&(written, _)| written < header)
        };
        std::iter::successors(around(block), |&(header, _)| around(header - 1)).take_while(is_unwritten).last()
    }

    /// The most distant ancestor that is not before `floor`.
    fn ancestor(&self, bank: Bank, mut block: u32, floor: u32) -> u32 {
        loop {
            let Shortcut { parent, jump, depth } = self.shortcuts[bank as usize][block as usize];
            if depth == 0 || parent < floor {
                return block;
            }
            block = if jump >= floor { jump } else { parent };
        }
    }

    /// The temp is live from the end of `block` to the start of the block `until`.
    fn live_at_end(&mut self, block: u32, until: u32) {
        // A path that skips every write carries nothing that matters.
        let Some(&(written, position)) = self.writes.get(self.writes.partition_point(|&(written, _)| written > block))
        else {
            return;
        };
        let start = if written == block { position } else { self.block_starts[block as usize] };
        let end = self.block_starts[until as usize];
        match self.found.last_mut() {
            Some(last) if last.start <= end && start <= last.end => {
                *last = Range { start: start.min(last.start), end: end.max(last.end) }
            }
            _ => self.found.push(Range { start, end }),
        }
        if std::mem::replace(&mut self.live_out[block as usize], self.traces) != self.traces && written != block {
            self.pending.push(block);
        }
    }
}
