//! Checks that `s_delay_alu` and `s_clause` stand wherever the cost model calls for them. `docs/statistics.md` has the
//! rules.
//!
//! Leaving them out would lower Instrs and make the code slower. So this shares nothing with the passes that insert
//! them: it reads the hints back as the hardware would, and works on any compiler's code.

use super::{Code, Line};
use rdnac_isa::{Class, Delay, Dependency, Format, Instruction, Kind, Opcode, Operand, Reg, Unit, flag};

const LONGEST_CLAUSE: usize = 32;

pub fn check_hints(code: &Code) -> Result<(), String> {
    let mut wave = Wave::default();
    for (index, block) in code.blocks.iter().enumerate() {
        let fault = |at: usize, problem| {
            format!("block {index}, instruction {at}: `{}` {problem}", block.lines[at].instruction)
        };
        if let Some(at) = missing_clause(&block.lines) {
            return Err(fault(at, "belongs in one s_clause with the access before it"));
        }
        if let Some(at) = block.lines.iter().position(|line| !wave.run(&line.instruction, code.has_two_halves)) {
            return Err(fault(at, "stalls on an ALU result that no s_delay_alu waits for"));
        }
    }
    Ok(())
}

/// What two accesses have in common if they belong together.
fn clause_key(instruction: &Instruction) -> Option<impl PartialEq> {
    let (info, resource) = (instruction.opcode.info(), instruction.srcs[0]);
    let access = info.flags & (flag::LOAD | flag::STORE | flag::ATOMIC);
    let descriptor = match info.format {
        Format::Global | Format::Scratch => None,
        Format::Smem => Some(resource).filter(|resource| resource.regs().len() == 4),
        Format::Buffer | Format::Image | Format::Sample => Some(resource),
        _ => return None,
    };
    (access != 0).then_some((info.format, access, instruction.defs[0].is_none(), descriptor))
}

fn missing_clause(lines: &[Line]) -> Option<usize> {
    let (mut clause, mut previous) = (0..0, None);
    for (at, line) in lines.iter().enumerate() {
        if line.opcode() == Opcode::s_clause {
            clause = at + 1..at + 2 + usize::from(line.instruction.mods.imm % 64);
            // Like accesses on both sides of it are still neighbours.
            continue;
        }
        let key = clause_key(&line.instruction);
        let is_joined = clause.start < at && at < clause.end;
        let follows_full_clause = at > LONGEST_CLAUSE
            && lines[at - LONGEST_CLAUSE - 1..at].iter().filter(|it| clause_key(&it.instruction) == key).count()
                >= LONGEST_CLAUSE;
        if key.is_some() && key == previous && !is_joined && !follows_full_clause {
            return Some(at);
        }
        previous = key;
    }
    None
}

/// An ALU instruction whose results are not ready yet.
struct InFlight {
    opcode: Opcode,
    results: Vec<Reg>,
    /// The results that nothing has overwritten.
    visible: Vec<Reg>,
    ready_at: u32,
    /// How a hint names it now.
    valus_back: u8,
    transcendentals_back: u8,
}

#[derive(Default)]
struct Wave {
    clock: u32,
    free_at: [u32; Unit::COUNT],
    in_flight: Vec<InFlight>,
    /// The dependencies of the last hint, each with the number of instructions until it applies.
    hinted: Vec<(u8, Dependency)>,
}

impl Wave {
    /// Says whether every stall of this instruction was announced.
    fn run(&mut self, instruction: &Instruction, has_two_halves: bool) -> bool {
        let (opcode, cost) = (instruction.opcode, instruction.opcode.cost());
        if opcode == Opcode::s_delay_alu {
            let Delay { first, skip, second } = Delay::unpack(instruction.mods.imm).unwrap_or_default();
            self.hinted = vec![(0, first), (skip, second)];
            return true;
        }
        let mut hints: Vec<_> = self.hinted.extract_if(.., |(left, _)| *left == 0).map(|(_, hint)| hint).collect();
        hints.retain(|&hint| hint != Dependency::None);
        self.hinted.iter_mut().for_each(|(left, _)| *left -= 1);

        self.wait_for(|earlier| earlier.results.iter().any(|&reg| front_end_waits(instruction, earlier.opcode, reg)));
        let free_at = |free_at: &[u32]| cost.units.iter().map(|&(unit, _)| free_at[unit as usize]).fold(0, u32::max);
        let earliest = self.clock.max(free_at(&self.free_at));
        let is_announced = |earlier: &InFlight| {
            let stall = earlier.ready_at.saturating_sub(earliest);
            stall == 0 || !earlier.is_in_reach() || hints.iter().any(|&hint| earlier.is_named_by(hint, stall))
                // A hint has room for two of the three kinds.
                || earlier.opcode.is_salu() && hints.len() == 2
        };
        let all_announced = self.in_flight.iter().filter(|it| it.feeds(instruction)).all(is_announced);
        self.wait_for(|earlier| {
            earlier.feeds(instruction)
                || !earlier.opcode.is_salu() && hints.iter().any(|&hint| earlier.is_named_by(hint, 0))
        });

        let is_vector = opcode.is_valu() || matches!(cost.class, Class::Vmem | Class::Lds | Class::Export);
        let passes = if cost.class == Class::Free {
            0
        } else {
            1 + u8::from(has_two_halves && is_vector && !instruction.is_single_pass())
        };
        for _ in 0..passes {
            let start = self.clock.max(free_at(&self.free_at));
            cost.units.iter().for_each(|&(unit, cycles)| self.free_at[unit as usize] = start + u32::from(cycles));
            self.clock = start + 1;
        }
        if cost.latency > 0 && (opcode.is_valu() || opcode.is_salu()) {
            let implicit = [opcode.writes_scc().then_some(Reg::SCC), opcode.writes_exec().then_some(Reg::EXEC)];
            let results = instruction.defs.iter().flat_map(|def| def.regs()).chain(implicit.into_iter().flatten());
            let results: Vec<Reg> = results.collect();
            // A reader sees the last write alone.
            self.in_flight.iter_mut().for_each(|earlier| earlier.visible.retain(|reg| !results.contains(reg)));
            let ready_at = self.clock - 1 + u32::from(cost.latency);
            self.in_flight.push(InFlight {
                opcode,
                visible: results.clone(),
                results,
                ready_at,
                valus_back: 0,
                transcendentals_back: 0,
            });
        }
        for earlier in &mut self.in_flight {
            earlier.valus_back += u8::from(opcode.is_valu());
            earlier.transcendentals_back += u8::from(opcode.is_transcendental());
        }
        // A taken branch outlasts any ALU instruction, and nothing else leads past a jump.
        let jumps = matches!(opcode, Opcode::s_branch | Opcode::s_endpgm);
        self.in_flight.retain(|earlier| earlier.ready_at > self.clock && !jumps);
        all_announced
    }

    fn wait_for(&mut self, is_awaited: impl Fn(&InFlight) -> bool) {
        self.clock = self.in_flight.iter().filter(|it| is_awaited(it)).map(|it| it.ready_at).fold(self.clock, u32::max);
    }
}

impl InFlight {
    fn is_in_reach(&self) -> bool {
        if self.opcode.is_transcendental() {
            self.transcendentals_back <= 3
        } else {
            self.opcode.is_salu() || self.valus_back <= 4
        }
    }

    /// Instructions of one kind finish in order, so a hint also covers those before the one that it names.
    fn is_named_by(&self, hint: Dependency, stall: u32) -> bool {
        match hint {
            Dependency::Transcendental(back) => self.opcode.is_transcendental() && back <= self.transcendentals_back,
            Dependency::Valu(back) => {
                self.opcode.is_valu() && !self.opcode.is_transcendental() && back <= self.valus_back
            }
            Dependency::SaluCycles(cycles) => self.opcode.is_salu() && u32::from(cycles) >= stall.min(3),
            Dependency::None | Dependency::FmaAccumulator => false,
        }
    }

    /// Whether an ALU instruction has to wait for one of its results.
    fn feeds(&self, reader: &Instruction) -> bool {
        let makes_mask = self.opcode.info().defs.contains(&Kind::Mask);
        let is_forwarded = |i: usize| {
            let half = reader.dual.filter(|_| i >= 3).unwrap_or(reader.opcode);
            makes_mask && half.info().has(flag::SELECT) && i % 3 == 2
        };
        let sources = reader.srcs.iter().enumerate().filter(|&(i, _)| !is_forwarded(i)).flat_map(|(_, it)| it.regs());
        let mut sources = sources.chain(reader.opcode.reads_scc().then_some(Reg::SCC));
        (reader.opcode.is_valu() || reader.opcode.is_salu())
            && sources.any(|reg| reg != Reg::NULL && self.visible.contains(&reg))
    }
}

/// Whether the hardware holds an instruction back, without a hint, until `writer` has written this register.
fn front_end_waits(instruction: &Instruction, writer: Opcode, reg: Reg) -> bool {
    let (opcode, imm, by_valu) = (instruction.opcode, instruction.mods.imm, writer.is_valu());
    let group = |reg: Reg| match reg {
        Reg(..106) => Some(Reg::sgpr(0)),
        Reg::VCC | Reg::VCC_HI => Some(Reg::VCC),
        Reg::EXEC | Reg::EXEC_HI => Some(Reg::EXEC),
        _ => None,
    };
    let [is_sgpr, is_vcc, is_exec] = [Reg::sgpr(0), Reg::VCC, Reg::EXEC].map(|first| group(reg) == Some(first));
    let is_scalar = is_sgpr || is_vcc || reg == Reg::SCC;
    let operands = || instruction.defs.iter().chain(&instruction.srcs).flat_map(|it: &Operand| it.regs());
    match opcode.format() {
        _ if opcode.is_vmem() => by_valu || is_exec || is_scalar,
        Format::Ds | Format::Export => by_valu || is_exec,
        Format::Dsdir => by_valu && instruction.mods.wait_va_vdst == 0 || is_exec,
        Format::Smem => is_scalar,
        _ if opcode == Opcode::s_wait_alu && by_valu => {
            imm >> 12 == 0 || is_sgpr && imm >> 9 & 7 == 0 || is_vcc && imm & 2 == 0
        }
        _ if opcode == Opcode::s_wait_alu => is_scalar && imm & 1 == 0,
        _ if opcode.cost().class == Class::Branch => {
            let reads_vcc = instruction.srcs[0].reg().is_some();
            is_exec || if by_valu { is_vcc && reads_vcc } else { is_scalar && (reads_vcc || opcode.reads_scc()) }
        }
        _ if opcode.is_valu() && by_valu => is_exec && opcode == Opcode::v_readfirstlane_b32,
        _ if opcode.is_valu() => {
            let writes_scalar =
                opcode.writes_exec() || instruction.defs.iter().any(|def| !def.is_none() && !def.is_vgpr());
            is_exec || is_scalar && writes_scalar
        }
        _ => {
            let mut touched = operands().chain(opcode.writes_exec().then_some(Reg::EXEC));
            by_valu && group(reg).is_some() && touched.any(|own| group(own) == group(reg))
        }
    }
}
