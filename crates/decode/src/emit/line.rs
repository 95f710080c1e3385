//! Putting a line together from many short pieces, the quick way.

use super::{DIGITS, EIGHT_DIGITS, Fragment, LEADING_DIGITS, hex_digits};
use alloc::{boxed::Box, vec::Vec};

/// The most bytes in a [`Line`].
const LINE_SIZE: usize = 2048;
const SCRATCH_SIZE: usize = 4 * LINE_SIZE;

/// The buffer in which [`Line`]s are written.
///
/// ```
/// let mut scratch = tracemill_decode::emit::Scratch::default();
/// let mut text = Vec::new();
/// scratch.append(&mut text, |line| {
///     line.bytes(b"pid=")?;
///     line.unsigned(42)
/// });
/// assert_eq!(text, b"pid=42");
/// ```
#[derive(Clone, Debug)]
pub struct Scratch(Box<[u8; SCRATCH_SIZE]>);

impl Scratch {
    /// Appends to `out` what `write` puts in a line, or nothing if that gives `None`.
    #[inline(always)]
    pub fn append(
        &mut self,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Line<'_>) -> Option<()>,
    ) -> Option<()> {
        let mut line = Line::new(&mut *self.0)?;
        write(&mut line)?;
        out.extend_from_slice(line.bytes.get(..line.len)?);
        Some(())
    }

    /// Appends to `out` the line that `write` makes for each index from `start` on. Returns the
    /// first index for which that gives `None`, or at which `out` holds about `max_len` bytes.
    #[inline(always)]
    pub fn append_while(
        &mut self,
        start: usize,
        max_len: usize,
        out: &mut Vec<u8>,
        mut write: impl FnMut(usize, &mut Line<'_>) -> Option<()>,
    ) -> usize {
        let mut index = start;
        let mut goes_on = true;
        while goes_on && out.len() < max_len {
            let mut len = 0;
            while let Some(mut line) = self.0.get_mut(len..).and_then(Line::new) {
                if write(index, &mut line).is_none() {
                    goes_on = false;
                    break;
                }
                len += line.len;
                index += 1;
            }
            out.extend_from_slice(&self.0[..len]);
        }
        index
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self(Box::new([0; SCRATCH_SIZE]))
    }
}

/// Text in a buffer of fixed size. Each method gives `None` if the buffer is too full for it.
///
/// Each append to a `Vec` loads, checks and stores its length, and may call the allocator. A line's
/// length stays in a register, and the compiler leaves out most checks, as long as every function
/// that is given the line is inlined.
#[derive(Debug)]
pub struct Line<'a> {
    bytes: &'a mut [u8; LINE_SIZE],
    pub(super) len: usize,
}

impl<'a> Line<'a> {
    #[inline(always)]
    fn new(buffer: &'a mut [u8]) -> Option<Self> {
        let bytes = buffer.first_chunk_mut()?;
        Some(Self { bytes, len: 0 })
    }

    /// Checks for room once, which spares the pieces of a short value their own checks.
    #[inline(always)]
    pub(super) fn check_room(&self) -> Option<()> {
        (self.len <= LINE_SIZE / 2).then_some(())
    }

    /// Appends `bytes`.
    #[inline(always)]
    pub fn bytes<const N: usize>(&mut self, bytes: &[u8; N]) -> Option<()> {
        self.start_of(bytes, N)
    }

    /// Appends the first `len` of `bytes`. Copying all `N` is quicker than a length that varies.
    #[inline(always)]
    pub fn start_of<const N: usize>(&mut self, bytes: &[u8; N], len: usize) -> Option<()> {
        debug_assert!(len <= N);
        self.at::<N>(self.len)?.copy_from_slice(bytes);
        self.len += len;
        Some(())
    }

    /// Replaces the text at `position` with `bytes`.
    #[inline(always)]
    pub fn replace<const N: usize>(&mut self, position: usize, bytes: &[u8; N]) -> Option<()> {
        self.at::<N>(position)?.copy_from_slice(bytes);
        Some(())
    }

    /// Appends `text`, by a call to `memcpy`.
    #[inline(always)]
    pub fn slice(&mut self, text: &[u8]) -> Option<()> {
        self.len = copy_to(self.bytes, self.len, text)?;
        Some(())
    }

    /// Appends the text of `fragment`.
    #[inline(always)]
    pub fn fragment<const N: usize>(&mut self, fragment: &Fragment<N>) -> Option<()> {
        match fragment.padded() {
            Some((padded, len)) => self.start_of(padded, len),
            None => self.slice(&fragment.long),
        }
    }

    /// Appends a number in decimal whose sign, if it `is_signed`, was extended to 64 bits.
    #[inline(always)]
    pub fn integer(&mut self, bits: u64, is_signed: bool) -> Option<()> {
        if bits < 10_000 {
            return self.leading_digits(bits);
        }
        let mut magnitude = bits;
        if (bits as i64) < 0 && is_signed {
            self.bytes(b"-")?;
            magnitude = bits.wrapping_neg();
        }
        self.unsigned(magnitude)
    }

    /// Appends `value` in decimal.
    #[inline(always)]
    pub fn unsigned(&mut self, value: u64) -> Option<()> {
        if value < EIGHT_DIGITS {
            return self.up_to_eight_digits(value);
        }
        let high = value / EIGHT_DIGITS;
        if high < EIGHT_DIGITS {
            self.up_to_eight_digits(high)?;
        } else {
            self.leading_digits(high / EIGHT_DIGITS)?;
            self.eight_digits(high)?;
        }
        self.eight_digits(value)
    }

    /// Appends `value` in hexadecimal, with zeros before it up to `width`, which is at most 16.
    #[inline(always)]
    pub fn hex(&mut self, value: u64, width: usize) -> Option<()> {
        let digits = self.at(self.len)?;
        self.len += hex_digits(value, width, digits);
        Some(())
    }

    #[inline(always)]
    fn at<const N: usize>(&mut self, position: usize) -> Option<&mut [u8; N]> {
        self.bytes.get_mut(position..)?.first_chunk_mut()
    }

    #[inline(always)]
    fn up_to_eight_digits(&mut self, value: u64) -> Option<()> {
        if value < 10_000 {
            return self.leading_digits(value);
        }
        self.leading_digits(value / 10_000)?;
        self.bytes(&DIGITS[(value % 10_000) as usize])
    }

    /// `value` is below 10,000.
    #[inline(always)]
    fn leading_digits(&mut self, value: u64) -> Option<()> {
        let (digits, len) = LEADING_DIGITS.get(value as usize)?;
        self.start_of(digits, (*len).into())
    }

    /// Appends the last eight digits of `value`.
    #[inline(always)]
    fn eight_digits(&mut self, value: u64) -> Option<()> {
        let value = (value % EIGHT_DIGITS) as u32;
        self.bytes(&DIGITS[(value / 10_000) as usize])?;
        self.bytes(&DIGITS[(value % 10_000) as usize])
    }
}

/// Returns where the copy ends.
#[cold]
#[inline(never)]
fn copy_to(line: &mut [u8; LINE_SIZE], start: usize, text: &[u8]) -> Option<usize> {
    line.get_mut(start..)?
        .get_mut(..text.len())?
        .copy_from_slice(text);
    Some(start + text.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::{format, string::String};
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn lines_are_their_pieces_up_to_the_first_that_fails(
            parts in prop::collection::vec((any::<i64>(), 0..64, "[a-z]{0,20}"), 0..400),
            too_long: prop::sample::Index,
        ) {
            let mut parts = parts;
            let end = too_long.index(parts.len() + 1);
            parts.insert(end, (1, 1, "x".repeat(LINE_SIZE)));
            let mut expected = String::new();
            for (bits, shift, text) in &parts[..end] {
                let signed = bits >> shift;
                let unsigned = *bits as u64 >> shift;
                expected += &format!("{signed}{unsigned}{}{unsigned:03x}{text}", signed as u64);
            }

            let mut out = Vec::new();
            let stopped = Scratch::default().append_while(0, usize::MAX, &mut out, |index, line| {
                let (bits, shift, text) = &parts[index];
                let unsigned = *bits as u64 >> shift;
                line.integer((bits >> shift) as u64, true)?;
                line.integer(unsigned, false)?;
                line.unsigned((bits >> shift) as u64)?;
                line.hex(unsigned, 3)?;
                line.fragment(&Fragment::<11>::new(text.as_bytes()))
            });
            prop_assert_eq!(stopped, end);
            prop_assert_eq!(out, expected.as_bytes());
        }
    }

    #[test]
    fn a_line_that_does_not_fit_adds_nothing() {
        let mut out = Vec::new();
        let mut append = |count| {
            Scratch::default().append(&mut out, |line| {
                (0..count).try_for_each(|_| line.bytes(b"x"))
            })
        };
        assert_eq!(append(LINE_SIZE + 1), None);
        assert_eq!(append(LINE_SIZE), Some(()));
        assert_eq!(out.len(), LINE_SIZE);
    }
}
