//! The text that all events of one descriptor share.

use super::object::Object;
use super::{FirstError, names::NameKeys, options::Options, sample::SampleKeys, value};
use tracefs_format::Format;
use tracemill_decode::emit::{Fragment, Line, Scratch};
use tracemill_decode::{Event, EventDesc};
use tracemill_print_fmt::FormatMeaning;

#[derive(Clone, Debug)]
pub(super) struct Template {
    pub(super) body: Body,
    /// Where the four bytes of `common_pid` are, if no sample tells the task.
    pub(super) tid_offset: Option<u32>,
    pub(super) sample: SampleKeys,
    pub(super) names: NameKeys,
    name: Fragment<64>,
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
    #[cold]
    pub(super) fn new(desc: &EventDesc, meaning: &FormatMeaning, options: &Options) -> Self {
        let mut name = Vec::from("\"event\":");
        value::string(desc.name().as_bytes(), &mut name);
        let body = match desc.format() {
            None if desc.format_id().is_some() => Body::Raw,
            _ if desc.is_event_header() => Body::EventHeader,
            _ => Body::Fields,
        };
        let tid = desc
            .format()
            .and_then(Format::common_pid)
            .filter(|tid| tid.size() == 4 && desc.attr().is_none());
        Self {
            body,
            tid_offset: tid.and_then(|tid| tid.offset().try_into().ok()),
            sample: SampleKeys::of(desc, options),
            names: NameKeys::of(desc, meaning, options),
            name: Fragment::new(&name),
            fields: Object::new(
                ",\"fields\":{",
                desc.format().map_or(&[], Format::fields),
                meaning.fields(),
                options,
            ),
            common: desc
                .format()
                .map(|format| Object::new(",\"common\":{", format.common_fields(), &[], options)),
        }
    }

    /// Appends the keys `event` and `fields`.
    pub(super) fn write(
        &self,
        event: &Event<'_>,
        first_error: &mut FirstError,
        text: &mut Vec<u8>,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        self.name.append_to(out);
        self.fields.write(event, first_error, text, scratch, out);
    }

    /// Does the same, if all fields can be read and fit.
    #[inline(always)]
    pub(super) fn write_quickly(
        &self,
        event: &Event<'_>,
        text: &mut Vec<u8>,
        line: &mut Line<'_>,
    ) -> Option<()> {
        line.fragment(&self.name)?;
        self.fields.write_to_line(event, text, line)
    }

    /// Appends the key `common`.
    pub(super) fn write_common(
        &self,
        event: &Event<'_>,
        first_error: &mut FirstError,
        text: &mut Vec<u8>,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        if let Some(common) = &self.common {
            common.write(event, first_error, text, scratch, out);
        }
    }
}
