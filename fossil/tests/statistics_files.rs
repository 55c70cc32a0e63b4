//! Statistics files from bytes to report.

use proptest::prelude::*;
use rdnac_fossil::*;

const BEFORE: &str = "\
Database,Pipeline hash,Executable name,Subgroups per SIMD,Hash,Instructions,Scratch size,Copies
db/race.1.foz,000000000000000a,vertex,32,1,7777,0,4
db/race.1.foz,000000000000000a,vertex,32,1,200,0,4
db/race.1.foz,000000000000000a,fragment,16,2,100,0,2
db/menu.1.foz,0000000000000010,compute,32,3,20,0,
db/menu.1.foz,0000000000000011,compute,32,4,480,0,1
db/menu.1.foz,0000000000000012,compute,32,5,9,0,1
";

const AFTER: &str = "\
Database,Pipeline hash,Executable name,Subgroups per SIMD,Hash,Instructions,Scratch size,Copies
db/race.1.foz,000000000000000a,Vertex Shader,24,6,180,512,3
db/race.1.foz,000000000000000a,Fragment Shader,20,7,110,0,3
Pipeline hash,Database,Executable name,Subgroups per SIMD,Hash,Instructions,Scratch size,Copies
0000000000000010,db/menu.1.foz,compute,32,8,20,0,5
0000000000000011,db/menu.1.foz,compute,32,4,480,0,1
";

const TOTALS: &str = "\
*** Shaders only in 'before' results are ignored:
menu/0000000000000012/cs
from 1 apps: menu

Totals:
MaxWaves: 112 -> 108 (-3.57%); split: +3.57%, -7.14%
Instrs: 800 -> 790 (-1.25%); split: -2.50%, +1.25%
Scratch: 0 -> 512 (+inf%)

Totals from 3 (75.00% of 4) affected shaders:
MaxWaves: 80 -> 76 (-5.00%); split: +5.00%, -10.00%
Instrs: 320 -> 310 (-3.12%); split: -6.25%, +3.12%
Scratch: 0 -> 512 (+inf%)

";

fn table(text: &str) -> Table {
    Table::parse(text.as_bytes()).unwrap()
}

fn report(before: &[u8], options: ReportOptions) -> String {
    Diff::new(&Table::parse(before).unwrap(), &table(AFTER)).report(options).to_string()
}

fn row(database: &str, statistics: Statistics) -> Row {
    Row {
        database: database.into(),
        pipeline_type: PipelineType::Compute,
        pipeline_hash: 1,
        durations: Durations::default(),
        executable: "compute".into(),
        subgroup_size: 64,
        driver_hash: 0xabc,
        statistics,
    }
}

fn csv(rows: &[Row]) -> String {
    let mut bytes = Vec::new();
    write_csv(rows, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_report_has_notices_totals_and_a_table() {
    let rule = format!(" {}", "-".repeat(57));
    let table = [
        " PERCENTAGE DELTAS Shaders  MaxWaves   Instrs   Scratch  ",
        " menu              2           .         .         .     ",
        " race              2         -8.33%    -3.33%    +inf%   ",
        &rule,
        " All affected      3         -5.00%    -3.12%    +inf%   ",
        &rule,
        " Total             4         -3.57%    -1.25%    +inf%   ",
    ];
    assert_eq!(report(BEFORE.as_bytes(), ReportOptions::default()), format!("{TOTALS}{}\n\n", table.join("\n")));
}

#[test]
fn better_is_green_and_worse_is_red() {
    let report = report(BEFORE.as_bytes(), ReportOptions { hide_table: true, color: true });
    assert!(report.contains("MaxWaves: 112 -> 108 (\x1b[31m-3.57%\x1b[0m); split: \x1b[32m+3.57%"), "{report}");
}

#[test]
fn a_file_saved_again_gives_the_same_report() {
    let each_line = |change: fn(&str) -> String| BEFORE.lines().map(|line| change(line) + "\n").collect::<String>();
    let texts = [
        format!("\u{feff}{BEFORE}"),
        format!("Nightly \"run, 2 May\n\n{BEFORE}"),
        BEFORE.replace('\n', "\r\n"),
        BEFORE.replace('\n', "\r"),
        BEFORE.replace('\n', "\n,,,\n\n"),
        BEFORE.replace(',', ";"),
        BEFORE.replace(',', "\t"),
        BEFORE.replace(',', ", "),
        BEFORE.replace("Instructions", "INSTRUCTIONS").replace("Database", "database"),
        BEFORE.replace("00000000000000", "").replace(",480,", ",480.0,"),
        each_line(|line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(|line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        each_line(|line| format!(",{line},,")),
    ];
    let utf16 = format!("\u{feff}{BEFORE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let report = report(&bytes, ReportOptions { hide_table: true, color: false });
        assert_eq!(report, TOTALS, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn damage_is_an_error_with_its_line() {
    let number = |cell: &str| Problem::Number { statistic: Statistic::Instrs, cell: cell.into() };
    let cases = [
        ("0000000000000011", "1.2E+15", 6, Problem::PipelineHash("1.2E+15".into())),
        (",480,", ",1.000,", 6, number("1.000")),
        (",480,", ",\"1,480\",", 6, number("1,480")),
        (",480,", ",-1,", 6, number("-1")),
        (",480,", ",1,480,", 6, Problem::CellCount { found: 9, expected: 8 }),
        (",5,9,0,1\n", ",5", 7, Problem::CellCount { found: 5, expected: 8 }),
        ("fragment", "", 4, Problem::EmptyKey("Executable name")),
        ("Copies", "Instructions", 1, Problem::RepeatedColumn("Instructions")),
        ("Executable name", "Stage", 1, Problem::MissingColumn("Executable name")),
        ("Database", "File", 1, Problem::NoHeader),
        ("Database", "a.foz,0b,vertex,32,1,7,0,4\nDatabase", 1, Problem::RowAboveHeader),
    ];
    for (from, to, line, problem) in cases {
        let text = BEFORE.replace(from, to).replace('\n', "\r\n");
        assert_eq!(Table::parse(text.as_bytes()), Err(ParseError { line, problem }));
    }
    assert_eq!(Table::parse(b"title\ncaf\xe9"), Err(ParseError { line: 2, problem: Problem::Encoding }));
}

#[test]
fn best_and_worst_follow_the_direction() {
    let (before, after) = (table(BEFORE), table(AFTER));
    let diff = Diff::new(&before, &after);
    let names = |moves: Vec<(Pair, Change)>| {
        moves.iter().map(|(pair, change)| format!("{} {change}", pair.after.stage)).collect::<Vec<_>>()
    };
    assert_eq!(names(diff.best(Statistic::Instrs, 9)), ["vs -10.00%"]);
    assert_eq!(names(diff.best(Statistic::MaxWaves, 9)), ["fs +25.00%"]);
    assert_eq!(names(diff.worst(Statistic::MaxWaves, 9)), ["vs -25.00%"]);
}

#[test]
fn loose_shaders_are_named_by_path() {
    let (before, after) = (Table::from_rows(&[row("ui/blur.spv", Statistics::default())]), Table::from_rows([]));
    let report = Diff::new(&before, &after).report(ReportOptions::default()).to_string();
    assert!(report.contains("ui/blur.spv (cs, entry point 1)\nfrom 1 apps: ui\n"), "{report}");
}

#[test]
fn rows_are_written_as_radv_writes_them() {
    let mut statistics = Statistics::default();
    (statistics[Statistic::Sgprs], statistics[Statistic::Vopd]) = (108, 3);
    let text = csv(&[row("=a,b.spv", statistics)]);
    let (header, row) = text.split_once('\n').unwrap();
    assert!(header.starts_with("Database,Pipeline type,Pipeline hash,PSO wall duration (ns),"));
    assert!(header.ends_with(",Pre-Sched VGPRs,VALU,SALU,VMEM,SMEM,VOPD"));
    let zeros = "0,".repeat(23);
    assert_eq!(
        row,
        format!("\"'=a,b.spv\",COMPUTE,0000000000000001,0,0,0,compute,64,0x0000000000000abc,108,{zeros}3\n")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn written_rows_read_back(names in prop::collection::vec("[-=+@',;\" \t\n\ré/.a]{0,6}a|Database", 1..5), values: [Option<u64>; 25]) {
        let statistics = Statistic::CSV_ORDER.iter().zip(values).filter_map(|(&s, value)| Some((s, value?))).collect();
        let rows: Vec<_> = names.iter().map(|name| row(name, statistics)).collect();
        prop_assert_eq!(table(&csv(&rows)), Table::from_rows(&rows));
    }

    #[test]
    fn no_edit_panics(at in 0..BEFORE.len(), cut in 0..9usize, text in "[,\"\r\n;./é0-9]{0,4}") {
        let edited = format!("{}{text}{}", &BEFORE[..at], &BEFORE[BEFORE.len().min(at + cut)..]);
        match Table::parse(edited.as_bytes()) {
            Ok(_) => prop_assert!(report(edited.as_bytes(), ReportOptions::default()).contains("Totals from")),
            Err(error) => prop_assert!(error.line <= 1 + edited.matches(['\r', '\n']).count()),
        }
    }
}
