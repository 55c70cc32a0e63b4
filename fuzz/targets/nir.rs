//! Whatever parses can be printed, and that text parses too.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rdnac_nir::text::parse;

fuzz_target!(|text: &str| {
    if let Ok(shader) = parse(text) {
        let printed = shader.to_string();
        parse(&printed).unwrap_or_else(|error| panic!("{error} in:\n{printed}"));
    }
});
