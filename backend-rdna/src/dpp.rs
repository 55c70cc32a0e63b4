//! Folds moves between lanes into the instructions that read their results.

use crate::Fusions;
use crate::fusion::Pattern;
use crate::mir::{Inst, Life, Operand, Program, swap_first_two};
use cranelift_entity::EntityRef;
use rdnac_isa::{Dpp, Format, Kind, Opcode, flag};

/// A move's source stays live until its last user, so only users this near count.
const REACH: usize = 48;

/// DPP makes an instruction longer and slower, so a move with several users is kept.
pub fn fold_lane_moves(program: &mut Program, uses: &[u32], fusions: &mut Fusions) {
    let is_lane_move = |inst: &Inst| {
        inst.opcode == Opcode::v_mov_b32 && matches!(inst.mods.dpp, Some(Dpp::Row { fi: true, .. })) && !inst.keeps_def
    };
    let mut blocks = std::mem::take(&mut program.blocks);
    for insts in blocks.iter_mut().map(|block| &mut block.insts) {
        let mut folded = vec![];
        for at in 0..insts.len() {
            if !is_lane_move(&insts[at]) {
                continue;
            }
            let lane_move = insts[at];
            let (Operand::Temps(result, _), source @ Operand::Temps(from, _)) = (lane_move.def, lane_move.srcs()[0])
            else {
                continue;
            };
            let keeps_source = |inst: &&mut Inst| !inst.writes_exec() && inst.def.temps().all(|temp| temp != from);
            let mut later = insts[at + 1..].iter_mut().take(REACH).take_while(keeps_source);
            if uses[result.index()] == 1
                && let Some(user) = later.find(|inst| inst.srcs().contains(&lane_move.def))
                && let Some(mut joined) = with_first_source(user, lane_move.def, program)
                && fusions.take(Pattern::Dpp)
            {
                (joined.srcs_mut()[0], joined.mods.dpp) = (source, lane_move.mods.dpp);
                *user = joined;
                folded.push(at);
            }
        }
        if folded.is_empty() {
            continue;
        }
        let (mut folded, mut positions) = (folded.into_iter().peekable(), 0..);
        insts.retain(|_| positions.next().is_some_and(|at| folded.next_if_eq(&at).is_none()));
    }
    program.blocks = blocks;
}

/// The instruction with `operand` as its first source, if it can take DPP there.
fn with_first_source(inst: &Inst, operand: Operand, program: &Program) -> Option<Inst> {
    let (mut inst, info) = (*inst, inst.opcode.info());
    if inst.srcs()[0] != operand {
        inst.opcode = inst.opcode.swapped().filter(|_| inst.srcs()[1] == operand)?;
        inst.srcs_mut().swap(0, 1);

        (inst.mods.neg, inst.mods.abs) = (swap_first_two(inst.mods.neg), swap_first_two(inst.mods.abs));
    }
    let is_plain = matches!(info.format, Format::Vop1 | Format::Vop2 | Format::Vop3)
        && info.has(flag::DPP)
        && inst.mods.dpp.is_none()
        && inst.role == crate::mir::Role::Plain
        && info.srcs.iter().chain(info.defs).all(|kind| matches!(kind, Kind::B32 | Kind::F32));
    let is_ordinary = inst.def.temps().all(|temp| program.temps[temp].life == Life::Ordinary);
    (is_plain && is_ordinary && inst.srcs()[1..].iter().all(|&src| program.is_vector(src))).then_some(inst)
}
