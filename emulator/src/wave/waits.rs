//! The wait counters. Memory operations take effect at once, but their results may not be touched until a wait.

use rdnac_isa::{Format, Instruction, Opcode, Reg, flag};

use crate::FaultKind;
use crate::fault::Result;
use crate::program::{Action, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Sample,
    Ds,
    Km,
    Store,
    /// Exports and parameter loads.
    Export,
}

/// The counters that guard registers.
const GUARDS: [Counter; 4] = [Counter::Load, Counter::Sample, Counter::Ds, Counter::Km];
/// The hardware stalls rather than let an ordered counter pass this.
const MAX_OUTSTANDING: u64 = 63;
/// The field of `s_wait_alu` that counts memory instructions which have not yet read their sources.
pub(super) const VM_VSRC: u16 = 0x001c;

impl Counter {
    fn of(instruction: &Instruction) -> Option<Counter> {
        Some(match instruction.opcode.format() {
            Format::Smem => Counter::Km,
            Format::Ds => Counter::Ds,
            Format::Sample => Counter::Sample,
            _ if matches!(instruction.opcode, Opcode::s_sendmsg | Opcode::s_sendmsg_rtn_b64) => Counter::Km,
            _ if !instruction.opcode.is_vmem() => return None,
            _ if instruction.defs[0].is_none() && instruction.opcode != Opcode::global_inv => Counter::Store,
            _ => Counter::Load,
        })
    }
}

/// The loads that are on their way to one register.
#[derive(Clone, Copy, Default)]
struct Incoming {
    /// For each guard, the number of the last operation that writes the register.
    operations: [u64; 4],
    /// The lanes that they write, in the low and in the high half.
    lanes: [u64; 2],
}

pub(crate) struct Waits {
    issued: [u64; 5],
    finished: [u64; 5],
    incoming: Vec<Incoming>,
    last_scratch_store: u64,
    last_memory_store: u64,
    /// The last DS instruction that is known to have read its sources.
    last_ds_sent: u64,
}

impl Waits {
    pub fn new(vgprs: u32) -> Waits {
        let incoming = vec![Incoming::default(); 256 + vgprs as usize];
        Waits {
            issued: [0; 5],
            finished: [0; 5],
            incoming,
            last_scratch_store: 0,
            last_memory_store: 0,
            last_ds_sent: 0,
        }
    }

    /// How many operations have been issued on a counter, which is also the number of the last.
    pub fn issued(&self, counter: Counter) -> u64 {
        self.issued[counter as usize]
    }

    fn finished(&self, counter: Counter) -> u64 {
        self.finished[counter as usize]
    }

    /// The last DS instruction that another wave's later ones cannot overtake. LDS serves one CU in order, so it is
    /// enough that the instruction has been sent.
    pub fn last_ds_released(&self) -> u64 {
        self.finished(Counter::Ds).max(self.last_ds_sent)
    }

    pub fn has_scratch_store(&self) -> bool {
        self.last_scratch_store > self.finished(Counter::Store)
    }

    pub fn has_memory_store(&self) -> bool {
        self.last_memory_store > self.finished(Counter::Store)
    }

    fn pending(&self, reg: Reg) -> impl Iterator<Item = Counter> {
        let operations = &self.incoming[usize::from(reg.0)].operations;
        GUARDS.into_iter().filter(|&counter| operations[counter as usize] > self.finished(counter))
    }

    /// Checks an instruction's registers, and counts it if it is a memory operation.
    #[inline]
    pub fn issue(&mut self, step: &Step, exec: u64) -> Result {
        let missing = |reg, counter: Option<Counter>| {
            counter.map_or(Ok(()), |counter| Err(FaultKind::MissingWait { reg, counter }))
        };
        step.reads.iter().try_for_each(|&reg| missing(reg, self.pending(reg).next()))?;
        let Some(own) = Counter::of(&step.instruction) else {
            return step.writes.iter().try_for_each(|&reg| missing(reg, self.pending(reg).next()));
        };
        self.issued[own as usize] += 1;
        let number = self.issued(own);
        let lanes = match &step.action {
            Action::Memory(access) => access.halves().map(|is_written| if is_written { exec } else { 0 }),
            _ => [exec; 2],
        };
        for &reg in &step.writes {
            let earlier =
                if self.pending(reg).next().is_some() { self.incoming[usize::from(reg.0)].lanes } else { [0; 2] };
            let collides = (earlier[0] & lanes[0]) | (earlier[1] & lanes[1]) != 0;
            // LDS results arrive in order. Those of VMEM need not, which is harmless only where they do not overlap.
            let may_overtake =
                |earlier: &Counter| *earlier != own || own == Counter::Km || own != Counter::Ds && collides;
            missing(reg, self.pending(reg).find(may_overtake))?;
            let incoming = &mut self.incoming[usize::from(reg.0)];
            incoming.operations[own as usize] = number;
            incoming.lanes = [earlier[0] | lanes[0], earlier[1] | lanes[1]];
        }
        if step.instruction.opcode.format() == Format::Scratch && step.instruction.opcode.info().has(flag::STORE) {
            self.last_scratch_store = number;
        } else if own == Counter::Store {
            self.last_memory_store = number;
        }
        self.wait_for(own, MAX_OUTSTANDING);
        Ok(())
    }

    fn wait_for(&mut self, counter: Counter, outstanding: u64) {
        // Scalar loads return in any order, so a count above zero says nothing of any one of them.
        if counter != Counter::Km || outstanding == 0 {
            self.finished[counter as usize] =
                self.finished(counter).max(self.issued(counter).saturating_sub(outstanding));
        }
    }

    /// Carries out an `s_wait_*`, and says whether the opcode was one.
    pub fn wait(&mut self, opcode: Opcode, imm: u16) -> Result<bool> {
        let (counter, count, ds_count) = match opcode {
            Opcode::s_wait_loadcnt => (Counter::Load, imm, None),
            Opcode::s_wait_storecnt => (Counter::Store, imm, None),
            Opcode::s_wait_samplecnt => (Counter::Sample, imm, None),
            Opcode::s_wait_dscnt => (Counter::Ds, imm, None),
            Opcode::s_wait_kmcnt => (Counter::Km, imm, None),
            Opcode::s_wait_loadcnt_dscnt => (Counter::Load, imm >> 8, Some(imm & 0xff)),
            Opcode::s_wait_storecnt_dscnt => (Counter::Store, imm >> 8, Some(imm & 0xff)),
            Opcode::s_wait_alu if imm & VM_VSRC == 0 => {
                self.last_ds_sent = self.issued(Counter::Ds);
                return Ok(true);
            }
            Opcode::s_wait_idle => {
                self.finished = self.issued;
                return Ok(true);
            }
            _ => return Ok(matches!(opcode, Opcode::s_wait_bvhcnt | Opcode::s_wait_expcnt | Opcode::s_wait_alu)),
        };
        let limit = if counter == Counter::Km { 31 } else { MAX_OUTSTANDING };
        if u64::from(count.max(ds_count.unwrap_or(0))) > limit {
            return Err(rdnac_isa::Error::Modifier("the count").into());
        }
        self.wait_for(counter, count.into());
        self.wait_for(Counter::Ds, ds_count.map_or(MAX_OUTSTANDING, u64::from));
        Ok(true)
    }
}
