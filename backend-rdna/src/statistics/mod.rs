//! RADV's statistics, counted from the final code.

mod timing;

use crate::allocate::Allocation;
use crate::liveness::Demand;
use crate::machine::{Line, share_clause};
use crate::{Binary, Launch, Target};
use rdnac_fossil::Statistic::*;
use rdnac_isa::{Format, Opcode};
use rdnac_nir::Stage;

pub fn count(binary: &mut Binary, target: &Target, before_scheduling: Demand, allocation: &Allocation) {
    let Binary { statistics, launch, code, words, code_words, data_start, .. } = binary;
    let waves = target.waves(launch.vgprs, launch);
    let (latency, inverse_throughput) = timing::estimate(code, launch, waves);
    let (inputs, outputs) = interface(launch);
    for (statistic, value) in [
        (MaxWaves, waves * launch.wave_size / 32),
        (CodeSize, 4 * *code_words as u32),
        (Sgprs, launch.sgprs),
        (Vgprs, launch.vgprs),
        (SpillSgprs, allocation.spilled_sgprs),
        (SpillVgprs, allocation.spilled_vgprs),
        (Lds, launch.lds_bytes.next_multiple_of(1024)),
        (Scratch, (launch.scratch_bytes_per_invocation * launch.wave_size).next_multiple_of(256)),
        (Inputs, inputs),
        (Outputs, outputs),
        (Copies, code.copies),
        (PreSgprs, before_scheduling.sgprs),
        (PreVgprs, before_scheduling.vgprs),
        (Hash, hash(&words[..*code_words + 5], &words[*data_start..])),
    ] {
        statistics[statistic] = value.into();
    }
    (statistics[Latency], statistics[InvThroughput]) = (latency, inverse_throughput);

    for block in &code.blocks {
        statistics[Instrs] += block.lines.len() as u64;
        for (at, line) in block.lines.iter().enumerate() {
            let opcode = line.opcode();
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

fn memory_kind(line: &Line) -> Option<(rdnac_fossil::Statistic, rdnac_fossil::Statistic)> {
    match line.opcode() {
        opcode if opcode.format() == Format::Smem => Some((Smem, SClause)),
        opcode => (opcode.is_vmem() && opcode != Opcode::global_inv).then_some((Vmem, VClause)),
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
    let bytes: Vec<u8> = code.iter().chain(data).flat_map(|word| word.to_le_bytes()).collect();
    !crc32fast::hash(&bytes)
}
