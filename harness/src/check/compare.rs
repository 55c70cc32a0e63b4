//! Compares what two runs wrote.

use super::BuiltShader;
use super::outputs::{COVERAGE, Outputs};
use super::world::Effects;
use crate::Resources;
use rdnac_emulator::{BufferDescriptor, ImageDescriptor, Memory};
use rdnac_nir::Stage;
use rdnac_nir::op::index::slot;
use std::fmt;

/// Under the defaults, two floats agree if they differ by at most this much of the larger, or of 1.
pub const TOLERANCE: f32 = 1e-3;

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Precision {
    Exact,
    Tolerant,
}

impl Precision {
    fn agree(self, a: u32, b: u32) -> bool {
        let (x, y) = (f32::from_bits(a), f32::from_bits(b));
        // Small negative integers look like NaNs, so one of two must be the NaN that arithmetic makes.
        let are_nans = x.is_nan() && y.is_nan() && [a, b].iter().any(|bits| bits << 1 == 0x7fc0_0000 << 1);
        // Small positive integers look like denormals.
        let is_number = |value: f32| value.is_normal() || value == 0.0;
        let are_close = || is_number(x) && is_number(y) && (x - y).abs() <= TOLERANCE * x.abs().max(y.abs()).max(1.0);
        a == b || are_nans || self == Precision::Tolerant && are_close()
    }
}

/// The first word that differs.
#[derive(Debug)]
pub struct Mismatch {
    pub place: Place,
    pub expected: u32,
    /// `None` for an output that has no value.
    pub actual: Option<u32>,
}

#[derive(Debug)]
pub enum Place {
    Memory {
        set: u32,
        binding: u32,
        element: usize,
        byte: usize,
    },
    /// Reached through a device address.
    DeviceMemory {
        byte: usize,
    },
    /// Of one vertex or pixel.
    Output {
        stage: Stage,
        invocation: u32,
        slot: u32,
        component: u32,
    },
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.place {
            Place::Memory { set, binding, element, byte } => {
                write!(f, "set {set}, binding {binding}[{element}], byte {byte}")
            }
            Place::DeviceMemory { byte } => write!(f, "device memory, byte {byte}"),
            Place::Output { stage, invocation, slot, component } => {
                write!(f, "{stage} {invocation}, ")?;
                match slot {
                    ..slot::LOCATIONS => write!(f, "location {slot}, component {component}"),
                    slot::POSITION => write!(f, "position, component {component}"),
                    slot::DEPTH => write!(f, "depth"),
                    COVERAGE => write!(f, "coverage"),
                    _ => write!(f, "built-in slot {slot}, component {component}"),
                }
            }
        }?;
        let show = |word: u32| format!("{word:#010x} ({:?})", f32::from_bits(word));
        write!(f, ": expected {}, actual {}", show(self.expected), self.actual.map_or("undefined".into(), show))
    }
}

/// Looks at every output that `expected` defines, but for the varyings that linking is free to change.
pub(super) fn first_output_mismatch(
    built: &BuiltShader,
    expected: &Outputs,
    actual: &Outputs,
    precision: Precision,
) -> Option<Mismatch> {
    let (stage, is_linked) = (built.shader.info.stage, built.state.consumed_slots.is_some());
    let mismatches = expected.0.iter().filter_map(|(key @ &[invocation, slot, component], &wanted)| {
        let (expected, actual) =
            (wanted.filter(|_| !is_linked || slot >= slot::LOCATIONS)?, actual.0.get(key).copied().flatten());
        let place = Place::Output { stage, invocation, slot, component };
        actual.is_none_or(|found| !precision.agree(expected, found)).then_some(Mismatch { place, expected, actual })
    });
    // A pixel that is wrongly discarded lacks all its outputs, and its coverage says why.
    mismatches.min_by_key(|mismatch| !matches!(mismatch.place, Place::Output { slot: COVERAGE, .. }))
}

/// Looks at every word of every binding, and of device memory, that `expected` defines.
pub(super) fn first_mismatch(
    bound: &Resources,
    expected: &Effects,
    actual: &Memory,
    precision: Precision,
) -> Option<Mismatch> {
    let in_region = |start: u64, place: &dyn Fn(usize) -> Place| {
        let [ours, theirs] = [&expected.memory, actual].map(|memory| memory.rest_of_region(start).unwrap_or_default());
        if ours == theirs {
            return None;
        }
        let [ours, theirs] =
            [ours, theirs].map(|bytes| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        ours.zip(theirs).zip((0..).step_by(4)).find_map(|((wanted, found), byte)| {
            let differs = !precision.agree(wanted, found) && !expected.undefined.contains(&(start + byte as u64));
            differs.then(|| Mismatch { place: place(byte), expected: wanted, actual: Some(found) })
        })
    };
    let mut elements = bound
        .descriptors
        .iter()
        .flat_map(|(&key, elements)| elements.iter().enumerate().map(move |element| (key, element)));
    let in_binding = elements.find_map(|((set, binding), (element, descriptor))| {
        let words = &descriptor.resource;
        let is_image = words[3] >> 31 != 0;
        let start = if is_image {
            ImageDescriptor::parse(words).address
        } else {
            BufferDescriptor::parse(words.first_chunk()?).address
        };
        in_region(start, &|byte| Place::Memory { set, binding, element, byte })
    });
    in_binding.or_else(|| in_region(bound.device_memory?, &|byte| Place::DeviceMemory { byte }))
}

#[cfg(test)]
mod tests {
    use super::Precision::*;

    #[test]
    fn integers_are_never_taken_for_close_floats() {
        assert!(!Tolerant.agree(0, 5));
        assert!(!Tolerant.agree(-1i32 as u32, -2i32 as u32));
    }

    #[test]
    fn floats_agree_within_the_tolerance() {
        assert!(Exact.agree(0x7fc0_0000, 0xffc0_1234));
        assert!(!Exact.agree(0, 0x8000_0000));
        assert!(Tolerant.agree(1000f32.to_bits(), 1000.5f32.to_bits()));
        assert!(!Tolerant.agree(1000f32.to_bits(), 1002f32.to_bits()));
    }
}
