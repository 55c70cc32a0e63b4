//! Shaders that are compiled against a pipeline's state, run on the emulator.

use rdnac::{Binary, Compiler, Error, Module, Options, Request, Statistic};
use rdnac_amber::toolchain::{Language, ShaderStage, build};
use rdnac_amber::{Component, Encoding};
use rdnac_backend_rdna::abi::ColorFormat;
use rdnac_emulator::graphics::{Fragment, Pixel, Primitive, Quad, Vertex, VertexId, run_fragments, run_vertices};
use rdnac_harness::Resources;
use rdnac_nir::op::index::slot;
use rdnac_nir::pipeline::{Binding, ColorTarget, DescriptorType, Graphics, InputRate, Topology, VertexAttribute};

const RGBA8_UNORM: u32 = 37;
const R32_FLOAT: u32 = 100;
const RGBA32_FLOAT: u32 = 109;

fn spirv(stage: ShaderStage, source: &str) -> Vec<u32> {
    let source = format!("#version 450\n#extension GL_EXT_multiview: enable\n{source}");
    build(source.as_bytes(), Language::Glsl(stage), None).unwrap_or_else(|error| panic!("{error}"))
}

fn with(graphics: &Graphics) -> Request<'static> {
    Request { graphics: Some(graphics.clone()), ..Request::default() }
}

fn compiler() -> Compiler {
    Compiler::new(Options::default()).expect("the default options are valid")
}

fn compile(words: &[u32], request: Request) -> Result<Binary, Error> {
    let module = Module::parse(words)?;
    Ok(compiler().compile(&module, &module.entry_points[0], request)?.binary)
}

fn link(vertex: &str, fragment: Option<&str>, graphics: &Graphics) -> (Binary, Option<Binary>) {
    let words = (spirv(ShaderStage::Vertex, vertex), fragment.map(|source| spirv(ShaderStage::Fragment, source)));
    let parse = |words| Module::parse(words).expect("it parses");
    let (vertex, fragment) = (parse(&words.0), words.1.as_deref().map(parse));
    let fragment = fragment.as_ref().map(|module| (module, &module.entry_points[0], with(graphics)));
    let (vertex, fragment) =
        compiler().compile_linked((&vertex, &vertex.entry_points[0], with(graphics)), fragment).expect("they link");
    (vertex.binary, fragment.map(|compiled| compiled.binary))
}

/// Runs one triangle's corners, each with its number as both vertex and instance.
fn shade_vertices(binary: &Binary, mut resources: Resources, buffer: &[u8], stride: u32, ids: [u32; 3]) -> Vec<Vertex> {
    let address = resources.memory.allocate("the vertices", buffer.to_vec());
    resources.bind_vertex_buffers([(address, stride)]);
    let (shader, ids) = (resources.load_vertex_shader(binary), ids.map(|id| VertexId { vertex: id, instance: id }));
    run_vertices(&shader, &mut resources.memory, &ids, &[(0, [0, 1, 2])])
        .unwrap_or_else(|fault| panic!("{fault}"))
        .vertices
}

/// Runs a quad whose flat input 0 is `input`.
fn shade_quad(binary: &Binary, input: [u32; 4], coverage: [u16; 4]) -> [Option<Fragment>; 4] {
    let mut resources = nothing();
    let shader = resources.load_fragment_shader(binary);
    let primitive = Primitive { attributes: vec![input.map(|word| Some([word, 0, 0]))], ..Primitive::default() };
    let quad = Quad { pixels: coverage.map(|coverage| Pixel { coverage, ..Pixel::default() }), ..Quad::default() };
    run_fragments(&shader, &mut resources.memory, &[primitive], &[quad]).unwrap_or_else(|fault| panic!("{fault}"))[0]
}

fn nothing() -> Resources {
    Resources::new([1; 3], &[])
}

fn floats<const N: usize>(values: [f32; N]) -> [Option<u32>; N] {
    values.map(|x| Some(x.to_bits()))
}

/// Vulkan's formats with 8- to 32-bit components, with Amber's description of their bits.
fn formats() -> Vec<(u32, rdnac_amber::Format)> {
    let runs = [
        ("R8 R8G8 R8G8B8 B8G8R8 R8G8B8A8 B8G8R8A8", "UNORM SNORM USCALED SSCALED UINT SINT SRGB", ""),
        ("A8B8G8R8", "UNORM SNORM USCALED SSCALED UINT SINT SRGB", "_PACK32"),
        ("A2R10G10B10 A2B10G10R10", "UNORM SNORM USCALED SSCALED UINT SINT", "_PACK32"),
        ("R16 R16G16 R16G16B16 R16G16B16A16", "UNORM SNORM USCALED SSCALED UINT SINT SFLOAT", ""),
        ("R32 R32G32 R32G32B32 R32G32B32A32", "UINT SINT SFLOAT", ""),
    ];
    let names = runs.into_iter().flat_map(|(shapes, encodings, suffix)| {
        itertools::iproduct!(shapes.split(' '), encodings.split(' '))
            .map(move |(shape, encoding)| format!("{shape}_{encoding}{suffix}"))
    });
    (9..)
        .zip(names)
        .chain([(122, "B10G11R11_UFLOAT_PACK32".into())])
        .map(|(number, name)| (number, rdnac_amber::Format::from_name(&name).expect("Amber knows it")))
        .collect()
}

/// Which of [`VECTORS`] a shader declares for a format.
fn vector_type(format: &rdnac_amber::Format) -> usize {
    match format.channels[0].encoding {
        Encoding::Uint => 1,
        Encoding::Sint => 2,
        _ => 0,
    }
}

const VECTORS: [&str; 3] = ["vec4", "uvec4", "ivec4"];
const COMPONENTS: [Component; 4] = [Component::R, Component::G, Component::B, Component::A];

fn number(word: Option<u32>, vector_type: usize) -> f64 {
    let word = word.expect("the component has a value");
    [f32::from_bits(word).into(), word.into(), (word as i32).into()][vector_type]
}

fn decode(format: &rdnac_amber::Format, texel: &[u8], component: Component) -> f64 {
    let channel = format.channels.iter().find(|channel| channel.component == component);
    channel.map_or(f64::from(component == Component::A), |channel| channel.value(texel))
}

#[test]
fn every_vertex_format_is_fetched_at_every_alignment() {
    let shaders = ["xyzw", "zzzz"].map(|swizzle| {
        VECTORS.map(|vector| {
            let interface = format!("layout(location = 0) in {vector} a; layout(location = 0) out {vector} b;");
            spirv(ShaderStage::Vertex, &format!("{interface} void main() {{ b = a.{swizzle}; }}"))
        })
    });
    // Every float has a clear bit in its exponent.
    let buffer: Vec<u8> = (0..96u32).map(|i| (i * 157 + 41) as u8 & !0x48).collect();
    for (vulkan, format) in formats().iter().filter(|(_, format)| format.channels[0].encoding != Encoding::Srgb) {
        let bits = format.channels[0].bits;
        let least = if bits % 8 == 0 { bits / 8 } else { 4 };
        for (offset, only_blue) in [(least, false), (8, false), (8, true)] {
            let attribute = VertexAttribute { format: *vulkan, offset, stride: 24, ..Default::default() };
            let aligning = VertexAttribute { format: R32_FLOAT, stride: 24, ..Default::default() };
            let graphics =
                Graphics { vertex_attributes: Some([(0, attribute), (1, aligning)].into()), ..Default::default() };
            let binary =
                compile(&shaders[usize::from(only_blue)][vector_type(format)], with(&graphics)).expect("it compiles");
            for (i, vertex) in shade_vertices(&binary, nothing(), &buffer, 24, [0, 1, 2]).iter().enumerate() {
                let texel = &buffer[24 * i + offset as usize..];
                for (component, word) in COMPONENTS.into_iter().zip(vertex.parameters[0]) {
                    let expected = decode(format, texel, if only_blue { Component::B } else { component });
                    let (found, name) = (number(word, vector_type(format)), &format.name);
                    assert!(
                        (found - expected).abs() <= 1e-7 * expected.abs(),
                        "{name} {component:?}: {found}, not {expected}"
                    );
                }
            }
        }
    }
}

const PASS_POSITION: &str = "layout(location = 0) in vec4 a; void main() { gl_Position = a; }";

fn one_attribute(format: u32, rate: InputRate) -> Graphics {
    let attribute = VertexAttribute { format, rate, ..Default::default() };
    Graphics { vertex_attributes: Some([(0, attribute)].into()), ..Default::default() }
}

#[test]
fn instances_step_by_their_divisor() {
    let buffer: Vec<u8> = (0..10).flat_map(|i| (i as f32).to_le_bytes()).collect();
    for (divisor, expected) in [(0, [0.0; 3]), (1, [2.0, 3.0, 9.0]), (3, [0.0, 1.0, 3.0])] {
        let (binary, _) = link(PASS_POSITION, None, &one_attribute(R32_FLOAT, InputRate::Instance { divisor }));
        for (vertex, x) in shade_vertices(&binary, nothing(), &buffer, 4, [2, 3, 9]).iter().zip(expected) {
            assert_eq!(vertex.positions[0], floats([x, 0.0, 0.0, 1.0]), "divisor {divisor}");
        }
    }
}

#[test]
fn a_format_that_cannot_be_fetched_is_named() {
    let words = spirv(ShaderStage::Vertex, PASS_POSITION);
    for format in [0, 4, 43, 112, 126, 1_000_470_001, u32::MAX] {
        let error = compile(&words, with(&one_attribute(format, InputRate::Vertex))).err().expect("it is refused");
        assert!(error.is_unsupported() && error.to_string().contains(&format!("VkFormat {format}")), "{error}");
    }
}

fn one_target(format: u32, write_mask: u8) -> Graphics {
    Graphics {
        color_targets: Some(vec![ColorTarget { format, write_mask, ..Default::default() }]),
        ..Default::default()
    }
}

fn pass_color(vector: &str) -> Vec<u32> {
    let interface = format!("layout(location = 0) flat in {vector} a; layout(location = 0) out {vector} b;");
    spirv(ShaderStage::Fragment, &format!("{interface} void main() {{ b = a; }}"))
}

#[test]
fn every_colour_format_gets_its_components_precisely_enough() {
    let shaders = VECTORS.map(pass_color);
    let inputs = [
        [0.3f32, -0.7, 1.5, 0.9].map(f32::to_bits),
        [7, 70_000, 300, 5],
        [-7, 70_000, -40_000, -3].map(|x: i32| x as u32),
    ];
    for (vulkan, format) in formats() {
        let kind = vector_type(&format);
        let binary = compile(&shaders[kind], with(&one_target(vulkan, 0b1111))).expect("it compiles");
        let color = shade_quad(&binary, inputs[kind], [1; 4])[0].expect("it is drawn").colors[0];
        for channel in &format.channels {
            let i = COMPONENTS.iter().position(|&component| component == channel.component).expect("it is a colour");
            let (input, steps) = (number(Some(inputs[kind][i]), kind), 2f64.powi(channel.bits as i32));
            let (range, tolerance) = match channel.encoding {
                Encoding::Uint => (0.0..steps - 1.0, 0.0),
                Encoding::Sint => (-steps / 2.0..steps / 2.0 - 1.0, 0.0),
                Encoding::Unorm | Encoding::Srgb => (0.0..1.0, 0.501 / (steps - 1.0)),
                Encoding::Snorm => (-1.0..1.0, 1.001 / (steps - 2.0)),
                Encoding::Float if format.packed => (0.0..2.0, 0.001),
                _ => (-2.0..2.0, if channel.bits == 32 { 0.0 } else { 0.001 }),
            };
            let clamp = |x: f64| x.clamp(range.start, range.end);
            // The target clamps floats itself, but wraps integers.
            let found = if kind == 0 { clamp(number(color[i], kind)) } else { number(color[i], kind) };
            assert!((found - clamp(input)).abs() <= tolerance, "{} {i}: {found}, not {input}", format.name);
        }
    }
}

#[test]
fn blending_and_write_masks_decide_what_is_exported() {
    use ColorFormat::*;
    let (words, r16_unorm) = (pass_color("vec4"), 70);
    for (format, write_mask, blends, blends_source_alpha, expected) in [
        (RGBA8_UNORM, 0b0110, false, false, (Float16, 0b0110)),
        (RGBA8_UNORM, 0b0001, true, true, (Float16, 0b1001)),
        (RGBA8_UNORM, 0, true, true, (None, 0)),
        (0, 0b1111, false, false, (None, 0)),
        (R32_FLOAT, 0b1111, true, false, (R32, 0b0001)),
        (R32_FLOAT, 0b1111, true, true, (Ra32, 0b1001)),
        (r16_unorm, 0b1111, false, false, (Unorm16, 0b0001)),
        (r16_unorm, 0b1111, true, false, (R32, 0b0001)),
    ] {
        let target = ColorTarget { format, write_mask, blends, blends_source_alpha };
        let graphics = Graphics { color_targets: Some(vec![target]), ..Default::default() };
        let binary = compile(&words, with(&graphics)).expect("it compiles");
        assert_eq!((binary.launch.color_formats[0], binary.launch.color_components[0]), expected, "{target:?}");
        let color = shade_quad(&binary, [1f32.to_bits(); 4], [1; 4])[0].expect("it is drawn").colors[0];
        assert!((0..4).all(|i| expected.1 >> i & 1 == 0 || color[i] == Some(1f32.to_bits())), "{target:?}: {color:?}");
    }
}

#[test]
fn each_pixel_gets_both_its_sources_whatever_its_neighbour_does() {
    for (format, rest) in
        itertools::iproduct!([RGBA8_UNORM, RGBA32_FLOAT], ["", "gl_FragDepth = gl_FragCoord.y;", "if (x > 1) discard;"])
    {
        let source = format!(
            "layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
            void main() {{ float x = gl_FragCoord.x; {rest} first = vec4(x, 2, 3, 4); second = vec4(5, 6, -x, 8); }}"
        );
        let graphics = Graphics { dual_source: true, ..one_target(format, 0b1111) };
        let binary = compile(&spirv(ShaderStage::Fragment, &source), with(&graphics)).expect("it compiles");
        for coverage in [[1; 4], [1, 0, 0, 1]] {
            for (corner, pixel) in shade_quad(&binary, [0; 4], coverage).into_iter().enumerate() {
                let x = (corner % 2) as f32 + 0.5;
                let is_drawn = coverage[corner] != 0 && !(rest.contains("discard") && x > 1.0);
                let expected = is_drawn.then_some([floats([x, 2.0, 3.0, 4.0]), floats([5.0, 6.0, -x, 8.0])]);
                assert_eq!(pixel.map(|pixel| [pixel.colors[0], pixel.colors[1]]), expected, "{rest}");
            }
        }
    }
}

#[test]
fn a_masked_colour_frees_varyings_and_attributes() {
    let vertex = "layout(location = 0) in vec4 a[4]; layout(location = 0) out vec4 v[4];
        void main() { gl_Position = a[0]; v[0] = a[1]; v[1] = a[2]; v[2] = a[1].wzyx; v[3] = vec4(0, a[3].yzw); }";
    let fragment = "layout(location = 0) in vec4 v[4]; layout(location = 0) out vec4 color;
        void main() { color = vec4(v[0].x + v[2].w + (v[3].x > 0 ? v[3].y : 1), v[1].yzw); }";
    let (vertex, fragment) = link(vertex, Some(fragment), &one_target(RGBA8_UNORM, 0b0001));
    assert_eq!((vertex.launch.vertex_inputs, vertex.launch.parameters), (vec![0, 1], vec![0]));
    assert_eq!(fragment.expect("there is one").statistics[Statistic::Inputs], 1);
}

#[test]
fn built_ins_are_passed_on_only_if_they_are_read() {
    let vertex = "void main() { gl_Position = vec4(1); gl_ClipDistance[0] = gl_VertexIndex; gl_PointSize = 3; }";
    for (read, topology, parameters) in [
        ("1", Topology::Triangles, vec![]),
        ("gl_ClipDistance[0]", Topology::Points, vec![slot::CLIP_DISTANCE]),
        ("gl_PrimitiveID", Topology::Lines, vec![slot::PRIMITIVE_ID]),
    ] {
        let fragment = format!("layout(location = 0) out float color; void main() {{ color = {read}; }}");
        let (binary, _) = link(vertex, Some(&fragment), &Graphics { topology, ..Default::default() });
        assert_eq!(binary.launch.parameters, parameters);
        assert_eq!(binary.launch.exports_point_size_vector, topology == Topology::Points);
        let positions = shade_vertices(&binary, nothing(), &[0], 0, [0, 1, 2])[2].positions;
        let expected = if topology == Topology::Points { floats([3.0, 2.0]) } else { [Some(2f32.to_bits()), None] };
        assert_eq!([positions[1][0], positions[2][0]], expected);
    }
}

#[test]
fn a_view_is_drawn_to_its_layer() {
    let graphics = Graphics { view_mask: 0b100, ..Default::default() };
    let (binary, _) = link("void main() { gl_Position = vec4(gl_ViewIndex); }", None, &graphics);
    let positions = shade_vertices(&binary, nothing(), &[0], 0, [0, 1, 2])[0].positions;
    assert_eq!((positions[0], positions[1][2]), (floats([2.0; 4]), Some(2)));
}

#[test]
fn stores_finish_before_a_position_without_parameters() {
    let source =
        "layout(binding = 0) buffer B { int x[]; }; void main() { x[gl_VertexIndex] = 1; gl_Position = vec4(1); }";
    let (mut resources, (binary, _)) = (nothing(), link(source, None, &Graphics::default()));
    resources.bind_buffer(0, 0, vec![0; 12]);
    // The emulator faults on an export that does not wait.
    assert_eq!(shade_vertices(&binary, resources, &[0], 0, [0, 1, 2])[0].positions[0], floats([1.0; 4]));
}

#[test]
fn dynamic_buffers_and_inline_blocks_are_found() {
    use DescriptorType::*;
    let source = "layout(binding = 0) uniform A { uint a; };
        layout(binding = 1) uniform B { uvec4 b[2]; };
        layout(binding = 2) uniform C { uint c; };
        layout(set = 1, binding = 0) buffer D { uint d; } results[2];
        void main() { results[1].d = a + b[c].y + b[0].z; }";
    let bindings = [
        ((0, 0), UniformBufferDynamic, 1),
        ((0, 1), InlineUniformBlock, 36),
        ((0, 2), UniformBuffer, 1),
        ((1, 0), StorageBufferDynamic, 2),
    ];
    let layout = bindings.map(|(at, kind, count)| (at, Binding::new(kind, count))).into();
    let request = Request { layout: Some(layout), ..Request::default() };
    let binary = compile(&spirv(ShaderStage::Compute, source), request).expect("it compiles");
    assert_eq!(Vec::from_iter(binary.launch.bindings.iter().map(|binding| binding.offset)), [0, 0, 48, 16]);

    let mut resources = nothing();
    resources.inline_blocks.insert((0, 1), vec![0, 0, 20, 0, 0, 300, 0, 0]);
    let buffers = [(0, 0, 4000u32), (0, 2, 1), (1, 0, 0), (1, 0, 0)];
    let [.., result] =
        buffers.map(|(set, binding, word)| resources.bind_buffer(set, binding, word.to_le_bytes().into()));
    resources.dispatch(&binary).unwrap_or_else(|fault| panic!("{fault}"));
    assert_eq!(resources.memory.read_number(result, 4).ok(), Some(4320));
}

#[test]
fn stages_in_the_wrong_order_are_refused() {
    let words = pass_color("vec4");
    let module = Module::parse(&words).expect("it parses");
    let error = compiler().compile_linked((&module, &module.entry_points[0], Request::default()), None).err();
    assert!(error.expect("it is refused").to_string().contains("a fragment shader is in the place of"));
}
