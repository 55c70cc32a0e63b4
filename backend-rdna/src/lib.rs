//! NIR to gfx12 machine code.
//!
//! [`lower_abi`] rewrites a shader to RADV's conventions while it is still NIR, so that the optimizer sees the result.
//! [`compile`] then selects instructions, schedules them, allocates registers and finishes the machine code.

pub mod abi;
mod allocate;
mod dead_code;
mod dpp;
mod fusion;
mod liveness;
mod machine;
mod mir;
mod output;
mod schedule;
mod select;
pub mod statistics;
mod target;

pub use abi::{Launch, lower_abi};
pub use fusion::{FUSIONS, Fusion, Fusions};
pub use output::{Binary, Listing, annotations};
pub use target::Target;

use rdnac_nir::Shader;
use rdnac_nir::analysis::Analyses;
use std::time::{Duration, Instant};

/// The registers that each attempt at scheduling leaves free.
const SLACKS: [u32; 4] = [0, 3, 8, 24];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unsupported: {0}")]
    Unsupported(String),
    #[error("too large: {what} is limited to {limit}")]
    Limit { what: &'static str, limit: u64 },
}

pub struct Options<'a> {
    pub target: &'static Target,
    pub robust: bool,
    /// Without this, instructions stay in the order of the NIR and are not fused or paired.
    pub optimize: bool,
    /// A bit for each of [`FUSIONS`] that is switched off.
    pub disabled_fusions: u64,
    /// Fill in [`Binary::annotations`].
    pub annotate: bool,
    /// Hears how long each phase took.
    pub observer: Option<&'a mut dyn FnMut(&'static str, Duration)>,
}

impl Options<'_> {
    fn phase<T>(&mut self, name: &'static str, run: impl FnOnce() -> T) -> T {
        let Some(observer) = &mut self.observer else { return run() };
        let started = Instant::now();
        let result = run();
        observer(name, started.elapsed());
        result
    }
}

/// Compiles a scalar shader in loop-closed form, whose ABI has been lowered into `launch`.
pub fn compile(
    shader: &Shader,
    analyses: &Analyses,
    mut launch: Launch,
    mut options: Options,
) -> Result<Binary, Error> {
    let (target, robust, optimize) = (options.target, options.robust, options.optimize);
    let mut fusions = Fusions::new(if optimize { options.disabled_fusions } else { u64::MAX });
    launch.assign_registers(shader);

    let mut program = options.phase("select", || select::select(shader, analyses, &launch, robust, &mut fusions))?;
    let uses = options.phase("machine_dead_code", || dead_code::remove_dead_code(&mut program));
    options.phase("dpp", || dpp::fold_lane_moves(&mut program, &uses, &mut fusions));
    let liveness = options.phase("liveness", || liveness::Liveness::new(&program));
    let demand = liveness.peak();
    let budget = target.vgpr_budget(demand.vgprs, &launch);
    let allocation = schedule_and_allocate(&mut program, &liveness, budget, &mut options)?;
    launch.set_resources(target, &allocation, program.scratch_bytes)?;

    let origins = options.annotate.then(|| annotations::number_instructions(&mut program));
    let mut code = options.phase("lower", || machine::lower(program, &allocation));
    options.phase("branches", || machine::simplify_branches(&mut code));
    if launch.wave_size == 32 {
        options.phase("vopd", || machine::pair_vopd(&mut code, &mut fusions));
    }
    options.phase("waits", || machine::insert_waits(&mut code));
    options.phase("hazards", || machine::fix_hazards(&mut code));
    options.phase("clauses", || machine::form_clauses(&mut code));
    options.phase("delays", || machine::insert_delays(&mut code));
    debug_assert_eq!(machine::check(&code), Ok(()));
    debug_assert_eq!(machine::check_hints(&code), Ok(()));
    let mut binary = options.phase("assemble", || output::assemble(code, shader, launch, fusions));
    options.phase("statistics", || statistics::count(&mut binary, target, demand, &allocation));
    binary.annotations =
        origins.map(|origins| annotations::Annotations::new(&binary.code, &origins, shader, &binary.launch, target));
    Ok(binary)
}

/// Allocation leaves gaps. Where they cost a wave or a spill, scheduling starts again with less room.
fn schedule_and_allocate(
    program: &mut mir::Program,
    liveness: &liveness::Liveness,
    budget: target::VgprBudget,
    options: &mut Options,
) -> Result<allocate::Allocation, Error> {
    let demand = liveness.peak().vgprs;
    let (mut vgpr_slacks, mut sgpr_slacks) = (&SLACKS[..], &SLACKS[..]);
    loop {
        if options.optimize {
            options.phase("schedule", || {
                schedule::schedule(program, liveness, budget.with_slack(vgpr_slacks[0]), sgpr_slacks[0])
            });
        }
        let may_retry = |slacks: &[u32]| options.optimize && slacks.len() > 1;
        let (retries_vgprs, retries_sgprs) = (may_retry(vgpr_slacks), may_retry(sgpr_slacks));
        let retry = allocate::Retry { sgprs: retries_sgprs, vgprs_down_to: retries_vgprs.then_some(demand) };
        match options.phase("allocate", || allocate::allocate(program, budget, retry))? {
            None => sgpr_slacks = &sgpr_slacks[1..],
            Some(found) if found.vgprs > budget.limit && !found.has_spilled && retries_vgprs => {
                vgpr_slacks = &vgpr_slacks[1..]
            }
            Some(found) => return Ok(found),
        }
        schedule::restore_order(program);
    }
}
