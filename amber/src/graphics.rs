//! Graphics pipelines and draws. Each enum is in Vulkan's order, so `as u8` gives Vulkan's number.

use crate::{BufferId, CompareOp, Format, Resources, Script, Stage};
use std::collections::BTreeMap;
use strum::EnumString;

/// A pipeline as one draw uses it. A script's pipeline gives one for each topology and vertex layout that it draws.
#[derive(Clone, Debug)]
pub struct GraphicsPipeline {
    pub name: String,
    pub line: usize,
    pub vertex: Stage,
    pub fragment: Option<Stage>,
    pub resources: Resources,
    /// Whether the script asks for `robustBufferAccess`.
    pub robust_buffer_access: bool,
    pub state: DrawState,
}

impl Script {
    /// The index of a graphics pipeline, which is added unless it is there.
    pub(crate) fn intern(&mut self, new: GraphicsPipeline) -> usize {
        let known = self.graphics_pipelines.iter().rposition(|old| old.name == new.name && old.state == new.state);
        known.unwrap_or_else(|| {
            self.graphics_pipelines.push(new);
            self.graphics_pipelines.len() - 1
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DrawState {
    pub topology: Topology,
    pub primitive_restart: bool,
    /// Each has a binding of its own, numbered by its place here.
    pub vertex_inputs: Vec<VertexInput>,
    pub framebuffer_size: [u32; 2],
    /// `None` for the whole framebuffer, with depths from 0 to 1.
    pub viewport: Option<Viewport>,
    pub rasterizer_discard: bool,
    pub polygon_mode: PolygonMode,
    pub line_width: f32,
    pub front_is_clockwise: bool,
    /// Front faces, then back faces.
    pub culls: [bool; 2],
    /// By location.
    pub colors: BTreeMap<u32, Attachment>,
    pub depth_stencil: Option<Attachment>,
    pub depth: DepthState,
    pub stencil_test: bool,
    /// Front, then back.
    pub stencil: [StencilFace; 2],
    pub blends: bool,
    /// For the colour, then for alpha.
    pub blend: [BlendEquation; 2],
    /// A bit for each channel, red lowest.
    pub color_write_mask: u8,
}

impl Default for DrawState {
    fn default() -> Self {
        let (fail, pass, depth_fail) = Default::default();
        let (compare, compare_mask, write_mask) = (CompareOp::Always, u32::MAX, u32::MAX);
        Self {
            topology: Topology::TriangleStrip,
            primitive_restart: false,
            vertex_inputs: Vec::new(),
            framebuffer_size: [250, 250],
            viewport: None,
            rasterizer_discard: false,
            polygon_mode: PolygonMode::Fill,
            line_width: 1.0,
            front_is_clockwise: false,
            culls: [false; 2],
            colors: BTreeMap::new(),
            depth_stencil: None,
            depth: DepthState { test: false, write: false, compare: CompareOp::Always, clamp: false },
            stencil_test: false,
            stencil: [StencilFace { fail, pass, depth_fail, compare, compare_mask, write_mask, reference: 0 }; 2],
            blends: false,
            blend: [BlendEquation { source: BlendFactor::One, destination: BlendFactor::Zero, operation: BlendOp::Add };
                2],
            color_write_mask: 15,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    TriangleList,
    TriangleStrip,
    TriangleFan,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VertexInput {
    pub location: u32,
    pub format: Format,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth_range: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

/// One level of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub buffer: BufferId,
    pub format: Format,
    pub mip_level: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepthState {
    pub test: bool,
    pub write: bool,
    pub compare: CompareOp,
    pub clamp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilFace {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: CompareOp,
    pub compare_mask: u32,
    pub write_mask: u32,
    pub reference: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum StencilOp {
    #[default]
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub operation: BlendOp,
}

/// The blend constant is always 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum BlendOp {
    Add,
    #[strum(serialize = "subtract", serialize = "substract")]
    Subtract,
    #[strum(serialize = "reverse_subtract", serialize = "reverse_substract")]
    ReverseSubtract,
    Min,
    Max,
}

#[derive(Clone, Debug)]
pub struct DrawCommand {
    /// An index into [`Script::graphics_pipelines`].
    pub pipeline: usize,
    /// One for each of the pipeline's vertex inputs.
    pub vertex_buffers: Vec<BufferId>,
    pub index_buffer: Option<BufferId>,
    /// The first vertex, or in an indexed draw the first index.
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
}

impl DrawCommand {
    pub(crate) fn new(pipeline: usize, vertex_buffers: Vec<BufferId>, count: u32) -> Self {
        Self { pipeline, vertex_buffers, index_buffer: None, first: 0, count, first_instance: 0, instances: 1 }
    }
}

/// A colour attachment's first level, as a script has left it.
#[derive(Clone, Debug)]
pub struct Framebuffer {
    pub name: String,
    pub format: Format,
    pub size: [u32; 2],
    pub bytes: Vec<u8>,
}

impl Framebuffer {
    /// Red, green, blue and alpha of each pixel. Integers are clamped to 255, and sRGB stays encoded.
    pub fn rgba8(&self) -> Vec<u8> {
        let pixel = |texel: &[u8]| {
            let mut pixel = [0, 0, 0, 255];
            for channel in &self.format.channels {
                if let Some(byte) = pixel.get_mut(channel.component as usize) {
                    *byte = channel.byte(texel);
                }
            }
            pixel
        };
        self.bytes.chunks_exact(self.format.texel_size()).flat_map(pixel).collect()
    }

    pub fn write_png(&self, file: impl std::io::Write) -> std::io::Result<()> {
        let mut encoder = png::Encoder::new(file, self.size[0], self.size[1]);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.rgba8())?;
        Ok(writer.finish()?)
    }
}
