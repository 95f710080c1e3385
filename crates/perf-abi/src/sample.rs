//! The body of a `SAMPLE` record, in the order of `perf_output_sample`.

use crate::{Attr, ByteOrder, Error, ReadFormat, SampleType};
use core::ops::Range;
use tracemill_session::{Cursor, Integer};

/// The one-word fields that start a sample, in order.
const LEADING_WORDS: [SampleType; 9] = [
    SampleType::IDENTIFIER,
    SampleType::IP,
    SampleType::TID,
    SampleType::TIME,
    SampleType::ADDR,
    SampleType::ID,
    SampleType::STREAM_ID,
    SampleType::CPU,
    SampleType::PERIOD,
];

/// An offset past the end of any record, so that reading an absent field fails its bounds check.
const ABSENT: u32 = 1 << 20;

/// Where the fields of one attr's samples lie, worked out once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleLayout {
    order: ByteOrder,
    sample_type: SampleType,
    read_format: ReadFormat,
    /// The offset of each of [`LEADING_WORDS`].
    offsets: [u32; LEADING_WORDS.len()],
    leading_len: u32,
}

impl SampleLayout {
    /// The layout of samples of `attr`, written in `order`.
    pub fn new(attr: &Attr, order: ByteOrder) -> Self {
        let mut leading_len = 0;
        let offsets = LEADING_WORDS.map(|field| {
            if !attr.sample_type.contains(field) {
                return ABSENT;
            }
            leading_len += 8;
            leading_len - 8
        });
        Self { order, sample_type: attr.sample_type, read_format: attr.read_format, offsets, leading_len }
    }

    /// Where in a sample its id lies, which tells the attr that it belongs to.
    pub fn id_offset(&self) -> Option<usize> {
        Some(self.offsets[0].min(self.offsets[5])).filter(|&offset| offset != ABSENT).map(|offset| offset as usize)
    }

    /// A view of `body`, the bytes after the record's header. Only the fields of fixed size are checked here.
    #[inline]
    pub fn sample<'a>(&'a self, body: &'a [u8]) -> Result<Sample<'a>, Error> {
        Cursor::new(body, self.order).take(self.leading_len.into())?;
        Ok(Sample { layout: self, body })
    }
}

/// A sample whose fields are read on demand. A field that the attr does not ask for is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    layout: &'a SampleLayout,
    body: &'a [u8],
}

impl<'a> Sample<'a> {
    /// The bytes after the record's header.
    #[inline]
    pub fn body(&self) -> &'a [u8] {
        self.body
    }

    /// The instruction pointer.
    #[inline]
    pub fn ip(&self) -> Option<u64> {
        self.leading(1, 0)
    }

    /// The thread group. It is `u32::MAX` for a task that is exiting.
    #[inline]
    pub fn pid(&self) -> Option<u32> {
        self.leading(2, 0)
    }

    /// The task. It is `u32::MAX` for one that is exiting.
    #[inline]
    pub fn tid(&self) -> Option<u32> {
        self.leading(2, 4)
    }

    /// The time in the attr's clock.
    #[inline]
    pub fn time(&self) -> Option<u64> {
        self.leading(3, 0)
    }

    /// The data address.
    #[inline]
    pub fn addr(&self) -> Option<u64> {
        self.leading(4, 0)
    }

    /// The id of the event, from `IDENTIFIER` or `ID`. An inherited event gives its parent's.
    #[inline]
    pub fn id(&self) -> Option<u64> {
        self.leading(0, 0).or_else(|| self.leading(5, 0))
    }

    /// The event's own id, also where it is inherited.
    #[inline]
    pub fn stream_id(&self) -> Option<u64> {
        self.leading(6, 0)
    }

    /// The CPU.
    #[inline]
    pub fn cpu(&self) -> Option<u32> {
        self.leading(7, 0)
    }

    /// How many events the sample stands for.
    #[inline]
    pub fn period(&self) -> Option<u64> {
        self.leading(8, 0)
    }

    /// The tracepoint's payload, with the padding that aligns it.
    #[inline]
    pub fn raw(&self) -> Result<Option<&'a [u8]>, Error> {
        Ok(self.raw_range()?.and_then(|range| self.body.get(range)))
    }

    /// Where in the body [`raw`](Self::raw) lies.
    #[inline]
    pub fn raw_range(&self) -> Result<Option<Range<usize>>, Error> {
        let SampleLayout { order, sample_type, read_format, leading_len, .. } = *self.layout;
        if !sample_type.contains(SampleType::RAW) {
            return Ok(None);
        }
        let mut cursor = Cursor::new(self.body, order);
        cursor.take(leading_len.into())?;
        if sample_type.contains(SampleType::READ) {
            let words = |fields: ReadFormat| u64::from((read_format & fields).bits().count_ones());
            let counters = if read_format.contains(ReadFormat::GROUP) { cursor.read::<u64>()? } else { 1 };
            cursor.take(8 * words(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING))?;
            cursor.take(counters.saturating_mul(8 + 8 * words(ReadFormat::ID | ReadFormat::LOST)))?;
        }
        if sample_type.contains(SampleType::CALLCHAIN) {
            let frames = cursor.read::<u64>()?;
            cursor.take(frames.saturating_mul(8))?;
        }
        let raw = cursor.take_sized::<u32>()?;
        Ok(Some(cursor.position() - raw.len()..cursor.position()))
    }

    #[inline]
    fn leading<T: Integer>(&self, index: usize, within: usize) -> Option<T> {
        self.layout.order.read(self.body, self.layout.offsets[index] as usize + within)
    }
}
