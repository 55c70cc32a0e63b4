//! Compiles many shaders on all cores, into rows of statistics.

use super::shard::Shard;
use super::survey::{Failure, Place, survey};
use super::work::Work;
use anyhow::Result;
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use rayon::prelude::*;
use rdnac::{Compiled, Compiler, Statistic, Statistics};
use rdnac_fossil::{Durations, PipelineType, Row};
use rdnac_nir::Stage;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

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
    items.par_iter().with_max_len(1).progress_with(bar).map(map).collect()
}

/// One shader's statistics, and whatever else the caller wants of it.
pub struct Success<T> {
    pub row: Row,
    pub extra: T,
}

/// A shader that has just been compiled.
pub struct Shader<'a> {
    pub compiled: &'a Compiled,
    /// It and the shader that it was linked with, if any.
    pub linked: &'a [Compiled],
    /// Its place in `linked`.
    pub index: usize,
    pub work: &'a Work<'a>,
}

impl Shader<'_> {
    /// What another compiler makes of it, in the same pipeline.
    pub fn compile_with(&self, compiler: &Compiler) -> Result<Compiled, rdnac::Error> {
        Ok(self.work.compile(compiler)?.swap_remove(self.index))
    }
}

/// What is kept of a compiled shader. It does not depend on where the shader was found.
#[derive(Clone)]
struct Measured<T> {
    stage: Stage,
    wave_size: u32,
    statistics: Statistics,
    /// For it and the shader that it was linked with.
    took: Duration,
    shaders: u32,
    extra: T,
}

impl<T> Measured<T> {
    fn into_success(self, place: &Place) -> Success<T> {
        let row = Row {
            database: place.path.display().to_string(),
            pipeline_type: if self.stage == Stage::Compute { PipelineType::Compute } else { PipelineType::Graphics },
            pipeline_hash: place.hash(),
            durations: Durations { pipeline_wall: self.took, pipeline: self.took, stage: self.took / self.shaders },
            executable: self.stage.to_string(),
            subgroup_size: self.wave_size,
            driver_hash: self.statistics[Statistic::Hash],
            statistics: self.statistics,
        };
        Success { row, extra: self.extra }
    }
}

/// Compiles every file, lists the failures on standard error, and returns the successes and how many failed.
/// `extra` sees identical shaders only once, and its result is copied for the others.
pub fn compile_all<T: Clone + Send + Sync>(
    compiler: &Compiler,
    files: &[PathBuf],
    extra: impl Fn(Shader) -> Result<T, rdnac::Error> + Sync,
) -> (Vec<Success<T>>, usize) {
    compile_shard(compiler, files, Shard::WHOLE, extra)
}

pub fn compile_shard<T: Clone + Send + Sync>(
    compiler: &Compiler,
    files: &[PathBuf],
    shard: Shard,
    extra: impl Fn(Shader) -> Result<T, rdnac::Error> + Sync,
) -> (Vec<Success<T>>, usize) {
    let outcomes = survey(files, shard, |work| {
        let started = Instant::now();
        let (linked, took) = (work.compile(compiler)?, started.elapsed());
        let measure = |(index, compiled): (usize, &Compiled)| {
            Ok(Measured {
                stage: compiled.binary.launch.stage,
                wave_size: compiled.binary.launch.wave_size,
                statistics: compiled.binary.statistics,
                took,
                shaders: linked.len() as u32,
                extra: extra(Shader { compiled, linked: &linked, index, work })?,
            })
        };
        linked.iter().enumerate().map(measure).collect()
    });
    let (mut successes, mut listing, [mut failed, mut unsupported, mut lost]) = (vec![], String::new(), [0; 3]);
    for (place, outcome) in outcomes {
        let (count, level, message) = match outcome {
            Ok(measured) => {
                successes.push(measured.into_success(&place));
                continue;
            }
            Err(Failure::Failed(message)) => (&mut failed, "", message),
            Err(Failure::Unsupported(message)) => (&mut unsupported, "", message),
            Err(Failure::Lost(message)) => (&mut lost, "warning: ", message),
        };
        *count += 1;
        listing += &format!("{level}{place}: {message}\n");
    }
    let lost = if lost > 0 { format!(", {lost} lost to damage") } else { String::new() };
    eprintln!("{listing}{} compiled, {unsupported} unsupported, {failed} failed{lost}", successes.len());
    (successes, failed + unsupported)
}
