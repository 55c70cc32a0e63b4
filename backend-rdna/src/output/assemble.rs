//! Places the blocks, resolves branches, and encodes.

use super::Binary;
use crate::machine::{Block, Code, Line};
use crate::mir::Role;
use crate::{Fusions, Launch};
use rdnac_isa::{Instruction, Opcode, Operand, encode};
use rdnac_nir::Shader;

/// Words in a line of the instruction cache.
const CACHE_LINE: usize = 16;
pub const CODE_END: u32 = 0xbf9f_0000;
/// The prefetcher reads up to three 128-byte lines past the one that holds the last instruction.
const PREFETCH_LINE: usize = 32;
/// How far a branch reaches, less room for the islands that may be added on the way.
const REACH: usize = 24_000;

pub fn assemble(mut code: Code, shader: &Shader, launch: Launch, fusions: Fusions) -> Binary {
    let mut encoded = Encoded::new(&code);
    if !encoded.reaches_all_targets(&code) {
        add_islands(&mut code);
        encoded = Encoded::new(&code);
    }
    let code_words = encoded.code_words();
    let data_start = code_words.next_multiple_of(PREFETCH_LINE) + 3 * PREFETCH_LINE;
    let Encoded { unpadded, sizes, starts, padding, references } = encoded;
    let mut words = Vec::with_capacity(data_start + shader.constant_data.len().div_ceil(4));
    let mut rest = &unpadded[..];
    for (size, &nops) in sizes.into_iter().zip(&padding) {
        (0..nops).for_each(|_| encode(&Instruction::immediate(Opcode::s_nop, 0), &mut words));
        words.extend(rest.split_off(..size).expect("the blocks add up"));
    }
    let (mut after_getpc, mut resolved) = (0, vec![]);
    for (block, index, offset) in references {
        let (line, at) = (&mut code.blocks[block].lines[index], starts[block] + offset);
        if line.opcode().is_branch() {
            line.instruction.mods.imm =
                distance(at, starts[line.target as usize]).expect("islands keep every branch in reach") as u16;
        } else if line.opcode() == Opcode::s_getpc_b64 {
            after_getpc = at + 1;
        } else {
            line.instruction.srcs[1] = Operand::Const(4 * (data_start - after_getpc) as u32);
        }
        resolved.clear();
        encode(&line.instruction, &mut resolved);
        words[at..][..resolved.len()].copy_from_slice(&resolved);
    }
    words.resize(data_start, CODE_END);
    words.extend(
        shader
            .constant_data
            .chunks(4)
            .map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))),
    );
    Binary {
        words,
        code_words,
        data_start,
        launch,
        statistics: Default::default(),
        fusions,
        annotations: None,
        code,
        padding,
    }
}

/// A branch counts words from the next instruction.
fn distance(branch: usize, target: usize) -> Option<i16> {
    (target as isize - branch as isize - 1).try_into().ok()
}

/// The blocks' words and places, before distances are filled in.
struct Encoded {
    unpadded: Vec<u32>,
    sizes: Vec<usize>,
    /// Where each block starts, and then the end.
    starts: Vec<usize>,
    /// Before each block.
    padding: Vec<u8>,
    /// The lines that concern a distance: their block, their index there, and their offset in words.
    references: Vec<(usize, usize, usize)>,
}

impl Encoded {
    fn new(code: &Code) -> Encoded {
        let lines: usize = code.blocks.iter().map(|block| block.lines.len()).sum();
        let (mut unpadded, mut sizes, mut references) =
            (Vec::with_capacity(2 * lines), Vec::with_capacity(code.blocks.len()), vec![]);
        for (block, Block { lines, .. }) in code.blocks.iter().enumerate() {
            let start = unpadded.len();
            for (index, line) in lines.iter().enumerate() {
                if line.opcode().is_branch()
                    || line.opcode() == Opcode::s_getpc_b64
                    || line.role == Role::ConstantDataAddress
                {
                    references.push((block, index, unpadded.len() - start));
                }
                debug_assert_eq!(line.instruction.check(), Ok(()), "{:?}", line.instruction);
                encode(&line.instruction, &mut unpadded);
            }
            sizes.push(unpadded.len() - start);
        }
        let (starts, padding) = place(code, &sizes);
        Encoded { unpadded, sizes, starts, padding, references }
    }

    fn reaches_all_targets(&self, code: &Code) -> bool {
        self.references.iter().all(|&(block, index, offset)| {
            let line = &code.blocks[block].lines[index];
            !line.opcode().is_branch()
                || distance(self.starts[block] + offset, self.starts[line.target as usize]).is_some()
        })
    }

    fn code_words(&self) -> usize {
        self.starts[self.sizes.len()]
    }
}

/// Gives [`Encoded::starts`] and [`Encoded::padding`].
fn place(code: &Code, sizes: &[usize]) -> (Vec<usize>, Vec<u8>) {
    // The size of the innermost loop that starts at each block.
    let mut loop_sizes = vec![0; sizes.len()];
    let mut last_header = None;
    for (index, block) in code.blocks.iter().enumerate() {
        if let Some(header) = block
            .lines
            .last()
            .filter(|line| line.opcode().is_branch())
            .map(|line| line.target as usize)
            .filter(|&target| target <= index)
            && last_header.replace(header).is_none_or(|inner| inner <= header)
        {
            loop_sizes[header] = sizes[header..=index].iter().sum();
        }
    }
    let (mut starts, mut padding, mut at) = (vec![], vec![], 0usize);
    for (size, loop_size) in sizes.iter().zip(loop_sizes) {
        let nops = at.next_multiple_of(CACHE_LINE) - at;
        let saves_a_line = loop_size > 0
            && (at % CACHE_LINE + loop_size).div_ceil(CACHE_LINE) > usize::div_ceil(loop_size, CACHE_LINE);
        let nops = if saves_a_line && (loop_size <= CACHE_LINE || nops < 8) { nops } else { 0 };
        padding.push(nops as u8);
        starts.push(at + nops);
        at += nops + size;
    }
    starts.push(at);
    (starts, padding)
}

/// Cuts long code into stretches that one branch can span, with an island of jumps between each two. A branch to
/// another stretch hops from island to island, which needs no registers.
fn add_islands(code: &mut Code) {
    // Each stretch's blocks, and where each old block is.
    let mut stretches: Vec<Vec<Block>> = vec![vec![]];
    let mut places = vec![];
    let mut words = 0;
    for block in std::mem::take(&mut code.blocks) {
        let start_block = |stretches: &mut Vec<Vec<Block>>| {
            stretches.last_mut().into_iter().for_each(|stretch| stretch.push(Block { lines: vec![], ..block }))
        };
        start_block(&mut stretches);
        places.push((stretches.len() - 1, stretches[stretches.len() - 1].len() - 1));
        words += CACHE_LINE;
        let mut uncuttable = 0;
        for &line in &block.lines {
            if words > REACH / 2 && uncuttable == 0 {
                stretches.push(vec![]);
                start_block(&mut stretches);
                words = 0;
            }
            // Clauses, the span of a delay and the steps that find the constant data must stay together.
            let span = match line.opcode() {
                Opcode::s_clause => usize::from(line.instruction.mods.imm) + 2,
                Opcode::s_delay_alu if uncuttable == 0 => 7,
                _ => 0,
            };
            uncuttable = span.max(uncuttable).saturating_sub(1);
            words += line.instruction.words();
            stretches
                .last_mut()
                .and_then(|stretch| stretch.last_mut())
                .into_iter()
                .for_each(|block| block.lines.push(line));
        }
    }

    // The island after each stretch has a jump for every old block that is reached across it.
    let mut islands: Vec<Vec<u32>> = vec![vec![]; stretches.len()];
    let crossed = |from: usize, target: u32| {
        let to = places[target as usize].0;
        if from < to { from..to } else { to..from }
    };
    let branches = |stretch: &[Block]| -> Vec<u32> {
        stretch
            .iter()
            .filter_map(|block| block.lines.last())
            .filter(|line| line.opcode().is_branch())
            .map(|line| line.target)
            .collect()
    };
    for (from, stretch) in stretches.iter().enumerate() {
        branches(stretch)
            .into_iter()
            .for_each(|target| islands[crossed(from, target)].iter_mut().for_each(|island| island.push(target)));
    }
    for island in &mut islands {
        island.sort_unstable();
        island.dedup();
    }
    let mut firsts = vec![0];
    for (stretch, island) in stretches.iter().zip(&islands) {
        firsts.push(firsts[firsts.len() - 1] + stretch.len() + island.len() + usize::from(!island.is_empty()));
    }
    let next_hop = |from: usize, target: u32| {
        let (to, index) = places[target as usize];
        let island = if from < to { from } else { from.wrapping_sub(1) };
        if from == to {
            return (firsts[to] + index) as u32;
        }
        (firsts[island + 1] - islands[island].len() + islands[island].partition_point(|&other| other < target)) as u32
    };
    for (index, stretch) in stretches.into_iter().enumerate() {
        for mut block in stretch {
            block
                .lines
                .last_mut()
                .filter(|line| line.opcode().is_branch())
                .into_iter()
                .for_each(|line| line.target = next_hop(index, line.target));
            code.blocks.push(block);
        }
        let onward =
            |&target: &u32| next_hop(if places[target as usize].0 > index { index + 1 } else { index }, target);
        let over = (!islands[index].is_empty()).then_some(firsts[index + 1] as u32);
        for target in over.into_iter().chain(islands[index].iter().map(onward)) {
            let jump = Line {
                instruction: Instruction::immediate(Opcode::s_branch, 0),
                role: Role::Plain,
                target,
                source: 0,
                weight: 0.0,
            };
            code.blocks.push(Block { lines: vec![jump], is_target: true });
        }
    }
}
