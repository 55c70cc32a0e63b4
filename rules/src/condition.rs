//! The conditions that a search can put on a variable or an operation.

use rdnac_nir::op::{Kind, Rounding, Scalar};

/// What a condition looks at, which decides whether a proof may lean on it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// The value is a constant with some property.
    Constant,
    /// An analysis shows that the value has some property.
    Value,
    /// How the value is used or marked. Soundness can depend on it.
    Context,
    /// Only whether the rewrite pays.
    Profit,
}

macro_rules! conditions {
    ($($role:ident { $($variant:ident $name:literal $meaning:literal;)* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[derive(strum::EnumString, strum::VariantNames, strum::EnumIter, strum::Display)]
        pub enum Condition { $($(#[doc = $meaning] #[strum(serialize = $name)] $variant,)*)* }

        impl Condition {
            #[inline]
            pub fn role(self) -> Role {
                match self { $($(Condition::$variant)|* => Role::$role,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $($(Condition::$variant => $meaning,)*)* }
            }
        }
    };
}

conditions! {
    Constant {
        Is16Bits "is_16_bits" "fits in 16 bits, signed or unsigned";
        Is2x16Bits "is_2x_16_bits" "twice it fits in 16 bits, signed or unsigned";
        IsNeg2x16Bits "is_neg2x_16_bits" "minus twice it fits in 16 bits, signed or unsigned";
        Is5lsbNotZero "is_5lsb_not_zero" "its low five bits are not all zero";
        IsFirst5BitsUge2 "is_first_5_bits_uge_2" "its low five bits are at least 2";
        IsBitcount2 "is_bitcount2" "has exactly two bits set";
        IsConstBfm "is_const_bfm" "is one run of set bits, and not all bits";
        IsConstBitmask "is_const_bitmask" "is one run of set bits from bit 0, and not all bits";
        IsLowerHalfZero "is_lower_half_zero" "the lower half of its bits is zero";
        IsLowerHalfNegativeOne "is_lower_half_negative_one" "the lower half of its bits is all ones";
        IsUpperHalfNegativeOne "is_upper_half_negative_one" "the upper half of its bits is all ones";
        IsPosPowerOfTwo "is_pos_power_of_two" "is a power of two, and positive as a signed integer";
        IsNegPowerOfTwo "is_neg_power_of_two" "is minus a power of two, and not the most negative integer";
        IsOdd "is_odd" "is odd";
        IsNan "is_nan" "is NaN";
        IsAnyCompNan "is_any_comp_nan" "is NaN in some lane";
        IsNegativeZero "is_negative_zero" "is -0.0";
    }
    Value {
        IsUlt32 "is_ult_32" "is below 32, unsigned";
        IsUlt0xfffc07fc "is_ult_0xfffc07fc" "is below 0xfffc07fc, unsigned";
        IsNotUintMax "is_not_uint_max" "is not all ones";
        IsUpperHalfZero "is_upper_half_zero" "the upper half of its bits is zero";
        IsSignBitZero "is_sign_bit_zero" "is not negative as a signed integer";
        IsMultipleOf2 "is_unsigned_multiple_of_2" "its lowest bit is zero";
        IsMultipleOf4 "is_unsigned_multiple_of_4" "its low 2 bits are zero";
        IsMultipleOf8 "is_unsigned_multiple_of_8" "its low 3 bits are zero";
        IsMultipleOf16 "is_unsigned_multiple_of_16" "its low 4 bits are zero";
        IsMultipleOf32 "is_unsigned_multiple_of_32" "its low 5 bits are zero";
        IsMultipleOf64 "is_unsigned_multiple_of_64" "its low 6 bits are zero";
        IsANumber "is_a_number" "is not NaN";
        IsFinite "is_finite" "is neither NaN nor infinite";
        IsFiniteNotZero "is_finite_not_zero" "is finite and not zero";
        IsIntegral "is_integral" "has no fraction, or is NaN";
        IsZeroToOne "is_zero_to_one" "is a number from 0 to 1";
        IsGt0AndLt1 "is_gt_0_and_lt_1" "is a number strictly between 0 and 1";
        IsGtZero "is_gt_zero" "is above zero, or NaN";
        IsGeZero "is_ge_zero" "is at least zero, or NaN";
        IsLtZero "is_lt_zero" "is below zero, or NaN";
        IsLeZero "is_le_zero" "is at most zero, or NaN";
        IsNeZero "is_ne_zero" "is not zero; it may be NaN";
        IsNotNegative "is_not_negative" "is at least zero, or NaN";
        IsNotPositive "is_not_positive" "is at most zero, or NaN";
        IsNotZero "is_not_zero" "is not zero; it may be NaN";
        IsANumberGtZero "is_a_number_gt_zero" "is a number above zero";
        IsANumberGeZero "is_a_number_ge_zero" "is a number of at least zero";
        IsANumberLtZero "is_a_number_lt_zero" "is a number below zero";
        IsANumberLeZero "is_a_number_le_zero" "is a number of at most zero";
        IsANumberNeZero "is_a_number_ne_zero" "is a number other than zero";
        IsANumberNotNegative "is_a_number_not_negative" "is a number of at least zero";
        IsANumberNotPositive "is_a_number_not_positive" "is a number of at most zero";
        IsANumberNotZero "is_a_number_not_zero" "is a number other than zero";
    }
    Context {
        NoSignedWrap "no_signed_wrap" "the operation promises not to overflow as signed";
        NoUnsignedWrap "no_unsigned_wrap" "the operation promises not to overflow as unsigned";
        OnlyLower8BitsUsed "only_lower_8_bits_used" "its users read only its low 8 bits";
        OnlyLower16BitsUsed "only_lower_16_bits_used" "its users read only its low 16 bits";
        IsOnlyUsedAsFloat "is_only_used_as_float" "every user reads it as a float";
        XzComponentsUnused "xz_components_unused" "no user reads its lanes x and z";
    }
    Profit {
        IsUsedOnce "is_used_once" "has one use";
        HasMultipleUses "has_multiple_uses" "has more than one use";
        IsUsedByIf "is_used_by_if" "is the condition of an `if`";
        IsNotUsedByIf "is_not_used_by_if" "is the condition of no `if`";
        IsOnlyUsedByIf "is_only_used_by_if" "every use is the condition of an `if`";
        IsOnlyUsedByFadd "is_only_used_by_fadd" "every user is a float addition or subtraction";
        IsOnlyUsedByIadd "is_only_used_by_iadd" "every user is an `iadd`";
        IsOnlyUsedByIand "is_only_used_by_iand" "every user is an `iand`";
        IsOnlyUsedByIor "is_only_used_by_ior" "every user is an `ior`";
        IsUsedAsNonFloat "is_used_as_non_float" "some user does not read it as a float";

IsUsedByNonFsat "is_used_by_non_fsat" "some user is not an `fsat`";
        IsUsedByNonLdcNv "is_used_by_non_ldc_nv" "has a user; no target here has NVIDIA's `ldc`";
        IsNotConst "is_not_const" "is not a constant";
        IsNotConstZero "is_not_const_zero" "is not the constant zero";
        IsFmul "is_fmul" "is a float product, possibly negated";
        IsNotFmul "is_not_fmul" "is not a float product, negated or not";
        IsFsign "is_fsign" "is an `fsign`, possibly negated";
        IsNotConstAndNotFsign "is_not_const_and_not_fsign" "is neither a constant nor an `fsign`";
    }
}

impl Condition {
    /// For the `is_unsigned_multiple_of_N` family: how many low bits are zero.
    pub fn low_zeros(self) -> Option<u8> {
        (self as u8).checked_sub(Condition::IsMultipleOf2 as u8).filter(|&i| i < 6).map(|i| i + 1)
    }

    /// Whether it speaks of a float.
    pub fn is_float(self) -> bool {
        let within = |first: Condition, last: Condition| (first as u8..=last as u8).contains(&(self as u8));
        within(Condition::IsNan, Condition::IsNegativeZero) || within(Condition::IsANumber, Condition::IsANumberNotZero)
    }

    /// What the condition says of a value: the test for a constant, and the assumption in a proof.
    /// `kind` is how the value is read.
    pub fn property<S: Scalar>(self, a: S, kind: Kind) -> Option<S> {
        use Condition::*;
        let never = a.constant(1, 0);
        if self.is_float() && a.width() < 16 {
            return Some(never);
        }
        let (zero, one) = (a.int(0), a.int(1));
        let wide = a.resize(64, true);
        let within = |low: i64, high: i64| !wide.slt(wide.int(low)) & !wide.int(high).slt(wide);
        let below = |limit: i64| a.resize(64, false).ult(wide.int(limit));
        let one_bit = |a: S| !a.is_zero() & (a & (a - one)).is_zero();
        let lower_half = a.constant(a.width(), (1 << (a.width() / 2)) - 1);
        let finite = || a.fabs().flt(a.float(f64::INFINITY));
        Some(match self {
            Is16Bits => within(-0x8000, 0xffff),
            Is2x16Bits => within(-0x4000, 0x7fff),
            IsNeg2x16Bits => within(-0x7fff, 0x4000),
            Is5lsbNotZero => !(a & a.int(31)).is_zero(),
            IsFirst5BitsUge2 => !(a & a.int(30)).is_zero(),
            IsBitcount2 => one_bit(a & (a - one)),
            IsConstBfm => !a.is_zero() & !(!a).is_zero() & (((a | (a - one)) + one) & a).is_zero(),
            IsConstBitmask => !a.is_zero() & one_bit(a + one),
            IsLowerHalfZero => (a & lower_half).is_zero(),
            IsLowerHalfNegativeOne => (!a & lower_half).is_zero(),
            IsUpperHalfZero => (a & !lower_half).is_zero(),
            IsUpperHalfNegativeOne => (!a & !lower_half).is_zero(),
            IsPosPowerOfTwo => one_bit(a) & !a.is_negative(),
            IsNegPowerOfTwo => one_bit(zero - a) & !(zero - a).is_negative(),
            IsOdd => !(a & one).is_zero(),
            IsUlt32 => below(32),
            IsUlt0xfffc07fc => below(0xfffc_07fc),
            IsNotUintMax => !(!a).is_zero(),
            IsSignBitZero => !a.is_negative(),
            IsNan | IsAnyCompNan => a.is_nan(),
            IsNegativeZero => a.equals(a.sign_bit()),
            IsANumber => !a.is_nan(),
            IsFinite => finite(),
            IsFiniteNotZero => finite() & !a.feq(zero),
            IsIntegral => a.is_nan() | a.fround(Rounding::Down).feq(a),
            IsZeroToOne => zero.fle(a) & a.fle(a.float(1.0)),
            IsGt0AndLt1 => zero.flt(a) & a.flt(a.float(1.0)),
            IsGtZero => !a.fle(zero),
            IsGeZero | IsNotNegative => !a.flt(zero),
            IsLtZero => !zero.fle(a),
            IsLeZero | IsNotPositive => !zero.flt(a),
            IsNeZero | IsNotZero => !a.feq(zero),
            IsANumberGtZero => zero.flt(a),
            IsANumberGeZero | IsANumberNotNegative => zero.fle(a),
            IsANumberLtZero => a.flt(zero),
            IsANumberLeZero | IsANumberNotPositive => a.fle(zero),
            IsANumberNeZero | IsANumberNotZero => a.flt(zero) | zero.flt(a),
            // It says nothing of a value that is not a constant, so a proof cannot assume this one.
            IsNotConstZero => !(if kind == Kind::Float { a.fabs() } else { a }).is_zero(),
            _ => (a & a.int((1 << self.low_zeros()?) - 1)).is_zero(),
        })
    }
}
