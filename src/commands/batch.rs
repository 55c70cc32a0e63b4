//! Compiles many shaders and pipelines on all cores.

use super::inputs;
use super::shard::Shard;
use super::work::{self, Work};
use anyhow::Result;
use indicatif::{ParallelProgressIterator, ProgressBar, ProgressFinish};
use itertools::Itertools;
use rayon::prelude::*;
use rdnac::{Compiled, Compiler, Module, Statistic, Statistics};
use rdnac_fossil::{Durations, PipelineType, Row};
use rdnac_fossilize::{Archive, Collection, Key, Problem, Program};
use rdnac_nir::Stage;
use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::Xxh3Default;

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

/// A loose file or a pipeline: what threads and shards share out.
enum Item<'a> {
    File(&'a Path),
    Pipeline { archive: usize, key: Key },
    Refused(&'a Path, String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Failed,
    Unsupported,
    /// The archive is damaged. As in Fossilize, that is only a warning.
    Lost,
}

#[derive(Clone)]
struct Failure {
    /// Follows the name of the file or pipeline.
    message: String,
    cause: Cause,
}

impl Failure {
    fn new(place: &str, error: impl Into<anyhow::Error>) -> Failure {
        let error = error.into();
        let cause = match error.downcast_ref::<rdnac_fossilize::Error>().map(|error| &error.problem) {
            Some(Problem::Damaged(_)) => Cause::Lost,
            Some(Problem::Unsupported(_)) => Cause::Unsupported,
            _ if error.downcast_ref::<rdnac::Error>().is_some_and(rdnac::Error::is_unsupported) => Cause::Unsupported,
            _ => Cause::Failed,
        };
        Failure { message: format!("{place}: {error:#}"), cause }
    }
}

/// What is kept of a compiled shader. It does not depend on where the shader was found.
#[derive(Clone)]
struct Measured<T> {
    /// Of the entry point, in a loose file.
    index: u64,
    stage: Stage,
    wave_size: u32,
    statistics: Statistics,
    /// For it and the shader that it was linked with.
    took: Duration,
    shaders: u32,
    extra: T,
}

type Outcomes<T> = Vec<Result<Measured<T>, Failure>>;
/// Filled by the first thread that needs it.
type Shared<T> = Arc<OnceLock<Box<[Result<Measured<T>, Failure>]>>>;

struct Batch<'a, T, F> {
    compiler: &'a Compiler,
    archives: &'a Collection,
    extra: F,
    /// By a digest of the code and the state. An archive's own hashes also cover state that cannot change code.
    done: Mutex<HashMap<u128, Shared<T>>>,
}

impl<T: Clone, F: Fn(Shader) -> Result<T, rdnac::Error>> Batch<'_, T, F> {
    fn once(&self, input: impl Hash, compile: impl FnOnce() -> Outcomes<T>) -> Outcomes<T> {
        let mut digest = Xxh3Default::new();
        input.hash(&mut digest);
        let mut done = self.done.lock().expect("nothing panics while it is held");
        let outcomes = done.entry(digest.digest128()).or_default().clone();
        drop(done);
        outcomes.get_or_init(|| compile().into()).to_vec()
    }

    fn item(&self, item: &Item) -> Outcomes<T> {
        let outcomes = match *item {
            Item::File(path) => inputs::read(path).map(|words| self.once(&words, || self.module(&words))),
            Item::Pipeline { archive, key } => {
                self.archives.pipeline(archive, key).map_err(Into::into).map(|pipeline| {
                    pipeline.programs.iter().map(|program| self.once(program, || self.program(program))).concat()
                })
            }
            Item::Refused(_, ref reason) => Err(anyhow::anyhow!("{reason}")),
        };
        outcomes.unwrap_or_else(|error| vec![Err(Failure::new("", error))])
    }

    fn module(&self, words: &[u32]) -> Outcomes<T> {
        let module = match Module::parse(words) {
            Ok(module) => module,
            Err(error) => return vec![Err(Failure::new("", rdnac::Error::from(error)))],
        };
        let compile = |(index, entry): (u64, &rdnac::EntryPoint)| {
            self.work(&Work::loose(&module, entry), index).map(|mut one| one.remove(0)).map_err(|error| {
                let place = format!(" (entry point `{}`)", entry.name.escape_debug());
                Failure::new(if module.entry_points.len() > 1 { &place } else { "" }, error)
            })
        };
        (0..).zip(&module.entry_points).map(compile).collect()
    }

    fn program(&self, program: &Program) -> Outcomes<T> {
        let (stages, lacking) = work::supported_stages(program);
        let compile = |stages: &[_]| Ok(self.work(&Work::of_program(program, stages, &work::parse(stages)?)?, 0)?);
        let compiled = work::compile_or_split(stages, compile)
            .into_iter()
            .map(|(stage, outcome)| outcome.map_err(|error| Failure::new(&format!(" ({stage})"), error)));
        lacking.map(|error| Err(Failure::new("", error))).into_iter().chain(compiled).collect()
    }

    fn work(&self, work: &Work, entry_index: u64) -> Result<Vec<Measured<T>>, rdnac::Error> {
        let started = Instant::now();
        let (linked, took) = (work.compile(self.compiler)?, started.elapsed());
        let measure = |(index, compiled): (usize, &Compiled)| {
            Ok(Measured {
                index: entry_index,
                stage: compiled.binary.launch.stage,
                wave_size: compiled.binary.launch.wave_size,
                statistics: compiled.binary.statistics,
                took,
                shaders: linked.len() as u32,
                extra: (self.extra)(Shader { compiled, linked: &linked, index, work })?,
            })
        };
        linked.iter().enumerate().map(measure).collect()
    }
}

impl<T> Measured<T> {
    fn into_success(self, path: &Path, key: Option<Key>) -> Success<T> {
        let row = Row {
            database: path.display().to_string(),
            pipeline_type: if self.stage == Stage::Compute { PipelineType::Compute } else { PipelineType::Graphics },
            pipeline_hash: key.map_or(self.index, |key| key.hash),
            durations: Durations { pipeline_wall: self.took, pipeline: self.took, stage: self.took / self.shaders },
            executable: self.stage.to_string(),
            subgroup_size: self.wave_size,
            driver_hash: self.statistics[Statistic::Hash],
            statistics: self.statistics,
        };
        Success { row, extra: self.extra }
    }
}

/// Opens the archives among the files.
fn list_items(files: &[PathBuf]) -> (Vec<Item<'_>>, Collection) {
    let (mut items, mut archives) = (vec![], vec![]);
    for path in files {
        match inputs::is_archive(path).then(|| Archive::open(path)) {
            None => items.push(Item::File(path)),
            Some(Ok(archive)) => {
                items.extend(archive.pipelines().map(|key| Item::Pipeline { archive: archives.len(), key }));
                archives.push(archive);
            }
            Some(Err(error)) => items.push(Item::Refused(path, error.to_string())),
        }
    }
    (items, collect_archives(archives))
}

/// Warns of what they have lost.
pub fn collect_archives(archives: Vec<Archive>) -> Collection {
    let collection = Collection::new(archives);
    for archive in collection.archives() {
        archive.warnings().iter().for_each(|warning| eprintln!("warning: {}: {warning}", archive.path().display()));
    }
    collection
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
    let (items, archives) = list_items(files);
    let items = shard.of(&items);
    let batch = Batch { compiler, archives: &archives, extra, done: Mutex::default() };
    let outcomes = map_with_progress(items, |item| batch.item(item));
    drop(batch);

    let (mut successes, mut causes, mut listing) = (Vec::with_capacity(items.len()), vec![], String::new());
    for (item, outcomes) in items.iter().zip(outcomes) {
        let (path, key) = match *item {
            Item::File(path) | Item::Refused(path, _) => (path, None),
            Item::Pipeline { archive, key } => (archives.archives()[archive].path(), Some(key)),
        };
        for outcome in outcomes {
            match outcome {
                Ok(measured) => successes.push(measured.into_success(path, key)),
                Err(Failure { message, cause }) => {
                    let level = if cause == Cause::Lost { "warning: " } else { "" };
                    let pipeline = key.map_or(String::new(), |key| format!(", pipeline {:016x}", key.hash));
                    listing += &format!("{level}{}{pipeline}{message}\n", path.display());
                    causes.push(cause);
                }
            }
        }
    }
    let [failed, unsupported, lost] = [Cause::Failed, Cause::Unsupported, Cause::Lost]
        .map(|wanted| causes.iter().filter(|&&cause| cause == wanted).count());
    let lost = if lost > 0 { format!(", {lost} lost to damage") } else { String::new() };
    eprintln!("{listing}{} compiled, {unsupported} unsupported, {failed} failed{lost}", successes.len());
    (successes, failed + unsupported)
}
