//! Reading from an event's record.

use tracefs_format::IntType;
use tracemill_decode::{ByteOrder, Session};

/// What a program runs on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    pub(crate) payload: &'a [u8],
    pub(crate) session: &'a Session,
    /// The length of the output past which no further string is printed.
    pub(crate) limit: usize,
}

/// `bits` as a value of the type `int`. Values are held in 64 bits, those of signed types with their sign extended.
#[inline]
pub(crate) fn convert(bits: u64, int: IntType) -> u64 {
    let unused = 64 - 8 * int.size();
    if int.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

/// The whole `long`s of the traced kernel in `bytes`.
pub(crate) fn longs<'a>(bytes: &'a [u8], session: &Session) -> impl ExactSizeIterator<Item = u64> + use<'a> {
    let (order, size) = (session.byte_order(), session.long_size().bytes());
    bytes.chunks_exact(size).map(move |word| order.read_unsigned(word, 0, size).unwrap_or(0))
}

/// An integer at a fixed offset.
///
/// Whatever its size and sign, it is cut out of the eight bytes that end with it, so that reading does not branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot {
    pub(crate) offset: usize,
    pub(crate) int: IntType,
    order: ByteOrder,
    window: u32,
    left: u8,
    right: u8,
    mask: u64,
}

impl Slot {
    pub(crate) fn new(offset: usize, int: IntType, order: ByteOrder) -> Self {
        let before = offset.min(8 - int.size());
        let above = if order == ByteOrder::Big { before } else { 8 - int.size() - before };
        let (left, right) = (8 * above as u8, 64 - 8 * int.size() as u8);
        let window = (offset - before).try_into().unwrap_or(u32::MAX);
        Self { offset, int, order, window, left, right, mask: convert(u64::MAX, int) }
    }

    /// The low bytes of the same integer, as the type `int`, which is no wider.
    pub(crate) fn narrowed(self, int: IntType) -> Self {
        let skipped = if self.order == ByteOrder::Big { self.int.size().saturating_sub(int.size()) } else { 0 };
        Self::new(self.offset.saturating_add(skipped), int, self.order)
    }

    #[inline(always)]
    pub(crate) fn read(&self, payload: &[u8]) -> Option<u64> {
        let start = self.window as usize;
        match payload.get(start..start.wrapping_add(8)).and_then(|window| self.order.read::<u64>(window, 0)) {
            Some(word) => Some(((word << self.left) as i64 >> self.right) as u64 & self.mask),
            None => self.read_from_short(payload),
        }
    }

    #[cold]
    fn read_from_short(&self, payload: &[u8]) -> Option<u64> {
        self.order.read_unsigned(payload, self.offset, self.int.size()).map(|bits| convert(bits, self.int))
    }
}

/// Where a pointer into the record points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Fixed(usize),
    /// The low half of `word` is an offset from `base`.
    Dynamic {
        word: Slot,
        base: usize,
    },
}

impl Place {
    /// The bytes from there to the end of the record. As in the kernel, a string that lacks its NUL runs on.
    #[inline(always)]
    pub(crate) fn read<'a>(&self, payload: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Self::Fixed(offset) => payload.get(*offset..),
            Self::Dynamic { word, base } => payload.get(base.saturating_add(word.read(payload)? as usize & 0xffff)..),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_slot_reads_what_is_there(
            payload in prop::collection::vec(any::<u8>(), 0..20), offset in 0..20usize, log in 0..4usize, signed: bool, big: bool,
        ) {
            let order = if big { ByteOrder::Big } else { ByteOrder::Little };
            let slot = Slot::new(offset, IntType::new(1 << log, signed).unwrap(), order);
            prop_assert_eq!(slot.read(&payload), slot.read_from_short(&payload));
        }
    }
}
