//! What is worked out once for each format.

use alloc::collections::BTreeMap;
use tracemill_decode::{DescTable, EventDesc, Session};

/// A value for each descriptor and boot. Buffers that outlived a reboot share descriptors, but not
/// addresses.
#[derive(Clone, Debug)]
pub(crate) struct PerFormat<T> {
    this_boot: DescTable<Entry<T>>,
    earlier_boots: BTreeMap<usize, DescTable<Entry<T>>>,
}

#[derive(Clone, Debug, Default)]
struct Entry<T> {
    value: T,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    New,
    /// The value is made again if a format is attached to the descriptor.
    WithoutFormat,
    Final,
}

impl<T: Default> PerFormat<T> {
    /// The value for `desc` in `session`, which `make` gives on first use.
    #[inline(always)]
    pub(crate) fn get(
        &mut self,
        desc: &EventDesc,
        session: &Session,
        make: impl FnOnce() -> T,
    ) -> &T {
        let table = match session.boot() {
            0 => &mut self.this_boot,
            boot => self.earlier_boots.entry(boot).or_default(),
        };
        let entry = table.get_or_insert_with(desc, Entry::default);
        if entry.state != State::Final && entry.state != State::of(desc) {
            entry.value = make();
            entry.state = State::of(desc);
        }
        &entry.value
    }

    /// The same if it was made before, for a descriptor with a format and the latest boot.
    #[inline(always)]
    pub(crate) fn known(&self, desc: &EventDesc, session: &Session) -> Option<&T> {
        let entry = self.this_boot.get(desc)?;
        (session.boot() == 0 && entry.state == State::Final).then_some(&entry.value)
    }
}

impl State {
    #[cold]
    fn of(desc: &EventDesc) -> Self {
        match desc.format_file() {
            Some(_) => Self::Final,
            None => Self::WithoutFormat,
        }
    }
}

impl<T> Default for PerFormat<T> {
    fn default() -> Self {
        Self {
            this_boot: DescTable::new(),
            earlier_boots: BTreeMap::new(),
        }
    }
}
