//! Moves reads of inputs, arguments and descriptors to the top, where value numbering makes one of all the equal
//! ones. [`move_code`](super::move_code) later takes each down as far as its users allow.

use cranelift_entity::EntityRef;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{OFFSET, RESOURCE};
use rdnac_nir::{Flags, Op, Shader, Src};
use smallvec::SmallVec;

/// Each is live from its first use to its last, so only this many words of descriptors are shared.
const RESIDENT_WORDS: usize = 48;

/// Descriptors should move only if value numbering follows.
pub fn hoist_inputs(shader: &mut Shader, moves_descriptors: bool) {
    let mut is_hoisted = vec![false; shader.value_count()];
    let mut rest = std::mem::take(&mut shader.body);
    let mut hoisted = Vec::with_capacity(rest.len());
    let (mut resident, mut words) = (SmallVec::<[(u32, Src, u32); 16]>::new(), 0);
    rest.retain(|&value| {
        let instr = &shader[value];
        if instr.op.is(Props::ALU) {
            return true;
        }
        let srcs = shader.srcs(value);
        let is_available = |src: &Src| is_hoisted[src.value().index()] || shader.op(*src) == Op::Const;
        let hoists = match instr.op {
            Op::Vec | Op::LoadGlobal if !moves_descriptors => false,
            Op::LoadInterpolatedInput | Op::Vec => srcs.iter().all(is_available),
            Op::LoadGlobal if instr.flags.contains(Flags::CAN_SPECULATE) && srcs.iter().all(is_available) => {
                let table = shader[shader.resolve(srcs[RESOURCE].lane(0)).value()].imm[0];
                let place = (table, srcs[OFFSET], instr.base());
                if !resident.contains(&place) && words + instr.lanes() <= RESIDENT_WORDS {
                    resident.push(place);
                    words += instr.lanes();
                }
                resident.contains(&place)
            }
            _ => srcs.is_empty() && instr.is_pure(),
        };
        is_hoisted[value.index()] = hoists;
        hoisted.extend(hoists.then_some(value));
        !hoists
    });
    hoisted.append(&mut rest);
    shader.body = hoisted;
}
