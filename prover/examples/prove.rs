//! Checks rule files, and times each rule: `cargo run --release --example prove quick|thorough|prove FILE...`

#![allow(clippy::print_stdout)]

use rayon::prelude::*;
use rdnac_prover::{Mode, Options, prove};
use rdnac_rules::RuleSet;
use std::time::Instant;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let mode = match arguments.next().as_deref() {
        Some("quick") => Mode::Quick,
        Some("thorough") => Mode::Thorough,
        Some("prove") => Mode::Prove,
        _ => return Err("the first argument is quick, thorough or prove".into()),
    };
    let mut set = RuleSet::default();
    for path in arguments {
        set.prepend(&path, &std::fs::read_to_string(&path)?).map_err(|error| error.to_string())?;
    }
    set.rules.par_iter().with_max_len(1).for_each(|rule| {
        let start = Instant::now();
        let report = prove(&set, rule, &Options::new(mode));
        println!("{:8.3}s {}: {report}", start.elapsed().as_secs_f64(), set.name(rule));
    });
    Ok(())
}
