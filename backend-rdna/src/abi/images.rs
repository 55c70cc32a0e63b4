//! Texture and image operations, rewritten with the operands that the hardware takes.

use super::descriptors::Descriptors;
use super::fragment::derivative;
use cranelift_entity::EntitySet;
use rdnac_isa::{Opcode, dim};
use rdnac_nir::op::index::{Atomic, Dim, ImageAccess, tex};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;

type Scalars = SmallVec<[Src; 16]>;

pub fn is_image_op(op: Op) -> bool {
    (Op::Tex..=Op::ImageSamples).contains(&op)
}

struct Image<'a, 'b> {
    b: &'a mut Builder<'b>,
    instr: Instr,
    srcs: [Src; tex::COUNT],
    dim: Dim,
    array: bool,
    descriptor: Src,
    /// The residency is wanted, which the hardware puts after the channels.
    is_sparse: bool,
    /// The texture unit converts the result to half floats.
    is_narrowed: bool,
}

/// The texels that are used only as half floats, by conversions that may round either way.
pub fn narrowed_results(shader: &Shader) -> EntitySet<Value> {
    let mut narrowed = EntitySet::new();
    let instrs = || shader.iter().filter(|_| shader.info.splits_widths);
    for (value, instr) in instrs() {
        let has_texels = matches!(instr.op, Op::Tex | Op::TexLod | Op::ImageLoad) && instr.imm[0] != Dim::Buffer as u32;
        if has_texels && instr.bits == 32 && instr.lanes() <= tex::RESIDENCY {
            narrowed.insert(value);
        }
    }
    for (user, instr) in instrs() {
        if (instr.op, instr.bits) != (Op::F2f, 16) || instr.flags.intersects(Flags::EXACT | Flags::INVARIANT) {
            shader.srcs(user).iter().for_each(|src| _ = narrowed.remove(src.value()));
        }
    }
    narrowed
}

/// `read` has a bit for each lane of the result that is used.
pub fn lower(b: &mut Builder, descriptors: &Descriptors, value: Value, read: u16, is_narrowed: bool) {
    let (instr, srcs) = (b[value], std::array::from_fn(|i| b.src(value, i)));
    let dim = Dim::from(instr.imm[0]);
    let descriptor = descriptors.load(b, srcs[tex::IMAGE], if dim == Dim::Buffer { 4 } else { 8 });
    let sampler = srcs[tex::SAMPLER].get().map_or(Src::NONE, |handle| descriptors.load(b, handle, 4));
    let mut image = Image {
        b,
        instr,
        srcs,
        dim,
        array: instr.imm[1] != 0,
        descriptor,
        is_sparse: read >> tex::RESIDENCY != 0,
        is_narrowed,
    };
    let read = (read as u32 & ((1 << instr.lanes.min(4)) - 1)).max(1);
    let result = match instr.op {
        Op::Tex | Op::TexLod | Op::TexGather => image.sample(sampler, read),
        Op::TexQueryLod => image.query_lod(sampler),
        Op::ImageLoad | Op::ImageStore | Op::ImageAtomic => image.access(read),
        _ => image.query(descriptors.robust),
    };
    if instr.lanes > 0 {
        b.replace(value, result);
    }
}

impl Image<'_, '_> {
    fn hardware_dim(&self, sampled: bool) -> u8 {
        match (self.dim, self.array) {
            (Dim::D1 | Dim::Buffer, false) => dim::D1,
            (Dim::D1 | Dim::Buffer, true) => dim::D1_ARRAY,
            (Dim::D2, false) => dim::D2,
            (Dim::Cube, _) if sampled => dim::CUBE,
            (Dim::D2 | Dim::Cube, _) => dim::D2_ARRAY,
            (Dim::D3, _) => dim::D3,
            (Dim::Multisampled, false) => dim::D2_MSAA,
            (Dim::Multisampled, true) => dim::D2_MSAA_ARRAY,
        }
    }

    fn emit(&mut self, opcode: Opcode, dmask: u32, lanes: usize, sampler: Src, data: Src, address: &[Src]) -> Src {
        let access = match self.instr.op {
            Op::ImageStore | Op::ImageAtomic => ImageAccess::Write,
            _ if self.instr.needs_quad() => ImageAccess::ReadQuad,
            _ => ImageAccess::Read,
        };
        let mut flags = self.instr.flags - Flags::NON_UNIFORM;
        flags.set(Flags::CAN_REORDER, self.instr.is_pure());
        let dmask = if self.is_narrowed { dmask | tex::D16 } else { dmask };
        let imm = [opcode as u32, self.hardware_dim(sampler.is_some()).into(), dmask, access as u32];
        let srcs: Scalars = [self.descriptor, sampler, data].into_iter().chain(address.iter().copied()).collect();
        let words = if self.is_narrowed { lanes.div_ceil(2) } else { lanes + usize::from(self.is_sparse) };
        let result =
            self.b.emit(Instr::new(Op::ImageAmd, self.instr.bits, words).with_imm(imm).with_flags(flags), &srcs);
        if !self.is_narrowed {
            return result;
        }
        // The users' conversions cancel these.
        let halves = self.b.bitcast(result, 16);
        self.b.vec_of(lanes, |b, lane| b.convert(Op::F2f, 32, halves.lane(lane)))
    }

    /// Spreads the channels that `dmask` selected back over the original lanes.
    fn spread(&mut self, packed: Src, dmask: u32) -> Src {
        let below = |lane: usize| (dmask & ((1 << lane) - 1)).count_ones() as usize;
        packed.select((0..self.instr.lanes()).map(|lane| below(lane).min(packed.lanes() - 1)))
    }

    fn sample(&mut self, mut sampler: Src, read: u32) -> Src {
        let srcs = self.srcs;
        let has = |operand: usize| srcs[operand].is_some();
        let is_gather = self.instr.op == Op::TexGather;
        let is_base_level = is_gather
            || (self.instr.op == Op::TexLod && self.b.as_u32(srcs[tex::LOD]).is_some_and(|bits| bits << 1 == 0));
        let has_bias = self.instr.op == Op::Tex && has(tex::LOD);
        let has_level = self.instr.op == Op::TexLod && has(tex::LOD) && !is_base_level;
        let has_clamp = has(tex::MIN_LOD) && !is_base_level && !has_level;

        let mut address = Scalars::new();
        if has(tex::OFFSET) {
            let fields: Scalars = (0..)
                .step_by(8)
                .zip(srcs[tex::OFFSET].scalars())
                .map(|(shift, offset)| {
                    let offset = self.b.alu_imm(Op::Iand, offset, 63);
                    self.b.alu_imm(Op::Ishl, offset, shift)
                })
                .collect();
            address.extend(fields.into_iter().reduce(|x, y| self.b.ior(x, y)));
        }
        address.extend(has_bias.then_some(srcs[tex::LOD]).into_iter().chain(srcs[tex::COMPARE].get()));
        address.extend(self.float_coordinates(true));
        address.extend(has_level.then_some(srcs[tex::LOD]).into_iter().chain(has_clamp.then_some(srcs[tex::MIN_LOD])));

        let suffixes = [
            (has(tex::COMPARE), "_c"),
            (has(tex::DDX), "_d"),
            (has_bias, "_b"),
            (has_level, "_l"),
            (is_base_level, "_lz"),
            (has_clamp, "_cl"),
            (has(tex::OFFSET), "_o"),
        ];
        let mut name = String::from(if is_gather { "image_gather4" } else { "image_sample" });
        name.extend(suffixes.into_iter().filter_map(|(present, suffix)| present.then_some(suffix)));
        let opcode = Opcode::from_name(&name).expect("the frontend allows only combinations that exist");
        if is_gather {
            // A sampler's TRUNC_COORD bit would shift the four texels.
            let first = self.b.alu_imm(Op::Iand, sampler.lane(0), !(1 << 27));
            sampler = self.b.vec(&[first, sampler.lane(1), sampler.lane(2), sampler.lane(3)]);
            let texels = self.emit(opcode, 1 << self.instr.imm[2], 4, sampler, Src::NONE, &address);
            return self.spread(texels, 15);
        }
        let packed = self.emit(opcode, read, read.count_ones() as usize, sampler, Src::NONE, &address);
        self.spread(packed, read)
    }

    /// Any gradients, then the coordinates. Without `has_layer`, an array's layer is 0.
    fn float_coordinates(&mut self, has_layer: bool) -> Scalars {
        let (coord, count) = (self.srcs[tex::COORD], self.dim.coordinates());
        let gradients = [self.srcs[tex::DDX], self.srcs[tex::DDY]];
        let b = &mut *self.b;
        let layer = self.array.then(|| if has_layer { b.alu(Op::FroundEven, &[coord.lane(count)]) } else { b.u32(0) });
        if self.dim != Dim::Cube {
            let gradients = gradients.into_iter().flat_map(Src::scalars);
            return gradients.chain(coord.scalars().take(count)).chain(layer).collect();
        }

        let direction = [0, 1, 2].map(|axis| coord.lane(axis));
        let [face, s, t, twice_major] =
            [Op::CubeId, Op::CubeS, Op::CubeT, Op::CubeMajor].map(|op| b.alu(op, &direction));
        let twice_major = b.fabs(twice_major);
        let scale = b.alu(Op::Frcp, &[twice_major]);
        let mut result = Scalars::new();
        for gradient in gradients.into_iter().filter_map(Src::get) {
            // The quotient rule, on s / 2m.
            let [ds, dt, dm] = project_on_face(b, face, gradient);
            for (position, change) in [(s, ds), (t, dt)] {
                let (position, shrinks) = (b.fmul(position, scale), b.alu_float(Op::Fmul, dm, -2.0));
                let numerator = b.fmad(position, shrinks, change);
                result.push(b.fmul(numerator, scale));
            }
        }
        // A face spans 1 to 2, and each layer counts as eight faces.
        let (middle, eight) = (b.float(32, 1.5), b.float(32, 8.0));
        result.extend([
            b.fmad(s, scale, middle),
            b.fmad(t, scale, middle),
            layer.map_or(face, |layer| b.fmad(layer, eight, face)),
        ]);
        result
    }

    fn query_lod(&mut self, sampler: Src) -> Src {
        let address = self.float_coordinates(false);
        let levels = self.emit(Opcode::image_get_lod, 3, 2, sampler, Src::NONE, &address);
        // The hardware clamps the raw level, which should be minus infinity where the coordinates do not change.
        let b = &mut *self.b;
        let mut change = b.u32(0);
        for (coordinate, step) in itertools::iproduct!(self.srcs[tex::COORD].scalars(), [1, 2]) {
            let slope = derivative(b, coordinate, step, false);
            let slope = b.fabs(slope);
            change = b.fadd(change, slope);
        }
        let (is_still, lowest) = (b.alu_float(Op::Feq, change, 0.0), b.float(32, f32::MIN.into()));
        let raw = b.bcsel(is_still, lowest, levels.lane(1));
        b.vec(&[levels.lane(0), raw])
    }

    fn access(&mut self, read: u32) -> Src {
        use Opcode::*;
        let (data, level) = (self.srcs[tex::DATA], self.srcs[tex::LOD]);
        let has_level = level.is_some()
            && self.dim != Dim::Multisampled
            && self.dim != Dim::Buffer
            && self.b.as_u32(level) != Some(0);
        let mut address: Scalars = self.srcs[tex::COORD].scalars().collect();
        if has_level || self.dim == Dim::Multisampled {
            address.push(level.get().unwrap_or_else(|| self.b.u32(0)));
        }
        let is_buffer = self.dim == Dim::Buffer;
        match self.instr.op {
            Op::ImageLoad => {
                let last = read.ilog2() as usize;
                let (opcode, dmask) = match is_buffer {
                    true => (
                        [buffer_load_format_x, buffer_load_format_xy, buffer_load_format_xyz, buffer_load_format_xyzw]
                            [last],
                        (2 << last) - 1,
                    ),
                    false => (if has_level { image_load_mip } else { image_load }, read),
                };
                let packed = self.emit(opcode, dmask, dmask.count_ones() as usize, Src::NONE, Src::NONE, &address);
                self.spread(packed, dmask)
            }
            Op::ImageStore => {
                // The hardware repeats the first channel in those that are left out.
                let differs = |&lane: &usize| self.b.resolve(data.lane(lane)) != self.b.resolve(data.lane(0));
                let data = data.select(0..=(1..data.lanes()).rfind(differs).unwrap_or(0));
                let by_size =
                    [buffer_store_format_x, buffer_store_format_xy, buffer_store_format_xyz, buffer_store_format_xyzw];
                let opcode = if is_buffer {
                    by_size[data.lanes() - 1]
                } else if has_level {
                    image_store_mip
                } else {
                    image_store
                };
                self.emit(opcode, (1 << data.lanes()) - 1, 0, Src::NONE, data, &address)
            }
            _ => {
                let opcodes = crate::select::atomic_opcodes(Atomic::from(self.instr.imm[2]));
                let (words, operands) = (data.lanes(), data.scalars().chain(self.srcs[tex::COMPARE].scalars()));
                let data = self.b.vec(&Scalars::from_iter(operands));
                self.emit(
                    if is_buffer {
                        crate::select::atomic_variant(opcodes.buffer, 32 * words as u8, false)
                    } else {
                        opcodes.image
                    },
                    (1 << data.lanes()) - 1,
                    words,
                    Src::NONE,
                    data,
                    &address,
                )
            }
        }
    }

    /// Sizes and counts come from the descriptor's fields. With `robust`, a null descriptor gives zeros.
    fn query(&mut self, robust: bool) -> Src {
        const TYPE_2D: u64 = 9;
        let (b, descriptor) = (&mut *self.b, self.descriptor);
        if self.dim == Dim::Buffer {
            return descriptor.lane(2);
        }
        let field =
            |b: &mut Builder, word: usize, offset: u32, count: u32| b.field(descriptor.lane(word), offset, count);
        let (one, first_level, last_level) = (b.u32(1), field(b, 1, 25, 5), field(b, 3, 15, 5));
        let result = match self.instr.op {
            Op::ImageSamples => b.alu(Op::Ishl, &[one, last_level]),
            Op::ImageLevels => {
                let above_first = b.isub(last_level, first_level);
                b.iadd(above_first, one)
            }
            _ => {
                let level = self.srcs[tex::LOD].get().map_or(first_level, |level| b.iadd(first_level, level));
                let (width_low, width_high) = (field(b, 1, 30, 2), field(b, 2, 0, 14));
                let width_high = b.alu_imm(Op::Ishl, width_high, 2);
                let last_texels = [b.iadd(width_high, width_low), field(b, 2, 14, 16), field(b, 4, 0, 14)];
                let (lanes, array, dim) = (self.instr.lanes(), self.array, self.dim);
                b.vec_of(lanes, |b, axis| {
                    if !array || axis + 1 < lanes {
                        let size = b.iadd(last_texels[axis], one);
                        let size = b.alu(Op::Ushr, &[size, level]);
                        return b.alu(Op::Umax, &[size, one]);
                    }
                    let (end, first, kind) = (b.iadd(last_texels[2], one), field(b, 4, 16, 13), field(b, 3, 28, 4));
                    let layers = b.isub(end, first);
                    if dim == Dim::Cube {
                        return b.alu_imm(Op::Udiv, layers, 6);
                    }
                    // An array view of a plain 2D image keeps its pitch in that field.
                    let is_plain = b.alu_imm(Op::Ieq, kind, TYPE_2D);
                    b.bcsel(is_plain, one, layers)
                })
            }
        };
        if !robust {
            return result;
        }
        let (is_null, zero) = (b.alu_imm(Op::Ieq, descriptor.lane(1), 0), b.u32(0));
        b.vec_of(result.lanes(), |b, i| b.bcsel(is_null, zero, result.lane(i)))
    }
}

/// A vector's components along the s, t and outward axes of a cube face.
fn project_on_face(b: &mut Builder, face: Src, vector: Src) -> [Src; 3] {
    let [x, y, z] = [0, 1, 2].map(|axis| vector.lane(axis));
    let [minus_x, minus_y, minus_z] = [x, y, z].map(|component| b.fneg(component));
    let by_face = [
        [minus_z, z, x, x, x, minus_x],
        [minus_y, minus_y, z, minus_z, minus_y, minus_y],
        [x, minus_x, y, minus_y, z, minus_z],
    ];
    by_face.map(|choices| {
        (1..6).fold(choices[0], |earlier, index| {
            let reached = b.alu_float(Op::Fge, face, index as f64);
            if choices[index] == choices[index - 1] { earlier } else { b.bcsel(reached, choices[index], earlier) }
        })
    })
}
