//! Lines laid out as in the kernel's `trace` file.

mod graph;
mod prefix;
mod sample;

use crate::Render;
use crate::quick::WriteQuickly;
use graph::CallGraph;
use prefix::{Prefix, Shortcuts};
use sample::{Parts, Samples};
use tracemill_decode::emit::{self, Line, Scratch};
use tracemill_decode::{DescTable, Event, Item, Loss};
use tracemill_print_fmt::{LineProgram, Printer};
use tracemill_stacks::Stacks;
use tracemill_stream::Batch;

/// Renders each event as the kernel's `trace` file has it, and each loss as its `trace_pipe` does.
///
/// The events of the function_graph tracer become its indented call graph, whose last lines come
/// with [`finish`](Render::finish).
///
/// ```
/// use tracemill_export::{Render, TextLines, decode::Item};
///
/// fn to_text(items: &[Item<'_>]) -> Vec<u8> {
///     let mut lines = TextLines::new().nanoseconds(true);
///     let mut out = Vec::new();
///     for item in items {
///         lines.render(item, &mut out);
///     }
///     lines.finish(&mut out);
///     out
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct TextLines {
    writer: LineWriter,
    graph: CallGraph,
    scratch: Scratch,
}

/// Writes the lines that are no part of a call graph.
#[derive(Clone, Debug, Default)]
struct LineWriter {
    prefix: Prefix,
    printer: Printer,
    samples: Samples,
    kinds: DescTable<Kind>,
}

/// What the lines of one type of event have in common.
#[derive(Clone, Debug)]
struct Kind {
    /// For lines that are only a prefix and the text of a format, and no part of a call graph.
    program: Option<LineProgram>,
    shortcuts: Shortcuts,
    sample: Option<Parts>,
}

impl TextLines {
    /// A renderer that shows times in microseconds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prints events with `printer`.
    #[must_use]
    pub fn printer(mut self, printer: Printer) -> Self {
        self.writer.printer = printer;
        self.writer.kinds.clear();
        self
    }

    /// Names the frames of perf samples with `stacks`. Without it, only kernel frames have names.
    #[must_use]
    pub fn stacks(mut self, stacks: Stacks) -> Self {
        self.writer.samples.stacks = stacks;
        self
    }

    /// Prints `name=value` for each field in place of the kernel's text, as [`Printer::raw`] does.
    #[must_use]
    pub fn raw(mut self, on: bool) -> Self {
        let printer = std::mem::take(&mut self.writer.printer);
        self.printer(printer.raw(on))
    }

    /// Shows times with nine decimals.
    #[must_use]
    pub fn nanoseconds(mut self, on: bool) -> Self {
        self.writer.prefix.set_nanoseconds(on);
        self
    }

    /// Shows wall time, where the input relates its clock to it.
    #[must_use]
    pub fn wall_time(mut self, on: bool) -> Self {
        self.writer.prefix.set_wall_time(on);
        self
    }

    /// Whether a line from an instance starts with the instance's name, as it does at first.
    #[must_use]
    pub fn instance_names(mut self, on: bool) -> Self {
        self.writer.prefix.set_instance_names(on);
        self
    }

    /// If `event` was read from the text of a call graph, which is laid out already, appends its
    /// line and returns true.
    fn copy_graph_line(&mut self, event: &Event<'_>, out: &mut Vec<u8>) -> bool {
        let writer = &mut self.writer;
        let Some(printed) = event.printed().filter(|_| !writer.printer.is_raw()) else {
            return false;
        };
        if !printed.has_columns && !graph::is_call_or_return(event.desc()) {
            return false;
        }
        if !printed.line.is_empty() {
            if !printed.has_columns {
                let shortcuts = writer.kind(event).shortcuts;
                writer
                    .prefix
                    .write(event, shortcuts, &mut self.scratch, out);
            }
            writer.printer.write_line(event, out);
            out.push(b'\n');
        }
        true
    }

    /// Renders `item` once a call graph has begun, which holds lines back.
    fn render_beside_graph(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let Self {
            writer,
            graph,
            scratch,
        } = self;
        let place = match item {
            Item::Event(event) if graph.takes(event) => {
                let time = |timestamp, out: &mut Vec<u8>| {
                    writer.prefix.graph_time(event.buffer(), timestamp, out)
                };
                return graph.event(event, time, &mut writer.printer, out);
            }
            Item::Event(event) => (event.buffer(), event.cpu()),
            Item::Loss(loss) => (&*loss.buffer, loss.cpu),
            _ => return,
        };
        graph.line(place, |out| writer.item(item, scratch, out), out);
    }
}

impl Render for TextLines {
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        if let Item::Event(event) = item
            && event.desc().is_printed()
            && self.copy_graph_line(event, out)
        {
            return;
        }
        let is_call = matches!(item, Item::Event(event) if graph::is_call_or_return(event.desc()));
        if (is_call && !self.writer.printer.is_raw()) || self.graph.has_begun() {
            self.render_beside_graph(item, out);
        } else {
            self.writer.item(item, &mut self.scratch, out);
        }
    }

    fn render_batch(
        &mut self,
        batch: &Batch,
        start: usize,
        max_len: usize,
        out: &mut Vec<u8>,
    ) -> usize {
        let mut index = start;
        while out.len() < max_len
            && let Some(item) = batch.get(index)
        {
            self.render(&item, out);
            index += 1;
            if !self.graph.has_begun() {
                index = self
                    .writer
                    .write_quickly(batch, index, max_len, &mut self.scratch, out);
            }
        }
        index
    }

    fn needs_sequence(&self, batch: &Batch) -> bool {
        let has_calls = || batch.descs().iter().any(graph::is_call_or_return);
        self.graph.has_begun() || (!self.writer.printer.is_raw() && has_calls())
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        self.graph.finish(out);
    }
}

impl LineWriter {
    fn kind(&mut self, event: &Event<'_>) -> &Kind {
        let desc = event.desc();
        self.kinds.get_or_insert_with(desc, || {
            let sample = Parts::of(desc, self.printer.is_raw());
            let is_plain = sample.is_none() && !graph::is_call_or_return(desc);
            Kind {
                program: self.printer.line_program(event).filter(|_| is_plain),
                shortcuts: Shortcuts::of(desc),
                sample,
            }
        })
    }

    fn item(&mut self, item: &Item<'_>, scratch: &mut Scratch, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => {
                let Kind {
                    shortcuts, sample, ..
                } = *self.kind(event);
                self.prefix.write(event, shortcuts, scratch, out);
                self.printer.write_line(event, out);
                if let Some(parts) = sample {
                    self.samples.write(event, parts, out);
                }
                out.push(b'\n');
            }
            Item::Loss(loss) => {
                self.prefix.instance(&loss.buffer, out);
                write_loss(loss, out);
            }
            _ => {}
        }
    }
}

impl WriteQuickly for LineWriter {
    #[inline(always)]
    fn event_quickly(&mut self, event: &Event<'_>, line: &mut Line<'_>) -> Option<()> {
        let kind = self.kinds.get(event.desc())?;
        let program = kind.program.as_ref()?;
        self.prefix.write_quickly(event, kind.shortcuts, line)?;
        self.printer.write_line_quickly(program, event, line)?;
        line.bytes(b"\n")
    }
}

/// As `print_trace_line` does.
fn write_loss(loss: &Loss, out: &mut Vec<u8>) {
    if let Some(cpu) = loss.cpu {
        out.extend_from_slice(b"CPU:");
        emit::unsigned(cpu.into(), out);
        out.push(b' ');
    }
    out.extend_from_slice(b"[LOST ");
    if let Some(count) = loss.count {
        emit::unsigned(count, out);
        out.push(b' ');
    }
    out.extend_from_slice(b"EVENTS]\n");
}
