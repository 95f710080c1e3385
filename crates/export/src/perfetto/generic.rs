//! Any event as a `GenericFtraceEvent`: a name, and fields that are integers or strings.

use super::wire;
use tracemill_decode::emit::{self, Fragment};
use tracemill_decode::{Event, Value};

const GENERIC: u32 = 327;
const EVENT_NAME: u32 = 1;
const FIELD: u32 = 2;

const FIELD_NAME: u32 = 1;
const STR_VALUE: u32 = 3;
const INT_VALUE: u32 = 4;
const UINT_VALUE: u32 = 5;

/// The encoded names of one type of event.
#[derive(Debug)]
pub(super) struct Generic {
    name: Fragment,
    field_names: Vec<Fragment>,
}

impl Generic {
    pub(super) fn new(event: &Event<'_>) -> Self {
        // Perfetto's own recordings name tracepoints without their system.
        let name = if event.desc().format().is_some() { event.name().event() } else { event.desc().name() };
        let field_names = event.fields().map(|(name, _)| encoded(FIELD_NAME, name)).collect();
        Self { name: encoded(EVENT_NAME, name), field_names }
    }

    #[inline]
    pub(super) fn write(&self, event: &Event<'_>, out: &mut Vec<u8>) {
        wire::message(GENERIC, out, |out| {
            self.name.append_to(out);
            for (name, (_, value)) in self.field_names.iter().zip(event.fields()) {
                let Ok(value) = value else { continue };
                wire::message(FIELD, out, |out| {
                    name.append_to(out);
                    write_value(&value, out);
                });
            }
            if event.desc().format().is_none() {
                write_without_format(event, out);
            }
        });
    }
}

fn encoded(number: u32, name: &str) -> Fragment {
    let mut bytes = Vec::new();
    wire::string(number, name.as_bytes(), &mut bytes);
    Fragment::new(&bytes)
}

/// Appends the payload of a tracepoint whose format is missing, or what a sample of a counter tells.
fn write_without_format(event: &Event<'_>, out: &mut Vec<u8>) {
    if event.desc().format_id().is_some() {
        write_field(b"raw", &Value::Bytes(event.payload()), out);
    } else if let Some(sample) = event.perf_sample() {
        for (name, value) in [("ip", sample.ip()), ("period", sample.period())] {
            value.into_iter().for_each(|value| write_field(name.as_bytes(), &Value::Uint(value), out));
        }
    }
}

fn write_field(name: &[u8], value: &Value<'_>, out: &mut Vec<u8>) {
    wire::message(FIELD, out, |out| {
        wire::string(FIELD_NAME, name, out);
        write_value(value, out);
    });
}

#[inline(always)]
fn write_value(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Int(value) => wire::integer(INT_VALUE, value as u64, out),
        Value::Uint(value) | Value::Pointer(value) => wire::integer(UINT_VALUE, value, out),
        Value::Str(text) => wire::string(STR_VALUE, text.as_bytes(), out),
        _ => wire::message(STR_VALUE, out, |out| write_as_text(value, out)),
    }
}

fn write_as_text(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Int(value) => emit::signed(value, out),
        Value::Uint(value) | Value::Pointer(value) => emit::unsigned(value, out),
        Value::Str(text) => emit::escaped(text.as_bytes(), out),
        Value::Bytes(bytes) => emit::hex_bytes(bytes, out),
        Value::Array(elements) => {
            out.push(b'[');
            for (index, element) in elements.iter().enumerate() {
                if index != 0 {
                    out.push(b',');
                }
                write_as_text(&element, out);
            }
            out.push(b']');
        }
        _ => {}
    }
}
