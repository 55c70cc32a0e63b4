//! A fragment shader's exports.

use super::{Launch, Outputs, export_all};
use rdnac_nir::op::index::slot;
use rdnac_nir::{Builder, Src};

const COLOR_TARGETS: u32 = 8;
const DEPTH_TARGET: u32 = 8;

pub fn export(b: &mut Builder, outputs: &Outputs, launch: &mut Launch) {
    let scalar = |slot: u32| outputs[slot as usize][0];
    // Whatever can change coverage goes first.
    let depth = (DEPTH_TARGET, [scalar(slot::DEPTH), scalar(slot::STENCIL), scalar(slot::SAMPLE_MASK), Src::NONE]);
    let colors = (0..COLOR_TARGETS).map(|target| (target, outputs[target as usize]));
    let mut exports: Vec<_> =
        std::iter::once(depth).chain(colors).filter(|(_, channels)| channels.iter().any(|src| src.is_some())).collect();
    if exports.is_empty() {
        exports.push((0, [Src::NONE; 4]));
    }
    export_all(b, &exports, launch);
}
