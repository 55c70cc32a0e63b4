//! Moving values between lanes.

use rdnac_isa::{Dpp, Instruction, Opcode};

use super::plan::Exchange;
use crate::Use;
use crate::fault::Result;
use crate::wave::Wave;
use crate::wave::registers::{Column, MAX_LANES, Value, lanes};

/// The lane of its 32 that `ds_swizzle_b32` makes a lane read.
fn swizzled(pattern: u32, lane: u32) -> u32 {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    let source = match pattern {
        0xe000.. => (lane.reverse_bits() >> 27) >> low.count_ones() | lane & low,
        0xc000.. => lane & low | (lane + if high & 1 != 0 { 32 - middle } else { middle }) & !low,
        0x8000.. => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ => (lane & low | middle) ^ high,
    };
    source & 31
}

impl Wave {
    /// Fills `column` with what each lane fetches from another, and returns the lanes that go on to write.
    pub(super) fn exchange(&self, exchange: Exchange, read: impl Fn(usize) -> Value, column: &mut Column) -> u64 {
        let exec = self.exec();
        let mut writers = 0;
        for lane in lanes(exec) {
            let mut is_undefined = false;
            let (source, fi, bound_ctrl) = match exchange {
                Exchange::Dpp(dpp @ Dpp::Eight { fi, .. }) => (dpp.source_lane(lane as u32), fi, true),
                Exchange::Dpp(dpp @ Dpp::Row { row_mask, bank_mask, fi, bound_ctrl, .. }) => {
                    if row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1 == 0 {
                        continue;
                    }
                    (dpp.source_lane(lane as u32), fi, bound_ctrl)
                }
                Exchange::Rows { across, selectors, fi, bound_ctrl } => {
                    let selector = match selectors[0].is_vgpr() {
                        true => self.registers.field(selectors[0], lane, 0, 4),
                        false => self.registers.scalar(selectors[lane / 8 % 2]).field(lane as u32 % 8 * 4, 4),
                    };
                    is_undefined = selector.undefined != 0;
                    (Some((lane as u32 & !15 ^ if across { 16 } else { 0 }) | selector.bits as u32), fi, bound_ctrl)
                }
                Exchange::Halves => ((self.size == 64).then_some(lane as u32 ^ 32), true, false),
            };
            match source.filter(|source| fi || exec >> source & 1 != 0) {
                Some(source) => column[lane] = read(source as usize).tainted_if(is_undefined),
                None if bound_ctrl => {}
                None => continue,
            }
            writers |= 1 << lane;
        }
        writers
    }

    /// `v_readlane`, `v_readfirstlane` and `v_writelane`, which ignore EXEC.
    pub fn single_lane(&mut self, instruction: &Instruction) -> Result {
        let Instruction { opcode, defs: [def, _], srcs: [source, selector, ..], .. } = *instruction;
        let selector = match opcode {
            Opcode::v_readfirstlane_b32 => Value::known(lanes(self.exec()).next().unwrap_or(0) as u64),
            _ => self.registers.scalar(selector).field(0, self.size.ilog2()),
        };
        if opcode == Opcode::v_writelane_b32 {
            let lane = self.require(selector, Use::Address)? as usize;
            self.registers.set_field(def, lane, 0, 32, self.registers.scalar(source));
        } else {
            let value = self.registers.field(source, selector.bits as usize, 0, 32);
            self.registers.set_scalar(def, value.tainted_if(selector.undefined != 0));
        }
        Ok(())
    }

    /// The DS instructions that exchange lanes without touching LDS.
    pub fn permute(&mut self, instruction: &Instruction) -> Result {
        let Instruction { opcode, defs: [def, _], srcs: [first, second, ..], mods, .. } = *instruction;
        let exec = self.exec();
        let mut column = [Value::default(); MAX_LANES];
        for lane in lanes(exec) {
            let address = self.registers.field(first, lane, 0, 32);
            let addressed = (address.bits as usize + mods.offset as usize) / 4 % self.size as usize;
            let is_undefined = address.field(0, 2 + self.size.ilog2()).undefined != 0;
            let (from, to, data, is_undefined) = match opcode {
                Opcode::ds_swizzle_b32 => {
                    (lane & 32 | swizzled(mods.offset as u32, lane as u32 & 31) as usize, lane, first, false)
                }
                Opcode::ds_permute_b32 => (lane, addressed, second, is_undefined),
                _ => (addressed, lane, second, is_undefined),
            };
            let is_readable = exec >> from & 1 != 0 || opcode == Opcode::ds_bpermute_fi_b32;
            let value = if is_readable { self.registers.field(data, from, 0, 32) } else { Value::default() };
            column[to] = value.tainted_if(is_undefined);
        }
        lanes(exec).for_each(|lane| self.registers.set_field(def, lane, 0, 32, column[lane]));
        Ok(())
    }
}
