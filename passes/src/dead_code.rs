//! Removes everything that no side effect depends on: values, copies and whole constructs.

use cranelift_entity::EntityRef;
use rdnac_nir::analysis::Uses;
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Src, Value};

/// What else an instruction needs, besides its operands. Value 0, which is always live, stands for nothing.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// The construct around it. For a phi or a closing marker, the construct that it belongs to.
    construct: Value,
    /// A construct needs its closing markers and its breaks, which are chained through this.
    next_part: Value,
    /// It is live already, or as an instruction outside the body it needs no visit.
    is_live: bool,
    /// Known not to be a `mov` or a `vec`, which spares looking at it.
    is_original: bool,
}

pub fn remove_dead_code(shader: &mut Shader) {
    remove_dead_code_and_count(shader, &mut Uses::default());
}

/// Also counts the uses that remain, and says whether an `if` went, which may simplify the constructs around it.
pub(crate) fn remove_dead_code_and_count(shader: &mut Shader, uses: &mut Uses) -> bool {
    let (mut needs, mut pending) = needs_and_roots(shader);
    uses.clear(shader);
    while let Some(value) = pending.pop() {
        let may_be_copy =
            |src: &Src| !needs[src.value().index()].is_original && matches!(shader.op(*src), Op::Mov | Op::Vec);
        if shader.srcs(value).iter().any(may_be_copy) {
            shader.resolve_srcs(value);
        }
        let Needs { construct, next_part, .. } = needs[value.index()];
        let mut need = |needed: Value| {
            if !std::mem::replace(&mut needs[needed.index()].is_live, true) {
                pending.push(needed);
            }
        };
        if construct != Value::default() || next_part != Value::default() {
            need(construct);
            need(next_part);
        }
        uses.count(shader, value, need);
    }

    let (mut body, mut lost_if) = (std::mem::take(&mut shader.body), false);
    body.retain(|&value| {
        let is_live = needs[value.index()].is_live;
        lost_if |= !is_live && shader[value].op == Op::If;
        is_live
    });
    shader.body = body;
    lost_if
}

fn needs_and_roots(shader: &Shader) -> (Vec<Needs>, Vec<Value>) {
    let mut needs = vec![Needs { is_live: true, ..Needs::default() }; shader.value_count()];
    let (mut roots, mut open) = (Vec::with_capacity(shader.body.len()), vec![]);
    let (mut current, mut last_marker) = (Value::default(), Value::default());
    for (value, instr) in shader.iter() {
        let mut own = Needs { construct: if instr.op == Op::Phi { last_marker } else { current }, ..Needs::default() };
        if !instr.op.is(Props::CONTROL) {
            (own.is_live, own.is_original) = (instr.has_side_effects(), !matches!(instr.op, Op::Mov | Op::Vec));
        } else if matches!(instr.op, Op::If | Op::Loop | Op::Block) {
            open.push(std::mem::replace(&mut current, value));
            last_marker = value;
        } else {
            let owner = if instr.op == Op::Break { instr.break_target() } else { current };
            own.next_part = std::mem::replace(&mut needs[owner.index()].next_part, value);
            // Without a way out, a loop or block decides what can be reached.
            own.is_live = matches!(instr.op, Op::EndLoop | Op::EndBlock) && own.next_part == Value::default();
            if !matches!(instr.op, Op::Else | Op::Break) {
                last_marker = std::mem::replace(&mut current, open.pop().expect("markers nest"));
            }
        }
        if own.is_live {
            roots.push(value);
        }
        needs[value.index()] = own;
    }
    (needs, roots)
}
