//! Deciding up to what time no more records can arrive.
//!
//! perf's rule is that at the end of a round, all is in up to the greatest time seen before that round. Busy
//! recordings break it, so a time counts only after a further [`MARGIN`] of the file was read.

use std::collections::VecDeque;

/// The furthest that a sample was seen from its place in real recordings is 12 MB.
const MARGIN: u64 = 16 << 20;

#[derive(Debug, Default)]
pub(crate) struct Watermark {
    greatest: u64,
    greatest_before_round: u64,
    by_rule: u64,
    /// File offsets, and what perf's rule allowed at each.
    waiting: VecDeque<(u64, u64)>,
    level: u64,
}

impl Watermark {
    #[inline]
    pub(crate) fn see(&mut self, time: u64) {
        self.greatest = self.greatest.max(time);
    }

    #[inline]
    pub(crate) fn end_round(&mut self) {
        self.by_rule = std::mem::replace(&mut self.greatest_before_round, self.greatest);
    }

    /// The time up to which records may be delivered, now that the file was read up to `offset`.
    pub(crate) fn advance(&mut self, offset: u64) -> u64 {
        self.waiting.push_back((offset, self.by_rule));
        while let Some(&(_, level)) = self.waiting.front().filter(|(then, _)| offset - then >= MARGIN) {
            self.level = level;
            self.waiting.pop_front();
        }
        self.level
    }
}
