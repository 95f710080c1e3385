//! One JSON object for each event or loss.

mod value;

use crate::{Render, wall::WallWriter};
use tracemill_decode::emit::{self, Fragment};
use tracemill_decode::{Buffer, DescTable, Event, EventDesc, Item, Loss};

/// Renders JSON lines. A key whose value is unknown is left out, and a field that cannot be read is `null`.
#[derive(Clone, Debug, Default)]
pub struct JsonLines {
    wall: Option<WallWriter>,
    templates: DescTable<Template>,
}

/// The constant text of one type of event.
#[derive(Clone, Debug)]
struct Template {
    name: Fragment,
    keys: Vec<Fragment>,
}

impl Template {
    fn new(desc: &EventDesc) -> Self {
        let fragment = |before: &str, name: &str, after: &str| {
            let mut text = Vec::from(before);
            value::string(name.as_bytes(), &mut text);
            text.extend_from_slice(after.as_bytes());
            Fragment::new(&text)
        };
        let fields = desc.format().map_or(&[][..], |format| format.fields()).iter().enumerate();
        Self {
            name: fragment("\"event\":", desc.name(), ""),
            keys: fields.map(|(index, field)| fragment(if index == 0 { "" } else { "," }, field.name(), ":")).collect(),
        }
    }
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

    fn event(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        self.place(event.buffer(), event.timestamp(), event.cpu(), out);
        number(b"\"tid\":", event.tid().map(u64::from), out);
        number(b"\"pid\":", event.pid().map(u64::from), out);
        if let Some(comm) = event.comm() {
            out.extend_from_slice(b"\"comm\":");
            value::string(comm.as_bytes(), out);
            out.push(b',');
        }
        // A tracepoint's sample has these too, but they only repeat where the tracepoint is and that it fired once.
        if let Some(sample) = event.perf_sample().filter(|_| event.desc().format_id().is_none()) {
            if let Some(ip) = sample.ip() {
                out.extend_from_slice(b"\"ip\":");
                value::pointer(ip, out);
                out.push(b',');
            }
            number(b"\"period\":", sample.period(), out);
        }

        let template = self.templates.get_or_insert_with(event.desc(), || Template::new(event.desc()));
        template.name.append_to(out);
        out.extend_from_slice(b",\"fields\":{");
        for (key, (_, value)) in template.keys.iter().zip(event.fields()) {
            key.append_to(out);
            match value {
                Ok(value) => value::write(&value, out),
                Err(_) => out.extend_from_slice(b"null"),
            }
        }
        out.push(b'}');
        if event.desc().format().is_none() && event.desc().format_id().is_some() {
            out.extend_from_slice(b",\"raw\":\"");
            emit::hex_bytes(event.payload(), out);
            out.push(b'"');
        }
        out.extend_from_slice(b"}\n");
    }

    fn loss(&mut self, loss: &Loss, out: &mut Vec<u8>) {
        self.place(&loss.buffer, loss.timestamp, loss.cpu, out);
        out.extend_from_slice(b"\"lost\":");
        match loss.count {
            Some(count) => emit::unsigned(count, out),
            None => out.extend_from_slice(b"null"),
        }
        out.extend_from_slice(b"}\n");
    }

    /// Opens the object with the keys that say when and where.
    #[inline]
    fn place(&mut self, buffer: &Buffer, timestamp: Option<u64>, cpu: Option<u32>, out: &mut Vec<u8>) {
        out.push(b'{');
        number(b"\"ts\":", timestamp, out);
        if let (Some(wall), Some(timestamp)) = (&mut self.wall, timestamp) {
            let start = out.len();
            out.extend_from_slice(b"\"wall\":\"");
            if wall.write(buffer.clock(), timestamp, out) { out.extend_from_slice(b"\",") } else { out.truncate(start) }
        }
        if let Some(instance) = buffer.instance() {
            out.extend_from_slice(b"\"instance\":");
            value::string(instance.as_bytes(), out);
            out.push(b',');
        }
        number(b"\"cpu\":", cpu.map(u64::from), out);
    }
}

impl Render for JsonLines {
    fn render(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        match item {
            Item::Event(event) => self.event(event, out),
            Item::Loss(loss) => self.loss(loss, out),
            _ => {}
        }
    }
}

/// Appends a key, a number and a comma, or nothing if there is no number.
#[inline]
fn number<const N: usize>(key: &[u8; N], value: Option<u64>, out: &mut Vec<u8>) {
    if let Some(value) = value {
        out.extend_from_slice(key);
        emit::unsigned(value, out);
        out.push(b',');
    }
}
