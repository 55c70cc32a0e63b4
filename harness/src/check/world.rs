//! The interpreter's environment: memory, and the intrinsics from before and after the ABI is lowered.
//!
//! A handle is its descriptor's 32-bit address, so both forms read the descriptor sets that the machine code reads.

use super::batch::Batch;
use super::inputs::{Role, Source};
use super::outputs::Outputs;
use super::races::{Access, Accessor, Races};
use super::usage::Usage;
use crate::Resources;
use rdnac_backend_rdna::abi::{Argument, Launch};
use rdnac_emulator::{Atomic, BufferDescriptor, Memory};
use rdnac_isa::Reg;
use rdnac_nir::interpreter::{Call, Environment, Interpreter, Lane, Stop};
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{COMPARE, DATA, OFFSET, RESOURCE};
use rdnac_nir::op::index::{self, Part};
use rdnac_nir::{Flags, Op, Shader, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Shared and scratch memory get addresses of their own, below all of [`Memory`]'s.
const SHARED: u64 = 0;
const SCRATCH: u64 = 1 << 32;
const GLOBAL: u64 = 2 << 32;

/// What only the reference's run does: it makes up the inputs, and watches for races.
pub(super) struct Exploration<'a> {
    source: Source,
    usage: &'a Usage,
    /// The words that it made up, by address.
    pub inputs: FxHashMap<u64, u32>,
    global_races: Races,
    shared_races: Races,
}

impl<'a> Exploration<'a> {
    pub fn new(source: Source, usage: &'a Usage) -> Self {
        Exploration {
            source,
            usage,
            inputs: FxHashMap::default(),
            global_races: Races::default(),
            shared_races: Races::default(),
        }
    }
}

/// What a run of the interpreter left behind.
pub(super) struct Effects {
    pub memory: Memory,
    pub outputs: Outputs,
    /// The addresses of the words that it wrote.
    pub written: FxHashSet<u64>,
    /// Those of them whose value is undefined.
    pub undefined: FxHashSet<u64>,
    /// Whether an undefined value was loaded, stored or used as an address.
    pub met_undefined: bool,
    pub steps: u64,
}

/// What a shader runs on, beside its resources.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub launch: &'a Launch,
    pub batch: &'a Batch,
    pub robust: bool,
}

pub(super) struct World<'a, 'e> {
    pub resources: Resources,
    setting: Setting<'a>,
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

/// Runs a shader over every workgroup, vertex or pixel, in at most `budget` steps.
pub(super) fn interpret(
    shader: &Shader,
    mut resources: Resources,
    setting: Setting,
    budget: u64,
    exploration: Option<&mut Exploration>,
) -> Result<Effects, Stop> {
    let (set_table, [width, height, depth]) = (resources.write_sets(&setting.launch.bindings), resources.groups);
    let constant_data = resources.memory.allocate("the constant data", shader.constant_data.clone());
    let (group, who, on_chip, unfilled, written, undefined, met_undefined) = Default::default();
    let is_narrow = |&value: &Value| shader[value].op.is(Props::ADDRESSED) && shader.accessed_bits(value) < 32;
    let mut world = World {
        resources,
        setting,
        outputs: Outputs::new(setting.batch),
        set_table,
        constant_data,
        group,
        who,
        on_chip,
        unfilled,
        granule: if shader.body.iter().any(is_narrow) { 1 } else { 4 },
        written,
        undefined,
        met_undefined,
        exploration,
    };
    let (interpreter, mut steps_left) = (Interpreter::new(shader), budget);
    for index in 0..width * height * depth {
        (world.group, world.who.group) = ([index % width, index / width % height, index / width / height], index);
        world.on_chip.clear();
        world.unfilled.clear();
        if let Some(exploration) = &mut world.exploration {
            exploration.shared_races = Races::default();
        }
        interpreter.run(setting.batch.invocations(shader), &mut world, &mut steps_left)?;
    }
    let World { resources, outputs, written, undefined, met_undefined, .. } = world;
    Ok(Effects { memory: resources.memory, outputs, written, undefined, met_undefined, steps: budget - steps_left })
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
        if self.setting.batch.read(call, &self.resources, result) {
            return Ok(());
        }
        let word = match op {
            Op::StoreOutput | Op::Export | Op::StoreAttribute => {
                self.met_undefined |= self.outputs.store(call, self.setting.launch);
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
        self.setting.batch.is_helper(invocation)
    }

    fn demote(&mut self, invocation: u32) {
        self.outputs.discard(invocation);
    }
}

impl World<'_, '_> {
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

    /// A shader compiled alone has only attributes that need no conversion.
    fn fetch_vertex(&self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let (buffer, index) = (BufferDescriptor::parse(&self.descriptor(call, 0)?), operand(call, 1, 0));
        for (offset, lane) in (call.instr.base()..).step_by(4).zip(result) {
            *lane = index.and_then(|index| self.peek(buffer.locate(index, offset, 0, 4)?)).map(u64::from);
        }
        Ok(())
    }

    /// Undefined beyond the end of the array.
    fn handle(&self, call: &Call) -> Option<u32> {
        let [set, binding, part, _] = call.instr.imm;
        let layout =
            self.setting.launch.bindings.iter().find(|layout| (layout.set, layout.binding) == (set, binding))?;
        let element = operand(call, 0, 0).filter(|&element| element < layout.count)?;
        let within = if Part::from(part) == Part::Sampler { layout.sampler_offset } else { 0 };
        Some(
            self.resources.word(self.set_table + 4 * u64::from(set)) + layout.offset + element * layout.stride + within,
        )
    }

    /// The words of an operand that is either a handle or the descriptor itself.
    pub fn descriptor<const N: usize>(&self, call: &Call, i: usize) -> Result<[u32; N], Stop> {
        let mut words = [0; N];
        for (lane, word) in words.iter_mut().enumerate() {
            *word = if call.lanes(i) == 1 {
                let address = window(operand(call, i, 0).ok_or(Stop::UndefinedAddress)?) + 4 * lane as u64;
                self.resources.memory.read_number(address, 4).map_err(|_| Stop::OutOfBounds)? as u32
            } else {
                operand(call, i, lane).ok_or(Stop::UndefinedAddress)?
            };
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
                _ if !is_inside && is_checked && self.setting.robust => Some(0),
                _ if !is_inside && is_checked && !data.is_some() => None,
                _ if !is_inside || !address.is_multiple_of(bytes.min(4)) => return Err(Stop::OutOfBounds),
                Op::SsboAtomic | Op::GlobalAtomic | Op::SharedAtomic if bytes == 8 => {
                    self.wide_atomic(call, address)?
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
        let is_parameter = matches!(call.instr.op, Op::LoadUbo | Op::LoadPushConstant);
        let is_input = is_parameter || matches!(call.instr.op, Op::LoadSsbo | Op::SsboAtomic);
        let Some(exploration) = self.exploration.as_mut().filter(|_| is_input && !self.written.contains(&address))
        else {
            return;
        };
        let role = match exploration.usage.is_integer(call.value, lane) || call.instr.op == Op::SsboAtomic {
            true if is_parameter => Role::Parameter,
            true => Role::Integer,
            false => Role::Float,
        };
        exploration.inputs.entry(address).or_insert_with(|| {
            let mut word = exploration.source.word(address, role);
            if call.instr.bits == 16 && matches!(role, Role::Float) {
                // Two half floats of a magnitude between 0.5 and 1.
                word = (word ^ word << 16) & 0x83ff_83ff | 0x3800_3800;
            }
            self.resources.memory.write_number(address, 4, word.into()).expect("the access is in bounds");
            word
        });
    }

    fn load_scalar(&mut self, call: &Call, lane: usize, address: u64, bytes: u64) -> Result<Lane, Stop> {
        if bytes == 8 {
            let (low, high) =
                (self.load_scalar(call, lane, address, 4)?, self.load_scalar(call, lane, address + 4, 4)?);
            return Ok(low.zip(high).map(|(low, high)| high << 32 | low));
        }
        let (word, shift, mask) = place_in_word(address, bytes);
        self.make_up(call, lane, word);
        if matches!(call.instr.op, Op::LoadSsbo | Op::LoadShared) {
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
    fn wide_atomic(&mut self, call: &Call, address: u64) -> Result<Lane, Stop> {
        let atomic = atomic_of(call.instr.imm[2].into());
        let mut old_word = |address| self.atomic(call, address, atomic, [(DATA, 0); 2]);
        let old =
            old_word(address)?.zip(old_word(address + 4)?).map(|(low, high)| u64::from(high) << 32 | u64::from(low));
        let comparand = if atomic == Atomic::CompareSwap { call.operand(COMPARE, 0) } else { Some(0) };
        let new = (|| Some(atomic.apply(64, old?, call.operand(DATA, 0)?, comparand?)))();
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
        let is_read = self.exploration.as_ref().is_some_and(|exploration| exploration.usage.is_read(call.value));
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
