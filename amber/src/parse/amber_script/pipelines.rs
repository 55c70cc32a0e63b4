//! `PIPELINE` and `DERIVE_PIPELINE`.

use super::Parser;
use super::buffers::parse_type;
use crate::parse::Result;
use crate::parse::drawing::{ClearValues, default_color_format};
use crate::parse::lexer::parse_u32;
use crate::toolchain::ShaderStage;
use crate::{
    Binding, BindingElement, BufferId, ComputePipeline, DescriptorKind, DrawState, GraphicsPipeline, Resources, Stage,
    SubgroupSize, VertexInput,
};
use std::collections::BTreeMap;

/// A pipeline of either kind, as the script declares it. Amber accepts the settings for drawing in both.
#[derive(Clone, Default)]
pub(super) struct Declared {
    name: String,
    line: usize,
    is_graphics: bool,
    /// Its index among the script's compute pipelines.
    pub compute: Option<usize>,
    /// The compute or vertex shader, then the fragment shader.
    stages: [Option<Stage>; 2],
    resources: Resources,
    pub state: DrawState,
    /// By location.
    pub vertex_data: BTreeMap<u32, (VertexInput, BufferId)>,
    pub index_buffer: Option<BufferId>,
    pub clear: ClearValues,
}

impl Declared {
    pub fn graphics(&self) -> GraphicsPipeline {
        let Self { name, line, stages: [vertex, fragment], resources, state, .. } = self.clone();
        let vertex = vertex.expect("a pipeline without one is refused");
        GraphicsPipeline { name, line, vertex, fragment, resources, robust_buffer_access: false, state }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self) -> Result {
        let is_graphics = match self.lexer.next() {
            Some(word @ ("compute" | "graphics")) => word == "graphics",
            Some("ray_tracing" | "raytracing") => return self.lexer.unsupported("ray tracing"),
            word => return self.lexer.unexpected("a pipeline type", word),
        };
        let name = self.pipelines.fresh(&mut self.lexer)?;
        self.pipeline_body(name, Declared { is_graphics, ..Declared::default() })
    }

    pub(super) fn derived_pipeline(&mut self) -> Result {
        let name = self.pipelines.fresh(&mut self.lexer)?;
        self.lexer.keyword("FROM")?;
        let parent = self.declared[*self.pipelines.find(&mut self.lexer)?].clone();
        self.pipeline_body(name, Declared { clear: ClearValues::default(), ..parent })
    }

    fn pipeline_body(&mut self, name: &'a str, mut draft: Declared) -> Result {
        (draft.name, draft.line) = (name.into(), self.lexer.line);
        self.lexer.end_statement()?;
        while self.lexer.in_block()? {
            match self.lexer.word("a pipeline setting")? {
                "ATTACH" => self.attach(&mut draft)?,
                "BIND" => self.bind(&mut draft)?,
                "SUBGROUP" => self.subgroup(&mut draft.stages)?,
                "SHADER_OPTIMIZATION" => {
                    let stage = self.attached(&mut draft.stages)?;
                    stage.optimizations.clear();
                    while self.lexer.in_block()? {
                        stage.optimizations.push(self.lexer.word("a flag of spirv-opt")?.into());
                    }
                }
                "COMPILE_OPTIONS" | "SET" => return self.lexer.unsupported("OpenCL-C kernels"),
                word => self.drawing_setting(word, &mut draft)?,
            }
            self.lexer.end_statement()?;
        }
        let Some(stage) = draft.stages[0].clone() else {
            let lacking = if draft.is_graphics { "vertex shader" } else { "shader" };
            return self.lexer.fail(format_args!("the pipeline '{name}' has no {lacking}"));
        };
        if !draft.is_graphics {
            draft.compute = Some(self.script.pipelines.len());
            self.script.pipelines.push(ComputePipeline::new(name, draft.line, stage, draft.resources.clone()));
        }
        if draft.is_graphics && draft.state.colors.is_empty() {
            draft.state.colors.insert(0, self.script.add_attachment("framebuffer", default_color_format()));
        }
        // Even in a compute pipeline, an attachment takes the framebuffer's size.
        self.script.size_attachments(&draft.state, &mut self.budget, &self.lexer)?;
        self.pipelines.entries.insert(name, self.declared.len());
        self.declared.push(draft);
        Ok(())
    }

    /// Attaching again, as a derived pipeline may, keeps the settings that are not given anew.
    fn attach(&mut self, draft: &mut Declared) -> Result {
        use ShaderStage::*;
        let lexer = &mut self.lexer;
        let shader = *self.shaders.find(lexer)?;
        let kind =
            if lexer.eat("TYPE") { Some(lexer.choice("a shader type")?) } else { self.script.shaders[shader].stage };
        let slot = match (kind, draft.is_graphics) {
            (Some(Compute), false) | (Some(Vertex), true) => 0,
            (_, false) => {
                return lexer
                    .fail("a compute pipeline takes only a compute shader, or a multi shader with TYPE compute");
            }
            (Some(Fragment), _) => 1,
            (Some(Geometry), _) => return lexer.unsupported("geometry shaders"),
            (Some(TessellationControl | TessellationEvaluation), _) => {
                return lexer.unsupported("tessellation shaders");
            }
            _ => {
                return lexer
                    .fail("a graphics pipeline takes no compute shader, and a multi shader only with its TYPE");
            }
        };
        let stage = draft.stages[slot].get_or_insert_with(|| Stage::new(shader));
        stage.shader = shader;
        if lexer.eat("ENTRY_POINT") {
            stage.entry_point = lexer.word("an entry point")?.into();
        }
        while lexer.eat("SPECIALIZE") {
            let id = lexer.u32()?;
            lexer.keyword("AS")?;
            let parse = |word| parse_type(word).filter(|ty| ty.rows == 1 && ty.scalar.bits() == 32);
            let scalar = lexer.require("int32, uint32 or float", parse)?.scalar;
            stage.specialization.insert(id, scalar.encode(lexer.number(scalar)?) as u32);
        }
        Ok(())
    }

    /// Reads the name of the attached shader.
    fn attached<'s>(&mut self, stages: &'s mut [Option<Stage>]) -> Result<&'s mut Stage> {
        let shader = *self.shaders.find(&mut self.lexer)?;
        stages
            .iter_mut()
            .flatten()
            .find(|stage| stage.shader == shader)
            .map_or_else(|| self.lexer.fail("that shader is not attached"), Ok)
    }

    fn subgroup(&mut self, stages: &mut [Option<Stage>]) -> Result {
        let control = &mut self.attached(stages)?.subgroup;
        let size = |word| match word {
            "MIN" => Some(SubgroupSize::Min),
            "MAX" => Some(SubgroupSize::Max),
            _ => parse_u32(word).filter(|size| size.is_power_of_two()).map(SubgroupSize::Exactly),
        };
        while self.lexer.in_block()? {
            match self.lexer.next() {
                Some("FULLY_POPULATED") => control.fully_populated = self.lexer.switch()?,
                Some("VARYING_SIZE") => control.varying_size = self.lexer.switch()?,
                Some("REQUIRED_SIZE") => {
                    control.required_size = Some(self.lexer.require("MIN, MAX or a power of two", size)?)
                }
                word => return self.lexer.unexpected("a subgroup setting", word),
            }
        }
        Ok(())
    }

    fn bind(&mut self, draft: &mut Declared) -> Result {
        let line = self.lexer.line;
        let (is_sampler, is_array) = match self.lexer.next() {
            Some(word @ ("BUFFER" | "BUFFER_ARRAY")) => (false, word != "BUFFER"),
            Some(word @ ("SAMPLER" | "SAMPLER_ARRAY")) => (true, word != "SAMPLER"),
            word => return self.lexer.unexpected("BUFFER, BUFFER_ARRAY, SAMPLER or SAMPLER_ARRAY", word),
        };
        let mut elements = Vec::new();
        while elements.is_empty() || is_array && !matches!(self.lexer.peek(), Some("AS" | "DESCRIPTOR_SET")) {
            let mut element = BindingElement::default();
            if is_sampler {
                element.sampler = Some(*self.samplers.find(&mut self.lexer)?);
            } else {
                element.buffer = Some(*self.buffers.find(&mut self.lexer)?);
            }
            elements.push(element);
        }
        let kind = if is_sampler {
            DescriptorKind::Sampler
        } else {
            self.lexer.keyword("AS")?;
            if self.lexer.eat("push_constant") {
                draft.resources.push_constants = elements[0].buffer;
                return Ok(());
            }
            if let Some(buffer) = elements[0].buffer
                && self.attachment(buffer, &mut draft.state)?
            {
                return Ok(());
            }
            self.lexer.choice("a buffer type")?
        };
        if kind == DescriptorKind::CombinedImageSampler {
            self.lexer.keyword("SAMPLER")?;
            let sampler = *self.samplers.find(&mut self.lexer)?;
            elements.iter_mut().for_each(|element| element.sampler = Some(sampler));
        }
        let (set, binding) = (self.lexer.u32_after("DESCRIPTOR_SET")?, self.lexer.u32_after("BINDING")?);
        self.binding_options(&mut elements)?;
        draft.resources.bind(Binding { line, set, binding, kind, elements });
        Ok(())
    }

    /// Offsets and ranges have one value for each element of an array.
    fn binding_options(&mut self, elements: &mut [BindingElement]) -> Result {
        let lexer = &mut self.lexer;
        while let Some(word) = lexer.next() {
            let level = if word == "BASE_MIP_LEVEL" { Some(lexer.u32()?) } else { None };
            for element in &mut *elements {
                match (word, level) {
                    (_, Some(level)) => element.base_mip_level = level,
                    ("OFFSET" | "DESCRIPTOR_OFFSET", _) => element.offset += lexer.size()?,
                    ("DESCRIPTOR_RANGE", _) => element.range = if lexer.eat("-1") { None } else { Some(lexer.size()?) },
                    _ => {
                        return lexer
                            .unexpected("OFFSET, DESCRIPTOR_OFFSET, DESCRIPTOR_RANGE or BASE_MIP_LEVEL", Some(word));
                    }
                }
            }
        }
        Ok(())
    }
}
