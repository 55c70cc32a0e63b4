//! Random shaders on the emulator, in both wave sizes, against lavapipe.
//!
//! `RDNAC_RANDOM_SEEDS=FIRST..END` chooses the shaders. Add `-- --nocapture` to see the summary. `RDNAC_RANDOM_CACHE`
//! names a folder that keeps the SPIR-V and lavapipe's results, which take most of the time.

#![allow(clippy::print_stdout, reason = "a long run is summarized")]

mod lavapipe;

use lavapipe::Lavapipe;
use rayon::prelude::*;
use rdnac::subject::{Compilers, UnderTest};
use rdnac::{Compiler, Module, Options, Statistic};
use rdnac_amber::toolchain::{self, Language, ShaderStage, SpirvVersion};
use rdnac_emulator::Memory;
use rdnac_generator::{Case, Reference};
use rdnac_harness::Resources;
use rdnac_harness::check::{self, Mode, Subject};
use std::error::Error;
use std::hash::Hash;
use std::ops::Range;
use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const QUICK_SEEDS: Range<u64> = 0..10;
const WAVE_SIZES: [u32; 2] = [32, 64];

struct Agreement {
    spilled: bool,
    with_lavapipe: bool,
}

/// What other programs make of a case.
struct Peers {
    lavapipe: Lavapipe,
    cache: Option<PathBuf>,
}

impl Peers {
    fn cached(&self, key: impl Hash, compute: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let Some(folder) = &self.cache else { return compute() };
        let mut digest = xxhash_rust::xxh3::Xxh3Default::new();
        key.hash(&mut digest);
        let file = folder.join(format!("{:032x}", digest.digest128()));
        if let Ok(bytes) = std::fs::read(&file) {
            return Ok(bytes);
        }
        let (bytes, draft) = (compute()?, file.with_extension("draft"));
        std::fs::write(&draft, &bytes).and_then(|()| std::fs::rename(&draft, &file))?;
        Ok(bytes)
    }

    fn spirv(&self, glsl: &str) -> Result<Vec<u32>> {
        let bytes = self.cached(glsl, || {
            let words =
                toolchain::build(glsl.as_bytes(), Language::Glsl(ShaderStage::Compute), Some(SpirvVersion::V1_3));
            Ok(words?.iter().flat_map(|word| word.to_le_bytes()).collect())
        });
        Ok(rdnac::words_from_bytes(&bytes?)?)
    }

    /// All the buffers after the dispatch, for one wave size and then the other.
    fn results(&self, case: &Case, spirv: &[u32]) -> Result<Vec<u8>> {
        let inputs = WAVE_SIZES.map(|size| case.buffers(size));
        let key = (self.lavapipe.version, spirv, case.workgroups, &inputs);
        self.cached(key, || Ok(self.lavapipe.run(spirv, case.workgroups, &inputs)?.concat()))
    }
}

fn compare(case: &Case, peers: &Peers, compilers: &[Compilers]) -> Result<Agreement> {
    let spirv = peers.spirv(&case.glsl)?;
    let lavapipes = match &case.reference {
        Reference::Same => Some(peers.results(case, &spirv)?),
        Reference::Emulated(twin) => Some(peers.results(case, &peers.spirv(twin)?)?),
        Reference::Lockstep => None,
    };
    let (module, mut spilled) = (&Module::parse(&spirv)?, false);
    for (index, (size, compilers)) in WAVE_SIZES.into_iter().zip(compilers).enumerate() {
        let mut inputs = Resources::new(case.workgroups, &[]);
        let addresses: Vec<u64> =
            (0..).zip(case.buffers(size)).map(|(binding, bytes)| inputs.bind_buffer(0, binding, bytes)).collect();
        let contents = |memory: &Memory| -> Vec<u8> {
            addresses
                .iter()
                .flat_map(|&address| memory.rest_of_region(address).expect("it is bound"))
                .copied()
                .collect()
        };
        let subject = UnderTest { compilers, pipeline: &(module, &module.entry_points[0]) };
        let interpret = || -> Result<_> { Ok(contents(&check::Reference::new(&subject)?.run(inputs.clone())?)) };

        let (binary, mut resources) =
            (subject.compile(Mode::AsGiven, None, &mut |_, _| {})?.remove(0).binary, inputs.clone());
        spilled |= binary.statistics[Statistic::SpillVgprs] + binary.statistics[Statistic::SpillSgprs] > 0;
        resources.dispatch(&binary).map_err(|fault| format!("wave{size}: {fault}"))?;
        let actual = contents(&resources.memory);
        let problem = match lavapipes.as_ref().map(|both| &both[index * actual.len()..][..actual.len()]) {
            None if actual != interpret()? => "the interpreter",
            Some(expected) if actual != expected => match interpret()? {
                // The interpreter shares our frontend, so this does not show that lavapipe is wrong.
                interpreted if interpreted == actual => "lavapipe, as does the interpreter",
                interpreted if interpreted == expected => "lavapipe and the interpreter",
                _ => "lavapipe, and the interpreter from both",
            },
            _ => continue,
        };
        return Err(format!("wave{size} differs from {problem}").into());
    }
    Ok(Agreement { spilled, with_lavapipe: lavapipes.is_some() })
}

#[test]
fn random_shaders_agree_with_their_reference() {
    let seeds = std::env::var("RDNAC_RANDOM_SEEDS").map_or(QUICK_SEEDS, |text| {
        let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        range.filter(|range: &Range<u64>| !range.is_empty()).expect("RDNAC_RANDOM_SEEDS is FIRST..END")
    });
    let compilers = WAVE_SIZES.map(|size| {
        let compiler = Compiler::new(Options { wave_size: Some(size), ..Options::default() });
        compiler.and_then(Compilers::new).expect("the options are valid")
    });
    let cache = std::env::var_os("RDNAC_RANDOM_CACHE").map(PathBuf::from);
    cache.iter().for_each(|folder| std::fs::create_dir_all(folder).expect("the cache can be made"));
    let peers = Peers { lavapipe: Lavapipe::open(), cache };
    let compare = |seed| {
        let (case, file) = (rdnac_generator::generate(seed), format!("{}/{seed}.comp", env!("CARGO_TARGET_TMPDIR")));
        let report = |error: &_| {
            std::fs::write(&file, &case.glsl).expect("cargo has made the folder");
            println!("seed {seed}, saved as {file}: {error}");
        };
        compare(&case, &peers, &compilers).inspect_err(report).ok()
    };
    let results: Vec<Option<Agreement>> = seeds.into_par_iter().map(compare).collect();

    let count = |holds: fn(&Agreement) -> bool| results.iter().flatten().filter(|agreement| holds(agreement)).count();
    let (failed, spilled) = (results.len() - count(|_| true), count(|it| it.spilled));
    let (lavapipe, interpreter) = (count(|it| it.with_lavapipe), count(|it| !it.with_lavapipe));
    println!("{lavapipe} agree with lavapipe, {interpreter} with the interpreter, {failed} failed; {spilled} spilled");
    assert_eq!(failed, 0);
}
