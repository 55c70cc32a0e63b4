//! The opcode table: each operation's name, types, properties and meaning.

mod bits;
pub mod index;
mod meaning;
mod minifloat;
mod scalar;
mod table;
mod toward_zero;

pub use bits::Bits;
pub use meaning::{evaluate, is_defined, reduce};
pub use minifloat::Minifloat;
pub use scalar::{FloatFunction, Rounding, Scalar};
pub use table::{Op, meaning};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Float,
    Int,
    Bool,
    /// Bits that are only moved.
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Type {
    pub kind: Kind,
    /// `None` is the width that all unsized operands and an unsized result share.
    pub bits: Option<u8>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Props: u16 {
        const ALU = 1 << 0;
        /// The first two operands may swap.
        const COMMUTATIVE = 1 << 1;
        /// The result's width is independent of the operand's.
        const CONVERSION = 1 << 2;
        /// Vectors in, a scalar out.
        const REDUCTION = 1 << 3;
        /// The result depends on the operands alone.
        const PURE = 1 << 4;
        /// Must run even if its result is unused.
        const EFFECT = 1 << 5;
        /// Depends on which invocations are active, so it cannot cross control flow.
        const CONVERGENT = 1 << 6;
        /// Reads the other invocations of the quad, helpers included.
        const QUAD = 1 << 7;
        /// The result differs between invocations even when the operands do not.
        const DIVERGENT = 1 << 8;
        /// The result is the same in all invocations even when the operands are not.
        const UNIFORM = 1 << 9;
        /// A control-flow marker.
        const CONTROL = 1 << 10;
        /// Its operands are resource, offset, data and comparand, and its indices start with base and alignment.
        const ADDRESSED = 1 << 11;
    }
}

pub struct OpInfo {
    pub name: &'static str,
    pub props: Props,
    /// Operand and result types, for ALU operations.
    pub inputs: &'static [Type],
    pub output: Type,
    /// Names of the constant indices.
    pub indices: &'static [&'static str],
}

impl OpInfo {
    /// The width of the result of an ALU operation that is not a conversion.
    #[inline]
    pub fn result_bits(&self, operand_bits: impl Fn(usize) -> u8) -> u8 {
        let first_unsized = || self.inputs.iter().position(|input| input.bits.is_none()).unwrap_or(0);
        self.output.bits.unwrap_or_else(|| operand_bits(first_unsized()))
    }

    pub fn is_float(&self) -> bool {
        self.output.kind == Kind::Float || self.inputs.iter().any(|input| input.kind == Kind::Float)
    }
}

impl Op {
    #[inline]
    pub fn is(self, props: Props) -> bool {
        // Every pass asks this of every instruction, so it gets a table of its own.
        static PROPS: [Props; Op::ALL.len()] = {
            let (mut all, mut i) = ([Props::empty(); Op::ALL.len()], 0);
            while i < all.len() {
                all[i] = Op::ALL[i].info().props;
                i += 1;
            }
            all
        };
        PROPS[self as usize].intersects(props)
    }

    /// Whether it only passes on lanes of other values, so that users can look through it.
    #[inline]
    pub fn is_copy(self) -> bool {
        matches!(self, Op::Mov | Op::Vec)
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Finds an opcode, and the width that a name such as `f2i32` carries.
    pub fn from_name(name: &str) -> Option<(Op, Option<u8>)> {
        let find = |name: &str| Op::ALL.iter().copied().find(|op| op.name() == name);
        if let Some(op) = find(name) {
            return Some((op, None));
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let bits = name[stem.len()..].parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        find(stem).filter(|op| op.is(Props::CONVERSION)).map(|op| (op, Some(bits)))
    }

    /// For a reduction: how many lanes it reads, the operation on each, and the one that joins the results.
    pub fn reduction(self) -> Option<(usize, Op, Op)> {
        const FAMILIES: [(Op, Op, Op); 7] = [
            (Op::Bany2, Op::Mov, Op::Ior),
            (Op::Ball2, Op::Mov, Op::Iand),
            (Op::BallFequal2, Op::Feq, Op::Iand),
            (Op::BanyFnequal2, Op::Fneu, Op::Ior),
            (Op::BallIequal2, Op::Ieq, Op::Iand),
            (Op::BanyInequal2, Op::Ine, Op::Ior),
            (Op::Fdot2, Op::Fmul, Op::Fadd),
        ];
        FAMILIES.iter().find_map(|&(first, each, join)| {
            (self as usize).checked_sub(first as usize).filter(|&i| i < 3).map(|i| (i + 2, each, join))
        })
    }

    /// The member of this two-lane reduction's family that reads `lanes` lanes.
    pub fn with_lanes(self, lanes: usize) -> Op {
        Op::ALL[self as usize + lanes - 2]
    }
}
