//! The payloads, as Fossilize writes them: Vulkan's create-info structures, less what cannot change code.

use crate::{Problem, PushConstantRange};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::BTreeMap;

/// A reference to another object. Zero is the null handle.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Handle(pub u64);

impl TryFrom<String> for Handle {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Handle, Self::Error> {
        u64::from_str_radix(&text, 16).map(Handle).map_err(|_| "a hash is not 16 hex digits")
    }
}

impl Handle {
    pub fn non_null(self) -> Option<u64> {
        Some(self.0).filter(|&hash| hash != 0)
    }
}

/// A payload's JSON, and the binary data after it.
pub fn split(payload: &[u8]) -> (&[u8], &[u8]) {
    payload.iter().position(|&byte| byte == 0).map_or((payload, &[]), |nul| (&payload[..nul], &payload[nul + 1..]))
}

/// The object that a payload holds under a hash.
pub fn object<T: DeserializeOwned>(payload: &[u8], hash: u64) -> Result<T, Problem> {
    #[derive(Deserialize)]
    struct Document<T> {
        #[serde(alias = "samplers", alias = "setLayouts", alias = "pipelineLayouts", alias = "shaderModules")]
        #[serde(alias = "renderPasses", alias = "renderPasses2", alias = "graphicsPipelines")]
        #[serde(rename = "computePipelines")]
        objects: BTreeMap<Handle, T>,
    }
    let mut document: Document<T> = serde_json::from_slice(split(payload).0).map_err(Problem::malformed)?;
    document.objects.remove(&Handle(hash)).ok_or(Problem::Damaged("its entry holds another object"))
}

pub fn base64(text: &str) -> Result<Vec<u8>, Problem> {
    BASE64_STANDARD.decode(text).map_err(|error| Problem::malformed(format_args!("bad base64: {error}")))
}

/// A structure that extends another.
pub trait Extension: DeserializeOwned {
    const STRUCTURE_TYPE: u32;
}

#[derive(Default, Deserialize)]
pub struct Chain(Vec<Value>);

impl Chain {
    pub fn find<T: Extension>(&self) -> Result<Option<T>, Problem> {
        let found = self.0.iter().find(|structure| structure["sType"] == T::STRUCTURE_TYPE);
        found.map(T::deserialize).transpose().map_err(Problem::malformed)
    }
}

/// Declares structures whose members are zero or empty when Fossilize leaves them out. An extension has its `sType`.
macro_rules! structures {
    ($($name:ident $(= $type:literal)? { $($(#[$attribute:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$attribute])* pub $field: $kind),* }
        $(impl Extension for $name { const STRUCTURE_TYPE: u32 = $type; })?
    )*};
}

structures! {
    Application { physical_device_features: Features }
    Features { robust_buffer_access: u32, p_next: Chain }
    Robustness2 = 1000286000 { robust_buffer_access2: u32 }
    PipelineRobustness = 1000068000 { storage_buffers: u32, uniform_buffers: u32 }

    Sampler { p_next: Chain }
    YcbcrConversion = 1000156000 {}
    SetLayout { flags: u32, bindings: Vec<SetBinding> }
    SetBinding { binding: u32, descriptor_type: u32, descriptor_count: u32, immutable_samplers: Vec<Handle> }
    PipelineLayout { set_layouts: Vec<Handle>, push_constant_ranges: Vec<PushConstantRange> }

    Module { code_size: usize, varint_offset: Option<usize>, varint_size: Option<usize>, code: String }
    Stage { stage: u32, flags: u32, module: Handle, name: String, specialization_info: Specialization, p_next: Chain }
    Specialization { data: String, map_entries: Vec<MapEntry> }
    MapEntry { #[serde(rename = "constantID")] id: u32, offset: usize, size: usize }
    RequiredSubgroupSize = 1000225001 { required_subgroup_size: u32 }
    DescriptorHeapMappings = 1000135006 {}

    RenderPass { attachments: Vec<Attachment>, subpasses: Vec<Subpass>, p_next: Chain }
    Attachment { format: u32 }
    Subpass { color_attachments: Vec<AttachmentReference>, view_mask: u32 }
    AttachmentReference { attachment: u32 }
    Multiview = 1000053000 { view_masks: Vec<u32> }
    Rendering = 1000044002 { color_attachment_formats: Vec<u32>, view_mask: u32 }
    AttachmentLocations = 1000232001 { color_attachment_locations: Option<Vec<u32>> }

    Pipeline {
        flags: u64,
        layout: Handle,
        stage: Option<Stage>,
        stages: Vec<Stage>,
        render_pass: Handle,
        subpass: usize,
        dynamic_state: DynamicState,
        vertex_input_state: Option<VertexInput>,
        input_assembly_state: Option<InputAssembly>,
        rasterization_state: Rasterization,
        multisample_state: Option<Multisample>,
        color_blend_state: ColorBlend,
        p_next: Chain,
    }
    Flags2 = 1000470005 { flags: u64 }
    LibraryParts = 1000320002 { flags: u32 }
    Libraries = 1000290000 { libraries: Vec<Handle> }
    DynamicState { dynamic_state: Vec<u32> }
    VertexInput { attributes: Vec<VertexAttribute>, bindings: Vec<VertexBinding>, p_next: Chain }
    VertexAttribute { location: u32, binding: u32, format: u32, offset: u32 }
    VertexBinding { binding: u32, stride: u32, input_rate: u32 }
    Divisors = 1000190001 { vertex_binding_divisors: Vec<Divisor> }
    Divisor { binding: u32, divisor: u32 }
    InputAssembly { topology: u32 }
    Rasterization { rasterizer_discard_enable: u32, polygon_mode: u32 }
    Multisample { rasterization_samples: u32, sample_shading_enable: u32, alpha_to_coverage_enable: u32 }
    ColorBlend { attachments: Vec<BlendAttachment> }
    BlendAttachment {
        color_write_mask: u32,
        blend_enable: u32,
        src_color_blend_factor: u32,
        dst_color_blend_factor: u32,
        src_alpha_blend_factor: u32,
        dst_alpha_blend_factor: u32,
    }
}

impl Module {
    /// `binary` is what follows the JSON.
    pub fn words(&self, binary: &[u8]) -> Result<Vec<u32>, Problem> {
        let mut words = vec![];
        if let Some((offset, size)) = self.varint_offset.zip(self.varint_size) {
            let bytes = binary.get(offset..).and_then(|bytes| bytes.get(..size));
            let mut bytes = bytes.ok_or_else(|| Problem::malformed("its code lies outside the entry"))?;
            words.reserve(size.min(self.code_size / 4));
            while !bytes.is_empty() {
                let word = leb128::read::unsigned(&mut bytes).ok().and_then(|word| u32::try_from(word).ok());
                words.push(word.ok_or_else(|| Problem::malformed("a word of its code is badly encoded"))?);
            }
        } else {
            words.extend(base64(&self.code)?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        }
        if words.len() * 4 != self.code_size {
            return Err(Problem::malformed("its code is not of the stated size"));
        }
        Ok(words)
    }
}

impl Specialization {
    pub fn constants(&self) -> Result<BTreeMap<u32, u64>, Problem> {
        let data = base64(&self.data)?;
        let constant = |&MapEntry { id, offset, size }| {
            let bytes = data.get(offset..).and_then(|bytes| bytes.get(..size)).filter(|_| size <= 8);
            let bytes =
                bytes.ok_or_else(|| Problem::Malformed(format!("specialization constant {id} has no value")))?;
            Ok((id, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
        };
        self.map_entries.iter().map(constant).collect()
    }
}
