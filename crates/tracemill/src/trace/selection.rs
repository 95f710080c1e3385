//! Deciding which of a source's items a trace delivers.

use super::no_match::Tally;
use crate::{Filter, Item, Mismatch};
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;
use tracemill_decode::{Buffer, BufferId};
use tracemill_stream::{Batch, Source};

/// The filter, and the time that was sought.
#[derive(Debug, Default)]
pub(super) struct Selection {
    filter: Option<Filter>,
    /// The time before which everything is dropped.
    start: u64,
    /// The end of the filter's window.
    end: Option<u64>,
    past_end: CpusPastEnd,
    met_damage: bool,
    /// Whether events that fail only the conditions on CPUs, tasks and fields are delivered
    /// nonetheless.
    pub(super) is_widened: bool,
    /// How many were delivered for that reason alone.
    pub(super) extra_events: u64,
    pub(super) tally: Tally,
    /// Whether the source has nothing more inside the window.
    is_exhausted: bool,
}

impl Selection {
    pub(super) fn set_filter(&mut self, filter: Filter) {
        self.end = filter
            .window()
            .map(|window| *window.end())
            .filter(|&end| end != u64::MAX);
        self.filter = Some(filter).filter(|filter| !filter.is_empty());
        self.tally = Tally::default();
        self.restart_at(self.start);
    }

    pub(super) fn restart_at(&mut self, start: u64) {
        self.start = start;
        self.past_end = CpusPastEnd::default();
        self.is_exhausted = false;
    }

    pub(super) fn filter(&self) -> Option<&Filter> {
        self.filter.as_ref()
    }

    /// The end of the filter's window.
    pub(super) fn window_end(&self) -> u64 {
        self.end.unwrap_or(u64::MAX)
    }

    /// The start of the filter's window.
    pub(super) fn window_start(&self) -> u64 {
        self.filter
            .as_ref()
            .and_then(Filter::window)
            .map_or(0, |window| *window.start())
    }

    pub(super) fn keeps_everything(&self) -> bool {
        self.filter.is_none() && self.start == 0
    }

    /// Whether no later item of the source can be selected.
    pub(super) fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Removes what is not selected from `batch`, which `source` filled last.
    pub(super) fn apply(&mut self, batch: &mut Batch, source: &dyn Source) {
        if self.keeps_everything() {
            return;
        }
        batch.retain(|item| self.keeps(item));
        if let Some(end) = self.end
            && !self.past_end.0.is_empty()
        {
            // After damage a time may be wrong, and only the source can tell.
            let by_cpus = || !self.met_damage && self.past_end.has_all(source.buffers());
            self.is_exhausted = source.has_passed(end).unwrap_or_else(by_cpus);
        }
    }

    #[inline]
    fn keeps(&mut self, item: Item<'_>) -> bool {
        let is_past_end = |time: Option<u64>| self.end.is_some() && time > self.end;
        match item {
            Item::Event(event) => {
                let time = event.timestamp();
                if is_past_end(time) {
                    self.past_end.insert(event.buffer(), event.cpu());
                }
                let mismatch = match time {
                    None if self.start != 0 => Some(Mismatch::NoTime),
                    Some(time) if time < self.start => Some(Mismatch::Time),
                    _ => self
                        .filter
                        .as_mut()
                        .and_then(|filter| filter.mismatch(&event)),
                };
                match mismatch {
                    Some(reason) => self.tally.drop_event(reason, time),
                    None => self.tally.has_kept = true,
                }
                let is_extra = self.is_widened && mismatch >= Some(Mismatch::NoCpu);
                self.extra_events += u64::from(is_extra);
                mismatch.is_none() || is_extra
            }
            Item::Loss(loss) => {
                let starts_later =
                    is_past_end(loss.since) || self.past_end.contains(&loss.buffer, loss.cpu);
                !starts_later && loss.timestamp.is_none_or(|time| time >= self.start)
            }
            _ => {
                self.met_damage = true;
                true
            }
        }
    }
}

/// For each buffer, the CPUs that had an event after the window.
///
/// The kernel reports a loss only with the CPU's next event, however much later that is. So unless
/// the source can tell that none is due, reading goes on until every CPU has had an event. A sample
/// that names no CPU stands for all.
#[derive(Debug, Default)]
struct CpusPastEnd(HashMap<BufferId, HashSet<Option<u32>>>);

impl CpusPastEnd {
    fn insert(&mut self, buffer: &Buffer, cpu: Option<u32>) {
        self.0.entry(buffer.id()).or_default().insert(cpu);
    }

    fn contains(&self, buffer: &Buffer, cpu: Option<u32>) -> bool {
        self.0
            .get(&buffer.id())
            .is_some_and(|cpus| cpus.contains(&cpu))
    }

    fn has_all(&self, buffers: &[Arc<Buffer>]) -> bool {
        buffers.iter().all(|buffer| {
            let Some(cpus) = self.0.get(&buffer.id()) else {
                return false;
            };
            let cpu_count = buffer.session().cpu_count().filter(|&count| count != 0);
            cpus.contains(&None) || cpu_count.is_some_and(|count| cpus.len() >= count as usize)
        })
    }
}
