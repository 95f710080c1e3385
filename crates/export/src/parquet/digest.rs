//! Telling whether two conversions wrote the same events.

use tracemill_decode::{Buffer, DescTable, Item};
use twox_hash::XxHash3_64;

/// For each input, a digest of the events and losses that were written from it.
///
/// It follows what was recorded and selected. It does not follow the input's path, its compression
/// or the names that were looked up, and it needs no second reading, so a pipe has one too.
#[derive(Debug, Default)]
pub(super) struct InputDigests {
    by_input: Vec<u64>,
    /// The digest of each descriptor's name. The members of a perf group share one sample, and
    /// differ only in that.
    names: DescTable<u64>,
}

impl InputDigests {
    #[inline(always)]
    pub(super) fn add(&mut self, item: &Item<'_>) {
        match item {
            Item::Event(event) => {
                let desc = event.desc();
                let name = *self
                    .names
                    .get_or_insert_with(desc, || digest(desc.name().as_bytes()));
                let bytes = event
                    .perf_sample()
                    .map_or(event.payload(), |sample| sample.body());
                let seed = name ^ place(event.timestamp(), event.cpu());
                self.add_to(event.buffer(), XxHash3_64::oneshot_with_seed(seed, bytes));
            }
            Item::Loss(loss) => {
                let count = loss.count.unwrap_or(0).to_le_bytes();
                self.add_to(
                    &loss.buffer,
                    XxHash3_64::oneshot_with_seed(place(loss.timestamp, loss.cpu), &count),
                );
            }
            _ => {}
        }
    }

    /// A sum does not depend on the order of events that have the same time.
    #[inline]
    fn add_to(&mut self, buffer: &Buffer, digest: u64) {
        let input = buffer.session().input();
        if self.by_input.len() <= input {
            self.by_input.resize(input + 1, 0);
        }
        self.by_input[input] = self.by_input[input].wrapping_add(digest);
    }

    /// It is 0 for an input of which nothing was written.
    pub(super) fn of(&self, input: usize) -> u64 {
        self.by_input.get(input).copied().unwrap_or(0)
    }
}

/// A time and a CPU in one word.
#[inline]
fn place(timestamp: Option<u64>, cpu: Option<u32>) -> u64 {
    timestamp.unwrap_or(0).rotate_left(16) ^ u64::from(cpu.unwrap_or(0))
}

/// Unlike `std`'s hashes, this is the same on every machine and in every version.
pub(super) fn digest(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}
