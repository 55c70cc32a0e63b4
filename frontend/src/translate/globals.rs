//! Everything before the first function: capabilities, modes, types, constants and variables.

use super::amd::AmdSet;
use super::value::{Def, Val};
use super::{SpecValue, Translator};
use crate::decorations::Decorated;
use crate::error::{Error, Result, invalid, unsupported, within_limit};
use crate::inst::{Inst, debug_info};
use crate::types::{Image, Kind, Member, PointerType, Type};
use crate::{capabilities, limits};
use rdnac_nir::op::Bits;
use rdnac_nir::op::index::{Dim, Numeric};
use rdnac_nir::{DenormMode, Flags, Src, Stage};
use rspirv::spirv::{self, BuiltIn, Capability, ExecutionMode, Op as Spv, StorageClass};

impl<'b> Translator<'b> {
    pub(super) fn globals(&mut self) -> Result<()> {
        let mut modes = vec![];
        let mut size_constant = None;
        for inst in self.module.globals.clone() {
            match inst.op()? {
                Spv::Capability => self.capability(inst.word(0)?)?,
                Spv::ExtInstImport => self.import(inst)?,
                Spv::String => self.define(inst.word(0)?, Def::String(self.arena.alloc(inst)))?,
                Spv::ExecutionMode | Spv::ExecutionModeId if inst.word(0)? == self.entry.function => modes.push(inst),
                op @ (Spv::Decorate | Spv::MemberDecorate | Spv::GroupDecorate | Spv::GroupMemberDecorate) => {
                    self.decorations.record(op, inst)?;
                }
                Spv::Variable | Spv::UntypedVariableKHR => self.declare_global(inst)?,
                Spv::SpecConstantOp => {
                    let operands = [&[inst.word(0)?, inst.word(1)?], inst.rest(3)].concat();
                    self.instruction(Inst {
                        opcode: inst.word(2)? as u16,
                        operands: self.arena.alloc_slice_copy(&operands),
                    })?;
                }
                Spv::Undef | Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR => self.instruction(inst)?,
                Spv::TypeForwardPointer => self.declare_type(Spv::TypeForwardPointer, inst)?,
                op @ (Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT) => {
                    self.declare_constant(op, inst)?
                }
                op if op.is_type() => self.declare_type(op, inst)?,
                op if op.is_constant() => {
                    self.declare_constant(op, inst)?;
                    if self.decorations.of(inst.word(1)?).built_in == Some(BuiltIn::WorkgroupSize as u32) {
                        size_constant = Some(self.src(inst, 1)?);
                    }
                }
                _ => {}
            }
            self.verify(inst)?;
        }
        // Modes may name constants, which follow them.
        for mode in modes {
            self.execution_mode(mode)?;
        }
        if self.b.info.stage != Stage::Compute {
            self.b.info.workgroup_size = [1; 3];
        }
        self.choose_sizes(size_constant)
    }

    fn capability(&mut self, word: u32) -> Result<()> {
        match capabilities::require(word)? {
            // The decoration is often misplaced, so every index is suspect. Uniform ones cost nothing.
            Some(Capability::ShaderNonUniform) => self.descriptor_flags = Flags::NON_UNIFORM,
            Some(Capability::UntypedPointersKHR) => self.has_untyped_pointers = true,
            Some(
                Capability::Groups
                | Capability::SubgroupBallotKHR
                | Capability::SubgroupVoteKHR
                | Capability::GroupNonUniformRotateKHR
                | Capability::QuadControlKHR,
            ) => self.uses_subgroups = true,
            Some(known) if (Capability::GroupNonUniform..=Capability::GroupNonUniformQuad).contains(&known) => {
                self.uses_subgroups = true
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, inst: Inst) -> Result<()> {
        let set = match inst.string(1).0.as_str() {
            "GLSL.std.450" => Def::GlslSet,
            "SPV_AMD_shader_trinary_minmax" => Def::TrinarySet,
            name if name.starts_with(debug_info::SET) => Def::DebugInfoSet,
            "SPV_AMD_gcn_shader" => Def::AmdSet(AmdSet::Gcn),
            "SPV_AMD_shader_ballot" => Def::AmdSet(AmdSet::Ballot),
            "SPV_AMD_shader_explicit_vertex_parameter" => Def::AmdSet(AmdSet::VertexParameter),
            "OpenCL.DebugInfo.100" | "DebugInfo" => Def::IgnoredSet,
            name if name.starts_with("NonSemantic.") => Def::IgnoredSet,
            name => return Err(unsupported!("extended instruction set {name}")),
        };
        self.define(inst.word(0)?, set)
    }

    fn execution_mode(&mut self, inst: Inst) -> Result<()> {
        let width = || inst.word(2).map(|bits| (bits as usize / 32).min(2));
        match ExecutionMode::from_u32(inst.word(1)?) {
            Some(ExecutionMode::LocalSize) => {
                self.b.info.workgroup_size = [inst.word(2)?, inst.word(3)?, inst.word(4)?]
            }
            Some(ExecutionMode::LocalSizeId) => {
                for axis in 0..3 {
                    self.b.info.workgroup_size[axis] = self.constant(inst.word(2 + axis)?)?;
                }
            }
            Some(ExecutionMode::EarlyFragmentTests) => self.b.info.early_fragment_tests = true,
            Some(ExecutionMode::PostDepthCoverage) => self.b.info.post_depth_coverage = true,
            Some(ExecutionMode::DerivativeGroupLinearKHR) => self.has_derivatives = true,
            Some(ExecutionMode::DerivativeGroupQuadsKHR) => (self.has_derivatives, self.groups_quads) = (true, true),
            Some(ExecutionMode::RoundingModeRTE) => self.rounds_to_even = true,
            Some(ExecutionMode::RoundingModeRTZ) => {
                self.b.info.toward_zero[usize::from(width()? != 1)] = true;
                // Rules that may change a result work out their constants to nearest.
                self.float_defaults.iter_mut().for_each(|flags| *flags |= Flags::EXACT);
            }
            Some(ExecutionMode::DenormPreserve) => self.set_denorm_mode(width()?, DenormMode::Preserve)?,
            Some(ExecutionMode::DenormFlushToZero) => self.set_denorm_mode(width()?, DenormMode::Flush)?,
            Some(ExecutionMode::SampleInterlockOrderedEXT | ExecutionMode::SampleInterlockUnorderedEXT) => {
                self.interlocks_samples = true
            }
            Some(ExecutionMode::SignedZeroInfNanPreserve) => self.float_defaults[width()?] |= Flags::PRESERVE_ALL,
            Some(ExecutionMode::FPFastMathDefault) => {
                let bits = self.ty(inst.word(2)?)?.bits();
                self.float_defaults[usize::from(bits / 32)] = super::alu::fast_math(self.constant(inst.word(3)?)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// The hardware has one mode for both 16 and 64 bits.
    fn set_denorm_mode(&mut self, width: usize, mode: DenormMode) -> Result<()> {
        let denorms = &mut self.b.info.denorms;
        if ![DenormMode::Any, mode].contains(&denorms[width]) {
            return Err(unsupported!("different denormal modes for 16- and 64-bit floats"));
        }
        (denorms[width], denorms[2 - width]) = (mode, mode);
        Ok(())
    }

    fn choose_sizes(&mut self, size_constant: Option<Src>) -> Result<()> {
        let is_compute = self.b.info.stage == Stage::Compute;
        for (axis, lane) in size_constant.filter(|_| is_compute).into_iter().flat_map(Src::scalars).take(3).enumerate()
        {
            self.b.info.workgroup_size[axis] = self.b.as_u32(self.b.resolve(lane)).unwrap_or(0);
        }
        let info = &mut self.b.info;
        let invocations = info.workgroup_size.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
        within_limit("the number of invocations in a workgroup", invocations, limits::WORKGROUP_INVOCATIONS)?;
        if invocations == 0 {
            return Err(invalid!("the workgroup size is zero"));
        }
        if self.groups_quads && (info.workgroup_size[0] | info.workgroup_size[1]) & 1 != 0 {
            return Err(invalid!("a workgroup of quads needs an even width and height"));
        }
        info.wave_size = self.options.wave_size.unwrap_or(if is_compute && invocations <= 32 { 32 } else { 64 });
        let size_may_vary = self.options.wave_size.is_some() || self.module.version >= (1, 6);
        info.subgroup_size = if size_may_vary { info.wave_size } else { 64 };
        Ok(())
    }

    fn declare_type(&mut self, op: Spv, inst: Inst) -> Result<()> {
        let id = inst.word(0)?;
        let width = || match inst.word(1)? {
            bits @ (8 | 16 | 32 | 64) => Ok(bits as u8),
            bits => Err(unsupported!("{bits}-bit types")),
        };
        let count =
            || inst.word(2).ok().filter(|n| (2..=4).contains(n)).ok_or_else(|| invalid!("%{id} needs 2 to 4 parts"));
        let kind = match op {
            Spv::TypeVoid | Spv::TypeFunction => Kind::NoValue,
            Spv::TypeBool => Kind::Scalar(Numeric::Uint, 1),
            Spv::TypeInt => Kind::Scalar(if inst.word(2)? != 0 { Numeric::Sint } else { Numeric::Uint }, width()?),
            Spv::TypeFloat if inst.operands.len() > 2 || inst.word(1)? == 8 => {
                let minifloat = Some(super::minifloat::declared(inst)?);
                let ty = Type { minifloat, ..Type::new(Kind::Scalar(Numeric::Uint, width()?)) };
                self.has_minifloats = true;
                return self.define(id, Def::Type(self.arena.alloc(ty)));
            }
            Spv::TypeFloat => Kind::Scalar(Numeric::Float, width()?),
            Spv::TypeVector | Spv::TypeMatrix => match (op, self.ty(inst.word(1)?)?) {
                (Spv::TypeVector, part @ Type { kind: Kind::Scalar(..), .. }) => Kind::Vector(part, count()?),
                (Spv::TypeMatrix, part @ Type { kind: Kind::Vector(..), .. }) => Kind::Matrix(part, count()?),
                _ => return Err(invalid!("%{id} has parts of the wrong type")),
            },
            Spv::TypeArray | Spv::TypeRuntimeArray => Kind::Array {
                element: self.ty(inst.word(1)?)?,
                length: (op == Spv::TypeArray).then(|| self.constant(inst.word(2)?)).transpose()?,
                stride: self.decorations.of(id).array_stride,
            },
            Spv::TypeStruct => {
                let Decorated { block, buffer_block, .. } = self.decorations.of(id);
                Kind::Struct { members: self.members(inst)?, block, buffer_block }
            }
            Spv::TypePointer | Spv::TypeForwardPointer | Spv::TypeUntypedPointerKHR => Kind::Pointer(PointerType {
                is_untyped: op == Spv::TypeUntypedPointerKHR,
                id,
                class: StorageClass::from_u32(inst.word(1)?)
                    .ok_or_else(|| unsupported!("the storage class of %{id}"))?,
                pointee: match op {
                    Spv::TypePointer => Some(self.ty(inst.word(2)?)?),
                    Spv::TypeForwardPointer => None,
                    _ => Some(self.arena.alloc(Type::new(Kind::Scalar(Numeric::Uint, 8)))),
                },
            }),
            Spv::TypeCooperativeMatrixKHR => {
                let ty = self.cooperative_matrix_type(inst)?;
                return self.define(id, Def::Type(self.arena.alloc(ty)));
            }
            Spv::TypeImage => Kind::Image(self.image_type(inst)?),
            Spv::TypeSampler => Kind::Sampler,
            Spv::TypeSampledImage => Kind::SampledImage(self.ty(inst.word(1)?)?.image()?),
            _ => return Err(unsupported!("type Op{op:?}")),
        };
        let ty = Type::new(kind);
        within_limit("the nesting of types", ty.depth.into(), limits::TYPE_NESTING.into())?;
        self.define(id, Def::Type(self.arena.alloc(ty)))
    }

    fn members(&self, inst: Inst) -> Result<&'b [Member<'b>]> {
        let (mut first_element, mut end) = (0u32, 0u32);
        let mut members = bumpalo::collections::Vec::with_capacity_in(inst.rest(1).len(), self.arena);
        for (&ty, decorated) in inst.rest(1).iter().zip(self.decorations.of_members(inst.word(0)?, inst.rest(1).len()))
        {
            let ty = self.ty(ty)?;
            let natural_offset = end.checked_next_multiple_of(ty.align).unwrap_or(u32::MAX);
            members.push(Member { ty, decorated, first_element, natural_offset });
            (first_element, end) = (first_element.saturating_add(ty.elements), natural_offset.saturating_add(ty.bytes));
        }
        Ok(members.into_bump_slice())
    }

    fn image_type(&self, inst: Inst) -> Result<Image> {
        let declared = spirv::Dim::from_u32(inst.word(2)?);
        let dim = match declared {
            _ if inst.word(5)? != 0 => Dim::Multisampled,
            Some(spirv::Dim::Dim1D) => Dim::D1,
            Some(spirv::Dim::Dim2D | spirv::Dim::DimSubpassData) => Dim::D2,
            Some(spirv::Dim::Dim3D) => Dim::D3,
            Some(spirv::Dim::DimCube) => Dim::Cube,
            Some(spirv::Dim::DimBuffer) => Dim::Buffer,
            _ => return Err(unsupported!("image dimension {}", inst.word(2)?)),
        };
        let subpass = declared == Some(spirv::Dim::DimSubpassData);
        let (array, storage) = (inst.word(4)? != 0 || subpass, inst.word(6)? == 2 && !subpass);
        use spirv::ImageFormat::*;
        let channels = match spirv::ImageFormat::from_u32(inst.word(7)?) {
            Some(R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui) => 1,
            Some(
                Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui | Rg16ui | Rg8ui,
            ) => 2,
            Some(R11fG11fB10f) => 3,
            _ => 4,
        };
        Ok(Image { dim, array, storage, subpass, channels, is_wide: self.ty(inst.word(1)?)?.bits() == 64 })
    }

    fn declare_constant(&mut self, op: Spv, inst: Inst<'b>) -> Result<()> {
        let ty = self.ty(inst.word(0)?)?;
        let mut bits = match op {
            Spv::ConstantTrue | Spv::SpecConstantTrue => 1,
            Spv::ConstantFalse | Spv::SpecConstantFalse => 0,
            Spv::Constant | Spv::SpecConstant => {
                u64::from(inst.word(2)?) | u64::from(inst.rest(3).first().map_or(0, |&high| high)) << 32
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                return self.composite(Spv::CompositeConstruct, inst).map(drop);
            }
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                return self.composite(Spv::CompositeConstructReplicateEXT, inst).map(drop);
            }
            Spv::ConstantNull => return self.filled(ty, true).and_then(|zero| self.result(inst, zero)),
            _ => return Err(unsupported!("constant Op{op:?}")),
        };
        if let Some(id) = self.decorations.of(inst.word(1)?).spec_id {
            self.spec_ids.push(id);
            if let Some(value) = self.options.specialization.get(&id) {
                bits = specialize(value, ty).map_err(|problem| Error::Specialization { id, problem })?;
            }
        }
        let constant = self.b.int(ty.bits(), bits);
        self.result(inst, Val::Leaf(constant))
    }
}

fn specialize(value: &SpecValue, ty: &Type) -> std::result::Result<u64, String> {
    let text = match value {
        SpecValue::Bits(bits) => return Ok(if ty.bits() == 1 { (*bits != 0).into() } else { *bits }),
        SpecValue::Text(text) => text.trim().to_lowercase(),
    };
    if ty.minifloat.is_some() && !text.starts_with("0x") {
        return Err("a bfloat16 or 8-bit float is given by its bits, as in 0x3f80".into());
    }
    let integer = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16)).ok();
    let fits = |value: &i128| (-(1 << (ty.bits() - 1))..1 << ty.bits()).contains(value);
    let (bits, expected) = match (ty.numeric(), ty.bits()) {
        (_, 1) => (
            text.parse().ok().or(integer.filter(|n| matches!(n, 0 | 1)).map(|n| n == 1)).map(u64::from),
            "true or false",
        ),
        (Numeric::Float, bits) => (text.parse().ok().map(|number| Bits::from_f64(bits, number).value), "a number"),
        _ => (integer.filter(fits).map(|value| value as u64), "an integer that fits its type"),
    };
    bits.ok_or(format!("`{text}` is not {expected}"))
}
