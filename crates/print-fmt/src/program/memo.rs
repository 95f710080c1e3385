//! Text that was made before from the same number.

use alloc::vec::Vec;
use core::fmt;
use hashbrown::HashTable;
use tracemill_decode::emit::Fragment;

/// The memo starts afresh once it has this many texts, which fill a table of 8,192 slots.
const MAX_TEXTS: usize = 7168;
/// Longer text is not kept.
const MAX_LEN: usize = 256;

/// Symbols, flags and device numbers repeat, and cost far more to print than to copy.
#[derive(Clone, Default)]
pub(crate) struct Memo {
    entries: HashTable<Entry>,
    sites: u64,
    /// The value that was last written the slow way.
    pub(super) last_text: Vec<u8>,
}

#[derive(Clone)]
struct Entry {
    site: Site,
    value: u64,
    text: Fragment<88>,
}

/// A place in a program, whose text follows from one number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Site(u64);

impl Site {
    /// The same place while the kernel has the symbols of `version`.
    #[inline(always)]
    pub(super) fn with_symbols(self, version: u64) -> Self {
        Self(self.0.wrapping_add(version))
    }
}

impl Memo {
    pub(super) fn new_site(&mut self) -> Site {
        self.sites += 1;
        Site(self.sites.wrapping_mul(0xff51_afd7_ed55_8ccd))
    }

    /// The text of `site` for `value`, if that is kept.
    #[inline(always)]
    pub(super) fn get(&self, site: Site, value: u64) -> Option<&Fragment<88>> {
        let is_sought = |entry: &Entry| entry.site == site && entry.value == value;
        Some(&self.entries.find(hash(site, value), is_sought)?.text)
    }

    /// Keeps `text`, for a `site` and `value` that have none yet.
    pub(super) fn insert(&mut self, site: Site, value: u64, text: &[u8]) {
        if text.len() > MAX_LEN {
            return;
        }
        if self.entries.len() == MAX_TEXTS {
            self.entries.clear();
        }
        let text = Fragment::new(text);
        let entry = Entry { site, value, text };
        self.entries
            .insert_unique(hash(site, value), entry, |old| hash(old.site, old.value));
    }
}

/// The two halves of a wide product, folded, depend on every bit of its factors.
#[inline(always)]
fn hash(site: Site, value: u64) -> u64 {
    let product = u128::from(site.0 ^ value) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl fmt::Debug for Memo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memo").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;

    #[test]
    fn a_text_of_any_length_comes_back_until_the_memo_is_full() {
        let mut memo = Memo::default();
        let site = memo.new_site();
        let text_of = |value: u64| vec![value as u8; value as usize % (MAX_LEN + 1)];
        let kept = |memo: &Memo, value| {
            let mut out = Vec::new();
            memo.get(site, value)?.append_to(&mut out);
            Some(out)
        };
        let full = MAX_TEXTS as u64;
        for value in 0..full {
            memo.insert(site, value, &text_of(value));
        }
        for value in 0..full {
            assert_eq!(kept(&memo, value), Some(text_of(value)));
        }
        memo.insert(site, full, &text_of(full));
        assert_eq!(kept(&memo, full), Some(text_of(full)));
        assert_eq!(kept(&memo, 1), None);
    }
}
