//! Lines laid out as in the kernel's `trace` file.

mod prefix;

use crate::Render;
use prefix::Prefix;
use tracemill_decode::{Event, Item, Loss, emit};
use tracemill_print_fmt::Printer;

/// Renders each event as the kernel's `trace` file has it, and each loss as its `trace_pipe` does.
#[derive(Clone, Debug, Default)]
pub struct TextLines {
    prefix: Prefix,
    printer: Printer,
}

impl TextLines {
    /// A renderer that shows times in microseconds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prints events with `printer`.
    #[must_use]
    pub fn printer(self, printer: Printer) -> Self {
        Self { printer, ..self }
    }

    /// Shows times with nine decimals.
    #[must_use]
    pub fn nanoseconds(mut self, on: bool) -> Self {
        self.prefix.nanoseconds = on;
        self
    }

    /// Shows wall time, where the input relates its clock to it.
    #[must_use]
    pub fn wall_time(mut self, on: bool) -> Self {
        self.prefix.wall = on.then(Default::default);
        self
    }

    /// Whether a line from an instance starts with the instance's name, as it does at first.
    #[must_use]
    pub fn instance_names(mut self, on: bool) -> Self {
        self.prefix.hides_instance = !on;
        self
    }

    #[inline]
    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        self.prefix.write(event, out);
        self.printer.write_line(event, out);
        out.push(b'\n');
    }
}

impl Render for TextLines {
    #[inline]
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => self.event(event, out),
            Item::Loss(loss) => {
                self.prefix.instance(&loss.buffer, out);
                write_loss(loss, out);
            }
            _ => {}
        }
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
