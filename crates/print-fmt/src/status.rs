//! The state in which an event was recorded, as `trace_print_lat_fmt` shows it.

use crate::kernel;
use alloc::vec::Vec;
use tracemill_decode::{Buffer, Event, EventDesc, Session, emit};

const IRQS_OFF: u8 = 0x01;

const HARDIRQ: u8 = 0x08;
const SOFTIRQ: u8 = 0x10;
const NMI: u8 = 0x40;

/// The flags whose bits differ between kernels. One that a kernel lacks is 0.
#[derive(Clone, Copy)]
struct Bits {
    nmi: u8,
    bh_off: u8,
    need_resched: u8,
    preempt_resched: u8,
    lazy_resched: u8,
    irqs_unsupported: u8,
}

/// The common fields that the PREEMPT_RT patches added, up to Linux 6.5.
#[derive(Clone, Copy)]
struct RealTime {
    lazy_depth: Option<u64>,
    migrate_depth: Option<u64>,
}

impl RealTime {
    fn of(event: &Event<'_>) -> Option<Self> {
        let depth = |name| {
            event
                .common_fields()
                .find(|field| field.0 == name)?
                .1
                .ok()?
                .as_u64()
        };
        let patches = Self {
            lazy_depth: depth("common_preempt_lazy_count"),
            migrate_depth: depth("common_migrate_disable"),
        };
        (patches.lazy_depth.is_some() || patches.migrate_depth.is_some()).then_some(patches)
    }
}

impl Bits {
    fn of(session: &Session, patches: Option<RealTime>) -> Self {
        let today = Self {
            nmi: NMI,
            bh_off: 0x80,
            need_resched: 0x04,
            preempt_resched: 0x20,
            lazy_resched: 0x02,
            irqs_unsupported: 0,
        };
        let older = Self {
            lazy_resched: 0,
            irqs_unsupported: 0x02,
            ..today
        };
        let version = kernel::version(session);
        let is_real_time = version.is_none() || kernel::is_real_time(session);
        let Some(patches) = patches else {
            let is_swapped = |version| {
                version < (6, 12)
                    || (version == (6, 12)
                        && kernel::patch_level(session).is_some_and(|level| level < 6))
            };
            return match version {
                // From 6.6-rt10 until 6.12-rt6, the patches had these two the other way round.
                Some(version) if is_real_time && version >= (6, 6) && is_swapped(version) => Self {
                    need_resched: 0x02,
                    lazy_resched: 0x04,
                    ..today
                },
                Some(version) if version < if is_real_time { (6, 6) } else { (6, 13) } => older,
                _ => today,
            };
        };
        // Until no bit was left, the patches took the first one that mainline did not use.
        match version {
            Some(version) if version < (3, 13) => Self {
                preempt_resched: 0,
                lazy_resched: 0x20,
                ..older
            },
            Some(version) if version < (4, 6) => Self {
                nmi: 0,
                lazy_resched: 0x40,
                ..older
            },
            _ if patches.migrate_depth.is_some() || matches!(version, Some((5, 15 | 16))) => Self {
                bh_off: 0,
                lazy_resched: 0x80,
                ..older
            },
            _ if is_real_time => Self {
                preempt_resched: 0,
                lazy_resched: 0x20,
                ..older
            },
            // Red Hat's ordinary kernels have the patches' fields, but not lazy preemption.
            _ => older,
        }
    }
}

/// The interrupt in which an event happened. The event's task was only interrupted, and is not its
/// cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interrupt {
    /// A hardware interrupt.
    Irq,
    /// A soft interrupt.
    Softirq,
    /// A non-maskable interrupt.
    Nmi,
}

impl Interrupt {
    /// The innermost interrupt that `event` happened in. `None` in its task's own context, and
    /// without common fields.
    #[inline]
    pub fn of(event: &Event<'_>) -> Option<Self> {
        Self::from_flags(event.flags()?, event)
    }

    /// The same for a caller who has read the `common_flags` of `event`.
    #[inline(always)]
    pub fn from_flags(flags: u8, event: &Event<'_>) -> Option<Self> {
        if flags & (NMI | HARDIRQ | SOFTIRQ) == 0 {
            None
        } else if flags & NMI != 0 && has_nmi_flag(event.desc(), event.buffer(), event.payload()) {
            Some(Self::Nmi)
        } else if flags & HARDIRQ != 0 {
            Some(Self::Irq)
        } else if flags & SOFTIRQ != 0 {
            Some(Self::Softirq)
        } else {
            None
        }
    }

    /// `irq`, `softirq` or `nmi`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Irq => "irq",
            Self::Softirq => "softirq",
            Self::Nmi => "nmi",
        }
    }
}

#[cold]
fn has_nmi_flag(desc: &EventDesc, buffer: &Buffer, payload: &[u8]) -> bool {
    let patches = RealTime::of(&Event::new(desc, buffer, payload));
    Bits::of(buffer.session(), patches).nmi != 0
}

/// Appends the status characters of the traced kernel, such as `dNh2.`, or `<?>` if the event lacks
/// the common fields.
///
/// They tell of disabled interrupts, a pending reschedule, the interrupt context, and the depths of
/// disabled preemption and migration. There are four before Linux 5.15, and seven with the
/// PREEMPT_RT patches before 6.6.
pub fn write_status(event: &Event<'_>, out: &mut Vec<u8>) {
    let Some((flags, preempt_count)) = event.flags().zip(event.preempt_count()) else {
        return out.extend_from_slice(b"<?>  ");
    };
    let session = event.session();
    let patches = RealTime::of(event);
    let Bits {
        nmi,
        bh_off,
        need_resched,
        preempt_resched,
        lazy_resched,
        irqs_unsupported,
    } = Bits::of(session, patches);
    // Each mask gives one bit of the index into `letters`, the highest first.
    let letter = |letters: &[u8], masks: &[u8]| {
        let mut index = 0;
        for mask in masks {
            index = index << 1 | usize::from(flags & mask != 0);
        }
        letters[index]
    };
    out.push(letter(b".dbDXdbD", &[irqs_unsupported, bh_off, IRQS_OFF]));
    match patches {
        Some(_) => out.extend([
            letter(b".npN", &[preempt_resched, need_resched]),
            letter(b".L", &[lazy_resched]),
        ]),
        None => out.push(letter(
            b".nlbpNLB",
            &[preempt_resched, lazy_resched, need_resched],
        )),
    }
    out.push(letter(b".shHzzZZ", &[nmi, HARDIRQ, SOFTIRQ]));

    let whole = u64::from(preempt_count);
    let low = whole & 15;
    let high = whole >> 4;
    let depths = match patches {
        Some(RealTime {
            lazy_depth,
            migrate_depth: own @ Some(_),
        }) => [Some(whole), lazy_depth, own],
        Some(RealTime { lazy_depth, .. }) => [Some(low), lazy_depth, Some(high)],
        None if kernel::is_before(session, (5, 15)) => [Some(whole), None, None],
        None => [Some(low), None, Some(high)],
    };
    for depth in depths.into_iter().flatten() {
        if depth == 0 {
            out.push(b'.')
        } else {
            emit::hex(depth, 1, out)
        }
    }
}
