//! Splits each vector ALU operation into one for each lane.

use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Src};
use smallvec::SmallVec;

pub fn scalarize(shader: &mut Shader) {
    shader.rewrite(|b, value| {
        let mut instr = b[value];
        if instr.lanes > 1 && instr.op.is(Props::ALU) && instr.op != Op::Mov {
            let (count, srcs) = (instr.lanes(), SmallVec::<[Src; 4]>::from_slice(b.srcs(value)));
            instr.lanes = 1;
            let mut lanes = SmallVec::<[Src; 4]>::new();
            for lane in 0..count {
                let operands: SmallVec<[Src; 4]> = srcs.iter().map(|src| b.resolve(src.lane(lane))).collect();
                lanes.push(b.push(instr, &operands).into());
            }
            b.replace_lanes(value, &lanes);
        }
        true
    });
}
