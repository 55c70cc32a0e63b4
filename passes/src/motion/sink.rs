//! Moves instructions toward their users: into the only arm that needs them, and, where that keeps no more
//! registers busy, down to just before their first use.

use cranelift_entity::{EntityRef, EntitySet};
use rdnac_nir::analysis::{Divergence, Structure};
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Value};

const NOWHERE: u32 = u32::MAX;

/// An arm, a loop or a block. Region 0 is the whole body.
#[derive(Clone, Copy, Default)]
struct Region {
    parent: u32,
    depth: u32,
    /// Position of the marker that opens its construct.
    start: u32,
    /// The position after the marker that closes it.
    end: u32,
    is_loop: bool,
}

/// Just before position `at`, which is directly in `region`.
#[derive(Clone, Copy)]
struct Point {
    region: u32,
    at: u32,
}

/// The uses of one value so far.
#[derive(Clone, Copy)]
struct Span {
    /// The point that precedes them all.
    first: Point,
    last: u32,
}

impl Span {
    fn is_empty(&self) -> bool {
        self.first.at == NOWHERE
    }
}

/// Returns the instructions that have entered an arm.
pub fn sink(shader: &mut Shader, divergence: &Divergence) -> EntitySet<Value> {
    let mut entered = EntitySet::with_capacity(shader.value_count());
    let (regions, homes) = regions(shader);
    let lift = |point: Point| Point {
        region: regions[point.region as usize].parent,
        at: regions[point.region as usize].start,
    };
    let depth = |point: Point| regions[point.region as usize].depth;
    let before_both = |mut a: Point, mut b: Point| {
        if (b.at..regions[b.region as usize].end).contains(&a.at) {
            return b;
        }
        while a.region != b.region {
            if depth(a) >= depth(b) { a = lift(a) } else { b = lift(b) }
        }
        if a.at < b.at { a } else { b }
    };
    let here = |at: usize| Point { region: homes[at], at: at as u32 };

    let unused = Span { first: Point { region: 0, at: NOWHERE }, last: 0 };
    let mut uses = vec![unused; shader.value_count()];
    let used_at = |value: Value, point: Point, uses: &mut [Span]| {
        let known = &mut uses[value.index()];
        known.first = if known.is_empty() { point } else { before_both(point, known.first) };
        known.last = known.last.max(point.at);
    };
    Structure::new(shader).for_each_edge(shader, |at, phis, edge| {
        phis.iter().for_each(|&phi| used_at(shader.src(phi, edge).value(), here(at), &mut uses));
    });

    // By position: the instruction that has last moved to before it, and the one that arrived before that one.
    let (mut arrivals, mut earlier_arrivals) = (vec![NOWHERE; shader.body.len()], vec![NOWHERE; shader.body.len()]);
    let mut stays = vec![true; shader.body.len()];
    for (at, &value) in shader.body.iter().enumerate().rev().filter(|&(_, &value)| shader[value].op != Op::Phi) {
        let (instr, mut place) = (&shader[value], here(at));
        if !uses[value.index()].is_empty() && instr.is_pure() && !instr.is_convergent() {
            let mut target = uses[value.index()].first;
            // Never into a loop, where it would run again and again.
            let mut above = target;
            while depth(above) > depth(place) {
                let is_loop = regions[above.region as usize].is_loop;
                above = lift(above);
                if is_loop {
                    target = above;
                }
            }
            let dies_sooner = |operand: Value| uses[operand.index()].last < target.at;
            if above.region == place.region
                && (target.region != place.region || frees_registers(shader, divergence, value, dies_sooner))
            {
                if target.region != place.region {
                    entered.insert(value);
                }
                place = target;
                earlier_arrivals[at] = std::mem::replace(&mut arrivals[target.at as usize], at as u32);
                stays[at] = false;
            }
        }
        let operands = shader.srcs(value).iter().filter(|&&src| shader.op(src) != Op::Const);
        operands.for_each(|src| used_at(src.value(), place, &mut uses));
    }

    let mut body = Vec::with_capacity(shader.body.len());
    for ((&value, stays), mut arrival) in shader.body.iter().zip(stays).zip(arrivals) {
        while let Some(&moved) = shader.body.get(arrival as usize) {
            body.push(moved);
            arrival = earlier_arrivals[arrival as usize];
        }
        body.extend(stays.then_some(value));
    }
    shader.body = body;
    entered
}

/// Whether delaying an instruction shortens as many live ranges as it lengthens.
fn frees_registers(
    shader: &Shader,
    divergence: &Divergence,
    value: Value,
    dies_sooner: impl Fn(Value) -> bool,
) -> bool {
    let instr = &shader[value];
    match instr.op {
        Op::Vec
        | Op::LoadInput
        | Op::LoadInputVertex
        | Op::LoadInterpolatedInput
        | Op::LoadUbo
        | Op::LoadGlobal
        | Op::LoadBuffer => true,
        // A comparison next to its user can leave its result in SCC or in EXEC.
        op if op.is(Props::ALU) && (instr.bits == 1 || matches!(op, Op::Fneg | Op::Fabs)) => true,
        op if op.is(Props::ALU) => {
            let (srcs, mut lengthened) = (shader.srcs(value), [0; 2]);
            for (i, src) in srcs.iter().enumerate() {
                let is_variable = !matches!(shader.op(*src), Op::Const | Op::ScalarArg) && !srcs[..i].contains(src);
                let is_vector = divergence.is_divergent(src.value()) && shader.bits(*src) > 1;
                lengthened[usize::from(is_vector)] += u32::from(is_variable && dies_sooner(src.value()));
            }
            lengthened[0] <= u32::from(divergence.is_divergent(value)) && lengthened[1] <= 1
        }
        _ => false,
    }
}

/// All regions, and the region of each position. A closing marker belongs to what it closes.
fn regions(shader: &Shader) -> (Vec<Region>, Vec<u32>) {
    let (mut regions, mut homes, mut current) = (vec![Region::default()], Vec::with_capacity(shader.body.len()), 0);
    for (at, (_, instr)) in shader.iter().enumerate() {
        homes.push(current);
        if !instr.op.is(Props::CONTROL) {
            continue;
        }
        regions[current as usize].end = at as u32 + 1;
        let region = regions[current as usize];
        match instr.op {
            Op::If | Op::Loop | Op::Block => {
                regions.push(Region {
                    parent: current,
                    depth: region.depth + 1,
                    start: at as u32,
                    end: 0,
                    is_loop: instr.op == Op::Loop,
                });
            }
            Op::Else => regions.push(region),
            Op::EndIf | Op::EndLoop | Op::EndBlock => {
                current = region.parent;
                continue;
            }
            _ => continue,
        }
        current = regions.len() as u32 - 1;
    }
    regions[0].end = shader.body.len() as u32;
    (regions, homes)
}
