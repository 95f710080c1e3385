//! Remembering the text that shows an event's task, without looking the task up.

use crate::comm;
use tracemill_decode::Event;
use tracemill_session::Task;

const SLOTS: usize = 1024;

/// A direct-mapped cache. A few tasks make most of a trace's events.
#[derive(Clone, Debug, Default)]
pub(crate) struct TaskTexts<T> {
    slots: Vec<Slot<T>>,
}

/// What a text follows from, besides the event's buffer and the task that came with the event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shown {
    /// Whatever the text shows of the event itself, with an id of its task.
    pub(crate) numbers: u64,
    pub(crate) more_numbers: u32,
    /// Whether the event is a perf sample. Only in ftrace does a task's id alone tell its name.
    pub(crate) is_perf: bool,
}

#[derive(Clone, Debug, Default)]
struct Slot<T> {
    numbers: u64,
    /// 0 in a vacant slot.
    origin: u64,
    tracked: Option<Tracked>,
    text: T,
}

/// The ids and name of a task that came with its event. They change with time.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tracked {
    tid: u32,
    pid: Option<u32>,
    /// A tuple is compared word by word, and an array by a call.
    comm: (u64, u64, u64),
}

impl Tracked {
    /// `None` for a longer name than the kernel gives.
    #[inline(always)]
    fn of(task: &Task) -> Option<Self> {
        Some(Self {
            tid: task.tid(),
            pid: task.pid(),
            comm: comm::key(task.comm())?.into(),
        })
    }
}

impl Shown {
    /// The other numbers, and the buffer, whose session has the saved names of tasks and tells what
    /// flags mean.
    #[inline(always)]
    fn origin(self, event: &Event<'_>) -> u64 {
        (u64::from(self.more_numbers) << 32 ^ event.buffer().id().number() as u64).wrapping_add(1)
    }

    #[inline(always)]
    fn slot(self, event: &Event<'_>) -> usize {
        let mixed = self.numbers ^ self.origin(event).rotate_left(24);
        (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
    }
}

impl<T: Clone + Default> TaskTexts<T> {
    #[inline(always)]
    pub(crate) fn get(&self, event: &Event<'_>, shown: Shown) -> Option<&T> {
        let slot = self.slots.get(shown.slot(event))?;
        if slot.numbers != shown.numbers || slot.origin != shown.origin(event) {
            return None;
        }
        let is_same_task = match event.tracked_task() {
            Some(task) => slot.tracked == Some(Tracked::of(task)?),
            None => slot.tracked.is_none() && !shown.is_perf,
        };
        is_same_task.then_some(&slot.text)
    }

    pub(crate) fn insert(&mut self, event: &Event<'_>, shown: Shown, text: T) {
        let task = event.tracked_task();
        let tracked = task.and_then(Tracked::of);
        if tracked.is_none() && (task.is_some() || shown.is_perf) {
            return;
        }
        self.slots.resize(SLOTS, Slot::default());
        self.slots[shown.slot(event)] = Slot {
            numbers: shown.numbers,
            origin: shown.origin(event),
            tracked,
            text,
        };
    }
}
