//! Removes the branches and EXEC changes that turn out to guard little or nothing, now that copies are gone.

use super::{Code, Line};
use crate::mir::Role;
use rdnac_isa::Opcode::{self, *};
use rdnac_isa::{Class, Instruction, Operand, Reg};

/// Running this many cycles without a lane is cheaper than a branch that is rarely taken.
const MAX_IDLE_CYCLES: u32 = 12;
/// The longest test at the top of a loop that is repeated at its bottom.
const MAX_ROTATED_LINES: usize = 4;

pub fn simplify_branches(code: &mut Code) {
    // From the end, so that an inner branch is gone before the one around it is judged.
    for block in (0..code.blocks.len()).rev() {
        retarget(code, block);
        if is_needless(code, block) {
            code.blocks[block].lines.pop();
        }
    }
    merge_blocks(code);
    let mut is_dropped = vec![];
    for block in &mut code.blocks {
        simplify_exec(&mut block.lines, &mut is_dropped);
    }
    for block in (0..code.blocks.len()).rev() {
        invert_over_jump(code, block);
    }
    merge_blocks(code);
    let mut back_edges = vec![0; code.blocks.len()];
    for block in 0..code.blocks.len() {
        if let Some(header) = branch_of(code, block).map(|branch| branch.target as usize).filter(|&it| it <= block) {
            back_edges[header] += 1;
            rotate_loop(code, block, back_edges[header] == 1);
        }
    }
    merge_blocks(code);
}

fn branch_of(code: &Code, block: usize) -> Option<&Line> {
    code.blocks[block].lines.last().filter(|line| line.opcode().is_branch())
}

/// The first block from `block` on that holds anything.
fn skip_empty(code: &Code, block: usize) -> usize {
    (block..code.blocks.len()).find(|&block| !code.blocks[block].lines.is_empty()).unwrap_or(block)
}

/// A branch to a jump goes where that jump does.
fn retarget(code: &mut Code, block: usize) {
    let Some(branch) = branch_of(code, block).filter(|branch| branch.target as usize > block) else { return };
    if let [jump] = &code.blocks[skip_empty(code, branch.target as usize)].lines[..]
        && (jump.opcode() == s_branch || (jump.opcode(), branch.opcode()) == (s_cbranch_execz, s_cbranch_execz))
        // Skipping goes forward, or a loop without lanes would never end.
        && (branch.role != Role::SkipIfIdle || jump.target as usize > block)
    {
        let target = jump.target;
        code.blocks[block].lines.last_mut().into_iter().for_each(|branch| branch.target = target);
    }
}

/// What an instruction costs when no lane is active, if it is harmless then.
fn idle_cycles(line: &Line) -> Option<u32> {
    match line.opcode().cost().class {
        _ if matches!(line.opcode(), v_readfirstlane_b32 | v_readlane_b32 | s_endpgm | s_barrier_signal) => None,
        Class::Valu | Class::Salu | Class::SaluFloat | Class::Valu64 => Some(1),
        Class::Transcendental | Class::ScalarTranscendental | Class::ValuQuarter | Class::Lds => Some(4),
        // A store is skipped at once. A load would leave a wait behind for everyone.
        Class::Vmem if line.instruction.defs[0].is_none() => Some(4),
        _ => None,
    }
}

fn is_needless(code: &Code, block: usize) -> bool {
    let Some(branch) = branch_of(code, block).filter(|branch| branch.target as usize > block) else { return false };
    let mut skipped = code.blocks[block + 1..branch.target as usize].iter().flat_map(|block| &block.lines);
    let budget = if branch.role == Role::SkipIfIdle { MAX_IDLE_CYCLES } else { 0 };
    skipped.try_fold(budget, |left, line| left.checked_sub(idle_cycles(line)?)).is_some()
}

fn opposite(branch: Opcode) -> Option<Opcode> {
    [(s_cbranch_scc0, s_cbranch_scc1), (s_cbranch_execz, s_cbranch_execnz)]
        .into_iter()
        .find_map(|(a, b)| if branch == a { Some(b) } else { (branch == b).then_some(a) })
}

/// A conditional branch over a jump becomes the opposite branch. The jump's block is left empty, so nothing else may
/// go there.
fn invert_over_jump(code: &mut Code, block: usize) {
    let Some(branch) = branch_of(code, block) else { return };
    let (Some(opcode), Some([jump])) =
        (opposite(branch.opcode()), code.blocks.get(block + 1).map(|next| &next.lines[..]))
    else {
        return;
    };
    let goes_just_past =
        branch.target as usize > block + 1 && skip_empty(code, block + 2) == skip_empty(code, branch.target as usize);
    if jump.opcode() == s_branch && goes_just_past && !code.blocks[block + 1].is_target {
        let inverted =
            Line { instruction: Instruction::immediate(opcode, 0), role: Role::Plain, weight: branch.weight, ..*jump };
        code.blocks[block + 1].lines.clear();
        code.blocks[block].lines.pop();
        code.blocks[block].lines.push(inverted);
    }
}

/// A jump back to a loop's test becomes a copy of that test, which saves a branch in each iteration.
fn rotate_loop(code: &mut Code, latch: usize, is_only_latch: bool) {
    let Some(&jump) = branch_of(code, latch).filter(|jump| jump.opcode() == s_branch) else { return };
    let header = jump.target as usize;
    let Some(&exit) = branch_of(code, header).filter(|exit| header < latch && exit.target as usize == latch + 1) else {
        return;
    };
    let Some(opcode) = opposite(exit.opcode()).filter(|_| code.blocks[header].lines.len() <= MAX_ROTATED_LINES) else {
        return;
    };
    let mut test = code.blocks[header].lines.clone();
    test.pop();
    test.push(Line {
        instruction: Instruction::immediate(opcode, 0),
        role: Role::Plain,
        target: jump.target + 1,
        ..exit
    });
    code.blocks[latch].lines.pop();
    code.blocks[latch].lines.extend(test.into_iter().map(|line| Line { weight: jump.weight, ..line }));
    if is_only_latch {
        let before = code.blocks[..header].iter().rev().find_map(|block| block.lines.last());
        let weight = before.map_or(1.0, |line| line.weight);
        code.blocks[header].lines.iter_mut().for_each(|line| line.weight = weight);
    }
}

/// Drops blocks that nothing reaches, and joins each block to the one before it if only that leads there.
fn merge_blocks(code: &mut Code) {
    let count = code.blocks.len();
    let (mut is_reached, mut is_target) = (vec![false; count], vec![false; count]);
    is_reached[0] = true;
    for block in 0..count {
        if is_reached[block] {
            code.successors(block).for_each(|successor| is_reached[successor] = true);
            branch_of(code, block).into_iter().for_each(|branch| is_target[branch.target as usize] = true);
        }
    }
    // The last block stays, so that even an endless program ends in `s_endpgm`.
    is_reached[count - 1] = true;
    let mut new_index = Vec::with_capacity(count);
    for (index, mut block) in std::mem::replace(&mut code.blocks, Vec::with_capacity(count)).into_iter().enumerate() {
        let is_open = |previous: &&mut super::Block| {
            previous.lines.last().is_none_or(|line| !line.opcode().is_branch() && line.opcode() != s_endpgm)
        };
        match code.blocks.last_mut().filter(is_open) {
            _ if !is_reached[index] => {}
            Some(previous) if previous.lines.is_empty() => {
                *previous = super::Block { is_target: previous.is_target || is_target[index], ..block }
            }
            Some(previous) if !is_target[index] => previous.lines.append(&mut block.lines),
            _ => code.blocks.push(super::Block { is_target: is_target[index], ..block }),
        }
        new_index.push(code.blocks.len() as u32 - 1);
    }
    let branches =
        code.blocks.iter_mut().filter_map(|block| block.lines.last_mut()).filter(|line| line.opcode().is_branch());
    branches.for_each(|branch| branch.target = new_index[branch.target as usize]);
}

fn simplify_exec(lines: &mut Vec<Line>, is_dropped: &mut Vec<bool>) {
    is_dropped.clear();
    is_dropped.resize(lines.len(), false);
    for at in 1..lines.len() {
        if let (Role::NarrowExec { saves_for_flip }, Role::FlipExec) = (lines[at - 1].role, lines[at].role) {
            // An empty arm: keep the other lanes in the first place.
            let is_last_use = |line: &Line| {
                line.role == Role::SaveForFlip && line.instruction.defs[0] == lines[at].instruction.srcs[0]
            };
            let save = (at.saturating_sub(16)..at).rfind(|&earlier| saves_for_flip && is_last_use(&lines[earlier]));
            lines[at - 1].instruction = opposite_narrowing(&lines[at - 1].instruction, saves_for_flip);
            save.into_iter().chain([at]).for_each(|at| is_dropped[at] = true);
        }
    }
    let mut exec_is_read = true;
    for (at, line) in lines.iter().enumerate().rev() {
        let only_writes_exec = line.instruction.defs[0].reg() == Some(Reg::EXEC)
            && (line.role == Role::FlipExec || !line.opcode().writes_scc());
        if only_writes_exec && !exec_is_read {
            is_dropped[at] = true;
        } else if !is_dropped[at] {
            exec_is_read = line.reads_exec() || (exec_is_read && !line.writes_exec() && line.opcode() != s_endpgm);
        }
    }
    let mut is_dropped = is_dropped.iter();
    lines.retain(|_| is_dropped.next() == Some(&false));
}

fn opposite_narrowing(narrowing: &Instruction, drop_save: bool) -> Instruction {
    // Saving, then not saving; for each, keeping the mask's lanes, then the others.
    let families = [
        [[s_and_saveexec_b32, s_and_not0_saveexec_b32], [s_and_b32, s_and_not1_b32]],
        [[s_and_saveexec_b64, s_and_not0_saveexec_b64], [s_and_b64, s_and_not1_b64]],
    ];
    for ([saving, plain], size) in families.into_iter().zip(1..) {
        let other_of =
            |pair: [Opcode; 2]| pair.iter().position(|&opcode| opcode == narrowing.opcode).map(|own| 1 - own);
        let exec = Operand::Reg(Reg::EXEC, size);
        match (other_of(saving), other_of(plain)) {
            (Some(other), _) if drop_save => {
                return Instruction::new(plain[other], &[exec], &[exec, narrowing.srcs[0]]);
            }
            (Some(other), _) => return Instruction { opcode: saving[other], ..*narrowing },
            (_, Some(other)) => return Instruction { opcode: plain[other], ..*narrowing },
            _ => {}
        }
    }
    Instruction { opcode: narrowing.opcode.inverted().expect("the only other narrowing is a comparison"), ..*narrowing }
}
