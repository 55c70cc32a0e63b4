//! The state of one subgroup, and its control flow.

use super::{Environment, Interpreter, Lane, Stop};
use crate::op::index::Scope;
use crate::{Op, Src, Value};

pub(super) struct Subgroup<'a> {
    pub program: &'a Interpreter<'a>,
    /// Index in the workgroup of the invocation in slot 0.
    pub first: u32,
    pub slots: usize,
    /// Masks over the slots.
    pub active: u64,
    pub helpers: u64,
    values: Vec<u64>,
    /// For each register, the slots in which it holds a value.
    defined: Vec<u64>,
    next: usize,
    open: Vec<Open>,
}

struct Open {
    marker: Value,
    /// Position of the marker that ends the current arm or body.
    end: usize,
    /// Slots that wait for the `else`.
    pending: u64,
    /// Slots that wait after the construct.
    arrived: u64,
}

pub(super) fn slots_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(slot)
    })
}

impl<'a> Subgroup<'a> {
    pub fn new(program: &'a Interpreter<'a>, first: u32, count: u32, environment: &dyn Environment) -> Self {
        let slots = count as usize;
        Subgroup {
            program,
            first,
            slots,
            active: u64::MAX >> (64 - count),
            helpers: (0..count).map(|slot| u64::from(environment.is_helper(first + slot)) << slot).sum(),
            values: vec![0; program.register_count * slots],
            defined: vec![0; program.register_count],
            next: 0,
            open: vec![],
        }
    }

    pub fn register(&self, value: Value, lane: usize) -> usize {
        self.program.registers[value] as usize + lane
    }

    pub fn get(&self, register: usize, slot: usize) -> Lane {
        (self.defined[register] >> slot & 1 != 0).then(|| self.values[register * self.slots + slot])
    }

    pub fn set(&mut self, register: usize, slot: usize, lane: Lane) {
        self.values[register * self.slots + slot] = lane.unwrap_or(0);
        self.defined[register] = self.defined[register] & !(1 << slot) | u64::from(lane.is_some()) << slot;
    }

    pub fn read(&self, src: Src, slot: usize) -> Lane {
        let shader = self.program.shader;
        match shader.op(src) {
            Op::Undef => None,
            Op::Const => shader.as_constant(src).map(|constant| constant.value),
            _ => self.get(self.register(src.value(), src.swizzle(0)), slot),
        }
    }

    /// Reads another invocation's value, which is defined only if that invocation is active.
    pub fn read_active(&self, src: Src, slot: usize) -> Lane {
        (slot < self.slots && self.active >> slot & 1 != 0).then(|| self.read(src, slot))?
    }

    /// The active slots in which a Boolean is true, unless it is undefined in one.
    pub fn mask(&self, condition: Src) -> Option<u64> {
        slots_of(self.active).try_fold(0, |mask, slot| Some(mask | self.read(condition, slot)? << slot))
    }

    /// The active invocations arrive at the phis that follow position `marker`.
    fn take_edge(&mut self, marker: usize, edge: usize) {
        let shader = self.program.shader;
        let phis = shader.leading_phis(&shader.body[marker + 1..]);
        let mut incoming = Vec::with_capacity(phis.len());
        for slot in slots_of(self.active) {
            incoming.extend(phis.iter().map(|&phi| self.read(shader.src(phi, edge), slot)));
            for (&phi, lane) in phis.iter().zip(incoming.drain(..)) {
                self.set(self.register(phi, 0), slot, lane);
            }
        }
    }

    /// Runs until the end, or until a workgroup barrier, which it returns.
    pub fn run(&mut self, environment: &mut dyn Environment, steps: &mut u64) -> Result<Option<Value>, Stop> {
        let (shader, structure) = (self.program.shader, &self.program.structure);
        loop {
            if self.active == 0 {
                self.next = self.open.last().map_or(shader.body.len(), |top| top.end);
            }
            let at = self.next;
            let Some(&value) = shader.body.get(at) else { return Ok(None) };
            let instr = &shader[value];
            *steps = steps.checked_sub(1).ok_or(Stop::OutOfSteps)?;
            self.next += 1;
            match instr.op {
                Op::If | Op::Loop | Op::Block => {
                    let mut pending = 0;
                    if instr.op == Op::If {
                        pending = self.active & !self.mask(shader.src(value, 0)).ok_or(Stop::UndefinedBranch)?;
                    } else if instr.op == Op::Loop {
                        self.take_edge(at, 0);
                    }
                    self.active &= !pending;
                    self.open.push(Open { marker: value, end: structure.partner(at), pending, arrived: 0 });
                }
                Op::Else => {
                    self.take_edge(structure.partner(at), 0);
                    let top = self.open.last_mut().expect("markers nest");
                    (top.arrived, top.end, self.active) = (self.active, structure.partner(at), top.pending);
                }
                Op::EndLoop if self.active != 0 => {
                    self.take_edge(structure.partner(at), 1);
                    self.next = structure.partner(at) + 1;
                }
                Op::EndIf | Op::EndLoop | Op::EndBlock => {
                    self.take_edge(at, 1);
                    self.active |= self.open.pop().expect("markers nest").arrived;
                }
                Op::Break => {
                    let target = self.open.iter().rposition(|open| open.marker == instr.break_target());
                    let target = target.expect("a break is inside its target");
                    self.take_edge(self.open[target].end, instr.break_edge());
                    self.open[target].arrived |= std::mem::take(&mut self.active);
                }
                Op::Barrier if instr.imm[0] >= Scope::Workgroup as u32 => {
                    let everyone = self.active.count_ones() as usize == self.slots;
                    return if everyone { Ok(Some(value)) } else { Err(Stop::DivergentBarrier) };
                }
                Op::Phi | Op::Barrier => {}
                _ => self.execute(value, environment)?,
            }
        }
    }
}
