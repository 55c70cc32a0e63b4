//! A draw with one sample: primitives are assembled, shaded, rasterized and merged, a group at a time.

use half::f16;

use super::fragment::shade;
use super::raster::{Corner, rasterize};
use super::{
    Attribute, ColorTarget, DepthTest, Fragment, FragmentShader, Primitive, Quad, ShadedPrimitive, StencilTest, Vector,
    Vertex, VertexId, VertexShader, run_vertices,
};
use crate::{Fault, FaultKind, Memory, Use};

/// Enough for several waves, and few enough that their vertices always fit a group.
const PRIMITIVES_PER_GROUP: usize = 80;
/// Quads are shaded once there are this many, so that memory does not grow with overdraw.
const QUADS_PER_BATCH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
}

impl Topology {
    fn corners(self) -> usize {
        match self {
            Topology::Points => 1,
            Topology::Lines | Topology::LineStrip => 2,
            _ => 3,
        }
    }

    /// Each primitive's vertices, with the provoking one first. Points and lines repeat their last.
    fn assemble(self, vertices: &[u32]) -> impl Iterator<Item = [u32; 3]> {
        (0..).map_while(move |i| {
            let [a, b, c] = match self {
                Topology::Points => [i; 3],
                Topology::Lines => [2 * i, 2 * i + 1, 2 * i + 1],
                Topology::LineStrip => [i, i + 1, i + 1],
                Topology::Triangles => [3 * i, 3 * i + 1, 3 * i + 2],
                Topology::TriangleStrip => [i, i + 1 + i % 2, i + 2 - i % 2],
                Topology::TriangleFan => [i + 1, i + 2, 0],
            }
            .map(|index: usize| vertices.get(index).copied());
            Some([a?, b?, c?])
        })
    }
}

/// Where an attribute of the fragment shader comes from: `SPI_PS_INPUT_CNTL`. Numbers are those of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Smooth(u32),
    /// Two 16-bit floats in each channel.
    SmoothHalves(u32),
    Flat(u32),
    /// The three corners' own values, in place of P0, P10 and P20.
    PerVertex(u32),
    PerPrimitive(u32),
    PointCoordinate,
    /// For an input that the vertex shader lacks.
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth_range: [f32; 2],
}

#[derive(Clone, Debug)]
pub struct Draw<'a> {
    pub vertex_shader: &'a VertexShader,
    pub fragment_shader: Option<&'a FragmentShader>,
    pub inputs: &'a [Input],
    /// The index buffer, or else the numbers from 0. The base vertex and base instance are the shader's to add.
    pub vertices: &'a [u32],
    /// The entry of `vertices` that starts a strip or fan anew.
    pub restart: Option<u32>,
    pub instances: u32,
    pub topology: Topology,
    /// Whether `pos1` is the vector of point size, layer and viewport. If not, the distances start there.
    pub exports_point_size_vector: bool,
    pub clip_distances: u32,
    /// They follow the clip distances without a gap.
    pub cull_distances: u32,
    /// Of the area that is drawn to.
    pub size: [u16; 2],
    pub viewport: Viewport,
    pub clamps_depth: bool,
    pub line_width: f32,
    pub front_is_clockwise: bool,
    /// Front faces, then back faces.
    pub culls: [bool; 2],
    pub early_tests: bool,
    pub depth: Option<DepthTest>,
    pub stencil: Option<StencilTest>,
    /// By export target.
    pub colors: [Option<ColorTarget>; 8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawCounts {
    pub primitives: u64,
    pub quads: u64,
    /// Those that passed every test.
    pub fragments: u64,
}

impl Input {
    fn attribute(self, corners: &[&Vertex], primitive: &ShadedPrimitive) -> Attribute {
        let of = |parameters: &[Vector], n: u32, channel: usize| parameters.get(n as usize)?[channel];
        let one = 1f32.to_bits();
        std::array::from_fn(|channel| {
            let all = |n| {
                let [a, b, c] = [0, 1, 2].map(|k| of(&corners[k.min(corners.len() - 1)].parameters, n, channel));
                Some([a?, b?, c?])
            };
            let slopes = |n, minus: fn(u32, u32) -> u32| {
                let [p0, p1, p2] = all(n)?;
                let slope = |k, to| if k < corners.len() { minus(to, p0) } else { 0 };
                Some([p0, slope(1, p1), slope(2, p2)])
            };
            match self {
                Input::Smooth(n) => slopes(n, |a, b| (f32::from_bits(a) - f32::from_bits(b)).to_bits()),
                Input::SmoothHalves(n) => slopes(n, |a, b| {
                    let minus = |at: u32| f16::from_bits((a >> at) as u16) - f16::from_bits((b >> at) as u16);
                    u32::from(minus(16).to_bits()) << 16 | u32::from(minus(0).to_bits())
                }),
                Input::Flat(n) => Some([of(&corners[0].parameters, n, channel)?, 0, 0]),
                Input::PerVertex(n) => all(n),
                Input::PerPrimitive(n) => Some([of(&primitive.parameters, n, channel)?, 0, 0]),
                Input::PointCoordinate => Some([[0, one, 0], [0, 0, one], [0; 3], [one, 0, 0]][channel]),
                Input::Zero => Some([0; 3]),
            }
        })
    }
}

impl<'a> Draw<'a> {
    /// One instance of a triangle list over the whole area, with no attachments.
    pub fn new(vertex_shader: &'a VertexShader, vertices: &'a [u32], size: [u16; 2]) -> Draw<'a> {
        Draw {
            vertex_shader,
            fragment_shader: None,
            inputs: &[],
            vertices,
            restart: None,
            instances: 1,
            topology: Topology::Triangles,
            exports_point_size_vector: false,
            clip_distances: 0,
            cull_distances: 0,
            size,
            viewport: Viewport { origin: [0.0; 2], size: size.map(f32::from), depth_range: [0.0, 1.0] },
            clamps_depth: false,
            line_width: 1.0,
            front_is_clockwise: false,
            culls: [false; 2],
            early_tests: false,
            depth: None,
            stencil: None,
            colors: [None; 8],
        }
    }

    fn distance(&self, vertex: &Vertex, n: u32) -> f64 {
        let vector = vertex.positions.get(1 + usize::from(self.exports_point_size_vector) + n as usize / 4);
        float(vector.and_then(|vector| vector[n as usize % 4]), 0.0)
    }

    fn corner(&self, vertex: &Vertex) -> Corner {
        Corner {
            position: std::array::from_fn(|axis| float(vertex.positions[0][axis], f64::from(axis == 3))),
            point_size: float(vertex.positions[1][0].filter(|_| self.exports_point_size_vector), 1.0),
            clip_distances: (0..self.clip_distances).map(|n| self.distance(vertex, n)).collect(),
        }
    }

    /// Draws some primitives, each with its id.
    fn draw_group(
        &self,
        memory: &mut Memory,
        instance: u32,
        group: &[(u32, [u32; 3])],
        counts: &mut DrawCounts,
    ) -> Result<(), Fault> {
        let mut ids = Vec::new();
        let mut slot = |vertex| {
            let id = VertexId { vertex, instance };
            ids.iter().position(|&known| known == id).unwrap_or_else(|| {
                ids.push(id);
                ids.len() - 1
            }) as u8
        };
        let assembled: Vec<_> = group.iter().map(|&(id, vertices)| (id, vertices.map(&mut slot))).collect();
        let shaded = run_vertices(self.vertex_shader, memory, &ids, &assembled)?;

        let (mut primitives, mut quads) = (Vec::new(), Vec::new());
        for primitive in &shaded.primitives {
            let Some(slots) = primitive.corners else { continue };
            let vertices = slots[..self.topology.corners()].iter().map(|&slot| shaded.vertices.get(usize::from(slot)));
            let vertices: Vec<&Vertex> = vertices
                .collect::<Option<_>>()
                .ok_or(FaultKind::Export("a primitive names a vertex outside its group"))?;
            let is_culled = |n| vertices.iter().all(|vertex| self.distance(vertex, self.clip_distances + n) < 0.0);
            if (0..self.cull_distances).any(is_culled) {
                continue;
            }
            if !self.vertex_shader.kernel.allow_undefined
                && vertices.iter().any(|vertex| vertex.positions[0][..3].contains(&None))
            {
                return Err(FaultKind::Undefined(Use::Export).into());
            }
            let corners: Vec<Corner> = vertices.iter().map(|vertex| self.corner(vertex)).collect();
            let is_front_facing = rasterize(self, &corners, primitives.len(), &mut quads);
            let attributes = self.inputs.iter().map(|input| input.attribute(&vertices, primitive)).collect();
            primitives.push(Primitive { attributes, is_front_facing, layer: 0 });
            if quads.len() >= QUADS_PER_BATCH {
                self.shade_and_merge(memory, &primitives, std::mem::take(&mut quads), counts)?;
            }
        }
        counts.primitives += group.len() as u64;
        self.shade_and_merge(memory, &primitives, quads, counts)
    }

    fn shade_and_merge(
        &self,
        memory: &mut Memory,
        primitives: &[Primitive],
        mut quads: Vec<Quad>,
        counts: &mut DrawCounts,
    ) -> Result<(), Fault> {
        counts.quads += quads.len() as u64;
        let is_front = |quad: &Quad| primitives[quad.primitive].is_front_facing;
        if self.early_tests || self.fragment_shader.is_none() {
            for quad in &mut quads {
                for corner in 0..4 {
                    let pixel = quad.pixels[corner];
                    let passes = pixel.coverage != 0
                        && self.test(memory, quad.position(corner), is_front(quad), pixel.depth, None)?;
                    quad.pixels[corner].coverage = passes.into();
                    counts.fragments += u64::from(passes && self.fragment_shader.is_none());
                }
            }
            quads.retain(|quad| quad.pixels.iter().any(|pixel| pixel.coverage != 0));
        }
        let Some(shader) = self.fragment_shader else { return Ok(()) };
        let [near, far] = self.viewport.depth_range;
        shade(shader, memory, primitives, &quads, |memory, quad, corner, fragment| {
            let (quad, Fragment { depth, stencil, sample_mask, .. }) = (&quads[quad], fragment);
            let depth = depth.map_or(quad.pixels[corner].depth, f32::from_bits).max(near.min(far)).min(near.max(far));
            let at = quad.position(corner);
            if sample_mask.is_none_or(|mask| mask & 1 != 0)
                && (self.early_tests || self.test(memory, at, is_front(quad), depth, stencil)?)
            {
                counts.fragments += 1;
                self.write_colors(memory, at, &fragment)?;
            }
            Ok(())
        })
    }
}

fn float(bits: Option<u32>, default: f64) -> f64 {
    bits.map_or(default, |bits| f32::from_bits(bits).into())
}

pub fn draw(draw: &Draw, memory: &mut Memory) -> Result<DrawCounts, Fault> {
    let runs = draw.vertices.split(|&vertex| Some(vertex) == draw.restart);
    let assembled: Vec<(u32, [u32; 3])> = (0..).zip(runs.flat_map(|run| draw.topology.assemble(run))).collect();
    let mut counts = DrawCounts::default();
    for instance in 0..draw.instances {
        for group in assembled.chunks(PRIMITIVES_PER_GROUP) {
            draw.draw_group(memory, instance, group, &mut counts)?;
        }
    }
    Ok(counts)
}
