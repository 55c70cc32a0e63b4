//! Texel formats, and conversion between memory and the 32-bit channels that shaders see.

use super::Texel;
use super::descriptor::Channel;
use crate::fault::Result;
use crate::float::{self, Rounding};
use crate::memory::{mask, sign_extend};
use crate::{FaultKind, Memory};
use rdnac_format::Encoding::{self, *};

const FIXED: &[Encoding] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ANY: &[Encoding] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Encoding] = &[Uint, Sint, Float];

/// Runs of format numbers: the first, the widths of the channels from the lowest bit up, and the encodings in order.
const RUNS: &[(u8, &[u8], &[Encoding])] = &[
    (1, &[8], FIXED),
    (7, &[16], ANY),
    (14, &[8, 8], FIXED),
    (20, &[32], WIDE),
    (23, &[16, 16], ANY),
    (30, &[11, 11, 10], &[Float]),
    (31, &[10, 11, 11], &[Float]),
    (32, &[2, 10, 10, 10], &[Unorm, Snorm, Uint, Sint]),
    (36, &[10, 10, 10, 2], FIXED),
    (42, &[8, 8, 8, 8], FIXED),
    (48, &[32, 32], WIDE),
    (51, &[16, 16, 16, 16], ANY),
    (58, &[32, 32, 32], WIDE),
    (61, &[32, 32, 32, 32], WIDE),
    (64, &[8], &[Srgb]),
    (65, &[8, 8], &[Srgb]),
    (66, &[8, 8, 8, 8], &[Srgb]),
    (68, &[5, 6, 5], &[Unorm]),
    (69, &[5, 5, 5, 1], &[Unorm]),
    (70, &[1, 5, 5, 5], &[Unorm]),
    (71, &[4, 4, 4, 4], &[Unorm]),
    (72, &[4, 4], &[Unorm]),
];

/// A format, by its number in descriptors and typed buffer instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TexelFormat(pub u8);

/// The 32 bits that a shader sees of a channel in memory.
pub fn decode(encoding: Encoding, raw: u64, bits: u32) -> u32 {
    let (unsigned, signed) = (raw as f64, sign_extend(raw, bits) as f64);
    let value = match encoding {
        Sint => return sign_extend(raw, bits) as u32,
        Uint => return raw as u32,
        Float if bits == 32 => return raw as u32,
        // The 10- and 11-bit floats are f16 without its sign and last bits.
        Float => float::value(raw << 15u32.saturating_sub(bits), 16),
        Unorm => unsigned / mask(bits) as f64,
        Snorm => (signed / mask(bits - 1) as f64).max(-1.0),
        Uscaled => unsigned,
        Sscaled => signed,
        Srgb => match unsigned / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        },
    };
    float::nearest(value, 32) as u32
}

/// The bits in memory for a channel that a shader supplies.
pub fn encode(encoding: Encoding, channel: u32, bits: u32) -> u64 {
    let value = float::value(channel.into(), 32);
    let (unsigned_max, signed_max) = (mask(bits) as f64, mask(bits - 1) as f64);
    let (number, lowest, highest) = match encoding {
        Float if bits == 32 => return channel.into(),
        Float if bits == 16 => return float::nearest(value, 16),
        Float => return float::round(float::maximum(value, 0.0), 16, Rounding::TowardZero) >> (15 - bits),
        Uint => (channel.into(), 0.0, unsigned_max),
        Sint => ((channel as i32).into(), -signed_max - 1.0, signed_max),
        Uscaled => (value, 0.0, unsigned_max),
        Sscaled => (value, -signed_max - 1.0, signed_max),
        Unorm => (value * unsigned_max, 0.0, unsigned_max),
        Snorm => (value * signed_max, -signed_max, signed_max),
        Srgb if value <= 0.0031308 => (value * 12.92 * 255.0, 0.0, 255.0),
        Srgb => ((1.055 * value.powf(1.0 / 2.4) - 0.055) * 255.0, 0.0, 255.0),
    };
    number.clamp(lowest, highest).round_ties_even() as i64 as u64 & mask(bits)
}

impl TexelFormat {
    /// The format of an unbound resource.
    pub const INVALID: TexelFormat = TexelFormat(0);
    pub const R32_UINT: TexelFormat = TexelFormat(20);
    pub const R32_SINT: TexelFormat = TexelFormat(21);
    pub const R32_FLOAT: TexelFormat = TexelFormat(22);
    pub const RGBA8_UNORM: TexelFormat = TexelFormat(42);
    pub const RG32_UINT: TexelFormat = TexelFormat(48);
    pub const RGBA16_FLOAT: TexelFormat = TexelFormat(57);
    pub const RGBA32_UINT: TexelFormat = TexelFormat(61);
    pub const RGBA32_SINT: TexelFormat = TexelFormat(62);
    pub const RGBA32_FLOAT: TexelFormat = TexelFormat(63);

    /// The format with channels of these widths, from the lowest bit up, if the hardware has one.
    pub fn new(widths: &[u8], encoding: Encoding) -> Option<TexelFormat> {
        let mut runs = RUNS.iter().filter(|run| run.1 == widths);
        runs.find_map(|(first, _, encodings)| {
            Some(TexelFormat(first + encodings.iter().position(|&own| own == encoding)? as u8))
        })
    }

    /// The channel widths and encoding, unless the format is invalid or not implemented.
    pub fn layout(self) -> Option<(&'static [u8], Encoding)> {
        let (first, widths, encodings) = RUNS[RUNS.partition_point(|run| run.0 <= self.0).checked_sub(1)?];
        Some((widths, *encodings.get(usize::from(self.0 - first))?))
    }

    pub fn channels(self) -> usize {
        self.layout().map_or(0, |(widths, _)| widths.len())
    }

    pub fn bytes(self) -> u32 {
        self.layout().map_or(0, |(widths, _)| u32::from(widths.iter().sum::<u8>()) / 8)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.layout(), Some((_, Uint | Sint)))
    }

    /// The bits of a channel that is 1.
    pub(super) fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Each channel's encoding, position and width.
    fn fields(self) -> Result<impl Iterator<Item = (Encoding, u32, u32)>> {
        let (widths, encoding) = self.layout().ok_or(FaultKind::Unimplemented("this texel format"))?;
        Ok(widths.iter().enumerate().scan(0, move |end, (i, &width)| {
            *end += u32::from(width);
            Some((if encoding == Srgb && i == 3 { Unorm } else { encoding }, *end - u32::from(width), width.into()))
        }))
    }

    /// The texel at an address. Without one, the channels of memory are 0.
    pub fn load(self, memory: &Memory, address: Option<u64>, swizzle: [Channel; 4]) -> Result<Texel> {
        let mut stored = [0; 4];
        if let Some(address) = address {
            let raw = memory
                .read(address, self.bytes() as usize)?
                .iter()
                .rev()
                .fold(0, |raw, &byte| raw << 8 | u128::from(byte));
            stored[3] = self.one();
            for (channel, (encoding, position, bits)) in stored.iter_mut().zip(self.fields()?) {
                *channel = decode(encoding, (raw >> position) as u64 & mask(bits), bits);
            }
        }
        Ok(swizzle.map(|channel| channel.pick(stored, self.one())))
    }

    pub(crate) fn store(self, memory: &mut Memory, address: u64, swizzle: [Channel; 4], texel: Texel) -> Result {
        let channels = self.fields()?.zip(Channel::unswizzle(swizzle, texel));
        let raw: u128 = channels
            .map(|((encoding, position, bits), channel)| u128::from(encode(encoding, channel, bits)) << position)
            .sum();
        memory.write(address, &raw.to_le_bytes()[..self.bytes() as usize])
    }

    fn d16_encoding(self) -> Encoding {
        self.layout().map(|(_, encoding)| encoding).filter(|_| self.is_integer()).unwrap_or(Float)
    }

    /// A channel as a D16 load returns it.
    pub fn narrow(self, channel: u32) -> u16 {
        encode(self.d16_encoding(), channel, 16) as u16
    }

    /// A channel that a D16 store supplies.
    pub fn widen(self, channel: u16) -> u32 {
        decode(self.d16_encoding(), channel.into(), 16)
    }
}
