//! Shaders that are compiled together, from a loose file or from an archive.

use super::state;
use anyhow::{Result, anyhow};
use itertools::Itertools;
use rdnac::subject::Pipeline;
use rdnac::{Compiled, Compiler, EntryPoint, Error, Module, Request};
use rdnac_fossilize::{Program, Stage, StageKind};

/// One shader.
#[derive(Clone)]
pub struct Source<'a> {
    pub module: &'a Module<'a>,
    pub entry: &'a EntryPoint,
    pipeline: Option<(&'a Program, &'a Stage)>,
}

impl Source<'_> {
    pub fn request<'o>(&self, compiler: &Compiler) -> Request<'o> {
        self.pipeline.map(|(program, stage)| state::request(program, stage, compiler.options())).unwrap_or_default()
    }
}

/// One shader, or a vertex shader and the fragment shader that it feeds.
pub struct Work<'a> {
    pub sources: Vec<Source<'a>>,
    /// It starts with a vertex shader and has all that reads its outputs.
    is_linked: bool,
    /// It is the fragment shader of a whole pipeline with stages that we lack, so it chooses where its inputs lie.
    packs_inputs: bool,
}

impl<'a> Work<'a> {
    pub fn loose(module: &'a Module<'a>, entry: &'a EntryPoint) -> Work<'a> {
        Work { sources: vec![Source { module, entry, pipeline: None }], is_linked: false, packs_inputs: false }
    }

    /// `stages` are some of the [`supported_stages`], and `modules` are theirs.
    pub fn of_program(program: &'a Program, stages: &'a [Stage], modules: &'a [Module<'a>]) -> Result<Work<'a>> {
        let source = |(stage, module): (&'a Stage, &'a Module<'a>)| {
            let Stage { kind, entry_point, .. } = stage;
            let entry = (module.entry_points.iter())
                .find(|entry| entry.name == *entry_point && entry.stage().ok() == state::stage(*kind))
                .ok_or_else(|| anyhow!("its module has no {kind} entry point `{}`", entry_point.escape_debug()))?;
            Ok(Source { module, entry, pipeline: Some((program, stage)) })
        };
        let has_all_stages = program.graphics.as_ref().is_some_and(|graphics| graphics.has_all_stages);
        let is_complete = has_all_stages && stages.len() == program.stages.len();
        Ok(Work {
            sources: stages.iter().zip(modules).map(source).collect::<Result<_>>()?,
            is_linked: is_complete && stages.first().is_some_and(|stage| stage.kind == StageKind::Vertex),
            packs_inputs: has_all_stages && supported_stages(program).1.is_some(),
        })
    }

    /// The groups of shaders that are compiled without seeing each other.
    pub fn parts(&self) -> Vec<Work<'a>> {
        let size = if self.is_linked { self.sources.len() } else { 1 };
        self.sources.chunks(size).map(|sources| Work { sources: sources.to_vec(), ..*self }).collect()
    }

    pub fn compile(&self, compiler: &Compiler) -> Result<Vec<Compiled>, Error> {
        self.compile_as(compiler, self.requests(compiler))
    }
}

impl Pipeline for Work<'_> {
    fn requests<'o>(&self, compiler: &Compiler) -> Vec<Request<'o>> {
        self.sources.iter().map(|source| source.request(compiler)).collect()
    }

    fn compile_as(&self, compiler: &Compiler, requests: Vec<Request>) -> Result<Vec<Compiled>, Error> {
        let mut shaders = self.sources.iter().zip(requests).map(|(it, request)| (it.module, it.entry, request));
        if self.is_linked
            && let Some(vertex) = shaders.next()
        {
            let (vertex, fragment) = compiler.compile_linked(vertex, shaders.next())?;
            return Ok([vertex].into_iter().chain(fragment).collect());
        }
        let compile = if self.packs_inputs { Compiler::compile_packed } else { Compiler::compile };
        shaders.map(|(module, entry, request)| compile(compiler, module, entry, request)).collect()
    }
}

pub fn parse(stages: &[Stage]) -> Result<Vec<Module<'_>>, Error> {
    stages.iter().map(|stage| Ok(Module::parse(&stage.code)?)).collect()
}

/// The stages that can be compiled, and an error that names those that we lack. A vertex shader that feeds one of
/// those would be merged with it, so only the fragment shader is left.
pub fn supported_stages(program: &Program) -> (&[Stage], Option<Error>) {
    let lacking = program.stages.iter().map(|stage| stage.kind).filter(|&kind| state::stage(kind).is_none());
    match lacking.collect_vec().as_slice() {
        [] => (&program.stages, None),
        kinds => {
            let stages =
                format!("the {} stage{}", kinds.iter().format(" and "), if kinds.len() > 1 { "s" } else { "" });
            let fragment = program.stages.partition_point(|stage| stage.kind < StageKind::Fragment);
            (&program.stages[fragment..], Some(rdnac_frontend::Error::Unsupported(stages).into()))
        }
    }
}

/// A result for each stage. If they fail together, compiling them apart shows which is at fault and saves the other.
pub fn compile_or_split<T>(
    stages: &[Stage],
    compile: impl Fn(&[Stage]) -> Result<Vec<T>>,
) -> Vec<(StageKind, Result<T>)> {
    let results = match compile(stages) {
        Ok(together) => together.into_iter().map(Ok).collect(),
        Err(error) if stages.len() == 1 => vec![Err(error)],
        Err(error) => {
            let apart = stages.chunks(1).map(&compile).flatten_ok().collect_vec();
            let unlinked = stages.iter().map(|_| Err(anyhow!("cannot be linked: {error:#}")));
            if apart.iter().any(Result::is_err) { apart } else { unlinked.collect() }
        }
    };
    stages.iter().map(|stage| stage.kind).zip(results).collect()
}
