//! The text that all events of one descriptor share, and how each of their fields is read.

use super::line::{Line, Piece, Room};
use super::{Fault, keys::keys, options::Options, sample, value};
use tracefs_format::{Field, Format, Location, Shape};
use tracemill_decode::{ByteOrder, Event, EventDesc};

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub(super) body: Body,
    pub(super) shows_sample: bool,
    name: Piece<48>,
    fields: Object,
    common: Option<Object>,
}

/// What explains an event's payload.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Body {
    /// The format, or there is no payload.
    Fields,
    /// The payload itself.
    EventHeader,
    /// Nothing.
    Raw,
}

impl Template {
    pub(super) fn new(desc: &EventDesc, options: &Options) -> Self {
        let mut name = Vec::from("\"event\":");
        value::string(desc.name().as_bytes(), &mut name);
        let body = match desc.format() {
            None if desc.format_id().is_some() => Body::Raw,
            _ if desc.is_event_header() => Body::EventHeader,
            _ => Body::Fields,
        };
        Self {
            body,
            shows_sample: sample::has_keys(desc),
            name: Piece::new(&name),
            fields: Object::new(",\"fields\":{", desc.format().map_or(&[], Format::fields), options),
            common: desc.format().map(|format| Object::new(",\"common\":{", format.common_fields(), options)),
        }
    }

    /// Appends the keys `event` and `fields`.
    #[inline(always)]
    pub(super) fn write(&self, event: &Event<'_>, fault: &mut Fault, line: &mut Line<'_>) {
        line.piece(&self.name);
        self.fields.write(event, fault, line);
    }

    /// Appends the key `common`.
    #[inline(never)]
    pub(super) fn write_common(&self, event: &Event<'_>, fault: &mut Fault, out: &mut Vec<u8>) {
        if let Some(common) = &self.common {
            let mut room = Room::default();
            let mut line = Line::new(&mut room, out);
            common.write(event, fault, &mut line);
            line.finish();
        }
    }
}

#[derive(Clone, Debug)]
struct Object {
    /// The key and the opening brace, which are also part of the first member's key.
    opening: &'static str,
    members: Vec<Member>,
}

#[derive(Clone, Debug)]
struct Member {
    key: Piece<32>,
    field: Field,
    shortcut: Shortcut,
    quoted: bool,
}

/// The types that most fields have, which are written without going through a `Value`.
#[derive(Clone, Copy, Debug)]
enum Shortcut {
    I32,
    U32,
    I64,
    U64,
    U16,
    U8,
    /// A `char[16]`.
    TaskName,
    None,
}

impl Object {
    fn new(opening: &'static str, fields: &[Field], options: &Options) -> Self {
        let names: Vec<_> = fields.iter().map(Field::name).collect();
        let members =
            keys(opening, &names).into_iter().zip(fields).map(|(key, field)| Member::new(&key, field, options));
        Self { opening, members: members.collect() }
    }

    #[inline(always)]
    fn write(&self, event: &Event<'_>, fault: &mut Fault, line: &mut Line<'_>) {
        if self.members.is_empty() {
            line.out().extend_from_slice(self.opening.as_bytes());
        }
        let (payload, order) = (event.payload(), event.session().byte_order());
        for member in &self.members {
            line.piece(&member.key);
            if member.write_directly(payload, order, line).is_none() {
                member.write_value(event, fault, line.out());
            }
        }
        line.bytes(b"}");
    }
}

impl Member {
    fn new(key: &[u8], field: &Field, options: &Options) -> Self {
        let is_64_bits = matches!(field.shape(), Shape::Int(int) | Shape::Array(int) if int.size() == 8);
        let quoted = options.int64_as_strings && is_64_bits;
        let shortcut = match (field.location(), field.shape()) {
            (Location::Fixed, Shape::Int(int)) if !quoted => match (int.size(), int.is_signed()) {
                (4, true) => Shortcut::I32,
                (4, false) => Shortcut::U32,
                (8, true) => Shortcut::I64,
                (8, false) => Shortcut::U64,
                (2, false) => Shortcut::U16,
                (1, false) => Shortcut::U8,
                _ => Shortcut::None,
            },
            (Location::Fixed, Shape::Text) if field.size() == 16 => Shortcut::TaskName,
            _ => Shortcut::None,
        };
        Self { key: Piece::new(key), field: field.clone(), shortcut, quoted }
    }

    /// Appends the value by the member's shortcut. `None` says that nothing was appended.
    #[inline(always)]
    fn write_directly(&self, payload: &[u8], order: ByteOrder, line: &mut Line<'_>) -> Option<()> {
        let offset = self.field.offset();
        let bytes = |size: usize| payload.get(offset..offset.checked_add(size)?);
        let magnitude = match self.shortcut {
            Shortcut::I32 => sign(order.read::<i32>(bytes(4)?, 0)?.into(), line),
            Shortcut::U32 => order.read::<u32>(bytes(4)?, 0)?.into(),
            Shortcut::I64 => sign(order.read(bytes(8)?, 0)?, line),
            Shortcut::U64 => order.read(bytes(8)?, 0)?,
            Shortcut::U16 => order.read::<u16>(bytes(2)?, 0)?.into(),
            Shortcut::U8 => order.read::<u8>(bytes(1)?, 0)?.into(),
            Shortcut::TaskName => return line.plain_name(bytes(16)?.first_chunk()?).then_some(()),
            Shortcut::None => return None,
        };
        line.unsigned(magnitude);
        Some(())
    }

    #[inline(never)]
    fn write_value(&self, event: &Event<'_>, fault: &mut Fault, out: &mut Vec<u8>) {
        match event.value(&self.field) {
            Ok(value) => value::write(value, self.quoted, out),
            Err(error) => {
                out.extend_from_slice(b"null");
                fault.note(format_args!("{}: {error}", self.field.name()));
            }
        }
    }
}

/// Appends the sign of `value`, if it has one, and returns the rest.
#[inline(always)]
fn sign(value: i64, line: &mut Line<'_>) -> u64 {
    if value >= 0 {
        return value as u64;
    }
    line.bytes(b"-");
    value.unsigned_abs()
}
