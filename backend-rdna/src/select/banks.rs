//! Decides which values the scalar unit computes.
//!
//! A divergent value needs a VGPR. A uniform one gets one too if the scalar unit lacks the operation or an operand is
//! in a VGPR already, since moving it back would cost an instruction.

use super::opcodes::alu_opcodes;
use super::widths::unusual_widths;
use cranelift_entity::EntitySet;
use rdnac_nir::analysis::Divergence;
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Value};

pub fn values_in_lanes(shader: &Shader, divergence: &Divergence) -> EntitySet<Value> {
    let mut in_lanes = EntitySet::with_capacity(shader.value_count());
    loop {
        let mut scalar_phis = vec![];
        for (value, instr) in shader.iter().filter(|(_, instr)| instr.lanes > 0) {
            let reads_lanes = || shader.any_src(value, |src| in_lanes.contains(src.value()));
            let needs_lanes = divergence.is_divergent(value)
                || match instr.op {
                    Op::Phi | Op::CloseLoop | Op::Vec | Op::Mov | Op::QuadSwizzle => reads_lanes(),
                    op if op.is(Props::ALU) => reads_lanes() || !has_scalar_form(shader, value),
                    // The scalar cache does not see stores.
                    op if op.is(Props::ADDRESSED) => !instr.is_pure() || instr.bits < 32,
                    op => matches!(op, Op::ImageAmd | Op::LoadBuffer | Op::PackedHalves),
                };
            if needs_lanes {
                in_lanes.insert(value);
            } else if instr.op == Op::Phi {
                scalar_phis.push(value);
            }
        }
        if !scalar_phis.iter().any(|&phi| shader.srcs(phi).iter().any(|src| in_lanes.contains(src.value()))) {
            return in_lanes;
        }
    }
}

fn has_scalar_form(shader: &Shader, value: Value) -> bool {
    match shader[value].op {
        Op::U2u | Op::I2i | Op::Pack32 | Op::Unpack32X | Op::Unpack32Y | Op::Pack64 | Op::Unpack64X | Op::Unpack64Y => {
            true
        }
        _ if unusual_widths(shader, value).is_some() => false,
        Op::Ubfe | Op::Ibfe => shader.srcs(value)[1..].iter().all(|&src| shader.op(src) == Op::Const),
        Op::Bcsel
        | Op::B2i
        | Op::B2f
        | Op::Fneg
        | Op::Fabs
        | Op::Fsat
        | Op::Ffma
        | Op::Ineg
        | Op::Iabs
        | Op::Fcanonicalize => true,
        op => alu_opcodes(op).is_some_and(|opcodes| opcodes.scalar.is_some()),
    }
}
