//! Finds loads that nothing in the shader can disturb, although the source does not call their memory read-only.

use rdnac_nir::op::index::{Dim, semantics};
use rdnac_nir::{Flags, Instr, Op, Shader};

/// Whether an instruction touches a buffer or an image. A texel buffer is a buffer.
fn touches_image(instr: &Instr) -> Option<bool> {
    match instr.op {
        Op::LoadSsbo | Op::StoreSsbo | Op::SsboAtomic | Op::StoreGlobal | Op::GlobalAtomic => Some(false),
        Op::ImageLoad | Op::ImageStore | Op::ImageAtomic => Some(instr.imm[0] != Dim::Buffer as u32),
        _ => None,
    }
}

pub fn infer_read_only(shader: &mut Shader) {
    let (mut may_change, mut loads) = ([false; 2], vec![]);
    for (value, instr) in shader.iter() {
        let sees_other_stages = instr.flags.intersects(Flags::COHERENT | Flags::VOLATILE);
        match touches_image(instr) {
            Some(is_image) if instr.has_side_effects() || sees_other_stages => may_change[usize::from(is_image)] = true,
            Some(is_image) => loads.push((value, is_image)),
            None if instr.op == Op::Barrier && instr.imm[2] & semantics::GLOBAL != 0 => return,
            None => {}
        }
    }
    for (load, _) in loads.into_iter().filter(|&(_, is_image)| !may_change[usize::from(is_image)]) {
        shader[load].flags |= Flags::CAN_REORDER;
    }
}
