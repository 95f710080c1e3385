//! A file's samples in time order.

use crate::blocks::BlockReader;
use crate::descs::Descs;
use crate::sorter::Sorter;
use crate::tasks::TaskTracker;
use crate::watermark::Watermark;
use crate::{Error, ErrorKind, PerfData};
use perf_abi::{RecordHeader, RecordType};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use tracemill_decode::stream::{Batch, BlockPool, Counts, SamplePlace, SharedBlock, Source};
use tracemill_decode::{Buffer, Context, Damage, Event, EventDesc, Storage};

/// Stands for a CPU or task that a sample does not name, as it does in the kernel.
const UNKNOWN: u32 = u32::MAX;

/// All that delivering a sample needs, taken while its bytes are in the cache.
#[derive(Clone, Copy, Debug)]
struct Pending {
    /// The block's number, counted from the start of the file.
    block: u32,
    body: u32,
    body_len: u16,
    payload_within_body: u16,
    payload_len: u16,
    has_time: bool,
    desc: u32,
    cpu: u32,
    tid: u32,
    pid: u32,
}

/// The samples of a [`PerfData`] in time order. Memory follows the reorder window, not the file.
#[derive(Debug)]
pub struct OrderedSource {
    reader: Option<BlockReader<Storage>>,
    data: Range<u64>,
    buffers: [Arc<Buffer>; 1],
    descs: Descs,
    sorter: Sorter<Pending>,
    watermark: Watermark,
    /// Samples up to this time may be delivered.
    limit: u64,
    last_delivered: u64,
    /// The blocks that pending samples lie in, each with its latest time.
    blocks: VecDeque<(SharedBlock, u64)>,
    first_block: u32,
    pool: BlockPool,
    tasks: TaskTracker,
    damage: Vec<Damage>,
    counts: Counts,
}

impl OrderedSource {
    pub(crate) fn new(file: &PerfData, buffer: Buffer, context: &Context) -> Self {
        let data = file.header.data;
        Self {
            reader: Some(BlockReader::new(file.storage.slice(data.offset, data.size), data.offset)),
            data: data.offset..data.offset.saturating_add(data.size),
            buffers: [Arc::new(buffer)],
            descs: Descs::new(file.attrs(), file.formats().clone(), file.byte_order(), context),
            sorter: Sorter::new(),
            watermark: Watermark::default(),
            limit: 0,
            last_delivered: 0,
            blocks: VecDeque::new(),
            first_block: 0,
            pool: BlockPool::new(),
            tasks: TaskTracker::default(),
            damage: file.damage.clone(),
            counts: Counts::default(),
        }
    }

    /// Reads and sorts one more block. Returns false at the end of the data.
    fn read_block(&mut self, reader: &mut BlockReader<Storage>) -> Result<bool, Error> {
        let mut block = self.pool.take();
        let Some(mut position) = reader.read(&mut block)? else {
            let whole = reader.offset() == self.data.end && !reader.is_inside_record();
            return if whole { Ok(false) } else { Err(ErrorKind::Truncated("its records").at(reader.offset())) };
        };
        let block = SharedBlock::new(block, self.buffers[0].clone());
        let (bytes, order) = (&*block, self.buffers[0].session().byte_order());
        let offset_of = |position: usize| reader.offset() - (bytes.len() - position) as u64;
        let (mut samples, mut rounds, mut latest, mut outcome) = (0, 0, 0, Ok(true));

        while let Some(header) = RecordHeader::parse(&bytes[position..], order) {
            let (start, end) = (position + RecordHeader::SIZE, position + usize::from(header.size));
            if end < start {
                outcome = Err(ErrorKind::Expected("a record of at least 8 bytes").at(offset_of(position)));
                break;
            }
            let Some(body) = bytes.get(start..end) else { break };
            match header.kind {
                RecordType::SAMPLE => {
                    samples += 1;
                    match self.queue_sample(body, start) {
                        Ok(time) => latest = latest.max(time),
                        Err(kind) => self.damage.push(kind.at(offset_of(position)).into()),
                    }
                }
                RecordType::FINISHED_ROUND => {
                    rounds += 1;
                    self.watermark.end_round();
                }
                kind => *self.counts.records.entry(kind).or_default() += 1,
            }
            position = end;
        }

        for (kind, count) in [(RecordType::SAMPLE, samples), (RecordType::FINISHED_ROUND, rounds)] {
            if count != 0 {
                *self.counts.records.entry(kind).or_default() += count;
            }
        }
        reader.carry_over(&bytes[position..]);
        self.blocks.push_back((block, latest));
        outcome
    }

    #[inline]
    fn queue_sample(&mut self, body: &[u8], start: usize) -> Result<u64, ErrorKind> {
        let unknown = || ErrorKind::Expected("a sample of an event that the header lists");
        let (index, desc) = self.descs.of_sample(body).ok_or_else(unknown)?;
        let sample = desc.sample_layout().ok_or_else(unknown)?.sample(body)?;
        let payload = sample.raw_range()?.unwrap_or_default();
        let tid = sample.tid().filter(|&tid| tid != UNKNOWN);
        let tid = tid.or_else(|| Event::from_sample(desc, &self.buffers[0], sample).ok()?.tid());
        let time = sample.time().unwrap_or(0);
        self.watermark.see(time);
        self.sorter.push(
            time,
            Pending {
                block: self.first_block.wrapping_add(self.blocks.len() as u32),
                body: start as u32,
                body_len: body.len() as u16,
                payload_within_body: payload.start as u16,
                payload_len: payload.len() as u16,
                has_time: sample.time().is_some(),
                desc: index,
                cpu: sample.cpu().unwrap_or(UNKNOWN),
                tid: tid.unwrap_or(UNKNOWN),
                pid: sample.pid().unwrap_or(UNKNOWN),
            },
        );
        Ok(time)
    }

    /// Moves samples that are due to `batch`, until it is full.
    fn deliver(&mut self, batch: &mut Batch) {
        let known = |value| (value != UNKNOWN).then_some(value);
        while !batch.is_full()
            && let Some((time, pending)) = self.sorter.pop_until(self.limit)
        {
            self.counts.late += u64::from(pending.has_time & (time < self.last_delivered));
            self.last_delivered = self.last_delivered.max(time);
            let payload = pending.body + u32::from(pending.payload_within_body);
            let place = SamplePlace {
                timestamp: pending.has_time.then_some(time),
                cpu: known(pending.cpu),
                body: pending.body..pending.body + u32::from(pending.body_len),
                payload: payload..payload + u32::from(pending.payload_len),
            };
            let (block, _) = &mut self.blocks[pending.block.wrapping_sub(self.first_block) as usize];
            let task = known(pending.tid).map(|tid| self.tasks.running(tid, known(pending.pid)));
            batch.push_sample(&self.descs.all[pending.desc as usize], block, place, task);
        }
    }

    /// Lets go of the blocks whose samples were all delivered, given that none is due.
    fn retire_blocks(&mut self) {
        while self.blocks.front().is_some_and(|&(_, latest)| latest <= self.limit)
            && let Some((block, _)) = self.blocks.pop_front()
        {
            self.pool.retire(block);
            self.first_block = self.first_block.wrapping_add(1);
        }
    }
}

impl Source for OrderedSource {
    fn descs(&self) -> &[EventDesc] {
        &self.descs.all
    }

    fn buffers(&self) -> &[Arc<Buffer>] {
        &self.buffers
    }

    fn fill(&mut self, batch: &mut Batch) {
        loop {
            self.deliver(batch);
            if batch.is_full() {
                return;
            }
            self.retire_blocks();
            let Some(mut reader) = self.reader.take() else { break };
            let more = self.read_block(&mut reader).map_err(|error| self.damage.push(error.into())).unwrap_or(false);
            self.limit = if more { self.watermark.advance(reader.offset()) } else { u64::MAX };
            self.reader = more.then_some(reader);
            self.sorter.prepare();
        }
        let name = self.buffers[0].session().name();
        self.damage.drain(..).for_each(|damage| batch.push_damage(damage.in_file(name)));
    }

    fn counts(&self) -> Counts {
        self.counts.clone()
    }

    fn progress(&self) -> Option<f64> {
        let offset = self.reader.as_ref().map_or(self.data.end, BlockReader::offset);
        Some((offset - self.data.start) as f64 / (self.data.end - self.data.start).max(1) as f64)
    }
}
