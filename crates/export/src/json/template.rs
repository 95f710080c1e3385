//! The text that all events of one descriptor share, and how each of their fields is read.

use super::{Fault, keys::keys, options::Options, sample, value};
use tracefs_format::{Field, Format, Location, Shape};
use tracemill_decode::emit::{self, Fragment};
use tracemill_decode::{Event, EventDesc};
use tracemill_session::until_nul;

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub(super) body: Body,
    pub(super) shows_sample: bool,
    name: Fragment,
    fields: Object,
    common: Option<Object>,
}

/// What explains an event's payload.
#[derive(Clone, Copy, Debug)]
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
            name: Fragment::new(&name),
            fields: Object::new(",\"fields\":{", desc.format().map_or(&[], Format::fields), options),
            common: desc.format().map(|format| Object::new(",\"common\":{", format.common_fields(), options)),
        }
    }

    /// Appends the keys `event` and `fields`.
    #[inline(always)]
    pub(super) fn write(&self, event: &Event<'_>, fault: &mut Fault, out: &mut Vec<u8>) {
        self.name.append_to(out);
        self.fields.write(event, fault, out);
    }

    /// Appends the key `common`.
    #[inline(never)]
    pub(super) fn write_common(&self, event: &Event<'_>, fault: &mut Fault, out: &mut Vec<u8>) {
        if let Some(common) = &self.common {
            common.write(event, fault, out);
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
    key: Fragment,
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
    Text,
    None,
}

impl Object {
    fn new(opening: &'static str, fields: &[Field], options: &Options) -> Self {
        let names: Vec<_> = fields.iter().map(Field::name).collect();
        let members =
            keys(opening, &names).into_iter().zip(fields).map(|(key, field)| Member::new(key, field, options));
        Self { opening, members: members.collect() }
    }

    #[inline(always)]
    fn write(&self, event: &Event<'_>, fault: &mut Fault, out: &mut Vec<u8>) {
        if self.members.is_empty() {
            out.extend_from_slice(self.opening.as_bytes());
        }
        let (payload, order) = (event.payload(), event.session().byte_order());
        for member in &self.members {
            member.key.append_to(out);
            let (offset, size) = (member.field.offset(), member.field.size());
            let written = match member.shortcut {
                Shortcut::I32 => order.read::<i32>(payload, offset).map(|value| emit::signed(value.into(), out)),
                Shortcut::U32 => order.read::<u32>(payload, offset).map(|value| emit::unsigned(value.into(), out)),
                Shortcut::I64 => order.read(payload, offset).map(|value| emit::signed(value, out)),
                Shortcut::U64 => order.read(payload, offset).map(|value| emit::unsigned(value, out)),
                Shortcut::Text => {
                    payload.get(offset..offset.saturating_add(size)).map(|text| value::string(until_nul(text), out))
                }
                Shortcut::None => None,
            };
            if written.is_none() {
                member.write_value(event, fault, out);
            }
        }
        out.push(b'}');
    }
}

impl Member {
    fn new(key: Fragment, field: &Field, options: &Options) -> Self {
        let is_64_bits = matches!(field.shape(), Shape::Int(int) | Shape::Array(int) if int.size() == 8);
        let quoted = options.int64_as_strings && is_64_bits;
        let shortcut = match (field.location(), field.shape()) {
            (Location::Fixed, Shape::Int(int)) if !quoted => match (int.size(), int.is_signed()) {
                (4, true) => Shortcut::I32,
                (4, false) => Shortcut::U32,
                (8, true) => Shortcut::I64,
                (8, false) => Shortcut::U64,
                _ => Shortcut::None,
            },
            (Location::Fixed, Shape::Text) => Shortcut::Text,
            _ => Shortcut::None,
        };
        Self { key, field: field.clone(), shortcut, quoted }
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
