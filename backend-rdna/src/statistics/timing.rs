//! Latency and Inverse Throughput: one wave, run through each block on Mesa's in-order model.

use crate::Launch;
use crate::machine::{Code, Counter, Line};
use rdnac_isa::{Class, Format, Instruction, Opcode, Operand, Reg, Unit};
use smallvec::SmallVec;

const REGISTERS: usize = 512;

/// When each operation that a counter counts will finish, oldest first.
type Counters = [SmallVec<[u32; 8]>; Counter::ALL.len()];

/// What is still under way when a block ends, in cycles from then.
#[derive(Clone, Default)]
struct Carry {
    units: [u32; Unit::COUNT],
    registers: Vec<(u16, u32)>,
    counters: Counters,
    barrier: Barrier,
}

/// The work since the last barrier, which the other waves of a workgroup on the same SIMD must also do.
#[derive(Clone, Copy, Default)]
struct Barrier {
    cycles: u32,
    usage: [u32; Unit::COUNT],
    /// How long after this wave's signal the last of them signals.
    lag: u32,
}

impl Carry {
    fn join(&mut self, other: &Carry, scale: f32) {
        let scaled = |cycles: u32| (cycles as f32 * scale) as u32;
        self.units.iter_mut().zip(other.units).for_each(|(own, theirs)| *own = scaled(theirs).max(*own));
        let (own, theirs) = (&mut self.barrier, other.barrier);
        (own.cycles, own.lag) = (scaled(theirs.cycles).max(own.cycles), scaled(theirs.lag).max(own.lag));
        own.usage.iter_mut().zip(theirs.usage).for_each(|(own, theirs)| *own = scaled(theirs).max(*own));
        self.registers.extend(other.registers.iter().map(|&(register, cycles)| (register, scaled(cycles))));
        for (own, theirs) in self.counters.iter_mut().zip(&other.counters) {
            (own.len()..theirs.len()).for_each(|_| own.insert(0, 0));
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
    counters: Counters,
    /// Registers written in this block.
    written: Vec<u16>,
    barrier: Barrier,
    /// The waves in one SIMD, and how many of them belong to this workgroup.
    waves: u32,
    siblings: u32,
}

pub fn estimate(code: &Code, launch: &Launch, waves: u32) -> (u64, u64) {
    let mut wave = Wave {
        clock: 0,
        has_two_halves: code.has_two_halves,
        units_free_at: Default::default(),
        usage: Default::default(),
        ready_at: [0; REGISTERS],
        counters: Default::default(),
        written: Vec::with_capacity(REGISTERS),
        barrier: Barrier::default(),
        waves,
        siblings: launch.invocations().div_ceil(launch.wave_size).div_ceil(if launch.cu_mode { 2 } else { 4 }),
    };
    let mut carries = vec![Carry::default(); code.blocks.len()];
    let (mut latency, mut usage) = (0.0, [0.0; Unit::COUNT]);
    let weight_at = |block: usize| code.blocks[block].lines.first().map_or(0.0, |line| line.weight);
    // An island has no weight of its own, and hands on that of the branches that use it.
    let mut entry_weights: Vec<f32> = (0..code.blocks.len()).map(weight_at).collect();
    // A back edge leads to a block that has had its turn, and so adds nothing.
    for index in forward_order(code) {
        let (mut carry, mut weight) = (std::mem::take(&mut carries[index]), entry_weights[index]);
        // To Mesa, each stretch of one weight is a block.
        for lines in
            code.blocks[index].lines.chunk_by(|a, b| a.weight == b.weight).filter(|lines| lines[0].weight > 0.0)
        {
            if weight < lines[0].weight {
                let whole = std::mem::take(&mut carry);
                carry.join(&whole, weight / lines[0].weight);
            }
            weight = lines[0].weight;
            wave.enter(carry);
            lines.iter().for_each(|line| wave.run(line));
            latency += f64::from(weight) * f64::from(wave.clock);
            usage
                .iter_mut()
                .zip(wave.usage)
                .for_each(|(total, cycles)| *total += f64::from(weight) * f64::from(cycles));
            carry = wave.leave();
        }
        for successor in code.successors(index) {
            if weight_at(successor) == 0.0 {
                entry_weights[successor] = entry_weights[successor].max(weight);
            }
            carries[successor].join(&carry, (weight / entry_weights[successor]).min(1.0));
        }
    }
    let fill = f64::from(launch.invocations()) / f64::from(launch.invocations().next_multiple_of(launch.wave_size));
    let bottleneck = usage.into_iter().fold(latency / f64::from(waves), f64::max);
    (latency.round() as u64, (bottleneck * f64::from(64 / launch.wave_size) / fill).round() as u64)
}

/// Every block, after all that lead to it other than by a back edge. The end of a loop may be placed before its start.
fn forward_order(code: &Code) -> Vec<usize> {
    let (mut is_seen, mut finished, mut path) = (vec![false; code.blocks.len()], vec![], vec![]);
    for root in 0..code.blocks.len() {
        let mut next = Some(root).filter(|&root| !is_seen[root]);
        while let Some(block) = next {
            is_seen[block] = true;
            next = match code.successors(block).find(|&successor| !is_seen[successor]) {
                Some(successor) => {
                    path.push(block);
                    Some(successor)
                }
                None => {
                    finished.push(block);
                    path.pop()
                }
            };
        }
    }
    finished.reverse();
    finished
}

impl Wave {
    fn enter(&mut self, carry: Carry) {
        (self.clock, self.usage, self.units_free_at, self.counters) =
            (0, Default::default(), carry.units, carry.counters);
        self.barrier = carry.barrier;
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
        let (units, counters) = (self.units_free_at.map(left), std::mem::take(&mut self.counters));
        Carry { units, registers, counters, barrier: self.barrier }
    }

    fn signal_barrier(&mut self) {
        let cycles = f64::from(self.barrier.cycles);
        let busiest = f64::from(self.barrier.usage.into_iter().fold(0, u32::max));
        let overlapping = f64::from(self.waves).min(cycles / busiest);
        let lag = ((cycles * f64::from(self.siblings) / overlapping) as u32).saturating_sub(self.barrier.cycles);
        self.barrier = Barrier { lag, ..Barrier::default() };
    }

    fn wait(&mut self, counter: Counter, count: u8) {
        let entries = &mut self.counters[counter as usize];
        self.clock = entries.drain(..entries.len().saturating_sub(count.into())).fold(self.clock, u32::max);
    }

    /// `counter` is the one that the instruction raises, which must not overflow.
    fn wait_before(&mut self, instruction: &Instruction, counter: Option<Counter>) {
        Counter::awaited_by(instruction).for_each(|(counter, count)| self.wait(counter, count));
        if instruction.opcode == Opcode::s_endpgm {
            Counter::ALL.into_iter().for_each(|counter| self.wait(counter, 0));
            self.clock =
                self.written.iter().map(|&register| self.ready_at[usize::from(register)]).fold(self.clock, u32::max);
        }
        counter.into_iter().for_each(|counter| self.wait(counter, counter.max() - 1));
    }

    fn run(&mut self, line: &Line) {
        let (instruction, opcode) = (&line.instruction, line.opcode());
        let (cost, counter, arrival) = (opcode.cost(), Counter::of(instruction), self.clock);
        let is_alu = opcode.is_salu() || opcode.is_valu() && opcode.format() != Format::Vinterp;
        if !is_alu || counter.is_some() {
            self.wait_before(instruction, counter);
        }

        let reads_exec = opcode.is_salu() && opcode.writes_exec();
        let implicit =
            [(opcode.reads_scc(), Reg::SCC), (reads_exec, Reg::EXEC), (opcode.format() == Format::Dsdir, Reg::M0)];
        // In Mesa's model a branch has no operands, so it does not wait for its condition.
        if !opcode.is_branch() {
            let mut read = |(first, end): (u16, u16)| {
                (first..end).for_each(|register| self.clock = self.clock.max(self.ready_at[usize::from(register)]))
            };
            line.reads().for_each(&mut read);
            implicit.into_iter().filter(|&(reads, _)| reads).for_each(|(_, reg)| read((reg.0, reg.0 + 1)));
            // A sparse load keeps the zeros in its result where it finds no texel.
            if instruction.mods.tfe {
                line.writes().for_each(read);
            }
        }

        let is_vector =
            !matches!(cost.class, Class::Salu | Class::SaluFloat | Class::Smem | Class::Branch | Class::Free);
        let mut start = 0;
        for _ in 0..1 + usize::from(self.has_two_halves && is_vector && !instruction.is_single_pass()) {
            start = cost.units.iter().map(|&(unit, _)| self.units_free_at[unit as usize]).fold(self.clock, u32::max);
            for &(unit, cycles) in cost.units {
                self.units_free_at[unit as usize] = start + u32::from(cycles);
                self.usage[unit as usize] += u32::from(cycles);
                self.barrier.usage[unit as usize] += u32::from(cycles);
            }
            self.clock = start + 1;
        }
        self.barrier.cycles += self.clock - arrival;
        match opcode {
            Opcode::s_barrier_signal | Opcode::s_barrier_signal_isfirst => self.signal_barrier(),
            Opcode::s_barrier_wait => {
                self.clock += std::mem::take(&mut self.barrier.lag).saturating_sub(self.barrier.cycles)
            }
            _ => {}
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
        let mut write = |register: u16| {
            let ready_at = &mut self.ready_at[usize::from(register)];
            if *ready_at == 0 {
                self.written.push(register);
            }
            *ready_at = (start + u32::from(cost.latency)).max(*ready_at);
        };
        line.writes().filter(|run| run.0 != Reg::NULL.0).for_each(|(first, end)| (first..end).for_each(&mut write));
        let implicit = [(opcode.writes_scc(), Reg::SCC), (opcode.writes_exec(), Reg::EXEC)];
        implicit.into_iter().filter(|&(writes, _)| writes).for_each(|(_, reg)| write(reg.0));
    }
}
