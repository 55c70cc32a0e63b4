//! The operations that expressions are made of, as templates.
//!
//! | Hole | Filled with |
//! |---|---|
//! | `$u` `$i` `$f` `$b` | An expression of that kind, as wide as the result |
//! | `$U` `$I` `$F` `$B` | A scalar expression of that kind |
//! | `$t` | An expression of the result's type |
//! | `@u` `@i` `@f` `@b` `@t` | The name of that type |
//! | `#d` `#s` `#m` | A constant divisor, shift or mask, without a suffix |
//! | `#r` | A constant offset and width of a bit field |

use crate::types::Kind;

const ANY: &[&str] = &["($B ? $t : $t)", "mix($t, $t, $b)"];

const INTEGER: &[&str] = &[
    "($t + $t)",
    "($t + $t + $t)",
    "($t - $t)",
    "($t * $t)",
    "($t * $t + $t)",
    "($t * @t(#d))",
    "(($t & @t(0xffffff)) * ($t & @t(#m)))",
    "(-$t)",
    "(~$t)",
    "($t & $t)",
    "($t & ~$t)",
    "($t | $t)",
    "($t ^ $t)",
    "($t & @t(#m))",
    "(($t & $t) | $t)",
    "($t << #s)",
    "($t >> #s)",
    "(($t << #s) + $t)",
    "(($t << #s) | $t)",
    "(($t << #s) >> #s)",
    "(($t >> #s) & @t(#m))",
    "($t << ($u & 31u))",
    "($t >> ($u & 31u))",
    "($t / @t(#d))",
    "min($t, $t)",
    "max($t, $t)",
    "min(max($t, $t), $t)",
    "bitfieldExtract($t, #r)",
    "bitfieldExtract($t, $I & 15, int($U % 18u))",
    "bitfieldExtract($t, 0, int($U % 33u))",
    "bitfieldInsert($t, $t, #r)",
    "bitfieldInsert($t, $t, $I & 15, int($U % 18u))",
    "bitfieldReverse($t)",
    "@t($b)",
];

const UINT: &[&str] = &[
    "@u($i)",
    "@u($i)",
    "@u(abs($f))",
    "($u % #du)",
    "($u / max($u, 1u))",
    "($u / (($u & #mu) + 1u))",
    "($u % ($u | 1u))",
    "clamp($u, #su, 31u + #du)",
];

// Vulkan leaves the remainder of negative operands undefined, and a divisor of -1 could overflow.
const INT: &[&str] = &[
    "@i($u)",
    "@i($u)",
    "@i($f)",
    "@i($f * 0.25)",
    "abs($i | 1)",
    "sign($i)",
    "($i / max($i, 1))",
    "($i / min($i, -2))",
    "($i / -(#s + 2))",
    "(($i & 0x7fffffff) % #d)",
    "(($i & 0x7fffffff) % max($i, 1))",
    "clamp($i, -#d, #d)",
    "findMSB($u)",
    "findMSB($i)",
    "findLSB($u)",
    "bitCount($u)",
];

// Each takes integers of at most 1024 and gives another.
const FLOAT: &[&str] = &[
    "@f($u & 1023u)",
    "@f(($u >> #s) & 255u)",
    "@f($i >> 21)",
    "@f($b)",
    "(-$f)",
    "abs($f)",
    "sign($f)",
    "step($f, $f)",
    "min($f, $f)",
    "max($f, -$f)",
    "max(min($f, $f), $f)",
    "clamp($f, 0.0, 1.0)",
    "clamp($f + $f, -1024.0, 1024.0)",
    "clamp($f * $f, -1000.0, 1000.0)",
    "(abs($f) - abs($f))",
    "floor(($f + $f) * 0.5)",
    "ceil(($f - $f) * 0.25)",
    "roundEven($f * 0.5)",
    "trunc($f * $f * 0.0009765625)",
    "(fract(fma($f, $f, $f) * 0.0078125) * 128.0)",
    "(fract(($f * $f - $f) * 0.015625) * 64.0)",
];

const SCALAR_BOOL: &[&str] = &[
    "($u < $u)",
    "($u >= $u)",
    "($i < $i)",
    "($i > 0)",
    "($i <= $i)",
    "($f < $f)",
    "($f >= $f)",
    "($f != $f)",
    "(($u & 3u) == ($u & 3u))",
    "(($u & #mu) != 0u)",
    "(($u & (1u << #s)) == 0u)",
    "($u % 3u == 0u)",
    "(!$b)",
    "($b && $b)",
    "($b || $b)",
    "($b ^^ $b)",
    "($b == $b)",
];

const VECTOR_BOOL: &[&str] = &[
    "lessThan($u, $u)",
    "greaterThanEqual($i, $i)",
    "lessThanEqual($f, $f)",
    "equal($u & 1u, $u & 1u)",
    "notEqual($b, $b)",
    "not($b)",
    "@b($u & 5u)",
];

/// The tables of operations that give a scalar or a vector of a kind.
pub fn componentwise(kind: Kind, width: usize) -> &'static [&'static [&'static str]] {
    match (kind, width) {
        (Kind::Uint, _) => &[ANY, INTEGER, UINT],
        (Kind::Int, _) => &[ANY, INTEGER, INT],
        (Kind::Float, _) => &[ANY, FLOAT],
        (Kind::Bool, 1) => &[ANY, SCALAR_BOOL],
        (Kind::Bool, _) => &[ANY, VECTOR_BOOL],
    }
}

/// Operations that turn vectors into a scalar of a kind.
pub fn reductions(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Uint | Kind::Int => &["$t[$U & 1u]", "$t.y"],
        Kind::Float => &["floor(dot($f, $f) * 0.000244140625)", "clamp(dot($f, $f), -512.0, 512.0)"],
        Kind::Bool => &["any($b)", "all($b)", "(($u & 1u) == ($u & 1u))", "($f != $f)"],
    }
}
