//! Carries branches beyond the reach of their 16-bit offset.

use super::assemble::CACHE_LINE;
use crate::machine::{Block, Code, Line};
use crate::mir::Role;
use rdnac_isa::{Instruction, Opcode};

/// How far a branch reaches, less room for the islands that may be added on the way.
const REACH: usize = 24_000;

/// Cuts long code into stretches that one branch can span, with an island of jumps between each two. A branch to
/// another stretch hops from island to island, which needs no registers.
pub fn add_islands(code: &mut Code) {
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
