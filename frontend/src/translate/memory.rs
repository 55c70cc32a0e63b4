//! Loads and stores, split down to vectors.

use super::Translator;
use super::pointer::{Pointer, Space};
use super::value::Val;
use crate::error::{Result, invalid, within_limit};
use crate::inst::Inst;
use crate::limits;
use crate::types::Kind;
use rdnac_nir::op::index::Part;
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::{MemoryAccess, Op as Spv};
use smallvec::SmallVec;

/// A load may be reordered only if nothing asks to see other invocations' writes.
pub fn settled(flags: Flags) -> Flags {
    if flags.intersects(Flags::COHERENT | Flags::VOLATILE) { flags - Flags::CAN_REORDER } else { flags }
}

impl<'b> Translator<'b> {
    pub(super) fn memory(&mut self, op: Spv, inst: Inst<'b>) -> Result<()> {
        match op {
            Spv::Load => {
                let pointer = self.accessed(inst, 2, 3)?;
                let value = self.load(pointer)?;
                self.trust_access(&pointer);
                self.result(inst, value)
            }
            Spv::Store => {
                let (pointer, value) = (self.accessed(inst, 0, 2)?, self.operand(inst, 1)?);
                self.store(pointer, value).map(|()| self.trust_access(&pointer))
            }
            Spv::CopyMemory => {
                // A second set of memory operands may follow, so only the target is sure to have this alignment.
                let (target, source) = (self.accessed(inst, 0, 2)?, Pointer { align: 0, ..self.accessed(inst, 1, 2)? });
                let value = self.load(source)?;
                self.store(target, value)
            }
            _ => self.array_length(inst),
        }
    }

    /// Loads and stores check their own types. The other spaces have more to verify, such as the stage.
    fn trust_access(&mut self, pointer: &Pointer) {
        if matches!(pointer.space, Space::Local(_) | Space::Uniform(_) | Space::Storage(_) | Space::PushConstant) {
            self.trust();
        }
    }

    /// The pointer at operand `at`, with the memory operands at `access` applied.
    #[inline(always)]
    pub(super) fn accessed(&mut self, inst: Inst, at: usize, access_at: usize) -> Result<Pointer<'b>> {
        let mut pointer = self.pointer(inst, at)?;
        let access = MemoryAccess::from_bits_retain(inst.rest(access_at).first().copied().unwrap_or(0));
        if access.contains(MemoryAccess::ALIGNED) && matches!(pointer.space, Space::Device(_)) {
            pointer.align = 1 << inst.word(access_at + 1)?.trailing_zeros().min(4);
        }
        if access.contains(MemoryAccess::VOLATILE) {
            pointer.flags |= Flags::VOLATILE;
        }
        if access.contains(MemoryAccess::NON_PRIVATE_POINTER) {
            pointer.flags |= Flags::COHERENT;
        }
        Ok(pointer)
    }

    fn array_length(&mut self, inst: Inst) -> Result<()> {
        let block = self.pointer(inst, 2)?;
        let array = self.part_pointer(block, inst.word(3)?)?;
        let (Space::Storage(handle) | Space::Uniform(handle)) = array.space else {
            return Err(invalid!("OpArrayLength needs a buffer"));
        };
        let stride = array.step(array.ty.part(0)?).max(1);
        self.b.flags = Flags::empty();
        let size = self.b.emit(Instr::new(Op::SsboSize, 32, 1).with_flags(self.descriptor_flags), &[handle]);
        let size = self.b.alu_imm(Op::Umax, size, array.offset.into());
        let size = self.b.alu_imm(Op::Isub, size, array.offset.into());
        let length = self.b.alu_imm(Op::Udiv, size, stride.into());
        self.result(inst, Val::Leaf(length))
    }

    /// Whether the pointee is a column of a row-major matrix, whose components are not adjacent.
    fn is_scattered(pointer: &Pointer) -> bool {
        matches!(pointer.ty.kind, Kind::Vector(component, _) if pointer.matrix_steps.1.is_some()
            && !matches!(pointer.space, Space::Local(_) | Space::Input(_))
            && pointer.step(component) != component.bytes)
    }

    pub(super) fn load(&mut self, pointer: Pointer<'b>) -> Result<Val<'b>> {
        let ty = pointer.ty;
        if !ty.is_leaf() || Self::is_scattered(&pointer) {
            within_limit("the number of scalars in a value", ty.elements.into(), limits::ELEMENTS.into())?;
            let pointer = self.open_buffer(pointer);
            let parts = self.parts(ty.part_count(), |t, i| t.part_pointer(pointer, i).and_then(|part| t.load(part)))?;
            return if ty.is_leaf() { self.join(parts).map(Val::Leaf) } else { Ok(parts) };
        }
        if ty.elements == 0 {
            return Err(invalid!("a load of a type that has no values"));
        }
        let (op, resource) = match pointer.space {
            Space::Local(local) => return Ok(Val::Leaf(self.load_local(local, &pointer))),
            Space::Input(inputs) => return self.load_input(&pointer, inputs, None).map(Val::Leaf),
            Space::Binding { set, binding, .. } => {
                let parts: &[Part] = match ty.kind {
                    Kind::Image(_) => &[Part::Image],
                    Kind::Sampler => &[Part::Sampler],
                    Kind::SampledImage(_) => &[Part::Image, Part::Sampler],
                    _ => return Err(invalid!("a uniform variable is outside any block")),
                };
                let handles: SmallVec<[Src; 2]> =
                    parts.iter().map(|&part| self.descriptor(&pointer, set, binding, part)).collect();
                return Ok(Val::Leaf(self.b.vec(&handles)));
            }
            Space::Texel { .. } => {
                return Ok(Val::Leaf(self.access_texel(
                    &pointer,
                    Instr::new(Op::ImageLoad, pointer.ty.bits(), 1),
                    &[],
                )));
            }
            Space::Uniform(handle) => (Op::LoadUbo, handle),
            Space::Storage(handle) => (Op::LoadSsbo, handle),
            Space::PushConstant => (Op::LoadPushConstant, Src::NONE),
            Space::Shared { .. } => (Op::LoadShared, Src::NONE),
            Space::Device(address) => (Op::LoadGlobal, self.b.bitcast(address, 32)),
        };
        // Booleans are words in memory.
        let stored_bits = if ty.bits() == 1 { 32 } else { ty.bits() };
        let loaded = self.access(&pointer, Instr::new(op, stored_bits, ty.lanes()), resource, &[]);
        Ok(Val::Leaf(if ty.bits() == 1 { self.b.alu_imm(Op::Ine, loaded, 0) } else { loaded }))
    }

    pub(super) fn store(&mut self, pointer: Pointer<'b>, value: Val<'b>) -> Result<()> {
        let ty = pointer.ty;
        if !ty.is_leaf() || Self::is_scattered(&pointer) {
            let pointer = self.open_buffer(pointer);
            self.spend(ty.part_count() as usize)?;
            for i in 0..ty.part_count() {
                let part = self.part_pointer(pointer, i)?;
                self.store(part, value.part(i)?)?;
            }
            return Ok(());
        }
        let data = self.as_leaf(value)?;
        if data.lanes() != ty.lanes() || self.b.bits(data) != ty.bits() {
            return Err(invalid!("a store's value does not have its pointer's type"));
        }
        let (op, resource) = match pointer.space {
            Space::Local(local) => {
                self.store_local(local, &pointer, data);
                return Ok(());
            }
            Space::Texel { .. } => {
                self.access_texel(&pointer, Instr::effect(Op::ImageStore), &[data]);
                return Ok(());
            }
            Space::Storage(handle) => (Op::StoreSsbo, handle),
            Space::Shared { .. } => (Op::StoreShared, Src::NONE),
            Space::Device(address) => (Op::StoreGlobal, self.b.bitcast(address, 32)),
            _ => return Err(invalid!("a store to read-only memory")),
        };
        let data = if ty.bits() == 1 { self.b.convert(Op::B2i, 32, data) } else { data };
        self.access(&pointer, Instr::effect(op), resource, &[data]);
        Ok(())
    }

    /// Emits a byte-addressed access. `data` is what follows the resource and the offset.
    pub(super) fn access(&mut self, pointer: &Pointer, mut instr: Instr, resource: Src, data: &[Src]) -> Src {
        let mut srcs = [resource, self.dynamic_offset(pointer), Src::NONE, Src::NONE];
        srcs[2..2 + data.len()].copy_from_slice(data);
        let flags = match instr.op {
            Op::LoadSsbo => settled(pointer.flags),
            Op::LoadUbo | Op::LoadPushConstant => pointer.flags & Flags::NON_UNIFORM,
            _ => pointer.flags - Flags::CAN_REORDER,
        };
        instr.imm[..2].copy_from_slice(&[pointer.offset, pointer.ty.align.max(pointer.align)]);
        if let Space::Shared { variable, .. } = pointer.space {
            instr.imm[3] = variable;
        }
        self.b.emit(instr.with_flags(flags), &srcs[..2 + data.len()])
    }
}
