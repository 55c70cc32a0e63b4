//! AmberScript: named shaders, buffers and pipelines, each declared before its use.

mod buffers;
mod commands;
mod graphics;
mod pipelines;

use super::drawing::PASSTHROUGH;
use super::lexer::Lexer;
use super::{Budget, Result};
use crate::toolchain::{Language, ShaderStage};
use crate::{BufferId, CompareOp, Requirement, Sampler, Script, Shader};
use std::collections::HashMap;

const RAY_TRACING_STAGES: [&str; 6] = ["ray_generation", "any_hit", "closest_hit", "miss", "intersection", "callable"];

/// The declared names of one kind of thing.
struct Names<'a, T> {
    kind: &'static str,
    entries: HashMap<&'a str, T>,
}

impl<'a, T> Names<'a, T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, entries: HashMap::new() }
    }

    /// Reads a name that is not taken yet.
    fn fresh(&self, lexer: &mut Lexer<'a>) -> Result<&'a str> {
        match lexer.word("a name")? {
            name if self.entries.contains_key(name) => {
                lexer.fail(format_args!("a second {} named '{name}'", self.kind))
            }
            name => Ok(name),
        }
    }

    /// Reads a name and gives what it stands for.
    fn find(&self, lexer: &mut Lexer) -> Result<&T> {
        let name = lexer.word("a name")?;
        self.entries.get(name).map_or_else(|| lexer.fail(format_args!("no {} is named '{name}'", self.kind)), Ok)
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    script: Script,
    budget: Budget,
    shaders: Names<'a, usize>,
    buffers: Names<'a, BufferId>,
    /// Indices into `declared`.
    pipelines: Names<'a, usize>,
    declared: Vec<pipelines::Declared>,
    samplers: Names<'a, Sampler>,
    structs: Names<'a, buffers::Struct>,
    virtual_files: Names<'a, &'a str>,
}

pub(super) fn parse(lexer: Lexer) -> Result<Script> {
    let mut parser = Parser {
        lexer,
        script: Script::default(),
        budget: Budget::default(),
        shaders: Names::new("shader"),
        buffers: Names::new("buffer"),
        pipelines: Names::new("pipeline"),
        declared: Vec::new(),
        samplers: Names::new("sampler"),
        structs: Names::new("struct"),
        virtual_files: Names::new("virtual file"),
    };
    while parser.lexer.skip_blank_lines() {
        parser.statement()?;
        parser.lexer.end_statement()?;
    }
    Ok(parser.script)
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result {
        match self.lexer.word("a command")? {
            "DEVICE_FEATURE" => self.requirement(Requirement::Feature),
            "DEVICE_PROPERTY" => self.requirement(Requirement::Property),
            "DEVICE_EXTENSION" => self.requirement(Requirement::DeviceExtension),
            "INSTANCE_EXTENSION" => self.requirement(Requirement::InstanceExtension),
            "SET" => {
                self.lexer.keyword("ENGINE_DATA")?;
                self.lexer.u32_after("fence_timeout_ms").map(drop)
            }
            "VIRTUAL_FILE" => {
                let (name, text) = (self.virtual_files.fresh(&mut self.lexer)?, self.text_block()?);
                self.virtual_files.entries.insert(name, text);
                Ok(())
            }
            "SHADER" => self.shader(),
            "STRUCT" => self.struct_type(),
            "BUFFER" => self.buffer(),
            "IMAGE" => self.image(),
            "SAMPLER" => self.sampler(),
            "PIPELINE" => self.pipeline(),
            "DERIVE_PIPELINE" => self.derived_pipeline(),
            "ACCELERATION_STRUCTURE" => self.lexer.unsupported("ray tracing"),
            word => {
                let command = self.command(word)?;
                self.script.commands.extend(command);
                Ok(())
            }
        }
    }

    fn requirement(&mut self, kind: fn(String) -> Requirement) -> Result {
        self.script.requirements.push(kind(self.lexer.word("a name")?.into()));
        Ok(())
    }

    /// The text up to an `END` that starts a line or follows a closing brace.
    fn text_block(&mut self) -> Result<&'a str> {
        let opening = self.lexer.clone();
        let text = self.lexer.raw_text(|line| {
            let (before, after) = line.split_once("END")?;
            let is_word = !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            (is_word && matches!(before.trim_end().chars().last(), None | Some('}'))).then_some(before.len())
        })?;
        if self.lexer.eat("END") { Ok(text) } else { opening.fail("this block has no END") }
    }

    /// Reads a file's name, relative to the script, and gives its contents.
    fn file(&mut self) -> Result<Vec<u8>> {
        let path = self.lexer.path.with_file_name("").join(self.lexer.word("a file name")?);
        std::fs::read(&path).or_else(|error| self.lexer.fail(format_args!("{}: {error}", path.display())))
    }

    fn shader(&mut self) -> Result {
        let line = self.lexer.line;
        if self.lexer.peek().is_some_and(|stage| RAY_TRACING_STAGES.contains(&stage)) {
            return self.lexer.unsupported("ray tracing");
        }
        let stage =
            if self.lexer.eat("multi") { None } else { Some(self.lexer.choice::<ShaderStage>("a shader type")?) };
        let name = self.shaders.fresh(&mut self.lexer)?;
        let format = self.lexer.word("a shader format")?;
        let language = match (format, stage) {
            ("GLSL", Some(stage)) => Language::Glsl(stage),
            ("GLSL", None) => return self.lexer.fail("a multi shader must be SPIR-V"),
            ("SPIRV-ASM", _) => Language::Assembly,
            ("SPIRV-HEX", _) => Language::Hex,
            ("SPIRV-BIN", _) => Language::Binary,
            ("PASSTHROUGH", Some(stage @ ShaderStage::Vertex)) => Language::Glsl(stage),
            ("PASSTHROUGH", _) => return self.lexer.fail("only a vertex shader can be PASSTHROUGH"),
            (format @ ("HLSL" | "OPENCL-C"), _) => return self.lexer.unsupported(format_args!("{format} shaders")),
            (word, _) => return self.lexer.unexpected("a shader format", Some(word)),
        };
        let version =
            if self.lexer.eat("TARGET_ENV") { Some(self.lexer.choice("a target such as spv1.3")?) } else { None };
        let source = if format == "PASSTHROUGH" {
            PASSTHROUGH.into()
        } else if self.lexer.eat("FILE") {
            self.file()?
        } else if self.lexer.eat("VIRTUAL_FILE") {
            self.virtual_files.find(&mut self.lexer)?.as_bytes().into()
        } else {
            self.text_block()?.into()
        };
        self.shaders.entries.insert(name, self.script.shaders.len());
        self.script.shaders.push(Shader { name: name.into(), line, stage, language, version, source });
        Ok(())
    }

    fn sampler(&mut self) -> Result {
        let lexer = &mut self.lexer;
        let name = self.samplers.fresh(lexer)?;
        let (mut sampler, mut compares, mut compare_op) =
            (Sampler { max_lod: 1.0, ..Sampler::default() }, false, CompareOp::Never);
        while let Some(word) = lexer.next() {
            match word {
                "MAG_FILTER" => sampler.mag_filter = lexer.choice("a filter")?,
                "MIN_FILTER" => sampler.min_filter = lexer.choice("a filter")?,
                "ADDRESS_MODE_U" => sampler.address_modes[0] = lexer.choice("an address mode")?,
                "ADDRESS_MODE_V" => sampler.address_modes[1] = lexer.choice("an address mode")?,
                "ADDRESS_MODE_W" => sampler.address_modes[2] = lexer.choice("an address mode")?,
                "BORDER_COLOR" => sampler.border_color = lexer.choice("a border color")?,
                "MIN_LOD" => sampler.min_lod = lexer.float()? as f32,
                "MAX_LOD" => sampler.max_lod = lexer.float()? as f32,
                "NORMALIZED_COORDS" => sampler.unnormalized_coordinates = false,
                "UNNORMALIZED_COORDS" => sampler.unnormalized_coordinates = true,
                "COMPARE" => compares = lexer.switch()?,
                "COMPARE_OP" => compare_op = lexer.choice("a compare operation")?,
                _ => return lexer.unexpected("a sampler setting", Some(word)),
            }
        }
        sampler.compare = compares.then_some(compare_op);
        if sampler.unnormalized_coordinates {
            (sampler.min_lod, sampler.max_lod) = (0.0, 0.0);
        }
        self.samplers.entries.insert(name, sampler);
        Ok(())
    }
}
