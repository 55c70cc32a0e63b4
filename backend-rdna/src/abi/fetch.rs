//! Vertex attributes. The shader loads them itself, through a buffer descriptor for each binding.

use super::descriptors::load_through;
use super::vertex::{instance_id, vertex_index};
use super::{UserData, user_data};
use crate::Error;
use rdnac_nir::format::{Encoding, Format};
use rdnac_nir::op::index::slot;
use rdnac_nir::pipeline::{InputRate, State, VertexAttribute};
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Stage};
use std::ops::Range;

const MAX_BINDINGS: u32 = 32;
/// What a load's offset field holds, less an attribute's size.
const MAX_OFFSET: u32 = (1 << 23) - 16;

/// The number by which a typed load names components of these widths, from the lowest bit up.
fn buffer_format(widths: &[u8], encoding: Encoding) -> Option<u32> {
    let (unorm, has_float) = match (widths, encoding) {
        ([11, 11, 10], Encoding::Float) => return Some(30),
        ([8], _) => (1, false),
        ([16], _) => (7, true),
        ([8, 8], _) => (14, false),
        ([16, 16], _) => (23, true),
        ([10, 10, 10, 2], _) => (36, false),
        ([8, 8, 8, 8], _) => (42, false),
        ([16, 16, 16, 16], _) => (51, true),
        _ => return None,
    };
    let variant = match encoding {
        Encoding::Unorm => 0,
        Encoding::Snorm => 1,
        Encoding::Uscaled => 2,
        Encoding::Sscaled => 3,
        Encoding::Uint => 4,
        Encoding::Sint => 5,
        Encoding::Float if has_float => 6,
        _ => return None,
    };
    Some(unorm + variant)
}

/// Its components do not lie in whole bytes, so it is loaded as one.
fn is_packed(format: Format) -> bool {
    !format.bits[0].is_multiple_of(8)
}

fn widths(format: &Format) -> &[u8] {
    &format.bits[..format.mask().count_ones() as usize]
}

fn can_fetch(format: Format) -> bool {
    let unit = if is_packed(format) { widths(&format) } else { &format.bits[..1] };
    unit == [32] || buffer_format(unit, format.encoding).is_some()
}

/// What Vulkan requires an attribute's address to be a multiple of.
fn required_alignment(format: Format) -> u32 {
    if is_packed(format) { 4 } else { u32::from(format.bits[0] / 8).clamp(1, 4) }
}

/// Where a component is in memory. It is its own inverse.
fn position(format: Format, component: u32) -> u32 {
    if format.blue_first && component.is_multiple_of(2) { 2 - component } else { component }
}

pub struct Attributes<'a> {
    state: &'a State,
    /// For each location, a bit for each component that is read.
    read: [u8; slot::LOCATIONS as usize],
}

impl<'a> Attributes<'a> {
    pub fn new(shader: &Shader, state: &'a State) -> Result<Self, Error> {
        let mut read = [0; slot::LOCATIONS as usize];
        for (_, instr) in
            shader.iter().filter(|(_, instr)| shader.info.stage == Stage::Vertex && instr.op == Op::LoadInput)
        {
            if let Some(components) = read.get_mut(instr.imm[0] as usize) {
                *components |= 1 << instr.imm[1];
            }
        }
        let is_read = |location: u32| read.get(location as usize).is_some_and(|&components| components != 0);
        for (location, attribute) in state.vertex_attributes.iter().filter(|(location, _)| is_read(**location)) {
            if !Format::from_vulkan(attribute.format).is_some_and(can_fetch) {
                return Err(Error::Unsupported(format!(
                    "VkFormat {} for vertex attribute {location}",
                    attribute.format
                )));
            } else if attribute.binding >= MAX_BINDINGS {
                return Err(Error::Limit { what: "the number of vertex bindings", limit: MAX_BINDINGS.into() });
            } else if attribute.offset > MAX_OFFSET {
                return Err(Error::Limit { what: "a vertex attribute's offset", limit: MAX_OFFSET.into() });
            }
        }
        Ok(Attributes { state, read })
    }

    pub fn locations(&self) -> Vec<u32> {
        (0..slot::LOCATIONS).filter(|&location| self.read[location as usize] != 0).collect()
    }

    /// Each component loads its neighbours too, and value numbering keeps one of the equal loads.
    pub fn fetch(&self, b: &mut Builder, location: u32, component: u32) -> Src {
        let Some(attribute) = self.state.vertex_attributes.get(&location) else { return b.undef(32) };
        let format = Format::from_vulkan(attribute.format).expect("the formats were checked");
        let read = (0..4).filter(|component| self.read[location as usize] >> component & 1 != 0);
        let read = read.fold(0u32, |mask, component| mask | 1 << position(format, component));
        let at = position(format, component);
        let (span, typed) = if format.bits[0] == 32 {
            (read.trailing_zeros()..read.ilog2() + 1, 0)
        } else {
            let span = self.typed_span(attribute, format, at);
            let typed = buffer_format(&format.bits[span.start as usize..span.end as usize], format.encoding);
            (span.start..(read & ((1 << span.end) - 1)).ilog2() + 1, typed.expect("the formats were checked"))
        };
        let (table, zero) = (user_data(b, UserData::VertexBuffers), b.u32(0));
        let (descriptor, index) = (load_through(b, table, zero, 16 * attribute.binding, 4), index(b, attribute.rate));
        let offset = attribute.offset + span.start * u32::from(format.bits[0] / 8);
        let load = Instr::new(Op::LoadBuffer, 32, span.len()).with_imm([offset, typed]);
        b.emit(load, &[descriptor, index]).lane((at - span.start) as usize)
    }

    /// The components that one typed load covers along with the one `at`. No format has three narrow components, and a
    /// load must be aligned to its size, up to four bytes.
    fn typed_span(&self, attribute: &VertexAttribute, format: Format, at: u32) -> Range<u32> {
        let (count, bytes) = (format.mask().count_ones(), u32::from(format.bits[0] / 8));
        if is_packed(format) {
            return 0..count;
        }
        let alignment =
            1 << (self.binding_alignment(attribute.binding) | attribute.offset | attribute.stride).trailing_zeros();
        let fits = |span: &Range<u32>| span.end <= count && (span.len() as u32 * bytes).min(4) <= alignment;
        [4, 2]
            .map(|length| at / length * length..(at / length + 1) * length)
            .into_iter()
            .find(fits)
            .unwrap_or(at..at + 1)
    }

    /// What the start of each of a binding's vertices is a multiple of, given that all its attributes are aligned.
    fn binding_alignment(&self, binding: u32) -> u32 {
        let attributes = self.state.vertex_attributes.values().filter(|attribute| attribute.binding == binding);
        let implied = |attribute: &VertexAttribute| {
            let required = Format::from_vulkan(attribute.format).map(required_alignment);
            required.filter(|&required| attribute.offset.is_multiple_of(required))
        };
        attributes.filter_map(implied).max().unwrap_or(1)
    }
}

fn index(b: &mut Builder, rate: InputRate) -> Src {
    let InputRate::Instance { divisor } = rate else { return vertex_index(b) };
    let (instance, base) = (instance_id(b), user_data(b, UserData::BaseInstance));
    let step = match divisor {
        0 => return base,
        1 => instance,
        _ => b.alu_imm(Op::Udiv, instance, divisor.into()),
    };
    b.iadd(base, step)
}
