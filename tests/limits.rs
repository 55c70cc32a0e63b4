//! Large shaders compile, and one past a limit of docs/limits.md is refused by name.

mod common;
#[path = "../benches/large/shapes.rs"]
mod shapes;

use common::{Folder, bytes, compile, module_text, statistic};
use itertools::Itertools;
use rdnac_frontend::limits;
use shapes::SHAPES;

fn shape(name: &str, size: u32) -> Vec<u32> {
    SHAPES.iter().find(|shape| shape.name == name).expect("a shape").words(size)
}

fn on_a_small_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, job).expect("a thread").join().expect("no panic"))
}

#[test]
fn every_shape_compiles_on_a_small_stack() {
    for shape in SHAPES {
        let words = shape.words(shape.size / 2);
        assert_eq!(on_a_small_stack(|| compile(&words).err()), None, "{}", shape.name);
    }
}

#[test]
fn every_shape_computes_what_its_source_does() {
    let folder = Folder::new();
    for shape in SHAPES {
        // Enough to spill. Each level of nested loops multiplies the time that they run for.
        let size = if shape.name == "nested_loops" { 2 } else { 280 };
        folder.write(&format!("{}.spv", shape.name), bytes(&shape.words(size)));
    }
    let report = folder.rdnac(&["check", "."]).ok();
    assert!(report.contains(&format!("{} agree", SHAPES.len())), "{report}");
}

#[test]
fn shapes_past_a_limit_are_refused() {
    let deep = limits::NESTING as u32;
    let mut many_ids = shape("integer_chain", 1);
    many_ids[3] = limits::ID_BOUND + 1;
    for (words, limit) in [
        (shape("nested_ifs", deep), "nesting of control flow and calls is limited to 4096"),
        (shape("nested_loops", deep), "nesting of control flow and calls"),
        (shape("call_chain", deep), "nesting of control flow and calls"),
        (shape("call_tree", 1 << 30), "after inlining"),
        (many_ids, "id bound is limited to 4194304"),
    ] {
        let error = on_a_small_stack(|| compile(&words).err()).expect(limit).to_string();
        assert!(error.starts_with("too large") && error.contains(limit), "{error}");
    }
}

/// Declares `%t{depth}`: an integer in that many arrays of one element.
fn nested_type(depth: u32) -> String {
    let arrays = (1..=depth).map(|level| format!("%t{level} = OpTypeArray %t{} %one", level - 1));
    format!("%t0 = OpTypeInt 32 1\n{}", arrays.format("\n"))
}

fn array_variable(class: &str, length: u32) -> String {
    format!(
        "%length = OpConstant %uint {length}
        %array = OpTypeArray %uint %length
        %pointer = OpTypePointer {class} %array
        %element = OpTypePointer {class} %uint
        %variable = OpVariable %pointer {class}"
    )
}

#[test]
fn declarations_past_a_limit_are_refused() {
    let (folder, touch) = (Folder::new(), "%at = OpAccessChain %element %variable %one\nOpStore %at %one");
    let empty_structs = "%empty = OpTypeStruct
        %length = OpConstant %uint 200000
        %row = OpTypeArray %empty %length
        %table = OpTypeArray %row %length";
    let group = format!(
        "{}%group = OpDecorationGroup\nOpGroupDecorate %group{}",
        "OpDecorate %group Flat\n".repeat(3000),
        " %one".repeat(3000)
    );
    for (declarations, body, limit) in [
        (nested_type(limits::TYPE_NESTING + 1), "", "nesting of types is limited to 255"),
        (array_variable("Private", limits::ELEMENTS + 1), touch, "scalars in a variable is limited to 262144"),
        (array_variable("Private", u32::MAX), "%all = OpUndef %array", "scalars in a value is limited to 262144"),
        (array_variable("Workgroup", 16385), touch, "shared memory in bytes is limited to 65536"),
        (empty_structs.into(), "%all = OpUndef %table", "with variables and composites, is limited to 33554432"),
        (group, "", "decorations is limited to 4194304"),
        ("OpExecutionMode %main LocalSize 1025 1 1".into(), "", "invocations in a workgroup is limited to 1024"),
    ] {
        folder.write("large.spvasm", module_text(&declarations, body));
        folder.rdnac(&["compile", "large.spvasm"]).refused(1, &["too large", limit]);
    }
}

#[test]
fn the_deepest_type_can_be_copied_on_a_small_stack() {
    let depth = limits::TYPE_NESTING;
    let declarations = format!("{}\n%pointer = OpTypePointer Function %t{depth}", nested_type(depth));
    let body = format!("%a = OpVariable %pointer Function\n%b = OpLoad %t{depth} %a\nOpStore %a %b");
    let folder = Folder::new();
    folder.write("deep.spvasm", module_text(&declarations, &body));
    let words = rdnac_amber::toolchain::build_file(folder.path("deep.spvasm")).expect("it assembles");
    assert_eq!(on_a_small_stack(|| compile(&words).err()), None);
}

#[test]
fn files_past_a_limit_are_refused_unread() {
    let folder = Folder::new();
    for name in ["huge.spv", "huge.rules"] {
        std::fs::File::create(folder.path(name)).and_then(|file| file.set_len(1 << 30)).expect("a sparse file");
    }
    folder.rdnac(&["compile", "huge.spv"]).refused(1, &["a module is limited to 268435456 bytes"]);
    folder.rdnac(&["rules", "prove", "huge.rules"]).refused(2, &["a rule file is limited to 16777216 bytes"]);
}

#[test]
#[cfg(unix)]
fn an_endless_file_is_refused() {
    Folder::new().rdnac(&["rules", "prove", "/dev/zero"]).refused(2, &["a rule file is limited"]);
}

#[test]
fn a_long_block_needs_no_optimization_to_fit() {
    let folder = Folder::new();
    folder.write("long.spv", bytes(&shape("long_block", 1500)));
    assert_eq!(statistic(&folder.rdnac(&["compile", "--no-opt", "long.spv"]).ok(), "SpillSGPRs"), 0);
}
