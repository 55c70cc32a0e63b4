//! GitHub's Markdown, short enough for a comment on a pull request.

use super::{Cell, Findings, Sheet, printable};
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};

const ROWS: usize = 20;

impl Findings<'_> {
    pub fn markdown(&self) -> impl Display {
        fmt::from_fn(|f| {
            writeln!(f, "## Shader statistics\n\n{}", self.summary())?;
            if let Some(command) = self.update_command {
                let fence = backticks_around(command, 3);
                writeln!(f, "\nTo accept these statistics as the baseline:\n\n{fence}sh\n{command}\n{fence}")?;
            }
            self.sheets(ROWS).iter().try_for_each(|sheet| write_sheet(f, sheet))
        })
    }
}

fn write_sheet(f: &mut Formatter, sheet: &Sheet) -> fmt::Result {
    // A title can quote a limit as it was typed.
    let title = printable(&sheet.title)
        .chars()
        .map(|c| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() })
        .join("");
    writeln!(f, "\n### {title}\n\n| {} |", sheet.headings.join(" | "))?;
    writeln!(f, "|---|{}", "--:|".repeat(sheet.headings.len() - 1))?;
    for row in &sheet.rows {
        writeln!(f, "| {} |", row.iter().map(cell).format(" | "))?;
    }
    if sheet.omitted > 0 { writeln!(f, "\nAnd {} more.", sheet.omitted) } else { Ok(()) }
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) => text.clone(),
        // Only a code span also keeps a name from becoming a link, a mention or an emoji.
        Cell::Name(name) => {
            let (ticks, pad) = (backticks_around(name, 1), if name.contains(['`', ' ']) { " " } else { "" });
            format!("{ticks}{pad}{}{pad}{ticks}", printable(name).replace('|', "\\|"))
        }
        Cell::Number(number) => number.to_string(),
        Cell::Change(statistic, change) if change.is_better(*statistic) => change.to_string(),
        Cell::Change(_, change) if !change.is_none() => format!("**{change}**"),
        Cell::Change(..) | Cell::Empty => String::new(),
    }
}

/// A run of backticks that the text cannot close.
fn backticks_around(text: &str, at_least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(at_least, usize::max))
}
