//! What a script runs on.

use crate::{BufferId, ComputePipeline, DescriptorKind, Format, GraphicsPipeline, ImageShape, Requirement, Sampler};
use std::ops::Range;
use thiserror::Error;

pub trait Device {
    type Pipeline;

    fn supports(&self, requirement: &Requirement) -> bool;

    /// Called once for each of a script's pipelines, before any command runs.
    fn compile(&mut self, pipeline: &ComputePipeline, spirv: &[u32]) -> Result<Self::Pipeline, DeviceError>;

    fn dispatch(&mut self, pipeline: &Self::Pipeline, dispatch: Dispatch) -> Result<(), DeviceError>;

    /// Called once for each of a script's graphics pipelines, with the SPIR-V of its stages, before any command runs.
    fn compile_graphics(
        &mut self,
        _pipeline: &GraphicsPipeline,
        _vertex: &[u32],
        _fragment: Option<&[u32]>,
    ) -> Result<Self::Pipeline, DeviceError> {
        Err(DeviceError::Unsupported("graphics pipelines".into()))
    }

    fn draw(&mut self, _pipeline: &Self::Pipeline, _draw: Draw) -> Result<(), DeviceError> {
        Err(DeviceError::Unsupported("graphics pipelines".into()))
    }
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum DeviceError {
    /// The script is fine, but needs something that the device lacks.
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Failed(String),
}

pub struct Dispatch<'a> {
    pub groups: [u32; 3],
    /// In the order of the pipeline's bindings.
    pub bindings: &'a [DescriptorBinding],
    pub push_constants: &'a [u8],
    /// Every buffer and image of the script, by [`BufferId`]. Several descriptors may name the same one.
    pub memory: &'a mut [Vec<u8>],
}

pub struct Draw<'a> {
    /// What `gl_VertexIndex` counts through, unless there are indices.
    pub vertices: Range<u32>,
    /// Those that are drawn. One that restarts the primitive is `u32::MAX`.
    pub indices: Option<&'a [u32]>,
    pub instances: Range<u32>,
    /// One for each of the pipeline's vertex inputs.
    pub vertex_buffers: &'a [BufferId],
    /// The shapes of the images that the pipeline's colour attachments are levels of, in their order.
    pub color_shapes: &'a [ImageShape],
    pub depth_stencil_shape: Option<ImageShape>,
    /// In the order of the pipeline's bindings.
    pub bindings: &'a [DescriptorBinding],
    pub push_constants: &'a [u8],
    /// Every buffer and image of the script, by [`BufferId`].
    pub memory: &'a mut [Vec<u8>],
}

#[derive(Clone, Debug)]
pub struct DescriptorBinding {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    /// More than one for a descriptor array.
    pub descriptors: Vec<Descriptor>,
}

/// Every range and level lies within its buffer's memory.
#[derive(Clone, Debug)]
pub enum Descriptor {
    /// The offset includes any dynamic offset.
    Buffer {
        buffer: BufferId,
        offset: usize,
        range: usize,
    },
    TexelBuffer {
        buffer: BufferId,
        format: Format,
    },
    /// A view of the levels from `base_mip_level` on.
    Image {
        buffer: BufferId,
        format: Format,
        shape: ImageShape,
        base_mip_level: u32,
        sampler: Option<Sampler>,
    },
    Sampler(Sampler),
}
