//! Read-modify-write operations.

use rdnac_isa::Opcode;

use crate::float;
use crate::memory::{mask, sign_extend};
use crate::mnemonic::{Mnemonic, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    /// Stores the data if memory equals the second operand.
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    /// Clears the bits of the data, then sets those of the second operand.
    MaskOr,
    /// Counts up, from the data to 0.
    Increment,
    /// Counts down, from 0 to the data.
    Decrement,
    FloatAdd,
    FloatMin,
    FloatMax,
    PackedHalfAdd,
}

impl Atomic {
    pub(crate) fn of(opcode: Opcode) -> Option<Atomic> {
        let name = Mnemonic::of(opcode);
        let is_float = matches!(name.input, Type::Float(_)) || name.has("flt");
        let is_signed = matches!(name.input, Type::Signed(_)) || name.has("int");
        Some(match name.stem.split('_').next()? {
            "swap" | "storexchg" => Atomic::Swap,
            "cmpswap" | "cmpstore" => Atomic::CompareSwap,
            "add" if is_float => Atomic::FloatAdd,
            "min" if is_float => Atomic::FloatMin,
            "max" if is_float => Atomic::FloatMax,
            "min" if is_signed => Atomic::SignedMin,
            "max" if is_signed => Atomic::SignedMax,
            "min" => Atomic::UnsignedMin,
            "max" => Atomic::UnsignedMax,
            "add" => Atomic::Add,
            "sub" => Atomic::Sub,
            "rsub" => Atomic::ReverseSub,
            "and" => Atomic::And,
            "or" => Atomic::Or,
            "xor" => Atomic::Xor,
            "mskor" => Atomic::MaskOr,
            "inc" => Atomic::Increment,
            "dec" => Atomic::Decrement,
            "pk" => Atomic::PackedHalfAdd,
            _ => return None,
        })
    }

    /// What memory holds afterwards. `bits` is 32 or 64.
    pub fn apply(self, bits: u32, old: u64, data: u64, second: u64) -> u64 {
        let floats = |a, b, bits, function: fn(f64, f64) -> f64| {
            float::nearest(function(float::value(a, bits), float::value(b, bits)), bits)
        };
        let signed = |value| sign_extend(value, bits);
        let new = match self {
            Atomic::Swap => data,
            Atomic::CompareSwap if old == second => data,
            Atomic::CompareSwap => old,
            Atomic::Add => old.wrapping_add(data),
            Atomic::Sub => old.wrapping_sub(data),
            Atomic::ReverseSub => data.wrapping_sub(old),
            Atomic::SignedMin => signed(old).min(signed(data)) as u64,
            Atomic::SignedMax => signed(old).max(signed(data)) as u64,
            Atomic::UnsignedMin => old.min(data),
            Atomic::UnsignedMax => old.max(data),
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::MaskOr => old & !data | second,
            Atomic::Increment if old >= data => 0,
            Atomic::Increment => old + 1,
            Atomic::Decrement if old == 0 || old > data => data,
            Atomic::Decrement => old - 1,
            Atomic::FloatAdd => floats(old, data, bits, |a, b| a + b),
            Atomic::FloatMin => floats(old, data, bits, float::min),
            Atomic::FloatMax => floats(old, data, bits, float::max),
            Atomic::PackedHalfAdd => {
                [0, 16].map(|at| floats(old >> at, data >> at, 16, |a, b| a + b) << at).iter().sum()
            }
        };
        new & mask(bits)
    }
}
