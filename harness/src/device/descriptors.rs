//! A script's buffers, images and samplers as the hardware's descriptors.

use crate::Descriptor;
use rdnac_amber::{self as amber, Component, DescriptorKind, DeviceError};
use rdnac_emulator::texture::descriptor::{Border, Channel, Filter, Wrap};
use rdnac_emulator::{BufferDescriptor, ImageDescriptor, Memory, SamplerDescriptor, TexelFormat};
use rdnac_isa::dim;
use rdnac_nir::format::Numeric;

/// The formats after this one exist only for images: a buffer's descriptor has a narrower field.
const LAST_BUFFER_FORMAT: u8 = 63;

pub(super) struct Encoder<'a> {
    pub memory: &'a mut Memory,
    /// Of each of the script's buffers.
    pub addresses: &'a [u64],
    pub contents: &'a [Vec<u8>],
}

impl Encoder<'_> {
    pub fn encode(&mut self, kind: DescriptorKind, descriptor: &amber::Descriptor) -> Result<Descriptor, DeviceError> {
        Ok(match *descriptor {
            amber::Descriptor::Buffer { buffer, offset, range } => {
                // As RADV does, so that a narrow value can be read with its whole word.
                BufferDescriptor::raw(self.addresses[buffer] + offset as u64, range.next_multiple_of(4) as u32).into()
            }
            amber::Descriptor::TexelBuffer { buffer, ref format } => {
                let count = (self.contents[buffer].len() / format.texel_size()) as u32;
                let (address, format, swizzle) = self.texels(kind, buffer, format)?;
                BufferDescriptor { swizzle, ..BufferDescriptor::texels(address, count, format) }.into()
            }
            amber::Descriptor::Image { buffer, ref format, shape, base_mip_level, sampler } => {
                if shape.samples > 1 {
                    return Err(DeviceError::Unsupported("a multisampled image".into()));
                }
                let (address, format, swizzle) = self.texels(kind, buffer, format)?;
                let dim = [dim::D1, dim::D2, dim::D3][shape.dimensions as usize - 1];
                let whole = ImageDescriptor::new(dim, format, shape.extent, shape.mip_levels);
                let view = ImageDescriptor { address, swizzle, base_level: base_mip_level, ..whole };
                Descriptor { resource: view.words(), sampler: sampler.map(encode_sampler).unwrap_or_default() }
            }
            amber::Descriptor::Sampler(sampler) => {
                Descriptor { sampler: encode_sampler(sampler), ..Descriptor::default() }
            }
        })
    }

    /// Where a buffer's texels are, and how to read them. If the hardware lacks their format and shaders only read
    /// them, they are a copy with 32-bit channels. The machine code is the same either way.
    fn texels(
        &mut self,
        kind: DescriptorKind,
        buffer: usize,
        format: &amber::Format,
    ) -> Result<(u64, TexelFormat, [Channel; 4]), DeviceError> {
        use DescriptorKind::*;
        let is_image = !matches!(kind, UniformTexelBuffer | StorageTexelBuffer);
        if matches!(format.name.as_str(), "R64_UINT" | "R64_SINT") {
            return Ok((self.addresses[buffer], TexelFormat::RG32_UINT, Channel::identity(2, Channel::One)));
        }
        if let Ok((native, swizzle)) = encode_format(format)
            && (is_image || native.0 <= LAST_BUFFER_FORMAT)
        {
            return Ok((self.addresses[buffer], native, swizzle));
        }
        if matches!(kind, StorageImage | StorageTexelBuffer) || format.channels.iter().any(|channel| channel.bits > 32)
        {
            return Err(unsupported(format));
        }
        let numeric = format.channels[0].encoding.numeric();
        let widen = |texel: &[u8]| {
            let value = |i| format.channels.get(i).map_or(0.0, |channel: &amber::Channel| channel.value(texel));
            let word = |value| if numeric == Numeric::Float { (value as f32).to_bits() } else { value as i64 as u32 };
            [0, 1, 2, 3].map(value).map(word).map(u32::to_le_bytes)
        };
        let copy = self.contents[buffer].chunks_exact(format.texel_size()).flat_map(widen).flatten().collect();
        let wide = [TexelFormat::RGBA32_FLOAT, TexelFormat::RGBA32_UINT, TexelFormat::RGBA32_SINT][numeric as usize];
        Ok((self.memory.allocate(&format!("the copy of buffer {buffer}"), copy), wide, swizzle(format)))
    }
}

fn unsupported(format: &amber::Format) -> DeviceError {
    DeviceError::Unsupported(format!("the format {}", format.name))
}

/// The hardware's formats know only the widths of their channels. The swizzle says which is which.
pub(super) fn encode_format(format: &amber::Format) -> Result<(TexelFormat, [Channel; 4]), DeviceError> {
    let widths: Vec<u8> = format.channels.iter().map(|channel| channel.bits as u8).collect();
    let encoded = TexelFormat::new(&widths, format.channels[0].encoding).ok_or_else(|| unsupported(format))?;
    Ok((encoded, swizzle(format)))
}

fn swizzle(format: &amber::Format) -> [Channel; 4] {
    let mut swizzle = Channel::identity(0, Channel::One);
    for (channel, stored) in format.channels.iter().zip(Channel::identity(4, Channel::One)) {
        match channel.component {
            Component::R | Component::D | Component::S => swizzle[0] = stored,
            Component::G => swizzle[1] = stored,
            Component::B => swizzle[2] = stored,
            Component::A => swizzle[3] = stored,
            Component::X => {}
        }
    }
    swizzle
}

fn encode_sampler(sampler: amber::Sampler) -> [u32; 4] {
    use amber::{AddressMode, BorderColor::*};
    let filter = |filter| if filter == amber::Filter::Linear { Filter::Linear } else { Filter::Nearest };
    let encoded = SamplerDescriptor {
        wrap: sampler.address_modes.map(|mode| match mode {
            AddressMode::Repeat => Wrap::Repeat,
            AddressMode::MirroredRepeat => Wrap::MirroredRepeat,
            AddressMode::ClampToEdge => Wrap::ClampToEdge,
            AddressMode::ClampToBorder => Wrap::ClampToBorder,
            AddressMode::MirrorClampToEdge => Wrap::MirrorClampToEdge,
        }),
        compare: sampler.compare.unwrap_or_default() as u8,
        unnormalized: sampler.unnormalized_coordinates,
        min_lod: sampler.min_lod,
        max_lod: sampler.max_lod,
        mag_filter: filter(sampler.mag_filter),
        min_filter: filter(sampler.min_filter),
        mip_filter: Some(Filter::Nearest),
        border: match sampler.border_color {
            FloatTransparentBlack | IntTransparentBlack => Border::TransparentBlack,
            FloatOpaqueBlack | IntOpaqueBlack => Border::OpaqueBlack,
            FloatOpaqueWhite | IntOpaqueWhite => Border::OpaqueWhite,
        },
        ..SamplerDescriptor::default()
    };
    encoded.words()
}
