//! Local variables: into SSA values where their indices allow, and otherwise into selects or memory.

mod lifetimes;
mod lower;
mod promote;

pub use lower::lower_locals;
pub use promote::promote_locals;

use rdnac_nir::{Op, Shader, Value};

/// The local that a load or store accesses.
#[inline]
fn accessed_local(shader: &Shader, value: Value) -> Option<usize> {
    matches!(shader[value].op, Op::LoadLocal | Op::StoreLocal).then(|| shader[value].imm[0] as usize)
}

/// The first element that an access touches, if its index is constant. It may be out of bounds.
#[inline]
fn constant_element(shader: &Shader, access: Value) -> Option<usize> {
    let [_, base, stride, _] = shader[access].imm.map(|imm| imm as usize);
    Some(base + stride * shader.as_u32(shader.resolve(shader.src(access, 0)))? as usize)
}
