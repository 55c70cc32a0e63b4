//! Reads two files, with a form feed between them, and writes every report of their diff.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rdnac_fossil::{Diff, Findings, Limit, ReportOptions, Statistic, Table};

fuzz_target!(|bytes: &[u8]| {
    let tables = bytes.splitn(2, |&byte| byte == b'\x0c').map(Table::parse);
    let Ok(tables) = tables.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string()) else { return };
    let diff = Diff::new(&tables[0], &tables[tables.len() - 1]);
    let limits = ["Instrs>1%", "any:MaxWaves<0%", "any:Scratch>0"].map(|limit| limit.parse::<Limit>().unwrap());
    let breaches: Vec<_> = limits.iter().filter_map(|limit| limit.check(&diff)).collect();
    let ranked = &[Statistic::Instrs];
    let findings = Findings { diff: &diff, ranked, top: 2, breaches: &breaches, update_command: None };
    _ = format!("{}{}{}", diff.report(ReportOptions::default()), findings.markdown(), findings.json());
    findings.page("title".into()).html();
});
