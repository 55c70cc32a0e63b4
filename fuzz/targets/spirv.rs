//! Compiles a module all the way, so that what the frontend lets through is tried on the passes and the backend.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rdnac::{Compiler, Module, Options, Request, words_from_bytes};
use std::sync::LazyLock;

static COMPILER: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(Options::default()).unwrap());

fuzz_target!(|bytes: &[u8]| {
    let Ok(words) = words_from_bytes(bytes) else { return };
    let Ok(module) = Module::parse(&words) else { return };
    if let Ok(compiled) = COMPILER.compile(&module, &module.entry_points[0], Request::default()) {
        _ = compiled.binary.listing().to_string();
    }
});
