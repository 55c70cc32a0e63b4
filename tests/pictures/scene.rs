//! Pairs real vertex and fragment shaders, and makes up a script that draws with them.

use rdnac::{Compiler, Module, Request};
use rdnac_harness::check::Usage;
use rdnac_nir::op::index::{Dim, Numeric, memory, slot, tex};
use rdnac_nir::pipeline::{DescriptorType, Layout, State};
use rdnac_nir::{Op, Shader, format::Format};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub const SIZE: u32 = 24;
/// How many different fillings of the buffers there are to try.
pub const VARIANTS: u32 = 4;

pub struct Stage {
    pub path: PathBuf,
    spirv: Vec<u8>,
    entry_point: String,
    state: State,
    /// The locations and components that it passes on, or that it takes from the vertex shader.
    varyings: BTreeSet<[u32; 2]>,
    integers: BTreeSet<Word>,
}

/// A set and binding, or `None` for the push constants, and an index.
type Word = (Option<(u32, u32)>, u32);

/// The words at fixed places that a shader takes for integers.
fn integer_words(shader: &Shader) -> BTreeSet<Word> {
    let (usage, mut words) = (Usage::new(shader), BTreeSet::new());
    for (value, instr) in shader.iter().filter(|(_, it)| matches!(it.op, Op::LoadUbo | Op::LoadPushConstant)) {
        let handle = shader.src(value, memory::RESOURCE).get().map(|handle| shader[handle.value()].imm);
        let offset = shader.as_u32(shader.src(value, memory::OFFSET)).map(|offset| offset + instr.base());
        for lane in (0..instr.lanes()).filter(|&lane| usage.is_integer(value, lane)) {
            words.extend(offset.map(|offset| (handle.map(|imm| (imm[0], imm[1])), offset / 4 + lane as u32)));
        }
    }
    words
}

/// A scene has only plain 2D images and a triangle, its picture is normalized, and lavapipe has no extension enabled.
fn fits_a_script(shader: &Shader) -> bool {
    let is_fragment = shader.info.stage == rdnac_nir::Stage::Fragment;
    shader.iter().all(|(value, instr)| match instr.op {
        op if (Op::Tex..=Op::ImageSamples).contains(&op) => {
            instr.imm[..2] == [Dim::D2 as u32, 0]
                && !shader.src(value, tex::COMPARE).is_some()
                && instr.lanes() <= tex::RESIDENCY
        }
        Op::StoreOutput if is_fragment => instr.imm[2] == Numeric::Float as u32,
        Op::LoadInterpolatedInput => instr.imm[0] != slot::POINT_COORD,
        Op::StoreSsbo | Op::SsboAtomic | Op::VertexWeights | Op::LoadInputVertex | Op::ShadingRate => false,
        _ => true,
    })
}

fn binding_kind(kind: DescriptorType) -> Option<&'static str> {
    Some(match kind {
        DescriptorType::UniformBuffer => "BUFFER data AS uniform",
        DescriptorType::StorageBuffer => "BUFFER data AS storage",
        DescriptorType::CombinedImageSampler => "BUFFER image AS combined_image_sampler SAMPLER linear",
        DescriptorType::SampledImage => "BUFFER image AS sampled_image",
        DescriptorType::Sampler => "SAMPLER linear",
        _ => return None,
    })
}

/// A plain derivative may be coarse, as ours is, or fine, as lavapipe's is.
fn make_derivatives_fine(words: &mut [u32]) {
    const PLAIN: std::ops::Range<u32> = 207..210;
    let mut at = 5;
    while let Some(first) = words.get_mut(at) {
        at += (*first as usize >> 16).max(1);
        if PLAIN.contains(&(*first & 0xffff)) {
            *first += PLAIN.len() as u32;
        }
    }
}

impl Stage {
    /// `None` if the shader needs more than a script here provides.
    pub fn read(compiler: &Compiler, path: &Path) -> Option<Stage> {
        let mut words = rdnac::words_from_bytes(&std::fs::read(path).expect("the file is readable")).ok()?;
        make_derivatives_fine(&mut words);
        let spirv = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (module, mut lowered) = (Module::parse(&words).ok()?, None);
        let mut observe = |pass, shader: Option<&Shader>, _| {
            if pass == "lower_non_uniform" {
                lowered = shader.cloned();
            }
        };
        let entry = module.entry_points.first()?;
        let request = Request { observer: Some(&mut observe), ..Request::default() };
        let state = compiler.compile(&module, entry, request).ok()?.state;
        let shader = lowered.filter(fits_a_script)?;
        let is_varying = |op| match shader.info.stage {
            rdnac_nir::Stage::Vertex => op == Op::StoreOutput,
            _ => matches!(op, Op::LoadInput | Op::LoadInterpolatedInput),
        };
        let accesses = shader.iter().filter(|(_, instr)| is_varying(instr.op) && instr.imm[0] < slot::LOCATIONS);
        let varyings = accesses.map(|(_, instr)| [instr.imm[0], instr.imm[1]]).collect();
        let is_bindable =
            state.layout.values().all(|binding| binding.count == 1 && binding_kind(binding.kind).is_some());
        is_bindable.then(|| Stage {
            path: path.into(),
            spirv,
            entry_point: entry.name.clone(),
            state,
            varyings,
            integers: integer_words(&shader),
        })
    }

    pub fn feeds(&self, fragment: &Stage) -> bool {
        let agrees = |(key, binding)| fragment.state.layout.get(key).is_none_or(|other| other == binding);
        fragment.varyings.is_subset(&self.varyings) && self.state.layout.iter().all(agrees)
    }
}

fn list<T: ToString>(values: impl Iterator<Item = T>) -> String {
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

/// From 0 to 1, evenly spread.
fn noise(n: u32) -> f32 {
    (f64::from(n * n + n) * 0.618_033_988_75).fract() as f32
}

pub fn script(vertex: &Stage, fragment: &Stage, variant: u32) -> String {
    let (mut text, mut pipeline) = (String::from("#!amber\n"), String::new());
    for (kind, stage) in [("vertex", vertex), ("fragment", fragment)] {
        let hex = list(stage.spirv.iter().map(|byte| format!("{byte:02x}")));
        text += &format!("SHADER {kind} {kind}_shader SPIRV-HEX\n{hex}\nEND\n");
        pipeline += &format!("ATTACH {kind}_shader ENTRY_POINT {}\n", stage.entry_point);
    }

    // Nearly identity matrices. The variant says where they start, since a block may begin with vectors. Integers are
    // 0, because a float's bits would make an index, a level or a switch undefined.
    let buffer = |name: &str, place, count| {
        let word = |i: u32| match [vertex, fragment].iter().any(|stage| stage.integers.contains(&(place, i))) {
            true => 0.0,
            false => f32::from(((i + 16 - 4 * variant) % 16).is_multiple_of(5)) * 0.9 + 0.02 + 0.06 * noise(i),
        };
        format!("BUFFER {name} DATA_TYPE float DATA {} END\n", list((0..count).map(word)))
    };
    text += &buffer("constants", None, 32);
    // Lavapipe filters bytes with 8-bit weights, which is too coarse for a shader that takes a texel's derivative.
    // With an odd size, no pixel of a full-screen pass falls exactly between two texels.
    let texels = list((0..4 * 7 * 7).map(|i| format!("{:.4}", 0.25 + 0.75 * noise(i))));
    text += &format!("IMAGE image FORMAT R32G32B32A32_SFLOAT DIM_2D WIDTH 7 HEIGHT 7 DATA {texels} END\n");
    text += "SAMPLER linear MAG_FILTER linear MIN_FILTER linear\nBUFFER picture FORMAT R8G8B8A8_UNORM\n";
    let layout: Layout =
        vertex.state.layout.iter().chain(&fragment.state.layout).map(|(&key, &binding)| (key, binding)).collect();
    for ((set, number), binding) in layout {
        let (kind, name) =
            (binding_kind(binding.kind).expect("the stages were filtered"), format!("at_{set}_{number}"));
        if kind.contains("data") {
            text += &buffer(&name, Some((set, number)), 4096);
        }
        let kind = kind.replace("data", &name);
        pipeline += &format!("BIND {kind} DESCRIPTOR_SET {set} BINDING {number}\n");
    }

    let corners = [[-0.83, -0.79], [0.87, -0.61], [-0.23, 0.91]];
    // The attributes are interleaved as a shader that is compiled alone expects.
    let locations = vertex.state.vertex_attributes.keys().last().map_or(1, |last| last + 1);
    let mut words = vec![0; 12 * locations as usize];
    for (&location, attribute) in &vertex.state.vertex_attributes {
        let numeric = Format::from_vulkan(attribute.format).expect("it is a 32-bit format").encoding.numeric();
        for i in 0..12 {
            let value: f32 = match (numeric, location, i % 4) {
                (Numeric::Float, 0, axis @ (0 | 1)) => corners[i as usize / 4][axis as usize],
                (Numeric::Float, _, 3) => 1.0,
                (Numeric::Float, ..) => 0.2 + 0.5 * noise(12 * location + i),
                _ => 0.0,
            };
            words[(4 * (i / 4 * locations + location) + i % 4) as usize] = value.to_bits();
        }
        let (encoding, offset, stride) = (["SFLOAT", "UINT", "SINT"][numeric as usize], 16 * location, 16 * locations);
        let layout = format!("OFFSET {offset} STRIDE {stride} FORMAT R32G32B32A32_{encoding}");
        pipeline += &format!("VERTEX_DATA vertices LOCATION {location} {layout}\n");
    }
    text += &format!("BUFFER vertices DATA_TYPE uint32 DATA {} END\n", list(words.into_iter()));
    pipeline += &format!(
        "BIND BUFFER constants AS push_constant\nBIND BUFFER picture AS color LOCATION 0\nFRAMEBUFFER_SIZE {SIZE} {SIZE}\n"
    );
    text + &format!(
        "PIPELINE graphics scene\n{pipeline}END\nCLEAR scene\nRUN scene DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3\n"
    )
}
