//! One run's shaders, reduced to what a comparison needs.

use crate::{Row, Statistics};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Each stage's suffix in reports, with its executable name in today's RADV and in older ones.
const STAGES: [(&str, [&str; 2]); 10] = [
    ("vs", ["vertex", "Vertex Shader"]),
    ("fs", ["fragment", "Fragment Shader"]),
    ("cs", ["compute", "Compute Shader"]),
    ("vs_tcs", ["vertex + tessellation control", "Vertex + Tessellation Control Shaders"]),
    ("tcs", ["tessellation control", "Tessellation Control Shader"]),
    ("tes", ["tessellation evaluation", "Tessellation Evaluation Shader"]),
    ("tes_gs", ["tessellation evaluation + geometry", "Tessellation Evaluation + Geometry Shaders"]),
    ("vs_gs", ["vertex + geometry", "Vertex + Geometry Shader"]),
    ("gs", ["geometry", "Geometry Shader"]),
    ("gs_copy", ["geometry copy", "GS Copy Shader"]),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    pub database: String,
    pub pipeline_hash: u64,
    /// `vs`, `fs`, `cs` and so on. A stage without such a suffix keeps its executable name.
    pub stage: Cow<'static, str>,
    pub statistics: Statistics,
}

/// What pairs a shader with its counterpart in another run.
pub(crate) type Key<'a> = (&'a str, u64, &'a str);

impl Shader {
    pub(crate) fn new(database: &str, pipeline_hash: u64, executable: &str, statistics: Statistics) -> Self {
        let known = STAGES.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(executable)));
        let stage = known.map_or_else(|| executable.to_lowercase().into(), |&(suffix, _)| suffix.into());
        Self { database: database.to_owned(), pipeline_hash, stage, statistics }
    }

    pub(crate) fn key(&self) -> Key<'_> {
        (&self.database, self.pipeline_hash, &self.stage)
    }
}

/// The shaders of one run. Of two rows with the same key, the later one counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    shaders: Vec<Shader>,
    /// How many digits the file gives its pipeline hashes, so that reports spell them the same way.
    pub(crate) hash_digits: usize,
}

impl Table {
    pub(crate) fn new(mut shaders: Vec<Shader>, hash_digits: usize) -> Self {
        let mut is_last = vec![false; shaders.len()];
        positions(&shaders).into_values().for_each(|position| is_last[position] = true);
        let mut is_last = is_last.into_iter();
        shaders.retain(|_| is_last.next() == Some(true));
        Self { shaders, hash_digits }
    }

    pub fn from_rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let shader = |row: &Row| Shader::new(&row.database, row.pipeline_hash, &row.executable, row.statistics);
        Self::new(rows.into_iter().map(shader).collect(), 16)
    }

    /// In the order of the rows.
    pub fn shaders(&self) -> &[Shader] {
        &self.shaders
    }
}

/// The last position of each key.
pub(crate) fn positions(shaders: &[Shader]) -> FxHashMap<Key<'_>, usize> {
    shaders.iter().map(Shader::key).zip(0..).collect()
}
