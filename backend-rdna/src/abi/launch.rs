//! Everything that a driver needs to launch a shader. The ELF's note holds it as JSON.

use crate::allocate::Allocation;
use crate::{Error, Target};
use rdnac_isa::Reg;
use rdnac_nir::op::index::{semantics, slot};
use rdnac_nir::pipeline::DescriptorType;
use rdnac_nir::{DenormMode, Instr, Op, Shader, Stage};
use serde::{Deserialize, Serialize};

/// The high word of every 32-bit pointer.
pub const ADDRESS_HIGH: u32 = 0xffff_8000;
/// What `COMPUTE_TMPRING_SIZE` can give one invocation of a wave64.
const MAX_SCRATCH_BYTES: u32 = 1 << 20;

/// What the driver puts in one user SGPR.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserData {
    /// The word of the push constants with this index.
    PushConstantWord(u32),
    NumWorkgroups(u32),
    BaseVertex,
    DrawIndex,
    BaseInstance,
    ViewIndex,
    /// A 32-bit pointer to all the push constants.
    PushConstants,
    /// A 32-bit pointer to a buffer descriptor for each vertex binding.
    VertexBuffers,
    /// A 32-bit pointer to the descriptors of all dynamic buffers, with their offsets added.
    DynamicBuffers,
    /// A 32-bit pointer to each set's 32-bit pointer, when those do not fit in user SGPRs.
    SetTable,
    /// A 32-bit pointer to this descriptor set.
    Set(u32),
}

/// Fragment inputs that the hardware computes, in the order of their bits in `SPI_PS_INPUT_ENA`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, strum::FromRepr)]
pub enum PixelInput {
    PerspectiveSample,
    PerspectiveCenter,
    PerspectiveCentroid,
    LinearSample = 4,
    LinearCenter,
    LinearCentroid,
    PositionX = 8,
    PositionY,
    PositionZ,
    PositionW,
    FrontFace,
    Ancillary,
    SampleCoverage,
    FixedPosition,
}

/// A register that holds something when a wave starts. NIR carries it as a number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Argument {
    User(UserData),
    /// The hardware always uses this register.
    Fixed(Reg),
    /// One register of a fragment input.
    Pixel(PixelInput, u32),
    /// Two bits for each quad, which say how far the hardware has rotated its triangle's vertices.
    ProvokingVertex,
}

impl Argument {
    pub fn encode(self) -> u32 {
        let (tag, payload) = match self {
            Argument::Fixed(reg) => (0, reg.0.into()),
            Argument::Pixel(input, word) => (1, 2 * input as u32 + word),
            Argument::ProvokingVertex => (6, 0),
            Argument::User(UserData::PushConstantWord(word)) => (2, word),
            Argument::User(UserData::NumWorkgroups(axis)) => (3, axis),
            Argument::User(UserData::Set(set)) => (4, set),
            Argument::User(data) => {
                (5, Self::PLAIN.iter().position(|&plain| plain == data).expect("it is listed") as u32)
            }
        };
        1000 * tag + payload
    }

    pub fn decode(number: u32) -> Argument {
        match (number / 1000, number % 1000) {
            (0, reg) => Argument::Fixed(Reg(reg as u16)),
            (1, word) => Argument::Pixel(PixelInput::from_repr(word as usize / 2).expect("it was encoded"), word % 2),
            (2, word) => Argument::User(UserData::PushConstantWord(word)),
            (3, axis) => Argument::User(UserData::NumWorkgroups(axis)),
            (4, set) => Argument::User(UserData::Set(set)),
            (6, _) => Argument::ProvokingVertex,
            (_, index) => Argument::User(Self::PLAIN[index as usize]),
        }
    }

    const PLAIN: [UserData; 8] = {
        use UserData::*;
        [BaseVertex, DrawIndex, BaseInstance, ViewIndex, PushConstants, VertexBuffers, SetTable, DynamicBuffers]
    };

    pub fn of(instr: &Instr) -> Option<Argument> {
        matches!(instr.op, Op::ScalarArg | Op::VectorArg).then(|| Argument::decode(instr.imm[0]))
    }
}

/// Where a binding's descriptors are in its set, or for a dynamic buffer behind [`UserData::DynamicBuffers`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct BindingLayout {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorType,
    pub count: u32,
    pub offset: u32,
    pub stride: u32,
    /// Of the sampler within one element.
    pub sampler_offset: u32,
}

/// One attribute that a fragment shader reads. Slots are those of [`slot`].
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct FragmentInput {
    pub slot: u32,
    pub flat: bool,
    /// The shader sees each vertex's own value, in the order of the draw.
    #[serde(default)]
    pub per_vertex: bool,
}

/// One export target, and a bit for each channel that is written.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Export {
    pub target: u32,
    pub channels: u8,
}

/// How a colour is exported, numbered as in `SPI_SHADER_COL_FORMAT`. The 16-bit forms have two components in each of
/// the first two channels.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColorFormat {
    #[default]
    None,
    R32,
    Rg32,
    /// Red and alpha, in the first two channels.
    Ra32,
    Float16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Rgba32,
}

/// What two fragments must have in common for the later to wait for the earlier.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interlock {
    Pixel,
    Sample,
}

impl Interlock {
    pub(crate) fn begun_by(instr: &Instr) -> Option<Interlock> {
        let kinds = [(semantics::PIXEL_INTERLOCK, Interlock::Pixel), (semantics::SAMPLE_INTERLOCK, Interlock::Sample)];
        kinds.into_iter().find_map(|(bit, kind)| (instr.op == Op::Barrier && instr.imm[2] & bit != 0).then_some(kind))
    }
}

#[derive(Clone, PartialEq, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub target: String,
    pub stage: Stage,
    pub wave_size: u32,
    pub workgroup_size: [u32; 3],
    /// As allocated.
    pub vgprs: u32,
    pub sgprs: u32,
    pub lds_bytes: u32,
    pub scratch_bytes_per_invocation: u32,
    /// A workgroup must stay on one compute unit: barriers do not invalidate caches.
    pub cu_mode: bool,
    /// For 32-bit floats, then for 16- and 64-bit ones.
    pub flush_denorms: [bool; 2],
    pub round_toward_zero: [bool; 2],
    pub first_user_sgpr: u32,
    pub user_sgprs: Vec<UserData>,
    pub bindings: Vec<BindingLayout>,
    pub exports: Vec<Export>,
    /// The locations of the vertex attributes that are read.
    pub vertex_inputs: Vec<u32>,
    /// The slot that each 16 bytes of a vertex in the attribute ring hold.
    pub parameters: Vec<u32>,
    /// Whether the second position export holds point size, shading rate, layer and viewport. If not, the
    /// distances start there.
    pub exports_point_size_vector: bool,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub fragment_inputs: Vec<FragmentInput>,
    /// If the inputs were packed without the stage before: for each component of their slots, the location and
    /// component that it must put there.
    pub input_sources: Vec<Option<[u32; 2]>>,
    /// By colour target. The second source of dual-source blending counts as target 1.
    pub color_formats: [ColorFormat; 8],
    /// By colour target, a bit for each component that has a value.
    pub color_components: [u8; 8],
    /// `SPI_PS_INPUT_ENA`, which is also `SPI_PS_INPUT_ADDR`.
    pub pixel_inputs: u32,
    pub per_sample_shading: bool,
    pub early_fragment_tests: bool,
    pub post_depth_coverage: bool,
    /// Needs `PRIMITIVE_ORDERED_PIXEL_SHADER`.
    pub interlock: Option<Interlock>,
    /// `LOAD_PROVOKING_VTX`: another SGPR follows the primitive mask.
    pub loads_provoking_vertex: bool,
    pub discards: bool,
    pub writes_memory: bool,
}

impl Launch {
    pub(super) fn new(shader: &Shader, target: &Target) -> Launch {
        let info = &shader.info;
        let flushes = |bits| info.denorm_mode(bits) == DenormMode::Flush;
        let is_store = |instr: &Instr| {
            matches!(
                instr.op,
                Op::StoreSsbo | Op::SsboAtomic | Op::StoreGlobal | Op::GlobalAtomic | Op::ImageStore | Op::ImageAtomic
            )
        };
        Launch {
            target: target.name.into(),
            stage: info.stage,
            wave_size: info.wave_size,
            workgroup_size: info.workgroup_size,
            lds_bytes: info.shared_bytes,
            cu_mode: true,
            flush_denorms: [flushes(32), flushes(16) || flushes(64)],
            round_toward_zero: info.toward_zero,
            interlock: shader.iter().find_map(|(_, instr)| Interlock::begun_by(instr)),
            // A geometry wave starts with eight registers of the hardware's own.
            first_user_sgpr: if info.stage == Stage::Vertex { 8 } else { 0 },
            early_fragment_tests: info.early_fragment_tests,
            post_depth_coverage: info.post_depth_coverage,
            discards: shader.iter().any(|(_, instr)| instr.op == Op::DemoteIf),
            writes_memory: shader.iter().any(|(_, instr)| is_store(instr)),
            ..Launch::default()
        }
    }

    /// Invocations in a workgroup. Outside compute, a wave stands alone.
    pub fn invocations(&self) -> u32 {
        if self.stage == Stage::Compute { self.workgroup_size.iter().product() } else { self.wave_size }
    }

    /// Gives registers to the arguments and inputs that optimization has left.
    pub(crate) fn assign_registers(&mut self, shader: &Shader) {
        for (_, instr) in shader.iter() {
            match Argument::of(instr) {
                Some(Argument::User(data)) => self.user_sgprs.push(data),
                Some(Argument::Pixel(input, _)) => self.pixel_inputs |= 1 << input as u32,
                Some(Argument::ProvokingVertex) => self.loads_provoking_vertex = true,
                _ if matches!(instr.op, Op::LoadInput | Op::LoadInputVertex | Op::LoadInterpolatedInput) => {
                    let (flat, per_vertex) = (instr.op != Op::LoadInterpolatedInput, instr.op == Op::LoadInputVertex);
                    self.fragment_inputs.push(FragmentInput { slot: instr.imm[0], flat, per_vertex });
                }
                _ => {}
            }
        }
        // Pointers come last, where the register after one is likelier to be free for the high word.
        self.user_sgprs.sort_unstable();
        self.user_sgprs.dedup();
        // Per-primitive attributes must follow the others. A slot is flat only if all its loads are.
        self.fragment_inputs.sort_unstable_by_key(|input| (input.slot == slot::PRIMITIVE_ID, input.slot, input.flat));
        self.fragment_inputs.dedup_by_key(|input| input.slot);
        // The hardware hangs without any barycentrics, and computes W only along with perspective ones.
        let needs_perspective =
            self.pixel_inputs & 0x7f == 0 || self.pixel_inputs >> PixelInput::PositionW as u32 & 1 != 0;
        if self.stage == Stage::Fragment && needs_perspective && self.pixel_inputs & 0xf == 0 {
            self.pixel_inputs |= 1 << PixelInput::PerspectiveCenter as u32;
        }
    }

    /// VGPRs that the fragment inputs below this bit take.
    fn pixel_vgprs_below(&self, bit: u32) -> u32 {
        let inputs = self.pixel_inputs & !(u32::MAX << bit);
        inputs.count_ones() + (inputs & 0x7f).count_ones()
    }

    pub fn register_of(&self, argument: Argument) -> Reg {
        match argument {
            Argument::Fixed(reg) => reg,
            Argument::ProvokingVertex => Reg(self.primitive_mask().0 + 1),
            Argument::Pixel(input, word) => Reg::vgpr((self.pixel_vgprs_below(input as u32) + word) as u16),
            Argument::User(data) => {
                let index = self.user_sgprs.binary_search(&data).expect("every argument in the shader has a register");
                Reg::sgpr(self.first_user_sgpr as u16 + index as u16)
            }
        }
    }

    /// Where a fragment wave finds the value that parameter loads need in M0.
    pub fn primitive_mask(&self) -> Reg {
        Reg::sgpr(self.user_sgprs.len() as u16)
    }

    pub(crate) fn set_resources(
        &mut self,
        target: &Target,
        allocation: &Allocation,
        scratch_bytes: u32,
    ) -> Result<(), Error> {
        if scratch_bytes > MAX_SCRATCH_BYTES {
            return Err(Error::Limit {
                what: "an invocation's private memory in bytes",
                limit: MAX_SCRATCH_BYTES.into(),
            });
        }
        self.vgprs = target.allocated_vgprs(allocation.vgprs.max(self.pixel_vgprs_below(16)), self.wave_size);
        self.sgprs = crate::target::MAX_SGPRS + 2;
        self.scratch_bytes_per_invocation = scratch_bytes;
        Ok(())
    }
}
