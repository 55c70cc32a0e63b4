//! `rdnac stats`: the statistics of code that is already compiled, by any compiler.

use super::{Status, inputs, output};
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use rdnac_backend_rdna::statistics::{self, Assumptions, Listed};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Compute the statistics of gfx12 listings or ELF files, from rdnac, ACO or LLVM
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rdnac stats shader.s\n  rdnac stats kernel.o --workgroup 256 --json")]
pub struct Args {
    /// Listings, ELF files, or folders that hold only those; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// The wave size, if the file does not tell
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|size| size.parse::<u32>()))]
    wave: Option<u32>,
    /// Invocations in a workgroup, if the file does not tell [default: one wave]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    workgroup: Option<u32>,
    /// Also require s_delay_alu and s_clause wherever the cost model calls for them
    #[arg(long)]
    check_hints: bool,
    /// Print one JSON object for each shader, each on one line
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let assumptions = Assumptions { wave_size: args.wave, invocations: args.workgroup };
    let files = |path: &PathBuf| if path == "-" { Ok(vec![path.clone()]) } else { inputs::files_under(path) };
    let files: Vec<PathBuf> = args.paths.iter().map(files).flatten_ok().try_collect()?;
    ensure!(!files.is_empty(), "there is no file in the folder");
    let mut status = Status::Success;
    let mut fail = |file: &Path, error: anyhow::Error| {
        eprintln!("error: {}: {error:#}", file.display());
        status = Status::Failure;
    };
    output::write(None, |out| {
        for file in &files {
            for shader in read(file, assumptions).map_err(|error| fail(file, error)).unwrap_or_default() {
                if args.json { write_json(out, file, &shader) } else { write_text(out, file, &shader) }?;
                if let Some(Err(missing)) = args.check_hints.then(|| shader.check_hints()) {
                    fail(file, anyhow::anyhow!(missing));
                }
            }
        }
        Ok(())
    })?;
    Ok(status)
}

fn read(path: &Path, assumptions: Assumptions) -> Result<Vec<Listed>> {
    let file: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = vec![];
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).context("cannot read it")?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "too large: a file is limited to {MAX_FILE_BYTES} bytes");
    ensure!(!bytes.starts_with(&0x0723_0203u32.to_le_bytes()), "this is SPIR-V; `rdnac compile` gives its statistics");
    // PowerShell redirects output as UTF-16.
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(&bytes) {
        bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
    }
    Ok(statistics::read(&bytes, assumptions)?)
}

fn known(shader: &Listed) -> impl Iterator<Item = (&str, u64)> {
    shader.statistics.iter().map(|(statistic, value)| (statistic.short_name(), value))
}

/// The form of the comments at the end of a listing.
fn write_text(out: &mut dyn Write, file: &Path, shader: &Listed) -> std::io::Result<()> {
    let weights = if shader.has_guessed_weights { ", block weights guessed from the branches" } else { "" };
    writeln!(out, "{}: {}, wave{}{weights}", file.display(), shader.name.escape_debug(), shader.launch.wave_size)?;
    known(shader).try_for_each(|(name, value)| writeln!(out, "; {name}: {value}"))
}

fn write_json(out: &mut dyn Write, file: &Path, shader: &Listed) -> std::io::Result<()> {
    let json = serde_json::json!({
        "version": 1,
        "file": file.display().to_string(),
        "name": shader.name,
        "wave_size": shader.launch.wave_size,
        "guessed_weights": shader.has_guessed_weights,
        "statistics": known(shader).collect::<serde_json::Value>(),
    });
    writeln!(out, "{json}")
}
