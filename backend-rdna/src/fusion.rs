//! The places where the backend makes one instruction of two. Like rules, they have names, are counted, and can be
//! switched off.

use rdnac_isa::Opcode::{self, *};
use rdnac_nir::Op;

pub struct Fusion {
    pub name: &'static str,
    pub meaning: &'static str,
    pub(crate) pattern: Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pattern {
    /// `outer(inner(a, b), c)` is `opcode a, b, c`.
    Nested {
        outer: Op,
        inner: Op,
        opcode: Opcode,
    },
    SourceModifiers,
    Clamp,
    Scale,
    Dpp,
    Mix,
    HighResult,
    FloorToInteger,
    ByteToFloat,
    MultiplyAdd24,
    AddCarry,
    ScalarShiftAdd,
    NotOperand,
    BitTest,
    CompareToExec,
    Vopd,
}

const fn nested(name: &'static str, meaning: &'static str, outer: Op, inner: Op, opcode: Opcode) -> Fusion {
    Fusion { name, meaning, pattern: Pattern::Nested { outer, inner, opcode } }
}

const fn other(name: &'static str, meaning: &'static str, pattern: Pattern) -> Fusion {
    Fusion { name, meaning, pattern }
}

#[rustfmt::skip]
pub const FUSIONS: &[Fusion] = &[
    nested("isel_lshl_add", "(a << b) + c", Op::Iadd, Op::Ishl, v_lshl_add_u32),
    nested("isel_add3", "a + b + c", Op::Iadd, Op::Iadd, v_add3_u32),
    nested("isel_xor_add", "(a ^ b) + c", Op::Iadd, Op::Ixor, v_xad_u32),
    nested("isel_add_lshl", "(a + b) << c", Op::Ishl, Op::Iadd, v_add_lshl_u32),
    nested("isel_lshl_or", "(a << b) | c", Op::Ior, Op::Ishl, v_lshl_or_b32),
    nested("isel_and_or", "(a & b) | c", Op::Ior, Op::Iand, v_and_or_b32),
    nested("isel_or3", "a | b | c", Op::Ior, Op::Ior, v_or3_b32),
    nested("isel_xor3", "a ^ b ^ c", Op::Ixor, Op::Ixor, v_xor3_b32),
    nested("isel_fmin3", "fmin(fmin(a, b), c)", Op::Fmin, Op::Fmin, v_min3_num_f32),
    nested("isel_fmax3", "fmax(fmax(a, b), c)", Op::Fmax, Op::Fmax, v_max3_num_f32),
    nested("isel_fmaxmin", "fmin(fmax(a, b), c)", Op::Fmin, Op::Fmax, v_maxmin_num_f32),
    nested("isel_fminmax", "fmax(fmin(a, b), c)", Op::Fmax, Op::Fmin, v_minmax_num_f32),
    nested("isel_imin3", "imin(imin(a, b), c)", Op::Imin, Op::Imin, v_min3_i32),
    nested("isel_imax3", "imax(imax(a, b), c)", Op::Imax, Op::Imax, v_max3_i32),
    nested("isel_imaxmin", "imin(imax(a, b), c)", Op::Imin, Op::Imax, v_maxmin_i32),
    nested("isel_iminmax", "imax(imin(a, b), c)", Op::Imax, Op::Imin, v_minmax_i32),
    nested("isel_umin3", "umin(umin(a, b), c)", Op::Umin, Op::Umin, v_min3_u32),
    nested("isel_umax3", "umax(umax(a, b), c)", Op::Umax, Op::Umax, v_max3_u32),
    nested("isel_umaxmin", "umin(umax(a, b), c)", Op::Umin, Op::Umax, v_maxmin_u32),
    nested("isel_uminmax", "umax(umin(a, b), c)", Op::Umax, Op::Umin, v_minmax_u32),
    other("isel_neg_abs", "fneg and fabs as source modifiers", Pattern::SourceModifiers),
    other("isel_clamp", "fsat as a result modifier", Pattern::Clamp),
    other("isel_omod", "a product by 2, 4 or 0.5 as a result modifier", Pattern::Scale),
    other("isel_dpp", "a move between lanes as a source modifier", Pattern::Dpp),
    other("isel_fma_mix", "conversions from and to half floats, around a sum or a product", Pattern::Mix),
    other("isel_high_result", "a half float computed straight into the high half of a word", Pattern::HighResult),
    other("isel_floor_to_int", "f2i(ffloor(a))", Pattern::FloorToInteger),
    other("isel_byte_to_float", "a conversion straight from one byte of a word", Pattern::ByteToFloat),
    other("isel_mad24", "a * b + c, for 24-bit a and b", Pattern::MultiplyAdd24),
    other("isel_add_carry", "a + b2i(c) as a carry", Pattern::AddCarry),
    other("isel_scalar_lshl_add", "(a << 1 to 4) + b, on the scalar unit", Pattern::ScalarShiftAdd),
    other("isel_not_operand", "a & ~b and a | ~b, on the scalar unit", Pattern::NotOperand),
    other("isel_bit_test", "a test of one bit, on the scalar unit", Pattern::BitTest),
    other("isel_cmpx", "a comparison straight into EXEC", Pattern::CompareToExec),
    other("isel_vopd", "two wave32 instructions as one VOPD pair", Pattern::Vopd),
];

/// Which fusions are on, and how often each was made in one shader.
#[derive(Clone, Debug)]
pub struct Fusions {
    disabled: u64,
    /// In the order of [`FUSIONS`].
    pub counts: [u32; FUSIONS.len()],
}

impl Fusions {
    pub(crate) fn new(disabled: u64) -> Fusions {
        Fusions { disabled, counts: [0; FUSIONS.len()] }
    }

    /// Asks to make a fusion that is otherwise sure to be made, and counts it.
    #[inline]
    pub(crate) fn take(&mut self, pattern: Pattern) -> bool {
        let index = FUSIONS.iter().rposition(|fusion| fusion.pattern == pattern).expect("every pattern has a name");
        let allowed = self.disabled >> index & 1 == 0;
        self.counts[index] += u32::from(allowed);
        allowed
    }
}
