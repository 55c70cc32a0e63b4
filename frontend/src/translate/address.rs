//! Pointers as values, which can be chosen between, compared and stored.
//!
//! A device address is a 64-bit number. A variable pointer is two words: a buffer's handle, and an offset. In shared
//! memory the handle is 1, so that no pointer but the null one is all zeros.

use super::Translator;
use super::pointer::{Pointer, Space};
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use crate::types::{Kind, PointerType, Type};
use rdnac_nir::{Flags, Op, Src};
use rspirv::spirv::{Op as Spv, StorageClass};

impl<'b> Translator<'b> {
    pub(super) fn address(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        let result = match op {
            Spv::ConvertUToPtr | Spv::ConvertPtrToU => {
                let number = self.src(inst, 2)?;
                self.b.convert(Op::U2u, self.ty(inst.word(0)?)?.bits(), number)
            }
            Spv::PtrEqual | Spv::PtrNotEqual => {
                let (a, b) = (self.src(inst, 2)?, self.src(inst, 3)?);
                let equal = self.b.ieq(a, b);
                let equal = self.reduce(Op::Ball2, equal);
                if op == Spv::PtrEqual { equal } else { self.b.inot(equal) }
            }
            Spv::PtrDiff => {
                let (a, b, stride) = (self.src(inst, 2)?, self.src(inst, 3)?, self.element_stride(inst, 2)?);
                let bytes = self.b.isub(a, b).lane(a.lanes() - 1);
                let elements = self.b.alu_imm(Op::Idiv, bytes, stride.max(1).into());
                self.b.convert(Op::I2i, self.ty(inst.word(0)?)?.bits(), elements)
            }
            _ => return Ok(false),
        };
        self.handled(inst, result)
    }

    /// A scalar or vector, which a pointer is made into.
    #[inline]
    pub(super) fn as_leaf(&mut self, value: Val<'b>) -> Result<Src> {
        if let Val::Pointer(&pointer) = value { self.pointer_value(pointer) } else { value.leaf() }
    }

    fn pointer_value(&mut self, pointer: Pointer<'b>) -> Result<Src> {
        let pointer = self.open_buffer(pointer);
        let offset = self.dynamic_offset(&pointer);
        let offset = self.b.alu_imm(Op::Iadd, offset, pointer.offset.into());
        let handle = match pointer.space {
            Space::Storage(handle) => handle,
            Space::Shared { .. } => self.b.u32(1),
            Space::Device(address) => {
                let offset = self.b.convert(Op::U2u, 64, offset);
                return Ok(self.b.iadd(address, offset));
            }
            _ => return Err(unsupported!("a variable pointer that is not into a storage buffer or shared memory")),
        };
        Ok(self.b.vec(&[handle, offset]))
    }

    fn pointee(&self, ty: PointerType<'b>) -> Result<&'b Type<'b>> {
        match (ty.pointee, self.ty(ty.id)?.kind) {
            (Some(pointee), _) | (_, Kind::Pointer(PointerType { pointee: Some(pointee), .. })) => Ok(pointee),
            _ => Err(invalid!("pointer type %{} is never completed", ty.id)),
        }
    }

    pub(super) fn pointer_from_value(&mut self, ty: PointerType<'b>, value: Src) -> Result<Pointer<'b>> {
        let (pointee, handle) = (self.pointee(ty)?, self.b.resolve(value.lane(0)));
        let (space, mut flags) = match ty.class {
            StorageClass::PhysicalStorageBuffer => return Ok(Pointer::new(Space::Device(value), pointee)),
            StorageClass::Workgroup => {
                (Space::Shared { is_laid_out: self.shared_is_laid_out, variable: 0 }, Flags::empty())
            }
            _ => (Space::Storage(handle), Flags::NON_UNIFORM),
        };
        // It could have come from any variable.
        flags.set(Flags::COHERENT, self.decorations.any_coherent);
        Ok(Pointer { index: value.lane(1), stride: 1, flags, ..Pointer::new(space, pointee) })
    }

    /// The bytes between the elements of the array that the pointer at operand `at` is taken to be in.
    fn element_stride(&mut self, inst: Inst, at: usize) -> Result<u32> {
        let Kind::Pointer(ty) = self.typed(inst.word(at)?)?.0.kind else {
            return Err(invalid!("%{} is not a pointer", inst.word(at)?));
        };
        let is_laid_out = ty.class != StorageClass::Workgroup || self.shared_is_laid_out;
        Ok(self.decorations.of(ty.id).array_stride.filter(|_| is_laid_out).unwrap_or(self.pointee(ty)?.bytes))
    }

    /// The first step of `OpPtrAccessChain`, to another element of the array around the pointee. It may go backward.
    pub(super) fn neighbour(&mut self, pointer: Pointer<'b>, inst: Inst) -> Result<Pointer<'b>> {
        let (element, stride) = (self.src(inst, 3)?.lane(0), self.element_stride(inst, 2)?);
        match pointer.space {
            _ if self.b.as_constant(element).is_some_and(|element| element.value == 0) => Ok(pointer),
            Space::Device(_) => {
                let (address, element) = (self.pointer_value(pointer)?, self.b.convert(Op::I2i, 64, element));
                let distance = self.b.alu_imm(Op::Imul, element, stride.into());
                let space = Space::Device(self.b.iadd(address, distance));
                Ok(Pointer { space, offset: 0, index: Src::NONE, ..pointer })
            }
            Space::Storage(_) | Space::Shared { .. } => {
                let element = self.b.convert(Op::I2i, 32, element);
                let moved = self.advanced(pointer, element, stride.max(1), 1);
                Ok(Pointer { flags: pointer.flags | Flags::OFFSET_MAY_WRAP, ..moved })
            }
            Space::Binding { .. } => {
                let element = self.b.convert(Op::I2i, 32, element);
                Ok(self.advanced(pointer, element, 1, 1))
            }
            _ => Err(unsupported!("OpPtrAccessChain outside storage buffers and shared memory")),
        }
    }
}
