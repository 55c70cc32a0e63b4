//! `STRUCT`, `BUFFER` and `IMAGE`.

use super::Parser;
use crate::layout::{Matrix, Member, Packing};
use crate::parse::Result;
use crate::parse::lexer::Lexer;
use crate::{Buffer, Format, ImageShape, Layout, Number, Scalar};
use std::iter;

/// Nested structs can double in size at every line.
const FIELD_LIMIT: usize = 4096;

/// A struct under each [`Packing`], unless its offsets and stride rule that one out.
pub(super) type Struct = [Option<Member>; 2];

impl<'a> Parser<'a> {
    pub(super) fn struct_type(&mut self) -> Result {
        let name = self.structs.fresh(&mut self.lexer)?;
        let stride = if self.lexer.eat("STRIDE") { Some(self.lexer.size()?) } else { None };
        self.lexer.end_statement()?;
        let (mut members, mut fields) = (Vec::new(), 0);
        while self.lexer.in_block()? {
            let (member, offset) = self.struct_member()?;
            fields += member.iter().flatten().next().map_or(0, |member| member.layout.fields.len());
            if fields > FIELD_LIMIT {
                return self.lexer.fail(format_args!("the struct has more than the limit of {FIELD_LIMIT} scalars"));
            }
            members.push((member, offset));
        }
        let laid_out = [Packing::Std140, Packing::Std430].map(|packing| {
            let members = members.iter().map(|(member, offset)| Some((member[packing as usize].clone()?, *offset)));
            Member::of_struct(&members.collect::<Option<Vec<_>>>()?, packing, stride)
        });
        if fields == 0 {
            return self.lexer.fail("the struct has no members that fit");
        }
        self.structs.entries.insert(name, laid_out);
        Ok(())
    }

    fn struct_member(&mut self) -> Result<(Struct, Option<usize>)> {
        let lexer = &mut self.lexer;
        let matrix = lexer.take(parse_type);
        let nested = if matrix.is_none() { self.structs.find(lexer)?.clone() } else { [None, None] };
        lexer.word("a member's name")?;
        let (mut offset, mut matrix_stride) = (None, None);
        while let Some(word) = lexer.next() {
            match word {
                "OFFSET" => offset = Some(lexer.size()?),
                "MATRIX_STRIDE" => matrix_stride = Some(lexer.size()?),
                // An array member has one element, so its stride moves nothing.
                "ARRAY_STRIDE" => _ = lexer.size()?,
                _ => return lexer.unexpected("OFFSET, ARRAY_STRIDE or MATRIX_STRIDE", Some(word)),
            }
        }
        let lay_out = |matrix| {
            [Packing::Std140, Packing::Std430].map(|packing| Some(Member::of_matrix(matrix, packing, matrix_stride)))
        };
        Ok((matrix.map_or(nested, lay_out), offset))
    }

    fn format(&mut self) -> Result<Layout> {
        Ok(Layout::of_format(self.lexer.require("an image format", Format::from_name)?))
    }

    fn data_type(&mut self) -> Result<Layout> {
        let name = self.lexer.word("a data type")?;
        let packing = self.lexer.take(|word| word.parse().ok()).unwrap_or(Packing::Std430);
        match self.structs.entries.get(name).map(|layouts| &layouts[packing as usize]) {
            Some(Some(member)) => Ok(member.layout.clone()),
            Some(None) => self.lexer.fail(format_args!("the members of '{name}' overlap or exceed its stride")),
            None => parse_type(name)
                .map(|matrix| matrix.layout(packing))
                .or_else(|| Format::from_name(name).map(Layout::of_format))
                .map_or_else(|| self.lexer.unexpected("a data type", Some(name)), Ok),
        }
    }

    pub(super) fn buffer(&mut self) -> Result {
        let name = self.buffers.fresh(&mut self.lexer)?;
        if self.lexer.eat("FORMAT") {
            let layout = self.format()?;
            let mut buffer = Buffer { name: name.into(), layout, shape: None, bytes: Vec::new() };
            // The extent comes from a file, or later from a framebuffer or a copy.
            let mut shape = ImageShape { extent: [0; 3], ..ImageShape::POINT };
            while self.levels_or_samples(&mut shape)? {}
            buffer.shape = Some(shape);
            if self.lexer.eat("FILE") {
                self.load(&mut buffer)?;
            }
            return self.declare(name, buffer);
        }
        self.lexer.require("DATA_TYPE or FORMAT", |word| (word == "DATA_TYPE").then_some(()))?;
        let mut buffer = Buffer { name: name.into(), layout: self.data_type()?, shape: None, bytes: Vec::new() };
        if self.lexer.eat("SIZE") {
            let size = self.lexer.size()?.saturating_mul(buffer.layout.stride);
            buffer.bytes = self.budget.allocate(size, &self.lexer)?;
        } else if self.lexer.eat("WIDTH") {
            let extent = [self.lexer.u32()?, self.lexer.u32_after("HEIGHT")?, 1];
            self.reshape(&mut buffer, ImageShape { extent, ..ImageShape::POINT })?;
        } else if self.lexer.peek() != Some("DATA") {
            return self.lexer.unexpected("SIZE, WIDTH or DATA", self.lexer.peek());
        }
        self.initialize(&mut buffer)?;
        self.declare(name, buffer)
    }

    pub(super) fn image(&mut self) -> Result {
        let name = self.buffers.fresh(&mut self.lexer)?;
        let (mut layout, mut shape, mut given) = (None, ImageShape::POINT, [None; 3]);
        while let Some(word) = self.lexer.peek().filter(|word| !matches!(*word, "DATA" | "FILL" | "SERIES_FROM")) {
            if self.levels_or_samples(&mut shape)? {
                continue;
            }
            self.lexer.next();
            match word {
                "FORMAT" => layout = Some(self.format()?),
                "DATA_TYPE" => layout = Some(self.data_type()?),
                "DIM_1D" => shape.dimensions = 1,
                "DIM_2D" => shape.dimensions = 2,
                "DIM_3D" => shape.dimensions = 3,
                "WIDTH" => given[0] = Some(self.lexer.u32()?),
                "HEIGHT" => given[1] = Some(self.lexer.u32()?),
                "DEPTH" => given[2] = Some(self.lexer.u32()?),
                _ => return self.lexer.unexpected("an image setting", Some(word)),
            }
        }
        if let Some(axis) = given[..shape.dimensions as usize].iter().position(Option::is_none) {
            return self.lexer.fail(format_args!("the image needs a {}", ["WIDTH", "HEIGHT", "DEPTH"][axis]));
        }
        let Some(layout) = layout else { return self.lexer.fail("the image needs a FORMAT or a DATA_TYPE") };
        let mut buffer = Buffer { name: name.into(), layout, shape: None, bytes: Vec::new() };
        self.reshape(&mut buffer, ImageShape { extent: given.map(|size| size.unwrap_or(1)), ..shape })?;
        self.initialize(&mut buffer)?;
        self.declare(name, buffer)
    }

    fn declare(&mut self, name: &'a str, buffer: Buffer) -> Result {
        self.buffers.entries.insert(name, self.script.buffers.len());
        self.script.buffers.push(buffer);
        Ok(())
    }

    fn levels_or_samples(&mut self, shape: &mut ImageShape) -> Result<bool> {
        let count = |word: &str| word.parse::<u32>().ok();
        if self.lexer.eat("MIP_LEVELS") {
            shape.mip_levels =
                self.lexer.require("1 to 32 levels", |word| count(word).filter(|n| (1..=32).contains(n)))?;
        } else if self.lexer.eat("SAMPLES") {
            let valid = |n: &u32| n.is_power_of_two() && *n <= 64;
            shape.samples = self.lexer.require("1, 2, 4, 8, 16, 32 or 64 samples", |word| count(word).filter(valid))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Gives a buffer a shape, and zeroed memory to match.
    fn reshape(&mut self, buffer: &mut Buffer, shape: ImageShape) -> Result {
        if shape.extent.contains(&0) {
            return self.lexer.fail("an image's size cannot be 0");
        }
        let size = shape.level_start(shape.mip_levels).saturating_mul(buffer.layout.stride);
        (buffer.shape, buffer.bytes) = (Some(shape), self.budget.allocate(size, &self.lexer)?);
        Ok(())
    }

    fn initialize(&mut self, buffer: &mut Buffer) -> Result {
        let scalar = buffer.layout.fields[0].scalar;
        match self.lexer.next() {
            None => {}
            Some("FILL") => buffer.layout.write(&mut buffer.bytes, iter::repeat(self.lexer.number(scalar)?)),
            Some("SERIES_FROM") => {
                let start = self.lexer.number(scalar)?;
                self.lexer.keyword("INC_BY")?;
                let step = self.lexer.number(scalar)?;
                let series = iter::successors(Some(start), |&number| match (number, step) {
                    (Number::Integer(number), Number::Integer(step)) => Some(Number::Integer(number + step)),
                    _ => Some(Number::Float(number.to_f64() + step.to_f64())),
                });
                buffer.layout.write(&mut buffer.bytes, series);
            }
            Some("DATA") => {
                let numbers = data(&mut self.lexer, &buffer.layout, Lexer::in_block)?;
                self.store(buffer, numbers)?;
            }
            Some("FILE") => self.load(buffer)?,
            word => return self.lexer.unexpected("DATA, FILL, SERIES_FROM or FILE", word),
        }
        Ok(())
    }

    /// Data fills an image's first level, and decides the size of any other buffer.
    fn store(&mut self, buffer: &mut Buffer, numbers: Vec<Number>) -> Result {
        match buffer
            .shape
            .filter(|_| !buffer.bytes.is_empty())
            .map(|shape| shape.level_start(1) * buffer.layout.fields.len())
        {
            Some(needed) if needed != numbers.len() => {
                return self.lexer.fail(format_args!("the image needs {needed} values, not {}", numbers.len()));
            }
            Some(_) => {}
            None => buffer.bytes = self.budget.allocate(buffer.layout.size_of(numbers.len()), &self.lexer)?,
        }
        buffer.layout.write(&mut buffer.bytes, numbers.into_iter());
        Ok(())
    }

    fn load(&mut self, buffer: &mut Buffer) -> Result {
        if self.lexer.eat("TEXT") {
            let path = self.lexer.path.with_file_name("").join(self.lexer.peek().unwrap_or_default());
            let bytes = self.file()?;
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            let numbers = data(&mut Lexer::new(&text, &path), &buffer.layout, |lexer| Ok(lexer.skip_blank_lines()))?;
            self.store(buffer, numbers)
        } else if self.lexer.eat("BINARY") {
            buffer.bytes = self.file()?;
            Ok(())
        } else {
            self.lexer.eat("PNG");
            self.load_png(buffer)
        }
    }

    /// Like Amber, gives RGBA in eight bits each, whatever the file holds.
    fn load_png(&mut self, buffer: &mut Buffer) -> Result {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(self.file()?));
        decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::normalize_to_color8());
        let unreadable = |lexer: &Lexer, error| lexer.fail(format_args!("the PNG is unreadable: {error}"));
        let mut reader = match decoder.read_info() {
            Ok(reader) => reader,
            Err(error) => return unreadable(&self.lexer, error),
        };
        if buffer.layout.stride != 4 {
            return self.lexer.fail("a PNG needs a format of four 8-bit channels");
        }
        let (width, height) = reader.info().size();
        self.reshape(buffer, ImageShape { extent: [width, height, 1], ..buffer.shape.unwrap_or(ImageShape::POINT) })?;
        let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
        if let Err(error) = reader.next_frame(&mut pixels) {
            return unreadable(&self.lexer, error);
        }
        let pixels = pixels.chunks_exact(reader.output_color_type().0.samples());
        for (texel, pixel) in buffer.bytes.chunks_exact_mut(4).zip(pixels) {
            match *pixel {
                [gray, alpha] => texel.copy_from_slice(&[gray, gray, gray, alpha]),
                _ => texel.copy_from_slice(pixel),
            }
        }
        Ok(())
    }
}

/// Reads numbers over any number of lines, for as long as `more` finds one.
fn data<'a>(lexer: &mut Lexer<'a>, layout: &Layout, more: fn(&mut Lexer<'a>) -> Result<bool>) -> Result<Vec<Number>> {
    let mut numbers = Vec::new();
    while more(lexer)? {
        numbers.push(lexer.number(layout.field(numbers.len()).scalar)?);
    }
    Ok(numbers)
}

/// A type such as `uint32`, `vec3<float>[]` or `mat2x4<double>`.
pub(super) fn parse_type(name: &str) -> Option<Matrix> {
    let (name, in_array) = name.strip_suffix("[]").map_or((name, false), |element| (element, true));
    let (shape, scalar) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or(("", name));
    let (columns, rows) = match *shape.as_bytes() {
        [] => (b'1', b'1'),
        [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (b'1', rows),
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => (columns, rows),
        _ => return None,
    };
    let bits = |prefix| scalar.strip_prefix(prefix)?.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64));
    let scalar = match scalar {
        "float16" => Scalar::Float(16),
        "float" => Scalar::Float(32),
        "double" => Scalar::Float(64),
        _ => bits("int").map(Scalar::Signed).or(bits("uint").map(Scalar::Unsigned))?,
    };
    Some(Matrix { scalar, columns: (columns - b'0').into(), rows: (rows - b'0').into(), in_array })
}
