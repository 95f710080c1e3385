//! Choosing intervals with the filter that chooses events.

use std::ops::RangeInclusive;
use tracemill_decode::Item;
use tracemill_query::Filter;
use tracemill_timeline::{Interval, Record, Thread};

/// The tag of an event that the filter's names, instances or expressions leave out.
const LEFT_OUT: u64 = 1;

/// Applies a [`Filter`] to intervals, which are paired from all events. So a chosen thread still
/// has its waker.
///
/// | condition | keeps the intervals |
/// |---|---|
/// | window | that overlap it |
/// | CPU | whose [`cpu`](Interval::cpu) it is |
/// | thread, process, name | of that thread |
/// | event, instance, expression | whose first or last event it keeps |
#[derive(Clone, Debug)]
pub struct Selection {
    filter: Filter,
    window: RangeInclusive<u64>,
    has_content_conditions: bool,
}

impl Selection {
    /// The selection that `filter` stands for.
    pub fn new(filter: &Filter) -> Self {
        Self {
            filter: filter.clone(),
            window: filter.window().unwrap_or(0..=u64::MAX),
            has_content_conditions: filter.has_content_conditions(),
        }
    }

    /// The tag to [push](tracemill_timeline::Timeline::push_tagged) `item` with.
    #[inline(always)]
    pub fn tag(&mut self, item: &Item<'_>) -> u64 {
        match *item {
            Item::Event(event) if self.has_content_conditions => {
                LEFT_OUT * u64::from(!self.filter.matches_content(&event))
            }
            _ => 0,
        }
    }

    /// Whether `interval` meets every condition, judging its thread by what was known of it then.
    pub fn keeps(&self, interval: &Interval) -> bool {
        self.keeps_for_any_thread(interval) && self.keeps_thread(&interval.thread)
    }

    /// The same for any record. The end of a thread is always kept.
    pub fn keeps_record(&self, record: &Record) -> bool {
        match record {
            Record::Interval(interval) => self.keeps(interval),
            Record::Point(point) => {
                point.tag != LEFT_OUT
                    && self.window.contains(&point.time)
                    && self.filter.matches_cpu(point.cpu)
                    && self.keeps_thread(&point.thread)
            }
            Record::ThreadEnd { .. } => true,
        }
    }

    /// Whether `interval` meets the conditions that are not about its thread.
    #[inline]
    pub fn keeps_for_any_thread(&self, interval: &Interval) -> bool {
        let has_kept_end = interval.end_tag != LEFT_OUT && !interval.is_unfinished;
        (interval.start_tag != LEFT_OUT || has_kept_end)
            && interval.start <= *self.window.end()
            && interval.end >= *self.window.start()
            && self.filter.matches_cpu(interval.cpu)
    }

    /// Whether `thread` is chosen. Its process and its last name are known only at its end.
    pub fn keeps_thread(&self, thread: &Thread) -> bool {
        let comm = thread.comm().map(|comm| comm.as_bytes());
        self.filter.matches_task(thread.tid(), thread.pid(), comm)
    }

    /// Whether some threads are not chosen.
    pub fn chooses_threads(&self) -> bool {
        self.filter.has_task_conditions()
    }

    /// How much of `interval` lies in the window.
    #[inline]
    pub fn time_in_window(&self, interval: &Interval) -> u64 {
        let start = interval.start.max(*self.window.start());
        interval.end.min(*self.window.end()).saturating_sub(start)
    }
}
