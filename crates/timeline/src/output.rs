//! The way out for records: what is dropped, and what waits in case a loss is still to be told.

use crate::gaps::{Gap, Gaps, Scope};
use crate::kind::Kinds;
use crate::{Interval, Kind, Point, Record, Thread};
use std::collections::VecDeque;

/// The most records that wait for a silent CPU.
pub(crate) const MAX_HELD: usize = 1 << 16;

/// How many intervals of one kind were dropped, and why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// Events were lost, or the input is damaged, between their start and their end.
    pub lost: u64,
    /// The trace has only one of their ends.
    pub unpaired: u64,
    /// Another buffer, on another clock, has the intervals of this kind.
    pub other_clock: u64,
}

impl Dropped {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.lost + self.unpaired + self.other_clock
    }
}

#[derive(Clone, Debug)]
struct Held {
    /// `None` once a loss has touched it.
    record: Option<Record>,
    end: u64,
    domain: usize,
    scope: Scope,
}

/// What is known of one domain's records.
#[derive(Clone, Debug, Default)]
struct Outlet {
    /// The input and the boot.
    recording: (usize, usize),
    gaps: Gaps,
    /// The kinds that it gives, and those that another domain of its recording gives in its place.
    given: Kinds,
    muted: Kinds,
    /// The end of the last interval that was handed out, and the gaps that were told after that and
    /// lay before it.
    handed_out_until: u64,
    late_gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    wanted: Kinds,
    outlets: Vec<Outlet>,
    held: VecDeque<Held>,
    /// How many of them are certain, and how many will be when the round ends.
    certain: usize,
    before_round: usize,
    dropped: [Dropped; Kind::ALL.len()],
    last_serial: u32,
}

impl Output {
    pub(crate) fn new(wanted: Kinds) -> Self {
        Self {
            wanted,
            outlets: Vec::new(),
            held: VecDeque::new(),
            certain: 0,
            before_round: 0,
            dropped: Default::default(),
            last_serial: 0,
        }
    }

    pub(crate) fn add_domain(&mut self, input: usize, boot: usize) {
        self.outlets.push(Outlet {
            recording: (input, boot),
            ..Outlet::default()
        });
    }

    #[inline]
    pub(crate) fn wants(&self, kind: Kind) -> bool {
        self.wanted.contains(kind)
    }

    pub(crate) fn new_thread(&mut self, tid: u32) -> Thread {
        self.last_serial = self.last_serial.checked_add(1).unwrap_or(1);
        Thread::new(self.last_serial, tid)
    }

    /// Whether a loss touches what started at `start` and lasts until `now`.
    #[inline]
    pub(crate) fn is_touched(&mut self, domain: usize, start: u64, now: u64, scope: Scope) -> bool {
        self.outlets[domain].gaps.touch(start, now, scope)
    }

    #[inline(always)]
    pub(crate) fn add_interval(&mut self, domain: usize, interval: Interval, scope: Scope) {
        let kind = interval.kind;
        if !self.wants(kind) {
            return;
        }
        if self.is_touched(domain, interval.start, interval.end, scope) {
            self.dropped[kind as usize].lost += 1;
        } else if interval.end < interval.start {
            self.dropped[kind as usize].unpaired += 1;
        } else if self.outlets[domain].given.contains(kind) || self.claim(domain, kind) {
            self.held.push_back(Held {
                end: interval.end,
                record: Some(Record::Interval(interval)),
                domain,
                scope,
            });
        } else {
            self.dropped[kind as usize].other_clock += 1;
        }
    }

    pub(crate) fn add_point(&mut self, domain: usize, point: Point) {
        if self.wants(point.kind) {
            self.add_certain(domain, point.time, Record::Point(point));
        }
    }

    pub(crate) fn add_thread_end(
        &mut self,
        domain: usize,
        time: u64,
        thread: Thread,
        last_seen: u64,
    ) {
        self.add_certain(domain, time, Record::ThreadEnd { thread, last_seen });
    }

    fn add_certain(&mut self, domain: usize, end: u64, record: Record) {
        self.held.push_back(Held {
            record: Some(record),
            end,
            domain,
            scope: Scope::AnyCpu,
        });
    }

    /// Counts an interval that was open from `start` until `now`, and whose end never came.
    pub(crate) fn drop_open(&mut self, domain: usize, kind: Kind, start: u64, now: u64) {
        if !self.wants(kind) {
            return;
        }
        if self.is_touched(domain, start, now, Scope::AnyCpu) {
            self.dropped[kind as usize].lost += 1;
        } else {
            self.dropped[kind as usize].unpaired += 1;
        }
    }

    pub(crate) fn drop_unpaired(&mut self, kind: Kind, count: u64) {
        if self.wants(kind) {
            self.dropped[kind as usize].unpaired += count;
        }
    }

    pub(crate) fn dropped(&self, kind: Kind) -> Dropped {
        self.dropped[kind as usize]
    }

    /// Lets `domain` give the intervals of `kind`, unless another domain of its recording does.
    ///
    /// Across clocks a copy of an event cannot be recognized, so only one of them may count.
    #[cold]
    fn claim(&mut self, domain: usize, kind: Kind) -> bool {
        let together = Self::claimed_together(kind);
        let recording = self.outlets[domain].recording;
        let is_taken = self
            .outlets
            .iter()
            .any(|other| other.recording == recording && other.given.contains(kind));
        let outlet = &mut self.outlets[domain];
        if outlet.muted.contains(kind) || (is_taken && !kind.is_from_markers()) {
            outlet.muted.insert(kind);
            return false;
        }
        for kind in together {
            outlet.given.insert(kind);
        }
        true
    }

    /// The states that switches alone give must all come from one domain.
    fn claimed_together(kind: Kind) -> Vec<Kind> {
        let needs_only_switches = |kind: &Kind| kind.is_state() && *kind != Kind::Wakeup;
        if !needs_only_switches(&kind) {
            return vec![kind];
        }
        let states = Kind::STATES.iter().copied();
        states.filter(needs_only_switches).collect()
    }

    /// Drops the held intervals that `gap` touches, and those that are still open.
    pub(crate) fn add_gap(&mut self, domain: usize, gap: Gap) {
        let outlet = &mut self.outlets[domain];
        // A gap that was foreseen has already kept its intervals from being handed out.
        if gap.start < outlet.handed_out_until && !outlet.gaps.was_foreseen(gap) {
            outlet.late_gaps.push(gap);
        }
        outlet.gaps.add(gap);
        for held in self.held.iter_mut().rev() {
            if held.domain != domain {
                continue;
            }
            if held.end <= gap.start {
                break;
            }
            if let Some(Record::Interval(interval)) = &held.record
                && gap.touches(interval.start, interval.end, held.scope)
            {
                self.dropped[interval.kind as usize].lost += 1;
                held.record = None;
            }
        }
    }

    #[inline]
    pub(crate) fn end_round(&mut self) {
        self.certain = self.certain.max(self.before_round);
        self.before_round = self.held.len();
    }

    pub(crate) fn release_all(&mut self) {
        self.certain = self.held.len();
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Record> {
        loop {
            let record = self.hand_out()?.take();
            self.held.pop_front();
            if record.is_some() {
                return record;
            }
        }
    }

    /// The test is apart from the loop, so that a caller can afford it after each event.
    #[inline(always)]
    pub(crate) fn drain(&mut self, visit: impl FnMut(&Record)) {
        if self.is_ready() {
            self.drain_ready(visit);
        }
    }

    #[inline(always)]
    fn is_ready(&self) -> bool {
        self.certain != 0 || self.held.len() > MAX_HELD
    }

    #[inline(never)]
    fn drain_ready(&mut self, mut visit: impl FnMut(&Record)) {
        while let Some(record) = self.hand_out() {
            if let Some(record) = record {
                visit(record);
            }
            self.held.pop_front();
        }
    }

    /// The first of the held records, if it is ready. The caller must then remove it.
    #[inline]
    fn hand_out(&mut self) -> Option<&mut Option<Record>> {
        if !self.is_ready() {
            return None;
        }
        let held = self.held.front_mut()?;
        self.certain = self.certain.saturating_sub(1);
        self.before_round = self.before_round.saturating_sub(1);
        if let Some(Record::Interval(_)) = held.record {
            self.outlets[held.domain].handed_out_until = held.end;
        }
        Some(&mut held.record)
    }

    pub(crate) fn late_gap_count(&self) -> usize {
        self.outlets
            .iter()
            .map(|outlet| outlet.late_gaps.len())
            .sum()
    }

    /// Whether a domain with wake-ups had to leave the other states to one without them.
    pub(crate) fn has_split_states(&self) -> bool {
        self.outlets.iter().any(Outlet::has_lost_its_states)
    }

    /// Starts again, and keeps what was learned too late.
    pub(crate) fn restart(&mut self) {
        let earlier = std::mem::replace(self, Self::new(self.wanted));
        for outlet in earlier.outlets {
            let given = if outlet.has_lost_its_states() {
                Kinds::of(Kind::STATES)
            } else {
                Kinds::default()
            };
            self.outlets.push(Outlet {
                recording: outlet.recording,
                gaps: Gaps::foreseeing(outlet.late_gaps),
                given,
                ..Outlet::default()
            });
        }
    }
}

impl Outlet {
    fn has_lost_its_states(&self) -> bool {
        let is_muted = |&kind: &Kind| self.muted.contains(kind);
        self.given.contains(Kind::Wakeup) && Kind::STATES.iter().any(is_muted)
    }
}
