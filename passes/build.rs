//! Checks the built-in rules and writes them out as static tables, so that they cost nothing at start-up.

use rdnac_rules::RuleSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

/// In the order in which their rules are tried.
const FILES: [&str; 13] = [
    "reductions",
    "select",
    "boolean",
    "compare",
    "integer",
    "multiple_of",
    "bits",
    "float",
    "division",
    "late",
    "narrow",
    "wide",
    "lower",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut set = RuleSet::default();
    for name in FILES.iter().rev() {
        let path = format!("rules/{name}.rules");
        set.prepend(&path, &fs::read_to_string(&path)?).unwrap_or_else(|error| panic!("{error}"));
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("built_in.rs"), set.to_rust())?)
}
