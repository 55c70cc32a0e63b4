//! Runs a shader as the reference for what it means.
//!
//! The invocations of a subgroup run in lockstep and reconverge at the end of each construct. The opcode table
//! gives ALU results; memory, images and inputs come from an [`Environment`].
//!
//! A result that SPIR-V leaves undefined is `None`. It spreads to whatever depends on it, and stops the run only
//! when it decides a branch.

mod instruction;
mod matrix;
mod scan;
mod subgroup;

use crate::analysis::Structure;
use crate::{Instr, Shader, Value};
use cranelift_entity::SecondaryMap;
use subgroup::Subgroup;

/// One lane of a value in one invocation.
pub type Lane = Option<u64>;

/// Why a run has no defined result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("a branch depends on an undefined value")]
    UndefinedBranch,
    #[error("an address depends on an undefined value")]
    UndefinedAddress,
    #[error("an access is out of bounds")]
    OutOfBounds,
    #[error("invocations race on memory")]
    Race,
    #[error("only some invocations reach a barrier")]
    DivergentBarrier,
    #[error("a descriptor differs between invocations, but is not marked NonUniform")]
    DivergentDescriptor,
    #[error("the step budget ran out")]
    OutOfSteps,
    #[error("`{0}` cannot be interpreted here")]
    Unsupported(&'static str),
}

/// Everything outside the invocations' own values.
pub trait Environment {
    /// Runs an intrinsic for one invocation, and fills in the lanes of its result.
    fn intrinsic(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop>;

    /// Every invocation of the workgroup has reached a barrier.
    fn barrier(&mut self) {}

    /// Whether an invocation starts as a helper.
    fn is_helper(&self, _invocation: u32) -> bool {
        false
    }

    /// An invocation has become a helper.
    fn demote(&mut self, _invocation: u32) {}
}

/// An intrinsic, as one invocation sees it.
pub struct Call<'a> {
    pub shader: &'a Shader,
    pub value: Value,
    pub instr: &'a Instr,
    /// Index in the workgroup.
    pub invocation: u32,
    subgroup: &'a Subgroup<'a>,
    slot: usize,
}

impl Call<'_> {
    /// How many lanes operand `i` has: 0 if it is absent.
    pub fn lanes(&self, i: usize) -> usize {
        self.shader.src(self.value, i).lanes()
    }

    pub fn operand(&self, i: usize, lane: usize) -> Lane {
        self.subgroup.read(self.shader.src(self.value, i).lane(lane), self.slot)
    }

    /// Whether a scalar operand is what the subgroup's first active invocation has, if that is defined.
    pub fn is_uniform(&self, i: usize) -> bool {
        let first = self.subgroup.read(self.shader.src(self.value, i), self.subgroup.active.trailing_zeros() as usize);
        first.is_none() || first == self.operand(i, 0)
    }

    /// The same intrinsic in each invocation of this one's quad, if all four are active.
    pub fn quad(&self) -> Option<[Self; 4]> {
        let (first, base) = (self.slot & !3, self.invocation & !3);
        let member = |i: usize| Call { invocation: base + i as u32, slot: first + i, ..*self };
        (self.subgroup.active >> first & 15 == 15).then(|| std::array::from_fn(member))
    }
}

/// A shader made ready to run many times.
pub struct Interpreter<'a> {
    shader: &'a Shader,
    structure: Structure,
    /// Where each value's first lane is kept.
    registers: SecondaryMap<Value, u32>,
    register_count: usize,
    /// Where each local's first element is kept.
    locals: Vec<usize>,
}

impl<'a> Interpreter<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let (mut registers, mut register_count) = (SecondaryMap::new(), 0);
        for (value, instr) in shader.iter() {
            registers[value] = register_count as u32;
            register_count += instr.lanes();
        }
        let mut locals = vec![];
        for local in &shader.locals {
            locals.push(register_count);
            register_count += local.elements as usize;
        }
        Interpreter { shader, structure: Structure::new(shader), registers, register_count, locals }
    }

    /// Runs `invocations` as one workgroup. Each instruction that a subgroup runs takes one of `steps`.
    pub fn run(&self, invocations: u32, environment: &mut dyn Environment, steps: &mut u64) -> Result<(), Stop> {
        let size = self.shader.info.wave_size;
        let firsts = (0..invocations).step_by(size as usize);
        let mut running: Vec<_> =
            firsts.map(|first| Subgroup::new(self, first, size.min(invocations - first), environment)).collect();
        loop {
            let barriers: Result<Vec<_>, _> = running.iter_mut().map(|group| group.run(environment, steps)).collect();
            match itertools::Itertools::all_equal_value(&mut barriers?.into_iter()) {
                Ok(None) => return Ok(()),
                Ok(Some(_)) => environment.barrier(),
                Err(_) => return Err(Stop::DivergentBarrier),
            }
        }
    }
}
