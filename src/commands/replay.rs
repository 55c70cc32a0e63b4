use super::batch;
use super::shard::Shard;
use super::{Corpus, Status, output};
use anyhow::Result;
use std::path::PathBuf;

/// Compile every shader under some paths, and write their statistics as Fossilize's CSV
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rdnac replay shaders/ -o before.csv\n  rdnac replay fossils/ --shard 2/4 --no-times -o part2.csv"
)]
pub struct Args {
    /// Write the CSV here, not to standard output
    #[arg(short, long, value_name = "STATS.csv")]
    output: Option<PathBuf>,
    /// Compile only the I-th of N equal parts, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Write 0 for the compile times, so that the CSV is the same on every run
    #[arg(long)]
    no_times: bool,
    #[command(flatten)]
    corpus: Corpus,
}

pub fn run(args: Args) -> Result<Status> {
    let (compiler, files) = args.corpus.open(&[&args.output])?;
    let shard = args.shard.unwrap_or(Shard::WHOLE);
    let (mut successes, failures) = batch::compile_shard(&compiler, &files, shard, |_| Ok(()));
    if args.no_times {
        successes.iter_mut().for_each(|success| success.row.durations = Default::default());
    }
    // A run in which nothing compiled must not replace good statistics with none, but a shard may well be empty.
    let is_result = !successes.is_empty() || (shard != Shard::WHOLE && failures == 0);
    if is_result || args.output.as_ref().is_none_or(|path| !path.exists()) {
        output::write(args.output.as_deref(), |out| {
            Ok(rdnac_fossil::write_csv(successes.iter().map(|success| &success.row), out)?)
        })?;
    }
    Ok(Status::success_if(failures == 0))
}
