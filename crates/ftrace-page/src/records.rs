//! The walk over a page's records.

use crate::wire::{self, RecordHeader};
use crate::{ByteOrder, Error};
use core::{iter::FusedIterator, ops::Range};

/// One event, not yet decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The time in the buffer's clock.
    pub timestamp: u64,
    /// The event's fields, padded to a multiple of 4 bytes. The first two bytes are the id of its
    /// format.
    pub payload: &'a [u8],
    /// Where in the page the payload starts.
    pub offset: usize,
}

/// An iterator over the events of a page. It ends after an error.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    /// The page, up to the end of its committed data or of what is present.
    bytes: &'a [u8],
    position: usize,
    end: usize,
    time: u64,
    order: ByteOrder,
    longest_step_back: u64,
}

impl<'a> Records<'a> {
    #[inline]
    pub(crate) fn new(page: &'a [u8], data: Range<usize>, time: u64, order: ByteOrder) -> Self {
        Self {
            bytes: page.get(..data.end).unwrap_or(page),
            position: data.start,
            end: data.end,
            time,
            order,
            longest_step_back: 0,
        }
    }

    /// The most that an absolute stamp has set the time back so far. No other record can do that.
    #[inline]
    pub fn longest_step_back(&self) -> u64 {
        self.longest_step_back
    }

    /// The sum of the time deltas of the discarded records that are still to come.
    pub(crate) fn discarded_time(mut self) -> u64 {
        let mut sum = 0;
        while let Ok(Some(_)) = self.advance(&mut sum) {}
        sum
    }

    /// Skips to the first event at or after `timestamp`, or to a fault before it.
    ///
    /// ```
    /// use ftrace_page::{ByteOrder, LongSize, Page, PageBuilder, PageLayout};
    ///
    /// let layout = PageLayout::new(ByteOrder::Little, LongSize::Eight, 4096)?;
    /// let mut bytes = [0; 4096];
    /// let mut builder = PageBuilder::new(&mut bytes, layout)?;
    /// for time in [10, 20, 30] {
    ///     builder.push(time, b"data")?;
    /// }
    ///
    /// let mut records = Page::parse(&bytes, layout)?.records().seek(15);
    /// assert_eq!(records.next().transpose()?.map(|record| record.timestamp), Some(20));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn seek(mut self, timestamp: u64) -> Self {
        let mut ahead = self.clone();
        while let Some(Ok(record)) = ahead.next()
            && record.timestamp < timestamp
        {
            self = ahead.clone();
        }
        self
    }

    #[inline]
    fn deliver(&mut self, delta: u32, offset: usize, len: usize) -> Result<Record<'a>, Error> {
        let end = offset.saturating_add(len);
        let payload = self
            .bytes
            .get(offset..end)
            .ok_or_else(|| self.overrun(end))?;
        self.position = end;
        self.time = self.time.wrapping_add(delta.into());
        Ok(Record {
            timestamp: self.time,
            payload,
            offset,
        })
    }

    #[inline]
    fn word(&self, offset: usize) -> Result<u32, Error> {
        self.order
            .read(self.bytes, offset)
            .ok_or_else(|| self.overrun(offset + 4))
    }

    /// The error for a record that would reach to `end`, where there are no bytes.
    #[inline]
    fn overrun(&self, end: usize) -> Error {
        let offset = self.position;
        if end > self.end {
            Error::BadLength { offset }
        } else {
            Error::Truncated { offset }
        }
    }

    /// The byte order of the page.
    #[inline]
    pub fn byte_order(&self) -> ByteOrder {
        self.order
    }

    /// The next event if it has at most 112 bytes and no other record comes first, as nearly
    /// always. After `None`, which changes nothing, go on with `next`.
    ///
    /// This calls no function, so a loop over it alone keeps all its state in registers.
    #[inline(always)]
    pub fn next_short(&mut self) -> Option<Record<'a>> {
        let offset = self.position + 4;
        let word = self.bytes.get(self.position..offset)?;
        let RecordHeader { type_len, delta } =
            RecordHeader::from_word(self.order.read(word, 0)?, self.order);
        if !(1..=wire::LAST_SHORT_RECORD).contains(&type_len) {
            return None;
        }
        let end = offset + type_len as usize * 4;
        let payload = self.bytes.get(offset..end)?;
        self.position = end;
        self.time = self.time.wrapping_add(delta.into());
        Some(Record {
            timestamp: self.time,
            payload,
            offset,
        })
    }

    /// Any record, with the position and time after it. Passing these by value lets a loop keep
    /// them in registers.
    #[inline(never)]
    fn any_record(mut self) -> (usize, u64, Option<Result<Record<'a>, Error>>) {
        let record = self.advance(&mut 0).transpose();
        if let Some(Err(_)) = record {
            self.position = self.end;
        }
        (self.position, self.time, record)
    }

    /// Moves past the next event, and adds the deltas of the discarded records before it to
    /// `discarded_time`.
    #[inline(always)]
    fn advance(&mut self, discarded_time: &mut u64) -> Result<Option<Record<'a>>, Error> {
        while self.position < self.end {
            let at = self.position;
            let RecordHeader { type_len, delta } =
                RecordHeader::from_word(self.word(at)?, self.order);
            if (1..=wire::LAST_SHORT_RECORD).contains(&type_len) {
                return self.deliver(delta, at + 4, type_len as usize * 4).map(Some);
            }
            if type_len == wire::PADDING && delta == 0 {
                break;
            }
            let argument = self.word(at + 4)?;
            let wide = u64::from(argument) << wire::DELTA_BITS | u64::from(delta);
            match type_len {
                wire::TIME_EXTEND => {
                    self.time = self.time.wrapping_add(wide);
                    self.position = at + 8;
                }
                wire::TIME_STAMP => {
                    self.time = wire::widen_stamp(wide, self.time);
                    self.position = at + 8;
                }
                wire::LONG_RECORD if argument == 0 => return Err(Error::ZeroFilled { offset: at }),
                _ => {
                    // The length counts its own word.
                    let len = argument
                        .checked_sub(4)
                        .and_then(|len| len.checked_next_multiple_of(4));
                    let len = len.ok_or(Error::BadLength { offset: at })?;
                    // A discarded record keeps its delta, which later records build on
                    // (`rb_event_discard`).
                    let record = self.deliver(delta, at + 8, len as usize)?;
                    if type_len == wire::LONG_RECORD {
                        return Ok(Some(record));
                    }
                    *discarded_time += u64::from(delta);
                }
            }
        }
        Ok(None)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(record) = self.next_short() {
            return Some(Ok(record));
        }
        let (position, time, record) = self.clone().any_record();
        self.longest_step_back = self.longest_step_back.max(self.time.saturating_sub(time));
        self.position = position;
        self.time = time;
        record
    }
}

impl FusedIterator for Records<'_> {}
