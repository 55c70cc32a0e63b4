//! The machine code computes the right thing, and the checks that say so can fail.

mod common;

use common::{Folder, in_repository};
use rdnac::subject::{Compilers, Pipeline, UnderTest};
use rdnac::{Binary, Compiled, Compiler, Error, Module, Options, Request, RuleFile};
use rdnac_amber::toolchain::{self, Language, ShaderStage};
use rdnac_emulator::FaultKind;
use rdnac_harness::check::{
    Build, CompileError, Culprit, Difference, Mode, Observer, RuleLimit, Subject, Symptom, Verdict, check,
};
use rdnac_isa::{Instruction, Opcode, decode, encode};

fn scripts_pass(options: &[&str]) {
    let scripts = in_repository("tests/scripts");
    let count = std::fs::read_dir(&scripts).expect("the folder exists").count();
    let report = Folder::new().rdnac(&[&["run", &scripts], options].concat()).ok();
    assert!(report.ends_with(&format!("{count} passed, 0 failed, 0 unsupported\n")), "{report}");
}

#[test]
fn scripts_pass_in_wave32() {
    scripts_pass(&["--wave", "32"]);
    scripts_pass(&["--wave", "32", "--no-opt"]);
}

#[test]
fn scripts_pass_in_wave64() {
    scripts_pass(&["--wave", "64"]);
    scripts_pass(&["--wave", "64", "--no-opt"]);
}

#[test]
fn a_script_that_does_not_pass_says_why() {
    let script = include_str!("scripts/uniform_after_divergent_exit.amber");
    for (from, to, status, message) in [
        ("EQ 81 9", "EQ 81 8", 1, "buffer 'data', index 1 (byte 4): expected"),
        ("#!amber", "#!amber\nDEVICE_FEATURE sparseBinding", 1, "unsupported: sparseBinding"),
        ("#version 450", "#version 450\n#extension GL_EXT_unheard_of : require", 1, "unsupported: GL_EXT_unheard_of"),
        ("RUN pipeline", "RUN nothing", 2, "unreadable"),
    ] {
        let folder = Folder::new();
        folder.write("script.amber", script.replace(from, to));
        let run = folder.rdnac(&["run", "script.amber"]);
        assert!(
            run.status == status && run.stdout.contains(message) && run.stdout.contains("0 passed"),
            "{}",
            run.stdout
        );
    }
}

fn shader(body: &str) -> String {
    let buffers = "layout(binding = 0) buffer A { uint a[]; };\nlayout(binding = 1) buffer F { float f[]; };";
    format!(
        "#version 450\nlayout(local_size_x = 64) in;\n{buffers}\nshared uint s[64];\nvoid main() {{\nuint i = gl_GlobalInvocationID.x + 256 * (gl_WorkGroupID.y + gl_WorkGroupID.z);\n{body}\n}}\n"
    )
}

#[test]
fn check_gives_each_shader_its_verdict() {
    let cases = [
        ("s[i & 63] = a[i]; barrier(); f[i] = f[i] * 3.0 + s[~i & 63];", "agrees"),
        ("atomicAdd(a[0], i);", "agrees"),
        // Fusing the multiplication changes this completely, which is allowed.
        (
            "float x = f[i]; precise float square = x * x; f[i] = 1e12 * ((x + 1.0) * (x - 1.0) + 1.0 - square);",
            "agrees",
        ),
        ("a[i] = a[i + 1] + i;", "inconclusive: invocations race"),
        ("a[i + 1] = atomicAdd(a[0], 1);", "inconclusive: invocations race"),
        ("a[i + 0x10000000] = 1;", "inconclusive: an access is out of bounds"),
        ("if (i == 0) while (a[0] * a[0] != 2) a[1]++;", "inconclusive: the step budget"),
        ("a[i] = s[i & 63];", "inconclusive: the shader writes nothing"),
    ];
    let folder = Folder::new();
    (0..).zip(cases).for_each(|(n, (body, _))| folder.write(&format!("{n}.comp"), shader(body)));
    let report = folder.rdnac(&["check", "."]).ok();
    for (n, (body, verdict)) in (0..).zip(cases) {
        assert!(report.contains(&format!("{n}.comp: {verdict}")), "{body}\n{report}");
    }
}

/// Our compiler, with a change to some instructions of its code.
struct Patched<'a> {
    subject: UnderTest<'a>,
    patch: fn(&mut Instruction),
}

impl Subject for Patched<'_> {
    fn compile(&self, mode: Mode, limit: Option<RuleLimit>, observer: Observer) -> Result<Build, CompileError> {
        let mut build = self.subject.compile(mode, limit, observer)?;
        let (Binary { words, code_words, launch, .. }, mut at) = (&mut build[0].binary, 0);
        while at < *code_words {
            let (original, length) = decode(&words[at..], launch.wave_size).expect("our code decodes");
            let (mut patched, mut encoded) = (original, vec![]);
            (self.patch)(&mut patched);
            if patched != original {
                encode(&patched, &mut encoded);
                words[at..at + length].copy_from_slice(&encoded);
            }
            at += length;
        }
        Ok(build)
    }
}

fn verdict(body: &str, rules: &str, patch: fn(&mut Instruction)) -> Verdict {
    verdict_of(&shader(body), ShaderStage::Compute, rules, patch)
}

fn spirv(source: &str, stage: ShaderStage) -> Vec<u32> {
    toolchain::build(source.as_bytes(), Language::Glsl(stage), None).expect("valid GLSL")
}

fn verdict_of(source: &str, stage: ShaderStage, rules: &str, patch: fn(&mut Instruction)) -> Verdict {
    let spirv = spirv(source, stage);
    let module = &Module::parse(&spirv).expect("valid SPIR-V");
    verdict_of_pipeline(&(module, &module.entry_points[0]), rules, patch)
}

fn verdict_of_pipeline(pipeline: &dyn Pipeline, rules: &str, patch: fn(&mut Instruction)) -> Verdict {
    let rule_files = vec![RuleFile { name: "test.rules".into(), text: format!("version 1\n{rules}\n") }];
    let compilers =
        &Compiler::new(Options { rule_files, ..Options::default() }).and_then(Compilers::new).expect("valid rules");
    check(&Patched { subject: UnderTest { compilers, pipeline }, patch }, 0).expect("it compiles")
}

/// What `check` finds in a shader that agrees until it is sabotaged.
fn difference(body: &str, rules: &str, patch: fn(&mut Instruction)) -> Difference {
    assert!(matches!(verdict(body, "", |_| {}), Verdict::Agrees { .. }));
    match verdict(body, rules, patch) {
        Verdict::Differs(difference) => difference,
        other => panic!("not caught: {other:?}"),
    }
}

fn remove(instruction: &mut Instruction, opcode: Opcode) {
    if instruction.opcode == opcode {
        *instruction = Instruction::new(Opcode::s_nop, &[], &[]);
    }
}

fn fault_of(difference: Difference) -> FaultKind {
    match difference {
        Difference { symptom: Symptom::Fault(fault), culprit: Culprit::Backend, .. }
            if !fault.instruction.is_empty() =>
        {
            fault.kind
        }
        other => panic!("{other}"),
    }
}

#[test]
fn a_removed_wait_is_caught() {
    let found = difference("a[i] += 7;", "", |instruction| remove(instruction, Opcode::s_wait_loadcnt));
    assert!(matches!(fault_of(found), FaultKind::MissingWait { .. }));
}

#[test]
fn a_removed_hazard_fix_is_caught() {
    let body = "uint x = a[i]; for (uint k = 0; k < 99 + gl_NumWorkGroups.x; k++) x = x > k ? x * k + 1 : x ^ (k * k); a[i] = x;";
    let found = difference(body, "", |instruction| remove(instruction, Opcode::s_wait_alu));
    assert!(matches!(fault_of(found), FaultKind::Hazard(_)));
}

#[test]
fn swapped_operands_are_caught() {
    let found = difference("a[i] -= floatBitsToUint(f[i]);", "", |instruction| {
        if matches!(instruction.opcode, Opcode::v_sub_nc_u32 | Opcode::v_subrev_nc_u32) {
            instruction.srcs.swap(0, 1);
        }
    });
    assert!(matches!(found, Difference { symptom: Symptom::Mismatch(_), culprit: Culprit::Backend, .. }), "{found}");
}

#[test]
fn a_wrong_rule_is_named() {
    let found = difference("a[i] = (a[i] * 4 + 0) ^ 21;", "wrong: (('ixor', a, 21), ('ior', a, 21))", |_| {});
    assert_eq!((found.mode, found.culprit), (Mode::Exact, Culprit::Rule("wrong".into())));
}

#[test]
fn a_wrong_inexact_rule_is_named() {
    let found = difference("f[i] *= 3.0;", "wrong: (('~fmul', a, 3.0), ('fadd', a, a))", |_| {});
    assert_eq!((found.mode, found.culprit), (Mode::AsGiven, Culprit::Rule("wrong".into())));
}

#[test]
fn what_vulkan_leaves_undefined_is_not_a_difference() {
    let doubt = |declarations: &str, body: &str| {
        let source = format!(
            "#version 450\nlayout(local_size_x = 8) in;\n{declarations}\nvoid main() {{ uint i = gl_LocalInvocationIndex; {body} }}"
        );
        match verdict_of(&source, ShaderStage::Compute, "", |_| {}) {
            Verdict::Inconclusive(doubt) => doubt.to_string(),
            verdict => panic!("{verdict:?}"),
        }
    };
    let blocks = "layout(binding = 0) buffer Data { vec4 data[]; } all[8];";
    assert!(doubt(blocks, "all[i].data[i] = vec4(i);").contains("not marked NonUniform"));
    let mixed = format!("{blocks} layout(binding = 0, rgba32f) uniform image2D image;");
    assert!(
        doubt(&mixed, "all[0].data[i] = vec4(1); imageStore(image, ivec2(i), vec4(2));").contains("more than one kind")
    );
}

#[test]
fn values_that_the_hardware_narrows_or_approximates_agree() {
    let vertex = "#extension GL_EXT_fragment_shading_rate : require
        #extension GL_ARB_shader_viewport_layer_array : require
        void main() { gl_Layer = 40 - gl_VertexIndex; gl_PrimitiveShadingRateEXT = gl_VertexIndex & 15; }";
    let fragment = "#extension GL_AMD_gpu_shader_int16 : require
        #extension GL_AMD_gpu_shader_half_float : require
        layout(location = 0) in vec4 smoothly;
        layout(location = 1) flat in vec2 offset;
        layout(binding = 0) uniform sampler2D image;
        layout(location = 0) out vec4 color[3];
        void main() {
            int16_t exponent;
            color[0] = interpolateAtOffset(smoothly, offset);
            color[1] = textureQueryLod(image, offset).xyxy;
            color[2].x = frexp(float16_t(offset.x), exponent);
            color[2].y = exponent;
        }";
    for (source, stage) in [(vertex, ShaderStage::Vertex), (fragment, ShaderStage::Fragment)] {
        let verdict = verdict_of(&format!("#version 450\n{source}"), stage, "", |_| {});
        assert!(matches!(verdict, Verdict::Agrees { .. }), "{verdict:?}");
    }
}

#[test]
fn a_wrong_graphics_output_is_named() {
    use ShaderStage::{Fragment, Vertex};
    let declarations = "#version 450\nlayout(location = 0) in vec4 v;\nlayout(location = 0) out vec4 o;";
    for (stage, body, place) in [
        (Vertex, "o = v; gl_Position = vec4(v.x * 3.0, v.yzw);", "position, component 0"),
        (Vertex, "o = vec4(v.x, v.y * 3.0, v.zw); gl_Position = v;", "location 0, component 1"),
        (Fragment, "o = vec4(dFdx(v.x * 3.0));", "location 0, component 0"),
        (Fragment, "o = v; gl_FragDepth = v.x * 3.0;", "depth"),
        (Fragment, "o = v; if (fract(v.x * 3.0) < 0.5) discard;", "coverage"),
    ] {
        let source = format!("{declarations}\nvoid main() {{ {body} }}\n");
        let found = verdict_of(&source, stage, "wrong: (('fmul', a, 3.0), ('fadd', a, a))", |_| {});
        let Verdict::Differs(found) = found else { panic!("{body}: {found:?}") };
        assert!(found.to_string().contains(place) && found.culprit == Culprit::Rule("wrong".into()), "{found}");
    }
}

/// A vertex and a fragment shader.
struct Linked<'a>([Module<'a>; 2]);

impl Pipeline for Linked<'_> {
    fn requests<'o>(&self, _: &Compiler) -> Vec<Request<'o>> {
        vec![Request::default(), Request::default()]
    }

    fn compile_as(&self, compiler: &Compiler, requests: Vec<Request>) -> Result<Vec<Compiled>, Error> {
        let mut shaders =
            self.0.iter().zip(requests).map(|(module, request)| (module, &module.entry_points[0], request));
        let (vertex, fragment) = compiler.compile_linked(shaders.next().expect("there are two"), shaders.next())?;
        Ok([vertex].into_iter().chain(fragment).collect())
    }
}

#[test]
fn a_wrong_varying_shows_in_the_linked_fragment_shader() {
    let vertex = spirv(
        "#version 450
        layout(location = 0) in vec4 v;
        layout(location = 1) out vec4 unused;
        layout(location = 5) out vec4 used;
        void main() { gl_Position = v; unused = v * 5.0; used = vec4(1, v.x, v.y * 3.0, v.z); }",
        ShaderStage::Vertex,
    );
    let fragment = spirv(
        "#version 450
        layout(location = 5) in vec4 used;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(used.x * 7.0, used.y + used.w, used.zz); }",
        ShaderStage::Fragment,
    );
    let linked = Linked([&vertex, &fragment].map(|words| Module::parse(words).expect("valid SPIR-V")));
    let wrong =
        |factor| verdict_of_pipeline(&linked, &format!("wrong: (('fmul', a, {factor}.0), ('fadd', a, a))"), |_| {});
    assert!(matches!(wrong(5), Verdict::Agrees { .. }));
    for (factor, place) in [(3, "location 0, component 2"), (7, "location 0, component 0")] {
        let Verdict::Differs(found) = wrong(factor) else { panic!("{factor} is not caught") };
        assert!(found.to_string().starts_with("fragment ") && found.to_string().contains(place), "{found}");
        assert_eq!(found.culprit, Culprit::Rule("wrong".into()));
    }
}

#[test]
fn device_addresses_lead_to_memory_that_is_compared() {
    let source = "#version 450
        #extension GL_EXT_buffer_reference2 : require
        layout(local_size_x = 64) in;
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; float values[]; };
        layout(push_constant) uniform Roots { Node list; Node result; uint skipped; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            result.values[i + skipped] = list.next.values[i] * 3.0;
        }";
    let verdict = |rules| verdict_of(source, ShaderStage::Compute, rules, |_| {});
    assert!(matches!(verdict(""), Verdict::Agrees { .. }));
    let Verdict::Differs(found) = verdict("wrong: (('fmul', a, 3.0), ('fadd', a, a))") else { panic!("not caught") };
    assert!(found.to_string().starts_with("device memory"), "{found}");
}

#[test]
fn every_width_and_subgroup_operation_agrees_with_the_interpreter() {
    let shaders = ["narrow", "wide", "subgroups"].map(|name| in_repository(&format!("tests/shaders/{name}.comp")));
    for options in [&["--wave", "64"][..], &["--wave", "32", "--no-opt"]] {
        let arguments = [&["check"], &shaders.each_ref().map(String::as_str)[..], options].concat();
        let report = Folder::new().rdnac(&arguments).ok();
        assert!(report.contains("3 agree, 0 differ"), "{report}");
    }
}
