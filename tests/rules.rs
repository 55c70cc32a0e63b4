//! `rules` and `try`, as a user calls them.

mod common;

use common::{Folder, in_repository, statistic};

const WRONG: &str = "# Wrong for a negative a.\n(('ishr', a, 1), ('ushr', a, 1)),\n";

#[test]
fn list_and_conditions_show_what_there_is() {
    let folder = Folder::new();
    let list = folder.rdnac(&["rules", "list"]).ok();
    assert!(["multiple_of_4_mask", "vector, required", "isel_add3"].iter().all(|part| list.contains(part)));
    assert_eq!(
        folder.rdnac(&["rules", "list", "add_zero"]).ok().split_whitespace().collect::<String>(),
        "add_zeromain(('iadd',a,0),a)"
    );
    assert!(
        folder
            .rdnac(&["rules", "conditions"])
            .ok()
            .lines()
            .any(|line| line.starts_with("is_used_once") && line.contains("has one use"))
    );
}

#[test]
fn a_wrong_rule_is_refuted_and_refused() {
    let (folder, shader) = (Folder::new(), in_repository("examples/shaders/blur.comp.spv"));
    folder.write("wrong.rules", WRONG);
    for arguments in [
        &["rules", "prove", "wrong.rules"][..],
        &["rules", "prove", "--no-solver", "wrong.rules"],
        &["try", "wrong.rules", &shader],
    ] {
        let run = folder.rdnac(arguments);
        assert!(
            run.status == 1 && run.stdout.contains("wrong.rules:2: refuted") && !run.stdout.contains("Totals"),
            "{}",
            run.stdout
        );
    }
    folder.rdnac(&["compile", &shader, "--rules", "wrong.rules"]).refused(1, &["wrong.rules:2", "refuted"]);
}

#[test]
fn an_unreadable_rule_has_status_2_and_shows_its_place() {
    let folder = Folder::new();
    folder.write("typo.rules", "\n(('imull', a, 1), a)");
    folder.rdnac(&["rules", "prove", "typo.rules"]).refused(2, &["typo.rules:2", "did you mean `imul`", "^^^"]);
}

#[test]
fn a_rule_file_reads_the_same_however_it_was_saved() {
    let (folder, text) = (Folder::new(), "# café\r\nhalve: (('udiv', a, 2), ('ushr', a, 1)),\r\n");
    folder.write("plain.rules", text);
    folder.write("bom.rules", format!("\u{feff}{text}"));
    folder
        .write("wide.rules", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    for file in ["plain.rules", "bom.rules", "wide.rules"] {
        assert!(folder.rdnac(&["rules", "prove", file]).ok().starts_with("halve: proved"));
    }
}

#[test]
fn try_reports_what_two_replays_would() {
    let (folder, rules, shaders) =
        (Folder::new(), in_repository("examples/fifth_power.rules"), in_repository("examples/shaders"));
    folder.rdnac(&["replay", &shaders, "-o", "before.csv"]).ok();
    folder.rdnac(&["replay", &shaders, "--rules", &rules, "-o", "after.csv"]).ok();
    let (tried, report) =
        (folder.rdnac(&["try", &rules, &shaders]).ok(), folder.rdnac(&["diff", "before.csv", "after.csv"]).ok());
    assert!(tried.contains("fpow_fifth: fired 1 times in 1 shaders") && tried.contains(&report), "{tried}");
}

#[test]
fn each_effect_is_that_of_disabling_the_rule() {
    let folder = Folder::new();
    folder.run("glslangValidator", &["-V", &in_repository("tests/shaders/library.comp"), "-o", "library.spv"]).ok();
    let effects: serde_json::Value =
        serde_json::from_str(&folder.rdnac(&["rules", "effect", "library.spv", "--format", "json"]).ok())
            .expect("JSON");
    let with = folder.rdnac(&["compile", "library.spv"]).ok();
    let optional = effects["rules"].as_array().expect("a list").iter().filter(|effect| effect["required"] == false);
    let (fired, idle): (Vec<_>, Vec<_>) = optional.partition(|effect| effect["fired"] != 0);
    assert!(fired.len() > 10);
    for effect in fired.iter().chain(idle.iter().step_by(8)) {
        let without =
            folder.rdnac(&["compile", "library.spv", "--disable", effect["name"].as_str().expect("a name")]).ok();
        for name in ["Instrs", "VGPRs", "VMEM", "VOPD", "Latency"] {
            assert_eq!(
                effect["changes"][name],
                statistic(&with, name) as i64 - statistic(&without, name) as i64,
                "{effect}"
            );
        }
        assert!(effect["fired"] != 0 || with == without, "{effect}");
    }
    assert!(
        folder
            .rdnac(&["rules", "effect", "library.spv", "--format", "csv"])
            .ok()
            .starts_with("Rule,Fired,Shaders,NIR,")
    );
}
