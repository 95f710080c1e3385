//! The fields of a format as an object, and how each of them is read.

use super::{FirstError, keys::keys, options::Options, value};
use tracefs_format::{Field, IntType, Location, Shape};
use tracemill_decode::emit::{self, Line, Scratch, Template, Values};
use tracemill_decode::{ByteOrder, Event, FieldError, IntegerField, Value};
use tracemill_print_fmt::Meaning;

/// The bytes that a JSON string escapes, though they are printable.
const SPECIAL: &[u8; 2] = b"\"\\";

#[derive(Clone, Debug)]
pub(super) struct Object(Template<Shortcut, Member>);

/// The types that most fields have, which are written without going through a `Value`.
#[derive(Clone, Copy, Debug, Default)]
enum Shortcut {
    #[default]
    None,
    /// With whether it is signed.
    Integer(bool),
    QuotedInteger(bool),
    Pointer,
    /// A fixed array of `u64`, such as the arguments of a system call.
    Words {
        offset: u16,
        size: u16,
    },
    /// A `char[16]` at this offset.
    TaskName(u16),
    /// A `__data_loc` string.
    String,
}

#[derive(Clone, Debug)]
struct Member {
    field: Field,
    meaning: Meaning,
    quoted: bool,
}

impl Object {
    /// `opening` is the object's key and its opening brace.
    pub(super) fn new(
        opening: &str,
        fields: &[Field],
        meanings: &[Meaning],
        options: &Options,
    ) -> Self {
        let mut template = Template::default();
        if fields.is_empty() {
            template.push_literal(opening.as_bytes());
        }
        let names: Vec<_> = fields.iter().map(Field::name).collect();
        for (index, (key, field)) in keys(opening, &names).iter().zip(fields).enumerate() {
            let is_64_bits =
                matches!(field.shape(), Shape::Int(int) | Shape::Array(int) if int.size() == 8);
            let member = Member {
                field: field.clone(),
                meaning: meanings.get(index).copied().unwrap_or(Meaning::Plain),
                quoted: options.int64_as_strings && is_64_bits,
            };
            template.push(key, member.shortcut(), member);
        }
        Self(template)
    }

    /// `text` is a buffer for one value.
    pub(super) fn write(
        &self,
        event: &Event<'_>,
        first_error: &mut FirstError,
        text: &mut Vec<u8>,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        if scratch
            .append(out, |line| self.write_to_line(event, text, line))
            .is_some()
        {
            return;
        }
        self.0.write_slowly(out, |member, out| {
            if let Err(error) = member.write(event, out) {
                out.extend_from_slice(b"null");
                first_error.note(format_args!("{}: {error}", member.field.name()));
            }
        });
        out.push(b'}');
    }

    /// `None` if a field cannot be read, or does not fit.
    #[inline(always)]
    pub(super) fn write_to_line(
        &self,
        event: &Event<'_>,
        text: &mut Vec<u8>,
        line: &mut Line<'_>,
    ) -> Option<()> {
        let order = event.session().byte_order();
        self.0.write(
            event.payload(),
            order,
            &mut EventValues { event, text },
            line,
        )?;
        line.bytes(b"}")
    }
}

impl Member {
    /// The shortcut for the field, and the integer that it starts from.
    fn shortcut(&self) -> Option<(IntegerField, Shortcut)> {
        if self.meaning == Meaning::Bytes {
            return None;
        }
        let field = &self.field;
        let offset = field.offset().try_into().ok()?;
        let size = field.size().try_into().ok()?;
        let first_bytes = |len| Some(IntegerField::new(field.offset(), IntType::new(len, false)?));
        Some(
            match (field.location(), field.shape(), IntegerField::of(field)) {
                (_, Shape::Pointer, Some(pointer)) => (pointer, Shortcut::Pointer),
                (.., Some(integer)) if self.quoted => {
                    (integer, Shortcut::QuotedInteger(integer.int().is_signed()))
                }
                _ if self.quoted => return None,
                (.., Some(integer)) => (integer, Shortcut::Integer(integer.int().is_signed())),
                (Location::Fixed, Shape::Array(int), _)
                    if (int.size(), int.is_signed()) == (8, false) =>
                {
                    (first_bytes(8)?, Shortcut::Words { offset, size })
                }
                (Location::Fixed, Shape::Text, _) if size == 16 => {
                    (first_bytes(8)?, Shortcut::TaskName(offset))
                }
                (Location::DataLoc, Shape::Text, _) if size == 4 => {
                    (first_bytes(4)?, Shortcut::String)
                }
                _ => return None,
            },
        )
    }

    #[inline(never)]
    fn write(&self, event: &Event<'_>, out: &mut Vec<u8>) -> Result<(), FieldError> {
        match self.meaning.read(event, &self.field)? {
            Value::Bytes(bytes) if self.meaning == Meaning::Bytes => value::hex_bytes(bytes, out),
            value => value::write(value, self.quoted, out),
        }
        Ok(())
    }
}

/// The values of an object for one event.
struct EventValues<'a> {
    event: &'a Event<'a>,
    text: &'a mut Vec<u8>,
}

impl Values<Shortcut, Member> for EventValues<'_> {
    #[inline(always)]
    fn text_of(&mut self, member: &Member) -> Option<&[u8]> {
        // A field needs no more of the event than this, so the rest can stay in registers.
        let event = Event::new(self.event.desc(), self.event.buffer(), self.event.payload());
        self.text.clear();
        member.write(&event, self.text).ok()?;
        Some(self.text)
    }

    #[inline(always)]
    fn write_quickly(
        &self,
        value: &Shortcut,
        bits: u64,
        payload: &[u8],
        order: ByteOrder,
        line: &mut Line<'_>,
    ) -> Option<()> {
        let (text, len) = match *value {
            Shortcut::None => return Some(()),
            Shortcut::Integer(is_signed) => return line.integer(bits, is_signed),
            Shortcut::QuotedInteger(is_signed) => {
                line.bytes(b"\"")?;
                line.integer(bits, is_signed)?;
                return line.bytes(b"\"");
            }
            Shortcut::Pointer => {
                line.bytes(b"\"0x")?;
                line.hex(bits, 1)?;
                return line.bytes(b"\"");
            }
            Shortcut::Words { offset, size } => {
                return write_words(
                    payload.get(offset.into()..)?.get(..size.into())?,
                    order,
                    line,
                );
            }
            Shortcut::TaskName(offset) => {
                let name = payload.get(offset.into()..)?.first_chunk::<16>()?;
                emit::short_string(name, 0, SPECIAL)?
            }
            Shortcut::String => {
                let start = usize::from(bits as u16);
                let size = usize::from((bits >> 16) as u16);
                let is_whole =
                    |&(_, len): &(_, usize)| len + 1 == size && start + size <= payload.len();
                emit::short_string(payload, start, SPECIAL).filter(is_whole)?
            }
        };
        line.bytes(b"\"")?;
        line.start_of(&text, len)?;
        line.bytes(b"\"")
    }
}

/// Appends an array of `u64`, unless it is empty.
#[inline(always)]
fn write_words(bytes: &[u8], order: ByteOrder, line: &mut Line<'_>) -> Option<()> {
    let words = bytes.as_chunks::<8>().0;
    let mut separator = *words.first().map(|_| b"[")?;
    for word in words {
        line.bytes(&std::mem::replace(&mut separator, *b","))?;
        line.unsigned(order.read(word, 0)?)?;
    }
    line.bytes(b"]")
}
