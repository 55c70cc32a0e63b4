//! `compile`, `replay` and `diff`, as a user calls them.

mod common;

use common::{Folder, in_repository, statistic};

fn example(name: &str) -> Vec<u8> {
    std::fs::read(in_repository(&format!("examples/shaders/{name}.spv"))).expect("the example")
}

fn with_examples() -> Folder {
    let folder = Folder::new();
    for name in ["blur.comp", "mesh.vert", "mesh.frag"] {
        folder.write(&format!("shaders/{name}.spv"), example(name));
    }
    folder
}

const TWO_ENTRY_POINTS: &str = "OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %f \"first\"
    OpEntryPoint Vertex %f \"second\"
    OpExecutionMode %f LocalSize 1 1 1
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %f = OpFunction %void None %type
    %entry = OpLabel
    OpReturn
    OpFunctionEnd";

#[test]
fn bad_input_gets_one_message_and_leaves_the_output_alone() {
    let (folder, blur) = (Folder::new(), example("blur.comp"));
    folder.write("text.spv", "hello");
    folder.write("empty.spv", "");
    folder.write("cut.spv", &blur[..blur.len() / 8 * 4]);
    folder.write("odd.spv", &blur[..blur.len() - 1]);
    folder.write(
        "kernel.spvasm",
        TWO_ENTRY_POINTS.replace("GLCompute", "Kernel").replace("OpEntryPoint Vertex %f \"second\"", ""),
    );
    folder.write(
        "stage.spvasm",
        TWO_ENTRY_POINTS.replace("GLCompute", "Geometry").replace("OpEntryPoint Vertex %f \"second\"", ""),
    );
    folder.write(
        "rays.spvasm",
        format!("OpCapability RayQueryKHR\n{}", TWO_ENTRY_POINTS.replace("OpEntryPoint Vertex %f \"second\"", "")),
    );
    folder.write("out.s", "kept");
    for (file, cause) in [
        ("text.spv", "not SPIR-V"),
        ("empty.spv", "empty"),
        ("cut.spv", "cut off"),
        ("odd.spv", "cut off"),
        ("missing.spv", "No such file"),
        ("kernel.spvasm", "OpenCL"),
        ("stage.spvasm", "unsupported: the Geometry stage"),
        ("rays.spvasm", "unsupported: capability RayQueryKHR"),
    ] {
        let run = folder.rdnac(&["compile", file, "-o", "out.s"]);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        run.refused(1, &[file, cause]);
        assert_eq!(folder.read("out.s"), b"kept");
    }
}

#[test]
fn bad_usage_has_status_2_and_says_what_would_work() {
    let folder = with_examples();
    for (options, hint) in [
        (&["--target", "gfx9000"][..], "gfx1201"),
        (&["--wave", "16"], "32 or 64"),
        (&["--option", "lower_bitfeld_insert=true"], "lower_bitfield_insert"),
        (&["--disable", "lower_fdiv"], "requires"),
        (&["--disable", "nothing_*"], "no rule"),
        (&["--spec", "7=1"], "the module has 0"),
        (&["--spec", "0=wide"], "integer"),
        (&["--entry", "other"], "`main`"),
        (&["--dump-after", "scalarise"], "scalarize"),
        (&["-o", "shaders/blur.comp.spv"], "replace the input"),
    ] {
        folder.rdnac(&[&["compile", "shaders/blur.comp.spv"], options].concat()).refused(2, &[hint]);
    }
}

#[test]
fn either_byte_order_compiles_alike() {
    let folder = with_examples();
    folder.write(
        "swapped.spv",
        example("mesh.frag").chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<u8>>(),
    );
    assert_eq!(
        folder.rdnac(&["compile", "swapped.spv"]).ok(),
        folder.rdnac(&["compile", "shaders/mesh.frag.spv"]).ok()
    );
}

#[test]
fn the_shipped_modules_are_their_sources() {
    let folder = with_examples();
    for name in ["blur.comp", "mesh.vert", "mesh.frag"] {
        let from_source = folder.rdnac(&["compile", &in_repository(&format!("examples/shaders/{name}"))]).ok();
        assert_eq!(from_source, folder.rdnac(&["compile", &format!("shaders/{name}.spv")]).ok());
    }
}

#[test]
fn a_specialization_constant_sizes_shared_memory() {
    let folder = with_examples();
    let lds =
        |radius: &str| statistic(&folder.rdnac(&["compile", "shaders/blur.comp.spv", "--spec", radius]).ok(), "LDS");
    assert_eq!((lds("0=0"), lds("0=100")), (1024, 5120));
}

#[test]
fn an_entry_point_is_chosen_by_name_or_index() {
    let folder = Folder::new();
    folder.write("two.spvasm", TWO_ENTRY_POINTS);
    folder.rdnac(&["compile", "two.spvasm"]).refused(2, &["`first` (compute)", "`second` (vertex)"]);
    assert!(folder.rdnac(&["compile", "two.spvasm", "--entry", "second"]).ok().contains("; vertex shader"));
    assert!(folder.rdnac(&["compile", "two.spvasm", "--entry", "0"]).ok().contains("; compute shader, wave32"));
    assert!(folder.rdnac(&["replay", "two.spvasm"]).ok().contains("two.spvasm,GRAPHICS,0000000000000001,"));
}

#[test]
fn every_dump_reads_back_and_every_pass_is_timed() {
    let run = Folder::new().rdnac(&[
        "compile",
        &in_repository("tests/shaders/textures.frag"),
        "--dump-after",
        "all",
        "--emit",
        "nir",
    ]);
    for dump in run.stderr.split("// after ").skip(1) {
        let (pass, text) = dump.split_once('\n').expect("a pass's name");
        assert!(rdnac::PASS_NAMES.contains(&pass), "{pass}");
        assert_eq!(
            rdnac_nir::text::parse(text).unwrap_or_else(|error| panic!("{pass}: {error}")).to_string().trim(),
            text.trim()
        );
    }
    assert!(run.stderr.contains(&run.stdout));
    let timed = with_examples().rdnac(&["compile", "shaders/mesh.vert.spv", "--time-passes"]).stderr;
    assert!(["frontend", "simplify", "allocate", "total"].iter().all(|pass| timed.contains(pass)), "{timed}");
}

#[test]
fn json_has_the_statistics_and_the_rules() {
    let folder = with_examples();
    let json: serde_json::Value =
        serde_json::from_str(&folder.rdnac(&["compile", "shaders/mesh.frag.spv", "--emit", "json"]).ok())
            .expect("JSON");
    assert_eq!(json["statistics"]["Instrs"], statistic(json["assembly"].as_str().expect("a listing"), "Instrs"));
    assert_eq!((&json["rules"]["lower_fpow32"], &json["launch"]["discards"]), (&2.into(), &true.into()));
}

#[test]
fn replay_lists_a_bad_shader_and_gives_the_same_rows_on_any_number_of_threads() {
    let folder = with_examples();
    folder.write("shaders/nested/bad.spv", "hello");
    let rows = |jobs: &str| {
        folder
            .rdnac(&["replay", "shaders", "-j", jobs, "-o", "out.csv"])
            .refused(1, &["nested/bad.spv: not SPIR-V", "3 compiled"]);
        let text = String::from_utf8(folder.read("out.csv")).expect("text");
        let without_durations = |line: &str| {
            itertools::join(
                line.split(',').enumerate().filter(|(column, _)| !(3..6).contains(column)).map(|(_, cell)| cell),
                ",",
            )
        };
        text.lines().map(without_durations).collect::<Vec<_>>()
    };
    assert_eq!((rows("1").len(), rows("1")), (4, rows("4")));
    assert!(rows("2")[1].starts_with("shaders/blur.comp.spv,COMPUTE,0000000000000000,compute,64,"));
}

#[test]
fn diff_shows_what_a_disabled_rule_was_worth() {
    let folder = with_examples();
    folder.rdnac(&["replay", "shaders", "--disable", "fuse_fdot*", "-o", "before.csv"]).ok();
    folder.rdnac(&["replay", "shaders", "-o", "after.csv"]).ok();
    let report = folder.rdnac(&["diff", "before.csv", "after.csv"]).ok();
    assert!(report.contains("Totals from 1 (33.33% of 3) affected shaders:"), "{report}");
    folder.rdnac(&["diff", "before.csv", "shaders/blur.comp.spv"]).refused(2, &["blur.comp.spv"]);
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = Folder::new();
    let script = folder.rdnac(&["completions", "bash"]).ok();
    for command in ["compile", "replay", "diff", "run", "check", "rules", "try", "completions"] {
        assert!(folder.rdnac(&[command, "--help"]).ok().contains(&format!("\n  rdnac {command} ")), "{command}");
        assert!(script.contains(&format!("rdnac,{command})")), "{command}");
    }
    folder.write(
        "complete.bash",
        script + "COMP_WORDS=(rdnac compile --ann); COMP_CWORD=2; _rdnac rdnac --ann compile; echo $COMPREPLY",
    );
    assert_eq!(folder.run("bash", &["complete.bash"]).ok(), "--annotate\n");
}
