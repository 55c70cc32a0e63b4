//! Shader statistics as Mesa's fossil-db keeps them: Fossilize's CSV, and the report that compares two runs.
//!
//! [`write_csv`] writes a run's [`Row`]s. A [`Table`] is a run read back, a [`Diff`] pairs the shaders of two
//! tables, and a [`Report`] prints it. A [`Limit`] makes a gate of it, and [`Findings`] are written as Markdown, JSON
//! or HTML. Nothing here knows how a shader is compiled.

mod apps;
mod diff;
mod gate;
mod read;
mod reports;
mod row;
mod spreadsheet;
mod statistic;
mod table;

pub use diff::{Change, Diff, Fate, Pair, Total, Totals};
pub use gate::{Breach, Culprit, Limit, LimitError};
pub use read::{ParseError, Problem, ReadError};
pub use reports::{Cell, Findings, Listings, Page, Report, ReportOptions, Sheet};
pub use row::{Durations, PipelineType, Row, write_csv};
pub use spreadsheet::escape as as_text;
pub use statistic::{Direction, Statistic, Statistics};
pub use table::{Shader, Table};
