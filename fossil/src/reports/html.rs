//! One HTML file that needs nothing else. Its script only sorts and plots what the tables hold.

use super::{Cell, Findings, Sheet, printable};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{DiffTag, TextDiff};

/// A browser sorts a table of this many rows at once.
const ROWS: usize = 2000;

pub struct Page {
    pub title: String,
    pub summary: String,
    pub update_command: Option<String>,
    pub sheets: Vec<Sheet>,
    /// The table whose rows are the points of the plot.
    pub plotted: Sheet,
    pub listings: Vec<Listings>,
}

/// One shader's code on both sides.
#[derive(Clone)]
pub struct Listings {
    pub name: String,
    pub before: String,
    pub after: String,
}

impl Findings<'_> {
    pub fn page(&self, title: String) -> Page {
        Page {
            title,
            summary: self.summary(),
            update_command: self.update_command.map(String::from),
            sheets: self.sheets(ROWS),
            plotted: self.diff.shader_sheet(ROWS),
            listings: vec![],
        }
    }
}

impl Page {
    pub fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (printable(&self.title)) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { (printable(&self.title)) }
                    p { (self.summary) }
                    @if let Some(command) = &self.update_command {
                        p { "To accept these statistics as the baseline: " code { (command) } }
                    }
                    section #plot hidden {
                        h2 { "Before and after" }
                        label { "Statistic " select {} }
                        svg viewBox="0 0 560 440" role="img" aria-label="Each row's value after, against its value before" {}
                    }
                    @for sheet in self.sheets.iter().filter(|sheet| !sheet.rows.is_empty()) { section { (table(sheet)) } }
                    @if !self.plotted.rows.is_empty() { section #plotted { (table(&self.plotted)) } }
                    @if !self.listings.is_empty() {
                        section #listings {
                            h2 { "Listings" }
                            @for (index, listings) in self.listings.iter().enumerate() {
                                details open[index == 0] { summary { (printable(&listings.name)) } (side_by_side(listings)) }
                            }
                        }
                    }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        page.into_string()
    }
}

fn table(sheet: &Sheet) -> Markup {
    html! {
        h2 { (sheet.title) }
        div.scroll { table.sortable {
            thead { tr { @for heading in &sheet.headings { th { button { (heading) } } } } }
            tbody { @for row in &sheet.rows { tr { @for value in row { (cell(value)) } } } }
        } }
        @if sheet.omitted > 0 { p { "And " (sheet.omitted) " more." } }
    }
}

fn cell(cell: &Cell) -> Markup {
    html! {
        @match cell {
            Cell::Text(text) => td.text { (text) },
            Cell::Name(name) => td.text { (printable(name)) },
            Cell::Number(number) => td { (number) },
            Cell::Change(_, change) if change.is_none() => td data-before=(change.before) data-after=(change.after) { "." },
            Cell::Change(statistic, change) => {
                td class=(if change.is_better(*statistic) { "better" } else { "worse" })
                    data-before=(change.before) data-after=(change.after)
                    title={ (change.before) " → " (change.after) } { (change) }
            },
            Cell::Empty => td {},
        }
    }
}

/// What lines are aligned by: not their registers, which one new instruction can shift all the way down.
fn shape(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with(';') { line.split(':').next() } else { line.split(' ').next() }.unwrap_or(line)
}

fn side_by_side(listings: &Listings) -> Markup {
    let [before, after] = [&listings.before, &listings.after].map(|text| text.lines().collect::<Vec<_>>());
    let [old, new] = [&before, &after].map(|lines| lines.iter().map(|line| shape(line)).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_slices(&old, &new);
    html! {
        table.listing {
            thead { tr { th { "Before" } th { "After" } } }
            tbody {
                @for (tag, old, new) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
                    @for row in 0..old.len().max(new.len()) {
                        @let lines = [before[old.clone()].get(row), after[new.clone()].get(row)];
                        tr.replaced[tag != DiffTag::Equal].edited[tag == DiffTag::Equal && lines[0] != lines[1]] {
                            @for line in lines { td { (line.unwrap_or(&"")) } }
                        }
                    }
                }
            }
        }
    }
}
