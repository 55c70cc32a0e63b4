//! Built-in inputs.

use super::Translator;
use crate::error::{Result, unsupported};
use rdnac_nir::{Flags, Instr, Op, Src};
use rspirv::spirv::BuiltIn;

impl Translator<'_> {
    /// Scalar `i` of a built-in.
    pub(super) fn built_in(&mut self, built_in: BuiltIn, i: u32) -> Result<Src> {
        self.b.flags = Flags::empty();
        let info = self.b.info.clone();
        let axis = i.min(2);
        Ok(match built_in {
            BuiltIn::VertexIndex => self.system_value(Op::VertexIndex, 0),
            BuiltIn::InstanceIndex => self.system_value(Op::InstanceIndex, 0),
            BuiltIn::BaseVertex => self.system_value(Op::BaseVertex, 0),
            BuiltIn::BaseInstance => self.system_value(Op::BaseInstance, 0),
            BuiltIn::DrawIndex => self.system_value(Op::DrawIndex, 0),
            BuiltIn::ViewIndex => self.system_value(Op::ViewIndex, 0),
            BuiltIn::DeviceIndex => self.b.u32(0),

            BuiltIn::FragCoord => self.system_value(Op::FragCoord, i.min(3)),
            BuiltIn::FrontFacing => self.b.emit(Instr::new(Op::FrontFace, 1, 1), &[]),
            BuiltIn::HelperInvocation => self.b.emit(Instr::new(Op::IsHelper, 1, 1), &[]),
            BuiltIn::SampleId => self.system_value(Op::SampleId, 0),
            BuiltIn::SamplePosition => self.b.emit(Instr::new(Op::SamplePosition, 32, 2), &[]).lane(i.min(1) as usize),
            BuiltIn::SampleMask => self.system_value(Op::SampleMaskIn, 0),
            BuiltIn::Layer => self.system_value(Op::Layer, 0),

            BuiltIn::LocalInvocationId => self.local_id(axis),
            BuiltIn::LocalInvocationIndex if self.groups_quads => {
                let [x, y, z] = [0, 1, 2].map(|axis| self.local_id(axis));
                [(y, 1), (x, 0)].into_iter().fold(z, |outer, (id, axis)| {
                    let outer = self.b.alu_imm(Op::Imul, outer, info.workgroup_size[axis].into());
                    self.b.iadd(outer, id)
                })
            }
            BuiltIn::LocalInvocationIndex => self.system_value(Op::LocalInvocationIndex, 0),
            BuiltIn::ShadingRateKHR => self.system_value(Op::ShadingRate, 0),
            BuiltIn::WorkgroupId => self.system_value(Op::WorkgroupId, axis),
            BuiltIn::NumWorkgroups => self.system_value(Op::NumWorkgroups, axis),
            BuiltIn::WorkgroupSize => self.b.u32(info.workgroup_size[axis as usize]),
            BuiltIn::GlobalInvocationId => {
                let (group, local) = (self.system_value(Op::WorkgroupId, axis), self.local_id(axis));
                let first = self.b.alu_imm(Op::Imul, group, info.workgroup_size[axis as usize].into());
                self.b.iadd(first, local)
            }

            BuiltIn::SubgroupSize => self.b.u32(info.subgroup_size),
            BuiltIn::NumSubgroups => self.b.u32(info.invocations().div_ceil(info.wave_size)),
            BuiltIn::SubgroupId => self.system_value(Op::SubgroupId, 0),
            BuiltIn::SubgroupLocalInvocationId => self.system_value(Op::SubgroupInvocation, 0),
            BuiltIn::SubgroupEqMask
            | BuiltIn::SubgroupGeMask
            | BuiltIn::SubgroupGtMask
            | BuiltIn::SubgroupLeMask
            | BuiltIn::SubgroupLtMask => self.subgroup_mask(built_in, i),
            _ => return Err(unsupported!("built-in {built_in:?}")),
        })
    }

    pub(super) fn system_value(&mut self, op: Op, component: u32) -> Src {
        self.b.emit(Instr::new(op, 32, 1).with_imm([component]), &[])
    }

    fn local_id(&mut self, axis: u32) -> Src {
        if self.b.info.workgroup_size[axis as usize] == 1 {
            return self.b.u32(0);
        }
        if self.groups_quads {
            return self.local_id_in_quads(axis);
        }
        self.system_value(Op::LocalInvocationId, axis)
    }

    /// Each four invocations in a row of the subgroup get the ids of a square.
    fn local_id_in_quads(&mut self, axis: u32) -> Src {
        let (index, b) = (self.system_value(Op::LocalInvocationIndex, 0), &mut self.b);
        let [width, height, _] = b.info.workgroup_size.map(u64::from);
        let quad = b.alu_imm(Op::Ushr, index, 2);
        let (quad, across) = match axis {
            0 => (quad, width / 2),
            1 => (b.alu_imm(Op::Udiv, quad, width / 2), height / 2),
            _ => return b.alu_imm(Op::Udiv, index, width * height),
        };
        let (quad, corner) = (b.alu_imm(Op::Umod, quad, across), b.field(index, axis, 1));
        let origin = b.alu_imm(Op::Ishl, quad, 1);
        b.iadd(origin, corner)
    }

    /// One 32-bit word of a mask of invocations, relative to this one.
    fn subgroup_mask(&mut self, built_in: BuiltIn, word: u32) -> Src {
        if 32 * word >= self.b.info.subgroup_size {
            return self.b.u32(0);
        }
        let own = self.system_value(Op::SubgroupInvocation, 0);
        let b = &mut self.b;
        let (zero, one, all) = (b.u32(0), b.u32(1), b.u32(u32::MAX));
        let own_word = b.alu_imm(Op::Ushr, own, 5);
        let (in_word, past_word) =
            (b.alu_imm(Op::Ieq, own_word, word.into()), b.alu_imm(Op::Uge, own_word, u64::from(word) + 1));
        let bit = b.alu(Op::Ishl, &[one, own]);
        let (below, elsewhere) = (b.isub(bit, one), b.bcsel(past_word, all, zero));
        let (equal, less) = (b.bcsel(in_word, bit, zero), b.bcsel(in_word, below, elsewhere));
        let at_most = b.ior(equal, less);
        match built_in {
            BuiltIn::SubgroupEqMask => equal,
            BuiltIn::SubgroupLtMask => less,
            BuiltIn::SubgroupLeMask => at_most,
            BuiltIn::SubgroupGeMask => b.inot(less),
            _ => b.inot(at_most),
        }
    }
}
