//! Scripts from text to outcome, on a device that stands in for a shader which doubles its input.

use proptest::prelude::*;
use rdnac_amber::toolchain::{self, Language, ShaderStage, SpirvVersion, ToolError};
use rdnac_amber::*;

const SHADER: &str = "#version 450\nvoid main() {}\n";

/// Doubles every word in the range of the first descriptor, and keeps what it was given.
#[derive(Default)]
struct Doubler {
    pipelines: Vec<(ComputePipeline, Vec<u32>)>,
    bindings: Vec<DescriptorBinding>,
    push_constants: Vec<u8>,
}

impl Device for Doubler {
    type Pipeline = ();

    fn supports(&self, requirement: &Requirement) -> bool {
        requirement.name() != "shaderFloat64"
    }

    fn compile(&mut self, pipeline: &ComputePipeline, spirv: &[u32]) -> Result<(), DeviceError> {
        self.pipelines.push((pipeline.clone(), spirv.to_vec()));
        if pipeline.name == "broken" { Err(DeviceError::Failed("no registers".into())) } else { Ok(()) }
    }

    fn dispatch(&mut self, (): &(), dispatch: Dispatch) -> Result<(), DeviceError> {
        (self.bindings, self.push_constants) = (dispatch.bindings.to_vec(), dispatch.push_constants.to_vec());
        if let Descriptor::Buffer { buffer, offset, range } = dispatch.bindings[0].descriptors[0] {
            let (words, _) = dispatch.memory[buffer][offset..][..range].as_chunks_mut();
            words.iter_mut().for_each(|word| *word = (u32::from_le_bytes(*word) * 2).to_le_bytes());
        }
        Ok(())
    }
}

fn run_on(device: &mut Doubler, text: &str) -> String {
    match Script::parse(text, "test.amber").map(|script| script.run(device)) {
        Ok(Outcome::Passed) => "passed".into(),
        Ok(Outcome::Failed(failure)) => failure.to_string(),
        Ok(Outcome::Unsupported(reason)) => format!("unsupported: {reason}"),
        Err(error) => error.to_string(),
    }
}

fn run(body: &str) -> String {
    run_on(&mut Doubler::default(), &format!("#!amber\n{body}"))
}

fn with_shader(body: &str) -> String {
    format!("#!amber\nSHADER compute s GLSL\n{SHADER}END\n{body}")
}

fn bytes(declarations: &str) -> Vec<u8> {
    Script::parse(&format!("#!amber\n{declarations}"), "test.amber").unwrap().buffers.pop().unwrap().bytes
}

const PIPELINES: &str = "\
BUFFER data DATA_TYPE uint32 SIZE 4 SERIES_FROM 1 INC_BY 1 # 1 2 3 4
BUFFER saved FORMAT R32_UINT
BUFFER push DATA_TYPE uint8 DATA 7 0xff END
PIPELINE compute first
  ATTACH s SPECIALIZE 3 AS float 1.0 \\
    SPECIALIZE 4 AS int32 -1
  BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER push AS push_constant
  SUBGROUP s
    REQUIRED_SIZE MAX
  END
END
DERIVE_PIPELINE second FROM first
  BIND BUFFER_ARRAY data data AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 4 0 DESCRIPTOR_RANGE 8 -1
  SHADER_OPTIMIZATION s
    --strip-debug
  END
END
REPEAT 2
  RUN first 1 1 1
END
COPY data TO saved
RUN second 1 1 1
EXPECT saved IDX 0 EQ 4 8 12 16
EXPECT data IDX 0 EQ 4 16 24 16
";

const VK_SCRIPT: &str = "\
[test]
ssbo 1:2 4
ssbo 1:2 subdata uvec2 8 3 4
uniform ubo 3:0 mat2 0 1 2 3 4
uniform uint8_t 1 9
compute 1 1 1
probe ssbo uint 1:2 8 == 6 8 0 0 0 0
tolerance 50%
probe ssbo uint 1:2 8 ~= 5 7
";

#[test]
fn pipelines_pass_their_state_to_the_device() {
    let mut device = Doubler::default();
    let script = with_shader(&format!("DEVICE_FEATURE robustBufferAccess\n{PIPELINES}")).replace('\n', "\r\n");
    assert_eq!(run_on(&mut device, &script), "passed");
    let [(_, plain), (derived, stripped)] = &device.pipelines[..] else { panic!("expected two pipelines") };
    assert_eq!(derived.stage.specialization, [(3, 0x3f80_0000), (4, u32::MAX)].into());
    assert_eq!(derived.stage.subgroup.required_size, Some(SubgroupSize::Max));
    assert!(derived.robust_buffer_access && stripped.len() < plain.len());
    assert_eq!(device.push_constants, [7, 255]);
    assert!(matches!(device.bindings[0].descriptors[1], Descriptor::Buffer { offset: 0, range: 16, .. }));
}

#[test]
fn vk_script_makes_buffers_as_it_goes() {
    let mut device = Doubler::default();
    let script = format!("# A comment.\n[require]\nVK_KHR_spirv_1_4\n[compute shader]\n{SHADER}{VK_SCRIPT}");
    assert_eq!(run_on(&mut device, &script), "passed");
    assert_eq!(device.pipelines[0].1[1], 0x0001_0400);
    assert_eq!(device.push_constants, [0, 9]);
    assert!(matches!(device.bindings[1].descriptors[0], Descriptor::Buffer { range: 32, .. }));
    let wrong = run_on(&mut device, &script.replace("~= 5 7", "~= 5 4"));
    assert_eq!(wrong, "line 15: buffer '1:2', index 3 (byte 12): expected 4 within 50.0%, actual 8");
}

#[test]
fn images_come_with_format_levels_and_sampler() {
    let mut device = Doubler::default();
    let body = "IMAGE i DATA_TYPE vec2<float> MIP_LEVELS 2 DIM_2D WIDTH 4 HEIGHT 2 FILL 0.5
        SAMPLER linear MAG_FILTER linear ADDRESS_MODE_V clamp_to_edge
        PIPELINE compute p
          ATTACH s
          BIND BUFFER i AS combined_image_sampler SAMPLER linear DESCRIPTOR_SET 0 BINDING 0 BASE_MIP_LEVEL 1
        END
        RUN p 1 1 1";
    assert_eq!(run_on(&mut device, &with_shader(body)), "passed");
    let Descriptor::Image { format, shape, base_mip_level: 1, sampler: Some(sampler), .. } =
        &device.bindings[0].descriptors[0]
    else {
        panic!("expected a sampled image")
    };
    assert_eq!((format.name.as_str(), shape.level_start(1), shape.level_start(2)), ("R32G32_SFLOAT", 8, 10));
    assert_eq!((sampler.mag_filter, sampler.address_modes[1]), (Filter::Linear, AddressMode::ClampToEdge));
}

#[test]
fn data_is_laid_out_by_type() {
    let data = |declaration: &str| bytes(&format!("BUFFER b DATA_TYPE {declaration} END"));
    assert_eq!(data("vec3<int8> DATA 1 2 3 4 5 -1"), [1, 2, 3, 0, 4, 5, 255, 0]);
    assert_eq!(data("mat2x2<uint8> DATA 1 2 3 4"), [1, 2, 3, 4]);
    assert_eq!(data("mat2x2<uint8> STD140 DATA 1 2 3 4"), [1, 2, 0, 0, 3, 4, 0, 0]);
    assert_eq!(data("uint8[] STD140 DATA 1 2"), [1, 0, 0, 0, 2, 0, 0, 0]);
    assert_eq!(data("float16 DATA 1.0009 -2 1e-7"), [0, 0x3c, 0, 0xc0, 0, 0]);
    assert_eq!(data("R5G6B5_UNORM_PACK16 DATA 0x1234"), [0x34, 0x12]);
    let structs =
        "STRUCT inner\nvec3<uint8> v\nuint8 w\nEND\nSTRUCT outer STRIDE 12\nuint8 a\ninner b\nuint8 c OFFSET 9\nEND";
    let nested = bytes(&format!("{structs}\nBUFFER b DATA_TYPE outer DATA 1 2 3 4 5 6 END"));
    assert_eq!(nested, [1, 0, 0, 0, 2, 3, 4, 5, 0, 6, 0, 0]);
}

#[test]
fn packed_formats_are_named_from_the_top_bit() {
    let values = |name, texel: u32| {
        Format::from_name(name)
            .unwrap()
            .channels
            .iter()
            .map(|channel| channel.value(&texel.to_le_bytes()))
            .collect::<Vec<_>>()
    };
    assert_eq!(values("A2B10G10R10_SINT_PACK32", 0x8000_0bff), [-1.0, 2.0, 0.0, -2.0]);
    assert_eq!(values("B10G11R11_UFLOAT_PACK32", 0x3c0 | 0x400 << 11 | 0x1c0 << 22), [1.0, 2.0, 0.5]);
    assert_eq!(values("D24_UNORM_S8_UINT", 0x07ff_ffff), [1.0, 7.0]);
}

#[test]
fn files_are_found_beside_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let mut png = Vec::new();
    png::Encoder::new(&mut png, 2, 1).write_header().unwrap().write_image_data(&[10, 20]).unwrap();
    write("gray.png", &png);
    write("numbers.txt", b"# Two.\n0x10\n3");
    write("raw.bin", &[16, 3]);
    let script = "#!amber
        BUFFER text DATA_TYPE uint8 SIZE 2 FILE TEXT numbers.txt
        BUFFER raw DATA_TYPE uint8 SIZE 2 FILE BINARY raw.bin
        BUFFER picture FORMAT R8G8B8A8_UNORM FILE PNG gray.png
        EXPECT text EQ_BUFFER raw
        EXPECT picture IDX 1 0 SIZE 1 1 EQ_RGBA 20 20 20 255";
    write("files.amber", script.as_bytes());
    let outcome = run_file(folder.path().join("files.amber"), &mut Doubler::default());
    assert!(matches!(outcome, Ok(Outcome::Passed)), "{outcome:?}");
}

#[test]
fn every_expectation_can_pass_and_fail() {
    let buffers = "BUFFER f DATA_TYPE vec2<float> DATA 1.5 100 nan -3 END
        BUFFER i DATA_TYPE int64 DATA 9007199254740993 END
        IMAGE a FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 DATA 0 0 255 255 END
        IMAGE b FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 DATA 0 64 255 255 END";
    let cases = [
        ("f IDX 0 EQ 1.5 100 NaN", "f IDX 8 EQ 0", "index 2 (byte 8): expected 0.0, actual NaN"),
        ("f IDX 0 TOLERANCE 0.5 2% EQ 2 101", "f IDX 0 TOLERANCE 2% 0.5 EQ 1.5 101", "expected 101.0 within 0.5"),
        ("f IDX 0 LT 2 101", "f IDX 8 LT 2", "expected < 2.0"),
        ("f IDX 0 GE 1.5", "f IDX 0 GT 1.5", "expected > 1.5"),
        ("i IDX 0 NE 9007199254740992", "i IDX 0 LE 9007199254740992", "actual 9007199254740993"),
        ("i IDX 0 GT -1", "i IDX 8 EQ 0", "byte 8 is outside 'i'"),
        ("a IDX 0 0 SIZE 1 1 EQ_RGB 255 0 0", "b IDX 0 0 SIZE 1 1 EQ_RGB 255 0 0", "expected G = 0.000"),
        ("b IDX 0 0 SIZE 1 1 EQ_RGB 255 0 0 TOLERANCE 0.3", "a IDX 0 0 SIZE 2 1 EQ_RGB 255 0 0", "outside 'a'"),
        ("f EQ_BUFFER f", "a EQ_BUFFER b", "index 1 (byte 1): expected 64 as in 'b', actual 0"),
        ("a RMSE_BUFFER b TOLERANCE 32", "a RMSE_BUFFER b TOLERANCE 31", "is 32,"),
        ("a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.25", "a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.2", "is 0.25,"),
    ];
    for (right, wrong, message) in cases {
        let outcome = run(&format!("{buffers}\nEXPECT {right}\nEXPECT {wrong}"));
        assert!(outcome.starts_with("line 7: ") && outcome.contains(message), "{right}, {wrong}: {outcome}");
    }
}

#[test]
fn what_we_lack_is_unsupported_and_mistakes_have_a_line() {
    let cases = [
        ("DEVICE_FEATURE shaderFloat64", "unsupported: shaderFloat64"),
        ("PIPELINE graphics p\nEND", "test.amber:3: the pipeline 'p' has no vertex shader"),
        ("SHADER compute s HLSL\nEND", "test.amber:2: unsupported: HLSL shaders"),
        ("\nSHADER compute s GLSL\nvoid main() {}", "test.amber:3: this block has no END"),
        ("BUFFER b DATA_TYPE int32 DATA\n1\n2.5\nEND", "test.amber:4: expected an integer, found '2.5'"),
        ("RUN p 1 1 1", "test.amber:2: no pipeline is named 'p'"),
        (
            "BUFFER b DATA_TYPE int32 SIZE 4000000000 FILL 0",
            "test.amber:2: the script's buffers take more than the limit of 1024 MiB",
        ),
    ];
    for (body, outcome) in cases {
        assert_eq!(run(body), outcome);
    }
    assert!(run_on(&mut Doubler::default(), "").contains("not an Amber script"));
    assert!(
        run_on(&mut Doubler::default(), "[vertex shader passthrough]\n[test]\ndraw rect 0 0 1 1")
            .contains("unsupported")
    );
}

#[test]
fn a_pipeline_that_never_runs_must_still_compile() {
    let script = with_shader("PIPELINE compute broken\nATTACH s\nEND");
    assert_eq!(run_on(&mut Doubler::default(), &script), "line 6: pipeline 'broken': no registers");
    let unbuildable = run_on(&mut Doubler::default(), &script.replace("{}", "{ nonsense; }"));
    assert!(unbuildable.starts_with("line 2: shader 's': glslangValidator failed") && unbuildable.contains("nonsense"));
}

#[test]
fn a_source_gets_the_version_that_it_needs() {
    let glsl = b"#version 450\n#extension GL_KHR_shader_subgroup_basic : require\nvoid main() { subgroupElect(); }";
    let compute = Language::Glsl(ShaderStage::Compute);
    assert_eq!(toolchain::build(glsl, compute, None).unwrap()[1], 0x0001_0300);
    assert!(matches!(toolchain::build(glsl, compute, Some(SpirvVersion::V1_0)), Err(ToolError::Failed { .. })));
    assert_eq!(toolchain::build(b"%a = OpCopyLogical %t %b", Language::Assembly, None).unwrap()[1], 0x0001_0400);
    assert_eq!(toolchain::build(b"0x03 0x02\n23 07", Language::Hex, None).unwrap(), [0x0723_0203]);
}

#[test]
fn a_file_includes_its_neighbours() {
    let folder = tempfile::tempdir().unwrap();
    let source = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"main.h\"\n";
    std::fs::write(folder.path().join("a.frag"), source).unwrap();
    std::fs::write(folder.path().join("main.h"), "void main() {}\n").unwrap();
    assert_eq!(toolchain::build_file(folder.path().join("a.frag")).unwrap()[0], 0x0723_0203);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_edited_script_parses_or_names_a_line(
        vk_script: bool,
        at: prop::sample::Index,
        word in "|END|0|-1|4294967295|é|\\\\|\"|\n|[A-Z_0-9]{1,6}",
    ) {
        let script = if vk_script { format!("[compute shader]\n{SHADER}{VK_SCRIPT}") } else { with_shader(PIPELINES) };
        let mut words: Vec<_> = script.split(' ').collect();
        *at.get_mut(&mut words) = &word;
        let edited = words.join(" ");
        if let Err(ScriptError::Malformed { line, .. }) = Script::parse(&edited, "test.amber") {
            prop_assert!((1..=edited.lines().count() + 1).contains(&line));
        }
    }
}
