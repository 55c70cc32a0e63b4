//! Replaces temps with their registers, and drops the copies that this makes pointless.

use super::{Block, Code, Line, shrink};
use crate::allocate::Allocation;
use crate::mir::{self, Program, Role};
use rdnac_isa::{Instruction, Opcode, Operand, Reg};

pub fn lower(program: Program, allocation: &Allocation) -> Code {
    let real = |operand: mir::Operand| match operand {
        mir::Operand::None => Operand::None,
        mir::Operand::Const(bits) => Operand::Const(bits),
        mir::Operand::Fixed(reg, count) => Operand::Reg(reg, count),
        mir::Operand::Temps(first, count) => {
            Operand::Reg(allocation.registers[first].expect("every temp has a register"), count)
        }
    };
    let mut code =
        Code { blocks: Vec::with_capacity(program.blocks.len()), has_two_halves: program.has_two_halves, copies: 0 };
    for block in program.blocks {
        // Waits and hints will add about a quarter.
        let mut lines: Vec<Line> = Vec::with_capacity(block.insts.len() * 5 / 4 + 2);
        let weight = block.weight.max(Line::LEAST_WEIGHT);
        for inst in block.insts.iter().filter(|inst| inst.role != Role::Placeholder) {
            let def = real(inst.def);
            if inst.role == Role::Copy && def == real(inst.srcs()[0]) {
                continue;
            }
            // Filled in where it stays, since copying what has just been written field by field stalls the processor.
            let line = lines.push_mut(Line::BLANK);
            (line.role, line.target, line.source, line.weight) = (inst.role, inst.target, inst.line, weight);
            let instruction = &mut line.instruction;
            (instruction.opcode, instruction.defs, instruction.mods) =
                (inst.opcode, [def, real(inst.second_def)], inst.mods);
            instruction.srcs.iter_mut().zip(inst.srcs()).for_each(|(real_src, &src)| *real_src = real(src));
            if inst.role == Role::ConstantDataAddress {
                let steps = lines.pop().map(constant_data_address);
                lines.extend(steps.into_iter().flatten());
            } else if let (Role::Copy, [.., previous, last]) = (inst.role, &mut lines[..])
                && widen_copy(previous, &last.instruction)
            {
                lines.pop();
            }
        }
        code.copies += lines.iter().filter(|line| line.role == Role::Copy).count() as u32;
        lines.iter_mut().for_each(|line| shrink::shrink(&mut line.instruction));
        code.blocks.push(Block { lines, is_target: false });
    }
    code
}

/// Makes one move of two that copy the halves of an SGPR pair.
fn widen_copy(previous: &mut Line, next: &Instruction) -> bool {
    let first = &mut previous.instruction;
    let pair = |low: Operand, high: Operand| match (low, high) {
        (Operand::Reg(low, 1), Operand::Reg(high, 1)) if low.0 % 2 == 0 && high.0 == low.0 + 1 => {
            Some(Operand::Reg(low, 2))
        }
        (Operand::Const(low), Operand::Const(0)) if low <= 64 => Some(Operand::Const(low)),
        _ => None,
    };
    if previous.role == Role::Copy
        && (first.opcode, next.opcode) == (Opcode::s_mov_b32, Opcode::s_mov_b32)
        && let (Some(to), Some(from)) = (pair(first.defs[0], next.defs[0]), pair(first.srcs[0], next.srcs[0]))
    {
        *first = Instruction::new(Opcode::s_mov_b64, &[to], &[from]);
        return true;
    }
    false
}

/// The data follows the code. The assembler fills in the distance.
fn constant_data_address(line: Line) -> [Line; 3] {
    let first = line.instruction.defs[0].reg().expect("it has a result");
    let (low, high) = (Operand::Reg(first, 1), Operand::Reg(Reg(first.0 + 1), 1));
    let mut add = Instruction::new(Opcode::s_add_co_u32, &[low], &[low, Operand::Const(0)]);
    add.mods.literal = 0b10;
    let plain = |instruction| Line { instruction, role: Role::Plain, ..line };
    // Code lies within one 4 GiB window, so nothing carries. The program counter needs its sign extended.
    [
        plain(Instruction::new(Opcode::s_getpc_b64, &[line.instruction.defs[0]], &[])),
        plain(Instruction::new(Opcode::s_sext_i32_i16, &[high], &[high])),
        Line { instruction: add, ..line },
    ]
}
