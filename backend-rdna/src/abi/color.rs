//! A fragment shader's exports. Colours leave in the narrowest form that loses nothing of their target's format.

use super::{ColorFormat, Launch, Outputs, export_all, lane_index, mask};
use rdnac_nir::format::{Encoding, Format};
use rdnac_nir::op::index::slot;
use rdnac_nir::pipeline::Graphics;
use rdnac_nir::{Builder, Instr, Op, Src};

const DEPTH_TARGET: u32 = 8;
/// Two targets.
pub const DUAL_SOURCE_TARGET: u32 = 21;

type Channels = [Src; 4];

/// `components` has a bit for each one that is needed.
fn choose_format(format: Option<Format>, blends: bool, components: u8) -> ColorFormat {
    let packed = format.filter(|format| format.widest() <= 16).and_then(|format| match format.encoding {
        Encoding::Uint => Some(ColorFormat::Uint16),
        Encoding::Sint => Some(ColorFormat::Sint16),
        // Half floats are too coarse for these, and the normalized exports cannot be blended.
        Encoding::Unorm if format.widest() == 16 => (!blends).then_some(ColorFormat::Unorm16),
        Encoding::Snorm if format.widest() == 16 => (!blends).then_some(ColorFormat::Snorm16),
        _ => Some(ColorFormat::Float16),
    });
    packed.unwrap_or(match (format.map_or(0b0001, Format::mask) | components) & 0b1110 {
        0b0000 => ColorFormat::R32,
        0b0010 => ColorFormat::Rg32,
        0b1000 => ColorFormat::Ra32,
        _ => ColorFormat::Rgba32,
    })
}

/// One component as 16 bits, in the low half. Integers saturate to the target's `bits`.
fn narrow(b: &mut Builder, x: Src, format: ColorFormat, bits: u8) -> Src {
    let bits = if bits == 0 { 16 } else { bits };
    let scaled = |b: &mut Builder, x: Src, scale: f64, convert: Op| {
        let x = b.alu_float(Op::Fmul, x, scale);
        let x = b.alu(Op::FroundEven, &[x]);
        b.convert(convert, 32, x)
    };
    let signed = match format {
        ColorFormat::Uint16 => return b.alu_imm(Op::Umin, x, (1 << bits) - 1),
        ColorFormat::Unorm16 => {
            let x = b.alu(Op::Fsat, &[x]);
            return scaled(b, x, 65535.0, Op::F2u);
        }
        ColorFormat::Snorm16 => scaled(b, x, 32767.0, Op::F2i),
        _ => x,
    };
    let highest = (1i32 << (bits - 1)) - 1;
    let lowest = if format == ColorFormat::Snorm16 { -highest } else { -highest - 1 };
    let x = b.alu_imm(Op::Imin, signed, highest as u64);
    let x = b.alu_imm(Op::Imax, x, (lowest as u32).into());
    b.alu_imm(Op::Iand, x, 0xffff)
}

fn convert(b: &mut Builder, color: Channels, format: ColorFormat, bits: [u8; 4]) -> Channels {
    let mut pair = |first: usize| {
        if !color[first].is_some() && !color[first + 1].is_some() {
            return Src::NONE;
        }
        let [low, high] = [first, first + 1].map(|i| color[i].get().unwrap_or_else(|| b.u32(0)));
        if format == ColorFormat::Float16 {
            return b.alu(Op::PackHalfRtz, &[low, high]);
        }
        let (low, high) = (narrow(b, low, format, bits[first]), narrow(b, high, format, bits[first + 1]));
        let high = b.alu_imm(Op::Ishl, high, 16);
        b.ior(low, high)
    };
    match format {
        ColorFormat::None | ColorFormat::R32 | ColorFormat::Rg32 | ColorFormat::Rgba32 => color,
        ColorFormat::Ra32 => [color[0], color[3], Src::NONE, Src::NONE],
        _ => [pair(0), pair(2), Src::NONE, Src::NONE],
    }
}

/// Of each two lanes, the first export holds both sources of the even pixel, and the second those of the odd one.
fn interleave_sources(b: &mut Builder, mut sources: [Channels; 2]) -> [Channels; 2] {
    const SWAP_PAIRS: u32 = 0b10_11_00_01;
    let lane = lane_index(b, None);
    let parity = b.alu_imm(Op::Iand, lane, 1);
    let is_even = b.alu_imm(Op::Ieq, parity, 0);
    let used = mask(&sources[0]) | mask(&sources[1]);
    for channel in (0..4).filter(|channel| used >> channel & 1 != 0) {
        let [first, second] = sources.map(|source| source[channel].get().unwrap_or_else(|| b.u32(0)));
        let given = b.bcsel(is_even, second, first);
        let taken = b.emit(Instr::new(Op::QuadSwizzle, 32, 1).with_imm([SWAP_PAIRS]), &[given]);
        sources[0][channel] = b.bcsel(is_even, first, taken);
        sources[1][channel] = b.bcsel(is_even, taken, second);
    }
    sources
}

pub fn export(b: &mut Builder, outputs: &Outputs, graphics: Option<&Graphics>, launch: &mut Launch) {
    let scalar = |slot: u32| outputs[slot as usize][0];
    let mut depth = [scalar(slot::DEPTH), scalar(slot::STENCIL), scalar(slot::SAMPLE_MASK), Src::NONE];
    // When there is a depth export, coverage takes its alpha from there.
    if mask(&depth) != 0 && graphics.is_some_and(|graphics| graphics.alpha_to_coverage) {
        depth[3] = outputs[0][3];
    }
    // Whatever can change coverage goes first.
    let mut exports = vec![(DEPTH_TARGET, depth)];

    let mut color = |b: &mut Builder, target: usize, location: usize, color: Channels| {
        let (mut format, mut bits) = (ColorFormat::Rgba32, [32; 4]);
        if let Some((graphics, targets)) =
            graphics.and_then(|graphics| Some((graphics, graphics.color_targets.as_ref()?)))
        {
            let state = targets.get(location).copied().unwrap_or_default();
            let stored = Format::from_vulkan(state.format);
            // Either source's alpha can be a factor.
            let components = if graphics.dual_source { 0b1111 } else { graphics.color_components(location as u32) };
            (format, bits) =
                (choose_format(stored, state.blends, components), stored.map_or(bits, |stored| stored.bits));
        }
        (launch.color_formats[target], launch.color_components[target]) = (format, mask(&color));
        convert(b, color, format, bits)
    };
    let second = outputs[slot::SECOND_COLOR as usize];
    if graphics.is_some_and(|graphics| graphics.dual_source && graphics.color_components(0) != 0) {
        let sources = [color(b, 0, 0, outputs[0]), color(b, 1, 0, second)];
        exports.extend((DUAL_SOURCE_TARGET..).zip(interleave_sources(b, sources)));
    } else {
        let written = (0..DEPTH_TARGET as usize).filter(|&target| mask(&outputs[target]) != 0);
        exports.extend(written.map(|target| (target as u32, color(b, target, target, outputs[target]))));
    }

    exports.retain(|(_, channels)| mask(channels) != 0);
    // Without any export format the hardware skips exports, but only an export can tell it of a discard.
    if exports.is_empty() && launch.discards {
        exports.push((0, [Src::NONE; 4]));
    }
    export_all(b, &exports, launch);
}
