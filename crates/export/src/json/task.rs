//! The keys `source`, `instance`, `cpu`, `tid`, `pid` and `comm`.

use super::{JsonKey, options::Options, value};
use crate::task_texts::{Shown, TaskTexts};
use tracemill_decode::{Buffer, ByteOrder, Event, emit::Fragment};

/// The text of the tasks that were seen last, for each CPU.
#[derive(Clone, Debug, Default)]
pub(super) struct Tasks(TaskTexts<Fragment<64>>);

impl Tasks {
    /// The text for `event`, if it is remembered. `tid_offset` is where the four bytes of
    /// `common_pid` are, if no sample tells the task.
    #[inline(always)]
    pub(super) fn known(
        &self,
        event: &Event<'_>,
        tid_offset: Option<u32>,
    ) -> Option<&Fragment<64>> {
        self.0.get(event, shown(event, tid_offset)?)
    }

    pub(super) fn write(
        &mut self,
        event: &Event<'_>,
        tid_offset: Option<u32>,
        options: &Options,
        out: &mut Vec<u8>,
    ) {
        if let Some(text) = self.known(event, tid_offset) {
            return text.append_to(out);
        }
        let start = out.len();
        write_members(event, options, out);
        if let Some(shown) = shown(event, tid_offset) {
            self.0.insert(event, shown, Fragment::new(&out[start..]));
        }
    }
}

#[inline(always)]
fn shown(event: &Event<'_>, tid_offset: Option<u32>) -> Option<Shown> {
    let tid = match tid_offset {
        Some(offset) => ByteOrder::NATIVE.read::<u32>(event.payload(), offset as usize)?,
        None => event.tracked_task()?.tid(),
    };
    Some(Shown {
        numbers: u64::from(tid) << 32 | u64::from(event.cpu().unwrap_or(u32::MAX)),
        more_numbers: 0,
        is_perf: false,
    })
}

fn write_members(event: &Event<'_>, options: &Options, out: &mut Vec<u8>) {
    write_origin(event.buffer(), options, out);
    let number = |key, number: Option<u32>| options.keep(key, number).map(u64::from);
    value::member(b"\"cpu\":", number(JsonKey::Cpu, event.cpu()), false, out);
    value::member(b"\"tid\":", number(JsonKey::Tid, event.tid()), false, out);
    value::member(b"\"pid\":", number(JsonKey::Pid, event.pid()), false, out);
    if let Some(comm) = options.keep(JsonKey::Comm, event.comm()) {
        out.extend_from_slice(b"\"comm\":");
        value::string(comm.as_bytes(), out);
        out.push(b',');
    }
}

/// Appends the keys `source` and `instance`.
pub(super) fn write_origin(buffer: &Buffer, options: &Options, out: &mut Vec<u8>) {
    let source = options.source.then(|| buffer.session().input() as u64);
    value::member(b"\"source\":", source, false, out);
    if let Some(instance) = options.keep(JsonKey::Instance, buffer.instance()) {
        out.extend_from_slice(b"\"instance\":");
        value::string(instance.as_bytes(), out);
        out.push(b',');
    }
}
