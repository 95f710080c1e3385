//! All that is open on one clock. Events of different domains are never paired.

mod block;
mod functions;
mod interrupts;
mod markers;
mod scheduler;
mod syscalls;
mod threads;

use crate::copies::{LastEvent, Origin};
use crate::output::Output;
use crate::step::Step;
use crate::{Detail, Interval, Kind, Request, Thread};
use block::Requests;
use interrupts::OpenIrq;
use markers::AsyncMarkers;
use std::ops::Range;
use threads::Threads;
use tracemill_decode::{Buffer, Clock, Event};

/// Where and when an event happened.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) time: u64,
    pub(crate) cpu: u32,
    /// The running thread, and whether the event says so. If not, each CPU stands for one thread.
    pub(crate) tid: u32,
    pub(crate) has_tid: bool,
    pub(crate) tag: u64,
    pub(crate) domain: usize,
    pub(crate) input: usize,
}

/// The first event of an open interval.
#[derive(Clone, Copy, Debug)]
struct Start {
    time: u64,
    tag: u64,
    cpu: u32,
}

impl Moment {
    #[inline]
    fn start(&self) -> Start {
        Start {
            time: self.time,
            tag: self.tag,
            cpu: self.cpu,
        }
    }

    /// The interval from `start` until this moment, so far without name and detail.
    #[inline]
    fn close(&self, kind: Kind, start: Start, thread: Thread) -> Interval {
        Interval {
            kind,
            start: start.time,
            end: self.time,
            cpu: start.cpu,
            thread,
            name: None,
            detail: Detail::None,
            input: self.input,
            start_tag: start.tag,
            end_tag: self.tag,
            is_unfinished: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Cpu {
    /// The last switch, and the thread that it brought in.
    current: Option<(Start, u32)>,
    /// The thread that left at that switch, which has a few more events, and the buffer that told
    /// of it.
    previous: u32,
    switch_buffer: u32,
    first_switch: Option<u64>,
    /// Whether switches are missing though no loss was told, as when only some threads are traced.
    misses_switches: bool,
    /// Whether its last switch showed that those before it are missing.
    has_just_missed: bool,
    irq: Option<OpenIrq>,
    softirq: Option<OpenIrq>,
    /// The block request that was completed last, until the CPU turns to something else.
    completed: Option<(Request, Range<u64>)>,
    /// The thread of the last function_graph record, and since when they have all been that
    /// thread's.
    graph_thread: Option<(u32, u64)>,
    last_events: [LastEvent; Step::SORTS],
}

/// What tells one clock from another.
#[derive(Clone, Debug)]
struct Identity {
    clock: Clock,
    input: usize,
    boot: usize,
    release: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Domain {
    index: usize,
    identity: Identity,
    now: u64,
    cpus: Vec<Cpu>,
    threads: Threads,
    requests: Requests,
    async_markers: AsyncMarkers,
    last_switch: Option<u64>,
    /// Whether any CPU misses switches.
    misses_switches: bool,
    /// How many switches there were, and how many of them came after missing ones.
    switch_count: u64,
    miss_count: u64,
    /// In how many of those holes a thread left its CPU, and not the idle task.
    unseen_leavings: u64,
    /// The time of the last of those.
    last_miss: u64,
    has_wakeups: bool,
    /// Whether `sched_waking` has occurred, after which `sched_wakeup` is ignored.
    has_waking: bool,
}

impl Domain {
    pub(crate) fn new(index: usize, buffer: &Buffer, now: u64) -> Self {
        let session = buffer.session();
        let identity = Identity {
            clock: *buffer.clock(),
            input: session.input(),
            boot: session.boot(),
            release: session.release().map(String::from),
        };
        Self::empty(index, identity, now)
    }

    fn empty(index: usize, identity: Identity, now: u64) -> Self {
        Self {
            index,
            identity,
            now,
            cpus: Vec::new(),
            threads: Threads::default(),
            requests: Requests::default(),
            async_markers: AsyncMarkers::default(),
            last_switch: None,
            misses_switches: false,
            switch_count: 0,
            miss_count: 0,
            unseen_leavings: 0,
            last_miss: 0,
            has_wakeups: false,
            has_waking: false,
        }
    }

    pub(crate) fn restart(&mut self) {
        *self = Self::empty(self.index, self.identity.clone(), 0);
    }

    /// Whether `buffer` says that it is on this clock, of this boot of this kernel.
    pub(crate) fn has_clock_of(&self, buffer: &Buffer) -> bool {
        let (ours, session, clock) = (&self.identity, buffer.session(), buffer.clock());
        let releases = ours.release.as_deref().zip(session.release());
        let is_same_kernel = releases.is_none_or(|(ours, theirs)| ours == theirs);
        // Merging moves inputs that know their wall time onto one clock.
        let was_aligned = ours.input != session.input()
            && clock.wall_offset().is_some()
            && clock.wall_offset() == ours.clock.wall_offset();
        is_same_kernel
            && ours.boot == session.boot()
            && ours.clock.counts_ticks() == clock.counts_ticks()
            && (was_aligned || clock.id() == ours.clock.id())
    }

    pub(crate) fn now(&self) -> u64 {
        self.now
    }

    #[inline]
    pub(crate) fn advance_to(&mut self, time: u64) {
        self.now = self.now.max(time);
    }

    pub(crate) fn has_switches(&self) -> bool {
        self.last_switch.is_some()
    }

    /// A filter that keeps one thread's switches leaves a hole before about every second one.
    /// Pauses in a recording leave few, and a filter on the idle task hides no thread's leaving.
    pub(crate) fn is_filtered_by_task(&self) -> bool {
        self.miss_count > 1
            && self.miss_count * 10 > self.switch_count
            && self.unseen_leavings * 10 > self.miss_count
    }

    pub(crate) fn has_wakeups(&self) -> bool {
        self.has_wakeups
    }

    /// Acts on `step`, unless its event is a copy. Returns whether it did.
    #[inline(always)]
    pub(crate) fn take(
        &mut self,
        step: Step<'_>,
        origin: Origin,
        event: &Event<'_>,
        at: &Moment,
        out: &mut Output,
    ) -> bool {
        self.advance_to(at.time);
        if at.cpu as usize >= self.cpus.len() {
            self.cpus.resize_with(at.cpu as usize + 1, Cpu::default);
        }
        let (sort, digest) = step.digest();
        let digest = digest ^ u64::from(at.tid).rotate_right(24);
        // Nested calls and markers end one right after the other.
        let time = (!matches!(step, Step::Graph(..) | Step::Message(..))).then_some(at.time);
        if self.cpus[at.cpu as usize].last_events[sort].is_repeated_by(digest, origin, time) {
            return false;
        }
        // A switch is checked by its fields. During `exec` a thread can have its new id before the
        // trace says so.
        if !matches!(
            step,
            Step::Switch(_) | Step::Exec { .. } | Step::Rename { .. }
        ) {
            self.check_running(origin.0, at, out);
        }
        match step {
            Step::Switch(switch) => self.switch(&switch, origin.0, event, at, out),
            Step::Wake(wake) => self.wake(&wake, event, at, out),
            Step::Fork { child } => self.threads.create(child, at, out),
            Step::Exec { tid, old_tid } => self.exec(tid, old_tid, event, at, out),
            Step::Rename { tid, old, new } => self.threads.rename(tid, old, new, at),
            Step::Exit => self.exit(at, out),
            Step::SyscallEntry(call, name) => self.enter_syscall(call, name, event, at, out),
            Step::SyscallExit(call, result) => self.exit_syscall(call, result, event, at, out),
            Step::IrqEntry(kind, number, name) => self.enter_irq(kind, number, name, at, out),
            Step::IrqExit(kind, number) => self.exit_irq(kind, number, event, at, out),
            Step::Block(block_event, request) => self.block(block_event, request, event, at, out),
            Step::Graph(record, name, has_address) => {
                self.graph(record, name, has_address, event, at, out)
            }
            Step::Message(text, has_value) => self.message(text, has_value, event, at, out),
        }
        true
    }

    /// Notes the thread of an event that makes no interval.
    pub(crate) fn see(&mut self, event: &Event<'_>, at: &Moment, out: &mut Output) {
        self.advance_to(at.time);
        self.threads.see(event, at, out);
    }

    /// Ends all that is open.
    pub(crate) fn finish(&mut self, out: &mut Output) {
        let end = Moment {
            time: self.now,
            cpu: 0,
            tid: 0,
            has_tid: false,
            tag: 0,
            domain: self.index,
            input: self.identity.input,
        };
        self.finish_states(&end, out);
        self.finish_irqs(&end, out);
        self.requests.finish(&end, out);
        self.async_markers.finish(&end, out);
        self.threads.finish(&end, out);
    }
}
