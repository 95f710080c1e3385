//! Fields as `name=value`.

use tracemill_decode::{Event, Value, emit};

/// Appends each field with a space before it, or the payload in hexadecimal if there is no format.
pub(super) fn fields(event: &Event<'_>, out: &mut Vec<u8>) {
    for (name, value) in event.fields() {
        out.push(b' ');
        emit::escaped(name.as_bytes(), out);
        out.push(b'=');
        match value {
            Ok(value) => write(&value, out),
            Err(_) => out.extend_from_slice(b"<?>"),
        }
    }
    if event.desc().format().is_none() && !event.payload().is_empty() {
        out.extend_from_slice(b" raw=");
        emit::hex_bytes(event.payload(), out);
    }
}

fn write(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Int(value) => emit::signed(value, out),
        Value::Uint(value) => emit::unsigned(value, out),
        Value::Pointer(address) => {
            out.extend_from_slice(b"0x");
            emit::hex(address, 1, out);
        }
        Value::Str(text) => emit::escaped(text.as_bytes(), out),
        Value::Bytes(bytes) => emit::hex_bytes(bytes, out),
        Value::Array(elements) => {
            out.push(b'{');
            for (index, element) in elements.iter().enumerate() {
                if index != 0 {
                    out.push(b',');
                }
                write(&element, out);
            }
            out.push(b'}');
        }
        _ => out.extend_from_slice(b"<?>"),
    }
}
