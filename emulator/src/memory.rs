//! The GPU's address space.

use crate::FaultKind;
use crate::fault::Result;

/// Unmapped bytes after each region, so that running off its end is noticed.
const GAP: u64 = 1 << 20;
const FIRST_ADDRESS: u64 = 0x12_0000_0000;

#[derive(Clone, Debug)]
struct Region {
    name: String,
    address: u64,
    bytes: Vec<u8>,
    /// The dwords that the running dispatch has stored to. Empty until it stores to one.
    stored: Vec<bool>,
}

/// A flat 64-bit address space of named regions. Any other address is wild.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// Sorted by address.
    regions: Vec<Region>,
    ring_table: Option<u64>,
}

impl Memory {
    /// The high address word of the window that 32-bit pointers, such as those to descriptor sets, point into.
    pub const WINDOW: u32 = 0xffff_8000;

    pub fn new() -> Memory {
        Memory::default()
    }

    /// Adds a region, aligned well enough for any descriptor, and returns its address.
    pub fn allocate(&mut self, name: &str, bytes: Vec<u8>) -> u64 {
        let window = u64::from(Memory::WINDOW) << 32;
        self.insert(name, bytes, FIRST_ADDRESS, self.regions.partition_point(|region| region.address < window))
    }

    /// Adds a region in the 32-bit window. The low word of the returned address is its 32-bit pointer.
    pub fn allocate_in_window(&mut self, name: &str, bytes: Vec<u8>) -> u64 {
        self.insert(name, bytes, (u64::from(Memory::WINDOW) << 32) + GAP, self.regions.len())
    }

    /// The address of the table of ring descriptors, which is made when a vertex shader first needs it.
    pub(crate) fn ring_table(&mut self, bytes: fn() -> Vec<u8>) -> u64 {
        let address = self.ring_table.unwrap_or_else(|| self.allocate("the ring table", bytes()));
        *self.ring_table.insert(address)
    }

    fn insert(&mut self, name: &str, bytes: Vec<u8>, lowest: u64, index: usize) -> u64 {
        let end = self.regions[..index].last().map_or(0, |last| last.address + last.bytes.len() as u64);
        let address = (end + GAP).next_multiple_of(1 << 16).max(lowest);
        self.regions.insert(index, Region { name: name.to_owned(), address, bytes, stored: Vec::new() });
        address
    }

    /// The region that holds these bytes, and their offset in it.
    #[inline]
    fn locate(&self, address: u64, size: usize) -> Result<(usize, usize)> {
        let below = self.regions.partition_point(|region| region.address <= address).checked_sub(1);
        match below.map(|index| (index, (address - self.regions[index].address) as usize)) {
            Some((index, offset)) if offset.saturating_add(size) <= self.regions[index].bytes.len() => {
                Ok((index, offset))
            }
            nearest => Err(self.wild(address, nearest)),
        }
    }

    #[cold]
    fn wild(&self, address: u64, nearest: Option<(usize, usize)>) -> FaultKind {
        let place = match nearest.map(|(index, offset)| (&self.regions[index], offset)) {
            Some((region, offset)) if offset < region.bytes.len() + GAP as usize => {
                format!("offset {offset} of {}, which has {} bytes", region.name, region.bytes.len())
            }
            _ => "near no region".to_owned(),
        };
        FaultKind::WildAddress { address, place }
    }

    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8]> {
        let (index, offset) = self.locate(address, size)?;
        Ok(&self.regions[index].bytes[offset..offset + size])
    }

    #[inline]
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result {
        let (index, offset) = self.locate(address, bytes.len())?;
        let region = &mut self.regions[index];
        region.bytes[offset..offset + bytes.len()].copy_from_slice(bytes);
        region.stored.resize(region.bytes.len().div_ceil(4), false);
        region.stored[offset / 4..(offset + bytes.len()).div_ceil(4)].fill(true);
        Ok(())
    }

    /// Reads a little-endian number of up to 8 bytes.
    #[inline]
    pub fn read_number(&self, address: u64, size: usize) -> Result<u64> {
        self.read(address, size).map(little_endian)
    }

    #[inline]
    pub fn write_number(&mut self, address: u64, size: usize, value: u64) -> Result {
        self.write(address, &value.to_le_bytes()[..size])
    }

    /// Everything from an address to the end of its region.
    pub fn rest_of_region(&self, address: u64) -> Result<&[u8]> {
        let (index, offset) = self.locate(address, 0)?;
        Ok(&self.regions[index].bytes[offset..])
    }

    /// Makes all earlier stores visible to the scalar cache, as the start of a dispatch does.
    pub(crate) fn invalidate_scalar_cache(&mut self) {
        self.regions.iter_mut().for_each(|region| region.stored.clear());
    }

    /// Whether the scalar cache may hold an older value of this dword.
    pub(crate) fn is_stale(&self, address: u64) -> bool {
        self.locate(address, 1).is_ok_and(|(index, offset)| self.regions[index].stored.get(offset / 4) == Some(&true))
    }
}

#[inline]
pub(crate) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

/// The low `bits` bits set.
#[inline]
pub(crate) fn mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

#[inline]
pub(crate) fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
