//! A whole trace as tables, in one pass.

use super::table_set::TableSet;
use crate::Lookups;
use crate::chosen::ChosenTimeline;
use arrow_array::RecordBatch;
use arrow_schema::ArrowError;
use std::sync::Arc;
use tracemill_decode::{Buffer, Item};
use tracemill_query::Filter;
use tracemill_timeline::{Kind, Timeline};

/// The most columns that one [`Tables`] keeps, over all tables.
pub const MAX_COLUMNS: usize = 200_000;

/// What a table holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Content {
    /// The events of this name, such as `sched:sched_switch`.
    Events(Arc<str>),
    /// The gaps in which the kernel lost events.
    Losses,
    /// The intervals of this kind.
    Intervals(Kind),
}

impl Content {
    /// The events' name, or else `tracemill:lost`, `tracemill:wakeup` and so on.
    pub fn name(&self) -> String {
        match self {
            Self::Events(name) => name.to_string(),
            Self::Losses => "tracemill:lost".into(),
            Self::Intervals(kind) => format!("tracemill:{}", kind.name()),
        }
    }
}

/// Some rows of one table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableBatch {
    /// The table's number. They count from 0, and batches of one number have one schema.
    pub table: usize,
    /// What the table holds. Each input, instance and EventHeader schema has a table of its own for
    /// it.
    pub content: Content,
    /// The position of the table's input among those that were merged.
    pub input: usize,
    /// The rows. The metadata of their schema describes the input and its clock.
    pub rows: RecordBatch,
}

/// Sorts items into a table for each type of event, one for losses, and one for each kind of
/// interval.
///
/// Memory is bounded, as long as the batches are [popped](Self::pop). See [the module](super) for
/// an example.
#[derive(Debug)]
pub struct Tables {
    timeline: ChosenTimeline,
    set: TableSet,
}

impl Tables {
    /// Tables for the items of `buffers`.
    pub fn new(buffers: &[Arc<Buffer>], lookups: Lookups) -> Self {
        let timeline = Timeline::new(Kind::ALL).with_meanings(lookups.meanings.clone());
        Self {
            timeline: ChosenTimeline::new(timeline),
            set: TableSet::new(buffers, lookups),
        }
    }

    /// Gives text as dictionary arrays, which are smaller and quicker to make.
    #[must_use]
    pub fn with_dictionaries(mut self) -> Self {
        self.set.uses_dictionaries = true;
        self
    }

    /// Keeps only the events and intervals that `filter` chooses. Intervals are still paired from
    /// all that is pushed.
    #[must_use]
    pub fn with_filter(mut self, filter: Filter) -> Self {
        self.timeline.set_filter(filter);
        self
    }

    /// Adds an event or a loss, and the intervals that it ends. Returns false if the filter leaves
    /// the item out.
    #[inline]
    pub fn push(&mut self, item: &Item<'_>) -> Result<bool, ArrowError> {
        let is_chosen = self.push_without_pairing(item)?;
        self.pair(item)?;
        Ok(is_chosen)
    }

    /// Whether the filter keeps `item`.
    #[inline(always)]
    pub(crate) fn is_chosen(&mut self, item: &Item<'_>) -> bool {
        self.timeline.is_chosen(item)
    }

    /// The half of [`push`](Self::push) that adds an event or a loss.
    #[inline(always)]
    pub(crate) fn push_without_pairing(&mut self, item: &Item<'_>) -> Result<bool, ArrowError> {
        let is_chosen = self.is_chosen(item);
        match item {
            Item::Event(event) if is_chosen => self.set.push_event(event)?,
            Item::Loss(loss) => self.set.push_loss(loss)?,
            _ => {}
        }
        Ok(is_chosen)
    }

    /// The half of [`push`](Self::push) that adds intervals.
    #[inline(always)]
    pub(crate) fn pair(&mut self, item: &Item<'_>) -> Result<(), ArrowError> {
        self.timeline.push(item);
        self.push_intervals()
    }

    /// The next batch that is ready.
    #[inline]
    pub fn pop(&mut self) -> Option<TableBatch> {
        self.set.ready.pop_front()
    }

    /// Makes all remaining rows ready, at the end of the trace. Returns a line for the user on
    /// whatever was left out.
    pub fn finish(&mut self) -> Result<Vec<String>, ArrowError> {
        self.set.provide_loss_table()?;
        self.finish_pairing()
    }

    /// The same without a table of losses, for tables that only [pair](Self::pair).
    pub(crate) fn finish_pairing(&mut self) -> Result<Vec<String>, ArrowError> {
        let notes = self.timeline.finish();
        self.push_intervals()?;
        self.set.hand_over_all()?;
        Ok(notes)
    }

    #[inline(always)]
    fn push_intervals(&mut self) -> Result<(), ArrowError> {
        let mut result = Ok(());
        self.timeline.drain(|record| {
            if result.is_ok() {
                result = self.set.push_record(record);
            }
        });
        result
    }
}
