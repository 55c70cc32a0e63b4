//! Passes that only add float restrictions.

use cranelift_entity::EntitySet;
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Op, Shader, Value};

/// Forbids every rewrite that could change a float result.
pub fn forbid_inexact(shader: &mut Shader) {
    for at in 0..shader.body.len() {
        let value = shader.body[at];
        if shader[value].op.is(Props::ALU) {
            shader[value].flags |= Flags::EXACT | Flags::PRESERVE_ALL;
        }
    }
}

/// Marks everything that an `Invariant` output is computed from.
pub fn propagate_invariance(shader: &mut Shader) {
    let all = |shader: &Shader, op: Op| -> Vec<Value> {
        shader.iter().filter(|(_, instr)| instr.op == op).map(|(value, _)| value).collect()
    };
    let mut pending = all(shader, Op::StoreOutput);
    pending.retain(|&store| shader[store].flags.contains(Flags::INVARIANT));
    let mut seen = EntitySet::<Value>::new();
    let (mut follows_branches, mut follows_locals) = (false, false);
    while let Some(value) = pending.pop() {
        let op = shader[value].op;
        if op.is(Props::ALU) || op == Op::Phi {
            shader[value].flags |= Flags::INVARIANT;
        }
        // Which branches and stores matter is not worth finding out.
        if matches!(op, Op::Phi | Op::LoadLocal) && !std::mem::replace(&mut follows_branches, true) {
            pending.extend(all(shader, Op::If));
        }
        if op == Op::LoadLocal && !std::mem::replace(&mut follows_locals, true) {
            pending.extend(all(shader, Op::StoreLocal));
        }
        pending.extend(shader.srcs(value).iter().map(|src| src.value()).filter(|&operand| seen.insert(operand)));
    }
}
