//! Every construct of the rule language, seen from outside.

use rdnac_nir::op::Bits;
use rdnac_nir::{Flags, Op};
use rdnac_rules::{Condition, Node, Phase, RuleSet, TargetOptions, Term, Width};
use strum::IntoEnumIterator;

fn load(text: &str) -> RuleSet {
    let mut set = RuleSet::default();
    set.prepend("dir/my.rules", text).unwrap_or_else(|error| panic!("{error}"));
    set
}

fn names(set: &RuleSet) -> Vec<&str> {
    set.rules.iter().map(|rule| set.name(rule)).collect()
}

fn sources(set: &RuleSet) -> Vec<&str> {
    set.rules.iter().map(|rule| set.string(&rule.source)).collect()
}

/// The nodes of a file's first rule: its search, then its replacement.
fn sides(text: &str) -> (Vec<Node>, Vec<Node>) {
    let set = load(text);
    let (rule, nodes) = (&set.rules[0], set.nodes_of(&set.rules[0]));
    (nodes[..rule.search.end.into()].to_vec(), nodes[rule.replace.start.into()..rule.replace.end.into()].to_vec())
}

fn flags(nodes: &[Node]) -> Vec<Flags> {
    let of = |node: &Node| match node.term {
        Term::Operation { flags, .. } => Some(Flags::from_bits_retain(flags)),
        _ => None,
    };
    nodes.iter().filter_map(of).collect()
}

fn widths(nodes: &[Node]) -> Vec<Width> {
    nodes.iter().map(|node| node.width).collect()
}

const PASTED: &str = "   # Tuples as a Python list holds them.
   (('iadd', a, ('ineg', a)), 0),  # a comment, with 'quotes' and (brackets

   ((\"~fmul\", ('frcp(is_used_once)', 'a@32'), a,), 1.0, '!options->has_fmulz',),
   (('iand(many-comm-expr)', '#a', 0xFF),
    # in the middle
    ('extract_u8', a, 0), 'true', TestStatus.XFAIL),
";

#[test]
fn python_tuples_load_unchanged_and_are_named_by_line() {
    let set = load(PASTED);
    assert_eq!(names(&set), ["my.rules:2", "my.rules:4", "my.rules:5"]);
    assert_eq!(set.string(&set.rules[1].file), "dir/my.rules");
    assert_eq!(sources(&set)[0], "(('iadd', a, ('ineg', a)), 0)");
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let clean = load(PASTED);
    let variants = [PASTED.replace('\n', "\r\n"), PASTED.replace('\n', "\r"), PASTED.replace("   ", "\t")];
    for text in variants.into_iter().flat_map(|text| [format!("\u{feff}{text}"), text.trim_end().into()]) {
        let set = load(&text);
        assert_eq!((&set.rules, &set.nodes, &set.text), (&clean.rules, &clean.nodes, &clean.text), "{text:?}");
    }
}

#[test]
fn an_empty_file_has_no_rules() {
    assert!(load("").rules.is_empty() && load("\u{feff}# nothing\nversion 1\n").rules.is_empty());
}

#[test]
fn rules_have_names_phases_and_may_be_required() {
    let set = load(
        "one: (('inot', a), a)
        phase late
        required two: (('inot', a), a)
        (('inot', a), a) (('inot', a), a)
        (('bany2', a), 'a.x')",
    );
    assert_eq!(names(&set), ["one", "two", "my.rules:4", "my.rules:4.2", "my.rules:5"]);
    let facts: Vec<_> = set.rules.iter().map(|rule| (rule.line, rule.phase, rule.required)).collect();
    assert_eq!(facts[..3], [(1, Phase::Main, false), (3, Phase::Late, true), (4, Phase::Late, false)]);
    assert_eq!(set.rules[4].phase, Phase::Vector);
}

#[test]
fn a_later_file_comes_first_and_a_bad_one_changes_nothing() {
    let mut set = load("old: (('inot', a), a)");
    assert_eq!(set.prepend("new.rules", "x: (('ineg', a), a) y: (('iabs', a), a)").unwrap(), 2);
    assert!(set.prepend("bad.rules", "z: (('ineg', a), a) old: (('iabs', a), a)").is_err());
    assert_eq!(names(&set), ["x", "y", "old"]);
    assert!(matches!(set.nodes_of(&set.rules[2])[1].term, Term::Operation { op: Op::Inot, .. }));
}

#[test]
fn families_nest_unpack_and_scope_their_names() {
    let set = load(
        "let n = 7
        for op, unit in [('iadd', 0), ('imul', 1)] {
            for bits in [8, 16] {
                let n = bits + unit
                {op}_{bits}: (('{op}@{bits}', a, unit), (op, a, n))
            }
        }
        let inner = ('ineg', a)
        last: (('iadd', inner, n), inner)",
    );
    assert_eq!(names(&set), ["iadd_8", "iadd_16", "imul_8", "imul_16", "last"]);
    assert_eq!(sources(&set)[3..], ["(('imul@16', a, 1), ('imul', a, 17))", "(('iadd', ('ineg', a), 7), ('ineg', a))"]);
}

#[test]
fn numbers_are_computed_as_in_python() {
    let literal = |op: &str, text: &str| sides(&format!("(('{op}', a, {text}), a)")).0[1].literal(64).unwrap();
    for (text, value) in [
        ("-4", -4),
        ("0xffff_0000", 0xffff_0000),
        ("0b101", 5),
        ("0xffffffffffffffff", -1),
        ("~0xff", -256),
        ("(1 << 4) - 1", 15),
        ("1 << 4 - 1", 8),
        ("2 + 3 * 4 | 1", 15),
        ("-2 ** 4", -16),
        ("0xf0 >> 4 & 3", 3),
    ] {
        assert_eq!(literal("iadd", text).signed(), value, "{text}");
    }
    for (text, value) in [
        ("0", 0.0),
        ("-0.0", -0.0),
        (".5", 0.5),
        ("1e-3", 1e-3),
        ("1 / 4", 0.25),
        ("2.0 ** -14", 2f64.powi(-14)),
        ("float(3)", 3.0),
        ("float('-inf')", f64::NEG_INFINITY),
        ("0.5 / math.pi", 0.5 / std::f64::consts::PI),
    ] {
        assert_eq!(literal("fadd", text), Bits::from_f64(64, value), "{text}");
    }
}

#[test]
fn untyped_operands_take_any_literal() {
    let (search, _) = sides("(('bcsel', True, 1.0, -1), 0)");
    let values: Vec<u64> =
        [1, 32, 32].iter().zip(search).map(|(&bits, node)| node.literal(bits).unwrap().value).collect();
    assert_eq!(values, [1, 0x3f80_0000, 0xffff_ffff]);
}

#[test]
fn widths_are_inferred() {
    use Width::{Class, Fixed};
    let (search, replace) = sides("(('ishl', ('iadd', a, 1), b), ('ishl', a, b))");
    assert_eq!(widths(&search), [Class(0), Class(0), Class(0), Fixed(32), Class(0)]);
    assert_eq!(widths(&replace), [Class(0), Fixed(32), Class(0)]);
    assert_eq!(widths(&sides("(('flt', 'a@16', b), False)").0), [Fixed(16), Fixed(16), Fixed(1)]);
    // A conversion links nothing, and a number in its name is its result's width.
    let (search, replace) = sides("(('f2i', ('i2f32', a)), ('i2i', a))");
    assert_eq!((widths(&search), widths(&replace)), (vec![Class(0), Fixed(32), Class(1)], vec![Class(0), Class(1)]));
    assert_eq!(widths(&sides("(('b2f', a), ('f2f', '1.5@64'))").1), [Fixed(64), Class(0)]);
}

#[test]
fn only_inexact_and_contract_reach_nested_operations() {
    let inner_and_outer = |head: &str| flags(&sides(&format!("(('{head}', ('fneg', a), b), a)")).0);
    assert!(inner_and_outer("~fadd").iter().all(|flags| flags.contains(Flags::EXACT)));
    assert_eq!(inner_and_outer("fadd(contract)"), [Flags::NO_CONTRACT; 2]);
    assert_eq!(inner_and_outer("fadd(nsz, nnan,ninf)"), [Flags::empty(), Flags::PRESERVE_ALL]);
    let (_, replace) = sides("(('fneg', a), ('!fabs', ('fneg(preserve_nan_inf)', ('fsat(preserve_sz)', a))))");
    assert_eq!(flags(&replace), [Flags::PRESERVE_SZ, Flags::PRESERVE_NAN | Flags::PRESERVE_INF, Flags::EXACT]);
}

#[test]
fn every_condition_goes_on_a_variable_an_operation_or_the_root() {
    for condition in Condition::iter() {
        let (search, _) = sides(&format!("(('mov({condition})', ('mov@32({condition})', '#a@32({condition})')), a)"));
        assert!(search.iter().all(|node| node.condition == Some(condition)), "{condition}");
        assert_eq!(search[0].term, Term::Variable { index: 0, constant: true });
    }
}

#[test]
fn swizzles_select_lanes() {
    let (_, replace) = sides("(('fdot4', a, b), ('fdot2', 'a.wx', ('vec2', 'b.c', ('fneg.y', b))))");
    let lanes: Vec<Vec<usize>> = replace.iter().map(|node| node.lanes().collect()).collect();
    assert_eq!(lanes, [vec![3, 0], vec![2], vec![], vec![1], vec![], vec![]]);
}

#[test]
fn only_commutative_nodes_with_different_operands_swap() {
    let swaps = |search: &str| load(&format!("({search}, a)")).rules[0].swaps;
    assert_eq!(swaps("('isub', a, b)"), 0);
    assert_eq!(swaps("('iadd', a, a)"), 0);
    assert_eq!(swaps("('ffma', a, ('fadd', b, c), d)"), 2);
}

#[test]
fn a_replacement_builds_a_repeated_term_once() {
    assert_eq!(sides("(('imul', a, -2), ('iadd', ('ineg', a), ('ineg', a)))").1.len(), 3);
}

#[test]
fn option_strings_follow_the_precedence_of_c() {
    let (bfe, bfm) = (TargetOptions::HAS_BFE, TargetOptions::HAS_BFM);
    let table = |text: &str| {
        let set = load(&format!("(('inot', a), a, '{text}')"));
        [TargetOptions::empty(), bfe, bfm, bfe | bfm].map(|options| u8::from(set.applies(&set.rules[0], options)))
    };
    assert_eq!(table("options->has_bfe"), [0, 1, 0, 1]);
    assert_eq!(table("!options->has_bfe && options->has_bfm"), [0, 0, 1, 0]);
    assert_eq!(table("options->has_bfe || options->has_bfm && false"), [0, 1, 0, 1]);
    assert_eq!(table("!(has_bfe||has_bfm)"), [1, 0, 0, 0]);
}

#[test]
fn a_guard_computes_with_several_constants() {
    for extras in ["when(('ult', b, c)), 'true'", "'true', when(('ult', b, c))"] {
        let set = load(&format!("(('ubfe', a, '#b', '#c'), a, {extras})"));
        let (rule, nodes) = (&set.rules[0], set.nodes_of(&set.rules[0]));
        assert_eq!(set.string(&rule.variables), "a b c");
        let holds = |variables: [u64; 3]| {
            let mut values = vec![Bits::new(1, 0); nodes.len()];
            for at in rule.guard.clone().map(usize::from) {
                values[at] = nodes[at].evaluate(values[0], &[], |i| Bits::new(32, variables[i]), |i| values[i]);
            }
            values[usize::from(rule.guard.end) - 1].value == 1
        };
        assert!(holds([0, 1, 2]) && !holds([0, 2, 2]));
    }
}

#[test]
fn a_rule_s_source_loads_as_the_same_rule() {
    let set =
        load("let k = ('fmul', '#b', -1e30)\n(('~fadd', a, k), ('fmin', a, math.inf), 'has_bfe', when(('flt', b, 0)))");
    assert_eq!(load(sources(&set)[0]).nodes, set.nodes);
}
