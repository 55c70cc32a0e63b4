//! Image instructions: from VGPRs to the texture unit and back.

use rdnac_isa::{AddressLayout, Format, Instruction, Opcode, Operand, flag};

use crate::fault::Result;
use crate::memory::sign_extend;
use crate::texture::descriptor::Channel;
use crate::texture::{self, Lod, Lookup, Texel};
use crate::wave::Wave;
use crate::wave::registers::{Value, lanes};
use crate::{Atomic, FaultKind, ImageDescriptor, Memory, TexelFormat, Use, float};

/// How the channels of a texel lie in VGPRs.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// The channels that are there, without gaps.
    pub mask: u8,
    /// For 16-bit channels, the bit at which the first starts.
    pub half: Option<u32>,
    pub format: TexelFormat,
}

impl Packing {
    /// Each channel, with its position and width.
    fn fields(self) -> impl Iterator<Item = (usize, u32, u32)> {
        let width = if self.half.is_some() { 16 } else { 32 };
        lanes(self.mask.into()).zip(0..).map(move |(channel, i)| (channel, self.half.unwrap_or(0) + i * width, width))
    }
}

/// The address dwords of one lane, read in order.
struct AddressReader {
    dwords: [u32; 12],
    /// In halves of a dword.
    next: usize,
}

impl AddressReader {
    fn integer(&mut self, is_half: bool) -> u32 {
        let (dword, shift) = (self.dwords[self.next / 2], self.next % 2 * 16);
        self.next += if is_half { 1 } else { 2 };
        if is_half { dword >> shift & 0xffff } else { dword }
    }

    fn float(&mut self, is_half: bool) -> f32 {
        float::value(self.integer(is_half).into(), if is_half { 16 } else { 32 }) as f32
    }

    /// Up to three floats, after which the next part starts on a whole dword.
    fn group(&mut self, count: usize, is_half: bool) -> [f32; 3] {
        let values = std::array::from_fn(|i| if i < count { self.float(is_half) } else { 0.0 });
        self.next = self.next.next_multiple_of(2);
        values
    }
}

impl Wave {
    /// The texel in the data VGPRs. A channel that is not there repeats the first.
    pub(super) fn texel_to_store(
        &self,
        data: Operand,
        lane: usize,
        packing: Packing,
        swizzle: [Channel; 4],
    ) -> Result<Texel> {
        let mut texel = [None; 4];
        for (channel, position, width) in packing.fields() {
            let value = self.registers.field(data, lane, position, width);
            let widened = if width == 16 { packing.format.widen(value.bits as u16).into() } else { value.bits };
            texel[channel] = Some(Value { bits: widened, ..value });
        }
        let first = texel.iter().find_map(|channel| *channel).unwrap_or_default();
        let texel = texel.map(|channel| channel.unwrap_or(first));
        // Channels that the format lacks are not stored, so they may be undefined.
        for value in &Channel::unswizzle(swizzle, texel)[..packing.format.channels()] {
            self.require(*value, Use::Data)?;
        }
        Ok(texel.map(|channel| channel.bits as u32))
    }

    pub(super) fn return_texel(&mut self, def: Operand, lane: usize, packing: Packing, texel: [Value; 4]) {
        for (channel, position, width) in packing.fields() {
            let value = texel[channel];
            let bits = if width == 16 { packing.format.narrow(value.bits as u32).into() } else { value.bits };
            self.registers.set_field(def, lane, position, width, Value { bits, ..value });
        }
    }

    fn image_address(&self, instruction: &Instruction, lane: usize) -> (AddressReader, Value) {
        let mut reader = AddressReader { dwords: [0; 12], next: 0 };
        let mut undefined = 0;
        let layout = instruction.address_layout();
        let (info, mods) = (instruction.opcode.info(), &instruction.mods);
        let body = layout.coordinates + usize::from(info.has(flag::LOD | flag::LOD_CLAMP) || layout.coordinates == 0);
        for (i, reg) in instruction.address_regs().enumerate() {
            let value = self.registers.lane(reg.index(), lane);
            // The high half of some dwords is padding.
            let is_bias = info.has(flag::BIAS) && i == usize::from(info.has(flag::OFFSET));
            let ends_gradient = layout.gradients % 2 == 1
                && [1, 2].map(|n| layout.extras + n * layout.gradients.div_ceil(2)).contains(&(i + 1));
            let is_padded = mods.a16 && (is_bias || i + 1 == layout.dwords && body % 2 == 1)
                || info.has(flag::G16) && ends_gradient;
            undefined |= value.field(0, if is_padded { 16 } else { 32 }).undefined;
            reader.dwords[i] = value.bits as u32;
        }
        (reader, Value { bits: 0, undefined })
    }

    fn lookup(instruction: &Instruction, layout: AddressLayout, mut address: AddressReader) -> Lookup {
        let (info, mods) = (instruction.opcode.info(), &instruction.mods);
        let offsets = if info.has(flag::OFFSET) { address.integer(false) } else { 0 };
        let bias = if info.has(flag::BIAS) { address.group(1, mods.a16)[0] } else { 0.0 };
        let compare = info.has(flag::COMPARE).then(|| address.float(false));
        let [dx, dy] = [(); 2].map(|()| address.group(layout.gradients, info.has(flag::G16)));
        let coordinates = std::array::from_fn(|i| if i < layout.coordinates { address.float(mods.a16) } else { 0.0 });
        let level = if info.has(flag::LOD | flag::LOD_CLAMP) { address.float(mods.a16) } else { 0.0 };
        let has_level = info.has(flag::LOD) || info.name.contains("_lz");
        Lookup {
            dim: mods.dim,
            coordinates,
            lod: if has_level { Lod::Level(level) } else { Lod::Gradients { dx, dy, bias } },
            min_lod: info.has(flag::LOD_CLAMP).then_some(level),
            offset: [0, 8, 16].map(|at| sign_extend((offsets >> at).into(), 6) as i32),
            compare,
            unnormalized: mods.unorm,
        }
    }

    /// A lane's lookup. Without gradients or a level, the gradients are the differences within its quad, and the flag
    /// says whether one of those is undefined.
    fn sample_lookup(&self, instruction: &Instruction, lane: usize) -> (Lookup, bool) {
        let parse = |address| Wave::lookup(instruction, instruction.address_layout(), address);
        let mut lookup = parse(self.image_address(instruction, lane).0);
        let (Lod::Gradients { dx, dy, .. }, false) = (&mut lookup.lod, instruction.opcode.info().has(flag::GRADIENTS))
        else {
            return (lookup, false);
        };
        let quad = [0, 1, 2, 3].map(|corner| lane & !3 | corner);
        [*dx, *dy] =
            texture::quad_gradients(quad.map(|lane| parse(self.image_address(instruction, lane).0).coordinates));
        // Read as an address, the marks give a coordinate of 0 only where it is defined.
        let is_undefined = |&lane: &usize| {
            let mut marks = AddressReader { dwords: [0; 12], next: 0 };
            for (dword, reg) in marks.dwords.iter_mut().zip(instruction.address_regs()) {
                *dword = self.registers.lane(reg.index(), lane).undefined as u32;
            }
            parse(marks).coordinates[..texture::axes(instruction.mods.dim)].iter().any(|marks| marks.to_bits() != 0)
        };
        (lookup, quad[..3].iter().any(is_undefined))
    }

    pub fn image(&mut self, instruction: &Instruction, memory: &mut Memory) -> Result {
        let Instruction { opcode, defs: [def, _], srcs: [image, sampler, data, ..], mods, .. } = *instruction;
        let (exec, info) = (self.exec(), opcode.info());
        if exec == 0 {
            return Ok(());
        }
        let (image, sampler) = (self.descriptor(image)?, self.descriptor(sampler)?);
        let parsed = ImageDescriptor::parse(&image);
        let format = if info.has(flag::COMPARE) { TexelFormat::R32_FLOAT } else { parsed.format };
        let packing =
            Packing { mask: if info.has(flag::GATHER) { 15 } else { mods.dmask }, half: mods.d16.then_some(0), format };
        let channel = mods.dmask.trailing_zeros() as usize;
        let count = instruction.address_layout().coordinates;
        // Results wait until the end, since they may overwrite the coordinates that a neighbour needs.
        let mut results = Vec::new();
        for lane in lanes(exec) {
            let (mut address, marks) = self.image_address(instruction, lane);
            let is_sampled = info.format == Format::Sample && opcode != Opcode::image_msaa_load;
            // A fragment shader may sample with a helper's junk, as long as nothing comes of it.
            let mut is_undefined = marks.undefined != 0;
            if !is_sampled || self.helpers().is_none() {
                self.require(marks, Use::Address)?;
            }
            let texel = if is_sampled {
                let (lookup, lacks_neighbour) = self.sample_lookup(instruction, lane);
                is_undefined |= lacks_neighbour;
                match opcode {
                    Opcode::image_get_lod => {
                        let [clamped, unclamped] = texture::query_lod(&image, &sampler, &lookup);
                        [clamped.to_bits(), unclamped.to_bits(), 0, 0]
                    }
                    _ if info.has(flag::GATHER) => texture::gather(memory, &image, &sampler, &lookup, channel)?,
                    _ => texture::sample(memory, &image, &sampler, &lookup)?,
                }
            } else {
                let mut at: [u32; 4] = std::array::from_fn(|i| if i < count { address.integer(mods.a16) } else { 0 });
                let level = if info.has(flag::LOD) || count == 0 { address.integer(mods.a16) } else { 0 };
                match opcode {
                    Opcode::image_get_resinfo => texture::size(&image, level),
                    Opcode::image_msaa_load => {
                        let mut samples = [0; 4];
                        for (sample, value) in (at[count - 1] & !3..).zip(&mut samples) {
                            at[count - 1] = sample;
                            *value = texture::load(memory, &image, mods.dim, at, 0)?[channel];
                        }
                        samples
                    }
                    _ if info.has(flag::LOAD) => texture::load(memory, &image, mods.dim, at, level)?,
                    _ if info.has(flag::STORE) => {
                        let texel = self.texel_to_store(data, lane, packing, parsed.swizzle)?;
                        texture::store(memory, &image, mods.dim, at, level, texel)?;
                        continue;
                    }
                    _ => {
                        self.image_atomic(instruction, &image, at, lane, memory)?;
                        continue;
                    }
                }
            };
            results.push((lane, texel.map(|channel| Value::known(channel).tainted_if(is_undefined))));
        }
        for (lane, texel) in results {
            self.return_texel(def, lane, packing, texel);
            self.report_resident(instruction, lane);
        }
        Ok(())
    }

    fn image_atomic(
        &mut self,
        instruction: &Instruction,
        image: &[u32; 8],
        at: [u32; 4],
        lane: usize,
        memory: &mut Memory,
    ) -> Result {
        let atomic = Atomic::of(instruction.opcode).ok_or(FaultKind::Unimplemented("this atomic"))?;
        let count = if atomic == Atomic::CompareSwap { 2 } else { 1 };
        let bits = 32 * instruction.mods.dmask.count_ones() / count;
        if ![0, bits].contains(&(8 * ImageDescriptor::parse(image).format.bytes())) {
            return Err(FaultKind::Descriptor("the atomic's dmask does not fit the image's format"));
        }
        let operand = |i: u32| self.require(self.registers.field(instruction.data(), lane, i * bits, bits), Use::Data);
        let old = texture::atomic(memory, image, instruction.mods.dim, at, atomic, [operand(0)?, operand(count - 1)?])?;
        self.registers.set_field(instruction.defs[0], lane, 0, bits, Value::known(old));
        Ok(())
    }
}
