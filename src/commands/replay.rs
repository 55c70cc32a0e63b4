use super::batch::{self, Jobs};
use super::{CompileOptions, Status, inputs, output};
use anyhow::Result;
use std::path::PathBuf;

/// Compile every shader under some paths, and write their statistics as Fossilize's CSV
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rdnac replay shaders/ -o before.csv")]
pub struct Args {
    /// Shaders, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Write the CSV here, not to standard output
    #[arg(short, long, value_name = "STATS.csv")]
    output: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    compile: CompileOptions,
}

pub fn run(args: Args) -> Result<Status> {
    args.jobs.start()?;
    let (compiler, files) = (args.compile.compiler()?, inputs::find(&args.paths)?);
    let (successes, failures) = batch::compile_all(&compiler, &files, |_| Ok(()));
    // A run in which nothing compiled must not replace good statistics with none.
    if !successes.is_empty() || args.output.as_ref().is_none_or(|path| !path.exists()) {
        output::write(args.output.as_deref(), |out| {
            Ok(rdnac_fossil::write_csv(successes.iter().map(|success| &success.row), out)?)
        })?;
    }
    Ok(Status::success_if(failures == 0))
}
