//! What each ALU operation computes, by the stem of its mnemonic.
//!
//! Integers arrive extended by their type and are computed exactly, so one `add` also yields the carry, the overflow
//! and the saturated sum of every width. Floats arrive as `f64` and are rounded afterwards.

use crate::float::{self, cos_turns, frexp, fused, ldexp, max, maximum, min, minimum, sin_turns};
use crate::memory::{mask, sign_extend};
use crate::mnemonic::{Mnemonic, Type};

/// The sources of one lane. A float is held as the bits of an `f64`.
pub(super) struct Args {
    pub a: i128,
    pub b: i128,
    pub c: i128,
    pub d: i128,
    /// The width of the first source.
    pub bits: u32,
    pub lane: u32,
    /// The outcomes that make a comparison true, or which factors of a dot product are signed.
    pub variant: u8,
}

pub(super) type Eval = fn(&Args) -> i128;

/// How undefined bits of the sources spread to the result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spread {
    /// Each result bit depends on at most one bit of each source.
    Bitwise,
    /// Each result bit depends on the source bits at or below it.
    Upward,
    /// A test for equality, which one defined difference decides.
    Equality,
    Everywhere,
}

#[inline]
pub(super) fn from_float(value: f64) -> i128 {
    value.to_bits().into()
}

#[inline]
pub(super) fn to_float(bits: i128) -> f64 {
    f64::from_bits(bits as u64)
}

/// An [`Eval`] from an expression over the integer sources, which the first name gives the whole [`Args`].
macro_rules! int {
    (|$x:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        |args: &Args| {
            let ($x, $a, $b, $c) = (args, args.a, args.b, args.c);
            ($body) as i128
        }
    };
}

/// The same for float sources and a float result.
macro_rules! float {
    (|$x:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        |args: &Args| {
            let ($x, $a, $b, $c) = (args, to_float(args.a), to_float(args.b), to_float(args.c));
            from_float($body)
        }
    };
}

impl Args {
    /// A shift count or bit position.
    fn wrap(&self, count: i128) -> u32 {
        count as u32 & (self.bits - 1)
    }
}

/// The bits of [`Args::variant`] for a comparison: 1 less, 2 equal, 4 greater, 8 unordered.
pub(super) fn outcomes(stem: &str) -> Option<u8> {
    let relation = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpx_"))?;
    let ordered =
        |name| ["", "lt", "eq", "le", "gt", "lg", "ge", "o"].iter().position(|&own| own == name).map(|bits| bits as u8);
    match relation {
        "ne" => ordered("lg"),
        "u" => Some(8),
        _ => ordered(relation).or_else(|| Some(ordered(relation.strip_prefix('n')?)? ^ 15)),
    }
}

/// Whether the types in the mnemonic describe parts of the sources, which the meaning takes as whole dwords.
pub(super) fn takes_dwords(stem: &str) -> bool {
    stem.starts_with("pack_")
        || stem.starts_with("dot")
        || matches!(stem, "sad" | "sad_hi" | "msad" | "lerp" | "sat_pk")
}

pub(super) fn meaning(name: &Mnemonic, is_scalar: bool) -> Option<(Eval, Spread)> {
    let stem = name.stem.as_str();
    let everywhere = |eval| (eval, Spread::Everywhere);
    if let Some(outcomes) = outcomes(stem) {
        let compare: Eval = match name.input {
            Type::Float(_) => |x| {
                let outcome = to_float(x.a).partial_cmp(&to_float(x.b)).map_or(3, |order| order as i8 + 1);
                (x.variant >> outcome & 1).into()
            },
            _ => |x| (x.variant >> (x.a.cmp(&x.b) as i8 + 1) & 1).into(),
        };
        let is_equality = matches!(outcomes, 2 | 5) && !matches!(name.input, Type::Float(_));
        return Some((compare, if is_equality { Spread::Equality } else { Spread::Everywhere }));
    }
    match (name.output, name.input) {
        _ if stem.starts_with("cvt_ubyte") => byte_conversion(stem).map(|eval| (eval, Spread::Bitwise)),
        _ if stem.starts_with("dot") || stem.contains("sad") => reduction(stem, name).map(everywhere),
        (_, Type::Float(_)) | (Type::Float(_), _) => conversion(stem, name).or(float_arithmetic(stem)).map(everywhere),
        _ => (bitwise(stem, is_scalar).map(|eval| (eval, Spread::Bitwise)))
            .or(carrying(stem).map(|eval| (eval, Spread::Upward)))
            .or(other_integer(stem).map(everywhere)),
    }
}

fn extract(value: i128, position: u32, width: u32, is_signed: bool) -> i128 {
    let (field, unused) = (value >> position, 128 - width.min(64));
    match width {
        0 => 0,
        _ if is_signed => field << unused >> unused,
        _ => field & i128::from(mask(width.min(64))),
    }
}

/// Builds a number from `count` fields of `width` bits.
fn assemble(count: u32, width: u32, field: impl Fn(u32) -> i128) -> i128 {
    (0..count).map(|i| extract(field(i), 0, width, false) << (i * width)).sum()
}

fn byte(value: i128, i: u32) -> i128 {
    value >> (8 * i) & 255
}

fn permuted_byte(bytes: i128, selector: u32) -> i128 {
    match selector {
        0..8 => byte(bytes, selector),
        8..12 => extract(bytes, 16 * (selector - 8) + 15, 1, true),
        12 => 0,
        _ => 255,
    }
}

fn bitwise(stem: &str, is_scalar: bool) -> Option<Eval> {
    Some(match stem {
        "mov" | "movk" | "sext" | "swap" | "cvt" => |x| x.a,
        "permlane16" | "permlanex16" | "permlane16_var" | "permlanex16_var" | "permlane64" => |x| x.a,
        "cndmask" => int!(|_, a, b, c| if c != 0 { b } else { a }),
        "cselect" => int!(|_, a, b, c| if c != 0 { a } else { b }),
        "cmov" | "cmovk" => int!(|x, a, _, old| if x.d != 0 { a } else { old }),
        "not" => |x| !x.a,
        "and" => |x| x.a & x.b,
        "or" => |x| x.a | x.b,
        "xor" => |x| x.a ^ x.b,
        "nand" => |x| !(x.a & x.b),
        "nor" => |x| !(x.a | x.b),
        "xnor" => |x| !(x.a ^ x.b),
        "and_not0" => |x| !x.a & x.b,
        "and_not1" => |x| x.a & !x.b,
        "or_not0" => |x| !x.a | x.b,
        "or_not1" => |x| x.a | !x.b,
        "or3" => |x| x.a | x.b | x.c,
        "xor3" => |x| x.a ^ x.b ^ x.c,
        "and_or" => |x| x.a & x.b | x.c,
        "bfi" => |x| x.a & x.b | !x.a & x.c,
        "lshl" => |x| x.a << x.wrap(x.b),
        "lshr" | "ashr" => |x| x.a >> x.wrap(x.b),
        "lshlrev" => |x| x.b << x.wrap(x.a),
        "lshrrev" | "ashrrev" => |x| x.b >> x.wrap(x.a),
        "lshl_or" => |x| x.a << x.wrap(x.b) | x.c,
        "alignbit" => |x| (x.a << 32 | x.b) >> (x.c & 31),
        "alignbyte" => |x| (x.a << 32 | x.b) >> (8 * (x.c & 3)),
        "bfe" if is_scalar => |x| extract(x.a, x.wrap(x.b), (x.b >> 16) as u32 & 127, x.variant != 0),
        "bfe" => |x| extract(x.a, x.wrap(x.b), x.wrap(x.c), x.variant != 0),
        "brev" | "bfrev" => int!(|x, a, _, _| (a as u64).reverse_bits() >> (64 - x.bits)),
        "bitset0" => |x| x.c & !(1 << x.wrap(x.a)),
        "bitset1" => |x| x.c | 1 << x.wrap(x.a),
        "bitcmp0" => |x| !x.a >> x.wrap(x.b) & 1,
        "bitcmp1" => |x| x.a >> x.wrap(x.b) & 1,
        "bitreplicate" => |x| assemble(64, 1, |i| x.a >> (i / 2)),
        "quadmask" => |x| assemble(16, 1, |i| (x.a >> (4 * i) & 15 != 0).into()),
        "wqm" => |x| assemble(16, 4, |i| -i128::from(x.a >> (4 * i) & 15 != 0)),
        "perm" => |x| assemble(4, 8, |i| permuted_byte(x.a << 32 | x.b, byte(x.c, i) as u32)),
        "pack_ll" => |x| x.a & 0xffff | x.b << 16,
        "pack_lh" => |x| x.a & 0xffff | x.b & !0xffff,
        "pack_hl" => |x| x.a >> 16 | x.b << 16,
        "pack_hh" => |x| x.a >> 16 | x.b & !0xffff,
        _ => return None,
    })
}

fn carrying(stem: &str) -> Option<Eval> {
    Some(match stem {
        "add" | "addk" | "add_ci" | "add3" => |x| x.a + x.b + x.c,
        "sub" | "sub_ci" => |x| x.a - x.b - x.c,
        "subrev" | "subrev_ci" => |x| x.b - x.a - x.c,
        "mul" | "mul_lo" => |x| x.a.wrapping_mul(x.b),
        "mulk" => |x| x.a * x.c,
        "mad" => |x| x.a * x.b + x.c,
        "xad" => |x| (x.a ^ x.b) + x.c,
        "lshl_add" => |x| (x.a << x.wrap(x.b)) + x.c,
        "add_lshl" => |x| (x.a + x.b) << x.wrap(x.c),
        "lshl1_add" => |x| (x.a << 1) + x.b,
        "lshl2_add" => |x| (x.a << 2) + x.b,
        "lshl3_add" => |x| (x.a << 3) + x.b,
        "lshl4_add" => |x| (x.a << 4) + x.b,
        _ => return None,
    })
}

/// The zeros above the highest set bit of `bits`, or -1 if none is set.
fn leading_zeros(value: i128, bits: u32) -> i128 {
    if value == 0 { -1 } else { (value.leading_zeros() - (128 - bits)).into() }
}

fn other_integer(stem: &str) -> Option<Eval> {
    Some(match stem {
        "mul_hi" => |x| (x.a * x.b) >> 32,
        "abs" => |x| x.a.abs(),
        "absdiff" => int!(|_, a, b, _| ((a - b) as i32).unsigned_abs()),
        "min" => |x| x.a.min(x.b),
        "max" => |x| x.a.max(x.b),
        "min3" => |x| x.a.min(x.b).min(x.c),
        "max3" => |x| x.a.max(x.b).max(x.c),
        "minmax" => |x| x.a.min(x.b).max(x.c),
        "maxmin" => |x| x.a.max(x.b).min(x.c),
        "med3" => |x| x.c.clamp(x.a.min(x.b), x.a.max(x.b)),
        "bfm" => |x| ((1 << x.wrap(x.a)) - 1) << x.wrap(x.b),
        "bcnt0" => int!(|x, a, _, _| x.bits - a.count_ones()),
        "bcnt1" | "bcnt" => |x| i128::from(x.a.count_ones()) + x.b,
        "mbcnt_lo" => |x| i128::from((x.a as u64 & mask(x.lane)).count_ones()) + x.b,
        "mbcnt_hi" => |x| i128::from((x.a as u64 & mask(x.lane) >> 32).count_ones()) + x.b,
        "ctz" => |x| if x.a == 0 { -1 } else { x.a.trailing_zeros().into() },
        "clz" => |x| leading_zeros(x.a, x.bits),
        "cls" => |x| leading_zeros(if x.a < 0 { !x.a } else { x.a }, x.bits),
        "cvt_pk" => |x| x.a,
        "sat_pk" => |x| assemble(2, 8, |i| extract(x.a, 16 * i, 16, true).clamp(0, 255)),
        "lerp" => |x| assemble(4, 8, |i| (byte(x.a, i) + byte(x.b, i) + (byte(x.c, i) & 1)) >> 1),
        _ => return None,
    })
}

fn differences(x: &Args, width: u32, skip_zero: bool) -> i128 {
    let pairs = (0..32 / width).map(|i| [x.a, x.b].map(|source| extract(source, i * width, width, false)));
    pairs.filter(|&[_, reference]| reference != 0 || !skip_zero).map(|[a, b]| (a - b).abs()).sum()
}

fn integer_dot(x: &Args, width: u32) -> i128 {
    let factor = |source, signed_bit: u8, i| extract(source, i * width, width, x.variant & signed_bit != 0);
    x.c + (0..32 / width).map(|i| factor(x.a, 1, i) * factor(x.b, 2, i)).sum::<i128>()
}

fn float_dot(x: &Args, element: fn(u64) -> f64) -> i128 {
    let product = |shift: u32| element((x.a >> shift) as u64 & 0xffff) * element((x.b >> shift) as u64 & 0xffff);
    from_float(to_float(x.c) + product(0) + product(16))
}

/// Sums over the parts of two dwords.
fn reduction(stem: &str, name: &Mnemonic) -> Option<Eval> {
    Some(match (stem, name.input.bits()) {
        ("sad", 8) => |x| x.c + differences(x, 8, false),
        ("sad", 16) => |x| x.c + differences(x, 16, false),
        ("sad", 32) => |x| x.c + differences(x, 32, false),
        ("sad_hi", _) => |x| x.c + (differences(x, 8, false) << 16),
        ("msad", _) => |x| x.c + differences(x, 8, true),
        ("dot4" | "dot4_iu8", _) => |x| integer_dot(x, 8),
        ("dot8" | "dot8_iu4", _) => |x| integer_dot(x, 4),
        ("dot2", _) => |x| float_dot(x, |bits| float::value(bits, 16)),
        ("dot2_bf16", _) => |x| float_dot(x, |bits| float::value(bits << 16, 32)),
        _ => return None,
    })
}

fn byte_conversion(stem: &str) -> Option<Eval> {
    Some(match stem {
        "cvt_ubyte0" => |x| from_float(byte(x.a, 0) as f64),
        "cvt_ubyte1" => |x| from_float(byte(x.a, 1) as f64),
        "cvt_ubyte2" => |x| from_float(byte(x.a, 2) as f64),
        "cvt_ubyte3" => |x| from_float(byte(x.a, 3) as f64),
        _ => return None,
    })
}

/// The bit of `v_cmp_class` for a float's bits.
fn class(raw: u64, bits: u32) -> u32 {
    let value = float::value(raw, bits);
    let magnitude = match value {
        _ if value.is_nan() => return (raw >> (float::fraction_bits(bits) - 1)) as u32 & 1,
        0.0 => 0,
        _ if float::flush(raw, bits) != raw => 1,
        _ if value.is_finite() => 2,
        _ => 3,
    };
    if sign_extend(raw, bits) < 0 { 5 - magnitude } else { 6 + magnitude }
}

/// Operations between floats and integers, or floats of two widths.
fn conversion(stem: &str, name: &Mnemonic) -> Option<Eval> {
    use Type::*;
    Some(match (stem, name.output, name.input) {
        ("cvt" | "cvt_hi" | "cvt_pk_rtz" | "pack", Float(_), Float(_)) => |x| x.a,
        ("cvt", Float(_), _) => |x| from_float(x.a as i64 as f64),
        ("cvt" | "cvt_pk", Signed(_) | Unsigned(16 | 32), _) => int!(|_, a, _, _| to_float(a) as i64),
        ("cvt_floor", ..) => int!(|_, a, _, _| to_float(a).floor() as i64),
        ("cvt_nearest", ..) => int!(|_, a, _, _| (to_float(a) as f32 + 0.5).floor() as i64),
        ("cvt_off", ..) => |x| from_float(x.a as f64 / 16.0),
        ("cvt_norm" | "cvt_pk_norm", Signed(_), _) => {
            int!(|_, a, _, _| (to_float(a).clamp(-1.0, 1.0) * 32767.0).round_ties_even())
        }
        ("cvt_norm" | "cvt_pk_norm", ..) => {
            int!(|_, a, _, _| (to_float(a).clamp(0.0, 1.0) * 65535.0).round_ties_even())
        }
        ("frexp_exp", ..) => |x| frexp(to_float(x.a)).1.into(),
        ("ldexp", ..) => |x| from_float(ldexp(to_float(x.a), x.b as i64)),
        ("cmp_class" | "cmpx_class", ..) => |x| x.b >> class(x.a as u64, x.bits) & 1,
        _ => return None,
    })
}

/// The face that a direction points at, the two coordinates on it, and twice the major axis.
pub(crate) fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

fn fract(value: f64, bits: u32) -> f64 {
    let below_one = float::value(float::nearest(1.0, bits) - 1, bits);
    minimum(value - value.floor(), below_one)
}

fn median(a: f64, b: f64, c: f64) -> f64 {
    match max(max(a, b), c) {
        _ if a.is_nan() || b.is_nan() || c.is_nan() => min(min(a, b), c),
        largest if largest == a => max(b, c),
        largest if largest == b => max(a, c),
        _ => max(a, b),
    }
}

/// The power of two by which a division keeps its steps in range.
fn division_scale(bits: u32) -> i64 {
    if bits == 64 { 128 } else { 64 }
}

/// Scales the numerator or denominator `a`. Bit 64 of the result says that the quotient is then off by the scale.
fn div_scale(x: &Args) -> i128 {
    let [own, denominator, numerator] = [x.a, x.b, x.c].map(to_float);
    let (scale, smallest) = (division_scale(x.bits), float::value(1 << float::fraction_bits(x.bits), x.bits));
    let (huge_ratio, tiny_numerator) = if x.bits == 64 { (768, 2f64.powi(-969)) } else { (96, 2f64.powi(-103)) };
    let only = |which: f64, scale| if own == which { scale } else { 0 };
    let (tiny_reciprocal, tiny_quotient) =
        ((1.0 / denominator).abs() < smallest, (numerator / denominator).abs() < smallest);
    let (exponent, is_off) = match () {
        _ if numerator == 0.0 || denominator == 0.0 => return from_float(f64::NAN),
        _ if frexp(numerator).1 - frexp(denominator).1 >= huge_ratio => (only(denominator, scale), true),
        _ if denominator.abs() < smallest => (scale, false),
        _ if tiny_reciprocal && tiny_quotient => (only(denominator, -scale), true),
        _ if tiny_reciprocal => (-scale, false),
        _ if tiny_quotient => (only(numerator, scale), true),
        _ if numerator.abs() < tiny_numerator => (scale, false),
        _ => (0, false),
    };
    from_float(ldexp(own, exponent)) | i128::from(is_off) << 64
}

/// The last step of a division, which undoes `div_scale`: a quotient was scaled toward 1.
fn div_fmas(x: &Args, a: f64, b: f64, quotient: f64) -> f64 {
    let scale = if quotient.abs() >= 1.0 { division_scale(x.bits) } else { -division_scale(x.bits) };
    ldexp(fused(a, b, quotient, x.bits), if x.d != 0 { scale } else { 0 })
}

fn div_fixup(quotient: f64, denominator: f64, numerator: f64, bits: u32) -> f64 {
    let exact = numerator / denominator;
    let rounded = float::value(float::nearest(exact, bits), bits);
    if rounded == 0.0 || !rounded.is_finite() { exact } else { quotient.copysign(exact) }
}

fn float_arithmetic(stem: &str) -> Option<Eval> {
    Some(match stem {
        "add" => float!(|x, a, b, _| fused(a, 1.0, b, x.bits)),
        "sub" => float!(|x, a, b, _| fused(a, 1.0, -b, x.bits)),
        "subrev" => float!(|x, a, b, _| fused(b, 1.0, -a, x.bits)),
        "mul" => float!(|_, a, b, _| a * b),
        "fma" | "fmac" | "fmaak" | "fmamk" | "fma_mix" => float!(|x, a, b, c| fused(a, b, c, x.bits)),
        "fma_mixlo" | "fma_mixhi" => float!(|_, a, b, c| (fused(a, b, c, 32) as f32).into()),
        "mul_dx9_zero" => float!(|_, a, b, _| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
        "fma_dx9_zero" => float!(|_, a, b, c| if a == 0.0 || b == 0.0 { c } else { fused(a, b, c, 32) }),
        "min" => float!(|_, a, b, _| min(a, b)),
        "max" => float!(|_, a, b, _| max(a, b)),
        "min3" => float!(|_, a, b, c| min(min(a, b), c)),
        "max3" => float!(|_, a, b, c| max(max(a, b), c)),
        "minmax" => float!(|_, a, b, c| max(min(a, b), c)),
        "maxmin" => float!(|_, a, b, c| min(max(a, b), c)),
        "med3" => float!(|_, a, b, c| median(a, b, c)),
        "minimum" => float!(|_, a, b, _| minimum(a, b)),
        "maximum" => float!(|_, a, b, _| maximum(a, b)),
        "minimum3" => float!(|_, a, b, c| minimum(minimum(a, b), c)),
        "maximum3" => float!(|_, a, b, c| maximum(maximum(a, b), c)),
        "minimummaximum" => float!(|_, a, b, c| maximum(minimum(a, b), c)),
        "maximumminimum" => float!(|_, a, b, c| minimum(maximum(a, b), c)),
        "floor" => float!(|_, a, _, _| a.floor()),
        "ceil" => float!(|_, a, _, _| a.ceil()),
        "trunc" => float!(|_, a, _, _| a.trunc()),
        "rndne" => float!(|_, a, _, _| a.round_ties_even()),
        "fract" => float!(|x, a, _, _| fract(a, x.bits)),
        "frexp_mant" => float!(|_, a, _, _| frexp(a).0),
        "rcp" | "rcp_iflag" => float!(|_, a, _, _| a.recip()),
        "rsq" => float!(|_, a, _, _| a.sqrt().recip()),
        "sqrt" => float!(|_, a, _, _| a.sqrt()),
        "exp" => float!(|_, a, _, _| a.exp2()),
        "log" => float!(|_, a, _, _| a.log2()),
        "sin" => float!(|_, a, _, _| sin_turns(a)),
        "cos" => float!(|_, a, _, _| cos_turns(a)),
        "cubeid" => float!(|_, a, b, c| cube(a, b, c)[0]),
        "cubesc" => float!(|_, a, b, c| cube(a, b, c)[1]),
        "cubetc" => float!(|_, a, b, c| cube(a, b, c)[2]),
        "cubema" => float!(|_, a, b, c| cube(a, b, c)[3]),
        "div_scale" => div_scale,
        "div_fmas" => float!(|x, a, b, c| div_fmas(x, a, b, c)),
        "div_fixup" => float!(|x, a, b, c| div_fixup(a, b, c, x.bits)),
        _ => return None,
    })
}
