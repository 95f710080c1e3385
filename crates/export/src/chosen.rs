//! A timeline that sees every event, behind a filter that chooses what is written.

use tracemill_analysis::Selection;
use tracemill_decode::Item;
use tracemill_query::Filter;
use tracemill_timeline::{Record, Timeline};

/// Pairing only the events that a filter keeps would join the start of one interval to the end of
/// another.
#[derive(Debug)]
pub(crate) struct ChosenTimeline {
    timeline: Timeline,
    /// `None` if everything is chosen.
    choice: Option<(Filter, Selection)>,
}

impl ChosenTimeline {
    pub(crate) fn new(timeline: Timeline) -> Self {
        Self {
            timeline,
            choice: None,
        }
    }

    pub(crate) fn set_filter(&mut self, filter: Filter) {
        let selection = Selection::new(&filter);
        self.choice = (!filter.is_empty()).then_some((filter, selection));
    }

    /// Whether to write `item`. Every loss is chosen.
    #[inline(always)]
    pub(crate) fn is_chosen(&mut self, item: &Item<'_>) -> bool {
        match (&mut self.choice, *item) {
            (Some((filter, _)), Item::Event(event)) => filter.matches(&event),
            _ => true,
        }
    }

    /// Takes any item, chosen or not. Returns false for a copy of an event that another buffer has
    /// delivered.
    #[inline(always)]
    pub(crate) fn push(&mut self, item: &Item<'_>) -> bool {
        let tag = match &mut self.choice {
            Some((_, selection)) => selection.tag(item),
            None => 0,
        };
        self.timeline.push_tagged(item, tag)
    }

    /// Ends the trace, and returns what a user should be told about the records.
    pub(crate) fn finish(&mut self) -> Vec<String> {
        self.timeline.finish();
        self.timeline.notes()
    }

    /// Shows `visit` each chosen record that is ready.
    #[inline(always)]
    pub(crate) fn drain(&mut self, mut visit: impl FnMut(&Record)) {
        let selection = self.choice.as_ref().map(|(_, selection)| selection);
        self.timeline.drain(|record| {
            if selection.is_none_or(|selection| selection.keeps_record(record)) {
                visit(record);
            }
        });
    }
}
