//! `SPV_KHR_untyped_pointers`. Each instruction says what it takes the memory for, so its pointer gets that type for the
//! time that it is translated.

use super::Translator;
use super::pointer::{Pointer, Space};
use super::value::{Def, Val};
use crate::error::{Result, invalid, unsupported};
use crate::inst::{Id, Inst};
use crate::types::{Kind, PointerType, Type};
use rdnac_nir::op::index::Numeric;
use rspirv::spirv::Op as Spv;

impl<'b> Translator<'b> {
    /// Translates an instruction if it goes through an untyped pointer, and says whether it did.
    pub(super) fn untyped(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        let typed_op = match op {
            Spv::UntypedAccessChainKHR | Spv::UntypedInBoundsAccessChainKHR => Some(Spv::AccessChain),
            Spv::UntypedPtrAccessChainKHR | Spv::UntypedInBoundsPtrAccessChainKHR => Some(Spv::PtrAccessChain),
            Spv::UntypedArrayLengthKHR => Some(Spv::ArrayLength),
            _ => None,
        };
        // Those differ from their typed forms by the type before the pointer.
        if let Some(op) = typed_op {
            let operands = self.arena.alloc_slice_copy(&[&[inst.word(0)?, inst.word(1)?], inst.rest(3)].concat());
            return self.through(inst.word(3)?, self.ty(inst.word(2)?)?, Inst { opcode: op as u16, operands });
        }
        let is_atomic = (Spv::AtomicExchange..=Spv::AtomicXor).contains(&op)
            || matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT);
        let (at, ty) = match op {
            Spv::UntypedPrefetchKHR => return Ok(true),
            Spv::CopyMemorySized => return self.copy_bytes(inst).map(|()| true),
            Spv::CopyMemory if self.is_untyped(inst.word(0)?)? => (0, self.pointer(inst, 1)?.ty),
            Spv::CopyMemory => (1, self.pointer(inst, 0)?.ty),
            Spv::Load | Spv::AtomicLoad => (2, self.ty(inst.word(0)?)?),
            _ if is_atomic => (2, self.ty(inst.word(0)?)?),
            Spv::Store => (0, self.typed(inst.word(1)?)?.0),
            Spv::AtomicStore => (0, self.typed(inst.word(3)?)?.0),
            Spv::CooperativeMatrixLoadKHR => (2, self.ty(inst.word(0)?)?.part(0)?),
            Spv::CooperativeMatrixStoreKHR => (0, self.typed(inst.word(1)?)?.0.part(0)?),
            _ => return Ok(false),
        };
        Ok(self.is_untyped(inst.word(at)?)? && self.through(inst.word(at)?, ty, inst)?)
    }

    fn is_untyped(&mut self, id: Id) -> Result<bool> {
        Ok(matches!(self.typed(id)?.0.kind, Kind::Pointer(PointerType { is_untyped: true, .. })))
    }

    /// Translates an instruction while the pointer `id` points at a `pointee`.
    fn through(&mut self, id: Id, pointee: &'b Type<'b>, inst: Inst<'b>) -> Result<bool> {
        let (ty, value) = self.typed(id)?;
        let Kind::Pointer(declared) = ty.kind else { return Err(invalid!("%{id} is not a pointer")) };
        let pointer = self.pointer(Inst { operands: &[id], ..inst }, 0)?;
        let pointer = self.retyped(pointer, pointee)?;
        let typed = Type::new(Kind::Pointer(PointerType { pointee: Some(pointee), is_untyped: false, ..declared }));
        self.define(id, Def::Value(self.arena.alloc(typed), Val::Pointer(self.arena.alloc(pointer))))?;
        self.instruction(inst)?;
        self.define(id, Def::Value(ty, value)).map(|()| true)
    }

    fn retyped(&mut self, pointer: Pointer<'b>, ty: &'b Type<'b>) -> Result<Pointer<'b>> {
        let pointer = match pointer.space {
            Space::Local(_) | Space::Input(_) | Space::Texel { .. } | Space::Shared { is_laid_out: false, .. } => {
                return Err(invalid!("Vulkan allows untyped pointers only to memory with an explicit layout"));
            }
            Space::Binding { .. } if matches!(ty.innermost().kind, Kind::Struct { block: true, .. }) => pointer,
            _ => self.open_buffer(Pointer { ty: pointer.ty.innermost(), ..pointer }),
        };
        Ok(Pointer { ty, matrix_steps: (None, None), ..pointer })
    }

    /// Without an alignment to rely on, it goes byte by byte.
    fn copy_bytes(&mut self, inst: Inst<'b>) -> Result<()> {
        let size = self.constant(inst.word(2)?).map_err(|_| unsupported!("a copy whose size is not constant"))?;
        let element = self.arena.alloc(Type::new(Kind::Scalar(Numeric::Uint, 8)));
        let bytes = self.arena.alloc(Type::new(Kind::Array { element, length: Some(size), stride: Some(1) }));
        let [target, source] = [self.accessed(inst, 0, 3)?, self.accessed(inst, 1, 3)?];
        let [target, source] = [self.retyped(target, bytes)?, self.retyped(source, bytes)?];
        self.load(source).and_then(|value| self.store(target, value))
    }
}
