//! Inserts `s_delay_alu`, which lets another wave issue while this one would stall on an ALU result.

use super::{Code, Line};
use rdnac_isa::{Delay, Dependency, Opcode, Unit};

/// The ALU instruction that last wrote a register.
#[derive(Clone, Copy, Default)]
struct Producer {
    kind: Kind,
    /// Its number among the VALU instructions, or among the transcendentals.
    number: u32,
    ready_at: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Scalar,
    Vector,
    Transcendental,
}

struct Pipeline {
    /// By register number. SCC has one too.
    producers: [Producer; 512],
    clock: u32,
    /// How many VALU instructions and transcendentals have issued, and how many of each are known to be done.
    issued: [u32; 3],
    finished: [u32; 3],
}

const SCC: usize = rdnac_isa::Reg::SCC.0 as usize;

pub fn insert_delays(code: &mut Code) {
    let mut pipeline = Pipeline { producers: [Producer::default(); 512], clock: 0, issued: [0; 3], finished: [0; 3] };
    // Blocks are taken in order, as if every branch fell through.
    for block in &mut code.blocks {
        let mut insertions: Vec<(usize, Line)> = vec![];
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

impl Pipeline {
    /// What an instruction would stall on. The clock moves past that.
    #[inline]
    fn dependencies(&mut self, line: &Line) -> [Dependency; 2] {
        let opcode = line.opcode();
        if !opcode.is_valu() && !opcode.is_salu() {
            return [Dependency::None; 2];
        }
        let (mut newest, mut scalar_cycles, mut ready_at) = ([0; 3], 0, self.clock);
        let registers = line
            .reads()
            .flat_map(|(first, end)| usize::from(first)..usize::from(end))
            .chain(opcode.reads_scc().then_some(SCC));
        for producer in
            registers.map(|register| self.producers[register]).filter(|producer| producer.ready_at > self.clock)
        {
            let kind = producer.kind as usize;
            match producer.kind {
                Kind::Scalar => scalar_cycles = scalar_cycles.max(producer.ready_at - self.clock),
                _ if producer.number <= self.finished[kind]
                    || self.issued[kind] - producer.number >= [0, 4, 3][kind] =>
                {
                    continue;
                }
                _ => newest[kind] = newest[kind].max(producer.number),
            }
            ready_at = ready_at.max(producer.ready_at);
        }
        if ready_at == self.clock {
            return [Dependency::None; 2];
        }
        self.clock = ready_at;
        let mut distance = |kind: Kind| {
            self.finished[kind as usize] = self.finished[kind as usize].max(newest[kind as usize]);
            (newest[kind as usize] > 0).then(|| (self.issued[kind as usize] + 1 - newest[kind as usize]) as u8)
        };
        let needs = [
            distance(Kind::Transcendental).map(Dependency::Transcendental),
            distance(Kind::Vector).map(Dependency::Valu),
            (scalar_cycles > 0).then(|| Dependency::SaluCycles(scalar_cycles.min(3) as u8)),
        ];
        let mut needs = needs.into_iter().flatten();
        [(); 2].map(|()| needs.next().unwrap_or_default())
    }

    #[inline]
    fn issue(&mut self, line: &Line, has_two_halves: bool) {
        let (opcode, cost) = (line.opcode(), line.opcode().cost());
        let cycles = cost
            .units
            .iter()
            .filter(|(unit, _)| *unit != Unit::Complex)
            .map(|&(_, cycles)| u32::from(cycles))
            .max()
            .unwrap_or(0);
        let is_doubled = has_two_halves && opcode.is_valu() && !line.instruction.is_single_pass();
        let start = self.clock + if is_doubled { cycles } else { 0 };
        self.clock = start + cycles;
        let kind = if opcode.is_transcendental() {
            Kind::Transcendental
        } else if opcode.is_valu() {
            Kind::Vector
        } else {
            Kind::Scalar
        };
        self.issued[Kind::Vector as usize] += u32::from(opcode.is_valu());
        self.issued[Kind::Transcendental as usize] += u32::from(opcode.is_transcendental());
        let producer = Producer { kind, number: self.issued[kind as usize], ready_at: start + u32::from(cost.latency) };
        line.writes().for_each(|(first, end)| self.producers[usize::from(first)..usize::from(end)].fill(producer));
        if opcode.writes_scc() {
            self.producers[SCC] = producer;
        }
    }
}
