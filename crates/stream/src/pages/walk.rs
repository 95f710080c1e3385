//! Finding the records of one page.

use super::CpuPages;
use crate::Block;
use ftrace_page::{Error, Page, Record, Records};
use tracemill_decode::ByteOrder;

/// A record, and where its payload lies in its block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Located {
    pub(crate) timestamp: u64,
    pub(crate) start: u32,
    pub(crate) len: u32,
    pub(crate) id: u16,
}

impl Located {
    /// `record`, of the page at `page_start`. `None` if it is too small for an id, as no short one
    /// is.
    #[inline(always)]
    fn new(record: Record<'_>, page_start: usize, order: ByteOrder) -> Option<Self> {
        Some(Self {
            timestamp: record.timestamp,
            start: (page_start + record.offset) as u32,
            len: record.payload.len() as u32,
            id: order.read(record.payload, 0)?,
        })
    }
}

/// The page at the start of `bytes`. No kernel writes one whose header is all zeros.
pub(super) fn parse<'a>(bytes: &'a [u8], pages: &CpuPages) -> Result<Page<'a>, Error> {
    let page = Page::parse(bytes, pages.layout)?;
    let is_zeros = page.timestamp() == 0
        && page.used_len() == pages.layout.data_offset()
        && page.lost().is_none();
    if is_zeros {
        Err(Error::ZeroFilled { offset: 0 })
    } else {
        Ok(page)
    }
}

/// The uncorrected timestamp of the page at the start of `bytes`, unless the page is bad or has
/// nothing to date.
pub(super) fn stamp(bytes: &[u8], pages: &CpuPages) -> Option<u64> {
    let page = parse(bytes, pages).ok()?;
    let has_records = page.used_len() > pages.layout.data_offset();
    (has_records || page.lost().is_some()).then_some(page.timestamp())
}

/// The [`stamp`] of each page in `bytes`.
pub(super) fn stamps(
    bytes: &[u8],
    pages: &CpuPages,
) -> impl DoubleEndedIterator<Item = Option<u64>> {
    bytes
        .chunks(pages.layout.page_size())
        .map(|page| stamp(page, pages))
}

/// Reads all of `pages`, and passes each page that has a good header to `visit`. Faults are left to
/// the lanes to tell.
pub(super) fn visit_pages(pages: &CpuPages, mut visit: impl FnMut(Page<'_>)) {
    let mut block = Block::new();
    let mut index = 0;
    while pages.chunks.read(index, &mut block).is_some() {
        for bytes in block.chunks(pages.layout.page_size()) {
            if let Ok(page) = parse(bytes, pages) {
                visit(page);
            }
        }
        index += 1;
    }
}

/// What a walk over a page met besides records.
#[derive(Debug)]
pub(super) struct Walked {
    /// The fault that ended it.
    pub(super) fault: Option<Error>,
    /// The most that time ran backwards from one record to the next.
    pub(super) step_back: u64,
}

/// Finds the records of a block's pages, which it must be given in order.
///
/// Each record says where the next one starts, so a walk mostly waits for its own loads. Two pages
/// side by side take little longer than one.
#[derive(Debug, Default)]
pub(super) struct Walker {
    /// The result for the next page, if that was walked beside the last.
    walked_ahead: Option<Walked>,
    records_ahead: Vec<Located>,
}

impl Walker {
    /// Replaces `records` with those of `page`, which lies at `start` in `block`. Their times are
    /// not yet corrected.
    pub(super) fn locate(
        &mut self,
        page: Page<'_>,
        start: usize,
        block: &[u8],
        pages: &CpuPages,
        records: &mut Vec<Located>,
    ) -> Walked {
        if let Some(walked) = self.walked_ahead.take() {
            std::mem::swap(records, &mut self.records_ahead);
            return walked;
        }
        let mut walk = Walk::new(page, start, records);
        let next_start = start + pages.layout.page_size();
        if let Ok(next) = parse(block.get(next_start..).unwrap_or_default(), pages) {
            let mut ahead = Walk::new(next, next_start, &mut self.records_ahead);
            locate_short_in_both(&mut walk, &mut ahead);
            self.walked_ahead = Some(ahead.finish(&mut self.records_ahead));
        }
        walk.finish(records)
    }
}

/// A walk over one page.
struct Walk<'a> {
    rest: Records<'a>,
    /// Where the page lies in its block.
    start: usize,
    found: Vec<Located>,
}

impl<'a> Walk<'a> {
    /// A walk that reuses the memory of `records`.
    fn new(page: Page<'a>, start: usize, records: &mut Vec<Located>) -> Self {
        let mut found = std::mem::take(records);
        found.clear();
        // A record has a header and an id, in a word each.
        found.reserve_exact(page.used_len().next_power_of_two() / 8);
        Self {
            rest: page.records(),
            start,
            found,
        }
    }

    /// Walks to the end, and puts all that was found in `records`.
    fn finish(mut self, records: &mut Vec<Located>) -> Walked {
        let fault = loop {
            locate_short(&mut self);
            match self.rest.next() {
                None => break None,
                Some(Err(error)) => break Some(error),
                Some(Ok(record)) => {
                    match Located::new(record, self.start, self.rest.byte_order()) {
                        Some(located) => self.found.push(located),
                        None => {
                            let offset = record.offset;
                            break Some(Error::BadLength { offset });
                        }
                    }
                }
            }
        };
        *records = self.found;
        Walked {
            fault,
            step_back: self.rest.longest_step_back(),
        }
    }

    /// Takes the next record if it is a short one, and says whether it was.
    #[inline(always)]
    fn step(&mut self) -> bool {
        if self.found.len() < self.found.capacity()
            && let Some(record) = self.rest.next_short()
            && let Some(located) = Located::new(record, self.start, self.rest.byte_order())
        {
            self.found.push(located);
            return true;
        }
        false
    }

    /// A local copy, which can stay in registers. It takes what was found along.
    #[inline(always)]
    fn take(&mut self) -> Self {
        Self {
            rest: self.rest.clone(),
            found: std::mem::take(&mut self.found),
            start: self.start,
        }
    }
}

/// Finds the short records that come next. Reading spends much of its time in this loop and the
/// next, which call nothing.
#[inline(never)]
fn locate_short(walk: &mut Walk<'_>) {
    let mut local = walk.take();
    while local.step() {}
    *walk = local;
}

/// The same in two pages, until one of them has no more.
#[inline(never)]
fn locate_short_in_both<'a>(first: &mut Walk<'a>, second: &mut Walk<'a>) {
    let (mut a, mut b) = (first.take(), second.take());
    // With a known byte order the loop is half as long.
    if a.rest.byte_order() == ByteOrder::Little && b.rest.byte_order() == ByteOrder::Little {
        while a.step() && b.step() {}
    }
    (*first, *second) = (a, b);
}
