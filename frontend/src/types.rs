//! SPIR-V types, with their sizes in scalars and in bytes.

use crate::decorations::Decorated;
use crate::error::{Result, invalid};
use crate::inst::Id;
use rdnac_nir::op::Minifloat;
use rdnac_nir::op::index::{Dim, Numeric};
use rspirv::spirv::{CooperativeMatrixUse, StorageClass};

#[derive(Clone, Copy)]
pub struct Type<'b> {
    pub kind: Kind<'b>,
    /// Scalars in a value of this type, saturating. A handle counts as one.
    pub elements: u32,
    /// Size and alignment where no layout is given, as in shared memory.
    pub bytes: u32,
    pub align: u32,
    /// Width of the narrowest and of the widest scalar.
    pub bit_range: (u8, u8),
    pub depth: u32,
    /// A cooperative matrix is the vector of the elements that one invocation holds.
    pub matrix_use: Option<CooperativeMatrixUse>,
    /// What its scalars hold, if they are floats of a format that NIR takes for unsigned integers.
    pub minifloat: Option<Minifloat>,
}

#[derive(Clone, Copy)]
pub enum Kind<'b> {
    /// `void` and function types.
    NoValue,
    /// A Boolean is one bit wide.
    Scalar(Numeric, u8),
    Vector(&'b Type<'b>, u32),
    /// Column type and count.
    Matrix(&'b Type<'b>, u32),
    Array {
        element: &'b Type<'b>,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct {
        members: &'b [Member<'b>],
        block: bool,
        buffer_block: bool,
    },
    Pointer(PointerType<'b>),
    Image(Image),
    Sampler,
    SampledImage(Image),
}

#[derive(Clone, Copy)]
pub struct PointerType<'b> {
    pub id: Id,
    pub class: StorageClass,
    /// Absent in a forward declaration, which `id` later replaces.
    pub pointee: Option<&'b Type<'b>>,
    /// It points at a byte until an instruction says otherwise.
    pub is_untyped: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'b> {
    pub ty: &'b Type<'b>,
    pub decorated: Decorated,
    pub first_element: u32,
    /// Its offset in bytes where no layout is given.
    pub natural_offset: u32,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub dim: Dim,
    pub array: bool,
    pub storage: bool,
    pub subpass: bool,
    /// Its texels are one 64-bit integer, which the hardware takes for two channels.
    pub is_wide: bool,
    /// How many its format has, which is 4 if that is unknown.
    pub channels: u8,
}

impl<'b> Type<'b> {
    pub fn new(kind: Kind<'b>) -> Type<'b> {
        let leaf = |elements: u32, bits: u8| {
            let bytes = if bits == 1 { 4 } else { u32::from(bits) / 8 };
            Type {
                kind,
                elements,
                bytes,
                align: bytes,
                bit_range: (bits, bits),
                depth: 0,
                matrix_use: None,
                minifloat: None,
            }
        };
        let repeated = |element: &Type<'b>, count: u32| Type {
            kind,
            elements: element.elements.saturating_mul(count),
            bytes: element.bytes.saturating_mul(count),
            depth: element.depth + 1,
            matrix_use: None,
            ..*element
        };
        match kind {
            Kind::Pointer(PointerType { class: StorageClass::PhysicalStorageBuffer, .. }) => leaf(1, 64),
            Kind::Pointer(PointerType { class: StorageClass::StorageBuffer | StorageClass::Workgroup, .. }) => {
                Type { bytes: 8, ..leaf(2, 32) }
            }
            Kind::NoValue | Kind::Pointer(_) => leaf(0, 32),
            Kind::Scalar(_, bits) => leaf(1, bits),
            Kind::Image(_) | Kind::Sampler => leaf(1, 32),
            Kind::SampledImage(_) => leaf(2, 32),
            Kind::Vector(element, count) | Kind::Matrix(element, count) => repeated(element, count),
            Kind::Array { element, length, .. } => repeated(element, length.unwrap_or(0)),
            Kind::Struct { members, .. } => {
                let types = || members.iter().map(|member| member.ty);
                let align = types().map(|ty| ty.align).max().unwrap_or(4);
                let last = members.last();
                let end = last.map_or(0, |last| last.natural_offset.saturating_add(last.ty.bytes));
                Type {
                    kind,
                    elements: last.map_or(0, |last| last.first_element.saturating_add(last.ty.elements)),
                    bytes: end.checked_next_multiple_of(align).unwrap_or(u32::MAX),
                    align,
                    bit_range: types()
                        .fold((64, 1), |(min, max), ty| (min.min(ty.bit_range.0), max.max(ty.bit_range.1))),
                    depth: types().map(|ty| ty.depth + 1).max().unwrap_or(1),
                    matrix_use: None,
                    minifloat: None,
                }
            }
        }
    }

    /// Whether its values are one NIR vector, not a list of parts.
    pub fn is_leaf(&self) -> bool {
        !matches!(self.kind, Kind::Matrix(..) | Kind::Array { .. } | Kind::Struct { .. })
    }

    pub fn bits(&self) -> u8 {
        self.bit_range.1
    }

    pub fn lanes(&self) -> usize {
        self.elements as usize
    }

    pub fn numeric(&self) -> Numeric {
        match self.kind {
            Kind::Scalar(numeric, _) => numeric,
            Kind::Vector(element, _) | Kind::Matrix(element, _) => element.numeric(),
            _ => Numeric::Uint,
        }
    }

    /// How many parts an index can select.
    pub fn part_count(&self) -> u32 {
        match self.kind {
            Kind::Vector(_, count) | Kind::Matrix(_, count) => count,
            Kind::Array { length, .. } => length.unwrap_or(0),
            Kind::Struct { members, .. } => members.len() as u32,
            _ => 0,
        }
    }

    pub fn part(&self, index: u32) -> Result<&'b Type<'b>> {
        match self.kind {
            Kind::Vector(element, _) | Kind::Matrix(element, _) | Kind::Array { element, .. } => Ok(element),
            _ => Ok(self.member(index)?.ty),
        }
    }

    pub fn member(&self, index: u32) -> Result<&'b Member<'b>> {
        let Kind::Struct { members, .. } = self.kind else {
            return Err(invalid!("an index into a type without parts"));
        };
        members.get(index as usize).ok_or_else(|| invalid!("a struct has no member {index}"))
    }

    pub fn image(&self) -> Result<Image> {
        match self.kind {
            Kind::Image(image) | Kind::SampledImage(image) => Ok(image),
            _ => Err(invalid!("an operand is not an image")),
        }
    }

    /// The size that the layout decorations give it. `decorated` is the member that it is, or is inside.
    pub fn laid_out_bytes(&self, decorated: &Decorated) -> u32 {
        match self.kind {
            Kind::Array { element, length, stride } => {
                stride.unwrap_or_else(|| element.laid_out_bytes(decorated)).saturating_mul(length.unwrap_or(0))
            }
            Kind::Matrix(column, count) => {
                let lines = if decorated.row_major { column.elements } else { count };
                decorated.matrix_stride.map_or(self.bytes, |stride| stride.saturating_mul(lines))
            }
            Kind::Struct { members, .. } => {
                let offset = |member: &&Member| member.decorated.offset.unwrap_or(member.natural_offset);
                let last = members.iter().max_by_key(offset);
                last.map_or(0, |last| offset(&last).saturating_add(last.ty.laid_out_bytes(&last.decorated)))
            }
            _ => self.bytes,
        }
    }

    /// The type inside any arrays.
    pub fn innermost(&'b self) -> &'b Type<'b> {
        if let Kind::Array { element, .. } = self.kind { element.innermost() } else { self }
    }
}
