//! Random shaders on the emulator, in both wave sizes, against lavapipe.
//!
//! `RDNAC_RANDOM_SEEDS=FIRST..END` chooses the shaders. Add `-- --nocapture` to see the summary.

#![allow(clippy::print_stdout, reason = "a long run is summarized")]

mod lavapipe;
#[path = "../src/commands/check/subject.rs"]
mod subject;

use lavapipe::Lavapipe;
use rayon::prelude::*;
use rdnac::{Compiler, Module, Options, Statistic};
use rdnac_amber::toolchain::{self, Language, ShaderStage};
use rdnac_emulator::Memory;
use rdnac_harness::Resources;
use rdnac_harness::check::{Mode, Reference, Subject};
use std::error::Error;
use std::ops::Range;
use subject::{Compilers, Entry};

const QUICK_SEEDS: Range<u64> = 0..8;

#[derive(Default)]
struct Agreement {
    spilled: bool,
    /// The NIR interpreter sided with the machine code.
    outvoted_lavapipe: bool,
}

fn compare(seed: u64, lavapipe: &Lavapipe, wave_sizes: &[(u32, Compilers)]) -> Result<Agreement, Box<dyn Error>> {
    let case = rdnac_generator::generate(seed);
    let spirv = toolchain::build(case.glsl.as_bytes(), Language::Glsl(ShaderStage::Compute), None)?;
    let expected = lavapipe.run(&spirv, case.workgroups, &case.buffers)?;

    let mut inputs = Resources::new(case.workgroups, &[]);
    let addresses: Vec<u64> =
        (0..).zip(case.buffers).map(|(binding, bytes)| inputs.bind_buffer(0, binding, bytes)).collect();
    let contents = |memory: &Memory| -> Vec<Vec<u8>> {
        addresses.iter().map(|&address| memory.rest_of_region(address).expect("it is bound").to_vec()).collect()
    };

    let (module, mut agreement) = (&Module::parse(&spirv)?, Agreement::default());
    for (wave_size, compilers) in wave_sizes {
        let subject = Entry { compilers, module, entry: &module.entry_points[0], request: &|_| Default::default() };
        let (binary, mut resources) = (subject.compile(Mode::AsGiven, None, &mut |_, _| {})?.binary, inputs.clone());
        agreement.spilled |= binary.statistics[Statistic::SpillVgprs] + binary.statistics[Statistic::SpillSgprs] > 0;
        resources.dispatch(&binary).map_err(|fault| format!("wave{wave_size}: {fault}"))?;
        let actual = contents(&resources.memory);
        if actual != expected {
            let interpreted = contents(&Reference::new(&subject)?.run(inputs.clone())?);
            if interpreted != actual {
                let side = if interpreted == expected { "lavapipe" } else { "neither" };
                return Err(
                    format!("wave{wave_size} differs from lavapipe, and the interpreter agrees with {side}").into()
                );
            }
            agreement.outvoted_lavapipe = true;
        }
    }
    Ok(agreement)
}

#[test]
fn random_shaders_agree_with_lavapipe() {
    let seeds = std::env::var("RDNAC_RANDOM_SEEDS").map_or(QUICK_SEEDS, |text| {
        let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        range.filter(|range: &Range<u64>| !range.is_empty()).expect("RDNAC_RANDOM_SEEDS is FIRST..END")
    });
    let wave_sizes = [32, 64].map(|size| {
        let compiler = Compiler::new(Options { wave_size: Some(size), ..Options::default() });
        (size, compiler.and_then(Compilers::new).expect("the options are valid"))
    });
    let lavapipe = Lavapipe::open();
    let compare = |seed| (seed, compare(seed, &lavapipe, &wave_sizes).map_err(|error| format!("seed {seed}: {error}")));
    let results: Vec<_> = seeds.into_par_iter().map(compare).collect();

    let seeds_that = |holds: fn(&Agreement) -> bool| -> Vec<u64> {
        results.iter().filter(|(_, result)| result.as_ref().is_ok_and(holds)).map(|&(seed, _)| seed).collect()
    };
    let (spilled, outvoted) =
        (seeds_that(|agreement| agreement.spilled), seeds_that(|agreement| agreement.outvoted_lavapipe));
    let failures: Vec<&str> =
        results.iter().filter_map(|(_, result)| result.as_ref().err().map(String::as_str)).collect();
    println!(
        "{} shaders: {} failed, {} spilled; the interpreter outvoted lavapipe on seeds {outvoted:?}",
        results.len(),
        failures.len(),
        spilled.len()
    );
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    // The interpreter shares our frontend, so a fault there would outvote lavapipe too, and often.
    assert!(outvoted.len() <= results.len().div_ceil(20), "lavapipe is outvoted too often: {outvoted:?}");
}
