//! Places the blocks, resolves branches, and encodes.

use super::Binary;
use super::islands::add_islands;
use crate::machine::{Block, Code};
use crate::mir::Role;
use crate::{Fusions, Launch};
use rdnac_isa::{Instruction, Opcode, Operand, encode};
use rdnac_nir::Shader;

/// Words in a line of the instruction cache.
pub const CACHE_LINE: usize = 16;
pub const CODE_END: u32 = 0xbf9f_0000;
/// The prefetcher reads up to three 128-byte lines past the one that holds the last instruction.
const PREFETCH_LINE: usize = 32;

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
