//! Rules whose verdicts are known. The proofs need z3 on the path.

use rdnac_nir::op::Bits;
use rdnac_prover::{CounterExample, Mode, Options, Report, Verdict, prove, prove_all};
use rdnac_rules::RuleSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

fn load(text: &str) -> RuleSet {
    let mut set = RuleSet::default();
    set.prepend("test.rules", text).unwrap_or_else(|error| panic!("{error}"));
    set
}

fn options(mode: Mode) -> Options {
    Options { timeout: Duration::from_secs(120), ..Options::new(mode) }
}

fn report(mode: Mode, text: &str) -> Report {
    let set = load(text);
    prove(&set, &set.rules[0], &options(mode))
}

#[track_caller]
fn expect(verdict: &str, modes: &[Mode], text: &str) {
    let set = load(text);
    for &mode in modes {
        for (rule, report) in set.rules.iter().zip(prove_all(&set, &set.rules, &options(mode), |_, _| {})) {
            assert_eq!(report.solver_error, None);
            assert_eq!(report.verdict.to_string(), verdict, "{mode:?} {}: {report}", set.string(&rule.source));
        }
    }
}

fn counter_example(mode: Mode, text: &str) -> CounterExample {
    match report(mode, text).verdict {
        Verdict::Refuted(example) => example,
        other => panic!("{text} is {other}"),
    }
}

const EVERY_MODE: &[Mode] = &[Mode::Quick, Mode::Thorough, Mode::Prove];

#[test]
fn sound_rules_are_proved() {
    expect(
        "proved",
        &[Mode::Prove],
        "(('isub', ('ior', a, b), ('iand', a, b)), ('ixor', a, b))
        (('imul', a, ('isub', b, c)), ('isub', ('imul', a, b), ('imul', c, a)))
        (('udiv', a, '#b(is_pos_power_of_two)'), ('ushr', a, ('ufind_msb', b)))
        (('iadd', ('imul', ('udiv', a, b), b), ('umod', a, b)), a)
        (('fmul', ('fneg', a), ('fneg', b)), ('fmul', b, a))
        (('fabs', ('fmul', a, b)), ('fmul', ('fabs', a), ('fabs', b)))
        (('fexp2', ('fneg', ('fneg', a))), ('fexp2', a))
        (('ushr@32', 'a(is_upper_half_zero)', '#b'), 0, when(('ieq', ('iand', b, 16), 16)))
        (('f2f32', ('fneg', 'a@16')), ('fneg', ('f2f32', a)))",
    );
}

#[test]
fn wrong_rules_are_refuted_in_every_mode() {
    expect(
        "refuted",
        EVERY_MODE,
        "(('iabs', a), ('umin', a, ('iadd', ('ineg', a), 1)))
        (('ilt', a, ('iadd', a, 1)), True)
        (('ige', ('iabs', a), 0), True)
        (('ishr', a, 31), ('ineg', ('ushr', a, 31)))
        (('idiv', a, 2), ('ishr', a, 1))
        (('ishl', ('ishl', a, b), c), ('ishl', a, ('iadd', b, c)))
        (('ubitfield_extract@32', a, b, c), ('ubfe', a, b, c))
        (('fadd', a, 0.0), a)
        (('fsub', a, a), 0.0)
        (('inot', ('flt', a, b)), ('fge', a, b))
        (('fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))
        (('f2i32', ('i2f32', 'a@32')), a)
        (('fexp2', ('flog2', a)), a)
        (('iand', 'a(is_unsigned_multiple_of_4)', -8), a)
        (('ult', 'a(is_ult_32)', '#b'), True, when(('uge', b, 31)))",
    );
}

/// Each pair is a rule with the mark that makes it sound, and the same rule with a mark that does not.
#[test]
fn marks_and_conditions_grant_exactly_their_assumption() {
    for (rule, enough, too_little) in [
        ("(('fadd@16(?)', a, 0.0), a)", "nsz", "nnan,ninf"),
        ("(('fmul@16(?)', a, 0.0), 0.0)", "nsz,nnan", "nsz,ninf"),
        ("(('feq(?)', a, a), True)", "nnan", "ninf,nsz"),
        ("(('fge', ('fabs(?)', a), math.inf), False)", "ninf", "nnan"),
        ("(('frcp@16', ('fadd(?)', a, 0.0)), ('frcp', a))", "nsz", "nnan"),
        ("(('frcp@16(?)', ('fadd', a, 0.0)), ('frcp', a))", "nsz", "nnan"),
        ("(('ilt', a, ('iadd(?)', a, 1)), True)", "no_signed_wrap", "no_unsigned_wrap"),
        ("(('uge', a, ('isub(?)', a, b)), True)", "no_unsigned_wrap", "no_signed_wrap"),
        ("(('ushr', ('ishl(?)', a, 3), 3), a)", "no_unsigned_wrap", "no_signed_wrap"),
        ("(('ishr', ('imul(?)', 'a@16', 4), 2), a)", "no_signed_wrap", "no_unsigned_wrap"),
        ("(('ior@32(?)', a, 0x100), a)", "only_lower_8_bits_used", "only_lower_16_bits_used"),
        ("(('ine', '?a(is_not_const_zero)', 0), True)", "#", ""),
        ("(('fabs@16', 'a(?)'), a)", "is_a_number_gt_zero", "is_only_used_as_float"),
    ] {
        expect("proved", &[Mode::Prove], &rule.replace('?', enough));
        expect("refuted", EVERY_MODE, &rule.replace('?', too_little));
    }
}

#[test]
fn a_free_zero_is_free_only_for_the_marked_operation() {
    let rule = "(('fmin', ('frcp(nsz)', a), ('frcp', 'a(is_zero_to_one)')), ('fabs', ('frcp', a)))";
    expect("refuted", EVERY_MODE, rule);
}

#[test]
fn the_replacement_is_defined_wherever_the_search_is() {
    expect("proved", &[Mode::Prove], "(('udiv@8', a, a), 1)");
    expect("proved", &[Mode::Prove], "(('umin@8', a, 1), ('bcsel', ('ieq', a, 0), 0, ('udiv', a, a)))");
    let example = counter_example(Mode::Quick, "(('iand', a, 0), ('imul', ('udiv', 1, a), 0))");
    assert_eq!((example.variables[0].1.bits.value, example.replacement), (0, None));
    // A select can match bytes, which have no float operations.
    let example = counter_example(Mode::Quick, "(('bcsel', c, a, a), ('fneg', ('fneg', a)))");
    assert_eq!(example.replacement, None);
}

#[test]
fn a_counter_example_shows_widths_values_and_both_results() {
    let example = counter_example(Mode::Quick, "(('ieq', 'a@16', -2), False)");
    let shown = "  a@16 = 0xfffe (-2)\n  the search gives      true\n  the replacement gives false";
    assert_eq!(example.to_string(), shown);
    let example = counter_example(Mode::Quick, "(('feq', 'a@32', 0.375), False)");
    assert!(example.to_string().starts_with("  a@32 = 0x3ec00000 (0.375)\n"), "{example}");
}

#[test]
fn every_width_that_can_match_is_checked() {
    let widths = |text| report(Mode::Prove, text).proved.join(", ");
    assert_eq!(widths("(('inot', ('inot', a)), a)"), "a@1, a@8, a@16, a@32, a@64");
    assert_eq!(widths("(('ineg', ('ineg', a)), a)"), "a@8, a@16, a@32, a@64");
    assert_eq!(widths("(('fneg', ('fneg', a)), a)"), "a@16, a@32, a@64");
    assert_eq!(report(Mode::Prove, "(('f2i', ('b2f', a)), ('b2i', a))").proved.len(), 12);
    assert_eq!(counter_example(Mode::Quick, "(('ushr', a, 32), a)").variables[0].1.bits.width, 64);
}

#[test]
fn only_the_solver_finds_a_needle() {
    let rule = "(('ieq', ('imul@32', a, 0x9e3779b1), 0x12345677), False)";
    assert_eq!(report(Mode::Thorough, rule).verdict, Verdict::Tested);
    let a = counter_example(Mode::Prove, rule).variables[0].1.bits;
    assert_eq!(a * Bits::new(32, 0x9e37_79b1), Bits::new(32, 0x1234_5677));
}

#[test]
fn trying_every_input_is_a_proof() {
    expect(
        "proved",
        &[Mode::Thorough],
        "(('fmul@16', a, 2.0), ('fadd', a, a)) (('iadd@8', a, b), ('isub', a, ('ineg', b)))",
    );
    expect("tested", &[Mode::Quick, Mode::Thorough], "(('fmul', a, 2.0), ('fadd', a, a))");
}

#[test]
fn what_the_solver_cannot_decide_is_only_tested() {
    // True, but the solver does not know the cosine, and its models are not confirmed.
    expect("tested", &[Mode::Prove], "(('fcos', ('fneg', a)), ('fcos', a))");
    let set = load("(('umul_high@64', a, ('ishl', b, 0)), ('umul_high', ('ineg', ('ineg', b)), a))");
    let report = prove(&set, &set.rules[0], &Options { timeout: Duration::ZERO, ..Options::new(Mode::Prove) });
    assert_eq!((report.verdict, report.solver_error), (Verdict::Tested, None));
}

#[test]
fn conditions_that_nothing_meets_are_reported() {
    expect(
        "vacuous",
        EVERY_MODE,
        "(('iand', '#a(is_odd)', 'a(is_unsigned_multiple_of_2)'), 7) (('iadd', a, '#b'), 0, when(('ult', b, b)))",
    );
    let rare = "(('iand@32', a, '#b'), ('iand', b, a), when(('ieq', ('imul', b, 0x9e3779b1), 0x12345677)))";
    expect("vacuous", &[Mode::Quick], rare);
    expect("proved", &[Mode::Prove], rare);
}

#[test]
fn vectors_are_checked_lane_by_lane() {
    expect(
        "proved",
        &[Mode::Prove],
        "(('ball_iequal2', a, b), ('iand', ('ieq', 'a.y', 'b.y'), ('ieq', 'a.x', 'b.x')))
        (('fdot2', ('vec2', a, b), ('fneg', c)), ('fadd', ('fmul', a, ('fneg', 'c.x')), ('fmul', b, ('fneg', 'c.y'))))
        (('ineg', ('vec3', a, b, 0)), ('vec3', ('ineg', a), ('ineg', b), 0))
        (('bany3', a), ('bany3', 'a.zxy'))",
    );
    expect(
        "refuted",
        EVERY_MODE,
        "(('ball_iequal2', a, b), ('iand', ('ieq', 'a.x', 'b.y'), ('ieq', 'a.y', 'b.x')))
        (('ineg', ('vec3', a, b, 0)), ('vec3', ('ineg', a), ('ineg', b), 1))
        phase vector (('fadd', '#a(is_any_comp_nan)', b), a)",
    );
    let example = counter_example(Mode::Quick, "(('bany3', a), ('ior', 'a.x', 'a.y'))");
    let lanes: Vec<_> = example.variables.iter().map(|(name, value)| (name.as_str(), value.bits.value)).collect();
    assert_eq!(lanes, [("a.x", 0), ("a.y", 0), ("a.z", 1)]);
}

#[test]
fn inexact_rules_may_round_differently() {
    let rules = "(('~fadd', ('fadd', a, b), c), ('fadd', a, ('fadd', b, c)))
        (('~fmul', ('fadd', a, b), ('fsub', a, b)), ('fsub', ('fmul', a, a), ('fmul', b, b)))
        (('fadd(contract)', ('fmul', a, b), c), ('ffma', a, b, c))
        (('~flrp', a, b, c), ('ffma', c, ('fsub', b, a), a))
        (('~flt', ('fadd', a, b), c), ('flt', a, ('fsub', c, b)))
        (('~feq', ('fadd', a, b), a), ('feq', b, 0.0))
        (('~fmul', ('fexp2', a), ('fexp2', b)), ('fexp2', ('fadd', a, b)))
        (('~flog2', ('fsqrt', a)), ('fmul', ('flog2', a), 0.5))
        (('~fdiv', ('fdiv', a, b), c), ('fdiv', a, ('fmul', b, c)))
        required (('fmod', a, b), ('fsub', a, ('fmul', b, ('ffloor', ('fmul', a, ('frcp', b))))))
        required (('fdot2', a, b), ('ffma', 'a.y', 'b.y', ('fmul', 'a.x', 'b.x')))
        required (('fsin', a), ('fsin_amd', ('fmul', a, 0.5 / math.pi)))";
    expect("tested", &[Mode::Quick, Mode::Thorough], rules);
    assert!(!report(Mode::Quick, rules).exact);
    assert!(report(Mode::Quick, "required (('fsub', a, b), ('fadd', a, ('fneg', b)))").exact);
}

#[test]
fn inexact_rules_may_not_be_wrong() {
    expect(
        "refuted",
        EVERY_MODE,
        "(('~fsub', a, ('fadd', b, c)), ('fadd', ('fsub', a, b), c))
        (('~fmul@32', ('fmul', a, 3.0), 7.0), ('fmul', a, 21.01))
        (('~flrp', a, b, c), ('ffma', c, ('fsub', a, b), b))
        (('~fsqrt', ('fmul', a, a)), a)
        (('~fabs', a), ('fmul', ('fsqrt', a), ('fsqrt', a)))
        (('~fge', a, b), ('flt', b, a))
        (('~flt', ('fadd', a, b), 0.0), ('flt', a, b))
        (('~iadd', a, 1), a)
        (('~udiv', ('imul', a, 2), 2), a)
        (('fdiv', a, b), ('fmul', a, ('frcp', b)))
        required (('fsin@32', a), ('fsin_amd', ('fmul', a, 0.159)))
        required (('fmod', a, b), ('fsub', a, ('fmul', b, ('ftrunc', ('fdiv', a, b)))))
        required (('fmin', a, b), ('bcsel', ('flt', a, b), a, b))
        required (('udiv@32', a, b), ('f2u32', ('fdiv', ('u2f32', a), ('u2f32', b))))",
    );
}

#[test]
fn a_set_is_reported_in_order_with_progress() {
    let set = load("(('ior@8', a, a), a) (('ior', a, a), 0) (('ior', a, 0), a)");
    let done = AtomicUsize::new(0);
    let reports = prove_all(&set, &set.rules, &options(Mode::Quick), |_, _| _ = done.fetch_add(1, Ordering::Relaxed));
    let verdicts: Vec<String> = reports.iter().map(|report| report.verdict.to_string()).collect();
    assert_eq!((verdicts.join(" "), done.into_inner()), ("proved refuted tested".into(), 3));
}
