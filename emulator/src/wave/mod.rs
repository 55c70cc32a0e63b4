//! One wave: its state, and the loop that runs it. How it is launched is up to the caller.

mod control;
mod export_queue;
pub(crate) mod hazards;
pub(crate) mod registers;
pub(crate) mod stage;
pub(crate) mod waits;

use rdnac_isa::{Opcode, Operand, Reg};

use self::export_queue::ExportQueue;
use self::hazards::Hazards;
use self::registers::{Registers, Value};
use self::stage::Stage;
use self::waits::Waits;
use crate::access::local::{Lds, Shadowed};
use crate::fault::Result;
use crate::float::Mode;
use crate::memory::mask;
use crate::program::{Action, Program, Step};
use crate::{Counts, FaultKind, Memory, Use};

/// Instructions that a wave runs before the others get a turn, so that one may spin on what another stores.
const TIME_SLICE: u32 = 1 << 14;

/// What the waves of a workgroup share.
pub(crate) struct Machine<'a> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub lds: &'a mut Lds,
    pub ring: &'a mut Shadowed,
    pub counts: &'a mut Counts,
    pub step_budget: u64,
}

/// Why a wave stopped. Except after `Yield`, `pc` is still at the one-word instruction that stopped it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pause {
    Signal,
    Wait,
    End,
    Yield,
}

/// Where a wave goes after an instruction.
enum Flow {
    Next,
    Jump(usize),
    Pause(Pause),
}

pub(crate) struct Wave {
    /// Its place in the workgroup.
    pub index: u32,
    pub size: u32,
    /// In words from the entry.
    pub pc: usize,
    pub mode: Mode,
    pub registers: Registers,
    pub waits: Waits,
    hazards: Hazards,
    /// Each lane's bytes, one lane after another.
    pub scratch: Shadowed,
    pub scratch_bytes: u32,
    pub allow_undefined: bool,
    /// `None` in a compute shader.
    pub stage: Option<Box<Stage>>,
    export_queue: ExportQueue,
}

impl Wave {
    /// A wave in which only EXEC is defined, with the first `lanes` lanes active.
    pub fn new(index: u32, size: u32, lanes: u32, vgprs: u32, scratch_bytes: u32, mode: Mode) -> Wave {
        let mut registers = Registers::new(vgprs);
        registers.set_scalar(Operand::Reg(Reg::EXEC, 2), Value::known(mask(lanes)));
        let scratch = Shadowed::new((scratch_bytes * size) as usize, true);
        let (waits, hazards) = (Waits::new(vgprs), Hazards::new());
        Wave {
            index,
            size,
            pc: 0,
            mode,
            registers,
            waits,
            hazards,
            scratch,
            scratch_bytes,
            allow_undefined: false,
            stage: None,
            export_queue: ExportQueue::default(),
        }
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.exec_value().bits
    }

    #[inline]
    fn exec_value(&self) -> Value {
        self.registers.scalar(Operand::Reg(Reg::EXEC, (self.size / 32) as u8))
    }

    /// The bits of a value that is put to a use where it has to be defined.
    #[inline]
    pub fn require(&self, value: Value, purpose: Use) -> Result<u64> {
        if value.undefined == 0 || self.allow_undefined { Ok(value.bits) } else { Err(FaultKind::Undefined(purpose)) }
    }

    /// The dwords of a descriptor.
    pub fn descriptor<const N: usize>(&self, operand: Operand) -> Result<[u32; N]> {
        let mut words = [0; N];
        for (word, reg) in words.iter_mut().zip(operand.regs()) {
            *word = self.require(self.registers.sgpr(reg), Use::Address)? as u32;
        }
        Ok(words)
    }

    pub fn run(&mut self, machine: &mut Machine) -> Result<Pause> {
        for _ in 0..TIME_SLICE {
            if machine.counts.instructions == machine.step_budget {
                return Err(FaultKind::StepBudget);
            }
            machine.counts.instructions += 1;
            let step = machine.program.step(self.pc)?;
            match self.execute(step, machine)? {
                Flow::Next => self.pc += step.words,
                Flow::Jump(target) => self.pc = target,
                Flow::Pause(pause) => return Ok(pause),
            }
        }
        Ok(Pause::Yield)
    }

    fn execute(&mut self, step: &Step, machine: &mut Machine) -> Result<Flow> {
        let instruction = &step.instruction;
        if let Action::RelativeMove = step.action {
            let plain = Step::new(self.resolve_relative_move(instruction)?, step.words, machine.program.limits)?;
            return self.execute(&plain, machine);
        }
        let exec = self.exec();
        self.hazards.issue(step, self.waits.has_scratch_store())?;
        self.waits.issue(step, exec)?;
        if self.stage.is_some() {
            self.export_queue.issue(step)?;
        }
        // A vertex wave starts with EXEC undefined, which only scalar instructions can bear.
        let is_scalar = instruction.opcode.is_salu() || matches!(step.action, Action::Control | Action::ScalarLoad(_));
        let ignores_exec = matches!(instruction.opcode, Opcode::v_readlane_b32 | Opcode::v_writelane_b32);
        if !is_scalar && !ignores_exec {
            self.require(self.exec_value(), Use::Exec)?;
        }
        if instruction.opcode.is_valu() {
            machine.counts.lane_operations += u64::from(exec.count_ones());
        }
        match &step.action {
            Action::Control | Action::RelativeMove => return self.control(instruction, machine),
            Action::Alu(plan) => self.compute(plan),
            Action::SingleLane => self.single_lane(instruction),
            Action::Matrix => self.multiply_matrices(instruction),
            Action::ScalarLoad(access) => self.scalar_load(instruction, access, machine.memory),
            Action::Memory(access) => self.access(instruction, access, machine),
            Action::Permute => self.permute(instruction),
            Action::Image => self.image(instruction, machine.memory),
            Action::ParameterLoad => self.load_parameter(instruction),
            Action::Export => self.export(instruction),
        }?;
        match self.stage {
            None => _ = self.require(self.exec_value(), Use::Exec)?,
            Some(_) => self.follow_helpers(step, exec)?,
        }
        Ok(Flow::Next)
    }
}
