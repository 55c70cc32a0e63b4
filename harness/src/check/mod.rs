//! Checks a shader's machine code against its unoptimized NIR, on generated inputs.
//!
//! The reference is the NIR after the required lowerings alone. It runs first, on one style of `inputs` after another,
//! until its result is defined: `world` is its memory, and `races` watches it. The machine code must then write the same
//! bits when compiled exactly, and nearly the same floats when compiled as the user asked. `blame` explains a difference.

mod batch;
mod blame;
mod compare;
mod images;
mod inputs;
mod jitter;
mod outputs;
mod races;
mod usage;
mod world;

pub use blame::Culprit;
pub use compare::{Mismatch, Place, TOLERANCE};

use crate::Resources;
use batch::Batch;
use compare::{Precision, first_mismatch, first_output_mismatch};
use inputs::{STYLES, Source};
use outputs::Outputs;
use rdnac_backend_rdna::Binary;
use rdnac_backend_rdna::abi::Launch;
use rdnac_emulator::{Fault, FaultKind, Kernel, Memory};
use rdnac_nir::Shader;
use rdnac_nir::interpreter::Stop;
use usage::Usage;
use world::{Effects, Exploration, Setting, interpret};

/// A shader agrees once it has on this many sets of inputs, or on fewer if no more are conclusive.
const CONCLUSIVE_RUNS: usize = 2;
/// Instructions that the reference's subgroups may run in all.
const REFERENCE_STEPS: u64 = 1_000_000;
/// Running out of steps is slow, so the search for inputs ends once this many runs have.
const ENDLESS_RUNS: usize = 3;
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

pub struct Build {
    pub binary: Binary,
    /// The NIR that the backend was given.
    pub shader: Shader,
    pub robust: bool,
    /// The names of the rules that fired, in order.
    pub firings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CompileError {
    pub message: String,
    pub is_unsupported: bool,
}

/// Sees the NIR after each pass.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Shader);

/// One entry point, and the compiler under test.
pub trait Subject {
    /// After `rule_limit` rules have fired, only required ones do.
    fn compile(&self, mode: Mode, rule_limit: Option<usize>, observer: Observer) -> Result<Build, CompileError>;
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
    for (salt, style) in (0..).zip(STYLES) {
        let trial = match reference.trial(Source { style, seed: inputs::random(seed, salt) }) {
            Ok(trial) => trial,
            Err(doubt) => {
                doubts.push(doubt);
                if doubts.iter().filter(|&doubt| *doubt == Doubt::Stopped(Stop::OutOfSteps)).count() == ENDLESS_RUNS {
                    break;
                }
                continue;
            }
        };
        for (mode, build) in &builds {
            match trial.judge(subject, *mode, build)? {
                Verdict::Agrees { is_sensitive: this_time } => is_sensitive |= this_time,
                verdict => return Ok(verdict),
            }
        }
        conclusive += 1;
        if conclusive == CONCLUSIVE_RUNS {
            break;
        }
    }
    // Inputs on which a shader does nothing say the least about it.
    Ok(match doubts.into_iter().min_by_key(|doubt| *doubt == Doubt::WritesNothing) {
        Some(doubt) if conclusive == 0 => Verdict::Inconclusive(doubt),
        _ => Verdict::Agrees { is_sensitive },
    })
}

/// What a shader means: its NIR after the required lowerings.
pub struct Reference {
    shader: Shader,
    usage: Usage,
    launch: Launch,
    robust: bool,
}

impl Reference {
    pub fn new(subject: &dyn Subject) -> Result<Reference, CompileError> {
        let mut lowered = None;
        let build = subject.compile(Mode::Reference, None, &mut |pass, shader| {
            if pass == blame::FIRST_LOWERED && lowered.is_none() {
                lowered = Some(shader.clone());
            }
        })?;
        let shader = lowered.expect("every compilation runs that pass");
        Ok(Reference { usage: Usage::new(&shader), shader, launch: build.binary.launch, robust: build.robust })
    }

    /// Interprets a compute shader on the caller's own inputs.
    pub fn run(&self, resources: Resources) -> Result<Memory, Stop> {
        let setting = Setting { launch: &self.launch, batch: &Batch::Workgroups, robust: self.robust };
        Ok(interpret(&self.shader, resources, setting, 100 * REFERENCE_STEPS, None)?.memory)
    }

    fn trial(&self, source: Source) -> Result<Trial<'_>, Doubt> {
        let mut inputs = source.resources(&self.shader, &self.usage, &self.launch.bindings);
        let batch = Batch::new(source, &self.shader, &self.usage, &mut inputs);
        let mut exploration = Exploration::new(source, &self.usage);
        let expected = interpret(
            &self.shader,
            inputs.clone(),
            Setting { launch: &self.launch, batch: &batch, robust: self.robust },
            REFERENCE_STEPS,
            Some(&mut exploration),
        )?;
        if expected.written.len() == expected.undefined.len() && expected.outputs.is_blank() {
            return Err(Doubt::WritesNothing);
        }
        for (address, word) in exploration.inputs {
            inputs.memory.write_number(address, 4, word.into()).expect("the reference has read it");
        }
        Ok(Trial { reference: self, inputs, batch, expected })
    }
}

/// Inputs for which the reference has a defined result.
struct Trial<'a> {
    reference: &'a Reference,
    inputs: Resources,
    batch: Batch,
    expected: Effects,
}

impl Trial<'_> {
    /// Far more than any correct translation of the reference needs.
    fn budget(&self) -> u64 {
        100_000 + 200 * self.expected.steps
    }

    fn emulate(&self, binary: &Binary) -> Result<(Memory, Outputs), Fault> {
        let mut resources = self.inputs.clone();
        let limit = |kernel: &mut Kernel| {
            (kernel.step_budget, kernel.allow_undefined) = (self.budget(), self.expected.met_undefined)
        };
        let outputs = Outputs::emulate(binary, &self.batch, &mut resources, limit)?;
        Ok((resources.memory, outputs))
    }

    fn interpret(&self, shader: &Shader, launch: &Launch) -> Result<Effects, Stop> {
        let setting = Setting { launch, batch: &self.batch, robust: self.reference.robust };
        interpret(shader, self.inputs.clone(), setting, self.budget(), None)
    }

    fn mismatch(
        &self,
        expected: &Effects,
        memory: &Memory,
        outputs: &Outputs,
        precision: Precision,
    ) -> Option<Mismatch> {
        first_output_mismatch(&expected.outputs, outputs, precision)
            .or_else(|| first_mismatch(&self.inputs, expected, memory, precision))
    }

    /// Whether some NIR writes what the reference does. `launch` explains its exports.
    fn accepts(&self, shader: &Shader, launch: &Launch, precision: Precision) -> bool {
        self.interpret(shader, launch).is_ok_and(|actual| {
            actual.undefined.is_subset(&self.expected.undefined)
                && self.mismatch(&self.expected, &actual.memory, &actual.outputs, precision).is_none()
        })
    }

    fn is_sensitive(&self) -> bool {
        (0..JITTERED_RUNS).any(|seed| {
            !self.accepts(&jitter::jitter(&self.reference.shader, seed), &self.reference.launch, Precision::Tolerant)
        })
    }

    fn judge(&self, subject: &dyn Subject, mode: Mode, build: &Build) -> Result<Verdict, CompileError> {
        let precision = if mode == Mode::Exact { Precision::Exact } else { Precision::Tolerant };
        let emulated = self.emulate(&build.binary);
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
        if self.accepts(&build.shader, &build.binary.launch, precision) {
            return differs(symptom, Culprit::Backend);
        }
        if precision == Precision::Exact || !self.is_sensitive() {
            return differs(symptom, self.blame(subject, mode, &build.binary.launch, precision)?);
        }
        // Rounding explains why the optimized NIR differs, but the machine code must still do exactly what that says.
        match (self.interpret(&build.shader, &build.binary.launch), emulated) {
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
