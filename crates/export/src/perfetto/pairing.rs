//! The first stage of the writer: choosing events, and writing what is paired from them.

use super::native::is_paired;
use super::tracks::Tracks;
use super::{MAX_CPUS, packets};
use crate::Lookups;
use crate::chosen::ChosenTimeline;
use std::sync::Arc;
use tracemill_decode::{Buffer, Event, Item};
use tracemill_query::Filter;
use tracemill_timeline::{Kind, Timeline};

/// What becomes slices and counters. Perfetto pairs scheduler and interrupt events itself.
const TRACK_KINDS: &[Kind] = &[
    Kind::Syscall,
    Kind::Function,
    Kind::Block,
    Kind::Marker,
    Kind::AsyncMarker,
    Kind::Counter,
    Kind::Instant,
];

/// Why an event has no place in a Perfetto trace.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("Perfetto takes only CPUs below {MAX_CPUS}")]
    Cpu,
    #[error(
        "their clock counts ticks, and that of the other events nanoseconds; convert them apart"
    )]
    Ticks,
}

#[derive(Debug)]
pub(super) struct Pairing {
    lookups: Lookups,
    timeline: ChosenTimeline,
    tracks: Tracks,
    /// Whether the times that are written are ticks. That is so only if no buffer has nanoseconds.
    is_in_ticks: bool,
    /// The time of the last event.
    timestamp: Option<u64>,
    events_without_time: u64,
    events_without_cpu: u64,
    losses_without_cpu: u64,
}

impl Pairing {
    pub(super) fn new(buffers: &[Arc<Buffer>], lookups: Lookups) -> Self {
        let timeline = Timeline::new(TRACK_KINDS)
            .also_reading(Kind::ALL)
            .following_all_threads()
            .with_meanings(lookups.meanings.clone());
        Self {
            lookups,
            timeline: ChosenTimeline::new(timeline),
            tracks: Tracks::default(),
            is_in_ticks: !buffers.is_empty() && buffers.iter().all(|it| it.clock().counts_ticks()),
            timestamp: None,
            events_without_time: 0,
            events_without_cpu: 0,
            losses_without_cpu: 0,
        }
    }

    pub(super) fn set_filter(&mut self, filter: Filter) {
        self.timeline.set_filter(filter);
    }

    /// Appends the slices that `item` ends. For an event that is to be written, returns its time.
    #[inline]
    pub(super) fn push(
        &mut self,
        item: &Item<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<u64>, Refusal> {
        let is_chosen = self.timeline.is_chosen(item);
        if is_chosen && let Item::Event(event) = item {
            self.check(event)?;
        }
        let is_copy = !self.timeline.push(item);
        let mut timestamp = None;
        match item {
            Item::Event(event) if is_chosen && !(is_copy && is_paired(event)) => {
                timestamp = Some(self.place(event, out));
            }
            Item::Loss(loss) if loss.cpu.is_none() => self.losses_without_cpu += 1,
            _ => {}
        }
        self.write_records(out);
        Ok(timestamp)
    }

    /// Appends all that is left, and returns what a user should be told.
    pub(super) fn finish(&mut self, out: &mut Vec<u8>) -> Vec<String> {
        let mut notes = self.timeline.finish();
        self.add_notes(&mut notes);
        self.write_records(out);
        self.tracks.finish(out);
        notes
    }

    #[inline]
    fn check(&self, event: &Event<'_>) -> Result<(), Refusal> {
        if event.cpu().is_some_and(|cpu| cpu >= MAX_CPUS) {
            Err(Refusal::Cpu)
        } else if event.buffer().clock().counts_ticks() && !self.is_in_ticks {
            Err(Refusal::Ticks)
        } else {
            Ok(())
        }
    }

    /// Gives `event` a time, and if it has no CPU a place on its thread's track.
    #[inline]
    fn place(&mut self, event: &Event<'_>, out: &mut Vec<u8>) -> u64 {
        if event.timestamp().is_none() {
            self.events_without_time += 1;
        }
        let timestamp = event.timestamp().or(self.timestamp).unwrap_or(0);
        if self.timestamp.replace(timestamp).is_none()
            && let Some(wall) = event.wall_time()
            && let Ok(wall) = wall.unix_nanos().try_into()
        {
            packets::clock_snapshot(timestamp, wall, out);
        }
        if event.cpu().is_none() {
            self.events_without_cpu += 1;
            self.tracks
                .write_instant(event, timestamp, &mut self.lookups, out);
        }
        timestamp
    }

    #[inline]
    fn write_records(&mut self, out: &mut Vec<u8>) {
        self.timeline
            .drain(|record| self.tracks.write_record(record, out));
    }

    fn add_notes(&self, notes: &mut Vec<String>) {
        if self.is_in_ticks && self.timestamp.is_some() {
            notes.push("the trace's clock counts ticks of unknown length, which Perfetto will show as nanoseconds".into());
        }
        let counted = [
            (
                self.events_without_time,
                "events have no time, and are shown at that of the event before them",
            ),
            (
                self.events_without_cpu,
                "events have no CPU, and are shown on their threads' tracks; Perfetto lists stack samples without one \
                 under CPU 0. Record with --sample-cpu",
            ),
            (
                self.losses_without_cpu,
                "losses have no CPU, so Perfetto cannot show them",
            ),
        ];
        for (count, what) in counted {
            if count != 0 {
                notes.push(format!("{count} {what}"));
            }
        }
    }
}
