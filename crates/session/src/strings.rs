//! Constant strings in the kernel's memory.

use alloc::{boxed::Box, collections::BTreeMap};

/// Strings that events refer to by address, as listed in ftrace's `printk_formats`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelStrings(BTreeMap<u64, Box<[u8]>>);

impl KernelStrings {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Notes that `text` lies at `address`.
    pub fn insert(&mut self, address: u64, text: &[u8]) {
        self.0.insert(address, text.into());
    }

    /// The string at `address`.
    pub fn get(&self, address: u64) -> Option<&[u8]> {
        self.0.get(&address).map(|text| &**text)
    }

    /// Every address and string, by address.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        self.0.iter().map(|(&address, text)| (address, &**text))
    }
}
