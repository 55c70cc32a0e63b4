//! Decides a rule's conditions from the analyses.

use rdnac_nir::analysis::{UseKinds, Uses, float_range, known_bits};
use rdnac_nir::op::{Bits, Kind};
use rdnac_nir::{Flags, Op, Shader, Src};
use rdnac_rules::Condition::{self, *};
use rdnac_rules::Role;

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// It may hold once other rewrites have changed the value's users.
    NotWithTheseUses,
}

/// `kind` is how `src` is read, and `matched` holds the flags of the instructions that matched.
pub fn answer(condition: Condition, shader: &Shader, uses: &Uses, src: Src, kind: Kind, matched: Flags) -> Answer {
    let mut lanes = src.scalars().map(|lane| shader.resolve(lane));
    let of_constant = |constant: Bits| condition.property(constant, kind).is_some_and(|holds| holds.value != 0);
    let of_lane = |lane: Src| match shader.as_constant(lane) {
        Some(constant) => of_constant(constant),
        None => condition == IsNotConstZero || (condition.role() == Role::Value && is_shown(condition, shader, lane)),
    };
    let unnegated = || if shader.op(src) == Op::Fneg { shader.op(shader.src(src.value(), 0)) } else { shader.op(src) };
    let holds = match condition {
        IsAnyCompNan => lanes.any(of_lane),
        _ if matches!(condition.role(), Role::Constant | Role::Value) || condition == IsNotConstZero => {
            lanes.all(of_lane)
        }
        IsNotConst => lanes.any(|lane| shader.op(lane) != Op::Const),
        IsNotConstAndNotFsign => lanes.any(|lane| shader.op(lane) != Op::Const) && unnegated() != Op::Fsign,
        IsFmul => matches!(unnegated(), Op::Fmul | Op::Fmulz),
        IsNotFmul => !matches!(unnegated(), Op::Fmul | Op::Fmulz),
        IsFsign => unnegated() == Op::Fsign,
        NoSignedWrap => shader[src.value()].flags.contains(Flags::NO_SIGNED_WRAP),
        NoUnsignedWrap => shader[src.value()].flags.contains(Flags::NO_UNSIGNED_WRAP),
        // An invariant value must come out the same whatever else uses its parts.
        _ if matched.contains(Flags::INVARIANT) => false,
        _ if holds_of_uses(condition, uses, src) => true,
        _ => return Answer::NotWithTheseUses,
    };
    if holds { Answer::Yes } else { Answer::No }
}

pub fn holds_of_uses(condition: Condition, uses: &Uses, src: Src) -> bool {
    // A value that a rewrite has only just built has no users yet. It will get one, of an unknown kind.
    let uses = uses[src.value()];
    let only = |kinds: UseKinds| uses.count() > 0 && kinds.contains(uses.kinds());
    match condition {
        IsUsedOnce => uses.count() <= 1,
        HasMultipleUses => uses.count() > 1,
        IsUsedByIf => uses.kinds().contains(UseKinds::IF),
        IsNotUsedByIf => !uses.kinds().contains(UseKinds::IF),
        IsOnlyUsedByIf => only(UseKinds::IF),
        IsOnlyUsedByFadd => only(UseKinds::FADD),
        IsOnlyUsedByIadd => only(UseKinds::IADD),
        IsOnlyUsedByIand => only(UseKinds::IAND),
        IsOnlyUsedByIor => only(UseKinds::IOR),
        IsOnlyUsedAsFloat => only(UseKinds::FLOAT),
        IsUsedAsNonFloat => !UseKinds::FLOAT.contains(uses.kinds()),
        IsUsedByNonFsat => !only(UseKinds::FSAT),
        OnlyLower8BitsUsed => uses.count() > 0 && uses.bytes() <= 0b1,
        OnlyLower16BitsUsed => uses.count() > 0 && uses.bytes() <= 0b11,
        XzComponentsUnused => uses.count() > 0 && uses.lanes() & 0b101 == 0,
        IsUsedByNonLdcNv => true,
        _ => unreachable!("{condition} is not about uses"),
    }
}

/// A property of a value that is not a constant.
fn is_shown(condition: Condition, shader: &Shader, src: Src) -> bool {
    if !condition.is_float() {
        let (facts, all) = (known_bits(shader, src), Bits::mask(shader.bits(src)));
        return match condition {
            IsUlt32 => facts.max < 32,
            IsUlt0xfffc07fc => facts.max < 0xfffc_07fc,
            IsNotUintMax => facts.max < all || facts.low_zeros > 0,
            IsUpperHalfZero => facts.max >> (shader.bits(src) / 2) == 0,
            IsSignBitZero => facts.max <= all >> 1,
            _ => condition.low_zeros().is_some_and(|zeros| facts.low_zeros >= zeros),
        };
    }
    let range = float_range(shader, src);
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
