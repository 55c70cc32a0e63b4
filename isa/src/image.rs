//! How many registers an image instruction's address and data take.

use crate::{Format, Instruction, Opcode, Reg, flag};

/// The values of [`crate::Modifiers::dim`].
pub mod dim {
    pub const D1: u8 = 0;
    pub const D2: u8 = 1;
    pub const D3: u8 = 2;
    pub const CUBE: u8 = 3;
    pub const D1_ARRAY: u8 = 4;
    pub const D2_ARRAY: u8 = 5;
    pub const D2_MSAA: u8 = 6;
    pub const D2_MSAA_ARRAY: u8 = 7;
}

/// The parts of an image address, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressLayout {
    /// Offset, bias and depth reference: a dword each, where the opcode has them.
    pub extras: usize,
    /// Components in each of the two gradients. With G16, each gradient is packed on its own.
    pub gradients: usize,
    /// Coordinates, with layer, face or sample. With `a16`, they and the level that follows are packed in pairs.
    pub coordinates: usize,
    pub dwords: usize,
}

impl Instruction {
    pub fn address_layout(&self) -> AddressLayout {
        let info = self.opcode.info();
        let dim = usize::from(self.mods.dim & 7);
        let packed = |count: usize, halves: bool| if halves { count.div_ceil(2) } else { count };
        let extras = (info.flags & (flag::OFFSET | flag::BIAS | flag::COMPARE)).count_ones() as usize;
        let gradients = if info.has(flag::GRADIENTS) { [1, 2, 3, 2, 1, 2, 2, 2][dim] } else { 0 };
        let is_query = self.opcode == Opcode::image_get_resinfo;
        let coordinates = if is_query { 0 } else { [1, 2, 3, 3, 2, 3, 3, 4][dim] };
        let level = usize::from(is_query || info.has(flag::LOD | flag::LOD_CLAMP));
        let dwords = extras + 2 * packed(gradients, info.has(flag::G16)) + packed(coordinates + level, self.mods.a16);
        AddressLayout { extras, gradients, coordinates, dwords }
    }

    /// The address registers of an image instruction, one by one.
    pub fn address_regs(&self) -> impl Iterator<Item = Reg> + Clone {
        self.srcs[3..].iter().flat_map(|operand| operand.regs())
    }

    /// The address fields of the encoding. The last one starts a run of all the remaining registers.
    pub(crate) fn address_fields(&self) -> usize {
        if self.opcode.format() == Format::Sample { 4 } else { 5 }
    }

    /// The size of the data field, with the status word of `tfe`.
    pub(crate) fn image_data_dwords(&self) -> u8 {
        let channels = if self.opcode.info().has(flag::GATHER) { 4 } else { self.mods.dmask.count_ones().max(1) as u8 };
        (if self.mods.d16 { channels.div_ceil(2) } else { channels }) + u8::from(self.mods.tfe)
    }
}
