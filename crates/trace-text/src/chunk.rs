//! The items of a stretch of text, as they are gathered.

use crate::fields::{Value, Values};
use crate::words::are_equal;
use hashbrown::HashMap;
use tracemill_decode::{Damage, Loss, PrintedPlace};
use tracemill_session::Task;
use tracemill_stream::SharedTask;

/// A chunk is full once it takes this much memory.
const FULL: usize = 256 << 10;
/// About what a task, a loss or damage takes.
const OBJECT_SIZE: usize = 256;
/// The most tasks that are remembered.
const MAX_TASKS: usize = 1 << 14;
/// An index that no table has.
pub(crate) const NONE: u32 = u32::MAX;

/// An item, as indices into its chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// What items are sorted by. One without a time has that of the item before it.
    pub(crate) key: u64,
    pub(crate) time: Option<u64>,
    pub(crate) cpu: Option<u32>,
    pub(crate) chunk: u32,
    pub(crate) buffer: u32,
    /// [`NONE`] for a gap, whose index is `start`.
    pub(crate) desc: u32,
    pub(crate) task: u32,
    /// The perf sample lies from `start` to `payload`, and the record from there to `end`.
    pub(crate) start: u32,
    pub(crate) payload: u32,
    pub(crate) end: u32,
}

#[derive(Clone, Debug)]
pub(crate) enum Gap {
    Loss(Loss),
    Damage(Damage),
}

#[derive(Debug, Default)]
pub(crate) struct Chunk {
    /// Counts the chunks, and wraps.
    pub(crate) serial: u32,
    pub(crate) entries: Vec<Entry>,
    /// The records of each buffer.
    pub(crate) bytes: Vec<Vec<u8>>,
    pub(crate) tasks: Vec<SharedTask>,
    pub(crate) gaps: Vec<Gap>,
    /// The memory that all of these take.
    pub(crate) size: usize,
    known_tasks: HashMap<u32, KnownTask>,
}

#[derive(Debug)]
struct KnownTask {
    shared: SharedTask,
    /// The last chunk that had it, and its index there.
    serial: u32,
    index: u32,
}

/// All that goes into one record.
pub(crate) struct Payload<'a> {
    /// The flags, the preemption count and the task's id, as in `struct trace_entry`.
    pub(crate) common: [u8; 8],
    pub(crate) values: &'a Values,
    pub(crate) lines: &'a [u8],
    /// With offsets into `lines`.
    pub(crate) place: PrintedPlace,
    pub(crate) has_frames: bool,
}

impl Chunk {
    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.size >= FULL
    }

    /// Empties it, to be the next chunk.
    pub(crate) fn advance(&mut self) {
        self.serial = self.serial.wrapping_add(1);
        self.entries.clear();
        self.bytes.truncate(1);
        self.bytes.iter_mut().for_each(Vec::clear);
        self.tasks.clear();
        self.gaps.clear();
        self.size = 0;
    }

    /// The index of a task, which is added if need be. An empty `comm` is an unknown one.
    #[inline(always)]
    pub(crate) fn task(&mut self, tid: u32, pid: Option<u32>, comm: &[u8]) -> u32 {
        let is_same = |known: &&mut KnownTask| {
            let task = known.shared.task();
            task.is_some_and(|task| {
                are_equal(task.comm().unwrap_or_default(), comm) && task.pid() == pid
            })
        };
        let Some(known) = self.known_tasks.get_mut(&tid).filter(is_same) else {
            let comm = Some(comm).filter(|comm| !comm.is_empty());
            return self.add_task(Task::new(tid, pid, comm));
        };
        if known.serial != self.serial {
            known.serial = self.serial;
            known.index = self.tasks.len() as u32;
            self.tasks.push(known.shared.clone());
            self.size += OBJECT_SIZE;
        }
        known.index
    }

    #[cold]
    fn add_task(&mut self, task: Task) -> u32 {
        if self.known_tasks.len() >= MAX_TASKS {
            self.known_tasks.clear();
        }
        let tid = task.tid();
        let known = KnownTask {
            shared: task.into(),
            serial: self.serial,
            index: self.tasks.len() as u32,
        };
        self.tasks.push(known.shared.clone());
        self.size += 2 * OBJECT_SIZE;
        self.known_tasks.insert(tid, known);
        self.tasks.len() as u32 - 1
    }

    pub(crate) fn push_gap(&mut self, key: u64, gap: Gap) {
        self.entries.push(Entry {
            key,
            time: None,
            cpu: None,
            chunk: self.serial,
            buffer: 0,
            desc: NONE,
            task: NONE,
            start: self.gaps.len() as u32,
            payload: 0,
            end: 0,
        });
        self.gaps.push(gap);
        self.size += OBJECT_SIZE;
    }

    /// Adds the event `entry`, with the words of its perf sample and its record.
    #[inline(always)]
    pub(crate) fn push_event(&mut self, mut entry: Entry, sample: &[u64], payload: &Payload<'_>) {
        let buffer = entry.buffer as usize;
        if self.bytes.len() <= buffer {
            self.bytes.resize_with(buffer + 1, Vec::new);
        }
        let bytes = &mut self.bytes[buffer];
        entry.start = bytes.len() as u32;
        for word in sample {
            bytes.extend_from_slice(&word.to_le_bytes());
        }
        entry.payload = bytes.len() as u32;
        payload.write(bytes);
        entry.end = bytes.len() as u32;
        self.size += (entry.end - entry.start) as usize + size_of::<Entry>();
        self.entries.push(entry);
    }
}

impl Payload<'_> {
    /// Appends the common fields, the place, the event's own fields, decoded strings and the lines.
    #[inline(always)]
    fn write(&self, bytes: &mut Vec<u8>) {
        let values = self.values;
        let size_of_value = |value: &Value| {
            if matches!(value, Value::Registers) {
                48
            } else {
                8
            }
        };
        let fields_size: usize = values.list.iter().map(size_of_value).sum();
        let decoded_start = (PrintedPlace::END + fields_size) as u32;
        let lines_start = decoded_start + values.decoded.len() as u32;
        let place = PrintedPlace {
            line_start: lines_start + self.place.line_start,
            text_start: lines_start + self.place.text_start,
            text_end: lines_start + self.place.text_end,
            frames_start: if self.has_frames {
                lines_start + self.place.frames_start
            } else {
                0
            },
            ..self.place
        };
        let mut start = [0; PrintedPlace::END];
        start[..8].copy_from_slice(&self.common);
        place.store(&mut start);
        bytes.extend_from_slice(&start);

        let data_loc = |offset: u32, len: usize| (len as u64) << 16 | u64::from(offset);
        for value in &values.list {
            let word = match *value {
                Value::Number(number) => number,
                Value::Text(span) => data_loc(place.text_start + span.start, span.len()),
                Value::Message(span) => {
                    let after = self.lines.get((self.place.text_start + span.end) as usize);
                    let has_line_end = after.is_none_or(|&byte| byte == b'\n');
                    data_loc(
                        place.text_start + span.start,
                        span.len() + usize::from(has_line_end),
                    )
                }
                Value::Decoded(span) => data_loc(decoded_start + span.start, span.len()),
                Value::Registers => {
                    bytes.extend_from_slice(values.registers.map(u64::to_le_bytes).as_flattened());
                    continue;
                }
            };
            bytes.extend_from_slice(&word.to_le_bytes());
        }
        if !values.decoded.is_empty() {
            bytes.extend_from_slice(&values.decoded);
        }
        bytes.extend_from_slice(self.lines);
        bytes.push(b'\n');
    }
}
