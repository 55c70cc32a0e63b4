//! The text report, laid out like the one that Mesa's developers paste into commit messages.

use super::{Findings, printable};
use crate::{Breach, Change, Diff, Fate, Shader, Statistic, Totals};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use std::fmt::{self, Display, Formatter};

const SHADERS_IN_NOTICE: usize = 5;
const CULPRITS_NAMED: usize = 10;
const APPS_IN_NOTICE: usize = 7;
/// The table's heading comes back after at least this many rows.
const ROWS_PER_HEADING: usize = 20;
const TABLE_TITLE: &str = "PERCENTAGE DELTAS";

#[derive(Clone, Copy, Debug, Default)]
pub struct ReportOptions {
    /// Leave out the per-app table.
    pub hide_table: bool,
    /// Use terminal colours.
    pub color: bool,
}

/// A diff, ready to print.
pub struct Report<'a> {
    diff: &'a Diff<'a>,
    options: ReportOptions,
}

impl Diff<'_> {
    pub fn report(&self, options: ReportOptions) -> Report<'_> {
        Report { diff: self, options }
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.notice(f, "after", &self.diff.only_after)?;
        self.notice(f, "before", &self.diff.only_before)?;
        let (all, affected) = (self.diff.totals(), self.diff.affected_totals());
        self.block(f, "Totals:", &all)?;
        let share = 100.0 * affected.shaders as f64 / all.shaders.max(1) as f64;
        let title = format!("Totals from {} ({share:.2}% of {}) affected shaders:", affected.shaders, all.shaders);
        self.block(f, &title, &affected)?;
        if self.options.hide_table { Ok(()) } else { self.table(f, &all, &affected) }
    }
}

impl<'a> Report<'a> {
    fn paint(&self, color: AnsiColor, text: impl Display) -> String {
        let style = if self.options.color { color.on_default() } else { Style::new() };
        format!("{style}{text}{style:#}")
    }

    fn percentage(&self, statistic: Statistic, change: Change, width: usize) -> String {
        if change.is_none() {
            return format!("{:^width$}", ".");
        }
        let color = if change.is_better(statistic) { AnsiColor::Green } else { AnsiColor::Red };
        self.paint(color, format_args!("{change:^width$}"))
    }

    fn notice(&self, f: &mut Formatter, side: &str, shaders: &[&'a Shader]) -> fmt::Result {
        if shaders.is_empty() {
            return Ok(());
        }
        writeln!(f, "*** Shaders only in '{side}' results are ignored:")?;
        let first = shaders.iter().k_smallest_by(SHADERS_IN_NOTICE, |a, b| a.key().cmp(&b.key()));
        write!(f, "{}", first.map(|shader| printable(&self.diff.name(shader))).format(", "))?;
        if shaders.len() > SHADERS_IN_NOTICE {
            write!(f, ", and {} more", shaders.len() - SHADERS_IN_NOTICE)?;
        }
        let apps = shaders.iter().map(|shader| self.diff.app(shader)).sorted_unstable().dedup().collect_vec();
        let first = apps.iter().take(APPS_IN_NOTICE).map(|app| printable(app)).format(", ");
        let more = if apps.len() > APPS_IN_NOTICE { "..." } else { "" };
        writeln!(f, "\nfrom {} apps: {first}{more}\n", apps.len())
    }

    fn block(&self, f: &mut Formatter, title: &str, totals: &Totals) -> fmt::Result {
        writeln!(f, "{}", self.paint(AnsiColor::Yellow, title))?;
        for statistic in totals.changed() {
            let (total, percentage) = (totals[statistic], |change| self.percentage(statistic, change, 0));
            write!(f, "{statistic}: {} -> {} ({})", total.change.before, total.change.after, percentage(total.change))?;
            if let Some([better, worse]) = total.split(statistic) {
                write!(f, "; split: {}, {}", percentage(better), percentage(worse))?;
            }
            writeln!(f)?;
        }
        writeln!(f)
    }

    fn table(&self, f: &mut Formatter, all: &Totals, affected: &Totals) -> fmt::Result {
        let apps = self.diff.totals_by_app();
        let longest = apps.keys().map(|app| printable(app).chars().count()).fold(TABLE_TITLE.len(), usize::max);
        let columns = all.changed().map(|statistic| (statistic, statistic.short_name().len().max(9) + 1)).collect_vec();
        // Padded by hand: a width in a format string is limited to 65,535.
        let label = |name: &str| format!(" {name}{} ", " ".repeat(longest - name.chars().count()));
        let names = columns.iter().map(|&(statistic, width)| format!("{statistic:^width$}")).join("");
        let heading = format!("{}Shaders {names}", label(TABLE_TITLE));
        let row = |f: &mut Formatter, name: &str, totals: &Totals| {
            let cells =
                columns.iter().map(|&(statistic, width)| self.percentage(statistic, totals[statistic].change, width));
            writeln!(f, "{}{:<8}{}", label(&printable(name)), totals.shaders, cells.format(""))
        };

        let period = apps.len().div_ceil((apps.len() / ROWS_PER_HEADING).max(1));
        let painted_heading = self.paint(AnsiColor::Yellow, &heading);
        writeln!(f, "{painted_heading}")?;
        for (index, (app, totals)) in apps.iter().enumerate() {
            if index > 0 && index % period == 0 {
                writeln!(f, "{painted_heading}")?;
            }
            row(f, app, totals)?;
        }
        for (name, totals) in [("All affected", affected), ("Total", all)] {
            writeln!(f, " {}", "-".repeat(heading.len()))?;
            row(f, name, totals)?;
        }
        writeln!(f)
    }
}

impl Findings<'_> {
    /// The best and the worst shaders.
    pub fn ranking_text(&self) -> impl Display {
        fmt::from_fn(|f| {
            self.rankings().try_for_each(|(title, _, moves)| {
                write_list(
                    f,
                    &title,
                    moves.iter().map(|&(pair, change)| line(&self.diff.name(pair.before), Some(change))),
                )
            })
        })
    }

    /// Every shader that only one run has.
    pub fn unpaired_text(&self) -> impl Display {
        fmt::from_fn(|f| {
            Fate::ALL.into_iter().try_for_each(|fate| {
                write_list(f, fate.title(), self.diff.unpaired(fate).map(|shader| line(&self.diff.name(shader), None)))
            })
        })
    }
}

impl Display for Breach {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let named = self.culprits.iter().take(CULPRITS_NAMED);
        let lines = named.map(|culprit| line(&culprit.name, culprit.change.map(|(_, change)| change)));
        let rest = self.culprits.len().saturating_sub(CULPRITS_NAMED);
        let more = (rest > 0).then(|| format!("and {rest} more"));
        write_list(f, &format!("Broken limit '{}'", self.limit), lines.chain(more))
    }
}

fn line(name: &str, change: Option<Change>) -> String {
    let values = change.map(|change| format!("{} -> {} ({change})  ", change.before, change.after));
    values.unwrap_or_default() + &printable(name)
}

/// Writes nothing if there are no lines.
fn write_list(f: &mut Formatter, title: &str, lines: impl Iterator<Item = String>) -> fmt::Result {
    let mut lines = lines.peekable();
    if lines.peek().is_none() { Ok(()) } else { writeln!(f, "{title}:\n  {}\n", lines.format("\n  ")) }
}
