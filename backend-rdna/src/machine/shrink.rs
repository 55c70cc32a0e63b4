//! Opcodes with a shorter encoding, which become possible once registers are known.

use rdnac_isa::Opcode::*;
use rdnac_isa::{Instruction, Operand, is_inline};

#[inline]
pub fn shrink(instruction: &mut Instruction) {
    let (def, [a, b, c, ..]) = (instruction.defs[0], instruction.srcs);
    let is_literal = |operand: Operand| matches!(operand, Operand::Const(bits) if !is_inline(bits));
    let short_literal = |operand: Operand| match operand {
        Operand::Const(bits) if !is_inline(bits) => i16::try_from(bits as i32).ok(),
        _ => None,
    };
    let with_immediate = |opcode, srcs: &[Operand], imm: i16| {
        let mut short = Instruction::new(opcode, &[def], srcs);
        short.mods.imm = imm as u16;
        short
    };
    *instruction = match instruction.opcode {
        v_fma_f32 | s_mov_b32 | s_add_co_i32 | s_mul_i32 if !instruction.mods.is_plain_alu() => return,
        v_fma_f32 if b.is_vgpr() && c == def => Instruction::new(v_fmac_f32, &[def], &[a, b, c]),
        v_fma_f32 if b.is_vgpr() && is_literal(c) => Instruction::new(v_fmaak_f32, &[def], &[a, b, c]),
        v_fma_f32 if c.is_vgpr() && is_literal(a) => Instruction::new(v_fmamk_f32, &[def], &[b, a, c]),
        s_mov_b32 => match short_literal(a) {
            Some(imm) => with_immediate(s_movk_i32, &[], imm),
            None => return,
        },
        s_add_co_i32 | s_mul_i32 if a == def => match (instruction.opcode, short_literal(b)) {
            (opcode, Some(imm)) => with_immediate(
                if opcode == s_mul_i32 { s_mulk_i32 } else { s_addk_co_i32 },
                &[Operand::None, Operand::None, def],
                imm,
            ),
            _ => return,
        },
        _ => return,
    };
}
