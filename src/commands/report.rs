//! The report options of the commands that compare two sides.

use super::{output, usage};
use anyhow::{Result, anyhow};
use rdnac_fossil::{Diff, Findings, Page, ReportOptions, Statistic};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Html {
    /// Also write a self-contained HTML report here
    #[arg(id = "html", long = "html", value_name = "OUT.html")]
    pub path: Option<PathBuf>,
}

impl Html {
    pub fn write(&self, page: impl FnOnce() -> Page) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        output::write(Some(path), |out| Ok(out.write_all(page().html().as_bytes())?))
    }
}

#[derive(clap::Args)]
pub struct Layout {
    /// Leave out the table of apps
    #[arg(long)]
    hide_table: bool,
    /// Name the best and the worst shaders by these statistics, such as Instrs,VGPRs
    #[arg(long, value_name = "STATISTIC", value_delimiter = ',')]
    pub rank: Vec<Statistic>,
    /// How many of the best and of the worst to name
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
}

impl Layout {
    pub fn findings<'a>(&'a self, diff: &'a Diff) -> Findings<'a> {
        let ranked = if self.rank.is_empty() { &[Statistic::Instrs][..] } else { &self.rank };
        Findings { diff, ranked, top: self.top, breaches: &[], update_command: None }
    }

    /// The fossil-db report. Only standard output can be in colour.
    pub fn write_text(&self, diff: &Diff, is_stdout: bool, out: &mut dyn Write) -> Result<()> {
        let color = is_stdout && anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        Ok(write!(out, "{}", diff.report(ReportOptions { hide_table: self.hide_table, color }))?)
    }
}

/// Refuses to write a report over what it is made from.
pub fn keep_inputs<'a>(outputs: &[&Option<PathBuf>], inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().filter_map(|path| path.as_ref()?.canonicalize().ok()).collect();
    // Resolving a path is slow, and only a link or a file of the same name can be an output.
    let is_suspect = |input: &Path| {
        outputs.iter().any(|output| output.file_name() == input.file_name() || input.is_symlink()) && input.is_file()
    };
    let is_replaced =
        |input: &&PathBuf| is_suspect(input) && input.canonicalize().is_ok_and(|input| outputs.contains(&input));
    match inputs.into_iter().find(is_replaced) {
        Some(input) => Err(usage(anyhow!("{}: the output would replace the input", input.display()))),
        None => Ok(()),
    }
}

/// A path that no command can take for an option.
pub fn as_argument(path: &Path) -> String {
    let text = path.display().to_string();
    if text.starts_with('-') { format!("./{text}") } else { text }
}
