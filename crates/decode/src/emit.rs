//! Appending numbers and strings to a byte buffer, for renderers that cannot afford `core::fmt` per event.

use alloc::{boxed::Box, vec::Vec};

const HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";

/// Constant text that is appended for every event.
#[derive(Clone, Debug, Default)]
pub struct Fragment {
    /// The text, padded: copying a fixed size and then trimming is several times as fast as a call to `memcpy`.
    inline: [u8; 32],
    len: usize,
    overflow: Box<[u8]>,
}

impl Fragment {
    /// The fragment `text`.
    pub fn new(text: &[u8]) -> Self {
        let mut inline = [0; 32];
        let (head, overflow) = text.split_at(text.len().min(inline.len()));
        inline[..head.len()].copy_from_slice(head);
        Self { inline, len: head.len(), overflow: overflow.into() }
    }

    /// Appends the text to `out`.
    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        append_prefix(&self.inline, self.len, out);
        if !self.overflow.is_empty() {
            out.extend_from_slice(&self.overflow);
        }
    }
}

#[inline]
fn append_prefix<const N: usize>(bytes: &[u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends `value` in decimal.
#[inline]
pub fn unsigned(value: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends `value` in decimal.
#[inline]
pub fn signed(value: i64, out: &mut Vec<u8>) {
    if value < 0 {
        out.push(b'-');
    }
    unsigned(value.unsigned_abs(), out);
}

/// Appends `value` in decimal, with `fill` before it up to `width`.
#[inline]
pub fn padded(value: u64, width: usize, fill: u8, out: &mut Vec<u8>) {
    let digits = value.checked_ilog10().unwrap_or(0) as usize + 1;
    out.resize(out.len() + width.saturating_sub(digits), fill);
    unsigned(value, out);
}

/// Appends `value` in lower-case hexadecimal, with zeros before it up to `width`, which is at most 16.
#[inline]
pub fn hex(value: u64, width: usize, out: &mut Vec<u8>) {
    let len = (value.checked_ilog2().unwrap_or(0) as usize / 4 + 1).max(width.min(16));
    let aligned = value << (64 - 4 * len);
    let digits: [u8; 16] = core::array::from_fn(|index| HEX_DIGITS[(aligned >> (60 - 4 * index)) as usize & 15]);
    append_prefix(&digits, len, out);
}

/// Appends two hexadecimal digits for each of `bytes`.
pub fn hex_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|&byte| [byte >> 4, byte & 15]).map(|digit| HEX_DIGITS[usize::from(digit)]));
}

/// Appends a traced string so that it can neither start a line nor drive a terminal: control characters and whatever
/// is not UTF-8 become `\n`, `\t`, `\r` or `\xNN`.
#[inline]
pub fn escaped(text: &[u8], out: &mut Vec<u8>) {
    if is_printable_ascii(text) { out.extend_from_slice(text) } else { escape_by_character(text, out) }
}

#[inline]
pub(crate) fn is_printable_ascii(text: &[u8]) -> bool {
    text.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

fn escape_by_character(text: &[u8], out: &mut Vec<u8>) {
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut encoded = [0; 4];
            let encoded = character.encode_utf8(&mut encoded).as_bytes();
            if character.is_control() { out.extend(encoded.escape_ascii()) } else { out.extend_from_slice(encoded) }
        }
        out.extend(chunk.invalid().escape_ascii());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::{format, string::String};
    use proptest::prelude::*;

    fn emitted(emit: impl Fn(&mut Vec<u8>)) -> String {
        let mut out = Vec::new();
        emit(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn only_controls_and_invalid_bytes_are_escaped() {
        let text = b"h\xc3\xa9 \"\\\n\x1b[2J\xc2\x9b\xff";
        assert_eq!(emitted(|out| escaped(text, out)), r#"hé "\\n\x1b[2J\xc2\x9b\xff"#);
    }

    proptest! {
        #[test]
        fn numbers_agree_with_core_fmt(bits: u64, shift in 0..64, width in 0..=16usize) {
            let (value, negative) = (bits >> shift, bits as i64 >> shift);
            prop_assert_eq!(emitted(|out| signed(negative, out)), format!("{negative}"));
            prop_assert_eq!(emitted(|out| padded(value, width, b' ', out)), format!("{value:width$}"));
            prop_assert_eq!(emitted(|out| hex(value, width, out)), format!("{value:0width$x}"));
        }

        #[test]
        fn a_fragment_is_its_text(text in ".{0,40}") {
            prop_assert_eq!(emitted(|out| Fragment::new(text.as_bytes()).append_to(out)), text);
        }
    }
}
