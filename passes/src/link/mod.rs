//! Links a vertex shader to a fragment shader, and fits each to the pipeline's state.
//!
//! Both are scalar by now, and a dynamically indexed array has become a choice among its elements. So a varying is
//! one component, with one store at the end of the vertex shader and any number of loads in the fragment shader.

mod pack;
mod state;

pub use pack::pack_varyings;
pub use state::apply_state;

use rdnac_nir::op::index::slot;
use rdnac_nir::{Instr, Op, Shader, Value};

const VARYINGS: usize = 4 * slot::LOCATIONS as usize;

fn is_load(instr: &Instr) -> bool {
    matches!(instr.op, Op::LoadInput | Op::LoadInterpolatedInput)
}

/// The varying that a load or store names. Built-ins have none, because the hardware gives their slots a meaning.
fn varying(instr: &Instr) -> Option<usize> {
    (instr.imm[0] < slot::LOCATIONS).then(|| (4 * instr.imm[0] + instr.imm[1]) as usize)
}

/// Each load of a varying.
fn loads(fragment: &Shader) -> Vec<(Value, usize)> {
    fragment
        .iter()
        .filter(|(_, instr)| is_load(instr))
        .filter_map(|(load, instr)| Some((load, varying(instr)?)))
        .collect()
}

/// Each varying's store.
fn stores(vertex: &Shader) -> [Option<Value>; VARYINGS] {
    let mut stores = [None; VARYINGS];
    for (store, instr) in vertex.iter().filter(|(_, instr)| instr.op == Op::StoreOutput) {
        if let Some(varying) = varying(instr) {
            stores[varying] = Some(store);
        }
    }
    stores
}

/// Replaces the inputs that are the same at every vertex, and says whether there were any. What the vertex shader
/// does not write reads as zero.
pub fn forward_constants(vertex: &Shader, fragment: &mut Shader) -> bool {
    let (stores, mut changed) = (stores(vertex), false);
    for (load, varying) in loads(fragment) {
        let constant = stores[varying].map_or(Some(0), |store| vertex.as_u32(vertex.resolve(vertex.src(store, 0))));
        if let Some(constant) = constant {
            let constant = fragment.constant(rdnac_nir::op::Bits::new(fragment[load].bits, constant.into()));
            fragment.replace(load, constant);
            changed = true;
        }
    }
    changed
}

/// A bit for each slot that a fragment shader reads.
pub fn consumed_slots(fragment: &Shader) -> u64 {
    fragment.iter().filter(|(_, instr)| is_load(instr)).fold(0, |slots, (_, instr)| slots | 1 << instr.imm[0])
}
