//! Sequences that the hardware does not interlock, and the rules of `s_clause`.
//!
//! Where Mesa and LLVM each take a different shortcut, both shortcuts are accepted.

use rdnac_isa::{Format, Instruction, Kind, Opcode, Operand, Reg, flag};

use crate::fault::Result;
use crate::program::Step;
use crate::{FaultKind, Hazard};

const DEALLOC_VGPRS: u16 = 3;
const VCC: u128 = 3 << Reg::VCC.0;

/// The fields of `s_wait_alu`, each of which waits when it is zero.
const SA_SDST: u16 = 0x0001;
const VA_VCC: u16 = 0x0002;
const VA_SDST: u16 = 0x0e00;

/// How many SALU instructions it takes for a SALU write to reach a SALU reader. A VALU reader needs one more.
const SALU_WRITE_DISTANCE: u64 = 10;

/// The registers that the SGPR hazard concerns, as a set.
fn tracked(regs: &[Reg]) -> u128 {
    regs.iter().filter(|&&reg| reg < Reg::NULL).fold(0, |set, reg| set | 1 << reg.0)
}

fn members(set: u128) -> impl Iterator<Item = Reg> {
    let low = super::registers::lanes(set as u64);
    low.chain(super::registers::lanes((set >> 64) as u64).map(|bit| bit + 64)).map(|bit| Reg(bit as u16))
}

/// An SGPR pair that a VALU has read stays marked, and a later write to it must be waited for.
struct Rewrites {
    marked: u128,
    by_valu: u128,
    by_salu: u128,
    salu_count: u64,
    written_at: [u64; 128],
}

impl Rewrites {
    fn issue(&mut self, step: &Step) -> std::result::Result<(), Hazard> {
        let opcode = step.instruction.opcode;
        let (reads, writes, is_valu) = (tracked(&step.reads), tracked(&step.writes), opcode.is_valu());
        if opcode.format() == Format::Smem || opcode.is_vmem() {
            (self.by_valu, self.by_salu) = (0, 0);
            return Ok(());
        }
        if opcode == Opcode::s_wait_alu {
            let waits = |field: u16, regs: u128| if step.instruction.mods.imm & field == 0 { regs } else { 0 };
            self.by_salu &= !waits(SA_SDST, u128::MAX);
            self.by_valu &= !(waits(VA_VCC, VCC) | waits(VA_SDST, !VCC));
        }
        let distance = SALU_WRITE_DISTANCE + u64::from(is_valu);
        if let Some(reg) =
            members(reads & self.by_salu).find(|reg| self.salu_count - self.written_at[reg.index()] < distance)
        {
            return Err(Hazard::ScalarRewrite(reg));
        }
        if is_valu {
            if let Some(reg) = members(reads & self.by_valu).next() {
                return Err(Hazard::VectorRewrite(reg));
            }
            const EVEN: u128 = u128::MAX / 3;
            self.marked |= reads | (reads & EVEN) << 1 | (reads >> 1) & EVEN;
            self.by_valu |= writes & self.marked;
            // A VALU with a scalar result waits for all SALU writes.
            if opcode.writes_exec() || step.instruction.defs.iter().any(|def| !def.is_none() && !def.is_vgpr()) {
                self.by_salu = 0;
            }
        } else {
            // The hardware holds a SALU back until the VALU writes to VCC, or to the other SGPRs, have landed.
            for file in [VCC, !VCC].into_iter().filter(|file| (reads | writes) & file != 0) {
                self.by_valu &= !file;
            }
            // A branch on SCC or VCC waits for all SALU writes.
            if opcode.is_branch() && (opcode.reads_scc() || reads != 0) {
                self.by_salu = 0;
            }
            self.salu_count += u64::from(opcode.is_salu());
            self.by_salu |= writes & self.marked;
            members(writes).for_each(|reg| self.written_at[reg.index()] = self.salu_count);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ClauseType {
    Valu,
    Smem,
    Lds,
    /// With its `LOAD`, `STORE` or `ATOMIC` flag.
    Vmem(u64),
}

impl ClauseType {
    fn of(opcode: Opcode) -> Option<ClauseType> {
        match opcode.format() {
            Format::Smem => Some(ClauseType::Smem),
            Format::Ds => Some(ClauseType::Lds),
            _ if opcode.is_vmem() => {
                Some(ClauseType::Vmem(opcode.info().flags & (flag::LOAD | flag::STORE | flag::ATOMIC)))
            }
            _ => opcode.is_valu().then_some(ClauseType::Valu),
        }
    }
}

#[derive(Default)]
struct Clause {
    remaining: u16,
    kind: Option<ClauseType>,
}

impl Clause {
    fn issue(&mut self, instruction: &Instruction) -> Result {
        let Instruction { opcode, mods, .. } = *instruction;
        if self.remaining > 0 {
            self.remaining -= 1;
            let is_filler =
                matches!(opcode, Opcode::s_nop | Opcode::s_delay_alu) || opcode.name().starts_with("s_wait_");
            match (self.kind, ClauseType::of(opcode)) {
                (None, None) => return Err(FaultKind::Clause("its first instruction must give it a type")),
                (None, first) => self.kind = first,
                (kind, own) if own == kind || is_filler => {}
                _ => return Err(FaultKind::Clause("it holds instructions of different types")),
            }
        } else if opcode == Opcode::s_clause {
            if !(1..63).contains(&(mods.imm & 0xff)) {
                return Err(FaultKind::Clause("it must hold 2 to 63 instructions"));
            }
            *self = Clause { remaining: (mods.imm & 0xff) + 1, kind: None };
        }
        Ok(())
    }
}

pub(crate) struct Hazards {
    rewrites: Rewrites,
    clause: Clause,
    /// The last instruction and its immediate.
    previous: Option<(Opcode, u16)>,
    /// The last VALU instruction and its result.
    previous_valu: Option<(Opcode, Operand)>,
}

impl Hazards {
    pub fn new() -> Hazards {
        let rewrites = Rewrites { marked: 0, by_valu: 0, by_salu: 0, salu_count: 0, written_at: [0; 128] };
        Hazards { rewrites, clause: Clause::default(), previous: None, previous_valu: None }
    }

    #[inline]
    pub fn issue(&mut self, step: &Step, has_scratch_store: bool) -> Result {
        let instruction = &step.instruction;
        self.clause.issue(instruction)?;
        self.rewrites.issue(step)?;
        if instruction.opcode.is_valu() {
            self.check_valu(instruction)?;
        }
        let own = (instruction.opcode, instruction.mods.imm);
        match (self.previous.replace(own), own) {
            (Some((Opcode::s_sendmsg, DEALLOC_VGPRS)), (opcode, _)) if opcode != Opcode::s_endpgm => {
                Err(Hazard::Dealloc)
            }
            (Some((Opcode::s_nop, _)), (Opcode::s_sendmsg, DEALLOC_VGPRS)) if !has_scratch_store => Ok(()),
            (_, (Opcode::s_sendmsg, DEALLOC_VGPRS)) => Err(Hazard::Dealloc),
            (Some((Opcode::s_setprio | Opcode::s_sethalt, _)), (Opcode::s_getreg_b32, _)) => {
                Err(Hazard::GetregAfterSet)
            }
            _ => Ok(()),
        }?;
        Ok(())
    }

    fn check_valu(&mut self, instruction: &Instruction) -> std::result::Result<(), Hazard> {
        let Instruction { opcode, defs, srcs, .. } = instruction;
        if let Some((previous, result)) = self.previous_valu.replace((*opcode, defs[0])) {
            if previous.writes_exec() && opcode.info().has(flag::PERMLANE) {
                return Err(Hazard::PermlaneAfterCmpx);
            }
            if previous.is_wmma() && opcode.is_wmma() && srcs[..2].iter().any(|factor| factor.overlaps(result)) {
                return Err(Hazard::WmmaChain);
            }
        }
        Ok(())
    }
}

/// Each pass of a wave64 VALU writes its half of a lane mask, but both passes read a scalar that is data.
pub(crate) fn check_second_half(instruction: &Instruction) -> Result {
    for (kind, def) in instruction.opcode.info().defs.iter().zip(&instruction.defs) {
        if let (Kind::Mask, &Operand::Reg(low, 2)) = (kind, def) {
            let is_read = |i: usize| {
                instruction.source_kind(i) != Kind::Mask && instruction.srcs[i].overlaps(Operand::Reg(low, 1))
            };
            if low != Reg::NULL && (0..3).any(is_read) {
                return Err(Hazard::SecondHalf(low).into());
            }
        }
    }
    Ok(())
}
