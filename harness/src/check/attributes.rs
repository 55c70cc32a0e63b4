//! Vertex buffers for a pipeline's attributes, and what Vulkan says a shader reads from them.

use super::inputs::{Role, Source, random};
use crate::Resources;
use rdnac_emulator::graphics::VertexId;
use rdnac_emulator::texture::format::{decode, encode};
use rdnac_nir::format::{Encoding, Format};
use rdnac_nir::pipeline::{InputRate, VertexAttribute};
use std::collections::BTreeMap;

/// The size of the largest attribute.
const LARGEST: u32 = 32;

#[derive(Clone)]
pub(super) struct Attributes {
    by_location: BTreeMap<u32, VertexAttribute>,
    /// Each binding's address and stride.
    bindings: Vec<(u64, u32)>,
}

/// A component's first bit and its width. A 64-bit one counts as two.
fn field(format: Format, component: usize) -> (u32, u32) {
    let order = if format.blue_first { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
    let width = |component: usize| if format.widest() == 64 { 32 } else { u32::from(format.bits[component]) };
    (order.into_iter().take_while(|&other| other != component).map(width).sum(), width(component))
}

impl Attributes {
    /// Fills and binds buffers of so many elements. `roles` are by location and component.
    pub fn new(
        source: Source,
        attributes: &BTreeMap<u32, VertexAttribute>,
        roles: &[[Role; 4]],
        elements: u32,
        resources: &mut Resources,
    ) -> Attributes {
        let mut bindings = vec![];
        for binding in 0..attributes.values().map(|attribute| attribute.binding + 1).max().unwrap_or(0) {
            let own = || attributes.iter().filter(move |(_, attribute)| attribute.binding == binding);
            let end = own().map(|(_, attribute)| attribute.offset + LARGEST).max().unwrap_or(0);
            let stride = own().map(|(_, attribute)| attribute.stride).find(|&stride| stride != 0);
            let stride = stride.unwrap_or(end.next_multiple_of(16));
            let mut bytes = vec![0; (elements * stride + end) as usize];
            for (&location, attribute) in own() {
                let known = Format::from_vulkan(attribute.format).zip(roles.get(location as usize));
                let Some((format, roles)) = known else { continue };
                for at in (0..elements).map(|element| element * stride + attribute.offset) {
                    let salt = u64::from(location) << 32 | u64::from(at);
                    let texel = texel(source, salt, format, roles).to_le_bytes();
                    bytes[at as usize..].iter_mut().zip(texel).for_each(|(byte, bits)| *byte |= bits);
                }
            }
            bindings.push((resources.memory.allocate(&format!("vertex binding {binding}"), bytes), stride));
        }
        resources.bind_vertex_buffers(bindings.iter().copied());
        Attributes { by_location: attributes.clone(), bindings }
    }

    pub fn read(&self, location: u32, component: u32, id: VertexId, resources: &Resources) -> Option<u32> {
        let (attribute, draw) = (self.by_location.get(&location)?, resources.draw);
        let element = match attribute.rate {
            InputRate::Vertex => draw.base_vertex + id.vertex,
            InputRate::Instance { divisor } => draw.base_instance + id.instance.checked_div(divisor).unwrap_or(0),
        };
        let (format, (buffer, stride)) =
            (Format::from_vulkan(attribute.format)?, self.bindings[attribute.binding as usize]);
        let (first, bits) = field(format, component as usize);
        let address = buffer + u64::from(element * stride + attribute.offset + first / 8);
        let raw = resources.memory.read_number(address, 8).ok()? >> (first % 8) & !(u64::MAX << bits);
        (bits != 0).then(|| decode(format.encoding, raw, bits))
    }
}

/// Moderate floats, integers that suit their role, and any normalized or scaled value.
fn texel(source: Source, salt: u64, format: Format, roles: &[Role; 4]) -> u128 {
    let component = |(component, &role): (usize, &Role)| {
        let ((first, bits), salt) = (field(format, component), salt + 4 * component as u64);
        let raw = match format.encoding {
            _ if bits == 0 => 0,
            _ if bits == 32 => source.word(salt, role).into(),
            Encoding::Float => encode(Encoding::Float, source.word(salt, Role::Float), bits),
            Encoding::Uint | Encoding::Sint if matches!(role, Role::Integer) => source.word(salt, role).into(),
            _ => random(source.seed, salt),
        };
        u128::from(raw & !(u64::MAX << bits)) << first
    };
    roles.iter().enumerate().map(component).sum()
}
