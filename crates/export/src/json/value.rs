//! Values as JSON.

use tracemill_decode::{Value, emit};

#[inline]
pub(super) fn write(value: &Value<'_>, out: &mut Vec<u8>) {
    match *value {
        Value::Int(value) => emit::signed(value, out),
        Value::Uint(value) => emit::unsigned(value, out),
        Value::Pointer(address) => pointer(address, out),
        Value::Str(text) => string(text.as_bytes(), out),
        Value::Bytes(bytes) => array(bytes.iter().map(|&byte| Value::Uint(byte.into())), out),
        Value::Array(elements) => array(elements.iter(), out),
        _ => out.extend_from_slice(b"null"),
    }
}

#[inline(never)]
fn array<'a>(elements: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, element) in elements.enumerate() {
        if index != 0 {
            out.push(b',');
        }
        write(&element, out);
    }
    out.push(b']');
}

#[inline]
pub(super) fn pointer(address: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\"0x");
    emit::hex(address, 1, out);
    out.push(b'"');
}

/// Appends a string. What is not UTF-8 becomes U+FFFD, and every control character is escaped, also those that JSON
/// would allow, because the output can end up on a terminal.
#[inline]
pub(super) fn string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    if text.iter().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')) {
        out.extend_from_slice(text);
    } else {
        escape(text, out);
    }
    out.push(b'"');
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    for chunk in text.utf8_chunks() {
        let replacement = (!chunk.invalid().is_empty()).then_some(char::REPLACEMENT_CHARACTER);
        for character in chunk.valid().chars().chain(replacement) {
            match character {
                '"' | '\\' => out.extend([b'\\', character as u8]),
                '\n' => out.extend_from_slice(b"\\n"),
                '\t' => out.extend_from_slice(b"\\t"),
                _ if character.is_control() => {
                    out.extend_from_slice(b"\\u");
                    emit::hex(character.into(), 4, out);
                }
                _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn any_bytes_become_a_json_string(text in prop_oneof![any::<Vec<u8>>(), "[\0-\u{a0}]*".prop_map(String::into_bytes)]) {
            let mut out = Vec::new();
            string(&text, &mut out);
            prop_assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), String::from_utf8_lossy(&text));
            prop_assert!(!String::from_utf8(out).unwrap().contains(char::is_control));
        }
    }
}
