//! The lowerings that are written as rules compute what the operations mean.

mod common;

use common::{apply, built_in, run, shader, transformed};
use proptest::prelude::*;
use rdnac_passes::scalarize;
use rdnac_rules::{Phase, TargetOptions};

const HARDWARE: TargetOptions =
    TargetOptions::HAS_BFE.union(TargetOptions::HAS_BFM).union(TargetOptions::HAS_BITFIELD_SELECT);
const SHIFTS: TargetOptions = TargetOptions::LOWER_BITFIELD_EXTRACT.union(TargetOptions::LOWER_BITFIELD_INSERT);

#[test]
fn every_reduction_of_every_size_is_lowered() {
    let inputs = "32x4 %a = @load_ssbo _, %at
        32x4 %b = @load_ssbo _, 0:32
        32x4 %fa = u2f32 %a
        32x4 %fb = u2f32 %b
        1x4 %c = ult %a, 8:32.xxxx";
    let families = [
        ("bany", "1", &["%c"][..]),
        ("ball", "1", &["%c"]),
        ("ball_iequal", "1", &["%a", "%b"]),
        ("bany_inequal", "1", &["%a", "%b"]),
        ("ball_fequal", "1", &["%fa", "%fb"]),
        ("bany_fnequal", "1", &["%fa", "%fb"]),
        ("fdot", "32", &["%fa", "%fb"]),
    ];
    for ((name, bits, operands), lanes, options) in
        itertools::iproduct!(families, 2..=4, [TargetOptions::empty(), TargetOptions::FUSE_FFMA])
    {
        let operands: Vec<String> = operands.iter().map(|operand| format!("{operand}.{}", &"wxzy"[..lanes])).collect();
        let widen = if bits == "1" { "b2i32" } else { "mov" };
        let body = format!(
            "{inputs}\n{bits} %r = {name}{lanes} {}\n32 %w = {widen} %r\n@store_ssbo _, %at, %w (base=4096)",
            operands.join(", ")
        );
        let text = transformed(&body, |shader| {
            apply(shader, &built_in(options), Phase::Vector);
            scalarize(shader);
        });
        assert!(!text.contains(name), "{text}");
    }
}

/// What the three bit-field operations give, worked out on 64-bit integers.
fn bit_fields(base: u32, insert: u32, offset: u32, count: u32) -> [u64; 3] {
    let mask = ((1u64 << count) - 1) << offset;
    let field = (u64::from(base) & mask) >> offset;
    let sign = if count > 0 && field >> (count - 1) == 1 { u64::MAX << count } else { 0 };
    [field, (field | sign) & 0xffff_ffff, u64::from(base) & !mask | (u64::from(insert) << offset) & mask]
}

#[test]
fn bit_fields_are_right_at_every_offset_and_width() {
    let (base, insert) = (0xdead_beefu32, 0x9357_5ba1u32);
    let rules = [None, Some(built_in(HARDWARE)), Some(built_in(HARDWARE | SHIFTS))];
    let fields = (0..=32).flat_map(|offset| (0..=32 - offset).map(move |count| (offset, count)));
    // Through memory, the operands reach the lowered code. As constants, they reach the rules that refine it.
    for ((offset, count), rules, [o, c]) in itertools::iproduct!(fields, &rules, [["%in.z", "%in.w"], ["%o", "%c"]]) {
        let mut shader = shader(&format!(
            "32 %o = mov {offset}:32
             32 %c = mov {count}:32
             32x4 %all = vec {base}:32, {insert}:32, %o, %c
             @store_shared _, %at, %all
             32x4 %in = @load_shared _, %at
             32 %u = ubitfield_extract %in.x, {o}, {c}
             32 %i = ibitfield_extract %in.x, {o}, {c}
             32 %n = bitfield_insert %in.x, %in.y, {o}, {c}
             32x3 %out = vec %u, %i, %n
             @store_ssbo _, 0:32, %out"
        ));
        if let Some(rules) = rules {
            let fired = apply(&mut shader, rules, Phase::Main);
            assert_eq!(fired.iter().filter(|name| name.contains("bitfield")).count(), 3, "{fired:?}");
        }
        let results: Vec<_> = run(&shader).into_values().collect();
        assert_eq!(
            results,
            bit_fields(base, insert, offset, count).map(Some),
            "offset {offset}, count {count}\n{shader}"
        );
    }
}

#[test]
fn the_target_option_chooses_between_the_hardware_and_shifts() {
    let body = "32 %r = ubitfield_extract 0xabcdef:32, %id, %id\n@store_ssbo _, %at, %r";
    let lowered = |options| transformed(body, |shader| _ = apply(shader, &built_in(options), Phase::Main));
    assert!(lowered(HARDWARE).contains("ubfe"));
    assert!(!lowered(HARDWARE | SHIFTS).contains("ubfe"));
}

fn interesting_word() -> impl Strategy<Value = u32> {
    prop_oneof![
        any::<u32>(),
        1..200u32,
        (0..32u32, -2..3i32).prop_map(|(shift, nudge)| (1u32 << shift).wrapping_add_signed(nudge)),
        (1..200u32).prop_map(u32::wrapping_neg)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn division_is_right(a in interesting_word(), b in interesting_word(), op in prop::sample::select(&["udiv", "umod", "idiv", "irem", "imod"][..]), is_constant: bool) {
        prop_assume!(b != 0 && (a, b) != (1 << 31, u32::MAX));
        let divisor = if is_constant { format!("{b}:32") } else { "%in.y".into() };
        let body = format!(
            "32x2 %both = vec {a}:32, {b}:32
             @store_shared _, %at, %both
             32x2 %in = @load_shared _, %at
             32 %r = {op} %in.x, {divisor}
             @store_ssbo _, %at, %r"
        );
        let rules = built_in(HARDWARE);
        let text = transformed(&body, |shader| _ = [Phase::Main, Phase::Late].map(|phase| apply(shader, &rules, phase)));
        prop_assert!(!text.contains(op), "{text}");
    }
}
