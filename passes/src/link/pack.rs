//! Gives the varyings that are read as few slots as possible.
//!
//! The hardware prepares a whole slot as either flat or interpolated. How and where it is interpolated is up to each
//! load, so those modes can share a slot.

use super::{Class, VARYINGS, loads, per_vertex_values, stores, varying};
use crate::remove_dead_code;
use rdnac_nir::{Op, Shader, Src};

/// Drops the varyings that nothing reads and what computes them, merges equal ones, and packs the rest.
pub fn pack_varyings(vertex: &mut Shader, mut fragment: Option<&mut Shader>) {
    let (stores, per_vertex) = (stores(vertex), per_vertex_values(vertex));
    let loads = fragment.as_deref().map(loads).unwrap_or_default();
    let mut wanted: [Option<(Class, Src)>; VARYINGS] = [None; VARYINGS];
    for &(load, varying) in &loads {
        let (Some(store), Some(fragment)) = (stores[varying], &fragment) else { continue };
        let data = vertex.resolve(vertex.src(store, 0));
        let class = Class::of(&per_vertex, data, fragment[load].op);
        wanted[varying] = Some((wanted[varying].map_or(class, |(other, _)| other.min(class)), data));
    }

    // The first of equal varyings stands for them all.
    let first_like = |varying: usize| wanted.iter().position(|&other| other == wanted[varying]).unwrap_or(varying);
    let mut kept: Vec<(Class, usize)> =
        (0..VARYINGS).filter_map(|i| Some((wanted[i]?.0, i))).filter(|&(_, i)| first_like(i) == i).collect();
    kept.sort_unstable();
    let places = place(&kept);

    let mut body = std::mem::take(&mut vertex.body);
    body.retain(|&value| {
        let Some(varying) = varying(&vertex[value]).filter(|_| vertex[value].op == Op::StoreOutput) else {
            return true;
        };
        let place = places[varying].filter(|_| stores[varying] == Some(value));
        place.map(|place| vertex[value].imm[..2].copy_from_slice(&place)).is_some()
    });
    vertex.body = body;
    remove_dead_code(vertex);

    for (load, varying) in loads {
        let (Some(fragment), Some((class, _))) = (&mut fragment, wanted[varying]) else { continue };
        let place = places[first_like(varying)].expect("every varying that is kept has a place");
        fragment[load].imm[..2].copy_from_slice(&place);
        if class == Class::Uniform {
            fragment[load].op = Op::LoadInput;
            fragment.set_srcs(load, &[]);
        }
    }
}

/// Packs a fragment shader's inputs without seeing the stage before it, which must then write them as returned: for
/// each component of the new slots, the location and component that it holds.
pub fn pack_inputs(fragment: &mut Shader) -> Vec<Option<[u32; 2]>> {
    let (loads, mut classes) = (loads(fragment), [None; VARYINGS]);
    for &(load, varying) in &loads {
        let class = Class::of_load(fragment[load].op);
        classes[varying] = Some(classes[varying].map_or(class, |other: Class| other.min(class)));
    }
    let mut kept: Vec<(Class, usize)> = (0..VARYINGS).filter_map(|i| Some((classes[i]?, i))).collect();
    kept.sort_unstable();
    let (places, mut sources) = (place(&kept), vec![]);
    for (load, varying) in loads {
        let [slot, component] = places[varying].expect("every varying that is kept has a place");
        let index = (4 * slot + component) as usize;
        sources.resize(sources.len().max(index + 1), None);
        sources[index] = Some([fragment[load].imm[0], fragment[load].imm[1]]);
        fragment[load].imm[..2].copy_from_slice(&[slot, component]);
    }
    sources
}

/// The new slot and component of each varying in `kept`, which is sorted.
fn place(kept: &[(Class, usize)]) -> [Option<[u32; 2]>; VARYINGS] {
    let interpolated = kept.iter().filter(|(class, _)| *class == Class::Interpolated).count();
    // Only a shader that mixes the two kinds in its locations, which Vulkan forbids, can lack room for the gap.
    let first_flat = interpolated.next_multiple_of(4).min(VARYINGS - (kept.len() - interpolated));
    let (mut places, mut next) = ([None; VARYINGS], 0);
    for &(class, varying) in kept {
        if class == Class::Flat {
            next = next.max(first_flat);
        }
        places[varying] = Some([next as u32 / 4, next as u32 % 4]);
        next += 1;
    }
    places
}
