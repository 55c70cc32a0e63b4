//! Sampling, image access and image queries.

use super::Translator;
use super::memory::settled;
use super::pointer::{Pointer, Space};
use super::value::Val;
use crate::error::{Result, invalid, unsupported};
use crate::inst::Inst;
use crate::types::{Image, Kind, Type};
use rdnac_nir::op::index::{Dim, Numeric, tex};
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::{ImageOperands, Op as Spv};

/// An image instruction under construction.
struct Access<'b> {
    image: Image,
    srcs: [Src; tex::COUNT],
    flags: Flags,
    /// A gather's four offsets.
    offsets: Option<Val<'b>>,
    /// The result has a lane for the residency.
    is_sparse: bool,
}

/// The instruction that a sparse one adds a residency code to.
fn plain_form(sparse: Spv) -> Option<Spv> {
    Some(match sparse {
        Spv::ImageSparseSampleImplicitLod | Spv::ImageSparseSampleExplicitLod => Spv::ImageSampleImplicitLod,
        Spv::ImageSparseSampleDrefImplicitLod | Spv::ImageSparseSampleDrefExplicitLod => {
            Spv::ImageSampleDrefImplicitLod
        }
        Spv::ImageSparseGather => Spv::ImageGather,
        Spv::ImageSparseDrefGather => Spv::ImageDrefGather,
        Spv::ImageSparseFetch | Spv::ImageSparseRead => Spv::ImageRead,
        _ => return None,
    })
}

impl<'b> Translator<'b> {
    pub(super) fn image(&mut self, op: Spv, inst: Inst<'b>) -> Result<bool> {
        self.b.flags = Flags::empty();
        let (is_sparse, op) = plain_form(op).map_or((false, op), |plain| (true, plain));
        let result = match op {
            Spv::ImageSparseTexelsResident => {
                let code = self.src(inst, 2)?;
                self.b.alu_imm(Op::Ieq, code, 0)
            }
            Spv::SampledImage => {
                let handles = [self.src(inst, 2)?.lane(0), self.src(inst, 3)?.lane(0)];
                self.b.vec(&handles)
            }
            Spv::Image => self.src(inst, 2)?.lane(0),
            Spv::ImageSampleImplicitLod | Spv::ImageSampleExplicitLod => self.sample(inst, false, false)?,
            Spv::ImageSampleDrefImplicitLod | Spv::ImageSampleDrefExplicitLod => self.sample(inst, true, false)?,
            Spv::ImageSampleProjImplicitLod | Spv::ImageSampleProjExplicitLod => self.sample(inst, false, true)?,
            Spv::ImageSampleProjDrefImplicitLod | Spv::ImageSampleProjDrefExplicitLod => {
                self.sample(inst, true, true)?
            }
            Spv::ImageGather | Spv::ImageDrefGather => self.gather(inst, op == Spv::ImageDrefGather)?,
            Spv::ImageFetch | Spv::ImageRead => {
                let access = self.texel_access(inst, 2, 4)?;
                let texel = self.emit_access(&access, Instr::new(Op::ImageLoad, 32, 4));
                if is_sparse { texel } else { self.texel_of_type(texel, self.ty(inst.word(0)?)?) }
            }
            // These chips store every sample, so each sample is its own fragment.
            Spv::FragmentMaskFetchAMD => self.b.u32(0x7654_3210),
            Spv::FragmentFetchAMD => {
                let mut access = self.texel_access(inst, 2, inst.operands.len())?;
                access.srcs[tex::LOD] = self.src32(inst, 4)?;
                self.emit_access(&access, Instr::new(Op::ImageLoad, 32, 4))
            }
            Spv::ImageWrite => {
                let mut access = self.texel_access(inst, 0, 3)?;

                let texel = self.src(inst, 2)?;
                access.srcs[tex::DATA] = match access.image.is_wide {
                    true => self.b.bitcast(texel.lane(0), 32),
                    false => texel.select(0..texel.lanes().min(access.image.channels.into())),
                };
                self.emit_access(&access, Instr::effect(Op::ImageStore));
                return Ok(true);
            }
            Spv::ImageTexelPointer => return self.texel_pointer(inst).map(|()| true),
            Spv::ImageQueryLod => {
                let mut access = self.open_sampled(inst)?;
                access.srcs[tex::COORD] = first_lanes(self.src(inst, 3)?, access.image.dim.coordinates())?;
                self.emit_access(&access, Instr::new(Op::TexQueryLod, 32, 2))
            }
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod | Spv::ImageQueryLevels | Spv::ImageQuerySamples => {
                self.query(op, inst)?
            }
            _ => return Ok(false),
        };
        if !is_sparse {
            return self.handled(inst, result);
        }
        let texel = self.texel_of_type(result, self.ty(inst.word(0)?)?.part(1)?);
        let both = self.matrix_value(&[result.lane(tex::RESIDENCY), texel]);
        self.result(inst, both).map(|()| true)
    }

    /// The first of four loaded words, or the 64-bit channel that two of them make.
    fn texel_of_type(&mut self, words: Src, ty: &Type) -> Src {
        let mut channels = words;
        if ty.bits() == 64 {
            let (red, zero, one) = (self.b.bitcast(words.select(0..2), 64), self.b.int(64, 0), self.b.int(64, 1));
            channels = self.b.vec(&[red, zero, zero, one]);
        }
        channels.select(0..ty.lanes().clamp(1, 4))
    }

    fn open(&mut self, inst: Inst, at: usize) -> Result<Access<'b>> {
        let (ty, value) = self.typed(inst.word(at)?)?;
        let (image, handles) = (ty.image()?, value.leaf()?);
        let mut srcs = [Src::NONE; tex::COUNT];
        for (src, handle) in srcs.iter_mut().zip(handles.scalars()) {
            *src = self.b.resolve(handle);
        }
        let handle = self.b[srcs[tex::IMAGE].value()];
        let flags = match handle.op {
            _ if !image.storage => self.descriptor_flags | Flags::CAN_REORDER,
            Op::Descriptor => handle.flags,
            _ => self.descriptor_flags | self.any_image_flags,
        };
        Ok(Access { image, srcs, flags, offsets: None, is_sparse: plain_form(inst.op()?).is_some() })
    }

    fn open_sampled(&mut self, inst: Inst) -> Result<Access<'b>> {
        let access = self.open(inst, 2)?;
        if !access.srcs[tex::SAMPLER].is_some() || matches!(access.image.dim, Dim::Buffer | Dim::Multisampled) {
            return Err(invalid!("%{} cannot be sampled", inst.word(2)?));
        }
        Ok(access)
    }

    fn emit_access(&mut self, access: &Access, mut instr: Instr) -> Src {
        instr.imm[..2].copy_from_slice(&[access.image.dim as u32, access.image.array.into()]);
        let flags = if instr.op == Op::ImageLoad { settled(access.flags) } else { access.flags - Flags::CAN_REORDER };
        if access.is_sparse {
            instr.lanes = tex::RESIDENCY as u8 + 1;
        }
        let used = access.srcs.iter().rposition(|src| src.is_some()).unwrap_or(0);
        self.b.emit(instr.with_flags(flags), &access.srcs[..=used])
    }

    /// Reads the optional operands, which follow their mask in the order of its bits.
    fn image_operands(&mut self, access: &mut Access<'b>, inst: Inst, mask_at: usize) -> Result<()> {
        let mask = ImageOperands::from_bits_retain(inst.rest(mask_at).first().copied().unwrap_or(0));
        let mut next = mask_at + 1;
        for operand in (0..32).map(|bit| ImageOperands::from_bits_retain(1 << bit)).filter(|&bit| mask.contains(bit)) {
            let positions: &[usize] = match operand {
                ImageOperands::BIAS | ImageOperands::LOD | ImageOperands::SAMPLE => &[tex::LOD],
                ImageOperands::GRAD => &[tex::DDX, tex::DDY],
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => &[tex::OFFSET],
                ImageOperands::MIN_LOD => &[tex::MIN_LOD],
                _ => &[],
            };
            for &position in positions {
                access.srcs[position] = self.src(inst, next)?;
                next += 1;
            }
            match operand {
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    access.offsets = Some(self.operand(inst, next)?);
                    next += 1;
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => next += 1,
                ImageOperands::NON_PRIVATE_TEXEL => access.flags |= Flags::COHERENT,
                ImageOperands::VOLATILE_TEXEL => access.flags |= Flags::VOLATILE,
                _ => {}
            }
        }
        Ok(())
    }

    /// The part that sampling and gathering share.
    fn filtered_access(&mut self, inst: Inst, mask_at: usize) -> Result<Access<'b>> {
        let mut access = self.open_sampled(inst)?;
        let count = access.image.dim.coordinates() + usize::from(access.image.array);
        access.srcs[tex::COORD] = first_lanes(self.src(inst, 3)?, count)?;
        self.image_operands(&mut access, inst, mask_at)?;
        Ok(access)
    }

    fn sample(&mut self, inst: Inst, compares: bool, projects: bool) -> Result<Src> {
        let mask_at = 4 + usize::from(compares);
        let mut access = self.filtered_access(inst, mask_at)?;
        if compares {
            access.srcs[tex::COMPARE] = self.src(inst, 4)?;
        }
        if projects {
            let count = access.srcs[tex::COORD].lanes();
            let divisor = first_lanes(self.src(inst, 3)?, count + 1)?.lane(count);
            for position in [tex::COORD, tex::COMPARE].into_iter().take(1 + usize::from(compares)) {
                access.srcs[position] = self.b.fdiv(access.srcs[position], divisor);
            }
        }
        let mask = ImageOperands::from_bits_retain(inst.rest(mask_at).first().copied().unwrap_or(0));
        let explicit = mask.intersects(ImageOperands::LOD | ImageOperands::GRAD);
        // Where there are no derivatives, the base level is used.
        let op = if explicit || !self.has_derivatives { Op::TexLod } else { Op::Tex };
        if op == Op::TexLod && !explicit {
            access.srcs[tex::LOD] = self.b.u32(0);
        }
        Ok(self.emit_access(&access, Instr::new(op, 32, if compares { 1 } else { 4 })))
    }

    fn gather(&mut self, inst: Inst, compares: bool) -> Result<Src> {
        let mut access = self.filtered_access(inst, 5)?;
        if access.srcs[tex::LOD].is_some() {
            return Err(unsupported!("a gather with a bias or a level"));
        }
        let component = if compares { 0 } else { self.constant(inst.word(4)?)? & 3 };
        if compares {
            access.srcs[tex::COMPARE] = self.src(inst, 4)?;
        }

        let instr = Instr::new(Op::TexGather, 32, 4).with_imm([0, 0, component]);
        let Some(offsets) = access.offsets else { return Ok(self.emit_access(&access, instr)) };
        // Each offset names one texel: the last of the four that a gather there returns.
        let mut texels = vec![];
        let mut residency = self.b.u32(0);
        for i in 0..4 {
            access.srcs[tex::OFFSET] = offsets.part(i)?.leaf()?;
            let gathered = self.emit_access(&access, instr);
            texels.push(gathered.lane(3));
            if access.is_sparse {
                residency = self.b.ior(residency, gathered.lane(tex::RESIDENCY));
            }
        }
        texels.extend(access.is_sparse.then_some(residency));
        Ok(self.b.vec(&texels))
    }

    /// An access by integer coordinates, which follow the image at operand `at`.
    fn texel_access(&mut self, inst: Inst, at: usize, mask_at: usize) -> Result<Access<'b>> {
        let mut access = self.open(inst, at)?;
        access.srcs[tex::SAMPLER] = Src::NONE;
        self.image_operands(&mut access, inst, mask_at)?;
        let mut coord = self.src32(inst, at + 1)?;
        let mut offset = std::mem::take(&mut access.srcs[tex::OFFSET]);
        if access.image.subpass {
            offset = first_lanes(coord, 2)?;
            let (pixel, layer) = (self.b.emit(Instr::new(Op::PixelCoord, 32, 2), &[]), self.system_value(Op::Layer, 0));
            coord = self.b.vec(&[pixel.lane(0), pixel.lane(1), layer]);
        }
        let coord = first_lanes(coord, texel_coordinates(access.image))?;
        access.srcs[tex::COORD] = self.b.vec_of(coord.lanes(), |b, i| {
            if i < offset.lanes() { b.iadd(coord.lane(i), offset.lane(i)) } else { coord.lane(i) }
        });
        Ok(access)
    }

    fn texel_pointer(&mut self, inst: Inst<'b>) -> Result<()> {
        let variable = self.pointer(inst, 2)?;
        let (image, handle) = (variable.ty.image()?, self.load(variable)?.leaf()?);
        let sample = if image.dim == Dim::Multisampled { self.src32(inst, 4)? } else { Src::NONE };
        let space =
            Space::Texel { image, handle, coord: first_lanes(self.src32(inst, 3)?, texel_coordinates(image))?, sample };
        let ty = self.arena.alloc(Type::new(Kind::Scalar(Numeric::Uint, if image.is_wide { 64 } else { 32 })));
        self.result(inst, Val::Pointer(self.arena.alloc(Pointer { flags: variable.flags, ..Pointer::new(space, ty) })))
    }

    /// A load, store or atomic through a texel pointer. `data` is the value, then the comparand.
    pub(super) fn access_texel(&mut self, pointer: &Pointer, instr: Instr, data: &[Src]) -> Src {
        let Space::Texel { image, handle, coord, sample } = pointer.space else {
            unreachable!("the caller has matched it")
        };
        let mut srcs = [Src::NONE; tex::COUNT];
        (srcs[tex::IMAGE], srcs[tex::COORD], srcs[tex::LOD]) = (handle, coord, sample);
        for (position, &src) in [tex::DATA, tex::COMPARE].into_iter().zip(data) {
            srcs[position] = if image.is_wide { self.b.bitcast(src.lane(0), 32) } else { src };
        }
        let access = Access { image, srcs, flags: pointer.flags, offsets: None, is_sparse: false };
        if instr.bits != 64 {
            return self.emit_access(&access, instr);
        }
        let words = self.emit_access(&access, Instr::new(instr.op, 32, 2).with_imm(instr.imm));
        self.b.bitcast(words, 64)
    }

    fn query(&mut self, op: Spv, inst: Inst) -> Result<Src> {
        let mut access = self.open(inst, 2)?;
        access.srcs[tex::SAMPLER] = Src::NONE;
        access.flags &= Flags::NON_UNIFORM;
        if op == Spv::ImageQuerySizeLod {
            access.srcs[tex::LOD] = self.src32(inst, 3)?;
        }
        let axes = if access.image.dim == Dim::Cube { 2 } else { access.image.dim.coordinates() };
        let instr = match op {
            Spv::ImageQueryLevels => Instr::new(Op::ImageLevels, 32, 1),
            Spv::ImageQuerySamples => Instr::new(Op::ImageSamples, 32, 1),
            _ => Instr::new(Op::ImageSize, 32, axes + usize::from(access.image.array)),
        };
        Ok(self.emit_access(&access, instr))
    }
}

/// The third coordinate of a cube counts faces through all its layers.
fn texel_coordinates(image: Image) -> usize {
    image.dim.coordinates() + usize::from(image.array && image.dim != Dim::Cube)
}

fn first_lanes(coord: Src, count: usize) -> Result<Src> {
    if coord.lanes() < count {
        return Err(invalid!("an image needs {count} coordinates, not {}", coord.lanes()));
    }
    Ok(coord.select(0..count))
}
