//! Fixed-function state. Vulkan divides it into four parts, which may come from different libraries.

use crate::json::{self, RenderPass};
use crate::{Attribute, ColorTarget, Graphics, Problem};
use std::collections::BTreeMap;

/// `VkGraphicsPipelineLibraryFlagBitsEXT`.
pub mod part {
    pub const VERTEX_INPUT: u32 = 1;
    pub const PRE_RASTERIZATION: u32 = 2;
    pub const FRAGMENT_SHADER: u32 = 4;
    pub const FRAGMENT_OUTPUT: u32 = 8;
    pub const SHADERS: u32 = PRE_RASTERIZATION | FRAGMENT_SHADER;
    pub const ALL: u32 = 15;
}

/// `VkDynamicState`.
#[derive(Clone, Copy)]
enum Dynamic {
    Topology = 1000267002,
    VertexStride = 1000267005,
    VertexInput = 1000352000,
    RasterizerDiscard = 1000377001,
    PolygonMode = 1000455004,
    Samples = 1000455005,
    AlphaToCoverage = 1000455007,
    BlendEnable = 1000455010,
    BlendEquation = 1000455011,
    WriteMask = 1000455012,
}

/// `VK_ATTACHMENT_UNUSED`.
const UNUSED: u32 = u32::MAX;
const MAX_COLOR_TARGETS: u32 = 8;
/// `VkBlendFactor`: SRC_ALPHA, ONE_MINUS_SRC_ALPHA and SRC_ALPHA_SATURATE.
const SOURCE_ALPHA_FACTORS: [u32; 3] = [6, 7, 14];
/// `VkBlendFactor`: SRC1_COLOR to ONE_MINUS_SRC1_ALPHA.
const SECOND_SOURCE_FACTORS: std::ops::RangeInclusive<u32> = 15..=18;

impl Graphics {
    /// Takes over these parts of another's state.
    pub(crate) fn merge(&mut self, other: Graphics, parts: u32) {
        if parts & part::VERTEX_INPUT != 0 {
            (self.attributes, self.topology) = (other.attributes, other.topology);
        }
        if parts & part::PRE_RASTERIZATION != 0 {
            (self.polygon_mode, self.discards_primitives) = (other.polygon_mode, other.discards_primitives);
        }
        if parts & !part::VERTEX_INPUT != 0 {
            self.view_mask |= other.view_mask;
        }
        if parts & (part::FRAGMENT_SHADER | part::FRAGMENT_OUTPUT) != 0 {
            self.samples = self.samples.or(other.samples);
            self.sample_shading |= other.sample_shading;
        }
        if parts & part::FRAGMENT_OUTPUT != 0 {
            (self.alpha_to_coverage, self.colors) = (other.alpha_to_coverage, other.colors);
        }
    }
}

impl json::Pipeline {
    fn is_static(&self, state: Dynamic) -> bool {
        !self.dynamic_state.dynamic_state.contains(&(state as u32))
    }

    /// The state as if the pipeline had all four parts.
    pub fn graphics(&self, render_pass: Option<RenderPass>) -> Result<Graphics, Problem> {
        let rendering = match render_pass {
            Some(pass) => pass.subpass(self.subpass)?,
            None => self.p_next.find()?.unwrap_or_default(),
        };
        let vertex_input = self.vertex_input_state.as_ref().filter(|_| self.is_static(Dynamic::VertexInput));
        let assembly = self.input_assembly_state.as_ref().filter(|_| self.is_static(Dynamic::Topology));
        let (rasterization, multisample) = (&self.rasterization_state, self.multisample_state.as_ref());
        Ok(Graphics {
            attributes: vertex_input.map(|input| self.attributes(input)).transpose()?,
            topology: assembly.map(|assembly| assembly.topology),
            polygon_mode: self.is_static(Dynamic::PolygonMode).then_some(rasterization.polygon_mode),
            has_all_stages: false,
            discards_primitives: rasterization.rasterizer_discard_enable != 0
                && self.is_static(Dynamic::RasterizerDiscard),
            view_mask: rendering.view_mask,
            samples: multisample.filter(|_| self.is_static(Dynamic::Samples)).map(|state| state.rasterization_samples),
            sample_shading: multisample.is_some_and(|state| state.sample_shading_enable != 0),
            alpha_to_coverage: (self.is_static(Dynamic::AlphaToCoverage))
                .then(|| multisample.is_some_and(|state| state.alpha_to_coverage_enable != 0)),
            colors: Some(self.colors(&rendering.color_attachment_formats)?),
        })
    }

    fn attributes(&self, input: &json::VertexInput) -> Result<BTreeMap<u32, Attribute>, Problem> {
        let divisors = input.p_next.find::<json::Divisors>()?.unwrap_or_default().vertex_binding_divisors;
        let divisors: BTreeMap<_, _> = divisors.iter().map(|entry| (entry.binding, entry.divisor)).collect();
        let buffers: BTreeMap<_, _> = input.bindings.iter().map(|buffer| (buffer.binding, buffer)).collect();
        let has_strides = self.is_static(Dynamic::VertexStride);
        let attribute = |&json::VertexAttribute { location, binding, format, offset }| {
            let buffer = buffers.get(&binding).ok_or_else(|| {
                Problem::Malformed(format!(
                    "vertex attribute {location} reads binding {binding}, which is not declared"
                ))
            })?;
            let instance_divisor = (buffer.input_rate != 0).then(|| divisors.get(&binding).copied().unwrap_or(1));
            let stride = has_strides.then_some(buffer.stride);
            Ok((location, Attribute { binding, format, offset, stride, instance_divisor }))
        };
        input.attributes.iter().map(attribute).collect()
    }

    fn colors(&self, formats: &[u32]) -> Result<BTreeMap<u32, ColorTarget>, Problem> {
        let locations = self.p_next.find::<json::AttachmentLocations>()?.unwrap_or_default().color_attachment_locations;
        let [has_mask, has_enable, has_equation] =
            [Dynamic::WriteMask, Dynamic::BlendEnable, Dynamic::BlendEquation].map(|state| self.is_static(state));
        let target = |(index, &format): (usize, &u32)| {
            let location = locations.as_ref().map_or(Some(index as u32), |locations| locations.get(index).copied());
            let location = location.filter(|&location| location != UNUSED && format != 0)?;
            let state = self.color_blend_state.attachments.get(index);
            let may_blend = !has_enable || state.is_some_and(|state| state.blend_enable != 0);
            let factors = state.filter(|_| has_equation).map(|state| {
                let color = [state.src_color_blend_factor, state.dst_color_blend_factor];
                [color, [state.src_alpha_blend_factor, state.dst_alpha_blend_factor]]
            });
            let reads_alpha = factors.is_none_or(|[color, _]| color.iter().any(|f| SOURCE_ALPHA_FACTORS.contains(f)));
            let reads_second = factors.iter().flatten().flatten().any(|factor| SECOND_SOURCE_FACTORS.contains(factor));
            let target = ColorTarget {
                format,
                write_mask: state.filter(|_| has_mask).map_or(15, |state| state.color_write_mask & 15),
                blends: may_blend,
                blends_with_alpha: may_blend && reads_alpha,
                is_dual_source: may_blend && reads_second,
            };
            Some((location, target))
        };
        let targets: BTreeMap<_, _> = formats.iter().enumerate().filter_map(target).collect();
        match targets.range(MAX_COLOR_TARGETS..).next() {
            Some((location, _)) => Err(Problem::Malformed(format!("it has a colour target at location {location}"))),
            None => Ok(targets),
        }
    }
}

impl RenderPass {
    /// A subpass, as dynamic rendering would describe it.
    fn subpass(&self, index: usize) -> Result<json::Rendering, Problem> {
        let lacks = |what, index| Problem::Malformed(format!("its render pass has no {what} {index}"));
        let subpass = self.subpasses.get(index).ok_or_else(|| lacks("subpass", index))?;
        let format = |reference: &json::AttachmentReference| match reference.attachment {
            UNUSED => Ok(0),
            at => self.attachments.get(at as usize).map(|it| it.format).ok_or_else(|| lacks("attachment", at as usize)),
        };
        let view_masks = self.p_next.find::<json::Multiview>()?.unwrap_or_default().view_masks;
        Ok(json::Rendering {
            color_attachment_formats: subpass.color_attachments.iter().map(format).collect::<Result<_, _>>()?,
            view_mask: view_masks.get(index).copied().unwrap_or(subpass.view_mask),
        })
    }
}
