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
}

/// Built-ins that travel between stages like ordinary varyings.
fn built_in_slot(built_in: BuiltIn, is_output: bool) -> Option<u32> {
    Some(match built_in {
        BuiltIn::ClipDistance => slot::CLIP_DISTANCE,
        BuiltIn::CullDistance => slot::CULL_DISTANCE,
        BuiltIn::ViewportIndex => slot::VIEWPORT,
        BuiltIn::PrimitiveId => slot::PRIMITIVE_ID,
        BuiltIn::PointCoord => slot::POINT_COORD,
        _ if !is_output => return None,
        BuiltIn::Position => slot::POSITION,
        BuiltIn::PointSize => slot::POINT_SIZE,
        BuiltIn::Layer => slot::LAYER,
        BuiltIn::FragDepth => slot::DEPTH,
        BuiltIn::FragStencilRefEXT => slot::STENCIL,
        BuiltIn::SampleMask => slot::SAMPLE_MASK,
        _ => return None,
    })
}

struct Flattener {
    scalars: Vec<Input>,
    next_location: Option<u32>,
    is_output: bool,
}

impl Flattener {
    fn add(&mut self, ty: &Type, decorated: &Decorated, mut template: Input) -> Result<()> {
        if ty.elements > 4 * slot::COUNT {
            return Err(invalid!("an input or output has {} components", ty.elements));
        }
        self.next_location = decorated.location.or(self.next_location);
        template.flat |= decorated.flat;
        template.linear |= decorated.no_perspective;
        template.invariant |= decorated.invariant;
        if decorated.sample || decorated.centroid {
            template.at = if decorated.sample { At::Sample } else { At::Centroid };
        }
        let scalar = |place: Place| {
            let numeric = ty.innermost().numeric();
            Input { place, numeric, bits: ty.bits(), flat: template.flat || numeric != Numeric::Float, ..template }
        };
        if let Some(word) = decorated.built_in {
            let built_in = BuiltIn::from_u32(word).ok_or_else(|| unsupported!("built-in {word}"))?;
            let first = built_in_slot(built_in, self.is_output);
            let place = |i| {
                first.map_or(Place::BuiltIn(built_in, i), |first| Place::Slot { slot: first + i / 4, component: i % 4 })
            };
            if ty.elements > 8 {
                return Err(invalid!("built-in {built_in:?} has {} components", ty.elements));
            }
            self.scalars.extend((0..ty.elements).map(place).map(scalar));
        } else if ty.is_leaf() {
            let location = self.next_location.ok_or_else(|| invalid!("an input or output has no Location"))?;
            if location >= slot::LOCATIONS || decorated.component.saturating_add(ty.elements) > 4 {
                return Err(invalid!("location {location}, component {} is out of range", decorated.component));
            }
            let slot = if decorated.blend_index == 1 { slot::SECOND_COLOR } else { location };
            self.scalars
                .extend((0..ty.elements).map(|i| scalar(Place::Slot { slot, component: decorated.component + i })));
            self.next_location = Some(location + 1);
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
        let mut flattener = Flattener { scalars: vec![], next_location: None, is_output };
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
                attribute.format = attribute.format.max(Format::vulkan_32_bit(input.numeric, component + 1));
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
        let zero = self.b.u32(0);
        for output in &self.outputs {
            for (element, scalar) in (0..).zip(output.scalars) {
                let (slot, component) = match scalar.place {
                    Place::Slot { slot, component } => (slot, component),
                    Place::BuiltIn(built_in, _) => return Err(unsupported!("built-in output {built_in:?}")),
                };
                let load = Instr::new(Op::LoadLocal, scalar.bits, 1).with_imm([output.local, element, 0, 1]);
                let data = self.b.emit(load, &[zero]);
                let flags = if scalar.invariant { Flags::INVARIANT } else { Flags::empty() };
                let store = Instr::effect(Op::StoreOutput).with_imm([slot, component, scalar.numeric as u32]);
                self.b.push(store.with_flags(flags), &[data]);
            }
        }
        Ok(())
    }

    pub(super) fn load_input(&mut self, pointer: &Pointer, inputs: &[Input], at: Option<Interpolation>) -> Result<Src> {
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

    fn input_scalar(&mut self, input: &Input, at: Option<Interpolation>) -> Result<Src> {
        let imm = match input.place {
            Place::BuiltIn(built_in, i) => return self.built_in(built_in, i),
            Place::Slot { slot, component } => [slot, component],
        };
        if input.flat || self.b.info.stage != Stage::Fragment {
            return Ok(self.b.emit(Instr::new(Op::LoadInput, input.bits, 1).with_imm(imm), &[]));
        }
        let barycentric = |op: Op, at: At| Instr::new(op, 32, 2).with_imm([input.linear.into(), at as u32]);
        let barycentrics = match at {
            None => self.b.emit(barycentric(Op::LoadBarycentric, input.at), &[]),
            Some(Interpolation::Centroid) => self.b.emit(barycentric(Op::LoadBarycentric, At::Centroid), &[]),
            Some(Interpolation::Sample(sample)) => {
                self.b.emit(barycentric(Op::LoadBarycentricAtSample, At::Center), &[sample])
            }
            Some(Interpolation::Offset(offset)) => {
                self.b.emit(barycentric(Op::LoadBarycentricAtOffset, At::Center), &[offset])
            }
        };
        Ok(self.b.emit(Instr::new(Op::LoadInterpolatedInput, input.bits, 1).with_imm(imm), &[barycentrics]))
    }
}
