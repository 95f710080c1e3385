//! What the fields of an event mean: bytes or text, and the words that the kernel prints for
//! numbers.

mod bytes;
mod format;
mod key;
mod layout;
mod message;
mod namer;
mod syscall;
mod syscall_tables;
mod words;

pub use format::{FormatMeaning, Meaning};
pub use key::NamesKey;
pub use syscall::CallRegisters;

use crate::per_format::PerFormat;
use crate::setting::Setting;
use alloc::vec::Vec;
use namer::WordCache;
use syscall::CompatTasks;
use tracemill_decode::{Event, EventDesc, Session, Text};

/// Gives the words that the kernel prints for an event's numbers, and the message of a
/// `trace_printk`.
///
/// Each format is examined once, and words are remembered by their numbers.
/// [`Printer::meanings`](crate::Printer::meanings) gives one that knows all that the printer knows,
/// such as the enums in BTF.
///
/// ```
/// use tracemill_print_fmt::{Meaning, Meanings};
/// use tracemill_print_fmt::decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, LongSize, Session};
///
/// let text = br#"name: softirq_entry
/// ID: 170
/// format:
///     field:unsigned int vec; offset:4; size:4; signed:0;
///
/// print fmt: "[action=%s]", __print_symbolic(REC->vec, { 7, "SCHED" }, { 9, "RCU" })"#;
/// let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
/// let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
/// let event = Event::new(&desc, &buffer, &[170, 0, 0, 0, 9, 0, 0, 0]);
///
/// let mut meanings = Meanings::new();
/// assert_eq!(meanings.of(&desc, buffer.session()).fields(), [Meaning::Enum]);
/// assert_eq!(meanings.name(&event, 0), Some("RCU"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Meanings {
    setting: Setting,
    formats: PerFormat<FormatMeaning>,
    words: WordCache,
    compat_tasks: CompatTasks,
    /// The text that `message` lends out.
    message: Vec<u8>,
}

impl Meanings {
    /// Meanings that know only what each event's format and session say.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with_setting(setting: Setting) -> Self {
        Self {
            setting,
            ..Self::default()
        }
    }

    /// What the format of `desc` says of its fields, on the kernel of `session`.
    #[inline]
    pub fn of(&mut self, desc: &EventDesc, session: &Session) -> &FormatMeaning {
        self.formats.get(desc, session, || {
            FormatMeaning::new(desc, session, &self.setting, &mut self.words)
        })
    }

    /// The word for the field at `index` among the format's own: a function's name without offset
    /// or module, a string, an enumerator, flags as the kernel joins them, or the name of a system
    /// call.
    ///
    /// `None` where the input cannot tell, and where the kernel prints only a number or nothing.
    /// The numbers of a 32-bit task on a 64-bit kernel have no names. Such a task is remembered
    /// from the entry whose [registers](CallRegisters) show it, so ask for entries as well as
    /// exits, in order.
    #[inline(always)]
    pub fn name(&mut self, event: &Event<'_>, index: usize) -> Option<&str> {
        let desc = event.desc();
        let session = event.session();
        let format = self.formats.get(desc, session, || {
            FormatMeaning::new(desc, session, &self.setting, &mut self.words)
        });
        let namer = format.namers.get(index)?.as_ref()?;
        if format.is_system_call && self.compat_tasks.observe(event, format.registers.as_ref()) {
            return None;
        }
        self.words.word(namer, event)
    }

    /// What all [names](Self::name) of `event` follow from, which is much cheaper to get than they
    /// are. `None` for the few events that have no such key.
    #[inline(always)]
    pub fn key(&mut self, event: &Event<'_>) -> Option<NamesKey> {
        let desc = event.desc();
        let session = event.session();
        let format = self.formats.get(desc, session, || {
            FormatMeaning::new(desc, session, &self.setting, &mut self.words)
        });
        if format.is_system_call && self.compat_tasks.observe(event, format.registers.as_ref()) {
            return None;
        }
        format.key_fields.as_ref()?.read(event)
    }

    /// The [key](Self::key) of `event`, unless there is something to be learned from it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn known_key(&self, event: &Event<'_>) -> Option<NamesKey> {
        let format = self.formats.known(event.desc(), event.session())?;
        if format.is_system_call
            && self
                .compat_tasks
                .may_concern(event, format.registers.as_ref())
        {
            return None;
        }
        format.key_fields.as_ref()?.read(event)
    }

    /// The text of a `trace_printk` or a marker, without the function before it or the newline
    /// after it.
    ///
    /// `None` for other events, and where the input lacks the format string. An argument that
    /// cannot be known is `<?>`.
    pub fn message(&mut self, event: &Event<'_>) -> Option<Text<'_>> {
        let desc = event.desc();
        let session = event.session();
        let format = self.formats.get(desc, session, || {
            FormatMeaning::new(desc, session, &self.setting, &mut self.words)
        });
        let text = format.message.as_ref()?.read(event, &mut self.message)?;
        Some(Text::new(text.strip_suffix(b"\n").unwrap_or(text)))
    }
}
