//! What each id stands for.

use super::Translator;
use super::pointer::Pointer;
use crate::error::{Result, invalid, unsupported, within_limit};
use crate::inst::{Id, Inst};
use crate::limits;
use crate::types::{Kind, Type};
use rdnac_nir::Src;

#[derive(Clone, Copy)]
pub enum Def<'b> {
    Unset,
    Type(&'b Type<'b>),
    Value(&'b Type<'b>, Val<'b>),
    /// A global that gets its storage when it is first used.
    Variable(&'b Inst<'b>),
    String(&'b Inst<'b>),
    /// A string that is in the shader's list of files.
    File(u32),
    GlslSet,
    TrinarySet,
    AmdSet(super::amd::AmdSet),
    DebugInfoSet,
    IgnoredSet,
}

/// Ids can be sparse, as they are after `spirv-remap`, so only a word is spent on one that is not defined.
pub struct Defs<'b> {
    /// By id, an index into `all`. The first there is [`Def::Unset`].
    indices: Vec<u32>,
    all: Vec<Def<'b>>,
}

impl<'b> Defs<'b> {
    pub fn new(bound: usize, words: usize) -> Self {
        let mut all = Vec::with_capacity(bound.min(words / 4) + 1);
        all.push(Def::Unset);
        Defs { indices: vec![0; bound], all }
    }

    #[inline]
    fn get(&self, id: Id) -> Option<&Def<'b>> {
        self.all.get(*self.indices.get(id as usize)? as usize)
    }

    #[inline(always)]
    fn set(&mut self, id: Id, def: Def<'b>) -> Option<()> {
        let index = self.indices.get_mut(id as usize)?;
        if *index == 0 {
            *index = self.all.len() as u32;
            self.all.push(Def::Unset);
        }
        self.all[*index as usize] = def;
        Some(())
    }
}

#[derive(Clone, Copy)]
pub enum Val<'b> {
    /// A scalar or vector. An image or sampler is a handle, and a sampled image is a vector of both.
    Leaf(Src),
    /// Columns, elements or members.
    Parts(&'b [Val<'b>]),
    Pointer(&'b Pointer<'b>),
}

impl<'b> Val<'b> {
    pub fn leaf(self) -> Result<Src> {
        if let Val::Leaf(src) = self { Ok(src) } else { Err(invalid!("an operand is not a scalar or vector")) }
    }

    pub fn part(self, index: u32) -> Result<Val<'b>> {
        let part = match self {
            Val::Leaf(src) => ((index as usize) < src.lanes()).then(|| Val::Leaf(src.lane(index as usize))),
            Val::Parts(parts) => parts.get(index as usize).copied(),
            Val::Pointer(_) => None,
        };
        part.ok_or_else(|| invalid!("a composite has no part {index}"))
    }
}

impl<'b> Translator<'b> {
    #[inline]
    pub(super) fn def(&self, id: Id) -> Result<Def<'b>> {
        self.defs.get(id).copied().ok_or_else(|| invalid!("%{id} is beyond the id bound"))
    }

    #[inline]
    pub(super) fn define(&mut self, id: Id, def: Def<'b>) -> Result<()> {
        self.defs.set(id, def).ok_or_else(|| invalid!("%{id} is beyond the id bound"))
    }

    /// Defines the result of an instruction whose operands start with its type and id.
    #[inline(always)]
    pub(super) fn result(&mut self, inst: Inst, value: Val<'b>) -> Result<()> {
        let (ty, id) = (self.ty(inst.word(0)?)?, inst.word(1)?);
        let fits = match value {
            Val::Leaf(src) => {
                ty.is_leaf() && ty.lanes() > 0 && src.lanes() == ty.lanes() && self.b.bits(src) == ty.bits()
            }
            Val::Parts(parts) => !ty.is_leaf() && parts.len() == ty.part_count() as usize,
            Val::Pointer(_) => matches!(ty.kind, Kind::Pointer(_)),
        };
        if !fits {
            return Err(invalid!("%{id} does not have the type that it declares"));
        }
        self.define(id, Def::Value(ty, value))
    }

    /// Defines a scalar or vector result, for a family that reports having handled the instruction.
    #[inline]
    pub(super) fn handled(&mut self, inst: Inst, src: Src) -> Result<bool> {
        self.result(inst, Val::Leaf(src)).map(|()| true)
    }

    #[inline]
    pub(super) fn ty(&self, id: Id) -> Result<&'b Type<'b>> {
        if let Def::Type(ty) = self.def(id)? { Ok(ty) } else { Err(invalid!("%{id} is not a type")) }
    }

    #[inline(always)]
    pub(super) fn typed(&mut self, id: Id) -> Result<(&'b Type<'b>, Val<'b>)> {
        if let Some(&Def::Value(ty, value)) = self.defs.get(id) { Ok((ty, value)) } else { self.first_use(id) }
    }

    #[cold]
    fn first_use(&mut self, id: Id) -> Result<(&'b Type<'b>, Val<'b>)> {
        match self.def(id)? {
            Def::Variable(&inst) => {
                self.variable(inst)?;
                self.typed(id)
            }
            _ => Err(invalid!("%{id} is not a value where it is used")),
        }
    }

    #[inline]
    pub(super) fn operand(&mut self, inst: Inst, i: usize) -> Result<Val<'b>> {
        Ok(self.typed(inst.word(i)?)?.1)
    }

    #[inline]
    pub(super) fn src(&mut self, inst: Inst, i: usize) -> Result<Src> {
        let operand = self.operand(inst, i)?;
        self.as_leaf(operand)
    }

    /// An integer operand as 32 bits.
    pub(super) fn src32(&mut self, inst: Inst, i: usize) -> Result<Src> {
        let src = self.src(inst, i)?;
        Ok(self.b.convert(rdnac_nir::Op::I2i, 32, src))
    }

    #[inline(always)]
    pub(super) fn pointer(&mut self, inst: Inst, i: usize) -> Result<Pointer<'b>> {
        match self.typed(inst.word(i)?)? {
            (_, Val::Pointer(&pointer)) => Ok(pointer),
            (&Type { kind: Kind::Pointer(ty), .. }, Val::Leaf(value)) => self.pointer_from_value(ty, value),
            _ => Err(invalid!("%{} is not a pointer", inst.word(i)?)),
        }
    }

    pub(super) fn constant(&self, id: Id) -> Result<u32> {
        match self.def(id)? {
            Def::Value(_, Val::Leaf(src)) => self.b.as_u32(self.b.resolve(src)),
            _ => None,
        }
        .ok_or_else(|| invalid!("%{id} is not a constant"))
    }

    /// A composite whose part `i` is `part(self, i)`.
    pub(super) fn parts(
        &mut self,
        count: u32,
        mut part: impl FnMut(&mut Self, u32) -> Result<Val<'b>>,
    ) -> Result<Val<'b>> {
        within_limit("the number of scalars in a value", count.into(), limits::ELEMENTS.into())?;
        self.spend(count as usize)?;
        let mut parts = bumpalo::collections::Vec::with_capacity_in(count as usize, self.arena);
        for i in 0..count {
            parts.push(part(self, i)?);
        }
        Ok(Val::Parts(parts.into_bump_slice()))
    }

    /// A value in which every scalar is zero, or is undefined.
    pub(super) fn filled(&mut self, ty: &Type<'b>, zero: bool) -> Result<Val<'b>> {
        within_limit("the number of scalars in a value", ty.elements.into(), limits::ELEMENTS.into())?;
        if !ty.is_leaf() {
            return self.parts(ty.part_count(), |t, i| t.filled(ty.part(i)?, zero));
        }
        if ty.elements == 0 {
            return Err(unsupported!("a null or undefined pointer to private memory"));
        }
        let scalar = if zero { self.b.int(ty.bits(), 0) } else { self.b.undef(ty.bits()) };
        Ok(Val::Leaf(scalar.splat(ty.lanes())))
    }
}
