//! Runs a script's commands on a device.

use crate::check::check;
use crate::toolchain::{self, SpirvVersion, ToolError};
use crate::{
    Action, Attachment, Binding, BindingElement, Command, ComputePipeline, Descriptor, DescriptorBinding,
    DescriptorKind, Device, DeviceError, Dispatch, Draw, DrawCommand, Framebuffer, GraphicsPipeline, ImageShape,
    Metric, Requirement, Resources, Script, ScriptError, Stage,
};
use std::path::Path;
use thiserror::Error;

#[derive(Debug)]
pub enum Outcome {
    Passed,
    Failed(Failure),
    /// Says what the script needs and the device or this crate lacks.
    Unsupported(String),
}

#[derive(Debug, Error)]
#[error("line {line}: {kind}")]
pub struct Failure {
    pub line: usize,
    pub kind: FailureKind,
}

#[derive(Debug, Error)]
pub enum FailureKind {
    /// `index` counts the buffer's scalars, or for a colour its pixels.
    #[error("buffer '{buffer}', index {index} (byte {offset}): expected {expected}, actual {actual}")]
    Mismatch { buffer: String, index: usize, offset: usize, expected: String, actual: String },
    #[error("buffers '{}' and '{}': the {metric} is {distance}, expected at most {tolerance}", buffers[0], buffers[1])]
    TooFar { buffers: [String; 2], metric: Metric, distance: f64, tolerance: f64 },
    #[error("shader '{shader}': {error}")]
    Build { shader: String, error: ToolError },
    #[error("pipeline '{pipeline}': {message}")]
    Device { pipeline: String, message: String },
    /// The command makes no sense for its buffers.
    #[error("{0}")]
    Invalid(String),
}

/// Reads and runs a script. The error is never [`ScriptError::Unsupported`], which becomes an outcome.
pub fn run_file(path: impl AsRef<Path>, device: &mut impl Device) -> Result<Outcome, ScriptError> {
    Script::read(path).map_or_else(ScriptError::into_outcome, |script| Ok(script.run(device)))
}

impl ScriptError {
    /// A script that needs what this crate lacks has an outcome. Any other stays an error.
    pub fn into_outcome(self) -> Result<Outcome, ScriptError> {
        match self {
            ScriptError::Unsupported { line, what, .. } => Ok(Outcome::Unsupported(format!("{what} (line {line})"))),
            error => Err(error),
        }
    }
}

/// Ends a run early, with any outcome but `Passed`.
type Step<T = ()> = Result<T, Outcome>;

fn failed(line: usize, kind: FailureKind) -> Outcome {
    Outcome::Failed(Failure { line, kind })
}

fn device_outcome(line: usize, pipeline: &str, error: DeviceError) -> Outcome {
    match error {
        DeviceError::Unsupported(reason) => Outcome::Unsupported(reason),
        DeviceError::Failed(message) => failed(line, FailureKind::Device { pipeline: pipeline.into(), message }),
    }
}

impl Script {
    /// Compiles every pipeline, then runs the commands up to the first that fails.
    pub fn run<D: Device>(&self, device: &mut D) -> Outcome {
        self.run_and_capture(device).0
    }

    /// Like [`Script::run`], and also gives each colour attachment that is drawn to, in the order of their first draws.
    /// After a failure they are as the failing command left them.
    pub fn run_and_capture<D: Device>(&self, device: &mut D) -> (Outcome, Vec<Framebuffer>) {
        let missing: Vec<_> = self.requirements.iter().filter(|r| !device.supports(r)).map(Requirement::name).collect();
        if !missing.is_empty() {
            return (Outcome::Unsupported(missing.join(", ")), Vec::new());
        }
        let (pipelines, graphics_pipelines) = match self.compile(device) {
            Ok(compiled) => compiled,
            Err(outcome) => return (outcome, Vec::new()),
        };
        let memory = self.buffers.iter().map(|buffer| buffer.bytes.clone()).collect();
        let mut run = Run { script: self, device, pipelines, graphics_pipelines, memory };
        (run.commands(&self.commands).err().unwrap_or(Outcome::Passed), self.framebuffers(run.memory))
    }

    fn framebuffers(&self, mut memory: Vec<Vec<u8>>) -> Vec<Framebuffer> {
        let capture = |Attachment { buffer, format, .. }: &Attachment| {
            let (declared, mut bytes) = (&self.buffers[*buffer], std::mem::take(&mut memory[*buffer]));
            let [width, height, _] = declared.shape.filter(|_| !bytes.is_empty())?.extent;
            bytes.truncate(width as usize * height as usize * format.texel_size());
            Some(Framebuffer { name: declared.name.clone(), format: format.clone(), size: [width, height], bytes })
        };
        self.graphics_pipelines.iter().flat_map(|pipeline| pipeline.state.colors.values()).filter_map(capture).collect()
    }

    /// The SPIR-V of a stage. Each shader is built once, into `modules`.
    fn module(&self, stage: &Stage, modules: &mut [Option<Vec<u32>>]) -> Step<Vec<u32>> {
        let shader = &self.shaders[stage.shader];
        let build_failed = |error: toolchain::ToolError| match error.unknown_extension() {
            Some(name) => Outcome::Unsupported(format!("{name}, which needs a newer glslangValidator")),
            None => failed(shader.line, FailureKind::Build { shader: shader.name.clone(), error }),
        };
        let module = match &mut modules[stage.shader] {
            Some(module) => module,
            unbuilt => {
                let version = shader.version.or(self.requires("VK_KHR_spirv_1_4").then_some(SpirvVersion::V1_4));
                unbuilt.insert(toolchain::build(&shader.source, shader.language, version).map_err(build_failed)?)
            }
        };
        toolchain::optimize(module, &stage.optimizations).map_err(build_failed)
    }

    fn compile<D: Device>(&self, device: &mut D) -> Step<(Compiled<D>, Compiled<D>)> {
        let modules = &mut vec![None; self.shaders.len()];
        let compile = |pipeline: &ComputePipeline| {
            let compiled = device.compile(pipeline, &self.module(&pipeline.stage, modules)?);
            compiled.map_err(|error| device_outcome(pipeline.line, &pipeline.name, error))
        };
        let compute = self.pipelines.iter().map(compile).collect::<Step<_>>()?;
        let compile = |pipeline: &GraphicsPipeline| {
            let vertex = self.module(&pipeline.vertex, modules)?;
            let fragment = pipeline.fragment.as_ref().map(|stage| self.module(stage, modules)).transpose()?;
            let compiled = device.compile_graphics(pipeline, &vertex, fragment.as_deref());
            compiled.map_err(|error| device_outcome(pipeline.line, &pipeline.name, error))
        };
        Ok((compute, self.graphics_pipelines.iter().map(compile).collect::<Step<_>>()?))
    }
}

type Compiled<D> = Vec<<D as Device>::Pipeline>;

struct Run<'a, D: Device> {
    script: &'a Script,
    device: &'a mut D,
    pipelines: Compiled<D>,
    graphics_pipelines: Compiled<D>,
    memory: Vec<Vec<u8>>,
}

impl<D: Device> Run<'_, D> {
    fn commands(&mut self, commands: &[Command]) -> Step {
        for &Command { line, ref action } in commands {
            match action {
                Action::Dispatch { pipeline, groups } => self.dispatch(line, *pipeline, *groups)?,
                Action::Draw(draw) => self.draw(line, draw)?,
                Action::Clear { texels } => {
                    for (attachment, texel) in texels {
                        let shape = self.shape(line, attachment)?;
                        let [start, end] =
                            [0, 1].map(|next| shape.level_start(attachment.mip_level + next) * texel.len());
                        let level = &mut self.memory[attachment.buffer][start..end];
                        level.chunks_exact_mut(texel.len()).for_each(|old| old.copy_from_slice(texel));
                    }
                }
                Action::Write { buffer, offset, bytes } => {
                    self.memory[*buffer][*offset..][..bytes.len()].copy_from_slice(bytes)
                }
                Action::Copy { from, to } => self.memory[*to] = self.memory[*from].clone(),
                Action::Expect { buffer, expectation } => {
                    check(&self.script.buffers, &self.memory, *buffer, expectation)
                        .map_err(|kind| failed(line, kind))?
                }
                Action::Repeat { count, commands } => (0..*count).try_for_each(|_| self.commands(commands))?,
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, line: usize, index: usize, groups: [u32; 3]) -> Step {
        let pipeline = &self.script.pipelines[index];
        let (bindings, push_constants) = self.resources(&pipeline.resources)?;
        let dispatch =
            Dispatch { groups, bindings: &bindings, push_constants: &push_constants, memory: &mut self.memory };
        self.device
            .dispatch(&self.pipelines[index], dispatch)
            .map_err(|error| device_outcome(line, &pipeline.name, error))
    }

    fn draw(&mut self, line: usize, command: &DrawCommand) -> Step {
        let &DrawCommand { pipeline: index, ref vertex_buffers, index_buffer, first, count, first_instance, instances } =
            command;
        let pipeline = &self.script.graphics_pipelines[index];
        let (bindings, push_constants) = self.resources(&pipeline.resources)?;
        let color_shapes =
            pipeline.state.colors.values().map(|color| self.shape(line, color)).collect::<Step<Vec<_>>>()?;
        let depth_stencil_shape =
            pipeline.state.depth_stencil.as_ref().map(|depth| self.shape(line, depth)).transpose()?;
        let read_indices = |buffer: usize| {
            let declared = &self.script.buffers[buffer];
            let restart = (f64::from(declared.layout.fields[0].scalar.bits()).exp2() - 1.0) as u32;
            let numbers = declared.layout.read(&self.memory[buffer]).skip(first as usize).take(count as usize);
            let widen = |index| if index == restart && pipeline.state.primitive_restart { u32::MAX } else { index };
            let indices: Vec<u32> = numbers.map(|number| widen(number.to_f64() as i64 as u32)).collect();
            let too_few = || failed(line, FailureKind::Invalid(format!("'{}' has too few indices", declared.name)));
            (indices.len() == count as usize).then_some(indices).ok_or_else(too_few)
        };
        let indices = index_buffer.map(read_indices).transpose()?;
        let draw = Draw {
            vertices: if indices.is_some() { 0..count } else { first..first.saturating_add(count) },
            indices: indices.as_deref(),
            instances: first_instance..first_instance.saturating_add(instances),
            vertex_buffers,
            color_shapes: &color_shapes,
            depth_stencil_shape,
            bindings: &bindings,
            push_constants: &push_constants,
            memory: &mut self.memory,
        };
        self.device
            .draw(&self.graphics_pipelines[index], draw)
            .map_err(|error| device_outcome(line, &pipeline.name, error))
    }

    /// The shape of an attachment's image, which a copy may have changed.
    fn shape(&self, line: usize, attachment: &Attachment) -> Step<ImageShape> {
        let element = BindingElement {
            buffer: Some(attachment.buffer),
            base_mip_level: attachment.mip_level,
            ..BindingElement::default()
        };
        match self.descriptor(DescriptorKind::StorageImage, &element) {
            Ok(Descriptor::Image { shape, .. }) => Ok(shape),
            other => Err(failed(line, FailureKind::Invalid(other.err().unwrap_or_default()))),
        }
    }

    /// The descriptors and the push constants.
    fn resources(&self, resources: &Resources) -> Step<(Vec<DescriptorBinding>, Vec<u8>)> {
        let bindings = resources.bindings.iter().map(|binding| self.resolve(binding)).collect::<Step<_>>()?;
        Ok((bindings, resources.push_constants.map(|buffer| self.memory[buffer].clone()).unwrap_or_default()))
    }

    fn resolve(&self, binding: &Binding) -> Step<DescriptorBinding> {
        let &Binding { line, set, binding, kind, ref elements } = binding;
        let descriptors = elements.iter().map(|element| self.descriptor(kind, element)).collect::<Result<_, _>>();
        let descriptors = descriptors.map_err(|message| failed(line, FailureKind::Invalid(message)))?;
        Ok(DescriptorBinding { set, binding, kind, descriptors })
    }

    fn descriptor(&self, kind: DescriptorKind, element: &BindingElement) -> Result<Descriptor, String> {
        use DescriptorKind::*;
        let &BindingElement { buffer, sampler, offset, range, base_mip_level } = element;
        let Some(buffer) = buffer else { return Ok(Descriptor::Sampler(sampler.unwrap_or_default())) };
        let (declared, size) = (&self.script.buffers[buffer], self.memory[buffer].len());
        let name = &declared.name;
        let format =
            || declared.layout.format.clone().ok_or_else(|| format!("the type of '{name}' is no texel format"));
        match kind {
            UniformTexelBuffer | StorageTexelBuffer => Ok(Descriptor::TexelBuffer { buffer, format: format()? }),
            StorageImage | SampledImage | CombinedImageSampler => {
                let has_texels = |shape: &ImageShape| {
                    !shape.extent.contains(&0)
                        && shape.level_start(shape.mip_levels).saturating_mul(declared.layout.stride) <= size
                };
                let shape =
                    declared.shape.filter(has_texels).ok_or_else(|| format!("the image '{name}' has no size"))?;
                if base_mip_level >= shape.mip_levels {
                    return Err(format!("the image '{name}' has no mip level {base_mip_level}"));
                }
                Ok(Descriptor::Image { buffer, format: format()?, shape, base_mip_level, sampler })
            }
            Uniform | Storage | UniformDynamic | StorageDynamic | Sampler => {
                let range = range.unwrap_or(size.saturating_sub(offset));
                if offset + range > size {
                    return Err(format!("{range} bytes at offset {offset} are outside '{name}', which has {size}"));
                }
                Ok(Descriptor::Buffer { buffer, offset, range })
            }
        }
    }
}
