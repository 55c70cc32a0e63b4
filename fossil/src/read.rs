//! Reads Fossilize's CSV, also after a spreadsheet has saved it. A cell that could mean two things is an error.

use crate::row::{DATABASE, EXECUTABLE, PIPELINE_HASH};
use crate::spreadsheet::unescape;
use crate::statistic::same_name;
use crate::{Shader, Statistic, Statistics, Table};
use csv::StringRecord;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use thiserror::Error;

const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Debug, Error)]
pub enum ReadError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: std::io::Error },
    #[error("{}:{}: {}", path.display(), error.line, error.problem)]
    Parse { path: PathBuf, error: ParseError },
}

#[derive(Debug, Error, PartialEq, Eq)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub problem: Problem,
}

#[derive(Debug, Error, PartialEq, Eq)]
pub enum Problem {
    #[error("the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8")]
    Encoding,
    #[error("not a statistics file: no header line has the columns '{DATABASE}' and '{PIPELINE_HASH}'")]
    NoHeader,
    #[error("this row of statistics comes before the header; move the header to the top")]
    RowAboveHeader,
    #[error("the header has no column '{0}'")]
    MissingColumn(&'static str),
    #[error("the header has the column '{0}' twice")]
    RepeatedColumn(&'static str),
    #[error("the header has no column of RADV's statistics, such as 'Instructions' or 'VGPRs'")]
    NoStatistics,
    #[error("the row has {found} cells and its header has {expected}; is it cut off, or a separator not quoted?")]
    CellCount { found: usize, expected: usize },
    #[error("'{0}' is empty")]
    EmptyKey(&'static str),
    #[error(
        "'{PIPELINE_HASH}' is {0:?}, not 1 to 16 hex digits; if a spreadsheet made it a number, \
         import the original file again with that column as text"
    )]
    PipelineHash(String),
    #[error("'{}' is {cell:?}, not a whole number in plain digits", statistic.csv_name())]
    Number { statistic: Statistic, cell: String },
    #[error("{0}")]
    Syntax(String),
}

impl Table {
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|error| ReadError::Io { path: path.into(), error })?;
        Self::parse(&bytes).map_err(|error| ReadError::Parse { path: path.into(), error })
    }

    /// Reads the two sides of a diff at the same time.
    pub fn read_both(before: &Path, after: &Path) -> Result<(Self, Self), ReadError> {
        let mut second = None;
        let first = std::thread::scope(|scope| {
            scope.spawn(|| second = Some(Self::read(after)));
            Self::read(before)
        });
        Ok((first?, second.expect("the scope waits for its thread")?))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, ParseError> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let at = |offset: usize, problem| ParseError { line: line_number(&text, offset), problem };
        if malformed {
            return Err(at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0), Problem::Encoding));
        }
        let (start, separator) = find_header(&text).map_err(|(offset, problem)| at(offset, problem))?;
        let mut csv = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(&text.as_bytes()[start..]);
        let (mut record, mut rows) = (StringRecord::new(), Rows::default());
        loop {
            let offset = start + csv.position().byte() as usize;
            match csv.read_record(&mut record) {
                Ok(true) => rows.add(&record).map_err(|problem| at(offset, problem))?,
                Ok(false) => return Ok(Self::new(rows.shaders, rows.hash_digits)),
                Err(error) => return Err(at(offset, Problem::Syntax(error.to_string()))),
            }
        }
    }
}

/// The line of the first text at or after `offset`.
fn line_number(text: &str, offset: usize) -> usize {
    let rest = text[offset..].trim_start_matches(['\r', '\n']);
    let before = &text[..text.len() - rest.len()];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

fn is_header<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    [DATABASE, PIPELINE_HASH].iter().all(|name| cells.clone().any(|cell| same_name(cell, name)))
}

/// Skips any title, and gives the header's offset and the separator that it uses.
fn find_header(text: &str) -> Result<(usize, u8), (usize, Problem)> {
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        if let Some(separator) = SEPARATORS.into_iter().find(|&s| is_header(line.split(char::from(s)))) {
            // Sorting a sheet can sink its header, and the rows above must not pass for a title.
            let is_row = |line: &&str| {
                line.split(char::from(separator))
                    .filter(|cell| parse_count(cell.trim().trim_matches('"')).is_some())
                    .count()
                    > 3
            };
            let title_length =
                text[..offset].split_inclusive(['\n', '\r']).take_while(|line| !is_row(line)).map(str::len).sum();
            return if title_length == offset {
                Ok((offset, separator))
            } else {
                Err((title_length, Problem::RowAboveHeader))
            };
        }
        offset += line.len();
    }
    Err((0, Problem::NoHeader))
}

/// Where the latest header put each column.
#[derive(Default)]
struct Columns {
    count: usize,
    database: usize,
    pipeline_hash: usize,
    executable: usize,
    statistics: Vec<(usize, Statistic)>,
}

impl Columns {
    fn new(header: &StringRecord) -> Result<Self, Problem> {
        let find = |name| match header.iter().positions(|cell| same_name(cell, name)).at_most_one() {
            Ok(position) => position.ok_or(Problem::MissingColumn(name)),
            Err(_) => Err(Problem::RepeatedColumn(name)),
        };
        let statistics =
            header.iter().enumerate().filter_map(|(i, cell)| Some((i, Statistic::from_name(cell)?))).collect_vec();
        if let Some(statistic) = statistics.iter().map(|&(_, statistic)| statistic).duplicates().next() {
            return Err(Problem::RepeatedColumn(statistic.csv_name()));
        }
        if statistics.is_empty() {
            return Err(Problem::NoStatistics);
        }
        let (database, pipeline_hash, executable) = (find(DATABASE)?, find(PIPELINE_HASH)?, find(EXECUTABLE)?);
        Ok(Self { count: filled_length(header), database, pipeline_hash, executable, statistics })
    }
}

/// The number of cells, without the empty ones that spreadsheets add at the end.
fn filled_length(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

#[derive(Default)]
struct Rows {
    header: StringRecord,
    columns: Columns,
    shaders: Vec<Shader>,
    hash_digits: usize,
}

impl Rows {
    fn add(&mut self, record: &StringRecord) -> Result<(), Problem> {
        // Headers and blank rows are rare and never parse as shaders, so they are looked for last.
        match self.add_shader(record) {
            Err(_) if *record == self.header || filled_length(record) == 0 => Ok(()),
            Err(_) if is_header(record.iter()) => {
                self.columns = Columns::new(record)?;
                self.header.clone_from(record);
                Ok(())
            }
            result => result,
        }
    }

    fn add_shader(&mut self, record: &StringRecord) -> Result<(), Problem> {
        let columns = &self.columns;
        if record.len() < columns.count || filled_length(record) > columns.count {
            return Err(Problem::CellCount { found: record.len(), expected: columns.count });
        }
        let key = |index: usize, name| {
            Some(record[index].trim()).filter(|cell| !cell.is_empty()).ok_or(Problem::EmptyKey(name))
        };
        let digits = key(columns.pipeline_hash, PIPELINE_HASH)?;
        let pipeline_hash = parse_hash(digits).ok_or_else(|| Problem::PipelineHash(digits.into()))?;
        let mut statistics = Statistics::EMPTY;
        for &(index, statistic) in &columns.statistics {
            let cell = &record[index];
            if let Some(value) = cell.parse().ok().or_else(|| parse_count(cell.trim())) {
                statistics[statistic] = value;
            } else if !cell.trim().is_empty() {
                return Err(Problem::Number { statistic, cell: cell.into() });
            }
        }
        let (database, executable) = (key(columns.database, DATABASE)?, key(columns.executable, EXECUTABLE)?);
        self.shaders.push(Shader::new(unescape(database), pipeline_hash, unescape(executable), statistics));
        self.hash_digits = self.hash_digits.max(digits.len());
        Ok(())
    }
}

/// Hashes are compared by value, so one that lost its leading zeros still pairs up.
fn parse_hash(cell: &str) -> Option<u64> {
    u64::from_str_radix(cell, 16).ok().filter(|_| cell.len() <= 16)
}

/// Takes `12`, `12.0` and `12,00`, but not `12.000`, which is twelve thousand in some locales.
fn parse_count(cell: &str) -> Option<u64> {
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros));
    whole.unwrap_or(cell).parse().ok()
}
