//! Looks ahead along branches, where merge instructions do not say that paths meet.

use super::Translator;
use crate::error::Result;
use crate::inst::Id;
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashSet;

impl Translator<'_> {
    pub(super) fn successors(&self, label: Id) -> Result<Vec<Id>> {
        let (end, merge) = self.module.block(label).map(|block| (block.terminator, block.merge))?;
        // Only its merge can take an inner switch or loop on to a block outside it. Looking inside would make nesting
        // quadratic, and would miss a loop that is left only by way of a switch.
        if let Some(merge) = merge.filter(|merge| end.is(Spv::Switch) || merge.is(Spv::LoopMerge)) {
            return Ok(vec![merge.word(0)?]);
        }
        Ok(match end.op()? {
            Spv::Branch => vec![end.word(0)?],
            Spv::BranchConditional => vec![end.word(1)?, end.word(2)?],
            _ => vec![],
        })
    }

    /// The block at which the arms of a selection meet, if they do before its merge. That is valid but rare, so it is
    /// looked for only once a block has been entered twice.
    pub(super) fn early_join(&mut self, arms: [Id; 2]) -> Result<Option<Id>> {
        if !self.flow.looks_for_joins {
            return Ok(None);
        }
        let mut reached = [FxHashSet::default(), FxHashSet::default()];
        let mut entries = vec![];
        for (arm, first) in arms.into_iter().enumerate() {
            let mut pending = vec![first];
            while let Some(label) = pending.pop() {
                self.spend(1)?;
                if self.flow.is_target(label) || !reached[arm].insert(label) {
                    continue;
                }
                if arm == 1 && reached[0].contains(&label) {
                    entries.push(label)
                } else {
                    pending.extend(self.successors(label)?)
                }
            }
        }
        // Of several, the one that comes last in the module is taken for the outermost.
        Ok(entries.into_iter().max_by_key(|&label| self.module.block_index(label).ok()))
    }
}
