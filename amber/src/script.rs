//! What a script says, whichever language it says it in.

use crate::toolchain::{Language, ShaderStage, SpirvVersion};
use crate::{Attachment, DrawCommand, Format, GraphicsPipeline, Layout, Number};
use std::collections::BTreeMap;
use std::fmt;
use strum::{Display, EnumString};

/// An index into [`Script::buffers`], and into the memory that a dispatch is given.
pub type BufferId = usize;

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub requirements: Vec<Requirement>,
    pub shaders: Vec<Shader>,
    pub buffers: Vec<Buffer>,
    pub pipelines: Vec<ComputePipeline>,
    pub graphics_pipelines: Vec<GraphicsPipeline>,
    pub commands: Vec<Command>,
}

/// Something that the device must have, spelled as in the script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// Such as `shaderInt64` or `Float16Int8Features.shaderFloat16`.
    Feature(String),
    /// Such as `FloatControlsProperties.shaderDenormPreserveFloat32`.
    Property(String),
    DeviceExtension(String),
    InstanceExtension(String),
}

impl Requirement {
    pub fn name(&self) -> &str {
        let (Self::Feature(name) | Self::Property(name) | Self::DeviceExtension(name) | Self::InstanceExtension(name)) =
            self;
        name
    }
}

impl Script {
    pub fn requires(&self, name: &str) -> bool {
        self.requirements.iter().any(|requirement| requirement.name() == name)
    }
}

#[derive(Clone, Debug)]
pub struct Shader {
    pub name: String,
    pub line: usize,
    /// `None` for a module with several stages.
    pub stage: Option<ShaderStage>,
    pub language: Language,
    pub version: Option<SpirvVersion>,
    pub source: Vec<u8>,
}

/// A buffer or an image: Amber lets a pipeline bind one as the other.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub layout: Layout,
    pub shape: Option<ImageShape>,
    /// The contents before the first command.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// 1, 2 or 3.
    pub dimensions: u32,
    pub extent: [u32; 3],
    pub mip_levels: u32,
    pub samples: u32,
}

/// Texels lie tightly packed, by x, then y, then z. The levels follow each other, largest first.
impl ImageShape {
    pub(crate) const POINT: Self = Self { dimensions: 2, extent: [1; 3], mip_levels: 1, samples: 1 };

    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The index of a level's first texel. For `mip_levels`, that is the number of texels.
    pub fn level_start(&self, level: u32) -> usize {
        let texels = |level| self.level_extent(level).iter().fold(1usize, |n, &size| n.saturating_mul(size as usize));
        (0..level).map(texels).fold(0, usize::saturating_add)
    }
}

#[derive(Clone, Debug)]
pub struct ComputePipeline {
    pub name: String,
    pub line: usize,
    pub stage: Stage,
    pub resources: Resources,
    /// Whether the script asks for `robustBufferAccess`.
    pub robust_buffer_access: bool,
}

impl ComputePipeline {
    pub(crate) fn new(name: &str, line: usize, stage: Stage, resources: Resources) -> Self {
        Self { name: name.into(), line, stage, resources, robust_buffer_access: false }
    }
}

/// A shader as one pipeline uses it.
#[derive(Clone, Debug)]
pub struct Stage {
    /// An index into [`Script::shaders`].
    pub shader: usize,
    pub entry_point: String,
    /// The bits of each specialization constant, by id.
    pub specialization: BTreeMap<u32, u32>,
    pub subgroup: SubgroupControl,
    /// Flags for spirv-opt.
    pub optimizations: Vec<String>,
}

impl Stage {
    pub(crate) fn new(shader: usize) -> Self {
        let (specialization, subgroup, optimizations) = Default::default();
        Self { shader, entry_point: "main".into(), specialization, subgroup, optimizations }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SubgroupControl {
    pub required_size: Option<SubgroupSize>,
    pub fully_populated: bool,
    pub varying_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupSize {
    Min,
    Max,
    Exactly(u32),
}

/// What a pipeline of any kind binds.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// Sorted by set and binding.
    pub bindings: Vec<Binding>,
    pub push_constants: Option<BufferId>,
}

impl Resources {
    /// Replaces whatever had the same set and binding.
    pub(crate) fn bind(&mut self, new: Binding) {
        match self.bindings.binary_search_by_key(&(new.set, new.binding), |old| (old.set, old.binding)) {
            Ok(index) => self.bindings[index] = new,
            Err(index) => self.bindings.insert(index, new),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub line: usize,
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    /// More than one for a descriptor array.
    pub elements: Vec<BindingElement>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BindingElement {
    pub buffer: Option<BufferId>,
    pub sampler: Option<Sampler>,
    /// The descriptor's offset plus the dynamic one.
    pub offset: usize,
    /// `None` for the rest of the buffer.
    pub range: Option<usize>,
    pub base_mip_level: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum DescriptorKind {
    Uniform,
    Storage,
    UniformDynamic,
    StorageDynamic,
    UniformTexelBuffer,
    StorageTexelBuffer,
    StorageImage,
    SampledImage,
    CombinedImageSampler,
    #[strum(disabled)]
    Sampler,
}

/// Amber has no word for the mipmap mode, which is always nearest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub address_modes: [AddressMode; 3],
    pub border_color: BorderColor,
    pub min_lod: f32,
    pub max_lod: f32,
    pub unnormalized_coordinates: bool,
    pub compare: Option<CompareOp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AddressMode {
    #[default]
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    #[strum(serialize = "mirror_clamp_to_edge", serialize = "mirrored_clamp_to_edge")]
    MirrorClampToEdge,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum BorderColor {
    #[default]
    FloatTransparentBlack,
    IntTransparentBlack,
    FloatOpaqueBlack,
    IntOpaqueBlack,
    FloatOpaqueWhite,
    IntOpaqueWhite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum CompareOp {
    #[default]
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub line: usize,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Dispatch {
        pipeline: usize,
        groups: [u32; 3],
    },
    Draw(DrawCommand),
    /// Fills each attachment with its texel.
    Clear {
        texels: Vec<(Attachment, Vec<u8>)>,
    },
    Write {
        buffer: BufferId,
        offset: usize,
        bytes: Vec<u8>,
    },
    Copy {
        from: BufferId,
        to: BufferId,
    },
    Expect {
        buffer: BufferId,
        expectation: Expectation,
    },
    Repeat {
        count: u32,
        commands: Vec<Command>,
    },
}

#[derive(Clone, Debug)]
pub enum Expectation {
    /// The values that start at a byte offset.
    Values { offset: usize, layout: Layout, comparison: Comparison, tolerances: Vec<Tolerance>, values: Vec<Number> },
    /// A rectangle of one colour, given as three or four channels from 0 to 1.
    Pixels { origin: [u32; 2], size: [u32; 2], format: Format, color: Vec<f64>, tolerances: Vec<Tolerance> },
    /// The same bytes as another buffer.
    Equal { other: BufferId },
    /// At most this far from another buffer.
    Close { other: BufferId, metric: Metric, tolerance: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, Display)]
pub enum Comparison {
    #[strum(serialize = "EQ", to_string = "==")]
    Equal,
    #[strum(serialize = "NE", to_string = "!=")]
    NotEqual,
    #[strum(serialize = "LT", to_string = "<")]
    Less,
    #[strum(serialize = "LE", to_string = "<=")]
    LessOrEqual,
    #[strum(serialize = "GT", to_string = ">")]
    Greater,
    #[strum(serialize = "GE", to_string = ">=")]
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Metric {
    #[strum(to_string = "root mean square error")]
    RootMeanSquare,
    #[strum(to_string = "earth mover's distance between histograms")]
    HistogramDistance,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    /// Of the expected value.
    Percent(f64),
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absolute(amount) => write!(f, "{amount:?}"),
            Self::Percent(amount) => write!(f, "{amount:?}%"),
        }
    }
}
