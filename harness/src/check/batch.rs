//! The vertices or pixels that a graphics shader is checked on, and the intrinsics that read them.

use super::attributes::Attributes;
use super::inputs::{Role, Source, random};
use super::outputs::Outputs;
use super::usage::Usage;
use super::world::{Code, operand};
use crate::Resources;
use rdnac_backend_rdna::abi::{Argument, Launch};
use rdnac_emulator::graphics::{Attribute, Pixel, Primitive, Quad, VertexId, interpolate};
use rdnac_isa::Reg;
use rdnac_nir::interpreter::{Call, Lane};
use rdnac_nir::op::index::{At, slot};
use rdnac_nir::pipeline::State;
use rdnac_nir::{Op, Shader, Stage};
use std::borrow::Cow;

/// Both are a little more than a wave64 holds.
const VERTICES: u32 = 69;
const QUADS: u16 = 19;
const QUADS_PER_PRIMITIVE: u16 = 5;
const SLOTS: usize = slot::COUNT as usize;

#[derive(Clone)]
pub(super) enum Batch {
    Workgroups,
    Vertices {
        ids: Vec<VertexId>,
        attributes: Attributes,
        /// Stands in for the table of rings, whose contents only the emulator needs.
        ring_table: u64,
    },
    Quads {
        /// Their attributes are by slot.
        primitives: Vec<Primitive>,
        quads: Vec<Quad>,
    },
}

/// What each component of each input slot is used as.
fn roles(shader: &Shader, usage: &Usage) -> [[Role; 4]; SLOTS] {
    let mut roles = [[Role::Float; 4]; SLOTS];
    for (_, instr) in shader.iter().filter(|&(value, instr)| instr.op == Op::LoadInput && usage.is_integer(value, 0)) {
        roles[instr.imm[0] as usize][instr.imm[1] as usize] = Role::Integer;
    }
    roles
}

/// What the hardware interpolates with, from the values at a triangle's corners.
fn terms([p0, p1, p2]: [u32; 3]) -> [u32; 3] {
    let slope = |to| (f32::from_bits(to) - f32::from_bits(p0)).to_bits();
    [p0, slope(p1), slope(p2)]
}

impl Batch {
    pub fn new(source: Source, &Code { shader, state, .. }: &Code, usage: &Usage, resources: &mut Resources) -> Batch {
        if shader.info.stage != Stage::Compute {
            resources.groups = [1; 3];
        }
        match shader.info.stage {
            Stage::Compute => Batch::Workgroups,
            Stage::Vertex => Batch::vertices(source, &roles(shader, usage), state, resources),
            Stage::Fragment => {
                // Whether helpers take part in subgroup operations is the implementation's choice.
                let has_helpers = !shader.iter().any(|(_, instr)| instr.is_convergent() && !instr.needs_quad());
                Batch::quads(source, &roles(shader, usage), has_helpers)
            }
        }
    }

    fn vertices(source: Source, roles: &[[Role; 4]], state: &State, resources: &mut Resources) -> Batch {
        // Some shaders look their three corners up in a table.
        let (distinct, first) = if source.has_large_parameters() { (VERTICES, 2) } else { (3, 0) };
        (resources.draw.base_vertex, resources.draw.base_instance) = (first, first / 2);
        let ids = (0..VERTICES).map(|i| VertexId { vertex: i % distinct, instance: i / 40 }).collect();
        let attributes = Attributes::new(source, &state.vertex_attributes, roles, first + distinct, resources);
        Batch::Vertices { ids, attributes, ring_table: resources.memory.allocate("the table of rings", vec![0; 256]) }
    }

    fn quads(source: Source, roles: &[[Role; 4]], has_helpers: bool) -> Batch {
        let mut position = 0;
        let mut next = || {
            position += 4;
            position
        };
        let mut channel = |role| Some(terms([(); 3].map(|()| source.word(next(), role))));
        let primitive = |index: u16| {
            let attributes: Vec<Attribute> = roles.iter().map(|roles| roles.map(&mut channel)).collect();
            Primitive { attributes, is_front_facing: index.is_multiple_of(2), layer: 0 }
        };
        let primitives = (0..QUADS.div_ceil(QUADS_PER_PRIMITIVE)).map(primitive).collect();

        let quad = |index: u16| {
            let bits = |salt: usize| random(source.seed, u64::from(index) << 32 | salt as u64);
            let fraction = |salt| (bits(salt) >> 40) as f32 / 16_777_216.0;
            // Small steps magnify a texture, and large ones reach its other levels.
            let step = [0.002, 0.02, 0.1][usize::from(index % 3)];
            let coverage = if has_helpers && index % 2 == 1 { 1 + bits(0) % 15 } else { 15 };
            let pixel = |corner: usize| {
                let value = |n: usize| 0.4 * fraction(8 * n + 1) + step * fraction(8 * n + 2 + corner);
                let barycentrics = |first: usize| [0, 2, 4].map(|at| [value(first + at), value(first + at + 1)]);
                let (perspective, linear) = (barycentrics(0), barycentrics(6));
                Pixel {
                    coverage: (coverage >> corner & 1) as u16,
                    perspective,
                    linear,
                    depth: value(12),
                    w: 1.0 + value(13),
                }
            };
            let (primitive, origin) = ((index / QUADS_PER_PRIMITIVE).into(), [index % 5 * 6, index / 5 * 8]);
            Quad { primitive, origin, sample: 0, pixels: std::array::from_fn(pixel) }
        };
        Batch::Quads { primitives, quads: (0..QUADS).map(quad).collect() }
    }

    /// The same pixels, with the attributes of the first triangles that a vertex shader has made, or with the
    /// attributes moved to where linking has put them.
    pub fn fed(&self, vertices: Option<&Outputs>, launch: &Launch, is_linked: bool) -> Cow<'_, Batch> {
        let Batch::Quads { primitives, quads } = self else { return Cow::Borrowed(self) };
        let feed = |(triangle, primitive): (u32, &Primitive)| {
            let channel = |slot: u32, component: u32| match (vertices, slot) {
                (Some(vertices), ..slot::LOCATIONS | slot::CLIP_DISTANCE..=slot::VIEWPORT) => {
                    let [a, b, c] = [0, 1, 2].map(|corner| vertices.get([3 * triangle + corner, slot, component]));
                    let is_per_vertex =
                        launch.fragment_inputs.iter().any(|input| input.slot == slot && input.per_vertex);
                    Some([a?, b?, c?]).map(|corners| if is_per_vertex { corners } else { terms(corners) })
                }
                _ => {
                    let source = launch.input_sources.get((4 * slot + component) as usize).filter(|_| is_linked);
                    let [slot, component] = *source.unwrap_or(&Some([slot, component])).as_ref()?;
                    primitive.attributes[slot as usize][component as usize]
                }
            };
            let attributes = (0..slot::COUNT).map(|slot| [0, 1, 2, 3].map(|component| channel(slot, component)));
            Primitive { attributes: attributes.collect(), ..*primitive }
        };
        Cow::Owned(Batch::Quads { primitives: (0..).zip(primitives).map(feed).collect(), quads: quads.clone() })
    }

    pub fn invocations(&self, shader: &Shader) -> u32 {
        match self {
            Batch::Workgroups => shader.info.invocations(),
            Batch::Vertices { ids, .. } => ids.len() as u32,
            Batch::Quads { quads, .. } => 4 * quads.len() as u32,
        }
    }

    pub fn is_helper(&self, invocation: u32) -> bool {
        let index = invocation as usize;
        matches!(self, Batch::Quads { quads, .. } if quads[index / 4].pixels[index % 4].coverage == 0)
    }

    /// Each triangle's id and corners.
    pub fn triangles() -> impl Iterator<Item = (u32, [u8; 3])> {
        (0..VERTICES / 3).map(|id| (id, [0, 1, 2].map(|corner| 3 * id as u8 + corner)))
    }

    /// Fills in the result of an intrinsic that reads an input of the stage, and says whether this was one.
    pub fn read(&self, call: &Call, resources: &Resources, result: &mut [Lane]) -> bool {
        let index = call.invocation as usize;
        let read = |lane| match self {
            Batch::Workgroups => None,
            Batch::Vertices { ids, attributes, ring_table } => match call.instr.op {
                Op::LoadInput => Some(attributes.read(call.instr.imm[0], call.instr.imm[1], ids[index], resources)),
                _ => read_vertex(call, ids[index], *ring_table, resources).map(Some),
            },
            Batch::Quads { primitives, quads } => {
                read_pixel(call, lane, &primitives[quads[index / 4].primitive], &quads[index / 4])
            }
        };
        let mut lanes = result.iter_mut().enumerate().peekable();
        lanes.peek().is_some() && lanes.all(|(i, lane)| read(i).map(|word| *lane = word.map(u64::from)).is_some())
    }
}

fn read_vertex(call: &Call, id: VertexId, ring_table: u64, resources: &Resources) -> Option<u32> {
    let draw = resources.draw;
    let (size, vertex) = (call.shader.info.wave_size, draw.base_vertex + id.vertex);
    let wave = call.invocation / size;
    let in_wave = |count: u32| count.saturating_sub(wave * size).min(size);
    Some(match (call.instr.op, Argument::of(call.instr)) {
        (Op::VertexIndex, _) => vertex,
        (Op::InstanceIndex, _) => draw.base_instance + id.instance,
        (Op::BaseVertex, _) => draw.base_vertex,
        (Op::BaseInstance, _) => draw.base_instance,
        (Op::DrawIndex, _) => 0,
        (_, Some(Argument::Fixed(reg))) => {
            let registers = [
                (Reg::sgpr(0), ring_table as u32),
                (Reg::sgpr(1), (ring_table >> 32) as u32),
                (Reg::sgpr(3), wave << 24 | in_wave(VERTICES / 3) << 8 | in_wave(VERTICES)),
                (Reg::vgpr(3), id.vertex),
                (Reg::vgpr(4), id.instance),
            ];
            // The others describe primitives and the ring, which are not compared.
            registers.into_iter().find(|&(known, _)| known == reg).map_or(0, |(_, word)| word)
        }
        _ => return None,
    })
}

fn read_pixel(call: &Call, lane: usize, primitive: &Primitive, quad: &Quad) -> Option<Option<u32>> {
    let (corner, [first, second, ..]) = (call.invocation as usize % 4, call.instr.imm);
    let (pixel, position) = (&quad.pixels[corner], quad.position(corner));
    let terms = || primitive.attributes[first as usize][second as usize];
    let pair = || Some([operand(call, 0, 0)?, operand(call, 0, 1)?].map(f32::from_bits));
    let barycentric = |corner: usize, at: At| {
        let pixel = &quad.pixels[corner];
        let [sample, center, centroid] = if first != 0 { pixel.linear } else { pixel.perspective };
        [center, centroid, sample][at as usize][lane]
    };
    let float = |value: f32| Some(value.to_bits());
    Some(match call.instr.op {
        Op::LoadInput => terms().map(|[p0, ..]| p0),
        Op::LoadInputVertex => terms().map(|vertices| vertices[call.instr.imm[2] as usize]),
        Op::VertexWeights => pair().map(|[i, j]| [1.0 - (i + j), i, j][lane].to_bits()),
        Op::ShadingRate => Some(0),
        Op::ScalarArg if Argument::of(call.instr) == Some(Argument::ProvokingVertex) => Some(0),
        Op::LoadInterpolatedInput => {
            // Interpolation need not keep an infinity, a denormal or the sign of zero, and linking may leave it out.
            let is_plain = |terms: &[u32; 3]| terms.iter().all(|&term| term == 0 || f32::from_bits(term).is_normal());
            terms().filter(is_plain).zip(pair()).map(|(terms, at)| interpolate(terms.map(f32::from_bits), at).to_bits())
        }
        Op::LoadBarycentric => float(barycentric(corner, second.into())),
        Op::LoadBarycentricAtSample => float(barycentric(corner, At::Center)),
        Op::LoadBarycentricAtOffset => pair().filter(|_| call.quad().is_some()).map(|[x, y]| {
            let [origin, right, below, own] = [0, 1, 2, corner].map(|corner| barycentric(corner, At::Center));
            (below - origin).mul_add(y, (right - origin).mul_add(x, own)).to_bits()
        }),
        Op::FragCoord => {
            float([position[0] as f32 + 0.5, position[1] as f32 + 0.5, pixel.depth, pixel.w.recip()][first as usize])
        }
        Op::PixelCoord => Some(position[lane]),
        Op::FrontFace => Some(primitive.is_front_facing.into()),
        Op::SampleId => Some(quad.sample.into()),
        Op::SamplePosition => float(0.5),
        Op::SampleMaskIn => Some(pixel.coverage.into()),
        Op::Layer => Some(primitive.layer),
        _ => {
            let Argument::Pixel(input, word) = Argument::of(call.instr)? else { return None };
            let mut vgprs = vec![];
            quad.push_input(&mut vgprs, input as usize, primitive, corner);
            Some(vgprs[word as usize])
        }
    })
}
