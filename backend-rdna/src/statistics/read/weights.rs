//! How often each instruction of a file is taken to run.

use crate::machine::Line;
use rdnac_isa::{Instruction, Opcode};

/// Mesa's share for an arm of a uniform `if`, and for one of a divergent `if`.
pub const UNIFORM_ARM: f32 = 0.5;
pub const DIVERGENT_ARM: f32 = 0.75;

/// The weight within a loop at this depth, given that just outside it.
pub fn in_loop(outside: f32, depth: usize) -> f32 {
    (outside * [8.0, 4.0, 2.0][depth.clamp(1, 3) - 1]).min(1e12)
}

pub fn stated(changes: &[(usize, f32)], word: usize) -> f32 {
    changes[..changes.partition_point(|&(start, _)| start <= word)].last().map_or(1.0, |&(_, weight)| weight)
}

/// A jump over nothing but other jumps is an island, which an assembler adds for branches that are out of reach.
pub fn clear_islands(instructions: &[(usize, Instruction)], targets: &[Option<usize>], weights: &mut [f32]) {
    let mut end_of_jumps = instructions.len();
    for (index, (_, instruction)) in instructions.iter().enumerate().rev() {
        match targets[index].filter(|_| instruction.opcode == Opcode::s_branch) {
            Some(target) if (index + 2..=end_of_jumps).contains(&target) => {
                weights[index..target].fill(0.0);
                end_of_jumps = index;
            }
            Some(_) => {}
            None => end_of_jumps = index,
        }
    }
}

/// A stretch of instructions that is a loop or an arm.
#[derive(Clone, Copy)]
struct Region {
    end: usize,
    weight: f32,
    /// Where the innermost loop ends, and how deep it is.
    loop_end: usize,
    depth: usize,
    /// 1 for a loop.
    share: f32,
}

/// Weights from the branches alone. A loop runs from a label to the last branch back to it. An arm is what a branch
/// skips within one loop. An arm that lost its branch goes unseen.
pub fn guess(instructions: &[(usize, Instruction)], targets: &[Option<usize>]) -> Vec<f32> {
    let mut loop_ends = vec![0; targets.len()];
    for (index, &target) in targets.iter().enumerate() {
        target.into_iter().filter(|&target| target <= index).for_each(|target| loop_ends[target] = index + 1);
    }
    let whole = Region { end: usize::MAX, weight: 1.0, loop_end: usize::MAX, depth: 0, share: 1.0 };
    let (mut open, mut weights) = (vec![whole], vec![]);
    for (index, (_, instruction)) in instructions.iter().enumerate() {
        open.truncate(open.iter().rposition(|region| region.end > index).map_or(1, |last| last + 1));
        let mut top = open[open.len() - 1];
        if loop_ends[index] > 0 {
            let (end, depth) = (loop_ends[index], top.depth + 1);
            top = Region { end, weight: in_loop(top.weight, depth), loop_end: end, depth, share: 1.0 };
            open.push(top);
        }
        weights.push(top.weight.max(Line::LEAST_WEIGHT));
        let Some(end) = targets[index].filter(|&target| index < target && target < top.loop_end) else { continue };
        let share = match instruction.opcode {
            // The jump at the end of one arm skips the other.
            Opcode::s_branch if top.end == index + 1 && top.share < 1.0 => {
                open.last_mut().into_iter().for_each(|arm| arm.end = end);
                continue;
            }
            Opcode::s_branch => continue,
            Opcode::s_cbranch_execz | Opcode::s_cbranch_execnz => DIVERGENT_ARM,
            _ => UNIFORM_ARM,
        };
        // A branch to the very end may be a discard's way out, which is no `if`.
        if end == 0 || instructions[end - 1].1.opcode != Opcode::s_endpgm {
            open.push(Region { end, weight: top.weight * share, share, ..top });
        }
    }
    weights
}
