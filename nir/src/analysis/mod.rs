//! Facts about a shader, computed on demand.

mod divergence;
mod float_range;
mod known_bits;
mod structure;
mod uses;

pub use divergence::Divergence;
pub use float_range::{FloatRange, float_range};
pub use known_bits::{IntFacts, known_bits};
pub use structure::Structure;
pub use uses::{UseKinds, UseSummary, Uses};

/// The two analyses that the last passes and the backend share. Moving instructions leaves them valid.
pub struct Analyses {
    pub uses: Uses,
    pub divergence: Divergence,
}

impl Analyses {
    pub fn new(shader: &crate::Shader) -> Analyses {
        Analyses { uses: Uses::new(shader), divergence: Divergence::new(shader) }
    }
}
