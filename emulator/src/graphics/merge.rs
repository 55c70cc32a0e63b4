//! The stencil and depth tests, and blending. Operations and factors are numbered as Vulkan numbers them.

use super::{Draw, Fragment, Vector};
use crate::fault::Result;
use crate::texture::format::{decode, encode};
use crate::texture::{Texel, compares};
use crate::{FaultKind, ImageDescriptor, Memory};
use rdnac_format::Encoding;

#[derive(Clone, Copy, Debug)]
pub struct ColorTarget {
    /// Drawn to at the view's first level and layer.
    pub image: ImageDescriptor,
    pub blend: Option<Blend>,
    /// A bit for each channel, red lowest.
    pub write_mask: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Blend {
    pub color: Equation,
    pub alpha: Equation,
    pub constant: [f32; 4],
}

/// Two `VkBlendFactor`s and a `VkBlendOp`.
#[derive(Clone, Copy, Debug)]
pub struct Equation {
    pub source: u8,
    pub destination: u8,
    pub operation: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct DepthTest {
    /// Of one float or normalized channel.
    pub image: ImageDescriptor,
    /// A `VkCompareOp`.
    pub compare: u8,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct StencilTest {
    /// Of one unsigned byte.
    pub image: ImageDescriptor,
    /// Front, then back.
    pub faces: [StencilFace; 2],
}

/// A `VkStencilOpState`.
#[derive(Clone, Copy, Debug, Default)]
pub struct StencilFace {
    pub fail: u8,
    pub pass: u8,
    pub depth_fail: u8,
    pub compare: u8,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

fn load(image: &ImageDescriptor, memory: &Memory, [x, y]: [u32; 2]) -> Result<Texel> {
    image.format.load(memory, image.locate([x, y, 0], 0, 0, 0), image.swizzle)
}

fn store(image: &ImageDescriptor, memory: &mut Memory, [x, y]: [u32; 2], texel: Texel) -> Result {
    image.locate([x, y, 0], 0, 0, 0).map_or(Ok(()), |address| image.format.store(memory, address, image.swizzle, texel))
}

impl Blend {
    fn apply(&self, [source, second]: [[f32; 4]; 2], destination: [f32; 4], channel: usize) -> Result<f32> {
        let factor = |factor: u8| {
            // Factors come in pairs, of a value and one minus it.
            let (pair, is_inverted) = if factor < 15 {
                (factor / 2, factor % 2 == 1)
            } else {
                (factor.div_ceil(2), factor.is_multiple_of(2))
            };
            let saturated = if channel == 3 { 1.0 } else { source[3].min(1.0 - destination[3]) };
            let values = [
                0.0,
                source[channel],
                destination[channel],
                source[3],
                destination[3],
                self.constant[channel],
                self.constant[3],
                saturated,
                second[channel],
                second[3],
            ];
            let value = values.get(usize::from(pair)).ok_or(FaultKind::Launch("there is no such blend factor"))?;
            Ok::<f32, FaultKind>(if is_inverted { 1.0 - value } else { *value })
        };
        let equation = if channel == 3 { self.alpha } else { self.color };
        let (new, old) = (source[channel], destination[channel]);
        let (a, b) = (new * factor(equation.source)?, old * factor(equation.destination)?);
        let results = [a + b, a - b, b - a, new.min(old), new.max(old)];
        results.get(usize::from(equation.operation)).copied().ok_or(FaultKind::Unimplemented("advanced blending"))
    }
}

impl ColorTarget {
    /// A channel that was not exported stays as it is.
    fn write(&self, memory: &mut Memory, at: [u32; 2], sources: [Vector; 2]) -> Result {
        let (format, old) = (self.image.format, load(&self.image, memory, at)?);
        let (lowest, highest) = match format.layout() {
            Some((_, Encoding::Unorm | Encoding::Srgb)) => (0.0, 1.0),
            Some((_, Encoding::Snorm)) => (-1.0, 1.0),
            _ => (f32::NEG_INFINITY, f32::INFINITY),
        };
        let floats = sources.map(|source| source.map(|bits| bits.map_or(1.0, f32::from_bits).clamp(lowest, highest)));
        let mut new = old;
        for channel in (0..4).filter(|channel| self.write_mask >> channel & 1 != 0) {
            new[channel] = match (sources[0][channel], self.blend.filter(|_| !format.is_integer())) {
                (None, _) => continue,
                (Some(bits), None) => bits,
                (Some(_), Some(blend)) => blend.apply(floats, old.map(f32::from_bits), channel)?.to_bits(),
            };
        }
        store(&self.image, memory, at, new)
    }
}

impl Draw<'_> {
    /// Runs the stencil and depth tests with their writes, and says whether both passed.
    pub(super) fn test(
        &self,
        memory: &mut Memory,
        at: [u32; 2],
        is_front: bool,
        depth: f32,
        stencil: Option<u32>,
    ) -> Result<bool> {
        let test_depth = |memory: &mut Memory| -> Result<bool> {
            let Some(DepthTest { image, compare, writes }) = &self.depth else { return Ok(true) };
            let (old, mut new) = (load(image, memory, at)?, [depth.to_bits(); 4]);
            // The test sees the depth as the format rounds it.
            if let Some((&[bits, ..], encoding)) = image.format.layout() {
                new[0] = decode(encoding, encode(encoding, new[0], bits.into()), bits.into());
            }
            let passes = compares(*compare, f32::from_bits(new[0]), f32::from_bits(old[0]));
            if passes && *writes {
                store(image, memory, at, new)?;
            }
            Ok(passes)
        };
        let Some(StencilTest { image, faces }) = &self.stencil else { return test_depth(memory) };
        let (face, old) = (faces[usize::from(!is_front)], load(image, memory, at)?[0] as u8);
        let reference = stencil.map_or(face.reference, |exported| exported as u8);
        let (operation, passes) = match compares(face.compare, reference & face.compare_mask, old & face.compare_mask) {
            false => (face.fail, false),
            true if test_depth(memory)? => (face.pass, true),
            true => (face.depth_fail, false),
        };
        let results = [
            old,
            0,
            reference,
            old.saturating_add(1),
            old.saturating_sub(1),
            !old,
            old.wrapping_add(1),
            old.wrapping_sub(1),
        ];
        let new = results[usize::from(operation & 7)] & face.write_mask | old & !face.write_mask;
        store(image, memory, at, [new.into(); 4])?;
        Ok(passes)
    }

    pub(super) fn write_colors(&self, memory: &mut Memory, at: [u32; 2], fragment: &Fragment) -> Result {
        let targets =
            self.colors.iter().zip(fragment.colors).filter_map(|(target, color)| Some((target.as_ref()?, color)));
        targets.into_iter().try_for_each(|(target, color)| target.write(memory, at, [color, fragment.colors[1]]))
    }
}
