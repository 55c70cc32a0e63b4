//! Visits every shader of some files and archives, on all cores, and each distinct one only once.

use super::batch::map_with_progress;
use super::shard::Shard;
use super::work::{self, Work};
use super::{catching_panics, inputs};
use anyhow::{Result, anyhow};
use itertools::Itertools;
use rdnac::Module;
use rdnac_fossilize::{Archive, Collection, Key, Problem, Program, StageKind};
use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use xxhash_rust::xxh3::Xxh3Default;

/// Where a shader is, or what could not be read.
pub struct Place<'a> {
    pub path: &'a Path,
    pipeline: Option<u64>,
    part: Part,
}

#[derive(Clone)]
enum Part {
    Whole,
    /// One of a module's several.
    EntryPoint(u64, String),
    Stage(StageKind),
}

impl Place<'_> {
    /// The archive's key for the pipeline, or the index of a loose file's entry point.
    pub fn hash(&self) -> u64 {
        if let Part::EntryPoint(index, _) = self.part { index } else { self.pipeline.unwrap_or(0) }
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(hash) = self.pipeline {
            write!(f, ", pipeline {hash:016x}")?;
        }
        match &self.part {
            Part::Whole => Ok(()),
            Part::EntryPoint(_, name) => write!(f, " (entry point `{}`)", name.escape_debug()),
            Part::Stage(kind) => write!(f, " ({kind})"),
        }
    }
}

#[derive(Clone)]
pub enum Failure {
    Failed(String),
    Unsupported(String),
    /// The archive is damaged. As in Fossilize, that is only a warning.
    Lost(String),
}

impl Failure {
    fn new(error: impl Into<anyhow::Error>) -> Failure {
        let error = error.into();
        let kind = match error.downcast_ref::<rdnac_fossilize::Error>().map(|error| &error.problem) {
            Some(Problem::Damaged(_)) => Failure::Lost,
            Some(Problem::Unsupported(_)) => Failure::Unsupported,
            _ if error.downcast_ref::<rdnac::Error>().is_some_and(rdnac::Error::is_unsupported) => Failure::Unsupported,
            _ => Failure::Failed,
        };
        kind(format!("{error:#}"))
    }
}

/// A loose file or a pipeline: what threads and shards share out.
enum Item<'a> {
    File(&'a Path),
    Pipeline { path: &'a Path, archive: usize, key: Key },
    Refused(&'a Path, String),
}

type Outcome<T> = (Part, Result<T, Failure>);

/// Filled by the first thread that needs it.
type Shared<T> = Arc<OnceLock<Box<[Outcome<T>]>>>;

struct Survey<'a, T, F> {
    archives: &'a Collection,
    visit: F,
    /// By a digest of the code and the state. An archive's own hashes also cover state that cannot change code.
    done: Mutex<HashMap<u128, Shared<T>>>,
}

impl<T: Clone, F: Fn(&Work) -> Result<Vec<T>>> Survey<'_, T, F> {
    fn item(&self, item: &Item) -> Result<Vec<Outcome<T>>> {
        match *item {
            Item::File(path) => inputs::read(path).map(|words| self.once(&words, || self.module(&words))),
            Item::Pipeline { archive, key, .. } => {
                let programs = self.archives.pipeline(archive, key)?.programs;
                Ok(programs.iter().map(|program| self.once(program, || self.program(program))).concat())
            }
            Item::Refused(_, ref reason) => Err(anyhow!("{reason}")),
        }
    }

    fn once(&self, input: impl Hash, visit: impl FnOnce() -> Vec<Outcome<T>>) -> Vec<Outcome<T>> {
        let mut digest = Xxh3Default::new();
        input.hash(&mut digest);
        let mut done = self.done.lock().expect("nothing panics while it is held");
        let outcomes = done.entry(digest.digest128()).or_default().clone();
        drop(done);
        outcomes.get_or_init(|| visit().into()).to_vec()
    }

    fn module(&self, words: &[u32]) -> Vec<Outcome<T>> {
        let module = match Module::parse(words) {
            Ok(module) => module,
            Err(error) => return vec![(Part::Whole, Err(Failure::new(rdnac::Error::from(error))))],
        };
        let visit = |(index, entry): (u64, &rdnac::EntryPoint)| {
            let part =
                if module.entry_points.len() > 1 { Part::EntryPoint(index, entry.name.clone()) } else { Part::Whole };
            (part, (self.visit)(&Work::loose(&module, entry)).map(|mut one| one.remove(0)).map_err(Failure::new))
        };
        (0..).zip(&module.entry_points).map(visit).collect()
    }

    fn program(&self, program: &Program) -> Vec<Outcome<T>> {
        let (stages, lacking) = work::supported_stages(program);
        let visit = |stages: &[_]| (self.visit)(&Work::of_program(program, stages, &work::parse(stages)?)?);
        let visited = work::compile_or_split(stages, visit).into_iter();
        let visited = visited.map(|(stage, result)| (Part::Stage(stage), result.map_err(Failure::new)));
        lacking.map(|error| (Part::Whole, Err(Failure::new(error)))).into_iter().chain(visited).collect()
    }
}

/// `visit` gives a result for each shader of the work. The results come back in the order of the files.
pub fn survey<'a, T: Clone + Send + Sync>(
    files: &'a [PathBuf],
    shard: Shard,
    visit: impl Fn(&Work) -> Result<Vec<T>> + Sync,
) -> impl Iterator<Item = (Place<'a>, Result<T, Failure>)> {
    let (items, archives) = list_items(files);
    // A fault of ours on one shader must not end the run.
    let visit = |work: &Work| catching_panics(|| visit(work));
    let survey = Survey { archives: &archives, visit, done: Mutex::default() };
    let visited = map_with_progress(shard.of(&items), |item| {
        let (path, pipeline) = match *item {
            Item::File(path) | Item::Refused(path, _) => (path, None),
            Item::Pipeline { path, key, .. } => (path, Some(key.hash)),
        };
        (path, pipeline, survey.item(item).unwrap_or_else(|error| vec![(Part::Whole, Err(Failure::new(error)))]))
    });
    visited.into_iter().flat_map(|(path, pipeline, outcomes)| {
        outcomes.into_iter().map(move |(part, result)| (Place { path, pipeline, part }, result))
    })
}

/// Opens the archives among the files.
fn list_items(files: &[PathBuf]) -> (Vec<Item<'_>>, Collection) {
    let (mut items, mut archives) = (vec![], vec![]);
    for path in files {
        match inputs::is_archive(path).then(|| Archive::open(path)) {
            None => items.push(Item::File(path)),
            Some(Ok(archive)) => {
                items.extend(archive.pipelines().map(|key| Item::Pipeline { path, archive: archives.len(), key }));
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
