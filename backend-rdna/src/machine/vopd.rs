//! Pairs wave32 instructions. The scheduler has put likely partners side by side, and the allocator has tried to
//! keep their registers apart.

use super::{Code, Line};
use crate::Fusions;
use crate::fusion::Pattern;
use crate::mir::{Inst, Program};
use rdnac_isa::{Format, Instruction, Opcode, Operand};

/// How far an instruction may move up to join its partner.
const REACH: usize = 6;

/// Whether the right registers would let an instruction be half of a pair.
pub fn could_pair(inst: &Inst, program: &Program) -> bool {
    let has_dual_form = inst.opcode == Opcode::v_fma_f32 || inst.opcode.dual().is_some();
    has_dual_form && inst.mods.is_plain_alu() && inst.srcs().get(1).is_none_or(|&second| program.is_vector(second))
}

pub fn pair_vopd(code: &mut Code, fusions: &mut Fusions) {
    for lines in code.blocks.iter_mut().map(|block| &mut block.lines) {
        let mut is_absorbed = vec![false; lines.len()];
        for first in 0..lines.len() {
            if is_absorbed[first] || lines[first].opcode().dual().is_none() {
                continue;
            }
            let later = || (first + 1..lines.len().min(first + 1 + REACH)).filter(|&at| !is_absorbed[at]);
            let found = later().take_while(|&at| !lines[at].writes_exec()).find_map(|second| {
                let pair = pair(&lines[first].instruction, &lines[second].instruction)?;
                let passed =
                    later().take_while(|&at| at < second).all(|at| are_independent(&lines[at], &lines[second]));
                (passed
                    && !depends_on(&lines[second], &lines[first])
                    && !is_rushed(&lines[..first], &lines[second], second - first))
                .then_some((second, pair))
            });
            if let Some((second, pair)) = found.filter(|_| fusions.take(Pattern::Vopd)) {
                (lines[first].instruction, is_absorbed[second]) = (pair, true);
            }
        }
        let mut is_absorbed = is_absorbed.into_iter();
        lines.retain(|_| is_absorbed.next() == Some(false));
    }
}

fn overlap(a: (u16, u16), b: (u16, u16)) -> bool {
    a.0 < b.1 && b.0 < a.1
}

/// Whether `later` reads or rewrites a result of `earlier`.
fn depends_on(later: &Line, earlier: &Line) -> bool {
    earlier.writes().any(|written| later.reads().chain(later.writes()).any(|touched| overlap(written, touched)))
}

fn are_independent(a: &Line, b: &Line) -> bool {
    !depends_on(a, b) && !depends_on(b, a)
}

/// Whether moving `line` up would make it wait for an instruction just before its new place.
fn is_rushed(before: &[Line], line: &Line, distance: usize) -> bool {
    distance > 1
        && before
            .iter()
            .rev()
            .take(2)
            .any(|earlier| earlier.opcode().format() != Format::Sopp && depends_on(line, earlier))
}

/// Tries both orders of the two, and of their operands.
fn pair(a: &Instruction, b: &Instruction) -> Option<Instruction> {
    let parity = |instruction: &Instruction| instruction.defs[0].reg().map(|reg| reg.0 % 2);
    if b.opcode.dual().is_none() || parity(a) == parity(b) {
        return None;
    }
    let forms = |plain: &Instruction| {
        let swapped = plain.opcode.swapped().or((plain.opcode == Opcode::v_fmac_f32).then_some(plain.opcode));
        let swapped =
            swapped.filter(|_| matches!(plain.srcs[0], Operand::Reg(reg, _) if reg.is_vgpr())).map(|opcode| {
                let mut swapped = Instruction { opcode, ..*plain };
                swapped.srcs.swap(0, 1);
                swapped
            });
        [Some(*plain), swapped].into_iter().flatten()
    };
    forms(a).find_map(|a| forms(b).find_map(|b| Instruction::pair(&a, &b).or_else(|| Instruction::pair(&b, &a))))
}
