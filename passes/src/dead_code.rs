//! Removes everything that no side effect depends on: values, copies and whole constructs.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use rdnac_nir::{Op, Shader, Value};

/// What else an instruction needs, besides its operands.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// The construct around it. For a phi or a closing marker, the construct that it belongs to.
    construct: PackedOption<Value>,
    /// A construct needs its closing markers and its breaks, which are chained through this.
    next_part: PackedOption<Value>,
}

/// Says whether an `if` went, which may let the constructs around it be simplified.
pub fn remove_dead_code(shader: &mut Shader) -> bool {
    let mut needs = SecondaryMap::<Value, Needs>::new();
    needs.resize(shader.value_count());
    let mut pending = vec![];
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
                if instr.op != Op::EndIf && owner.is_some_and(|region| needs[region].next_part.is_none()) {
                    pending.push(value);
                }
            }
            Op::Break => owner = Some(instr.break_target()),
            Op::Phi => construct = last_closed,
            _ if instr.has_side_effects() => pending.push(value),
            _ => {}
        }
        needs[value].construct = construct.into();
        if let Some(owner) = owner {
            needs[value].next_part = std::mem::replace(&mut needs[owner].next_part, value.into());
        }
    }

    let mut live = EntitySet::with_capacity(shader.value_count());
    pending.iter().for_each(|&root| _ = live.insert(root));
    while let Some(value) = pending.pop() {
        shader.resolve_srcs(value);
        let Needs { construct, next_part } = needs[value];
        let operands = shader.srcs(value).iter().map(|src| src.value());
        pending.extend(operands.chain(construct.expand()).chain(next_part.expand()).filter(|&needed| live.insert(needed)));
    }

    let mut body = std::mem::take(&mut shader.body);
    let mut lost_if = false;
    body.retain(|&value| {
        lost_if |= !live.contains(value) && shader[value].op == Op::If;
        live.contains(value)
    });
    shader.body = body;
    lost_if
}
