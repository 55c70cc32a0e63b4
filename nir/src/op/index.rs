//! What the constant indices and operand positions of intrinsics mean.

use super::Minifloat;
use crate::Op;
use strum::{FromRepr, VariantNames};

pub use rdnac_format::Numeric;

macro_rules! index_enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, FromRepr, VariantNames)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u32)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl From<u32> for $name {
            fn from(index: u32) -> Self {
                Self::from_repr(index).expect(concat!("an index is a ", stringify!($name)))
            }
        }
    )*};
}

index_enums! {
    Atomic { Iadd, Isub, Imin, Umin, Imax, Umax, Iand, Ior, Ixor, Xchg, Cmpxchg, Fadd, Fmin, Fmax }

    /// The operation of a subgroup reduction or scan.
    Combiner { Iadd, Imul, Imin, Umin, Imax, Umax, Iand, Ior, Ixor, Fadd, Fmul, Fmin, Fmax }

    Dim { D1, D2, D3, Cube, Buffer, Multisampled }

    /// Which part of a binding a handle refers to.
    Part { Buffer, Image, Sampler }

    Scope { Invocation, Subgroup, Workgroup, Device }

    /// Where in a pixel an input is interpolated.
    At { Center, Centroid, Sample }

    /// The types of a matrix product's sum and factors. `Fp8` is E4M3, and `Bf8` is E5M2.
    Product { F32F16, F16F16, I32I8, F32Bf16, Bf16Bf16, F32Fp8Fp8, F32Fp8Bf8, F32Bf8Fp8, F32Bf8Bf8 }
    /// What a pair of half floats can do in one instruction.
    Packed { Fadd, Fmul, Ffma, Fmin, Fmax, Fsat }
    /// How an `image_amd` touches memory.
    ImageAccess {
        Read,
        /// A read that needs the whole quad's coordinates.
        ReadQuad,
        Write,
    }
}

/// The spellings of an enumerated index's values. Empty for a plain number.
pub fn value_names(index: &str) -> &'static [&'static str] {
    match index {
        "atomic" => Atomic::VARIANTS,
        "combiner" => Combiner::VARIANTS,
        "product" => Product::VARIANTS,
        "packed" => Packed::VARIANTS,
        "dim" => Dim::VARIANTS,
        "part" => Part::VARIANTS,
        "execution" | "scope" => Scope::VARIANTS,
        "at" => At::VARIANTS,
        "kind" => Numeric::VARIANTS,
        "access" => ImageAccess::VARIANTS,
        _ => &[],
    }
}

impl Combiner {
    pub fn op(self) -> Op {
        use Op::*;
        [Iadd, Imul, Imin, Umin, Imax, Umax, Iand, Ior, Ixor, Fadd, Fmul, Fmin, Fmax][self as usize]
    }

    /// The 32-bit value that changes nothing.
    pub fn identity(self) -> u32 {
        match self {
            Combiner::Iadd | Combiner::Umax | Combiner::Ior | Combiner::Ixor | Combiner::Fadd => 0,
            Combiner::Imul => 1,
            Combiner::Imin => i32::MAX.cast_unsigned(),
            Combiner::Imax => i32::MIN.cast_unsigned(),
            Combiner::Umin | Combiner::Iand => u32::MAX,
            Combiner::Fmul => 1f32.to_bits(),
            Combiner::Fmin => f32::INFINITY.to_bits(),
            Combiner::Fmax => f32::NEG_INFINITY.to_bits(),
        }
    }
}

impl Product {
    /// The width of A, B and the sum, each with its format unless that is an ordinary one.
    pub fn elements(self) -> [(u8, Option<Minifloat>); 3] {
        let [half, single, byte] = [16, 32, 8].map(|bits| (bits, None));
        let [brain, fp8, bf8] = [(16, Some(Minifloat::Brain)), (8, Some(Minifloat::E4M3)), (8, Some(Minifloat::E5M2))];
        match self {
            Product::F32F16 => [half, half, single],
            Product::F16F16 => [half; 3],
            Product::I32I8 => [byte, byte, single],
            Product::F32Bf16 => [brain, brain, single],
            Product::Bf16Bf16 => [brain; 3],
            Product::F32Fp8Fp8 => [fp8, fp8, single],
            Product::F32Fp8Bf8 => [fp8, bf8, single],
            Product::F32Bf8Fp8 => [bf8, fp8, single],
            Product::F32Bf8Bf8 => [bf8, bf8, single],
        }
    }
}

impl Packed {
    pub const OPS: [Op; 6] = [Op::Fadd, Op::Fmul, Op::Ffma, Op::Fmin, Op::Fmax, Op::Fsat];

    pub fn op(self) -> Op {
        Self::OPS[self as usize]
    }
}

impl Dim {
    /// Coordinates that address one layer.
    pub fn coordinates(self) -> usize {
        match self {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 | Dim::Multisampled => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }
}

/// Bits of a barrier's `semantics`.
pub mod semantics {
    pub const ACQUIRE: u32 = 1;
    pub const RELEASE: u32 = 2;
    pub const SHARED: u32 = 4;
    /// Buffers and images.
    pub const GLOBAL: u32 = 8;
    /// Waits until the earlier fragments of the same pixel, or with a sample in common, have ended.
    pub const PIXEL_INTERLOCK: u32 = 16;
    pub const SAMPLE_INTERLOCK: u32 = 32;
}

/// Values of a loop's `unroll`.
pub mod unroll {
    pub const DEFAULT: u32 = 0;
    pub const ALWAYS: u32 = 1;
    pub const NEVER: u32 = 2;
}

/// Operands of an instruction that is [`ADDRESSED`](super::Props::ADDRESSED).
pub mod memory {
    pub const RESOURCE: usize = 0;
    pub const OFFSET: usize = 1;
    pub const DATA: usize = 2;
    pub const COMPARE: usize = 3;
}

/// Operands of texture and image instructions.
pub mod tex {
    pub const IMAGE: usize = 0;
    pub const SAMPLER: usize = 1;
    /// What a store or an atomic writes.
    pub const DATA: usize = 2;
    pub const COORD: usize = 3;
    /// The level; for `tex` the bias; for a multisampled image the sample.
    pub const LOD: usize = 4;
    /// The depth reference, or an atomic's comparand.
    pub const COMPARE: usize = 5;
    pub const OFFSET: usize = 6;
    pub const MIN_LOD: usize = 7;
    pub const DDX: usize = 8;
    pub const DDY: usize = 9;
    pub const COUNT: usize = 10;
    /// The lane of a result that says whether its texels were resident.
    pub const RESIDENCY: usize = 4;
    /// A bit of an `image_amd`'s `dmask`, above those of the channels.
    pub const D16: u32 = 1 << 4;
}

/// Input and output slots, of four components each. Slots below `LOCATIONS` are the shader's own locations.
pub mod slot {
    pub const LOCATIONS: u32 = 32;
    pub const POSITION: u32 = 32;
    pub const POINT_SIZE: u32 = 33;
    /// Two slots.
    pub const CLIP_DISTANCE: u32 = 34;
    /// Two slots.
    pub const CULL_DISTANCE: u32 = 36;
    pub const LAYER: u32 = 38;
    pub const VIEWPORT: u32 = 39;
    pub const PRIMITIVE_ID: u32 = 40;
    pub const POINT_COORD: u32 = 41;
    pub const DEPTH: u32 = 42;
    pub const STENCIL: u32 = 43;
    pub const SAMPLE_MASK: u32 = 44;
    /// The second colour of dual-source blending.
    pub const SECOND_COLOR: u32 = 45;
    pub const SHADING_RATE: u32 = 46;
    pub const COUNT: u32 = 47;
}
