//! Fully unrolls loops whose trip count is known or bounded.
//!
//! The copies go into a block with all their branches, and the next simplification folds those.

mod plan;

use cranelift_entity::SecondaryMap;
use plan::{Plan, plan};
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Builder, Instr, Op, Shader, Src, Value};

/// No loop is unrolled once a shader has this many instructions.
const MAX_SHADER_SIZE: usize = 500_000;

/// Says whether any loop was unrolled.
pub fn unroll_loops(shader: &mut Shader) -> bool {
    let loops: Vec<usize> = (0..shader.body.len()).filter(|&at| shader[shader.body[at]].op == Op::Loop).collect();
    if loops.is_empty() {
        return false;
    }
    let structure = Structure::new(shader);
    // A loop waits for the next round if one inside it goes in this.
    let mut plans: Vec<(usize, Plan)> = vec![];
    for &at in loops.iter().rev() {
        if plans.last().is_none_or(|&(next, _)| next > structure.partner(at)) {
            plans.extend(plan(shader, &structure, at).map(|plan| (at, plan)));
        }
    }
    plans.reverse();
    if plans.is_empty() {
        return false;
    }
    let mut last_use = shader.side_table::<usize>();
    let mut open_headers: Vec<usize> = vec![];
    for (at, (value, instr)) in shader.iter().enumerate() {
        shader.visit_srcs(value, |_, src| last_use[src.value()] = at);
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
    plans.retain(|(_, Plan { body, phis, drops_iterations, .. })| {
        let mut defined = phis.iter().chain(&shader.body[body.clone()]);
        !drops_iterations
            || defined.all(|&value| last_use[value] <= body.end)
                && shader.leading_phis(&shader.body[body.end + 1..]).is_empty()
    });
    let old = std::mem::take(&mut shader.body);
    let (mut copies, mut b, mut done) = (shader.side_table(), Builder::new(shader), 0);
    for (at, plan) in &plans {
        if b.body.len() + old.len() - at > MAX_SHADER_SIZE {
            break;
        }
        b.body.extend(&old[done..*at]);
        done = Unroller {
            b: &mut b,
            old: &old,
            copies: &mut copies,
            block: old[*at],
            exits: vec![],
            header_phis: vec![],
            srcs: vec![],
        }
        .unroll(plan, &structure, &last_use);
    }
    shader.body.extend(&old[done..]);
    done > 0
}

struct Unroller<'a, 'b> {
    b: &'a mut Builder<'b>,
    old: &'a [Value],
    /// What stands for each of the loop's values in the current iteration.
    copies: &'a mut SecondaryMap<Value, Src>,
    block: Value,
    /// For each new break, the operands of the phis after the block.
    exits: Vec<Vec<Src>>,
    /// For each open inner loop, where the copies of its phis are in the new body.
    header_phis: Vec<std::ops::Range<usize>>,
    /// Room for the operands of one copy.
    srcs: Vec<Src>,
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
        let mut srcs = std::mem::take(&mut self.srcs);
        srcs.clear();
        srcs.extend(self.b.srcs(value).iter().map(|&src| self.renamed(src)));
        match self.b[value].op {
            Op::Loop => self.header_phis.push(self.b.body.len() + 1..self.b.body.len() + 1),
            // What comes by the back edge has no copy yet.
            Op::Phi => {
                if let Some(phis) = self.header_phis.last_mut().filter(|phis| phis.end == self.b.body.len()) {
                    srcs[1] = self.b.src(value, 1);
                    phis.end += 1;
                }
            }
            Op::EndLoop => {
                for at in self.header_phis.pop().expect("markers nest") {
                    let phi = self.b.body[at];
                    self.b.srcs_mut(phi)[1] = self.renamed(self.b.src(phi, 1));
                }
            }
            _ => {}
        }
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
        (self.copies[value], self.srcs) = (copy.into(), srcs);
    }
}
