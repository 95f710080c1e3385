//! The state in which an event was recorded.

use crate::kernel;
use tracemill_decode::Event;

/// The five characters of `trace_print_lat_fmt`, such as `dNh2.`, if the event has the common fields.
///
/// They tell of disabled interrupts, a pending reschedule, the interrupt context, and the depths of disabled preemption
/// and migration.
pub fn status(event: &Event<'_>) -> Option<[u8; 5]> {
    let (mut flags, preempt_count) = event.flags().zip(event.preempt_count())?;
    // This bit has stood for a lazy reschedule since Linux 6.13. Before, it had no letter in this column.
    if kernel::is_before(event.session(), (6, 13)) {
        flags &= !0x02;
    }
    let bits = |masks: &[u8]| masks.iter().fold(0, |index, mask| index << 1 | usize::from(flags & mask != 0));
    let depth = |depth: u8| b".123456789abcdef"[usize::from(depth)];
    Some([
        b".dbD"[bits(&[0x80, 0x01])],
        b".nlbpNLB"[bits(&[0x20, 0x02, 0x04])],
        b".shHzzZZ"[bits(&[0x40, 0x08, 0x10])],
        depth(preempt_count & 15),
        depth(preempt_count >> 4),
    ])
}
