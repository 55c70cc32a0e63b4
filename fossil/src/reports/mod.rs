//! The forms that a diff is written in. Markdown and HTML both show it as [`Sheet`]s.

mod html;
mod json;
mod markdown;
mod sheets;
mod text;

pub use html::{Listings, Page};
pub use sheets::{Cell, Sheet};
pub use text::{Report, ReportOptions};

use crate::{Breach, Diff, Statistic};

/// A diff, and what a report should say about it besides the totals.
pub struct Findings<'a> {
    pub diff: &'a Diff<'a>,
    /// The statistics by which the best and the worst shaders are named, and how many of each.
    pub ranked: &'a [Statistic],
    pub top: usize,
    pub breaches: &'a [Breach],
    /// The shell command that accepts the new statistics, if a limit is broken.
    pub update_command: Option<&'a str>,
}

/// Keeps a name from breaking the line or steering the terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "\u{fffd}")
}
