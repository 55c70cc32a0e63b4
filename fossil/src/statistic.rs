//! The statistics that RADV reports for a shader.

use std::fmt;
use std::ops::{Index, IndexMut};

/// Which way a statistic should move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    LowerIsBetter,
    HigherIsBetter,
}

macro_rules! statistics {
    ($($variant:ident $short:literal $column:literal,)*) => {
        /// One of the driver's columns, in the order of the report.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Statistic {
            $(#[doc = $column] $variant,)*
        }

        impl Statistic {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in reports.
            pub fn short_name(self) -> &'static str {
                [$($short,)*][self as usize]
            }

            /// The name in the CSV's header.
            pub fn csv_name(self) -> &'static str {
                [$($column,)*][self as usize]
            }
        }
    };
}

statistics! {
    MaxWaves      "MaxWaves"      "Subgroups per SIMD",
    Instrs        "Instrs"        "Instructions",
    CodeSize      "CodeSize"      "Code size",
    Sgprs         "SGPRs"         "SGPRs",
    Vgprs         "VGPRs"         "VGPRs",
    SpillSgprs    "SpillSGPRs"    "Spilled SGPRs",
    SpillVgprs    "SpillVGPRs"    "Spilled VGPRs",
    PrivVgprs     "PrivVGPRs"     "PrivMem VGPRs",
    Lds           "LDS"           "LDS size",
    Scratch       "Scratch"       "Scratch size",
    Inputs        "Inputs"        "Combined inputs",
    Outputs       "Outputs"       "Combined outputs",
    Latency       "Latency"       "Latency",
    InvThroughput "InvThroughput" "Inverse Throughput",
    VClause       "VClause"       "VMEM Clause",
    SClause       "SClause"       "SMEM Clause",
    Copies        "Copies"        "Copies",
    Branches      "Branches"      "Branches",
    PreSgprs      "PreSGPRs"      "Pre-Sched SGPRs",
    PreVgprs      "PreVGPRs"      "Pre-Sched VGPRs",
    Valu          "VALU"          "VALU",
    Salu          "SALU"          "SALU",
    Vmem          "VMEM"          "VMEM",
    Smem          "SMEM"          "SMEM",
    Vopd          "VOPD"          "VOPD",
    Hash          "Hash"          "Hash",
}

impl Statistic {
    pub const COUNT: usize = Self::ALL.len();

    /// What reports sum and print, in order: everything but `Hash`, which only tells whether the code changed.
    pub const PRINT_ORDER: &[Self] = Self::ALL.split_at(Self::Hash as usize).0;

    /// The columns that today's RADV writes, in its order. Only old files have `PrivVgprs`.
    #[rustfmt::skip]
    pub const CSV_ORDER: &[Self] = &[
        Self::Sgprs, Self::Vgprs, Self::SpillSgprs, Self::SpillVgprs, Self::CodeSize, Self::Lds, Self::Scratch,
        Self::MaxWaves, Self::Inputs, Self::Outputs, Self::Hash, Self::Instrs, Self::Copies, Self::Branches,
        Self::Latency, Self::InvThroughput, Self::VClause, Self::SClause, Self::PreSgprs, Self::PreVgprs,
        Self::Valu, Self::Salu, Self::Vmem, Self::Smem, Self::Vopd,
    ];

    pub fn direction(self) -> Direction {
        match self {
            Self::MaxWaves | Self::Vopd => Direction::HigherIsBetter,
            _ => Direction::LowerIsBetter,
        }
    }

    /// Finds a statistic by either of its names, whatever the letter case and spacing.
    pub fn from_name(name: &str) -> Option<Self> {
        let has_name =
            |statistic: &Self| same_name(name, statistic.csv_name()) || same_name(name, statistic.short_name());
        Self::ALL.iter().copied().find(has_name)
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.short_name())
    }
}

/// Compares column names by their letters and digits alone.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// One shader's statistics. A file may lack some: those index as zero, and [`Self::get`] tells them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Statistics {
    values: [u64; Statistic::COUNT],
    present: u32,
}

impl Statistics {
    /// No value for any statistic.
    pub const EMPTY: Self = Self { values: [0; Statistic::COUNT], present: 0 };

    pub fn get(&self, statistic: Statistic) -> Option<u64> {
        (self.present >> statistic as u32 & 1 != 0).then(|| self[statistic])
    }

    /// The statistics that have a value, in the report's order and then `Hash`.
    pub fn iter(&self) -> impl Iterator<Item = (Statistic, u64)> {
        Statistic::ALL.iter().filter_map(|&statistic| Some((statistic, self.get(statistic)?)))
    }
}

/// Zero in every column that RADV writes.
impl Default for Statistics {
    fn default() -> Self {
        Statistic::CSV_ORDER.iter().map(|&statistic| (statistic, 0)).collect()
    }
}

impl FromIterator<(Statistic, u64)> for Statistics {
    fn from_iter<I: IntoIterator<Item = (Statistic, u64)>>(values: I) -> Self {
        let mut statistics = Self::EMPTY;
        values.into_iter().for_each(|(statistic, value)| statistics[statistic] = value);
        statistics
    }
}

impl Index<Statistic> for Statistics {
    type Output = u64;

    fn index(&self, statistic: Statistic) -> &u64 {
        &self.values[statistic as usize]
    }
}

/// Writing to a statistic gives it a value.
impl IndexMut<Statistic> for Statistics {
    fn index_mut(&mut self, statistic: Statistic) -> &mut u64 {
        self.present |= 1 << statistic as u32;
        &mut self.values[statistic as usize]
    }
}

impl fmt::Debug for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
