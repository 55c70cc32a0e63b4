//! Decides which loops to unroll, and how far.
//!
//! The trip count comes from running the exit conditions on constants, so any recurrence will do.

use rdnac_nir::analysis::{Structure, known_bits};
use rdnac_nir::op::index::memory::OFFSET;
use rdnac_nir::op::index::unroll;
use rdnac_nir::op::{Bits, Props, evaluate};
use rdnac_nir::{Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The most iterations, and the most instructions in all of them.
struct Budget(usize, usize);

const ORDINARY: Budget = Budget(32, 800);
/// For a loop that indexes a local, which unrolling may bring into registers.
const INDEXES_LOCAL: Budget = Budget(64, 3000);
/// For a loop without branches whose loads could all be under way at once.
const OVERLAPS_LOADS: Budget = Budget(128, 3000);
const REQUESTED: Budget = Budget(256, 30_000);
/// Copying a loop gains nothing, so one that holds another goes only if it hardly repeats.
const HOLDS_LOOP: Budget = Budget(1, 30_000);
const REQUESTED_AROUND_LOOP: Budget = Budget(32, 1000);
const MAX_CONDITION_DEPTH: u32 = 8;

pub struct Plan {
    /// Positions of the loop's contents, without its phis.
    pub body: Range<usize>,
    pub phis: Vec<Value>,
    /// Whole iterations before the one that leaves.
    pub trips: usize,
    /// Position of the `if` that leaves.
    pub exit: usize,
    /// Later iterations may run, but store nothing. They can go only if nothing reads what they compute.
    pub drops_iterations: bool,
}

fn budget(shader: &Shader, marker: Value, body: &[Value]) -> Option<Budget> {
    let has = |test: fn(&Instr) -> bool| body.iter().any(|&value| test(&shader[value]));
    let waits_long = |instr: &Instr| {
        instr.is_pure() && matches!(instr.op, Op::Tex | Op::TexLod | Op::TexGather | Op::ImageLoad | Op::LoadSsbo)
    };
    let branches = || body.iter().filter(|&&value| shader[value].op == Op::If).count();
    Some(match (shader[marker].imm[0], has(|instr| instr.op == Op::Loop)) {
        (unroll::NEVER, _) => return None,
        (unroll::ALWAYS, false) => REQUESTED,
        (unroll::ALWAYS, true) => REQUESTED_AROUND_LOOP,
        (_, true) => HOLDS_LOOP,
        _ if has(|instr| matches!(instr.op, Op::LoadLocal | Op::StoreLocal)) => INDEXES_LOCAL,
        _ if has(waits_long) && !has(Instr::has_side_effects) && branches() == 1 => OVERLAPS_LOADS,
        _ => ORDINARY,
    })
}

pub fn plan(shader: &Shader, structure: &Structure, at: usize) -> Option<Plan> {
    let (marker, contents) = (shader.body[at], structure.contents(at));
    let phis = shader.leading_phis(&shader.body[contents.clone()]);
    let body = contents.start + phis.len()..contents.end;
    let top_level = std::iter::successors(Some(body.start), |&at| (at < body.end).then(|| structure.after(shader, at)));
    let leaves = |at: usize| {
        shader[shader.body[at]].op == Op::If && {
            let last = &shader[shader.body[structure.partner(at) - 1]];
            last.op == Op::Break && last.break_target() == marker
        }
    };
    let (mut exits, mut stores) = (vec![], vec![]);
    for at in top_level {
        if leaves(at) {
            exits.push(at);
        } else if matches!(shader[shader.body[at]].op, Op::StoreLocal | Op::StoreShared) {
            stores.extend(exits.last().map(|&exit| (shader.body[at], exit)));
        }
    }

    let mut state: Vec<(Value, Bits)> =
        phis.iter().filter_map(|&phi| Some((phi, shader.as_constant(shader.src(phi, 0))?))).collect();
    let values = &shader.body[body.clone()];
    let Budget(max_trips, max_size) =
        budget(shader, marker, values).filter(|_| !exits.is_empty() && !state.is_empty())?;
    // Most loops compare with something unknown, which no number of iterations will change.
    let can_decide = |&exit: &usize| depends_on_constants(shader, &state, shader.src(shader.body[exit], 0));
    if stores.is_empty()
        && !exits.iter().any(can_decide)
        && (shader.locals.is_empty() || !values.iter().any(|&value| shader[value].op == Op::StoreLocal))
    {
        return None;
    }
    let is_free = |op: Op| matches!(op, Op::Vec | Op::Fneg | Op::Descriptor | Op::Else | Op::EndIf);
    let size = values.iter().filter(|&&value| !is_free(shader[value].op)).count();
    let effects = || values.iter().copied().filter(|&value| shader[value].has_side_effects());
    let only_stores_upward = effects().next().is_some() && effects().all(|effect| moves_upward(shader, phis, effect));
    let mut next_state = vec![];
    let (trips, (exit, drops_iterations)) = (0..=max_trips.min(max_size / size.max(1))).find_map(|trips| {
        let is_taken = |exit: usize| {
            simulate(shader, &state, shader.src(shader.body[exit], 0), MAX_CONDITION_DEPTH)
                .is_some_and(|bits| bits.value == 1)
        };
        // A store past the end of its variable is undefined, so the exit before it must have been taken.
        let bounding = || stores.iter().find(|&&(store, _)| overflows(shader, &state, store)).map(|&(_, exit)| exit);
        let is_over = || only_stores_upward && effects().all(|store| overflows(shader, &state, store));
        let exit = match exits.iter().copied().find(|&exit| is_taken(exit)).or_else(bounding) {
            Some(exit) => Some((exit, false)),
            None => exits.first().filter(|_| is_over()).map(|&exit| (exit, true)),
        };
        let next =
            |&(phi, _): &(Value, Bits)| Some((phi, simulate(shader, &state, shader.src(phi, 1), MAX_CONDITION_DEPTH)?));
        next_state.clear();
        next_state.extend(state.iter().filter_map(next));
        std::mem::swap(&mut state, &mut next_state);
        (exit.is_some() || state.is_empty()).then(|| exit.map(|exit| (trips, exit)))
    })??;

    (!leaves_outer_construct(shader, marker, values)).then(|| Plan {
        body,
        phis: phis.to_vec(),
        trips,
        exit,
        drops_iterations,
    })
}

/// A break to an outer construct would need new operands in that construct's phis.
fn leaves_outer_construct(shader: &Shader, marker: Value, body: &[Value]) -> bool {
    let mut inside = FxHashSet::from_iter([marker]);
    body.iter().any(|&value| {
        inside.extend(matches!(shader[value].op, Op::Loop | Op::Block).then_some(value));
        shader[value].op == Op::Break && !inside.contains(&shader[value].break_target())
    })
}

/// Whether a condition, or a part that could decide it, can be simulated.
fn depends_on_constants(shader: &Shader, state: &[(Value, Bits)], condition: Src) -> bool {
    let parts = if matches!(shader.op(condition), Op::Iand | Op::Ior | Op::Inot) {
        shader.srcs(condition.value())
    } else {
        &[condition]
    };
    let is_logic = |part: Src| matches!(shader.op(part), Op::Iand | Op::Ior);
    parts.iter().any(|&part| is_logic(part) || simulate(shader, state, part, MAX_CONDITION_DEPTH).is_some())
}

/// The value of `src` in an iteration that starts with these values in the loop's phis.
fn simulate(shader: &Shader, state: &[(Value, Bits)], src: Src, depth: u32) -> Option<Bits> {
    let instr = &shader[src.value()];
    match instr.op {
        Op::Phi => state.iter().find(|(phi, _)| *phi == src.value()).map(|&(_, value)| value),
        op if op.is(Props::ALU) && depth > 0 => {
            let srcs = shader.srcs(src.value());
            // One known operand can decide a condition, and one unknown operand any other operation.
            let decisive =
                (instr.bits == 1 && matches!(op, Op::Iand | Op::Ior)).then(|| Bits::new(1, (op == Op::Ior).into()));
            let (mut operands, mut are_known) = ([Bits::new(1, 0); 4], true);
            for (operand, &src) in operands.iter_mut().zip(srcs) {
                match simulate(shader, state, src, depth - 1) {
                    known if known == decisive => return decisive,
                    Some(known) => *operand = known,
                    None => are_known = false,
                }
            }
            are_known.then(|| evaluate(op, instr.bits, &operands[..srcs.len()], &shader.info))
        }
        _ => shader.as_constant(src),
    }
}

/// The index of a store to a local or to shared memory, and the lowest index that is past the end of its variable.
fn index_and_end(shader: &Shader, store: Value) -> Option<(Src, u32)> {
    let instr = &shader[store];
    let [local, base, stride, _] = instr.imm;
    match instr.op {
        Op::StoreLocal => Some((
            shader.src(store, 0),
            shader.locals[local as usize].elements.saturating_sub(base).div_ceil(stride.max(1)),
        )),
        Op::StoreShared => Some((
            shader.src(store, OFFSET),
            shader.shared.get(instr.shared_variable()?)?.end.checked_sub(instr.base())?,
        )),
        _ => None,
    }
}

fn overflows(shader: &Shader, state: &[(Value, Bits)], store: Value) -> bool {
    index_and_end(shader, store).is_some_and(|(index, end)| {
        let (lowest, highest) = bounds(shader, state, index, MAX_CONDITION_DEPTH);
        lowest >= end.into() && highest <= i32::MAX as u64
    })
}

/// The range of a 32-bit index, if nothing wraps.
fn bounds(shader: &Shader, state: &[(Value, Bits)], src: Src, depth: u32) -> (u64, u64) {
    let operand = |i: usize| bounds(shader, state, shader.src(src.value(), i), depth - 1);
    let both = |join: fn(u64, u64) -> u64, (a, b): (u64, u64), (c, d): (u64, u64)| (join(a, c), join(b, d));
    match (shader.op(src), shader.as_u32(shader.src(src.value(), 1))) {
        (Op::Iadd, _) if depth > 0 => both(u64::saturating_add, operand(0), operand(1)),
        (Op::Imul, _) if depth > 0 => both(u64::saturating_mul, operand(0), operand(1)),
        (Op::Ishl, Some(count)) if depth > 0 => {
            both(u64::saturating_mul, operand(0), (1 << (count % 32), 1 << (count % 32)))
        }
        _ => simulate(shader, state, src, depth)
            .map_or_else(|| (0, known_bits(shader, src).max), |bits| (bits.value, bits.value)),
    }
}

/// Whether this is a store to the next element of a local in each iteration.
fn moves_upward(shader: &Shader, phis: &[Value], store: Value) -> bool {
    let index = shader.src(store, 0);
    shader[store].op == Op::StoreLocal && phis.contains(&index.value()) && {
        let next = shader.src(index.value(), 1);
        shader.op(next) == Op::Iadd
            && shader.src(next.value(), 0) == index
            && shader.as_u32(shader.src(next.value(), 1)) == Some(1)
    }
}
