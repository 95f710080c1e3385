//! What a mail, a log or a web page puts around each line of a trace.

use crate::scan::{Cursor, split_once, start_of};
use crate::words::without_padding;

/// A line without its margins.
pub(crate) struct Bare<'a> {
    pub(crate) line: &'a [u8],
    /// Whether it is from a kernel log, where other messages come between the lines of a trace.
    pub(crate) is_logged: bool,
}

#[inline]
pub(crate) fn strip(line: &[u8]) -> Bare<'_> {
    // Old systrace pages hold the trace in a JavaScript string.
    let line = match line {
        [line @ .., b'\\', b'n', b'\\'] | [line @ .., b'\\', b'n', b'"', b';'] => line,
        _ => line,
    };
    let mut bare = Bare {
        line,
        is_logged: false,
    };
    while let Some(rest) = after_quote(bare.line) {
        bare.line = rest;
    }
    while let Some(rest) = after_log_prefix(bare.line) {
        bare.line = rest.strip_prefix(b" ").unwrap_or(rest);
        bare.is_logged = true;
    }
    bare
}

#[inline(always)]
fn after_quote(line: &[u8]) -> Option<&[u8]> {
    match (line, without_padding(line)) {
        ([b'|', b' ', rest @ ..], _) if !rest.trim_ascii_start().starts_with(b"|") => Some(rest),
        ([b'>', b' ', rest @ ..] | [b'>', rest @ ..], _) => Some(rest),
        (_, [b'>', b' ', rest @ ..]) => Some(rest),
        (_, [b'>', rest @ ..]) if matches!(rest, [] | [b'>' | b'\t', ..]) => Some(rest),
        _ => None,
    }
}

#[inline(always)]
fn after_log_prefix(line: &[u8]) -> Option<&[u8]> {
    match without_padding(line) {
        // The level of a message.
        [b'<', b'0'..=b'7', b'>', rest @ ..] => Some(rest),
        [b'[', rest @ ..] => after_stamp(rest),
        // syslog and the journal start with a date.
        [b'0'..=b'9' | b'A'..=b'Z', ..] if line.first() > Some(&b' ') => after_date(line),
        _ => None,
    }
}

/// Takes off the rest of `[  196.471568]`, of the caller's `[ T135]`, or of the date of `dmesg -T`.
fn after_stamp(text: &[u8]) -> Option<&[u8]> {
    let (inside, _) = split_once(start_of(text, 48), b"]")?;
    let mut cursor = Cursor(inside.trim_ascii_start());
    let is_caller = cursor.eat(b'T') || cursor.eat(b'C');
    let is_number =
        cursor.decimal().is_some() && (is_caller || cursor.eat(b'.') && cursor.decimal().is_some());
    let is_stamp = (is_number && cursor.0.is_empty()) || has_time_of_day(inside);
    is_stamp.then(|| &text[inside.len() + 1..])
}

/// Takes off `Jan  1 12:00:00 host kernel:`, or the `6,339,5140900,-;` of /dev/kmsg.
fn after_date(line: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor(line);
    if (0..3).all(|_| cursor.decimal().is_some() && cursor.eat(b',')) {
        return split_once(cursor.0, b";").map(|(_, rest)| rest);
    }
    const TAG: &[u8] = b"kernel:";
    let (date, _) = split_once(start_of(line, 120), TAG)?;
    (date.ends_with(b" ") && has_time_of_day(date)).then(|| &line[date.len() + TAG.len()..])
}

fn has_time_of_day(text: &[u8]) -> bool {
    text.windows(5)
        .any(|part| matches!(part, [b'0'..=b'9', b':', _, b'0'..=b'9', b':']))
}
