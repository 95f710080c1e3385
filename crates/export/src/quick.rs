//! The loop in which text and JSON write their usual events.

use tracemill_decode::Event;
use tracemill_decode::emit::{Line, Scratch};
use tracemill_stream::Batch;

/// Writes an event from what it has remembered of earlier ones.
pub(crate) trait WriteQuickly {
    /// `None` if `event` needs something new to be worked out, or does not fit.
    fn event_quickly(&mut self, event: &Event<'_>, line: &mut Line<'_>) -> Option<()>;

    /// Appends the events of `batch` from `start` on, as long as that works, and returns the index
    /// at which it stopped. Nearly all the time goes here.
    #[inline(never)]
    fn write_quickly(
        &mut self,
        batch: &Batch,
        start: usize,
        max_len: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> usize {
        scratch.append_while(start, max_len, out, |index, line| {
            self.event_quickly(&batch.event(index)?, line)
        })
    }
}
