//! The fields of EventHeader events, which the payload describes and not the format.

use super::{FieldError, Fields};
use crate::{ByteOrder, Event, Value};
use core::fmt;
use tracefs_format::Field;
use tracemill_eventheader as eventheader;

/// The name that goes with the error that ends a malformed payload's fields.
const FAULT_NAME: &str = "payload";

type Item<'a> = (&'a str, Result<Value<'a>, FieldError>);

/// What follows the fields of the format.
#[derive(Clone)]
pub(super) enum Described<'a> {
    Nothing,
    Fields(eventheader::Fields<'a>),
    Fault(eventheader::Error),
}

impl<'a> Described<'a> {
    /// Takes and returns the state by value, so that a loop over ordinary fields can keep its own in registers.
    #[inline(never)]
    pub(super) fn step(self) -> (Self, Option<Item<'a>>) {
        let fault = |error| (Self::Nothing, Some((FAULT_NAME, Err(FieldError::EventHeader(error)))));
        match self {
            Self::Nothing => (self, None),
            Self::Fault(error) => fault(error),
            Self::Fields(mut fields) => match fields.next() {
                Some(Ok((field, value))) => (Self::Fields(fields), Some((field.name().as_str(), Ok(value.into())))),
                Some(Err(error)) => fault(error),
                None => (Self::Nothing, None),
            },
        }
    }
}

impl<'a> Fields<'a> {
    fn described(fields: eventheader::Fields<'a>) -> Self {
        Self { fields: [].iter(), payload: &[], order: ByteOrder::NATIVE, described: Described::Fields(fields) }
    }

    /// The first field that is called `name`, or else the fault that may be hiding it.
    fn find_described(mut self, name: &str) -> Result<Value<'a>, FieldError> {
        self.find(|(found, value)| *found == name || value.is_err()).map_or(Err(FieldError::Missing), |found| found.1)
    }
}

impl<'a> Event<'a> {
    /// The level, keyword, activity, schema and so on of an EventHeader event, or why its header cannot be read.
    /// `None` for any other event.
    #[inline]
    pub fn event_header(&self) -> Option<Result<eventheader::Event<'a>, eventheader::Error>> {
        let format = self.desc.format()?;
        let payload = self.payload.get(header_field(format.fields())?.offset()..).unwrap_or_default();
        Some(eventheader::Event::parse(format.name(), payload))
    }

    /// The fields of an EventHeader event. Those of its format, `own`, stand in if the header is malformed.
    #[inline(never)]
    pub(super) fn described_fields(self, own: &'a [Field]) -> Fields<'a> {
        match self.event_header() {
            Some(Ok(header)) => Fields::described(header.fields()),
            Some(Err(error)) => Fields { described: Described::Fault(error), ..self.fields_among(own) },
            None => self.fields_among(own),
        }
    }

    /// The field `name` of an EventHeader payload.
    pub(super) fn described_field(&self, name: &str) -> Result<Value<'a>, FieldError> {
        let header = self.event_header().ok_or(FieldError::Missing)?.map_err(FieldError::EventHeader)?;
        Fields::described(header.fields()).find_described(name)
    }
}

/// The field at which the header starts, if `fields` are those of an EventHeader tracepoint.
#[inline]
pub(crate) fn header_field(fields: &[Field]) -> Option<&Field> {
    fields.first().filter(|field| field.name() == eventheader::FIRST_FIELD)
}

/// The members of a struct in an EventHeader event.
#[derive(Clone, Copy, PartialEq)]
pub struct Struct<'a>(pub(crate) eventheader::Struct<'a>);

impl<'a> Struct<'a> {
    /// The names and values of the members, in order.
    pub fn fields(&self) -> Fields<'a> {
        Fields::described(self.0.fields())
    }

    /// The value of the first member that is called `name`.
    pub fn field(&self, name: &str) -> Result<Value<'a>, FieldError> {
        self.fields().find_described(name)
    }
}

impl fmt::Debug for Struct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fields().fmt(f)
    }
}
