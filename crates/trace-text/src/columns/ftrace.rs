//! The columns of the kernel, of `trace-cmd report` and of tracemill.
//!
//! ```text
//!     bash-42    (   42) [001] d..2.   12.345678: ...
//!     bash-42      1d..2.  345678us+: ...
//! ```

use super::{Columns, MAX_WIDTH, Numbers, Status, Time, split_instance};
use crate::scan::{Cursor, start_of};
use crate::words::without_padding;

/// The width that a task's name is padded to, and the one that the latency format cuts it to.
const COMM_WIDTH: usize = 16;
const SHORT_COMM_WIDTH: usize = 8;

#[inline]
pub(crate) fn parse(line: &[u8]) -> Option<Columns<'_>> {
    // A name can hold dashes. The task's is the first that all other columns follow.
    if line.get(COMM_WIDTH) == Some(&b'-')
        && let Some(columns) = parse_at(line, COMM_WIDTH)
    {
        return Some(columns);
    }
    memchr::memchr_iter(b'-', start_of(line, MAX_WIDTH)).find_map(|dash| parse_at(line, dash))
}

#[inline(always)]
fn parse_at(line: &[u8], dash: usize) -> Option<Columns<'_>> {
    let task = &line[..dash];
    let mut cursor = Cursor(&line[dash + 1..]);
    let mut numbers = Numbers::default();
    if !cursor.eat_text(b"<?>") {
        numbers.tid = Some(cursor.id()?);
    }
    // This is the -1 that perf prints for a task that has exited.
    if numbers.tid == Some(1) && matches!(task, [.., b' ' | b'/']) {
        return None;
    }
    cursor.spaces();
    if cursor.eat(b'(') {
        cursor.take_while(|byte| byte == b' ' || byte == b'-');
        numbers.pid = cursor.id();
        cursor.expect(b')')?;
        cursor.spaces();
    }
    let mut width = COMM_WIDTH;
    if cursor.eat(b'[') {
        numbers.cpu = Some(cursor.id()?);
        cursor.expect(b']')?;
    } else if let Some(cpu) = take_joined_cpu(&mut cursor) {
        numbers.cpu = Some(cpu);
        width = SHORT_COMM_WIDTH;
    }
    numbers.status = take_status(&mut cursor)?;
    let time = Time::take(&mut cursor)?;
    if !cursor.eat(b':') {
        // The latency format marks a long delay here.
        cursor.take_while(|byte| b" +!#*@$".contains(&byte));
        cursor.expect(b':')?;
    }
    if numbers.cpu.is_none() && !time.is_precise() {
        return None;
    }
    numbers.time = Some(time);
    cursor.eat(b' ');
    skip_time_difference(&mut cursor);
    let (instance, comm) = split_task(task, width);
    Some(Columns {
        instance,
        comm,
        numbers,
        rest: cursor.0,
    })
}

/// Takes the CPU of the latency format, which the status follows without a space.
fn take_joined_cpu(cursor: &mut Cursor<'_>) -> Option<u32> {
    let mut rest = *cursor;
    let cpu = rest.id()?;
    let status = Cursor(rest.0).word();
    if status.ends_with(b":") || Status::parse(status).is_none() {
        return None;
    }
    *cursor = rest;
    Some(cpu)
}

/// Takes all up to the time. The inner `None` stands for a line without a status.
#[inline(always)]
fn take_status(cursor: &mut Cursor<'_>) -> Option<Option<Status>> {
    let mut status = None;
    // `trace-cmd report -R` prints the flags as a number.
    if cursor.eat_text(b"-0x") {
        status = Some(Status {
            flags: cursor.hex()?.try_into().ok()?,
            preempt_count: None,
        });
    }
    cursor.spaces();
    if !cursor.peek()?.is_ascii_digit() {
        match cursor.word() {
            b"<?>" => {}
            word => status = Some(Status::parse(word)?),
        }
        cursor.spaces();
    }
    Some(status)
}

/// Passes the `(+17)` of `trace-cmd report --ts-diff`.
#[inline(always)]
fn skip_time_difference(cursor: &mut Cursor<'_>) {
    let mut rest = *cursor;
    if rest.eat_text(b"(+") && rest.decimal().is_some() && rest.eat(b')') {
        rest.spaces();
        *cursor = rest;
    }
}

/// The instance and the task's name, from all that precedes the dash.
#[inline(always)]
fn split_task(text: &[u8], width: usize) -> (&[u8], &[u8]) {
    let mut instance = &[][..];
    let mut comm = without_padding(text);
    // What fits the column is a name, also if it has a colon.
    if comm.len() > width {
        (instance, comm) = split_instance(comm);
        comm = comm.trim_ascii_start();
    }
    // Whatever else stands before the padding is some log's prefix.
    if comm.len() > width
        && let Some(padding) = comm.windows(2).rposition(|pair| pair == b"  ")
    {
        comm = &comm[padding + 2..];
    }
    (instance, if comm == b"<...>" { &[] } else { comm })
}
