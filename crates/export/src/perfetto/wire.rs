//! Protobuf fields appended to a buffer, so that no message has to be built first.

use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

/// Appends an integer of any type. Perfetto's signed types are not zigzag-coded: pass the two's complement.
#[inline(always)]
pub(super) fn integer(number: u32, value: u64, out: &mut Vec<u8>) {
    key(number, WireType::Varint, out);
    varint(value, out);
}

/// Appends a string, with U+FFFD for what is not UTF-8.
#[inline]
pub(super) fn string(number: u32, text: &[u8], out: &mut Vec<u8>) {
    let mut append = |text: &[u8]| {
        key(number, WireType::LengthDelimited, out);
        varint(text.len() as u64, out);
        out.extend_from_slice(text);
    };
    if text.is_ascii() { append(text) } else { append(String::from_utf8_lossy(text).as_bytes()) }
}

/// Appends the message that `body` writes.
#[inline(always)]
pub(super) fn message<T>(number: u32, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    key(number, WireType::LengthDelimited, out);
    let length_at = out.len();
    out.push(0);
    let result = body(out);
    match out.len() - length_at - 1 {
        len @ 0..0x80 => out[length_at] = len as u8,
        len => widen_length(length_at, len, out),
    }
    result
}

/// Replaces the one byte that was left for a length.
fn widen_length(length_at: usize, len: usize, out: &mut Vec<u8>) {
    let (end, width) = (out.len(), encoded_len_varint(len as u64));
    out.resize(end + width - 1, 0);
    out.copy_within(length_at + 1..end, length_at + width);
    encode_varint(len as u64, &mut &mut out[length_at..]);
}

#[inline(always)]
fn key(number: u32, wire_type: WireType, out: &mut Vec<u8>) {
    if number < 16 { out.push((number << 3) as u8 | wire_type as u8) } else { encode_key(number, wire_type, out) }
}

#[inline(always)]
fn varint(value: u64, out: &mut Vec<u8>) {
    if value < 0x80 { out.push(value as u8) } else { encode_varint(value, out) }
}
