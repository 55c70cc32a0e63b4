//! The weight of each of ACO's blocks, from the IR that RADV prints before the assembly.
//!
//! A block is a line `BB4`, then `/* logical preds: BB1, / linear preds: BB2, BB3, / kind: uniform, merge, */`.

use super::weights::{DIVERGENT_ARM, UNIFORM_ARM, in_loop};
use crate::machine::Line;

/// The share of the block that only passes over an arm of a divergent `if`.
const BYPASS: f32 = 0.25;

struct Block<'a> {
    has_lanes: bool,
    predecessors: Vec<usize>,
    kinds: &'a str,
}

impl Block<'_> {
    fn parse(line: &str) -> Option<Block<'_>> {
        let (logical, rest) = line.strip_prefix("/* logical preds:")?.split_once("/ linear preds:")?;
        let (linear, kinds) = rest.split_once("/ kind:")?;
        let predecessors = linear.split(',').filter_map(|name| number(name.trim())).collect();
        Some(Block { has_lanes: logical.contains("BB"), predecessors, kinds })
    }

    fn is(&self, kind: &str) -> bool {
        self.kinds.split(',').any(|own| own.trim() == kind)
    }
}

pub fn number(label: &str) -> Option<usize> {
    label.strip_prefix("BB")?.parse().ok()
}

pub fn weights<'a>(ir: impl Iterator<Item = &'a str>) -> Vec<f32> {
    let blocks: Vec<Block> = ir.filter_map(Block::parse).collect();
    let mut successors = vec![0; blocks.len()];
    for &predecessor in blocks.iter().flat_map(|block| &block.predecessors).filter(|&&it| it < blocks.len()) {
        successors[predecessor] += 1;
    }
    // For each block: its weight, and the block that chose the innermost uniform arm around it.
    let mut states: Vec<(f32, usize)> = vec![];
    let (mut preheaders, mut divergent_branches) = (vec![], vec![]);
    for (index, block) in blocks.iter().enumerate() {
        let same_as = |earlier: Option<usize>| earlier.and_then(|it| states.get(it).copied()).unwrap_or((1.0, 0));
        let last = block.predecessors.iter().copied().filter(|&predecessor| predecessor < index).max();
        let (weight, chooser) = same_as(last);
        let state = match last {
            _ if block.is("loop-header") => {
                preheaders.push(last.unwrap_or(0));
                (in_loop(weight, preheaders.len()), chooser)
            }
            _ if block.is("loop-exit") => same_as(preheaders.pop()),
            _ if block.is("merge") => same_as(divergent_branches.pop()),
            _ if block.is("invert") => same_as(divergent_branches.last().copied()),
            Some(last) if blocks[last].is("branch") || blocks[last].is("invert") => {
                (weight * if block.has_lanes { DIVERGENT_ARM } else { BYPASS }, chooser)
            }
            Some(last) if successors[last] > 1 && !blocks[last].is("uniform") => (weight, chooser),
            // What follows an arm that leaves the loop is no arm itself.
            Some(last) if successors[last] > 1 && last + 1 < index && blocks[index - 1].is("break") => {
                (weight, chooser)
            }
            Some(last) if successors[last] > 1 && block.predecessors.len() == 1 => (weight * UNIFORM_ARM, last),
            // The end of a uniform `if`.
            _ => same_as(Some(chooser)),
        };
        states.push(state);
        divergent_branches.extend(block.is("branch").then_some(index));
    }
    states.into_iter().map(|(weight, _)| weight.max(Line::LEAST_WEIGHT)).collect()
}
