//! Vertex shaders, launched as NGG groups in passthrough mode.

use rdnac_isa::{Operand, Reg};

use super::Vector;
use crate::access::local::Shadowed;
use crate::compute::Launch;
use crate::texture::descriptor::Interleaving;
use crate::wave::Wave;
use crate::wave::registers::Value;
use crate::wave::stage::{POSITION, PRIMITIVE, Role, Stage};
use crate::{BufferDescriptor, Fault, FaultKind, Kernel, Memory, TexelFormat};

/// The attribute ring lies outside [`Memory`], because it remembers undefined bits.
pub(crate) const RING_ADDRESS: u64 = 0x11_0000_0000;
/// Where RADV keeps the ring's descriptor, in the table that `s[0:1]` points at.
const RING_DESCRIPTOR: usize = 0xa0;
/// Where the group's part of the ring starts, in units of 512 bytes. Not 0, so that code must add it.
const RING_BASE: u32 = 3;
const RING_LAYOUT: Interleaving = Interleaving { records: 32 };
const MAX_GROUP: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct VertexShader {
    /// Its user SGPRs start at `s8`.
    pub kernel: Kernel,
    /// How many vectors each vertex has in the attribute ring.
    pub parameters: u32,
}

/// As the hardware gives them: without the draw's base vertex and base instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VertexId {
    pub vertex: u32,
    pub instance: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vertex {
    /// The exports `pos0` to `pos4`.
    pub positions: [Vector; 5],
    pub parameters: Vec<Vector>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShadedPrimitive {
    /// Indices into the group's vertices, unless the shader dropped the primitive.
    pub corners: Option<[u8; 3]>,
    /// The ring at the primitive's own index, where per-primitive parameters are.
    pub parameters: Vec<Vector>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VertexGroup {
    pub vertices: Vec<Vertex>,
    pub primitives: Vec<ShadedPrimitive>,
}

fn ring_table() -> Vec<u8> {
    let ring = BufferDescriptor::texels(RING_ADDRESS, u32::MAX, TexelFormat::RGBA32_FLOAT);
    // The shader supplies the stride.
    let words = RING_LAYOUT.apply_to(BufferDescriptor { stride: 0, ..ring }.words());
    [vec![0; RING_DESCRIPTOR], words.map(u32::to_le_bytes).concat()].concat()
}

/// Runs one group of up to 256 vertices and 256 primitives. A primitive is its id, and its corners as indices into
/// `vertices`.
pub fn run_vertices(
    shader: &VertexShader,
    memory: &mut Memory,
    vertices: &[VertexId],
    primitives: &[(u32, [u8; 3])],
) -> Result<VertexGroup, Fault> {
    let (kernel, size) = (&shader.kernel, shader.kernel.wave_size as usize);
    let lanes = vertices.len().max(primitives.len());
    if lanes > MAX_GROUP || shader.parameters > 33 {
        return Err(FaultKind::Launch("a group has at most 256 vertices, 256 primitives and 33 parameters").into());
    }
    let table = memory.ring_table(ring_table);
    let mut launch = Launch::new(kernel, memory)?;
    let stride = 16 * shader.parameters;
    launch.ring = Shadowed::new((RING_BASE << 9) as usize + lanes.next_multiple_of(size) * stride as usize, true);

    let wave_count = lanes.div_ceil(size);
    let launch_wave = |index: usize| {
        let (first, mut wave) = (index * size, kernel.wave(index as u32, 0, 8));
        let [vertex_count, primitive_count] =
            [vertices.len(), primitives.len()].map(|count| count.saturating_sub(first).min(size));
        let group_info = primitives.len() << 22 | vertices.len() << 12;
        let wave_info = wave_count << 28 | index << 24 | primitive_count << 8 | vertex_count;
        let sgprs = [table as u32, (table >> 32) as u32, group_info as u32, wave_info as u32, 0, RING_BASE, 0, 0];
        (0..).zip(sgprs).for_each(|(n, value)| wave.registers.set_sgpr(Reg::sgpr(n), Value::known(value)));
        // Two merged stages share the wave, so EXEC suits neither.
        wave.registers.set_scalar(Operand::Reg(Reg::EXEC, 2), Value::known(Value::JUNK).tainted_if(true));
        let mut set = |vgpr, lane, value: u32| wave.set_input(vgpr, lane, Value::known(value));
        for (lane, &(id, corners)) in primitives.iter().skip(first).take(size).enumerate() {
            set(0, lane, corners.iter().rev().fold(0, |packed, &corner| packed << 9 | u32::from(corner)));
            set(1, lane, id);
        }
        for (lane, id) in vertices.iter().skip(first).take(size).enumerate() {
            set(3, lane, id.vertex);
            set(4, lane, id.instance);
        }
        let [vertices, primitives] = [vertex_count, primitive_count].map(|count| crate::memory::mask(count as u32));
        wave.stage = Some(Stage::new(Role::Vertex { vertices, primitives, has_parameters: stride > 0 }));
        wave
    };
    let mut waves: Vec<Wave> = (0..wave_count).map(launch_wave).collect();
    launch.run(&mut waves, memory, [0; 3])?;

    let exported = |target, index: usize| waves[index / size].exported(target, index % size).map(Value::if_defined);
    let parameters = |index: usize| {
        let word = |offset| {
            let at = u64::from(RING_BASE << 9) + RING_LAYOUT.offset(index as u32, stride, offset);
            launch.ring.read(at as usize, 4)
        };
        (0..shader.parameters).map(|n| [0, 4, 8, 12].map(|byte| Value::if_defined(Some(word(16 * n + byte))))).collect()
    };
    let vertex = |index| Vertex {
        positions: [0, 1, 2, 3, 4].map(|n| exported(POSITION + n, index)),
        parameters: parameters(index),
    };
    let primitive = |index| {
        let word = exported(PRIMITIVE, index)[0].filter(|word| word >> 31 == 0);
        ShadedPrimitive {
            corners: word.map(|word| [0, 9, 18].map(|at| (word >> at) as u8)),
            parameters: parameters(index),
        }
    };
    Ok(VertexGroup {
        vertices: (0..vertices.len()).map(vertex).collect(),
        primitives: (0..primitives.len()).map(primitive).collect(),
    })
}
