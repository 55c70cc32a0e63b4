//! Splits each vector ALU operation into one for each lane.

use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Src};

pub fn scalarize(shader: &mut Shader) {
    shader.rewrite(|b, value| {
        let mut instr = b[value];
        if instr.lanes > 1 && instr.op.is(Props::ALU) && instr.op != Op::Mov {
            let (count, arity) = (std::mem::replace(&mut instr.lanes, 1).into(), b.srcs(value).len());
            let (mut lanes, mut operands) = ([Src::NONE; Src::MAX_LANES], [Src::NONE; 4]);
            for (lane, result) in lanes[..count].iter_mut().enumerate() {
                operands.iter_mut().zip(b.srcs(value)).for_each(|(operand, src)| *operand = b.resolve(src.lane(lane)));
                *result = b.push(instr, &operands[..arity]).into();
            }
            b.replace_lanes(value, &lanes[..count]);
        }
        true
    });
}
