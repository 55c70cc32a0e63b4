//! Makes archives, for tests and benchmarks.

use crate::Tag;
use crate::archive::{DEFLATED, MAGIC, STORED};
use serde_json::{Value, json};

/// An archive in memory.
pub struct Writer {
    pub bytes: Vec<u8>,
    /// Whether the entries to come are compressed.
    pub deflate: bool,
}

impl Default for Writer {
    fn default() -> Writer {
        Writer { bytes: [&MAGIC[..], &[6]].concat(), deflate: false }
    }
}

impl Writer {
    /// How one object refers to another.
    pub fn handle(hash: u64) -> String {
        format!("{hash:016x}")
    }

    pub fn entry(&mut self, tag: Tag, hash: u64, payload: &[u8]) {
        let deflated = self.deflate.then(|| miniz_oxide::deflate::compress_to_vec_zlib(payload, 1));
        let (stored, encoding) = deflated.as_deref().map_or((payload, STORED), |bytes| (bytes, DEFLATED));
        self.bytes.extend(format!("{:024x}{hash:016x}", tag as u32).bytes());
        let words = [stored.len() as u32, encoding, crc32fast::hash(stored), payload.len() as u32];
        self.bytes.extend(words.map(u32::to_le_bytes).as_flattened());
        self.bytes.extend(stored);
    }

    pub fn object(&mut self, tag: Tag, hash: u64, object: Value) {
        self.entry(tag, hash, &document(tag, hash, object));
    }

    pub fn module(&mut self, hash: u64, code: &[u32]) {
        let mut binary = vec![];
        for &word in code {
            leb128::write::unsigned(&mut binary, word.into()).expect("a vector takes any number of bytes");
        }
        let module = json!({ "varintOffset": 0, "varintSize": binary.len(), "codeSize": code.len() * 4, "flags": 0 });
        self.entry(Tag::Module, hash, &[document(Tag::Module, hash, module), vec![0], binary].concat());
    }
}

fn document(tag: Tag, hash: u64, object: Value) -> Vec<u8> {
    let member = match tag {
        Tag::Application => return object.to_string().into_bytes(),
        Tag::Sampler => "samplers",
        Tag::SetLayout => "setLayouts",
        Tag::PipelineLayout => "pipelineLayouts",
        Tag::Module => "shaderModules",
        Tag::RenderPass => "renderPasses",
        Tag::Graphics => "graphicsPipelines",
        Tag::Compute => "computePipelines",
        Tag::RayTracing => "raytracingPipelines",
    };
    json!({ "version": 6, member: { Writer::handle(hash): object } }).to_string().into_bytes()
}
