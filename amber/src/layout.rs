//! Where a script's numbers go in memory.

use crate::Format;
use half::f16;
use std::fmt;

/// A number type, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn to_bits(self) -> u64 {
        match self {
            Self::Integer(value) => value as u64,
            Self::Float(value) => value as i128 as u64,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits)) = self;
        bits
    }

    pub fn size(self) -> usize {
        self.bits() as usize / 8
    }

    /// Integers wrap, so that `-1` and `0xffffffff` suit both signs.
    pub(crate) fn encode(self, number: Number) -> u64 {
        match self {
            Self::Float(16) => truncate_to_half(number.to_f64() as f32).to_bits().into(),
            Self::Float(32) => (number.to_f64() as f32).to_bits().into(),
            Self::Float(_) => number.to_f64().to_bits(),
            Self::Signed(_) | Self::Unsigned(_) => number.to_bits(),
        }
    }

    /// Ignores the bits above the type's width.
    pub(crate) fn decode(self, bits: u64) -> Number {
        let spare = 64 - self.bits();
        match self {
            Self::Signed(_) => Number::Integer(((bits << spare) as i64 >> spare).into()),
            Self::Unsigned(_) => Number::Integer((bits << spare >> spare).into()),
            Self::Float(16) => Number::Float(f16::from_bits(bits as u16).into()),
            Self::Float(32) => Number::Float(f32::from_bits(bits as u32).into()),
            Self::Float(_) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// `None` past the end of the bytes.
    pub(crate) fn read(self, bytes: &[u8], offset: usize) -> Option<Number> {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(bytes.get(offset..)?.get(..self.size())?);
        Some(self.decode(u64::from_le_bytes(word)))
    }
}

/// Amber cuts a float down to a half and flushes denormals, and scripts' expected values count on it.
fn truncate_to_half(value: f32) -> f16 {
    match value {
        _ if value.is_nan() => f16::NAN,
        _ if value.abs() < f16::MIN_POSITIVE.into() => f16::from_f32(0f32.copysign(value)),
        _ => f16::from_f32(f32::from_bits(value.to_bits() & !0x1fff)),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: usize,
    pub scalar: Scalar,
    /// The field's place in its vector or matrix column.
    pub row: usize,
}

/// One element of a buffer, flattened to its scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Never empty.
    pub fields: Vec<Field>,
    pub stride: usize,
    /// The format, if the elements can be texels.
    pub format: Option<Format>,
}

impl Layout {
    pub(crate) fn of_format(format: Format) -> Self {
        let stride = format.texel_size();
        let fields = if format.packed {
            vec![Field { offset: 0, scalar: Scalar::Unsigned(8 * stride as u32), row: 0 }]
        } else {
            let channels = format.channels.iter().zip(0..);
            channels
                .map(|(channel, row)| Field { offset: channel.bit_offset as usize / 8, scalar: channel.scalar(), row })
                .collect()
        };
        Self { fields, stride, format: Some(format) }
    }

    /// The field of the `index`th number in a run of elements, with its offset from the start of the run.
    pub(crate) fn field(&self, index: usize) -> Field {
        let field = self.fields[index % self.fields.len()];
        Field { offset: index / self.fields.len() * self.stride + field.offset, ..field }
    }

    /// The size of the elements that hold `count` numbers.
    pub(crate) fn size_of(&self, count: usize) -> usize {
        count.div_ceil(self.fields.len()).saturating_mul(self.stride)
    }

    /// Writes numbers from the start of `bytes`, until either runs out.
    pub(crate) fn write(&self, bytes: &mut [u8], mut numbers: impl Iterator<Item = Number>) {
        for element in bytes.chunks_exact_mut(self.stride) {
            for &Field { offset, scalar, .. } in &self.fields {
                let Some(number) = numbers.next() else { return };
                element[offset..][..scalar.size()]
                    .copy_from_slice(&scalar.encode(number).to_le_bytes()[..scalar.size()]);
            }
        }
    }

    /// Every number in `bytes`.
    pub(crate) fn read(&self, bytes: &[u8]) -> impl Iterator<Item = Number> {
        let elements = bytes.chunks_exact(self.stride);
        elements.flat_map(|element| self.fields.iter().filter_map(|field| field.scalar.read(element, field.offset)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub(crate) enum Packing {
    Std140,
    Std430,
}

/// A scalar, vector or matrix type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix {
    pub scalar: Scalar,
    pub columns: usize,
    pub rows: usize,
    /// Whether it is an array's element, which std140 pads.
    pub in_array: bool,
}

impl Matrix {
    /// Amber pads to four scalars whatever their width, where std140 itself would pad to 16 bytes.
    fn column_stride(&self, packing: Packing) -> usize {
        let padded = self.rows == 3 || packing == Packing::Std140 && (self.columns > 1 || self.in_array);
        self.scalar.size() * if padded { 4 } else { self.rows }
    }

    pub(crate) fn layout(&self, packing: Packing) -> Layout {
        self.layout_with_stride(self.column_stride(packing))
    }

    fn layout_with_stride(&self, column_stride: usize) -> Layout {
        let Self { scalar, columns, rows, .. } = *self;
        let column = |column| {
            (0..rows).map(move |row| Field { offset: column * column_stride + row * scalar.size(), scalar, row })
        };
        let stride = columns * column_stride;
        let format = Format::of_vector(scalar, rows).filter(|format| format.texel_size() == stride);
        Layout { fields: (0..columns).flat_map(column).collect(), stride, format }
    }
}

/// A type laid out under one packing, ready to be a struct's member.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub layout: Layout,
    alignment: usize,
    /// Less than the stride for a three-component vector, whose padding the next member may use.
    size: usize,
}

impl Member {
    pub(crate) fn of_matrix(matrix: Matrix, packing: Packing, matrix_stride: Option<usize>) -> Self {
        let (alignment, column_size) = (matrix.column_stride(packing), matrix.rows * matrix.scalar.size());
        let layout = matrix.layout_with_stride(matrix_stride.unwrap_or(alignment).max(column_size));
        let size = if matrix.columns == 1 && !matrix.in_array { column_size } else { layout.stride };
        Self { layout, alignment, size }
    }

    /// Places each member at its given offset, or else at the next aligned one. `None` if they overlap or overflow.
    pub(crate) fn of_struct(
        members: &[(Self, Option<usize>)],
        packing: Packing,
        stride: Option<usize>,
    ) -> Option<Self> {
        let (mut fields, mut end, mut alignment) =
            (Vec::new(), 0usize, if packing == Packing::Std140 { 16 } else { 1 });
        for (member, offset) in members {
            let start = Some(offset.unwrap_or(end.next_multiple_of(member.alignment))).filter(|&start| start >= end)?;
            fields.extend(member.layout.fields.iter().map(|&field| Field { offset: start + field.offset, ..field }));
            (end, alignment) = (start + member.size, alignment.max(member.alignment));
        }
        let size = stride.unwrap_or(end.next_multiple_of(alignment));
        (size >= end).then_some(Self { layout: Layout { fields, stride: size, format: None }, alignment, size })
    }
}
