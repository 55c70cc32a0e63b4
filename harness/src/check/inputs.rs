//! Seeded inputs for a shader of which we know nothing but its code.
//!
//! Images are filled in advance. A buffer's words get their values when the reference first loads them, because only
//! then is it known whether they are floats or integers.

use super::Doubt;
use super::usage::Usage;
use super::world::Code;
use crate::driver::bytes_of;
use crate::{Descriptor, Resources};
use rdnac_backend_rdna::abi::BindingLayout;
use rdnac_emulator::texture::descriptor::{Filter, Wrap};
use rdnac_emulator::{BufferDescriptor, ImageDescriptor, SamplerDescriptor, TexelFormat};
use rdnac_isa::dim;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::{Dim, memory};
use rdnac_nir::pipeline::DescriptorType;
use rdnac_nir::{Op, Shader, Value};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// What memory holds where the reference never looks.
const FILLER: u8 = 0xcd;
/// A longer array of descriptors repeats these.
const DISTINCT_ELEMENTS: u32 = 4;
/// Device addresses lead to one of so many buffers, in turn.
pub(super) const DEVICE_BUFFERS: u64 = 8;
/// Odd, so that invocations fall on both sides of a bounds test.
const IMAGE_WIDTH: u32 = 37;
const IMAGE_HEIGHT: u32 = 35;
const TEXEL_BUFFER_TEXELS: u32 = 4096;

/// One guess at the inputs that a shader expects.
pub(super) struct Style {
    groups: [u32; 3],
    /// Integers in push constants and uniform buffers, which tend to be sizes, strides and flags.
    parameters: RangeInclusive<u32>,
    /// Other integers. `None` counts up through the buffer, which keeps scattered writes apart.
    data: Option<RangeInclusive<u32>>,
    floats: RangeInclusive<f32>,
    buffer_bytes: usize,
}

const fn style(
    groups: [u32; 3],
    parameters: RangeInclusive<u32>,
    data: Option<RangeInclusive<u32>>,
    floats: RangeInclusive<f32>,
    buffer_kib: usize,
) -> Style {
    Style { groups, parameters, data, floats, buffer_bytes: buffer_kib << 10 }
}

/// In the order in which they are tried.
pub(super) const STYLES: &[Style] = &[
    style([2, 2, 1], 16..=48, Some(0..=15), -2.0..=2.0, 256),
    style([2, 1, 1], 1..=4, Some(0..=u32::MAX), 0.05..=1.0, 256),
    style([1, 1, 1], 32..=32, None, 0.5..=8.0, 1024),
    style([1, 1, 2], 0..=1, Some(0..=3), -1.0..=1.0, 256),
    style([1, 1, 1], 256..=256, Some(0..=255), 0.05..=1.0, 4096),
    style([1, 1, 1], 1..=1, None, 0.05..=1.0, 256),
    style([1, 1, 1], 2..=8, Some(0..=1), 1.0..=32.0, 64),
    style([1, 1, 1], 64..=64, Some(1..=1), 0.05..=1.0, 4096),
    style([1, 1, 1], 4..=4, Some(0..=0), 0.05..=1.0, 16),
    style([1, 1, 1], 0..=2, None, 0.0..=0.1, 256),
    style([1, 1, 1], 1..=16, None, -16.0..=16.0, 1024),
    style([1, 1, 1], 0..=0, Some(0..=0), 1.0..=1.0, 16),
];

/// SplitMix64's finalizer, over a seed and a position.
pub(super) fn random(seed: u64, position: u64) -> u64 {
    let mix = |x: u64, (shift, factor): (u32, u64)| (x ^ x >> shift).wrapping_mul(factor);
    let start = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(position);
    [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)].into_iter().fold(start, mix)
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    #[default]
    Float,
    /// Two half floats.
    Halves,
    Integer,
    /// An integer in a push constant or a uniform buffer.
    Parameter,
    /// The low word of a device address.
    Pointer,
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub style: &'static Style,
    pub seed: u64,
}

impl Source {
    /// The word at an address. Regions start on multiples of 64 KiB.
    pub fn word(&self, address: u64, role: Role) -> u32 {
        let bits = random(self.seed, address);
        let within =
            |range: &RangeInclusive<u32>| range.start() + (bits % (u64::from(range.end() - range.start()) + 1)) as u32;
        let floats = &self.style.floats;
        match role {
            Role::Parameter => within(&self.style.parameters),
            // Two of a magnitude between 0.5 and 1.
            Role::Halves => bits as u32 & 0x83ff_83ff | 0x3800_3800,
            Role::Integer | Role::Pointer => self.style.data.as_ref().map_or(u32::from(address as u16 / 4), within),
            Role::Float => {
                (floats.start() + (floats.end() - floats.start()) * ((bits >> 40) as f32 / 16_777_216.0)).to_bits()
            }
        }
    }

    pub fn buffer_bytes(&self) -> usize {
        self.style.buffer_bytes
    }

    pub fn has_large_parameters(&self) -> bool {
        *self.style.parameters.end() > 16
    }

    /// Something for every binding. The shaders are from before the ABI is lowered.
    pub fn resources(&self, codes: &[Code], usages: &[Usage]) -> Result<Resources, Doubt> {
        use DescriptorType::*;
        let (mut resources, mut uses) = (Resources::new(self.style.groups, &[]), BTreeMap::<_, Vec<Use>>::new());
        for (&Code { shader, .. }, usage) in codes.iter().zip(usages) {
            for &value in shader.body.iter().filter(|&&value| shader.src(value, 0).is_some()) {
                let handle = &shader[shader.resolve(shader.src(value, 0)).value()];
                if handle.op == Op::Descriptor {
                    uses.entry((handle.imm[0], handle.imm[1])).or_default().push(Use { shader, usage, value });
                }
            }
        }
        let follows_pointers = |op| matches!(op, Op::LoadGlobal | Op::StoreGlobal | Op::GlobalAtomic);
        if codes.iter().flat_map(|code| code.shader.iter()).any(|(_, instr)| follows_pointers(instr.op)) {
            let bytes = vec![FILLER; DEVICE_BUFFERS as usize * self.buffer_bytes()];
            resources.device_memory = Some(resources.memory.allocate("device memory", bytes));
        }
        let layouts = codes.iter().flat_map(|code| &code.launch.bindings);
        let layouts: BTreeMap<_, _> = layouts.map(|layout| ((layout.set, layout.binding), layout)).collect();
        for ((set, binding), &BindingLayout { kind, count, .. }) in layouts {
            let uses = uses.remove(&(set, binding)).unwrap_or_default();
            if !uses.iter().all(|it| it.fits(kind)) {
                return Err(Doubt::MixedBinding { set, binding });
            }
            if kind == InlineUniformBlock {
                resources.inline_blocks.insert((set, binding), self.inline_block(count, &uses));
                continue;
            }
            // A shader that asks for a buffer's length may loop over all of it.
            let is_measured = uses.iter().any(|it| it.shader[it.value].op == Op::SsboSize);
            let buffer_bytes = match kind {
                UniformBuffer | UniformBufferDynamic => Some(1 << 16),
                StorageBuffer | StorageBufferDynamic => {
                    Some(self.style.buffer_bytes / if is_measured { 256 } else { 1 })
                }
                _ => None,
            };
            let texels = Texels::new(&uses);
            for _ in 0..count.min(DISTINCT_ELEMENTS) {
                if let Some(size) = buffer_bytes {
                    resources.bind_buffer(set, binding, vec![FILLER; size]);
                    continue;
                }
                let salt = u64::from(set) << 40
                    | u64::from(binding) << 20
                    | resources.descriptors.get(&(set, binding)).map_or(0, Vec::len) as u64;
                let name = format!("set {set}, binding {binding}");
                let image =
                    (kind != DescriptorType::Sampler).then(|| self.image(&mut resources, &name, kind, &texels, salt));
                let descriptor = Descriptor { sampler: self.sampler(salt), ..image.unwrap_or_default() };
                resources.descriptors.entry((set, binding)).or_default().push(descriptor);
            }
        }
        Ok(resources)
    }

    /// These lie in the descriptor set, so they are filled in advance.
    fn inline_block(&self, bytes: u32, uses: &[Use]) -> Vec<u32> {
        let mut words: Vec<u32> = (0..bytes).step_by(4).map(|offset| self.word(offset.into(), Role::Float)).collect();
        for &Use { shader, usage, value } in uses {
            let offset =
                shader.as_u32(shader.src(value, memory::OFFSET)).unwrap_or(0).wrapping_add(shader[value].base());
            let loaded = words.iter_mut().skip(offset as usize / 4).take(shader[value].lanes());
            for (lane, word) in loaded.enumerate().filter(|&(lane, _)| usage.is_integer(value, lane)) {
                *word = self.word(u64::from(offset) + lane as u64, Role::Parameter);
            }
        }
        words
    }

    fn image(
        &self,
        resources: &mut Resources,
        name: &str,
        kind: DescriptorType,
        texels: &Texels,
        salt: u64,
    ) -> Descriptor {
        let Texels { dim, format } = *texels;
        let role = if format.is_integer() { Role::Integer } else { Role::Float };
        let mut allocate = |bytes: u64| {
            let words: Vec<u32> = (0..bytes).step_by(4).map(|offset| self.word((salt << 20) + offset, role)).collect();
            resources.memory.allocate(name, bytes_of(&words))
        };
        if matches!(kind, DescriptorType::UniformTexelBuffer | DescriptorType::StorageTexelBuffer) {
            let address = allocate((TEXEL_BUFFER_TEXELS * format.bytes()).into());
            return BufferDescriptor::texels(address, TEXEL_BUFFER_TEXELS, format).into();
        }
        let extent = match dim {
            dim::D1 => [8 * IMAGE_WIDTH, 1, 1],
            dim::D1_ARRAY => [8 * IMAGE_WIDTH, 1, 4],
            dim::D2 | dim::D2_MSAA => [IMAGE_WIDTH, IMAGE_HEIGHT, 1],
            dim::CUBE => [16, 16, 12],
            _ => [IMAGE_WIDTH, IMAGE_HEIGHT, 6],
        };
        let (levels, samples) = if dim >= dim::D2_MSAA { (1, 4) } else { (3, 1) };
        let mut image = ImageDescriptor { samples, ..ImageDescriptor::new(dim, format, extent, levels) };
        image.address = allocate(image.byte_size());
        Descriptor { resource: image.words(), ..Descriptor::default() }
    }

    fn sampler(&self, salt: u64) -> [u32; 4] {
        let bits = random(self.seed, salt) as usize;
        let filter = if bits & 3 == 0 { Filter::Nearest } else { Filter::Linear };
        let sampler = SamplerDescriptor {
            wrap: [[Wrap::Repeat, Wrap::MirroredRepeat, Wrap::ClampToEdge][(bits >> 2) % 3]; 3],
            compare: 1,
            max_lod: 16.0,
            mag_filter: filter,
            min_filter: filter,
            mip_filter: Some(filter),
            ..SamplerDescriptor::default()
        };
        sampler.words()
    }
}

/// An instruction whose first operand is a handle to some binding.
struct Use<'a> {
    shader: &'a Shader,
    usage: &'a Usage,
    value: Value,
}

impl Use<'_> {
    fn fits(&self, kind: DescriptorType) -> bool {
        use DescriptorType::*;
        let instr = &self.shader[self.value];
        let is_image_op = super::images::is_image_op(instr.op);
        match kind {
            _ if !is_image_op && !instr.op.is(Props::ADDRESSED) => true,
            Sampler | AccelerationStructure => false,
            CombinedImageSampler | SampledImage | StorageImage | InputAttachment => {
                is_image_op && Dim::from(instr.imm[0]) != Dim::Buffer
            }
            UniformTexelBuffer | StorageTexelBuffer => is_image_op && Dim::from(instr.imm[0]) == Dim::Buffer,
            UniformBuffer | StorageBuffer | UniformBufferDynamic | StorageBufferDynamic | InlineUniformBlock => {
                !is_image_op
            }
        }
    }
}

/// The kind of image that a binding's accesses expect.
struct Texels {
    dim: u8,
    format: TexelFormat,
}

impl Texels {
    fn new(uses: &[Use]) -> Texels {
        let mut texels = Texels { dim: dim::D2, format: TexelFormat::RGBA32_FLOAT };
        for &Use { shader, usage, value } in uses.iter().filter(|it| super::images::is_image_op(it.shader[it.value].op))
        {
            let instr = &shader[value];
            texels.dim = super::images::hardware_dim(Dim::from(instr.imm[0]), instr.imm[1] != 0);
            let reads_texels = matches!(instr.op, Op::ImageLoad | Op::Tex | Op::TexLod | Op::TexGather);
            if instr.op == Op::ImageAtomic {
                texels.format = if instr.lanes() == 2 { TexelFormat::RG32_UINT } else { TexelFormat::R32_UINT };
            } else if reads_texels && usage.is_integer(value, 0) && !texels.format.is_integer() {
                texels.format = TexelFormat::RGBA32_UINT;
            }
        }
        texels
    }
}
