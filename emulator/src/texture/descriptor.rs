//! Buffer, image and sampler descriptors, in the hardware's bit layouts.

use rdnac_isa::dim;

use crate::fault::Result;
use crate::memory::{mask, sign_extend};
use crate::{FaultKind, TexelFormat};

/// A position and width in a descriptor.
#[derive(Clone, Copy)]
struct Field(usize, u32);

impl Field {
    fn get(self, words: &[u32]) -> u64 {
        let window = words[self.0 / 32..].iter().take(3).rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
        (window >> (self.0 % 32)) as u64 & mask(self.1)
    }

    /// The variant of an enum whose values are its positions in `all`. A reserved value reads as the last.
    fn pick<T: Copy>(self, words: &[u32], all: &[T]) -> T {
        all[(self.get(words) as usize).min(all.len() - 1)]
    }
}

fn pack<const N: usize>(fields: &[(Field, u64)]) -> [u32; N] {
    let mut words = [0; N];
    for &(Field(position, width), value) in fields {
        let shifted = u128::from(value & mask(width)) << (position % 32);
        words[position / 32..].iter_mut().zip([0, 32, 64]).for_each(|(word, at)| *word |= (shifted >> at) as u32);
    }
    words
}

/// What a channel that the shader sees is taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Zero = 0,
    One = 1,
    X = 4,
    Y = 5,
    Z = 6,
    W = 7,
}

const SWIZZLE: Field = Field(96, 12);

impl Channel {
    /// The swizzle that passes `count` channels through, with zeros after them and `alpha` as a missing fourth.
    pub fn identity(count: usize, alpha: Channel) -> [Channel; 4] {
        use Channel::*;
        std::array::from_fn(|i| if i < count { [X, Y, Z, W][i] } else { [Zero, Zero, Zero, alpha][i] })
    }

    pub(super) fn pick(self, stored: [u32; 4], one: u32) -> u32 {
        match self {
            Channel::Zero => 0,
            Channel::One => one,
            _ => stored[self as usize - 4],
        }
    }

    /// The channels in memory that a swizzle would read as `seen`.
    pub(crate) fn unswizzle<T: Copy + Default>(swizzle: [Channel; 4], seen: [T; 4]) -> [T; 4] {
        std::array::from_fn(|i| {
            swizzle.iter().position(|&channel| channel as usize == 4 + i).map_or(T::default(), |at| seen[at])
        })
    }

    fn parse(words: &[u32]) -> [Channel; 4] {
        use Channel::*;
        [0, 3, 6, 9].map(|at| Field(SWIZZLE.0 + at, 3).pick(words, &[Zero, One, Zero, Zero, X, Y, Z, W]))
    }

    fn bits(swizzle: [Channel; 4]) -> u64 {
        swizzle.iter().rev().fold(0, |bits, &channel| bits << 3 | channel as u64)
    }
}

/// Which accesses to a buffer are out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// Those past the last record, or past the end of their record.
    IndexAndOffset,
    /// Those past the last record.
    Index,
    /// All if there are no records, else none.
    Empty,
    /// Those past `records` bytes.
    Bytes,
}

/// A V#.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor {
    pub address: u64,
    pub stride: u32,
    pub records: u32,
    pub swizzle: [Channel; 4],
    pub format: TexelFormat,
    pub bounds: Bounds,
}

impl BufferDescriptor {
    const ADDRESS: Field = Field(0, 48);
    const STRIDE: Field = Field(48, 14);
    const RECORDS: Field = Field(64, 32);
    const FORMAT: Field = Field(108, 6);
    const BOUNDS: Field = Field(124, 2);

    /// A uniform or storage buffer of that many bytes.
    pub fn raw(address: u64, bytes: u32) -> BufferDescriptor {
        let (swizzle, format) = (Channel::identity(4, Channel::One), TexelFormat::R32_FLOAT);
        BufferDescriptor { address, stride: 0, records: bytes, swizzle, format, bounds: Bounds::Bytes }
    }

    /// A texel buffer of that many texels.
    pub fn texels(address: u64, count: u32, format: TexelFormat) -> BufferDescriptor {
        let swizzle = Channel::identity(format.channels(), Channel::One);
        BufferDescriptor {
            address,
            stride: format.bytes(),
            records: count,
            swizzle,
            format,
            bounds: Bounds::IndexAndOffset,
        }
    }

    pub fn words(&self) -> [u32; 4] {
        pack(&[
            (Self::ADDRESS, self.address),
            (Self::STRIDE, self.stride.into()),
            (Self::RECORDS, self.records.into()),
            (SWIZZLE, Channel::bits(self.swizzle)),
            (Self::FORMAT, self.format.0.into()),
            (Self::BOUNDS, self.bounds as u64),
        ])
    }

    pub fn parse(words: &[u32; 4]) -> BufferDescriptor {
        BufferDescriptor {
            address: sign_extend(Self::ADDRESS.get(words), 48) as u64,
            stride: Self::STRIDE.get(words) as u32,
            records: Self::RECORDS.get(words) as u32,
            swizzle: Channel::parse(words),
            format: TexelFormat(Self::FORMAT.get(words) as u8),
            bounds: Self::BOUNDS.pick(words, &[Bounds::IndexAndOffset, Bounds::Index, Bounds::Empty, Bounds::Bytes]),
        }
    }

    /// Like `parse`, with the interleaving of a swizzled buffer. Refuses the other addressing modes.
    pub(crate) fn parse_with_layout(words: &[u32; 4]) -> Result<(BufferDescriptor, Option<Interleaving>)> {
        let [scale, add_lane, kind] = [Field(114, 2), Field(119, 1), Field(126, 2)].map(|field| field.get(words) != 0);
        let interleaving = match Interleaving::MODE.get(words) {
            _ if kind => return Err(FaultKind::Descriptor("a buffer instruction was given an image")),
            _ if scale || add_lane => return Err(FaultKind::Unimplemented("scaled or per-lane buffers")),
            0 => None,
            Interleaving::SIXTEEN_BYTES => Some(Interleaving { records: 8 << Interleaving::RECORDS.get(words) }),
            _ => return Err(FaultKind::Unimplemented("buffers that are swizzled by dwords")),
        };
        Ok((BufferDescriptor::parse(words), interleaving))
    }

    /// The address of `size` bytes, unless they are out of bounds. `soffset` is the offset that comes from an SGPR.
    pub fn locate(&self, index: u32, offset: u32, soffset: u32, size: u32) -> Option<u64> {
        let [index, offset, soffset, size, stride, records] =
            [index, offset, soffset, size, self.stride, self.records].map(u64::from);
        let is_inside = match self.bounds {
            Bounds::IndexAndOffset => index < records && offset + size <= stride,
            Bounds::Index => index < records,
            Bounds::Empty => records != 0,
            Bounds::Bytes => offset + soffset + size <= records,
        };
        (is_inside && self.format != TexelFormat::INVALID)
            .then(|| self.address.wrapping_add(index * stride + offset + soffset))
    }
}

/// A swizzled buffer, in which so many records take turns, 16 bytes at a time.
#[derive(Clone, Copy)]
pub(crate) struct Interleaving {
    pub records: u32,
}

impl Interleaving {
    const MODE: Field = Field(62, 2);
    const RECORDS: Field = Field(117, 2);
    const SIXTEEN_BYTES: u64 = 3;

    pub fn apply_to(self, words: [u32; 4]) -> [u32; 4] {
        let own: [u32; 4] =
            pack(&[(Self::MODE, Self::SIXTEEN_BYTES), (Self::RECORDS, (self.records / 8).ilog2().into())]);
        std::array::from_fn(|i| words[i] | own[i])
    }

    pub fn offset(self, index: u32, stride: u32, offset: u32) -> u64 {
        let [index, stride, offset, records] = [index, stride, offset, self.records].map(u64::from);
        (index / records * stride + offset / 16 * 16) * records + index % records * 16 + offset % 16
    }

    /// `soffset` is not swizzled: Mesa gives it in bytes of the attribute ring.
    pub fn locate(self, buffer: &BufferDescriptor, index: u32, offset: u32, soffset: u32) -> Option<u64> {
        buffer.locate(index, offset, soffset, 1)?;
        Some(buffer.address.wrapping_add(self.offset(index, buffer.stride, offset) + u64::from(soffset)))
    }
}

/// A T#.
///
/// Texels lie linearly: layer after layer, each with its levels from the largest, each level by slice and row, and
/// each texel with its samples together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDescriptor {
    /// A multiple of 256.
    pub address: u64,
    /// One of [`rdnac_isa::dim`].
    pub dim: u8,
    pub format: TexelFormat,
    pub swizzle: [Channel; 4],
    pub width: u32,
    pub height: u32,
    /// The depth of a 3D image. For others, one more than the view's last layer, where a cube has six.
    pub depth: u32,
    pub base_layer: u32,
    /// The levels that the image has, of which the view shows `base_level` to `last_level`.
    pub levels: u32,
    pub base_level: u32,
    pub last_level: u32,
    pub samples: u32,
}

impl ImageDescriptor {
    const ADDRESS: Field = Field(0, 40);
    const MAX_MIP: Field = Field(44, 5);
    const FORMAT: Field = Field(49, 8);
    const BASE_LEVEL: Field = Field(57, 5);
    const WIDTH: Field = Field(62, 16);
    const HEIGHT: Field = Field(78, 16);
    const LAST_LEVEL: Field = Field(111, 5);
    const TYPE: Field = Field(124, 4);
    const DEPTH: Field = Field(128, 14);
    const BASE_LAYER: Field = Field(144, 13);

    /// A view of a whole image with one sample, whose `address` is still to be set.
    pub fn new(dim: u8, format: TexelFormat, [width, height, depth]: [u32; 3], levels: u32) -> ImageDescriptor {
        let (swizzle, last_level) = (Channel::identity(format.channels(), Channel::One), levels.saturating_sub(1));
        ImageDescriptor {
            address: 0,
            dim,
            format,
            swizzle,
            width,
            height,
            depth,
            base_layer: 0,
            levels,
            base_level: 0,
            last_level,
            samples: 1,
        }
    }

    pub fn words(&self) -> [u32; 8] {
        let less_one = |count: u32| u64::from(count.saturating_sub(1));
        let log_samples = self.samples.max(1).ilog2().into();
        let is_multisampled = self.dim >= dim::D2_MSAA;
        pack(&[
            (Self::ADDRESS, self.address >> 8),
            (Self::MAX_MIP, if is_multisampled { log_samples } else { less_one(self.levels) }),
            (Self::FORMAT, self.format.0.into()),
            (Self::BASE_LEVEL, self.base_level.into()),
            (Self::WIDTH, less_one(self.width)),
            (Self::HEIGHT, less_one(self.height)),
            (SWIZZLE, Channel::bits(self.swizzle)),
            (Self::LAST_LEVEL, if is_multisampled { log_samples } else { self.last_level.into() }),
            (Self::TYPE, 8 + u64::from(self.dim)),
            (Self::DEPTH, less_one(self.depth)),
            (Self::BASE_LAYER, self.base_layer.into()),
        ])
    }

    /// Words that are not an image's, such as the zeros of an unbound one, give [`TexelFormat::INVALID`].
    pub fn parse(words: &[u32; 8]) -> ImageDescriptor {
        let get = |field: Field| field.get(words) as u32;
        let dim = get(Self::TYPE) as u8 & 7;
        let (is_multisampled, has_depth) = (dim >= dim::D2_MSAA, !matches!(dim, dim::D1 | dim::D2 | dim::D2_MSAA));
        let base_layer = if dim == dim::D3 { 0 } else { get(Self::BASE_LAYER) };
        ImageDescriptor {
            address: sign_extend(Self::ADDRESS.get(words) << 8, 48) as u64,
            dim,
            format: if get(Self::TYPE) >= 8 { TexelFormat(get(Self::FORMAT) as u8) } else { TexelFormat::INVALID },
            swizzle: Channel::parse(words),
            width: get(Self::WIDTH) + 1,
            height: get(Self::HEIGHT) + 1,
            depth: if has_depth { get(Self::DEPTH) } else { base_layer } + 1,
            base_layer,
            levels: if is_multisampled { 1 } else { get(Self::MAX_MIP) + 1 },
            base_level: get(Self::BASE_LEVEL),
            last_level: if is_multisampled { 0 } else { get(Self::LAST_LEVEL) },
            samples: if is_multisampled { 1 << get(Self::LAST_LEVEL).min(4) } else { 1 },
        }
    }

    /// The width, height and depth of one layer at a level of the image, not of the view.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        [self.width, self.height, if self.dim == dim::D3 { self.depth } else { 1 }]
            .map(|size| (size >> level.min(31)).max(1))
    }

    /// The layers of the view.
    pub fn layers(&self) -> u32 {
        if self.dim == dim::D3 { 1 } else { self.depth.saturating_sub(self.base_layer) }
    }

    fn texels_before(&self, level: u32) -> u64 {
        (0..level).map(|level| self.extent(level).map(u64::from).iter().product::<u64>()).sum()
    }

    /// The bytes from `address` to the end of the view's last layer.
    pub fn byte_size(&self) -> u64 {
        self.texels_before(self.levels)
            * u64::from(self.base_layer + self.layers())
            * u64::from(self.samples * self.format.bytes())
    }

    /// The address of a texel, with layer and level counted within the view, unless it is out of bounds.
    pub fn locate(&self, at: [u32; 3], layer: u32, level: u32, sample: u32) -> Option<u64> {
        let level = level.checked_add(self.base_level).filter(|&level| level <= self.last_level)?;
        let extent = self.extent(level);
        let is_inside =
            at.iter().zip(extent).all(|(&at, size)| at < size) && layer < self.layers() && sample < self.samples;
        if !is_inside || self.format == TexelFormat::INVALID {
            return None;
        }
        let within = (0..3).rev().fold(0, |index, axis| index * u64::from(extent[axis]) + u64::from(at[axis]));
        let texel =
            u64::from(self.base_layer + layer) * self.texels_before(self.levels) + self.texels_before(level) + within;
        Some(
            self.address
                .wrapping_add((texel * u64::from(self.samples) + u64::from(sample)) * u64::from(self.format.bytes())),
        )
    }
}

/// What lies beyond the edge of an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    #[default]
    Repeat = 0,
    MirroredRepeat = 1,
    ClampToEdge = 2,
    MirrorClampToEdge = 3,
    ClampToBorder = 6,
    MirrorClampToBorder = 7,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// How a filter combines its texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reduction {
    #[default]
    Average,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Border {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// An S#.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SamplerDescriptor {
    pub wrap: [Wrap; 3],
    /// Vulkan's `VkCompareOp`: 1 passes a reference that is less than the texel, 2 an equal and 4 a greater one.
    pub compare: u8,
    pub unnormalized: bool,
    /// Keeps a cube's filter within one face.
    pub cube_seams: bool,
    pub reduction: Reduction,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// `None` reads only the base level.
    pub mip_filter: Option<Filter>,
    pub border: Border,
}

impl SamplerDescriptor {
    const WRAP: [Field; 3] = [Field(0, 3), Field(3, 3), Field(6, 3)];
    const COMPARE: Field = Field(12, 3);
    const UNNORMALIZED: Field = Field(15, 1);
    const CUBE_SEAMS: Field = Field(28, 1);
    const REDUCTION: Field = Field(29, 2);
    const MIN_LOD: Field = Field(32, 13);
    const MAX_LOD: Field = Field(45, 13);
    const LOD_BIAS: Field = Field(64, 14);
    // The bit above each of these two asks for anisotropy, which is ignored.
    const MAG_FILTER: Field = Field(84, 1);
    const MIN_FILTER: Field = Field(86, 1);
    const MIP_FILTER: Field = Field(90, 2);
    const BORDER: Field = Field(126, 2);

    pub fn words(&self) -> [u32; 4] {
        let fixed = |lod: f32, lowest: f32| (lod.clamp(lowest, 31.0) * 256.0) as i64 as u64;
        pack(&[
            (Self::WRAP[0], self.wrap[0] as u64),
            (Self::WRAP[1], self.wrap[1] as u64),
            (Self::WRAP[2], self.wrap[2] as u64),
            (Self::COMPARE, self.compare.into()),
            (Self::UNNORMALIZED, self.unnormalized.into()),
            (Self::CUBE_SEAMS, self.cube_seams.into()),
            (Self::REDUCTION, self.reduction as u64),
            (Self::MIN_LOD, fixed(self.min_lod, 0.0)),
            (Self::MAX_LOD, fixed(self.max_lod, 0.0)),
            (Self::LOD_BIAS, fixed(self.lod_bias, -32.0)),
            (Self::MAG_FILTER, self.mag_filter as u64),
            (Self::MIN_FILTER, self.min_filter as u64),
            (Self::MIP_FILTER, self.mip_filter.map_or(0, |filter| filter as u64 + 1)),
            (Self::BORDER, self.border as u64),
        ])
    }

    pub fn parse(words: &[u32; 4]) -> SamplerDescriptor {
        use {Filter::*, Wrap::*};
        // The half-border modes, which Vulkan cannot ask for, are read as the border modes.
        let wraps = [
            Repeat,
            MirroredRepeat,
            ClampToEdge,
            MirrorClampToEdge,
            ClampToBorder,
            MirrorClampToBorder,
            ClampToBorder,
            MirrorClampToBorder,
        ];
        SamplerDescriptor {
            wrap: Self::WRAP.map(|field| field.pick(words, &wraps)),
            compare: Self::COMPARE.get(words) as u8,
            unnormalized: Self::UNNORMALIZED.get(words) != 0,
            cube_seams: Self::CUBE_SEAMS.get(words) != 0,
            reduction: Self::REDUCTION.pick(words, &[Reduction::Average, Reduction::Min, Reduction::Max]),
            min_lod: Self::MIN_LOD.get(words) as f32 / 256.0,
            max_lod: Self::MAX_LOD.get(words) as f32 / 256.0,
            lod_bias: sign_extend(Self::LOD_BIAS.get(words), 14) as f32 / 256.0,
            mag_filter: Self::MAG_FILTER.pick(words, &[Nearest, Linear]),
            min_filter: Self::MIN_FILTER.pick(words, &[Nearest, Linear]),
            mip_filter: Self::MIP_FILTER.pick(words, &[None, Some(Nearest), Some(Linear)]),
            border: Self::BORDER.pick(words, &[Border::TransparentBlack, Border::OpaqueBlack, Border::OpaqueWhite]),
        }
    }
}
