//! Writes Fossilize's CSV.

use crate::spreadsheet::escape;
use crate::{Statistic, Statistics};
use std::io;
use std::time::Duration;

pub(crate) const DATABASE: &str = "Database";
pub(crate) const PIPELINE_HASH: &str = "Pipeline hash";
pub(crate) const EXECUTABLE: &str = "Executable name";

const LEADING_COLUMNS: [&str; 9] = [
    DATABASE,
    "Pipeline type",
    PIPELINE_HASH,
    "PSO wall duration (ns)",
    "PSO duration (ns)",
    "Stage duration (ns)",
    EXECUTABLE,
    "Subgroup size",
    "Driver pipeline hash",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipelineType {
    Graphics,
    Compute,
}

/// Compile times: the only cells that differ from run to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Durations {
    pub pipeline_wall: Duration,
    pub pipeline: Duration,
    pub stage: Duration,
}

/// One hardware shader of one pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The path of the archive, or of a loose shader file.
    pub database: String,
    pub pipeline_type: PipelineType,
    /// The archive's key for the pipeline, or the index of a loose file's entry point.
    pub pipeline_hash: u64,
    pub durations: Durations,
    /// The driver's name for the stage, such as `vertex`, `fragment` or `compute`.
    pub executable: String,
    pub subgroup_size: u32,
    pub driver_hash: u64,
    pub statistics: Statistics,
}

/// Writes a header and the rows, with RADV's columns in RADV's order. Buffers by itself.
pub fn write_csv<'a>(rows: impl IntoIterator<Item = &'a Row>, output: impl io::Write) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(output);
    csv.write_record(LEADING_COLUMNS.into_iter().chain(Statistic::CSV_ORDER.iter().map(|s| s.csv_name())))?;
    for row in rows {
        let Row {
            database,
            pipeline_type,
            pipeline_hash,
            durations,
            executable,
            subgroup_size,
            driver_hash,
            statistics,
        } = row;
        let pipeline_type = match pipeline_type {
            PipelineType::Graphics => "GRAPHICS",
            PipelineType::Compute => "COMPUTE",
        };
        let values: [_; Statistic::CSV_ORDER.len()] = std::array::from_fn(|i| statistics.get(Statistic::CSV_ORDER[i]));
        csv.serialize((
            escape(database).as_ref(),
            pipeline_type,
            format_args!("{pipeline_hash:016x}"),
            [durations.pipeline_wall, durations.pipeline, durations.stage].map(|duration| duration.as_nanos()),
            escape(executable).as_ref(),
            subgroup_size,
            format_args!("{driver_hash:#018x}"),
            values,
        ))?;
    }
    csv.flush()
}
