//! Float formats that have no arithmetic but the product of matrices.

use super::Bits;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Minifloat {
    /// `bfloat16`.
    Brain,
    E4M3,
    E5M2,
}

impl Minifloat {
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Minifloat::Brain => Bits::new(32, bits << 16).to_f64(),
            Minifloat::E5M2 => Bits::new(16, bits << 8).to_f64(),
            Minifloat::E4M3 if bits & 0x7f == 0x7f => f64::NAN,
            Minifloat::E4M3 => 256.0 * Bits::new(16, (bits & 0x80) << 8 | (bits & 0x7f) << 7).to_f64(),
        }
    }
}
