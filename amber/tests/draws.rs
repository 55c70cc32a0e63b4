//! Scripts that draw, on a device that paints the first pixel white and keeps what it was given.

use rdnac_amber::*;
use std::ops::Range;

#[derive(Debug, PartialEq)]
struct Call {
    vertices: Range<u32>,
    indices: Option<Vec<u32>>,
    instances: Range<u32>,
    first_buffer: Vec<f32>,
}

#[derive(Default)]
struct Painter {
    states: Vec<DrawState>,
    calls: Vec<Call>,
}

impl Device for Painter {
    type Pipeline = Attachment;

    fn supports(&self, _: &Requirement) -> bool {
        true
    }

    fn compile(&mut self, _: &ComputePipeline, _: &[u32]) -> Result<Attachment, DeviceError> {
        Err(DeviceError::Unsupported("compute".into()))
    }

    fn dispatch(&mut self, _: &Attachment, _: Dispatch) -> Result<(), DeviceError> {
        unreachable!("nothing compiles")
    }

    fn compile_graphics(
        &mut self,
        pipeline: &GraphicsPipeline,
        vertex: &[u32],
        _: Option<&[u32]>,
    ) -> Result<Attachment, DeviceError> {
        assert_eq!(vertex[0], 0x0723_0203);
        self.states.push(pipeline.state.clone());
        Ok(pipeline.state.colors[&0].clone())
    }

    fn draw(&mut self, target: &Attachment, draw: Draw) -> Result<(), DeviceError> {
        let first_buffer =
            draw.memory[draw.vertex_buffers[0]].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        self.calls.push(Call {
            vertices: draw.vertices,
            indices: draw.indices.map(Vec::from),
            instances: draw.instances,
            first_buffer,
        });
        draw.memory[target.buffer][4 * draw.color_shapes[0].level_start(target.mip_level)..][..4].fill(255);
        Ok(())
    }
}

#[track_caller]
fn run(text: &str) -> (Painter, Vec<Framebuffer>) {
    let mut painter = Painter::default();
    let (outcome, framebuffers) = Script::parse(text, "test").unwrap().run_and_capture(&mut painter);
    assert!(matches!(outcome, Outcome::Passed), "{outcome:?}");
    (painter, framebuffers)
}

const PIPELINE: &str = "#!amber
SHADER vertex v PASSTHROUGH
BUFFER picture FORMAT B8G8R8A8_UNORM MIP_LEVELS 2
BUFFER depth FORMAT D16_UNORM
BUFFER corners DATA_TYPE vec3<float> DATA 1 2 3 4 5 6 END
BUFFER order DATA_TYPE uint16 DATA 1 0 1 1 END
PIPELINE graphics p
  ATTACH v
  FRAMEBUFFER_SIZE 4 2
  VERTEX_DATA corners LOCATION 3
  INDEX_DATA order
  BIND BUFFER picture AS color LOCATION 0
  BIND BUFFER depth AS depth_stencil
  DEPTH
    TEST on
    COMPARE_OP greater
  END
  STENCIL back
    PASS_OP invert
  END
  BLEND
    DST_ALPHA_FACTOR one_minus_src_alpha
  END
END
";

#[test]
fn amber_script_clears_and_draws() {
    let commands = "CLEAR_COLOR p 10 20 30 40
CLEAR_DEPTH p 0.25
CLEAR p
RUN p DRAW_RECT POS 1 0 SIZE 2 1
RUN p DRAW_RECT POS 0 0 SIZE 4 2
RUN p DRAW_GRID POS 0 0 SIZE 4 2 CELLS 2 3
RUN p DRAW_ARRAY AS LINE_LIST
RUN p DRAW_ARRAY AS LINE_LIST INDEXED START_IDX 1 START_INSTANCE 5 INSTANCE_COUNT 2
EXPECT picture IDX 0 0 SIZE 1 1 EQ_RGB 255 255 255
EXPECT picture IDX 1 0 SIZE 3 2 EQ_RGBA 10 20 30 40
EXPECT depth IDX 14 EQ 16384";
    let (Painter { states, calls }, framebuffers) = run(&format!("{PIPELINE}{commands}"));
    let topologies = Vec::from_iter(states.iter().map(|state| state.topology));
    assert_eq!(topologies, [Topology::TriangleStrip, Topology::TriangleList, Topology::LineList]);
    let DrawState { vertex_inputs, depth, stencil, blend, .. } = &states[2];
    assert_eq!(
        (vertex_inputs[0].location, &*vertex_inputs[0].format.name, vertex_inputs[0].stride),
        (3, "R32G32B32_SFLOAT", 16)
    );
    assert_eq!((depth.compare as u8, stencil.map(|face| face.pass as u8), blend[1].destination as u8), (4, [0, 5], 7));
    assert_eq!(calls[0].first_buffer, [-0.5, 0.0, -0.5, -1.0, 0.5, 0.0, 0.5, -1.0]);
    assert_eq!([&calls[2].vertices, &calls[3].vertices, &calls[4].instances], [&(0..36), &(0..2), &(5..7)]);
    let first_cell = [0, 2, 4, 6, 8, 10].map(|at| [calls[2].first_buffer[at], calls[2].first_buffer[at + 1]]);
    let corners = first_cell.map(|corner| corner.map(|coordinate| u8::from(coordinate > -1.0)));
    assert_eq!(corners, [[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]]);
    assert_eq!(calls[4].indices, Some(vec![0, 1, 1]));

    let (picture, mut file) = (&framebuffers[0], Vec::new());
    assert_eq!(framebuffers.len(), 1);
    picture.write_png(&mut file).unwrap();
    let mut pixels = [0; 32];
    png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!(pixels[..8], [255, 255, 255, 255, 10, 20, 30, 40]);
}

#[test]
fn a_clear_reaches_only_its_level() {
    let level = "PIPELINE graphics q\nATTACH v\nFRAMEBUFFER_SIZE 2 1\nBIND BUFFER picture AS color LOCATION 0 BASE_MIP_LEVEL 1\nEND";
    run(&format!(
        "{PIPELINE}{level}\nCLEAR_COLOR q 1 2 3 4\nCLEAR q\nEXPECT picture IDX 28 EQ 0 0 0 0 3 2 1 4 3 2 1 4"
    ));
}

#[test]
fn vk_script_clears_draws_and_probes() {
    let text = "[require]
fbsize 4 4
[vertex shader passthrough]
[vertex data]
0/R32G32_SFLOAT 1/ubyte/vec2
1 2 3 4
5 6 7 8
[indices]
1 0
1
[test]
clear color 1 0 0 1
clear
cullMode VK_CULL_MODE_BACK_BIT
srcAlphaBlendFactor VK_BLEND_FACTOR_DST_COLOR
draw arrays indexed instanced TRIANGLE_FAN 0 3 2
draw rect ortho 0 0 2 2
probe rgb 0 0 1 1 1
relative probe rect rgba (0.5, 0, 0.5, 1) (1, 0, 0, 1)";
    let (Painter { states, calls }, _) = run(text);
    let first_buffer = vec![1.0, 2.0, 5.0, 6.0];
    assert_eq!(calls[0], Call { vertices: 0..3, indices: Some(vec![1, 0, 1]), instances: 0..2, first_buffer });
    assert_eq!(calls[1].first_buffer[..4], [-1.0, 0.0, -1.0, -1.0]);
    assert_eq!((states[0].culls, states[0].blend[1].source), ([false, true], BlendFactor::DstColor));
    let failing = Script::parse(&format!("{text}\nprobe all rgb 1 0 0"), "test").unwrap().run(&mut Painter::default());
    assert!(matches!(failing, Outcome::Failed(Failure { line: 20, .. })), "{failing:?}");
}

#[test]
fn other_stages_and_multisampling_are_unsupported() {
    let cases = [
        ("RUN p DRAW_ARRAY AS PATCH_LIST", "unsupported: tessellation shaders"),
        ("SHADER geometry g GLSL\nEND\nPIPELINE graphics q\nATTACH g\nEND", "unsupported: geometry shaders"),
        (
            "BUFFER m FORMAT R8_UNORM SAMPLES 4\nDERIVE_PIPELINE q FROM p\nBIND BUFFER m AS color LOCATION 1\nEND",
            "unsupported: multisampling",
        ),
        ("DERIVE_PIPELINE q FROM p\nFRAMEBUFFER_SIZE 0 1\nEND", "from 1 to 16384"),
    ];
    for (body, end) in cases {
        let error = Script::parse(&format!("{PIPELINE}{body}"), "test").unwrap_err().to_string();
        assert!(error.ends_with(end), "{error}");
    }
}
