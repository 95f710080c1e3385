//! The keys `tid`, `pid` and `comm`.

use super::{JsonKey, line::Piece, options::Options, value};
use tracemill_decode::Event;

const SLOTS: usize = 256;

/// The text of the tasks that were seen last. A few tasks make most of a trace's events.
#[derive(Clone, Debug)]
pub(super) struct Tasks(Box<[Slot; SLOTS]>);

/// By default this is a task of which nothing is known, whose text is rightly empty.
#[derive(Clone, Debug, Default)]
struct Slot {
    tid: Option<u32>,
    pid: Option<u32>,
    has_comm: bool,
    comm: Vec<u8>,
    text: Piece<64>,
}

impl Default for Tasks {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Slot::default())))
    }
}

impl Tasks {
    #[inline(always)]
    pub(super) fn text(&mut self, event: &Event<'_>, options: &Options) -> &Piece<64> {
        let (tid, pid, comm) = (event.tid(), event.pid(), event.comm().map(|comm| comm.as_bytes()));
        let slot = &mut self.0[tid.unwrap_or(0) as usize % SLOTS];
        if (slot.tid, slot.pid, slot.has_comm.then_some(slot.comm.as_slice())) != (tid, pid, comm) {
            slot.fill(tid, pid, comm, options);
        }
        &slot.text
    }
}

impl Slot {
    #[inline(never)]
    fn fill(&mut self, tid: Option<u32>, pid: Option<u32>, comm: Option<&[u8]>, options: &Options) {
        (self.tid, self.pid, self.has_comm) = (tid, pid, comm.is_some());
        comm.unwrap_or_default().clone_into(&mut self.comm);
        self.text.rewrite(|out| {
            value::member(b"\"tid\":", options.keep(JsonKey::Tid, tid).map(u64::from), false, out);
            value::member(b"\"pid\":", options.keep(JsonKey::Pid, pid).map(u64::from), false, out);
            if let Some(comm) = options.keep(JsonKey::Comm, comm) {
                out.extend_from_slice(b"\"comm\":");
                value::string(comm, out);
                out.push(b',');
            }
        });
    }
}
