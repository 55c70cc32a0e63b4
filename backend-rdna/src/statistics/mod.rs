//! RADV's statistics, counted from the final code: our own, or what [`read`] finds in a file.

mod read;
mod timing;

pub(crate) use read::weights::{DIVERGENT_ARM, UNIFORM_ARM, in_loop};
pub use read::{Assumptions, Listed, ReadError, read};
pub(crate) use read::{Hints, SECTION};

use crate::allocate::Allocation;
use crate::liveness::Demand;
use crate::machine::{Code, Line, share_clause};
use crate::output::CODE_END;
use crate::{Binary, Launch, Target};
use rdnac_fossil::Statistic::{self, *};
use rdnac_fossil::Statistics;
use rdnac_isa::Format;
use rdnac_nir::Stage;

pub(crate) fn count(binary: &mut Binary, target: &Target, before_scheduling: Demand, allocation: &Allocation) {
    let Binary { statistics, launch, code, words, code_words, data_start, .. } = binary;
    let (inputs, outputs) = interface(launch);
    for (statistic, value) in [
        (Sgprs, launch.sgprs),
        (SpillSgprs, allocation.spilled_sgprs),
        (SpillVgprs, allocation.spilled_vgprs),
        (Inputs, inputs),
        (Outputs, outputs),
        (Copies, code.copies),
        (PreSgprs, before_scheduling.sgprs),
        (PreVgprs, before_scheduling.vgprs),
    ] {
        statistics[statistic] = value.into();
    }
    measure(statistics, code, [&words[..*code_words], &words[*data_start..]], launch, target);
}

/// Fills in all that follows from the code, its constant data and the way it is launched.
fn measure(statistics: &mut Statistics, code: &Code, [words, data]: [&[u32]; 2], launch: &Launch, target: &Target) {
    let waves = target.waves(launch.vgprs, launch);
    for (statistic, value) in [
        (MaxWaves, waves * launch.wave_size / 32),
        (CodeSize, 4 * words.len() as u32),
        (Vgprs, launch.vgprs),
        (Lds, launch.lds_bytes.next_multiple_of(1024)),
        (Scratch, (launch.scratch_bytes_per_invocation * launch.wave_size).next_multiple_of(256)),
        (Hash, hash(words, data)),
    ] {
        statistics[statistic] = value.into();
    }
    (statistics[Latency], statistics[InvThroughput]) = timing::estimate(code, launch, waves);

    for count in [Instrs, Valu, Salu, Vopd, Branches, Vmem, VClause, Smem, SClause] {
        statistics[count] = 0;
    }
    for block in &code.blocks {
        // Like padding, the jumps that carry a branch beyond its reach count only as size.
        for (at, line) in block.lines.iter().enumerate().filter(|(_, line)| line.weight > 0.0) {
            let opcode = line.opcode();
            statistics[Instrs] += 1;
            statistics[Valu] += u64::from(opcode.is_valu());
            statistics[Salu] += u64::from(opcode.is_salu());
            statistics[Vopd] += u64::from(line.instruction.dual.is_some());
            statistics[Branches] += u64::from(opcode.is_branch());
            if let Some(kind @ (accesses, clauses)) = memory_kind(line) {
                let mut run = block.lines[..at].iter().rev().take_while(|earlier| memory_kind(earlier) == Some(kind));
                statistics[accesses] += 1;
                statistics[clauses] +=
                    u64::from(!run.any(|earlier| share_clause(&earlier.instruction, &line.instruction)));
            }
        }
    }
}

fn memory_kind(line: &Line) -> Option<(Statistic, Statistic)> {
    match line.opcode() {
        opcode if opcode.format() == Format::Smem => Some((Smem, SClause)),
        opcode => (opcode.is_vmem() && !opcode.info().srcs.is_empty()).then_some((Vmem, VClause)),
    }
}

fn interface(launch: &Launch) -> (u32, u32) {
    const DEPTH_TARGET: u32 = 8;
    let colors: u32 = launch.color_components.iter().map(|components| components.count_ones()).sum();
    let depth = launch.exports.iter().find(|export| export.target == DEPTH_TARGET).map_or(0, |export| export.channels);
    match launch.stage {
        Stage::Vertex => (launch.vertex_inputs.len() as u32, launch.parameters.len() as u32),
        Stage::Fragment => (launch.fragment_inputs.len() as u32, colors.div_ceil(4) + depth.count_ones()),
        Stage::Compute => (0, 0),
    }
}

/// Mesa's CRC-32, which leaves out the final inversion.
fn hash(code: &[u32], data: &[u32]) -> u32 {
    let bytes: Vec<u8> = code.iter().chain(&[CODE_END; 5]).chain(data).flat_map(|word| word.to_le_bytes()).collect();
    !crc32fast::hash(&bytes)
}
