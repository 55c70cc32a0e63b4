//! `rdnac check`: machine code against the unoptimized NIR, on generated inputs.

use super::shard::Shard;
use super::survey::{Failure, survey};
use super::work::Work;
use super::{Corpus, Status, output};
use anyhow::Result;
use rdnac::subject::{Compilers, UnderTest};
use rdnac_harness::check::{TOLERANCE, Verdict, check};
use std::sync::Arc;

/// Run shaders as unoptimized NIR and as machine code, and compare everything that they write
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac check shaders/
  rdnac check game.foz --rules mine.rules --seed 7")]
pub struct Args {
    /// Chooses the generated inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    corpus: Corpus,
}

pub fn run(args: Args) -> Result<Status> {
    let (compiler, files) = args.corpus.open(&[])?;
    let compilers = Compilers::new(compiler)?;
    let verdicts = survey(&files, Shard::WHOLE, |work| {
        // Linked shaders run together, and share a verdict.
        let check = |part: &Work| {
            let verdict = match check(&UnderTest { compilers: &compilers, pipeline: part }, args.seed) {
                Ok(verdict) => Ok(Arc::new(verdict)),
                Err(error) if error.is_unsupported => Err(Failure::Unsupported(error.message)),
                Err(error) => Err(Failure::Failed(error.message)),
            };
            vec![verdict; part.sources.len()]
        };
        Ok(work.parts().iter().flat_map(check).collect())
    });

    let [mut agree, mut differ, mut inconclusive, mut unsupported, mut failed] = [0; 5];
    output::write(None, |out| {
        for (name, verdict) in verdicts {
            let (count, text) = match verdict.flatten().as_deref() {
                Ok(Verdict::Agrees { is_sensitive: false }) => (&mut agree, "agrees".into()),
                Ok(Verdict::Agrees { is_sensitive: true }) => {
                    (&mut agree, "agrees (sensitive to rounding without --exact)".into())
                }
                Ok(Verdict::Differs(difference)) => (&mut differ, format!("DIFFERS: {difference}")),
                Ok(Verdict::Inconclusive(doubt)) => (&mut inconclusive, format!("inconclusive: {doubt}")),
                Err(Failure::Unsupported(message)) => (&mut unsupported, message.clone()),
                Err(Failure::Failed(message)) => (&mut failed, format!("FAILED: {message}")),
                Err(Failure::Lost(message)) => (&mut inconclusive, format!("inconclusive: {message}")),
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
