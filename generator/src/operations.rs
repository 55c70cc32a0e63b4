//! The operations that expressions are made of, as templates.
//!
//! | Hole | Filled with |
//! |---|---|
//! | `$u` `$i` `$f` `$b` | An expression of that kind, as wide as the result |
//! | `$U` `$I` `$F` `$B` | A scalar expression of that kind |
//! | `$n` `$g` `$N` | Likewise, of an integer or float kind that is chosen once for the template |
//! | `$=` | The previous expression again |
//! | `$t` | An expression of the result's type |
//! | `@u` `@i` `@f` `@b` `@t` | The name of that type. `@l` is the 64-bit integer |
//! | `#d` `#s` `#m` | A constant divisor, shift or mask, without a suffix |
//! | `#e` `#k` | A divisor that fits any integer, and any constant of the result's type |
//! | `#w` `#W` | A shift that suits the result's type, and the largest one |
//! | `#h` | A half, but a third for doubles: lavapipe's `roundEven` takes a tie between those down |
//! | `#r` | A constant offset and width of a bit field |

use crate::types::{I32, Kind, U32};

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
    "@u($n)",
    "@u($n)",
    "@u(abs($g))",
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
    "@i($n)",
    "@i($g)",
    "@i($g * @g(0.25))",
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

/// Of 8, 16 or 64 bits.
const SIZED_INTEGER: &[&str] = &[
    "($t + $t)",
    "($t + #k)",
    "($t - $t)",
    "($t * $t)",
    "($t * $t + $t)",
    "($t * #k)",
    "(@t($n) * @t($n))",
    "(-$t)",
    "(~$t)",
    "($t & $t)",
    "($t & #k)",
    "($t | $t)",
    "($t ^ $t)",
    "($t << #w)",
    "($t >> #w)",
    "(($t << #w) | $t)",
    "(($t << #w) >> #w)",
    "($t << ($u & #Wu))",
    "($t >> ($u & #Wu))",
    "($t / @t(#e))",
    "($t / @t(max($t, @t(1))))",
    "min($t, $t)",
    "max($t, $t)",
    "min(max($t, $t), #k)",
    "@t($b)",
    "@t($n)",
    "@t($n)",
    "@t($n)",
];

const SIZED_UINT: &[&str] = &["($t % @t(#e))", "($t % ($t | @t(1)))", "@t(clamp($g, @g(0), @g(255)))"];

const SIZED_INT: &[&str] = &[
    "abs($t | @t(1))",
    // glslang 16 folds the sign of a 64-bit constant to uninitialized memory.
    "sign($t | @t(hash & 0u))",
    "($t / @t(min($t, @t(-2))))",
    "(@t(max($t, @t(0))) % @t(max($t, @t(1))))",
    "@t(clamp($g, @g(-128), @g(127)))",
];

const WIDE_INTEGER: &[&str] =
    &["@t(abs(@f($g)) * 1099511627776.0)", "($t / (@t($u) + @t(1)))", "(@t($u) * @t($u) + $t)"];

// Each of these and of the next three takes integers of at most 1024 and gives another.
const FLOAT: &[&str] = &[
    "@t($u & 1023u)",
    "@t(($u >> #s) & 255u)",
    "@t($i >> 21)",
    "@t($n & @n(127))",
    "@t($b)",
    "@t($g)",
    "(-$t)",
    "abs($t)",
    "sign($t)",
    "step($t, $t)",
    "min($t, $t)",
    "max($t, -$t)",
    "max(min($t, $t), $t)",
    "clamp($t, @t(0), @t(1))",
    "clamp($t + $t, @t(-1024), @t(1024))",
    "(abs($t) - abs($t))",
    "floor(($t + $t) * @t(0.5))",
    "ceil(($t - $t) * @t(0.25))",
    "roundEven($t * @t(#h))",
];

/// Too large on the way for a half float.
const PRODUCTS: &[&str] = &[
    "clamp($t * $t, -1000.0, 1000.0)",
    "trunc($t * $t * 0.0009765625)",
    "(fract(fma($t, $t, $t) * 0.0078125) * 128.0)",
    "(fract(($t * $t - $t) * 0.015625) * 64.0)",
    "(fract((@t($g) * @t($g) + $t) * 0.015625) * 64.0)",
    "roundEven($t * (abs($t) + 1.0) / (abs($=) + 1.0))",
    "roundEven(sqrt($t * $=))",
];

const HALF: &[&str] = &[
    "(clamp($t, @t(-32), @t(32)) * clamp($t, @t(-32), @t(32)))",
    "fma(clamp($t, @t(-30), @t(30)), clamp($t, @t(-30), @t(30)), trunc($t * @t(0.0625)))",
    "(fract($t * @t(0.015625)) * @t(64))",
    "roundEven(clamp($t, @t(-15), @t(15)) * clamp($t, @t(1), @t(9)) / clamp($=, @t(1), @t(9)))",
];

const DOUBLE: &[&str] = &[
    "(fract(($t * $t * $t * $t + $t) * 0.0009765625) * 1024.0)",
    "floor(@t(@l($i) << 20) * 2.2737367544323206e-13lf)",
];

const SCALAR_BOOL: &[&str] = &[
    "($u < $u)",
    "($u >= $u)",
    "($i < $i)",
    "($i > 0)",
    "($i <= $i)",
    "($n < $n)",
    "($n >= $n)",
    "(@n($n & @n(3)) == @n($n & @n(3)))",
    "($g < $g)",
    "($f < $f)",
    "($g >= $g)",
    "($g != $g)",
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
    "lessThanEqual($g, $g)",
    "greaterThan($n, $n)",
    "equal($u & 1u, $u & 1u)",
    "notEqual($b, $b)",
    "not($b)",
    "@b($u & 5u)",
];

/// The tables of operations that give a scalar or a vector of a kind.
pub fn componentwise(kind: Kind, width: usize) -> &'static [&'static [&'static str]] {
    match (kind, width) {
        (U32, _) => &[ANY, INTEGER, UINT],
        (I32, _) => &[ANY, INTEGER, INT],
        (Kind::Uint(64), _) => &[ANY, SIZED_INTEGER, SIZED_UINT, WIDE_INTEGER],
        (Kind::Int(64), _) => &[ANY, SIZED_INTEGER, SIZED_INT, WIDE_INTEGER],
        (Kind::Uint(_), _) => &[ANY, SIZED_INTEGER, SIZED_UINT],
        (Kind::Int(_), _) => &[ANY, SIZED_INTEGER, SIZED_INT],
        (Kind::Float(16), _) => &[ANY, FLOAT, HALF],
        (Kind::Float(32), _) => &[ANY, FLOAT, PRODUCTS],
        (Kind::Float(_), _) => &[ANY, FLOAT, PRODUCTS, DOUBLE],
        (Kind::Bool, 1) => &[ANY, SCALAR_BOOL],
        (Kind::Bool, _) => &[ANY, VECTOR_BOOL],
    }
}

/// Operations that turn vectors into a scalar of a kind.
pub fn reductions(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Uint(16) => &["$t[$U & 1u]", "pack16(u8vec2($N, $N))", "unpack16($U)[$U & 1u]"],
        Kind::Uint(8) => &["$t.y", "unpack8($U)[$U & 3u]"],
        Kind::Uint(64) => &["$t[$U & 1u]", "pack64(uvec2($U, $U))", "pack64(u16vec4($N, $N, $N, $N))"],
        Kind::Uint(_) | Kind::Int(_) => &["$t[$U & 1u]", "$t.y"],
        Kind::Float(16) => &["dot(clamp($t, @t(-16), @t(16)), clamp($t, @t(-16), @t(16)))", "$t[$U & 1u]"],
        Kind::Float(_) => &["floor(dot($t, $t) * 0.000244140625)", "clamp(dot($t, $t), -512.0, 512.0)"],
        Kind::Bool => &["any($b)", "all($b)", "(($u & 1u) == ($u & 1u))", "($f != $f)"],
    }
}
