//! A file from decoded items.

mod mappings;
mod samples;
mod tasks;

use super::{Error, EventId, Header, SampleFields, Writer};
use crate::limits::MAX_ATTRS;
use mappings::Mappings;
use perf_abi::{Attr, AttrFlags, EventType, ReadFormat, RecordType, SampleType};
use samples::Target;
use std::io::{Seek, Write};
use tasks::Tasks;
use tracefs_format::{Conflict, Excerpt, write_kallsyms};
use tracemill_decode::{DescTable, Event, Item, LimitError};
use tracemill_session::{Buffer, ByteOrder, Clock, ClockId, MAX_CPUS, Session, WallOffset};
use tracemill_stream::{WriteError, Written};

/// Stands for a CPU or task that is not known, as it does in the kernel.
const UNKNOWN: u32 = u32::MAX;
/// `PERF_COUNT_SW_DUMMY`, the event that perf opens for the records that are not samples.
const DUMMY: u64 = 9;
/// The smallest attr that has a clock. perf refuses attrs that are newer than itself.
const ATTR_SIZE: u32 = 96;
/// The bytes in a round, which bound what perf holds in memory to sort.
const ROUND_LEN: u64 = 1 << 20;

/// Writes decoded items as a perf.data in which each means what it meant in its input.
///
/// The items can be any selection from any inputs, in time order. An ftrace event becomes a
/// tracepoint sample. A perf sample keeps its fields, and comes after what a reader needs to name
/// it: its task, and the mappings of its process and of the kernel. The file has only the events,
/// formats, symbols and strings that the items use.
///
/// ```
/// use perf_data::write::EventWriter;
/// use perf_data::{Batch, Context, PerfData, Source, Storage};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/x86_64/perf.data");
/// let file = PerfData::open(Storage::from_file(std::fs::File::open(path)?)?)?;
/// let mut batch = Batch::default();
/// file.source(&Context::new()).fill(&mut batch);
///
/// let mut writer = EventWriter::new(std::io::Cursor::new(Vec::new()));
/// for item in batch.iter().take(10) {
///     writer.push(&item)?;
/// }
/// let first_ten = writer.finish()?.into_inner();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct EventWriter<W> {
    writer: Writer<W>,
    /// The event that all records but samples belong to, and its twin for those without a CPU.
    sideband: EventId,
    sideband_without_cpu: Option<EventId>,
    excerpt: Excerpt,
    targets: DescTable<Result<Target, Conflict>>,
    tasks: Tasks,
    mappings: Mappings,
    /// What the clocks of all items agree on. `None` before the first.
    clock: Option<Clock>,
    /// The first and last time of a sample.
    span: Option<(u64, u64)>,
    cpu_count: u32,
    round_start: u64,
    /// How many samples lost bytes to fit in a record.
    shortened: u64,
}

/// Where the records go that precede a sample, and the time, CPU and task that they carry.
struct Sideband<'a, W> {
    writer: &'a mut Writer<W>,
    event: EventId,
    trailer: SampleFields<'static>,
}

impl<W: Write + Seek> EventWriter<W> {
    /// A writer of the file layout to `sink`, which must be empty.
    pub fn new(sink: W) -> Self {
        let mut header = Header::new(ByteOrder::Little);
        let sideband = add_event(&mut header, "dummy", new_attr(EventType::SOFTWARE, DUMMY));
        Self {
            writer: Writer::unchecked_file(sink, header),
            sideband,
            sideband_without_cpu: None,
            excerpt: Excerpt::new(),
            targets: DescTable::default(),
            tasks: Tasks::default(),
            mappings: Mappings::default(),
            clock: None,
            span: None,
            cpu_count: 0,
            round_start: 0,
            shortened: 0,
        }
    }

    /// Adds an event or a loss. Damage has no place in a file, and is passed over.
    ///
    /// A loss of unknown size is written with a count of 0.
    pub fn push(&mut self, item: &Item<'_>) -> Result<(), Error> {
        match item {
            Item::Event(event) => self.write_event(event)?,
            Item::Loss(loss) => {
                let place = self.place(&loss.buffer, loss.timestamp, loss.cpu)?;
                let sideband = self.sideband_for(place.cpu);
                self.writer
                    .write_lost(sideband, &place, loss.count.unwrap_or(0))?;
            }
            _ => {}
        }
        if self.writer.len() - self.round_start >= ROUND_LEN {
            self.write_exits(self.latest_time())?;
            self.tasks.end_round(self.latest_time());
            self.round_start = self.writer.len();
            self.writer.end_round()?;
        }
        Ok(())
    }

    /// Completes the file, and flushes and returns the sink.
    pub fn finish(mut self) -> Result<W, Error> {
        self.write_exits(u64::MAX)?;
        let header = &mut self.writer.header;
        let excerpt = &self.excerpt;
        if let Some(session) = excerpt.sessions().next() {
            let mut kallsyms = Vec::new();
            match self.mappings.session_with_moved_kernel() {
                // Which of its symbols are in use shows only when a reader has moved them.
                Some(moved) => write_kallsyms(moved.symbols().iter(), &mut kallsyms),
                None => kallsyms = excerpt.kallsyms()?,
            }
            header.set_formats(
                session,
                excerpt.formats(),
                &kallsyms,
                &excerpt.printk_formats()?,
            );
        }
        if let Some(release) = excerpt.sessions().find_map(Session::release) {
            header.set_release(release);
        }
        if let Some(arch) = excerpt.sessions().find_map(Session::arch) {
            header.set_arch(arch);
        }
        let stated_cpus = excerpt.sessions().filter_map(Session::cpu_count).max();
        let cpu_count = stated_cpus.unwrap_or(0).max(self.cpu_count).min(MAX_CPUS);
        if cpu_count != 0 {
            header.set_cpu_count(cpu_count, cpu_count);
        }
        if let Some((first, last)) = self.span {
            header.set_sample_time(first, last);
        }
        set_clock(header, self.clock.unwrap_or_default());
        LimitError::check(
            "the number of events",
            header.events.len() as u64,
            MAX_ATTRS as u64,
        )?;
        self.writer.finish()
    }

    fn write_event(&mut self, event: &Event<'_>) -> Result<(), Error> {
        let mut place = self.place(event.buffer(), event.timestamp(), event.cpu())?;
        place.pid = event.pid().unwrap_or(UNKNOWN);
        place.tid = event.tid().unwrap_or(UNKNOWN);
        match event.timestamp() {
            Some(time) => {
                let (first, last) = self.span.unwrap_or((time, time));
                self.span = Some((first.min(time), last.max(time)));
            }
            None => place.time = self.latest_time(),
        }

        let mut sideband = Sideband {
            event: self.sideband_for(place.cpu),
            writer: &mut self.writer,
            trailer: place,
        };
        let format = event.desc().format_file();
        self.tasks.has_scheduler |= format.is_some_and(|file| file.system() == "sched");
        self.tasks
            .write_changes(event, &mut self.mappings, &mut sideband)?;
        if event.desc().attr().is_some() {
            self.mappings.write_changes(event, &mut sideband)?;
        }

        let target = self.targets.get_or_insert_with(event.desc(), || {
            Target::new(event, &mut self.excerpt, &mut sideband.writer.header)
        });
        match target.as_ref().map_err(|conflict| *conflict)? {
            Target::Switch(kind) => write_switch(event, *kind, &mut sideband),
            Target::Sample(target) => {
                target.keep_symbols(event, &mut self.excerpt)?;
                let was_shortened = target.write(event, &place, &mut self.writer)?;
                self.shortened += u64::from(was_shortened);
                Ok(())
            }
        }
    }

    /// Checks that an item of `buffer` can join the file, and gives the fields that say where and
    /// when it was.
    fn place(
        &mut self,
        buffer: &Buffer,
        time: Option<u64>,
        cpu: Option<u32>,
    ) -> Result<SampleFields<'static>, Error> {
        let clock = *buffer.clock();
        if clock.counts_ticks() {
            return Err(Error::Ticks);
        }
        if let Some(cpu) = cpu {
            if cpu >= MAX_CPUS {
                return Err(Error::Sample("a CPU that Linux can have"));
            }
            self.cpu_count = self.cpu_count.max(cpu + 1);
        }
        self.excerpt.keep_session(buffer.session())?;
        self.writer.header.order = buffer.session().byte_order();
        self.clock = Some(self.clock.map_or(clock, |before| before.shared_with(clock)));
        Ok(SampleFields {
            time: time.unwrap_or(0),
            cpu: cpu.unwrap_or(UNKNOWN),
            pid: UNKNOWN,
            tid: UNKNOWN,
            ..SampleFields::default()
        })
    }

    fn latest_time(&self) -> u64 {
        self.span.map_or(0, |(_, last)| last)
    }

    fn sideband_for(&mut self, cpu: u32) -> EventId {
        if cpu != UNKNOWN {
            return self.sideband;
        }
        *self.sideband_without_cpu.get_or_insert_with(|| {
            let mut attr = new_attr(EventType::SOFTWARE, DUMMY);
            attr.sample_type.remove(SampleType::CPU);
            add_event(&mut self.writer.header, "dummy", attr)
        })
    }

    fn write_exits(&mut self, until: u64) -> Result<(), Error> {
        self.tasks
            .write_exits(until, &mut self.mappings, &mut self.writer)
    }
}

impl<W: Write + Seek> tracemill_stream::Writer for EventWriter<W> {
    fn push(&mut self, item: &Item<'_>) -> Result<(), WriteError> {
        Ok(Self::push(self, item)?)
    }

    fn finish(self) -> std::io::Result<Written> {
        let mut written = Written::default();
        if self.shortened != 0 {
            written.notes.push(format!(
                "{} samples filled their record, and lost the far end of their stack or AUX data",
                self.shortened
            ));
        }
        if self.excerpt.btf().is_some() {
            let note = "perf.data has no place for the kernel's BTF, which names constants; \
                        a trace.dat keeps it";
            written.notes.push(note.into());
        }
        Self::finish(self).map_err(WriteError::from)?;
        Ok(written)
    }
}

/// Writes a `perf:switch` or `perf:switch_cpu_wide` event as the record that it came from.
fn write_switch(
    event: &Event<'_>,
    kind: RecordType,
    sideband: &mut Sideband<'_, impl Write>,
) -> Result<(), Error> {
    const MISC_OUT: u16 = 1 << 13;
    const MISC_PREEMPTED: u16 = 1 << 14;
    let order = event.session().byte_order();
    let field = |name| {
        let field = event.desc().format()?.field(name)?;
        order.read_unsigned(event.payload(), field.offset(), field.size())
    };
    let mut misc = 0;
    for (name, bit) in [("out", MISC_OUT), ("preempted", MISC_PREEMPTED)] {
        if field(name).is_some_and(|value| value != 0) {
            misc |= bit;
        }
    }
    let flags = &mut sideband.writer.header.events[sideband.event.0].attr.flags;
    flags.insert(AttrFlags::CONTEXT_SWITCH);
    sideband
        .writer
        .sideband(kind, misc, sideband.event, &sideband.trailer, |body| {
            if let (Some(pid), Some(tid)) = (field("other_pid"), field("other_tid")) {
                body.pair(pid as u32, tid as u32);
            }
        })
}

fn new_attr(kind: EventType, config: u64) -> Attr {
    let mut attr = Attr::new(kind, config);
    attr.size = ATTR_SIZE;
    attr.sample_period = 1;
    attr.sample_type = SampleType::TID | SampleType::TIME | SampleType::CPU;
    attr
}

/// Every event gets one new id, in the place that lets any attrs share a file.
fn add_event(header: &mut Header, name: &str, mut attr: Attr) -> EventId {
    attr.sample_type.insert(SampleType::IDENTIFIER);
    attr.sample_type.remove(SampleType::ID);
    attr.read_format = ReadFormat::ID;
    attr.flags.insert(AttrFlags::SAMPLE_ID_ALL);
    attr.flags
        .remove(AttrFlags::WRITE_BACKWARD | AttrFlags::DEFER_CALLCHAIN | AttrFlags::DEFER_OUTPUT);
    header.add_event(Some(name), attr, vec![header.events.len() as u64 + 1])
}

/// A clock without a `clockid_t` becomes perf's own, unless its timestamps are wall time already.
fn set_clock(header: &mut Header, clock: Clock) {
    let is_wall_time = clock.wall_offset() == Some(WallOffset::ZERO);
    let clockid = if is_wall_time {
        Some(ClockId::Realtime)
    } else {
        clock.id()
    }
    .and_then(ClockId::posix);
    for event in &mut header.events {
        event
            .attr
            .flags
            .set(AttrFlags::USE_CLOCKID, clockid.is_some());
        event.attr.clockid = clockid.unwrap_or(0);
    }
    if let Some((clockid, offset)) = clockid.zip(clock.wall_offset()) {
        header.set_clock_data(clockid, offset);
    }
}
