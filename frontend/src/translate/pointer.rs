//! Pointers exist only while translating: an access chain becomes offset arithmetic.

use super::Translator;
use super::interface::Input;
use super::value::{Def, Val};
use crate::decorations::Decorated;
use crate::error::{Result, invalid, unsupported, within_limit};
use crate::inst::{Id, Inst};
use crate::limits;
use crate::types::{Image, Kind, PointerType, Type};
use rdnac_nir::op::index::{Dim, Part};
use rdnac_nir::pipeline::{Binding, DescriptorType, MAX_SETS, UNSIZED_ARRAY_DESCRIPTORS};
use rdnac_nir::{Flags, Instr, Op, Src, Stage};
use rspirv::spirv::{Op as Spv, StorageClass};

#[derive(Clone, Copy)]
pub enum Space<'b> {
    /// Offsets count scalars.
    Local(u32),
    /// Offsets count scalars.
    Input(&'b [Input]),
    /// A binding, or an array of them. Offsets count descriptors.
    Binding {
        set: u32,
        binding: u32,
        kind: DescriptorType,
    },
    /// Offsets count bytes, here and below.
    Uniform(Src),
    Storage(Src),
    PushConstant,
    /// From a 64-bit address.
    Device(Src),
    Shared {
        is_laid_out: bool,
        /// Counted from 1. A pointer that may lead to any has 0.
        variable: u32,
    },
    Texel {
        image: Image,
        handle: Src,
        coord: Src,
        sample: Src,
    },
}

/// Points at `offset + index * stride`.
#[derive(Clone, Copy)]
pub struct Pointer<'b> {
    pub space: Space<'b>,
    pub ty: &'b Type<'b>,
    pub offset: u32,
    pub index: Src,
    pub stride: u32,
    /// A bound on `index`, where it is known.
    pub count: u32,
    pub flags: Flags,
    /// What the address is known to be a multiple of, or 0.
    pub align: u32,
    /// Bytes between the columns of a matrix, and between the components of one column.
    pub matrix_steps: (Option<u32>, Option<u32>),
}

impl<'b> Pointer<'b> {
    pub fn new(space: Space<'b>, ty: &'b Type<'b>) -> Self {
        Pointer {
            space,
            ty,
            offset: 0,
            index: Src::NONE,
            stride: 0,
            count: 1,
            flags: Flags::empty(),
            align: 0,
            matrix_steps: (None, None),
        }
    }

    /// The distance between the parts of an array, matrix or vector.
    pub fn step(&self, part: &Type) -> u32 {
        match (self.space, self.ty.kind) {
            (Space::Local(_) | Space::Input(_), _) => part.elements,
            (Space::Binding { .. }, _) => descriptor_count(part),
            (Space::Shared { is_laid_out: false, .. }, _) => part.bytes,
            (_, Kind::Array { stride, .. }) => stride.unwrap_or(part.bytes),
            (_, Kind::Matrix(..)) => self.matrix_steps.0.unwrap_or(part.bytes),
            _ => self.matrix_steps.1.unwrap_or(part.bytes),
        }
    }
}

fn descriptor_count(ty: &Type) -> u32 {
    match ty.kind {
        Kind::Array { element, length, .. } => {
            length.unwrap_or(UNSIZED_ARRAY_DESCRIPTORS).saturating_mul(descriptor_count(element))
        }
        _ => 1,
    }
}

fn access_flags(decorated: &Decorated) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::CAN_REORDER, decorated.non_writable && !decorated.aliased);
    flags.set(Flags::COHERENT, decorated.coherent);
    flags.set(Flags::VOLATILE, decorated.volatile);
    flags
}

/// An untyped variable has its type there, and its initializer after it.
fn initializer(variable: Inst) -> Option<Id> {
    variable.operands.get(3 + usize::from(variable.is(Spv::UntypedVariableKHR))).copied()
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl<'b> Translator<'b> {
    /// A variable's storage class and the type that it holds.
    fn variable_type(&self, inst: Inst) -> Result<(StorageClass, &'b Type<'b>)> {
        match (StorageClass::from_u32(inst.word(2)?), self.ty(inst.word(0)?)?.kind) {
            (Some(class), _) if inst.is(Spv::UntypedVariableKHR) => Ok((class, self.ty(inst.word(3)?)?)),
            (Some(class), Kind::Pointer(PointerType { pointee: Some(ty), .. })) => Ok((class, ty)),
            _ => Err(invalid!("variable %{} needs a pointer type and a storage class", inst.word(1)?)),
        }
    }

    pub(super) fn declare_global(&mut self, inst: Inst<'b>) -> Result<()> {
        let (id, (class, ty)) = (inst.word(1)?, self.variable_type(inst)?);
        let decorated = self.decorations.of(id);
        if let Some(binding) = decorated.binding {
            within_limit("a descriptor set's number", decorated.set.into(), (MAX_SETS - 1).into())?;
            let declared = Binding { kind: descriptor_type(class, ty), count: descriptor_count(ty) };
            let known = self.state.layout.entry((decorated.set, binding)).or_insert(declared);
            // An image and a sampler that share a binding are the halves of a combined one.
            use DescriptorType::{CombinedImageSampler, SampledImage, Sampler};
            let is_half = |kind| matches!(kind, Sampler | SampledImage | CombinedImageSampler);
            if known.kind != declared.kind && is_half(known.kind) && is_half(declared.kind) {
                known.kind = CombinedImageSampler;
            }
            known.count = known.count.max(declared.count);
            if class == StorageClass::UniformConstant {
                self.any_image_flags |= access_flags(&decorated) - Flags::CAN_REORDER;
            }
        }
        self.shared_is_laid_out |=
            class == StorageClass::Workgroup && matches!(ty.kind, Kind::Struct { block: true, .. });
        let is_interface = matches!(class, StorageClass::Input | StorageClass::Output)
            && self.entry.interface.binary_search(&id).is_ok();
        let is_shared = class == StorageClass::Workgroup && self.b.info.stage == Stage::Compute;
        if is_interface || ((class == StorageClass::Private || is_shared) && initializer(inst).is_some()) {
            return self.variable(inst);
        }
        self.define(id, Def::Variable(self.arena.alloc(inst)))
    }

    /// Gives a variable its storage.
    pub(super) fn variable(&mut self, inst: Inst<'b>) -> Result<()> {
        let (id, (class, ty)) = (inst.word(1)?, self.variable_type(inst)?);
        let decorated = self.decorations.of(id);
        let pointer = match class {
            StorageClass::Function | StorageClass::Private => self.new_local(ty)?,
            StorageClass::Input => self.declare_input(ty, &decorated)?,
            StorageClass::Output => self.declare_output(ty, &decorated)?,
            StorageClass::PushConstant => Pointer::new(Space::PushConstant, ty),
            StorageClass::Workgroup => {
                let (is_laid_out, used) = (self.shared_is_laid_out, self.b.info.shared_bytes);
                let (offset, bytes) = match is_laid_out {
                    true => (0, ty.laid_out_bytes(&decorated)),
                    // Aligning large variables lets their accesses be wide.
                    false => (used.next_multiple_of(if ty.bytes >= 16 { 16 } else { ty.align }), ty.bytes),
                };
                self.b.info.shared_bytes = used.max(offset.saturating_add(bytes));
                within_limit("shared memory in bytes", self.b.info.shared_bytes.into(), limits::SHARED_BYTES.into())?;
                // Blocks with a layout all start at 0, so they cannot be told apart.
                self.b.shared.extend((!is_laid_out).then_some(offset..offset + bytes));
                let variable = self.b.shared.len() as u32;
                Pointer {
                    offset,
                    flags: access_flags(&decorated) & Flags::VOLATILE,
                    ..Pointer::new(Space::Shared { is_laid_out, variable }, ty)
                }
            }
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                let binding = decorated.binding.filter(|&it| self.state.layout.contains_key(&(decorated.set, it)));
                let binding = binding.ok_or_else(|| invalid!("resource %{id} has no Binding, or is not global"))?;
                let space = Space::Binding { set: decorated.set, binding, kind: descriptor_type(class, ty) };
                Pointer { flags: access_flags(&decorated) | self.descriptor_flags, ..Pointer::new(space, ty) }
            }
            _ => return Err(unsupported!("storage class {class:?}")),
        };
        if let Some(initializer_id) = initializer(inst).filter(|_| class != StorageClass::Workgroup) {
            if matches!(self.def(initializer_id)?, Def::Variable(&other) if initializer(other).is_some()) {
                return Err(invalid!("the initializer of %{id} needs an initializer itself"));
            }
            let initial = self.typed(initializer_id)?.1;
            self.store(pointer, initial)?;
        }
        self.result(inst, Val::Pointer(self.arena.alloc(pointer)))
    }

    pub(super) fn access_chain(&mut self, inst: Inst<'b>, has_element: bool) -> Result<()> {
        let mut pointer = self.pointer(inst, 2)?;
        if has_element {
            pointer = self.neighbour(pointer, inst)?;
        }
        for i in 3 + usize::from(has_element)..inst.operands.len() {
            let index = self.src32(inst, i)?;
            pointer = match self.b.as_u32(index) {
                Some(index) => self.part_pointer(pointer, index)?,
                None => self.indexed_pointer(pointer, index.lane(0))?,
            };
        }
        self.result(inst, Val::Pointer(self.arena.alloc(pointer)))
    }

    pub(super) fn part_pointer(&mut self, pointer: Pointer<'b>, index: u32) -> Result<Pointer<'b>> {
        let mut pointer = self.open_buffer(pointer);
        let part = pointer.ty.part(index)?;
        let offset = if let Kind::Struct { .. } = pointer.ty.kind {
            let member = pointer.ty.member(index)?;
            let stride = member.decorated.matrix_stride;
            pointer.matrix_steps = if member.decorated.row_major { (Some(part.align), stride) } else { (stride, None) };
            pointer.flags |= access_flags(&member.decorated);
            // Another address may lead to the same memory, and be written through.
            if matches!(pointer.space, Space::Device(_)) {
                pointer.flags -= Flags::CAN_REORDER;
            }
            match pointer.space {
                Space::Local(_) | Space::Input(_) => member.first_element,
                Space::Shared { is_laid_out: false, .. } => member.natural_offset,
                _ => member.decorated.offset.unwrap_or(member.natural_offset),
            }
        } else {
            pointer.step(part).saturating_mul(index)
        };
        Ok(Pointer { ty: part, offset: pointer.offset.saturating_add(offset), align: 0, ..pointer })
    }

    fn indexed_pointer(&mut self, pointer: Pointer<'b>, index: Src) -> Result<Pointer<'b>> {
        if let Kind::Struct { .. } = pointer.ty.kind {
            return Err(invalid!("a struct is indexed by a value that is not constant"));
        }
        let ty = pointer.ty.part(0)?;
        let (step, count) = (pointer.step(ty).max(1), pointer.ty.part_count().max(1));
        Ok(Pointer { ty, ..self.advanced(pointer, index, step, count) })
    }

    /// Adds `index * step`, where `index < count`.
    pub(super) fn advanced(&mut self, pointer: Pointer<'b>, index: Src, step: u32, count: u32) -> Pointer<'b> {
        if !pointer.index.is_some() {
            return Pointer { index, stride: step, count, ..pointer };
        }
        let stride = gcd(pointer.stride, step);
        self.b.flags = Flags::empty();
        let outer = self.b.alu_imm(Op::Imul, pointer.index, (pointer.stride / stride).into());
        let inner = self.b.alu_imm(Op::Imul, index, (step / stride).into());
        let last = |count: u32, step: u32| (count - 1).saturating_mul(step / stride);
        let count = last(pointer.count, pointer.stride).saturating_add(last(count, step)).saturating_add(1);
        Pointer { index: self.b.iadd(outer, inner), stride, count, ..pointer }
    }

    /// `index * stride`.
    pub(super) fn dynamic_offset(&mut self, pointer: &Pointer) -> Src {
        self.b.flags = Flags::empty();
        match pointer.index.get() {
            Some(index) => self.b.alu_imm(Op::Imul, index, pointer.stride.into()),
            None => self.b.u32(0),
        }
    }

    pub(super) fn descriptor(&mut self, pointer: &Pointer, set: u32, binding: u32, part: Part) -> Src {
        let index = self.dynamic_offset(pointer);
        let index = self.b.alu_imm(Op::Iadd, index, pointer.offset.into());
        let flags = pointer.flags;
        self.b.emit(Instr::new(Op::Descriptor, 32, 1).with_imm([set, binding, part as u32]).with_flags(flags), &[index])
    }

    /// Steps from a binding that has been indexed down to one buffer into that buffer.
    pub(super) fn open_buffer(&mut self, pointer: Pointer<'b>) -> Pointer<'b> {
        let (Space::Binding { set, binding, kind }, Kind::Struct { .. }) = (pointer.space, pointer.ty.kind) else {
            return pointer;
        };
        let handle = self.descriptor(&pointer, set, binding, Part::Buffer);
        let space = if kind == DescriptorType::StorageBuffer { Space::Storage(handle) } else { Space::Uniform(handle) };
        Pointer { flags: pointer.flags, ..Pointer::new(space, pointer.ty) }
    }
}

fn descriptor_type<'b>(class: StorageClass, ty: &'b Type<'b>) -> DescriptorType {
    match ty.innermost().kind {
        Kind::Image(Image { subpass: true, .. }) => DescriptorType::InputAttachment,
        Kind::Image(Image { dim: Dim::Buffer, storage: true, .. }) => DescriptorType::StorageTexelBuffer,
        Kind::Image(image) | Kind::SampledImage(image) if image.dim == Dim::Buffer => {
            DescriptorType::UniformTexelBuffer
        }
        Kind::Image(Image { storage: true, .. }) => DescriptorType::StorageImage,
        Kind::Image(_) => DescriptorType::SampledImage,
        Kind::Sampler => DescriptorType::Sampler,
        Kind::SampledImage(_) => DescriptorType::CombinedImageSampler,
        Kind::Struct { buffer_block: true, .. } => DescriptorType::StorageBuffer,
        _ if class == StorageClass::StorageBuffer => DescriptorType::StorageBuffer,
        _ => DescriptorType::UniformBuffer,
    }
}
