//! One operation on one lane: reading its sources by type, fitting the result, and following undefined bits.

use rdnac_isa::{Instruction, Kind};

use super::meaning::{Args, Eval, Spread, from_float, meaning, outcomes, takes_dwords, to_float};
use crate::float::{self, Mode};
use crate::memory::{mask, sign_extend};
use crate::mnemonic::{Mnemonic, Type};
use crate::wave::registers::Value;

pub(super) const MAX_SOURCES: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Operation {
    eval: Eval,
    spread: Spread,
    pub inputs: [Type; MAX_SOURCES],
    pub output: Type,
    /// The width that the meaning works in.
    bits: u32,
    variant: u8,
    clamp: bool,
    omod: u8,
    /// Bits of the mode that the operation takes as clear, and as set.
    mode_override: (u8, u8),
}

impl Operation {
    /// `None` if the instruction has no meaning here.
    pub fn new(instruction: &Instruction, name: &Mnemonic) -> Option<Operation> {
        let (stem, mods) = (name.stem.as_str(), &instruction.mods);
        let (eval, spread) = meaning(name, instruction.opcode.is_salu())?;
        let (input, output) = match name.output {
            _ if stem.contains("cmp") => (name.input, Type::Unsigned(1)),
            _ if stem == "sat_pk" => (Type::Unsigned(32), Type::Unsigned(16)),
            Type::Unsigned(_) if takes_dwords(stem) => (Type::Unsigned(32), Type::Unsigned(32)),
            output if takes_dwords(stem) => (Type::Unsigned(32), output),
            output => (name.input, output),
        };
        let inputs = std::array::from_fn(|i| match (instruction.source_kind(i), input) {
            (_, Type::Float(bits)) if stem.ends_with("class") => Type::Unsigned(bits),
            (Kind::Mask, _) => Type::Unsigned(1),
            (Kind::F16, _) => Type::Float(16),
            (Kind::F32, _) => Type::Float(32),
            (Kind::B16, Type::Float(_)) if stem == "ldexp" => Type::Signed(16),
            (Kind::B32, Type::Float(_)) if stem == "ldexp" => Type::Signed(32),
            (_, Type::Float(_)) if stem.starts_with("cvt_ubyte") => Type::Unsigned(32),
            // An addend or accumulator has the type of the result.
            _ if i == 2 => output,
            _ => input,
        });
        let is_signed = matches!(input, Type::Signed(_));
        let variant = outcomes(stem).unwrap_or(if stem.starts_with("dot") { mods.neg } else { is_signed.into() });
        let clamp = match output {
            Type::Float(_) => mods.clamp && !stem.starts_with("dot"),
            _ if stem.starts_with("cvt") => true,
            _ => {
                let saturates = matches!(stem.trim_end_matches("_ci"), "add" | "sub" | "subrev" | "mul" | "mad");
                mods.clamp && (saturates || stem.contains("sad") || stem.starts_with("dot"))
            }
        };
        let lacks_denormals = instruction.opcode.is_transcendental() && stem != "sin"
            || stem.starts_with("cube")
            || stem == "fma_dx9_zero";
        let mode_override = match stem {
            _ if lacks_denormals && output == Type::Float(32) => (Mode::KEEP_DENORMALS, 0),
            "cvt_pk_rtz" => (0, Mode::TOWARD_ZERO),
            "div_scale" | "div_fmas" | "dot2" => (0, Mode::KEEP_DENORMALS),
            _ => (0, 0),
        };
        Some(Operation {
            eval,
            spread,
            inputs,
            output,
            bits: input.bits(),
            variant,
            clamp,
            omod: mods.omod,
            mode_override,
        })
    }

    /// The result, and whether it overflowed its type.
    #[inline]
    fn evaluate(&self, raw: [u64; MAX_SOURCES], lane: usize, mode: Mode) -> (u64, bool) {
        let mode = Mode(mode.0 & !self.mode_override.0 | self.mode_override.1);
        let read = |i: usize| match self.inputs[i] {
            Type::Unsigned(_) => raw[i].into(),
            Type::Signed(bits) => sign_extend(raw[i], bits).into(),
            Type::Float(bits) => from_float(mode.read(raw[i], bits)),
        };
        let (bits, variant) = (self.bits, self.variant);
        let exact = (self.eval)(&Args {
            a: read(0),
            b: read(1),
            c: read(2),
            d: raw[3].into(),
            bits,
            lane: lane as u32,
            variant,
        });
        let (lowest, highest) = match self.output {
            Type::Float(bits) => return (self.fit_float(to_float(exact), bits, mode), exact >> 64 != 0),
            Type::Unsigned(bits) => (0, i128::from(mask(bits))),
            Type::Signed(bits) => (!i128::from(mask(bits - 1)), i128::from(mask(bits - 1))),
        };
        let fitted = if self.clamp { exact.max(lowest).min(highest) } else { exact };
        (fitted as u64 & mask(self.output.bits()), exact < lowest || exact > highest)
    }

    #[inline]
    fn fit_float(&self, exact: f64, bits: u32, mode: Mode) -> u64 {
        let mut raw = mode.write(exact, bits);
        if self.omod != 0 {
            let scaled = float::value(float::flush(raw, bits), bits) * [1.0, 2.0, 4.0, 0.5][usize::from(self.omod)];
            raw = float::flush(mode.write(scaled, bits), bits);
            raw = if float::value(raw, bits) == 0.0 { 0 } else { raw };
        }
        if self.clamp {
            raw = float::nearest(float::min(float::max(float::value(raw, bits), 0.0), 1.0), bits);
        }
        raw
    }

    /// The result and its carry, from sources that are cut to the widths of `inputs`.
    #[inline]
    pub fn apply(&self, sources: [Value; MAX_SOURCES], lane: usize, mode: Mode) -> (Value, Value) {
        let [a, b, c, d] = sources;
        let (bits, carry) = self.evaluate([a.bits, b.bits, c.bits, d.bits], lane, mode);
        let any = a.undefined | b.undefined | c.undefined | d.undefined;
        let undefined = if any == 0 { 0 } else { self.undefined_result(sources, any, bits, lane, mode) };
        (Value { bits, undefined }, Value { bits: carry.into(), undefined: (any != 0).into() })
    }

    #[cold]
    fn undefined_result(&self, sources: [Value; MAX_SOURCES], any: u64, result: u64, lane: usize, mode: Mode) -> u64 {
        let spread = match self.spread {
            // Trying each source's undefined bits as all zeros and as all ones shows every bit that they can reach.
            Spread::Bitwise => (0..1 << MAX_SOURCES).fold(0, |reached, corner| {
                let fill = |i: usize| {
                    sources[i].bits & !sources[i].undefined
                        | if corner >> i & 1 != 0 { sources[i].undefined } else { 0 }
                };
                reached | self.evaluate(std::array::from_fn(fill), lane, mode).0 ^ result
            }),
            Spread::Upward if !self.clamp => any | any.wrapping_neg(),
            Spread::Equality if (sources[0].bits ^ sources[1].bits) & !any != 0 => 0,
            _ => u64::MAX,
        };
        spread & mask(self.output.bits())
    }
}
