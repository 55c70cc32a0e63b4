//! Removes instructions whose results nothing reads. Selection leaves many: it emits every NIR instruction, and a
//! user that absorbs one just does not read its result.

use crate::mir::{Inst, Operand, Program, Temp};
use cranelift_entity::EntityRef;
use rdnac_isa::{Format, Opcode};

/// Returns how often each temp is still read.
pub fn remove_dead_code(program: &mut Program) -> Vec<u32> {
    let mut uses = vec![0; program.temps.len()];
    let insts = program.blocks.iter().flat_map(|block| &block.insts);
    insts.for_each(|inst| for_each_outside_use(inst, |temp| uses[temp.index()] += 1));

    let mut keep = vec![];
    for block in program.blocks.iter_mut().rev() {
        // No block reads an SCC that another wrote.
        let (mut exec_is_read, mut scc_is_read) = (true, false);
        keep.clear();
        keep.resize(block.insts.len(), true);
        for (inst, keep) in block.insts.iter().zip(&mut keep).rev() {
            let mut is_needed =
                inst.writes != 0 || matches!(inst.opcode.format(), Format::Sopp) && inst.def == Operand::None;
            is_needed |= if inst.writes_exec() { exec_is_read } else { matches!(inst.def, Operand::Fixed(..)) };
            is_needed |= inst.opcode.writes_scc() && scc_is_read;
            inst.for_each_def(|temp| is_needed |= uses[temp.index()] > 0);
            *keep = is_needed;
            if !is_needed {
                for_each_outside_use(inst, |temp| uses[temp.index()] -= 1);
                continue;
            }
            exec_is_read =
                inst.reads_exec() || (exec_is_read && !inst.writes_exec() && inst.opcode != Opcode::s_endpgm);
            scc_is_read = inst.opcode.reads_scc() || (scc_is_read && !inst.opcode.writes_scc());
        }
        let mut keep = keep.iter();
        block.insts.retain(|_| keep.next() == Some(&true));
    }
    uses
}

/// An instruction that updates a temp in place does not thereby keep it alive.
fn for_each_outside_use(inst: &Inst, mut visit: impl FnMut(Temp)) {
    let updates_in_place = |src: Operand| src == inst.def && inst.writes == 0 && !inst.opcode.writes_scc();
    inst.srcs().iter().filter(|&&src| !updates_in_place(src)).for_each(|src| src.for_each_temp(&mut visit));
}
