//! Stage inputs and outputs. An input is read where it is used; an output is a local, stored once at the end.

use super::Translator;
use super::pointer::{Pointer, Space};
use crate::decorations::Decorated;
use crate::error::{Result, invalid, unsupported};
use crate::types::{Kind, Type};
use rdnac_nir::format::Format;
use rdnac_nir::op::index::{At, Numeric, slot};
use rdnac_nir::pipeline::VertexAttribute;
use rdnac_nir::{Flags, Instr, Op, Src, Stage};
use rspirv::spirv::BuiltIn;

/// Where one scalar of an interface variable comes from or goes.
#[derive(Clone, Copy)]
pub enum Place {
    Slot {
        slot: u32,
        component: u32,
    },
    /// A built-in, and the scalar's index in it.
    BuiltIn(BuiltIn, u32),
    /// Of one vertex of the primitive, without interpolation.
    Vertex {
        slot: u32,
        component: u32,
        vertex: u32,
    },
}

#[derive(Clone, Copy)]
pub struct Input {
    place: Place,
    numeric: Numeric,
    bits: u8,
    flat: bool,
    linear: bool,
    at: At,
    invariant: bool,
}

pub struct Output<'b> {
    local: u32,
    scalars: &'b [Input],
}

/// Overrides where an input is interpolated.
#[derive(Clone, Copy)]
pub enum Interpolation {
    Centroid,
    Sample(Src),
    Offset(Src),
    /// Not at all: the value is that of this vertex.
    Vertex(u32),
}

/// Built-ins that travel between stages like ordinary varyings.
fn built_in_slot(built_in: BuiltIn, stage: Stage, is_output: bool) -> Option<u32> {
    let is_varying = (stage, is_output) == (Stage::Vertex, true) || (stage, is_output) == (Stage::Fragment, false);
    Some(match (built_in, is_varying, is_output) {
        (BuiltIn::ClipDistance, true, _) => slot::CLIP_DISTANCE,
        (BuiltIn::CullDistance, true, _) => slot::CULL_DISTANCE,
        (BuiltIn::ViewportIndex, true, _) => slot::VIEWPORT,
        (BuiltIn::PrimitiveId, true, _) => slot::PRIMITIVE_ID,
        (BuiltIn::PointCoord, true, false) => slot::POINT_COORD,
        (BuiltIn::Position, true, true) => slot::POSITION,
        (BuiltIn::PointSize, true, true) => slot::POINT_SIZE,
        (BuiltIn::Layer, true, true) => slot::LAYER,
        (BuiltIn::PrimitiveShadingRateKHR, true, true) => slot::SHADING_RATE,
        (BuiltIn::FragDepth, false, true) => slot::DEPTH,
        (BuiltIn::FragStencilRefEXT, false, true) => slot::STENCIL,
        (BuiltIn::SampleMask, false, true) => slot::SAMPLE_MASK,
        _ => return None,
    })
}

/// Whether it is linear, and where it is taken, for a built-in that holds the weights of the second and third vertex.
fn amd_barycentrics(built_in: BuiltIn) -> Option<(bool, At)> {
    Some(match built_in {
        BuiltIn::BaryCoordNoPerspAMD => (true, At::Center),
        BuiltIn::BaryCoordNoPerspCentroidAMD => (true, At::Centroid),
        BuiltIn::BaryCoordNoPerspSampleAMD => (true, At::Sample),
        BuiltIn::BaryCoordSmoothAMD => (false, At::Center),
        BuiltIn::BaryCoordSmoothCentroidAMD => (false, At::Centroid),
        BuiltIn::BaryCoordSmoothSampleAMD => (false, At::Sample),
        _ => return None,
    })
}

struct Flattener {
    scalars: Vec<Input>,
    next_location: Option<u32>,
    stage: Stage,
    is_output: bool,
}

impl Flattener {
    fn add(&mut self, ty: &Type, decorated: &Decorated, mut template: Input) -> Result<()> {
        if ty.elements > 4 * slot::COUNT {
            return Err(invalid!("an input or output has {} components", ty.elements));
        }
        if ty.elements == 0 {
            return Ok(());
        }
        if ty.minifloat.is_some() {
            return Err(unsupported!("an input or output of bfloat16 or 8-bit floats"));
        }
        self.next_location = decorated.location.or(self.next_location);
        template.flat |= decorated.flat;
        template.linear |= decorated.no_perspective;
        template.invariant |= decorated.invariant;
        if decorated.sample || decorated.centroid {
            template.at = if decorated.sample { At::Sample } else { At::Centroid };
        }
        if ty.is_leaf() && ty.bits() < 16 && decorated.built_in.is_none() {
            return Err(invalid!("an input or output is a Boolean, or has 8 bits"));
        }
        let scalar = |place: Place| {
            let numeric = ty.innermost().numeric();
            Input {
                place,
                numeric,
                bits: ty.bits(),
                flat: template.flat || numeric != Numeric::Float || ty.bits() == 64,
                ..template
            }
        };
        if let Some(word) = decorated.built_in {
            let built_in = BuiltIn::from_u32(word).ok_or_else(|| unsupported!("built-in {word}"))?;
            let first = built_in_slot(built_in, self.stage, self.is_output);
            let place = |i| {
                first.map_or(Place::BuiltIn(built_in, i), |first| Place::Slot { slot: first + i / 4, component: i % 4 })
            };
            if ty.elements > if matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance) { 8 } else { 4 } {
                return Err(invalid!("built-in {built_in:?} has {} components", ty.elements));
            }
            if first.is_some() && ty.bit_range != (32, 32) {
                return Err(invalid!("built-in {built_in:?} must have 32 bits"));
            }
            self.scalars.extend((0..ty.elements).map(place).map(scalar));
        } else if ty.is_leaf() {
            let location = self.next_location.ok_or_else(|| invalid!("an input or output has no Location"))?;
            // A 64-bit scalar takes two components, and may run on into the next location.
            let (step, first) = (u32::from(ty.bits()).div_ceil(32), decorated.component);
            let locations = first.saturating_add(ty.elements * step).div_ceil(4);
            if location.saturating_add(locations) > slot::LOCATIONS || locations > step || first % step != 0 {
                return Err(invalid!("location {location}, component {first} is out of range"));
            }
            let is_color = self.stage == Stage::Fragment && self.is_output;
            let slot =
                if is_color && decorated.blend_index == 1 && locations == 1 { slot::SECOND_COLOR } else { location };
            let components = (first..).step_by(step as usize).take(ty.lanes());
            self.scalars.extend(components.map(|at| scalar(Place::Slot { slot: slot + at / 4, component: at % 4 })));
            self.next_location = Some(location + locations);
        } else if decorated.per_vertex {
            let (first, location) = (self.scalars.len(), self.next_location);
            for vertex in 0..ty.part_count().min(3) {
                self.next_location = location;
                self.add(ty.part(0)?, &Decorated { location: None, per_vertex: false, ..*decorated }, template)?;
                for scalar in &mut self.scalars[first..] {
                    if let Place::Slot { slot, component } = scalar.place {
                        scalar.place = Place::Vertex { slot, component, vertex };
                    }
                }
            }
        } else if let Kind::Struct { members, .. } = ty.kind {
            members.iter().try_for_each(|member| self.add(member.ty, &member.decorated, template))?;
        } else {
            let inner = Decorated { location: None, ..*decorated };
            (0..ty.part_count().min(ty.elements)).try_for_each(|i| self.add(ty.part(i)?, &inner, template))?;
        }
        Ok(())
    }
}

impl<'b> Translator<'b> {
    fn flatten(&self, ty: &Type, decorated: &Decorated, is_output: bool) -> Result<&'b [Input]> {
        if self.b.info.stage == Stage::Compute && (is_output || decorated.built_in.is_none()) {
            return Err(invalid!("a compute shader has no outputs, and only built-in inputs"));
        }
        let mut flattener = Flattener { scalars: vec![], next_location: None, stage: self.b.info.stage, is_output };
        let place = Place::Slot { slot: 0, component: 0 };
        let template = Input {
            place,
            numeric: Numeric::Float,
            bits: 32,
            flat: false,
            linear: false,
            at: At::Center,
            invariant: false,
        };
        flattener.add(ty, decorated, template)?;
        Ok(self.arena.alloc_slice_copy(&flattener.scalars))
    }

    pub(super) fn declare_input(&mut self, ty: &'b Type<'b>, decorated: &Decorated) -> Result<Pointer<'b>> {
        let inputs = self.flatten(ty, decorated, false)?;
        for input in inputs.iter().filter(|_| self.b.info.stage == Stage::Vertex) {
            if let Place::Slot { slot, component } = input.place {
                let attribute = VertexAttribute { offset: 16 * slot, ..VertexAttribute::default() };
                let attribute = self.state.vertex_attributes.entry(slot).or_insert(attribute);
                // Formats with more components have higher numbers.
                attribute.format = attribute
                    .format
                    .max(Format::vulkan_32_bit(input.numeric, component + u32::from(input.bits).div_ceil(32)));
            }
        }
        Ok(Pointer::new(Space::Input(inputs), ty))
    }

    pub(super) fn declare_output(&mut self, ty: &'b Type<'b>, decorated: &Decorated) -> Result<Pointer<'b>> {
        self.outputs.push(Output { local: self.b.locals.len() as u32, scalars: self.flatten(ty, decorated, true)? });
        self.new_local(ty)
    }

    /// Scalars that the shader never wrote are undefined, and their stores are dropped later.
    pub(super) fn store_outputs(&mut self) -> Result<()> {
        self.b.flags = Flags::empty();
        for output in std::mem::take(&mut self.outputs) {
            for (element, scalar) in (0..).zip(output.scalars) {
                let (slot, component) = match scalar.place {
                    Place::Slot { slot, component } | Place::Vertex { slot, component, .. } => (slot, component),
                    Place::BuiltIn(built_in, _) => return Err(unsupported!("built-in output {built_in:?}")),
                };
                let ty = Type::new(Kind::Scalar(scalar.numeric, scalar.bits));
                let pointer = Pointer { offset: element, ..Pointer::new(Space::Local(output.local), &ty) };
                let data = self.load_local(output.local, &pointer);
                let flags = if scalar.invariant { Flags::INVARIANT } else { Flags::empty() };
                let words =
                    if scalar.bits == 64 { self.b.bitcast(data, 32) } else { self.resized(data, scalar.numeric, 32) };
                for (component, word) in (component..).zip(words.scalars()) {
                    let store = Instr::effect(Op::StoreOutput).with_imm([slot, component, scalar.numeric as u32]);
                    self.b.push(store.with_flags(flags), &[word]);
                }
            }
        }
        Ok(())
    }

    pub(super) fn load_input(&mut self, pointer: &Pointer, inputs: &[Input], at: Option<Interpolation>) -> Result<Src> {
        if at.is_some() && !matches!(pointer.ty.kind, Kind::Scalar(..) | Kind::Vector(..)) {
            return Err(invalid!("only a scalar or a vector can be interpolated"));
        }
        let mut result = None;
        // A dynamic index selects among all the elements that it can reach.
        for candidate in 0..pointer.count {
            let first = pointer.offset as usize + (candidate * pointer.stride) as usize;
            let Some(scalars) = inputs.get(first..first + pointer.ty.lanes()) else { break };
            let lanes: Result<smallvec::SmallVec<[Src; 4]>> =
                scalars.iter().map(|input| self.input_scalar(input, at)).collect();
            let value = self.b.vec(&lanes?);
            result = Some(result.map_or(value, |earlier| {
                let chosen = self.b.alu_imm(Op::Ieq, pointer.index, candidate.into());
                self.b.bcsel(chosen, value, earlier)
            }));
        }
        Ok(result.unwrap_or_else(|| self.b.undef(pointer.ty.bits()).splat(pointer.ty.lanes())))
    }

    /// Between stages, 16-bit values travel as 32 bits.
    fn resized(&mut self, value: Src, numeric: Numeric, bits: u8) -> Src {
        let op = match numeric {
            Numeric::Float => Op::F2f,
            Numeric::Uint => Op::U2u,
            Numeric::Sint => Op::I2i,
        };
        self.b.convert(op, bits, value)
    }

    fn input_scalar(&mut self, input: &Input, at: Option<Interpolation>) -> Result<Src> {
        self.b.flags = Flags::empty();
        let (op, [slot, component, vertex]) = match input.place {
            Place::BuiltIn(built_in @ (BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR), i) => {
                let barycentrics =
                    self.barycentrics(&Input { linear: built_in != BuiltIn::BaryCoordKHR, ..*input }, at);
                return Ok(self.b.emit(Instr::new(Op::VertexWeights, 32, 3), &[barycentrics]).lane(i.min(2) as usize));
            }
            Place::BuiltIn(built_in, i) if let Some((linear, place)) = amd_barycentrics(built_in) => {
                let barycentrics = self.barycentrics(&Input { linear, at: place, ..*input }, at);
                let weights = self.b.emit(Instr::new(Op::VertexWeights, 32, 3), &[barycentrics]);
                return Ok(weights.lane(1 + i.min(1) as usize));
            }
            Place::BuiltIn(built_in, i) => return self.built_in(built_in, i),
            Place::Slot { slot, component } if let Some(Interpolation::Vertex(vertex)) = at => {
                (Op::LoadInputVertex, [slot, component, vertex])
            }
            Place::Vertex { slot, component, vertex } => (Op::LoadInputVertex, [slot, component, vertex]),
            Place::Slot { slot, component } if input.flat || self.b.info.stage != Stage::Fragment => {
                (Op::LoadInput, [slot, component, 0])
            }
            Place::Slot { slot, component } => (Op::LoadInterpolatedInput, [slot, component, 0]),
        };
        let barycentrics = (op == Op::LoadInterpolatedInput).then(|| self.barycentrics(input, at));
        let words = self.b.vec_of(input.bits.div_ceil(32).into(), |b, word| {
            b.emit(Instr::new(op, 32, 1).with_imm([slot, component + word as u32, vertex]), barycentrics.as_slice())
        });
        Ok(if input.bits == 64 { self.b.bitcast(words, 64) } else { self.resized(words, input.numeric, input.bits) })
    }

    fn barycentrics(&mut self, input: &Input, at: Option<Interpolation>) -> Src {
        let (op, at, operand) = match at {
            None | Some(Interpolation::Vertex(_)) => (Op::LoadBarycentric, input.at, None),
            Some(Interpolation::Centroid) => (Op::LoadBarycentric, At::Centroid, None),
            Some(Interpolation::Sample(sample)) => (Op::LoadBarycentricAtSample, At::Center, Some(sample)),
            Some(Interpolation::Offset(offset)) => {
                (Op::LoadBarycentricAtOffset, At::Center, Some(self.b.convert(Op::F2f, 32, offset)))
            }
        };
        self.b.emit(Instr::new(op, 32, 2).with_imm([input.linear.into(), at as u32]), operand.as_slice())
    }
}
