//! `rdnac run`: compiles and runs Amber scripts on the emulator.

use super::batch::{Jobs, map_with_progress};
use super::{CompileOptions, Status, inputs, output, usage};
use anyhow::{Result, anyhow};
use rdnac::{Binary, Compiler, Module, Request};
use rdnac_amber::{DeviceError, Outcome, run_file};
use rdnac_harness::{Emulated, Pipeline};
use std::path::{Path, PathBuf};

/// Compile and run Amber compute scripts on the emulator, and check their expectations
#[derive(clap::Args)]
pub struct Args {
    /// Scripts, or folders to search for .amber and .vkscript files
    #[arg(required = true, value_name = "SCRIPT")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    options: CompileOptions,
}

pub fn run(args: Args) -> Result<Status> {
    args.jobs.start()?;
    let (compiler, scripts) = (args.options.compiler()?, find_scripts(&args.paths)?);
    let outcomes = map_with_progress(&scripts, |path| {
        run_file(path, &mut Emulated(|pipeline: Pipeline| compile(&compiler, pipeline)))
    });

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

fn compile(compiler: &Compiler, pipeline: Pipeline) -> Result<Binary, DeviceError> {
    let refused = |error: rdnac::Error| match error.to_string() {
        message if error.is_unsupported() => {
            DeviceError::Unsupported(message.trim_start_matches("unsupported: ").into())
        }
        message => DeviceError::Failed(message),
    };
    let Pipeline { spirv, entry_point, specialization, wave_size, layout, robust } = pipeline;
    let module = Module::parse(spirv).map_err(|error| refused(error.into()))?;
    let is_wanted =
        |entry: &&rdnac::EntryPoint| entry.name == entry_point && entry.stage() == Ok(rdnac_nir::Stage::Compute);
    let missing = || DeviceError::Failed(format!("there is no compute entry point `{entry_point}`"));
    let entry = module.entry_points.iter().find(is_wanted).ok_or_else(missing)?;
    let request = Request { specialization, wave_size, layout: Some(layout), robust, ..Request::default() };
    Ok(compiler.compile(&module, entry, request).map_err(refused)?.binary)
}
