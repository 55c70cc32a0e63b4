//! Removes everything that no side effect depends on: values, copies and whole constructs.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use rdnac_nir::analysis::Uses;
use rdnac_nir::{Op, Shader, Value};

/// What else an instruction needs, besides its operands.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// The construct around it. For a phi or a closing marker, the construct that it belongs to.
    construct: PackedOption<Value>,
    /// A construct needs its closing markers and its breaks, which are chained through this.
    next_part: PackedOption<Value>,
}

pub fn remove_dead_code(shader: &mut Shader) {
    sweep_dead_code(shader, |_, _| {});
}

/// Also counts the uses that remain, and says whether an `if` went, which may simplify the constructs around it.
pub(crate) fn remove_dead_code_and_count(shader: &mut Shader, uses: &mut Uses) -> bool {
    *uses = Uses::none(shader);
    sweep_dead_code(shader, |shader, user| uses.add(shader, user))
}

#[inline]
fn sweep_dead_code(shader: &mut Shader, mut keep: impl FnMut(&Shader, Value)) -> bool {
    let mut needs = vec![Needs::default(); shader.value_count()];
    let mut pending = Vec::with_capacity(256);
    let mut open: Vec<Value> = vec![];
    let mut last_closed = None;
    for (value, instr) in shader.iter() {
        let mut construct = open.last().copied();
        let mut owner = None;
        match instr.op {
            Op::If | Op::Loop | Op::Block => {
                open.push(value);
                last_closed = Some(value);
            }
            Op::Else => owner = construct,
            Op::EndIf | Op::EndLoop | Op::EndBlock => {
                last_closed = open.pop();
                owner = last_closed;
                // Without a way out, a loop or block decides what can be reached.
                if instr.op != Op::EndIf && owner.is_some_and(|region| needs[region.index()].next_part.is_none()) {
                    pending.push(value);
                }
            }
            Op::Break => owner = Some(instr.break_target()),
            Op::Phi => construct = last_closed,
            _ if instr.has_side_effects() => pending.push(value),
            _ => {}
        }
        needs[value.index()].construct = construct.into();
        if let Some(owner) = owner {
            needs[value.index()].next_part = std::mem::replace(&mut needs[owner.index()].next_part, value.into());
        }
    }

    let mut live = vec![false; shader.value_count()];
    pending.iter().for_each(|root| live[root.index()] = true);
    while let Some(value) = pending.pop() {
        shader.resolve_srcs(value);
        keep(shader, value);
        let mut need = |needed: Value| {
            if !std::mem::replace(&mut live[needed.index()], true) {
                pending.push(needed);
            }
        };
        let Needs { construct, next_part } = needs[value.index()];
        construct.expand().into_iter().for_each(&mut need);
        next_part.expand().into_iter().for_each(&mut need);
        shader.srcs(value).iter().for_each(|src| need(src.value()));
    }

    let mut body = std::mem::take(&mut shader.body);
    let mut lost_if = false;
    body.retain(|&value| {
        lost_if |= !live[value.index()] && shader[value].op == Op::If;
        live[value.index()]
    });
    shader.body = body;
    lost_if
}
