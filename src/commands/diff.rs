use super::report::{self, Html, Layout, as_argument};
use super::{Status, output, usage};
use anyhow::Result;
use rdnac_fossil::{Diff, Findings, Limit, Table};
use std::path::{Path, PathBuf};

/// Compare two statistics files, and print the fossil-db report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rdnac diff before.csv after.csv --rank Instrs,VGPRs
  rdnac diff baseline.csv new.csv --fail-on 'Instrs>1%' --fail-on 'any:MaxWaves<0%' --html report.html")]
pub struct Args {
    #[arg(value_name = "BEFORE.csv")]
    before: PathBuf,
    #[arg(value_name = "AFTER.csv")]
    after: PathBuf,
    /// Exit with status 1 if a total moves past a limit ('Instrs>1%'), if any one shader does ('any:MaxWaves<0%',
    /// 'any:Scratch>0'), or if a shader is added, removed, failing or changed
    #[arg(long, value_name = "LIMIT", value_delimiter = ',')]
    fail_on: Vec<Limit>,
    /// Name every shader that is added, removed or newly failing
    #[arg(long)]
    list_unpaired: bool,
    #[command(flatten)]
    layout: Layout,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write here, not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    html: Html,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(args: Args) -> Result<Status> {
    report::keep_inputs(&[&args.output, &args.html.path], [&args.before, &args.after])?;
    let (before, after) = Table::read_both(&args.before, &args.after).map_err(usage)?;
    let diff = Diff::new(&before, &after).with_surviving_files(|file| Path::new(file).is_file());
    let breaches: Vec<_> = args.fail_on.iter().filter_map(|limit| limit.check(&diff)).collect();
    let command = update_command(&args).filter(|_| !breaches.is_empty());
    let findings = Findings { breaches: &breaches, update_command: command.as_deref(), ..args.layout.findings(&diff) };

    args.html.write(|| findings.page(format!("{} → {}", args.before.display(), args.after.display())))?;
    let written = write(&args, &findings);
    if breaches.is_empty() {
        return written.map(|()| Status::Success);
    }
    // A reader that closes the pipe early must not turn the failure into a success.
    written.unwrap_or_else(|error| eprintln!("error: {error:#}"));
    breaches.iter().for_each(|breach| eprint!("{breach}"));
    match command {
        Some(command) => eprintln!("If this is intended, update the baseline:\n  {command}"),
        None => eprintln!("If this is intended, save the new statistics as the baseline."),
    }
    Ok(Status::Failure)
}

fn write(args: &Args, findings: &Findings) -> Result<()> {
    output::write(args.output.as_deref(), |out| {
        match args.format {
            Format::Markdown => write!(out, "{}", findings.markdown())?,
            Format::Json => writeln!(out, "{:#}", findings.json())?,
            Format::Text => {
                args.layout.write_text(findings.diff, args.output.is_none(), out)?;
                if !args.layout.rank.is_empty() {
                    write!(out, "{}", findings.ranking_text())?;
                }
                if args.list_unpaired {
                    write!(out, "{}", findings.unpaired_text())?;
                }
            }
        }
        Ok(())
    })
}

/// There is none if a side came through a pipe.
fn update_command(args: &Args) -> Option<String> {
    let are_files = args.before.is_file() && args.after.is_file();
    are_files.then(|| shell_words::join(["cp", &as_argument(&args.after), &as_argument(&args.before)]))
}
