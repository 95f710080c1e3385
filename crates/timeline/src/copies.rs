//! Noticing one event that was recorded twice: in two instances, by two perf attrs, in two inputs,
//! or by perf, which at times writes a stretch of its ring buffer again.

use tracemill_decode::DescId;

/// Where an event came from: its buffer's place among the timeline's, and its type.
pub(crate) type Origin = (u32, DescId);

/// The last event of one sort on one CPU.
///
/// A tracepoint calls its probes one after the other, so on its CPU the copies of an event follow
/// it before any other event of its sort. Their times differ a little.
#[derive(Clone, Debug, Default)]
pub(crate) struct LastEvent {
    digest: u64,
    time: u64,
    /// The first to deliver it, and those that have followed.
    origin: Option<Origin>,
    others: Vec<Origin>,
}

impl LastEvent {
    /// Whether an event is a copy of the last one. If it is not, it becomes the last one.
    ///
    /// From one origin, a copy has the same `time`. That is `None` for events that can well happen
    /// twice within one tick of a clock.
    #[inline(always)]
    pub(crate) fn is_repeated_by(
        &mut self,
        digest: u64,
        origin: Origin,
        time: Option<u64>,
    ) -> bool {
        if digest == self.digest
            && let Some(first) = self.origin
        {
            if first != origin && !self.others.contains(&origin) {
                self.others.push(origin);
                return true;
            }
            if time == Some(self.time) {
                return true;
            }
        }
        self.digest = digest;
        self.time = time.unwrap_or(0);
        self.origin = Some(origin);
        self.others.clear();
        false
    }
}
