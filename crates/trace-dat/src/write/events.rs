//! A file from decoded items.

use super::paging::{PAGE_OVERHEAD, write_lane};
use super::spool::{Entry, Lane, Spool};
use super::{BufferId, Error, Header, Version, Writer};
use crate::OptionId;
use ftrace_page::PageLayout;
use hashbrown::HashMap;
use std::collections::BTreeMap;
use std::io::{Seek, Write};
use tracefs_format::{Conflict, Excerpt, Format, KeptFormat, write_cmdlines, write_tgids};
use tracemill_decode::{DescTable, Event, Item};
use tracemill_session::MAX_CPUS;
use tracemill_session::{Buffer, ByteOrder, Clock, ClockId, LongSize, Session, WallOffset};
use tracemill_stream::{WriteError, Written};

/// The size of pages, unless a record needs larger ones.
const PAGE_SIZE: usize = 4096;

/// A buffer of the new file. It takes the items of every input's buffer of that name.
#[derive(Debug)]
struct Target {
    instance: Option<String>,
    clock: Clock,
    lanes: BTreeMap<u32, Lane>,
}

impl Target {
    /// Whether the clock has the name of one that counts ticks, which were since converted.
    fn is_converted(&self) -> bool {
        Clock::new(self.clock.id()).counts_ticks() && !self.clock.counts_ticks()
    }
}

/// Writes decoded items as a trace.dat that has only the formats, symbols, strings and task names
/// that they use.
///
/// The items can be any selection from any inputs, perf's tracepoint samples included. They wait in
/// a temporary file, and nothing reaches the sink before [`finish`](Self::finish).
///
/// ```
/// use trace_dat::write::{EventWriter, Version};
/// use trace_dat::{Batch, Context, Source, Storage, TraceDat};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/x86_64/trace.dat");
/// let file = TraceDat::open(Storage::from_file(std::fs::File::open(path)?)?)?;
/// let mut batch = Batch::default();
/// file.source(&Context::new()).fill(&mut batch);
///
/// let mut writer = EventWriter::new(std::io::Cursor::new(Vec::new()), Version::default());
/// batch.iter().take(10).try_for_each(|item| writer.push(&item))?;
/// let first_ten = writer.finish()?.into_inner();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct EventWriter<W> {
    sink: W,
    version: Version,
    excerpt: Excerpt,
    formats: DescTable<Result<KeptFormat, Conflict>>,
    names: HashMap<u32, Vec<u8>>,
    thread_groups: HashMap<u32, u32>,
    targets: Vec<Target>,
    spool: Spool,
    /// The record being written.
    record: Vec<u8>,
    largest_record: usize,
    last_time: u64,
    /// Whether no CPU's time has run backwards.
    is_in_order: bool,
}

impl<W: Write + Seek> EventWriter<W> {
    /// A writer to `sink`, which must be empty.
    pub fn new(sink: W, version: Version) -> Self {
        Self {
            sink,
            version,
            excerpt: Excerpt::new(),
            formats: DescTable::default(),
            names: HashMap::new(),
            targets: Vec::new(),
            spool: Spool::default(),
            record: Vec::new(),
            largest_record: 0,
            last_time: 0,
            thread_groups: HashMap::new(),
            is_in_order: true,
        }
    }

    /// Adds an event or a loss. Damage has no place in a file, and is passed over.
    ///
    /// A loss without a CPU is put on CPU 0, and one without a time at that of the item before it.
    ///
    /// # Errors
    ///
    /// After [`Error::Event`] the event is left out, and writing can go on.
    pub fn push(&mut self, item: &Item<'_>) -> Result<(), Error> {
        let (buffer, cpu, time, entry) = match item {
            Item::Event(event) => {
                let time = event
                    .timestamp()
                    .ok_or_else(|| refusal(event, "it has no time"))?;
                let cpu = match event.cpu() {
                    _ if event.desc().format_id().is_none() => Err("it is not a tracepoint"),
                    None => Err("it has no CPU"),
                    Some(MAX_CPUS..) => Err("its CPU is past the limit of 8192"),
                    Some(cpu) => Ok(cpu),
                };
                let cpu = cpu.map_err(|reason| refusal(event, reason))?;
                self.encode(event)?;
                (event.buffer(), cpu, time, Entry::Record(&self.record))
            }
            Item::Loss(loss) => {
                self.excerpt.keep_session(loss.buffer.session())?;
                let time = loss.timestamp.unwrap_or(self.last_time);
                (
                    &*loss.buffer,
                    loss.cpu.filter(|&cpu| cpu < MAX_CPUS).unwrap_or(0),
                    time,
                    Entry::Loss(loss.count),
                )
            }
            _ => return Ok(()),
        };
        self.last_time = time;
        let lane = target(&mut self.targets, buffer)?
            .lanes
            .entry(cpu)
            .or_default();
        self.is_in_order &= lane.last_time <= time;
        self.spool.push(lane, time, entry).map_err(Error::Spool)
    }

    /// Writes the file, and flushes and returns the sink.
    pub fn finish(mut self) -> Result<W, Error> {
        let mut header = self.header()?;
        let buffers = self.add_buffers(&mut header);
        let mut targets: Vec<_> = buffers.into_iter().zip(self.targets).collect();
        targets.sort_by_key(|(buffer, _)| *buffer);

        let mut writer = Writer::new(self.sink, self.version, &header)?;
        for (buffer, target) in targets {
            for (cpu, lane) in target.lanes {
                write_lane(&mut self.spool, lane, header.layout, |page| {
                    writer.write_pages(buffer, cpu, page)
                })?;
            }
        }
        writer.finish()
    }

    /// Makes the record of `event`, and notes all that it refers to.
    fn encode(&mut self, event: &Event<'_>) -> Result<(), Error> {
        let desc = event.desc();
        let order = event.session().byte_order();
        let id = desc
            .format_id()
            .ok_or_else(|| refusal(event, "it is not a tracepoint"))?;
        let format = self
            .formats
            .get_or_insert_with(desc, || self.excerpt.keep_format(id, desc.format_file()));
        let format = format.as_ref().map_err(|conflict| *conflict)?;
        let len = event.payload().len();
        if len > PageLayout::MAX_PAGE_SIZE - PAGE_OVERHEAD {
            return Err(refusal(event, "it is larger than the largest page"));
        }
        self.largest_record = self.largest_record.max(len);

        event.payload().clone_into(&mut self.record);
        order
            .write(format.id(), &mut self.record, 0)
            .ok_or_else(|| refusal(event, "it has no payload"))?;
        self.excerpt
            .keep_record(event.session(), format, event.payload())?;

        let Some(tid) = event.tid() else {
            return Ok(());
        };
        // A sample can name another task than its payload does, as in a pid namespace.
        if let Some(field) = desc
            .format()
            .and_then(Format::common_pid)
            .filter(|field| field.size() == 4)
        {
            order.write(tid, &mut self.record, field.offset());
        }
        if let Some(pid) = event.pid() {
            self.thread_groups.insert(tid, pid);
        }
        if let Some(comm) = event
            .comm()
            .filter(|comm| tid != 0 || comm.as_bytes() != b"<idle>")
        {
            comm.as_bytes()
                .clone_into(self.names.entry(tid).or_default());
        }
        Ok(())
    }

    fn header(&self) -> Result<Header, Error> {
        let first = self.excerpt.sessions().next();
        let order = first.map_or(ByteOrder::Little, Session::byte_order);
        let long = first.map_or(LongSize::Eight, Session::long_size);
        let page_size = (self.largest_record + PAGE_OVERHEAD)
            .next_power_of_two()
            .max(PAGE_SIZE);
        let stated = self
            .excerpt
            .sessions()
            .filter_map(Session::cpu_count)
            .filter(|&count| count <= MAX_CPUS);
        let seen = self
            .targets
            .iter()
            .filter_map(|target| Some(target.lanes.last_key_value()?.0 + 1));
        let cpu_count = stated.chain(seen).max().unwrap_or(0).max(1);

        let mut header = Header::new(
            PageLayout::new(order, long, page_size)?,
            cpu_count,
            self.excerpt.formats(),
        );
        header.set_kallsyms(self.excerpt.kallsyms()?);
        header.set_printk_formats(self.excerpt.printk_formats()?);
        header.set_btf(self.excerpt.btf().unwrap_or_default());
        let names: BTreeMap<_, _> = self
            .names
            .iter()
            .map(|(&tid, comm)| (tid, comm.as_slice()))
            .collect();
        write_cmdlines(names, &mut header.cmdlines);
        let thread_groups: BTreeMap<_, _> = self.thread_groups.clone().into_iter().collect();
        let mut tgids = Vec::new();
        write_tgids(thread_groups, &mut tgids);
        header.add_tgids(tgids);
        header.add_option(OptionId::IN_ORDER, [u8::from(self.is_in_order)]);
        if let Some(size) = first.and_then(Session::user_long_size) {
            header.set_user_long_size(size);
        }
        // A session does not know its host, and `(none)` is the kernel's name for a machine that
        // has none.
        match self
            .excerpt
            .sessions()
            .find_map(|session| Some((session.release()?, session.arch())))
        {
            Some((release, Some(arch))) => header.add_uname("(none)", release, arch),
            Some((release, None)) => {
                header.add_option(OptionId::UNAME, format!("Linux (none) {release}\0"))
            }
            None => {}
        }
        Ok(header)
    }

    /// Timestamps are stored as they were corrected. The options, which hold for all buffers, only
    /// say what they mean.
    fn add_buffers(&self, header: &mut Header) -> Vec<BufferId> {
        let clocks = || self.targets.iter().map(|target| target.clock);
        if !self.targets.is_empty()
            && clocks().all(|clock| clock.wall_offset() == Some(WallOffset::ZERO))
        {
            header.add_date(0);
        }
        let has_ticks = clocks().any(|clock| clock.counts_ticks());
        if !has_ticks && self.targets.iter().any(Target::is_converted) {
            header.add_tsc2nsec(1, 0);
        }
        let add = |target: &Target| {
            let id = target.clock.id().filter(|id| {
                !(matches!(id, ClockId::Posix(_)) || has_ticks && target.is_converted())
            });
            // A file says that a clock counts ticks by its name alone.
            let name = id
                .or(target.clock.counts_ticks().then_some(ClockId::Counter))
                .map(|id| id.to_string());
            header.add_buffer(
                target.instance.as_deref(),
                name.as_deref(),
                header.layout.page_size(),
            )
        };
        self.targets.iter().map(add).collect()
    }
}

/// The target for the items of `buffer`. Where the clocks of two inputs differ, it keeps what they
/// agree on.
fn target<'a>(targets: &'a mut Vec<Target>, buffer: &Buffer) -> Result<&'a mut Target, Error> {
    let instance = buffer.instance();
    let clock = *buffer.clock();
    let index = targets
        .iter()
        .position(|target| target.instance.as_deref() == instance)
        .unwrap_or_else(|| {
            targets.push(Target {
                instance: instance.map(String::from),
                clock,
                lanes: BTreeMap::new(),
            });
            targets.len() - 1
        });
    let target = &mut targets[index];
    if target.clock != clock {
        if clock.counts_ticks() || target.clock.counts_ticks() {
            let reason = "its inputs have different clocks, and one counts ticks";
            return Err(Error::Buffer {
                instance: target.instance.clone(),
                reason,
            });
        }
        target.clock = target.clock.shared_with(clock);
    }
    Ok(target)
}

#[cold]
fn refusal(event: &Event<'_>, reason: &'static str) -> Error {
    Error::Event {
        name: event.desc().name().into(),
        reason,
    }
}

impl<W: Write + Seek> tracemill_stream::Writer for EventWriter<W> {
    fn push(&mut self, item: &Item<'_>) -> Result<(), WriteError> {
        Ok(Self::push(self, item)?)
    }

    fn finish(self) -> std::io::Result<Written> {
        let mut written = Written::default();
        if self.version == Version::V6 && self.excerpt.btf().is_some() {
            let note = "version 6 has no place for BTF, which names constants; version 7 keeps it";
            written.notes.push(note.into());
        }
        Self::finish(self).map_err(WriteError::from)?;
        Ok(written)
    }
}
