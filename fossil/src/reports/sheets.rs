//! A diff as a series of tables, whatever the markup.

use super::Findings;
use crate::{Change, Diff, Fate, Pair, Statistic, Totals};
use itertools::{Itertools, chain};

/// A table with a title.
pub struct Sheet {
    pub title: String,
    pub headings: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// How many further rows there would be.
    pub omitted: usize,
}

pub enum Cell {
    /// Our own words.
    Text(String),
    /// Text from the input.
    Name(String),
    Number(i128),
    Change(Statistic, Change),
    Empty,
}

impl Sheet {
    /// Keeps the first `limit` rows.
    pub fn new(
        title: impl ToString,
        headings: impl IntoIterator<Item: ToString>,
        mut rows: impl ExactSizeIterator<Item = Vec<Cell>>,
        limit: usize,
    ) -> Self {
        Self {
            title: title.to_string(),
            headings: headings.into_iter().map(|heading| heading.to_string()).collect(),
            rows: rows.by_ref().take(limit).collect(),
            omitted: rows.len(),
        }
    }
}

fn change_cells(statistic: Statistic, change: Change) -> [Cell; 3] {
    [Cell::Number(change.before as i128), Cell::Number(change.after as i128), Cell::Change(statistic, change)]
}

/// The statistics in which any shader moved, even if the moves cancel.
fn moved(totals: &Totals) -> Vec<Statistic> {
    Statistic::PRINT_ORDER
        .iter()
        .copied()
        .filter(|&statistic| totals[statistic].rise + totals[statistic].fall > 0)
        .collect()
}

fn totals_sheet(title: &str, totals: &Totals) -> Sheet {
    let rows = moved(totals).into_iter().map(|statistic| {
        let total = totals[statistic];
        let parts = total.parts(statistic).map(|part| Cell::Change(statistic, part));
        chain!([Cell::Text(statistic.to_string())], change_cells(statistic, total.change), parts).collect()
    });
    Sheet::new(title, ["Statistic", "Before", "After", "Change", "Gains", "Losses"], rows, usize::MAX)
}

impl Findings<'_> {
    pub(super) fn summary(&self) -> String {
        let diff = self.diff;
        let unpaired = Fate::ALL.map(|fate| format!("{} {}", diff.unpaired(fate).count(), fate.name())).join(", ");
        format!("{} of {} shaders affected; {unpaired}.", diff.affected().count(), diff.pairs.len())
    }

    /// The tables that have rows, each with at most `limit` shaders or apps.
    pub(super) fn sheets(&self, limit: usize) -> Vec<Sheet> {
        let (diff, all) = (self.diff, self.diff.totals());
        let mut sheets = vec![];
        for breach in self.breaches {
            let rows = breach.culprits.iter().map(|culprit| {
                let cells = culprit.change.into_iter().flat_map(|(statistic, change)| change_cells(statistic, change));
                chain([Cell::Name(culprit.name.clone())], cells).collect()
            });
            let columns = if breach.culprits[0].change.is_some() { 4 } else { 1 };
            let headings = &["Cause", "Before", "After", "Change"][..columns];
            sheets.push(Sheet::new(format!("Broken limit: {}", breach.limit), headings, rows, limit));
        }
        sheets.extend([
            totals_sheet("Totals", &all),
            totals_sheet("Totals from affected shaders", &diff.affected_totals()),
        ]);
        for (title, statistic, moves) in self.rankings() {
            let rows = moves.iter().map(|&(pair, change)| {
                chain([Cell::Name(diff.name(pair.before))], change_cells(statistic, change)).collect()
            });
            sheets.push(Sheet::new(title, ["Shader", "Before", "After", "Change"], rows, usize::MAX));
        }
        for fate in Fate::ALL {
            let rows = diff.unpaired(fate).collect_vec().into_iter().map(|shader| vec![Cell::Name(diff.name(shader))]);
            sheets.push(Sheet::new(fate.title(), ["Shader"], rows, limit));
        }
        let columns = moved(&all);
        let apps = diff.totals_by_app().into_iter().filter(|(_, totals)| !moved(totals).is_empty()).collect_vec();
        let rows = apps.iter().map(|(app, totals)| {
            let changes = columns.iter().map(|&statistic| Cell::Change(statistic, totals[statistic].change));
            chain([Cell::Name(app.to_string()), Cell::Number(totals.shaders as i128)], changes).collect()
        });
        let headings = chain(["App", "Shaders"], columns.iter().map(|statistic| statistic.short_name()));
        sheets.push(Sheet::new("Affected apps", headings, rows, limit));
        sheets.retain(|sheet| !sheet.rows.is_empty());
        sheets
    }

    /// The best and the worst shaders by each ranked statistic, with a title.
    pub(super) fn rankings(&self) -> impl Iterator<Item = (String, Statistic, Vec<(Pair<'_>, Change)>)> {
        self.ranked.iter().flat_map(|&statistic| {
            [("Best", self.diff.best(statistic, self.top)), ("Worst", self.diff.worst(statistic, self.top))]
                .map(|(title, moves)| (format!("{title} by {statistic}"), statistic, moves))
        })
    }
}

impl Diff<'_> {
    /// The affected shaders, those with the largest move in any statistic first.
    pub(super) fn shader_sheet(&self, limit: usize) -> Sheet {
        let columns = moved(&self.totals());
        let largest_move = |pair: &Pair| {
            let changes = columns.iter().filter_map(|&statistic| pair.change(statistic));
            changes.map(|change| change.percent().abs()).fold(0.0, f64::max)
        };
        let pairs = self.affected().map(|pair| (largest_move(pair), pair)).sorted_by(|a, b| b.0.total_cmp(&a.0));
        let rows = pairs.map(|(_, pair)| {
            let cell =
                |&statistic| pair.change(statistic).map_or(Cell::Empty, |change| Cell::Change(statistic, change));
            chain([Cell::Name(self.name(pair.before))], columns.iter().map(cell)).collect()
        });
        let headings = chain(["Shader"], columns.iter().map(|statistic| statistic.short_name()));
        Sheet::new("Affected shaders", headings, rows, limit)
    }
}
