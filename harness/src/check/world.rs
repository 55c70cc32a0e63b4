//! The interpreter's environment: memory, and the intrinsics from before and after the ABI is lowered.
//!
//! A handle is its descriptor's 32-bit address, so both forms read the descriptor sets that the machine code reads.

use super::batch::Batch;
use super::exploration::Exploration;
use super::outputs::Outputs;
use super::races::{Access, Accessor, Races};
use crate::Resources;
use rdnac_backend_rdna::abi::{Argument, BindingLayout, Launch};
use rdnac_emulator::texture::descriptor::Channel;
use rdnac_emulator::{Atomic, BufferDescriptor, Memory, TexelFormat};
use rdnac_isa::Reg;
use rdnac_nir::interpreter::{Call, Environment, Interpreter, Lane, Stop};
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{COMPARE, DATA, OFFSET, RESOURCE};
use rdnac_nir::op::index::{self, Part};
use rdnac_nir::pipeline::{DescriptorType, MAX_SETS, State};
use rdnac_nir::{Flags, Instr, Op, Shader, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Shared and scratch memory get addresses of their own, below all of [`Memory`]'s.
const SHARED: u64 = 0;
const SCRATCH: u64 = 1 << 32;
const GLOBAL: u64 = 2 << 32;

/// What a run of the interpreter left behind.
pub(super) struct Effects {
    pub memory: Memory,
    /// One for each shader.
    pub outputs: Vec<Outputs>,
    /// The addresses of the words that it wrote.
    pub written: FxHashSet<u64>,
    /// Those of them whose value is undefined.
    pub undefined: FxHashSet<u64>,
    /// Whether an undefined value was loaded, stored or used as an address.
    pub met_undefined: bool,
    pub steps: u64,
}

/// A shader to interpret, at any point between the passes.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub shader: &'a Shader,
    pub launch: &'a Launch,
    pub state: &'a State,
    /// Whether its inputs have moved to where `launch` says.
    pub is_linked: bool,
}

pub(super) struct World<'a, 'e> {
    pub resources: Resources,
    code: Code<'a>,
    batch: &'a Batch,
    last_access: Option<Value>,
    outputs: Outputs,
    set_table: u64,
    constant_data: u64,
    group: [u32; 3],
    who: Accessor,
    /// The words of shared and scratch memory that the current workgroup has defined.
    on_chip: FxHashMap<u64, u32>,
    /// The bits of those words that narrow stores have yet to fill.
    unfilled: FxHashMap<u64, u32>,
    /// Races are looked for in units of this many bytes.
    granule: usize,
    written: FxHashSet<u64>,
    undefined: FxHashSet<u64>,
    pub met_undefined: bool,
    exploration: Option<&'a mut Exploration<'e>>,
}

/// Runs each shader over its batch of workgroups, vertices or pixels, in at most `budget` steps in all.
pub(super) fn interpret(
    codes: &[Code],
    batches: &[Batch],
    mut resources: Resources,
    budget: u64,
    mut exploration: Option<&mut Exploration>,
) -> Result<Effects, Stop> {
    let (mut outputs, mut steps_left) = (vec![], budget);
    let (mut written, mut undefined, mut met_undefined) = Default::default();
    for (index, (&code, batch)) in codes.iter().zip(batches).enumerate() {
        let Code { shader, launch, is_linked, .. } = code;
        let batch = batch.fed(outputs.last(), launch, is_linked);
        let is_narrow = |&value: &Value| shader[value].op.is(Props::ADDRESSED) && shader.accessed_bits(value) < 32;
        let (group, on_chip, unfilled) = Default::default();
        // A draw's stages have a group each, because nothing orders them.
        let who = Accessor { group: index as u32, ..Accessor::default() };
        exploration.iter_mut().for_each(|exploration| exploration.shader = index);
        let mut world = World {
            set_table: resources.write_sets(&launch.bindings),
            constant_data: resources.memory.allocate("the constant data", shader.constant_data.clone()),
            resources,
            code,
            batch: &batch,
            last_access: None,
            outputs: Outputs::new(&batch),
            group,
            who,
            on_chip,
            unfilled,
            granule: if shader.body.iter().any(is_narrow) { 1 } else { 4 },
            written,
            undefined,
            met_undefined,
            exploration: exploration.as_deref_mut(),
        };
        world.run(&mut steps_left)?;
        World { resources, written, undefined, met_undefined, .. } = world;
        outputs.push(world.outputs);
    }
    Ok(Effects { memory: resources.memory, outputs, written, undefined, met_undefined, steps: budget - steps_left })
}

pub(super) fn is_access(op: Op) -> bool {
    op.is(Props::ADDRESSED) || super::images::is_image_op(op)
}

pub(super) fn operand(call: &Call, i: usize, lane: usize) -> Option<u32> {
    call.operand(i, lane).map(|value| value as u32)
}

/// The word that holds these bytes, and their shift and mask in it.
fn place_in_word(address: u64, bytes: u64) -> (u64, u64, u32) {
    let shift = address % 4 * 8;
    (address & !3, shift, u32::MAX >> (32 - 8 * bytes) << shift)
}

fn window(pointer: u32) -> u64 {
    u64::from(Memory::WINDOW) << 32 | u64::from(pointer)
}

pub(super) fn atomic_of(atomic: index::Atomic) -> Atomic {
    use Atomic::*;
    [
        Add,
        Sub,
        SignedMin,
        UnsignedMin,
        SignedMax,
        UnsignedMax,
        And,
        Or,
        Xor,
        Swap,
        CompareSwap,
        FloatAdd,
        FloatMin,
        FloatMax,
    ][atomic as usize]
}

impl Environment for World<'_, '_> {
    fn intrinsic(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let (op, imm) = (call.instr.op, call.instr.imm);
        self.who.invocation = call.invocation;
        if op == Op::LoadInterpolatedInput && call.shader.info.rounds_toward_zero(32) {
            return Err(Stop::Unsupported("interpolation that rounds toward zero"));
        }
        if !is_access(op) {
            if self.batch.read(call, &self.resources, result) {
                return Ok(());
            }
        } else if let Some(exploration) = self.exploration.as_mut().filter(|_| self.last_access != Some(call.value)) {
            exploration.reached.insert((exploration.shader, call.value));
            self.last_access = Some(call.value);
        }
        let word = match op {
            Op::StoreOutput | Op::Export | Op::StoreAttribute => {
                self.met_undefined |= self.outputs.store(call, self.code);
                return Ok(());
            }
            Op::LoadBuffer => return self.fetch_vertex(call, result),
            _ if op.is(Props::ADDRESSED) => return self.access(call, result),
            _ if super::images::is_image_op(op) => return self.image(call, result),
            Op::ConstantDataAddress => {
                result.copy_from_slice(&[Some(self.constant_data & 0xffff_ffff), Some(self.constant_data >> 32)]);
                return Ok(());
            }
            Op::Descriptor => self.handle(call),
            Op::SsboSize => Some(self.descriptor::<4>(call, 0)?[2]),
            Op::WorkgroupId => Some(self.group[imm[0] as usize]),
            Op::NumWorkgroups => Some(self.resources.groups[imm[0] as usize]),
            Op::ViewIndex => Some(0),
            Op::ScalarArg | Op::VectorArg => Some(self.argument(call).ok_or(Stop::Unsupported(op.name()))?),
            _ => return Err(Stop::Unsupported(op.name())),
        };
        result[0] = word.map(u64::from);
        Ok(())
    }

    fn barrier(&mut self) {
        self.who.barriers += 1;
    }

    fn is_helper(&self, invocation: u32) -> bool {
        self.batch.is_helper(invocation)
    }

    fn demote(&mut self, invocation: u32) {
        self.outputs.discard(invocation);
    }
}

impl World<'_, '_> {
    fn run(&mut self, steps_left: &mut u64) -> Result<(), Stop> {
        let (interpreter, [width, height, depth]) = (Interpreter::new(self.code.shader), self.resources.groups);
        for group in 0..width * height * depth {
            self.group = [group % width, group / width % height, group / width / height];
            self.who.group += 1;
            self.on_chip.clear();
            self.unfilled.clear();
            if let Some(exploration) = &mut self.exploration {
                exploration.shared_races = Races::default();
            }
            interpreter.run(self.batch.invocations(self.code.shader), self, steps_left)?;
        }
        Ok(())
    }

    fn argument(&self, call: &Call) -> Option<u32> {
        let (info, id, [x, y, z]) = (&call.shader.info, call.invocation, self.group);
        let [width, height, _] = info.workgroup_size;
        Some(match Argument::of(call.instr)? {
            Argument::User(data) => self.resources.user_data(data, self.set_table),
            Argument::Fixed(reg) if reg == Reg::vgpr(0) => {
                (id % width) | (id / width % height) << 10 | (id / width / height) << 20
            }
            Argument::Fixed(reg) if reg == Reg::ttmp(7) => z << 16 | y,
            Argument::Fixed(reg) if reg == Reg::ttmp(8) => (id / info.wave_size) << 25,
            Argument::Fixed(reg) if reg == Reg::ttmp(9) => x,
            _ => return None,
        })
    }

    fn fetch_vertex(&self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let (buffer, index) = (BufferDescriptor::parse(&self.descriptor(call, 0)?), operand(call, 1, 0));
        let (locate, format) =
            (|offset, size| buffer.locate(index?, offset, 0, size), TexelFormat(call.instr.imm[1] as u8));
        for (i, lane) in result.iter_mut().enumerate() {
            let word = match format {
                TexelFormat::INVALID => {
                    locate(call.instr.base() + 4 * i as u32, 4).and_then(|address| self.peek(address))
                }
                _ => {
                    let address = locate(call.instr.base(), format.bytes());
                    format
                        .load(&self.resources.memory, address, Channel::identity(4, Channel::One))
                        .ok()
                        .map(|texel| texel[i])
                }
            };
            *lane = word.map(u64::from);
        }
        Ok(())
    }

    fn binding(&self, descriptor: &Instr) -> Option<&BindingLayout> {
        self.code.launch.bindings.iter().find(|layout| [layout.set, layout.binding] == descriptor.imm[..2])
    }

    /// The 32-bit address of a binding's first descriptor.
    fn pointer_to(&self, layout: &BindingLayout) -> u32 {
        let set = if layout.kind.is_dynamic() { MAX_SETS } else { layout.set };
        self.resources.word(self.set_table + 4 * u64::from(set)) + layout.offset
    }

    /// The binding of a load from a block that lies in the set itself.
    fn inline_block(&self, call: &Call) -> Option<&BindingLayout> {
        let is_possible = call.instr.op == Op::LoadUbo && !self.resources.inline_blocks.is_empty();
        let handle = is_possible.then(|| &call.shader[call.shader.src(call.value, RESOURCE).value()])?;
        self.binding(handle)
            .filter(|layout| handle.op == Op::Descriptor && layout.kind == DescriptorType::InlineUniformBlock)
    }

    /// Undefined beyond the end of the array.
    fn handle(&self, call: &Call) -> Option<u32> {
        let layout = self.binding(call.instr)?;
        let element = operand(call, 0, 0).filter(|&element| element < layout.count)?;
        let within = if Part::from(call.instr.imm[2]) == Part::Sampler { layout.sampler_offset } else { 0 };
        Some(self.pointer_to(layout) + element * layout.stride + within)
    }

    /// The words of an operand that is either a handle or the descriptor itself.
    pub fn descriptor<const N: usize>(&self, call: &Call, i: usize) -> Result<[u32; N], Stop> {
        let mut words = [0; N];
        if call.lanes(i) == 1 {
            if !call.instr.flags.contains(Flags::NON_UNIFORM) && !call.is_uniform(i) {
                return Err(Stop::DivergentDescriptor);
            }
            let address = window(operand(call, i, 0).ok_or(Stop::UndefinedAddress)?);
            let bytes = self.resources.memory.read(address, 4 * N).map_err(|_| Stop::OutOfBounds)?;
            words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
            return Ok(words);
        }
        for (lane, word) in words.iter_mut().enumerate() {
            *word = operand(call, i, lane).ok_or(Stop::UndefinedAddress)?;
        }
        Ok(words)
    }

    /// Where an access's offset counts from, how many bytes are there, and whether the hardware checks that.
    fn region(&self, call: &Call) -> Result<(u64, u64, bool), Stop> {
        let info = &call.shader.info;
        let to_end =
            |start: u64| Ok((start, self.resources.memory.rest_of_region(start).map_or(0, <[u8]>::len) as u64, false));
        match call.instr.op {
            Op::LoadShared | Op::StoreShared | Op::SharedAtomic => Ok((SHARED, info.shared_bytes.into(), false)),
            Op::LoadScratch | Op::StoreScratch => {
                Ok((SCRATCH + (u64::from(call.invocation) << 20), info.scratch_bytes.into(), false))
            }
            Op::LoadPushConstant => to_end(self.resources.push_constants),
            Op::LoadConstant => to_end(self.constant_data),
            Op::LoadGlobal | Op::StoreGlobal | Op::GlobalAtomic => {
                self.descriptor(call, RESOURCE).and_then(|[low, high]| to_end(u64::from(high) << 32 | u64::from(low)))
            }
            Op::LoadUbo if let Some(block) = self.inline_block(call) => {
                Ok((window(self.pointer_to(block)), block.count.into(), false))
            }
            _ => {
                let buffer = BufferDescriptor::parse(&self.descriptor(call, RESOURCE)?);
                Ok((buffer.address, buffer.records.into(), true))
            }
        }
    }

    fn access(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let (instr, data) = (call.instr, call.shader.src(call.value, DATA));
        let bytes = u64::from(call.shader.accessed_bits(call.value) / 8);
        let (start, size, is_checked) = self.region(call)?;
        let Some(offset) = operand(call, OFFSET, 0) else {
            self.met_undefined = true;
            result.fill(None);
            return if is_checked && !data.is_some() { Ok(()) } else { Err(Stop::UndefinedAddress) };
        };
        let offset = match instr.flags.contains(Flags::OFFSET_MAY_WRAP) {
            true => offset.wrapping_add(instr.base()).into(),
            false => u64::from(offset) + u64::from(instr.base()),
        };
        for lane in 0..result.len().max(data.lanes()) {
            let offset = offset + bytes * lane as u64;
            let (address, is_inside) = (start + offset, offset + bytes <= size);
            let loaded = match instr.op {
                _ if !is_inside && is_checked && self.code.state.robust => Some(0),
                _ if !is_inside && is_checked && !data.is_some() => None,
                _ if !is_inside || !address.is_multiple_of(bytes.min(4)) => return Err(Stop::OutOfBounds),
                Op::SsboAtomic | Op::GlobalAtomic | Op::SharedAtomic if bytes == 8 => {
                    let operand = |i| (call.lanes(i) > 0).then(|| call.operand(i, 0)).flatten();
                    self.wide_atomic(call, address, atomic_of(instr.imm[2].into()), [DATA, COMPARE].map(operand))?
                }
                Op::SsboAtomic | Op::GlobalAtomic | Op::SharedAtomic => self
                    .atomic(call, address, atomic_of(instr.imm[2].into()), [DATA, COMPARE].map(|i| (i, 0)))?
                    .map(u64::from),
                _ if data.is_some() => self.store_scalar(address, bytes, call.operand(DATA, lane)).map(|()| Some(0))?,
                _ => self.load_scalar(call, lane, address, bytes)?,
            };
            self.met_undefined |= loaded.is_none();
            if let Some(result) = result.get_mut(lane) {
                *result = loaded;
            }
        }
        Ok(())
    }

    pub fn peek(&self, address: u64) -> Option<u32> {
        if address < GLOBAL {
            return self.on_chip.get(&address).copied();
        }
        (!self.undefined.contains(&address)).then(|| self.resources.word(address))
    }

    fn poke(&mut self, address: u64, word: Option<u32>) {
        self.met_undefined |= word.is_none();
        if address < GLOBAL {
            self.unfilled.remove(&address);
            match word {
                Some(word) => self.on_chip.insert(address, word),
                None => self.on_chip.remove(&address),
            };
            return;
        }
        self.written.insert(address);
        match word {
            Some(_) => self.undefined.remove(&address),
            None => self.undefined.insert(address),
        };
        self.resources.memory.write(address, &word.unwrap_or(0).to_le_bytes()).expect("the access is in bounds");
    }

    pub fn record(&mut self, address: u64, access: Access) -> Result<(), Stop> {
        self.record_bytes(address, 4, access)
    }

    fn record_bytes(&mut self, first: u64, bytes: u64, access: Access) -> Result<(), Stop> {
        (first..first + bytes).step_by(self.granule).try_for_each(|address| self.record_unit(address, access))
    }

    fn record_unit(&mut self, address: u64, access: Access) -> Result<(), Stop> {
        match &mut self.exploration {
            Some(exploration) if address < SCRATCH => exploration.shared_races.record(address, access, self.who),
            Some(exploration) if address >= GLOBAL => exploration.global_races.record(address, access, self.who),
            _ => Ok(()),
        }
    }

    /// Gives a value to a word of a buffer that nothing has touched yet.
    fn make_up(&mut self, call: &Call, lane: usize, address: u64) {
        use Op::*;
        let is_input =
            matches!(call.instr.op, LoadUbo | LoadPushConstant | LoadSsbo | SsboAtomic | LoadGlobal | GlobalAtomic);
        if is_input
            && self.inline_block(call).is_none()
            && let Some(exploration) = &mut self.exploration
            && !self.written.contains(&address)
        {
            exploration.make_up(call, lane, address, &mut self.resources);
        }
    }

    fn load_scalar(&mut self, call: &Call, lane: usize, address: u64, bytes: u64) -> Result<Lane, Stop> {
        if bytes == 8 {
            let (low, high) =
                (self.load_scalar(call, lane, address, 4)?, self.load_scalar(call, lane, address + 4, 4)?);
            return Ok(low.zip(high).map(|(low, high)| high << 32 | low));
        }
        let (word, shift, mask) = place_in_word(address, bytes);
        self.make_up(call, lane, word);
        if matches!(call.instr.op, Op::LoadSsbo | Op::LoadGlobal | Op::LoadShared) {
            self.record_bytes(address, bytes, Access::Read)?;
        }
        let is_filled = self.unfilled.get(&word).is_none_or(|unfilled| unfilled & mask == 0);
        Ok(self.peek(word).filter(|_| is_filled).map(|word| ((word & mask) >> shift).into()))
    }

    fn store_scalar(&mut self, address: u64, bytes: u64, value: Lane) -> Result<(), Stop> {
        if bytes >= 4 {
            let word = |i: u64| value.map(|value| (value >> (32 * i)) as u32);
            return (0..bytes / 4).try_for_each(|i| self.store(address + 4 * i, word(i)));
        }
        let (word, shift, mask) = place_in_word(address, bytes);
        let (old, unfilled) = match self.peek(word) {
            None if word < GLOBAL => (Some(0), u32::MAX),
            old => (old, self.unfilled.get(&word).copied().unwrap_or(0)),
        };
        let new = old.zip(value).map(|(old, value)| old & !mask | (value as u32) << shift);
        self.record_bytes(address, bytes, Access::Write { changes: old != new })?;
        self.poke(word, new);
        self.unfilled.extend((unfilled & !mask != 0).then_some((word, unfilled & !mask)));
        Ok(())
    }

    pub fn store(&mut self, address: u64, word: Option<u32>) -> Result<(), Stop> {
        self.record(address, Access::Write { changes: self.peek(address) != word })?;
        self.poke(address, word);
        Ok(())
    }

    /// The words are recorded as a 32-bit atomic's would be, and then given their result.
    pub fn wide_atomic(
        &mut self,
        call: &Call,
        address: u64,
        atomic: Atomic,
        [data, comparand]: [Lane; 2],
    ) -> Result<Lane, Stop> {
        let mut old_word = |address| self.atomic(call, address, atomic, [(DATA, 0); 2]);
        let old =
            old_word(address)?.zip(old_word(address + 4)?).map(|(low, high)| u64::from(high) << 32 | u64::from(low));
        let comparand = if atomic == Atomic::CompareSwap { comparand } else { Some(0) };
        let new = (|| Some(atomic.apply(64, old?, data?, comparand?)))();
        (0..2).for_each(|word| self.poke(address + 4 * word, new.map(|new| (new >> (32 * word)) as u32)));
        Ok(old)
    }

    /// `operands` are the operand and lane of the data, and of what a compare-and-swap compares with.
    pub fn atomic(
        &mut self,
        call: &Call,
        address: u64,
        atomic: Atomic,
        operands: [(usize, usize); 2],
    ) -> Result<Option<u32>, Stop> {
        self.make_up(call, 0, address);
        let is_read = self.exploration.as_ref().is_some_and(|exploration| exploration.usage().is_read(call.value));
        if is_read {
            self.record(address, Access::Read)?;
        }
        let commutes = !is_read && !matches!(atomic, Atomic::Swap | Atomic::CompareSwap | Atomic::FloatAdd);
        self.record(address, if commutes { Access::Reduce(atomic) } else { Access::Write { changes: true } })?;
        let (old, get) = (self.peek(address), |(i, lane)| call.operand(i, lane));
        let comparand = if atomic == Atomic::CompareSwap { get(operands[1]) } else { Some(0) };
        let new = (|| Some(atomic.apply(32, old?.into(), get(operands[0])?, comparand?) as u32))();
        self.poke(address, new);
        Ok(old)
    }
}
