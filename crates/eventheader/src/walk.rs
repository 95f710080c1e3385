//! Moving through the definitions and the values, which lie apart and are read side by side.

use crate::types::Type;
use crate::{Arity, Encoding, Error, ErrorKind, Format, MAX_DEPTH, MAX_STEPS, Value};
use tracemill_session::{ByteOrder, until_nul};

const ENCODING: u8 = 0x1f;
const FIXED_ARRAY: u8 = 0x20;
const VARIABLE_ARRAY: u8 = 0x40;
/// In the encoding's byte: a format follows. In the format's: a tag follows.
const CHAIN: u8 = 0x80;

/// What is left of [`MAX_STEPS`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps(usize);

impl Steps {
    pub(crate) const ALL: Self = Self(MAX_STEPS);

    #[inline]
    fn take(&mut self, steps: usize, offset: usize) -> Result<(), Error> {
        self.0 = self.0.checked_sub(steps).ok_or(ErrorKind::TooManySteps.at(offset))?;
        Ok(())
    }
}

/// A position among the definitions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Definitions<'a> {
    /// The whole event, so that positions in it are small numbers.
    pub(crate) event: &'a [u8],
    pub(crate) order: ByteOrder,
    pub(crate) next: usize,
    pub(crate) end: usize,
}

impl<'a> Definitions<'a> {
    #[inline]
    pub(crate) fn new(event: &'a [u8], order: ByteOrder, next: usize, end: usize) -> Self {
        Self { event, order, next, end }
    }

    #[inline]
    pub(crate) fn is_at_end(&self) -> bool {
        self.next >= self.end
    }

    /// Reads a name. If it runs past the end of the metadata, reading the type after it fails.
    #[inline(always)]
    pub(crate) fn name(&mut self) -> &'a [u8] {
        let name = until_nul(self.event.get(self.next..).unwrap_or_default());
        self.next += name.len() + 1;
        name
    }

    #[inline(always)]
    pub(crate) fn type_(&mut self) -> Result<Type, Error> {
        let start = self.next;
        let flags = self.take::<1>()?[0];
        let format = if flags & CHAIN != 0 { self.take::<1>()?[0] } else { 0 };
        let tag = if format & CHAIN != 0 { self.number()? } else { 0 };
        let invalid = ErrorKind::InvalidDefinition.at(start);
        let arity = match flags & (FIXED_ARRAY | VARIABLE_ARRAY) {
            0 => Arity::Single,
            VARIABLE_ARRAY => Arity::Variable,
            FIXED_ARRAY => Arity::Fixed(Some(self.number()?).filter(|&len| len != 0).ok_or(invalid)?),
            _ => return Err(invalid),
        };
        match Encoding::from_wire(flags & ENCODING) {
            Some(Encoding::Struct) if format & !CHAIN == 0 => Err(invalid),
            Some(encoding) => Ok(Type { encoding, detail: format & !CHAIN, tag, arity }),
            None => Err(ErrorKind::UnknownEncoding(flags & ENCODING).at(start)),
        }
    }

    /// Passes the definitions of the members of a struct that lies within `depth` others.
    pub(crate) fn skip_members(&mut self, members: usize, depth: usize, steps: &mut Steps) -> Result<(), Error> {
        for _ in 0..members {
            let Some(member) = self.member(depth, steps)? else { break };
            self.skip_members(member.members(), depth + 1, steps)?;
        }
        Ok(())
    }

    /// Reads a member's definition within the limits. The end of the metadata closes every struct that is open.
    #[inline(always)]
    fn member(&mut self, depth: usize, steps: &mut Steps) -> Result<Option<Type>, Error> {
        let start = self.next;
        if self.is_at_end() {
            return Ok(None);
        }
        if depth >= MAX_DEPTH {
            return Err(ErrorKind::TooDeep.at(start));
        }
        steps.take(1 + self.name().len() / 32, start)?;
        self.type_().map(Some)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<u16, Error> {
        Ok(self.order.read(self.take::<2>()?, 0).unwrap_or(0))
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<&'a [u8; N], Error> {
        let bytes = self.event.get(self.next..self.end).and_then(<[u8]>::first_chunk);
        self.next += N;
        bytes.ok_or(ErrorKind::TruncatedMetadata.at(self.end))
    }
}

/// A position among the definitions, and the one among the values that goes with it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Walk<'a> {
    pub(crate) definitions: Definitions<'a>,
    pub(crate) data: usize,
}

impl<'a> Walk<'a> {
    /// Reads one value that is not a struct.
    #[inline(always)]
    pub(crate) fn scalar(&mut self, encoding: Encoding, format: Format) -> Result<Value<'a>, Error> {
        let order = self.definitions.order;
        let (bytes, unit) = match encoding {
            Encoding::Value8 => return Ok(Value::sized(self.take::<1>()?, format, order)),
            Encoding::Value16 => return Ok(Value::sized(self.take::<2>()?, format, order)),
            Encoding::Value32 => return Ok(Value::sized(self.take::<4>()?, format, order)),
            Encoding::Value64 => return Ok(Value::sized(self.take::<8>()?, format, order)),
            Encoding::Value128 => return Ok(Value::sized(self.take::<16>()?, format, order)),
            _ => self.sequence(encoding)?,
        };
        Ok(Value::sequence(bytes, unit, encoding, format, order))
    }

    /// Reads how many values a field has.
    #[inline(always)]
    pub(crate) fn count(&mut self, arity: Arity) -> Result<usize, Error> {
        Ok(match arity {
            Arity::Single => 1,
            Arity::Fixed(len) => len.into(),
            Arity::Variable => self.definitions.order.read::<u16>(self.take::<2>()?, 0).unwrap_or(0).into(),
        })
    }

    /// Passes `count` values of a field that lies within `depth` structs, and the definitions of its members.
    #[inline(always)]
    pub(crate) fn skip(&mut self, type_: Type, count: usize, depth: usize, steps: &mut Steps) -> Result<(), Error> {
        if let Some(size) = type_.encoding.size() {
            return self.bytes(size * count, 0).map(drop);
        }
        // Through copies, so that the caller's state can stay in registers.
        let (mut walk, mut left) = (*self, *steps);
        let result = walk.skip_unsized(type_, count, depth, &mut left);
        (self.definitions.next, self.data, *steps) = (walk.definitions.next, walk.data, left);
        result
    }

    fn skip_unsized(&mut self, type_: Type, count: usize, depth: usize, steps: &mut Steps) -> Result<(), Error> {
        if type_.encoding != Encoding::Struct {
            return (0..count).try_for_each(|_| self.sequence(type_.encoding).map(drop));
        }
        if count == 0 {
            return self.definitions.skip_members(type_.members(), depth, steps);
        }
        let first_member = self.definitions.next;
        if self.definitions.is_at_end() {
            // The elements have no members and no bytes, yet a reader visits each of them.
            return steps.take(count, first_member);
        }
        for _ in 0..count {
            self.definitions.next = first_member;
            for _ in 0..type_.members() {
                let Some(member) = self.definitions.member(depth, steps)? else { break };
                let count = self.count(member.arity)?;
                self.skip(member, count, depth + 1, steps)?;
            }
        }
        Ok(())
    }

    /// Reads a value of no fixed size, as its bytes and the size of its units.
    #[inline(always)]
    fn sequence(&mut self, encoding: Encoding) -> Result<(&'a [u8], usize), Error> {
        let (len, unit, terminator) = match encoding {
            Encoding::Terminated8 => (until_nul(self.rest()).len(), 1, 1),
            Encoding::Terminated16 => (until_zero::<2>(self.rest()), 2, 2),
            Encoding::Terminated32 => (until_zero::<4>(self.rest()), 4, 4),
            Encoding::Counted16 => (2 * self.count(Arity::Variable)?, 2, 0),
            Encoding::Counted32 => (4 * self.count(Arity::Variable)?, 4, 0),
            _ => (self.count(Arity::Variable)?, 1, 0),
        };
        Ok((self.bytes(len, terminator)?, unit))
    }

    #[inline(always)]
    fn bytes(&mut self, len: usize, terminator: usize) -> Result<&'a [u8], Error> {
        let whole = self.definitions.event.get(self.data..self.data + len + terminator);
        let bytes = whole.and_then(|whole| whole.get(..len)).ok_or(ErrorKind::TruncatedValue.at(self.data))?;
        self.data += len + terminator;
        Ok(bytes)
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self) -> Result<&'a [u8; N], Error> {
        self.bytes(N, 0)?.first_chunk().ok_or(ErrorKind::TruncatedValue.at(self.data))
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.definitions.event.get(self.data..).unwrap_or_default()
    }
}

/// The number of bytes before the first unit that is zero.
#[inline]
fn until_zero<const N: usize>(bytes: &[u8]) -> usize {
    N * bytes.as_chunks::<N>().0.iter().take_while(|&&unit| unit != [0; N]).count()
}
