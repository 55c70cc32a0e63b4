//! GLSL's 32-bit scalars and vectors.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Uint,
    Int,
    Float,
    Bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub width: usize,
}

pub const UINT: Type = Kind::Uint.of(1);
pub const BOOL: Type = Kind::Bool.of(1);

impl Kind {
    pub const fn of(self, width: usize) -> Type {
        Type { kind: self, width }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (scalar, vector) = match self.kind {
            Kind::Uint => ("uint", "uvec"),
            Kind::Int => ("int", "ivec"),
            Kind::Float => ("float", "vec"),
            Kind::Bool => ("bool", "bvec"),
        };
        if self.width == 1 { f.write_str(scalar) } else { write!(f, "{vector}{}", self.width) }
    }
}

/// What a value may depend on. This steers the mix of scalar and vector code; results never rely on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    Uniform,
    Divergent,
}
