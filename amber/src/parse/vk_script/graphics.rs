//! VkScript's vertex data, and its commands that draw, clear, probe pixels and set fixed function.

use super::{Parser, parse_type};
use crate::parse::Result;
use crate::parse::drawing::{ClearValues, Rectangle, default_color_format};
use crate::parse::lexer::Lexer;
use crate::{
    Action, BufferId, DrawCommand, DrawState, Expectation, Format, GraphicsPipeline, Layout, Scalar, Stage, VertexInput,
};
use std::str::FromStr;

pub(super) struct Drawing<'a> {
    pub state: DrawState,
    pub color_format: Format,
    pub depth_format: Option<Format>,
    /// For the vertex shader, then the fragment shader.
    pub shaders: [Option<usize>; 2],
    pub entry_points: [&'a str; 2],
    vertex_buffers: Vec<BufferId>,
    index_buffer: Option<BufferId>,
    clear: ClearValues,
}

impl Default for Drawing<'_> {
    fn default() -> Self {
        let (state, depth_format, shaders, vertex_buffers, index_buffer, clear) = Default::default();
        let (color_format, entry_points) = (default_color_format(), ["main"; 2]);
        Self { state, color_format, depth_format, shaders, entry_points, vertex_buffers, index_buffer, clear }
    }
}

/// A column's heading: a location, then a format, or a type in memory and a GLSL type.
fn column(heading: &str) -> Option<(u32, Format)> {
    let (location, rest) = heading.split_once('/')?;
    let format = match rest.split_once('/') {
        None => Format::from_name(rest)?,
        Some((stored, seen)) => {
            let scalar = match stored {
                "byte" => Scalar::Signed(8),
                "ubyte" => Scalar::Unsigned(8),
                "short" => Scalar::Signed(16),
                "ushort" => Scalar::Unsigned(16),
                "half" => Scalar::Float(16),
                _ => parse_type(stored)?.scalar,
            };
            Format::of_vector(scalar, parse_type(seen)?.rows)?
        }
    };
    Some((location.parse().ok()?, format))
}

impl Parser<'_> {
    pub(super) fn vertex_data(&mut self) -> Result {
        self.lexer.skip_blank_lines();
        let mut columns = Vec::new();
        while columns.is_empty() || self.lexer.peek().is_some() {
            let (location, format) = self.lexer.require("a heading such as 0/R32G32_SFLOAT", column)?;
            let stride = format.texel_size() as u32;
            columns.push((Layout::of_format(format.clone()), Vec::new()));
            self.drawing.state.vertex_inputs.push(VertexInput {
                location,
                format,
                offset: 0,
                stride,
                per_instance: false,
            });
        }
        while self.in_section() {
            for (layout, numbers) in &mut columns {
                for field in &layout.fields {
                    numbers.push(self.lexer.number(field.scalar)?);
                }
            }
            self.lexer.end_statement()?;
        }
        for (layout, numbers) in columns {
            let buffer = self.data_buffer("vertex data", layout, numbers)?;
            self.drawing.vertex_buffers.push(buffer);
        }
        Ok(())
    }

    pub(super) fn indices(&mut self) -> Result {
        let (layout, mut numbers) =
            (Layout::of_format(Format::from_name("R32_UINT").expect("it is a format")), Vec::new());
        while self.in_section() {
            numbers.push(self.lexer.number(Scalar::Unsigned(32))?);
        }
        self.drawing.index_buffer = Some(self.data_buffer("indices", layout, numbers)?);
        Ok(())
    }

    fn data_buffer(&mut self, name: &str, layout: Layout, numbers: Vec<crate::Number>) -> Result<BufferId> {
        let mut bytes = self.budget.allocate(layout.size_of(numbers.len()), &self.lexer)?;
        layout.write(&mut bytes, numbers.into_iter());
        Ok(self.script.add_buffer(name, layout, bytes))
    }

    /// The state, with attachments that are made when a command first needs them.
    fn framebuffer(&mut self) -> Result<&DrawState> {
        let (Drawing { state, color_format, depth_format, .. }, script) = (&mut self.drawing, &mut self.script);
        if state.colors.is_empty() {
            state.colors.insert(0, script.add_attachment("framebuffer", color_format.clone()));
            state.depth_stencil = depth_format.clone().map(|format| script.add_attachment("depth buffer", format));
            script.size_attachments(state, &mut self.budget, &self.lexer)?;
        }
        Ok(state)
    }

    pub(super) fn drawing_command(&mut self, word: &str) -> Result<Option<Action>> {
        let (lexer, clear) = (&mut self.lexer, &mut self.drawing.clear);
        match word {
            "draw" => return self.draw().map(Some),
            "probe" => return self.probe_pixels(false).map(Some),
            "relative" => return lexer.keyword("probe").and_then(|()| self.probe_pixels(true)).map(Some),
            "clear" if lexer.eat("color") => clear.color = lexer.floats()?.map(f64::from),
            "clear" if lexer.eat("depth") => clear.depth = lexer.float()?,
            "clear" if lexer.eat("stencil") => clear.stencil = lexer.u32()?,
            "clear" => return Ok(Some({ *clear }.action(self.framebuffer()?))),
            "vertex" | "fragment" => {
                lexer.keyword("entrypoint")?;
                self.drawing.entry_points[usize::from(word == "fragment")] = self.lexer.word("an entry point")?;
            }
            "geometry" => return lexer.unsupported("geometry shaders"),
            "patch" | "tessellation" | "patchControlPoints" => return lexer.unsupported("tessellation shaders"),
            _ => setting(word, lexer, &mut self.drawing.state)?,
        }
        Ok(None)
    }

    fn draw(&mut self) -> Result<Action> {
        let state = self.framebuffer()?.clone();
        let (lexer, Drawing { shaders, entry_points, .. }) = (&mut self.lexer, &self.drawing);
        let [vertex, fragment] = [0, 1]
            .map(|i| shaders[i].map(|shader| Stage { entry_point: entry_points[i].into(), ..Stage::new(shader) }));
        let Some(vertex) = vertex else { return lexer.fail("a draw needs a [vertex shader] section before it") };
        let (name, line, resources) = (entry_points.join(" and "), lexer.line, Default::default());
        let mut pipeline =
            GraphicsPipeline { name, line, vertex, fragment, resources, robust_buffer_access: false, state };
        if lexer.eat("rect") {
            let in_pixels = lexer.eat("ortho");
            if lexer.eat("patch") {
                return lexer.unsupported("tessellation shaders");
            }
            let rectangle = Rectangle(lexer.floats()?);
            let rectangle = if in_pixels { rectangle.in_pixels(pipeline.state.framebuffer_size) } else { rectangle };
            return rectangle.draw(None, pipeline, &mut self.script, &mut self.budget, lexer);
        }
        lexer.require("rect or arrays", |word| (word == "arrays").then_some(()))?;
        let (is_indexed, is_instanced) = (lexer.eat("indexed"), lexer.eat("instanced"));
        let index_buffer = self.drawing.index_buffer.filter(|_| is_indexed || lexer.eat("indexed"));
        if is_indexed && index_buffer.is_none() {
            return lexer.fail("an indexed draw needs an [indices] section before it");
        }
        pipeline.state.topology = lexer.topology()?;
        let [first, count] = lexer.u32s()?;
        let instances = if is_instanced && lexer.peek().is_some() { lexer.u32()? } else { 1 };
        let draw = DrawCommand::new(self.script.intern(pipeline), self.drawing.vertex_buffers.clone(), count);
        Ok(Action::Draw(DrawCommand { index_buffer, first, instances, ..draw }))
    }

    fn probe_pixels(&mut self, is_relative: bool) -> Result<Action> {
        let state = self.framebuffer()?;
        let (whole, target) = (state.framebuffer_size, state.colors[&0].clone());
        let lexer = &mut self.lexer;
        let place_length = if lexer.eat("all") {
            0
        } else if lexer.eat("rect") {
            4
        } else {
            2
        };
        let channels = lexer.require("rgb or rgba", |word| matches!(word, "rgb" | "rgba").then_some(word.len()))?;
        let mut numbers = Vec::new();
        while let Some(word) = lexer.next() {
            for part in word.split(['(', ')']).filter(|part| !part.is_empty()) {
                numbers.push(part.parse::<f64>().or_else(|_| lexer.unexpected("a number", Some(part)))?);
            }
        }
        if numbers.len() != place_length + channels {
            return lexer.fail(format_args!("expected {} numbers, found {}", place_length + channels, numbers.len()));
        }
        let pair = |at: usize| {
            [0, 1].map(|axis| (numbers[at + axis] as f32 * if is_relative { whole[axis] as f32 } else { 1.0 }) as u32)
        };
        let (origin, size) = match place_length {
            0 => ([0; 2], whole),
            2 => (pair(0), [1; 2]),
            _ => (pair(0), pair(2).map(|size| size.max(1))),
        };
        let (color, tolerances) = (numbers.split_off(place_length), self.tolerances.clone());
        let expectation = Expectation::Pixels { origin, size, format: target.format, color, tolerances };
        Ok(Action::Expect { buffer: target.buffer, expectation })
    }
}

/// One of Vulkan's names, such as `VK_COMPARE_OP_LESS`.
fn named<T: FromStr>(lexer: &mut Lexer, prefix: &str) -> Result<T> {
    lexer.require(&format!("a name that starts with {prefix}"), |word| {
        word.strip_prefix(prefix)?.to_ascii_lowercase().parse().ok()
    })
}

fn boolean(lexer: &mut Lexer) -> Result<bool> {
    lexer.require("true or false", |word| word.to_ascii_lowercase().parse().ok())
}

/// Names joined by `|`, each of which stands for some bits.
fn flags(lexer: &mut Lexer, prefix: &str, bits: &[(&str, u8)]) -> Result<u8> {
    let mut all = 0;
    while let Some(word) = lexer.next() {
        for name in word.split('|').filter(|name| !name.is_empty()) {
            let found = bits.iter().find(|(own, _)| name.strip_prefix(prefix) == Some(own));
            all |= found.map_or_else(
                || lexer.unexpected(&format!("a name that starts with {prefix}"), Some(name)),
                |found| Ok(found.1),
            )?;
        }
    }
    Ok(all)
}

/// The fixed-function settings are named after Vulkan's fields.
fn setting(word: &str, lexer: &mut Lexer, state: &mut DrawState) -> Result {
    let (owner, field) = word.split_once('.').unwrap_or(("", word));
    let face = &mut state.stencil[usize::from(owner == "back")];
    let equation = &mut state.blend[usize::from(word.contains("lphaBlend"))];
    match (owner, field) {
        ("", "primitiveRestartEnable") => state.primitive_restart = boolean(lexer)?,
        ("", "rasterizerDiscardEnable") => state.rasterizer_discard = boolean(lexer)?,
        ("", "depthClampEnable") => state.depth.clamp = boolean(lexer)?,
        ("", "depthTestEnable") => state.depth.test = boolean(lexer)?,
        ("", "depthWriteEnable") => state.depth.write = boolean(lexer)?,
        ("", "depthCompareOp") => state.depth.compare = named(lexer, "VK_COMPARE_OP_")?,
        ("", "stencilTestEnable") => state.stencil_test = boolean(lexer)?,
        ("", "topology") => state.topology = named(lexer, "VK_PRIMITIVE_TOPOLOGY_")?,
        ("", "polygonMode") => state.polygon_mode = named(lexer, "VK_POLYGON_MODE_")?,
        ("", "lineWidth") => state.line_width = lexer.float()? as f32,
        ("", "frontFace") => {
            state.front_is_clockwise =
                flags(lexer, "VK_FRONT_FACE_", &[("COUNTER_CLOCKWISE", 0), ("CLOCKWISE", 1)])? == 1
        }
        ("", "cullMode") => {
            let modes = flags(
                lexer,
                "VK_CULL_MODE_",
                &[("NONE", 0), ("FRONT_BIT", 1), ("BACK_BIT", 2), ("FRONT_AND_BACK", 3)],
            )?;
            state.culls = [modes & 1 != 0, modes & 2 != 0];
        }
        ("", "colorWriteMask") => {
            state.color_write_mask =
                flags(lexer, "VK_COLOR_COMPONENT_", &[("R_BIT", 1), ("G_BIT", 2), ("B_BIT", 4), ("A_BIT", 8)])?
        }
        ("", "blendEnable") => state.blends = boolean(lexer)?,
        ("", "srcColorBlendFactor" | "srcAlphaBlendFactor") => equation.source = named(lexer, "VK_BLEND_FACTOR_")?,
        ("", "dstColorBlendFactor" | "dstAlphaBlendFactor") => equation.destination = named(lexer, "VK_BLEND_FACTOR_")?,
        ("", "colorBlendOp" | "alphaBlendOp") => {
            let name: String = named(lexer, "VK_BLEND_OP_")?;
            equation.operation = lexer.blend_operation(&name)?;
        }
        ("front" | "back", "failOp") => face.fail = named(lexer, "VK_STENCIL_OP_")?,
        ("front" | "back", "passOp") => face.pass = named(lexer, "VK_STENCIL_OP_")?,
        ("front" | "back", "depthFailOp") => face.depth_fail = named(lexer, "VK_STENCIL_OP_")?,
        ("front" | "back", "compareOp") => face.compare = named(lexer, "VK_COMPARE_OP_")?,
        ("front" | "back", "compareMask") => face.compare_mask = lexer.u32()?,
        ("front" | "back", "writeMask") => face.write_mask = lexer.u32()?,
        ("front" | "back", "reference") => face.reference = lexer.u32()?,
        ("", "depthBiasEnable" | "depthBoundsTestEnable" | "logicOpEnable") => {
            if boolean(lexer)? {
                return lexer.unsupported(word);
            }
        }
        ("", "logicOp") => _ = named::<String>(lexer, "VK_LOGIC_OP_")?,
        (
            "",
            "depthBiasConstantFactor" | "depthBiasClamp" | "depthBiasSlopeFactor" | "minDepthBounds" | "maxDepthBounds",
        ) => _ = lexer.float()?,
        _ => return lexer.unexpected("a command", Some(word)),
    }
    Ok(())
}
