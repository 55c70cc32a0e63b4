//! Moves instructions to an earlier stretch, where registers allow: what every iteration computes alike to before
//! its loop, what several arms compute alike to before them all, and loads to where they will have arrived in time.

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
/// From deeper down, a shared instruction would run much more often than its copies did together.
const MAX_SHARED_DEPTH: u32 = 2;

struct Raiser<'a> {
    shader: &'a mut Shader,
    analyses: &'a Analyses,
    stretches: Vec<Stretch>,
    vgprs: i32,
    /// The current stretch, and the first and last stretch of each loop around it.
    own: usize,
    loops: Vec<(usize, usize)>,
    /// For each value: its stretch, and the last one whose pressure counts it.
    homes: Vec<(u32, u32)>,
    /// The instructions that a later one may be merged with.
    twins: ValueTable,
    has_merged: bool,
}

/// Says whether equal instructions have met, which leaves copies behind.
pub fn raise(shader: &mut Shader, analyses: &Analyses, sunk: &EntitySet<Value>) -> bool {
    if !shader.iter().any(|(_, instr)| instr.op.is(Props::CONTROL)) {
        return false;
    }
    let stretches = stretches(shader, &analyses.divergence);
    let leads = leads(shader, &analyses.divergence, &stretches, sunk);
    let peak = stretches.iter().map(|stretch| stretch.peak[1]).fold(0, i32::max);
    let (homes, twins) = (vec![(0, 0); shader.value_count()], ValueTable::new(shader.body.len() / 4));
    let vgprs = (peak - 2).max(FREE_VGPRS);
    let mut raiser =
        Raiser { shader, analyses, stretches, vgprs, own: 0, loops: vec![], homes, twins, has_merged: false };
    for own in 0..raiser.stretches.len() {
        raiser.own = own;
        raiser.loops.retain(|&(_, last)| last >= own);
        raiser.loops.extend(raiser.stretches[own].loop_end.map(|last| (own, last as usize)));
        for at in raiser.stretches[own].start..raiser.stretches[own].end {
            let value = raiser.shader.body[at as usize];
            raiser.homes[value.index()] = (own as u32, own as u32);
            if let Some(lead) = leads[value.index()].filter(|&lead| lead > 0 || raiser.stretches[own].depth > 0) {
                raiser.visit(value, at, lead);
            }
        }
    }
    raiser.rearrange();
    raiser.has_merged
}

impl Raiser<'_> {
    fn home(&self, value: Value) -> usize {
        self.homes[value.index()].0 as usize
    }

    fn operands(&self, value: Value) -> impl Iterator<Item = Value> {
        self.shader.srcs(value).iter().map(|src| src.value())
    }

    fn visit(&mut self, value: Value, at: u32, lead: u32) {
        if self.has_merged {
            self.shader.resolve_srcs(value);
        }
        let mut earliest = 0;
        self.shader.visit_srcs(value, |_, src| earliest = earliest.max(self.home(src.value())));
        let twin = if self.shader[value].lanes() <= Src::MAX_LANES {
            self.twins.find_or_insert(self.shader, value)
        } else {
            None
        };
        if let Some(twin) = twin.filter(|&twin| self.make_available(twin, earliest)) {
            return self.merge(value, twin);
        }
        let home = if earliest == self.own || lead == 0 && self.loops.is_empty() {
            self.own
        } else {
            self.climb(value, at, lead, earliest)
        };
        self.homes[value.index()].0 = home as u32;
        match twin {
            Some(twin) if self.home(twin) == home => self.merge(value, twin),
            Some(_) => self.twins.insert(self.shader, value),
            None => {}
        }
    }

    fn merge(&mut self, value: Value, twin: Value) {
        share_flags(self.shader, twin, value);
        self.shader.replace(value, self.shader.whole(twin));
        self.has_merged = true;
    }

    /// How many more registers are live while a result waits instead of its operands.
    fn growth(&self, value: Value) -> Words {
        let Analyses { uses, divergence } = self.analyses;
        let words = |value: Value| words(self.shader, divergence, value);
        let own = if matches!(self.shader[value].op, Op::ScalarArg | Op::VectorArg) { [0; 2] } else { words(value) };
        let freed = self.operands(value).filter(|&operand| uses[operand].count() == 1).map(words);
        freed.fold(own, |growth, freed| [0, 1].map(|bank| growth[bank] - freed[bank]))
    }

    /// Takes registers in all of these stretches, if they have room.
    fn reserve(&mut self, stretches: impl Iterator<Item = usize> + Clone, growth: Words, sgprs: i32) -> bool {
        let limit = [sgprs, self.vgprs];
        let has_room = |index: usize| {
            (0..2).all(|bank| growth[bank] <= 0 || self.stretches[index].peak[bank] + growth[bank] <= limit[bank])
        };
        let fits = stretches.clone().all(has_room);
        for index in stretches.filter(|_| fits) {
            (0..2).for_each(|bank| self.stretches[index].peak[bank] += growth[bank]);
        }
        fits
    }

    /// The stretch that an instruction reaches by leaving loops and by passing `lead` instructions.
    fn climb(&mut self, value: Value, at: u32, lead: u32, earliest: usize) -> usize {
        let is_awaited = |operand: Value| {
            self.home(operand) == earliest && matches!(self.shader[operand].op, Op::LoadGlobal | Op::LoadUbo)
        };
        let is_rushed = self.loops.is_empty()
            && self.stretches[earliest].end - self.stretches[earliest].start < SHORT_STRETCH
            && self.operands(value).any(is_awaited);
        let (own, growth, sgprs) =
            (self.own, self.growth(value), if lead >= DESCRIPTOR_LEAD { SGPRS_WITH_DESCRIPTORS } else { SGPRS });
        // The new live range covers these stretches.
        let (mut first, mut end) = (own, own);
        loop {
            let left_loop =
                self.loops.iter().rfind(|&&(header, _)| header <= first).filter(|&&(header, _)| header > earliest);
            let (target, new_end) = match (left_loop, self.stretches[first].dominator) {
                (Some(&(header, last)), _) => (header - 1, last + 1),
                (None, Some(dominator)) if at - self.stretches[first].start < lead => (dominator as usize, end),
                _ => return first,
            };
            if target < earliest + usize::from(is_rushed)
                || new_end - target > MAX_DISTANCE
                || !self.reserve((target + 1..=first).chain(end.max(own + 1)..new_end), growth, sgprs)
            {
                return first;
            }
            (first, end) = (target, new_end);
        }
    }

    /// Moves an equal instruction from another arm to where it serves the current one too, if that pays.
    fn make_available(&mut self, twin: Value, earliest: usize) -> bool {
        let (home, counted_until) = (self.home(twin), self.homes[twin.index()].1 as usize);
        // What has left a loop is live throughout it.
        if self.loops.iter().any(|&(header, _)| header == home + 1) {
            return true;
        }
        if !self.shader[twin].op.is(Props::ALU) {
            return false;
        }
        let dominator = |stretch: usize| self.stretches[stretch].dominator.map_or(0, |dominator| dominator as usize);
        let (mut target, mut other) = (home, self.own);
        while target != other {
            if self.own - target.min(other) > MAX_DISTANCE {
                return false;
            }
            (target, other) = (dominator(target.max(other)), target.min(other));
        }

        let is_near = |stretch: usize| self.stretches[stretch].depth <= self.stretches[target].depth + MAX_SHARED_DEPTH;
        let pays = target >= earliest
            && (target == home || is_near(home) && is_near(self.own))
            && self.loops.last().is_none_or(|&(header, _)| header <= target);
        let growth = words(self.shader, &self.analyses.divergence, twin);
        let is_shared = pays && self.reserve((target + 1..=home).chain(counted_until + 1..=self.own), growth, SGPRS);
        if is_shared {
            self.homes[twin.index()] = (target as u32, self.own as u32);
        }
        is_shared
    }

    /// Puts each instruction that has moved at the end of its new stretch.
    fn rearrange(&mut self) {
        let (mut moved, mut stays) = (vec![], vec![true; self.shader.body.len()]);
        for (own, stretch) in self.stretches.iter().enumerate() {
            for at in
                (stretch.start as usize..stretch.end as usize).filter(|&at| self.home(self.shader.body[at]) != own)
            {
                moved.push((self.stretches[self.home(self.shader.body[at])].end, at, self.shader.body[at]));
                stays[at] = false;
            }
        }
        if moved.is_empty() {
            return;
        }
        moved.sort_unstable_by_key(|&(to, from, _)| std::cmp::Reverse((to, from)));
        let mut positions = 0..;
        self.shader.rewrite(|b, _| {
            let at = positions.next().expect("the range is endless");
            b.body.extend(std::iter::from_fn(|| moved.pop_if(|&mut (to, ..)| to == at)).map(|(.., value)| value));
            stays[at as usize]
        });
    }
}
