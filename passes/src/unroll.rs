//! Fully unrolls innermost loops whose trip count is known.
//!
//! The count comes from running the exit condition on constants, so any recurrence will do. The copies go into a
//! block with all their branches, and the next simplification folds those.

use cranelift_entity::SecondaryMap;
use rdnac_nir::analysis::Structure;
use rdnac_nir::op::index::unroll;
use rdnac_nir::op::{Bits, Props, evaluate};
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Value};
use smallvec::SmallVec;
use std::ops::Range;

/// The most iterations, and the most instructions in all of them.
struct Budget(usize, usize);

const ORDINARY: Budget = Budget(32, 800);
/// For a loop that indexes a local, which unrolling may bring into registers.
const INDEXES_LOCAL: Budget = Budget(64, 3000);
const REQUESTED: Budget = Budget(256, 30_000);
/// No loop is unrolled once a shader has this many instructions.
const MAX_SHADER_SIZE: usize = 500_000;
const MAX_CONDITION_DEPTH: u32 = 8;

struct Plan {
    /// Positions of the loop's contents, without its phis.
    body: Range<usize>,
    phis: Vec<Value>,
    /// Whole iterations before the one that leaves.
    trips: usize,
    /// Position of the `if` that leaves.
    exit: usize,
}

/// Says whether any loop was unrolled.
pub fn unroll_loops(shader: &mut Shader) -> bool {
    let loops: Vec<usize> = (0..shader.body.len()).filter(|&at| shader[shader.body[at]].op == Op::Loop).collect();
    if loops.is_empty() {
        return false;
    }
    let structure = Structure::new(shader);
    let is_innermost = |i: usize| loops.get(i + 1).is_none_or(|&next| next > structure.partner(loops[i]));
    let plans: Vec<(usize, Plan)> = (0..loops.len())
        .filter(|&i| is_innermost(i))
        .filter_map(|i| Some((loops[i], plan(shader, &structure, loops[i])?)))
        .collect();
    if plans.is_empty() {
        return false;
    }
    let mut last_use = SecondaryMap::<Value, usize>::new();
    let mut open_headers: Vec<usize> = vec![];
    for (at, (value, instr)) in shader.iter().enumerate() {
        shader.srcs(value).iter().for_each(|src| last_use[src.value()] = at);
        match instr.op {
            Op::Loop => open_headers.push(at),
            // A back edge reads its operands at the loop's end.
            Op::EndLoop => {
                let phis = shader.leading_phis(&shader.body[open_headers.pop().expect("markers nest") + 1..]);
                phis.iter().for_each(|&phi| last_use[shader.src(phi, 1).value()] = at);
            }
            _ => {}
        }
    }
    let old = std::mem::take(&mut shader.body);
    let (mut b, mut done, mut copies) = (Builder::new(shader), 0, SecondaryMap::new());
    for (at, plan) in &plans {
        if b.body.len() + old.len() - at > MAX_SHADER_SIZE {
            break;
        }
        b.body.extend(&old[done..*at]);
        done = Unroller { b: &mut b, old: &old, copies: &mut copies, block: old[*at], exits: vec![] }
            .unroll(plan, &structure, &last_use);
    }
    shader.body.extend(&old[done..]);
    done > 0
}

fn plan(shader: &Shader, structure: &Structure, at: usize) -> Option<Plan> {
    let (marker, contents) = (shader.body[at], structure.contents(at));
    let phis = shader.leading_phis(&shader.body[contents.clone()]).to_vec();
    let body = contents.start + phis.len()..contents.end;
    let instrs = || shader.body[body.clone()].iter().map(|&value| &shader[value]);
    let blocks: Vec<Value> =
        shader.body[body.clone()].iter().copied().filter(|&value| shader[value].op == Op::Block).collect();
    // A break to an outer construct would need new operands in that construct's phis.
    if instrs()
        .any(|instr| instr.op == Op::Break && instr.break_target() != marker && !blocks.contains(&instr.break_target()))
    {
        return None;
    }
    let Budget(max_trips, max_size) = match shader[marker].imm[0] {
        unroll::NEVER => return None,
        unroll::ALWAYS => REQUESTED,
        _ if instrs().any(|instr| matches!(instr.op, Op::LoadLocal | Op::StoreLocal)) => INDEXES_LOCAL,
        _ => ORDINARY,
    };
    let size = instrs()
        .filter(|instr| !matches!(instr.op, Op::Vec | Op::Fneg | Op::Descriptor | Op::Else | Op::EndIf))
        .count();

    let top_level = std::iter::successors(Some(body.start), |&at| (at < body.end).then(|| structure.after(shader, at)));
    let leaves = |&at: &usize| {
        shader[shader.body[at]].op == Op::If && {
            let last = &shader[shader.body[structure.partner(at) - 1]];
            last.op == Op::Break && last.break_target() == marker
        }
    };
    let exits: Vec<usize> = top_level.filter(leaves).collect();
    let mut state: Vec<(Value, Bits)> =
        phis.iter().filter_map(|&phi| Some((phi, shader.as_constant(shader.src(phi, 0))?))).collect();
    for trips in 0..=max_trips.min(max_size / size.max(1)) {
        let value_of = |src: Src| simulate(shader, &state, src, MAX_CONDITION_DEPTH);
        if let Some(&exit) =
            exits.iter().find(|&&exit| value_of(shader.src(shader.body[exit], 0)).is_some_and(|taken| taken.value != 0))
        {
            return Some(Plan { body, phis, trips, exit });
        }
        state = phis.iter().filter_map(|&phi| Some((phi, value_of(shader.src(phi, 1))?))).collect();
        if state.is_empty() {
            break;
        }
    }
    None
}

/// The value of `src` in an iteration that starts with these values in the loop's phis.
fn simulate(shader: &Shader, state: &[(Value, Bits)], src: Src, depth: u32) -> Option<Bits> {
    let instr = &shader[src.value()];
    match instr.op {
        Op::Phi => state.iter().find(|(phi, _)| *phi == src.value()).map(|&(_, value)| value),
        op if op.is(Props::ALU) && depth > 0 => {
            let operands = shader.srcs(src.value()).iter().map(|&operand| simulate(shader, state, operand, depth - 1));
            let operands: Option<SmallVec<[Bits; 4]>> = operands.collect();
            Some(evaluate(op, instr.bits, &operands?, &shader.info))
        }
        _ => shader.as_constant(src),
    }
}

struct Unroller<'a, 'b> {
    b: &'a mut Builder<'b>,
    old: &'a [Value],
    /// What stands for each of the loop's values in the current iteration.
    copies: &'a mut SecondaryMap<Value, Src>,
    block: Value,
    /// For each new break, the operands of the phis after the block.
    exits: Vec<Vec<Src>>,
}

impl Unroller<'_, '_> {
    fn renamed(&self, src: Src) -> Src {
        match self.copies[src.value()].get() {
            Some(copy) if self.b[src.value()].op == Op::Phi => copy.lane(0).splat(src.lanes()),
            Some(copy) => src.with_value(copy.value()),
            None => src,
        }
    }

    /// Returns the position at which the old body goes on.
    fn unroll(mut self, plan: &Plan, structure: &Structure, last_use: &SecondaryMap<Value, usize>) -> usize {
        let (old, end) = (self.old, plan.body.end);
        let exit_phis = self.b.leading_phis(&old[end + 1..]);
        let resume = end + 1 + exit_phis.len();
        let defined = || plan.phis.iter().chain(&old[plan.body.clone()]).copied();
        let escaping: Vec<Value> = defined().filter(|&value| last_use[value] >= resume).collect();
        let escaping_lanes: Vec<Src> = escaping.iter().flat_map(|&value| self.b.whole(value).scalars()).collect();

        (self.b[self.block].op, self.b[self.block].imm) = (Op::Block, [0; 4]);
        self.b.body.push(self.block);
        for trip in 0..=plan.trips {
            let incoming: Vec<Src> = plan.phis.iter().map(|&phi| self.renamed(self.b.src(phi, trip.min(1)))).collect();
            plan.phis.iter().zip(incoming).for_each(|(&phi, src)| self.copies[phi] = src);
            let last = [plan.body.start..plan.exit, structure.contents(plan.exit)];
            let parts = if trip < plan.trips { std::slice::from_ref(&plan.body) } else { &last };
            for at in parts.iter().cloned().flatten() {
                self.copy(old[at], exit_phis, &escaping_lanes);
            }
        }
        self.b.marker(Op::EndBlock);
        defined().for_each(|value| self.copies[value] = Src::NONE);

        let column = |exits: &[Vec<Src>], i: usize| -> Vec<Src> { exits.iter().map(|exit| exit[i]).collect() };
        for (i, &phi) in exit_phis.iter().enumerate() {
            self.b.set_srcs(phi, &column(&self.exits, i));
            self.b.body.push(phi);
        }
        let merged: Vec<Src> =
            (0..escaping_lanes.len()).map(|i| self.b.phi(&column(&self.exits, exit_phis.len() + i))).collect();
        let mut merged = &merged[..];
        for value in escaping {
            let lanes = merged.split_off(..self.b[value].lanes()).expect("each lane has a phi");
            self.b.replace_lanes(value, lanes);
            self.b.body.push(value);
        }
        resume
    }

    fn copy(&mut self, value: Value, exit_phis: &[Value], escaping: &[Src]) {
        let srcs: SmallVec<[Src; 4]> = self.b.srcs(value).iter().map(|&src| self.renamed(src)).collect();
        let mut instr: Instr = self.b[value];
        if instr.op == Op::Break && instr.break_target() == self.block {
            let operands =
                exit_phis.iter().map(|&phi| self.b.src(phi, instr.break_edge())).chain(escaping.iter().copied());
            let operands = operands.map(|src| self.renamed(src)).collect();
            instr.imm[1] = self.exits.len() as u32;
            self.exits.push(operands);
        } else if instr.op == Op::Break {
            instr.imm[0] = self.copies[instr.break_target()].value().as_u32();
        }
        let copy = self.b.add(instr, &srcs);
        self.b.body.push(copy);
        self.copies[value] = copy.into();
    }
}
