//! What precedes an event's name, as in `trace_print_context` of kernel/trace/trace_output.c.

use crate::comm::COMM_LEN;
use crate::task_texts::{Shown, TaskTexts};
use crate::wall::WallWriter;
use tracemill_decode::emit::{self, Fragment, Line, Scratch};
use tracemill_decode::{Buffer, ByteOrder, Clock, Event, EventDesc, Format};

const MILLION: u64 = 1_000_000;
const BILLION: u64 = 1_000_000_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Prefix {
    nanoseconds: bool,
    hides_instance: bool,
    wall: Option<WallWriter>,
    contexts: TaskTexts<Context>,
    /// The first time that is shown in the latest second, and its text up to the decimal point.
    second: Option<(u64, Fragment<16>)>,
}

/// The text before the time, for one task in one state.
#[derive(Clone, Debug, Default)]
struct Context {
    text: Fragment<64>,
    /// Where the three digits of the CPU are, which differ from line to line.
    cpu_start: u8,
}

/// How much of a key can be taken straight from a type of event's records.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shortcuts {
    /// Whether the flags, preemption count and task id are where `struct trace_entry` has them.
    is_standard: bool,
    /// How many bytes of common fields follow those: the depths that the PREEMPT_RT patches add.
    more_common: usize,
    is_perf: bool,
}

impl Shortcuts {
    pub(super) fn of(desc: &EventDesc) -> Self {
        let places = desc.format().map(|format| {
            let common = [
                format.common_flags(),
                format.common_preempt_count(),
                format.common_pid(),
            ];
            common.map(|field| field.map(|field| (field.offset(), field.size())))
        });
        let mut common_end = 8;
        for field in desc.format().map_or(&[][..], Format::common_fields) {
            common_end = common_end.max(field.offset().saturating_add(field.size()));
        }
        let more_common = common_end - 8;
        let is_standard = places == Some([(2, 1), (3, 1), (4, 4)].map(Some))
            && matches!(more_common, 0 | 1 | 2 | 4);
        Self {
            is_standard,
            more_common,
            is_perf: desc.attr().is_some(),
        }
    }

    /// All that the context of `event` follows from.
    #[inline(always)]
    fn shown(self, event: &Event<'_>) -> Option<Shown> {
        let common = event
            .payload()
            .first_chunk::<8>()
            .filter(|_| self.is_standard)?;
        // The flags, the preemption count and the task's id follow the type.
        let state = u64::from_le_bytes(*common) >> 16;
        let depths = match self.more_common {
            0 => 0,
            len => ByteOrder::NATIVE.read_unsigned(event.payload(), 8, len)?,
        };
        Some(Shown {
            numbers: state,
            more_numbers: depths as u32,
            is_perf: self.is_perf,
        })
    }
}

impl Prefix {
    pub(super) fn set_nanoseconds(&mut self, on: bool) {
        self.nanoseconds = on;
        self.second = None;
    }

    pub(super) fn set_wall_time(&mut self, on: bool) {
        self.wall = on.then(WallWriter::default);
        self.second = None;
    }

    pub(super) fn set_instance_names(&mut self, on: bool) {
        self.hides_instance = !on;
        self.contexts = TaskTexts::default();
    }

    pub(super) fn write(
        &mut self,
        event: &Event<'_>,
        shortcuts: Shortcuts,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        let buffer = event.buffer();
        if scratch
            .append(out, |line| self.known_context(event, shortcuts, line))
            .is_none()
        {
            self.new_context(event, shortcuts, out);
        }
        let Some(timestamp) = event.timestamp() else {
            return out.extend_from_slice(b"         <?>: ");
        };
        if scratch
            .append(out, |line| {
                self.known_second(buffer.clock(), timestamp, line)
            })
            .is_none()
        {
            self.time(buffer.clock(), timestamp, out);
        }
    }

    /// Does the same at the start of a line, if the event's task and second were seen before.
    #[inline(always)]
    pub(super) fn write_quickly(
        &self,
        event: &Event<'_>,
        shortcuts: Shortcuts,
        line: &mut Line<'_>,
    ) -> Option<()> {
        self.known_context(event, shortcuts, line)?;
        self.known_second(event.buffer().clock(), event.timestamp()?, line)
    }

    /// Starts `line` with the text before the time, if that is remembered.
    #[inline(always)]
    fn known_context(
        &self,
        event: &Event<'_>,
        shortcuts: Shortcuts,
        line: &mut Line<'_>,
    ) -> Option<()> {
        let context = self.contexts.get(event, shortcuts.shown(event)?)?;
        let (text, len) = context.text.padded()?;
        line.start_of(text, len)?;
        line.replace(context.cpu_start.into(), &three_digits(event.cpu()?, b']')?)
    }

    pub(super) fn instance(&self, buffer: &Buffer, out: &mut Vec<u8>) {
        if let Some(name) = buffer.instance().filter(|_| !self.hides_instance) {
            emit::escaped(name.as_bytes(), out);
            out.extend_from_slice(b": ");
        }
    }

    #[inline(never)]
    fn new_context(&mut self, event: &Event<'_>, shortcuts: Shortcuts, out: &mut Vec<u8>) {
        let start = out.len();
        self.instance(event.buffer(), out);
        write_task(event, out);
        let cpu_start = out.len() - start + 1;
        if let Some(cpu) = event.cpu() {
            out.push(b'[');
            emit::padded(cpu.into(), 3, b'0', out);
            out.extend_from_slice(b"] ");
        }
        if has_status(event) {
            tracemill_print_fmt::write_status(event, out);
            out.push(b' ');
        }
        if let Some(shown) = shortcuts.shown(event)
            && event.cpu().is_some_and(|cpu| cpu < 1000)
        {
            let context = Context {
                text: Fragment::new(&out[start..]),
                cpu_start: cpu_start as u8,
            };
            self.contexts.insert(event, shown, context);
        }
    }

    /// Appends the time, a colon and a space.
    fn time(&mut self, clock: &Clock, timestamp: u64, out: &mut Vec<u8>) {
        if let Some(wall) = &mut self.wall
            && wall.write(clock, timestamp, out)
        {
            return out.extend_from_slice(b": ");
        }
        if clock.counts_ticks() {
            emit::padded(timestamp, 12, b' ', out);
        } else {
            let microseconds = timestamp.saturating_add(self.rounding()) / 1000;
            self.new_second(microseconds / MILLION, out);
            emit::padded(microseconds % MILLION, 6, b'0', out);
            if self.nanoseconds {
                emit::padded(timestamp % 1000, 3, b'0', out);
            }
        }
        out.extend_from_slice(b": ");
    }

    /// Does the same for a time in the second of the one before, as most are.
    #[inline(always)]
    fn known_second(&self, clock: &Clock, timestamp: u64, line: &mut Line<'_>) -> Option<()> {
        let (start, text) = self.second.as_ref()?;
        let nanoseconds = timestamp.wrapping_sub(*start);
        if nanoseconds >= BILLION || clock.counts_ticks() {
            return None;
        }
        let nanoseconds = nanoseconds as u32;
        let (text, len) = text.padded()?;
        line.start_of(text, len)?;
        line.start_of(&three_digits(nanoseconds / 1_000_000, 0)?, 3)?;
        let mut last = nanoseconds / 1000 % 1000;
        if self.nanoseconds {
            line.start_of(&three_digits(last, 0)?, 3)?;
            last = nanoseconds % 1000;
        }
        line.bytes(&three_digits(last, b':')?)?;
        line.bytes(b" ")
    }

    /// The kernel rounds to microseconds. They are cut off where nanoseconds follow.
    fn rounding(&self) -> u64 {
        if self.nanoseconds { 0 } else { 500 }
    }

    /// Appends what starts a line of the call graph, whose microseconds are cut off and not
    /// rounded.
    pub(super) fn graph_time(&mut self, buffer: &Buffer, timestamp: u64, out: &mut Vec<u8>) {
        self.instance(buffer, out);
        let is_cut = !self.nanoseconds && self.wall.is_none() && !buffer.clock().counts_ticks();
        self.time(
            buffer.clock(),
            if is_cut {
                timestamp - timestamp % 1000
            } else {
                timestamp
            },
            out,
        );
        out.truncate(out.len() - b": ".len());
    }

    /// Appends whole `seconds` and the decimal point, and remembers them.
    fn new_second(&mut self, seconds: u64, out: &mut Vec<u8>) {
        let start = out.len();
        emit::padded(seconds, 5, b' ', out);
        out.push(b'.');
        // The first and last second that a `u64` can have are only partly in it.
        if self.wall.is_none() && (1..u64::MAX / BILLION).contains(&seconds) {
            let first_time = seconds * BILLION - self.rounding();
            self.second = Some((first_time, Fragment::new(&out[start..])));
        }
    }
}

/// The digits of `value`, if it is below 1000, and then `next`.
#[inline(always)]
fn three_digits(value: u32, next: u8) -> Option<[u8; 4]> {
    let digits = u32::from_le_bytes(emit::four_digits(value).filter(|_| value < 1000)?);
    Some((digits >> 8 | u32::from(next) << 24).to_le_bytes())
}

/// Whether `event` has common flags, or should have had them.
fn has_status(event: &Event<'_>) -> bool {
    let is_declared = event
        .desc()
        .format()
        .is_some_and(|format| format.common_flags().is_some());
    event.flags().is_some() || (is_declared && !event.payload().is_empty())
}

fn write_task(event: &Event<'_>, out: &mut Vec<u8>) {
    let comm = event.comm().map_or(&b"<...>"[..], |comm| comm.as_bytes());
    out.resize(out.len() + COMM_LEN.saturating_sub(comm.len()), b' ');
    emit::escaped(comm, out);
    out.push(b'-');
    let tid_start = out.len();
    match event.tid() {
        Some(tid) => emit::signed((tid as i32).into(), out),
        None => out.extend_from_slice(b"<?>"),
    }
    out.resize(out.len().max(tid_start + 7), b' ');
    out.push(b' ');
}
