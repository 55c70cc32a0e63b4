//! Where each temp holds something that may still be read.
//!
//! Each block has a position for its entry and one for each instruction. A temp is live *at* a position if it must
//! keep its register after that instruction, so a result may share a register with a source that dies there.
//! A temp that crosses blocks is traced backward from its uses, which costs no more than its ranges are long.

use crate::mir::{Bank, Life, Program, Temp};
use cranelift_entity::EntityRef;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Range {
    pub start: u32,
    pub end: u32,
}

/// A number of live registers.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Demand {
    pub sgprs: u32,
    pub vgprs: u32,
}

impl Demand {
    pub fn of(self, bank: Bank) -> u32 {
        if bank == Bank::Vector { self.vgprs } else { self.sgprs }
    }
}

pub struct Liveness {
    /// Each block's entry position, and then the end.
    pub block_starts: Vec<u32>,
    /// All temps' ranges, sorted and disjoint within each temp, and where each temp's are.
    ranges: Vec<Range>,
    spans: Vec<(u32, u32)>,
    /// At each position.
    pub demand: Vec<Demand>,
}

#[derive(Clone, Copy)]
struct Access {
    temp: Temp,
    block: u32,
    /// For a write, its position. For a read, the position up to which it needs the value, exclusive.
    at: u32,
    is_write: bool,
}

/// What one walk over the program tells of a temp.
#[derive(Clone, Copy)]
struct Extent {
    first_write: u32,
    end: u32,
    block: u32,
    is_local: bool,
}

impl Liveness {
    pub fn new(program: &Program) -> Liveness {
        let mut block_starts = vec![0];
        program
            .blocks
            .iter()
            .for_each(|block| block_starts.push(block_starts[block_starts.len() - 1] + 1 + block.insts.len() as u32));
        let end = block_starts[program.blocks.len()];

        let mut extents =
            vec![Extent { first_write: u32::MAX, end: 0, block: u32::MAX, is_local: true }; program.temps.len()];
        for_each_access(program, &block_starts, |Access { temp, block, at, is_write }| {
            let extent = &mut extents[temp.index()];
            if is_write && extent.first_write == u32::MAX {
                (extent.first_write, extent.block) = (at, block);
            }
            // A word of a vector that is never written holds nothing, but must have a register while it is read.
            extent.is_local &= extent.block == block;
            extent.end = extent.end.max(at + u32::from(is_write));
        });
        let mut accesses = vec![];
        for_each_access(program, &block_starts, |access| {
            accesses.extend((!extents[access.temp.index()].is_local).then_some(access))
        });
        accesses.sort_by_key(|access| access.temp);

        let mut liveness = Liveness {
            block_starts,
            ranges: Vec::with_capacity(2 * extents.len()),
            spans: vec![(0, 0); extents.len()],
            demand: vec![],
        };
        let mut tracer = Tracer {
            program,
            last_write: vec![(u32::MAX, 0); program.blocks.len()],
            live_out: vec![u32::MAX; program.blocks.len()],
            found: vec![],
            pending: vec![],
        };
        let mut traced = accesses.chunk_by(|a, b| a.temp == b.temp);
        for ((temp, info), extent) in program.temps.iter().zip(&extents).filter(|(_, extent)| extent.end > 0) {
            let first = liveness.ranges.len() as u32;
            let accesses =
                if extent.is_local { &[] } else { traced.next().expect("a temp that crosses blocks has accesses") };
            if info.life == Life::Forever {
                liveness.ranges.push(Range { start: 0, end });
            } else if extent.is_local {
                liveness.ranges.push(Range { start: extent.first_write, end: extent.end });
            } else {
                tracer.trace(accesses, info.bank, extent.first_write, &liveness.block_starts, &mut liveness.ranges);
            }
            liveness.spans[temp.index()] = (first, liveness.ranges.len() as u32);
        }
        liveness.count_demand(program, end as usize);
        liveness
    }

    fn count_demand(&mut self, program: &Program, positions: usize) {
        let mut changes = vec![[0i32; 2]; positions + 1];
        for (temp, info) in program.temps.iter() {
            for range in self.ranges_of(temp) {
                changes[range.start as usize][info.bank as usize] += 1;
                changes[range.end as usize][info.bank as usize] -= 1;
            }
        }
        let mut live = [0; 2];
        let accumulate = |change: &[i32; 2]| {
            live = [live[0] + change[0], live[1] + change[1]];
            Demand { sgprs: live[Bank::Scalar as usize] as u32, vgprs: live[Bank::Vector as usize] as u32 }
        };
        self.demand = changes.iter().map(accumulate).collect();
    }

    #[inline]
    pub fn ranges_of(&self, temp: Temp) -> &[Range] {
        let (first, end) = self.spans[temp.index()];
        &self.ranges[first as usize..end as usize]
    }

    #[inline]
    pub fn is_live_at(&self, temp: Temp, position: u32) -> bool {
        let ranges = self.ranges_of(temp);
        ranges.get(ranges.partition_point(|range| range.end <= position)).is_some_and(|range| range.start <= position)
    }

    pub fn peak(&self) -> Demand {
        self.demand.iter().fold(Demand::default(), |peak, here| Demand {
            sgprs: peak.sgprs.max(here.sgprs),
            vgprs: peak.vgprs.max(here.vgprs),
        })
    }
}

#[inline]
fn for_each_access(program: &Program, block_starts: &[u32], mut visit: impl FnMut(Access)) {
    for (block, contents) in (0..).zip(&program.blocks) {
        for (at, inst) in (block_starts[block as usize] + 1..).zip(&contents.insts) {
            inst.for_each_use(|temp| {
                visit(Access { temp, block, at: at + u32::from(inst.early_clobber), is_write: false })
            });
            inst.for_each_def(|temp| visit(Access { temp, block, at, is_write: true }));
        }
    }
}

struct Tracer<'a> {
    program: &'a Program,
    /// For each block: a temp, and the position of its last write there.
    last_write: Vec<(u32, u32)>,
    /// For each block: the last temp that was found to be live at its end.
    live_out: Vec<u32>,
    found: Vec<Range>,
    pending: Vec<u32>,
}

impl Tracer<'_> {
    fn trace(
        &mut self,
        accesses: &[Access],
        bank: Bank,
        first_write: u32,
        block_starts: &[u32],
        ranges: &mut Vec<Range>,
    ) {
        let stamp = accesses[0].temp.as_u32();
        let preds = |block: u32| {
            let block = &self.program.blocks[block as usize];
            if bank == Bank::Vector { &block.logical_preds } else { &block.linear_preds }
        };
        for &Access { block, at, is_write, .. } in accesses {
            let last_write = &mut self.last_write[block as usize];
            let start = match *last_write {
                _ if is_write => {
                    *last_write = (stamp, at);
                    at
                }
                (written, position) if written == stamp => position,
                _ if first_write == u32::MAX => at - 1,
                _ => {
                    self.pending.extend(preds(block));
                    block_starts[block as usize]
                }
            };
            self.found.push(Range { start, end: at + u32::from(is_write) });
        }
        while let Some(block) = self.pending.pop() {
            let (start, end) = (block_starts[block as usize], block_starts[block as usize + 1]);
            // A path that skips every write carries nothing that matters.
            if end <= first_write || std::mem::replace(&mut self.live_out[block as usize], stamp) == stamp {
                continue;
            }
            match self.last_write[block as usize] {
                (written, position) if written == stamp => self.found.push(Range { start: position, end }),
                _ => {
                    self.found.push(Range { start, end });
                    self.pending.extend(preds(block));
                }
            }
        }
        self.found.sort_unstable_by_key(|range| range.start);
        let first = ranges.len();
        for range in self.found.drain(..) {
            match ranges[first..].last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => ranges.push(range),
            }
        }
    }
}
