//! The pipeline state that a shader is compiled against.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many descriptors an array of unknown length gets when a shader is compiled alone.
pub const UNSIZED_ARRAY_DESCRIPTORS: u32 = 1024;
pub const PUSH_CONSTANT_BYTES: u32 = 256;
pub const MAX_SETS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    InputAttachment,
    AccelerationStructure,
    UniformBufferDynamic,
    StorageBufferDynamic,
    /// Its `count` is in bytes.
    InlineUniformBlock,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Binding {
    pub kind: DescriptorType,
    pub count: u32,
}

impl Binding {
    pub fn new(kind: DescriptorType, count: u32) -> Binding {
        Binding { kind, count }
    }
}

/// Bindings by set and binding number.
pub type Layout = BTreeMap<(u32, u32), Binding>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum InputRate {
    #[default]
    Vertex,
    /// Advances every `divisor` instances, or never if that is 0.
    Instance { divisor: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct VertexAttribute {
    /// A `VkFormat`.
    pub format: u32,
    pub binding: u32,
    pub offset: u32,
    /// The binding's, or 0 if it is dynamic state.
    pub stride: u32,
    pub rate: InputRate,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct ColorTarget {
    /// A `VkFormat`, which is 0 for an unused attachment.
    pub format: u32,
    /// Red is bit 0.
    pub write_mask: u8,
    pub blends: bool,
    /// Blending reads the source's alpha to compute red, green and blue.
    pub blends_source_alpha: bool,
}

/// What is rasterized: a polygon mode that draws points makes it `Points`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Topology {
    Points,
    Lines,
    #[default]
    Triangles,
    /// Dynamic state.
    Unknown,
}

/// The part of a graphics pipeline's state that changes its shaders' code.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Graphics {
    /// By location. `None` if they are not known, which gives the attributes of a shader compiled alone.
    pub vertex_attributes: Option<BTreeMap<u32, VertexAttribute>>,
    /// By location. `None` if they are not known, which exports every colour with 32-bit components.
    pub color_targets: Option<Vec<ColorTarget>>,
    /// Blending reads the second colour of target 0.
    pub dual_source: bool,
    pub alpha_to_coverage: bool,
    /// 0 without multiview.
    pub view_mask: u32,
    /// Samples in a pixel, or 0 if that is not known.
    pub samples: u32,
    pub sample_shading: bool,
    pub topology: Topology,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub layout: Layout,
    /// Accesses beyond a buffer's end must read zero and write nothing.
    pub robust: bool,
    /// By location: the pipeline's, or else those of a shader compiled alone.
    pub vertex_attributes: BTreeMap<u32, VertexAttribute>,
    pub graphics: Option<Graphics>,
}
