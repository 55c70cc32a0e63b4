//! `rdnac run`: compiles and runs Amber scripts on the emulator.

use super::batch::{Jobs, map_with_progress};
use super::{CompileOptions, Status, inputs, output, usage};
use anyhow::{Result, anyhow};
use rdnac::{Compiler, EntryPoint, Module, Request};
use rdnac_amber::{DeviceError, Outcome, Script};
use rdnac_harness::{Emulated, Pipeline, Program, Source};
use std::path::{Path, PathBuf};

/// Compile and run Amber scripts on the emulator, and check their expectations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac run scripts/ --wave 32
  rdnac run triangle.amber --png triangle.png")]
pub struct Args {
    /// Scripts, or folders to search for .amber and .vkscript files
    #[arg(required = true, value_name = "SCRIPT")]
    paths: Vec<PathBuf>,
    /// Write what the one script has drawn to its first colour attachment
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// Compile each shader of a graphics pipeline without seeing the other
    #[arg(long)]
    unlinked: bool,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    options: CompileOptions,
}

pub fn run(args: Args) -> Result<Status> {
    args.jobs.start()?;
    let (compiler, scripts) = (args.options.compiler()?, find_scripts(&args.paths)?);
    if args.png.is_some() && scripts.len() > 1 {
        return Err(usage(anyhow!("--png takes one script, but there are {}", scripts.len())));
    }
    let runs = map_with_progress(&scripts, |path| match Script::read(path) {
        Ok(script) => {
            let mut device = Emulated(|pipeline: Pipeline| compile(&compiler, &pipeline, args.unlinked));
            let (outcome, framebuffers) = script.run_and_capture(&mut device);
            (Ok(outcome), framebuffers.into_iter().next().filter(|_| args.png.is_some()))
        }
        Err(error) => (error.into_outcome(), None),
    });
    let (outcomes, pictures): (Vec<_>, Vec<_>) = runs.into_iter().unzip();

    let [mut passed, mut failed, mut unsupported, mut unreadable] = [0; 4];
    output::write(None, |out| {
        for (path, outcome) in scripts.iter().zip(outcomes) {
            let (count, verdict) = match outcome {
                Ok(Outcome::Passed) => (&mut passed, "passed".into()),
                Ok(Outcome::Failed(failure)) => (&mut failed, format!("FAILED: {failure}")),
                Ok(Outcome::Unsupported(what)) => (&mut unsupported, format!("unsupported: {what}")),
                Err(error) => {
                    eprintln!("error: {error}");
                    (&mut unreadable, "unreadable".into())
                }
            };
            *count += 1;
            writeln!(out, "{}: {verdict}", path.display())?;
        }
        Ok(writeln!(out, "{passed} passed, {failed} failed, {unsupported} unsupported")?)
    })?;
    if unreadable > 0 {
        return Err(usage(anyhow!("{unreadable} of {} scripts could not be read", scripts.len())));
    }
    if let Some(file) = &args.png {
        let picture = pictures[0].as_ref().ok_or_else(|| anyhow!("{}: nothing was drawn", scripts[0].display()))?;
        output::write(Some(file), |out| Ok(picture.write_png(out)?))?;
    }
    Ok(Status::success_if(passed == scripts.len()))
}

fn find_scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_script = |file: &Path| {
        file.extension().is_some_and(|e| e.eq_ignore_ascii_case("amber") || e.eq_ignore_ascii_case("vkscript"))
    };
    let mut scripts = vec![];
    for path in paths {
        let mut files = inputs::files_under(path)?;
        files.retain(|file| file == path || is_script(file));
        if files.is_empty() {
            return Err(usage(anyhow!("{}: there is no script in this folder", path.display())));
        }
        scripts.append(&mut files);
    }
    Ok(scripts)
}

fn refused(error: impl Into<rdnac::Error>) -> DeviceError {
    let error = error.into();
    match error.to_string() {
        message if error.is_unsupported() => {
            DeviceError::Unsupported(message.trim_start_matches("unsupported: ").into())
        }
        message => DeviceError::Failed(message),
    }
}

fn entry_point<'a>(module: &'a Module, source: &Source) -> Result<&'a EntryPoint, DeviceError> {
    let Source { stage, entry_point: name, .. } = *source;
    let found = module.entry_points.iter().find(|entry| entry.name == name && entry.stage() == Ok(stage));
    found.ok_or_else(|| DeviceError::Failed(format!("there is no {stage} entry point `{name}`")))
}

fn compile(compiler: &Compiler, pipeline: &Pipeline, unlinked: bool) -> Result<Program, DeviceError> {
    let sources: Vec<&Source> = std::iter::once(&pipeline.first).chain(&pipeline.fragment).collect();
    let modules: Result<Vec<_>, _> = sources.iter().map(|source| Module::parse(source.spirv)).collect();
    let (modules, mut stages) = (modules.map_err(refused)?, vec![]);
    for (module, source) in modules.iter().zip(sources) {
        let request = Request {
            specialization: source.specialization.clone(),
            wave_size: source.wave_size,
            layout: Some(pipeline.layout.clone()),
            robust: pipeline.robust,
            graphics: pipeline.graphics.clone(),
            ..Request::default()
        };
        stages.push((module, entry_point(module, source)?, request));
    }
    let (first, fragment) = (stages.remove(0), stages.pop());
    let alone = |(module, entry, request)| compiler.compile(module, entry, request).map_err(refused);
    let (first, fragment) = match unlinked || pipeline.graphics.is_none() {
        true => (alone(first)?, fragment.map(alone).transpose()?),
        false => compiler.compile_linked(first, fragment).map_err(refused)?,
    };
    Ok(Program { first: first.binary, fragment: fragment.map(|compiled| compiled.binary), is_mesas: false })
}
