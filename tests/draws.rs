//! Vertex and fragment code draws the right thing.

mod common;

use common::{Folder, in_repository};

#[test]
fn draw_scripts_pass_however_they_are_compiled() {
    let scripts = in_repository("tests/draws");
    let summary = format!("{} passed, 0 failed", std::fs::read_dir(&scripts).expect("the folder exists").count());
    for options in ["--wave=32", "--wave=64", "--wave=32 --unlinked --no-opt", "--wave=64 --no-opt"] {
        let arguments: Vec<&str> = ["run", &scripts].into_iter().chain(options.split(' ')).collect();
        assert!(Folder::new().rdnac(&arguments).ok().contains(&summary), "{options}");
    }
}

#[test]
fn a_picture_is_written_of_one_script_only() {
    let folder = Folder::new();
    folder.rdnac(&["run", &in_repository("tests/draws/dual_source.amber"), "--png", "frame.png"]).ok();
    assert!(folder.read("frame.png").starts_with(b"\x89PNG"));
    folder.rdnac(&["run", &in_repository("tests/draws"), "--png", "all.png"]).refused(2, &["one script"]);
}

#[test]
fn check_agrees_with_graphics_shaders() {
    let report = Folder::new().rdnac(&["check", &in_repository("tests/pictures")]).ok();
    assert!(report.contains("2 agree, 0 differ, 0 inconclusive"), "{report}");
}

#[test]
fn a_parameter_load_waits_for_a_transcendental_in_an_earlier_block() {
    let folder = Folder::new();
    folder.write(
        "shine.frag",
        "#version 450
        layout(location = 0) in vec4 a;
        layout(location = 1) in vec4 b;
        layout(location = 0) out vec4 color;
        void main() {
            vec4 shine = vec4(0);
            if (a.w > 0.0) shine = pow(dot(normalize(a.xyz), a.wzy), 16.0) * vec4(1, 2, 3, 4);
            color = shine + b;
        }",
    );
    assert!(folder.rdnac(&["check", "shine.frag"]).ok().contains("1 agree"));
}
