//! Removes a store that later ones overwrite before anything can read it.

use super::place::{Place, is_private, places};
use rdnac_nir::Shader;

/// How many lanes of later stores are kept in mind.
const MAX_PLACES: usize = 32;

pub fn remove_overwritten_stores(shader: &mut Shader, robust: bool) {
    let (mut body, mut overwritten) = (std::mem::take(&mut shader.body), Vec::<Place>::new());
    body.reverse();
    body.retain(|&value| {
        let instr = &shader[value];
        if instr.is_pure() {
            return true;
        }
        // Even a load from elsewhere counts. Old shaders read what their neighbours have stored without a barrier.
        if !is_private(instr, robust) || !instr.has_side_effects() {
            overwritten.clear();
        } else if places(shader, value).all(|place| overwritten.contains(&place)) {
            return false;
        } else {
            overwritten.extend(places(shader, value));
            overwritten.drain(..overwritten.len().saturating_sub(MAX_PLACES));
        }
        true
    });
    body.reverse();
    shader.body = body;
}
