//! The pipeline state that a shader is compiled against.

use crate::op::index::Numeric;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many descriptors an array of unknown length gets when a shader is compiled alone.
pub const UNSIZED_ARRAY_DESCRIPTORS: u32 = 1024;
pub const PUSH_CONSTANT_BYTES: u32 = 256;
pub const MAX_SETS: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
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
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Binding {
    pub kind: DescriptorType,
    pub count: u32,
}

/// Bindings by set and binding number.
pub type Layout = BTreeMap<(u32, u32), Binding>;

/// A vertex attribute of 32-bit components.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct VertexAttribute {
    pub binding: u32,
    pub offset: u32,
    pub components: u32,
    pub numeric: Numeric,
    pub per_instance: bool,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub layout: Layout,
    /// Accesses beyond a buffer's end must read zero and write nothing.
    pub robust: bool,
    /// By location.
    pub vertex_attributes: BTreeMap<u32, VertexAttribute>,
}
