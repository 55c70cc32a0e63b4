//! Compiles randomly damaged shaders: `cargo bench --bench damage -- FIRST_SEED COUNT FOLDER...`
//!
//! Each must give code or an error within the caps. One that does not is saved in the current folder.
//! With `--profile dev`, overflows and invalid IR count too.

#![allow(clippy::print_stdout, reason = "a benchmark prints its result")]

mod damage;

use anyhow::{Context, ensure};
use cpu_time::ThreadTime;
use mimalloc::MiMalloc;
use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};
use rdnac::{Compiler, Error, Module, Options, Request, words_from_bytes};
use std::time::Duration;

#[global_allocator]
static HEAP: PeakMemAlloc<MiMalloc> = PeakMemAlloc::new(MiMalloc);

const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 2 << 30;

fn compile(compiler: &Compiler, words: &[u32]) -> Result<(), Error> {
    let module = Module::parse(words)?;
    module.entry_points.iter().try_for_each(|entry| compiler.compile(&module, entry, Request::default()).map(drop))
}

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let mut number = || arguments.next().and_then(|it| it.parse::<u64>().ok()).context("give a seed and a count");
    let (first, count) = (number()?, number()?);
    let mut modules = vec![];
    for entry in arguments.flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name()) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "spv") {
            modules.push(words_from_bytes(&std::fs::read(path)?)?);
        }
    }
    ensure!(!modules.is_empty(), "name a folder of .spv files");

    let compiler = Compiler::new(Options::default())?;
    let ([mut compiled, mut refused, mut faults], mut longest, mut largest) = ([0; 3], Duration::ZERO, 0);
    for seed in first..first + count {
        let words = damage::damaged(&modules[seed as usize % modules.len()], seed);
        HEAP.reset_peak_memory();
        let started = ThreadTime::now();
        let result = compile(&compiler, &words);
        let (took, bytes) = (started.elapsed(), HEAP.get_peak_memory());
        (longest, largest) = (longest.max(took), largest.max(bytes));
        if matches!(result, Err(Error::Internal(_))) || took > MAX_TIME || bytes > MAX_BYTES {
            let name = format!("damaged-{seed}.spv");
            std::fs::write(&name, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
            println!("{name}: {took:.1?}, {} MiB, {result:.200?}", bytes >> 20);
            faults += 1;
        } else {
            *if result.is_ok() { &mut compiled } else { &mut refused } += 1;
        }
    }
    println!("{compiled} compiled, {refused} refused; at most {longest:.2?} and {} MiB", largest >> 20);
    ensure!(faults == 0, "{faults} crashed or passed a cap");
    Ok(())
}
