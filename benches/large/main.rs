//! How time and memory grow with a shader's size: `cargo bench --bench large -- [SHAPE[=N]...]`
//!
//! Compiles each shape at one size and at ten times that. Time is the processor's, and the best of a few runs.
//! The modules are left in `target/tmp`, for timing the whole command.

#![allow(clippy::print_stdout, reason = "a benchmark prints its result")]

mod shapes;

use cpu_time::ThreadTime;
use mimalloc::MiMalloc;
use peakmem_alloc::{PeakMemAlloc, PeakMemAllocTrait};
use rdnac::{Compiler, Module, Options, Request};
use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

#[global_allocator]
static HEAP: PeakMemAlloc<MiMalloc> = PeakMemAlloc::new(MiMalloc);

const RUNS: usize = 3;

struct Cost {
    milliseconds: f64,
    megabytes: f64,
    passes: BTreeMap<&'static str, Duration>,
}

fn measure(compiler: &Compiler, words: &[u32]) -> Result<Cost, rdnac::Error> {
    let mut passes = BTreeMap::new();
    HEAP.reset_peak_memory();
    let started = ThreadTime::now();
    let mut lap = started;
    let mut observer = |pass, _: Option<&_>, _| {
        *passes.entry(pass).or_default() += std::mem::replace(&mut lap, ThreadTime::now()).elapsed();
    };
    let module = Module::parse(words)?;
    compiler.compile(
        &module,
        &module.entry_points[0],
        Request { observer: Some(&mut observer), ..Request::default() },
    )?;
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    Ok(Cost { milliseconds, megabytes: HEAP.get_peak_memory() as f64 / 1e6, passes })
}

fn best(compiler: &Compiler, words: &[u32]) -> Result<Cost, rdnac::Error> {
    let mut best = measure(compiler, words)?;
    for _ in 1..if best.milliseconds < 500.0 { RUNS } else { 1 } {
        best = std::cmp::min_by(best, measure(compiler, words)?, |a, b| a.milliseconds.total_cmp(&b.milliseconds));
    }
    Ok(best)
}

fn main() -> Result<(), Box<dyn Error>> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let compiler = Compiler::new(Options::default())?;
    println!("{:22}{:>6}{:>9}{:>9}{:>7}{:>8}{:>8}{:>7}  slowest at 10 N", "", "N", "ms", "10 N", "", "MB", "10 N", "");
    for shape in shapes::SHAPES {
        let size = match wanted.iter().find_map(|it| it.strip_prefix(shape.name)?.strip_prefix('=')) {
            Some(size) => size.parse()?,
            None if wanted.is_empty() || wanted.iter().any(|it| it == shape.name) => shape.size,
            None => continue,
        };
        let cost = |size: u32| -> Result<Cost, Box<dyn Error>> {
            let (words, path) =
                (shape.words(size), format!("{}/{}-{size}.spv", env!("CARGO_TARGET_TMPDIR"), shape.name));
            std::fs::write(path, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
            Ok(best(&compiler, &words)?)
        };
        let (small, large) = (cost(size)?, cost(10 * size)?);
        print!("{:22}{:6}", shape.name, size);
        print!("{:9.1}{:9.1}{:6.1}x", small.milliseconds, large.milliseconds, large.milliseconds / small.milliseconds);
        print!("{:8.1}{:8.1}{:6.1}x", small.megabytes, large.megabytes, large.megabytes / small.megabytes);
        let mut passes = Vec::from_iter(large.passes);
        passes.sort_by_key(|&(_, took)| std::cmp::Reverse(took));
        passes.iter().take(3).for_each(|(pass, took)| print!("  {pass} {}", took.as_millis()));
        println!();
    }
    Ok(())
}
