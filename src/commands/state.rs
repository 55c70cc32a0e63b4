//! Turns the Vulkan state in an archive into the compiler's.

use rdnac::{Options, Request, SpecValue};
use rdnac_fossilize::{self as vk, StageKind};
use rdnac_nir::Stage;
use rdnac_nir::pipeline::{
    Binding, ColorTarget, DescriptorType, Graphics, InputRate, Layout, Topology, VertexAttribute,
};

/// The `subgroupSize` that RADV reports.
const DEFAULT_SUBGROUP_SIZE: u32 = 64;

/// `None` for a stage that we lack.
pub fn stage(kind: StageKind) -> Option<Stage> {
    match kind {
        StageKind::Vertex => Some(Stage::Vertex),
        StageKind::Fragment => Some(Stage::Fragment),
        StageKind::Compute => Some(Stage::Compute),
        _ => None,
    }
}

pub fn request<'o>(program: &vk::Program, stage: &vk::Stage, options: &Options) -> Request<'o> {
    let default_size = stage.has_default_subgroup_size.then(|| options.wave_size.unwrap_or(DEFAULT_SUBGROUP_SIZE));
    Request {
        specialization: stage.specialization.iter().map(|(&id, &bits)| (id, SpecValue::Bits(bits))).collect(),
        wave_size: stage.required_subgroup_size.or(default_size),
        layout: Some(layout(&program.layout)),
        robust: stage.robust,
        graphics: program.graphics.as_ref().map(|state| graphics(state, program)),
        ..Request::default()
    }
}

fn layout(layout: &vk::Layout) -> Layout {
    let sets = layout.sets.iter();
    let bindings = sets.flat_map(|(&set, it)| it.bindings.iter().map(move |(&number, it)| ((set, number), it)));
    // A mutable descriptor has no type of ours, and is whatever the shader declares.
    let binding = |it: &vk::Binding| Some(Binding::new(DescriptorType::from_repr(it.descriptor_type)?, it.count));
    bindings.filter_map(|(place, it)| Some((place, binding(it)?))).collect()
}

fn graphics(state: &vk::Graphics, program: &vk::Program) -> Graphics {
    let attribute = |(&location, &vk::Attribute { binding, format, offset, stride, instance_divisor })| {
        let rate = instance_divisor.map_or(InputRate::Vertex, |divisor| InputRate::Instance { divisor });
        (location, VertexAttribute { format, binding, offset, stride: stride.unwrap_or(0), rate })
    };
    let target = |it: &vk::ColorTarget| ColorTarget {
        format: it.format,
        write_mask: it.write_mask as u8,
        blends: it.blends,
        blends_source_alpha: it.blends_with_alpha,
    };
    let color_targets = state.colors.as_ref().map(|colors| {
        let count = colors.keys().last().map_or(0, |last| last + 1);
        (0..count).map(|location| colors.get(&location).map(target).unwrap_or_default()).collect()
    });
    let has_other_primitives = program.stages.iter().any(|it| stage(it.kind).is_none());
    Graphics {
        vertex_attributes: state.attributes.as_ref().map(|all| all.iter().map(attribute).collect()),
        color_targets,
        dual_source: state.colors.iter().flat_map(|colors| colors.values()).any(|color| color.is_dual_source),
        // If it is dynamic, alpha must be there for it.
        alpha_to_coverage: state.alpha_to_coverage.unwrap_or(state.colors.is_some()),
        view_mask: state.view_mask,
        samples: state.samples.unwrap_or(0),
        sample_shading: state.sample_shading,
        topology: if has_other_primitives { Topology::Unknown } else { topology(state) },
    }
}

/// From a `VkPrimitiveTopology` and a `VkPolygonMode`.
fn topology(state: &vk::Graphics) -> Topology {
    match (state.topology, state.polygon_mode) {
        (Some(0), _) | (Some(3..=5 | 8 | 9), Some(2)) => Topology::Points,
        (Some(1 | 2 | 6 | 7), _) => Topology::Lines,
        (Some(3..=5 | 8 | 9), Some(_)) => Topology::Triangles,
        _ => Topology::Unknown,
    }
}
