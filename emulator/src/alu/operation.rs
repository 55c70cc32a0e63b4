//! One operation on a batch of lanes: reading its sources by type, fitting the result, and following undefined bits.

use rdnac_isa::{Instruction, Kind};

use super::meaning::{Args, Eval, Spread, from_float, meaning, outcomes, takes_dwords, to_float};
use crate::float::{self, Mode};
use crate::memory::{mask, sign_extend};
use crate::mnemonic::{Mnemonic, Type};
use crate::wave::registers::Value;

pub(super) const MAX_SOURCES: usize = 4;

#[inline(always)]
fn fill<T, const N: usize>(column: &mut [T; N], value: impl Fn(usize) -> T) {
    for (i, slot) in column.iter_mut().enumerate() {
        *slot = value(i);
    }
}

/// The sources of a batch of lanes.
pub(super) struct Sources<const N: usize> {
    bits: [[u64; N]; MAX_SOURCES],
    undefined: [[u64; N]; MAX_SOURCES],
}

impl<const N: usize> Sources<N> {
    pub const ZERO: Self = Sources { bits: [[0; N]; MAX_SOURCES], undefined: [[0; N]; MAX_SOURCES] };

    #[inline(always)]
    pub fn set(&mut self, source: usize, value: impl Fn(usize) -> Value) {
        for i in 0..N {
            Value { bits: self.bits[source][i], undefined: self.undefined[source][i] } = value(i);
        }
    }

    pub fn of_lane(&self, i: usize) -> [Value; MAX_SOURCES] {
        std::array::from_fn(|source| Value { bits: self.bits[source][i], undefined: self.undefined[source][i] })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Operation {
    /// How many sources there are at most. The others read as 0.
    source_count: usize,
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
            _ if instruction.opcode.name().contains("_rtz_") => (0, Mode::TOWARD_ZERO),
            "div_scale" | "div_fmas" | "dot2" => (0, Mode::KEEP_DENORMALS),
            _ => (0, 0),
        };
        let is_inexact = instruction.opcode.is_transcendental() || stem == "dot2" || stem.starts_with("cube");
        let mode_override = (mode_override.0 | if is_inexact { Mode::TOWARD_ZERO } else { 0 }, mode_override.1);
        let source_count =
            if instruction.opcode.is_salu() { MAX_SOURCES } else { instruction.opcode.info().srcs.len() };
        Some(Operation {
            source_count,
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

    /// For each lane, the result and whether it overflowed its type.
    /// The work goes stage by stage, so that the types are looked at once and not for every lane.
    #[inline]
    fn evaluate<const N: usize>(
        &self,
        raw: &[[u64; N]; MAX_SOURCES],
        lanes: &[usize; N],
        mode: Mode,
    ) -> [(u64, bool); N] {
        let mode = Mode(mode.0 & !self.mode_override.0 | self.mode_override.1);
        let mut read = [[0; N]; 3];
        for ((read, raw), input) in read.iter_mut().zip(raw).zip(self.inputs).take(self.source_count) {
            match input {
                Type::Unsigned(_) => fill(read, |i| raw[i].into()),
                Type::Signed(bits) => fill(read, |i| sign_extend(raw[i], bits).into()),
                Type::Float(32) => fill(read, |i| from_float(mode.read(raw[i], 32))),
                Type::Float(bits) => fill(read, |i| from_float(mode.read(raw[i], bits))),
            }
        }
        let (bits, variant, [a, b, c]) = (self.bits, self.variant, &read);
        let exact = |i: usize| {
            (self.eval)(&Args { a: a[i], b: b[i], c: c[i], d: raw[3][i].into(), bits, lane: lanes[i] as u32, variant })
        };
        let float = |exact: i128, bits| (self.fit_float(to_float(exact), bits, mode), exact >> 64 != 0);
        let mut results = [(0, false); N];
        match self.output {
            Type::Float(32) => fill(&mut results, |i| float(exact(i), 32)),
            Type::Float(bits) => fill(&mut results, |i| float(exact(i), bits)),
            Type::Unsigned(bits) | Type::Signed(bits) => {
                let lowest = if self.output == Type::Signed(bits) { -1 << (bits - 1) } else { 0 };
                let (all, highest) = (mask(bits), lowest + i128::from(mask(bits)));
                fill(&mut results, |i| {
                    let exact = exact(i);
                    let fitted = if self.clamp { exact.max(lowest).min(highest) } else { exact };
                    (fitted as u64 & all, exact < lowest || exact > highest)
                })
            }
        }
        results
    }

    #[inline(always)]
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

    /// Each lane's result and carry, from sources that are cut to the widths of `inputs`.
    #[inline]
    pub fn apply<const N: usize>(&self, sources: &Sources<N>, lanes: &[usize; N], mode: Mode) -> [(Value, Value); N] {
        let evaluated = self.evaluate(&sources.bits, lanes, mode);
        let mut results = [Default::default(); N];
        fill(&mut results, |i| {
            let ((bits, carry), [a, b, c, d]) = (evaluated[i], &sources.undefined);
            let any = a[i] | b[i] | c[i] | d[i];
            let undefined =
                if any == 0 { 0 } else { self.undefined_result(sources.of_lane(i), any, bits, lanes[i], mode) };
            (Value { bits, undefined }, Value { bits: carry.into(), undefined: (any != 0).into() })
        });
        results
    }

    #[cold]
    fn undefined_result(&self, sources: [Value; MAX_SOURCES], any: u64, result: u64, lane: usize, mode: Mode) -> u64 {
        let spread = match self.spread {
            // Trying each source's undefined bits as all zeros and as all ones shows every bit that they can reach.
            Spread::Bitwise => (0..1 << MAX_SOURCES).fold(0, |reached, corner| {
                let filled = |i: usize| {
                    sources[i].bits & !sources[i].undefined
                        | if corner >> i & 1 != 0 { sources[i].undefined } else { 0 }
                };
                reached | self.evaluate(&std::array::from_fn(|i| [filled(i)]), &[lane], mode)[0].0 ^ result
            }),
            Spread::Upward if !self.clamp => any | any.wrapping_neg(),
            Spread::Equality if (sources[0].bits ^ sources[1].bits) & !any != 0 => 0,
            _ => u64::MAX,
        };
        spread & mask(self.output.bits())
    }
}
