//! Shader statistics as Mesa's fossil-db keeps them: Fossilize's CSV, and the report that compares two runs.
//!
//! [`write_csv`] writes a run's [`Row`]s. A [`Table`] is a run read back, a [`Diff`] pairs the shaders of two
//! tables, and a [`Report`] prints it. Nothing here knows how a shader is compiled.

mod apps;
mod diff;
mod read;
mod report;
mod row;
mod spreadsheet;
mod statistic;
mod table;

pub use diff::{Change, Diff, Pair, Total, Totals};
pub use read::{ParseError, Problem, ReadError};
pub use report::{Report, ReportOptions};
pub use row::{Durations, PipelineType, Row, write_csv};
pub use spreadsheet::escape as as_text;
pub use statistic::{Direction, Statistic, Statistics};
pub use table::{Shader, Table};
