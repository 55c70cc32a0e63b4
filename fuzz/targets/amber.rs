#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|text: &str| -> Corpus {
    // A script can name files, and must not reach the real ones.
    if text.to_ascii_uppercase().contains("FILE") && text.contains('/') {
        return Corpus::Reject;
    }
    _ = rdnac_amber::Script::parse(text, "no such folder/script.amber").map_err(|error| error.to_string());
    Corpus::Keep
});
