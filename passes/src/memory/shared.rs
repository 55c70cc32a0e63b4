//! Removes the variables in shared memory that are never read or never written, which specialization leaves many of.

use rdnac_nir::{Flags, Instr, Op, Shader};

fn is_shared(instr: &Instr) -> bool {
    matches!(instr.op, Op::LoadShared | Op::StoreShared | Op::SharedAtomic)
}

/// Says whether any access went.
pub fn prune_shared(shader: &mut Shader) -> bool {
    if shader.shared.is_empty() {
        return false;
    }
    let (mut is_read, mut is_written) = (vec![false; shader.shared.len()], vec![false; shader.shared.len()]);
    for (_, instr) in shader.iter().filter(|(_, instr)| is_shared(instr)) {
        let Some(variable) = instr.shared_variable() else { return false };
        is_read[variable] |= instr.op != Op::StoreShared || instr.flags.contains(Flags::VOLATILE);
        is_written[variable] |= instr.has_side_effects();
    }
    let is_kept = |variable: usize| is_read[variable] && is_written[variable];
    if shader.shared.iter().enumerate().all(|(variable, bytes)| is_kept(variable) || bytes.is_empty()) {
        return false;
    }

    // Moving by multiples of 16 keeps every access aligned.
    let (mut end, mut distances, mut changed) = (0u32, vec![], false);
    for (variable, bytes) in shader.shared.iter_mut().enumerate() {
        let distance = bytes.start.saturating_sub(end) / 16 * 16;
        *bytes = if is_kept(variable) { bytes.start - distance..bytes.end - distance } else { 0..0 };
        end = end.max(bytes.end);
        distances.push(distance);
    }
    shader.info.shared_bytes = end;
    shader.rewrite(|b, value| {
        let instr = b[value];
        let Some(variable) = instr.shared_variable().filter(|_| is_shared(&instr)) else { return true };
        if is_kept(variable) {
            b[value].imm[0] = instr.base().wrapping_sub(distances[variable]);
        } else if instr.lanes > 0 {
            let undefined = b.undef(instr.bits).splat(instr.lanes());
            b.replace(value, undefined);
        }
        changed |= !is_kept(variable);
        is_kept(variable) || instr.lanes > 0
    });
    changed
}
