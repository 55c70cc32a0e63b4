//! What vertex and fragment shaders output, by slot, whether it came from NIR or from the hardware's exports.

use super::batch::Batch;
use super::world::{Code, operand};
use crate::Resources;
use crate::graphics::export_format;
use rdnac_backend_rdna::Binary;
use rdnac_backend_rdna::abi::{ColorFormat, Launch};
use rdnac_emulator::graphics::{Primitive, Vector, run_fragments, run_vertices};
use rdnac_emulator::texture::format::{decode, encode};
use rdnac_emulator::{Fault, Kernel};
use rdnac_nir::format::{Encoding, Format};
use rdnac_nir::interpreter::Call;
use rdnac_nir::op::index::slot;
use rdnac_nir::{Op, Stage};
use std::collections::BTreeMap;

/// Export targets. The colours come first.
const DEPTH_TARGET: u32 = 8;
const POSITION_TARGET: u32 = 12;
const PRIMITIVE_TARGET: u32 = 20;
/// Two targets.
const DUAL_SOURCE_TARGET: u32 = 21;
/// Stands for whether a pixel survives.
pub(super) const COVERAGE: u32 = slot::COUNT;

/// By invocation, slot and component. `None` is undefined.
#[derive(Default)]
pub(super) struct Outputs(pub BTreeMap<[u32; 3], Option<u32>>);

impl Outputs {
    /// Before the shader runs, every covered pixel survives.
    pub fn new(batch: &Batch) -> Outputs {
        let pixels = if let Batch::Quads { quads, .. } = batch { 4 * quads.len() as u32 } else { 0 };
        Outputs((0..pixels).map(|pixel| ([pixel, COVERAGE, 0], Some((!batch.is_helper(pixel)).into()))).collect())
    }

    pub fn get(&self, key: [u32; 3]) -> Option<u32> {
        self.0.get(&key).copied().flatten()
    }

    pub fn discard(&mut self, invocation: u32) {
        self.0.insert([invocation, COVERAGE, 0], Some(0));
    }

    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|(&[_, slot, _], &word)| word.is_none() || slot == COVERAGE && word == Some(0))
    }

    /// A distance leaves twice, for the clipper and for the fragment shader. It has a value only if both agree.
    fn set(&mut self, key: [u32; 3], word: Option<u32>) {
        self.0.entry(key).and_modify(|old| *old = old.filter(|_| *old == word)).or_insert(word);
    }

    fn parameter(&mut self, launch: &Launch, invocation: u32, index: usize, vector: Vector) {
        let slot = launch.parameters[index];
        for (component, word) in (0..).zip(vector).filter(|(_, word)| word.is_some() && slot != slot::PRIMITIVE_ID) {
            self.set([invocation, slot, component], word);
        }
    }

    fn export(&mut self, launch: &Launch, invocation: u32, target: u32, vector: Vector) {
        let first_distances = POSITION_TARGET + 1 + u32::from(launch.exports_point_size_vector);
        for (channel, word) in (0..).zip(vector).filter(|(_, word)| word.is_some()) {
            let mut set = |slot, component, word| self.set([invocation, slot, component], word);
            match target {
                ..DEPTH_TARGET => set(target, channel, word),
                // The fourth channel repeats the first colour's alpha, for alpha to coverage.
                DEPTH_TARGET if channel == 3 => {}
                DEPTH_TARGET => set(slot::DEPTH + channel, 0, word),
                POSITION_TARGET => set(slot::POSITION, channel, word),
                PRIMITIVE_TARGET => {}
                _ if target < first_distances && channel == 0 => set(slot::POINT_SIZE, 0, word),
                _ if target < first_distances && channel == 1 => {
                    set(slot::SHADING_RATE, 0, word.map(|word| (word >> 4 & 1) << 2 | word >> 2 & 1))
                }
                _ if target < first_distances => {
                    set(slot::LAYER, 0, word.map(|word| word & 0xffff));
                    set(slot::VIEWPORT, 0, word.map(|word| word >> 16));
                }
                _ => {
                    let index = 4 * (target - first_distances) + channel;
                    let cull = index.checked_sub(launch.clip_distances);
                    let (first, index) = cull.map_or((slot::CLIP_DISTANCE, index), |cull| (slot::CULL_DISTANCE, cull));
                    set(first + index / 4, index % 4, word);
                }
            }
        }
    }

    /// Runs `store_output`, `export_amd` or `store_buffer_amd`. Says whether the source's value is undefined.
    pub fn store(&mut self, call: &Call, Code { launch, state, .. }: Code) -> bool {
        let [first, second, ..] = call.instr.imm;
        let present = |i, lane| (call.lanes(i) > lane).then(|| operand(call, i, lane)).flatten();
        match call.instr.op {
            Op::Export => {
                // Of two lanes, each dual-source target holds both sources of one.
                let (invocation, target) = match first.checked_sub(DUAL_SOURCE_TARGET) {
                    Some(pixel) => (call.invocation & !1 | pixel, call.invocation & 1),
                    None => (call.invocation, first),
                };
                let format = launch.color_formats.get(target as usize).copied().unwrap_or_default();
                self.export(
                    launch,
                    invocation,
                    target,
                    export_format(format).channels([0, 1, 2, 3].map(|i| present(i, 0))),
                )
            }
            Op::StoreAttribute => {
                self.parameter(launch, call.invocation, first as usize / 16, [0, 1, 2, 3].map(|lane| present(2, lane)))
            }
            // A shader compiled alone draws triangles, and blends one source.
            _ if state.graphics.is_none() && matches!(first, slot::POINT_SIZE | slot::SECOND_COLOR) => {}
            _ => {
                let (slot, mut word) = (if first == slot::SECOND_COLOR { 1 } else { first }, present(0, 0));
                if launch.stage == Stage::Fragment && slot < DEPTH_TARGET {
                    let targets = state.graphics.iter().filter_map(|graphics| graphics.color_targets.as_ref());
                    let stored =
                        targets.flatten().nth(slot as usize).and_then(|target| Format::from_vulkan(target.format));
                    let bits = stored.map_or(0, |format| format.bits[second as usize]);
                    word = word.and_then(|word| as_exported(word, launch.color_formats[slot as usize], bits));
                }
                if launch.stage == Stage::Vertex {
                    word = word.and_then(|word| as_rasterized(slot, word));
                }
                self.set([call.invocation, slot, second], word);
                return present(0, 0).is_none();
            }
        }
        false
    }

    /// Runs machine code of any stage. `adjust` sets the emulator's limits.
    pub fn emulate(
        binary: &Binary,
        batch: &Batch,
        resources: &mut Resources,
        adjust: impl Fn(&mut Kernel),
    ) -> Result<Outputs, Fault> {
        let (launch, mut outputs) = (&binary.launch, Outputs::new(batch));
        match batch {
            Batch::Workgroups => {
                let mut kernel = resources.load(binary);
                adjust(&mut kernel);
                rdnac_emulator::dispatch(&kernel, &mut resources.memory)?;
            }
            Batch::Vertices { ids, .. } => {
                let (mut shader, triangles) =
                    (resources.load_vertex_shader(binary), Vec::from_iter(Batch::triangles()));
                adjust(&mut shader.kernel);
                for (index, vertex) in
                    (0..).zip(run_vertices(&shader, &mut resources.memory, ids, &triangles)?.vertices)
                {
                    (POSITION_TARGET..)
                        .zip(vertex.positions)
                        .for_each(|(n, vector)| outputs.export(launch, index, n, vector));
                    (0..).zip(vertex.parameters).for_each(|(n, vector)| outputs.parameter(launch, index, n, vector));
                }
            }
            Batch::Quads { primitives, quads } => {
                let mut shader = resources.load_fragment_shader(binary);
                adjust(&mut shader.kernel);
                let route = |by_slot: &Primitive| {
                    let attributes = launch.fragment_inputs.iter().map(|input| by_slot.attributes[input.slot as usize]);
                    Primitive { attributes: attributes.collect(), ..*by_slot }
                };
                let primitives: Vec<_> = primitives.iter().map(route).collect();
                let fragments = run_fragments(&shader, &mut resources.memory, &primitives, quads)?;
                for (index, fragment) in (0..).zip(fragments.into_flattened()) {
                    let Some(fragment) = fragment else {
                        outputs.discard(index);
                        continue;
                    };
                    let depth = [fragment.depth, fragment.stencil, fragment.sample_mask, None];
                    let vectors = fragment.colors.into_iter().chain([depth]);
                    (0..).zip(vectors).for_each(|(target, vector)| outputs.export(launch, index, target, vector));
                }
            }
        }
        Ok(outputs)
    }
}

/// What the rasterizer makes of a vertex shader's output, if that is defined.
fn as_rasterized(slot: u32, word: u32) -> Option<u32> {
    match slot {
        slot::LAYER | slot::VIEWPORT => (word <= u16::MAX.into()).then_some(word),
        // No fragment is more than two pixels wide or tall.
        slot::SHADING_RATE => Some(u32::from(word & 0b1100 != 0) << 2 | u32::from(word & 0b11 != 0)),
        _ => Some(word),
    }
}

/// What is left of a colour's component in a 16-bit export. It is undefined if its target has no such value.
fn as_exported(word: u32, format: ColorFormat, target_bits: u8) -> Option<u32> {
    let through = |encoding, bits| decode(encoding, encode(encoding, word, bits), bits);
    let (value, bits) = (f32::from_bits(word), if target_bits == 0 { 16 } else { target_bits.into() });
    match format {
        ColorFormat::Uint16 => (through(Encoding::Uint, bits) == word).then_some(word),
        ColorFormat::Sint16 => (through(Encoding::Sint, bits) == word).then_some(word),
        ColorFormat::Unorm16 | ColorFormat::Snorm16 => {
            let (encoding, scale) =
                if format == ColorFormat::Unorm16 { (Encoding::Unorm, 65535.0) } else { (Encoding::Snorm, 32767.0) };
            // A product that rounds to a tie may go either way.
            (!value.is_nan() && (value * scale).fract().abs() != 0.5).then(|| through(encoding, 16))
        }
        ColorFormat::Float16 => {
            let nearest = encode(Encoding::Float, word, 16);
            let is_beyond = f32::from_bits(decode(Encoding::Float, nearest, 16)).abs() > value.abs();
            // The export rounds toward zero.
            (!value.is_nan()).then(|| decode(Encoding::Float, nearest - u64::from(is_beyond), 16))
        }
        _ => Some(word),
    }
}
