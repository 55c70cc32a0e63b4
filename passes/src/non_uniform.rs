//! Descriptors live in scalar registers, so an index that differs between invocations needs a loop: each round
//! serves the invocations that agree with the first active one.

use crate::close_loops;
use rdnac_nir::analysis::Divergence;
use rdnac_nir::op::Props;
use rdnac_nir::{Flags, Instr, Op, Shader, Src};

pub fn lower_non_uniform(shader: &mut Shader) {
    if !shader.iter().any(|(_, instr)| instr.flags.contains(Flags::NON_UNIFORM)) {
        return;
    }
    close_loops(shader);
    let divergence = Divergence::new(shader);
    shader.rewrite(|b, value| {
        let op = b[value].op;
        if !b[value].flags.contains(Flags::NON_UNIFORM) || op == Op::Descriptor {
            return true;
        }
        // Buffer accesses have one handle; image accesses may have a sampler too.
        let handles = if op.is(Props::ADDRESSED) { 0..1 } else { 0..2 };
        let varying: Vec<usize> = handles.filter(|&i| divergence.is_divergent(b.src(value, i).value())).collect();
        if varying.is_empty() {
            return true;
        }
        let waterfall = b.marker(Op::Loop);
        let mut served = b.bool(true);
        let mut last = None;
        for operand in varying {
            let handle = b.src(value, operand);
            // Keeping the descriptor's instruction in sight lets the lowering address it directly.
            let descriptor = Some(b[handle.value()]).filter(|instr| instr.op == Op::Descriptor);
            let own = if descriptor.is_some() { b.src(handle.value(), 0) } else { handle };
            // A combined image and sampler has one index for both.
            let first = match last {
                Some((index, first)) if index == own => first,
                _ => b.emit(Instr::new(Op::ReadFirstInvocation, 32, 1), &[own]),
            };
            last = Some((own, first));
            let agrees = b.ieq(own, first);
            served = b.iand(served, agrees);
            let uniform: Src = descriptor.map_or(first, |descriptor| b.emit(descriptor, &[first]));
            b.srcs_mut(value)[operand] = uniform;
        }
        b.if_then(served, |b| {
            b.body.push(value);
            b.break_to(waterfall, 0);
        });
        b.marker(Op::EndLoop);
        false
    });
}
