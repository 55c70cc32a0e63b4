#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &str| {
    _ = rdnac_rules::RuleSet::default().prepend("fuzz.rules", text).map_err(|error| error.to_string());
});
