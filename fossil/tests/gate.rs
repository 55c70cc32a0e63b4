//! Limits, and names in Markdown.

use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use rdnac_fossil::*;

fn table(instructions: &[u64]) -> Table {
    let rows: String =
        instructions.iter().enumerate().map(|(key, count)| format!("a.foz,{key},compute,{count}\n")).collect();
    Table::parse(format!("Database,Pipeline hash,Executable name,Instructions\n{rows}").as_bytes()).unwrap()
}

fn breaks(limit: &str, before: &[u64], after: &[u64]) -> bool {
    limit.parse::<Limit>().unwrap().check(&Diff::new(&table(before), &table(after))).is_some()
}

#[test]
fn limits_hold_for_totals_or_for_each_shader() {
    let (before, after) = ([100, 1000, 0], [110, 990, 0]);
    for limit in ["any:Instrs>9.9%", " ANY : instructions > 9 ", "any:Instrs<-0.5%", "changed", "VGPRs>5"] {
        assert!(breaks(limit, &before, &after), "{limit}");
    }
    for limit in ["Instrs>0%", "total:Instrs<0", "any:Instrs>+10%", "any:Instrs>10", "added", "removed", "failing"] {
        assert!(!breaks(limit, &before, &after), "{limit}");
    }
}

#[test]
fn zero_and_missing_shaders() {
    assert!(breaks("Instrs>1000%", &[0], &[1]));
    assert!(breaks("Instrs<-99%", &[1], &[0]) && !breaks("Instrs<-100%", &[1], &[0]));
    assert!(breaks("Instrs>1%", &[1], &[]) && breaks("changed", &[1], &[]));
    assert!(breaks("failing", &[1, 2], &[1]) && breaks("removed", &[1], &[]) && breaks("Added", &[1], &[1, 2]));
}

#[test]
fn a_bad_limit_names_its_fault() {
    let error = |text: &str| text.parse::<Limit>().unwrap_err();
    assert_eq!(error("Instrs"), LimitError::Syntax);
    assert_eq!(error("each:Instrs>1"), LimitError::Syntax);
    assert_eq!(error("Hash>0"), LimitError::Statistic("Hash".into()));
    assert_eq!(error("Instrs>=1%"), LimitError::Amount("=1%".into()));
    assert_eq!(error("Instrs>nan"), LimitError::Amount("nan".into()));
    assert_eq!(error("MaxWaves<5%"), LimitError::BrokenByNoChange);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_move_of_exactly_the_limit_passes(hundredths in 0..20_000u64, scale in 1..1_000_000u64) {
        let limit = format!("Instrs>{}.{:02}%", hundredths / 100, hundredths % 100);
        let (before, after) = (10_000 * scale, (10_000 + hundredths) * scale);
        prop_assert!(!breaks(&limit, &[before], &[after]) && breaks(&limit, &[before], &[after + 1]));
    }

    #[test]
    fn a_name_stays_text_in_markdown(stem in r"[`a<][ `|\\*_<>\[\]()@#&;:!a]{0,12}") {
        let after = Table::parse(format!("Database,Pipeline hash,Executable name,VALU\n{stem}.spv,0,compute,1").as_bytes()).unwrap();
        let before = table(&[]);
        let diff = Diff::new(&before, &after);
        let markdown = Findings { diff: &diff, ranked: &[], top: 0, breaches: &[], update_command: None }.markdown().to_string();
        let row = Parser::new_ext(&markdown, Options::all()).skip_while(|event| *event != Event::Start(Tag::TableRow));
        prop_assert_eq!(row.into_iter().nth(2), Some(Event::Code(format!("{stem}.spv (cs)").into())));
    }
}
