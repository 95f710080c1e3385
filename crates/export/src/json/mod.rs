//! One JSON object for each event or loss.

pub(crate) mod access;
mod event_header;
mod keys;
mod names;
mod object;
mod options;
mod sample;
mod task;
mod template;
mod value;

use names::Names;
pub use options::{JsonKey, UnknownJsonKey};

use crate::quick::WriteQuickly;
use crate::{Render, wall::WallWriter};
use event_header::Schemas;
use options::Options;
use std::fmt::Display;
use task::Tasks;
use template::{Body, Template};

use tracemill_decode::emit::{Line, Scratch};
use tracemill_decode::{Buffer, DescTable, Event, Item, Loss, Value};
use tracemill_print_fmt::{Meanings, Printer};
use tracemill_stacks::Stacks;
use tracemill_stream::Batch;

/// Renders JSON lines. A key whose value is unknown is left out. A field that cannot be read is
/// `null`, and the key `error` then says why.
///
/// ```
/// use tracemill_export::{JsonKey, JsonLines, Render, decode::Item};
///
/// fn to_json(items: &[Item<'_>]) -> Vec<u8> {
///     let mut lines = JsonLines::new().omit([JsonKey::Pid]).int64_as_strings(true);
///     let mut out = Vec::new();
///     for item in items {
///         lines.render(item, &mut out);
///     }
///     out
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct JsonLines {
    objects: Objects,
    scratch: Scratch,
}

/// The options, and the text that was prepared with them.
#[derive(Clone, Debug, Default)]
struct Objects {
    options: Options,
    wall: Option<WallWriter>,
    printer: Option<Printer>,
    names: Names,
    stacks: Stacks,
    /// A text on its way into the object, such as the kernel's before it is escaped.
    text: Vec<u8>,

    templates: DescTable<Template>,
    schemas: Schemas,
    tasks: Tasks,
}

impl JsonLines {
    /// A renderer with the default keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the key `wall`, in RFC 3339, where the input relates its clock to wall time.
    #[must_use]
    pub fn wall_time(mut self, on: bool) -> Self {
        self.objects.wall = on.then(WallWriter::default);
        self
    }

    /// Adds the key `text`: what the kernel prints after the event's name.
    #[must_use]
    pub fn text(mut self, printer: Printer) -> Self {
        self.objects.printer = Some(printer);
        self
    }

    /// Takes the keys `names` and `message` from `meanings`. Without it, enums that need BTF have
    /// no names.
    #[must_use]
    pub fn meanings(mut self, meanings: Meanings) -> Self {
        self.objects.names = Names::new(meanings);
        self.objects.templates.clear();
        self
    }

    /// Names frames and sampled addresses with `stacks`. Without it, only those of the kernel have
    /// names.
    #[must_use]
    pub fn stacks(mut self, stacks: Stacks) -> Self {
        self.objects.stacks = stacks;
        self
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

    /// Keeps the attributes and the tag of an EventHeader field in its key, as in
    /// `size;unit=bytes;tag=0x12`.
    #[must_use]
    pub fn field_tags(self, on: bool) -> Self {
        self.with(|options| options.field_tags = on)
    }

    /// Writes times, periods and 64-bit integer fields as strings, for readers that hold every
    /// number in a double.
    #[must_use]
    pub fn int64_as_strings(self, on: bool) -> Self {
        self.with(|options| options.int64_as_strings = on)
    }

    /// Leaves `keys` out.
    #[must_use]
    pub fn omit(self, keys: impl IntoIterator<Item = JsonKey>) -> Self {
        self.with(|options| {
            for key in keys {
                options.omit(key);
            }
        })
    }

    /// Changes the options, and forgets the text that was prepared with the old ones.
    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        let objects = &mut self.objects;
        change(&mut objects.options);

        objects.templates.clear();
        objects.schemas = Schemas::default();
        objects.tasks = Tasks::default();
        self
    }
}

impl Render for JsonLines {
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => self.objects.event(event, &mut self.scratch, out),
            Item::Loss(loss) => {
                self.objects.open(&loss.buffer, loss.timestamp, out);
                write_loss(loss, &self.objects.options, out);
            }
            _ => {}
        }
    }

    fn render_batch(
        &mut self,
        batch: &Batch,
        start: usize,
        max_len: usize,
        out: &mut Vec<u8>,
    ) -> usize {
        let has_usual_keys = self.objects.has_usual_keys();
        let mut index = start;
        while out.len() < max_len
            && let Some(item) = batch.get(index)
        {
            self.render(&item, out);
            index += 1;
            if has_usual_keys {
                index = self
                    .objects
                    .write_quickly(batch, index, max_len, &mut self.scratch, out);
            }
        }
        index
    }

    fn needs_sequence(&self, batch: &Batch) -> bool {
        self.objects.options.shows(JsonKey::Names) && names::reveals_32_bit_task(batch)
    }
}

impl Objects {
    /// Whether no option adds a key or changes `ts`, which the quick way would miss.
    fn has_usual_keys(&self) -> bool {
        self.wall.is_none()
            && self.printer.is_none()
            && !self.options.common_fields
            && !self.options.int64_as_strings
            && self.options.shows(JsonKey::Ts)
    }

    fn event(&mut self, event: &Event<'_>, scratch: &mut Scratch, out: &mut Vec<u8>) {
        self.open(event.buffer(), event.timestamp(), out);
        let options = &self.options;
        let mut first_error = FirstError::default();
        let desc = event.desc();
        let template = self.templates.get_or_insert_with(desc, || {
            Template::new(desc, self.names.meanings.of(desc, event.session()), options)
        });
        self.tasks.write(event, template.tid_offset, options, out);
        scratch.append(out, |line| template.names.write_context(event, line));
        template
            .sample
            .write(event, options, &mut self.stacks, &mut first_error, out);
        if template.body != Body::EventHeader
            || !self.schemas.write(event, options, &mut first_error, out)
        {
            template.write(event, &mut first_error, &mut self.text, scratch, out);
            self.names.write(event, &template.names, out);
            if template.body != Body::Fields {
                out.extend_from_slice(b",\"raw\":");
                value::hex_bytes(event.payload(), out);
            }
        }
        if options.common_fields {
            template.write_common(event, &mut first_error, &mut self.text, scratch, out);
        }
        if let Some(printer) = &mut self.printer {
            self.text.clear();
            printer.write(event, &mut self.text);
            out.extend_from_slice(b",\"text\":");
            value::string(&self.text, out);
        }
        if let Some(message) = first_error.0 {
            out.extend_from_slice(b",\"error\":");
            value::string(message.as_bytes(), out);
        }
        out.extend_from_slice(b"}\n");
    }

    /// Opens the object with the keys that say when.
    fn open(&mut self, buffer: &Buffer, timestamp: Option<u64>, out: &mut Vec<u8>) {
        let options = &self.options;
        out.push(b'{');
        let shown = options.keep(JsonKey::Ts, timestamp);
        value::member(b"\"ts\":", shown, options.int64_as_strings, out);
        if let (Some(wall), Some(timestamp)) = (&mut self.wall, timestamp) {
            let start = out.len();
            out.extend_from_slice(b"\"wall\":\"");
            if wall.write(buffer.clock(), timestamp, out) {
                out.extend_from_slice(b"\",")
            } else {
                out.truncate(start)
            }
        }
    }
}

impl WriteQuickly for Objects {
    #[inline(always)]
    fn event_quickly(&mut self, event: &Event<'_>, line: &mut Line<'_>) -> Option<()> {
        let template = self.templates.get(event.desc())?;
        if template.body != Body::Fields || !template.sample.adds_nothing_to(event) {
            return None;
        }
        line.bytes(b"{\"ts\":")?;
        line.unsigned(event.timestamp()?)?;
        line.bytes(b",")?;
        line.fragment(self.tasks.known(event, template.tid_offset)?)?;
        template.names.write_context(event, line)?;
        template.write_quickly(event, &mut self.text, line)?;
        self.names.write_quickly(event, &template.names, line)?;
        line.bytes(b"}\n")
    }
}

fn write_loss(loss: &Loss, options: &Options, out: &mut Vec<u8>) {
    task::write_origin(&loss.buffer, options, out);
    value::member(
        b"\"cpu\":",
        options.keep(JsonKey::Cpu, loss.cpu).map(u64::from),
        false,
        out,
    );
    value::member(b"\"since\":", loss.since, options.int64_as_strings, out);
    out.extend_from_slice(b"\"lost\":");
    value::write(loss.count.map_or(Value::Null, Value::Uint), false, out);
    out.extend_from_slice(b"}\n");
}

/// The first thing that is wrong with an event.
#[derive(Default)]
struct FirstError(Option<String>);

impl FirstError {
    #[cold]
    fn note(&mut self, error: impl Display) {
        self.0.get_or_insert_with(|| error.to_string());
    }
}
