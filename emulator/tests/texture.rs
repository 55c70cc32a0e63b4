//! The texture unit and descriptors, against values worked out by hand from Vulkan's rules.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rdnac_emulator::texture::descriptor::{Border, Filter, Wrap};
use rdnac_emulator::texture::{self, Lod, Lookup};
use rdnac_emulator::{Atomic, BufferDescriptor, ImageDescriptor, Memory, SamplerDescriptor, TexelFormat};
use rdnac_format::Encoding;
use rdnac_isa::dim;

/// An image whose texels are 0.0, 1.0, 2.0 and so on.
fn counting(dim: u8, size: [u32; 3], levels: u32) -> (Memory, [u32; 8]) {
    let (mut memory, mut image) = (Memory::new(), ImageDescriptor::new(dim, TexelFormat::R32_FLOAT, size, levels));
    image.address =
        memory.allocate("image", (0..image.byte_size() / 4).flat_map(|i| (i as f32).to_le_bytes()).collect());
    (memory, image.words())
}

fn linear(wrap: Wrap) -> SamplerDescriptor {
    let filter = Filter::Linear;
    SamplerDescriptor {
        wrap: [wrap; 3],
        mag_filter: filter,
        min_filter: filter,
        mip_filter: Some(filter),
        max_lod: 15.0,
        ..Default::default()
    }
}

fn red((memory, image): &(Memory, [u32; 8]), sampler: SamplerDescriptor, lookup: Lookup) -> f32 {
    f32::from_bits(texture::sample(memory, image, &sampler.words(), &lookup).unwrap()[0])
}

#[test]
fn filters_and_wraps() {
    let image = counting(dim::D2, [4, 4, 1], 3);
    let at = |x, y| Lookup::new(dim::D2, [x, y, 0.0]);
    assert_eq!(red(&image, linear(Wrap::Repeat), at(0.25, 0.25)), 2.5);
    assert_eq!(red(&image, linear(Wrap::Repeat), at(0.0, 0.125)), 1.5);
    assert_eq!(red(&image, linear(Wrap::ClampToEdge), at(9.0, 0.125)), 3.0);
    assert_eq!(red(&image, linear(Wrap::MirroredRepeat), at(1.375, 0.125)), 2.0);
    let white = SamplerDescriptor { border: Border::OpaqueWhite, ..linear(Wrap::ClampToBorder) };
    assert_eq!(red(&image, white, at(1.0, 0.125)), 2.0);
    let less = SamplerDescriptor { compare: 1, ..linear(Wrap::Repeat) };
    assert_eq!(red(&image, less, Lookup { compare: Some(4.5), ..at(0.25, 0.25) }), 0.25);
    let gathered =
        texture::gather(&image.0, &image.1, &less.words(), &Lookup { offset: [1, 0, 0], ..at(0.25, 0.25) }, 0);
    assert_eq!(gathered.unwrap().map(f32::from_bits), [5.0, 6.0, 2.0, 1.0]);
}

#[test]
fn levels() {
    let image = counting(dim::D2, [4, 4, 1], 3);
    let with = |lod| red(&image, linear(Wrap::ClampToEdge), Lookup { lod, ..Lookup::new(dim::D2, [0.0; 3]) });
    assert_eq!(with(Lod::Level(1.5)), 18.0);
    assert_eq!(with(Lod::Level(9.0)), 20.0);
    assert_eq!(with(Lod::Gradients { dx: [0.1, 0.0, 0.0], dy: [0.0, 0.5, 0.0], bias: 0.0 }), 16.0);
    assert_eq!(texture::size(&image.1, 1), [2, 2, 1, 3]);
}

#[test]
fn layers_slices_and_faces() {
    let sampler = linear(Wrap::ClampToEdge);
    assert_eq!(red(&counting(dim::D2_ARRAY, [1, 1, 4], 1), sampler, Lookup::new(dim::D2_ARRAY, [0.5, 0.5, 2.5])), 2.0);
    assert_eq!(red(&counting(dim::D3, [1, 1, 4], 1), sampler, Lookup::new(dim::D3, [0.5, 0.5, 0.5])), 1.5);
    let cubes = counting(dim::CUBE, [1, 1, 12], 1);
    assert_eq!(red(&cubes, sampler, Lookup::new(dim::CUBE, [1.5, 1.5, 10.0])), 8.0);
    // The right edge of +x meets -z.
    assert_eq!(red(&cubes, sampler, Lookup::new(dim::CUBE, [2.0, 1.5, 0.0])), 2.5);
}

#[test]
fn samples_atomics_and_bounds() {
    let mut memory = Memory::new();
    let mut image =
        ImageDescriptor { samples: 4, ..ImageDescriptor::new(dim::D2_MSAA, TexelFormat::R32_UINT, [2, 2, 1], 1) };
    image.address = memory.allocate("image", vec![0; image.byte_size() as usize]);
    let (image, at) = (image.words(), [1, 1, 3, 0]);
    texture::store(&mut memory, &image, dim::D2_MSAA, at, 0, [7; 4]).unwrap();
    assert_eq!(texture::atomic(&mut memory, &image, dim::D2_MSAA, at, Atomic::CompareSwap, [9, 7]), Ok(7));
    assert_eq!(texture::load(&memory, &image, dim::D2_MSAA, at, 0), Ok([9, 0, 0, 1]));
    assert_eq!(texture::load(&memory, &image, dim::D2_MSAA, [2, 1, 3, 0], 0), Ok([0, 0, 0, 1]));
    assert_eq!(texture::load(&memory, &[0; 8], dim::D2, [0; 4], 0), Ok([0; 4]));
}

#[test]
fn formats() {
    let stored = |widths: &[u8], encoding, texel: [f32; 4]| {
        let (mut memory, format) = (Memory::new(), TexelFormat::new(widths, encoding).unwrap());
        let address = memory.allocate("texels", vec![0; 4]);
        texture::store_buffer(
            &mut memory,
            &BufferDescriptor::texels(address, 1, format).words(),
            0,
            texel.map(f32::to_bits),
        )
        .unwrap();
        (format.0, memory.read_number(address, 4).unwrap())
    };
    assert_eq!(stored(&[8; 4], Encoding::Unorm, [1.0, 0.5, -1.0, 0.2]), (42, 0x3300_80ff));
    assert_eq!(stored(&[16; 2], Encoding::Snorm, [-2.0, 1.0, 0.0, 0.0]), (24, 0x7fff_8001));
    assert_eq!(stored(&[11, 11, 10], Encoding::Float, [1.0, -1.0, 1.0, 0.0]), (30, 0x7800_03c0));
}

#[test]
fn a_raw_buffer_has_the_bits_that_drivers_give_it() {
    assert_eq!(BufferDescriptor::raw(0xffff_8000_1234_5678, 99).words(), [0x1234_5678, 0x8000, 99, 0x3001_6fac]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn image_descriptors_round_trip(size in [1..=65536u32, 1..=65536, 1..=8192], levels in 1..=17u32, page in 0..1u64 << 39) {
        let image = ImageDescriptor { address: page << 8, ..ImageDescriptor::new(dim::D3, TexelFormat::RGBA8_UNORM, size, levels) };
        prop_assert_eq!(ImageDescriptor::parse(&image.words()), image);
    }

    #[test]
    fn any_descriptor_gives_a_texel_or_a_fault(image: [u32; 8], sampler: [u32; 4], at: [u32; 4], dim in 0..8u8) {
        let memory = Memory::new();
        let lookup = Lookup { lod: Lod::Level(f32::from_bits(at[3])), ..Lookup::new(dim, [0, 1, 2].map(|i| f32::from_bits(at[i]))) };
        // With no memory, only a border or an empty channel can be read.
        for texel in [texture::gather(&memory, &image, &sampler, &lookup, 0), texture::load(&memory, &image, dim, at, 0)] {
            prop_assert!(texel.unwrap_or_default().iter().all(|channel| [0, 1, 1f32.to_bits()].contains(channel)));
        }
        let filtered = texture::sample(&memory, &image, &sampler, &lookup).unwrap_or_default();
        prop_assert!(filtered.iter().all(|&channel| f32::from_bits(channel) <= 1.0));
    }
}
