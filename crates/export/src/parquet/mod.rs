//! A trace as Parquet tables: a folder for each type of event and kind of interval, with part files
//! in it.
//!
//! ```
//! use tracemill_decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, Item, LongSize, Session};
//! use tracemill_export::parquet::ParquetWriter;
//!
//! let text = b"name: softirq_entry\nID: 170\nformat:\n\tfield:unsigned int vec;\toffset:4;\tsize:4;\tsigned:0;\n";
//! let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
//! let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().join("out.parquet");
//!
//! let mut writer = ParquetWriter::create(&folder, &[buffer.clone().into()])?;
//! writer.push(&Item::Event(Event::new(&desc, &buffer, &[170, 0, 0, 0, 9, 0, 0, 0])))?;
//! writer.finish()?;
//! assert!(folder.join("irq.softirq_entry").is_dir());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod digest;
mod files;
mod folder;
mod names;
mod parts;

use crate::Lookups;
use crate::arrow::{TableBatch, Tables};
use crate::pipeline::{self, Job};
use digest::InputDigests;
use folder::Staging;
use parts::{Part, Parts};
use std::path::Path;
use std::sync::Arc;
use std::{io, iter};
use tracemill_decode::{Buffer, Item};
use tracemill_query::Filter;
use tracemill_stream::{Batch, WriteError, Writer, Written};

/// How many bytes of encoded events, and of encoded intervals, may wait for their row groups.
const HELD_EVENT_BYTES: usize = 24 << 20;
const HELD_INTERVAL_BYTES: usize = 8 << 20;

/// How a [`ParquetWriter`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParquetOptions {
    /// Where names come from.
    pub lookups: Lookups,
    /// Chooses events and intervals. Unlike a filter on the items that are pushed, it lets
    /// intervals be paired from all.
    pub filter: Filter,
    /// The widest permissions that a new file gets on Unix, before the umask. Its owner can always
    /// read and write it. Whoever may read the files may also enter the new folders.
    pub mode: u32,
    /// How many threads share the work of [`ParquetWriter::push_batches`] and of
    /// [`ParquetWriter::finish`]. The output is the same for any number.
    pub threads: usize,
}

impl Default for ParquetOptions {
    fn default() -> Self {
        Self {
            lookups: Lookups::default(),
            filter: Filter::new(),
            mode: 0o666,
            threads: 1,
        }
    }
}

/// Writes items into a folder of Parquet tables, beside whatever other writers put or are putting
/// there. Parts that hold the very same events are replaced.
///
/// Nothing shows in the folder before [`finish`](Self::finish), and a writer that is dropped
/// leaves nothing behind.
#[derive(Debug)]
pub struct ParquetWriter {
    // These come before `staging`, so that they stop writing before the hidden folder is removed.
    events: Half,
    intervals: Half,
    digests: InputDigests,
    threads: usize,
    staging: Staging,
}

/// The tables of events or those of intervals. They share nothing, so they can be filled side by
/// side.
#[derive(Debug)]
struct Half {
    tables: Tables,
    parts: Parts,
}

impl Half {
    fn write_ready_batches(&mut self) -> io::Result<()> {
        while let Some(batch) = self.tables.pop() {
            self.parts.write(batch)?;
        }
        Ok(())
    }

    /// Writes the batches that are ready, and completes the parts.
    fn finish(mut self, threads: usize) -> io::Result<Vec<Part>> {
        self.parts
            .finish(iter::from_fn(|| self.tables.pop()), threads)
    }
}

/// Pairs `item` and adds it to the digests. Together that is still less work than its row.
#[inline(always)]
fn pair(item: &Item<'_>, tables: &mut Tables, digests: &mut InputDigests) -> io::Result<()> {
    if tables.is_chosen(item) {
        digests.add(item);
    }
    tables.pair(item).map_err(io::Error::other)
}

impl ParquetWriter {
    /// A writer for the items of `buffers`. The folder at `path` need not exist, but its parent
    /// must.
    pub fn create(path: impl AsRef<Path>, buffers: &[Arc<Buffer>]) -> io::Result<Self> {
        Self::create_with(path, buffers, ParquetOptions::default())
    }

    /// The same with `options`.
    pub fn create_with(
        path: impl AsRef<Path>,
        buffers: &[Arc<Buffer>],
        options: ParquetOptions,
    ) -> io::Result<Self> {
        let staging = Staging::new(path.as_ref(), options.mode)?;
        let half = |name: &str, max_held| {
            let parts = Parts::new(staging.path().join(name), options.mode, max_held);
            let tables = Tables::new(buffers, options.lookups.clone())
                .with_filter(options.filter.clone())
                .with_dictionaries();
            Half { tables, parts }
        };
        Ok(Self {
            events: half("events", HELD_EVENT_BYTES),
            intervals: half("intervals", HELD_INTERVAL_BYTES),
            digests: InputDigests::default(),
            threads: options.threads,
            staging,
        })
    }

    /// Where the parts lie until they are complete, for a process that has to end without dropping
    /// the writer.
    pub fn hidden_folder(&self) -> &Path {
        self.staging.path()
    }

    /// Pushes the items of each batch that `read` fills, until that returns false.
    pub fn push_batches(&mut self, read: impl FnMut(&mut Batch) -> bool) -> io::Result<()> {
        let Half { tables, parts } = &mut self.events;
        let mut fill = |job: &mut Job<Vec<TableBatch>>| {
            for item in job.batch.iter() {
                tables
                    .push_without_pairing(&item)
                    .map_err(io::Error::other)?;
            }
            job.work.extend(iter::from_fn(|| tables.pop()));
            Ok(())
        };
        let mut pair_all = |job: &mut Job<_>| {
            for item in job.batch.iter() {
                pair(&item, &mut self.intervals.tables, &mut self.digests)?;
            }
            self.intervals.write_ready_batches()
        };
        let mut encode = |job: &mut Job<Vec<TableBatch>>| {
            for batch in job.work.drain(..) {
                parts.write(batch)?;
            }
            Ok(())
        };
        pipeline::run(
            self.threads,
            read,
            vec![&mut fill, &mut pair_all, &mut encode],
            |_| Ok(()),
        )
    }

    /// Adds an event or a loss.
    pub fn push(&mut self, item: &Item<'_>) -> io::Result<()> {
        self.events
            .tables
            .push_without_pairing(item)
            .map_err(io::Error::other)?;
        self.events.write_ready_batches()?;
        pair(item, &mut self.intervals.tables, &mut self.digests)?;
        self.intervals.write_ready_batches()
    }

    /// Completes the parts, and moves them into the folder.
    pub fn finish(mut self) -> io::Result<Written> {
        let mut written = Written::default();
        self.events.tables.finish().map_err(io::Error::other)?;
        written.notes = self
            .intervals
            .tables
            .finish_pairing()
            .map_err(io::Error::other)?;
        let mut parts = self.intervals.finish(self.threads)?;
        parts.extend(self.events.finish(self.threads)?);
        let others = self.staging.publish(&parts, &self.digests)?;
        if others != 0 {
            let plural = if others == 1 { "" } else { "s" };
            written.notes.push(format!(
                "the folder also holds the rows of {others} other trace{plural} or selection{plural}; \
                 the column `source` tells inputs apart, and an event in two selections has two rows"
            ));
        }
        Ok(written)
    }
}

impl Writer for ParquetWriter {
    fn push(&mut self, item: &Item<'_>) -> Result<(), WriteError> {
        Ok(Self::push(self, item)?)
    }

    fn finish(self) -> io::Result<Written> {
        Self::finish(self)
    }
}
