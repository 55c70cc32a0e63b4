//! Vertex shaders, which run as NGG primitive shaders in passthrough mode.
//!
//! Each lane of a wave may hold a vertex, a primitive, both or neither. Positions and primitives are exported;
//! everything that the fragment shader reads goes to the attribute ring in memory.

use super::descriptors::load_through;
use super::{Argument, Launch, Outputs, UserData, argument, export_all, lane_index, user_data};
use rdnac_isa::Reg;
use rdnac_nir::format::Format;
use rdnac_nir::op::index::{Numeric, slot};
use rdnac_nir::pipeline::{InputRate, State};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Stage};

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

fn index(b: &mut Builder, per_instance: bool) -> Src {
    let (id, base) =
        if per_instance { (INSTANCE_ID, UserData::BaseInstance) } else { (VERTEX_ID, UserData::BaseVertex) };
    let (id, base) = (fixed(b, id), user_data(b, base));
    b.iadd(base, id)
}

pub struct Attributes<'a> {
    state: &'a State,
    /// For each location, a bit for each component that is read.
    read: [u8; slot::LOCATIONS as usize],
}

impl<'a> Attributes<'a> {
    pub fn new(shader: &Shader, state: &'a State) -> Self {
        let mut read = [0; slot::LOCATIONS as usize];
        for (_, instr) in
            shader.iter().filter(|(_, instr)| shader.info.stage == Stage::Vertex && instr.op == Op::LoadInput)
        {
            if let Some(components) = read.get_mut(instr.imm[0] as usize) {
                *components |= 1 << instr.imm[1];
            }
        }
        Attributes { state, read }
    }

    pub fn locations(&self) -> Vec<u32> {
        (0..slot::LOCATIONS).filter(|&location| self.read[location as usize] != 0).collect()
    }

    pub fn lower(&self, b: &mut Builder, instr: &Instr) -> Option<Src> {
        Some(match instr.op {
            Op::VertexIndex => index(b, false),
            Op::InstanceIndex => index(b, true),
            Op::BaseVertex => user_data(b, UserData::BaseVertex),
            Op::BaseInstance => user_data(b, UserData::BaseInstance),
            Op::DrawIndex => user_data(b, UserData::DrawIndex),
            Op::LoadInput => self.fetch(b, instr.imm[0], instr.imm[1]),
            _ => return None,
        })
    }

    /// Each component loads all that the shader reads of its attribute, and value numbering keeps one load.
    fn fetch(&self, b: &mut Builder, location: u32, component: u32) -> Src {
        let Some(attribute) = self.state.vertex_attributes.get(&location) else { return b.undef(32) };
        let Some(format) = Format::from_vulkan(attribute.format) else { return b.undef(32) };
        if format.mask() >> component & 1 == 0 {
            let one = if format.encoding.numeric() == Numeric::Float { 1f32.to_bits() } else { 1 };
            return b.u32(if component == 3 { one } else { 0 });
        }
        let read = self.read[location as usize] & format.mask();
        let (first, last) = (read.trailing_zeros(), read.ilog2());
        let (table, zero) = (user_data(b, UserData::VertexBuffers), b.u32(0));
        let (descriptor, index) =
            (load_through(b, table, zero, 16 * attribute.binding, 4), index(b, attribute.rate != InputRate::Vertex));
        let load = Instr::new(Op::LoadBuffer, 32, (last - first + 1) as usize).with_imm([attribute.offset + 4 * first]);
        b.emit(load, &[descriptor, index]).lane((component - first) as usize)
    }
}

/// Whether this lane is below the count in the low seven bits of `count >> shift`.
fn is_below(b: &mut Builder, count: Src, shift: u64) -> Src {
    // The instruction that makes the mask reads its count from bit 16, and an offset from the low bits.
    let aligned = b.alu_imm(Op::Ishl, count, 16 - shift);
    b.emit(Instr::new(Op::InvocationBelow, 1, 1).with_imm([16]), &[aligned])
}

/// Runs the body for the lanes that hold a vertex, and adds the exports.
pub fn wrap(b: &mut Builder, outputs: &mut Outputs, launch: &mut Launch) {
    let body = std::mem::take(&mut b.body);
    let info = fixed(b, WAVE_INFO);
    let has_vertex = is_below(b, info, 0);
    b.if_then(has_vertex, |b| {
        b.body.extend(body);
        export_positions(b, outputs, launch);
    });

    let passed = (0..slot::LOCATIONS).chain(slot::CLIP_DISTANCE..slot::LAYER).chain([slot::VIEWPORT]);
    launch.parameters = passed.filter(|&slot| outputs[slot as usize].iter().any(|src| src.is_some())).collect();
    let undefined = b.undef(32);
    let leave_if = |b: &mut Builder, src: Src| if src.is_some() { b.phi(&[src, undefined]) } else { undefined };
    let mut parameters: Vec<[Src; 4]> =
        launch.parameters.iter().map(|&slot| outputs[slot as usize].map(|src| leave_if(b, src))).collect();

    let has_primitive = is_below(b, info, 8);
    b.if_then(has_primitive, |b| {
        let primitive = fixed(b, PRIMITIVE);
        export_all(b, &[(PRIMITIVE_TARGET, [primitive, Src::NONE, Src::NONE, Src::NONE])], launch);
    });

    launch.parameters.push(slot::PRIMITIVE_ID);
    parameters.push([fixed(b, PRIMITIVE_ID), undefined, undefined, undefined]);
    store_parameters(b, info, &parameters);
}

fn export_positions(b: &mut Builder, outputs: &Outputs, launch: &mut Launch) {
    let mut position = outputs[slot::POSITION as usize];
    for (src, default) in position.iter_mut().zip([0.0, 0.0, 0.0, 1.0]) {
        *src = src.get().unwrap_or_else(|| b.float(32, default));
    }
    let mut vectors = vec![position];

    // Point size is left out, because the primitives are triangles.
    let viewport = outputs[slot::VIEWPORT as usize][0].get().map(|viewport| b.alu_imm(Op::Ishl, viewport, 16));
    if let Some(packed) = outputs[slot::LAYER as usize][0].get().into_iter().chain(viewport).reduce(|x, y| b.ior(x, y))
    {
        vectors.push([Src::NONE, Src::NONE, packed, Src::NONE]);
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
fn store_parameters(b: &mut Builder, info: Src, parameters: &[[Src; 4]]) {
    let (vertices, primitives) = (b.field(info, 0, 8), b.field(info, 8, 8));
    let lanes = b.alu(Op::Umax, &[vertices, primitives]);
    let lanes = b.alu_imm(Op::Iadd, lanes, 7);
    let lanes = b.alu_imm(Op::Iand, lanes, !7);
    let stores = is_below(b, lanes, 0);
    b.if_then(stores, |b| {
        // The table's address comes with a swizzle bit that the driver sets for scratch.
        let (low, high, zero) = (fixed(b, RING_TABLE), fixed(b, Reg(RING_TABLE.0 + 1)), b.u32(0));
        let high = b.alu_imm(Op::Iand, high, !(1 << 14));
        let table = b.vec(&[low, high]);
        let load = Instr::new(Op::LoadGlobal, 32, 4).with_imm([ATTRIBUTE_RING_ENTRY, 4]).with_flags(Flags::CAN_REORDER);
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
