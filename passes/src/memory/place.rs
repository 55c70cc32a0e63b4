//! The memory that an access touches, as far as it can be compared with what another does.

use rdnac_nir::op::index::memory::{DATA, OFFSET, RESOURCE};
use rdnac_nir::{Flags, Instr, Op, Shader, Src, Value};

/// One lane's worth of memory.
#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    is_shared: bool,
    address: [Src; 2],
    base: u32,
    bytes: u32,
}

impl Place {
    pub fn may_overlap(&self, other: &Place) -> bool {
        let are_apart =
            other.base.wrapping_sub(self.base) >= self.bytes && self.base.wrapping_sub(other.base) >= other.bytes;
        self.is_shared == other.is_shared && !(self.address == other.address && are_apart)
    }
}

pub fn places(shader: &Shader, access: Value) -> impl Iterator<Item = Place> + use<> {
    let (instr, bytes) = (shader[access], u32::from(shader.accessed_bits(access)) / 8);
    let address = [RESOURCE, OFFSET].map(|operand| shader.src(access, operand));
    let is_shared = matches!(instr.op, Op::LoadShared | Op::StoreShared);
    let lanes = instr.lanes().max(shader.src(access, DATA).lanes()) as u32;
    (0..lanes).map(move |lane| Place { is_shared, address, base: instr.base().wrapping_add(lane * bytes), bytes })
}

/// Whether it is a load or a store that no other invocation may see or disturb before the next barrier.
///
/// With `robust`, a store to a buffer may be dropped, and a wide load may fail where a narrow one would not.
pub fn is_private(instr: &Instr, robust: bool) -> bool {
    let is_plain = match instr.op {
        Op::LoadShared | Op::StoreShared => true,
        Op::LoadSsbo | Op::StoreSsbo => !robust,
        _ => false,
    };
    is_plain && !instr.flags.intersects(Flags::COHERENT | Flags::VOLATILE)
}
