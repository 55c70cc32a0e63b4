//! An Amber device that compiles with our compiler and runs on the emulator.

mod descriptors;
mod draw;
mod requirements;
mod state;

use crate::Resources;
use rdnac_amber as amber;
use rdnac_amber::{
    ComputePipeline, DescriptorKind, DeviceError, Dispatch, DrawState, GraphicsPipeline, PolygonMode, Requirement,
    SubgroupSize,
};
use rdnac_backend_rdna::Binary;
use rdnac_emulator::{Fault, FaultKind};
use rdnac_frontend::SpecValue;
use rdnac_nir::Stage;
use rdnac_nir::pipeline::{Binding, DescriptorType, Graphics, Layout, PUSH_CONSTANT_BYTES};
use std::collections::BTreeMap;

/// One shader of a script's pipeline.
pub struct Source<'a> {
    pub stage: Stage,
    pub spirv: &'a [u32],
    pub entry_point: &'a str,
    pub specialization: BTreeMap<u32, SpecValue>,
    pub wave_size: Option<u32>,
}

/// What a script asks the compiler for.
pub struct Pipeline<'a> {
    /// The compute or vertex shader.
    pub first: Source<'a>,
    pub fragment: Option<Source<'a>>,
    pub layout: Layout,
    pub robust: bool,
    /// `None` for a compute pipeline.
    pub graphics: Option<Graphics>,
}

/// The code of a [`Pipeline`]'s shaders.
pub struct Program {
    pub first: Binary,
    pub fragment: Option<Binary>,
    /// The code is not ours, and may export as Mesa does.
    pub is_mesas: bool,
}

/// The emulator, with the function that compiles for it.
pub struct Emulated<F>(pub F);

impl<F: FnMut(Pipeline) -> Result<Program, DeviceError>> amber::Device for Emulated<F> {
    type Pipeline = (Program, DrawState);

    fn supports(&self, requirement: &Requirement) -> bool {
        requirements::is_met(requirement.name())
    }

    fn compile(&mut self, pipeline: &ComputePipeline, spirv: &[u32]) -> Result<Self::Pipeline, DeviceError> {
        let program = (self.0)(Pipeline {
            first: Source::new(Stage::Compute, &pipeline.stage, spirv)?,
            fragment: None,
            graphics: None,
            layout: layout(&pipeline.resources),
            robust: pipeline.robust_buffer_access,
        });
        Ok((program?, DrawState::default()))
    }

    fn dispatch(&mut self, (program, _): &Self::Pipeline, dispatch: Dispatch) -> Result<(), DeviceError> {
        let mut bound = Bound::new(dispatch.groups, dispatch.bindings, dispatch.push_constants, dispatch.memory)?;
        bound.resources.dispatch(&program.first).map_err(refusal)?;
        bound.read_back(dispatch.memory);
        Ok(())
    }

    fn compile_graphics(
        &mut self,
        pipeline: &GraphicsPipeline,
        vertex: &[u32],
        fragment: Option<&[u32]>,
    ) -> Result<Self::Pipeline, DeviceError> {
        if pipeline.state.polygon_mode != PolygonMode::Fill {
            return Err(DeviceError::Unsupported("a polygon mode other than fill".into()));
        }
        let fragment = pipeline.fragment.as_ref().zip(fragment);
        let program = (self.0)(Pipeline {
            first: Source::new(Stage::Vertex, &pipeline.vertex, vertex)?,
            fragment: fragment.map(|(stage, spirv)| Source::new(Stage::Fragment, stage, spirv)).transpose()?,
            graphics: Some(state::graphics(&pipeline.state)?),
            layout: layout(&pipeline.resources),
            robust: pipeline.robust_buffer_access,
        });
        Ok((program?, pipeline.state.clone()))
    }

    fn draw(&mut self, (program, state): &Self::Pipeline, command: amber::Draw) -> Result<(), DeviceError> {
        draw::run(program, state, command)
    }
}

impl<'a> Source<'a> {
    fn new(stage: Stage, declared: &'a amber::Stage, spirv: &'a [u32]) -> Result<Self, DeviceError> {
        let wave_size = match declared.subgroup.required_size {
            None => None,
            Some(SubgroupSize::Min | SubgroupSize::Exactly(32)) => Some(32),
            Some(SubgroupSize::Max | SubgroupSize::Exactly(64)) => Some(64),
            Some(SubgroupSize::Exactly(size)) => return Err(DeviceError::Unsupported(format!("subgroup size {size}"))),
        };
        let specialization = declared.specialization.iter().map(|(&id, &bits)| (id, SpecValue::Bits(bits.into())));
        Ok(Source {
            stage,
            spirv,
            entry_point: &declared.entry_point,
            specialization: specialization.collect(),
            wave_size,
        })
    }
}

/// A script's buffers in the emulator's memory, and one command's descriptors.
struct Bound {
    resources: Resources,
    /// Of each buffer.
    addresses: Vec<u64>,
}

impl Bound {
    fn new(
        groups: [u32; 3],
        bindings: &[amber::DescriptorBinding],
        push_constants: &[u8],
        buffers: &[Vec<u8>],
    ) -> Result<Bound, DeviceError> {
        if push_constants.len() > PUSH_CONSTANT_BYTES as usize {
            return Err(DeviceError::Unsupported(format!("more than {PUSH_CONSTANT_BYTES} bytes of push constants")));
        }
        let mut resources = Resources::new(groups, push_constants);
        let allocate = |(i, bytes): (usize, &Vec<u8>)| {
            resources
                .memory
                .allocate(&format!("buffer {i}"), [bytes, &[0; 3][..bytes.len().wrapping_neg() % 4]].concat())
        };
        let addresses: Vec<u64> = buffers.iter().enumerate().map(allocate).collect();
        for bound in bindings {
            let mut encoder =
                descriptors::Encoder { memory: &mut resources.memory, addresses: &addresses, contents: buffers };
            let elements = bound.descriptors.iter().map(|element| encoder.encode(bound.kind, element));
            resources.descriptors.insert((bound.set, bound.binding), elements.collect::<Result<_, _>>()?);
        }
        Ok(Bound { resources, addresses })
    }

    fn read_back(self, buffers: &mut [Vec<u8>]) {
        for (bytes, address) in buffers.iter_mut().zip(self.addresses) {
            let size = bytes.len();
            bytes.copy_from_slice(
                &self.resources.memory.rest_of_region(address).expect("the buffer was allocated")[..size],
            );
        }
    }
}

fn refusal(fault: Fault) -> DeviceError {
    match fault.kind {
        FaultKind::Unimplemented(_) => DeviceError::Unsupported(fault.to_string()),
        _ => DeviceError::Failed(fault.to_string()),
    }
}

fn layout(resources: &amber::Resources) -> Layout {
    let binding =
        |bound: &amber::Binding| Binding { kind: descriptor_type(bound.kind), count: bound.elements.len() as u32 };
    resources.bindings.iter().map(|bound| ((bound.set, bound.binding), binding(bound))).collect()
}

fn descriptor_type(kind: DescriptorKind) -> DescriptorType {
    match kind {
        DescriptorKind::Uniform | DescriptorKind::UniformDynamic => DescriptorType::UniformBuffer,
        DescriptorKind::Storage | DescriptorKind::StorageDynamic => DescriptorType::StorageBuffer,
        DescriptorKind::UniformTexelBuffer => DescriptorType::UniformTexelBuffer,
        DescriptorKind::StorageTexelBuffer => DescriptorType::StorageTexelBuffer,
        DescriptorKind::StorageImage => DescriptorType::StorageImage,
        DescriptorKind::SampledImage => DescriptorType::SampledImage,
        DescriptorKind::CombinedImageSampler => DescriptorType::CombinedImageSampler,
        DescriptorKind::Sampler => DescriptorType::Sampler,
    }
}
