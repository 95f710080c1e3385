//! Cutting a stream into lines of UTF-8, whatever its encoding and line ends.

use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Read};
use std::time::{Duration, Instant};

/// The most bytes of one line. The place of a field in a record has 16 bits.
pub const MAX_LINE: usize = 60 << 10;

/// The byte that starts a colour.
pub(crate) const ESCAPE: u8 = 0x1b;

/// How much is asked for at a time.
const READ_SIZE: usize = 128 << 10;
/// A stream that takes longer than this for [`BRISK_BYTES`] is live, like `trace_pipe`.
const BRISK_TIME: Duration = Duration::from_millis(500);
const BRISK_BYTES: usize = 1 << 20;

pub(crate) enum Next<'a> {
    /// A line without its end. One that is longer than [`MAX_LINE`] may lack its tail.
    Line(&'a [u8]),
    /// The same, in a text that has had no [`ESCAPE`] so far.
    Plain(&'a [u8]),
    /// A last line that has no end.
    Unfinished(&'a [u8]),
    /// The stream is live, and the next call may wait for it.
    Pause,
    End,
}

pub(crate) struct Lines {
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    bytes_read: u64,
    has_ended: bool,
    /// Whether the rest of a line that is too long has still to be passed.
    is_skipping: bool,
    /// `None` for a file, which is never live.
    pace: Option<Pace>,
    has_paused: bool,
    has_escapes: bool,
    line_end: u8,
}

#[derive(Default)]
struct Pace {
    waited: Duration,
    bytes: usize,
    is_live: bool,
}

impl Pace {
    fn add(&mut self, bytes: usize, waited: Duration) {
        self.waited += waited;
        self.bytes += bytes;
        self.is_live |= self.waited > BRISK_TIME;
        if self.bytes >= BRISK_BYTES {
            *self = Self {
                is_live: self.waited > BRISK_TIME,
                ..Self::default()
            };
        }
    }
}

impl Lines {
    pub(crate) fn new(reader: impl Read + Send + 'static, is_stream: bool) -> Self {
        let reader = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        Self {
            reader: Box::new(reader),
            buffer: Vec::new(),
            start: 0,
            end: 0,
            bytes_read: 0,
            has_ended: false,
            is_skipping: false,
            pace: is_stream.then(Pace::default),
            has_paused: false,
            has_escapes: false,
            line_end: b'\n',
        }
    }

    /// The same lines, from the start of the file that `reader` reads.
    pub(crate) fn restarted(&self, reader: impl Read + Send + 'static) -> Self {
        Self {
            line_end: self.line_end,
            ..Self::new(reader, false)
        }
    }

    /// Reads ahead until `len` bytes are at hand or the input ends. A live stream is read once.
    pub(crate) fn look_ahead(&mut self, len: usize) -> io::Result<()> {
        while self.end < len && !self.has_ended {
            self.read(len - self.end)?;
            if self.is_live() {
                break;
            }
        }
        // Some terminals and editors end a line with a carriage return alone.
        let has_newline = self.buffer[..self.end].contains(&b'\n');
        self.line_end = if has_newline || !self.buffer[..self.end].contains(&b'\r') {
            b'\n'
        } else {
            b'\r'
        };
        Ok(())
    }

    /// The lines that were read ahead, which [`next`](Self::next) will give too.
    pub(crate) fn ahead(&self) -> impl Iterator<Item = Next<'_>> {
        let pieces = self.buffer[..self.end].split_inclusive(|&byte| byte == self.line_end);
        pieces.filter_map(|piece| match piece.strip_suffix(&[self.line_end]) {
            Some(line) => Some(Next::Line(without_returns(line))),
            None => self.has_ended.then_some(Next::Unfinished(piece)),
        })
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    #[inline]
    pub(crate) fn next(&mut self) -> io::Result<Next<'_>> {
        loop {
            let start = self.start;
            if let Some(len) = memchr::memchr(self.line_end, &self.buffer[start..self.end]) {
                self.start += len + 1;
                if !std::mem::take(&mut self.is_skipping) {
                    let line = without_returns(&self.buffer[start..start + len]);
                    return Ok(if self.has_escapes {
                        Next::Line(line)
                    } else {
                        Next::Plain(line)
                    });
                }
            } else if self.is_skipping && start != self.end {
                self.start = self.end;
            } else if self.end - start > MAX_LINE + 1 {
                self.is_skipping = true;
                return Ok(Next::Line(&self.buffer[start..self.end]));
            } else if self.has_ended {
                self.start = self.end;
                return Ok(match &self.buffer[start..self.end] {
                    [] => Next::End,
                    line @ [.., b'\r'] => Next::Line(without_returns(line)),
                    line => Next::Unfinished(line),
                });
            } else if self.is_live() && !self.has_paused {
                self.has_paused = true;
                return Ok(Next::Pause);
            } else {
                self.refill()?;
            }
        }
    }

    fn is_live(&self) -> bool {
        self.pace.as_ref().is_some_and(|pace| pace.is_live)
    }

    #[inline(never)]
    fn refill(&mut self) -> io::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        self.end -= self.start;
        self.start = 0;
        self.has_paused = false;
        self.buffer.truncate(2 * READ_SIZE);
        self.buffer.shrink_to(2 * READ_SIZE);
        self.read(READ_SIZE)
    }

    fn read(&mut self, most: usize) -> io::Result<()> {
        let room = self.end..self.end + most.min(READ_SIZE);
        if self.buffer.len() < room.end {
            self.buffer.resize(room.end, 0);
        }
        let began = Instant::now();
        let count = match self.reader.read(&mut self.buffer[room]) {
            Ok(count) => count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            Err(error) => {
                self.has_ended = true;
                return Err(error);
            }
        };
        if let Some(pace) = &mut self.pace {
            pace.add(count, began.elapsed());
        }
        self.has_escapes |= memchr::memchr(ESCAPE, &self.buffer[self.end..][..count]).is_some();
        self.end += count;
        self.bytes_read += count as u64;
        self.has_ended = count == 0;
        Ok(())
    }
}

/// A serial console or `adb shell` can add a second carriage return.
#[inline(always)]
fn without_returns(mut line: &[u8]) -> &[u8] {
    while let [rest @ .., b'\r'] = line {
        line = rest;
    }
    line
}
