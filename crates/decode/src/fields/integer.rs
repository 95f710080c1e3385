//! Reading integers, which most fields are.

use crate::ByteOrder;
use tracefs_format::{Field, IntType, Shape};

/// An integer at a fixed offset in a payload, for renderers that decide once for each format how to
/// read it.
///
/// ```
/// use tracemill_decode::tracefs_format::IntType;
/// use tracemill_decode::{ByteOrder, IntegerField};
///
/// let short = IntegerField::new(1, IntType::new(2, true).unwrap());
/// assert_eq!(short.read(&[0, 0xff, 0xfe], ByteOrder::Big), Some(-2i64 as u64));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntegerField {
    offset: usize,
    /// Where it ends.
    end: usize,
    int: IntType,
    /// The bits of a `u64` that it does not take.
    unused_bits: u8,
    /// The bits that the result can have: all of them if it is signed.
    mask: u64,
}

impl IntegerField {
    /// The integer of the type `int` at `offset`.
    #[inline]
    pub fn new(offset: usize, int: IntType) -> Self {
        let unused_bits = unused_bits(int.size()) as u8;
        let mask = if int.is_signed() {
            u64::MAX
        } else {
            u64::MAX >> unused_bits
        };
        Self {
            offset,
            end: offset.saturating_add(int.size()),
            int,
            unused_bits,
            mask,
        }
    }

    /// The integer or pointer that `field` is.
    #[inline]
    pub fn of(field: &Field) -> Option<Self> {
        match field.shape() {
            Shape::Int(int) => Some(Self::new(field.offset(), int)),
            Shape::Pointer => Some(Self::new(
                field.offset(),
                IntType::new(field.size(), false)?,
            )),
            _ => None,
        }
    }

    /// Where in the payload it starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its size and sign.
    #[inline]
    pub fn int(&self) -> IntType {
        self.int
    }

    /// The value, extended to 64 bits by its sign. `None` if the payload ends too soon.
    #[inline(always)]
    pub fn read(&self, payload: &[u8], order: ByteOrder) -> Option<u64> {
        // Shifting down brings the sign along, and the mask takes it off again where there is none.
        // That needs no branch on the field's size or sign, which would be hard to predict.
        let aligned = left_aligned(payload, self.end, self.unused_bits.into(), order)?;
        Some((aligned as i64).wrapping_shr(self.unused_bits.into()) as u64 & self.mask)
    }
}

/// The bits of the integer of `size` bytes at `offset`.
#[inline(always)]
pub(super) fn read(payload: &[u8], offset: usize, size: usize, order: ByteOrder) -> Option<u64> {
    let unused_bits = unused_bits(size);
    Some(
        left_aligned(payload, offset.checked_add(size)?, unused_bits, order)?
            .wrapping_shr(unused_bits),
    )
}

#[inline(always)]
fn unused_bits(size: usize) -> u32 {
    64u32.wrapping_sub(8 * size as u32)
}

/// A word whose highest bits are the integer that ends at `end`. It is cut out of the eight bytes
/// that end there, so one load serves every size.
#[inline(always)]
fn left_aligned(payload: &[u8], end: usize, unused_bits: u32, order: ByteOrder) -> Option<u64> {
    let up_to_end = payload.get(..end)?;
    let word = match up_to_end.last_chunk() {
        Some(&word) => word,
        None => padded_in_front(up_to_end),
    };
    Some(match order {
        ByteOrder::Little => u64::from_le_bytes(word),
        ByteOrder::Big => u64::from_be_bytes(word).wrapping_shl(unused_bits),
    })
}

/// For an integer within the first eight bytes of the payload.
#[cold]
fn padded_in_front(bytes: &[u8]) -> [u8; 8] {
    let mut word = [0; 8];
    for (to, from) in word.iter_mut().rev().zip(bytes.iter().rev()) {
        *to = *from;
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn it_reads_what_is_there(
            payload in prop::collection::vec(any::<u8>(), 0..20),
            offset in prop_oneof![0..20usize, Just(usize::MAX)],
            big: bool,
        ) {
            let order = if big { ByteOrder::Big } else { ByteOrder::Little };
            let read = |size, signed| IntegerField::new(offset, IntType::new(size, signed).unwrap()).read(&payload, order);
            prop_assert_eq!(read(1, false), order.read::<u8>(&payload, offset).map(u64::from));
            prop_assert_eq!(read(2, true), order.read::<i16>(&payload, offset).map(|value| value as u64));
            prop_assert_eq!(read(4, false), order.read::<u32>(&payload, offset).map(u64::from));
            prop_assert_eq!(read(4, true), order.read::<i32>(&payload, offset).map(|value| value as u64));
            prop_assert_eq!(read(8, false), order.read::<u64>(&payload, offset));
        }
    }
}
