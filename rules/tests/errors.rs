//! Bad rule files end in an error that shows the cause.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use rdnac_rules::{Error, RuleSet};

fn error(text: &str) -> Error {
    RuleSet::default().prepend("my.rules", text).expect_err(text)
}

/// A line with the offending span between `«` and `»`, and a part of the message.
const FAULTS: &[(&str, &str)] = &[
    ("((«'iadf'», a, b), a)", "unknown opcode `iadf`; did you mean `iadd`?"),
    ("((«'load_ubo'», a, b), a)", "unknown opcode `load_ubo`"),
    ("(('inot', «'a(is_od)'»), a)", "unknown condition `is_od`; did you mean `is_odd`?"),
    ("((«'fneg(nzs)'», a), a)", "did you mean `nsz`?"),
    ("(('inot', a), a, «'options->has_bfx'»)", "unknown option `has_bfx`; did you mean `has_bfe`?"),
    ("(('inot', a), a, «'options->vectorize_everything'»)", "the options are lower_bitfield_insert,"),
    ("(('inot', a), a, «'(has_bfe'»)", "expected `)` in the option string"),
    ("(('inot', a), a, «'has_bfe | has_bfm'»)", "cannot read `| has_bfm`"),
    ("(('inot', a), a, 'true', «'true'»)", "at most one option string"),
    ("(«('iadd', a)», a)", "`iadd` takes 2 operands, not 1"),
    ("(('inot', a), «b»)", "`b` is not bound by the search"),
    ("(('inot', «'a b'»), a)", "not a variable's name"),
    ("(('fmul', a, «1»), a)", "expected a float here; write `1.0`"),
    ("(('fmul', a, b), «2»)", "expected a float here"),
    ("(('imul', a, «1.0»), a)", "expected an integer here"),
    ("(('bcsel', «1», a, b), a)", "expected `True` or `False` here"),
    ("(('iadd', a, «1 << 64»), a)", "does not fit in 64 bits"),
    ("(('iadd', a, «1.0 << 2»), a)", "`<<` cannot be applied"),
    ("(('iadd', a, «12z»), a)", "not a number"),
    ("(('inot', «'a@7'»), a)", "`@7` is not 1, 8, 16, 32 or 64"),
    ("(('iadd', 'a@8', «'b@16'»), a)", "both 8 and 16 bits"),
    ("(('ineg', a), ('ubfe', «a», 0, 1))", "needs 32 bits, but the search matches any width"),
    ("(('i2i', a), «a»)", "two widths to be equal"),
    ("(('b2i', a), ('u2u', «1»))", "nothing says how wide"),
    ("((«'fneg'», 'a@8'), a)", "a float is 16, 32 or 64 bits wide, not 8"),
    ("(('bcsel@8', a, «1.0», b), b)", "a float is 16, 32 or 64 bits wide, not 8"),
    ("(('ineg@8', a), («'f2i'», a))", "a float is 16, 32 or 64 bits wide, not 8"),
    ("(('inot', a), «'#a'»)", "belong in the search"),
    ("(('fneg', a), («'~fabs'», a))", "belong in the search"),
    ("((«'!fneg'», a), a)", "belong in the replacement"),
    ("(('inot', «'a(is_odd,is_used_once)'»), a)", "at most one condition"),
    ("(('inot', «'a(is_odd'»), a)", "expected `)` after the conditions"),
    ("(('inot', «'a.x'»), a)", "swizzles and float flags go on operations"),
    ("(('bany2', a), «'a.z'»)", "reads a lane that the value need not have"),
    ("(('bany2', a), «'a.q'»)", "not a swizzle"),
    ("(('fneg', a), («'fdot2'», a, a))", "only in the vector phase"),
    ("(('iadd', a, '#b'), a, when(('ult', «a», b)))", "write `#a` in the search"),
    ("(('iadd', a, '#b'), a, when(«b»))", "a guard is an operation"),
    ("(('iadd@8', a, '#b'), a, when(«('ineg', b)»))", "both 8 and 1 bits"),
    ("(('inot', a), «when(('ult', a, a))»)", "`when` goes after the replacement"),
    ("«(a, a)»", "its search is an operation"),
    ("(«(1, a)», a)", "starts with its opcode"),
    ("«optimizations» = [", "expected a rule"),
    ("(('inot', a) «a»)", "expected `,` or `)`"),
    ("((«'»inot, a), a)", "this string is not closed"),
    ("((«‘»inot’, a), a)", "unexpected character"),
    ("x: (('inot', a), a) «x: (('inot', a), a)»", "already a rule named `x`"),
    ("((«'{op}'», a), a)", "`op` is not bound"),
    ("«version 2»", "up to version 1"),
    ("«phase early»", "the phases are"),
    ("for op in ['iadd']«:»", "Python's loops are not read"),
    ("for op in «3» { }", "expected a list"),
    ("for x, y in [«(1, 2, 3)»] { }", "expected 2 values"),
    ("let «=» 3", "expected a name"),
];

#[test]
fn each_fault_is_shown_with_its_file_line_and_span() {
    for (marked, message) in FAULTS {
        let (before, rest) = marked.split_once('«').unwrap();
        let (span, after) = rest.split_once('»').unwrap();
        for end in ["\n", "\r\n", "\r"] {
            let error = error(&format!("\u{feff}# é{end}{end}{before}{span}{after}{end}"));
            let shown = error.to_string();
            assert!(error.message.contains(message), "{marked}: {shown}");
            assert_eq!(error.line, 3, "{shown}");
            let carets = format!("  | {}{}", " ".repeat(before.len()), "^".repeat(span.chars().count()));
            let expected = format!("my.rules:3:{}\n  |\n3 | {before}{span}{after}\n{carets}", before.len() + 1);
            assert!(shown.contains(&expected), "{marked}: {shown}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_says_so() {
    let error = error("(('inot', a), a)\n(('inot', a),\n\n");
    assert_eq!((error.line, error.message.as_str()), (2, "the file ends in the middle of a rule"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let variables = (0..25).fold("0".to_string(), |sum, i| format!("('iadd', {sum}, v{i})"));
    for (text, message) in [
        ("(".repeat(100_000), "nesting is limited"),
        (format!("let x = {}1", "-".repeat(100_000)), "nesting is limited"),
        ("let x = (x, x)\n".repeat(64), "limited to 4096 terms"),
        ("let x = when(x)\n".repeat(50_000), "nesting is limited"),
        (format!("{}(x, a)", "let x = ('inot', x)\n".repeat(2000)), "nesting is limited"),
        (format!("let x = 'x'\n{}", "let x = '{x}{x}'\n".repeat(64)), "a string is limited"),
        (format!("{}{}", "for x in [0, 1, 2, 3] {".repeat(30), "}".repeat(30)), "a file is limited"),
        (format!("({variables}, 0)"), "limited to 24 variables"),
        (format!("(('inot', a), a, '{}true')", "!".repeat(100_000)), "string is limited"),
    ] {
        let found = error(&text).message;
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn a_fault_is_shown_on_a_long_line_of_tabs_and_wide_characters() {
    for filler in ["\t", " ", "\t\t\u{3000}"] {
        for before in [0, 30, 200] {
            let text = format!("{}?{}é", "\t".repeat(before), filler.repeat(200));
            assert!(error(&text).to_string().contains('?'), "{text:?}");
        }
    }
}

const SOUND: &str = "\u{feff}version 1 # é\r
let k = ('ishl', '1@64', 2 ** 3 - 0x1)
for op, n in [('iadd', 4), ('ior', 8)] {
    required {op}_{n}: (('{op}@64(is_used_once)', 'a(is_unsigned_multiple_of_{n})', '#b'), (op, k, a), when(('ult', b, n)))
}
phase late
(('~fmul(nsz)', ('b2f', 'c@1'), -1.5e3), ('!bcsel', c, float('inf'), 0), '!(options->has_bfe && true)'),
(('fdot2', ('vec2', a, b), c), ('fmul', a, 'c.y'))
";

const PIECES: &[&str] = &[
    "",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "'",
    "\"",
    "#",
    "~",
    "!",
    "@",
    ".",
    "-",
    "**",
    "<<",
    "\n",
    "\r",
    "\t",
    "é",
    "漢",
    "\u{feff}",
    "\0",
    "0",
    "1",
    "64",
    "1.0",
    "a",
    ".xyzw",
    "True",
    "()",
    "when",
    "for",
    "let",
    "vec4",
    "'fdot3'",
    "99999999999999999999999999999999999999",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_never_panics(edits in prop::collection::vec((any::<Index>(), 0..6usize, select(PIECES)), 0..4), cut: Option<Index>) {
        let mut text: Vec<char> = SOUND.chars().collect();
        for (at, removed, piece) in &edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + removed), piece.chars());
        }
        text.truncate(cut.map_or(usize::MAX, |cut| cut.index(text.len())));
        let mut set = RuleSet::default();
        match set.prepend("my.rules", &String::from_iter(text)) {
            Ok(count) => prop_assert_eq!(count, set.rules.len()),
            Err(error) => {
                prop_assert!(cut.is_some() || !edits.is_empty(), "{error}");
                prop_assert!(error.to_string().contains("my.rules") && set.rules.is_empty(), "{error}");
            }
        }
    }
}
