//! No built-in rule may be refuted. Proving them all takes too long for here; `docs/proofs.md` has the command.

use rdnac_prover::{Mode, Options, Verdict, prove_all};
use rdnac_rules::RuleSet;
use std::fs;

#[test]
fn every_built_in_rule_passes_the_thorough_test() {
    let mut set = RuleSet::default();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../passes/rules")).unwrap() {
        let path = entry.unwrap().path();
        set.prepend(&path.to_string_lossy(), &fs::read_to_string(&path).unwrap()).unwrap();
    }
    assert!(!set.rules.is_empty());
    let reports = prove_all(&set, &set.rules, &Options::new(Mode::Thorough), |_, _| {});
    let failed =
        set.rules.iter().zip(reports).filter(|(_, it)| !matches!(it.verdict, Verdict::Proved | Verdict::Tested));
    let failures: Vec<String> = failed.map(|(rule, report)| format!("{}: {report}", set.name(rule))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
