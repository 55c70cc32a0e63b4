//! Vertex and fragment shaders in assembly. A line marked `!` is one that a program faults without.

#[allow(dead_code)]
mod common;

use common::{assemble, bytes, words};
use proptest::prelude::*;
use rdnac_emulator::graphics::*;
use rdnac_emulator::texture::descriptor::Filter;
use rdnac_emulator::{
    BufferDescriptor, Counter, FaultKind, Hazard, ImageDescriptor, Kernel, Memory, SamplerDescriptor, TexelFormat, Use,
};
use rdnac_format::Encoding;
use rdnac_isa::{Reg, dim};

fn kernel(source: &str, wave_size: u32, user_sgprs: Vec<u32>, memory: &mut Memory) -> Kernel {
    let mut text = format!("start: {}\ns_endpgm\n", source.replace(';', "\n").replace('!', ""));
    if wave_size == 32 {
        text = text.replace("_b64 exec", "_b32 exec_lo");
    }
    let code = memory.allocate("code", assemble(&text, wave_size, &["start"]).remove(0));
    Kernel { code, wave_size, user_sgprs, ..Kernel::default() }
}

fn without_the_fix(source: &str) -> String {
    source.split([';', '\n']).filter(|line| !line.contains('!')).collect::<Vec<_>>().join(";")
}

fn float_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Fetches a position and a parameter for each vertex, from the buffer that `s[8:11]` describes.
const VERTEX: &str = "
    s_load_b128 s[12:15], s[0:1], 0xa0; s_mov_b64 exec, -1
    v_mbcnt_lo_u32_b32 v2, -1, 0; v_mbcnt_hi_u32_b32 v2, -1, v2
    s_bfe_u32 s2, s3, 0x80008; s_and_b32 s4, s3, 0xff; s_bfe_u32 s6, s3, 0x40018; s_mul_i32 s6, s6, LANES; s_lshl_b32 s5, s5, 9
    v_cmpx_gt_u32 s2, v2
    export prim v0, off, off, off done
    s_wait_expcnt 0; s_mov_b64 exec, -1; v_cmpx_gt_u32 s4, v2; v_add_nc_u32 v2, s6, v2
    buffer_load_b128 v[8:11], v3, s[8:11], null idxen; buffer_load_b96 v[12:14], v3, s[8:11], null idxen offset:16
    s_wait_loadcnt 0
    export pos0 v8, v9, v10, v11 done
    s_wait_kmcnt 0; s_bitset1_b32 s13, 20
    buffer_store_b128 v[12:15], v2, s[12:15], s5 idxen scope:SCOPE_DEV";

fn vertex_shader(source: &str, wave_size: u32, vertices: &[[f32; 7]], memory: &mut Memory) -> VertexShader {
    let address = memory.allocate("vertices", float_bytes(vertices.as_flattened()));
    let buffer = BufferDescriptor {
        stride: 28,
        ..BufferDescriptor::texels(address, vertices.len() as u32, TexelFormat::R32_FLOAT)
    };
    let mut source = source.replace("LANES", &wave_size.to_string());
    if wave_size == 32 {
        source = source.replace("v_mbcnt_hi_u32_b32 v2, -1, v2", "");
    }
    VertexShader { kernel: kernel(&source, wave_size, buffer.words().to_vec(), memory), parameters: 1 }
}

fn shade_vertices(source: &str, wave_size: u32, parameters: u32) -> Result<VertexGroup, FaultKind> {
    let mut memory = Memory::new();
    let data = Vec::from_iter((0..100).map(|n| [0, 1, 2, 3, 4, 5, 6].map(|i| (10 * n + i) as f32)));
    let shader = VertexShader { parameters, ..vertex_shader(source, wave_size, &data, &mut memory) };
    let ids = Vec::from_iter((0..70).map(|n| VertexId { vertex: 99 - n, instance: 0 }));
    run_vertices(&shader, &mut memory, &ids, &[(0, [0, 69, 33]), (1, [5, 4, 3])]).map_err(|fault| fault.kind)
}

#[test]
fn a_group_of_several_waves_exports_positions_and_fills_the_ring() {
    for wave_size in [32, 64] {
        let group = shade_vertices(VERTEX, wave_size, 1).unwrap();
        for (n, vertex) in group.vertices.iter().enumerate() {
            let value = |i: usize| (i < 7).then(|| ((10 * (99 - n) + i) as f32).to_bits());
            assert_eq!(
                (vertex.positions[0], &vertex.parameters[..]),
                ([0, 1, 2, 3].map(value), &[[4, 5, 6, 7].map(value)][..])
            );
        }
        assert_eq!(
            Vec::from_iter(group.primitives.iter().map(|own| own.corners)),
            [Some([0, 69, 33]), Some([5, 4, 3])]
        );
    }
}

#[track_caller]
fn assert_export_fault(kind: FaultKind, words: &str) {
    assert!(matches!(kind, FaultKind::Export(message) if message.contains(words)), "{kind}");
}

#[test]
fn broken_vertex_shaders() {
    let fault = |old, new| shade_vertices(&VERTEX.replacen(old, new, 1), 64, 1).unwrap_err();
    assert_eq!(fault("s_mov_b64 exec, -1", ""), FaultKind::Undefined(Use::Exec));
    assert_eq!(fault("s_wait_expcnt 0", ""), FaultKind::MissingWait { reg: Reg::EXEC, counter: Counter::Export });
    assert_export_fault(fault("off done", "off"), "primitive export must be marked done");
    assert_export_fault(fault("v11 done", "v11"), "without a position");
    assert_export_fault(fault("export prim v0, off, off, off done", ""), "without its primitives");
    assert_export_fault(fault("v_cmpx_gt_u32 s2, v2", ""), "hold a primitive");
    assert_export_fault(fault("v_cmpx_gt_u32 s4", "v_cmpx_gt_u32 s2"), "hold a vertex");
    assert_export_fault(fault("pos0", "pos1"), "in order");
    assert_export_fault(fault("pos0", "mrt0"), "another stage");
    assert!(matches!(fault("s_bitset1_b32 s13, 20", "s_bitset1_b32 s13, 28"), FaultKind::WildAddress { .. }));

    let start = VERTEX.split("export pos0").next().unwrap();
    let stores = format!(
        "{start} buffer_store_b32 v8, v3, s[8:11], null idxen; !s_wait_storecnt 0; export pos0 v8, v9, v10, v11 done"
    );
    shade_vertices(&stores, 64, 0).unwrap();
    assert_export_fault(shade_vertices(&without_the_fix(&stores), 64, 0).unwrap_err(), "stores must be waited for");
}

/// `s[0:7]` is an image of 16 by 16 whose texels hold their level, `s[8:11]` a sampler and `s[12:15]` a buffer.
/// I and J are a quarter of the pixel's position. Of the two primitives, the second has only its last pixel covered.
fn shade_with(source: &str, adjust: impl Fn(&mut FragmentShader)) -> Result<Vec<[Option<Fragment>; 4]>, FaultKind> {
    let mut memory = Memory::new();
    let texels = Vec::from_iter((0..5).flat_map(|level| vec![level as f32; 256 >> (2 * level)]));
    let address = memory.allocate("image", float_bytes(&texels));
    let image = ImageDescriptor { address, ..ImageDescriptor::new(dim::D2, TexelFormat::R32_FLOAT, [16, 16, 1], 5) };
    let sampler = SamplerDescriptor { max_lod: 4.0, mip_filter: Some(Filter::Nearest), ..SamplerDescriptor::default() };
    let buffer = BufferDescriptor::raw(memory.allocate("data", vec![0; 4]), 4);
    let user_sgprs = [&image.words()[..], &sampler.words(), &buffer.words()].concat();
    let mut shader = FragmentShader {
        kernel: kernel(source, 64, user_sgprs, &mut memory),
        pixel_inputs: 2,
        ..FragmentShader::default()
    };
    adjust(&mut shader);

    let primitives = [10f32, 20.0].map(|p0| {
        let attribute =
            [Some([p0, 4.0, 8.0].map(f32::to_bits)), Some([0x4000_0000, 0x4400_0000, 0x4800_0000]), None, None];
        Primitive { attributes: vec![attribute], ..Primitive::default() }
    });
    let quads = [0, 1].map(|primitive| {
        let pixels = [0u8, 1, 2, 3].map(|corner| Pixel {
            coverage: (primitive == 0 || corner == 3).into(),
            perspective: [[corner % 2, corner / 2].map(|at| f32::from(at) / 4.0); 3],
            depth: 0.5,
            w: 2.0,
            ..Pixel::default()
        });
        Quad { primitive, origin: [6, 8], sample: 0, pixels }
    });
    run_fragments(&shader, &mut memory, &primitives, &quads).map_err(|fault| fault.kind)
}

fn shade(source: &str) -> Result<Vec<[Option<Fragment>; 4]>, FaultKind> {
    shade_with(source, |_| {})
}

const EXPORT: &str = "export mrt0 v3, off, off, off done";
const LOAD: &str = "s_mov_b32 m0, s16; ds_param_load v3, attr0.x wait_va_vdst:15 wait_vm_vsrc:1";
const SAMPLE: &str = "s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D; s_wait_samplecnt 0";

/// What the pixels that survive have in `v3`.
#[track_caller]
fn reds(source: &str) -> Vec<f32> {
    let fragments = shade(&format!("{source}; {EXPORT}")).unwrap();
    fragments.iter().flatten().flatten().map(|fragment| f32::from_bits(fragment.colors[0][0].unwrap())).collect()
}

#[track_caller]
fn fault_without_the_fix(source: &str) -> FaultKind {
    reds(source);
    shade(&format!("{}; {EXPORT}", without_the_fix(source))).unwrap_err()
}

#[test]
fn attributes_are_interpolated_for_each_primitive() {
    let smooth =
        format!("{LOAD}; v_interp_p10_f32 v4, v3, v0, v3 wait_exp:0; v_interp_p2_f32 v3, v3, v1, v4 wait_exp:7");
    assert_eq!(reds(&smooth), [10.0, 11.0, 12.0, 13.0, interpolate([20.0, 4.0, 8.0], [0.25; 2])]);
    let flat = format!("{LOAD}; s_wait_expcnt 0; v_mov_b32 v3, v3 quad_perm:[0,0,0,0] fi:1");
    assert_eq!(reds(&flat), [10.0, 10.0, 10.0, 10.0, 20.0]);
    let halves = "v_interp_p10_f16_f32 v4, v3.h, v0, v3.h wait_exp:0; v_interp_p2_f16_f32 v4.h, v3.h, v1, v4 wait_exp:7; v_cvt_f32_f16 v3, v4.h";
    assert_eq!(reds(&format!("{}; {halves}", LOAD.replace(".x", ".y"))), [2.0, 3.0, 4.0, 5.0, 5.0]);

    let fault = |old, new| shade(&format!("{}; {EXPORT}", smooth.replace(old, new))).unwrap_err();
    assert_eq!(fault("attr0.x", "attr0.z"), FaultKind::Undefined(Use::Export));
    assert!(matches!([fault("attr0", "attr1"), fault("s16", "0")], [FaultKind::Parameter(_), FaultKind::Parameter(_)]));
    assert_eq!(
        fault("wait_exp:0", "wait_exp:1"),
        FaultKind::MissingWait { reg: Reg::vgpr(3), counter: Counter::Export }
    );
}

#[test]
fn enabled_inputs_are_packed_from_v0() {
    let fragments = shade_with("export mrt0 v2, v3, v4, v5 done", |shader| shader.pixel_inputs = 0x9902).unwrap();
    let expected = [7.5f32.to_bits(), 2f32.to_bits(), (-1f32).to_bits(), 9 << 16 | 7];
    assert_eq!(
        fragments[1].map(|fragment| fragment.map(|own| own.colors[0])),
        [None, None, None, Some(expected.map(Some))]
    );
    assert!(matches!(shade_with(EXPORT, |shader| shader.pixel_inputs = 0x100), Err(FaultKind::Launch(_))));
}

#[test]
fn parameter_loads_overtake() {
    let load = |waits| format!("s_mov_b32 m0, s16; ds_param_load v1, attr0.x {waits}; v_mov_b32 v3, 0; {EXPORT}");
    let run = |before, waits| shade(&format!("{before}; {}", load(waits))).err();
    let (valu, memory) = (Hazard::LoadOvertakesValu(Reg::vgpr(1)), Hazard::LoadOvertakesMemory(Reg::vgpr(1)));
    assert_eq!(run("v_mov_b32 v4, v1; v_mov_b32 v5, 0", "wait_va_vdst:1"), None);
    assert_eq!(run("v_mov_b32 v4, v1; v_mov_b32 v5, 0", "wait_va_vdst:2"), Some(valu.into()));
    assert_eq!(run("v_mov_b32 v4, v1; v_rcp_f32 v5, 1.0", "wait_va_vdst:1"), Some(valu.into()));
    assert_eq!(run("buffer_store_b32 v1, off, s[12:15], null", "wait_vm_vsrc:0"), None);
    assert_eq!(run("buffer_store_b32 v1, off, s[12:15], null", "wait_vm_vsrc:1"), Some(memory.into()));
}

#[test]
fn derivatives_need_their_helpers() {
    let in_quads =
        |work: &str| format!("s_mov_b64 s[20:21], exec; !s_wqm_b64 exec, exec; {work}; s_mov_b64 exec, s[20:21]");
    // The second overwrites its source, so the helpers hold a stale value and not junk.
    for (work, reg) in [("v_add_f32 v4, v0, v0", "v4"), ("v_add_f32 v0, v0, v0", "v0")] {
        let sample = format!("{}; image_sample v3, [{reg}, v1], {SAMPLE}", in_quads(work));
        let lod = format!("{}; image_get_lod v3, [{reg}, v1], {SAMPLE}", in_quads(work));
        let difference = format!("{}; v_sub_f32 v3, {reg}, {reg} quad_perm:[0,0,0,0] fi:1", in_quads(work));
        assert_eq!([reds(&sample), reds(&lod), reds(&difference)], [[3.0; 5], [3.0; 5], [0.0, -0.5, 0.0, -0.5, -0.5]]);
        for source in [sample, lod, difference] {
            assert_eq!(fault_without_the_fix(&source), FaultKind::Undefined(Use::Export));
        }
    }
    let unused = format!("v_mov_b32 v4, 0; image_sample v5, [v4, v4], {SAMPLE}; v_mov_b32 v3, 1.0");
    assert_eq!(reds(&unused), [1.0; 5]);
}

#[test]
fn helpers_neither_store_nor_export() {
    let store = "s_mov_b64 s[20:21], exec; s_wqm_b64 exec, exec; v_mov_b32 v3, 0; !s_mov_b64 exec, s[20:21]";
    assert_eq!(
        fault_without_the_fix(&format!("{store}; buffer_store_b32 v3, off, s[12:15], null")),
        FaultKind::HelperStore(4)
    );
    assert_export_fault(fault_without_the_fix(store), "helper");
    let as_mesa_does =
        shade_with(&format!("{}; {EXPORT}", without_the_fix(store)), |shader| shader.allow_mesa_exports = true);
    assert_eq!(as_mesa_does.unwrap()[1].map(|fragment| fragment.is_some()), [false, false, false, true]);
    assert_eq!(reds("v_cmpx_lt_f32 0, v0; v_mov_b32 v3, v1"), [0.0, 0.25, 0.25]);
}

#[test]
fn pixel_exports_have_rules() {
    let export = |target: &str, done: &str| format!("export {target} v0, off, off, off {done};");
    let cases = [
        (String::new(), "without an export"),
        (export("mrt0", ""), "without an export"),
        (export("mrt0", "") + &export("mrt0", "done"), "twice"),
        (export("mrt0", "done") + &export("mrt1", "done"), "follows"),
        (export("mrt0", "") + &export("mrtz", "done"), "depth must go first"),
        (export("mrt0", "") + "s_wait_expcnt 0; s_mov_b64 exec, 1;" + &export("mrt1", "done"), "same EXEC"),
        (export("dual_src_blend0", "") + &export("mrt1", "done"), "back to back"),
        (export("dual_src_blend1", "done"), "back to back"),
    ];
    cases.into_iter().for_each(|(source, words)| assert_export_fault(shade(&source).unwrap_err(), words));
    let overwrites = shade(&(export("mrt0", "done") + "v_mov_b32 v0, 0")).unwrap_err();
    assert_eq!(overwrites, FaultKind::MissingWait { reg: Reg::vgpr(0), counter: Counter::Export });
}

#[test]
fn exports_are_unpacked() {
    let source = "v_cvt_pk_rtz_f16_f32 v3, v0, 2.0; v_mov_b32 v4, 7; export mrtz v1, v4, v4, off; export mrt1 v3, off, off, off done";
    let fragment = shade_with(source, |shader| shader.color_formats[1] = ExportFormat::Packed(Encoding::Float))
        .unwrap()[0][3]
        .unwrap();
    let bits = |value: f32| Some(value.to_bits());
    assert_eq!(fragment.colors[1], [bits(0.25), bits(2.0), None, None]);
    assert_eq!([fragment.depth, fragment.stencil, fragment.sample_mask], [bits(0.25), Some(7), Some(7)]);
    let half_written = format!("v_cvt_pk_rtz_f16_f32 v3, 2.0, v9; {EXPORT}");
    let packed = shade_with(&half_written, |shader| shader.color_formats[0] = ExportFormat::Packed(Encoding::Float));
    assert_eq!(packed.unwrap()[0][0].unwrap().colors[0], [bits(2.0), None, None, None]);
    assert_eq!(shade(&half_written).unwrap_err(), FaultKind::Undefined(Use::Export));
    let dual =
        shade("export dual_src_blend0 v1, off, off, off; export dual_src_blend1 v0, off, off, off done").unwrap();
    let sources = |corner: usize| [0, 1].map(|source| dual[0][corner].unwrap().colors[source][0]);
    assert_eq!([sources(2), sources(3)], [[bits(0.25); 2], [bits(0.0), bits(0.25)]]);
}

/// A picture of 8 by 8 that adds up the first parameter of everything drawn to it.
struct Canvas {
    memory: Memory,
    vertex: VertexShader,
    fragment: FragmentShader,
}

impl Canvas {
    fn new(wave_size: u32) -> Canvas {
        let mut memory = Memory::new();
        let vertex = vertex_shader(VERTEX, wave_size, &[], &mut memory);
        let source = format!(
            "{LOAD}; v_interp_p10_f32 v4, v3, v0, v3 wait_exp:0; v_interp_p2_f32 v3, v3, v1, v4 wait_exp:7; {EXPORT}"
        );
        let kernel = kernel(&source.replace("s16", "s0"), wave_size, Vec::new(), &mut memory);
        Canvas { memory, vertex, fragment: FragmentShader { kernel, pixel_inputs: 2, ..FragmentShader::default() } }
    }

    /// A vertex is x and y in pixels, depth, W and the parameter.
    fn draw(
        &self,
        topology: Topology,
        vertices: &[[f32; 5]],
        adjust: impl Fn(&mut Draw, [ImageDescriptor; 2]),
    ) -> Vec<f32> {
        let (mut memory, mut vertex) = (self.memory.clone(), self.vertex.clone());
        let data = vertices
            .iter()
            .flat_map(|&[x, y, z, w, value]| [(x / 4.0 - 1.0) * w, (y / 4.0 - 1.0) * w, z * w, w, value, 0.0, 0.0]);
        let address = memory.allocate("vertices", float_bytes(&Vec::from_iter(data)));
        let buffer = BufferDescriptor::texels(address, vertices.len() as u32, TexelFormat::R32_FLOAT);
        vertex.kernel.user_sgprs = BufferDescriptor { stride: 28, ..buffer }.words().to_vec();
        let [image, depth, stencil] =
            [TexelFormat::R32_FLOAT, TexelFormat::R32_FLOAT, TexelFormat::R32_UINT].map(|format| ImageDescriptor {
                address: memory.allocate("image", bytes(&[0; 64])),
                ..ImageDescriptor::new(dim::D2, format, [8, 8, 1], 1)
            });
        let (ids, add) =
            (Vec::from_iter(0..vertices.len() as u32), Equation { source: 1, destination: 1, operation: 0 });
        let mut call = Draw {
            fragment_shader: Some(&self.fragment),
            inputs: &[Input::Smooth(0)],
            topology,
            ..Draw::new(&vertex, &ids, [8, 8])
        };
        call.colors[0] = Some(ColorTarget {
            image,
            blend: Some(Blend { color: add, alpha: add, constant: [0.0; 4] }),
            write_mask: 15,
        });
        adjust(&mut call, [depth, stencil]);
        draw(&call, &mut memory).unwrap();
        words(memory.read(image.address, 256).unwrap()).into_iter().map(f32::from_bits).collect()
    }
}

fn picture(value: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    (0..64).map(|n| value((n % 8) as f32 + 0.5, (n / 8) as f32 + 0.5)).collect()
}

/// Two triangles that run anticlockwise, with these depths and values at the left and right edge.
fn screen([near, far]: [f32; 2], [left, right]: [f32; 2], right_w: f32) -> [[f32; 5]; 6] {
    let corners = [
        [0.0, 0.0, near, 1.0, left],
        [0.0, 8.0, near, 1.0, left],
        [8.0, 0.0, far, right_w, right],
        [8.0, 8.0, far, right_w, right],
    ];
    [0, 1, 2, 2, 1, 3].map(|corner| corners[corner])
}

#[test]
fn triangles_are_clipped_culled_and_seen_in_perspective() {
    for canvas in [32, 64].map(Canvas::new) {
        let drawn = canvas.draw(Topology::Triangles, &screen([-1.0, 3.0], [0.0, 1.0], 3.0), |_, _| {});
        let expected = picture(|x, _| if (2.0..4.0).contains(&x) { x / (24.0 - 2.0 * x) } else { 0.0 });
        assert!(drawn.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{drawn:?}");
        for (culls, value) in [([true, false], 0.0), ([false, true], 2.0)] {
            let drawn = canvas.draw(Topology::Triangles, &screen([0.0; 2], [1.0; 2], 1.0), |call, _| {
                (call.culls, call.instances) = (culls, 2)
            });
            assert_eq!(drawn, [value; 64]);
        }
    }
}

#[test]
fn depth_and_stencil_decide_what_is_drawn() {
    let (canvas, layers) =
        (Canvas::new(64), [screen([0.5; 2], [1.0; 2], 1.0), screen([0.0, 1.0], [2.0; 2], 1.0)].concat());
    for early_tests in [false, true] {
        let drawn = canvas.draw(Topology::Triangles, &layers, |call, [image, _]| {
            (call.depth, call.early_tests) = (Some(DepthTest { image, compare: 4, writes: true }), early_tests)
        });
        assert_eq!(drawn, picture(|x, _| if x > 4.0 { 3.0 } else { 1.0 }));
    }
    let counting =
        StencilFace { fail: 3, compare: 2, compare_mask: 255, write_mask: 255, reference: 1, ..StencilFace::default() };
    let drawn = canvas.draw(Topology::Triangles, &layers, |call, [_, image]| {
        call.stencil = Some(StencilTest { image, faces: [counting; 2] })
    });
    assert_eq!(drawn, [2.0; 64]);
}

#[test]
fn points_and_lines() {
    let canvas = Canvas::new(32);
    let point = canvas.draw(Topology::Points, &[[2.75, 5.25, 0.0, 1.0, 7.0]], |_, _| {});
    assert_eq!(point, picture(|x, y| if (x, y) == (2.5, 5.5) { 7.0 } else { 0.0 }));
    let sprite =
        canvas.draw(Topology::Points, &[[2.75, 5.5, 0.0, 1.0, 7.0]], |call, _| call.inputs = &[Input::PointCoordinate]);
    assert_eq!(sprite[5 * 8 + 2], 0.25);
    let line = canvas.draw(Topology::LineStrip, &[[1.0, 3.5, 0.0, 1.0, 1.0], [5.0, 3.5, 0.0, 1.0, 5.0]], |_, _| {});
    assert_eq!(line, picture(|x, y| if y == 3.5 && (1.0..5.0).contains(&x) { x } else { 0.0 }));
}

#[test]
fn triangles_that_share_edges_cover_each_pixel_once() {
    let canvas = Canvas::new(64);
    let config =
        ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() };
    proptest!(config, |(x in 1u8..16, y in 1u8..16)| {
        let (x, y) = (f32::from(x) / 2.0, f32::from(y) / 2.0);
        let fan = vec![[x, y], [0.0, 0.0], [8.0, 0.0], [8.0, 8.0], [0.0, 8.0], [0.0, 0.0]];
        let strip = vec![[0.0, 0.0], [0.0, 8.0], [x, 0.0], [y, 8.0], [8.0, 0.0], [8.0, 8.0]];
        for (topology, corners) in [(Topology::TriangleFan, fan), (Topology::TriangleStrip, strip)] {
            let vertices = Vec::from_iter(corners.iter().map(|&[x, y]| [x, y, 0.0, 1.0, 1.0]));
            let drawn = canvas.draw(topology, &vertices, |call, _| call.culls[1] = topology == Topology::TriangleStrip);
            prop_assert_eq!(drawn, [1.0; 64]);
        }
    });
}
