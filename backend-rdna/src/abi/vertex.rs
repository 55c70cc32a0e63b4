//! Vertex shaders, which run as NGG primitive shaders in passthrough mode.
//!
//! Each lane of a wave may hold a vertex, a primitive, both or neither. Positions and primitives are exported;
//! everything that the fragment shader reads goes to the attribute ring in memory.

use super::fetch::Attributes;
use super::{Argument, Launch, Outputs, UserData, argument, export_all, lane_index, user_data};
use rdnac_isa::Reg;
use rdnac_nir::op::index::{Scope, semantics, slot};
use rdnac_nir::pipeline::State;
use rdnac_nir::{Builder, Flags, Instr, Op, Src};

/// Two registers that point at the driver's table of ring descriptors.
const RING_TABLE: Reg = Reg::sgpr(0);
const ATTRIBUTE_RING_ENTRY: u32 = 0xa0;
/// Bits 0 to 7 count the wave's vertices and 8 to 15 its primitives; 24 to 27 are its index in the group.
const WAVE_INFO: Reg = Reg::sgpr(3);
/// Bits 0 to 14 are the group's place in the attribute ring, in units of 512 bytes.
const RING_OFFSET: Reg = Reg::sgpr(5);
/// The primitive's vertices, ready to export.
const PRIMITIVE: Reg = Reg::vgpr(0);
const PRIMITIVE_ID: Reg = Reg::vgpr(1);
const VERTEX_ID: Reg = Reg::vgpr(3);
const INSTANCE_ID: Reg = Reg::vgpr(4);

const FIRST_POSITION_TARGET: u32 = 12;
const PRIMITIVE_TARGET: u32 = 20;

fn fixed(b: &mut Builder, reg: Reg) -> Src {
    argument(b, Argument::Fixed(reg), 0)
}

pub fn vertex_index(b: &mut Builder) -> Src {
    let (id, base) = (fixed(b, VERTEX_ID), user_data(b, UserData::BaseVertex));
    b.iadd(base, id)
}

/// Counted from the draw's first instance.
pub fn instance_id(b: &mut Builder) -> Src {
    fixed(b, INSTANCE_ID)
}

pub fn lower(b: &mut Builder, instr: &Instr, attributes: &Attributes) -> Option<Src> {
    Some(match instr.op {
        Op::VertexIndex => vertex_index(b),
        Op::InstanceIndex => {
            let (id, base) = (instance_id(b), user_data(b, UserData::BaseInstance));
            b.iadd(base, id)
        }
        Op::BaseVertex => user_data(b, UserData::BaseVertex),
        Op::BaseInstance => user_data(b, UserData::BaseInstance),
        Op::DrawIndex => user_data(b, UserData::DrawIndex),
        Op::LoadInput => attributes.fetch(b, instr.imm[0], instr.imm[1]),
        _ => return None,
    })
}

/// Whether this lane is below the count in the low seven bits of `count >> shift`.
fn is_below(b: &mut Builder, count: Src, shift: u64) -> Src {
    // The instruction that makes the mask reads its count from bit 16, and an offset from the low bits.
    let aligned = b.alu_imm(Op::Ishl, count, 16 - shift);
    b.emit(Instr::new(Op::InvocationBelow, 1, 1).with_imm([16]), &[aligned])
}

/// Runs the body for the lanes that hold a vertex, and adds the exports.
pub fn wrap(b: &mut Builder, outputs: &mut Outputs, state: &State, launch: &mut Launch) {
    let is_consumed = |slot: u32| state.consumed_slots.is_none_or(|slots| slots >> slot & 1 != 0);
    let passed = (0..slot::LOCATIONS).chain(slot::CLIP_DISTANCE..slot::LAYER).chain([slot::VIEWPORT]);
    launch.parameters =
        passed.filter(|&slot| is_consumed(slot) && outputs[slot as usize].iter().any(|src| src.is_some())).collect();
    let passes_primitive_id = is_consumed(slot::PRIMITIVE_ID);
    // A shader compiled alone draws triangles.
    if state.graphics.is_none() {
        outputs[slot::POINT_SIZE as usize][0] = Src::NONE;
    }

    let body = std::mem::take(&mut b.body);
    let info = fixed(b, WAVE_INFO);
    // The primitive needs nothing of the shader, so it leaves while the first descriptors are on their way.
    let has_primitive = is_below(b, info, 8);
    b.if_then(has_primitive, |b| {
        let primitive = fixed(b, PRIMITIVE);
        export_all(b, &[(PRIMITIVE_TARGET, [primitive, Src::NONE, Src::NONE, Src::NONE])], launch);
    });
    let has_vertex = is_below(b, info, 0);
    b.if_then(has_vertex, |b| {
        b.body.extend(body);
        // With no parameters to wait for, fragment shaders start as soon as the position is exported.
        if launch.writes_memory && launch.parameters.is_empty() && !passes_primitive_id {
            let release = [Scope::Invocation as u32, Scope::Device as u32, semantics::RELEASE | semantics::GLOBAL];
            b.push(Instr::effect(Op::Barrier).with_imm(release), &[]);
        }
        export_positions(b, outputs, launch);
    });

    let undefined = b.undef(32);
    let leave_if = |b: &mut Builder, src: Src| if src.is_some() { b.phi(&[src, undefined]) } else { undefined };
    let mut parameters: Vec<[Src; 4]> =
        launch.parameters.iter().map(|&slot| outputs[slot as usize].map(|src| leave_if(b, src))).collect();

    if passes_primitive_id {
        launch.parameters.push(slot::PRIMITIVE_ID);
        parameters.push([fixed(b, PRIMITIVE_ID), undefined, undefined, undefined]);
    }
    if !parameters.is_empty() {
        store_parameters(b, info, &parameters, passes_primitive_id);
    }
}

fn export_positions(b: &mut Builder, outputs: &Outputs, launch: &mut Launch) {
    let mut position = outputs[slot::POSITION as usize];
    for (src, default) in position.iter_mut().zip([0.0, 0.0, 0.0, 1.0]) {
        *src = src.get().unwrap_or_else(|| b.float(32, default));
    }
    let mut vectors = vec![position];

    let viewport = outputs[slot::VIEWPORT as usize][0].get().map(|viewport| b.alu_imm(Op::Ishl, viewport, 16));
    let packed = outputs[slot::LAYER as usize][0].get().into_iter().chain(viewport).reduce(|x, y| b.ior(x, y));
    let point_size = outputs[slot::POINT_SIZE as usize][0];
    // The hardware takes a bit for each axis along which a fragment covers two pixels.
    let rate = outputs[slot::SHADING_RATE as usize][0].get().map(|rate| {
        let [wide, tall] = [(2, 4), (0, 2)].map(|(from, to)| {
            let logarithm = b.field(rate, from, 2);
            let capped = b.alu_imm(Op::Umin, logarithm, 1);
            b.alu_imm(Op::Ishl, capped, to)
        });
        b.ior(wide, tall)
    });
    launch.exports_point_size_vector = point_size.is_some() || packed.is_some() || rate.is_some();
    if launch.exports_point_size_vector {
        vectors.push([point_size, rate.unwrap_or(Src::NONE), packed.unwrap_or(Src::NONE), Src::NONE]);
    }

    let [clip, cull] = [slot::CLIP_DISTANCE, slot::CULL_DISTANCE].map(|first| {
        let all = outputs[first as usize..][..2].as_flattened();
        &all[..all.iter().rposition(|src| src.is_some()).map_or(0, |last| last + 1)]
    });
    (launch.clip_distances, launch.cull_distances) = (clip.len() as u32, cull.len() as u32);
    let distances = [clip, cull].concat();
    vectors.extend(
        distances.chunks(4).take(2).map(|chunk| std::array::from_fn(|i| chunk.get(i).copied().unwrap_or(Src::NONE))),
    );
    export_all(b, &(FIRST_POSITION_TARGET..).zip(vectors).collect::<Vec<_>>(), launch);
}

/// Lanes store in whole groups of eight, whatever they hold, so that only whole cache lines are written.
fn store_parameters(b: &mut Builder, info: Src, parameters: &[[Src; 4]], per_primitive: bool) {
    let (vertices, primitives) = (b.field(info, 0, 8), b.field(info, 8, 8));
    let lanes = if per_primitive { b.alu(Op::Umax, &[vertices, primitives]) } else { vertices };
    let lanes = b.alu_imm(Op::Iadd, lanes, 7);
    let lanes = b.alu_imm(Op::Iand, lanes, !7);
    let stores = is_below(b, lanes, 0);
    b.if_then(stores, |b| {
        // The table's address comes with a swizzle bit that the driver sets for scratch.
        let (low, high, zero) = (fixed(b, RING_TABLE), fixed(b, Reg(RING_TABLE.0 + 1)), b.u32(0));
        let high = b.alu_imm(Op::Iand, high, !(1 << 14));
        let table = b.vec(&[low, high]);
        let load = Instr::new(Op::LoadGlobal, 32, 4)
            .with_imm([ATTRIBUTE_RING_ENTRY, 4])
            .with_flags(Flags::CAN_REORDER | Flags::CAN_SPECULATE);
        let ring = b.emit(load, &[table, zero]);
        let with_stride = b.alu_imm(Op::Ior, ring.lane(1), (16 * parameters.len() as u64) << 16);
        let ring = b.vec(&[ring.lane(0), with_stride, ring.lane(2), ring.lane(3)]);

        let wave = b.field(info, 24, 4);
        let (index, group) = (lane_index(b, Some(wave)), fixed(b, RING_OFFSET));
        let group = b.field(group, 0, 15);
        let group = b.alu_imm(Op::Ishl, group, 9);
        for (offset, parameter) in (0..).step_by(16).zip(parameters) {
            let data = b.vec(parameter);
            b.push(Instr::effect(Op::StoreAttribute).with_imm([offset]), &[ring, index, data, group]);
        }
    });
}
