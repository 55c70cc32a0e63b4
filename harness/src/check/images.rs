//! Image intrinsics, in the frontend's form and in the hardware's. Both end in the emulator's texture unit.

use super::races::Access;
use super::world::{World, atomic_of, operand};
use rdnac_emulator::texture::{self, Lod, Lookup};
use rdnac_emulator::{Atomic, BufferDescriptor, ImageDescriptor, TexelFormat};
use rdnac_isa::{Format, Instruction, Opcode, dim, flag};
use rdnac_nir::interpreter::{Call, Lane, Stop};
use rdnac_nir::op::index::{Dim, tex};
use rdnac_nir::op::{Bits, evaluate};
use rdnac_nir::{Info, Op};

/// `image_amd`'s first address operand.
const ADDRESS: usize = 3;

type Channels = [Option<u32>; 4];

pub(super) fn is_image_op(op: Op) -> bool {
    (Op::Tex..=Op::ImageSamples).contains(&op) || op == Op::ImageAmd
}

pub(super) fn hardware_dim(dim: Dim, array: bool) -> u8 {
    let [plain, arrayed] = match dim {
        Dim::D1 | Dim::Buffer => [dim::D1, dim::D1_ARRAY],
        Dim::D2 => [dim::D2, dim::D2_ARRAY],
        Dim::D3 => [dim::D3; 2],
        Dim::Cube => [dim::CUBE; 2],
        Dim::Multisampled => [dim::D2_MSAA, dim::D2_MSAA_ARRAY],
    };
    if array { arrayed } else { plain }
}

/// What an image instruction asks for, whichever form it has.
enum Request {
    Sample(Lookup),
    Gather(Lookup, usize),
    QueryLod(Lookup),
    Texel { place: Place, action: Action },
}

struct Place {
    /// `None` for a texel buffer.
    dim: Option<u8>,
    coordinates: [u32; 4],
    level: u32,
}

enum Action {
    Load,
    Store,
    /// With the operand and lane of the comparand.
    Atomic(Atomic, (usize, usize)),
}

/// An operand's lanes, then zeros.
fn words<const N: usize>(call: &Call, i: usize) -> Option<[u32; N]> {
    let mut words = [0; N];
    for (lane, word) in words.iter_mut().enumerate().take(call.lanes(i)) {
        *word = operand(call, i, lane)?;
    }
    Some(words)
}

fn floats<const N: usize>(call: &Call, i: usize) -> Option<[f32; N]> {
    words(call, i).map(|words| words.map(f32::from_bits))
}

/// A direction as the position on a face that the texture unit takes.
fn project_on_cube(info: &Info, [x, y, z, layer]: [f32; 4]) -> [f32; 3] {
    let apply = |op, operands: &[f32]| {
        let operands: Vec<Bits> = operands.iter().map(|operand| Bits::new(32, operand.to_bits().into())).collect();
        f32::from_bits(evaluate(op, 32, &operands, info).value as u32)
    };
    let [face, s, t, major] = [Op::CubeId, Op::CubeS, Op::CubeT, Op::CubeMajor].map(|op| apply(op, &[x, y, z]));
    let scale = apply(Op::Frcp, &[major.abs()]);
    [s.mul_add(scale, 1.5), t.mul_add(scale, 1.5), layer.round_ties_even().mul_add(8.0, face)]
}

/// `None` if an operand is undefined.
fn frontend_request(call: &Call) -> Option<Request> {
    let (instr, has) = (call.instr, |i| call.lanes(i) > 0);
    let (kind, array) = (Dim::from(instr.imm[0]), instr.imm[1] != 0);
    let dim = hardware_dim(kind, array);
    let action = match instr.op {
        Op::ImageLoad => Action::Load,
        Op::ImageStore => Action::Store,
        Op::ImageAtomic => Action::Atomic(atomic_of(instr.imm[2].into()), (tex::COMPARE, 0)),
        _ => {
            let mut at: [f32; 4] = floats(call, tex::COORD)?;
            at[kind.coordinates()] = at[kind.coordinates()].round_ties_even();
            let optional = |i| floats(call, i).map(|[value]| has(i).then_some(value));
            let lookup = Lookup {
                dim,
                coordinates: if kind == Dim::Cube {
                    project_on_cube(&call.shader.info, at)
                } else {
                    [at[0], at[1], at[2]]
                },
                lod: match has(tex::DDX) {
                    true => Lod::Gradients { dx: floats(call, tex::DDX)?, dy: floats(call, tex::DDY)?, bias: 0.0 },
                    false => Lod::Level(optional(tex::LOD)?.unwrap_or(0.0)),
                },
                min_lod: optional(tex::MIN_LOD)?,
                offset: words(call, tex::OFFSET)?.map(six_bits),
                compare: optional(tex::COMPARE)?,
                unnormalized: false,
            };
            return Some(if instr.op == Op::TexGather {
                Request::Gather(lookup, instr.imm[2] as usize)
            } else {
                Request::Sample(lookup)
            });
        }
    };
    let (mut coordinates, [mut level]) = (words(call, tex::COORD)?, words(call, tex::LOD)?);
    if kind == Dim::Multisampled {
        coordinates[call.lanes(tex::COORD)] = std::mem::take(&mut level);
    }
    Some(Request::Texel { place: Place { dim: (kind != Dim::Buffer).then_some(dim), coordinates, level }, action })
}

fn six_bits(offset: u32) -> i32 {
    (offset << 26) as i32 >> 26
}

/// By the end of an image or buffer opcode's name.
fn atomic_named(operation: &str) -> Option<Atomic> {
    Some(match operation.trim_end_matches(char::is_numeric).trim_end_matches("_b") {
        "add_uint" | "add_u" => Atomic::Add,
        "sub_uint" | "sub_u" => Atomic::Sub,
        "min_int" | "min_i" => Atomic::SignedMin,
        "max_int" | "max_i" => Atomic::SignedMax,
        "min_uint" | "min_u" => Atomic::UnsignedMin,
        "max_uint" | "max_u" => Atomic::UnsignedMax,
        "add_flt" | "add_f" => Atomic::FloatAdd,
        "min_flt" | "min_num_f" => Atomic::FloatMin,
        "max_flt" | "max_num_f" => Atomic::FloatMax,
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "swap" => Atomic::Swap,
        "cmpswap" => Atomic::CompareSwap,
        _ => return None,
    })
}

fn hardware_request(call: &Call) -> Option<Request> {
    let [opcode, dim, dmask, _] = call.instr.imm;
    let mut instruction = Instruction::new(Opcode::ALL[opcode as usize], &[], &[]);
    instruction.mods.dim = dim as u8;
    let (info, layout, dim) = (instruction.opcode.info(), instruction.address_layout(), dim as u8);
    let address: Option<Vec<u32>> =
        (ADDRESS..call.shader.srcs(call.value).len()).map(|i| operand(call, i, 0)).collect();
    let mut address = address?.into_iter();
    let mut take =
        |count: usize| -> [u32; 4] { std::array::from_fn(|i| if i < count { address.next().unwrap_or(0) } else { 0 }) };
    let mut take_if = |flags| info.has(flags).then(|| take(1)[0]);

    if info.format != Format::Sample {
        let action = match info.name.split_once("_atomic_") {
            Some((_, operation)) => Action::Atomic(atomic_named(operation)?, (tex::DATA, 1)),
            None if info.has(flag::STORE) => Action::Store,
            None => Action::Load,
        };
        let place = Place {
            dim: info.name.starts_with("image").then_some(dim),
            coordinates: take(layout.coordinates),
            level: take(1)[0],
        };
        return Some(Request::Texel { place, action });
    }
    let offsets = take_if(flag::OFFSET).unwrap_or(0);
    let [bias, compare] = [flag::BIAS, flag::COMPARE].map(|operand| take_if(operand).map(f32::from_bits));
    let [dx, dy, coordinates, [level, ..]] = [layout.gradients, layout.gradients, layout.coordinates, 1]
        .map(take)
        .map(|[x, y, z, _]| [x, y, z].map(f32::from_bits));
    let lookup = Lookup {
        dim,
        coordinates,
        lod: if info.has(flag::GRADIENTS) {
            Lod::Gradients { dx, dy, bias: 0.0 }
        } else {
            Lod::Level(if call.instr.needs_quad() { bias.unwrap_or(0.0) } else { level })
        },
        min_lod: info.has(flag::LOD_CLAMP).then_some(level),
        offset: [0, 8, 16].map(|at| six_bits(offsets >> at)),
        compare,
        unnormalized: false,
    };
    Some(if info.has(flag::GATHER) {
        Request::Gather(lookup, dmask.trailing_zeros() as usize)
    } else {
        Request::Sample(lookup)
    })
}

/// `None` if an operand is undefined, or if the level depends on a neighbour that has no coordinates.
fn request(call: &Call) -> Option<Request> {
    let own = |call: &Call| if call.instr.op == Op::ImageAmd { hardware_request(call) } else { frontend_request(call) };
    match own(call)? {
        // Until now, the level has stood for the bias.
        Request::Sample(lookup @ Lookup { lod: Lod::Level(bias), .. }) if call.instr.needs_quad() => {
            let [a, b, c, d] = call.quad()?.map(|member| match own(&member) {
                Some(Request::Sample(lookup)) => Some(lookup.coordinates),
                _ => None,
            });
            let [dx, dy] = texture::quad_gradients([a?, b?, c?, d?]);
            let lookup = Lookup { lod: Lod::Gradients { dx, dy, bias }, ..lookup };
            let (op, opcode) = (call.instr.op, call.instr.imm[0]);
            let is_query = op == Op::TexQueryLod || op == Op::ImageAmd && opcode == Opcode::image_get_lod as u32;
            Some(if is_query { Request::QueryLod(lookup) } else { Request::Sample(lookup) })
        }
        request => Some(request),
    }
}

impl World<'_, '_> {
    pub fn image(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let instr = call.instr;
        let is_cube_with_gradients =
            instr.op == Op::TexLod && instr.imm[0] == Dim::Cube as u32 && call.lanes(tex::DDX) > 0;
        if is_cube_with_gradients {
            return Err(Stop::Unsupported("sampling a cube with gradients"));
        }
        let mut mask = 15;
        let channels = match instr.op {
            Op::ImageSize | Op::ImageLevels | Op::ImageSamples => self.query(call)?,
            _ => match request(call) {
                None if instr.has_side_effects() => return Err(Stop::UndefinedAddress),
                None => [None; 4],
                Some(request) => {
                    if instr.op == Op::ImageAmd && !matches!(request, Request::Gather(..)) {
                        mask = instr.imm[2];
                    }
                    self.serve(call, request)?
                }
            },
        };
        // A lane after the channels says that the texels are resident.
        result.fill(Some(0));
        for (lane, channel) in result.iter_mut().zip((0..4).filter(|channel| mask >> channel & 1 != 0)) {
            self.met_undefined |= channels[channel].is_none();
            *lane = channels[channel].map(u64::from);
        }
        if instr.op == Op::ImageAmd && mask & tex::D16 != 0 {
            let half = |bits: u32| rdnac_nir::op::Bits::from_f64(16, f32::from_bits(bits).into()).value;
            let halves: Vec<Lane> =
                (0..4).filter(|channel| mask >> channel & 1 != 0).map(|channel| channels[channel].map(half)).collect();
            for (lane, pair) in result.iter_mut().zip(halves.chunks(2)) {
                *lane = pair.iter().rev().try_fold(0, |word, half| Some(word << 16 | (*half)?));
            }
        }
        Ok(())
    }

    fn query(&self, call: &Call) -> Result<Channels, Stop> {
        if call.instr.imm[0] == Dim::Buffer as u32 {
            return Ok([Some(self.descriptor::<4>(call, tex::IMAGE)?[2]); 4]);
        }
        let image = self.descriptor(call, tex::IMAGE)?;
        let size = words(call, tex::LOD).map(|[level]| texture::size(&image, level));
        Ok(match call.instr.op {
            Op::ImageSamples => [Some(ImageDescriptor::parse(&image).samples); 4],
            Op::ImageLevels => [size.map(|size| size[3]); 4],
            // The size of a level that does not exist is undefined.
            _ => size.filter(|size| size[0] != 0).map_or([None; 4], |size| size.map(Some)),
        })
    }

    fn serve(&mut self, call: &Call, request: Request) -> Result<Channels, Stop> {
        let memory = &self.resources.memory;
        let both = || Ok((self.descriptor(call, tex::IMAGE)?, self.descriptor(call, tex::SAMPLER)?));
        let texel = match request {
            Request::Sample(lookup) => {
                both().map(|(image, sampler)| texture::sample(memory, &image, &sampler, &lookup))?
            }
            Request::Gather(lookup, channel) => {
                both().map(|(image, sampler)| texture::gather(memory, &image, &sampler, &lookup, channel))?
            }
            Request::QueryLod(lookup) => {
                let [clamped, raw] = both().map(|(image, sampler)| texture::query_lod(&image, &sampler, &lookup))?;
                // Any very low number may stand for minus infinity.
                return Ok([Some(clamped.to_bits()), (raw > texture::LOWEST_LOD).then_some(raw.to_bits()), None, None]);
            }
            Request::Texel { place, action } => return self.access_texel(call, &place, action),
        };
        Ok(texel.map_err(|_| Stop::OutOfBounds)?.map(Some))
    }

    /// Generated images have 32-bit channels, so a texel is just words. Outside the image, it reads as zeros.
    fn access_texel(&mut self, call: &Call, place: &Place, action: Action) -> Result<Channels, Stop> {
        let (address, format) = self.locate(call, place)?;
        let mut channels = [0, 0, 0, u32::from(format.channels() < 4)].map(Some);
        if let (Action::Atomic(atomic, (comparand, lane)), Some(address), 2) = (&action, address, format.channels()) {
            let wide = |i, lane| Some(call.operand(i, lane + 1)? << 32 | call.operand(i, lane)?);
            let comparand = if *atomic == Atomic::CompareSwap { wide(*comparand, 2 * lane) } else { None };
            let old = self.wide_atomic(call, address, *atomic, [wide(tex::DATA, 0), comparand])?;
            return Ok([old.map(|old| old as u32), old.map(|old| (old >> 32) as u32), None, None]);
        }
        let addresses = address.into_iter().flat_map(|first| (first..).step_by(4)).take(format.channels());
        for (i, (channel, address)) in channels.iter_mut().zip(addresses).enumerate() {
            *channel = match action {
                Action::Load => self.record(address, Access::Read).map(|()| self.peek(address))?,
                Action::Store => {
                    // The channels that a shader leaves out would not exist in the image that it expects.
                    let word = (i < call.lanes(tex::DATA)).then(|| operand(call, tex::DATA, i));
                    self.store(address, word.unwrap_or_else(|| operand(call, tex::DATA, 0))).map(|()| None)?
                }
                Action::Atomic(atomic, comparand) => self.atomic(call, address, atomic, [(tex::DATA, 0), comparand])?,
            };
        }
        Ok(channels)
    }

    fn locate(&self, call: &Call, place: &Place) -> Result<(Option<u64>, TexelFormat), Stop> {
        let Some(dim) = place.dim else {
            let buffer = BufferDescriptor::parse(&self.descriptor(call, tex::IMAGE)?);
            return Ok((buffer.locate(place.coordinates[0], 0, 0, buffer.format.bytes()), buffer.format));
        };
        let image = ImageDescriptor::parse(&self.descriptor(call, tex::IMAGE)?);
        let [x, y, z, w] = place.coordinates;
        let (at, layer, sample) = match dim {
            dim::D1_ARRAY => ([x, 0, 0], y, 0),
            dim::D2_MSAA => ([x, y, 0], 0, z),
            _ if image.dim == dim::D3 => ([x, y, z], 0, 0),
            _ => ([x, y, 0], z, w),
        };
        Ok((image.locate(at, layer, place.level, sample), image.format))
    }
}
