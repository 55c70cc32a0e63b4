//! SPIR-V to NIR.
//!
//! [`Module::parse`] indexes the words in place. [`Module::translate`] then turns one entry point into a shader,
//! inlining every call. Variables and phis become locals, which a later pass promotes to SSA values.

mod calls;
mod capabilities;
mod decorations;
mod error;
mod inst;
mod module;
mod source;
mod translate;
mod types;

pub use error::Error;
pub use module::{EntryPoint, Module, words_from_bytes};
pub use source::SourceText;
pub use translate::{Options, SpecValue, Translated};

/// Limits on input, far above what real shaders need.
pub mod limits {
    pub const MODULE_BYTES: u64 = 256 << 20;
    pub const ID_BOUND: u32 = 4_194_304;
    /// Constructs and calls, counted together.
    pub const NESTING: usize = 4096;
    pub const TYPE_NESTING: u32 = 255;
    /// NIR instructions after inlining.
    pub const INSTRUCTIONS: usize = 4_000_000;
    /// Words of SPIR-V after inlining. Each scalar of a variable and each part of a composite counts as one.
    pub const WORDS: u64 = 1 << 25;
    pub const DECORATIONS: u64 = 1 << 22;
    /// Scalars in one value or private variable.
    pub const ELEMENTS: u32 = 1 << 18;
    /// Breaks out of one construct.
    pub const EDGES: u32 = 65_535;
    pub const WORKGROUP_INVOCATIONS: u64 = 1024;
    pub const SHARED_BYTES: u32 = 65_536;
}
