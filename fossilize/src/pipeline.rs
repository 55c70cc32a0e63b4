//! A pipeline with its references resolved. It holds only what can change code, so equal programs compile alike.
//! Formats, flags and other enumerations are Vulkan's numbers.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// One, except that a fast link has one for each library with shaders, and a library without shaders has none.
    pub programs: Vec<Program>,
}

/// Stages that a driver compiles together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// In pipeline order.
    pub stages: Vec<Stage>,
    pub layout: Layout,
    pub graphics: Option<Graphics>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum StageKind {
    Vertex,
    #[strum(to_string = "tessellation control")]
    TessellationControl,
    #[strum(to_string = "tessellation evaluation")]
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    pub kind: StageKind,
    /// SPIR-V.
    pub code: Arc<[u32]>,
    pub entry_point: String,
    /// The bits of each constant, by id.
    pub specialization: BTreeMap<u32, u64>,
    pub required_subgroup_size: Option<u32>,
    /// Full subgroups are required and their size may not vary, so it is the one that the device reports.
    pub has_default_subgroup_size: bool,
    /// Robust buffer access, as the stage, the pipeline or else the device asks.
    pub robust: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// By set number. A library may leave sets out.
    pub sets: BTreeMap<u32, SetLayout>,
    pub push_constants: Vec<PushConstantRange>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SetLayout {
    pub is_push: bool,
    pub bindings: BTreeMap<u32, Binding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub descriptor_type: u32,
    /// In bytes for an inline uniform block.
    pub count: u32,
    pub has_immutable_samplers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct PushConstantRange {
    pub offset: u32,
    pub size: u32,
}

/// `None` is state that is dynamic, or that belongs to another library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graphics {
    /// By location.
    pub attributes: Option<BTreeMap<u32, Attribute>>,
    pub topology: Option<u32>,
    pub polygon_mode: Option<u32>,
    /// Whether the program has every shader of its pipeline, so that an absent stage is known to be absent.
    pub has_all_stages: bool,
    pub discards_primitives: bool,
    pub view_mask: u32,
    pub samples: Option<u32>,
    pub sample_shading: bool,
    pub alpha_to_coverage: Option<bool>,
    /// By the location of the fragment output. An output that is not here is thrown away.
    pub colors: Option<BTreeMap<u32, ColorTarget>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub binding: u32,
    pub format: u32,
    pub offset: u32,
    pub stride: Option<u32>,
    /// How many instances share an element; `None` for an attribute that advances with each vertex.
    pub instance_divisor: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorTarget {
    pub format: u32,
    /// All four channels if it is dynamic.
    pub write_mask: u32,
    /// This and the next are also true if dynamic state may make them so.
    pub blends: bool,
    pub blends_with_alpha: bool,
    pub is_dual_source: bool,
}
