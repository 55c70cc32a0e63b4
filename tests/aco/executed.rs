//! Runs our code and ACO's on the emulator, on the same inputs, and counts the instructions.

use crate::{dumps, files, folder};
use itertools::Itertools;
use rayon::prelude::*;
use rdnac::subject::{Compilers, UnderTest};
use rdnac::{Binary, Compiler, Module, Options, Statistic, words_from_bytes};
use rdnac_backend_rdna::abi::UserData;
use rdnac_backend_rdna::statistics::{Assumptions, read};
use rdnac_emulator::Kernel;
use rdnac_harness::check::{Mode, Reference, Subject, Symptom};
use rdnac_nir::op::index::memory::OFFSET;
use rdnac_nir::{Op, Shader, Stage};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each kernel runs on so many sets of inputs, if it has a defined result on that many.
const WORKLOADS: usize = 2;

/// What a shader needs from user SGPRs, before its ABI is lowered.
#[derive(Default, PartialEq)]
struct Needs {
    sets: BTreeSet<u32>,
    pushed_words: BTreeSet<u32>,
    reads_grid: bool,
}

impl Needs {
    fn of(shader: &Shader) -> Needs {
        let mut needs = Needs::default();
        for (value, instr) in shader.iter() {
            needs.reads_grid |= instr.op == Op::NumWorkgroups;
            if instr.op == Op::Descriptor {
                needs.sets.insert(instr.imm[0]);
            } else if instr.op == Op::LoadPushConstant
                && let Some(offset) = shader.as_u32(shader.src(value, OFFSET))
            {
                let first = offset.wrapping_add(instr.base()) / 4;
                needs.pushed_words.extend(first..first + instr.lanes() as u32);
            }
        }
        needs
    }

    /// The dump says how many SGPRs are arguments, but not what they hold. RADV passes the sets; then all the push
    /// constants that are read, or a pointer and the first of them; then the number of workgroups; and last, if it is
    /// read, the size of a workgroup. These are the layouts that have the right length.
    fn radv_layouts(&self, dump: &str) -> Vec<Vec<UserData>> {
        let arguments = dump.lines().find(|line| line.ends_with("p_startpgm")).unwrap_or_default();
        let grid = if self.reads_grid { 3 } else { 0 };
        let sgprs = arguments.matches("s1:").count() + 3 * arguments.matches("s3:").count();
        let room = sgprs.saturating_sub(self.sets.len() + grid as usize);
        let layout = |(has_pointer, room): (bool, usize)| {
            let words = self.pushed_words.iter().map(|&word| UserData::PushConstantWord(word));
            let pushed = has_pointer.then_some(UserData::PushConstants).into_iter().chain(words).collect_vec();
            let pushed = pushed.get(..room).filter(|_| has_pointer || pushed.len() == room)?;
            let sets = self.sets.iter().map(|&set| UserData::Set(set));
            Some(sets.chain(pushed.iter().copied()).chain((0..grid).map(UserData::NumWorkgroups)).collect())
        };
        let rooms = [Some(room), room.checked_sub(1)].into_iter().flatten();
        [false, true].into_iter().cartesian_product(rooms).filter_map(layout).collect()
    }
}

/// Our count and ACO's, or why there are none.
fn race(compilers: &Compilers, path: &Path, dump: &str) -> Result<[u64; 2], String> {
    let words = words_from_bytes(&std::fs::read(path).expect("a shader")).expect("SPIR-V");
    let module = Module::parse(&words).map_err(|error| error.to_string())?;
    let subject = UnderTest { compilers, pipeline: &(&module, &module.entry_points[0]) };
    // RADV may have removed more or fewer dead loads than we have, so each stage of our pipeline is a guess.
    let mut needs = vec![];
    let mut compile = || -> Result<Binary, String> {
        let build = subject.compile(Mode::AsGiven, None, &mut |_, shader| {
            let now = Needs::of(shader);
            if !now.sets.is_empty() && !needs.contains(&now) {
                needs.push(now);
            }
        });
        Ok(build.map_err(|error| error.to_string())?.remove(0).binary)
    };
    let (ours, mut theirs) = (compile()?, compile()?);

    let listed = read(dump.as_bytes(), Assumptions::default()).map_err(|error| error.to_string())?.remove(0);
    assert_eq!((listed.launch.stage, listed.launch.wave_size), (Stage::Compute, ours.launch.wave_size), "{path:?}");
    const CODE_END: u32 = 0xbf9f_0000;
    theirs.words = [&listed.words[..], &[CODE_END; 5], &listed.constant_data].concat();
    (theirs.launch.vgprs, theirs.launch.lds_bytes) = (listed.launch.vgprs, listed.statistics[Statistic::Lds] as u32);
    theirs.launch.scratch_bytes_per_invocation = listed.launch.scratch_bytes_per_invocation;

    let reference = Reference::new(&subject).map_err(|error| error.to_string())?;
    let workloads = reference.workloads(0).take(WORKLOADS).collect_vec();
    let run = |binary: &Binary, adjust: &dyn Fn(&mut Kernel)| -> Result<u64, Symptom> {
        workloads.iter().map(|workload| workload.executed_instructions(binary, adjust)).sum()
    };
    let own = run(&ours, &|_| {}).map_err(|symptom| format!("our code: {symptom}"))?;
    if workloads.is_empty() {
        return Err("no inputs give a defined result".into());
    }
    let waves = ours.launch.invocations().div_ceil(ours.launch.wave_size);
    let as_radv = |kernel: &mut Kernel| {
        kernel.user_sgprs.push(waves);
        kernel.step_budget = kernel.step_budget.min(20 * own);
    };
    // A wrong layout gives a fault or a wrong result.
    let mut problem = "no layout of ACO's user SGPRs fits".to_string();
    for layout in needs.iter().rev().flat_map(|needs| needs.radv_layouts(dump)) {
        theirs.launch.user_sgprs = layout;
        match run(&theirs, &as_radv) {
            Ok(count) => return Ok([own, count]),
            Err(symptom) => problem = format!("ACO's code: {symptom}"),
        }
    }
    Err(problem)
}

#[test]
#[ignore = "needs a corpus, and ACO's dumps of it"]
fn kernels_with_loops_execute_no_more_instructions_than_acos() {
    let wave_size = std::env::var("WAVE").ok().map(|size| size.parse().expect("WAVE is 32 or 64"));
    let compiler = Compiler::new(Options { wave_size, ..Options::default() }).expect("valid options");
    let (compilers, corpus, dumps) = (Compilers::new(compiler).expect("valid options"), folder("CORPUS"), dumps());
    let race = |path: &Path| {
        let name = path.strip_prefix(&corpus).expect("it is in the corpus");
        let dump = std::fs::read_to_string(dumps.get(name)?).expect("a dump");
        let is_wanted = dump.contains("MESA_SHADER_COMPUTE") && dump.contains("loop-header");
        is_wanted.then(|| (name.to_path_buf(), race(&compilers, path, &dump)))
    };
    let results: Vec<_> = files(&corpus, "spv").par_iter().filter_map(|path| race(path)).collect();

    let row = |[ours, theirs]: [u64; 2], name: &str| {
        println!("{ours:10} {theirs:10} {:6.3}  {name}", ours as f64 / theirs as f64)
    };
    println!("{:>10} {:>10}", "rdnac", "ACO");
    let mut sets: BTreeMap<String, Vec<[u64; 2]>> = BTreeMap::new();
    for (name, result) in &results {
        match result {
            Ok(counts) => {
                row(*counts, &name.display().to_string());
                sets.entry(name.iter().take(1).map(|set| set.display()).join("")).or_default().push(*counts);
            }
            Err(problem) => println!("left out: {}: {problem}", name.display()),
        }
    }
    let summarize = |name: &str, kernels: &[[u64; 2]]| {
        let total = [0, 1].map(|side| kernels.iter().map(|counts| counts[side]).sum());
        let logs: f64 = kernels.iter().map(|&[ours, theirs]| (ours as f64 / theirs as f64).ln()).sum();
        row(
            total,
            &format!("{name}: {} kernels, geometric mean {:.3}", kernels.len(), (logs / kernels.len() as f64).exp()),
        );
        total
    };
    sets.iter().for_each(|(set, kernels)| _ = summarize(set, kernels));
    let all = sets.values().flatten().copied().collect_vec();
    let [ours, theirs] = summarize("all", &all);
    println!("{} of {} kernels were left out", results.len() - all.len(), results.len());
    assert!(all.len() >= 30 && sets.len() >= 3, "too few kernels");
    assert!(ours <= theirs, "our code executes more");
}
