//! An ALU instruction as one or two parts, each an operation on fields of registers.
//!
//! Two parts make a VOPD pair, a packed operation, a swap or a saveexec. Both read before either writes.

use rdnac_isa::{Dpp, Format, Instruction, Kind, Opcode, Operand, Reg, flag};

use super::operation::{MAX_SOURCES, Operation};
use crate::FaultKind;
use crate::fault::Result;
use crate::mnemonic::{Mnemonic, Type};

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Constant(u64),
    Scalar(Operand),
    /// Each lane reads its own bit.
    Mask(Operand),
    Vector(Operand),
    /// Each lane reads this lane of its quad.
    Quad(Operand, usize),
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub origin: Origin,
    pub position: u32,
    pub width: u32,
    /// The bits that `abs` clears and `neg` then flips.
    pub clear: u64,
    pub flip: u64,
}

/// What SCC becomes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Condition {
    Overflow,
    NonZero,
    /// `s_min` picked its first source, which it does only if that is less.
    FirstIsLess,
    /// `s_max` picked its first source.
    FirstIsPicked,
}

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub operation: Operation,
    pub sources: [Option<Source>; MAX_SOURCES],
    pub result: Operand,
    /// The bit of the result register at which the value starts.
    pub position: u32,
    pub carry: Operand,
    pub condition: Option<Condition>,
}

/// How the lanes of the first source are exchanged.
#[derive(Clone, Copy)]
pub(super) enum Exchange {
    Dpp(Dpp),
    /// Within rows of 16, or with `across` from the neighbouring row, by one VGPR or by four bits of two scalars.
    Rows {
        across: bool,
        selectors: [Operand; 2],
        fi: bool,
        bound_ctrl: bool,
    },
    Halves,
}

pub(crate) struct Plan {
    pub(super) parts: Vec<Part>,
    pub(super) is_scalar: bool,
    pub(super) reads_quads: bool,
    pub(super) exchange: Option<Exchange>,
}

impl Source {
    fn whole(origin: Origin, width: u32) -> Option<Source> {
        Some(Source { origin, position: 0, width, clear: 0, flip: 0 })
    }

    fn new(instruction: &Instruction, i: usize, input: Type) -> Option<Source> {
        let (kind, operand, mods) = (instruction.source_kind(i), instruction.srcs[i], &instruction.mods);
        let origin = match operand {
            _ if kind == Kind::Unused => return None,
            _ if kind == Kind::Mask => Origin::Mask(operand),
            _ if kind.dwords(32) == 2
                && let Some(bits) = instruction.wide_constant(i) =>
            {
                Origin::Constant(bits)
            }
            Operand::Const(bits) => Origin::Constant(bits.into()),
            _ if operand.is_vgpr() => Origin::Vector(operand),
            _ => Origin::Scalar(operand),
        };
        let is_set = |bits: u8| bits >> i & 1 != 0;
        let size = match kind {
            Kind::B16 | Kind::F16 => 16,
            Kind::Tied => input.bits(),
            _ => 32 * u32::from(kind.dwords(32)),
        };
        let width = size.min(input.bits());
        let is_high = match kind {
            Kind::Tied => mods.opsel & 8 != 0,
            _ => width == 16 && is_set(mods.opsel),
        };
        let sign = |bits: u8| u64::from(is_set(bits)) << (width - 1);
        let flip = match instruction.opcode {
            Opcode::v_dot2_f32_f16 | Opcode::v_dot2_f32_bf16 if i < 2 => sign(mods.neg) >> 16 | sign(mods.neg_hi),
            Opcode::v_dot2_f16_f16 if i < 2 => sign(mods.neg) >> 16 | sign(mods.neg),
            Opcode::v_dot4_i32_iu8 | Opcode::v_dot8_i32_iu4 => 0,
            _ => sign(mods.neg),
        };
        Some(Source { origin, position: if is_high { 16 } else { 0 }, width, clear: sign(mods.abs), flip })
    }
}

impl Part {
    fn new(instruction: &Instruction, name: &Mnemonic) -> Result<Part> {
        let operation = Operation::new(instruction, name).ok_or(FaultKind::Unimplemented("this instruction"))?;
        let sources = std::array::from_fn(|i| Source::new(instruction, i, operation.inputs[i]));
        let is_high = instruction.mods.opsel & 8 != 0 || name.stem == "fma_mixhi";
        let [result, carry] = instruction.defs;
        Ok(Part { operation, sources, result, position: if is_high { 16 } else { 0 }, carry, condition: None })
    }

    /// The same operation on the second source, for the high half of the result.
    fn second_of_pair(mut self) -> Part {
        self.sources.swap(0, 1);
        Part { position: 16, ..self }
    }
}

impl Plan {
    pub fn new(instruction: &Instruction, wave_size: u32) -> Result<Plan> {
        use Opcode::*;
        let Instruction { opcode, srcs, mods, .. } = *instruction;
        let parts = match instruction.halves() {
            Some([x, y]) => [Plan::parts(&x, wave_size)?, Plan::parts(&y, wave_size)?].concat(),
            None => Plan::parts(instruction, wave_size)?,
        };
        let (fi, bound_ctrl) = (mods.opsel & 1 != 0, mods.opsel & 2 != 0);
        let across = matches!(opcode, v_permlanex16_b32 | v_permlanex16_var_b32);
        let exchange = match opcode {
            v_permlane64_b32 => Some(Exchange::Halves),
            _ if opcode.info().has(flag::PERMLANE) => {
                Some(Exchange::Rows { across, selectors: [srcs[1], srcs[2]], fi, bound_ctrl })
            }
            _ => mods.dpp.map(Exchange::Dpp),
        };
        Ok(Plan {
            parts,
            reads_quads: opcode.format() == Format::Vinterp,
            is_scalar: opcode.is_salu() || opcode.info().has(flag::SCALAR_RESULT),
            exchange,
        })
    }

    pub fn writes_whole_registers(&self) -> bool {
        self.parts[0].operation.output.bits() >= 32
            || self.parts.len() == 2 && self.parts[0].result == self.parts[1].result
    }

    /// `v_interp_*`: an FMA that finds P10 and P0, or P20, in the lanes of its quad.
    fn interpolation(instruction: &Instruction, name: &Mnemonic) -> Result<Part> {
        let is_first_step = name.has("p10");
        let output = if is_first_step { Type::Float(32) } else { name.output };
        let stem = if output == Type::Float(16) { "fma_mixlo" } else { "fma" };
        let mut part = Part::new(instruction, &Mnemonic { stem: stem.to_owned(), output, input: Type::Float(32) })?;
        let corners: &[_] = if is_first_step { &[(0, 1), (2, 0)] } else { &[(0, 2)] };
        for &(i, corner) in corners {
            let origin = Origin::Quad(instruction.srcs[i], corner);
            part.sources[i] = part.sources[i].map(|source| Source { origin, ..source });
        }
        Ok(part)
    }

    fn parts(instruction: &Instruction, wave_size: u32) -> Result<Vec<Part>> {
        let (opcode, mods) = (instruction.opcode, &instruction.mods);
        let mut name = Mnemonic::of(opcode);
        if opcode.format() == Format::Vinterp {
            return Ok(vec![Plan::interpolation(instruction, &name)?]);
        }
        if let Some(stem) = name.stem.strip_prefix("pk_") {
            name.stem = stem.to_owned();
            let (high_halves, high_signs) =
                if opcode.format() == Format::Vop3p { (mods.opsel_hi, mods.neg_hi) } else { (7, 0) };
            let mut high = *instruction;
            (high.mods.opsel, high.mods.neg) = (high_halves | 8, high_signs);
            return Ok(vec![Part::new(instruction, &name)?, Part::new(&high, &name)?]);
        }
        if name.stem == "pack" {
            name.output = Type::Float(16);
        }
        let mut part = Part::new(instruction, &name)?;
        if name.stem.starts_with("cvt_pk") || name.stem == "pack" {
            // Each half depends on one source, so the other's undefined bits must not reach it.
            let mut halves = vec![part, part.second_of_pair()];
            halves.iter_mut().for_each(|half| half.sources[1] = None);
            return Ok(halves);
        }
        if opcode.is_salu() {
            return Plan::scalar_parts(instruction, &name, part);
        }
        if opcode.info().has(flag::PERMLANE) {
            part.sources[1..].fill(None);
        } else if opcode.writes_exec() {
            part.result = Operand::Reg(Reg::EXEC, (wave_size / 32) as u8);
        } else if opcode.is_swap() {
            part.carry = Operand::None;
            let mut back =
                Part { result: instruction.defs[1], position: 16 * u32::from(mods.opsel & 1), ..part.second_of_pair() };
            back.sources[0] = back.sources[0].map(|source| Source { position: part.position, ..source });
            return Ok(vec![part, back]);
        }
        Ok(vec![part])
    }

    /// Adds the operands that a SALU instruction does not name.
    fn scalar_parts(instruction: &Instruction, name: &Mnemonic, mut part: Part) -> Result<Vec<Part>> {
        let (opcode, stem, bits) = (instruction.opcode, name.stem.as_str(), name.input.bits());
        part.condition = opcode.writes_scc().then_some(match stem {
            "min" => Condition::FirstIsLess,
            "max" => Condition::FirstIsPicked,
            _ if stem.contains("add") || stem.contains("sub") => Condition::Overflow,
            _ => Condition::NonZero,
        });
        if opcode.format() == Format::Sopk {
            part.sources[0] = Source::whole(Origin::Constant(instruction.mods.imm as i16 as u64), 32);
        }
        if opcode.reads_scc() {
            part.sources[if stem.starts_with("cmov") { 3 } else { 2 }] =
                Source::whole(Origin::Scalar(Operand::Reg(Reg::SCC, 1)), 1);
        }
        if let (Opcode::s_cvt_hi_f32_f16, Some(source)) = (opcode, &mut part.sources[0]) {
            source.position = 16;
        }
        if !opcode.writes_exec() {
            return Ok(vec![part]);
        }
        let exec = Operand::Reg(Reg::EXEC, (bits / 32) as u8);
        part.sources[1] = Source::whole(Origin::Scalar(exec), bits);
        let saved = match opcode.name().contains("saveexec") {
            true => {
                let copy = if bits == 32 { Opcode::s_mov_b32 } else { Opcode::s_mov_b64 };
                Part::new(&Instruction::new(copy, &[part.result], &[exec]), &Mnemonic::of(copy))?
            }
            false => part,
        };
        Ok(vec![saved, Part { result: exec, ..part }])
    }
}
