//! A trace in Perfetto's native protobuf. Field numbers are those of Perfetto's
//! protos/perfetto/trace.
//!
//! ```
//! use tracemill_decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, Item, LongSize, Session};
//! use tracemill_export::perfetto::PerfettoWriter;
//!
//! let text = b"name: softirq_entry\nID: 170\nformat:\n\tfield:unsigned int vec;\toffset:4;\tsize:4;\tsigned:0;\n";
//! let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
//! let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
//! let event = Event::new(&desc, &buffer, &[170, 0, 0, 0, 9, 0, 0, 0]).with_timestamp(5).with_cpu(0);
//!
//! let mut writer = PerfettoWriter::new(Vec::new(), &[buffer.clone().into()]);
//! writer.push(&Item::Event(event))?;
//! let pftrace: Vec<u8> = writer.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod ftrace;
mod native;
mod nesting;
mod packets;
mod pairing;
mod samples;
mod states;
mod tracks;
mod wire;

use crate::Lookups;
use crate::pipeline::{self, Job};
use ftrace::Ftrace;
use pairing::Pairing;
use samples::Samples;
use states::StateBits;
use std::io::{self, Write};
use std::sync::Arc;
use tracemill_decode::{Buffer, Item};
use tracemill_query::Filter;
use tracemill_stream::{Batch, WriteError, Writer, Written};

/// Perfetto refuses a whole trace that has a CPU of this number or above.
pub const MAX_CPUS: u32 = 1024;
/// The size at which packets are written.
const WRITE_BYTES: usize = 128 << 10;

/// Writes items as a Perfetto trace, to an output that needs no buffering and no seeking.
#[derive(Debug)]
pub struct PerfettoWriter<W> {
    out: W,
    /// Whole packets that are not yet written.
    packets: Vec<u8>,
    pairing: Pairing,
    events: Events,
}

/// The second stage of the writer: the events themselves, and their stacks.
#[derive(Debug)]
struct Events {
    lookups: Lookups,
    ftrace: Ftrace,
    samples: Samples,
}

impl Events {
    /// `timestamp` is what [`Pairing::push`] gave for `item`.
    #[inline]
    fn push(&mut self, item: &Item<'_>, timestamp: Option<u64>, out: &mut Vec<u8>) {
        match (item, timestamp) {
            (Item::Event(event), Some(timestamp)) => {
                if let Some(cpu) = event.cpu() {
                    self.ftrace
                        .write_event(event, cpu, timestamp, &mut self.lookups, out);
                }
                self.samples
                    .write(event, timestamp, &mut self.lookups.stacks, out);
            }
            (Item::Loss(loss), _) => {
                if let Some(cpu) = loss.cpu {
                    self.ftrace.write_loss(cpu, out);
                }
            }
            _ => {}
        }
    }
}

/// What the stages make of one batch.
#[derive(Default)]
struct Packets {
    /// Those of the first stage.
    paired: Vec<u8>,
    /// For each item, its time if it is to be written, and where its packets end in `paired`.
    items: Vec<(Option<u64>, usize)>,
    /// Those of both stages, item by item, so that it does not matter where a batch ends.
    all: Vec<u8>,
}

impl<W: Write> PerfettoWriter<W> {
    /// A writer for the items of `buffers`. The first that names a kernel release describes the
    /// machine.
    pub fn new(out: W, buffers: &[Arc<Buffer>]) -> Self {
        Self::with_lookups(out, buffers, Lookups::default())
    }

    /// The same, with names from `lookups`.
    pub fn with_lookups(out: W, buffers: &[Arc<Buffer>], lookups: Lookups) -> Self {
        let with_release = buffers
            .iter()
            .find(|buffer| buffer.session().release().is_some());
        let machine = with_release
            .or(buffers.first())
            .map(|buffer| buffer.session());
        let mut packets = Vec::new();
        if let Some(session) = machine {
            packets::system_info(session, &mut packets);
        }
        let states = StateBits::for_release(machine.and_then(|session| session.release()));
        Self {
            out,
            packets,
            pairing: Pairing::new(buffers, lookups.clone()),
            events: Events {
                lookups,
                ftrace: Ftrace::new(states),
                samples: Samples::default(),
            },
        }
    }

    /// Writes only the events and slices that `filter` chooses. Slices are still paired from all
    /// that is pushed.
    #[must_use]
    pub fn with_filter(mut self, filter: Filter) -> Self {
        self.pairing.set_filter(filter);
        self
    }

    /// Adds an event or a loss. After [`WriteError::LeftOut`], writing can go on.
    pub fn push(&mut self, item: &Item<'_>) -> Result<(), WriteError> {
        let placed = self.pairing.push(item, &mut self.packets);
        let timestamp = placed.map_err(|refusal| WriteError::LeftOut(refusal.into()))?;
        self.events.push(item, timestamp, &mut self.packets);
        Ok(write_if_enough(&mut self.packets, &mut self.out)?)
    }

    /// Writes what was held back, and flushes and returns the output.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_rest()?;
        Ok(self.out)
    }

    fn write_rest(&mut self) -> io::Result<Written> {
        let mut written = Written::default();
        written.notes = self.pairing.finish(&mut self.packets);
        self.events.ftrace.finish(&mut self.packets);
        self.out.write_all(&self.packets)?;
        self.out.flush()?;
        Ok(written)
    }

    /// Pushes the items of each batch that `read` fills, until that returns false. With more than
    /// one of `threads`, others do most of the work. The output is the same.
    ///
    /// `leave_out` is told why, for each event that Perfetto has no place for.
    pub fn push_batches(
        &mut self,
        threads: usize,
        read: impl FnMut(&mut Batch) -> bool,
        mut leave_out: impl FnMut(&dyn std::error::Error) + Send,
    ) -> io::Result<()> {
        let mut pair = |Job { batch, work }: &mut Job<Packets>| {
            work.paired.clear();
            work.items.clear();
            for item in batch.iter() {
                let placed = self.pairing.push(&item, &mut work.paired);
                let timestamp = placed
                    .inspect_err(|refusal| leave_out(refusal))
                    .unwrap_or(None);
                work.items.push((timestamp, work.paired.len()));
            }
            Ok(())
        };
        let mut add_events = |Job { batch, work }: &mut Job<Packets>| {
            let mut start = 0;
            for (item, &(timestamp, end)) in batch.iter().zip(&work.items) {
                if start != end {
                    work.all.extend_from_slice(&work.paired[start..end]);
                    start = end;
                }
                self.events.push(&item, timestamp, &mut work.all);
            }
            Ok(())
        };
        pipeline::run(threads, read, vec![&mut pair, &mut add_events], |job| {
            self.packets.append(&mut job.work.all);
            write_if_enough(&mut self.packets, &mut self.out)
        })
    }
}

fn write_if_enough(packets: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
    if packets.len() >= WRITE_BYTES {
        out.write_all(packets)?;
        packets.clear();
    }
    Ok(())
}

impl<W: Write> Writer for PerfettoWriter<W> {
    fn push(&mut self, item: &Item<'_>) -> Result<(), WriteError> {
        Self::push(self, item)
    }

    fn finish(mut self) -> io::Result<Written> {
        self.write_rest()
    }
}
