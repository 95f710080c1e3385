//! Splitting a text into `name=value` pairs, or into the arguments of a system call.

use super::Span;
use crate::scan::{Cursor, is_identifier};
use crate::words::len_before;

/// The most pairs of one event.
const MAX_PAIRS: usize = 128;
const MAX_KEY: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pair {
    pub(crate) key: Span,
    pub(crate) value: Span,
    /// The value of a system call's argument, whose base only the whole line tells.
    pub(crate) number: Option<u64>,
}

/// The pairs of one text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    pub(crate) list: Vec<Pair>,
    /// Whether the text has more than these.
    pub(crate) has_other_text: bool,
}

impl Pairs {
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.has_other_text = false;
    }

    /// Finds the pairs from `start` on. A value runs up to the next name, so it can hold spaces.
    pub(crate) fn split(&mut self, text: &[u8], start: usize) {
        self.clear();
        // Up to here the text belongs to the last pair.
        let mut taken = start;
        let mut is_open = false;
        let mut closing = None;
        let mut searched = start;
        loop {
            let equals = searched + len_before(&text[searched..], b'=');
            if equals == text.len() {
                break;
            }
            searched = equals + 1;
            let Some((key, opening)) = key_before(text, taken, equals, is_open) else {
                continue;
            };
            if self.list.len() == MAX_PAIRS {
                self.has_other_text = true;
                break;
            }
            let gap_end = key.start as usize - usize::from(opening.is_some());
            self.end_value(text, taken..gap_end, is_open, &mut closing);
            closing = opening.or(closing);
            taken = equals + 1;
            let mut value = Span::new(taken, taken);
            is_open = true;
            if let Some(len) = quoted_len(&text[taken..]) {
                value = Span::new(taken + 1, taken + 1 + len);
                taken += len + 2;
                is_open = false;
            }
            self.list.push(Pair {
                key,
                value,
                number: None,
            });
        }
        self.end_value(text, taken..text.len(), is_open, &mut closing);
    }

    /// Gives `gap`, without the punctuation at its end, to the last pair if that `is_open`.
    #[inline(always)]
    fn end_value(
        &mut self,
        text: &[u8],
        gap: std::ops::Range<usize>,
        is_open: bool,
        closing: &mut Option<u8>,
    ) {
        let mut rest = text[gap.clone()].trim_ascii_end();
        if let [start @ .., b',' | b';'] | [start @ .., b' ', b'=', b'=', b'>'] = rest
            && gap.end != text.len()
        {
            rest = start;
        }
        if let Some((_, start)) = rest
            .split_last()
            .filter(|(last, _)| Some(**last) == *closing)
        {
            rest = start;
            *closing = None;
        }
        match self.list.last_mut() {
            Some(pair) if is_open => pair.value.end = (gap.start + rest.len()) as u32,
            _ => self.has_other_text |= !rest.is_empty(),
        }
    }

    /// Finds the arguments in `fd: 3, buf: 0x4462a0, count: 0x10`. Returns whether `text` is such.
    pub(crate) fn split_arguments(&mut self, text: &[u8]) -> bool {
        self.clear();
        let mut cursor = Cursor(text);
        let offset = |cursor: Cursor<'_>| text.len() - cursor.0.len();
        // Older kernels print every argument in hexadecimal, without `0x`.
        let mut is_all_hex = true;
        while !cursor.0.is_empty() && self.list.len() < MAX_PAIRS {
            let start = offset(cursor);
            let Some(len) = argument_name_len(cursor.0) else {
                return false;
            };
            cursor.0 = &cursor.0[len + 2..];
            let value_start = offset(cursor);
            let value = take_argument(&mut cursor);
            is_all_hex &=
                value.iter().all(u8::is_ascii_hexdigit) && !matches!(value, [b'0', _, ..]);
            self.list.push(Pair {
                key: Span::new(start, start + len),
                value: Span::new(value_start, value_start + value.len()),
                number: None,
            });
            cursor.eat_text(b", ");
        }
        for pair in &mut self.list {
            pair.number = argument_number(pair.value.of(text), is_all_hex);
        }
        true
    }
}

/// The name that ends at `equals`, and the closing bracket for one that opens before it.
#[inline(always)]
fn key_before(
    text: &[u8],
    taken: usize,
    equals: usize,
    follows_value: bool,
) -> Option<(Span, Option<u8>)> {
    let before = text.get(taken..equals)?;
    let is_key = |byte: &&u8| is_identifier(**byte) || **byte == b'.';
    let len = before.iter().rev().take_while(is_key).count();
    let (gap, key) = before.split_at(before.len() - len);
    if len > MAX_KEY || !matches!(key, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]) {
        return None;
    }
    let closing = match gap {
        [.., b' ' | b'\t'] => None,
        [.., b' ', b'['] => Some(b']'),
        [.., b' ', b'('] => Some(b')'),
        [] if !follows_value => None,
        [b'['] if !follows_value => Some(b']'),
        [b'('] if !follows_value => Some(b')'),
        // `a=1,b=2` has two pairs, but `options=rw,size=2` has one.
        [b'0'..=b'9', .., b','] | [b','] => None,
        _ => return None,
    };
    Some((Span::new(equals - len, equals), closing))
}

/// The length of the string in quotes that `text` starts with, if a word ends there.
#[inline(always)]
fn quoted_len(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\"")?;
    memchr::memchr_iter(b'"', inside).find(|&at| matches!(inside[at + 1..], [] | [b' ' | b',', ..]))
}

fn argument_name_len(text: &[u8]) -> Option<usize> {
    let mut cursor = Cursor(text);
    let len = cursor.take_while(is_identifier).len();
    ((1..=MAX_KEY).contains(&len) && cursor.eat_text(b": ")).then_some(len)
}

/// Takes all up to the next argument. Since Linux 6.19 the string at an address can follow it.
fn take_argument<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let text = cursor.0;
    cursor.take_while(|byte| byte != b',' && byte != b' ');
    if cursor.eat_text(b" \"") {
        let len = memchr::memrchr(b'"', cursor.0).unwrap_or(0);
        let end = memchr::memchr_iter(b'"', &cursor.0[..len])
            .find(|&at| cursor.0[at + 1..].starts_with(b", "));
        cursor.0 = &cursor.0[end.unwrap_or(len)..];
    }
    let is_end = |rest: &[u8]| {
        rest.strip_prefix(b", ")
            .and_then(argument_name_len)
            .is_some()
    };
    while !cursor.0.is_empty() && !is_end(cursor.0) {
        cursor.0 = &cursor.0[1..];
    }
    &text[..text.len() - cursor.0.len()]
}

fn argument_number(value: &[u8], is_hex: bool) -> Option<u64> {
    let mut cursor = Cursor(value);
    let number = if cursor.eat_text(b"0x") || is_hex {
        cursor.hex()?
    } else if cursor.peek()? == b'0' {
        u64::from_str_radix(str::from_utf8(cursor.word()).ok()?, 8).ok()?
    } else {
        cursor.decimal()?
    };
    cursor.is_at_word_end().then_some(number)
}
