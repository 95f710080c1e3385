//! What precedes an event's name, as in `trace_print_context` of kernel/trace/trace_output.c.

use crate::wall::WallWriter;
use tracemill_decode::{Buffer, Clock, Event, emit};

#[derive(Clone, Debug, Default)]
pub(super) struct Prefix {
    pub(super) nanoseconds: bool,
    pub(super) wall: Option<WallWriter>,
}

impl Prefix {
    pub(super) fn write(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        instance(event.buffer(), out);
        let comm = event.comm().map_or(&b"<...>"[..], |comm| comm.as_bytes());
        out.resize(out.len() + 16usize.saturating_sub(comm.len()), b' ');
        emit::escaped(comm, out);
        out.push(b'-');
        let tid_start = out.len();
        match event.tid() {
            Some(tid) => emit::signed((tid as i32).into(), out),
            None => out.extend_from_slice(b"<?>"),
        }
        out.resize(out.len().max(tid_start + 7), b' ');
        out.extend_from_slice(b" [");
        match event.cpu() {
            Some(cpu) => emit::padded(cpu.into(), 3, b'0', out),
            None => out.extend_from_slice(b"<?>"),
        }
        out.extend_from_slice(b"] ");
        out.extend_from_slice(&event.flags().zip(event.preempt_count()).map_or(*b"<?>  ", status));
        out.push(b' ');
        match event.timestamp() {
            Some(timestamp) => self.time(event.buffer().clock(), timestamp, out),
            None => out.extend_from_slice(b"         <?>"),
        }
        out.extend_from_slice(b": ");
    }

    fn time(&mut self, clock: &Clock, timestamp: u64, out: &mut Vec<u8>) {
        if self.wall.as_mut().is_some_and(|wall| wall.write(clock, timestamp, out)) {
            return;
        }
        if clock.counts_ticks() {
            return emit::padded(timestamp, 12, b' ', out);
        }
        let (seconds, fraction, decimals) = if self.nanoseconds {
            (timestamp / 1_000_000_000, timestamp % 1_000_000_000, 9)
        } else {
            let microseconds = timestamp.saturating_add(500) / 1000;
            (microseconds / 1_000_000, microseconds % 1_000_000, 6)
        };
        emit::padded(seconds, 5, b' ', out);
        out.push(b'.');
        emit::padded(fraction, decimals, b'0', out);
    }
}

pub(super) fn instance(buffer: &Buffer, out: &mut Vec<u8>) {
    if let Some(name) = buffer.instance() {
        emit::escaped(name.as_bytes(), out);
        out.extend_from_slice(b": ");
    }
}

/// The five characters of `trace_print_lat_fmt`.
fn status((flags, preempt_count): (u8, u8)) -> [u8; 5] {
    let bits = |masks: &[u8]| masks.iter().fold(0, |index, mask| index << 1 | usize::from(flags & mask != 0));
    let depth = |depth: u8| b".123456789abcdef"[usize::from(depth)];
    [
        b".dbD"[bits(&[0x80, 0x01])],
        b".nlbpNLB"[bits(&[0x20, 0x02, 0x04])],
        b".shHzzZZ"[bits(&[0x40, 0x08, 0x10])],
        depth(preempt_count & 15),
        depth(preempt_count >> 4),
    ]
}
