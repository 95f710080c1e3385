//! The items of one CPU, a page at a time.

use super::reader::{ChunkReader, Passed};
use super::times::{BadTime, Surroundings};
use super::totals::{Cpu, Pass, Totals};
use super::walk::{self, Located, Walker};
use super::{Chunk, CpuPages};
use crate::{Batch, Block, BlockPool, DescsById, SharedBlock};
use ftrace_page::{Error, Page};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use tracemill_decode::{Damage, DamageKind, Loss};

/// The most bytes that all lanes together keep of the chunks that they read ahead.
const MAX_READ_AHEAD: usize = 128 << 20;

/// What the lanes of one merge share.
#[derive(Debug, Default)]
pub(super) struct Shared {
    pool: BlockPool,
    /// Each lane's share of [`MAX_READ_AHEAD`].
    read_ahead: usize,
    /// Where files end too soon. A cut shows on every CPU behind it, but is told once, after the
    /// last event.
    pub(super) cuts: Vec<Damage>,
    /// Whether events were delivered whose times run backwards, so that a late event says nothing
    /// of those after it.
    pub(super) is_out_of_order: bool,
    /// For each id, whether its events can be left out. Empty if none can.
    pub(super) unwanted: Vec<bool>,
    /// How many chunks were read so far.
    pub(super) chunks_read: usize,
}

impl Shared {
    pub(super) fn new(lanes: usize) -> Self {
        Self {
            read_ahead: MAX_READ_AHEAD / lanes.max(1),
            ..Self::default()
        }
    }

    /// Appends what is told after the last event.
    pub(super) fn deliver_cuts(&mut self, batch: &mut Batch) {
        self.cuts
            .sort_by_key(|damage| (damage.file.clone(), damage.offset));
        self.cuts.dedup_by(|a, b| {
            a.offset.is_some() && (a.kind, &a.file, a.offset) == (b.kind, &b.file, b.offset)
        });
        for damage in self.cuts.drain(..) {
            batch.push_damage(damage);
        }
    }
}

#[derive(Debug)]
enum Gap {
    Loss(Loss),
    Damage(Damage),
}

/// Walks a page at a time, so that merging finds each next time ready.
///
/// It has only what each turn of the merge touches, so that hundreds fit in the first-level cache.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Lane {
    records: Vec<Located>,
    next_record: usize,
    block: SharedBlock,
    cpu_number: u32,
    /// Whether there are gaps before the next record.
    has_gap: bool,
    state: Box<State>,
}

/// What a lane needs from one page to the next.
#[derive(Debug)]
struct State {
    /// What comes before the next record.
    gaps: VecDeque<Gap>,
    /// Damage that comes after the records of the current page.
    damage_after: Option<Damage>,
    cpu: Arc<Cpu>,
    reader: ChunkReader,
    walker: Walker,
    /// Where in the file the block is from, and why it holds less than that chunk.
    chunk: Chunk,
    /// Where in the block the next page starts.
    next_page: usize,
    /// `None` until the first chunk is read.
    passed: Option<Passed>,
    totals: Totals,
    /// `None` once the lane has ended.
    pass: Option<Arc<Pass>>,
}

impl Lane {
    /// A lane that reads `cpu` from chunk `start` to its end.
    pub(super) fn new(cpu: Arc<Cpu>, start: usize) -> Self {
        let pass = Arc::new(Pass::new(start == 0, 1));
        Self::with_reader(cpu, ChunkReader::new(start..usize::MAX, true), pass)
    }

    /// A lane that reads `chunks`, as one of several in `pass`.
    pub(super) fn part(cpu: Arc<Cpu>, chunks: Range<usize>, pass: Arc<Pass>) -> Self {
        Self::with_reader(cpu, ChunkReader::new(chunks, false), pass)
    }

    fn with_reader(cpu: Arc<Cpu>, reader: ChunkReader, pass: Arc<Pass>) -> Self {
        Self {
            records: Vec::new(),
            next_record: 0,
            block: SharedBlock::new(Block::new(), cpu.pages.buffer.clone()),
            cpu_number: cpu.pages.cpu,
            has_gap: false,
            state: Box::new(State {
                gaps: VecDeque::new(),
                damage_after: None,
                cpu,
                reader,
                walker: Walker::default(),
                chunk: Chunk::new(0, None),
                next_page: 0,
                passed: None,
                totals: Totals::default(),
                pass: Some(pass),
            }),
        }
    }

    pub(super) fn cpu(&self) -> &Arc<Cpu> {
        &self.state.cpu
    }

    /// The index of the first chunk that was not read yet.
    pub(super) fn next_chunk(&self) -> usize {
        self.state.reader.remaining.start
    }

    /// The time of the next item, or `None` at the end.
    #[inline]
    pub(super) fn peek(&mut self, shared: &mut Shared) -> Option<u64> {
        match self.records.get(self.next_record) {
            Some(record) => Some(record.timestamp),
            None => self.turn_page(shared),
        }
    }

    /// Whether [`peek`](Self::peek) found the end, or a record after `timestamp` with no gap before
    /// it.
    pub(super) fn has_passed(&self, timestamp: u64) -> bool {
        let next = self.records.get(self.next_record);
        !self.has_gap && next.is_none_or(|record| record.timestamp > timestamp)
    }

    /// Appends the item that [`peek`](Self::peek) gave the time of, and the page's further records
    /// up to `until`.
    #[inline]
    pub(super) fn deliver(&mut self, until: u64, descs: &mut DescsById, batch: &mut Batch) {
        match self.records.get(self.next_record..) {
            Some(ready) if !self.has_gap => {
                self.next_record +=
                    batch.push_run(ready, until, descs, &mut self.block, self.cpu_number);
            }
            _ => self.deliver_gap(batch),
        }
    }

    /// Appends only the item that [`peek`](Self::peek) gave the time of.
    #[inline]
    pub(super) fn deliver_one(&mut self, descs: &mut DescsById, batch: &mut Batch) {
        match self.records.get(self.next_record) {
            Some(record) if !self.has_gap => {
                let desc = descs.get(record.id);
                let payload = record.start..record.start + record.len;
                batch.push_record(
                    desc,
                    &mut self.block,
                    record.timestamp,
                    self.cpu_number,
                    payload,
                );
                self.next_record += 1;
            }
            _ => self.deliver_gap(batch),
        }
    }

    #[cold]
    fn deliver_gap(&mut self, batch: &mut Batch) {
        match self.state.gaps.pop_front() {
            Some(Gap::Loss(loss)) => batch.push_loss(loss),
            Some(Gap::Damage(damage)) => batch.push_damage(damage),
            None => {}
        }
        self.has_gap = !self.state.gaps.is_empty();
    }

    /// Passes over the next page that has events, and gives the times of its first and last.
    pub(super) fn skip_page(&mut self, shared: &mut Shared) -> Option<(u64, u64)> {
        self.records.clear();
        while self.records.is_empty() {
            self.state.gaps.clear();
            self.has_gap = false;
            self.turn_page(shared)?;
        }
        Some((
            self.records.first()?.timestamp,
            self.records.last()?.timestamp,
        ))
    }

    /// Moves on until there is a record or a gap to deliver, and gives its time.
    #[inline(never)]
    fn turn_page(&mut self, shared: &mut Shared) -> Option<u64> {
        self.records.clear();
        self.next_record = 0;
        loop {
            if let Some(record) = self.records.first() {
                return Some(record.timestamp);
            } else if let Some(gap) = self.state.gaps.front() {
                let time = match gap {
                    Gap::Loss(loss) => loss.timestamp,
                    Gap::Damage(_) => self.state.passed.and_then(|passed| passed.last_time),
                };
                return Some(time.unwrap_or(0));
            } else if let Some(damage) = self.state.damage_after.take() {
                self.push_damage(damage, shared);
            } else if self.state.next_page < self.block.len() {
                self.read_page(shared);
            } else if let Some(damage) = self.state.chunk.damage.take() {
                self.push_damage(damage, shared);
            } else if self.state.pass.is_none() {
                return None;
            } else if !self.read_chunk(shared) {
                self.end(shared);
            }
        }
    }

    fn push_gap(&mut self, gap: Gap) {
        self.state.gaps.push_back(gap);
        self.has_gap = true;
    }

    fn push_damage(&mut self, damage: Damage, shared: &mut Shared) {
        let pages = &self.state.cpu.pages;
        let damage = damage.in_file(pages.file.as_deref().or(pages.buffer.session().name()));
        self.state.totals.has_damage = true;
        if damage.kind == DamageKind::Truncated {
            shared.cuts.push(damage);
        } else {
            self.push_gap(Gap::Damage(damage));
        }
    }

    fn push_loss(&mut self, since: Option<u64>, timestamp: Option<u64>, count: Option<u64>) {
        let mut loss = Loss::new(self.state.cpu.pages.buffer.clone());
        loss.cpu = Some(self.cpu_number);
        loss.since = since;
        loss.timestamp = timestamp;
        loss.count = count;
        self.push_gap(Gap::Loss(loss));
    }

    /// Says whether there was another chunk.
    fn read_chunk(&mut self, shared: &mut Shared) -> bool {
        let pages = &self.state.cpu.pages;
        if self.state.passed.is_none() {
            self.state.passed = Some(Passed::before(self.state.reader.remaining.start, pages));
        }
        let Some((block, chunk)) = self.state.reader.next(pages, &mut shared.pool) else {
            return false;
        };
        let block = SharedBlock::new(block, pages.buffer.clone());
        shared
            .pool
            .retire(std::mem::replace(&mut self.block, block));
        shared.chunks_read += 1;
        self.state.chunk = chunk;
        self.state.next_page = 0;
        true
    }

    /// Tells what only the statistics know, if this is the last lane of its pass to end.
    fn end(&mut self, shared: &mut Shared) {
        let Some(pass) = self.state.pass.take() else {
            return;
        };
        let Some(totals) = pass.end_lane(&self.state.totals) else {
            return;
        };
        if pass.is_whole
            && !totals.has_damage
            && let Some(missing) = self
                .state
                .cpu
                .missing(self.state.cpu.pages.stats.read_events, totals.events)
        {
            self.push_damage(Damage::new(DamageKind::Corrupt, None, missing), shared);
        }
        let lost = self
            .state
            .cpu
            .unplaced_losses(pass.is_whole.then_some(&totals));
        if lost != 0 {
            self.push_loss(None, totals.last_time, Some(lost));
        }
    }

    fn read_page(&mut self, shared: &mut Shared) {
        let start = self.state.next_page;
        let page_size = self.state.cpu.pages.layout.page_size();
        self.state.next_page += page_size;
        let present = page_size.min(self.block.len() - start);
        // Stale bytes alone may be missing, but then later pages are too.
        let cut = (present < page_size).then_some(Error::Truncated { offset: present });
        let Some(error) = self.read_records(start, shared).or(cut) else {
            return;
        };

        let (kind, within) = match error {
            Error::Truncated { .. } if self.state.chunk.damage.is_some() => return,
            Error::Truncated { .. } => (DamageKind::Truncated, present),
            _ => (DamageKind::Corrupt, error.offset()),
        };
        let mut damage = Damage::new(kind, self.offset_in_file(start + within), error);
        if within < present {
            damage = damage.with_skipped((present - within) as u64);
        }
        self.state.damage_after = Some(damage);
    }

    /// Finds the records and gaps of the page at `start`, and returns the fault that ends it early.
    fn read_records(&mut self, start: usize, shared: &mut Shared) -> Option<Error> {
        let block = self.block.clone();
        let page = match walk::parse(&block[start..], &self.state.cpu.pages) {
            Ok(page) => page,
            Err(error) => return Some(error),
        };
        let State { walker, cpu, .. } = &mut *self.state;
        let walked = walker.locate(page, start, &block, &cpu.pages, &mut self.records);
        self.state.totals.events += self.records.len() as u64;
        if walked.fault.is_none()
            && !self.state.totals.has_damage
            && page.unused().iter().take(8).any(|&byte| byte != 0)
            && let Some(missing) = self.state.cpu.missing_from_a_page()
        {
            let offset = self.offset_in_file(start + page.used_len());
            self.state.damage_after = Some(Damage::new(DamageKind::Corrupt, offset, missing));
        }
        if self.records.is_empty() && page.lost().is_none() {
            return walked.fault;
        }

        let mut passed = self.state.passed.unwrap_or_default();
        let bad_time = self.check_times(page, walked.step_back, passed.stamps, shared);
        if let Some(fault) = bad_time {
            shared.is_out_of_order |= matches!(fault, BadTime::Backwards { .. });
            let damage = Damage::new(DamageKind::Corrupt, self.offset_in_file(start), fault);
            self.push_damage(damage, shared);
        }
        correct_times(&self.state.cpu.pages, &mut self.records);
        if let Some(lost) = page.lost() {
            let timestamp = match self.records.first() {
                Some(record) => Some(record.timestamp),
                None if bad_time.is_some() => passed.last_time,
                None => Some(self.state.cpu.pages.corrected(page.timestamp())),
            };
            let count = lost
                .count
                .or_else(|| self.state.cpu.count_of_uncounted_loss());
            self.state.totals.add_loss(count);
            self.push_loss(passed.last_time, timestamp, count);
        }

        passed.stamps = [Some(page.timestamp()), passed.stamps[0]];
        if let Some(last) = self.records.last() {
            passed.last_time = Some(last.timestamp);
            self.state.totals.last_time = passed.last_time;
        }
        self.state.passed = Some(passed);
        drop_unwanted(&shared.unwanted, &mut self.records);
        walked.fault
    }

    /// Leaves out the records of `page` whose times are impossible, and says what is wrong with it.
    fn check_times(
        &mut self,
        page: Page<'_>,
        step_back: u64,
        before: [Option<u64>; 2],
        shared: &mut Shared,
    ) -> Option<BadTime> {
        let pages = &self.state.cpu.pages;
        if !pages.is_in_order {
            return None;
        }
        let rest = self.block.get(self.state.next_page..).unwrap_or_default();
        let next = if rest.is_empty() {
            self.state
                .reader
                .next_stamp(pages, &mut shared.pool, shared.read_ahead)
        } else {
            walk::stamp(rest, pages)
        };
        let last = self
            .records
            .last()
            .map_or(page.timestamp(), |record| record.timestamp);
        let mut around = Surroundings {
            before,
            after: [next, None],
            end: self.state.cpu.end_before(last),
        };
        if around.in_order(page.timestamp(), last, step_back) {
            return None;
        }
        around.after[1] = self.state.reader.second_stamp(rest, pages);
        around.check(page, step_back, self.cpu_number, &mut self.records)
    }

    /// Where a byte of the block is from. In compressed data, only its chunk has an offset.
    fn offset_in_file(&self, in_block: usize) -> u64 {
        if self.state.cpu.pages.chunks.is_compressed() {
            self.state.chunk.offset
        } else {
            self.state.chunk.offset + in_block as u64
        }
    }
}

/// A page's last record always stays, so that a lane is never more than a page ahead of what it has
/// delivered.
fn drop_unwanted(unwanted: &[bool], records: &mut Vec<Located>) {
    if !unwanted.is_empty()
        && let Some(last) = records.pop()
    {
        records.retain(|record| unwanted.get(usize::from(record.id)) != Some(&true));
        records.push(last);
    }
}

fn correct_times(pages: &CpuPages, records: &mut [Located]) {
    if let Some(correction) = &pages.correction {
        for record in records {
            record.timestamp = correction.correct(record.timestamp);
        }
    }
}
