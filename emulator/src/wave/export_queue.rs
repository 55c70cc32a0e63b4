//! The EXP counter, and the hazards of parameter loads. Exports read their registers late, and parameter loads
//! overtake other instructions.

use rdnac_isa::{Format, Instruction, Opcode, Reg};

use super::stage::{POSITION, PRIMITIVE};
use super::waits::VM_VSRC;
use crate::fault::Result;
use crate::program::Step;
use crate::{Counter, FaultKind, Hazard};

const MAX_OUTSTANDING: usize = 7;
/// The value of `va_vdst` that does not wait, since no more VALUs are ever in flight.
const MAX_VALUS: u64 = 15;

/// Only operations of one kind finish in order.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pixel,
    Position,
    Primitive,
    Load,
}

#[derive(Default)]
pub(crate) struct ExportQueue {
    outstanding: Vec<(Kind, Vec<Reg>)>,
    /// VALUs are numbered from 1.
    valus: u64,
    finished_valus: u64,
    last_transcendental: u64,
    /// For each VGPR, the last VALU that used it.
    last_use: Vec<u64>,
    /// The VGPRs of memory instructions that may not have read them yet.
    unread: Vec<Reg>,
}

impl ExportQueue {
    fn wait(&mut self, count: usize) {
        for i in (0..self.outstanding.len()).rev() {
            let kind = self.outstanding[i].0;
            if self.outstanding[i + 1..].iter().filter(|later| later.0 == kind).count() >= count {
                self.outstanding.remove(i);
            }
        }
    }

    pub fn issue(&mut self, step: &Step) -> Result {
        let Instruction { opcode, mods, .. } = &step.instruction;
        match (opcode, opcode.format()) {
            (Opcode::s_wait_idle, _) => self.wait(0),
            (Opcode::s_wait_expcnt, _) => self.wait(mods.imm.into()),
            (_, Format::Vinterp) => self.wait(mods.wait_exp.into()),
            _ => {}
        }
        let own = match (opcode.format(), mods.target) {
            (Format::Dsdir, _) => Some((Kind::Load, step.writes.clone())),
            (Format::Export, PRIMITIVE) => Some((Kind::Primitive, step.reads.clone())),
            (Format::Export, POSITION..PRIMITIVE) => Some((Kind::Position, step.reads.clone())),
            (Format::Export, _) => Some((Kind::Pixel, step.reads.clone())),
            _ => None,
        };
        for (kind, regs) in &self.outstanding {
            let is_busy = |reg: &&Reg| regs.contains(reg);
            let clash = match kind {
                Kind::Load if opcode.format() == Format::Dsdir => None,
                Kind::Load => step.reads.iter().chain(&step.writes).find(is_busy),
                _ if opcode.writes_exec() => Some(&Reg::EXEC),
                _ => step.writes.iter().find(|reg| is_busy(reg) || matches!(**reg, Reg::EXEC | Reg::EXEC_HI)),
            };
            if let Some(&reg) = clash {
                return Err(FaultKind::MissingWait { reg, counter: Counter::Export });
            }
        }
        if let Some(own) = own {
            self.outstanding.push(own);
            self.wait(MAX_OUTSTANDING);
        }
        Ok(self.check_overtaking(step)?)
    }

    fn check_overtaking(&mut self, step: &Step) -> std::result::Result<(), Hazard> {
        let Instruction { opcode, mods, .. } = &step.instruction;
        let vgprs = step.reads.iter().chain(&step.writes).filter(|reg| reg.is_vgpr());
        self.last_use.resize(256, 0);
        match opcode.format() {
            Format::Dsdir => {
                self.wait_for_valus(mods.wait_va_vdst.into());
                if mods.wait_vm_vsrc == 0 {
                    self.unread.clear();
                }
                for &reg in vgprs {
                    if self.last_use[reg.index()] > self.finished_valus.max(self.valus.saturating_sub(MAX_VALUS)) {
                        return Err(Hazard::LoadOvertakesValu(reg));
                    } else if self.unread.contains(&reg) {
                        return Err(Hazard::LoadOvertakesMemory(reg));
                    }
                }
            }
            _ if opcode.is_valu() => {
                self.valus += 1;
                vgprs.for_each(|reg| self.last_use[reg.index()] = self.valus);
                self.last_transcendental =
                    if opcode.is_transcendental() { self.valus } else { self.last_transcendental };
                self.unread.clear();
            }
            // These wait for every VALU before them.
            Format::Export => (self.finished_valus, self.unread) = (self.valus, Vec::new()),
            format if opcode.is_vmem() || format == Format::Ds => {
                self.finished_valus = self.valus;
                self.unread.extend(step.reads.iter().filter(|reg| reg.is_vgpr()));
            }
            _ => {
                use Opcode::*;
                if *opcode == s_wait_alu {
                    self.wait_for_valus((mods.imm >> 12).into());
                }
                let has_been_read = match opcode {
                    s_wait_alu => mods.imm & VM_VSRC == 0,
                    s_wait_loadcnt | s_wait_storecnt | s_wait_samplecnt | s_wait_dscnt => mods.imm == 0,
                    s_wait_loadcnt_dscnt | s_wait_storecnt_dscnt => mods.imm & 0xff == 0 || mods.imm >> 8 == 0,
                    _ => *opcode == s_wait_idle,
                };
                if has_been_read {
                    self.unread.clear();
                }
            }
        }
        Ok(())
    }

    fn wait_for_valus(&mut self, outstanding: u64) {
        let last = self.valus.saturating_sub(outstanding);
        // A transcendental finishes out of order, so a count above zero says nothing of those up to it.
        let is_ordered = self.last_transcendental <= self.finished_valus.max(self.valus.saturating_sub(MAX_VALUS));
        if outstanding == 0 || is_ordered {
            self.finished_valus = self.finished_valus.max(last);
        } else {
            let after = self.last_transcendental + 1..=last;
            self.last_use.iter_mut().filter(|used| after.contains(used)).for_each(|used| *used = 0);
        }
    }
}
