//! Compute built-ins.

use super::{Argument, UserData, argument, lane_index, user_data};
use rdnac_isa::Reg;
use rdnac_nir::{Builder, Instr, Op, Src};

/// X, Y and Z in the workgroup, ten bits each.
const LOCAL_IDS: Argument = Argument::Fixed(Reg::vgpr(0));
const GROUP_X: Argument = Argument::Fixed(Reg::ttmp(9));
/// Y in the low half, Z in the high.
const GROUP_YZ: Argument = Argument::Fixed(Reg::ttmp(7));
/// Bits 25 to 29 are the wave's index in its workgroup.
const WAVE_INFO: Argument = Argument::Fixed(Reg::ttmp(8));

pub fn lower(b: &mut Builder, instr: &Instr) -> Option<Src> {
    let axis = instr.imm[0];
    let is_row = b.info.workgroup_size[1..] == [1, 1];
    Some(match instr.op {
        Op::LocalInvocationId | Op::LocalInvocationIndex if is_row => {
            argument(b, LOCAL_IDS, b.info.workgroup_size[0] - 1)
        }
        Op::LocalInvocationId => {
            let (ids, size) = (argument(b, LOCAL_IDS, 0), b.info.workgroup_size[axis as usize]);
            b.field(ids, 10 * axis, size.next_power_of_two().ilog2())
        }
        Op::LocalInvocationIndex => {
            let wave = wave_index(b);
            lane_index(b, Some(wave))
        }
        Op::SubgroupId => wave_index(b),
        Op::WorkgroupId if axis == 0 => argument(b, GROUP_X, 0),
        Op::WorkgroupId => {
            let both = argument(b, GROUP_YZ, 0);
            b.field(both, 16 * (axis - 1), 16)
        }
        Op::NumWorkgroups => user_data(b, UserData::NumWorkgroups(axis)),
        _ => return None,
    })
}

fn wave_index(b: &mut Builder) -> Src {
    if b.info.invocations() <= b.info.wave_size {
        return b.u32(0);
    }
    let info = argument(b, WAVE_INFO, 0);
    b.field(info, 25, 5)
}
