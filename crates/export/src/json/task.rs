//! The keys `tid`, `pid` and `comm`.

use super::{JsonKey, options::Options, value};
use tracemill_decode::Event;

const SLOTS: usize = 256;

/// The text of the tasks that were seen last. A few tasks make most of a trace's events.
#[derive(Clone, Debug)]
pub(super) struct Tasks(Box<[Slot; SLOTS]>);

/// By default this is a task of which nothing is known, whose text is rightly empty.
#[derive(Clone, Debug, Default)]
struct Slot {
    ids: [Option<u32>; 2],
    has_comm: bool,
    comm: Vec<u8>,
    text: Vec<u8>,
}

impl Default for Tasks {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| Slot::default())))
    }
}

impl Tasks {
    #[inline(always)]
    pub(super) fn write(&mut self, event: &Event<'_>, options: &Options, out: &mut Vec<u8>) {
        let (ids, comm) = ([event.tid(), event.pid()], event.comm().map(|comm| comm.as_bytes()));
        let slot = &mut self.0[ids[0].unwrap_or(0) as usize % SLOTS];
        if slot.ids != ids || slot.has_comm.then_some(slot.comm.as_slice()) != comm {
            slot.fill(ids, comm, options);
        }
        out.extend_from_slice(&slot.text);
    }
}

impl Slot {
    #[inline(never)]
    fn fill(&mut self, [tid, pid]: [Option<u32>; 2], comm: Option<&[u8]>, options: &Options) {
        (self.ids, self.has_comm) = ([tid, pid], comm.is_some());
        comm.unwrap_or_default().clone_into(&mut self.comm);
        let text = &mut self.text;
        text.clear();
        value::member(b"\"tid\":", options.keep(JsonKey::Tid, tid).map(u64::from), false, text);
        value::member(b"\"pid\":", options.keep(JsonKey::Pid, pid).map(u64::from), false, text);
        if let Some(comm) = options.keep(JsonKey::Comm, comm) {
            text.extend_from_slice(b"\"comm\":");
            value::string(comm, text);
            text.push(b',');
        }
    }
}
