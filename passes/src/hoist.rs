//! Moves reads of inputs and arguments to the top, where value numbering makes one of all the equal ones.
//! [`sink`](crate::sink) later takes each down as far as its users allow.

use cranelift_entity::EntityRef;
use rdnac_nir::{Op, Shader};

pub fn hoist_inputs(shader: &mut Shader) {
    let mut is_hoisted = vec![false; shader.value_count()];
    let mut rest = std::mem::take(&mut shader.body);
    let mut hoisted = Vec::with_capacity(rest.len());
    rest.retain(|&value| {
        let (instr, srcs) = (&shader[value], shader.srcs(value));
        let is_available = |src: &rdnac_nir::Src| is_hoisted[src.value().index()] || shader.op(*src) == Op::Const;
        let hoists = instr.is_pure()
            && (srcs.is_empty()
                || (matches!(instr.op, Op::LoadInterpolatedInput | Op::Vec) && srcs.iter().all(is_available)));
        is_hoisted[value.index()] = hoists;
        hoisted.extend(hoists.then_some(value));
        !hoists
    });
    hoisted.append(&mut rest);
    shader.body = hoisted;
}
