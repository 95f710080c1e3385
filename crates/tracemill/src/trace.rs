//! An opened trace.

use crate::{DamageLog, Error, EventDesc, Input, Item, OpenOptions};
use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use tracemill_decode::Buffer;
use tracemill_decode::stream::{Batch, Counts, Source};

/// A recording of any kind, read as one stream in time order.
///
/// The trace keeps its place: whatever reads it goes on where the last reader stopped.
pub struct Trace {
    source: Box<dyn Source>,
    inputs: Vec<Input>,
    pub(crate) threads: usize,
    /// The batch that iterators read, and the index of its next item.
    pub(crate) batch: Batch,
    pub(crate) position: usize,
    /// How many more events may be delivered.
    remaining: Option<u64>,
    damage: DamageLog,
}

impl Trace {
    /// Opens the file at `path`, whose kind is told from its content. [`OpenOptions`] has more ways.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        OpenOptions::new().open(path)
    }

    /// Opens a stream, such as standard input.
    pub fn from_reader(reader: impl Read + Send + 'static) -> Result<Self, Error> {
        OpenOptions::new().open_reader("<stream>", reader)
    }

    /// Opens bytes in memory.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        OpenOptions::new().open_bytes("<memory>", bytes)
    }

    /// Reads any source, such as pages that the caller collected itself.
    pub fn from_source(source: impl Source + 'static) -> Self {
        Self::new(Box::new(source), Vec::new(), 1)
    }

    pub(crate) fn new(source: Box<dyn Source>, inputs: Vec<Input>, threads: usize) -> Self {
        let (batch, damage) = Default::default();
        Self { source, inputs, threads, batch, position: 0, remaining: None, damage }
    }

    /// The containers that are read.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The buffers that events come from, each with its clock and its session.
    pub fn buffers(&self) -> &[Arc<Buffer>] {
        self.source.buffers()
    }

    /// Every type of event that the input describes, whether or not it occurs.
    pub fn event_descs(&self) -> &[EventDesc] {
        self.source.descs()
    }

    /// The type of event called `system:name`.
    pub fn event_desc(&self, name: &str) -> Result<EventDesc, Error> {
        let found = self.event_descs().iter().find(|desc| desc.name() == name);
        found.cloned().ok_or_else(|| Error::NoSuchEvent { name: name.into() })
    }

    /// Ends the trace after `events` more events.
    pub fn limit(&mut self, events: u64) {
        self.drop_read_items();
        self.remaining = Some(events);
        apply_limit(&mut self.remaining, &mut self.batch);
    }

    /// A summary of the damage met so far, also where it was skipped.
    pub fn damage(&self) -> &DamageLog {
        &self.damage
    }

    /// What was read so far besides items, such as perf's other records.
    pub fn counts(&self) -> Counts {
        self.source.counts()
    }

    /// The share of the input that was read, from 0 to 1, if its length is known.
    pub fn progress(&self) -> Option<f64> {
        self.source.progress()
    }

    /// Replaces the content of `batch` with the next items. Returns false at the end of the trace.
    ///
    /// A batch owns what its events refer to, so this is the way to spread work over threads.
    pub fn next_batch(&mut self, batch: &mut Batch) -> bool {
        self.drop_read_items();
        if !self.batch.is_empty() {
            batch.clone_from(&self.batch);
            self.batch.clear();
            return true;
        }
        self.read(Some(batch))
    }

    /// Refills the iterators' batch. Returns false at the end of the trace.
    #[inline(never)]
    pub(crate) fn refill(&mut self) -> bool {
        self.position = 0;
        self.read(None)
    }

    /// Every item of the source passes through here, into `batch` or else into the iterators' own.
    fn read(&mut self, batch: Option<&mut Batch>) -> bool {
        let batch = batch.unwrap_or(&mut self.batch);
        batch.clear();
        if self.remaining != Some(0) {
            self.source.fill(batch);
            batch.damage().for_each(|damage| self.damage.record(damage));
            apply_limit(&mut self.remaining, batch);
        }
        !batch.is_empty()
    }

    fn drop_read_items(&mut self) {
        let (read, mut index) = (std::mem::take(&mut self.position), 0);
        self.batch.retain(|_| {
            index += 1;
            index > read
        });
    }
}

fn apply_limit(remaining: &mut Option<u64>, batch: &mut Batch) {
    let Some(remaining) = remaining else { return };
    batch.retain(|item| {
        let keep = *remaining != 0;
        *remaining -= u64::from(keep && matches!(item, Item::Event(_)));
        keep
    });
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").field("buffers", &self.buffers()).field("damage", &self.damage).finish_non_exhaustive()
    }
}
