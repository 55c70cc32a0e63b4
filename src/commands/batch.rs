//! Compiles many shaders on all cores.

use super::inputs;
use anyhow::Result;
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use rayon::prelude::*;
use rdnac::{Compiled, Compiler, Module, Request, Statistic};
use rdnac_fossil::{Durations, PipelineType, Row};
use rdnac_nir::Stage;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(clap::Args)]
pub struct Jobs {
    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Jobs {
    pub fn start(&self) -> Result<()> {
        Ok(rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, NonZero::get))
            .use_current_thread()
            .build_global()?)
    }
}

/// Maps in parallel, in order, with a progress bar if standard error is a terminal.
pub fn map_with_progress<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    let bar = ProgressBar::new(items.len() as u64).with_finish(ProgressFinish::AndClear);
    items.par_iter().with_max_len(8).progress_with(bar).map(map).collect()
}

/// One entry point's statistics, and whatever else the caller wants of it.
pub struct Success<T> {
    pub row: Row,
    pub extra: T,
}

/// A file or an entry point that was not compiled.
struct Failure {
    message: String,
    is_unsupported: bool,
}

type Outcome<T> = Result<Success<T>, Failure>;

/// A shader that has just been compiled.
pub struct Shader<'a> {
    pub module: &'a Module<'a>,
    pub entry: &'a rdnac::EntryPoint,
    pub compiled: &'a Compiled,
}

/// Compiles every entry point of one file.
fn compile_file<T>(
    compiler: &Compiler,
    path: &Path,
    extra: impl Fn(Shader) -> Result<T, rdnac::Error>,
) -> Vec<Outcome<T>> {
    let failure = |entry: Option<&str>, error: anyhow::Error| {
        let entry = entry.map_or(String::new(), |name| format!(" (entry point `{}`)", name.escape_debug()));
        let is_unsupported = error.downcast_ref::<rdnac::Error>().is_some_and(rdnac::Error::is_unsupported);
        Failure { message: format!("{}{entry}: {error:#}", path.display()), is_unsupported }
    };
    let compile_all = || -> Result<Vec<Outcome<T>>> {
        let words = inputs::read(path)?;
        let module = Module::parse(&words).map_err(rdnac::Error::from)?;
        let compile = |(index, entry): (u64, &rdnac::EntryPoint)| {
            let (started, name) = (Instant::now(), (module.entry_points.len() > 1).then_some(entry.name.as_str()));
            let compiled =
                compiler.compile(&module, entry, Request::default()).map_err(|error| failure(name, error.into()))?;
            let (binary, took) = (&compiled.binary, started.elapsed());
            let row = Row {
                database: path.display().to_string(),
                pipeline_type: if binary.launch.stage == Stage::Compute {
                    PipelineType::Compute
                } else {
                    PipelineType::Graphics
                },
                pipeline_hash: index,
                durations: Durations { pipeline_wall: took, pipeline: took, stage: took },
                executable: binary.launch.stage.to_string(),
                subgroup_size: binary.launch.wave_size,
                driver_hash: binary.statistics[Statistic::Hash],
                statistics: binary.statistics,
            };
            let extra = extra(Shader { module: &module, entry, compiled: &compiled })
                .map_err(|error| failure(name, error.into()))?;
            Ok(Success { row, extra })
        };
        Ok((0..).zip(&module.entry_points).map(compile).collect())
    };
    compile_all().unwrap_or_else(|error| vec![Err(failure(None, error))])
}

/// Compiles every file, lists the failures on standard error, and returns the successes and how many failed.
pub fn compile_all<T: Send>(
    compiler: &Compiler,
    files: &[PathBuf],
    extra: impl Fn(Shader) -> Result<T, rdnac::Error> + Sync,
) -> (Vec<Success<T>>, usize) {
    let outcomes = map_with_progress(files, |path| compile_file(compiler, path, &extra));
    let (mut failed, mut unsupported, mut listing) = (0, 0, String::new());
    let mut report = |failure: Failure| {
        *(if failure.is_unsupported { &mut unsupported } else { &mut failed }) += 1;
        listing.extend([&failure.message, "\n"]);
    };
    let successes: Vec<Success<T>> =
        outcomes.into_iter().flatten().filter_map(|outcome| outcome.map_err(&mut report).ok()).collect();
    eprintln!("{listing}{} compiled, {unsupported} unsupported, {failed} failed", successes.len());
    (successes, failed + unsupported)
}
