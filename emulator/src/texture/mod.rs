//! The texture unit. Its functions take descriptor words and the operands of the image instructions.
//!
//! `dim` is one of [`rdnac_isa::dim`], and says what the integer coordinates are: x, then y and z as far as the image
//! has them, then the layer (for a cube, six times the cube plus the face), then the sample. Loads out of bounds
//! give zeros, and stores and atomics there do nothing.

pub mod descriptor;
pub mod format;
mod sample;

use rdnac_isa::dim;

pub use self::sample::{LOWEST_LOD, Lod, Lookup, gather, quad_gradients, query_lod, sample};
pub(crate) use self::sample::{axes, compares};
use crate::fault::Result;
use crate::{Atomic, BufferDescriptor, FaultKind, ImageDescriptor, Memory, TexelFormat};

/// Four channels, each the bits of an `f32`, or an integer if the format is one.
pub type Texel = [u32; 4];

fn locate(image: &ImageDescriptor, dim: u8, [x, y, z, w]: [u32; 4], level: u32) -> Option<u64> {
    let (at, layer, sample) = match dim {
        dim::D1 => ([x, 0, 0], 0, 0),
        dim::D1_ARRAY => ([x, 0, 0], y, 0),
        dim::D2 => ([x, y, 0], 0, 0),
        dim::D2_MSAA => ([x, y, 0], 0, z),
        dim::D2_MSAA_ARRAY => ([x, y, 0], z, w),
        // The descriptor decides whether a third coordinate is a slice or a layer.
        _ if image.dim == dim::D3 => ([x, y, z], 0, 0),
        _ => ([x, y, 0], z, 0),
    };
    image.locate(at, layer, level, sample)
}

pub fn load(memory: &Memory, image: &[u32; 8], dim: u8, coordinates: [u32; 4], level: u32) -> Result<Texel> {
    let image = ImageDescriptor::parse(image);
    image.format.load(memory, locate(&image, dim, coordinates, level), image.swizzle)
}

pub fn store(
    memory: &mut Memory,
    image: &[u32; 8],
    dim: u8,
    coordinates: [u32; 4],
    level: u32,
    texel: Texel,
) -> Result {
    let image = ImageDescriptor::parse(image);
    locate(&image, dim, coordinates, level)
        .map_or(Ok(()), |address| image.format.store(memory, address, image.swizzle, texel))
}

/// Returns the old texel. The operands are the data, and what a compare-and-swap compares with.
pub fn atomic(
    memory: &mut Memory,
    image: &[u32; 8],
    dim: u8,
    coordinates: [u32; 4],
    atomic: Atomic,
    operands: [u64; 2],
) -> Result<u64> {
    let image = ImageDescriptor::parse(image);
    modify(memory, locate(&image, dim, coordinates, 0), image.format, atomic, operands)
}

fn modify(
    memory: &mut Memory,
    address: Option<u64>,
    format: TexelFormat,
    atomic: Atomic,
    [data, second]: [u64; 2],
) -> Result<u64> {
    let (Some(address), size) = (address, format.bytes()) else { return Ok(0) };
    if size != 4 && size != 8 {
        return Err(FaultKind::Descriptor("an atomic needs texels of 32 or 64 bits"));
    }
    let old = memory.read_number(address, size as usize)?;
    memory.write_number(address, size as usize, atomic.apply(8 * size, old, data, second))?;
    Ok(old)
}

/// What `image_get_resinfo` gives: the size at a level of the view, then the layers or cubes, and last the levels.
pub fn size(image: &[u32; 8], level: u32) -> [u32; 4] {
    let image = ImageDescriptor::parse(image);
    let [width, height, depth] = image.extent(image.base_level.saturating_add(level));
    let levels = (image.last_level + 1).saturating_sub(image.base_level);
    match image.dim {
        _ if image.format == TexelFormat::INVALID => [0; 4],
        _ if level >= levels => [0, 0, 0, levels],
        dim::D1_ARRAY => [width, image.layers(), 1, levels],
        dim::D3 => [width, height, depth, levels],
        dim::CUBE => [width, height, image.layers() / 6, levels],
        _ => [width, height, image.layers(), levels],
    }
}

fn locate_in_buffer(words: &[u32; 4], index: u32) -> (BufferDescriptor, Option<u64>) {
    let buffer = BufferDescriptor::parse(words);
    (buffer, buffer.locate(index, 0, 0, buffer.format.bytes()))
}

/// Loads from a texel buffer.
pub fn load_buffer(memory: &Memory, buffer: &[u32; 4], index: u32) -> Result<Texel> {
    let (buffer, address) = locate_in_buffer(buffer, index);
    buffer.format.load(memory, address, buffer.swizzle)
}

pub fn store_buffer(memory: &mut Memory, buffer: &[u32; 4], index: u32, texel: Texel) -> Result {
    let (buffer, address) = locate_in_buffer(buffer, index);
    address.map_or(Ok(()), |address| buffer.format.store(memory, address, buffer.swizzle, texel))
}

pub fn atomic_buffer(
    memory: &mut Memory,
    buffer: &[u32; 4],
    index: u32,
    atomic: Atomic,
    operands: [u64; 2],
) -> Result<u64> {
    let (buffer, address) = locate_in_buffer(buffer, index);
    modify(memory, address, buffer.format, atomic, operands)
}
