//! Moves instructions to an earlier stretch, where registers allow: what every iteration computes alike to before
//! its loop, and loads to where they will have arrived in time.

use super::leads::{DESCRIPTOR_LEAD, leads};
use super::pressure::{Stretch, Words, stretches, words};
use crate::numbering::{ValueTable, share_flags};
use cranelift_entity::{EntityRef, EntitySet};
use rdnac_nir::analysis::Analyses;
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Src, Value};

/// Using this many costs no wave, and leaves the scheduler room.
const FREE_VGPRS: i32 = 32;
/// Wide loads need aligned runs of registers, so far from all can be filled.
const SGPRS: i32 = 64;
const SGPRS_WITH_DESCRIPTORS: i32 = 80;
/// Using a scalar in the short stretch that loads it would only bring the wait forward.
const SHORT_STRETCH: u32 = 24;
/// How many stretches one instruction may pass.
const MAX_DISTANCE: usize = 256;

/// Says whether equal instructions have met, which leaves copies behind.
pub fn raise(shader: &mut Shader, Analyses { uses, divergence }: &Analyses, sunk: &EntitySet<Value>) -> bool {
    if !shader.iter().any(|(_, instr)| instr.op.is(Props::CONTROL)) {
        return false;
    }
    let mut stretches = stretches(shader, divergence);

    let peak = stretches.iter().map(|stretch| stretch.peak[1]).fold(0, i32::max);
    let vgprs = (peak - 2).max(FREE_VGPRS);
    // The stretch of each value.
    let mut homes = vec![0; shader.value_count()];
    let (mut moved, mut loops) = (vec![], vec![]);
    let (mut raised, mut has_merged) = (ValueTable::new(16), false);
    let leads = leads(shader, divergence, &stretches, sunk);
    for own in 0..stretches.len() {
        loops.retain(|&(_, last): &(usize, usize)| last >= own);
        loops.extend(stretches[own].loop_end.map(|last| (own, last as usize)));
        for at in stretches[own].start..stretches[own].end {
            let value = shader.body[at as usize];
            homes[value.index()] = own;
            let Some(lead) = leads[value.index()].filter(|&lead| lead > 0 || !loops.is_empty()) else {
                continue;
            };
            if has_merged {
                shader.resolve_srcs(value);
            }
            let operands = || shader.srcs(value).iter().map(|src| src.value());
            let earliest = operands().map(|operand| homes[operand.index()]).fold(0, usize::max);
            let is_awaited = |operand: Value| {
                homes[operand.index()] == earliest && matches!(shader[operand].op, Op::LoadGlobal | Op::LoadUbo)
            };
            let is_rushed = loops.is_empty()
                && stretches[earliest].end - stretches[earliest].start < SHORT_STRETCH
                && operands().any(is_awaited);
            if earliest == own {
                continue;
            }
            // Another arm may have raised the same. If that left a loop, it is live here already.
            let twin = raised.find(shader, value).filter(|_| shader[value].lanes() <= Src::MAX_LANES);
            let spans_loop =
                twin.is_some_and(|twin| loops.iter().any(|&(header, _)| header == homes[twin.index()] + 1));
            let mut growth = if matches!(shader[value].op, Op::ScalarArg | Op::VectorArg) {
                [0; 2]
            } else {
                words(shader, divergence, value)
            };
            for freed in operands()
                .filter(|&operand| uses[operand].count() == 1)
                .map(|operand| words(shader, divergence, operand))
            {
                growth = [0, 1].map(|bank| growth[bank] - freed[bank]);
            }
            let limit: Words = [if lead >= DESCRIPTOR_LEAD { SGPRS_WITH_DESCRIPTORS } else { SGPRS }, vgprs];
            // The new live range covers these stretches.
            let (mut first, mut end) = (own, own);
            while !spans_loop {
                let left_loop =
                    loops.iter().rfind(|&&(header, _)| header <= first).filter(|&&(header, _)| header > earliest);
                let (target, new_end) = match (left_loop, stretches[first].dominator) {
                    (Some(&(header, last)), _) => (header - 1, last + 1),
                    (None, Some(dominator)) if at - stretches[first].start < lead => (dominator as usize, end),
                    _ => break,
                };
                let gained = || (target + 1..=first.min(own)).chain(end.max(own + 1)..new_end);
                let fits = |stretch: &Stretch| {
                    (0..2).all(|bank| growth[bank] <= 0 || stretch.peak[bank] + growth[bank] <= limit[bank])
                };
                if target < earliest + usize::from(is_rushed)
                    || new_end - target > MAX_DISTANCE
                    || !gained().all(|index| fits(&stretches[index]))
                {
                    break;
                }
                for index in gained() {
                    (0..2).for_each(|bank| stretches[index].peak[bank] += growth[bank]);
                }
                (first, end) = (target, new_end);
            }
            if let Some(twin) = twin.filter(|twin| spans_loop || homes[twin.index()] == first) {
                share_flags(shader, twin, value);
                shader.replace(value, shader.whole(twin));
                (homes[value.index()], has_merged) = (homes[twin.index()], true);
            } else if first != own {
                raised.insert(shader, value);
                homes[value.index()] = first;
                moved.push((stretches[first].end, at, value));
            }
        }
    }

    if moved.is_empty() {
        return false;
    }
    let mut stays = vec![true; shader.body.len()];
    moved.iter().for_each(|&(_, from, _)| stays[from as usize] = false);
    moved.sort_unstable_by_key(|&(to, from, _)| std::cmp::Reverse((to, from)));
    let mut positions = 0..;
    shader.rewrite(|b, _| {
        let at = positions.next().expect("the range is endless");
        b.body.extend(std::iter::from_fn(|| moved.pop_if(|&mut (to, ..)| to == at)).map(|(.., value)| value));
        stays[at as usize]
    });
    has_merged
}
