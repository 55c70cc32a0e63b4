//! What the scheduler knows of one instruction.

use super::NEVER;
use crate::mir::{Inst, Operand, Program, Role};
use rdnac_isa::{Class, Format};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Load {
    #[default]
    None,
    Scalar,
    Vector,
    Shared,
    Parameter,
}

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub load: Load,
    pub issue_cycles: u8,
    pub can_pair: bool,
    pub is_export: bool,
    pub is_done: bool,
    pub latency: u16,
    /// The rank of the first load that this is or leads to.
    pub feeds_load: u32,
    /// That load's index.
    pub load_index: u32,
    /// Its class and tie-break while that load is near, and otherwise. Lower goes first.
    pub priorities: [u32; 2],
    /// The longest path from here to the block's end, in cycles.
    pub height: u32,
    pub ready_at: u32,
    /// How many vector loads must return, one after another, before it can run.
    pub round: u32,
    /// Its part of the scheduler's list of reads, and how many registers of each bank it writes.
    pub reads: (u32, u32),
    pub writes: [u8; 2],
    /// Words that nothing reads are free again at once.
    pub unread: [u8; 2],
}

impl Node {
    pub fn new(inst: &Inst, program: &Program) -> Node {
        let cost = inst.opcode.cost();
        let has_result = inst.def != Operand::None;
        let (load, latency) = match cost.class {
            Class::Smem if matches!(inst.srcs(), [Operand::Temps(_, 4), Operand::Temps(..)]) => (Load::Scalar, 200),
            Class::Smem => (Load::Scalar, 30),
            Class::Vmem if has_result => (Load::Vector, 320),
            Class::Lds if inst.opcode.format() == Format::Dsdir => (Load::Parameter, 13),
            Class::Lds if has_result => (Load::Shared, 20),
            _ => (Load::None, cost.latency.into()),
        };
        let is_vector = !matches!(cost.class, Class::Salu | Class::SaluFloat | Class::Smem | Class::Free);
        let passes = 1 + u8::from(program.has_two_halves && is_vector && !cost.single_pass);
        // Most copies between registers vanish.
        let is_free = inst.role == Role::Placeholder
            || (inst.role == Role::Copy
                && program.is_vector(inst.def) == program.is_vector(inst.srcs()[0])
                && matches!(inst.srcs()[0], Operand::Temps(..)));
        let can_pair = program.wave_size == 32 && !is_free && crate::machine::could_pair(inst, program);
        let (issue_cycles, latency) = if is_free { (0, 0) } else { (passes, latency + u16::from(passes) - 1) };
        Node {
            load,
            issue_cycles,
            can_pair,
            is_export: cost.class == Class::Export,
            feeds_load: NEVER,
            latency,
            ..Node::default()
        }
    }
}
