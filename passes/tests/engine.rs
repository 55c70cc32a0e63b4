//! The search-and-replace engine: matching, conditions, and rules that never end.

mod common;

use common::{apply, only, shader};
use proptest::prelude::*;
use rdnac_passes::{BUILT_IN, Firings, RuleError, RuleOptions, Rules, simplify};
use rdnac_rules::{Condition, Phase};
use std::borrow::Cow;
use strum::IntoEnumIterator;

/// `%u` is any word, and `%n` a float that is a whole number from 0 up.
const INPUTS: &str =
    "32 %u = @load_ssbo _, %at\n32 %n = u2f32 %u\n32 %r = frcp %u\n32 %s = fsat %u\n32 %one = fadd %n, 1.0:32\n";

fn fires(rule: &str, body: &str) -> bool {
    !apply(&mut shader(&format!("{INPUTS}{body}")), &only(rule), Phase::Main).is_empty()
}

/// How the value under test is defined and used, as what goes after `%x =`.
fn examples(condition: Condition) -> [&'static str; 2] {
    use Condition::*;
    const ANY: &str = "mov %u";
    match condition {
        Is16Bits => ["mov -32768:32", "mov 0x10000:32"],
        Is2x16Bits => ["mov 0x7fff:32", "mov 0x8000:32"],
        IsNeg2x16Bits => ["mov 0x4000:32", "mov 0x4001:32"],
        Is5lsbNotZero => ["mov 33:32", "mov 32:32"],
        IsFirst5BitsUge2 => ["mov 34:32", "mov 33:32"],
        IsBitcount2 => ["mov 0x101:32", "mov 7:32"],
        IsConstBfm => ["mov 0x70:32", "mov 0x50:32"],
        IsConstBitmask => ["mov 0x7f:32", "mov 0x7e:32"],
        IsLowerHalfZero => ["mov 0x30000:32", "mov 0x38000:32"],
        IsLowerHalfNegativeOne => ["mov 0x3ffff:32", "mov 0x3fffe:32"],
        IsUpperHalfNegativeOne => ["mov -5:32", "mov 0xfffe0000:32"],
        IsPosPowerOfTwo => ["mov 64:32", "mov 0x80000000:32"],
        IsNegPowerOfTwo => ["mov -64:32", "mov 0x80000000:32"],
        IsOdd => ["mov 7:32", "mov 8:32"],
        IsNan | IsAnyCompNan => ["mov 0x7fc00000:32", "mov 0x7f800000:32"],
        IsNegativeZero => ["mov 0x80000000:32", "mov 0:32"],
        IsUlt32 => ["ushr %u, 27:32", "ushr %u, 26:32"],
        IsUlt0xfffc07fc | IsNotUintMax | IsSignBitZero => ["ushr %u, 1:32", ANY],
        IsUpperHalfZero => ["ushr %u, 16:32", "ushr %u, 15:32"],
        IsMultipleOf2 => ["imul %u, 6:32", "imul %u, 3:32"],
        IsMultipleOf4 => ["imul %u, 12:32", "imul %u, 6:32"],
        IsMultipleOf8 => ["imul %u, 24:32", "imul %u, 12:32"],
        IsMultipleOf16 => ["imul %u, 48:32", "imul %u, 24:32"],
        IsMultipleOf32 => ["ishl %u, 5:32", "ishl %u, 4:32"],
        IsMultipleOf64 => ["iadd %at, 128:32", "iadd %at, 32:32"],
        IsANumber => ["fmax %u, 1.0:32", "fadd %u, 1.0:32"],
        IsFinite => ["fmul %s, 3.0:32", "fmax %u, 1.0:32"],
        IsFiniteNotZero | IsANumberGtZero | IsANumberNeZero | IsANumberNotZero => ["mov %one", "mov %n"],
        IsIntegral => ["ffloor %u", "fmul %n, 0.5:32"],
        IsZeroToOne => ["fmul %s, %s", "fadd %s, %s"],
        IsGt0AndLt1 => ["ffma %s, 0.5:32, 0.25:32", "mov %s"],
        IsGtZero | IsNeZero | IsNotZero => ["ffma %u, %u, 1.0:32", "fmul %u, %u"],
        IsGeZero | IsNotNegative => ["fabs %u", ANY],
        IsLtZero | IsANumberLtZero => ["fneg %one", "fneg %n"],
        IsLeZero | IsNotPositive | IsANumberLeZero | IsANumberNotPositive => ["fneg %n", "mov %n"],
        IsANumberGeZero | IsANumberNotNegative => ["mov %n", "fabs %u"],
        NoSignedWrap => ["iadd %u, %id [no_signed_wrap]", "iadd %u, %id [no_unsigned_wrap]"],
        NoUnsignedWrap => ["iadd %u, %id [no_unsigned_wrap]", "iadd %u, %id [no_signed_wrap]"],
        IsNotConst => [ANY, "mov 1:32"],
        IsNotConstZero => [ANY, "mov 0:32"],
        IsFmul => ["fmul %u, %n", ANY],
        IsNotFmul => [ANY, "fmul %u, %n"],
        IsFsign => ["fsign %u", ANY],
        IsNotConstAndNotFsign => [ANY, "fsign %u"],
        _ => [""; 2],
    }
}

/// Users of `%x`, which define `%y`.
fn users(condition: Condition) -> [&'static str; 2] {
    use Condition::*;
    const AS_FLOAT: &str = "32 %y = fmul %x, %n";
    const AS_WORD: &str = "32 %y = ixor %x, %id";
    const TWICE: &str = "32 %y = fmul %x, %x";
    const BY_IF: &str = "if %x {\n@store_ssbo _, %at, %u\n} else {\n}\n32 %y = mov %u";
    const BY_SELECT: &str = "32 %y = bcsel %x, %u, %n";
    match condition {
        OnlyLower8BitsUsed => ["32 %y = iand %x, 0xf0:32", "32 %y = iand %x, 0x1f0:32"],
        OnlyLower16BitsUsed => ["32 %y = ishl %x, 16:32", "32 %y = ishl %x, 15:32"],
        IsOnlyUsedAsFloat => [AS_FLOAT, AS_WORD],
        IsUsedAsNonFloat => [AS_WORD, AS_FLOAT],
        IsUsedOnce => [AS_FLOAT, TWICE],
        HasMultipleUses => [TWICE, AS_FLOAT],
        IsUsedByIf | IsOnlyUsedByIf => [BY_IF, BY_SELECT],
        IsNotUsedByIf => [BY_SELECT, BY_IF],
        IsOnlyUsedByFadd => ["32 %y = fadd %x, %x", AS_FLOAT],
        IsOnlyUsedByIadd => ["32 %y = iadd %x, %id", AS_WORD],
        IsOnlyUsedByIand => ["32 %y = iand %x, %id", AS_WORD],
        IsOnlyUsedByIor => ["32 %y = ior %x, %id", AS_WORD],
        IsUsedByNonFsat => [AS_FLOAT, "32 %y = fsat %x"],
        // Without a user, a value is removed before any rule sees it.
        IsUsedByNonLdcNv => [AS_FLOAT, "32 %y = mov %u"],
        _ => unreachable!("{condition} has no example"),
    }
}

#[test]
fn every_condition_holds_in_one_case_and_fails_in_another() {
    for condition in Condition::iter() {
        let cases = match examples(condition) {
            _ if condition == Condition::XzComponentsUnused => ["%v.y", "%v.z"].map(|lane| {
                let body = format!("32x4 %v = @load_shared _, %at\n32 %y = umax {lane}, %id\n@store_ssbo _, %at, %y");
                fires("(('umax', 'a(xz_components_unused)', 'b(is_ult_32)'), a)", &body)
            }),
            ["", ""] => users(condition).map(|user| {
                let (bits, op) = if condition.to_string().ends_with("_if") { (1, "ult") } else { (32, "isub") };
                let body = format!("{bits} %x = {op} %u, %id\n{user}\n@store_ssbo _, %at, %y");
                let replacement = if bits == 1 { "True" } else { "a" };
                fires(&format!("(('{op}({condition})', a, b), {replacement})"), &body)
            }),
            definitions => definitions.map(|definition| {
                let body = format!("32 %x = {definition}\n32 %y = isub %id, %x\n@store_ssbo _, %at, %y");
                fires(&format!("(('isub', a, 'b({condition})'), a)"), &body)
            }),
        };
        assert_eq!(cases, [true, false], "{condition}");
    }
}

#[test]
fn low_zero_bits_are_known_through_a_loop() {
    for (step, expected) in [("iadd %i, 16:32", true), ("iadd %i, 8:32", false), ("ushr %i, 1:32", false)] {
        let body = format!(
            "loop %l {{
                 32 %i = phi %at, %next
                 32 %masked = iand %i, -16:32
                 @store_ssbo _, %at, %masked
                 32 %next = {step}
             }}"
        );
        assert_eq!(fires("(('iand', 'a(is_unsigned_multiple_of_16)', -16), a)", &body), expected, "{step}");
    }
}

#[test]
fn operands_commute_at_every_level() {
    let rule = "(('iadd', ('imul', a, 3), ('ixor', a, b)), b)";
    assert!(fires(rule, "32 %m = imul 3:32, %u\n32 %x = ixor %id, %u\n32 %y = iadd %x, %m\n@store_ssbo _, %at, %y"));
    assert!(!fires(rule, "32 %m = imul 3:32, %n\n32 %x = ixor %id, %u\n32 %y = iadd %x, %m\n@store_ssbo _, %at, %y"));
}

#[test]
fn float_flags_refuse_a_match() {
    let body = |inner: &str, outer: &str| {
        format!("32 %m = fmul %u, %r [{inner}]\n32 %y = fadd %m, %u [{outer}]\n@store_ssbo _, %at, %y")
    };
    for (marked, inner, outer, expected) in [
        ("~fadd", "", "", true),
        ("~fadd", "no_reassoc", "", false),
        ("~fadd", "", "invariant", false),
        ("fadd(contract)", "no_reassoc", "", true),
        ("fadd(contract)", "no_contract", "", false),
        ("fadd(nsz)", "preserve_sz", "", true),
        ("fadd(nsz)", "", "preserve_sz", false),
        ("fadd(is_used_once)", "", "invariant", false),
    ] {
        let rule = format!("(('{marked}', ('fmul', a, b), a), a)");
        assert_eq!(fires(&rule, &body(inner, outer)), expected, "{marked} {inner} {outer}");
    }
}

#[test]
fn a_rule_fires_once_another_has_removed_a_use() {
    let rules = "(('ineg(is_used_once)', a), ('inot', a))\n(('isub', a, a), 0)";
    let body = "32 %x = ineg %u\n32 %z = isub %x, %x\n32 %y = ixor %x, %z\n@store_ssbo _, %at, %y";
    assert_eq!(
        apply(&mut shader(&format!("{INPUTS}{body}")), &only(rules), Phase::Main),
        ["test.rules:2", "test.rules:1"]
    );
}

#[test]
fn rules_that_never_end_are_named() {
    for rules in [
        "there: (('ineg', a), ('isub', 0, a))\nback: (('isub', 0, a), ('ineg', a))",
        "there: (('ineg', a), ('inot', ('isub', a, 1)))\nback: (('inot', ('isub', a, 1)), ('ineg', ('ineg', ('ineg', a))))",
        "there: (('ineg(is_only_used_by_iadd)', a), ('isub', 0, a))\nback: (('iadd', ('isub', 0, a), b), ('iadd', ('ineg', a), b))",
    ] {
        let mut shader = shader("32 %x = ineg %id\n32 %y = iadd %x, %at\n@store_ssbo _, %at, %y");
        let Err(RuleError::Cycle(mut names)) =
            simplify(&mut shader, &only(rules), Phase::Main, &mut Firings::default())
        else {
            panic!("{rules}")
        };
        names.sort();
        assert_eq!(names, ["back", "there"]);
    }
}

#[test]
fn disabling_needs_a_rule_that_exists_and_is_optional() {
    let disable = |pattern: &str| {
        Rules::new(Cow::Borrowed(&BUILT_IN), &RuleOptions { disabled: vec![pattern.into()], ..Default::default() })
            .err()
    };
    assert_eq!(disable("multiple_of_*"), None);
    assert!(matches!(disable("lower_fdiv"), Some(RuleError::Required { .. })));
    assert!(disable("add_zer").is_some_and(|error| error.to_string().contains("did you mean `add_zero`")));
}

/// A pattern, and instructions that match it.
#[derive(Clone, Debug)]
enum Tree {
    Leaf { pattern: &'static str, operand: &'static str },
    Operation { op: &'static str, operands: Box<[Tree; 2]>, is_swapped: bool },
}

impl Tree {
    fn pattern(&self) -> String {
        match self {
            Tree::Leaf { pattern, .. } => (*pattern).into(),
            Tree::Operation { op, operands, .. } => {
                format!("('{op}', {}, {})", operands[0].pattern(), operands[1].pattern())
            }
        }
    }

    /// Appends its instructions, and returns its result.
    fn build(&self, body: &mut Vec<String>) -> String {
        match self {
            Tree::Leaf { operand, .. } => (*operand).into(),
            Tree::Operation { op, operands, is_swapped } => {
                let mut srcs = operands.each_ref().map(|operand| operand.build(body));
                if *is_swapped && *op != "isub" {
                    srcs.reverse();
                }
                body.push(format!("32 %t{} = {op} {}, {}", body.len(), srcs[0], srcs[1]));
                format!("%t{}", body.len() - 1)
            }
        }
    }
}

fn tree() -> impl Strategy<Value = Tree> {
    let leaves = |all: &'static [(&str, &str)]| {
        prop::sample::select(all).prop_map(|(pattern, operand)| Tree::Leaf { pattern, operand })
    };
    let operation = move |inner: BoxedStrategy<Tree>| {
        // Only one operand may be constant, or the operation would be folded.
        let second = prop_oneof![inner.clone(), leaves(&[("'#c'", "9:32"), ("7", "7:32"), ("-1", "4294967295:32")])];
        (prop::sample::select(&["iadd", "isub", "imul"][..]), inner, second, any::<bool>())
            .prop_map(|(op, a, b, is_swapped)| Tree::Operation { op, operands: Box::new([a, b]), is_swapped })
    };
    operation(leaves(&[("a", "%id"), ("b", "%at")]).prop_recursive(2, 4, 2, operation).boxed())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_index_never_hides_a_match(tree in tree()) {
        let mut body = vec![];
        let root = tree.build(&mut body);
        let mut shader = shader(&format!("{}\n@store_ssbo _, %at, {root}", body.join("\n")));
        let rules = only(&format!("version 1\nwhole: ({}, 12345)", tree.pattern()));
        prop_assert_eq!(apply(&mut shader, &rules, Phase::Main), ["whole"]);
    }
}
