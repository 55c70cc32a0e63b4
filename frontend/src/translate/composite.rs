//! Building, taking apart and choosing between composites. Most of these emit no instruction.

use super::Translator;
use super::value::Val;
use crate::error::{Result, invalid};
use crate::inst::Inst;
use crate::types::Type;
use rdnac_nir::{Flags, Op, Src};
use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

type Lanes = SmallVec<[Src; 8]>;

impl<'b> Translator<'b> {
    pub(super) fn composite(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        let value = match op {
            Spv::CompositeExtract => inst.rest(3).iter().try_fold(self.operand(inst, 2)?, |value, &i| value.part(i))?,
            Spv::CompositeConstruct if self.ty(inst.word(0)?)?.matrix_use.is_some() => self.replicate(inst)?,
            Spv::CompositeConstructReplicateEXT => self.replicate(inst)?,
            Spv::CompositeConstruct if self.ty(inst.word(0)?)?.is_leaf() => {
                let mut lanes = Lanes::new();
                for i in 2..inst.operands.len() {
                    lanes.extend(self.src(inst, i)?.scalars());
                }
                Val::Leaf(self.vector(&lanes)?)
            }
            Spv::CompositeConstruct => self.parts(inst.rest(2).len() as u32, |t, i| t.operand(inst, 2 + i as usize))?,
            Spv::CompositeInsert => {
                let (part, whole) = (self.operand(inst, 2)?, self.operand(inst, 3)?);
                self.insert(self.ty(inst.word(0)?)?, whole, inst.rest(4), part)?
            }
            Spv::VectorShuffle => {
                let (first, second) = (self.src(inst, 2)?, self.src(inst, 3)?);
                let mut lanes = Lanes::new();
                for i in inst.rest(4).iter().map(|&i| i as usize) {
                    lanes.push(match i.checked_sub(first.lanes()) {
                        None => first.lane(i),
                        Some(i) if i < second.lanes() => second.lane(i),
                        Some(_) => self.b.shader.undef(self.b.bits(first)),
                    });
                }
                Val::Leaf(self.vector(&lanes)?)
            }
            Spv::VectorExtractDynamic => {
                let (vector, index) = (self.src(inst, 2)?, self.src(inst, 3)?);
                Val::Leaf((1..vector.lanes()).fold(vector.lane(0), |earlier, i| {
                    let chosen = self.b.alu_imm(Op::Ieq, index, i as u64);
                    self.b.bcsel(chosen, vector.lane(i), earlier)
                }))
            }
            Spv::VectorInsertDynamic => {
                let (vector, new, index) = (self.src(inst, 2)?, self.src(inst, 3)?, self.src(inst, 4)?);
                Val::Leaf(self.b.vec_of(vector.lanes(), |b, i| {
                    let chosen = b.alu_imm(Op::Ieq, index, i as u64);
                    b.bcsel(chosen, new, vector.lane(i))
                }))
            }
            Spv::Select => {
                let (condition, then, otherwise) = (self.src(inst, 2)?, self.operand(inst, 3)?, self.operand(inst, 4)?);
                self.select(self.ty(inst.word(0)?)?, condition, then, otherwise)?
            }
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR => self.operand(inst, 2)?,
            Spv::Undef => self.filled(self.ty(inst.word(0)?)?, false)?,
            _ => return Ok(false),
        };
        self.result(inst, value).map(|()| true)
    }

    fn replicate(&mut self, inst: Inst) -> Result<Val<'b>> {
        let (ty, part) = (self.ty(inst.word(0)?)?, self.operand(inst, 2)?);
        if ty.is_leaf() {
            Ok(Val::Leaf(part.leaf()?.splat(ty.lanes())))
        } else {
            self.parts(ty.part_count(), |_, _| Ok(part))
        }
    }

    fn vector(&mut self, lanes: &[Src]) -> Result<Src> {
        let fits = (1..=Src::MAX_LANES).contains(&lanes.len())
            && lanes.iter().all(|&lane| self.b.bits(lane) == self.b.bits(lanes[0]));
        if fits { Ok(self.b.vec(lanes)) } else { Err(invalid!("a vector needs a few components of one type")) }
    }

    /// A vector of these scalar parts.
    pub(super) fn join(&mut self, parts: Val<'b>) -> Result<Src> {
        let Val::Parts(parts) = parts else { return parts.leaf() };
        self.vector(&parts.iter().map(|part| part.leaf()).collect::<Result<Lanes>>()?)
    }

    fn insert(&mut self, ty: &Type, whole: Val<'b>, path: &[u32], new: Val<'b>) -> Result<Val<'b>> {
        let Some((&index, path)) = path.split_first() else { return Ok(new) };
        let old = whole.part(index)?;
        if let Val::Parts(parts) = whole {
            self.spend(parts.len())?;
            let parts = self.arena.alloc_slice_copy(parts);
            parts[index as usize] = self.insert(ty.part(index)?, old, path, new)?;
            return Ok(Val::Parts(parts));
        }
        let mut lanes: Lanes = whole.leaf()?.scalars().map(|lane| self.b.resolve(lane)).collect();
        lanes[index as usize] = new.leaf()?.lane(0);
        self.vector(&lanes).map(Val::Leaf)
    }

    fn select(&mut self, ty: &Type, condition: Src, then: Val<'b>, otherwise: Val<'b>) -> Result<Val<'b>> {
        match then {
            Val::Parts(parts) => self
                .parts(parts.len() as u32, |t, i| t.select(ty.part(i)?, condition, then.part(i)?, otherwise.part(i)?)),
            _ => {
                let (then, otherwise) = (self.as_leaf(then)?, self.as_leaf(otherwise)?);
                Ok(Val::Leaf(self.b.bcsel(condition, then, otherwise)))
            }
        }
    }
}
