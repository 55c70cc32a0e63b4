//! Subgroup reductions and scans. SPIR-V leaves their order open; this is the hardware's, so that floats round alike.

use super::Lane;
use super::subgroup::{Subgroup, slots_of};
use crate::op::index::Combiner;
use crate::op::{Bits, evaluate};
use crate::{Op, Value};

impl Subgroup<'_> {
    pub(super) fn scan(&mut self, value: Value) {
        let shader = self.program.shader;
        let (instr, size) = (&shader[value], shader.info.wave_size as usize);
        let combiner = Combiner::from(instr.imm[0]);
        let mut totals: [Lane; 64] = [Some(combiner.identity().into()); 64];
        let shift = usize::from(instr.op == Op::ExclusiveScan);
        for slot in slots_of(self.active).filter(|slot| slot + shift < size) {
            totals[slot + shift] = self.read(shader.src(value, 0), slot);
        }
        let cluster = if instr.op == Op::ClusteredReduce { size.min(instr.imm[1] as usize) } else { size };
        for distance in (0..cluster.ilog2()).map(|step| 1 << step) {
            let partner = |slot: usize| match instr.op {
                Op::Reduce | Op::ClusteredReduce => Some(slot ^ distance),
                _ if distance < 16 => (slot % 16 >= distance).then(|| slot - distance),
                _ => (slot & distance != 0).then(|| slot - slot % distance - 1),
            };
            let before = totals;
            for (slot, other) in (0..size).filter_map(|slot| Some((slot, partner(slot)?))) {
                let combine = |(a, b)| evaluate(combiner.op(), 32, &[Bits::new(32, a), Bits::new(32, b)], &shader.info);
                totals[slot] = before[other].zip(before[slot]).map(|operands| combine(operands).value);
            }
        }
        slots_of(self.active).for_each(|slot| self.set(self.register(value, 0), slot, totals[slot]));
    }
}
