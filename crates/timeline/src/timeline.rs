//! The pass over a trace: which clock an event is on, and what a loss means.

use crate::damage::DamageSoFar;
use crate::domain::{Domain, Moment};
use crate::gaps::Gap;
use crate::kind::Kinds;
use crate::output::{MAX_HELD, Output};
use crate::progress::{Lane, Rounds};
use crate::reader::{Reader, SYSTEMS};
use crate::{Dropped, GraphReader, Kind, Record};
use tracemill_decode::session::MAX_CPUS;
use tracemill_decode::{Buffer, BufferId, Damage, DescTable, Event, EventDesc, Item, Loss};
use tracemill_print_fmt::Meanings;

/// Buffers are taken to share a clock only if their events are this near, in nanoseconds. Their
/// word is not enough: `trace-cmd extract` writes the top level's clock for every instance.
const MAX_DISTANCE: u64 = 1_000_000_000;

/// Of the events that make no interval, one in this many is checked against the switches. That is
/// enough to notice that those have stopped.
const UNREAD_PER_CHECK: u64 = 32;

/// One of the trace's buffers.
#[derive(Clone, Debug)]
struct KnownBuffer {
    id: BufferId,
    /// The domain of its clock.
    domain: usize,
    lanes: Vec<Lane>,
}

/// Turns the items of a trace into intervals, in one pass.
///
/// [`push`](Self::push) every item in time order, and [`pop`](Self::pop) the records after each
/// item or each batch.
///
/// A loss is told only with its CPU's next event, so a record is held until every CPU has had an
/// event after it, or until [`MAX_HELD`](Self::MAX_HELD) are waiting. An agent that wants them
/// sooner calls [`flush`](Self::flush).
#[derive(Clone, Debug)]
pub struct Timeline {
    /// The kinds whose events are read, which can be more than those that are given.
    read_kinds: Kinds,
    follows_all_threads: bool,
    meanings: Meanings,
    readers: DescTable<Option<Reader>>,
    buffers: Vec<KnownBuffer>,
    domains: Vec<Domain>,
    rounds: Rounds,
    output: Output,
    damage: DamageSoFar,
    /// Whether events have come from ftrace pages, and not only from perf or a text.
    has_pages: bool,
    /// How many events were of no use, and the last of them, which may be where the trace ends.
    unread: u64,
    last_unread: Option<(BufferId, u64)>,
    /// The events that were left out because their times are ticks, or because they lack a time or
    /// a CPU.
    in_ticks: u64,
    unplaced: u64,
}

impl Timeline {
    /// The most records that wait for a silent CPU.
    pub const MAX_HELD: usize = MAX_HELD;

    /// A timeline that gives the intervals and points of `kinds`. Each kind that is left out saves
    /// work.
    pub fn new(kinds: &[Kind]) -> Self {
        Self {
            read_kinds: Kinds::of(kinds),
            follows_all_threads: false,
            meanings: Meanings::new(),
            readers: DescTable::new(),
            buffers: Vec::new(),
            domains: Vec::new(),
            rounds: Rounds::new(),
            output: Output::new(Kinds::of(kinds)),
            damage: DamageSoFar::default(),
            has_pages: false,
            unread: 0,
            last_unread: None,
            in_ticks: 0,
            unplaced: 0,
        }
    }

    /// Names things with `meanings`, which can know more of the kernel than its formats say.
    #[must_use]
    pub fn with_meanings(self, meanings: Meanings) -> Self {
        Self { meanings, ..self }
    }

    /// Also reads the events of `kinds`, without giving their intervals.
    ///
    /// Then [`push`](Self::push) notices their copies, and a waker has the name of its interrupt
    /// and its request.
    #[must_use]
    pub fn also_reading(mut self, kinds: &[Kind]) -> Self {
        for &kind in kinds {
            self.read_kinds.insert(kind);
        }
        self
    }

    /// Also gives a [`Record::ThreadEnd`] for the threads that run only in other events, such as
    /// samples.
    #[must_use]
    pub fn following_all_threads(mut self) -> Self {
        self.follows_all_threads = true;
        self
    }

    /// Whether events of this type can change its records, so that a source can skip the others.
    pub fn needs(&self, desc: &EventDesc) -> bool {
        // Any event shows which thread is running, and any driver can write markers.
        let needs_all = |&kind: &Kind| {
            self.read_kinds.contains(kind) && (kind.is_state() || kind.is_from_markers())
        };
        let system = desc.format_file().map(|file| file.system());
        self.follows_all_threads
            || Kind::ALL.iter().any(needs_all)
            || system.is_none_or(|system| SYSTEMS.contains(&system))
    }

    /// Takes the next item. Returns false for a copy of an event that was delivered before.
    #[inline(always)]
    pub fn push(&mut self, item: &Item<'_>) -> bool {
        self.push_tagged(item, 0)
    }

    /// The same, with a number of the caller's that comes back in the records that the event starts
    /// or ends.
    #[inline(always)]
    pub fn push_tagged(&mut self, item: &Item<'_>, tag: u64) -> bool {
        match *item {
            // The event is passed on by value, so that it is put together only where it is needed.
            Item::Event(event) => match self.readers.get(event.desc()) {
                Some(Some(_)) => return self.read(event, tag),
                Some(None) if self.can_skip() => self.count_unread(&event),
                _ => return self.examine(event, tag),
            },
            Item::Loss(loss) => self.lose(loss),
            Item::Damage(damage) => self.meet_damage(damage),
            _ => {}
        }
        true
    }

    /// The next record that is ready.
    #[inline]
    pub fn pop(&mut self) -> Option<Record> {
        self.output.pop()
    }

    /// Shows `visit` each record that is ready, and drops it. That saves moving them out.
    #[inline(always)]
    pub fn drain(&mut self, visit: impl FnMut(&Record)) {
        self.output.drain(visit);
    }

    /// Makes every record ready that is held, for a caller who knows that no loss is still to be
    /// told.
    pub fn flush(&mut self) {
        self.output.release_all();
    }

    /// Ends the trace. The states that are open become unfinished intervals, and all else that is
    /// open is dropped.
    pub fn finish(&mut self) {
        if let Some((id, time)) = self.last_unread
            && let Some(buffer) = self.buffers.iter().find(|buffer| buffer.id == id)
        {
            self.domains[buffer.domain].advance_to(time);
        }
        for buffer in &self.buffers {
            let end = self.domains[buffer.domain].now().saturating_add(1);
            for (cpu, start) in self.damage.last_silences(&buffer.lanes, self.has_pages) {
                let cpu = Some(cpu);
                self.output.add_gap(buffer.domain, Gap { start, end, cpu });
            }
        }
        for domain in &mut self.domains {
            domain.finish(&mut self.output);
        }
        self.flush();
    }

    /// How many intervals of `kind` were dropped so far.
    pub fn dropped(&self, kind: Kind) -> Dropped {
        self.output.dropped(kind)
    }

    /// Whether `sched_switch` has occurred, without which there are no states.
    pub fn has_switches(&self) -> bool {
        self.domains.iter().any(Domain::has_switches)
    }

    /// Whether the switches are on several clocks, as those of several machines are.
    pub fn has_unrelated_switches(&self) -> bool {
        self.domains.iter().filter(|it| it.has_switches()).count() > 1
    }

    /// Whether a wake-up has occurred. Without them, a thread is asleep until it runs.
    pub fn has_wakeups(&self) -> bool {
        self.domains.iter().any(Domain::has_wakeups)
    }

    /// What a user should be told about the records, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.in_ticks != 0 {
            notes.push(format!(
                "{} events give no intervals, because their clock counts ticks of unknown length; \
                 record with a clock such as `mono`",
                self.in_ticks
            ));
        }
        if self.unplaced != 0 {
            notes.push(format!(
                "{} events give no intervals, because they have no time or no CPU",
                self.unplaced
            ));
        }
        if self.domains.iter().any(Domain::is_filtered_by_task) {
            notes.push(
                "most switches are missing, as after a filter by task, so only the times of the \
                 threads that it kept can be trusted"
                    .into(),
            );
        }
        let late = self.output.late_gap_count();
        if late != 0 {
            notes.push(format!(
                "{late} losses were told too late to drop every interval that they could \
                 have touched"
            ));
        }
        notes
    }

    /// Whether something came to light too late for the records that were already given.
    ///
    /// That is a loss after a long silence of its CPU, or a buffer with wake-ups after one with
    /// only switches. A caller who can read the trace again should [`restart`](Self::restart).
    pub fn needs_second_pass(&self) -> bool {
        self.output.late_gap_count() != 0 || self.output.has_split_states()
    }

    /// Prepares for the same items again, and keeps what the first pass learned too late.
    pub fn restart(&mut self) {
        self.output.restart();
        self.rounds = Rounds::new();
        for buffer in &mut self.buffers {
            let count = std::mem::take(&mut buffer.lanes).len();
            self.rounds.grow(&mut buffer.lanes, count);
        }
        for domain in &mut self.domains {
            domain.restart();
        }
        self.damage = DamageSoFar::default();
        self.unread = 0;
        self.in_ticks = 0;
        self.unplaced = 0;
    }

    /// Takes an event of a type that has no reader so far.
    #[inline(never)]
    fn examine(&mut self, event: Event<'_>, tag: u64) -> bool {
        if self.readers.get(event.desc()).is_none() && self.add_reader(&event) {
            return self.read(event, tag);
        }
        self.pass_over(&event);
        true
    }

    /// Whether the next event, if it makes no interval, only has to be counted.
    #[inline(always)]
    fn can_skip(&self) -> bool {
        !self.follows_all_threads && !(self.unread + 1).is_multiple_of(UNREAD_PER_CHECK)
    }

    #[inline(always)]
    fn count_unread(&mut self, event: &Event<'_>) {
        self.last_unread = event.timestamp().map(|time| (event.buffer().id(), time));
        self.unread += 1;
    }

    /// Takes an event that makes no interval.
    #[inline]
    fn pass_over(&mut self, event: &Event<'_>) {
        self.count_unread(event);
        if self.follows_all_threads {
            self.follow_thread(event);
        }
        if self.unread.is_multiple_of(UNREAD_PER_CHECK) {
            self.check_running(event);
        }
    }

    #[inline(never)]
    fn check_running(&mut self, event: &Event<'_>) -> Option<()> {
        let tid = event.value(event.desc().format()?.common_pid()?).ok()?;
        let id = event.buffer().id();
        let buffer = self.buffers.iter().position(|known| known.id == id)?;
        let moment = Moment {
            time: event.timestamp()?,
            cpu: event.cpu()?,
            tid: tid.as_u64()? as u32,
            has_tid: true,
            tag: 0,
            domain: self.buffers[buffer].domain,
            input: event.session().input(),
        };
        self.domains[moment.domain].check_running(buffer as u32, &moment, &mut self.output);
        Some(())
    }

    #[inline(never)]
    fn follow_thread(&mut self, event: &Event<'_>) {
        let Some(tid) = event.tid().filter(|&tid| tid != 0) else {
            return;
        };
        let time = event.timestamp().unwrap_or(0);
        let buffer = self.buffer_index(event.buffer(), time);
        let moment = Moment {
            time,
            cpu: 0,
            tid,
            has_tid: true,
            tag: 0,
            domain: self.buffers[buffer].domain,
            input: event.session().input(),
        };
        self.domains[moment.domain].see(event, &moment, &mut self.output);
    }

    /// Makes the reader for a new type of event. Returns whether there is one.
    #[cold]
    fn add_reader(&mut self, event: &Event<'_>) -> bool {
        let desc = event.desc();
        // A format can be attached later.
        if desc.format_id().is_some() && desc.format_file().is_none() {
            return false;
        }
        self.has_pages |= desc.attr().is_none() && !desc.is_printed();
        // A text's lines of one name can be of several types, which are no copies of each other.
        let mut origin = desc.id();
        if desc.is_printed()
            && let Some((first, _)) = self.readers.iter().find(|(it, _)| it.name() == desc.name())
        {
            origin = first.id();
        }
        let make = || Reader::new(event, origin, self.read_kinds, &mut self.meanings);
        self.readers.get_or_insert_with(desc, make).is_some()
    }

    #[inline(never)]
    fn read(&mut self, event: Event<'_>, tag: u64) -> bool {
        let event = &event;
        let desc = event.desc();
        let cpu = match event.cpu() {
            // The text of a call graph can lack the column.
            None if GraphReader::reads(desc) => Some(0),
            cpu => cpu.filter(|&cpu| cpu < MAX_CPUS),
        };
        let (Some(time), Some(cpu)) = (event.timestamp(), cpu) else {
            self.unplaced += 1;
            self.pass_over(event);
            return true;
        };
        if event.buffer().clock().counts_ticks() {
            self.in_ticks += 1;
            self.pass_over(event);
            return true;
        }
        let buffer = self.buffer_index(event.buffer(), time);
        let domain = self.buffers[buffer].domain;
        self.hear(buffer, domain, cpu, time);

        let Some(reader) = self.readers.get_or_insert_with(desc, || None) else {
            return true;
        };
        let reader_origin = reader.origin;
        let tid = reader.tid(event);
        let moment = Moment {
            time,
            cpu,
            tid: tid.unwrap_or(0),
            has_tid: tid.is_some(),
            tag,
            domain,
            input: event.session().input(),
        };
        let origin = (buffer as u32, reader_origin);
        let domain = &mut self.domains[domain];
        let is_new = reader.read(
            event,
            &mut self.meanings,
            #[inline(always)]
            |step| domain.take(step, origin, event, &moment, &mut self.output),
        );
        is_new.unwrap_or(true)
    }

    /// Notes that a CPU has had an event.
    #[inline]
    fn hear(&mut self, buffer: usize, domain: usize, cpu: u32, time: u64) {
        let lanes = &mut self.buffers[buffer].lanes;
        self.rounds.grow(lanes, cpu as usize + 1);
        let lane = &mut lanes[cpu as usize];
        if let Some(start) = self.damage.end_silence(lane) {
            let gap = Gap {
                start,
                end: time,
                cpu: Some(cpu),
            };
            self.output.add_gap(domain, gap);
        }
        if self.rounds.hear(lane, time) {
            self.output.end_round();
        }
    }

    #[cold]
    fn meet_damage(&mut self, damage: &Damage) {
        self.damage.add(damage);
        for (index, domain) in self.domains.iter().enumerate() {
            let gap = Gap {
                start: domain.now(),
                end: domain.now().saturating_add(1),
                cpu: None,
            };
            self.output.add_gap(index, gap);
        }
    }

    #[cold]
    fn lose(&mut self, loss: &Loss) {
        let known = self.buffers.iter().any(|it| it.id == loss.buffer.id());
        let time = loss.timestamp.or(loss.since);
        if !known && time.is_none() {
            return;
        }
        let buffer = self.buffer_index(&loss.buffer, time.unwrap_or(0));
        let domain = self.buffers[buffer].domain;
        let now = self.domains[domain].now();
        let end = loss.timestamp.unwrap_or(now.saturating_add(1));
        let cpu = loss.cpu.filter(|&cpu| cpu < MAX_CPUS);
        let lanes = &mut self.buffers[buffer].lanes;
        let start = match cpu {
            Some(cpu) => {
                self.rounds.grow(lanes, cpu as usize + 1);
                let last = lanes[cpu as usize].last.replace(end);
                loss.since.max(last).unwrap_or(0)
            }
            None => loss.since.unwrap_or(now),
        };
        self.output.add_gap(domain, Gap { start, end, cpu });
    }

    #[inline]
    fn buffer_index(&mut self, buffer: &Buffer, time: u64) -> usize {
        match self.buffers.iter().position(|it| it.id == buffer.id()) {
            Some(index) => index,
            None => self.add_buffer(buffer, time),
        }
    }

    /// Adds a buffer whose first event is at `time`.
    #[cold]
    fn add_buffer(&mut self, buffer: &Buffer, time: u64) -> usize {
        let session = buffer.session();
        let shared = self.domains.iter().position(|domain| {
            domain.has_clock_of(buffer) && domain.now().abs_diff(time) <= MAX_DISTANCE
        });
        let domain = shared.unwrap_or(self.domains.len());
        if shared.is_none() {
            self.domains.push(Domain::new(domain, buffer, time));
            self.output.add_domain(session.input(), session.boot());
        }
        let mut lanes = Vec::new();
        if !buffer.clock().counts_ticks() {
            let cpus = session.cpu_count().unwrap_or(0).min(MAX_CPUS);
            self.rounds.grow(&mut lanes, cpus as usize);
        }
        self.buffers.push(KnownBuffer {
            id: buffer.id(),
            domain,
            lanes,
        });
        self.buffers.len() - 1
    }
}
