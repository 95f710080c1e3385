//! Matching a text against one of the ways in which a known event is printed.

use super::{Kind, Known, Span, Value, Values};
use crate::scan::{Cursor, start_of};
use crate::words::after_prefix;

/// The most that a task's name takes, with each of its 15 bytes escaped or listed.
const MAX_COMM: usize = 72;
/// How many places are tried as the end of one value.
const MAX_TRIES: usize = 16;

/// Fixed text with holes for fields, made from a template such as `irq={irq} name={name}`.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    start: &'static [u8],
    holes: Vec<Hole>,
    /// The fields that it shows, in the order of the kernel's format.
    pub(crate) fields: Vec<(&'static str, Kind)>,
}

#[derive(Clone, Debug)]
struct Hole {
    kind: Kind,
    /// Its place among the form's fields. `{}` has none, and stands for any short text.
    field: Option<usize>,
    /// The fixed text after it.
    then: &'static [u8],
}

impl Form {
    pub(crate) fn new(template: &'static str, known: &Known) -> Self {
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().as_bytes();
        let parts: Vec<_> = parts.filter_map(|part| part.split_once('}')).collect();
        let mut fields = known.fields.to_vec();
        fields.retain(|(field, _)| parts.iter().any(|(name, _)| name == field));
        let hole = |&(name, then): &(&str, &'static str)| {
            let field = fields.iter().position(|(field, _)| *field == name);
            Hole {
                kind: field.map_or(Kind::Comm, |field| fields[field].1),
                field,
                then: then.as_bytes(),
            }
        };
        Self {
            start,
            holes: parts.iter().map(hole).collect(),
            fields,
        }
    }

    /// Whether its last field takes in the lines after the first.
    pub(crate) fn has_message(&self) -> bool {
        self.holes
            .last()
            .is_some_and(|hole| hole.kind == Kind::Message)
    }

    /// Replaces `values` with the fields of `text`, and returns where the form ends in it.
    ///
    /// Vendors' kernels add fields at the end, so more can follow a number.
    #[inline]
    pub(crate) fn read(&self, text: &[u8], values: &mut Values) -> Option<usize> {
        let rest = after_prefix(text, self.start)?;
        values.clear();
        values.list.resize(self.fields.len(), Value::Number(0));
        read_holes(&self.holes, text, Cursor(rest), values)
    }
}

fn read_holes(
    holes: &[Hole],
    text: &[u8],
    mut cursor: Cursor<'_>,
    values: &mut Values,
) -> Option<usize> {
    for (index, hole) in holes.iter().enumerate() {
        if hole.kind.is_free() {
            return read_free(hole, &holes[index + 1..], text, cursor.0, values);
        }
        let value = hole.kind.take(&mut cursor, text.len(), values)?;
        values.list[hole.field?] = value;
        cursor.0 = after_prefix(cursor.0, hole.then)?;
    }
    cursor.is_at_word_end().then(|| text.len() - cursor.0.len())
}

/// Reads text that can hold anything: it ends at the first place from which all the rest matches.
#[inline]
fn read_free(
    hole: &Hole,
    later: &[Hole],
    text: &[u8],
    rest: &[u8],
    values: &mut Values,
) -> Option<usize> {
    let (len, end) = if later.is_empty() {
        let rest = if hole.then.is_empty() {
            rest
        } else {
            rest.trim_ascii_end()
        };
        (rest.strip_suffix(hole.then)?.len(), text.len())
    } else {
        let reach = if hole.kind == Kind::Comm {
            MAX_COMM
        } else {
            rest.len()
        };
        memchr::memchr_iter(*hole.then.first()?, start_of(rest, reach))
            .filter_map(|len| Some((len, rest[len..].strip_prefix(hole.then)?)))
            .take(MAX_TRIES)
            .find_map(|(len, after)| Some((len, read_holes(later, text, Cursor(after), values)?)))?
    };
    if let Some(field) = hole.field {
        let start = text.len() - rest.len();
        values.list[field] = hole
            .kind
            .free_value(text, Span::new(start, start + len), values);
    }
    Some(end)
}
