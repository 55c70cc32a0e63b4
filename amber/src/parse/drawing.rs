//! What both languages need in order to draw.

use super::lexer::Lexer;
use super::{Budget, Result};
use crate::{
    Action, Attachment, BlendOp, Buffer, BufferId, Component, DrawCommand, DrawState, Encoding, Format,
    GraphicsPipeline, ImageShape, Layout, Script, Topology, VertexInput,
};

pub(super) const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position;\nvoid main() { gl_Position = position; }\n";

/// The widest and highest framebuffer.
const SIZE_LIMIT: u32 = 16384;

pub(super) fn default_color_format() -> Format {
    Format::from_name("B8G8R8A8_UNORM").expect("it is a format")
}

#[derive(Clone, Copy)]
pub(super) struct ClearValues {
    pub color: [f64; 4],
    pub depth: f64,
    pub stencil: u32,
}

impl Default for ClearValues {
    fn default() -> Self {
        Self { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

impl ClearValues {
    pub fn action(&self, state: &DrawState) -> Action {
        let fill = |attachment: &Attachment| {
            let texel = attachment.format.texel(|channel| {
                match (channel.component, self.color.get(channel.component as usize)) {
                    // Amber hands Vulkan floats whatever the format, and Vulkan reads their bits.
                    (_, Some(&value)) if matches!(channel.encoding, Encoding::Uint | Encoding::Sint) => {
                        (value as f32).to_bits().into()
                    }
                    (_, Some(&value)) => value,
                    (Component::D, _) => self.depth,
                    (Component::S, _) => (self.stencil & 0xff).into(),
                    _ => 0.0,
                }
            });
            (attachment.clone(), texel)
        };
        Action::Clear { texels: state.colors.values().chain(&state.depth_stencil).map(fill).collect() }
    }
}

/// A rectangle, as the left and top edge and the size in normalized device coordinates.
#[derive(Clone, Copy)]
pub(super) struct Rectangle(pub [f32; 4]);

impl Rectangle {
    pub fn in_pixels(self, framebuffer_size: [u32; 2]) -> Self {
        Self(std::array::from_fn(|i| self.0[i] / framebuffer_size[i % 2] as f32 * 2.0 - if i < 2 { 1.0 } else { 0.0 }))
    }

    /// Draws it as one strip, or as two triangles for each of some cells, from a vertex buffer of its own.
    pub fn draw(
        self,
        cells: Option<[u32; 2]>,
        mut pipeline: GraphicsPipeline,
        script: &mut Script,
        budget: &mut Budget,
        lexer: &Lexer,
    ) -> Result<Action> {
        let (Self([left, top, width, height]), [columns, rows]) = (self, cells.unwrap_or([1, 1]));
        let (topology, corners): (_, &[[u32; 2]]) = match cells {
            None => (Topology::TriangleStrip, &[[0, 1], [0, 0], [1, 1], [1, 0]]),
            Some(_) => (Topology::TriangleList, &[[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]]),
        };
        let count = (columns as usize * rows as usize).saturating_mul(corners.len());
        let mut bytes = budget.allocate(count.saturating_mul(8), lexer)?;
        for (i, vertex) in bytes.chunks_exact_mut(8).enumerate() {
            let (cell, [right, down]) = ((i / corners.len()) as u32, corners[i % corners.len()]);
            let x = left + width / columns as f32 * (cell % columns + right) as f32;
            let y = top + height / rows as f32 * (cell / columns + down) as f32;
            vertex.copy_from_slice([x, y].map(f32::to_le_bytes).as_flattened());
        }
        let format = Format::from_name("R32G32_SFLOAT").expect("it is a format");
        let buffer = script.add_buffer("a rectangle", Layout::of_format(format.clone()), bytes);
        pipeline.state.topology = topology;
        pipeline.state.vertex_inputs =
            vec![VertexInput { location: 0, format, offset: 0, stride: 8, per_instance: false }];
        Ok(Action::Draw(DrawCommand::new(script.intern(pipeline), vec![buffer], count as u32)))
    }
}

impl Script {
    pub(super) fn add_buffer(&mut self, name: &str, layout: Layout, bytes: Vec<u8>) -> BufferId {
        self.buffers.push(Buffer { name: name.into(), layout, shape: None, bytes });
        self.buffers.len() - 1
    }

    /// An attachment that the script does not declare. It has no size yet.
    pub(super) fn add_attachment(&mut self, name: &str, format: Format) -> Attachment {
        Attachment {
            buffer: self.add_buffer(name, Layout::of_format(format.clone()), Vec::new()),
            format,
            mip_level: 0,
        }
    }

    /// Gives each attachment the size that makes its level as large as the framebuffer.
    pub(super) fn size_attachments(&mut self, state: &DrawState, budget: &mut Budget, lexer: &Lexer) -> Result {
        let [width, height] = state.framebuffer_size;
        if ![width, height].iter().all(|size| (1..=SIZE_LIMIT).contains(size)) {
            return lexer.fail(format_args!("a framebuffer's width and height must be from 1 to {SIZE_LIMIT}"));
        }
        for &Attachment { buffer, mip_level, .. } in state.colors.values().chain(&state.depth_stencil) {
            let buffer = &mut self.buffers[buffer];
            let mut shape = buffer.shape.unwrap_or(ImageShape { extent: [0; 3], ..ImageShape::POINT });
            if shape.samples > 1 {
                return lexer.unsupported("multisampling");
            } else if mip_level >= shape.mip_levels {
                return lexer.fail(format_args!("the image '{}' has no mip level {mip_level}", buffer.name));
            }
            if shape.extent.contains(&0) || shape.level_extent(mip_level)[..2] != [width, height] {
                let [width, height] = [width, height].map(|size| size.saturating_mul(1 << mip_level));
                shape.extent = [width, height, 1];
            }
            let size = shape.level_start(shape.mip_levels).saturating_mul(buffer.layout.stride);
            budget.allocate(size.saturating_sub(buffer.bytes.len()), lexer)?;
            buffer.bytes.resize(size, 0);
            buffer.shape = Some(shape);
        }
        Ok(())
    }
}

impl Lexer<'_> {
    pub(super) fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = self.float()? as f32;
        }
        Ok(values)
    }

    pub(super) fn topology(&mut self) -> Result<Topology> {
        match self.peek().map(str::to_ascii_uppercase) {
            Some(name) if name.ends_with("_ADJACENCY") => self.unsupported("geometry shaders"),
            Some(name) if name == "PATCH_LIST" => self.unsupported("tessellation shaders"),
            _ => self.choice("a topology"),
        }
    }

    /// Vulkan's many other operations all belong to an extension.
    pub(super) fn blend_operation(&self, name: &str) -> Result<BlendOp> {
        name.parse().or_else(|_| self.unsupported(format_args!("the blend operation '{name}'")))
    }
}
