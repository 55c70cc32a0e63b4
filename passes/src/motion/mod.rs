//! Code motion. Instructions first sink toward their users, which leaves as few values live as is cheap to find.
//! The registers that this frees are then spent on leaving loops, on sharing work between arms, and on starting
//! loads early.

mod inputs;
mod leads;
mod pressure;
mod raise;
mod sink;

pub use inputs::hoist_inputs;

use crate::dead_code::remove_dead_code_and_count;
use rdnac_nir::Shader;
use rdnac_nir::analysis::Analyses;

/// Keeps the analyses up to date.
pub fn move_code(shader: &mut Shader, analyses: &mut Analyses) {
    let sunk = sink::sink(shader, &analyses.divergence);
    if raise::raise(shader, analyses, &sunk) {
        remove_dead_code_and_count(shader, &mut analyses.uses);
    }
}
