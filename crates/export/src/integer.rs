//! Reading integer fields, which are most fields, without making a `Value` of each.

use tracefs_format::{Field, Shape};
use tracemill_decode::ByteOrder;

/// Where an integer or a pointer lies in a payload.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IntegerField {
    offset: usize,
    size: usize,
    pub(crate) is_signed: bool,
}

impl IntegerField {
    pub(crate) fn new(field: &Field) -> Option<Self> {
        let (size, is_signed) = match field.shape() {
            Shape::Int(int) => (int.size(), int.is_signed()),
            Shape::Pointer => (field.size(), false),
            _ => return None,
        };
        Some(Self { offset: field.offset(), size, is_signed })
    }

    /// The value, extended to 64 bits by its sign.
    #[inline(always)]
    pub(crate) fn bits(&self, payload: &[u8], order: ByteOrder) -> Option<u64> {
        let bits = order.read_unsigned(payload, self.offset, self.size)?;
        let unused = if self.is_signed { 64 - 8 * self.size } else { 0 };
        Some(((bits << unused) as i64 >> unused) as u64)
    }
}
