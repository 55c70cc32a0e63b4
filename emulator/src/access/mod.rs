//! Loads, stores and atomics on buffers, global memory, scratch and LDS.

pub(crate) mod atomic;
mod image;
pub(crate) mod local;

use rdnac_isa::{Format, Instruction, Opcode, Operand, Reg, flag};

use self::local::Ticket;
use crate::fault::Result;
use crate::graphics::RING_ADDRESS;
use crate::memory::sign_extend;
use crate::mnemonic::{Mnemonic, Type};
use crate::texture::descriptor::{Channel, Interleaving};
use crate::wave::registers::{Value, lanes};
use crate::wave::{Machine, Wave};
use crate::{Atomic, BufferDescriptor, Counter, FaultKind, Memory, TexelFormat, Use};

/// What a memory instruction moves for each lane and address.
pub(crate) struct Access {
    /// The type of the whole, which may be several dwords.
    data: Type,
    /// For D16, the bit of the VGPR at which the data starts.
    half: Option<u32>,
    /// The channels of a formatted access.
    channels: Option<u32>,
    atomic: Option<Atomic>,
    /// The bytes that the two offsets of a two-address DS instruction count in.
    stride: Option<u32>,
}

impl Access {
    pub fn of(opcode: Opcode) -> Result<Access> {
        let (name, info) = (Mnemonic::of(opcode), opcode.info());
        let atomic = match info.has(flag::ATOMIC) {
            true => Some(Atomic::of(opcode).ok_or(FaultKind::Unimplemented("this atomic"))?),
            false => None,
        };
        let data = if atomic == Some(Atomic::PackedHalfAdd) { Type::Unsigned(32) } else { name.input };
        Ok(Access {
            data,
            half: name.has("d16").then_some(if name.has("hi") { 16 } else { 0 }),
            channels: name.stem.split_once("format_").map(|(_, channels)| channels.len() as u32),
            atomic,
            stride: info
                .has(flag::TWO_ADDRESSES)
                .then_some(data.bits() / 8 * if name.has("stride64") { 64 } else { 1 }),
        })
    }

    /// Whether a load writes the low and the high half of its VGPRs.
    pub fn halves(&self) -> [bool; 2] {
        match self.half {
            Some(position) if self.channels.is_none_or(|channels| channels == 1) => [position == 0, position == 16],
            _ => [true; 2],
        }
    }

    /// The bytes that are moved, and checked against bounds, as one.
    fn unit(&self) -> u32 {
        if self.atomic.is_some() { self.data.bits() / 8 } else { (self.data.bits() / 8).min(4) }
    }

    fn extend(&self, value: Value) -> Value {
        match self.data {
            Type::Signed(bits @ ..32) => value.map(|narrow| sign_extend(narrow, bits) as u64),
            _ => value,
        }
    }
}

/// Where an access lands.
#[derive(Clone, Copy)]
enum Place {
    Memory(u64),
    Scratch(usize),
    Lds(usize),
    Ring(usize),
    /// Outside a buffer, where loads give 0 and stores are dropped.
    Nowhere,
}

/// One lane's address, before the offset within the data is added.
#[derive(Clone, Copy)]
enum Address<'a> {
    Buffer {
        buffer: &'a BufferDescriptor,
        index: u32,
        offset: u32,
        soffset: u32,
    },
    /// In a swizzled buffer, unless it is out of bounds.
    Swizzled(Option<u64>),
    Global(u64),
    Scratch {
        lane: usize,
        offset: u32,
    },
    Lds(u32),
}

impl Wave {
    pub fn scalar_load(&mut self, instruction: &Instruction, access: &Access, memory: &Memory) -> Result {
        let Instruction { defs: [def, _], srcs: [base, soffset, ..], mods, .. } = *instruction;
        let unit = u64::from(access.unit());
        // Each term is aligned on its own, silently.
        let align = |bytes: u64| bytes & !(unit - 1);
        let offset =
            align(self.require(self.registers.scalar(soffset), Use::Address)?).wrapping_add(align(mods.offset as u64));
        let (start, size) = if base.regs().len() == 4 {
            let buffer = BufferDescriptor::parse(&self.descriptor(base)?);
            (buffer.address, Some(u64::from(buffer.stride.max(1)) * u64::from(buffer.records)))
        } else {
            (self.require(self.registers.scalar(base), Use::Address)?, None)
        };
        for (reg, offset) in def.regs().zip((0..).map(|i| offset.wrapping_add(4 * i))) {
            let address = align(start).wrapping_add(offset);
            let value = match size.is_none_or(|size| offset + unit <= size) {
                true => Value::known(memory.read_number(address, unit as usize)?).tainted_if(memory.is_stale(address)),
                false => Value::default(),
            };
            if def.reg() != Some(Reg::NULL) {
                self.registers.set_sgpr(reg, access.extend(value));
            }
        }
        Ok(())
    }

    pub fn access(&mut self, instruction: &Instruction, access: &Access, machine: &mut Machine) -> Result {
        let (exec, info) = (self.exec(), instruction.opcode.info());
        let (mut buffer, mut interleaving) = (BufferDescriptor::raw(0, 0), None);
        if info.format == Format::Buffer && exec != 0 {
            (buffer, interleaving) = BufferDescriptor::parse_with_layout(&self.descriptor(instruction.srcs[0])?)?;
            if interleaving.is_some() && access.channels.is_some() {
                return Err(FaultKind::Unimplemented("formatted access to a swizzled buffer"));
            }
            if info.has(flag::TYPED) && buffer.format != TexelFormat::INVALID {
                buffer.format = TexelFormat(instruction.mods.format);
                buffer.swizzle = Channel::identity(buffer.format.channels(), Channel::Zero);
            }
        }
        for lane in lanes(exec) {
            let address = self.address(instruction, &buffer, interleaving, lane)?;
            match (access.atomic, access.channels, address) {
                (Some(atomic), ..) => self.atomic(instruction, atomic, access.unit(), address, lane, machine),
                (_, Some(channels), Address::Buffer { index, offset, soffset, .. }) => {
                    let place = buffer.locate(index, offset, soffset, buffer.format.bytes());
                    self.formatted(instruction, access, channels, (&buffer, place), lane, machine.memory)
                }
                _ => self.transfer(instruction, access, address, lane, machine),
            }?;
            self.report_resident(instruction, lane);
        }
        Ok(())
    }

    /// Writes the status word of `tfe`. No page is ever missing.
    fn report_resident(&mut self, instruction: &Instruction, lane: usize) {
        if let Some(status) = instruction.defs[0].regs().last().filter(|_| instruction.mods.tfe) {
            self.registers.set_lane(status.index(), lane, Value::default());
        }
    }

    fn address<'a>(
        &self,
        instruction: &Instruction,
        buffer: &'a BufferDescriptor,
        interleaving: Option<Interleaving>,
        lane: usize,
    ) -> Result<Address<'a>> {
        let Instruction { srcs: [first, second, third, ..], mods, .. } = instruction;
        let scalar = |operand: &Operand| self.require(self.registers.scalar(*operand), Use::Address);
        let vector = |operand: &Operand, position, width| {
            self.require(self.registers.field(*operand, lane, position, width), Use::Address)
        };
        let plus_offset = |base: u64| base.wrapping_add(mods.offset as u64);
        Ok(match instruction.opcode.format() {
            Format::Buffer => {
                let index = if mods.idxen { vector(second, 0, 32)? } else { 0 };
                let offset = if mods.offen { vector(second, 32 * u32::from(mods.idxen), 32)? } else { 0 };
                let (index, offset, soffset) = (index as u32, plus_offset(offset) as u32, scalar(third)? as u32);
                match interleaving {
                    Some(interleaving) => Address::Swizzled(interleaving.locate(buffer, index, offset, soffset)),
                    None => Address::Buffer { buffer, index, offset, soffset },
                }
            }
            Format::Global => Address::Global(plus_offset(scalar(first)?.wrapping_add(vector(
                second,
                0,
                if first.is_none() { 64 } else { 32 },
            )?))),
            Format::Scratch => {
                Address::Scratch { lane, offset: plus_offset(scalar(first)? + vector(second, 0, 32)?) as u32 }
            }
            _ if instruction.opcode.info().has(flag::TWO_ADDRESSES) => Address::Lds(vector(first, 0, 32)? as u32),
            _ => Address::Lds(plus_offset(vector(first, 0, 32)?) as u32),
        })
    }

    fn locate(&self, address: Address, extra: u32, size: u32, machine: &Machine) -> Result<Place> {
        Ok(match address {
            Address::Buffer { buffer, index, offset, soffset } => {
                buffer.locate(index, offset.wrapping_add(extra), soffset, size).map_or(Place::Nowhere, Place::Memory)
            }
            Address::Swizzled(None) => Place::Nowhere,
            Address::Swizzled(Some(address))
                if let Some(offset) = address.checked_sub(RING_ADDRESS)
                    && offset + u64::from(extra + size) <= machine.ring.size() as u64 =>
            {
                Place::Ring(offset as usize + extra as usize)
            }
            Address::Swizzled(Some(address)) | Address::Global(address) => {
                Place::Memory(address.wrapping_add(extra.into()))
            }
            Address::Scratch { lane, offset } => match offset.checked_add(extra + size) {
                Some(end) if end <= self.scratch_bytes => {
                    Place::Scratch(lane * self.scratch_bytes as usize + (offset + extra) as usize)
                }
                _ => return Err(FaultKind::ScratchBounds(offset)),
            },
            Address::Lds(address) => Place::Lds(machine.lds.locate(address.wrapping_add(extra), size as usize)?),
        })
    }

    fn load(&self, place: Place, size: usize, machine: &Machine) -> Result<Value> {
        Ok(match place {
            Place::Memory(address) => Value::known(machine.memory.read_number(address, size)?),
            Place::Scratch(offset) => self.scratch.read(offset, size),
            Place::Lds(offset) => machine.lds.bytes.read(offset, size),
            Place::Ring(offset) => machine.ring.read(offset, size),
            Place::Nowhere => Value::default(),
        })
    }

    fn store(&mut self, place: Place, size: usize, value: Value, machine: &mut Machine) -> Result {
        match place {
            Place::Memory(address) => machine.memory.write_number(address, size, self.require(value, Use::Data)?)?,
            Place::Scratch(offset) => self.scratch.write(offset, size, value),
            Place::Lds(offset) => machine.lds.bytes.write(offset, size, value),
            Place::Ring(offset) => machine.ring.write(offset, size, value),
            Place::Nowhere => {}
        }
        Ok(())
    }

    /// A plain load or store of one lane.
    fn transfer(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        address: Address,
        lane: usize,
        machine: &mut Machine,
    ) -> Result {
        let Instruction { defs: [def, _], srcs, mods, .. } = instruction;
        let (unit, bytes, wave) = (access.unit(), access.data.bits() / 8, self.index as usize);
        let elements = match access.stride {
            Some(stride) => &[(mods.offset as u32 * stride, srcs[1]), (u32::from(mods.offset1) * stride, srcs[2])][..],
            None => &[(0, instruction.data())],
        };
        for (element, &(start, data)) in (0..).zip(elements) {
            for byte in (0..bytes).step_by(4) {
                let place = self.locate(address, start + byte, unit, machine)?;
                let position = 8 * byte + access.half.unwrap_or(0);
                if def.is_none() {
                    self.store(place, unit as usize, self.registers.field(data, lane, position, 8 * unit), machine)?;
                } else {
                    let value = access.extend(self.load(place, unit as usize, machine)?);
                    let width = if access.half.is_some() { 16 } else { 32 };
                    self.registers.set_field(*def, lane, 8 * bytes * element + position, width, value);
                }
                match place {
                    Place::Lds(offset) if !def.is_none() => machine.lds.check_load(offset, wave)?,
                    Place::Lds(offset) if unit == 4 => {
                        machine.lds.record_store(offset, Ticket { wave, number: self.waits.issued(Counter::Ds) })
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        instruction: &Instruction,
        atomic: Atomic,
        size: u32,
        address: Address,
        lane: usize,
        machine: &mut Machine,
    ) -> Result {
        let (place, bits) = (self.locate(address, 0, size, machine)?, 8 * size);
        let byte = match place {
            Place::Memory(address) => address,
            Place::Lds(offset) | Place::Scratch(offset) | Place::Ring(offset) => offset as u64,
            Place::Nowhere => 0,
        };
        if !byte.is_multiple_of(size.into()) {
            return Err(FaultKind::Misaligned(byte));
        }
        let data = self.registers.field(instruction.data(), lane, 0, bits);
        let second = match address {
            Address::Lds(_) => self.registers.field(instruction.srcs[2], lane, 0, bits),
            _ if atomic == Atomic::CompareSwap => self.registers.field(instruction.data(), lane, bits, bits),
            _ => Value::default(),
        };
        let old = self.load(place, size as usize, machine)?;
        let inherited = if atomic == Atomic::Swap { 0 } else { old.undefined };
        let new = Value::known(atomic.apply(bits, old.bits, data.bits, second.bits));
        self.store(place, size as usize, new.tainted_if(inherited | data.undefined | second.undefined != 0), machine)?;
        self.registers.set_field(instruction.defs[0], lane, 0, bits, old);
        Ok(())
    }

    /// A load or store of one lane that converts a texel, which lies at `place` unless it is out of bounds.
    fn formatted(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        channels: u32,
        (buffer, place): (&BufferDescriptor, Option<u64>),
        lane: usize,
        memory: &mut Memory,
    ) -> Result {
        let packing = image::Packing { mask: (1 << channels) - 1, half: access.half, format: buffer.format };
        if instruction.defs[0].is_none() {
            let texel = self.texel_to_store(instruction.data(), lane, packing, buffer.swizzle)?;
            place.map_or(Ok(()), |address| buffer.format.store(memory, address, buffer.swizzle, texel))
        } else {
            let texel = buffer.format.load(memory, place, buffer.swizzle)?;
            self.return_texel(instruction.defs[0], lane, packing, texel.map(Value::known));
            Ok(())
        }
    }
}
