//! Inserts the waits that memory results and exports need. The hardware has no interlock on them.

use super::{Code, Line};
use rdnac_isa::{Format, Instruction, Opcode, Reg, flag};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Counter {
    Load,
    Sample,
    Store,
    Shared,
    Scalar,
    Export,
}

impl Counter {
    pub const ALL: [Counter; 6] =
        [Counter::Load, Counter::Sample, Counter::Store, Counter::Shared, Counter::Scalar, Counter::Export];
    const WAITS: [Opcode; 6] = {
        use Opcode::*;
        [s_wait_loadcnt, s_wait_samplecnt, s_wait_storecnt, s_wait_dscnt, s_wait_kmcnt, s_wait_expcnt]
    };

    /// The counter that an instruction raises.
    #[inline]
    pub fn of(instruction: &Instruction) -> Option<Counter> {
        Some(match instruction.opcode.format() {
            Format::Smem => Counter::Scalar,
            Format::Sop1 if instruction.opcode == Opcode::s_sendmsg_rtn_b64 => Counter::Scalar,
            Format::Ds => Counter::Shared,
            Format::Dsdir | Format::Export => Counter::Export,
            Format::Sample => Counter::Sample,
            Format::Buffer | Format::Global | Format::Scratch | Format::Image => {
                let only_writes =
                    instruction.defs[0].is_none() && instruction.opcode.info().has(flag::STORE | flag::ATOMIC);
                if only_writes { Counter::Store } else { Counter::Load }
            }
            _ => return None,
        })
    }

    pub fn max(self) -> u8 {
        match self {
            Counter::Export => 7,
            Counter::Scalar => 31,
            _ => 63,
        }
    }

    /// What an instruction waits for before it issues.
    pub fn awaited_by(instruction: &Instruction) -> impl Iterator<Item = (Counter, u8)> {
        let [low, high] = instruction.mods.imm.to_le_bytes();
        let awaited = match instruction.opcode {
            Opcode::s_wait_loadcnt_dscnt => [Some((Counter::Load, high)), Some((Counter::Shared, low))],
            Opcode::s_wait_storecnt_dscnt => [Some((Counter::Store, high)), Some((Counter::Shared, low))],
            opcode if opcode.format() == Format::Vinterp => [Some((Counter::Export, instruction.mods.wait_exp)), None],
            opcode if opcode.format() != Format::Sopp => [None, None],
            opcode => {
                [Counter::WAITS.iter().position(|&wait| wait == opcode).map(|index| (Counter::ALL[index], low)), None]
            }
        };
        awaited.into_iter().flatten()
    }
}

/// Registers that an unfinished operation will write or, for an export, read.
#[derive(Clone, Copy, PartialEq)]
struct Pending {
    registers: (u16, u16),
    counter: Counter,
    /// Operations finish in order only within one queue: all of a counter, or one kind of export.
    queue: u8,
    /// How many have entered its queue since, at least.
    later: u8,
}

/// Scalar and vector registers modulo 64, which shows quickly that most instructions touch nothing pending.
#[derive(Clone, Copy, Default, PartialEq)]
struct Footprint([u64; 2]);

impl Footprint {
    #[inline]
    fn add(&mut self, (first, end): (u16, u16)) {
        let bits = ((1u64 << (end - first)) - 1).rotate_left(first.into());
        let (scalar, vector) = if Reg(first).is_vgpr() { (0, bits) } else { (bits, 0) };
        self.0 = [self.0[0] | scalar, self.0[1] | vector];
    }

    #[inline]
    fn meets(self, line: &Line) -> bool {
        let mut own = Footprint::default();
        line.reads().for_each(|run| own.add(run));
        line.writes().for_each(|run| own.add(run));
        self.0[0] & own.0[0] | self.0[1] & own.0[1] != 0
    }
}

const PARAMETER_QUEUE: u8 = 0;

/// Colours, depth, positions and the primitive each have their own queue.
pub fn queue(line: &Line) -> u8 {
    if line.opcode().format() != Format::Export {
        return PARAMETER_QUEUE;
    }
    1 + [8, 12, 20].partition_point(|&end| end <= line.instruction.mods.target) as u8
}

#[derive(Clone, Default)]
struct State {
    pending: SmallVec<[Pending; 8]>,
    /// A bit for each counter that may be above zero.
    busy: u8,
}

pub fn insert_waits(code: &mut Code) {
    code.insert_by_flow(State::visit, State::join);
    // Barriers ask for waits that may not be needed. The needed ones have been inserted beside them.
    for block in &mut code.blocks {
        block.lines.retain(|line| !is_request(line));
        block
            .lines
            .iter_mut()
            .filter(|line| line.opcode().format() == Format::Sopp && !line.opcode().is_branch())
            .for_each(|line| line.target = 0);
    }
}

/// Marks a wait that this pass inserted.
const INSERTED: u32 = u32::MAX;

fn is_request(line: &Line) -> bool {
    line.target != INSERTED && Counter::WAITS.contains(&line.opcode())
}

impl State {
    fn join(&mut self, other: &State) -> bool {
        let mut grew = other.busy & !self.busy != 0;
        self.busy |= other.busy;
        for theirs in &other.pending {
            match self.pending.iter_mut().find(|own| Pending { later: theirs.later, ..**own } == *theirs) {
                Some(own) if own.later <= theirs.later => continue,
                Some(own) => own.later = theirs.later,
                None => self.pending.push(*theirs),
            }
            grew = true;
        }
        grew
    }

    fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::default();
        self.pending.iter().for_each(|pending| footprint.add(pending.registers));
        footprint
    }

    fn visit(&mut self, lines: &mut [Line], insertions: &mut Vec<(usize, Line)>) {
        let (mut requested, mut footprint) = ([None; 6], self.footprint());
        let mut has_request = false;
        for (at, line) in lines.iter_mut().enumerate() {
            if line.opcode().format() == Format::Sopp && is_request(line) {
                Counter::awaited_by(&line.instruction).for_each(|(counter, _)| {
                    requested[counter as usize] = (self.busy >> counter as u8 & 1 != 0).then_some(0)
                });
                has_request = true;
                continue;
            }
            let is_special = has_request || line.opcode().format() == Format::Vinterp || line.opcode().writes_exec();
            if is_special || footprint != Footprint::default() && footprint.meets(line) {
                let mut needed = std::mem::take(&mut requested);
                self.find_conflicts(line, &mut needed);
                self.wait(needed, at, line, insertions);
                (footprint, has_request) = (self.footprint(), false);
            }
            if let Some(counter) = Counter::of(&line.instruction) {
                self.issue(line, counter);
                footprint = self.footprint();
            }
        }
        if let Some(&(mut last)) = lines.last() {
            last.instruction = Instruction::immediate(Opcode::s_nop, 0);
            self.wait(requested, lines.len(), &mut last, insertions);
        }
    }

    #[inline]
    fn find_conflicts(&self, line: &Line, needed: &mut [Option<u8>; 6]) {
        if self.pending.is_empty() {
            return;
        }
        let mut touch = |(first, end): (u16, u16), is_write: bool| {
            for pending in
                self.pending.iter().filter(|pending| pending.registers.0 < end && first < pending.registers.1)
            {
                if is_write || pending.counter != Counter::Export || pending.queue == PARAMETER_QUEUE {
                    let count = &mut needed[pending.counter as usize];
                    *count = Some(count.unwrap_or(u8::MAX).min(pending.later));
                }
            }
        };
        line.reads().for_each(|run| touch(run, false));
        line.writes().for_each(|run| touch(run, true));
        if line.opcode().writes_exec() {
            touch((Reg::EXEC.0, Reg::EXEC.0 + 1), true);
        }
    }

    #[inline]
    fn wait(&mut self, mut needed: [Option<u8>; 6], at: usize, line: &mut Line, insertions: &mut Vec<(usize, Line)>) {
        let has_own_wait = line.opcode().format() == Format::Vinterp;
        if has_own_wait {
            line.instruction.mods.wait_exp = needed[Counter::Export as usize].unwrap_or(Counter::Export.max());
        }
        if needed == [None; 6] {
            return;
        }
        self.pending.retain(|pending| needed[pending.counter as usize].is_none_or(|count| pending.later < count));
        (0..6).filter(|&counter| needed[counter] == Some(0)).for_each(|counter| self.busy &= !(1 << counter));
        needed[Counter::Export as usize].take_if(|_| has_own_wait);
        let mut insert =
            |opcode: Opcode, imm: u16| insertions.push((at, Line { target: INSERTED, ..line.helper(opcode, imm) }));
        for (counter, both) in
            [(Counter::Load, Opcode::s_wait_loadcnt_dscnt), (Counter::Store, Opcode::s_wait_storecnt_dscnt)]
        {
            if let (Some(count), Some(shared)) = (needed[counter as usize], needed[Counter::Shared as usize]) {
                insert(both, u16::from_le_bytes([shared, count]));
                (needed[counter as usize], needed[Counter::Shared as usize]) = (None, None);
            }
        }
        Counter::WAITS
            .into_iter()
            .zip(needed)
            .for_each(|(opcode, count)| count.into_iter().for_each(|count| insert(opcode, count.into())));
    }

    #[inline]
    fn issue(&mut self, line: &Line, counter: Counter) {
        self.busy |= 1 << counter as u8;
        let is_export = line.opcode().format() == Format::Export;
        let queue = queue(line);
        // Scalar loads finish in any order.
        for pending in self
            .pending
            .iter_mut()
            .filter(|pending| (pending.counter, pending.queue) == (counter, queue) && counter != Counter::Scalar)
        {
            pending.later = (pending.later + 1).min(counter.max() - 1);
        }
        let pending = |registers| Pending { registers, counter, queue, later: 0 };
        if is_export {
            self.pending.retain(|earlier| {
                earlier.queue != queue
                    || line.reads().all(|run| run != earlier.registers) && earlier.registers.0 != Reg::EXEC.0
            });
            self.pending.extend(line.reads().chain([(Reg::EXEC.0, Reg::EXEC.0 + 2)]).map(pending));
        } else {
            self.pending.extend(line.writes().map(pending));
        }
    }
}
