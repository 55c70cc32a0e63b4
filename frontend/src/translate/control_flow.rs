//! Structured control flow and calls.
//!
//! Every label that a branch can leave a construct for (a merge, a continue target, a loop's back edge, a
//! function's end) is the end of a NIR `block` or `loop`, so each such branch is one `break`.

use super::Translator;
use super::pointer::Pointer;
use super::value::{Def, Val};
use super::verify::within_word_limit;
use crate::error::{Result, invalid, within_limit};
use crate::inst::{Id, Inst};
use crate::limits;
use crate::module::Block;
use rdnac_nir::op::index::unroll;
use rdnac_nir::{Instr, Op, Src, Value};
use rspirv::spirv::{LoopControl, Op as Spv};
use rustc_hash::FxHashMap;

/// Stands for the end of the current function. No label has id 0.
const RETURN: Id = 0;

/// Enough to recurse through the deepest type.
const STACK_FOR_A_BLOCK: usize = 512 << 10;

/// Where translation goes after a branch or a construct.
pub enum Next {
    Block(Id),
    /// Control falls off the end of the arm or body that is being translated.
    Falls,
    /// Control has jumped elsewhere.
    Gone,
}

struct Target {
    label: Id,
    marker: Value,
    breaks: u32,
    /// What [`Flow::innermost`] had for this label before.
    hidden: u32,
}

struct Call<'b> {
    /// Distinguishes this call from the function's others.
    serial: u32,
    result: Option<Pointer<'b>>,
}

pub struct Flow<'b> {
    targets: Vec<Target>,
    calls: Vec<Call<'b>>,
    call_count: u32,
    /// For each label, one more than the index of its innermost target, or 0.
    innermost: FxHashMap<Id, u32>,
    /// For each label, the call that last entered it.
    entered: FxHashMap<Id, u32>,
    loop_depth: u32,
    depth: usize,
    /// See [`Translator::early_join`].
    pub looks_for_joins: bool,
    pub has_entered_twice: bool,
}

impl Flow<'_> {
    pub fn new(blocks: usize, looks_for_joins: bool) -> Self {
        let [innermost, entered] = [(); 2].map(|()| FxHashMap::with_capacity_and_hasher(blocks, Default::default()));
        Flow {
            targets: vec![],
            calls: vec![],
            call_count: 0,
            innermost,
            entered,
            loop_depth: 0,
            depth: 0,
            looks_for_joins,
            has_entered_twice: false,
        }
    }

    /// The innermost target with this label. The current function's end hides its callers' targets.
    fn target(&self, label: Id) -> Option<usize> {
        let found = *self.innermost.get(&label)?;
        found.checked_sub(1).filter(|_| Some(&found) >= self.innermost.get(&RETURN)).map(|index| index as usize)
    }

    fn push_target(&mut self, label: Id, marker: Value) {
        let hidden = self.innermost.insert(label, self.targets.len() as u32 + 1).unwrap_or(0);
        self.targets.push(Target { label, marker, breaks: 0, hidden });
    }

    /// Says whether anything broke out of it.
    fn pop_target(&mut self) -> bool {
        let target = self.targets.pop().expect("constructs nest");
        self.innermost.insert(target.label, target.hidden);
        target.breaks > 0
    }

    pub fn is_target(&self, label: Id) -> bool {
        self.target(label).is_some()
    }
}

impl<'b> Translator<'b> {
    /// Says whether the entry point can return.
    pub(super) fn entry_function(&mut self) -> Result<bool> {
        within_word_limit(self.module.function(self.entry.function)?.inlined_words)?;
        self.inline(self.entry.function, &[]).map(|(returns, _)| returns)
    }

    pub(super) fn call(&mut self, inst: Inst<'b>) -> Result<()> {
        // Code after a call that never returns must still be well formed, so such a call seems optional.
        let start = self.b.marker(Op::Undef);
        let (returns, result) = self.inline(inst.word(2)?, inst.rest(3))?;
        if !returns {
            let always = self.b.bool(true);
            self.b[start].op = Op::If;
            self.b.set_srcs(start, &[always]);
            self.b.marker(Op::Else);
            self.b.marker(Op::EndIf);
        }
        let Some(result) = result else { return Ok(()) };
        let value = self.load(result)?;
        self.result(inst, value)
    }

    fn inline(&mut self, id: Id, arguments: &[Id]) -> Result<(bool, Option<Pointer<'b>>)> {
        let function = self.module.function(id)?;
        self.flow.call_count += 1;
        let entry = function.entry.filter(|_| arguments.len() == function.parameters.len());
        let entry = entry.ok_or_else(|| invalid!("function %{id} has no body, or the wrong number of arguments"))?;
        for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
            let (ty, value) = self.typed(argument)?;
            self.define(parameter, Def::Value(ty, value))?;
        }
        let ty = self.ty(function.result_type)?;
        let result = (!matches!(ty.kind, crate::types::Kind::NoValue)).then(|| self.new_local(ty)).transpose()?;
        self.flow.calls.push(Call { serial: self.flow.call_count, result });
        self.open_block(RETURN);
        let falls = self.region(Next::Block(entry), RETURN)?;
        self.flow.calls.pop();
        Ok((self.close_block(falls)?, result))
    }

    pub(super) fn open_block(&mut self, label: Id) {
        let marker = self.b.marker(Op::Block);
        self.flow.push_target(label, marker);
    }

    /// Says whether the code after the block can be reached.
    pub(super) fn close_block(&mut self, falls: bool) -> Result<bool> {
        let top = self.flow.targets.len() - 1;
        let (marker, used) = (self.flow.targets[top].marker, self.flow.targets[top].breaks > 0);
        if used {
            if falls {
                self.break_to(top)?;
            }
            self.b.marker(Op::EndBlock);
        } else {
            self.b[marker].op = Op::Undef;
        }
        self.flow.pop_target();
        Ok(used || falls)
    }

    fn break_to(&mut self, target: usize) -> Result<Next> {
        let target = &mut self.flow.targets[target];
        self.b.break_to(target.marker, target.breaks);
        target.breaks += 1;
        within_limit("the number of branches to one block", target.breaks.into(), limits::EDGES.into())?;
        Ok(Next::Gone)
    }

    /// Translates blocks until control reaches `stop` or jumps away, and says whether it reaches `stop`.
    pub(super) fn region(&mut self, mut next: Next, stop: Id) -> Result<bool> {
        while let Next::Block(label) = next {
            let block = self.module.block(label)?;
            let serial = self.flow.calls.last().map_or(0, |call| call.serial);
            if self.flow.entered.insert(label, serial) == Some(serial) {
                self.flow.has_entered_twice = true;
                return Err(invalid!("control flow is not structured at block %{label}"));
            }
            next = self.nested(|t| match block.merge {
                Some(merge) if merge.is(Spv::LoopMerge) => t.loop_construct(label, block, merge, stop),
                _ => t.block(label, block, stop),
            })?;
        }
        Ok(matches!(next, Next::Falls))
    }

    /// Recurses, with a bound on the depth and room on the stack.
    fn nested(&mut self, translate: impl FnOnce(&mut Self) -> Result<Next>) -> Result<Next> {
        self.flow.depth += 1;
        within_limit("the nesting of control flow and calls", self.flow.depth as u64, limits::NESTING as u64)?;
        let next = stacker::maybe_grow(STACK_FOR_A_BLOCK, 8 * STACK_FOR_A_BLOCK, || translate(self));
        self.flow.depth -= 1;
        next
    }

    /// Control arrives at `label`, whose phis have their values.
    pub(super) fn arrive(&mut self, label: Id, stop: Id) -> Result<Next> {
        match self.flow.target(label) {
            _ if label == stop => Ok(Next::Falls),
            Some(target) => self.break_to(target),
            None => Ok(Next::Block(label)),
        }
    }

    pub(super) fn branch(&mut self, from: Id, to: Id, stop: Id) -> Result<Next> {
        self.set_phis(from, to)?;
        self.arrive(to, stop)
    }

    fn phi_local(&mut self, phi: Inst) -> Result<Pointer<'b>> {
        if let Some(&local) = self.phis.get(&phi.word(1)?) {
            return Ok(local);
        }
        let local = self.new_local(self.ty(phi.word(0)?)?)?;
        self.phis.insert(phi.word(1)?, local);
        Ok(local)
    }

    pub(super) fn set_phis(&mut self, from: Id, to: Id) -> Result<()> {
        for phi in self.module.block(to)?.phis.clone() {
            if phi.is(Spv::Phi) {
                let operand = self.phi_operand(phi, from);
                let operand = operand.ok_or_else(|| invalid!("a phi in block %{to} has no value for block %{from}"))?;
                let (local, value) = (self.phi_local(phi)?, self.typed(operand)?.1);
                self.store(local, value)?;
            }
            self.spend(1)?;
        }
        Ok(())
    }

    fn phi_operand(&mut self, phi: Inst, from: Id) -> Option<Id> {
        const MAX_SEARCHED: usize = 16;
        let (id, edges) = (phi.word(1).ok()?, phi.rest(2).as_chunks().0);
        if edges.len() <= MAX_SEARCHED {
            return edges.iter().find_map(|&[value, block]| (block == from).then_some(value));
        }
        if !self.phi_operands.contains_key(&(id, from)) {
            self.phi_operands.extend(edges.iter().map(|&[value, block]| ((id, block), value)));
        }
        self.phi_operands.get(&(id, from)).copied()
    }

    pub(super) fn phi(&mut self, inst: Inst<'b>) -> Result<()> {
        let local = self.phi_local(inst)?;
        let value = self.load(local)?;
        self.result(inst, value)
    }

    fn loop_construct(&mut self, header: Id, block: &Block<'b>, merge: Inst, stop: Id) -> Result<Next> {
        let (exit, continuing) = (merge.word(0)?, merge.word(1)?);
        let hint = match LoopControl::from_bits_retain(merge.word(2)?) {
            control if control.contains(LoopControl::DONT_UNROLL) => unroll::NEVER,
            control if control.contains(LoopControl::UNROLL) => unroll::ALWAYS,
            _ => unroll::DEFAULT,
        };
        let marker = self.b.push(Instr::effect(Op::Loop).with_imm([hint]), &[]);
        self.flow.push_target(exit, marker);
        self.flow.loop_depth += 1;

        self.open_block(header);
        self.open_block(continuing);
        let first = self.block(header, block, continuing)?;
        let falls = self.region(first, continuing)?;
        let mut repeats = self.close_block(falls)?;
        if repeats && continuing != header {
            repeats = self.region(Next::Block(continuing), header)?;
        }
        let repeats = self.close_block(repeats)?;

        self.flow.loop_depth -= 1;
        let exits = if repeats {
            self.b.marker(Op::EndLoop);
            self.flow.pop_target()
        } else {
            (self.b[marker].op, self.b[marker].imm) = (Op::Block, [0; 4]);
            self.close_block(false)?
        };
        if exits { self.arrive(exit, stop) } else { Ok(Next::Gone) }
    }

    fn block(&mut self, label: Id, block: &Block<'b>, stop: Id) -> Result<Next> {
        for inst in block.body.clone() {
            self.instruction(inst)?;
            self.verify(inst)?;
        }
        let end = block.terminator;
        self.verify(end)?;
        match end.op()? {
            Spv::Branch => self.branch(label, end.word(0)?, stop),
            Spv::BranchConditional | Spv::Switch => {
                let Some(merge) = block.merge.filter(|merge| merge.is(Spv::SelectionMerge)) else {
                    return self.selection(label, end, stop);
                };
                self.selection_up_to(merge.word(0)?, label, end, stop)
            }
            Spv::Kill | Spv::TerminateInvocation => {
                let always = self.b.bool(true);
                self.demote_if(always);
                self.verify(end)?;
                self.break_to(0)
            }
            op => {
                if let (Spv::ReturnValue, Some(result)) = (op, self.flow.calls.last().and_then(|call| call.result)) {
                    let value: Val = self.operand(end, 0)?;
                    self.store(result, value)?;
                }
                self.arrive(RETURN, stop)
            }
        }
    }

    fn selection_up_to(&mut self, merge: Id, label: Id, end: Inst<'b>, stop: Id) -> Result<Next> {
        self.open_block(merge);
        let next = self.selection(label, end, merge)?;
        let falls = self.region(next, merge)?;
        if self.close_block(falls)? { self.arrive(merge, stop) } else { Ok(Next::Gone) }
    }

    fn selection(&mut self, label: Id, end: Inst<'b>, stop: Id) -> Result<Next> {
        if end.is(Spv::Switch) {
            return self.switch(label, end, stop);
        }
        let (mut condition, mut then, mut otherwise) = (self.src(end, 0)?, end.word(1)?, end.word(2)?);
        if condition.lanes() != 1 || self.b.bits(condition) != 1 {
            return Err(invalid!("the branch in block %{label} needs a Boolean"));
        }
        match self.b.as_u32(condition) {
            Some(0) => return self.branch(label, otherwise, stop),
            known if known.is_some() || then == otherwise => return self.branch(label, then, stop),
            _ => {}
        }
        if let Some(join) = self.early_join([then, otherwise])? {
            return self.nested(|t| t.selection_up_to(join, label, end, stop));
        }
        let leaves = |t: &Self, to: Id| (to != stop && t.flow.is_target(to)) || t.only_discards(to);
        if leaves(self, otherwise) && !leaves(self, then) {
            (condition, then, otherwise) = (self.b.inot(condition), otherwise, then);
        }
        if self.only_discards(then) {
            self.demote_if(condition);
            self.verify(self.module.block(then)?.terminator)?;
            return self.branch(label, otherwise, stop);
        }
        self.b.begin_if(condition);
        let mut falls = self.arm(label, then, stop)?;
        self.b.marker(Op::Else);
        // After a branch that only leaves, the other side goes on at this level.
        if leaves(self, then) {
            self.b.marker(Op::EndIf);
            return self.branch(label, otherwise, stop);
        }
        falls |= self.arm(label, otherwise, stop)?;
        self.b.marker(Op::EndIf);
        Ok(if falls { Next::Falls } else { Next::Gone })
    }

    fn arm(&mut self, from: Id, to: Id, stop: Id) -> Result<bool> {
        let next = self.branch(from, to, stop)?;
        self.region(next, stop)
    }

    /// Real shaders sample textures after `if (…) discard;`, which works only if discarded invocations go on as
    /// helpers. They may not where that could keep a loop going, or be seen by a subgroup operation.
    fn only_discards(&self, label: Id) -> bool {
        let is_bare_kill = |block: &Block| {
            (block.terminator.is(Spv::Kill) || block.terminator.is(Spv::TerminateInvocation))
                && block.body.clone().all(|inst| inst.is(Spv::Line) || inst.is(Spv::NoLine))
        };
        self.flow.loop_depth == 0
            && !self.uses_subgroups
            && !self.flow.is_target(label)
            && self.module.block(label).is_ok_and(is_bare_kill)
    }

    pub(super) fn demote_if(&mut self, condition: Src) {
        self.b.push(Instr::effect(Op::DemoteIf), &[condition]);
    }
}
