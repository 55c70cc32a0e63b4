//! Checks machine code against unoptimized NIR, on generated inputs. A linked vertex shader runs first, and its outputs
//! are the fragment shader's inputs.
//!
//! The reference is the NIR after the required lowerings alone. It runs first, on one style of `inputs` after another,
//! until its result is defined: `world` is its memory, and `races` watches it. The machine code must then write the same
//! bits when compiled exactly, and nearly the same floats when compiled as the user asked. `blame` explains a difference.

mod attributes;
mod batch;
mod blame;
mod compare;
mod effort;
mod exploration;
mod images;
mod inputs;
mod jitter;
mod outputs;
mod races;
mod usage;
mod world;

pub use blame::Culprit;
pub use compare::{Mismatch, Place, TOLERANCE};
pub use effort::Workload;
pub use usage::Usage;

use crate::Resources;
use batch::Batch;
use compare::{Precision, first_mismatch, first_output_mismatch};
use exploration::Exploration;
use inputs::{STYLES, Source};
use outputs::Outputs;
use rdnac_backend_rdna::Binary;
use rdnac_emulator::{Fault, FaultKind, Kernel, Memory};
use rdnac_nir::interpreter::Stop;
use rdnac_nir::pipeline::State;
use rdnac_nir::{Shader, Value};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use world::{Code, Effects, interpret};

/// A shader agrees once it has on this many sets of inputs, or on fewer if no more are conclusive.
const CONCLUSIVE_RUNS: usize = 2;
/// Instructions that the reference's subgroups may run in all: on each style, then on a few that needed more.
const REFERENCE_STEPS: [u64; 2] = [40_000, 1_000_000];
const LONG_RUNS: usize = 3;
/// The search for inputs that reach more of the code ends once it has taken this many steps.
const SEARCH_STEPS: u64 = 100_000;
const JITTERED_RUNS: u64 = 8;

/// The three ways in which a shader is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Exact, with only the required rules.
    Reference,
    /// The user's options, without inexact rewrites.
    Exact,
    /// The user's options.
    AsGiven,
}

pub struct BuiltShader {
    pub binary: Binary,
    /// The NIR that the backend was given.
    pub shader: Shader,
    pub state: State,
    /// The names of the rules that fired, in order.
    pub firings: Vec<String>,
}

/// One shader, or a vertex shader and the fragment shader that it is linked with.
pub type Build = Vec<BuiltShader>;

fn codes(build: &Build) -> Vec<Code<'_>> {
    build
        .iter()
        .map(|it| Code { shader: &it.shader, launch: &it.binary.launch, state: &it.state, is_linked: true })
        .collect()
}

/// After so many rules have fired on one shader of a [`Build`], only required ones do.
#[derive(Clone, Copy)]
pub struct RuleLimit {
    pub shader: usize,
    pub firings: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CompileError {
    pub message: String,
    pub is_unsupported: bool,
}

/// Sees the NIR after each pass.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Shader);

/// Some shaders, and the compiler under test.
pub trait Subject {
    fn compile(&self, mode: Mode, limit: Option<RuleLimit>, observer: Observer) -> Result<Build, CompileError>;
}

#[derive(Debug)]
pub enum Verdict {
    Agrees {
        /// Whether the defaults went beyond the tolerance, on inputs for which rounding errors alone do so.
        is_sensitive: bool,
    },
    Differs(Difference),
    /// No inputs gave a defined result.
    Inconclusive(Doubt),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error(transparent)]
    Stopped(#[from] Stop),
    #[error("the shader writes nothing that is defined")]
    WritesNothing,
    #[error("the emulator does not implement {0}")]
    Unimplemented(&'static str),
    #[error("set {set}, binding {binding} is used as more than one kind of descriptor")]
    MixedBinding { set: u32, binding: u32 },
}

#[derive(Debug, thiserror::Error)]
#[error("{symptom}; caused by {culprit} ({})", if *.mode == Mode::Exact { "with --exact" } else { "without --exact" })]
pub struct Difference {
    pub mode: Mode,
    pub symptom: Symptom,
    pub culprit: Culprit,
}

#[derive(Debug, thiserror::Error)]
pub enum Symptom {
    #[error("{0}")]
    Mismatch(Mismatch),
    #[error("the emulator stopped {0}")]
    Fault(Fault),
}

/// The same seed gives the same inputs.
pub fn check(subject: &dyn Subject, seed: u64) -> Result<Verdict, CompileError> {
    let reference = Reference::new(subject)?;
    let build = |mode| subject.compile(mode, None, &mut |_, _| {}).map(|build| (mode, build));
    let builds = [build(Mode::Exact)?, build(Mode::AsGiven)?];

    let (mut conclusive, mut is_sensitive, mut doubts) = (0, false, vec![]);
    let (mut reached, mut spent) = (FxHashSet::default(), 0);
    let sources = (0..).zip(STYLES).map(|(salt, style)| Source { style, seed: inputs::random(seed, salt) });
    let mut attempts: VecDeque<_> = sources.map(|source| (source, REFERENCE_STEPS[0])).collect();
    while let Some((source, budget)) = attempts.pop_front() {
        let is_long = budget == REFERENCE_STEPS[1];
        let is_thorough = reached.len() == reference.accesses || spent > SEARCH_STEPS;
        // A long run is worth its time only if the short ones have missed much of the code.
        if conclusive >= CONCLUSIVE_RUNS && is_thorough
            || is_long && conclusive > 0 && 2 * reached.len() >= reference.accesses
        {
            break;
        }
        let trial = match reference.trial(source, budget) {
            Ok(trial) => trial,
            Err(doubt) => {
                let long_runs = attempts.iter().filter(|attempt| attempt.1 > budget).count();
                if doubt == Doubt::Stopped(Stop::OutOfSteps) && !is_long && long_runs < LONG_RUNS {
                    attempts.push_back((source, REFERENCE_STEPS[1]));
                }
                doubts.push(doubt);
                continue;
            }
        };
        spent += trial.expected.steps;
        if conclusive >= CONCLUSIVE_RUNS && trial.reached.is_subset(&reached) {
            continue;
        }
        reached.extend(&trial.reached);
        for (mode, build) in &builds {
            match trial.judge(subject, *mode, build)? {
                Verdict::Agrees { is_sensitive: this_time } => is_sensitive |= this_time,
                verdict => return Ok(verdict),
            }
        }
        conclusive += 1;
    }
    // Inputs on which a shader does nothing say the least about it.
    Ok(match doubts.into_iter().min_by_key(|doubt| *doubt == Doubt::WritesNothing) {
        Some(doubt) if conclusive == 0 => Verdict::Inconclusive(doubt),
        _ => Verdict::Agrees { is_sensitive },
    })
}

/// What some shaders mean: their NIR after the required lowerings, and before linking.
pub struct Reference {
    build: Build,
    usages: Vec<Usage>,
    /// How many of their instructions access memory.
    accesses: usize,
}

impl Reference {
    pub fn new(subject: &dyn Subject) -> Result<Reference, CompileError> {
        let mut lowered: Vec<Shader> = vec![];
        let mut build = subject.compile(Mode::Reference, None, &mut |pass, shader| {
            if pass == blame::FIRST_LOWERED && lowered.iter().all(|seen| seen.info.stage != shader.info.stage) {
                lowered.push(shader.clone());
            }
        })?;
        let usages = lowered.iter().map(Usage::new).collect();
        let accesses = lowered.iter().flat_map(Shader::iter).filter(|(_, instr)| world::is_access(instr.op)).count();
        build.iter_mut().zip(lowered).for_each(|(built, shader)| built.shader = shader);
        Ok(Reference { build, usages, accesses })
    }

    fn codes(&self) -> Vec<Code<'_>> {
        codes(&self.build).into_iter().map(|code| Code { is_linked: false, ..code }).collect()
    }

    /// Interprets a compute shader on the caller's own inputs.
    pub fn run(&self, resources: Resources) -> Result<Memory, Stop> {
        Ok(interpret(&self.codes(), &[Batch::Workgroups], resources, 100 * REFERENCE_STEPS[1], None)?.memory)
    }

    fn trial(&self, source: Source, budget: u64) -> Result<Trial<'_>, Doubt> {
        let codes = self.codes();
        let mut inputs = source.resources(&codes, &self.usages)?;
        let batch = |(code, usage): (&Code, &Usage)| Batch::new(source, code, usage, &mut inputs);
        let batches: Vec<Batch> = codes.iter().zip(&self.usages).map(batch).collect();
        let mut exploration = Exploration::new(source, &self.usages);
        let expected = interpret(&codes, &batches, inputs.clone(), budget, Some(&mut exploration))?;
        if expected.written.len() == expected.undefined.len() && expected.outputs.last().is_some_and(Outputs::is_blank)
        {
            return Err(Doubt::WritesNothing);
        }
        for (address, word) in exploration.inputs {
            inputs.memory.write_number(address, 4, word.into()).expect("the reference has read it");
        }
        Ok(Trial { reference: self, inputs, batches, expected, reached: exploration.reached })
    }
}

/// Inputs for which the reference has a defined result.
struct Trial<'a> {
    reference: &'a Reference,
    inputs: Resources,
    /// One for each shader.
    batches: Vec<Batch>,
    expected: Effects,
    /// The accesses that ran, by shader.
    reached: FxHashSet<(usize, Value)>,
}

impl Trial<'_> {
    /// Far more than any correct translation of the reference needs.
    fn budget(&self) -> u64 {
        100_000 + 200 * self.expected.steps
    }

    fn emulate(&self, build: &Build) -> Result<(Memory, Vec<Outputs>), Fault> {
        let (mut resources, mut outputs) = (self.inputs.clone(), vec![]);
        let limit = |kernel: &mut Kernel| {
            (kernel.step_budget, kernel.allow_undefined) = (self.budget(), self.expected.met_undefined)
        };
        for (BuiltShader { binary, .. }, batch) in build.iter().zip(&self.batches) {
            let batch = batch.fed(outputs.last(), &binary.launch, true);
            outputs.push(Outputs::emulate(binary, &batch, &mut resources, limit)?);
        }
        Ok((resources.memory, outputs))
    }

    fn interpret(&self, codes: &[Code]) -> Result<Effects, Stop> {
        interpret(codes, &self.batches, self.inputs.clone(), self.budget(), None)
    }

    fn mismatch(
        &self,
        expected: &Effects,
        memory: &Memory,
        outputs: &[Outputs],
        precision: Precision,
    ) -> Option<Mismatch> {
        let mut shaders = self.reference.build.iter().zip(expected.outputs.iter().zip(outputs));
        (shaders.find_map(|(built, (expected, actual))| first_output_mismatch(built, expected, actual, precision)))
            .or_else(|| first_mismatch(&self.inputs, expected, memory, precision))
    }

    /// Whether some NIR writes what the reference does.
    fn accepts(&self, codes: &[Code], precision: Precision) -> bool {
        self.interpret(codes).is_ok_and(|actual| {
            actual.undefined.is_subset(&self.expected.undefined)
                && self.mismatch(&self.expected, &actual.memory, &actual.outputs, precision).is_none()
        })
    }

    fn is_sensitive(&self) -> bool {
        (0..JITTERED_RUNS).any(|seed| {
            let mut codes = self.reference.codes();
            let jittered: Vec<Shader> = codes.iter().map(|code| jitter::jitter(code.shader, seed)).collect();
            codes.iter_mut().zip(&jittered).for_each(|(code, shader)| code.shader = shader);
            !self.accepts(&codes, Precision::Tolerant)
        })
    }

    fn judge(&self, subject: &dyn Subject, mode: Mode, build: &Build) -> Result<Verdict, CompileError> {
        let precision = if mode == Mode::Exact { Precision::Exact } else { Precision::Tolerant };
        let emulated = self.emulate(build);
        let symptom = match &emulated {
            Ok((memory, outputs)) => match self.mismatch(&self.expected, memory, outputs, precision) {
                Some(mismatch) => Symptom::Mismatch(mismatch),
                None => return Ok(Verdict::Agrees { is_sensitive: false }),
            },
            Err(Fault { kind: FaultKind::Unimplemented(what), .. }) => {
                return Ok(Verdict::Inconclusive(Doubt::Unimplemented(what)));
            }
            Err(fault) => Symptom::Fault(fault.clone()),
        };
        let differs = |symptom, culprit| Ok(Verdict::Differs(Difference { mode, symptom, culprit }));
        if self.accepts(&codes(build), precision) {
            return differs(symptom, Culprit::Backend);
        }
        if precision == Precision::Exact || !self.is_sensitive() {
            return differs(symptom, self.blame(subject, mode, build, precision)?);
        }
        // Rounding explains why the optimized NIR differs, but the machine code must still do exactly what that says.
        match (self.interpret(&codes(build)), emulated) {
            (Ok(optimized), Ok((memory, outputs))) => {
                match self.mismatch(&optimized, &memory, &outputs, Precision::Exact) {
                    Some(mismatch) => differs(Symptom::Mismatch(mismatch), Culprit::Backend),
                    None => Ok(Verdict::Agrees { is_sensitive: true }),
                }
            }
            (Ok(optimized), Err(_)) if optimized.met_undefined == self.expected.met_undefined => {
                differs(symptom, Culprit::Backend)
            }
            _ => Ok(Verdict::Agrees { is_sensitive: true }),
        }
    }
}
