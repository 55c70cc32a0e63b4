//! Latency and Inverse Throughput: one wave, run through each block on Mesa's in-order model.

use crate::Launch;
use crate::machine::{Code, Counter, Line};
use rdnac_isa::{Class, Format, Opcode, Operand, Reg, Unit};

const REGISTERS: usize = 512;

/// What is still under way when a block ends, in cycles from then.
#[derive(Clone, Default)]
struct Carry {
    units: [u32; Unit::COUNT],
    registers: Vec<(u16, u32)>,
    /// Oldest first.
    counters: [Vec<u32>; Counter::ALL.len()],
}

impl Carry {
    fn join(&mut self, other: &Carry, scale: f32) {
        let scaled = |cycles: u32| (cycles as f32 * scale) as u32;
        self.units.iter_mut().zip(other.units).for_each(|(own, theirs)| *own = scaled(theirs).max(*own));
        self.registers.extend(other.registers.iter().map(|&(register, cycles)| (register, scaled(cycles))));
        for (own, theirs) in self.counters.iter_mut().zip(&other.counters) {
            own.splice(..0, std::iter::repeat_n(0, theirs.len().saturating_sub(own.len())));
            own.iter_mut().rev().zip(theirs.iter().rev()).for_each(|(own, &theirs)| *own = scaled(theirs).max(*own));
        }
    }
}

struct Wave {
    clock: u32,
    has_two_halves: bool,
    units_free_at: [u32; Unit::COUNT],
    usage: [u32; Unit::COUNT],
    ready_at: [u32; REGISTERS],
    counters: [Vec<u32>; Counter::ALL.len()],
    /// Registers written in this block.
    written: Vec<u16>,
}

pub fn estimate(code: &Code, launch: &Launch, waves: u32) -> (u64, u64) {
    let mut wave = Wave {
        clock: 0,
        has_two_halves: code.has_two_halves,
        units_free_at: Default::default(),
        usage: Default::default(),
        ready_at: [0; REGISTERS],
        counters: Default::default(),
        written: vec![],
    };
    let mut carries = vec![Carry::default(); code.blocks.len()];
    let (mut latency, mut usage) = (0.0, [0.0; Unit::COUNT]);
    for (index, block) in code.blocks.iter().enumerate() {
        wave.enter(std::mem::take(&mut carries[index]));
        block.lines.iter().for_each(|line| wave.run(line));
        latency += f64::from(block.weight) * f64::from(wave.clock);
        usage
            .iter_mut()
            .zip(wave.usage)
            .for_each(|(total, cycles)| *total += f64::from(block.weight) * f64::from(cycles));
        let carry = wave.leave();
        for successor in code.successors(index).filter(|&successor| successor > index) {
            carries[successor].join(&carry, (block.weight / code.blocks[successor].weight).min(1.0));
        }
    }
    let fill = f64::from(launch.invocations()) / f64::from(launch.invocations().next_multiple_of(launch.wave_size));
    let bottleneck = usage.into_iter().fold(latency / f64::from(waves), f64::max);
    (latency.round() as u64, (bottleneck * f64::from(64 / launch.wave_size) / fill).round() as u64)
}

impl Wave {
    fn enter(&mut self, carry: Carry) {
        (self.clock, self.usage, self.units_free_at, self.counters) =
            (0, Default::default(), carry.units, carry.counters);
        for (register, cycles) in carry.registers {
            self.ready_at[usize::from(register)] = self.ready_at[usize::from(register)].max(cycles);
            self.written.push(register);
        }
    }

    fn leave(&mut self) -> Carry {
        let left = |time: u32| time.saturating_sub(self.clock);
        let registers = self
            .written
            .drain(..)
            .map(|register| (register, left(std::mem::take(&mut self.ready_at[usize::from(register)]))));
        let registers = registers.filter(|&(_, cycles)| cycles > 0).collect();
        self.counters.iter_mut().flatten().for_each(|time| *time = left(*time));
        Carry { units: self.units_free_at.map(left), registers, counters: std::mem::take(&mut self.counters) }
    }

    fn wait(&mut self, counter: Counter, count: u8) {
        let entries = &mut self.counters[counter as usize];
        self.clock = entries.drain(..entries.len().saturating_sub(count.into())).fold(self.clock, u32::max);
    }

    fn run(&mut self, line: &Line) {
        let (instruction, opcode) = (&line.instruction, line.opcode());
        let (cost, counter) = (opcode.cost(), Counter::of(instruction));
        Counter::awaited_by(instruction).for_each(|(counter, count)| self.wait(counter, count));
        if opcode == Opcode::s_endpgm {
            Counter::ALL.into_iter().for_each(|counter| self.wait(counter, 0));
            self.clock = self.ready_at.iter().copied().fold(self.clock, u32::max);
        }
        counter.into_iter().for_each(|counter| self.wait(counter, counter.max() - 1));

        let reads_exec = opcode.is_salu() && opcode.writes_exec()
            || matches!(opcode, Opcode::s_cbranch_execz | Opcode::s_cbranch_execnz);
        let implicit =
            [(opcode.reads_scc(), Reg::SCC), (reads_exec, Reg::EXEC), (opcode.format() == Format::Dsdir, Reg::M0)];
        for register in line
            .reads()
            .flat_map(|(first, end)| first..end)
            .chain(implicit.into_iter().filter_map(|(reads, reg)| reads.then_some(reg.0)))
        {
            self.clock = self.clock.max(self.ready_at[usize::from(register)]);
        }

        let is_vector =
            !matches!(cost.class, Class::Salu | Class::SaluFloat | Class::Smem | Class::Branch | Class::Free);
        let mut start = 0;
        for _ in 0..1 + usize::from(self.has_two_halves && is_vector && !instruction.is_single_pass()) {
            start = cost.units.iter().map(|&(unit, _)| self.units_free_at[unit as usize]).fold(self.clock, u32::max);
            for &(unit, cycles) in cost.units {
                self.units_free_at[unit as usize] = start + u32::from(cycles);
                self.usage[unit as usize] += u32::from(cycles);
            }
            self.clock = start + 1;
        }

        if let Some(counter) = counter {
            let cycles = match counter {
                Counter::Load | Counter::Sample | Counter::Store => 320,
                Counter::Shared => 20,
                Counter::Scalar if matches!(instruction.srcs[..2], [Operand::Reg(_, 4), Operand::Reg(..)]) => 200,
                Counter::Scalar => 30,
                Counter::Export if opcode == Opcode::export => 16,
                Counter::Export => 13,
            };
            self.counters[counter as usize].push(self.clock + cycles);
        }
        let implicit = [(opcode.writes_scc(), Reg::SCC), (opcode.writes_exec(), Reg::EXEC)]
            .into_iter()
            .filter_map(|(writes, reg)| writes.then_some(reg.0));
        for register in line.writes().flat_map(|(first, end)| first..end).chain(implicit) {
            let ready_at = &mut self.ready_at[usize::from(register)];
            self.written.extend((*ready_at == 0).then_some(register));
            *ready_at = (start + u32::from(cost.latency)).max(*ready_at);
        }
    }
}
