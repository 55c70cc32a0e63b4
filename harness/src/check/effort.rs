//! Counts the instructions that a compute shader executes, so that two compilers' code can be set side by side.

use super::compare::Precision;
use super::inputs::{STYLES, Source, random};
use super::{REFERENCE_STEPS, Reference, Symptom, Trial};
use rdnac_backend_rdna::Binary;
use rdnac_emulator::Kernel;

/// Inputs on which a shader has a defined result.
pub struct Workload<'a>(Trial<'a>);

impl Reference {
    /// At most one for each style of inputs.
    pub fn workloads(&self, seed: u64) -> impl Iterator<Item = Workload<'_>> {
        let sources = (0..).zip(STYLES).map(move |(salt, style)| Source { style, seed: random(seed, salt) });
        sources.filter_map(|source| self.trial(source, REFERENCE_STEPS[0]).ok().map(Workload))
    }
}

impl Workload<'_> {
    /// Counts once for each wave. The code must write what the reference does, within the float tolerance.
    ///
    /// `adjust` can change the launch, for code that another compiler made.
    pub fn executed_instructions(&self, binary: &Binary, adjust: impl Fn(&mut Kernel)) -> Result<u64, Symptom> {
        let (trial, mut resources) = (&self.0, self.0.inputs.clone());
        let mut kernel = Kernel { step_budget: trial.budget(), allow_undefined: true, ..resources.load(binary) };
        adjust(&mut kernel);
        let counts = rdnac_emulator::dispatch(&kernel, &mut resources.memory).map_err(Symptom::Fault)?;
        let mismatch = trial.mismatch(&trial.expected, &resources.memory, &[], Precision::Tolerant);
        mismatch.map_or(Ok(counts.instructions), |mismatch| Err(Symptom::Mismatch(mismatch)))
    }
}
