//! The instructions whose predecessors have all been scheduled.

/// A bit for each instruction of the block.
#[derive(Default)]
pub struct Ready {
    words: Vec<u64>,
    count: usize,
}

impl Ready {
    pub fn reset(&mut self, instructions: usize) {
        self.words.clear();
        self.words.resize(instructions.div_ceil(64), 0);
        self.count = 0;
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

    /// Visits, in order, those that are less than `reach` after `first`, and perhaps a few more.
    #[inline(always)]
    pub fn visit_near(&self, first: u32, reach: u32, mut visit: impl FnMut(u32)) {
        for (at, mut word) in
            (first / 64..(first + reach).div_ceil(64)).zip(self.words[first as usize / 64..].iter().copied())
        {
            while word != 0 {
                visit(64 * at + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }
}
