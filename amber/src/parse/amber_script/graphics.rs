//! A pipeline's fixed-function settings, `CLEAR`, and the `RUN`s that draw.

use super::Parser;
use super::pipelines::Declared;
use crate::parse::Result;
use crate::parse::drawing::Rectangle;
use crate::parse::lexer::Lexer;
use crate::{Action, Attachment, BufferId, DrawCommand, DrawState, Format, GraphicsPipeline, VertexInput, Viewport};

impl Parser<'_> {
    pub(super) fn drawing_setting(&mut self, word: &str, pipeline: &mut Declared) -> Result {
        let (lexer, state) = (&mut self.lexer, &mut pipeline.state);
        match word {
            "FRAMEBUFFER_SIZE" => state.framebuffer_size = lexer.u32s()?,
            "POLYGON_MODE" => state.polygon_mode = lexer.choice("fill, line or point")?,
            "PATCH_CONTROL_POINTS" => _ = lexer.u32()?,
            "VIEWPORT" => state.viewport = Some(viewport(lexer)?),
            "INDEX_DATA" => pipeline.index_buffer = Some(*self.buffers.find(lexer)?),
            "VERTEX_DATA" => self.vertex_data(pipeline)?,
            "DEPTH" => depth(lexer, state)?,
            "STENCIL" => stencil(lexer, state)?,
            "BLEND" => blend(lexer, state)?,
            _ => return lexer.unexpected("a pipeline setting", Some(word)),
        }
        Ok(())
    }

    fn vertex_data(&mut self, pipeline: &mut Declared) -> Result {
        let lexer = &mut self.lexer;
        let (buffer, location) = (*self.buffers.find(lexer)?, lexer.u32_after("LOCATION")?);
        let layout = &self.script.buffers[buffer].layout;
        let is_vector = layout.fields.iter().enumerate().all(|(i, field)| field.row == i);
        let mut format = layout
            .format
            .clone()
            .or(Format::of_vector(layout.fields[0].scalar, layout.fields.len()).filter(|_| is_vector));
        let (mut offset, mut stride, mut per_instance) = (0, layout.stride as u32, false);
        let mut given_stride = None;
        while let Some(word) = lexer.next() {
            match word {
                "OFFSET" => offset = lexer.u32()?,
                "STRIDE" => given_stride = Some(lexer.u32()?),
                "RATE" => {
                    per_instance = lexer.require("vertex or instance", |word| {
                        matches!(word, "vertex" | "instance").then_some(word == "instance")
                    })?
                }
                "FORMAT" => {
                    let named = lexer.require("a format", Format::from_name)?;
                    (stride, format) = (named.texel_size() as u32, Some(named));
                }
                _ => return lexer.unexpected("OFFSET, STRIDE, RATE or FORMAT", Some(word)),
            }
        }
        let Some(format) = format else { return lexer.fail("that buffer's type is no vertex format") };
        let input = VertexInput { location, format, offset, stride: given_stride.unwrap_or(stride), per_instance };
        pipeline.vertex_data.insert(location, (input, buffer));
        Ok(())
    }

    /// Reads what follows `BIND BUFFER name AS`, if it makes the buffer an attachment.
    pub(super) fn attachment(&mut self, buffer: BufferId, state: &mut DrawState) -> Result<bool> {
        let lexer = &mut self.lexer;
        let location = match lexer.take(|word| matches!(word, "color" | "depth_stencil" | "resolve").then_some(word)) {
            None => return Ok(false),
            Some("resolve") => return lexer.unsupported("multisampling"),
            Some("color") => Some(lexer.u32_after("LOCATION")?),
            Some(_) => None,
        };
        let mip_level = if lexer.eat("BASE_MIP_LEVEL") { lexer.u32()? } else { 0 };
        let Some(format) = self.script.buffers[buffer].layout.format.clone() else {
            return lexer.fail("that buffer's type is no image format");
        };
        let attachment = Attachment { buffer, format, mip_level };
        match location {
            Some(location) => state.colors.insert(location, attachment),
            None => state.depth_stencil.replace(attachment),
        };
        Ok(true)
    }

    /// `CLEAR`, or one of the commands that set what it writes.
    pub(super) fn clear(&mut self, word: &str) -> Result<Option<Action>> {
        let lexer = &mut self.lexer;
        let pipeline = &mut self.declared[*self.pipelines.find(lexer)?];
        match word {
            _ if pipeline.compute.is_some() => return lexer.fail(format_args!("{word} needs a graphics pipeline")),
            "CLEAR_COLOR" => pipeline.clear.color = lexer.floats()?.map(|value| f64::from(value) / 255.0),
            "CLEAR_DEPTH" => pipeline.clear.depth = lexer.float()?,
            "CLEAR_STENCIL" => pipeline.clear.stencil = lexer.u32()?,
            _ => return Ok(Some(pipeline.clear.action(&pipeline.state))),
        }
        Ok(None)
    }

    pub(super) fn draw(&mut self, index: usize) -> Result<Action> {
        let (lexer, declared) = (&mut self.lexer, &self.declared[index]);
        let mut pipeline: GraphicsPipeline = declared.graphics();
        match lexer.next() {
            Some("DRAW_ARRAY") => lexer.keyword("AS")?,
            Some(word @ ("DRAW_RECT" | "DRAW_GRID")) => {
                lexer.keyword("POS")?;
                let [left, top] = lexer.floats()?;
                lexer.keyword("SIZE")?;
                let [width, height] = lexer.floats()?;
                let cells = if word == "DRAW_GRID" { Some([lexer.u32_after("CELLS")?, lexer.u32()?]) } else { None };
                let rectangle = Rectangle([left, top, width, height]).in_pixels(pipeline.state.framebuffer_size);
                return rectangle.draw(cells, pipeline, &mut self.script, &mut self.budget, lexer);
            }
            word => return lexer.unexpected("DRAW_RECT, DRAW_GRID or DRAW_ARRAY", word),
        }
        let vertex_buffers: Vec<BufferId>;
        (pipeline.state.vertex_inputs, vertex_buffers) = declared.vertex_data.values().cloned().unzip();
        pipeline.state.topology = lexer.topology()?;
        let (mut draw, mut count) = (DrawCommand::new(self.script.intern(pipeline), vertex_buffers, 0), None);
        while let Some(word) = lexer.next() {
            match word {
                "INDEXED" if declared.index_buffer.is_none() => return lexer.fail("the pipeline has no INDEX_DATA"),
                "INDEXED" => draw.index_buffer = declared.index_buffer,
                "START_IDX" => draw.first = lexer.u32()?,
                "COUNT" => count = Some(lexer.u32()?),
                "START_INSTANCE" => draw.first_instance = lexer.u32()?,
                "INSTANCE_COUNT" => draw.instances = lexer.u32()?,
                _ => {
                    return lexer.unexpected("INDEXED, START_IDX, COUNT, START_INSTANCE or INSTANCE_COUNT", Some(word));
                }
            }
        }
        let length = |buffer: BufferId, stride: usize| (self.script.buffers[buffer].bytes.len() / stride.max(1)) as u32;
        let indices = draw.index_buffer.map(|buffer| length(buffer, self.script.buffers[buffer].layout.stride));
        let per_vertex = declared.vertex_data.values().find(|(input, _)| !input.per_instance);
        let available = indices.or(per_vertex.map(|(input, buffer)| length(*buffer, input.stride as usize)));
        let Some(count) = count.or(available.map(|available| available.saturating_sub(draw.first))) else {
            return lexer.fail("a draw without VERTEX_DATA needs a COUNT");
        };
        Ok(Action::Draw(DrawCommand { count, ..draw }))
    }
}

fn viewport(lexer: &mut Lexer) -> Result<Viewport> {
    let origin = lexer.floats()?;
    lexer.keyword("SIZE")?;
    let (size, mut depth_range) = (lexer.floats()?, [0.0, 1.0]);
    while let Some(end) = lexer.take(|word| ["MIN_DEPTH", "MAX_DEPTH"].iter().position(|&end| end == word)) {
        depth_range[end] = lexer.float()? as f32;
    }
    Ok(Viewport { origin, size, depth_range })
}

fn depth(lexer: &mut Lexer, state: &mut DrawState) -> Result {
    while lexer.in_block()? {
        match lexer.next() {
            Some("TEST") => state.depth.test = lexer.switch()?,
            Some("WRITE") => state.depth.write = lexer.switch()?,
            Some("CLAMP") => state.depth.clamp = lexer.switch()?,
            Some("COMPARE_OP") => state.depth.compare = lexer.choice("a compare operation")?,
            Some(word @ ("BOUNDS" | "BIAS")) => {
                while let Some(name) =
                    lexer.take(|word| matches!(word, "min" | "max" | "constant" | "clamp" | "slope").then_some(word))
                {
                    if lexer.float()? != f64::from(name == "max") {
                        return lexer.unsupported(format_args!("a depth {word} that has an effect"));
                    }
                }
            }
            word => return lexer.unexpected("a depth setting", word),
        }
    }
    Ok(())
}

fn stencil(lexer: &mut Lexer, state: &mut DrawState) -> Result {
    let faces = match lexer.next() {
        Some("front") => 0..1,
        Some("back") => 1..2,
        Some("front_and_back") => 0..2,
        word => return lexer.unexpected("front, back or front_and_back", word),
    };
    let mut face = state.stencil[faces.start];
    while lexer.in_block()? {
        match lexer.next() {
            Some("TEST") => state.stencil_test = lexer.switch()?,
            Some("FAIL_OP") => face.fail = lexer.choice("a stencil operation")?,
            Some("PASS_OP") => face.pass = lexer.choice("a stencil operation")?,
            Some("DEPTH_FAIL_OP") => face.depth_fail = lexer.choice("a stencil operation")?,
            Some("COMPARE_OP") => face.compare = lexer.choice("a compare operation")?,
            Some("COMPARE_MASK") => face.compare_mask = lexer.u32()?,
            Some("WRITE_MASK") => face.write_mask = lexer.u32()?,
            Some("REFERENCE") => face.reference = lexer.u32()?,
            word => return lexer.unexpected("a stencil setting", word),
        }
    }
    state.stencil[faces].fill(face);
    Ok(())
}

fn blend(lexer: &mut Lexer, state: &mut DrawState) -> Result {
    state.blends = true;
    while lexer.in_block()? {
        let word = lexer.word("a blend setting")?;
        let equation = &mut state.blend[usize::from(word.contains("ALPHA"))];
        match word {
            "SRC_COLOR_FACTOR" | "SRC_ALPHA_FACTOR" => equation.source = lexer.choice("a blend factor")?,
            "DST_COLOR_FACTOR" | "DST_ALPHA_FACTOR" => equation.destination = lexer.choice("a blend factor")?,
            "COLOR_OP" | "ALPHA_OP" => {
                let name = lexer.word("a blend operation")?;
                equation.operation = lexer.blend_operation(name)?;
            }
            _ => return lexer.unexpected("a blend setting", Some(word)),
        }
    }
    Ok(())
}
