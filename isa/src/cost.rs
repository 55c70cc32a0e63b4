//! The in-order timing model behind Mesa's Latency and Inverse Throughput statistics.

use crate::{Instruction, Opcode, Operand};

/// Opcodes that take the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Valu,
    /// 64-bit shifts, integer comparisons and multiply-adds.
    Valu64,
    /// 32-bit integer multiplies.
    ValuQuarter,
    Transcendental,
    ScalarTranscendental,
    Double,
    DoubleTranscendental,
    Wmma,
    WmmaInteger,
    Salu,
    SaluFloat,
    Smem,
    Branch,
    Lds,
    Export,
    Vmem,
    /// Waits and barriers.
    Free,
}

/// A resource that an instruction holds while it issues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Valu,
    Complex,
    Scalar,
    Branch,
    Lds,
    Export,
    Vmem,
}

impl Unit {
    pub const COUNT: usize = Unit::Vmem as usize + 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    pub class: Class,
    /// Cycles until the result is ready. Memory time is not included: the wait counters charge it.
    pub latency: u8,
    /// The units held, each for that many cycles.
    pub units: &'static [(Unit, u8)],
    /// Whether a vector opcode can issue once in wave64; see [`Instruction::is_single_pass`].
    pub single_pass: bool,
}

impl Cost {
    pub(crate) const fn new(class: Class, single_pass: bool) -> Cost {
        let (latency, units): (u8, &[(Unit, u8)]) = match class {
            Class::Valu => (5, &[(Unit::Valu, 1)]),
            Class::Valu64 => (6, &[(Unit::Valu, 2), (Unit::Complex, 2)]),
            Class::ValuQuarter => (8, &[(Unit::Valu, 4), (Unit::Complex, 4)]),
            Class::Transcendental => (10, &[(Unit::Valu, 1), (Unit::Complex, 4)]),
            Class::ScalarTranscendental => (7, &[(Unit::Valu, 1), (Unit::Complex, 1)]),
            Class::Double => (22, &[(Unit::Valu, 16), (Unit::Complex, 16)]),
            Class::DoubleTranscendental => (24, &[(Unit::Valu, 16), (Unit::Complex, 16)]),
            Class::Wmma => (20, &[(Unit::Valu, 16)]),
            Class::WmmaInteger => (12, &[(Unit::Valu, 8)]),
            Class::Salu => (2, &[(Unit::Scalar, 1)]),
            Class::SaluFloat => (4, &[(Unit::Scalar, 1)]),
            Class::Smem => (0, &[(Unit::Scalar, 1)]),
            Class::Branch => (0, &[(Unit::Branch, 3)]),
            Class::Lds => (0, &[(Unit::Lds, 1)]),
            Class::Export => (0, &[(Unit::Export, 1)]),
            Class::Vmem => (0, &[(Unit::Vmem, 1)]),
            Class::Free => (0, &[]),
        };
        Cost { class, latency, units, single_pass }
    }
}

impl Instruction {
    /// Whether this vector instruction issues once in wave64, given its operands and modifiers.
    pub fn is_single_pass(&self) -> bool {
        let half_result = match self.opcode {
            _ if self.mods.dpp.is_some() => return false,
            Opcode::v_fma_mix_f32 => false,
            Opcode::v_fma_mixlo_f16 | Opcode::v_fma_mixhi_f16 => true,
            opcode => return opcode.cost().single_pass,
        };
        let [a, b, c, ..] = self.srcs;
        let three_vgprs = [a, b, c].into_iter().all(Operand::is_vgpr) && a != b && a != c && b != c;
        (self.mods.opsel_hi & 4 != 0) == half_result && !three_vgprs
    }
}
