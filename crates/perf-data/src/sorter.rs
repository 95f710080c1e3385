//! A stable sort for a stream that is a few sorted streams, interleaved in runs.
//!
//! This is patience sorting. Each item goes on the first pile whose last time is not after its own, so every pile is
//! sorted, the piles' last times fall from left to right, and there are no more piles than CPUs that overlap. An item
//! never goes left of an earlier one with the same time, so merging with ties to the left keeps file order.
//!
//! ```text
//! input   1 4 7 | 2 5 | 8 9 | 3 6        pile 0   1 4 7 8 9
//!                                        pile 1   2 5 6
//!                                        pile 2   3
//! ```

use std::collections::VecDeque;
use tracemill_decode::stream::Tournament;

/// A backward buffer would need a pile for each item. What fits none of this many goes on one that is sorted later.
const MAX_PILES: usize = 1024;

#[derive(Debug)]
pub(crate) struct Sorter<T> {
    piles: Vec<VecDeque<(u64, T)>>,
    /// The last time ever put on each pile.
    tops: Vec<u64>,
    overflow_is_unsorted: bool,
    /// The piles' first times, as of the last [`prepare`](Self::prepare) and the pops since.
    tournament: Tournament,
}

impl<T> Sorter<T> {
    pub(crate) fn new() -> Self {
        Self { piles: Vec::new(), tops: Vec::new(), overflow_is_unsorted: false, tournament: Tournament::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, time: u64, item: T) {
        let pile = self.tops.partition_point(|&top| top > time);
        match self.tops.get_mut(pile) {
            Some(top) => *top = time,
            None => self.open_pile(time),
        }
        self.piles[pile].push_back((time, item));
    }

    #[cold]
    fn open_pile(&mut self, time: u64) {
        self.piles.resize_with(self.tops.len() + 1, VecDeque::new);
        if self.tops.len() < MAX_PILES {
            self.tops.push(time);
        } else {
            self.overflow_is_unsorted = true;
        }
    }

    /// Makes what was pushed so far available to [`pop_until`](Self::pop_until).
    pub(crate) fn prepare(&mut self) {
        if std::mem::take(&mut self.overflow_is_unsorted) {
            self.piles[MAX_PILES].make_contiguous().sort_by_key(|item| item.0);
        }
        let in_use = self.piles.iter().rposition(|pile| !pile.is_empty()).map_or(0, |last| last + 1);
        self.tournament.reset(self.piles[..in_use].iter().map(|pile| pile.front().map(|item| item.0)));
    }

    /// The earliest item, unless it is after `limit`.
    #[inline]
    pub(crate) fn pop_until(&mut self, limit: u64) -> Option<(u64, T)> {
        let (pile, _) = self.tournament.winner().filter(|&(_, time)| time <= limit)?;
        let pile = &mut self.piles[pile];
        let item = pile.pop_front();
        self.tournament.advance(pile.front().map(|item| item.0));
        item
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn check(rounds: Vec<(Vec<u64>, u64)>) {
        let (mut sorter, mut model, mut serial) = (Sorter::new(), Vec::new(), 0..);
        for (times, limit) in rounds.into_iter().chain([(vec![], u64::MAX)]) {
            for item in times.into_iter().zip(&mut serial) {
                sorter.push(item.0, item.1);
                model.push(item);
            }
            sorter.prepare();
            model.sort();
            let due: Vec<_> = model.drain(..model.partition_point(|item| item.0 <= limit)).collect();
            assert_eq!(std::iter::from_fn(|| sorter.pop_until(limit)).collect::<Vec<_>>(), due);
        }
    }

    #[test]
    fn a_backward_buffer_comes_out_in_order() {
        let backward = || (0..5000).rev().map(|time| time / 2).collect();
        check(vec![(backward(), 100), (backward(), 2000)]);
    }

    proptest! {
        #[test]
        fn popping_equals_a_stable_sort(rounds in prop::collection::vec((prop::collection::vec(0..30u64, 0..20), 0..30u64), 0..6)) {
            check(rounds);
        }
    }
}
