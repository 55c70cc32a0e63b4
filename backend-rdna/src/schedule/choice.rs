//! Which of the ready instructions goes next.

use super::node::{Load, Node};
use super::{LOAD_WINDOW, PARTNER_WAIT, Scheduler, WINDOW};
use std::hint::select_unpredictable;

/// The parameter-load counter holds only this many.
const MAX_PARAMETER_LOADS: u32 = 7;
/// The low bits of a rank, which say how far its instruction is from the oldest.
const DISTANCE_BITS: u32 = LOAD_WINDOW.ilog2() + 1;
const DISTANCE_MASK: u64 = (1 << DISTANCE_BITS) - 1;

/// Of the instructions that would stall equally long, the earlier class goes first.
#[derive(Clone, Copy)]
enum Class {
    /// A load of the same kind as the last instruction.
    Clause,
    Partner,
    Address,
    Load,
    Other,
}

impl Class {
    #[inline]
    fn with_tie(self, tie: u32) -> u32 {
        (self as u32) << 29 | tie & u32::MAX >> 3
    }
}

/// Gives [`Node::priorities`].
#[inline]
pub fn priorities(node: &Node) -> [u32; 2] {
    // Waiting for the other loads' addresses would not delay anything, and makes one clause of them all.
    let urgent = if node.load == Load::None { Class::Address } else { Class::Load };
    [urgent.with_tie(node.feeds_load), Class::Other.with_tie(!node.height)]
}

impl Scheduler<'_> {
    pub(super) fn choose(&self, previous: Load, wants_partner: bool) -> u32 {
        let index_of = |rank: u64| self.oldest + (rank & DISTANCE_MASK) as u32;
        let fits = |rank: u64| index_of(rank) == self.oldest || self.fits(index_of(rank));
        // The best usually fits, and finding that one takes no branches.
        let mut best = u64::MAX;
        match (previous, wants_partner) {
            // Spelt out, so that the usual case is compiled on its own.
            (Load::None, false) => {
                self.ready.visit_near(self.oldest, |index| best = best.min(self.rank(index, Load::None, false)))
            }
            _ => self.ready.visit_near(self.oldest, |index| best = best.min(self.rank(index, previous, wants_partner))),
        }
        if !fits(best) {
            best = u64::MAX;
            self.ready.visit_near(self.oldest, |index| {
                let rank = self.rank(index, previous, wants_partner);
                if rank < best && fits(rank) {
                    best = rank;
                }
            });
        }
        index_of(best)
    }

    /// Whether it leads to a load that is near enough to start.
    #[inline]
    pub(super) fn is_urgent(&self, node: &Node) -> bool {
        node.load_index - self.oldest < LOAD_WINDOW
    }

    /// The lowest goes first. It is made of the stall, a class, a tie-break and the distance from the oldest.
    #[inline(always)]
    fn rank(&self, index: u32, previous: Load, wants_partner: bool) -> u64 {
        let (node, distance) = (&self.nodes[index as usize], index - self.oldest);
        // An export holds on to its registers for a while, so anything after it might have to wait.
        let stall = select_unpredictable(node.is_export, u16::MAX.into(), node.ready_at.saturating_sub(self.clock));
        let is_partner = wants_partner & node.can_pair & (stall < PARTNER_WAIT);
        let is_urgent = self.is_urgent(node);
        let mut priority = node.priorities[usize::from(!is_urgent)];
        priority = select_unpredictable(is_partner, Class::Partner.with_tie(!node.height), priority);
        priority = select_unpredictable(
            (previous != Load::None) & (node.load == previous),
            Class::Clause.with_tie(0),
            priority,
        );
        let stall = select_unpredictable(is_partner, 0, stall);
        let rank = (u64::from(stall) << 32 | u64::from(priority)) << DISTANCE_BITS | u64::from(distance);
        let is_held_back = self.parameter_loads >= MAX_PARAMETER_LOADS && node.load == Load::Parameter && distance > 0;
        select_unpredictable((is_urgent | (distance < WINDOW)) & !is_held_back, rank, u64::MAX)
    }
}
