//! The samples that were read and not yet delivered.

use super::deferred::ChainWait;
use super::non_sample::NonSample;
use super::pending::{OFFSET_BITS, Pending};
use super::replay::Replay;
use super::segment::{MAX_STEP_BACK, SEGMENT_SIZE, Segment};
use super::sorter::Sorter;
use crate::layouts::Layouts;
use crate::limits::MAX_WINDOW_SIZE;
use hashbrown::HashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use tracemill_decode::{Buffer, EventDesc};
use tracemill_stream::{Batch, Block, BlockPool, DescsById, SharedBlock};

const _: () = assert!(
    MAX_WINDOW_SIZE / SEGMENT_SIZE < 1 << (u32::BITS - OFFSET_BITS - 1),
    "slots fit in a place"
);

/// A segment that has something to deliver.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Held {
    latest: u64,
    /// None of its items concerns an earlier time.
    earliest: u64,
    slot: u32,
    size: usize,
}

#[derive(Debug)]
pub(super) struct Window {
    buffer: Arc<Buffer>,
    sorter: Sorter,
    by_time: bool,
    /// The segments' blocks by slot. A free slot has `vacant`.
    blocks: Vec<SharedBlock>,
    vacant: SharedBlock,
    free_slots: Vec<u32>,
    held: BinaryHeap<Reverse<Held>>,
    size: usize,
    pool: BlockPool,
    non_samples: HashMap<u64, NonSample>,
    pub(super) replay: Replay,
    pub(super) chain_wait: ChainWait,
    /// The time up to which everything is due.
    limit: Option<u64>,
    /// The greatest time that was delivered, or released to be.
    delivered: Option<u64>,
    late: u64,
    /// Whether any record came too late, also one that is no sample.
    pub(super) has_late_records: bool,
}

impl Window {
    pub(super) fn new(buffer: Arc<Buffer>, by_time: bool, replay: Replay) -> Self {
        Self {
            vacant: SharedBlock::new(Block::new(), buffer.clone()),
            buffer,
            sorter: Sorter::default(),
            by_time,
            blocks: Vec::new(),
            free_slots: Vec::new(),
            held: BinaryHeap::new(),
            size: 0,
            pool: BlockPool::new(),
            non_samples: HashMap::new(),
            replay,
            chain_wait: ChainWait::default(),
            limit: None,
            delivered: None,
            late: 0,
            has_late_records: false,
        }
    }

    /// About how many bytes it holds.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn late(&self) -> u64 {
        self.late
    }

    /// Whether anything from `time` on may have been delivered.
    pub(super) fn has_reached(&self, time: u64) -> bool {
        self.delivered >= Some(time)
    }

    /// Whether it may hold an item that concerns `time` or an earlier one.
    pub(super) fn holds_any_until(&self, time: u64) -> bool {
        self.held.iter().any(|held| held.0.earliest <= time)
    }

    /// The time up to which delivering frees the first segment.
    pub(super) fn first_end(&self) -> Option<u64> {
        self.held.peek().map(|held| held.0.latest)
    }

    /// Lets go of the segments that were delivered, given that nothing is due.
    pub(super) fn free_delivered(&mut self) {
        while self
            .first_end()
            .is_some_and(|latest| Some(latest) <= self.limit)
            && let Some(Reverse(Held { slot, size, .. })) = self.held.pop()
        {
            self.pool.retire(std::mem::replace(
                &mut self.blocks[slot as usize],
                self.vacant.clone(),
            ));
            self.free_slots.push(slot);
            self.size -= size;
        }
    }

    /// Gives `segment` a block and a slot.
    pub(super) fn lend(&mut self, segment: &mut Segment) {
        segment.block.get_or_insert_with(|| self.pool.take());
        segment.base = self
            .free_slots
            .last()
            .copied()
            .unwrap_or(self.blocks.len() as u32)
            << OFFSET_BITS;
    }

    /// Takes over what is in `segment`. Says whether its time runs backwards, if it is sorted.
    pub(super) fn add(&mut self, segment: &mut Segment) -> bool {
        self.chain_wait.note_segment(segment.latest, segment.waited);
        if segment.pending.is_empty() {
            return false;
        }
        let mut earliest = 0;
        let mut runs_backwards = false;
        if self.by_time {
            earliest = self.sorter.extend(&mut segment.pending);
            runs_backwards =
                segment.latest.saturating_sub(earliest) > MAX_STEP_BACK && segment.runs_backwards();
            if Some(earliest) < self.delivered {
                self.has_late_records = true;
                let is_late =
                    |it: &&Pending| it.is_timed_sample() && Some(it.time) < self.delivered;
                self.late += segment.pending.iter().filter(is_late).count() as u64;
            }
        } else {
            self.sorter.extend_unsorted(&segment.pending);
            self.delivered = self.delivered.max(Some(segment.latest));
        }
        earliest = earliest.min(segment.earliest_non_sample().unwrap_or(u64::MAX));
        let block = segment.block.take().unwrap_or_default();
        let size = block.len().max(SEGMENT_SIZE)
            + size_of_val(&segment.pending[..])
            + self.add_non_samples(segment);
        let slot = segment.base >> OFFSET_BITS;
        let block = SharedBlock::new(block, self.buffer.clone());
        match self.free_slots.pop() {
            Some(_) => self.blocks[slot as usize] = block,
            None => self.blocks.push(block),
        }
        self.held.push(Reverse(Held {
            latest: segment.latest,
            earliest,
            slot,
            size,
        }));
        self.size += size;
        runs_backwards
    }

    /// Takes over the non-samples of `segment`, and returns their size.
    fn add_non_samples(&mut self, segment: &mut Segment) -> usize {
        let switch_block = segment.switch_payloads.to_block(&self.buffer);
        let mut size = 0;
        for (key, mut non_sample) in segment.non_samples.drain(..) {
            match &mut non_sample {
                NonSample::Switch(switch) => switch.block = switch_block.clone(),
                NonSample::DeferredChain { cookie, frames } => {
                    Arc::make_mut(&mut self.replay.chains).insert(*cookie, frames.clone());
                }
                _ => {}
            }
            size += non_sample.size();
            self.non_samples.insert(key, non_sample);
        }
        size
    }

    /// Makes all up to the time `limit` due.
    pub(super) fn release(&mut self, limit: Option<u64>) {
        self.limit = limit;
        if let Some(limit) = limit {
            self.sorter.release(limit);
        }
    }

    /// Moves what is due to `batch`, until it is full. Each sample becomes one event, as it is.
    #[inline(never)]
    pub(super) fn deliver(&mut self, descs: &mut DescsById, batch: &mut Batch) {
        if self.limit.is_none() {
            return;
        }
        let mut last = None;
        while !batch.is_full()
            && let Some((due @ &[first, ..], until)) = self.sorter.due()
        {
            let Some(block) = self.blocks.get_mut((first.place >> OFFSET_BITS) as usize) else {
                last = Some(first.time);
                self.sorter.consume(1);
                self.deliver_non_sample(first.task, batch);
                continue;
            };
            // Samples go in runs that share a block and a task.
            let is_due = move |it: &Pending| {
                it.time <= until && (it.place ^ first.place) >> OFFSET_BITS == 0
            };
            let mut count = 0;
            while let Some(rest @ &[next, ..]) = due.get(count..)
                && is_due(&next)
                && !batch.is_full()
            {
                let task = Some(self.replay.tasks.running(next.task));
                let samples = rest
                    .iter()
                    .take_while(move |it| it.task == next.task && is_due(it))
                    .map(|pending| (pending.attr(), pending.sample_place()));
                count += batch.push_samples(descs, block, task, samples);
            }
            last = due[..count].last().map(|pending| pending.time);
            self.sorter.consume(count);
        }
        self.delivered = self.delivered.max(last);
    }

    /// The same one sample at a time, for a recording in which some are
    /// [derived](super::replay::is_derived).
    ///
    /// If `chains_can_come`, it can stop at a sample whose deferred user frames have not.
    pub(super) fn deliver_derived(
        &mut self,
        descs: &[EventDesc],
        layouts: &Layouts,
        chains_can_come: bool,
        batch: &mut Batch,
    ) {
        while self.limit.is_some()
            && !batch.is_full()
            && let Some((&[first, ..], _)) = self.sorter.due()
        {
            if let Some(block) = self.blocks.get_mut((first.place >> OFFSET_BITS) as usize) {
                if chains_can_come
                    && self.replay.lacks_chain(first, block, descs)
                    && self.chain_wait.goes_on(first.time, self.size)
                {
                    // Only what was delivered may be freed.
                    self.limit = first.time.checked_sub(1).filter(|_| self.by_time);
                    return;
                }
                self.replay.sample(first, block, descs, layouts, batch);
            } else {
                self.deliver_non_sample(first.task, batch);
            }
            self.sorter.consume(1);
            self.delivered = self.delivered.max(Some(first.time));
        }
    }

    #[cold]
    fn deliver_non_sample(&mut self, key: u64, batch: &mut Batch) {
        if let Some(non_sample) = self.non_samples.remove(&key) {
            self.replay.non_sample(non_sample, batch);
        }
    }
}
