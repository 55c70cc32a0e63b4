//! The code, with each instruction decoded, checked and planned when it is first reached.

use std::cell::OnceCell;

use rdnac_isa::{Format, Instruction, Opcode, Reg, decode, flag};

use crate::access::Access;
use crate::alu::plan::Plan;
use crate::fault::Result;
use crate::memory::little_endian;
use crate::wave::hazards::check_second_half;
use crate::{FaultKind, Memory};

/// What the binary declares.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub wave_size: u32,
    pub vgprs: u32,
    pub sgprs: u32,
    pub allow_llvm_overlaps: bool,
}

/// The part of the emulator that carries an instruction out.
pub(crate) enum Action {
    Control,
    /// `*_movrel*`, whose registers depend on M0.
    RelativeMove,
    Alu(Plan),
    SingleLane,
    Matrix,
    ScalarLoad(Access),
    Memory(Access),
    Permute,
    Image,
    ParameterLoad,
    Export,
}

pub(crate) struct Step {
    pub instruction: Instruction,
    pub words: usize,
    pub action: Action,
    pub reads: Vec<Reg>,
    pub writes: Vec<Reg>,
}

impl Step {
    pub fn new(instruction: Instruction, words: usize, limits: Limits) -> Result<Step> {
        match instruction.check() {
            Ok(()) | Err(rdnac_isa::Error::DualDependence) if limits.allow_llvm_overlaps => {}
            checked => {
                checked?;
                check_second_half(&instruction)?;
            }
        }
        let is_storage = |reg: &Reg| reg.is_vgpr() || reg.0 < 128 && *reg != Reg::NULL;
        let reads: Vec<Reg> = instruction.srcs.iter().flat_map(|source| source.regs()).filter(is_storage).collect();
        let writes: Vec<Reg> = instruction.defs.iter().flat_map(|def| def.regs()).filter(is_storage).collect();
        let is_undeclared = |reg: &&Reg| match reg.is_vgpr() {
            true => reg.index() as u32 >= limits.vgprs,
            false => **reg < Reg::VCC && reg.index() as u32 >= limits.sgprs,
        };
        // Only a trap handler can write the trap temporaries.
        let trap_write = writes.iter().find(|reg| (Reg::ttmp(0)..Reg::NULL).contains(reg));
        if let Some(&reg) = reads.iter().chain(&writes).find(is_undeclared).or(trap_write) {
            return Err(FaultKind::RegisterBounds(reg));
        }
        Ok(Step { action: Step::action(&instruction, limits.wave_size)?, instruction, words, reads, writes })
    }

    fn action(instruction: &Instruction, wave_size: u32) -> Result<Action> {
        use Opcode::*;
        let opcode = instruction.opcode;
        Ok(match (opcode, opcode.format()) {
            (ds_direct_load, _) => return Err(FaultKind::Unimplemented("this instruction")),
            (ds_param_load, _) => Action::ParameterLoad,
            (_, Format::Export) => Action::Export,
            (s_getpc_b64 | s_setpc_b64 | s_swappc_b64 | s_getreg_b32 | s_setreg_b32 | s_sendmsg_rtn_b64, _)
            | (s_barrier_signal | s_dcache_inv | global_inv | global_wb | global_wbinv | v_nop, _)
            | (_, Format::Sopp) => Action::Control,
            _ if opcode.name().contains("movrel") => Action::RelativeMove,
            (v_readlane_b32 | v_readfirstlane_b32 | v_writelane_b32, _) => Action::SingleLane,
            (ds_swizzle_b32 | ds_permute_b32 | ds_bpermute_b32 | ds_bpermute_fi_b32, _) => Action::Permute,
            _ if opcode.is_wmma() => Action::Matrix,
            (_, Format::Smem) => Action::ScalarLoad(Access::of(opcode)?),
            (_, Format::Image | Format::Sample) => Action::Image,
            _ if opcode.info().has(flag::LOAD | flag::STORE | flag::ATOMIC) => Action::Memory(Access::of(opcode)?),
            _ => Action::Alu(Plan::new(instruction, wave_size)?),
        })
    }
}

pub(crate) struct Program {
    pub address: u64,
    pub limits: Limits,
    words: Vec<u32>,
    steps: Vec<OnceCell<Box<Step>>>,
}

impl Program {
    pub fn new(memory: &Memory, address: u64, limits: Limits) -> Result<Program> {
        let words: Vec<u32> =
            memory.rest_of_region(address)?.chunks_exact(4).map(|word| little_endian(word) as u32).collect();
        Ok(Program { address, limits, steps: words.iter().map(|_| OnceCell::new()).collect(), words })
    }

    /// The instruction `pc` words after the entry.
    #[inline]
    pub fn step(&self, pc: usize) -> Result<&Step> {
        let Some(slot) = self.steps.get(pc) else {
            return Err(FaultKind::WildAddress { address: self.address_of(pc), place: "outside the code".to_owned() });
        };
        if let Some(step) = slot.get() {
            return Ok(step);
        }
        let (instruction, words) = decode(&self.words[pc..], self.limits.wave_size)?;
        let step = Step::new(instruction, words, self.limits)?;
        Ok(slot.get_or_init(|| Box::new(step)))
    }

    pub fn address_of(&self, pc: usize) -> u64 {
        self.address.wrapping_add((pc as u64).wrapping_mul(4))
    }

    pub fn text(&self, pc: usize) -> String {
        let decoded = self.words.get(pc..).and_then(|words| decode(words, self.limits.wave_size).ok());
        decoded.map_or(String::new(), |(instruction, _)| instruction.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_these_opcodes_lack_a_meaning() {
        let lacks = |opcode: &Opcode| Step::action(&Instruction::new(*opcode, &[], &[]), 64).is_err();
        let missing: Vec<Opcode> = Opcode::ALL.iter().copied().filter(lacks).collect();
        assert_eq!(missing, [Opcode::s_barrier_signal_isfirst, Opcode::v_cvt_pk_u8_f32, Opcode::ds_direct_load]);
    }
}
