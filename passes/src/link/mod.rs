//! Links a vertex shader to a fragment shader, and fits each to the pipeline's state.
//!
//! Both are scalar by now, and a dynamically indexed array has become a choice among its elements. So a varying is
//! one component, with one store at the end of the vertex shader and any number of loads in the fragment shader.

mod motion;
mod pack;
mod state;

pub use motion::move_to_vertex_shader;
pub use pack::{pack_inputs, pack_varyings};
pub use state::apply_state;

use cranelift_entity::EntitySet;
use rdnac_nir::op::index::slot;
use rdnac_nir::op::{Bits, Props};
use rdnac_nir::{Instr, Op, Shader, Src, Value};

const VARYINGS: usize = 4 * slot::LOCATIONS as usize;

/// The kind of slot that a varying needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Interpolated,
    /// The same at every vertex of a draw, so it needs no interpolation and fits either kind.
    Uniform,
    Flat,
}

impl Class {
    fn of_load(load: Op) -> Class {
        if load == Op::LoadInput { Class::Flat } else { Class::Interpolated }
    }

    fn of(per_vertex: &EntitySet<Value>, data: Src, load: Op) -> Class {
        if per_vertex.contains(data.value()) { Class::of_load(load) } else { Class::Uniform }
    }
}

/// The values that differ between the vertices of a draw, or might.
fn per_vertex_values(vertex: &Shader) -> EntitySet<Value> {
    let mut differs = EntitySet::new();
    for (value, instr) in vertex.iter() {
        if !instr.is_pure()
            || instr.op.is(Props::DIVERGENT)
            || instr.op.is(Props::CONVERGENT)
            || vertex.srcs(value).iter().any(|src| differs.contains(src.value()))
        {
            differs.insert(value);
        }
    }
    differs
}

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
            let constant = fragment.constant(Bits::new(fragment[load].bits, constant.into()));
            fragment.replace(load, constant);
            changed = true;
        }
    }
    changed
}

/// Whether a fragment shader sees the vertices' own values, which takes whole slots. Nothing is packed then.
pub fn reads_vertices(fragment: &Shader) -> bool {
    fragment.iter().any(|(_, instr)| instr.op == Op::LoadInputVertex)
}

/// A bit for each slot that a fragment shader reads.
pub fn consumed_slots(fragment: &Shader) -> u64 {
    fragment
        .iter()
        .filter(|(_, instr)| is_load(instr) || instr.op == Op::LoadInputVertex)
        .fold(0, |slots, (_, instr)| slots | 1 << instr.imm[0])
}
