//! Where compile time goes: `cargo bench --bench passes -- FOLDER...`
//!
//! Compiles every `.spv` file under the folders on one thread, and prints each pass's share of the best of a few runs.

#![allow(clippy::print_stdout, reason = "a benchmark prints its result")]

use rdnac::{Compiler, Module, Options, Request, words_from_bytes};
use std::collections::BTreeMap;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 3;

fn main() -> anyhow::Result<()> {
    let folders = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut modules = vec![];
    for entry in folders.flat_map(walkdir::WalkDir::new) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "spv") {
            modules.push(words_from_bytes(&std::fs::read(path)?)?);
        }
    }
    anyhow::ensure!(!modules.is_empty(), "name a folder of .spv files");

    let compiler = Compiler::new(Options::default())?;
    let mut best: BTreeMap<&str, Duration> = BTreeMap::new();
    for _ in 0..RUNS {
        let mut times: BTreeMap<&str, Duration> = BTreeMap::new();
        for module in modules.iter().filter_map(|words| Module::parse(words).ok()) {
            for entry in &module.entry_points {
                let mut observer = |pass, _: Option<&_>, took| *times.entry(pass).or_default() += took;
                _ = compiler.compile(&module, entry, Request { observer: Some(&mut observer), ..Request::default() });
            }
        }
        for (pass, took) in times {
            best.entry(pass).and_modify(|best| *best = took.min(*best)).or_insert(took);
        }
    }
    let total: Duration = best.values().sum();
    let mut rows: Vec<_> = best.into_iter().chain([("total", total)]).collect();
    rows.sort_by_key(|&(_, took)| took);
    for (pass, took) in rows {
        println!("{:9.1} ms {:5.1}%  {pass}", took.as_secs_f64() * 1e3, 100.0 * took.div_duration_f64(total));
    }
    Ok(())
}
