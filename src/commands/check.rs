//! `rdnac check`: machine code against the unoptimized NIR, on generated inputs.

mod subject;

use super::batch::{Jobs, map_with_progress};
use super::{CompileOptions, Status, inputs, output};
use anyhow::Result;
use rdnac::Module;
use rdnac_harness::check::{CompileError, TOLERANCE, Verdict, check};
use std::path::{Path, PathBuf};
use subject::{Compilers, Entry, refusal};

/// Run shaders as unoptimized NIR and as machine code, and compare everything that they write
#[derive(clap::Args)]
pub struct Args {
    /// Shaders, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Chooses the generated inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    options: CompileOptions,
}

pub fn run(args: Args) -> Result<Status> {
    args.jobs.start()?;
    let (compilers, files) = (Compilers::new(args.options.compiler()?)?, inputs::find(&args.paths)?);
    let verdicts = map_with_progress(&files, |path| check_file(&compilers, path, args.seed));

    let [mut agree, mut differ, mut inconclusive, mut unsupported, mut failed] = [0; 5];
    output::write(None, |out| {
        for (name, verdict) in verdicts.into_iter().flatten() {
            let (count, text) = match verdict {
                Ok(Verdict::Agrees { is_sensitive: false }) => (&mut agree, "agrees".into()),
                Ok(Verdict::Agrees { is_sensitive: true }) => {
                    (&mut agree, "agrees (sensitive to rounding without --exact)".into())
                }
                Ok(Verdict::Differs(difference)) => (&mut differ, format!("DIFFERS: {difference}")),
                Ok(Verdict::Inconclusive(doubt)) => (&mut inconclusive, format!("inconclusive: {doubt}")),
                Err(error) if error.is_unsupported => (&mut unsupported, error.message),
                Err(error) => (&mut failed, format!("FAILED: {error}")),
            };
            *count += 1;
            writeln!(out, "{name}: {text}")?;
        }
        writeln!(out, "Compared bit for bit with --exact, and otherwise with a float tolerance of {TOLERANCE}.")?;
        write!(out, "{agree} agree, {differ} differ, {inconclusive} inconclusive, ")?;
        Ok(writeln!(out, "{unsupported} unsupported, {failed} failed")?)
    })?;
    Ok(Status::success_if(differ + unsupported + failed == 0))
}

/// A name and a verdict for each entry point.
fn check_file(compilers: &Compilers, path: &Path, seed: u64) -> Vec<(String, Result<Verdict, CompileError>)> {
    let file = path.display().to_string();
    let check_all = || {
        let words = inputs::read(path)
            .map_err(|error| CompileError { message: format!("{error:#}"), is_unsupported: false })?;
        let module = &Module::parse(&words).map_err(refusal)?;
        let verdicts = module.entry_points.iter().map(|entry| {
            let name = match module.entry_points.len() {
                1 => file.clone(),
                _ => format!("{file} (entry point `{}`)", entry.name.escape_debug()),
            };
            (name, check(&Entry { compilers, module, entry }, seed))
        });
        Ok(verdicts.collect())
    };
    check_all().unwrap_or_else(|error| vec![(file, Err(error))])
}
