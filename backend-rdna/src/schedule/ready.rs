//! The instructions whose predecessors have all been scheduled.

use super::{LOAD_WINDOW, WINDOW};

#[derive(Default)]
pub struct Ready {
    /// A bit for each instruction of the block.
    words: Vec<u64>,
    /// Likewise for those that lead to a load, whether or not they are ready.
    feeds_load: Vec<u64>,
    count: usize,
}

impl Ready {
    pub fn reset(&mut self, instructions: usize) {
        for words in [&mut self.words, &mut self.feeds_load] {
            words.clear();
            words.resize(instructions.div_ceil(64), 0);
        }
        self.count = 0;
    }

    #[inline]
    pub fn set_feeds_load(&mut self, index: usize, feeds_load: bool) {
        self.feeds_load[index / 64] |= u64::from(feeds_load) << (index % 64);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn insert_if(&mut self, index: usize, is_ready: bool) {
        if let Some(word) = self.words.get_mut(index / 64) {
            *word |= u64::from(is_ready) << (index % 64);
            self.count += usize::from(is_ready);
        }
    }

    #[inline]
    pub fn remove(&mut self, index: usize) {
        self.words[index / 64] &= !(1 << (index % 64));
        self.count -= 1;
    }

    /// The first one, which is known not to be before `from`.
    #[inline]
    pub fn first(&self, from: u32) -> Option<u32> {
        let (at, word) = (from / 64..).zip(&self.words[from as usize / 64..]).find(|(_, word)| **word != 0)?;
        Some(64 * at + word.trailing_zeros())
    }

    /// Visits, in order, those within the windows that start at `first`, and a few more that lead to loads.
    #[inline(always)]
    pub fn visit_near(&self, first: u32, mut visit: impl FnMut(u32)) {
        for at in first / 64..(first + LOAD_WINDOW).div_ceil(64).min(self.words.len() as u32) {
            let within_window = !u64::MAX.unbounded_shl((first + WINDOW).saturating_sub(64 * at));
            let mut word = self.words[at as usize] & (within_window | self.feeds_load[at as usize]);
            while word != 0 {
                visit(64 * at + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }
}
