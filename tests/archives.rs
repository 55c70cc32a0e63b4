//! The commands, on Fossilize archives.

mod common;

use common::{Folder, Run};
use rdnac_fossilize::{Tag, Writer};
use serde_json::{Value, json};
use std::collections::HashMap;

const VERTEX: &str = "#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 color;
void main() { gl_Position = position; color = position * 3.0; }";

const FRAGMENT: &str = "#version 450
layout(location = 0) in vec4 color;
layout(location = 0) out vec4 result;
void main() { result = sin(color); }";

const COMPUTE: &str = "#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint FACTOR = 1;
layout(binding = 0) buffer Data { uint data[]; };
void main() { uint x = data[gl_LocalInvocationIndex]; data[gl_LocalInvocationIndex] = (x | FACTOR) - (x & FACTOR); }";

const RULE: &str = "mine: (('isub', ('ior', a, b), ('iand', a, b)), ('ixor', a, b))";

struct Project(Folder);

fn stage(bit: u32, module: u64) -> Value {
    json!({ "stage": bit, "module": Writer::handle(module), "name": "main" })
}

fn graphics(stages: &[Value]) -> Value {
    json!({ "stages": stages, "pNext": [{ "sType": 1000044002, "colorAttachmentFormats": [109] }] })
}

impl Project {
    /// `game.foz` has a graphics pipeline 0xa and compute pipelines 0xb to 0xd, of which the last two are the same.
    fn new(change: impl FnOnce(&mut Writer)) -> Project {
        let (project, mut writer) = (Project(Folder::new()), Writer::default());
        for (hash, name, source) in [(1, "s.vert", VERTEX), (2, "s.frag", FRAGMENT), (3, "s.comp", COMPUTE)] {
            project.0.write(name, source);
            writer.module(hash, &rdnac_amber::toolchain::build_file(project.0.path(name)).unwrap());
        }
        writer.object(Tag::Graphics, 0xa, graphics(&[stage(1, 1), stage(16, 2)]));
        let mut compute = stage(32, 3);
        compute["pNext"] = json!([{ "sType": 1000225001, "requiredSubgroupSize": 32 }]);
        writer.object(Tag::Compute, 0xb, json!({ "stage": compute }));
        compute["pNext"][0]["requiredSubgroupSize"] = json!(64);
        compute["specializationInfo"] =
            json!({ "data": "eFY0Eg==", "mapEntries": [{ "constantID": 0, "offset": 0, "size": 4 }] });
        writer.object(Tag::Compute, 0xc, json!({ "stage": compute }));
        writer.object(Tag::Compute, 0xd, json!({ "stage": compute }));
        change(&mut writer);
        project.0.write("game.foz", writer.bytes);
        project
    }

    fn run(&self, arguments: &str) -> Run {
        self.0.rdnac(&arguments.split(' ').collect::<Vec<_>>())
    }
}

impl Run {
    fn rows(&self) -> Vec<HashMap<String, String>> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    fn keys(&self) -> Vec<String> {
        let key = |row: &HashMap<String, String>| format!("{} {}", &row["Pipeline hash"][15..], row["Executable name"]);
        self.rows().iter().map(key).collect()
    }
}

#[test]
fn rows_carry_fossilizes_keys_and_identical_work_is_done_once() {
    let output = Project::new(|_| {}).run("replay game.foz");
    assert_eq!((output.status, output.stderr.as_str()), (0, "5 compiled, 0 unsupported, 0 failed\n"));
    assert_eq!(output.keys(), ["a vertex", "a fragment", "b compute", "c compute", "d compute"]);
    let rows = output.rows();
    assert_eq!([&rows[0]["Database"], &rows[0]["Pipeline hash"]], ["game.foz", "000000000000000a"]);
    assert_eq!([&rows[2]["Subgroup size"], &rows[3]["Subgroup size"]], ["32", "64"]);
    assert_eq!(rows[3]["PSO duration (ns)"], rows[4]["PSO duration (ns)"]);
}

#[test]
fn shards_add_up_to_a_run_that_never_changes() {
    let project = Project::new(|_| {});
    let whole = project.run("replay . --no-times -j 1").stdout;
    assert_eq!(whole.lines().count(), 1 + 5 + 3);
    for count in [1, 3, 9] {
        let shards =
            (1..=count).map(|number| project.run(&format!("replay . --no-times --shard {number}/{count}")).stdout);
        let rows: String = shards.map(|csv| csv.split_once('\n').unwrap().1.to_owned()).collect();
        assert_eq!(rows, whole.split_once('\n').unwrap().1);
    }
    assert_eq!(project.run("replay . --shard 0/2").status, 2);
}

#[test]
fn a_stage_that_we_lack_is_named_and_spares_the_fragment_shader() {
    let stages = [stage(1, 1), stage(8, 1), stage(16, 2)];
    let project = Project::new(|writer| writer.object(Tag::Graphics, 0xe, graphics(&stages)));
    let output = project.run("replay game.foz");
    assert_eq!(output.keys()[..4], ["a vertex", "a fragment", "e fragment", "b compute"]);
    assert!(output.stderr.starts_with("game.foz, pipeline 000000000000000e: "), "{}", output.stderr);
    assert!(output.stderr.ends_with("the geometry stage\n6 compiled, 1 unsupported, 0 failed\n"), "{}", output.stderr);
    assert_eq!(project.run("compile game.foz --pipeline e --stage fs").status, 0);
}

#[test]
fn a_broken_shader_spares_its_partner() {
    let stages = [stage(1, 3), stage(16, 2)];
    let output = Project::new(|writer| writer.object(Tag::Graphics, 0xe, graphics(&stages))).run("replay game.foz");
    assert_eq!((output.status, output.keys()[2].as_str()), (1, "e fragment"));
    assert!(output.stderr.contains("(vertex): its module has no vertex entry point `main`"), "{}", output.stderr);
}

#[test]
fn damage_is_a_warning() {
    let cut_off = Project::new(|writer| _ = writer.bytes.pop()).run("replay game.foz");
    let altered = Project::new(|writer| *writer.bytes.last_mut().unwrap() ^= 1).run("replay game.foz");
    for (output, reason) in [(cut_off, "cut off"), (altered, "checksum")] {
        assert_eq!((output.status, output.keys().len()), (0, 4));
        assert!(output.stderr.starts_with("warning: game.foz") && output.stderr.contains(reason), "{}", output.stderr);
    }
}

#[test]
fn a_bad_run_replaces_no_file() {
    let project = Project::new(|_| {});
    project.0.write("bad.foz", "text");
    project.0.write("good.csv", "good");
    assert!(project.run("replay bad.foz -o good.csv").stderr.contains("bad.foz: not a Fossilize archive"));
    assert_eq!(project.0.read("good.csv"), b"good");
    assert_eq!(project.run("replay . -o game.foz").status, 2);
}

#[test]
fn compile_lists_the_shader_of_a_row() {
    let project = Project::new(|_| {});
    for row in project.run("replay game.foz").rows() {
        let command =
            format!("compile game.foz --pipeline {} --stage {}", row["Pipeline hash"], row["Executable name"]);
        let json: Value = serde_json::from_str(&project.run(&format!("{command} --emit json")).stdout).unwrap();
        assert_eq!(json["statistics"]["Hash"].to_string(), row["Hash"]);
    }
    assert!(project.run("compile game.foz --pipeline 0xC").stdout.contains("0x12345678"));
    assert!(project.run("compile game.foz --pipeline a").stdout.contains("\n// fragment shader\n"));
    let unknown = project.run("compile game.foz --pipeline f");
    assert_eq!((unknown.status, unknown.stderr.contains("the archive has 4: 000000000000000a")), (2, true));
}

#[test]
fn rules_are_measured_with_each_pipelines_state() {
    let project = Project::new(|_| {});
    project.0.write("my.rules", RULE);
    let tried = project.run("try my.rules game.foz");
    assert!(tried.stdout.contains("mine: fired 3 times in 3 shaders"), "{}{}", tried.stdout, tried.stderr);
    assert!(tried.stdout.contains("rdnac compile game.foz '--pipeline=000000000000000"), "{}", tried.stdout);

    let instructions = |options: &str| -> i64 {
        let rows = project.run(&format!("replay game.foz{options}")).rows();
        rows.iter().map(|row| row["Instructions"].parse::<i64>().unwrap()).sum()
    };
    let effect = project.run("rules effect game.foz --rules my.rules --only mine --format csv").rows().remove(0);
    assert_eq!(effect["Shaders"], "3");
    assert_eq!(effect["Instrs"], (instructions(" --rules my.rules") - instructions("")).to_string());
}

#[test]
fn check_runs_every_shader() {
    let report = Project::new(|_| {}).run("check game.foz").ok();
    assert!(report.contains("game.foz, pipeline 000000000000000c (compute): agrees"), "{report}");
    assert!(report.contains("5 agree, 0 differ"), "{report}");
}

#[test]
fn check_runs_a_pipeline_linked_and_with_its_formats() {
    // B8G8R8A8_UNORM, R16G16B16A16_SFLOAT and A2B10G10R10_SNORM attributes; UNORM8, UNORM16 and SFLOAT16 targets.
    let project = Project::new(|writer| {
        for (hash, attribute, target) in [(0x10, 44, 37), (0x11, 97, 91), (0x12, 65, 97)] {
            let mut pipeline = graphics(&[stage(1, 1), stage(16, 2)]);
            pipeline["pNext"][0]["colorAttachmentFormats"] = json!([target]);
            pipeline["vertexInputState"] = json!({
                "attributes": [{ "location": 0, "binding": 1, "format": attribute, "offset": 4 }],
                "bindings": [{ "binding": 1, "stride": 12, "inputRate": 0 }],
            });
            writer.object(Tag::Graphics, hash, pipeline);
        }
    });
    assert!(project.run("check game.foz").ok().contains("11 agree, 0 differ"));
}
