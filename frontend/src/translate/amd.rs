//! AMD's extensions from before Vulkan had subgroups and barycentrics: `SPV_AMD_gcn_shader`, `SPV_AMD_shader_ballot` and
//! `SPV_AMD_shader_explicit_vertex_parameter`.

use super::Translator;
use super::exchange::by_words;
use super::interface::Interpolation;
use super::pointer::Space;
use crate::error::{Result, invalid};
use crate::inst::Inst;
use rdnac_nir::op::index::Scope;
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::Op as Spv;

/// The first operand after the result, the set and the instruction number.
const FIRST: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum AmdSet {
    Gcn,
    Ballot,
    VertexParameter,
}

impl<'b> Translator<'b> {
    /// The instructions of the `Groups` capability have the operands of their successors.
    pub(super) fn group(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        let successor = match op {
            Spv::GroupAll => Spv::GroupNonUniformAll,
            Spv::GroupAny => Spv::GroupNonUniformAny,
            Spv::GroupBroadcast => Spv::GroupNonUniformBroadcast,
            Spv::GroupIAdd | Spv::GroupIAddNonUniformAMD => Spv::GroupNonUniformIAdd,
            Spv::GroupFAdd | Spv::GroupFAddNonUniformAMD => Spv::GroupNonUniformFAdd,
            Spv::GroupFMin | Spv::GroupFMinNonUniformAMD => Spv::GroupNonUniformFMin,
            Spv::GroupUMin | Spv::GroupUMinNonUniformAMD => Spv::GroupNonUniformUMin,
            Spv::GroupSMin | Spv::GroupSMinNonUniformAMD => Spv::GroupNonUniformSMin,
            Spv::GroupFMax | Spv::GroupFMaxNonUniformAMD => Spv::GroupNonUniformFMax,
            Spv::GroupUMax | Spv::GroupUMaxNonUniformAMD => Spv::GroupNonUniformUMax,
            Spv::GroupSMax | Spv::GroupSMaxNonUniformAMD => Spv::GroupNonUniformSMax,
            _ => return Ok(false),
        };
        if self.scope(inst, 2)? != Scope::Subgroup {
            return Err(invalid!("Vulkan allows Op{op:?} only on a subgroup"));
        }
        Ok(self.subgroup(successor, inst)? || self.exchange(successor, inst)?)
    }

    pub(super) fn amd(&mut self, set: AmdSet, inst: Inst<'b>) -> Result<()> {
        self.b.flags = Flags::empty();
        self.uses_subgroups |= matches!(set, AmdSet::Ballot);
        let result = match (set, inst.word(3)?) {
            (AmdSet::Gcn, 1) => self.words(inst, FIRST).map(|direction: [_; 3]| self.b.alu(Op::CubeId, &direction))?,
            (AmdSet::Gcn, 2) => self.cube_face_coordinates(inst)?,
            (AmdSet::Gcn, 3) => {
                let time = self.b.emit(Instr::new(Op::Clock, 32, 2).with_imm([Scope::Subgroup as u32]), &[]);
                self.b.bitcast(time, 64)
            }
            (AmdSet::Ballot, 1) => {
                let offsets: [_; 4] = self.words(inst, FIRST + 1)?;
                let (own, b) = (self.system_value(Op::SubgroupInvocation, 0), &mut self.b);
                let (corner, quad) = (b.alu_imm(Op::Iand, own, 3), b.alu_imm(Op::Iand, own, !3));
                let offset = (1..4).fold(offsets[0], |otherwise, i| {
                    let is_chosen = b.alu_imm(Op::Ieq, corner, i as u64);
                    b.bcsel(is_chosen, offsets[i], otherwise)
                });
                let other = b.iadd(quad, offset);
                self.swizzle(inst, other)?
            }
            (AmdSet::Ballot, 2) => {
                let [and, or, xor] = self.words(inst, FIRST + 1)?;
                let (own, b) = (self.system_value(Op::SubgroupInvocation, 0), &mut self.b);
                let masks = [(Op::Iand, b.alu_imm(Op::Ior, and, 32)), (Op::Ior, or), (Op::Ixor, xor)];
                let other = masks.into_iter().fold(own, |index, (op, mask)| b.alu(op, &[index, mask]));
                self.swizzle(inst, other)?
            }
            (AmdSet::Ballot, 3) => {
                let (kept, written) = (self.src(inst, FIRST)?, self.src(inst, FIRST + 1)?);
                let (chosen, own) = (self.src32(inst, FIRST + 2)?, self.system_value(Op::SubgroupInvocation, 0));
                let is_chosen = self.b.alu(Op::Ieq, &[own, chosen]);
                self.b.bcsel(is_chosen, written, kept)
            }
            (AmdSet::Ballot, 4) => {
                let (mask, b) = (self.src(inst, FIRST)?.lane(0), &mut self.b);
                let (mask, zero) = (b.convert(Op::U2u, 64, mask), b.u32(0));
                let words = b.bitcast(mask, 32);
                b.emit(Instr::new(Op::Mbcnt, 32, 1), &[words, zero])
            }
            (AmdSet::VertexParameter, 1) => {
                let (pointer, vertex) = (self.pointer(inst, FIRST)?, self.constant(inst.word(FIRST + 1)?)?);
                let (Space::Input(inputs), 0..3) = (pointer.space, vertex) else {
                    return Err(invalid!("InterpolateAtVertexAMD needs an input, and a vertex from 0 to 2"));
                };
                self.load_input(&pointer, inputs, Some(Interpolation::Vertex(vertex)))?
            }
            (_, number) => return Err(invalid!("AMD's {set:?} set has no instruction {number}")),
        };
        self.handled(inst, result).map(drop)
    }

    fn words<const N: usize>(&mut self, inst: Inst, at: usize) -> Result<[Src; N]> {
        let vector = self.src(inst, at)?;
        if (vector.lanes(), self.b.bits(vector)) != (N, 32) {
            return Err(invalid!("%{} is not a vector of {N} words", inst.word(at)?));
        }
        Ok(std::array::from_fn(|i| vector.lane(i)))
    }

    fn cube_face_coordinates(&mut self, inst: Inst) -> Result<Src> {
        let (direction, b): ([_; 3], _) = (self.words(inst, FIRST)?, &mut self.b);
        let [s, t, twice_major] = [Op::CubeS, Op::CubeT, Op::CubeMajor].map(|op| b.alu(op, &direction));
        let (position, side) = (b.vec(&[s, t]), b.fabs(twice_major));
        let centred = b.fdiv(position, side);
        Ok(b.alu_float(Op::Fadd, centred, 0.5))
    }

    /// The first operand as another invocation has it, or zero if that one is not active.
    fn swizzle(&mut self, inst: Inst, other: Src) -> Result<Src> {
        let (value, yes) = (self.src(inst, FIRST)?, self.b.bool(true));
        let active = self.b.emit(Instr::new(Op::Ballot, 32, 2), &[yes]);
        let (is_active, zero) = (self.mask_bit(active, other), self.b.u32(0));
        Ok(by_words(&mut self.b, value, |b, word| {
            let theirs = b.emit(Instr::new(Op::Shuffle, 32, 1), &[word, other]);
            b.bcsel(is_active, theirs, zero)
        }))
    }
}
