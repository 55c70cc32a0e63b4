//! Facts about a shader, computed on demand and kept in side tables.

mod divergence;
mod float_range;
mod known_bits;
mod structure;
mod uses;

pub use divergence::Divergence;
pub use float_range::{FloatRange, FloatRanges};
pub use known_bits::{IntFacts, KnownBits};
pub use structure::Structure;
pub use uses::{UseKinds, UseSummary, Uses};
