//! Replaces a load with what an earlier load or store has shown its memory to hold.
//!
//! Another invocation's write counts only after a barrier, or in memory that is marked coherent.

use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{DATA, OFFSET, RESOURCE};
use rdnac_nir::{Flags, Op, Shader, Src, Value};
use smallvec::SmallVec;

/// Older facts are forgotten, which also keeps their values from being live for long.
const MAX_FACTS: usize = 32;

/// One lane's worth of memory.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    is_shared: bool,
    address: [Src; 2],
    base: u32,
    bytes: u32,
}

impl Place {
    fn may_overlap(&self, other: &Place) -> bool {
        let are_apart =
            other.base.wrapping_sub(self.base) >= self.bytes && self.base.wrapping_sub(other.base) >= other.bytes;
        self.is_shared == other.is_shared && !(self.address == other.address && are_apart)
    }
}

struct Fact {
    place: Place,
    holds: Src,
    /// How many constructs were open. It is known until the innermost closes.
    depth: u32,
}

fn places(shader: &Shader, access: Value) -> impl Iterator<Item = Place> + use<> {
    let (instr, bytes) = (shader[access], u32::from(shader.accessed_bits(access)) / 8);
    let address = [RESOURCE, OFFSET].map(|operand| shader.src(access, operand));
    let is_shared = matches!(instr.op, Op::LoadShared | Op::StoreShared);
    let lanes = instr.lanes().max(shader.src(access, DATA).lanes()) as u32;
    (0..lanes).map(move |lane| Place { is_shared, address, base: instr.base().wrapping_add(lane * bytes), bytes })
}

/// With `robust`, a store to a buffer may be dropped, and a wide load may fail where a narrow one would not.
pub fn forward_memory(shader: &mut Shader, robust: bool) {
    let is_tracked = |op: Op| match op {
        Op::LoadShared | Op::StoreShared => true,
        Op::LoadSsbo | Op::StoreSsbo => !robust,
        _ => false,
    };
    if !shader.iter().any(|(_, instr)| is_tracked(instr.op) && instr.lanes > 0 && !instr.is_pure()) {
        return;
    }
    let (mut facts, mut depth) = (Vec::<Fact>::new(), 0);
    shader.rewrite(|b, value| {
        let instr = b[value];
        match instr.op {
            _ if instr.is_pure() => {}
            op if is_tracked(op) && !instr.flags.intersects(Flags::COHERENT | Flags::VOLATILE) => {
                let data = b.src(value, DATA);
                if data.is_some() {
                    places(b, value).for_each(|place| facts.retain(|fact| !fact.place.may_overlap(&place)));
                } else {
                    let known = |place| facts.iter().find(|fact| fact.place == place).map(|fact| fact.holds);
                    if let Some(lanes) = places(b, value).map(known).collect::<Option<SmallVec<[Src; 4]>>>() {
                        b.replace_lanes(value, &lanes);
                        return true;
                    }
                }
                let holds = |lane| data.get().map_or(Src::scalar(value, lane), |data| data.lane(lane));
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
