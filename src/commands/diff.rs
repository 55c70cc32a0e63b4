use super::{Status, usage};
use anyhow::Result;
use rdnac_fossil::{Diff, ReportOptions, Table};
use std::io::Write;
use std::path::PathBuf;

/// Compare two statistics files, and print the fossil-db report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rdnac diff before.csv after.csv")]
pub struct Args {
    #[arg(value_name = "BEFORE.csv")]
    before: PathBuf,
    #[arg(value_name = "AFTER.csv")]
    after: PathBuf,
    /// Leave out the table of apps
    #[arg(long)]
    hide_table: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let (before, after) = Table::read_both(&args.before, &args.after).map_err(usage)?;
    print_report(&Diff::new(&before, &after), args.hide_table)?;
    Ok(Status::Success)
}

pub fn print_report(diff: &Diff, hide_table: bool) -> Result<()> {
    let color = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    Ok(std::io::stdout().write_all(diff.report(ReportOptions { hide_table, color }).to_string().as_bytes())?)
}
