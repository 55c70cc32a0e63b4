//! An Amber draw, as the emulator's fixed function takes it.

use super::descriptors::encode_format;
use super::{Bound, Program, refusal};
use crate::graphics::route_inputs;
use rdnac_amber as amber;
use rdnac_amber::{Attachment, Component, DeviceError, DrawState, ImageShape};
use rdnac_emulator::graphics::{
    Blend, ColorTarget, DepthTest, Draw, Equation, FragmentShader, StencilFace, StencilTest, Topology, Viewport, draw,
};
use rdnac_emulator::{ImageDescriptor, Memory};
use rdnac_isa::dim;
use std::ops::Range;

pub(super) fn run(program: &Program, state: &DrawState, command: amber::Draw) -> Result<(), DeviceError> {
    let mut bound = Bound::new([1; 3], command.bindings, command.push_constants, command.memory)?;
    let Bound { resources, addresses } = &mut bound;
    (resources.draw.base_vertex, resources.draw.base_instance) = (command.vertices.start, command.instances.start);
    let inputs = command.vertex_buffers.iter().zip(&state.vertex_inputs);
    resources.bind_vertex_buffers(inputs.map(|(&buffer, input)| (addresses[buffer], input.stride)));

    let (vertex, fragment) = (&program.first, program.fragment.as_ref().filter(|_| !state.rasterizer_discard));
    let vertex_shader = resources.load_vertex_shader(vertex);
    let fragment_shader = fragment.map(|binary| FragmentShader {
        allow_mesa_exports: program.is_mesas,
        ..resources.load_fragment_shader(binary)
    });
    let inputs = fragment.map(|binary| route_inputs(&vertex.launch, &binary.launch)).unwrap_or_default();
    let vertices = command.indices.map_or_else(|| (0..command.vertices.len() as u32).collect(), <[u32]>::to_vec);
    let mut call = Draw {
        fragment_shader: fragment_shader.as_ref(),
        inputs: &inputs,
        instances: command.instances.len() as u32,
        exports_point_size_vector: vertex.launch.exports_point_size_vector,
        clip_distances: vertex.launch.clip_distances,
        cull_distances: vertex.launch.cull_distances,
        early_tests: fragment.is_some_and(|binary| binary.launch.early_fragment_tests),
        ..Draw::new(&vertex_shader, &vertices, state.framebuffer_size.map(|size| size as u16))
    };
    set_rasterizer(&mut call, state);

    for ((&location, color), &shape) in state.colors.iter().zip(command.color_shapes) {
        let image = view(addresses[color.buffer], color, shape)?;
        call.colors[location as usize] =
            Some(ColorTarget { image, blend: blend(state), write_mask: state.color_write_mask });
    }
    let mut planes = vec![];
    if let Some((attachment, shape)) = state.depth_stencil.as_ref().zip(command.depth_stencil_shape) {
        planes = Plane::split(&mut resources.memory, addresses[attachment.buffer], attachment, shape)?;
    }
    for &Plane { component, image, .. } in planes.iter().filter(|_| !state.rasterizer_discard) {
        let amber::DepthState { test, write, compare, .. } = state.depth;
        match component {
            Component::D if test => call.depth = Some(DepthTest { image, compare: compare as u8, writes: write }),
            Component::S if state.stencil_test => {
                call.stencil = Some(StencilTest { image, faces: state.stencil.map(stencil_face) })
            }
            _ => {}
        }
    }

    draw(&call, &mut resources.memory).map_err(refusal)?;
    planes.iter().for_each(|plane| plane.merge(&mut resources.memory));
    bound.read_back(command.memory);
    Ok(())
}

fn set_rasterizer(call: &mut Draw, state: &DrawState) {
    call.topology = match state.topology {
        amber::Topology::PointList => Topology::Points,
        amber::Topology::LineList => Topology::Lines,
        amber::Topology::LineStrip => Topology::LineStrip,
        amber::Topology::TriangleList => Topology::Triangles,
        amber::Topology::TriangleStrip => Topology::TriangleStrip,
        amber::Topology::TriangleFan => Topology::TriangleFan,
    };
    if let Some(amber::Viewport { origin, size, depth_range }) = state.viewport {
        call.viewport = Viewport { origin, size, depth_range };
    }
    call.restart = state.primitive_restart.then_some(u32::MAX);
    (call.clamps_depth, call.line_width) = (state.depth.clamp, state.line_width);
    (call.front_is_clockwise, call.culls) = (state.front_is_clockwise, state.culls);
}

fn blend(state: &DrawState) -> Option<Blend> {
    let [color, alpha] = state.blend.map(|equation| Equation {
        source: equation.source as u8,
        destination: equation.destination as u8,
        operation: equation.operation as u8,
    });
    state.blends.then_some(Blend { color, alpha, constant: [0.0; 4] })
}

fn stencil_face(face: amber::StencilFace) -> StencilFace {
    StencilFace {
        fail: face.fail as u8,
        pass: face.pass as u8,
        depth_fail: face.depth_fail as u8,
        compare: face.compare as u8,
        compare_mask: face.compare_mask as u8,
        write_mask: face.write_mask as u8,
        reference: face.reference as u8,
    }
}

fn view(address: u64, attachment: &Attachment, shape: ImageShape) -> Result<ImageDescriptor, DeviceError> {
    if shape.samples > 1 {
        return Err(DeviceError::Unsupported("a multisampled attachment".into()));
    }
    let (format, swizzle) = encode_format(&attachment.format)?;
    let whole = ImageDescriptor::new(dim::D2, format, shape.extent, shape.mip_levels);
    Ok(ImageDescriptor { address, swizzle, base_level: attachment.mip_level, ..whole })
}

/// The depth or the stencil of an attachment, copied to an image of its own, which is how the hardware keeps them.
struct Plane {
    component: Component,
    image: ImageDescriptor,
    /// The attachment's address and texel size, and this plane's bytes within a texel.
    whole: (u64, usize),
    bytes: Range<usize>,
}

impl Plane {
    fn split(
        memory: &mut Memory,
        address: u64,
        attachment: &Attachment,
        shape: ImageShape,
    ) -> Result<Vec<Plane>, DeviceError> {
        let (format, texel_size) = (&attachment.format, attachment.format.texel_size());
        let plane = |channel: &amber::Channel| {
            let bytes = channel.bit_offset as usize / 8..(channel.bit_offset + channel.bits) as usize / 8;
            let texels = memory.rest_of_region(address).unwrap_or_default().chunks_exact(texel_size);
            let own = memory.allocate("a plane", texels.flat_map(|texel| &texel[bytes.clone()]).copied().collect());
            let format = amber::Format { channels: vec![*channel], ..format.clone() };
            let image = view(own, &Attachment { format, ..*attachment }, shape)?;
            Ok(Plane { component: channel.component, image, whole: (address, texel_size), bytes })
        };
        format.channels.iter().filter(|channel| channel.component != Component::X).map(plane).collect()
    }

    fn merge(&self, memory: &mut Memory) {
        let (own, (first, texel_size)) =
            (memory.rest_of_region(self.image.address).unwrap_or_default().to_vec(), self.whole);
        for (bytes, address) in
            own.chunks(self.bytes.len()).zip((first + self.bytes.start as u64..).step_by(texel_size))
        {
            memory.write(address, bytes).expect("the plane was copied from there");
        }
    }
}
