//! Marks runs of like memory instructions, so that other waves do not come between them and disturb the cache.

use super::Code;
use rdnac_isa::{Format, Instruction, Opcode, Operand, flag};

const MAX_LENGTH: usize = 32;

/// Whether two memory instructions are likely to touch the same cache lines.
pub fn share_clause(a: &Instruction, b: &Instruction) -> bool {
    let kind = |instruction: &Instruction| match instruction.opcode.format() {
        Format::Sample => Format::Image,
        format => format,
    };
    let has_address = |instruction: &Instruction| matches!(instruction.srcs[0], Operand::Reg(_, 2));
    let any_resource = matches!(kind(a), Format::Global | Format::Scratch) || (has_address(a) && has_address(b));
    kind(a) == kind(b) && a.defs[0].is_none() == b.defs[0].is_none() && (any_resource || a.srcs[0] == b.srcs[0])
}

pub fn form_clauses(code: &mut Code) {
    let clause_type = |instruction: &Instruction| {
        let (opcode, access) = (instruction.opcode, flag::LOAD | flag::STORE | flag::ATOMIC);
        let is_access = opcode.format() == Format::Smem || (opcode.is_vmem() && opcode.info().has(access));
        is_access.then(|| (opcode.format(), opcode.info().flags & access))
    };
    for block in &mut code.blocks {
        let (mut insertions, mut at) = (vec![], 0);
        while let Some(first) = block.lines.get(at) {
            let own = clause_type(&first.instruction);
            let joins = |other: &Instruction| {
                own.is_some() && clause_type(other) == own && share_clause(&first.instruction, other)
            };
            let others =
                block.lines[at + 1..].iter().take(MAX_LENGTH - 1).take_while(|line| joins(&line.instruction)).count();
            insertions.extend((others > 0).then(|| (at, first.helper(Opcode::s_clause, others as u16))));
            at += 1 + others;
        }
        block.insert(&insertions);
    }
}
