//! Fields with their values, as a tree that borrows the event.

use crate::types::Type;
use crate::walk::{Definitions, Steps, Walk};
use crate::{Arity, Definition, Encoding, Error, ErrorKind, Value};
use core::{fmt, iter, iter::FusedIterator};
use tracemill_session::ByteOrder;

/// An iterator over an event's fields or a struct's members. It ends after an error.
///
/// A struct with a fault inside is still delivered, for the members before the fault. The error follows it.
#[derive(Clone)]
pub struct Fields<'a> {
    walk: Walk<'a>,
    remaining: usize,
    steps: Steps,
    fault: Option<Error>,
}

impl<'a> Fields<'a> {
    #[inline]
    pub(crate) fn new(walk: Walk<'a>, remaining: usize) -> Self {
        Self { walk, remaining, steps: Steps::ALL, fault: None }
    }

    #[inline(always)]
    fn read(&mut self) -> Result<(Definition<'a>, Value<'a>), Error> {
        let before = self.walk.definitions.next;
        let definition = Definition::read(&mut self.walk.definitions)?;
        let type_ = definition.type_;
        let value = if type_.arity != Arity::Single {
            let mut start = self.walk;
            start.definitions.next = before + definition.name().as_bytes().len() + 1;
            let count = self.walk.count(type_.arity)?;
            self.walk.skip(type_, count, 0, &mut self.steps)?;
            Value::Array(Array(Place::new(start, 0)))
        } else if type_.encoding == Encoding::Struct {
            let place = Place::new(self.walk, type_.detail);
            match self.walk.skip(type_, 1, 0, &mut self.steps) {
                Ok(()) => {}
                Err(error) if matches!(error.kind(), ErrorKind::TooDeep | ErrorKind::TooManySteps) => {
                    return Err(error);
                }
                Err(error) => (self.fault, self.remaining) = (Some(error), 0),
            }
            Value::Struct(Struct(place))
        } else {
            self.walk.scalar(type_.encoding, type_.format())?
        };
        Ok((definition, value))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Result<(Definition<'a>, Value<'a>), Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.remaining == 0 || self.walk.definitions.is_at_end() {
            return self.fault.take().map(Err);
        }
        self.remaining -= 1;
        Some(self.read().inspect_err(|_| self.remaining = 0))
    }
}

impl FusedIterator for Fields<'_> {}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.clone().map(|field| field.map(|(definition, value)| (definition.name(), value)));
        f.debug_list().entries(named).finish()
    }
}

/// A [`Walk`] packed into three words, which keeps a [`Value`] small. An event is short enough for 16-bit positions.
#[derive(Clone, Copy)]
struct Place<'a> {
    event: &'a [u8],
    next: u16,
    end: u16,
    data: u16,
    members: u8,
    order: ByteOrder,
}

impl<'a> Place<'a> {
    #[inline]
    fn new(walk: Walk<'a>, members: u8) -> Self {
        let Walk { definitions: Definitions { event, order, next, end }, data } = walk;
        Self { event, next: next as u16, end: end as u16, data: data as u16, members, order }
    }

    #[inline]
    fn walk(&self) -> Walk<'a> {
        let definitions = Definitions::new(self.event, self.order, self.next.into(), self.end.into());
        Walk { definitions, data: self.data.into() }
    }
}

/// The members of a struct.
#[derive(Clone, Copy)]
pub struct Struct<'a>(Place<'a>);

impl<'a> Struct<'a> {
    /// The members, in order.
    #[inline]
    pub fn fields(&self) -> Fields<'a> {
        Fields::new(self.0.walk(), self.0.members.into())
    }
}

impl PartialEq for Struct<'_> {
    fn eq(&self, other: &Self) -> bool {
        let named = |of: &Self| of.fields().map(|field| field.map(|(definition, value)| (definition.name(), value)));
        named(self).eq(named(other))
    }
}

impl fmt::Debug for Struct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields().fmt(f)
    }
}

/// The elements of an array, all of which are intact.
#[derive(Clone, Copy)]
pub struct Array<'a>(Place<'a>);

impl<'a> Array<'a> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.open().map_or(0, |(_, _, len)| len)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at `index`. Unless elements have a [fixed size](Encoding::size), those before it are walked over.
    pub fn get(&self, index: usize) -> Option<Value<'a>> {
        let (mut walk, type_, _) = self.open().filter(|&(_, _, len)| index < len)?;
        let first_member = walk.definitions.next;
        walk.skip(type_, index, 0, &mut { Steps::ALL }).ok()?;
        walk.definitions.next = first_member;
        element(&mut walk, type_)
    }

    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let mut state = self.open();
        iter::from_fn(
            #[inline(always)]
            move || {
                let (walk, type_, remaining) = state.as_mut()?;
                *remaining = remaining.checked_sub(1)?;
                element(walk, *type_)
            },
        )
    }

    /// Reads the array's type and length again, which leads to its first element.
    #[inline(always)]
    fn open(&self) -> Option<(Walk<'a>, Type, usize)> {
        let mut walk = self.0.walk();
        let type_ = walk.definitions.type_().ok()?;
        let len = walk.count(type_.arity).ok()?;
        Some((walk, type_, len))
    }
}

/// Reads one element, and stays at the definitions that the next one needs.
#[inline(always)]
fn element<'a>(walk: &mut Walk<'a>, type_: Type) -> Option<Value<'a>> {
    if type_.encoding != Encoding::Struct {
        return walk.scalar(type_.encoding, type_.format()).ok();
    }
    let start = *walk;
    walk.skip(type_, 1, 0, &mut { Steps::ALL }).ok()?;
    walk.definitions.next = start.definitions.next;
    Some(Value::Struct(Struct(Place::new(start, type_.detail))))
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
