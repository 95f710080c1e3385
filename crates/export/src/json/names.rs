//! The keys `context`, `names` and `message`.

use super::{JsonKey, keys::keys, options::Options, value};
use tracefs_format::{Field, Format};
use tracemill_decode::{Event, EventDesc, emit::Fragment, emit::Line};
use tracemill_print_fmt::{CallRegisters, FormatMeaning, Interrupt, Meanings, NamesKey};
use tracemill_stream::Batch;

/// How many objects are remembered.
const SLOTS: usize = 4096;
/// A longer object is not remembered.
const MAX_LEN: usize = 512;

/// Which of the keys the events of one type can have.
#[derive(Clone, Debug)]
pub(super) struct NameKeys {
    /// The index of each field that has words, and a comma and its key.
    members: Vec<(usize, Vec<u8>)>,
    /// Where the byte of `common_flags` is.
    flags_offset: Option<usize>,
    has_message: bool,
}

/// The source of words, and the text that was made of them before.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    pub(super) meanings: Meanings,
    slots: Vec<(NamesKey, Fragment<96>)>,
}

impl NameKeys {
    pub(super) fn of(desc: &EventDesc, meaning: &FormatMeaning, options: &Options) -> Self {
        let names: Vec<_> = desc
            .format()
            .map_or(&[][..], Format::fields)
            .iter()
            .map(Field::name)
            .collect();
        let mut members = Vec::new();
        for (index, (key, meaning)) in keys(",", &names)
            .into_iter()
            .zip(meaning.fields())
            .enumerate()
        {
            if meaning.has_names() && options.shows(JsonKey::Names) {
                members.push((index, key));
            }
        }
        let flags = desc
            .format()
            .and_then(Format::common_flags)
            .filter(|flags| flags.size() == 1);
        Self {
            members,
            flags_offset: options.keep(JsonKey::Context, flags).map(Field::offset),
            has_message: meaning.has_message() && options.shows(JsonKey::Message),
        }
    }

    #[inline(always)]
    pub(super) fn write_context(&self, event: &Event<'_>, line: &mut Line<'_>) -> Option<()> {
        let flags = self
            .flags_offset
            .and_then(|offset| event.payload().get(offset));
        match flags.and_then(|&flags| Interrupt::from_flags(flags, event)) {
            Some(Interrupt::Irq) => line.bytes(b"\"context\":\"irq\","),
            Some(Interrupt::Softirq) => line.bytes(b"\"context\":\"softirq\","),
            Some(Interrupt::Nmi) => line.bytes(b"\"context\":\"nmi\","),
            None => Some(()),
        }
    }
}

impl Names {
    pub(super) fn new(meanings: Meanings) -> Self {
        Self {
            meanings,
            slots: Vec::new(),
        }
    }

    /// Appends the keys `names` and `message`.
    pub(super) fn write(&mut self, event: &Event<'_>, keys: &NameKeys, out: &mut Vec<u8>) {
        if !keys.members.is_empty() {
            match self.meanings.key(event) {
                Some(key) => match self.known(&key) {
                    Some(text) => text.append_to(out),
                    None => self.write_and_remember(event, keys, key, out),
                },
                None => self.write_object(event, keys, out),
            }
        }
        if keys.has_message {
            self.write_message(event, out);
        }
    }

    /// Does the same if the text is remembered.
    #[inline(always)]
    pub(super) fn write_quickly(
        &self,
        event: &Event<'_>,
        keys: &NameKeys,
        line: &mut Line<'_>,
    ) -> Option<()> {
        if keys.has_message {
            None
        } else if keys.members.is_empty() {
            Some(())
        } else {
            line.fragment(self.known(&self.meanings.known_key(event)?)?)
        }
    }

    #[inline(always)]
    fn known(&self, key: &NamesKey) -> Option<&Fragment<96>> {
        let (kept, text) = self.slots.get(slot_of(key))?;
        (kept == key).then_some(text)
    }

    #[inline(never)]
    fn write_and_remember(
        &mut self,
        event: &Event<'_>,
        keys: &NameKeys,
        key: NamesKey,
        out: &mut Vec<u8>,
    ) {
        let start = out.len();
        self.write_object(event, keys, out);
        if out.len() - start <= MAX_LEN {
            self.slots
                .resize_with(SLOTS, || (NamesKey::default(), Fragment::default()));
            self.slots[slot_of(&key)] = (key, Fragment::new(&out[start..]));
        }
    }

    #[inline(never)]
    fn write_object(&mut self, event: &Event<'_>, keys: &NameKeys, out: &mut Vec<u8>) {
        let start = out.len();
        for (index, key) in &keys.members {
            let Some(word) = self.meanings.name(event, *index) else {
                continue;
            };
            if out.len() == start {
                out.extend_from_slice(b",\"names\":{");
                out.extend_from_slice(&key[1..]);
            } else {
                out.extend_from_slice(key);
            }
            value::string(word.as_bytes(), out);
        }
        if out.len() != start {
            out.push(b'}');
        }
    }

    #[inline(never)]
    fn write_message(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        if let Some(message) = self.meanings.message(event) {
            out.extend_from_slice(b",\"message\":");
            value::string(message.as_bytes(), out);
        }
    }
}

#[inline(always)]
fn slot_of(key: &NamesKey) -> usize {
    (key.digest() >> (64 - SLOTS.ilog2())) as usize
}

/// Whether a system call in `batch` shows that its task is 32-bit. The names in later events then
/// depend on it.
pub(super) fn reveals_32_bit_task(batch: &Batch) -> bool {
    for desc in batch.descs() {
        let Some(registers) = CallRegisters::of(desc) else {
            continue;
        };
        let mut entries = (0..batch.len())
            .filter_map(|index| batch.event(index))
            .filter(|event| event.desc() == desc);
        if entries.any(|entry| registers.show_32_bit_task(&entry) == Some(true)) {
            return true;
        }
    }
    false
}
