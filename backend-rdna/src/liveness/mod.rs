//! Where each temp holds something that may still be read.
//!
//! Each block has a position for its entry and one for each instruction. A temp is live *at* a position if it must
//! keep its register after that instruction, so a result may share a register with a source that dies there.

mod trace;

use crate::mir::{Bank, Life, Operand, Program, Temp};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use trace::Tracer;

/// After this many instructions, a scalar load has arrived.
const MAX_HOLD: u32 = 32;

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

/// A part of one block in which a temp is live: from a write or from the block's entry, to the last read of that.
#[derive(Clone, Copy)]
struct Piece {
    range: Range,
    block: u32,
    is_write: bool,
    /// The temp's piece before this one.
    earlier: u32,
}

const NO_PIECE: u32 = u32::MAX;
const NO_BLOCK: u32 = u32::MAX;

/// Each temp's last piece, and all the earlier ones.
fn pieces(program: &Program, block_starts: &[u32]) -> (Vec<Piece>, Vec<Piece>) {
    let nothing = Piece { range: Range { start: 0, end: 0 }, block: NO_BLOCK, is_write: false, earlier: NO_PIECE };
    let (mut last, mut all_earlier) = (vec![nothing; program.temps.len()], Vec::with_capacity(program.temps.len()));
    let mut follow = |piece: &mut Piece, range: Range, block: u32, is_write: bool| {
        let earlier = if piece.block == NO_BLOCK {
            NO_PIECE
        } else {
            all_earlier.push(*piece);
            all_earlier.len() as u32 - 1
        };
        *piece = Piece { range, block, is_write, earlier };
    };
    for ((block, contents), &entry) in (0..).zip(&program.blocks).zip(block_starts) {
        for (at, inst) in (entry + 1..).zip(&contents.insts) {
            let end = at + u32::from(inst.early_clobber);
            inst.for_each_use(|temp| match &mut last[temp.index()] {
                piece if piece.block == block => piece.range.end = end,
                piece => follow(piece, Range { start: entry, end }, block, false),
            });
            inst.for_each_def(|temp| follow(&mut last[temp.index()], Range { start: at, end: at + 1 }, block, true));
        }
    }
    (last, all_earlier)
}

impl Liveness {
    pub fn new(program: &Program) -> Liveness {
        let mut block_starts = Vec::with_capacity(program.blocks.len() + 1);
        block_starts.push(0);
        program
            .blocks
            .iter()
            .for_each(|block| block_starts.push(block_starts[block_starts.len() - 1] + 1 + block.insts.len() as u32));
        let end = block_starts[program.blocks.len()];

        let (last_pieces, earlier_pieces) = pieces(program, &block_starts);
        let (mut ranges, mut spans) =
            (Vec::with_capacity(last_pieces.len() + earlier_pieces.len()), Vec::with_capacity(last_pieces.len()));
        let mut changes = vec![[0i32; 2]; end as usize + 1];
        let mut tracer = Tracer::new(program, &block_starts);
        for (info, last) in program.temps.values().zip(&last_pieces) {
            let first = ranges.len();
            match *last {
                Piece { block: NO_BLOCK, .. } => {}
                _ if info.life == Life::Forever => ranges.push(Range { start: 0, end }),
                Piece { range, is_write: true, earlier: NO_PIECE, .. } => ranges.push(range),
                _ => tracer.trace(
                    std::iter::successors(Some(last), |piece| earlier_pieces.get(piece.earlier as usize)),
                    info.bank,
                    &mut ranges,
                ),
            }
            for range in &ranges[first..] {
                changes[range.start as usize][info.bank as usize] += 1;
                changes[range.end as usize][info.bank as usize] -= 1;
            }
            spans.push((first as u32, ranges.len() as u32));
        }
        let mut live = [0; 2];
        let accumulate = |change: [i32; 2]| {
            live = [live[0] + change[0], live[1] + change[1]];
            Demand { sgprs: live[Bank::Scalar as usize] as u32, vgprs: live[Bank::Vector as usize] as u32 }
        };
        Liveness { demand: changes.into_iter().map(accumulate).collect(), block_starts, ranges, spans }
    }

    /// A scalar load writes even the words that nothing reads, so using their registers sooner would have to wait for
    /// it. This keeps them until the first of their neighbours is done with.
    pub fn hold_unread_words(&mut self, program: &Program) {
        for (first, info) in program
            .temps
            .iter()
            .filter(|(_, info)| info.offset == 0 && info.group_size > 2 && info.bank == Bank::Scalar)
        {
            let words = Operand::Temps(first, info.group_size).temps();
            let spans = words.map(|temp| self.spans[temp.index()]).filter(|(first, end)| first + 1 == *end);
            let ranges: SmallVec<[usize; 16]> = spans.map(|(first, _)| first as usize).collect();
            let is_unread = |range: Range| range.end == range.start + 1;
            let Some(until) =
                ranges.iter().map(|&i| self.ranges[i]).filter(|&range| !is_unread(range)).map(|range| range.end).min()
            else {
                continue;
            };
            for index in ranges {
                let range = &mut self.ranges[index];
                if is_unread(*range) {
                    range.end = until.clamp(range.end, range.end + MAX_HOLD);
                }
            }
        }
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
