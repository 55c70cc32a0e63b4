//! Comparisons with ACO, on shaders and dumps that are not in the repository. `docs/statistics.md` says how to run them.

#![allow(clippy::print_stdout, reason = "the figures are the result")]

mod executed;

use rdnac::Statistic::{self, *};
use rdnac_backend_rdna::statistics::{Assumptions, ReadError, read};
use rdnac_fossil::Table;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

fn folder(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} must name a folder")).into()
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let paths = all.map(|entry| entry.expect("the folder can be read").into_path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// Every dump, by each ending of its path: `b/c.spv.txt` is there as `c.spv` and as `b/c.spv`.
fn dumps() -> BTreeMap<PathBuf, PathBuf> {
    let endings = |dump: PathBuf| {
        let shader = dump.with_extension("");
        (0..shader.iter().count()).map(move |skipped| (shader.iter().skip(skipped).collect(), dump.clone()))
    };
    files(&folder("ACO_DUMPS"), "txt").into_iter().flat_map(endings).collect()
}

#[test]
#[ignore = "needs ACO's dumps and its statistics"]
fn acos_listings_get_acos_statistics() {
    let dumps = dumps();
    let (mut totals, mut shaders, mut ray_tracers) = (BTreeMap::<Statistic, [u64; 3]>::new(), 0, 0);
    for csv in files(&folder("ACO_STATISTICS"), "csv") {
        for shader in Table::read(csv).expect("a table of statistics").shaders() {
            let name = shader.database.trim_start_matches(['/', '.']);
            let dump = std::fs::read_to_string(&dumps[Path::new(name)]).expect("a dump");
            let listed = match read(dump.as_bytes(), Assumptions::default()) {
                Err(ReadError::Code { .. }) if dump.contains("image_bvh") => {
                    ray_tracers += 1;
                    continue;
                }
                listed => listed.unwrap_or_else(|error| panic!("{name}: {error}")),
            };
            shaders += 1;
            for (statistic, ours) in listed[0].statistics.iter() {
                let (theirs, total) = (shader.statistics[statistic], totals.entry(statistic).or_default());
                *total = [total[0] + ours, total[1] + theirs, total[2] + u64::from(ours != theirs)];
            }
        }
    }
    println!("{shaders} shaders, and {ray_tracers} with ray tracing instructions that were not read");
    println!("{:14} {:>14} {:>14} {:>7}", "", "rdnac stats", "ACO", "differ");
    for (statistic, [ours, theirs, differing]) in &totals {
        println!("{statistic:14} {ours:14} {theirs:14} {differing:7}");
    }
    assert!(shaders > 0);
    for (statistic, [ours, theirs, differing]) in totals {
        match statistic {
            // ACO may set aside registers that the code does not name.
            Latency | InvThroughput | Vgprs => assert!(100 * ours.abs_diff(theirs) <= 3 * theirs, "{statistic}"),
            _ => assert_eq!(differing, 0, "{statistic}"),
        }
    }
}
