//! Lines laid out as in the kernel's `trace` file.

mod prefix;
mod raw;

use crate::Render;
use prefix::Prefix;
use tracemill_decode::{Event, Item, Loss, emit};
use tracemill_print_fmt::Printer;

/// Renders each event as the kernel's line prefix, its name, and `name=value` for each field.
#[derive(Clone, Debug, Default)]
pub struct TextLines {
    prefix: Prefix,
    #[expect(dead_code)]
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

    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        self.prefix.write(event, out);
        emit::escaped(event.name().event().as_bytes(), out);
        out.push(b':');
        raw::fields(event, out);
        out.push(b'\n');
    }
}

impl Render for TextLines {
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => self.event(event, out),
            Item::Loss(loss) => write_loss(loss, out),
            _ => {}
        }
    }
}

/// As `print_trace_line` does.
fn write_loss(loss: &Loss, out: &mut Vec<u8>) {
    prefix::instance(&loss.buffer, out);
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
