//! One JSON object for each event or loss.

mod event_header;
mod keys;
mod line;
mod options;
mod sample;
mod task;
mod template;
mod value;

pub use options::{JsonKey, UnknownJsonKey};

use crate::{Render, wall::WallWriter};
use event_header::Schemas;
use line::{Line, Room};
use options::Options;
use std::fmt::Display;
use task::Tasks;
use template::{Body, Template};
use tracemill_decode::{Buffer, DescTable, Event, Item, Loss, Value, emit};
use tracemill_print_fmt::Printer;

/// Renders JSON lines. A key whose value is unknown is left out. A field that cannot be read is `null`, and the key
/// `error` then says why.
#[derive(Clone, Debug, Default)]
pub struct JsonLines {
    options: Options,
    wall: Option<WallWriter>,
    printer: Option<Printer>,
    /// The kernel's text for the current event, before it is escaped.
    text: Vec<u8>,
    templates: DescTable<Template>,
    schemas: Schemas,
    tasks: Tasks,
    room: Room,
}

impl JsonLines {
    /// A renderer with the default keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the key `wall`, in RFC 3339, where the input relates its clock to wall time.
    #[must_use]
    pub fn wall_time(self, on: bool) -> Self {
        Self { wall: on.then(WallWriter::default), ..self }
    }

    /// Adds the key `text`: what the kernel prints after the event's name.
    #[must_use]
    pub fn text(self, printer: Printer) -> Self {
        Self { printer: Some(printer), ..self }
    }

    /// Adds the key `source`: the index of the item's input among those that are merged.
    #[must_use]
    pub fn source(self, on: bool) -> Self {
        self.with(|options| options.source = on)
    }

    /// Adds the key `common`: the fields that start every tracepoint's record.
    #[must_use]
    pub fn common_fields(self, on: bool) -> Self {
        self.with(|options| options.common_fields = on)
    }

    /// Keeps the attributes and the tag of an EventHeader field in its key, as in `size;unit=bytes;tag=0x12`.
    #[must_use]
    pub fn field_tags(self, on: bool) -> Self {
        self.with(|options| options.field_tags = on)
    }

    /// Writes times, periods and 64-bit integer fields as strings, for readers that hold every number in a double.
    #[must_use]
    pub fn int64_as_strings(self, on: bool) -> Self {
        self.with(|options| options.int64_as_strings = on)
    }

    /// Leaves `keys` out.
    #[must_use]
    pub fn omit(self, keys: impl IntoIterator<Item = JsonKey>) -> Self {
        self.with(|options| keys.into_iter().for_each(|key| options.omit(key)))
    }

    /// Changes the options, and forgets the text that was prepared with the old ones.
    fn with(self, change: impl FnOnce(&mut Options)) -> Self {
        let Self { mut options, wall, printer, .. } = self;
        change(&mut options);
        Self { options, wall, printer, ..Self::default() }
    }

    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        let (options, mut fault) = (&self.options, Fault::default());
        let template = self.templates.get_or_insert_with(event.desc(), || Template::new(event.desc(), options));
        let mut line = Line::new(&mut self.room, out);
        place(event.buffer(), event.timestamp(), event.cpu(), options, self.wall.as_mut(), &mut line);
        line.piece(self.tasks.text(event, options));
        if template.shows_sample {
            sample::write(event, options, &mut fault, line.out());
        }
        if template.body != Body::EventHeader || !self.schemas.write(event, options, &mut fault, line.out()) {
            template.write(event, &mut fault, &mut line);
            if template.body != Body::Fields {
                line.bytes(b",\"raw\":");
                value::quoted(line.out(), |out| emit::hex_bytes(event.payload(), out));
            }
        }
        if options.common_fields {
            template.write_common(event, &mut fault, line.out());
        }
        if let Some(printer) = &mut self.printer {
            self.text.clear();
            printer.write(event, &mut self.text);
            line.bytes(b",\"text\":");
            value::string(&self.text, line.out());
        }
        if let Some(message) = fault.0 {
            line.bytes(b",\"error\":");
            value::string(message.as_bytes(), line.out());
        }
        line.bytes(b"}\n");
        line.finish();
    }

    #[inline(never)]
    fn loss(&mut self, loss: &Loss, out: &mut Vec<u8>) {
        let mut line = Line::new(&mut self.room, out);
        place(&loss.buffer, loss.timestamp, loss.cpu, &self.options, self.wall.as_mut(), &mut line);
        let out = line.out();
        value::member(b"\"since\":", loss.since, self.options.int64_as_strings, out);
        out.extend_from_slice(b"\"lost\":");
        value::write(loss.count.map_or(Value::Null, Value::Uint), false, out);
        out.extend_from_slice(b"}\n");
    }
}

impl Render for JsonLines {
    #[inline]
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => self.event(event, out),
            Item::Loss(loss) => self.loss(loss, out),
            _ => {}
        }
    }
}

/// Opens the object with the keys that say when and where.
#[inline(always)]
fn place(
    buffer: &Buffer,
    timestamp: Option<u64>,
    cpu: Option<u32>,
    options: &Options,
    wall: Option<&mut WallWriter>,
    line: &mut Line<'_>,
) {
    match options.keep(JsonKey::Ts, timestamp) {
        None => line.bytes(b"{"),
        timestamp if options.int64_as_strings => value::member(b"{\"ts\":", timestamp, true, line.out()),
        Some(timestamp) => number(b"{\"ts\":", timestamp, line),
    }
    if let (Some(wall), Some(timestamp)) = (wall, timestamp) {
        let out = line.out();
        let start = out.len();
        out.extend_from_slice(b"\"wall\":\"");
        if wall.write(buffer.clock(), timestamp, out) { out.extend_from_slice(b"\",") } else { out.truncate(start) }
    }
    if options.source {
        number(b"\"source\":", buffer.session().input() as u64, line);
    }
    if let Some(instance) = options.keep(JsonKey::Instance, buffer.instance()) {
        line.bytes(b"\"instance\":");
        value::string(instance.as_bytes(), line.out());
        line.bytes(b",");
    }
    if let Some(cpu) = options.keep(JsonKey::Cpu, cpu) {
        number(b"\"cpu\":", cpu.into(), line);
    }
}

#[inline(always)]
fn number<const N: usize>(key: &[u8; N], value: u64, line: &mut Line<'_>) {
    line.bytes(key);
    line.unsigned(value);
    line.bytes(b",");
}

/// The first thing that is wrong with an event.
#[derive(Default)]
struct Fault(Option<String>);

impl Fault {
    #[cold]
    fn note(&mut self, error: impl Display) {
        self.0.get_or_insert_with(|| error.to_string());
    }
}
