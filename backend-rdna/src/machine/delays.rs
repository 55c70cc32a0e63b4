//! Inserts `s_delay_alu`, which lets another wave issue while this one would stall on an ALU result.

use super::hazards::{WAIT_FOR_SALU, WAIT_FOR_VALU_SGPR, WAIT_FOR_VALU_VCC};
use super::{Code, Line};
use rdnac_isa::{Class, Delay, Dependency, Instruction, Opcode, Reg, Unit, flag};

/// The ALU instruction that last wrote a register.
#[derive(Clone, Copy, Default)]
struct Producer {
    kind: Kind,
    /// Its number among the VALU instructions, or among the transcendentals.
    number: u32,
    ready_at: u32,
    is_mask: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Scalar,
    Vector,
    Transcendental,
}

/// Writes that the hardware counts, so that some instructions wait for them without a hint. Each is a bit in a set.
mod writes {
    pub const VALU: u8 = 1 << 0;
    pub const VALU_SGPR: u8 = 1 << 1;
    pub const VALU_VCC: u8 = 1 << 2;
    pub const VALU_EXEC: u8 = 1 << 3;
    /// SGPRs, VCC and SCC.
    pub const SALU_SCALAR: u8 = 1 << 4;
    pub const SALU_EXEC: u8 = 1 << 5;
    pub const KINDS: usize = 6;

    pub const EXEC: u8 = VALU_EXEC | SALU_EXEC;
}

struct Pipeline {
    /// By register number. SCC has one too.
    producers: [Producer; 512],
    clock: u32,
    units_free_at: [u32; Unit::COUNT],
    /// By the bits of [`writes`].
    landed_at: [u32; writes::KINDS],
    /// How many VALU instructions and transcendentals have issued.
    issued: [u32; 3],
    /// By number modulo 4: when a recent VALU and all before it have finished, which is what a hint waits for.
    drained_at: [u32; 4],
}

const SCC: usize = Reg::SCC.0 as usize;
/// Longer than any ALU instruction takes.
const JUMP_CYCLES: u32 = 64;

pub fn insert_delays(code: &mut Code) {
    let mut pipeline = Pipeline {
        producers: [Producer::default(); 512],
        clock: 0,
        units_free_at: Default::default(),
        landed_at: Default::default(),
        issued: Default::default(),
        drained_at: Default::default(),
    };
    let mut insertions: Vec<(usize, Line)> = vec![];
    // Blocks are taken in order. Where a branch is taken, all ALU results are there by its end.
    for block in &mut code.blocks {
        insertions.clear();
        let mut open: Option<(usize, Delay)> = None;
        for (at, line) in block.lines.iter().enumerate() {
            let [first, second] = pipeline.dependencies(line);
            pipeline.issue(line, code.has_two_halves);
            if first == Dependency::None {
                continue;
            }
            // One hint can serve two instructions that are close together.
            match (open.take(), insertions.last_mut()) {
                (Some((earlier, delay)), Some((_, hint)))
                    if second == Dependency::None && at - earlier <= Delay::MAX_SKIP.into() =>
                {
                    hint.instruction.mods.imm = Delay { skip: (at - earlier) as u8, second: first, ..delay }.pack();
                }
                _ => {
                    let delay = Delay { first, skip: 0, second };
                    insertions.push((at, line.helper(Opcode::s_delay_alu, delay.pack())));
                    open = (second == Dependency::None).then_some((at, delay));
                }
            }
        }
        block.insert(&insertions);
    }
}

/// The kind of [`writes`] that a VALU makes to a register.
fn valu_write_to(register: u16) -> u8 {
    match Reg(register) {
        Reg::VCC | Reg::VCC_HI => writes::VALU_VCC,
        Reg::EXEC | Reg::EXEC_HI => writes::VALU_EXEC,
        Reg(..106) => writes::VALU_SGPR,
        _ => 0,
    }
}

/// The kinds of VALU write that could touch these operands, or EXEC if the instruction writes it.
#[inline]
fn valu_writes_to(runs: impl Iterator<Item = (u16, u16)>, opcode: Opcode) -> u8 {
    let implicit = if opcode.writes_exec() { writes::VALU_EXEC } else { 0 };
    runs.fold(implicit, |kinds, (first, _)| kinds | valu_write_to(first))
}

/// The [`writes`] that the hardware waits for of its own accord before it issues an instruction.
#[inline]
fn awaited_writes(line: &Line) -> u8 {
    use writes::*;
    let (opcode, Instruction { defs, mods, .. }) = (line.opcode(), &line.instruction);
    match opcode.cost().class {
        _ if opcode.is_valu() => {
            let writes_scalar =
                !defs[0].is_vgpr() && opcode != Opcode::v_nop || defs[1].reg().is_some_and(|reg| !reg.is_vgpr());
            SALU_EXEC | when(writes_scalar, SALU_SCALAR) | when(opcode == Opcode::v_readfirstlane_b32, VALU_EXEC)
        }
        _ if opcode.is_salu() => valu_writes_to(line.reads().chain(line.writes()), opcode),
        Class::Vmem => VALU | EXEC | SALU_SCALAR,
        Class::Smem => VALU_SGPR | VALU_VCC | SALU_SCALAR,
        Class::Lds | Class::Export => EXEC | when(mods.wait_va_vdst == 0, VALU),
        Class::Branch => {
            EXEC | when(opcode.reads_scc(), SALU_SCALAR) | when(line.reads().next().is_some(), VALU_VCC | SALU_SCALAR)
        }
        _ if opcode == Opcode::s_wait_alu => {
            let fields = [
                (WAIT_FOR_SALU, SALU_SCALAR),
                (WAIT_FOR_VALU_VCC, VALU_VCC),
                (WAIT_FOR_VALU_SGPR, VALU_SGPR),
                (0xf000, VALU),
            ];
            fields.into_iter().fold(0, |kinds, (field, kind)| kinds | when(mods.imm & field == 0, kind))
        }
        _ => 0,
    }
}

fn when(condition: bool, kinds: u8) -> u8 {
    if condition { kinds } else { 0 }
}

fn bits(mut set: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

impl Pipeline {
    /// The earliest that an instruction finds its units free.
    #[inline]
    fn next_start(&self, opcode: Opcode) -> u32 {
        opcode.cost().units.iter().map(|&(unit, _)| self.units_free_at[unit as usize]).fold(self.clock, u32::max)
    }

    /// What an instruction would stall on. The clock moves past that.
    #[inline]
    fn dependencies(&mut self, line: &Line) -> [Dependency; 2] {
        let (opcode, instruction) = (line.opcode(), &line.instruction);
        self.clock = bits(awaited_writes(line)).map(|kind| self.landed_at[kind]).fold(self.clock, u32::max);
        if !opcode.is_valu() && !opcode.is_salu() {
            return [Dependency::None; 2];
        }
        let start = self.next_start(opcode);
        let (mut newest, mut scalar_cycles) = ([0; 3], 0);
        let mut read = |producer: Producer| {
            if producer.ready_at > start {
                self.clock = self.clock.max(producer.ready_at);
                match producer.kind {
                    Kind::Scalar => scalar_cycles = scalar_cycles.max(producer.ready_at - start),
                    kind => newest[kind as usize] = newest[kind as usize].max(producer.number),
                }
            }
        };
        for (i, source) in instruction.srcs[..6].iter().enumerate() {
            // A comparison forwards its mask to a select.
            let selects =
                || i % 3 == 2 && instruction.dual.filter(|_| i == 5).unwrap_or(opcode).info().has(flag::SELECT);
            let producers = source.regs().map(|reg| self.producers[usize::from(reg.0)]);
            producers.filter(|producer| !(producer.is_mask && selects())).for_each(&mut read);
        }
        if opcode.reads_scc() {
            read(self.producers[SCC]);
        }
        let distance = |kind: Kind, reach: u32| {
            let back = self.issued[kind as usize] + 1 - newest[kind as usize];
            (newest[kind as usize] > 0 && back <= reach).then_some(back as u8)
        };
        let needs = [
            distance(Kind::Transcendental, 3).map(Dependency::Transcendental),
            distance(Kind::Vector, 4).map(Dependency::Valu),
            (scalar_cycles > 0).then(|| Dependency::SaluCycles(scalar_cycles.min(3) as u8)),
        ];
        if needs[1].is_some() {
            self.clock = self.clock.max(self.drained_at[newest[Kind::Vector as usize] as usize % 4]);
        }
        let mut needs = needs.into_iter().flatten();
        [(); 2].map(|()| needs.next().unwrap_or_default())
    }

    #[inline]
    fn issue(&mut self, line: &Line, has_two_halves: bool) {
        let (opcode, cost) = (line.opcode(), line.opcode().cost());
        if cost.class == Class::Free {
            return;
        }
        let is_vector = !matches!(cost.class, Class::Salu | Class::SaluFloat | Class::Smem | Class::Branch);
        for _ in 0..1 + usize::from(has_two_halves && is_vector && !line.instruction.is_single_pass()) {
            let start = self.next_start(opcode);
            cost.units.iter().for_each(|&(unit, cycles)| self.units_free_at[unit as usize] = start + u32::from(cycles));
            self.clock = start + 1;
        }
        let (kind, written) = if opcode.is_valu() {
            let kind = if opcode.is_transcendental() { Kind::Transcendental } else { Kind::Vector };
            (kind, writes::VALU | valu_writes_to(line.writes(), opcode))
        } else if opcode.is_salu() {
            let is_scalar = opcode.writes_scc() || line.writes().any(|(first, _)| first <= Reg::VCC_HI.0);
            (Kind::Scalar, when(is_scalar, writes::SALU_SCALAR) | when(line.writes_exec(), writes::SALU_EXEC))
        } else {
            self.clock += if matches!(opcode, Opcode::s_branch | Opcode::s_endpgm) { JUMP_CYCLES } else { 0 };
            return;
        };
        self.issued[Kind::Vector as usize] += u32::from(opcode.is_valu());
        self.issued[Kind::Transcendental as usize] += u32::from(opcode.is_transcendental());
        let (ready_at, is_mask) =
            (self.clock - 1 + u32::from(cost.latency), opcode.info().defs.contains(&rdnac_isa::Kind::Mask));
        bits(written).for_each(|kind| self.landed_at[kind] = self.landed_at[kind].max(ready_at));
        if opcode.is_valu() {
            let (number, own) =
                (self.issued[Kind::Vector as usize] as usize, if kind == Kind::Vector { ready_at } else { 0 });
            self.drained_at[number % 4] = self.drained_at[(number - 1) % 4].max(own);
        }
        let producer = Producer { kind, number: self.issued[kind as usize], ready_at, is_mask };
        let results = line.writes().filter(|&(first, _)| first != Reg::NULL.0);
        results.for_each(|(first, end)| self.producers[usize::from(first)..usize::from(end)].fill(producer));
        if opcode.writes_scc() {
            self.producers[SCC] = producer;
        }
        if opcode.writes_exec() {
            self.producers[usize::from(Reg::EXEC.0)] = producer;
        }
    }
}
