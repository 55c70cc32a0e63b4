//! The part of a script's pipeline that the compiler must know.

use rdnac_amber::{self as amber, BlendFactor, Component, DeviceError, DrawState};
use rdnac_nir::format::Format;
use rdnac_nir::pipeline::{ColorTarget, Graphics, InputRate, Topology, VertexAttribute};

/// The last uncompressed colour format of Vulkan 1.0.
const LAST_FORMAT: u32 = 123;

pub(super) fn graphics(state: &DrawState) -> Result<Graphics, DeviceError> {
    let attribute = |(binding, input): (u32, &amber::VertexInput)| {
        let rate = if input.per_instance { InputRate::Instance { divisor: 1 } } else { InputRate::Vertex };
        let format = vulkan_format(&input.format)?;
        Ok((input.location, VertexAttribute { format, binding, offset: input.offset, stride: input.stride, rate }))
    };
    use BlendFactor::*;
    let [color, alpha] = state.blend.map(|equation| [equation.source, equation.destination]);
    let blends_source_alpha =
        state.blends && color.iter().any(|factor| matches!(factor, SrcAlpha | OneMinusSrcAlpha | SrcAlphaSaturate));
    let mut targets = vec![];
    for (&location, attachment) in &state.colors {
        let (format, write_mask) = (vulkan_format(&attachment.format)?, state.color_write_mask);
        if location >= 8 {
            return Err(DeviceError::Unsupported(format!("colour attachment {location}")));
        }
        targets.resize(location as usize, ColorTarget::default());
        targets.push(ColorTarget { format, write_mask, blends: state.blends, blends_source_alpha });
    }
    Ok(Graphics {
        vertex_attributes: Some((0..).zip(&state.vertex_inputs).map(attribute).collect::<Result<_, DeviceError>>()?),
        color_targets: Some(targets),
        dual_source: state.blends && color.iter().chain(&alpha).any(|&factor| factor as u8 >= Src1Color as u8),
        samples: 1,
        topology: match state.topology {
            amber::Topology::PointList => Topology::Points,
            amber::Topology::LineList | amber::Topology::LineStrip => Topology::Lines,
            _ => Topology::Triangles,
        },
        ..Graphics::default()
    })
}

/// A `VkFormat` that the compiler cannot tell from this one.
fn vulkan_format(format: &amber::Format) -> Result<u32, DeviceError> {
    let encoding = format.channels[0].encoding;
    let [red, green, blue, alpha] = [Component::R, Component::G, Component::B, Component::A]
        .map(|component| format.channels.iter().find(|channel| channel.component == component));
    let bits = [red, green, blue, alpha].map(|channel| channel.map_or(0, |channel| channel.bits as u8));
    let blue_first = blue.zip(red).is_some_and(|(blue, red)| blue.bit_offset < red.bit_offset);
    let known =
        (1..=LAST_FORMAT).find(|&number| Format::from_vulkan(number) == Some(Format { encoding, bits, blue_first }));
    known.ok_or_else(|| DeviceError::Unsupported(format!("the format {}", format.name)))
}
