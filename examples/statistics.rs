// Compiles a shader and reads its statistics: `cargo run --example statistics -- examples/shaders/blur.comp.spv`

use rdnac::{Compiler, Module, Options, Request, Statistic, words_from_bytes};
use std::io::Write;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name a .spv file")?;
    let words = words_from_bytes(&std::fs::read(path)?)?;
    let module = Module::parse(&words)?;
    let compiler = Compiler::new(Options { wave_size: Some(32), ..Options::default() })?;
    for entry in &module.entry_points {
        let binary = compiler.compile(&module, entry, Request::default())?.binary;
        let [instrs, vgprs] = [Statistic::Instrs, Statistic::Vgprs].map(|statistic| binary.statistics[statistic]);
        writeln!(std::io::stdout(), "{}: {instrs} instructions, {vgprs} VGPRs", entry.name)?;
    }
    Ok(())
}
