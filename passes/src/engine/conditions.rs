//! Decides a rule's conditions from the analyses.

use rdnac_nir::analysis::{FloatRanges, KnownBits, UseKinds, Uses};
use rdnac_nir::op::{Bits, Kind};
use rdnac_nir::{Flags, Op, Shader, Src};
use rdnac_rules::Condition::{self, *};
use rdnac_rules::Role;

#[derive(Default)]
pub struct Facts {
    pub uses: Uses,
    pub known_bits: KnownBits,
    pub float_ranges: FloatRanges,
}

impl Facts {
    /// `kind` is how `src` is read, and `matched` holds the flags of the instructions matched so far.
    pub fn holds(&self, condition: Condition, shader: &Shader, src: Src, kind: Kind, matched: Flags) -> bool {
        let mut lanes = src.scalars().map(|lane| shader.resolve(lane));
        let of_constant = |constant: Bits| condition.property(constant, kind).is_some_and(|holds| holds.value != 0);
        let of_lane = |lane: Src| match shader.as_constant(lane) {
            Some(constant) => of_constant(constant),
            None => condition == IsNotConstZero || (condition.role() == Role::Value && self.is_shown(condition, shader, lane)),
        };
        let unnegated = || if shader.op(src) == Op::Fneg { shader.op(shader.src(src.value(), 0)) } else { shader.op(src) };
        match condition {
            IsAnyCompNan => lanes.any(of_lane),
            _ if matches!(condition.role(), Role::Constant | Role::Value) || condition == IsNotConstZero => lanes.all(of_lane),
            IsNotConst => lanes.any(|lane| shader.op(lane) != Op::Const),
            IsNotConstAndNotFsign => lanes.any(|lane| shader.op(lane) != Op::Const) && unnegated() != Op::Fsign,
            IsFmul => matches!(unnegated(), Op::Fmul | Op::Fmulz),
            IsNotFmul => !matches!(unnegated(), Op::Fmul | Op::Fmulz),
            IsFsign => unnegated() == Op::Fsign,
            NoSignedWrap => shader[src.value()].flags.contains(Flags::NO_SIGNED_WRAP),
            NoUnsignedWrap => shader[src.value()].flags.contains(Flags::NO_UNSIGNED_WRAP),
            // An invariant value must come out the same whatever else uses its parts.
            _ => !matched.contains(Flags::INVARIANT) && self.is_used_so(condition, src),
        }
    }

    fn is_used_so(&self, condition: Condition, src: Src) -> bool {
        // A value that a rewrite has only just built has no users yet. It will get one, of an unknown kind.
        let uses = self.uses[src.value()];
        let only = |kinds: UseKinds| uses.count > 0 && kinds.contains(uses.kinds);
        match condition {
            IsUsedOnce => uses.count <= 1,
            HasMultipleUses => uses.count > 1,
            IsUsedByIf => uses.kinds.contains(UseKinds::IF),
            IsNotUsedByIf => !uses.kinds.contains(UseKinds::IF),
            IsOnlyUsedByIf => only(UseKinds::IF),
            IsOnlyUsedByFadd => only(UseKinds::FADD),
            IsOnlyUsedByIadd => only(UseKinds::IADD),
            IsOnlyUsedByIand => only(UseKinds::IAND),
            IsOnlyUsedByIor => only(UseKinds::IOR),
            IsOnlyUsedAsFloat => only(UseKinds::FLOAT),
            IsUsedByNonFsat => !only(UseKinds::FSAT),
            OnlyLower8BitsUsed => uses.count > 0 && uses.bits <= 0xff,
            OnlyLower16BitsUsed => uses.count > 0 && uses.bits <= 0xffff,
            XzComponentsUnused => uses.count > 0 && uses.lanes & 0b101 == 0,
            IsUsedByNonLdcNv => true,
            _ => unreachable!("{condition} is not about uses"),
        }
    }

    /// A property of a value that is not a constant.
    fn is_shown(&self, condition: Condition, shader: &Shader, src: Src) -> bool {
        if !condition.is_float() {
            let (facts, all) = (self.known_bits.get(shader, src), Bits::mask(shader.bits(src)));
            return match condition {
                IsUlt32 => facts.max < 32,
                IsUlt0xfffc07fc => facts.max < 0xfffc_07fc,
                IsNotUintMax => facts.max < all || facts.low_zeros > 0,
                IsUpperHalfZero => facts.max >> (shader.bits(src) / 2) == 0,
                IsSignBitZero => facts.max <= all >> 1,
                _ => condition.low_zeros().is_some_and(|zeros| facts.low_zeros >= zeros),
            };
        }
        let range = self.float_ranges.get(shader, src);
        let number = !range.maybe_nan;
        match condition {
            IsANumber => number,
            IsFinite => range.is_finite(),
            IsFiniteNotZero => range.is_finite() && range.excludes_zero(),
            IsIntegral => range.integral,
            IsZeroToOne => number && range.min >= 0.0 && range.max <= 1.0,
            IsGt0AndLt1 => number && range.min > 0.0 && range.max < 1.0,
            IsGtZero => range.min > 0.0,
            IsGeZero | IsNotNegative => range.min >= 0.0,
            IsLtZero => range.max < 0.0,
            IsLeZero | IsNotPositive => range.max <= 0.0,
            IsNeZero | IsNotZero => range.excludes_zero(),
            IsANumberGtZero => number && range.min > 0.0,
            IsANumberGeZero | IsANumberNotNegative => number && range.min >= 0.0,
            IsANumberLtZero => number && range.max < 0.0,
            IsANumberLeZero | IsANumberNotPositive => number && range.max <= 0.0,
            IsANumberNeZero | IsANumberNotZero => number && range.excludes_zero(),
            _ => unreachable!("{condition} is not about a float's range"),
        }
    }
}
