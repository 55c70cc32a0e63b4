//! Branches, waits, barriers and hardware registers.

use rdnac_isa::{Instruction, Opcode, Operand, Reg};

use super::registers::Value;
use super::{Flow, Machine, Pause, Wave};
use crate::fault::Result;
use crate::float::Mode;
use crate::memory::mask;
use crate::{FaultKind, Use};

// The hardware registers of `s_getreg` and `s_setreg`.
const MODE: u16 = 1;
const CYCLES_LO: u16 = 29;
const CYCLES_HI: u16 = 30;

const GET_REALTIME: u16 = 131;
const WORKGROUP_BARRIER: u32 = u32::MAX;
const ADDRESS_BITS: u32 = 48;

impl Wave {
    pub(super) fn control(&mut self, instruction: &Instruction, machine: &Machine) -> Result<Flow> {
        use Opcode::*;
        let Instruction { opcode, defs: [def, _], srcs: [source, ..], mods, .. } = *instruction;
        let source = self.registers.scalar(source);
        if opcode.is_branch() {
            let target = (self.pc + 1).wrapping_add_signed((mods.imm as i16).into());
            return Ok(if self.takes_branch(opcode, source)? { Flow::Jump(target) } else { Flow::Next });
        }
        // The clocks count instructions.
        let clock = Value::known(machine.counts.instructions);
        let (register, position, width) = (mods.imm & 63, u32::from(mods.imm >> 6 & 31), u32::from(mods.imm >> 11) + 1);
        match opcode {
            s_endpgm => {
                self.stage.as_ref().map_or(Ok(()), |stage| stage.check_end())?;
                return Ok(Flow::Pause(Pause::End));
            }
            s_barrier_signal if source.bits == WORKGROUP_BARRIER.into() => return Ok(Flow::Pause(Pause::Signal)),
            s_barrier_wait if mods.imm == WORKGROUP_BARRIER as u16 => return Ok(Flow::Pause(Pause::Wait)),
            s_getpc_b64 | s_setpc_b64 | s_swappc_b64 => {
                self.registers
                    .set_scalar(def, Value::known(machine.program.address_of(self.pc + 1) & mask(ADDRESS_BITS)));
                if opcode != s_getpc_b64 {
                    let offset = self.require(source, Use::Branch)?.wrapping_sub(machine.program.address);
                    return Ok(Flow::Jump((offset & mask(ADDRESS_BITS)) as usize / 4));
                }
            }
            s_round_mode => self.mode = Mode(self.mode.0 & 0xf0 | mods.imm as u8 & 15),
            s_denorm_mode => self.mode = Mode(self.mode.0 & 15 | (mods.imm as u8) << 4),
            s_setreg_b32 if register == MODE && position + width <= 8 => {
                self.mode = Mode(Value::known(self.mode.0).with_field(position, width, source).bits as u8);
            }
            s_getreg_b32 if matches!(register, MODE | CYCLES_LO | CYCLES_HI) => {
                let whole = if register == MODE {
                    Value::known(self.mode.0)
                } else {
                    clock.field(32 * u32::from(register - CYCLES_LO), 32)
                };
                self.registers.set_scalar(def, whole.field(position, width));
            }
            s_sendmsg_rtn_b64 if mods.imm == GET_REALTIME => self.registers.set_scalar(def, clock),
            s_sendmsg if mods.imm == 3 => {}
            // The waves of earlier primitives have always ended.
            s_wait_event => {}
            s_nop | s_sleep | s_setprio | s_clause | s_delay_alu | v_nop => {}
            s_dcache_inv | s_icache_inv | global_inv | global_wb | global_wbinv => {}
            s_code_end => {
                let address = machine.program.address_of(self.pc);
                return Err(FaultKind::WildAddress { address, place: "past the end of the code".to_owned() });
            }
            _ if self.waits.wait(opcode, mods.imm)? => {}
            _ => return Err(FaultKind::Unimplemented("this instruction")),
        }
        Ok(Flow::Next)
    }

    fn takes_branch(&self, opcode: Opcode, vcc: Value) -> Result<bool> {
        use Opcode::*;
        let tested = match opcode {
            s_cbranch_scc0 | s_cbranch_scc1 => self.registers.sgpr(Reg::SCC),
            s_cbranch_vccz | s_cbranch_vccnz => vcc,
            s_cbranch_execz | s_cbranch_execnz => self.exec_value(),
            _ => return Ok(true),
        };
        let is_nonzero = self.require(tested.is_nonzero(), Use::Branch)? != 0;
        Ok(is_nonzero == matches!(opcode, s_cbranch_scc1 | s_cbranch_vccnz | s_cbranch_execnz))
    }

    /// The plain move that a `movrel` is, given M0.
    pub(super) fn resolve_relative_move(&self, instruction: &Instruction) -> Result<Instruction> {
        use Opcode::*;
        let index = self.require(self.registers.sgpr(Reg::M0), Use::Address)?;
        let offset = |operand: &mut Operand| -> Result {
            if let Operand::Reg(reg, dwords) = operand {
                let end = if reg.is_vgpr() { Reg::vgpr(256) } else { Reg::VCC };
                if u64::from(reg.0) + index + u64::from(*dwords) > end.0.into() {
                    return Err(FaultKind::RegisterBounds(end));
                }
                reg.0 += index as u16;
            }
            Ok(())
        };
        let mut plain = *instruction;
        if !matches!(plain.opcode, s_movreld_b32 | s_movreld_b64 | v_movreld_b32) {
            offset(&mut plain.srcs[0])?;
        }
        if !matches!(plain.opcode, s_movrels_b32 | s_movrels_b64 | v_movrels_b32) {
            offset(&mut plain.defs[0])?;
        }
        plain.opcode = match plain.opcode {
            s_movrels_b32 | s_movreld_b32 => s_mov_b32,
            s_movrels_b64 | s_movreld_b64 => s_mov_b64,
            _ => v_mov_b32,
        };
        Ok(plain)
    }
}
