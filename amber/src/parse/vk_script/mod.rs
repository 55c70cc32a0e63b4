//! VkScript, the older language: `[sections]`, with buffers that come into being where a command first names them.

mod graphics;

use super::drawing::PASSTHROUGH;
use super::lexer::{Lexer, parse_u32};
use super::{Budget, Result};
use crate::layout::{Matrix, Packing};
use crate::toolchain::{Language, ShaderStage};
use crate::{
    Action, Binding, BindingElement, BufferId, Command, Comparison, ComputePipeline, DescriptorKind, Expectation,
    Format, Layout, Requirement, Resources, Scalar, Script, Shader, Stage, Tolerance,
};
use std::collections::{BTreeMap, HashMap};

/// What commands have said about a buffer's size.
#[derive(Default)]
struct Extent {
    /// In elements of the first type that the buffer is used with, or in bytes if there is none.
    elements: usize,
    stride: Option<usize>,
    written_bytes: usize,
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    script: Script,
    budget: Budget,
    resources: Resources,
    buffers: HashMap<(u32, u32), BufferId>,
    extents: BTreeMap<BufferId, Extent>,
    compute_shader: Option<usize>,
    drawing: graphics::Drawing<'a>,
    /// Each entry point that is dispatched is a pipeline.
    entry_points: Vec<&'a str>,
    entry_point: &'a str,
    tolerances: Vec<Tolerance>,
}

pub(super) fn parse(lexer: Lexer) -> Result<Script> {
    let (script, budget, resources, buffers, extents, entry_points, tolerances, drawing) = Default::default();
    let mut parser = Parser {
        lexer,
        script,
        budget,
        resources,
        buffers,
        extents,
        entry_points,
        entry_point: "main",
        tolerances,
        compute_shader: None,
        drawing,
    };
    while parser.lexer.skip_blank_lines() {
        parser.section()?;
    }
    parser.finish()
}

impl Parser<'_> {
    fn section(&mut self) -> Result {
        match self.lexer.section_header()?[..] {
            ["require"] => self.statements(Self::requirement),
            ["test"] => self.statements(Self::command),
            ["comment"] => self.lexer.raw_text(section_start).map(drop),
            ["vertex", "shader", "passthrough"] => self.add_shader(
                ShaderStage::Vertex,
                Language::Glsl(ShaderStage::Vertex),
                self.lexer.line,
                PASSTHROUGH.into(),
            ),
            ["geometry", ..] => self.lexer.unsupported("geometry shaders"),
            ["tessellation", ..] => self.lexer.unsupported("tessellation shaders"),
            [stage, "shader"] if let Ok(stage) = stage.parse() => self.shader(stage, Language::Glsl(stage)),
            [stage, "shader", "spirv"] if let Ok(stage) = stage.parse() => self.shader(stage, Language::Assembly),
            [stage, "shader", "spirv", "hex"] if let Ok(stage) = stage.parse() => self.shader(stage, Language::Hex),
            ["vertex", "data"] => self.vertex_data(),
            ["indices"] => self.indices(),
            ref words => self.lexer.fail(format_args!("unknown section [{}]", words.join(" "))),
        }
    }

    fn statements(&mut self, statement: fn(&mut Self) -> Result) -> Result {
        self.lexer.end_statement()?;
        while self.in_section() {
            statement(self)?;
            self.lexer.end_statement()?;
        }
        Ok(())
    }

    /// Moves to the section's next word, if it has one.
    fn in_section(&mut self) -> bool {
        self.lexer.skip_blank_lines() && !self.lexer.peek().is_some_and(|word| word.starts_with('['))
    }

    fn shader(&mut self, stage: ShaderStage, language: Language) -> Result {
        let line = self.lexer.line;
        let lines = self.lexer.raw_text(section_start)?.split_inclusive('\n');
        // Outside GLSL, a `#` at the start of a line is the script's comment.
        let is_source = |line: &&str| matches!(language, Language::Glsl(_)) || !line.trim_start().starts_with('#');
        let source = lines.filter(is_source).collect::<String>().into_bytes();
        self.add_shader(stage, language, line, source)
    }

    fn add_shader(&mut self, stage: ShaderStage, language: Language, line: usize, source: Vec<u8>) -> Result {
        let (name, slot) = match stage {
            ShaderStage::Compute => ("compute", &mut self.compute_shader),
            ShaderStage::Vertex => ("vertex", &mut self.drawing.shaders[0]),
            ShaderStage::Fragment => ("fragment", &mut self.drawing.shaders[1]),
            _ => return self.lexer.unsupported("tessellation shaders"),
        };
        if slot.replace(self.script.shaders.len()).is_some() {
            return self.lexer.fail(format_args!("a second {name} shader"));
        }
        self.script.shaders.push(Shader {
            name: name.into(),
            line,
            stage: Some(stage),
            language,
            version: None,
            source,
        });
        Ok(())
    }

    fn format(&mut self) -> Result<Format> {
        self.lexer.require("a format", Format::from_name)
    }

    fn requirement(&mut self) -> Result {
        let requirement = match self.lexer.word("a requirement")? {
            "framebuffer" => return self.format().map(|format| self.drawing.color_format = format),
            "depthstencil" => return self.format().map(|format| self.drawing.depth_format = Some(format)),
            "fbsize" => return self.lexer.u32s().map(|size| self.drawing.state.framebuffer_size = size),
            "fence_timeout" => return self.lexer.u32().map(drop),
            name if name.starts_with("VK_") => Requirement::DeviceExtension(name.into()),
            name => Requirement::Feature(name.into()),
        };
        self.script.requirements.push(requirement);
        Ok(())
    }

    fn command(&mut self) -> Result {
        let line = self.lexer.line;
        let action = match self.lexer.word("a command")? {
            "compute" if self.lexer.eat("entrypoint") => {
                self.entry_point = self.lexer.word("an entry point")?;
                return Ok(());
            }
            "compute" => Action::Dispatch { pipeline: self.pipeline(), groups: self.lexer.u32s()? },
            "tolerance" => {
                self.tolerances = self.lexer.tolerances()?;
                return Ok(());
            }
            "ssbo" => {
                let buffer = self.bound_buffer(DescriptorKind::Storage)?;
                if !self.lexer.eat("subdata") {
                    self.extents.entry(buffer).or_default().elements = self.lexer.size()?;
                    return Ok(());
                }
                self.write(buffer, Packing::Std430)?
            }
            "uniform" if self.lexer.eat("ubo") => {
                let buffer = self.bound_buffer(DescriptorKind::Uniform)?;
                self.write(buffer, Packing::Std140)?
            }
            "uniform" => {
                let buffer = self.resources.push_constants.unwrap_or_else(|| self.new_buffer("push constants".into()));
                self.resources.push_constants = Some(buffer);
                self.write(buffer, Packing::Std430)?
            }
            "probe" if self.lexer.eat("ssbo") => self.probe()?,
            word => match self.drawing_command(word)? {
                Some(action) => action,
                None => return Ok(()),
            },
        };
        self.script.commands.push(Command { line, action });
        Ok(())
    }

    fn pipeline(&mut self) -> usize {
        self.entry_points.iter().position(|&name| name == self.entry_point).unwrap_or_else(|| {
            self.entry_points.push(self.entry_point);
            self.entry_points.len() - 1
        })
    }

    fn set_and_binding(&mut self) -> Result<(u32, u32)> {
        self.lexer.require("a binding, or set:binding", |word| {
            let (set, binding) = word.split_once(':').unwrap_or(("0", word));
            parse_u32(set).zip(parse_u32(binding))
        })
    }

    fn new_buffer(&mut self, name: String) -> BufferId {
        let layout = Matrix { scalar: Scalar::Signed(8), columns: 1, rows: 1, in_array: false }.layout(Packing::Std430);
        self.script.add_buffer(&name, layout, Vec::new())
    }

    fn bound_buffer(&mut self, kind: DescriptorKind) -> Result<BufferId> {
        let (set, binding) = self.set_and_binding()?;
        if let Some(&buffer) = self.buffers.get(&(set, binding)) {
            return Ok(buffer);
        }
        let buffer = self.new_buffer(format!("{set}:{binding}"));
        self.buffers.insert((set, binding), buffer);
        let elements = vec![BindingElement { buffer: Some(buffer), ..BindingElement::default() }];
        self.resources.bind(Binding { line: self.lexer.line, set, binding, kind, elements });
        Ok(buffer)
    }

    fn layout(&mut self, packing: Packing) -> Result<Layout> {
        Ok(self.lexer.require("a data type", parse_type)?.layout(packing))
    }

    fn write(&mut self, buffer: BufferId, packing: Packing) -> Result<Action> {
        let (layout, offset) = (self.layout(packing)?, self.lexer.size()?);
        let numbers = self.lexer.numbers(&layout)?;
        let mut bytes = self.budget.allocate(layout.size_of(numbers.len()), &self.lexer)?;
        layout.write(&mut bytes, numbers.into_iter());
        let extent = self.extents.entry(buffer).or_default();
        extent.stride.get_or_insert(layout.stride);
        extent.written_bytes = extent.written_bytes.max(offset + bytes.len());
        Ok(Action::Write { buffer, offset, bytes })
    }

    fn probe(&mut self) -> Result<Action> {
        let (layout, (set, binding), offset) =
            (self.layout(Packing::Std430)?, self.set_and_binding()?, self.lexer.size()?);
        let Some(&buffer) = self.buffers.get(&(set, binding)) else {
            return self.lexer.fail(format_args!("no buffer is bound at {set}:{binding}"));
        };
        self.extents.entry(buffer).or_default().stride.get_or_insert(layout.stride);
        let (comparison, tolerances) = if self.lexer.eat("~=") {
            (Comparison::Equal, self.tolerances.clone())
        } else {
            (self.lexer.choice("a comparison such as ==")?, Vec::new())
        };
        let values = self.lexer.numbers(&layout)?;
        Ok(Action::Expect {
            buffer,
            expectation: Expectation::Values { offset, layout, comparison, tolerances, values },
        })
    }

    fn finish(mut self) -> Result<Script> {
        match self.compute_shader {
            Some(_) if self.entry_points.is_empty() => _ = self.pipeline(),
            None if !self.entry_points.is_empty() => {
                return self.lexer.fail("the script has no [compute shader] section");
            }
            None if self.script.shaders.is_empty() && self.script.commands.is_empty() => {
                return self.lexer.fail("the script has no shader section");
            }
            _ => {}
        }
        for (name, shader) in self.entry_points.into_iter().filter_map(|name| Some((name, self.compute_shader?))) {
            let (stage, resources) = (Stage { entry_point: name.into(), ..Stage::new(shader) }, self.resources.clone());
            self.script.pipelines.push(ComputePipeline::new(name, self.script.shaders[shader].line, stage, resources));
        }
        self.script.graphics_pipelines.iter_mut().for_each(|pipeline| pipeline.resources = self.resources.clone());
        for (buffer, Extent { elements, stride, written_bytes }) in self.extents {
            self.script.buffers[buffer].bytes =
                self.budget.allocate(written_bytes.max(elements * stride.unwrap_or(1)), &self.lexer)?;
        }
        Ok(self.script)
    }
}

/// A line of a shader may start with a bracket too, as GLSL's `[[unroll]]` does.
fn section_start(line: &str) -> Option<usize> {
    line.strip_prefix('[').is_some_and(|name| name.starts_with(|c: char| c.is_ascii_lowercase())).then_some(0)
}

/// A GLSL type, such as `uint`, `int16_t`, `u8vec4` or `dmat2x3`.
fn parse_type(name: &str) -> Option<Matrix> {
    let length = |digit: &str| digit.parse().ok().filter(|length| (2..=4).contains(length));
    let (prefix, columns, rows) = if let Some((prefix, rows)) = name.split_once("vec") {
        (prefix, 1, length(rows)?)
    } else if let Some((prefix, size)) = name.split_once("mat") {
        let (columns, rows) = size.split_once('x').unwrap_or((size, size));
        (prefix, length(columns)?, length(rows)?)
    } else {
        (name.strip_suffix("_t").unwrap_or(name), 1, 1)
    };
    let (kind, bits) = prefix.split_at(prefix.find(|c: char| c.is_ascii_digit()).unwrap_or(prefix.len()));
    let bits = if bits.is_empty() { 32 } else { bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))? };
    let scalar = match (kind, rows) {
        ("int", 1) | ("i", 2..) => Scalar::Signed(bits),
        ("uint", 1) | ("u", 2..) => Scalar::Unsigned(bits),
        ("float", 1) | ("" | "f", 2..) if bits > 8 => Scalar::Float(bits),
        ("double", 1) | ("d", 2..) => Scalar::Float(64),
        _ => return None,
    };
    Some(Matrix { scalar, columns, rows, in_array: false })
}
