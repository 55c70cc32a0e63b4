//! Replaces a load with what an earlier load or store has shown its memory to hold, and removes a store of the same.
//!
//! Another invocation's write counts only after a barrier, or in memory that is marked coherent.

use super::place::{Place, is_private, places};
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::DATA;
use rdnac_nir::{Op, Shader, Src};
use smallvec::SmallVec;

/// Older facts are forgotten, which also keeps their values from being live for long.
const MAX_FACTS: usize = 32;

struct Fact {
    place: Place,
    holds: Src,
    /// How many constructs were open. It is known until the innermost closes.
    depth: u32,
}

pub fn forward_memory(shader: &mut Shader, robust: bool) {
    if !shader.iter().any(|(_, instr)| is_private(instr, robust) && instr.lanes > 0 && !instr.is_pure()) {
        return;
    }
    let (mut facts, mut depth) = (Vec::<Fact>::new(), 0);
    shader.rewrite(|b, value| {
        let instr = b[value];
        match instr.op {
            _ if instr.is_pure() => {}
            _ if is_private(&instr, robust) => {
                let data = b.src(value, DATA);
                let known = |place| facts.iter().find(|fact| fact.place == place).map(|fact| fact.holds);
                if data.is_some() {
                    if places(b, value).map(known).eq(data.scalars().map(|lane| Some(b.resolve(lane)))) {
                        return false;
                    }
                    places(b, value).for_each(|place| facts.retain(|fact| !fact.place.may_overlap(&place)));
                } else if let Some(lanes) = places(b, value).map(known).collect::<Option<SmallVec<[Src; 4]>>>() {
                    b.replace_lanes(value, &lanes);
                    return true;
                }
                let holds = |lane| data.get().map_or(Src::scalar(value, lane), |data| b.resolve(data.lane(lane)));
                facts.extend(places(b, value).enumerate().map(|(i, place)| Fact { place, holds: holds(i), depth }));
                facts.drain(..facts.len().saturating_sub(MAX_FACTS));
            }
            // A later iteration may follow a store that is still to come.
            Op::Loop => (facts, depth) = (vec![], depth + 1),
            Op::If | Op::Block => depth += 1,
            Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock => {
                facts.retain(|fact| fact.depth < depth);
                depth -= u32::from(instr.op != Op::Else);
            }
            op if instr.has_side_effects() && !op.is(Props::CONTROL) => facts.clear(),
            _ => {}
        }
        true
    });
}
