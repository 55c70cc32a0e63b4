//! An estimate of the registers that are live in each stretch of straight-line code.

use cranelift_entity::EntityRef;
use rdnac_nir::analysis::{Divergence, Structure};
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Value};

/// Scalar registers, then vector ones.
pub type Words = [i32; 2];

/// The instructions up to and including a control-flow marker.
pub struct Stretch {
    pub start: u32,
    /// The position of that marker.
    pub end: u32,
    pub peak: Words,
    /// How many constructs are around it.
    pub depth: u32,
    /// The nearest earlier stretch that always runs before this one.
    pub dominator: Option<u32>,
    /// If this is the first stretch of a loop, its last.
    pub loop_end: Option<u32>,
}

/// Whether selection looks through this, so that it is its operands that stay live.
pub fn is_transparent(op: Op) -> bool {
    matches!(op, Op::Vec | Op::Fneg | Op::Fabs | Op::Const | Op::Undef)
}

pub fn words(shader: &Shader, divergence: &Divergence, value: Value) -> Words {
    let instr = &shader[value];
    let is_loaded = instr.op == Op::ImageAmd || (instr.op.is(Props::ADDRESSED) && !instr.is_pure());
    match instr.bits {
        _ if is_transparent(instr.op) => [0, 0],
        1 => [shader.info.wave_size as i32 / 32, 0],
        _ if is_loaded || divergence.is_divergent(value) => [0, i32::from(instr.lanes) << (instr.bits / 64)],
        _ => [instr.lanes.into(), 0],
    }
}

pub fn stretches(shader: &Shader, divergence: &Divergence) -> Vec<Stretch> {
    let structure = Structure::new(shader);
    let (mut born, mut last_use) = (vec![0; shader.value_count()], vec![0; shader.value_count()]);
    let mut loops: Vec<u32> = vec![];
    for (at, (value, instr)) in (0..).zip(shader.iter()) {
        born[value.index()] = at;
        for src in shader.srcs(value).iter().filter(|_| instr.op != Op::Phi) {
            // What a loop reads from outside is live until it ends.
            let entered = loops.get(loops.partition_point(|&start| start < born[src.value().index()]));
            let until = entered.map_or(at, |&start| structure.partner(start as usize) as u32);
            last_use[src.value().index()] = until.max(last_use[src.value().index()]);
        }
        match instr.op {
            Op::Loop => loops.push(at),
            Op::EndLoop => _ = loops.pop(),
            _ => {}
        }
    }
    structure.for_each_edge(shader, |at, phis, edge| {
        for operand in phis.iter().map(|&phi| shader.src(phi, edge).value().index()) {
            last_use[operand] = last_use[operand].max(at as u32);
        }
    });

    let mut changes = vec![[0; 2]; shader.body.len() + 1];
    for (at, &value) in shader.body.iter().enumerate().rev() {
        let until = last_use[value.index()];
        for operand in shader.srcs(value).iter().filter(|_| is_transparent(shader[value].op)) {
            last_use[operand.value().index()] = until.max(last_use[operand.value().index()]);
        }
        for (bank, words) in words(shader, divergence, value).into_iter().enumerate() {
            changes[at][bank] += words;
            changes[at.max(until as usize)][bank] -= words;
        }
    }

    let new = |start: usize, depth: usize, dominator, peak| Stretch {
        depth: depth as u32,
        start: start as u32,
        end: shader.body.len() as u32,
        peak,
        dominator,
        loop_end: None,
    };
    let (mut stretches, mut open, mut live) = (vec![new(0, 0, None, [0; 2])], vec![], [0; 2]);
    for (at, (_, instr)) in shader.iter().enumerate() {
        let current = stretches.len() - 1;
        live = [0, 1].map(|bank| live[bank] + changes[at][bank]);
        stretches[current].peak = [0, 1].map(|bank| live[bank].max(stretches[current].peak[bank]));
        let dominator = match instr.op {
            Op::If | Op::Loop | Op::Block => *open.push_mut(current),
            Op::Else => open[open.len() - 1],
            Op::EndIf | Op::EndLoop | Op::EndBlock => open.pop().expect("markers nest"),
            _ => continue,
        };
        if instr.op == Op::EndLoop {
            stretches[dominator + 1].loop_end = Some(current as u32);
        }
        stretches[current].end = at as u32;
        stretches.push(new(at + 1, open.len(), Some(dominator as u32), live));
    }
    stretches
}
