//! LDS and scratch, which remember the undefined bits that are stored in them.

use crate::FaultKind;
use crate::fault::Result;
use crate::memory::little_endian;
use crate::wave::registers::Value;

pub(crate) struct Shadowed {
    bits: Vec<u8>,
    undefined: Vec<u8>,
}

impl Shadowed {
    pub fn new(size: usize, is_undefined: bool) -> Shadowed {
        let mut bits = Value::JUNK.to_le_bytes().repeat(size.div_ceil(4));
        bits.truncate(size);
        Shadowed { bits, undefined: vec![if is_undefined { 0xff } else { 0 }; size] }
    }

    pub fn size(&self) -> usize {
        self.bits.len()
    }

    pub fn read(&self, offset: usize, size: usize) -> Value {
        let range = offset..offset + size;
        Value { bits: little_endian(&self.bits[range.clone()]), undefined: little_endian(&self.undefined[range]) }
    }

    pub fn write(&mut self, offset: usize, size: usize, value: Value) {
        self.bits[offset..offset + size].copy_from_slice(&value.bits.to_le_bytes()[..size]);
        self.undefined[offset..offset + size].copy_from_slice(&value.undefined.to_le_bytes()[..size]);
    }
}

/// A DS instruction: its wave, and its number on that wave's counter.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ticket {
    pub wave: usize,
    pub number: u64,
}

pub(crate) struct Lds {
    pub bytes: Shadowed,
    /// The last whole store to each dword.
    stores: Vec<Ticket>,
    /// For each wave, the last DS instruction that others can count on.
    finished: Vec<u64>,
}

impl Lds {
    pub fn new(size: u32, waves: usize) -> Lds {
        let size = size as usize;
        Lds {
            bytes: Shadowed::new(size, false),
            stores: vec![Ticket::default(); size.div_ceil(4)],
            finished: vec![0; waves],
        }
    }

    pub fn finish(&mut self, wave: usize, number: u64) {
        self.finished[wave] = number;
    }

    pub fn locate(&self, address: u32, size: usize) -> Result<usize> {
        let offset = address as usize;
        if offset + size <= self.bytes.bits.len() { Ok(offset) } else { Err(FaultKind::LdsBounds(address)) }
    }

    pub fn record_store(&mut self, offset: usize, ticket: Ticket) {
        self.stores[offset / 4] = ticket;
    }

    /// Refuses a load of what another wave stored and did not wait for before the barrier.
    pub fn check_load(&self, offset: usize, wave: usize) -> Result {
        let store = self.stores[offset / 4];
        let has_landed = store.wave == wave || store.number <= self.finished[store.wave];
        if has_landed { Ok(()) } else { Err(FaultKind::UnreleasedLds(offset as u32)) }
    }
}
