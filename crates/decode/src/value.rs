//! The value of a field.

use crate::{ByteOrder, Text, fields};
use core::fmt;
use tracefs_format::IntType;
use tracemill_session::until_nul;

/// The value of a field. Strings and arrays borrow the event's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A signed integer of any width.
    Int(i64),
    /// An unsigned integer of any width.
    Uint(u64),
    /// An address in the traced machine.
    Pointer(u64),
    /// A string, up to its first NUL.
    Str(Text<'a>),
    /// Bytes whose structure the format does not give.
    Bytes(&'a [u8]),
    /// Values of one type.
    Array(Array<'a>),
}

impl<'a> Value<'a> {
    /// The value as an `i64`, if it is an integer that fits.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Int(value) => Some(value),
            _ => self.as_u64()?.try_into().ok(),
        }
    }

    /// The value as a `u64`, if it is a pointer or an integer that is not negative.
    #[inline]
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Int(value) => value.try_into().ok(),
            Self::Uint(value) | Self::Pointer(value) => Some(value),
            _ => None,
        }
    }

    /// The value as a string, if it is one.
    #[inline]
    pub fn as_text(&self) -> Option<Text<'a>> {
        if let Self::Str(text) = *self { Some(text) } else { None }
    }

    #[inline]
    pub(crate) fn integer(bits: u64, int: IntType) -> Self {
        if int.is_signed() { Self::Int(sign_extend(bits, int)) } else { Self::Uint(bits) }
    }
}

#[inline]
pub(crate) fn sign_extend(bits: u64, int: IntType) -> i64 {
    let unused = 64 - 8 * int.size() as u32;
    (bits << unused) as i64 >> unused
}

/// The elements of an array field.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    /// The elements; or for strings the whole payload, since their words point into it.
    bytes: &'a [u8],
    order: ByteOrder,
    element: Element,
}

#[derive(Clone, Copy)]
enum Element {
    Int(IntType),
    Text { offset: u16, count: u16 },
}

impl<'a> Array<'a> {
    #[inline]
    pub(crate) fn of_integers(bytes: &'a [u8], int: IntType, order: ByteOrder) -> Self {
        Self { bytes, order, element: Element::Int(int) }
    }

    pub(crate) fn of_texts(payload: &'a [u8], offset: u16, count: u16, order: ByteOrder) -> Self {
        Self { bytes: payload, order, element: Element::Text { offset, count } }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        match self.element {
            Element::Int(int) => self.bytes.len() / int.size(),
            Element::Text { count, .. } => count.into(),
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Value<'a>> {
        match self.element {
            Element::Int(int) => {
                let bits = self.order.read_unsigned(self.bytes, index.checked_mul(int.size())?, int.size())?;
                Some(Value::integer(bits, int))
            }
            Element::Text { count, .. } if index >= count.into() => None,
            Element::Text { offset, .. } => {
                let bytes = fields::located(self.bytes, usize::from(offset) + 4 * index, 0, self.order).ok()?;
                Some(Value::Str(Text::new(until_nul(bytes))))
            }
        }
    }

    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let array = *self;
        (0..).map_while(move |index| array.get(index))
    }
}

impl PartialEq for Array<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
