//! The finished shader, and the forms that it is written in.

pub mod annotations;
mod assemble;
mod elf;
mod islands;
mod listing;

pub use assemble::{CODE_END, assemble};
pub use listing::Listing;

use crate::machine::Code;
use crate::{Fusions, Launch};
use rdnac_fossil::Statistics;

pub struct Binary {
    /// The code, then padding for the instruction prefetcher, then the constant data.
    pub words: Vec<u32>,
    /// How many of the words are code, and where the constant data starts.
    pub code_words: usize,
    pub data_start: usize,
    pub launch: Launch,
    pub statistics: Statistics,
    pub fusions: Fusions,
    /// Only if they were asked for.
    pub annotations: Option<annotations::Annotations>,
    pub(crate) code: Code,
    /// For each block, the `s_nop`s before it that align a loop.
    pub(crate) padding: Vec<u8>,
}

impl Binary {
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}
