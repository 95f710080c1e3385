//! Taking numbers and words off the start of a line.

use crate::words::word_len;

/// What is left of a line. A method that returns `None` or false may have taken some of it, so
/// alternatives are tried on a copy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub(crate) fn peek(&self) -> Option<u8> {
        self.0.first().copied()
    }

    /// Takes `byte` if it comes next.
    #[inline(always)]
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        match self.0 {
            [first, rest @ ..] if *first == byte => self.0 = rest,
            _ => return false,
        }
        true
    }

    /// Takes `text` if it comes next.
    #[inline(always)]
    pub(crate) fn eat_text(&mut self, text: &[u8]) -> bool {
        match self.0.strip_prefix(text) {
            Some(rest) => self.0 = rest,
            None => return false,
        }
        true
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, byte: u8) -> Option<()> {
        self.eat(byte).then_some(())
    }

    #[inline(always)]
    pub(crate) fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.0.iter().position(|&byte| !is_wanted(byte));
        let (taken, rest) = self.0.split_at(len.unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// Takes spaces and tabs, and returns how many.
    #[inline(always)]
    pub(crate) fn spaces(&mut self) -> usize {
        self.take_while(is_space).len()
    }

    /// Takes all up to the next space or control character.
    #[inline(always)]
    pub(crate) fn word(&mut self) -> &'a [u8] {
        let (word, rest) = self.0.split_at(word_len(self.0));
        self.0 = rest;
        word
    }

    #[inline(always)]
    pub(crate) fn decimal(&mut self) -> Option<u64> {
        let mut value = 0u64;
        let mut len = 0;
        while let Some(digit @ 0..=9) = self.0.get(len).map(|byte| byte.wrapping_sub(b'0')) {
            value = value.wrapping_mul(10).wrapping_add(digit.into());
            len += 1;
        }
        let (digits, rest) = self.0.split_at(len);
        self.0 = rest;
        match len {
            0 => None,
            // Nineteen digits cannot overflow.
            1..=19 => Some(value),
            _ => str::from_utf8(digits).ok()?.parse().ok(),
        }
    }

    /// A CPU, or the id of a task.
    #[inline(always)]
    pub(crate) fn id(&mut self) -> Option<u32> {
        self.decimal()?.try_into().ok().filter(|&id| id != u32::MAX)
    }

    /// Takes up to 16 hexadecimal digits, without `0x`.
    #[inline(always)]
    pub(crate) fn hex(&mut self) -> Option<u64> {
        let mut value = 0u64;
        let mut len = 0;
        while let Some(digit @ 0..=15) = self.0.get(len).map(|&byte| HEX[usize::from(byte)]) {
            value = value << 4 | u64::from(digit);
            len += 1;
        }
        self.0 = &self.0[len..];
        (1..=16).contains(&len).then_some(value)
    }

    /// Whether a word ends here.
    #[inline(always)]
    pub(crate) fn is_at_word_end(&self) -> bool {
        self.peek().is_none_or(|byte| byte <= b' ')
    }
}

/// The value of each hexadecimal digit, and 255 for other bytes.
const HEX: [u8; 256] = {
    let mut table = [u8::MAX; 256];
    let mut byte = 0;
    while byte < 128u8 {
        if let Some(digit) = (byte as char).to_digit(16) {
            table[byte as usize] = digit as u8;
        }
        byte += 1;
    }
    table
};

#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

/// Whether `byte` can be part of a C identifier.
#[inline(always)]
pub(crate) fn is_identifier(byte: u8) -> bool {
    IS_IDENTIFIER[usize::from(byte)]
}

const IS_IDENTIFIER: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128u8 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The number that all of `text` is.
pub(crate) fn whole_decimal(text: &[u8]) -> Option<u64> {
    let mut cursor = Cursor(text);
    cursor.decimal().filter(|_| cursor.0.is_empty())
}

/// What precedes and what follows the first `separator`.
pub(crate) fn split_once<'a>(text: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memchr::memchr_iter(*separator.first()?, text)
        .find(|&at| text[at..].starts_with(separator))?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// What precedes the last word of `text`, and that word.
pub(crate) fn split_last_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_end();
    let space = text.iter().rposition(|&byte| is_space(byte));
    text.split_at(space.map_or(0, |at| at + 1))
}

/// At most the first `len` bytes of `text`.
#[inline(always)]
pub(crate) fn start_of(text: &[u8], len: usize) -> &[u8] {
    &text[..text.len().min(len)]
}
