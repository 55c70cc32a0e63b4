//! GLSL's scalars and vectors.

use std::fmt;

/// Numbers have their size in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Uint(u32),
    Int(u32),
    Float(u32),
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub width: usize,
}

pub const U32: Kind = Kind::Uint(32);
pub const I32: Kind = Kind::Int(32);
pub const F32: Kind = Kind::Float(32);
pub const UINT: Type = U32.of(1);
pub const BOOL: Type = Kind::Bool.of(1);

impl Kind {
    pub const fn of(self, width: usize) -> Type {
        Type { kind: self, width }
    }

    pub fn bits(self) -> u32 {
        match self {
            Kind::Uint(bits) | Kind::Int(bits) | Kind::Float(bits) => bits,
            Kind::Bool => 32,
        }
    }

    /// The kind of the array in memory that holds this one.
    pub fn stored(self) -> Kind {
        if let Kind::Int(bits) = self { Kind::Uint(bits) } else { self }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Uint(_) | Kind::Int(_))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (scalar, vector) = match self.kind {
            Kind::Uint(_) => ("uint", "u"),
            Kind::Int(_) => ("int", "i"),
            Kind::Float(32) => ("float", ""),
            Kind::Float(_) => ("float", "f"),
            Kind::Bool => ("bool", "b"),
        };
        match (self.kind.bits(), self.width) {
            (32, 1) => f.write_str(scalar),
            (32, width) => write!(f, "{vector}vec{width}"),
            (bits, 1) => write!(f, "{scalar}{bits}_t"),
            (bits, width) => write!(f, "{vector}{bits}vec{width}"),
        }
    }
}

/// What a value may depend on. This steers the mix of scalar and vector code; results never rely on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    Uniform,
    Divergent,
}
