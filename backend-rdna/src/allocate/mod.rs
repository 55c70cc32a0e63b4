//! Register allocation.
//!
//! Copies are coalesced into bundles, which keep their temps at fixed distances. Each bundle then gets the best
//! registers that are free wherever it is live. Nothing is ever moved afterwards: if some bundle finds no room,
//! temps are spilled and allocation starts again.

mod bundles;
mod check;
mod occupancy;
mod preference;
mod spill;

use crate::Error;
use crate::liveness::{Liveness, Range};
use crate::mir::{Bank, Life, Program, Temp};
use crate::target::{MAX_SGPRS, MAX_VGPRS, VgprBudget};
use bundles::{Bundle, Bundles};
use cranelift_entity::SecondaryMap;
use occupancy::{Occupancy, RegSet};
use preference::Preferences;
use rdnac_isa::Reg;

/// Each round of spilling aims lower, so this is never reached with a real shader.
const MAX_ROUNDS: u32 = 40;

#[derive(Default)]
pub struct Allocation {
    pub registers: SecondaryMap<Temp, Option<Reg>>,
    /// The highest VGPR used, plus one.
    pub vgprs: u32,
    /// Spilling has changed the program.
    pub has_spilled: bool,
    /// Words stored.
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

/// What scheduling again with less room could still gain.
#[derive(Clone, Copy)]
pub struct Retry {
    /// If so, there is no result where gaps alone would spill SGPRs.
    pub sgprs: bool,
    pub vgprs_down_to: Option<u32>,
}

pub fn allocate(program: &mut Program, budget: VgprBudget, retry: Retry) -> Result<Option<Allocation>, Error> {
    let temps = program.temps.len();
    let mut spiller = spill::Spiller::default();
    let mut limits = [MAX_SGPRS, MAX_VGPRS];
    let mut sgpr_reach = MAX_SGPRS;
    for _ in 0..MAX_ROUNDS {
        let mut liveness = Liveness::new(program);
        let peak = liveness.peak();
        let crowded = [Bank::Scalar, Bank::Vector].into_iter().find(|&bank| peak.of(bank) > limits[bank as usize]);
        if crowded.is_some_and(|bank| {
            spiller.spill(program, &liveness, bank, limits[bank as usize] - spill::ROOM_FOR_RELOADS)
        }) {
            continue;
        }
        if sgpr_reach == MAX_SGPRS {
            liveness.hold_unread_words(program);
        }
        let bundles = bundles::coalesce(program, &liveness);
        let wished_vgprs = budget.arithmetic.max(peak.vgprs);
        let attempt = |packing| assign(program, &liveness, &bundles, Policy { wished_vgprs, sgpr_reach, packing });
        // Another schedule saves a wave far more often than another packing does.
        let will_retry =
            program.temps.len() == temps && retry.vgprs_down_to.is_some_and(|least| least + 1 < peak.vgprs);
        let tighter = |first: Allocation| {
            [Packing::Longest, Packing::Earliest].into_iter().fold(first, |best, packing| {
                if best.vgprs <= budget.limit || will_retry {
                    return best;
                }
                attempt(packing).ok().filter(|other| other.vgprs < best.vgprs).unwrap_or(best)
            })
        };
        let last_resort = |bank| {
            if sgpr_reach == 0 { attempt(Packing::Longest).or_else(|_| attempt(Packing::Earliest)) } else { Err(bank) }
        };
        match attempt(Packing::Widest).or_else(last_resort).map(tighter) {
            Ok(mut allocation) => {
                allocation.has_spilled = program.temps.len() > temps;
                debug_assert_eq!(check::check(program, &allocation), Ok(()));
                [allocation.spilled_sgprs, allocation.spilled_vgprs] = spiller.stores;
                return Ok(Some(allocation));
            }
            // Spreading SGPRs out to avoid hazards may have left none free for a long-lived value.
            Err(Bank::Scalar) if sgpr_reach > 0 => {
                sgpr_reach = sgpr_reach.saturating_sub(peak.sgprs.max(MAX_SGPRS / 3))
            }
            Err(Bank::Scalar) if retry.sgprs && program.temps.len() == temps => return Ok(None),
            Err(bank) => limits[bank as usize] = limits[bank as usize].min(peak.of(bank)).saturating_sub(2).max(32),
        }
    }
    Err(Error::Unsupported("a shader whose registers do not fit even after spilling".into()))
}

/// Which bundles get registers first. None is always the tightest.
#[derive(Clone, Copy, PartialEq)]
enum Packing {
    /// Wide bundles are the hardest to fit. In order of their start, the others then pack like intervals.
    Widest,
    Longest,
    Earliest,
}

#[derive(Clone, Copy)]
struct Policy {
    /// Wishes for particular VGPRs are granted below this.
    wished_vgprs: u32,
    /// From here up, SGPRs are packed tightly.
    sgpr_reach: u32,
    packing: Packing,
}

/// Fails with the bank that ran out.
fn assign(program: &Program, liveness: &Liveness, bundles: &Bundles, policy: Policy) -> Result<Allocation, Bank> {
    let Policy { wished_vgprs, sgpr_reach, packing } = policy;
    let mut preferences = Preferences::new(program, liveness, bundles, wished_vgprs);
    let positions = liveness.demand.len();
    let mut occupancy = [Occupancy::new(positions), Occupancy::new(positions)];
    let mut allocation = Allocation::default();
    allocation.registers.resize(program.temps.len());

    let keys = bundles.iter().enumerate().filter(|(_, bundle)| !bundle.members.is_empty()).map(|(index, bundle)| {
        let class = match bundle.life {
            _ if bundle.fixed.is_some() => 0,
            Life::WholeQuad if waiting_points(program, liveness, bundle).next().is_some() => 255,
            Life::Forever => 1,
            _ if packing != Packing::Widest && (bundle.bank == Bank::Vector || sgpr_reach == 0) => 64,
            _ => 64 - u64::from(bundle.width).min(32),
        };
        let ranges = bundle.members.iter().flat_map(|&(temp, _)| liveness.ranges_of(temp));
        let rank = match packing {
            Packing::Longest if class == 64 => {
                !ranges.fold(0u32, |length, range| length.saturating_add(range.end - range.start))
            }
            _ => bundle.start,
        };
        class << 56 | u64::from(rank & 0xfff_ffff) << 28 | index as u64
    });
    let mut order = Vec::with_capacity(bundles.len());
    order.extend(keys);
    order.sort_unstable();

    for index in order.into_iter().map(|key| key as usize & 0xfff_ffff) {
        let bundle = &bundles[index];
        let occupancy = &mut occupancy[bundle.bank as usize];
        let first = match bundle.fixed {
            Some(reg) => reg.index(),
            None => {
                let mut taken = RegSet::default();
                for &(temp, offset) in &bundle.members {
                    taken |= liveness
                        .ranges_of(temp)
                        .iter()
                        .fold(RegSet::default(), |all, &range| all | occupancy.during(range))
                        .shifted_down(offset);
                }
                if bundle.life == Life::WholeQuad {
                    waiting_points(program, liveness, bundle).for_each(|point| taken |= occupancy.during(point));
                }
                preferences.choose(index, bundle, taken, &allocation, sgpr_reach).ok_or(bundle.bank)?
            }
        };
        for &(temp, offset) in &bundle.members {
            let register = first + usize::from(offset);
            liveness.ranges_of(temp).iter().for_each(|&range| occupancy.take(range, register));
            allocation.registers[temp] =
                Some(if bundle.bank == Bank::Vector { Reg::vgpr(register as u16) } else { Reg::sgpr(register as u16) });
            preferences.note(temp, bundle.bank, register);
        }
        if bundle.bank == Bank::Vector {
            allocation.vgprs = allocation.vgprs.max(first as u32 + u32::from(bundle.width));
        }
    }
    Ok(allocation)
}

/// The positions whose live VGPRs belong to lanes that are inactive where this bundle is written.
fn waiting_points(program: &Program, liveness: &Liveness, bundle: &Bundle) -> impl Iterator<Item = Range> {
    let block = liveness.block_starts.partition_point(|&start| start <= bundle.start) - 1;
    let entry = |index: Option<u32>| index.map(|index| program.waiting[index as usize]);
    std::iter::successors(entry(program.blocks[block].waiting), move |&(_, outer)| entry(outer)).map(|(block, _)| {
        let start = liveness.block_starts[block as usize];
        Range { start, end: start + 1 }
    })
}
