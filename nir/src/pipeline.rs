//! The pipeline state that a shader is compiled against.

use crate::format::Format;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many descriptors an array of unknown length gets when a shader is compiled alone.
pub const UNSIZED_ARRAY_DESCRIPTORS: u32 = 1024;
pub const PUSH_CONSTANT_BYTES: u32 = 256;
pub const MAX_SETS: u32 = 32;

/// With the numbers of `VkDescriptorType`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[repr(u32)]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    UniformBufferDynamic,
    StorageBufferDynamic,
    InputAttachment,
    /// Its `count` is in bytes.
    InlineUniformBlock = 1000138000,
    AccelerationStructure = 1000150000,
}

impl DescriptorType {
    pub fn is_dynamic(self) -> bool {
        matches!(self, DescriptorType::UniformBufferDynamic | DescriptorType::StorageBufferDynamic)
    }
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

impl Graphics {
    /// A bit for each component of a colour output that has any effect.
    pub fn color_components(&self, location: u32) -> u8 {
        const ALPHA: u8 = 0b1000;
        let Some(targets) = &self.color_targets else { return 0b1111 };
        let target = targets.get(location as usize).copied().unwrap_or_default();
        let written = Format::from_vulkan(target.format).map_or(0, |format| format.mask() & target.write_mask);
        let reads_alpha = (written != 0 && target.blends_source_alpha) || (location == 0 && self.alpha_to_coverage);
        written | if reads_alpha { ALPHA } else { 0 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub layout: Layout,
    /// Accesses beyond a buffer's end must read zero and write nothing.
    pub robust: bool,
    /// By location: the pipeline's, or else those of a shader compiled alone.
    pub vertex_attributes: BTreeMap<u32, VertexAttribute>,
    pub graphics: Option<Graphics>,
    /// Once a vertex shader is linked: a bit for each slot that the fragment shader reads.
    pub consumed_slots: Option<u64>,
}
