//! Appending numbers and traced strings to a byte buffer, for renderers that cannot afford
//! `core::fmt` for each event.
//!
//! ```
//! use tracemill_decode::emit;
//!
//! let mut line = Vec::new();
//! emit::escaped(b"evil\x1b[2J", &mut line);
//! line.push(b'-');
//! emit::padded(42, 5, b'0', &mut line);
//! assert_eq!(line, br"evil\x1b[2J-00042");
//! ```
//!
//! Several functions treat a `u64` as eight bytes side by side, and work on all of them in one
//! step.

mod line;
mod template;

pub use line::{Line, Scratch};
pub use template::{Template, Values};

use alloc::{boxed::Box, vec::Vec};

/// Constant text that is appended for every event, and quickly if it has at most `N` bytes. `N`
/// is below 255.
#[derive(Clone, Debug)]
pub struct Fragment<const N: usize = 32> {
    /// The text, padded: copying a fixed size and then trimming is several times as fast as a call
    /// to `memcpy`.
    padded: [u8; N],
    /// 255 stands for all greater lengths.
    len: u8,
    /// The text, if it is too long for that.
    long: Box<[u8]>,
}

impl<const N: usize> Fragment<N> {
    /// The fragment `text`.
    pub fn new(text: &[u8]) -> Self {
        let mut padded = [0; N];
        let mut long = Box::default();
        match padded.get_mut(..text.len()) {
            Some(start) => start.copy_from_slice(text),
            None => long = text.into(),
        }
        Self {
            padded,
            len: text.len().try_into().unwrap_or(u8::MAX),
            long,
        }
    }

    /// The text with its padding, and its length without, unless it is too long.
    #[inline(always)]
    pub fn padded(&self) -> Option<(&[u8; N], usize)> {
        const { assert!(N < 255) };
        let len = usize::from(self.len);
        (len <= N).then_some((&self.padded, len))
    }

    /// Appends the text to `out`.
    #[inline]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        match self.padded() {
            Some((padded, len)) => append_prefix(padded, len, out),
            None => out.extend_from_slice(&self.long),
        }
    }
}

impl<const N: usize> Default for Fragment<N> {
    fn default() -> Self {
        Self::new(b"")
    }
}

#[inline]
fn append_prefix<const N: usize>(bytes: &[u8; N], len: usize, out: &mut Vec<u8>) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// One more than the greatest number of eight digits.
const EIGHT_DIGITS: u64 = 100_000_000;

/// `byte` in each byte of a word.
#[inline(always)]
const fn each_byte(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// The four digits of each number below 10,000.
static DIGITS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut number = 0;
    while number < table.len() {
        let digits = [
            (number / 1000) as u8,
            (number / 100 % 10) as u8,
            (number / 10 % 10) as u8,
            (number % 10) as u8,
        ];
        table[number] = (u32::from_ne_bytes(digits) | each_byte(b'0') as u32).to_ne_bytes();
        number += 1;
    }
    table
};

/// The four digits of `value`, with zeros before them, if it is below 10,000.
#[inline(always)]
pub fn four_digits(value: u32) -> Option<[u8; 4]> {
    DIGITS.get(value as usize).copied()
}

/// The last eight digits of `value`, with zeros before them.
#[inline(always)]
pub fn eight_digits(value: u64) -> [u8; 8] {
    let value = (value % EIGHT_DIGITS) as u32;
    let high = u32::from_le_bytes(DIGITS[(value / 10_000) as usize]);
    let low = u32::from_le_bytes(DIGITS[(value % 10_000) as usize]);
    (u64::from(high) | u64::from(low) << 32).to_le_bytes()
}

/// The digits of each number below 10,000 without zeros before them, and how many they are.
static LEADING_DIGITS: [([u8; 4], u8); 10_000] = {
    let mut table = [([0; 4], 0); 10_000];
    let mut number = 0;
    while number < table.len() {
        let len = (number | 1).ilog10() + 1;
        let digits = u32::from_be_bytes(DIGITS[number]) << (8 * (4 - len));
        table[number] = (digits.to_be_bytes(), len as u8);
        number += 1;
    }
    table
};

#[inline(always)]
fn append_short_decimal(value: u64, out: &mut Vec<u8>) {
    let high = value / 10_000;
    let low = (value % 10_000) as usize;
    let (digits, len) = &LEADING_DIGITS[if high == 0 { low } else { high as usize }];
    append_prefix(digits, (*len).into(), out);
    if high != 0 {
        out.extend_from_slice(&DIGITS[low]);
    }
}

#[inline(never)]
fn long_decimal(value: u64, out: &mut Vec<u8>) {
    unsigned(value / EIGHT_DIGITS, out);
    out.extend_from_slice(&eight_digits(value));
}

/// Appends `value` in decimal.
#[inline]
pub fn unsigned(value: u64, out: &mut Vec<u8>) {
    if value < EIGHT_DIGITS {
        append_short_decimal(value, out)
    } else {
        long_decimal(value, out)
    }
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

/// Appends `value` in lower-case hexadecimal, with zeros before it up to `width`, which is at most
/// 16.
#[inline]
pub fn hex(value: u64, width: usize, out: &mut Vec<u8>) {
    let mut digits = [0; 16];
    let len = hex_digits(value, width, &mut digits);
    append_prefix(&digits, len, out);
}

/// Puts what [`hex`] appends at the start of `digits`, and returns its length.
#[inline(always)]
fn hex_digits(value: u64, width: usize, digits: &mut [u8; 16]) -> usize {
    let len = ((value | 1).ilog2() as usize / 4 + 1).max(width.min(16));
    let aligned = value << (64 - 4 * len);
    for (pair, byte) in digits
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(aligned.to_be_bytes())
    {
        *pair = HEX_DIGITS[usize::from(byte)];
    }
    len
}

/// The two hexadecimal digits of each byte.
static HEX_DIGITS: [[u8; 2]; 256] = {
    let digits = b"0123456789abcdef";
    let mut table = [[0; 2]; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = [digits[byte / 16], digits[byte % 16]];
        byte += 1;
    }
    table
};

/// Appends two hexadecimal digits for each of `bytes`.
pub fn hex_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|&byte| HEX_DIGITS[usize::from(byte)]));
}

/// Appends a traced string so that it can neither start a line nor drive a terminal:
/// [unsafe](is_unsafe) characters and whatever is not UTF-8 become `\n`, `\t`, `\r` or `\xNN`.
#[inline]
pub fn escaped(text: &[u8], out: &mut Vec<u8>) {
    if !plain(text, &[], out) {
        escape_by_character(text, out);
    }
}

/// Whether `character` must not reach a terminal as it is: a control character, a separator of
/// lines or paragraphs, or one that changes the direction of the text around it (Unicode's
/// `Bidi_Control`).
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Appends `text` and returns true if it is printable ASCII without any of `special`; else changes
/// nothing.
#[inline]
pub fn plain<const N: usize>(text: &[u8], special: &[u8; N], out: &mut Vec<u8>) -> bool {
    // A short string is checked and copied as its start and its end, which overlap. That needs no
    // loop or `memcpy`.
    if let (Some(head), Some(tail)) = (text.first_chunk::<8>(), text.last_chunk::<8>()) {
        let is_plain = |word: &[u8; 8]| is_plain_word(u64::from_ne_bytes(*word), special);
        if text.len() <= 16 {
            if !is_plain(head) || !is_plain(tail) {
                return false;
            }
            append_overlapping(head, tail, text.len(), out);
        } else {
            if !text.as_chunks().0.iter().all(is_plain) || !is_plain(tail) {
                return false;
            }
            out.extend_from_slice(text);
        }
    } else if let (Some(head), Some(tail)) = (text.first_chunk::<4>(), text.last_chunk::<4>()) {
        let word =
            u64::from(u32::from_ne_bytes(*head)) << 32 | u64::from(u32::from_ne_bytes(*tail));
        if !is_plain_word(word, special) {
            return false;
        }
        append_overlapping(head, tail, text.len(), out);
    } else {
        // Up to three bytes, filled up with a letter.
        let mut word = each_byte(b'a');
        for &byte in text.iter().rev() {
            word = word << 8 | u64::from(byte);
        }
        if !is_plain_word(word, special) {
            return false;
        }
        append_prefix(&word.to_le_bytes(), text.len(), out);
    }
    true
}

/// The string at `start` in `record` and its length, if it has under 16 bytes before its NUL or the
/// end of the record, and those are printable ASCII without any of `special`.
///
/// Most traced strings are such, and this finds their end without a loop.
#[inline(always)]
pub fn short_string<const N: usize>(
    record: &[u8],
    start: usize,
    special: &[u8; N],
) -> Option<([u8; 16], usize)> {
    let rest = record.get(start..)?;
    let bytes = match rest.first_chunk() {
        Some(&bytes) => u128::from_le_bytes(bytes),
        None => {
            u128::from_le_bytes(*record.last_chunk()?).checked_shr(8 * (16 - rest.len() as u32))?
        }
    };
    let [low, high] = [bytes as u64, (bytes >> 64) as u64].map(|word| odd_bytes(word, special));
    let len = (u128::from(high) << 64 | u128::from(low)).trailing_zeros() as usize / 8;
    let bytes = bytes.to_le_bytes();
    (bytes.get(len) == Some(&0)).then_some((bytes, len))
}

/// Whether all eight bytes of `word` are printable ASCII, and none of `special`.
#[inline(always)]
fn is_plain_word<const N: usize>(word: u64, special: &[u8; N]) -> bool {
    odd_bytes(word, special) == 0
}

/// A word whose lowest set bit is the top bit of the lowest byte that is not printable ASCII, or
/// is one of `special`.
#[inline(always)]
fn odd_bytes<const N: usize>(word: u64, special: &[u8; N]) -> u64 {
    // Each test sets the top bit of a byte that fails it. Only such a byte carries into the next.
    let below = |word: u64, limit| word.wrapping_sub(each_byte(limit));
    let above_tilde = word.wrapping_add(each_byte(1)) | word;
    let mut failed = below(word, b' ') | above_tilde;
    for &byte in special {
        failed |= below(word ^ each_byte(byte), 1);
    }
    failed & each_byte(0x80)
}

#[inline]
fn append_overlapping<const N: usize>(
    head: &[u8; N],
    tail: &[u8; N],
    len: usize,
    out: &mut Vec<u8>,
) {
    append_prefix(head, len - N, out);
    out.extend_from_slice(tail);
}

#[inline]
pub(crate) fn is_printable_ascii(text: &[u8]) -> bool {
    text.iter().all(|byte| matches!(byte, b' '..=b'~'))
}

fn escape_by_character(text: &[u8], out: &mut Vec<u8>) {
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let mut encoded = [0; 4];
            let encoded = character.encode_utf8(&mut encoded).as_bytes();
            if is_unsafe(character) {
                out.extend(encoded.escape_ascii())
            } else {
                out.extend_from_slice(encoded)
            }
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
        assert_eq!(
            emitted(|out| escaped(text, out)),
            r#"hé "\\n\x1b[2J\xc2\x9b\xff"#
        );
    }

    #[test]
    fn text_cannot_change_direction() {
        let text = "a\u{202e}b\u{2028}\u{5d0}";
        assert_eq!(
            emitted(|out| escaped(text.as_bytes(), out)),
            "a\\xe2\\x80\\xaeb\\xe2\\x80\\xa8\u{5d0}"
        );
    }

    #[test]
    fn every_group_of_four_digits_is_right() {
        for value in (0..10_000).map(|group| group * 10_001) {
            assert_eq!(
                emitted(|out| padded(value, 6, b'0', out)),
                format!("{value:06}")
            );
        }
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
        fn plain_text_is_told_by_every_byte(text in "[ -~]{0,24}", odd in prop::option::of(any::<(prop::sample::Index, u8)>())) {
            let mut text = text.into_bytes();
            if let Some((index, byte)) = odd {
                text.insert(index.index(text.len() + 1), byte);
            }
            let (expected, mut out) = (is_printable_ascii(&text) && !text.contains(&b'"'), Vec::new());
            prop_assert_eq!(plain(&text, b"\"", &mut out), expected);
            prop_assert_eq!(out, if expected { text } else { Vec::new() });
        }

        #[test]
        fn a_short_string_is_plain_and_whole(
            record in prop::collection::vec(
                prop_oneof![16 => b' '..=b'~', 2 => Just(0), 1 => any::<u8>()],
                16..40,
            ),
            start in any::<prop::sample::Index>(),
        ) {
            let start = start.index(record.len());
            let text = tracemill_session::until_nul(&record[start..]);
            let is_short = text.len() < 16 && is_printable_ascii(text) && !text.contains(&b'"');
            let found = short_string(&record, start, b"\"");
            let found = found.as_ref().map(|(bytes, len)| &bytes[..*len]);
            prop_assert_eq!(found, is_short.then_some(text));
        }

        #[test]
        fn bytes_are_two_digits_each(bytes: Vec<u8>) {
            let expected: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            prop_assert_eq!(emitted(|out| hex_bytes(&bytes, out)), expected);
        }

        #[test]
        fn a_fragment_is_its_text(text in ".{0,40}") {
            prop_assert_eq!(emitted(|out| Fragment::<32>::new(text.as_bytes()).append_to(out)), text);
        }
    }
}
