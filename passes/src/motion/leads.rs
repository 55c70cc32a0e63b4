//! How much earlier each instruction would like to run.

use super::pressure::Stretch;
use cranelift_entity::{EntityRef, EntitySet};
use rdnac_nir::analysis::Divergence;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{DATA, OFFSET};
use rdnac_nir::{Flags, Op, Shader, Value};

/// Enough instructions to hide a scalar load.
const SCALAR_LOAD_LEAD: u32 = 60;
/// Other loads wait for a descriptor.
pub const DESCRIPTOR_LEAD: u32 = 200;

fn is_vector_load(shader: &Shader, divergence: &Divergence, value: Value) -> bool {
    match shader[value].op {
        Op::ImageAmd | Op::LoadBuffer => shader[value].lanes > 0,
        Op::LoadUbo | Op::LoadSsbo | Op::LoadGlobal => divergence.is_divergent(value) || !shader[value].is_pure(),
        _ => false,
    }
}

/// For each value that may move at all: how many instructions it should pass. It leaves a loop even for 0.
pub fn leads(
    shader: &Shader,
    divergence: &Divergence,
    stretches: &[Stretch],
    sunk: &EntitySet<Value>,
) -> Vec<Option<u32>> {
    let positions = |stretch: &Stretch| stretch.start..stretch.end;
    let has_loads: Vec<bool> = (stretches.iter())
        .map(|stretch| positions(stretch).any(|at| is_vector_load(shader, divergence, shader.body[at as usize])))
        .collect();
    let mut leads = vec![None; shader.value_count()];
    // An instruction can move only as far as its operands have.
    let mut needs = vec![0; shader.value_count()];
    for stretch in stretches.iter().rev() {
        let opener = stretch.start.checked_sub(1).map(|at| shader[shader.body[at as usize]].op);
        let follows_loads = stretch.dominator.is_some_and(|dominator| has_loads[dominator as usize]);
        for at in positions(stretch).rev() {
            let (value, instr) = (shader.body[at as usize], &shader[shader.body[at as usize]]);
            let own = match instr.op {
                Op::LoadGlobal => instr.flags.contains(Flags::CAN_SPECULATE).then_some(DESCRIPTOR_LEAD),
                // Loads that are under way together share their wait. Memory traffic is dear, though, so a load
                // leaves an arm only if it came from outside.
                _ if is_vector_load(shader, divergence, value) => {
                    let runs_as_often = opener == Some(Op::EndIf) || (opener == Some(Op::If) && sunk.contains(value));
                    (follows_loads && runs_as_often && instr.is_pure() && !instr.is_convergent())
                        .then_some(at + 1 - stretch.start)
                }
                Op::LoadUbo => (shader.op(shader.src(value, OFFSET)) == Op::Const).then_some(SCALAR_LOAD_LEAD),
                // What a vertex shader's last stores need, apart from their data, can be ready long before.
                Op::InvocationBelow | Op::StoreAttribute => Some(u32::MAX),
                Op::Vec | Op::Mbcnt | Op::ScalarArg | Op::VectorArg | Op::LoadInput | Op::LoadInterpolatedInput => {
                    Some(0)
                }
                op => op.is(Props::ALU).then_some(0),
            };
            let Some(lead) = own.map(|lead| lead.max(needs[value.index()])) else { continue };
            leads[value.index()] = Some(lead).filter(|_| !matches!(instr.op, Op::InvocationBelow | Op::StoreAttribute));
            for (_, src) in shader
                .srcs(value)
                .iter()
                .enumerate()
                .filter(|&(i, _)| lead > 0 && (instr.op, i) != (Op::StoreAttribute, DATA))
            {
                needs[src.value().index()] = lead.max(needs[src.value().index()]);
            }
        }
    }
    leads
}
