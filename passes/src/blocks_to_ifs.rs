//! Turns breaks out of blocks into plain nesting, which needs no masks and can become selects.
//!
//! ```text
//! block { if c { A; break }; B; break }   =>   if c { A } else { B }
//! ```
//!
//! Runs before locals are promoted, while there are no phis to move.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rdnac_nir::analysis::Structure;
use rdnac_nir::{Builder, Op, Shader, Value};
use std::ops::Range;

/// An outer block can look through an inner one only once that is gone.
const MAX_ROUNDS: usize = 4;
/// Each level of nesting holds a mask in SGPRs, so the rest of a long row of breaks stay breaks.
const MAX_ADDED_DEPTH: u32 = 24;

pub fn blocks_to_ifs(shader: &mut Shader) {
    let blocks = |shader: &Shader| shader.iter().filter(|(_, instr)| instr.op == Op::Block).count();
    let mut before = blocks(shader);
    for _ in 0..MAX_ROUNDS {
        if before == 0 {
            return;
        }
        nest(shader);
        close_blocks(shader);
        let after = blocks(shader);
        before = if after < before { after } else { 0 };
    }
}

/// Instructions to emit: a range of the old body, then those that `then` indexes.
#[derive(Clone)]
struct Sequence {
    range: Range<usize>,
    then: Option<usize>,
    /// The block that falling off the end is as good as breaking out of.
    tail: Option<Value>,
    /// How many `if`s it has been moved into.
    depth: u32,
}

enum Task {
    Emit(Sequence),
    Marker(Value),
    EndRedirect(Value),
}

fn nest(shader: &mut Shader) {
    let structure = Structure::new(shader);
    let falls = falls_through(shader);
    let afters: Vec<usize> = (0..shader.body.len()).map(|at| structure.after(shader, at)).collect();
    let old = std::mem::take(&mut shader.body);
    let mut continuations: Vec<Sequence> = vec![];
    // Inside a region that ends a block, breaking out of the region is enough.
    let mut redirects = SecondaryMap::<Value, PackedOption<Value>>::new();
    let mut tasks = vec![Task::Emit(Sequence { range: 0..old.len(), then: None, tail: None, depth: 0 })];
    while let Some(task) = tasks.pop() {
        let Sequence { mut range, mut then, tail, depth } = match task {
            Task::Emit(sequence) => sequence,
            Task::Marker(marker) => {
                shader.body.push(marker);
                continue;
            }
            Task::EndRedirect(block) => {
                redirects[block] = None.into();
                continue;
            }
        };
        let leaves_for_tail = |shader: &Shader, value: Value| {
            shader[value].op == Op::Break && {
                let mut targets =
                    std::iter::successors(Some(shader[value].break_target()), |&target| redirects[target].expand());
                targets.any(|target| Some(target) == tail)
            }
        };
        let construct = loop {
            match (range.next(), then) {
                (None, Some(next)) => (range, then) = (continuations[next].range.clone(), continuations[next].then),
                (None, None) => break None,
                (Some(at), _) if matches!(shader[old[at]].op, Op::If | Op::Loop | Op::Block) => break Some(at),
                (Some(at), _) if leaves_for_tail(shader, old[at]) => break None,
                (Some(at), _) if shader[old[at]].op == Op::Break => {
                    let instr = &mut shader[old[at]];
                    let targets =
                        std::iter::successors(Some(instr.break_target()), |&target| redirects[target].expand());
                    instr.imm[0] = targets.last().map_or(0, |target| target.as_u32());
                    shader.body.push(old[at]);
                    break None;
                }
                (Some(at), _) => shader.body.push(old[at]),
            }
        };
        let Some(at) = construct else { continue };
        shader.body.push(old[at]);
        let mut rest = Sequence { range: afters[at]..range.end, then, tail, depth };
        if let (true, Some(next)) = (rest.range.is_empty(), then) {
            rest = Sequence { tail, depth, ..continuations[next].clone() };
        }
        let is_last = rest.range.is_empty() || leaves_for_tail(shader, old[rest.range.start]);
        let plain = |range: Range<usize>, tail: Option<Value>| Sequence { range, then: None, tail, depth };
        if shader[old[at]].op != Op::If {
            tasks.push(Task::Emit(rest));
            if let Some(block) = tail.filter(|_| is_last) {
                redirects[block] = old[at].into();
                tasks.push(Task::EndRedirect(block));
            }
            let own_tail = (shader[old[at]].op == Op::Block).then_some(old[at]);
            tasks.extend([Task::Marker(old[afters[at] - 1]), Task::Emit(plain(structure.contents(at), own_tail))]);
            continue;
        }
        let (first, second) = structure.arms(at);
        let (else_marker, end_marker) = (old[first.end], old[second.end]);
        let leaves = |arm: &Range<usize>| {
            !falls[arm.end] && (shader[old[arm.end - 1]].op != Op::Break || leaves_for_tail(shader, old[arm.end - 1]))
        };
        let absorbing = [&second, &first]
            .into_iter()
            .position(leaves)
            .filter(|_| tail.is_some() && !is_last && depth < MAX_ADDED_DEPTH);
        let mut arms = [first, second].map(|arm| plain(arm, tail.filter(|_| is_last || absorbing.is_some())));
        match absorbing {
            Some(arm) => {
                (arms[arm].then, arms[arm].depth) = (Some(continuations.len()), depth + 1);
                continuations.push(rest);
            }
            None => tasks.push(Task::Emit(rest)),
        }
        let [first, second] = arms;
        tasks.extend([Task::Marker(end_marker), Task::Emit(second), Task::Marker(else_marker), Task::Emit(first)]);
    }
}

/// Follows whether the current point can be reached, marker by marker.
#[derive(Default)]
struct Reachability {
    is_unreachable: bool,
    /// For each open `if`, whether its first arm reaches the end.
    first_arms: Vec<bool>,
    regions: Vec<Value>,
    breaks: SecondaryMap<Value, u32>,
}

impl Reachability {
    fn step(&mut self, shader: &Shader, value: Value) {
        match shader[value].op {
            Op::Loop | Op::Block => self.regions.push(value),
            Op::Else => self.first_arms.push(!std::mem::take(&mut self.is_unreachable)),
            Op::EndIf => self.is_unreachable &= self.first_arms.pop() == Some(false),
            Op::EndLoop | Op::EndBlock => {
                self.is_unreachable = self.regions.pop().is_some_and(|region| self.breaks[region] == 0)
            }
            Op::Break => {
                self.breaks[shader[value].break_target()] += 1;
                self.is_unreachable = true;
            }
            _ => {}
        }
    }
}

/// For each position, whether control arrives there from the one before.
fn falls_through(shader: &Shader) -> Vec<bool> {
    let mut state = Reachability::default();
    let step = |&value: &Value| {
        let falls = !state.is_unreachable;
        state.step(shader, value);
        falls
    };
    shader.body.iter().map(step).collect()
}

/// Drops the blocks that nothing breaks out of any more, ends the others in a break, and renumbers the edges.
fn close_blocks(shader: &mut Shader) {
    let mut is_target = cranelift_entity::EntitySet::<Value>::new();
    shader
        .iter()
        .filter(|(_, instr)| instr.op == Op::Break)
        .for_each(|(_, instr)| _ = is_target.insert(instr.break_target()));
    let mut blocks = vec![];
    let mut state = Reachability::default();
    shader.rewrite(|b: &mut Builder, value| {
        match b[value].op {
            Op::Block => {
                blocks.push(value);
                if !is_target.contains(value) {
                    return false;
                }
            }
            Op::EndBlock => match blocks.pop().filter(|&block| is_target.contains(block)) {
                None => return false,
                Some(block) if !state.is_unreachable => b.break_to(block, state.breaks[block]),
                Some(_) => {}
            },
            Op::Break => b[value].imm[1] = state.breaks[b[value].break_target()],
            _ => {}
        }
        state.step(b, value);
        true
    });
}
