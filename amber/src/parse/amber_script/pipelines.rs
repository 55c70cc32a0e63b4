//! `PIPELINE` and `DERIVE_PIPELINE`.

use super::Parser;
use super::buffers::parse_type;
use crate::parse::Result;
use crate::parse::lexer::parse_u32;
use crate::toolchain::ShaderStage;
use crate::{
    Binding, BindingElement, BufferId, ComputePipeline, DescriptorKind, ImageShape, Resources, Stage, SubgroupSize,
};

/// Settings that only drawing uses, but that Amber accepts in any pipeline.
const DRAWING_STATE: [&str; 8] =
    ["VERTEX_DATA", "INDEX_DATA", "VIEWPORT", "POLYGON_MODE", "PATCH_CONTROL_POINTS", "DEPTH", "STENCIL", "BLEND"];

/// A pipeline whose block is still being read.
struct Draft {
    stage: Option<Stage>,
    resources: Resources,
    /// Even in a compute pipeline, an attachment takes the framebuffer's size.
    attachments: Vec<BufferId>,
    framebuffer_size: [u32; 2],
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self) -> Result {
        match self.lexer.next() {
            Some("compute") => {}
            Some("graphics") => return self.lexer.unsupported("graphics pipelines"),
            Some("ray_tracing" | "raytracing") => return self.lexer.unsupported("ray tracing"),
            word => return self.lexer.unexpected("a pipeline type", word),
        }
        let name = self.pipelines.fresh(&mut self.lexer)?;
        self.pipeline_body(name, None, Resources::default())
    }

    pub(super) fn derived_pipeline(&mut self) -> Result {
        let name = self.pipelines.fresh(&mut self.lexer)?;
        self.lexer.keyword("FROM")?;
        let parent = self.script.pipelines[*self.pipelines.find(&mut self.lexer)?].clone();
        self.pipeline_body(name, Some(parent.stage), parent.resources)
    }

    fn pipeline_body(&mut self, name: &'a str, stage: Option<Stage>, resources: Resources) -> Result {
        let line = self.lexer.line;
        let mut draft = Draft { stage, resources, attachments: Vec::new(), framebuffer_size: [250, 250] };
        self.lexer.end_statement()?;
        while self.lexer.in_block()? {
            match self.lexer.word("a pipeline setting")? {
                "ATTACH" => self.attach(&mut draft.stage)?,
                "BIND" => self.bind(&mut draft)?,
                "FRAMEBUFFER_SIZE" => draft.framebuffer_size = self.lexer.u32s()?,
                "SUBGROUP" => self.subgroup(&mut draft.stage)?,
                "SHADER_OPTIMIZATION" => {
                    let stage = self.attached(&mut draft.stage)?;
                    stage.optimizations.clear();
                    while self.lexer.in_block()? {
                        stage.optimizations.push(self.lexer.word("a flag of spirv-opt")?.into());
                    }
                }
                "COMPILE_OPTIONS" | "SET" => return self.lexer.unsupported("OpenCL-C kernels"),
                word if DRAWING_STATE.contains(&word) => {
                    return self.lexer.unsupported(format_args!("{word}, which is for drawing"));
                }
                word => return self.lexer.unexpected("a pipeline setting", Some(word)),
            }
            self.lexer.end_statement()?;
        }
        let Draft { stage, resources, attachments, framebuffer_size: [width, height] } = draft;
        let Some(stage) = stage else { return self.lexer.fail(format_args!("the pipeline '{name}' has no shader")) };
        for id in attachments {
            let mut buffer = self.script.buffers[id].clone();
            if buffer.bytes.is_empty() {
                let shape = ImageShape { extent: [width, height, 1], ..buffer.shape.unwrap_or(ImageShape::POINT) };
                self.reshape(&mut buffer, shape)?;
                self.script.buffers[id] = buffer;
            }
        }
        self.pipelines.entries.insert(name, self.script.pipelines.len());
        self.script.pipelines.push(ComputePipeline::new(name, line, stage, resources));
        Ok(())
    }

    /// Attaching again, as a derived pipeline may, keeps the settings that are not given anew.
    fn attach(&mut self, stage: &mut Option<Stage>) -> Result {
        let lexer = &mut self.lexer;
        let shader = *self.shaders.find(lexer)?;
        let kind =
            if lexer.eat("TYPE") { Some(lexer.choice("a shader type")?) } else { self.script.shaders[shader].stage };
        if kind != Some(ShaderStage::Compute) {
            return lexer.fail("a compute pipeline takes only a compute shader, or a multi shader with TYPE compute");
        }
        let stage = stage.get_or_insert_with(|| Stage::new(shader));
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
    fn attached<'s>(&mut self, stage: &'s mut Option<Stage>) -> Result<&'s mut Stage> {
        let shader = *self.shaders.find(&mut self.lexer)?;
        stage
            .as_mut()
            .filter(|stage| stage.shader == shader)
            .map_or_else(|| self.lexer.fail("that shader is not attached"), Ok)
    }

    fn subgroup(&mut self, stage: &mut Option<Stage>) -> Result {
        let control = &mut self.attached(stage)?.subgroup;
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

    fn bind(&mut self, draft: &mut Draft) -> Result {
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
            if ["color", "depth_stencil", "resolve"].iter().any(|role| self.lexer.eat(role)) {
                draft.attachments.extend(elements[0].buffer);
                while self.lexer.eat("LOCATION") || self.lexer.eat("BASE_MIP_LEVEL") {
                    self.lexer.u32()?;
                }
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
