//! Runs a script's commands on a device.

use crate::check::check;
use crate::toolchain::{self, SpirvVersion, ToolError};
use crate::{
    Action, Binding, BindingElement, Command, ComputePipeline, Descriptor, DescriptorBinding, DescriptorKind, Device,
    DeviceError, Dispatch, ImageShape, Metric, Requirement, Script, ScriptError,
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
    match Script::read(path) {
        Ok(script) => Ok(script.run(device)),
        Err(ScriptError::Unsupported { line, what, .. }) => Ok(Outcome::Unsupported(format!("{what} (line {line})"))),
        Err(error) => Err(error),
    }
}

/// Ends a run early, with any outcome but `Passed`.
type Step<T = ()> = Result<T, Outcome>;

fn failed(line: usize, kind: FailureKind) -> Outcome {
    Outcome::Failed(Failure { line, kind })
}

fn device_outcome(line: usize, pipeline: &ComputePipeline, error: DeviceError) -> Outcome {
    match error {
        DeviceError::Unsupported(reason) => Outcome::Unsupported(reason),
        DeviceError::Failed(message) => failed(line, FailureKind::Device { pipeline: pipeline.name.clone(), message }),
    }
}

impl Script {
    /// Compiles every pipeline, then runs the commands up to the first that fails.
    pub fn run<D: Device>(&self, device: &mut D) -> Outcome {
        let missing: Vec<_> = self.requirements.iter().filter(|r| !device.supports(r)).map(Requirement::name).collect();
        if !missing.is_empty() {
            return Outcome::Unsupported(missing.join(", "));
        }
        let memory = self.buffers.iter().map(|buffer| buffer.bytes.clone()).collect();
        let result = self
            .compile(device)
            .and_then(|pipelines| Run { script: self, device, pipelines, memory }.commands(&self.commands));
        result.err().unwrap_or(Outcome::Passed)
    }

    fn compile<D: Device>(&self, device: &mut D) -> Step<Vec<D::Pipeline>> {
        let implied_version = self.requires("VK_KHR_spirv_1_4").then_some(SpirvVersion::V1_4);
        let mut modules: Vec<Option<Vec<u32>>> = vec![None; self.shaders.len()];
        let compile = |pipeline: &ComputePipeline| {
            let shader = &self.shaders[pipeline.stage.shader];
            let build_failed = |error| failed(shader.line, FailureKind::Build { shader: shader.name.clone(), error });
            let module = match &mut modules[pipeline.stage.shader] {
                Some(module) => module,
                unbuilt => {
                    let version = shader.version.or(implied_version);
                    unbuilt.insert(toolchain::build(&shader.source, shader.language, version).map_err(build_failed)?)
                }
            };
            let module = toolchain::optimize(module, &pipeline.stage.optimizations).map_err(build_failed)?;
            device.compile(pipeline, &module).map_err(|error| device_outcome(pipeline.line, pipeline, error))
        };
        self.pipelines.iter().map(compile).collect()
    }
}

struct Run<'a, D: Device> {
    script: &'a Script,
    device: &'a mut D,
    pipelines: Vec<D::Pipeline>,
    memory: Vec<Vec<u8>>,
}

impl<D: Device> Run<'_, D> {
    fn commands(&mut self, commands: &[Command]) -> Step {
        for &Command { line, ref action } in commands {
            match action {
                Action::Dispatch { pipeline, groups } => self.dispatch(line, *pipeline, *groups)?,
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
        let bindings =
            pipeline.resources.bindings.iter().map(|binding| self.resolve(binding)).collect::<Step<Vec<_>>>()?;
        let push_constants =
            pipeline.resources.push_constants.map(|buffer| self.memory[buffer].clone()).unwrap_or_default();
        let dispatch =
            Dispatch { groups, bindings: &bindings, push_constants: &push_constants, memory: &mut self.memory };
        self.device.dispatch(&self.pipelines[index], dispatch).map_err(|error| device_outcome(line, pipeline, error))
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
