//! The values of one scalar column, from when they arrive until their row group is written.

use bytes::Bytes;
use parquet::basic::{LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;
use std::mem::replace;
use tracemill_decode::Value;

/// How many strings are handed over at a time, since each then needs a handle of 32 bytes.
const STRING_BATCH: usize = 1024;

/// The type of a scalar column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scalar {
    Int { size: usize, signed: bool },
    Text,
    Binary,
}

impl Scalar {
    pub(super) const U32: Self = Self::Int { size: 4, signed: false };
    pub(super) const U64: Self = Self::Int { size: 8, signed: false };
    pub(super) const I64: Self = Self::Int { size: 8, signed: true };
}

/// A value's place among nested columns, in Parquet's terms.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Levels {
    /// How many of the optional and repeated nodes above the value are present.
    pub(super) definition: i16,
    /// The depth of the list that the value continues, or 0 at the start of a row.
    pub(super) repetition: i16,
    /// How many lists the value is in.
    pub(super) lists: i16,
}

#[derive(Debug)]
pub(super) struct Leaf {
    scalar: Scalar,
    values: Values,
    definitions: Vec<i16>,
    /// Empty outside lists.
    repetitions: Vec<i16>,
}

#[derive(Debug)]
enum Values {
    Narrow(Vec<i32>),
    Wide(Vec<i64>),
    Strings { bytes: Vec<u8>, ends: Vec<usize> },
}

impl Leaf {
    pub(super) fn new(scalar: Scalar) -> Self {
        let values = match scalar {
            Scalar::Int { size: ..=4, .. } => Values::Narrow(Vec::new()),
            Scalar::Int { .. } => Values::Wide(Vec::new()),
            Scalar::Text | Scalar::Binary => Values::Strings { bytes: Vec::new(), ends: Vec::new() },
        };
        Self { scalar, values, definitions: Vec::new(), repetitions: Vec::new() }
    }

    pub(super) fn parquet_type(&self, name: &str) -> Result<Type> {
        let (physical, logical) = match self.scalar {
            Scalar::Int { size, signed } => {
                let physical = if size <= 4 { Physical::INT32 } else { Physical::INT64 };
                (physical, Some(LogicalType::integer(8 * size as i8, signed)))
            }
            Scalar::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Scalar::Binary => (Physical::BYTE_ARRAY, None),
        };
        let builder = Type::primitive_type_builder(name, physical);
        builder.with_repetition(Repetition::OPTIONAL).with_logical_type(logical).build()
    }

    /// Adds a value, or null if there is none or it is of another type. Returns about how many bytes that took.
    #[inline(always)]
    pub(super) fn push(&mut self, value: Option<&Value<'_>>, levels: Levels) -> usize {
        let size = value.and_then(|value| self.push_value(value));
        self.definitions.push(levels.definition + i16::from(size.is_some()));
        if levels.lists != 0 {
            self.repetitions.push(levels.repetition);
        }
        size.unwrap_or(0) + 4
    }

    #[inline(always)]
    fn push_value(&mut self, value: &Value<'_>) -> Option<usize> {
        // Parquet keeps unsigned integers in the bits of signed ones.
        let bits = || match *value {
            Value::Int(value) => Some(value),
            _ => value.as_u64().map(|value| value as i64),
        };
        match &mut self.values {
            Values::Narrow(values) => values.push(bits()? as i32),
            Values::Wide(values) => values.push(bits()?),
            Values::Strings { bytes, ends } => {
                let start = bytes.len();
                match *value {
                    Value::Str(text) if text.as_bytes().is_ascii() => bytes.extend_from_slice(text.as_bytes()),
                    Value::Str(text) => bytes.extend_from_slice(text.to_string_lossy().as_bytes()),
                    Value::Bytes(data) if self.scalar == Scalar::Binary => bytes.extend_from_slice(data),
                    _ => return None,
                }
                ends.push(bytes.len());
                return Some(bytes.len() - start + 8);
            }
        }
        Some(8)
    }

    /// Writes the values, and frees their memory.
    pub(super) fn write(&mut self, writer: &mut ColumnWriter<'_>) -> Result<()> {
        let Self { values, definitions, repetitions, .. } = replace(self, Self::new(self.scalar));
        let (definitions, repetitions) = (&definitions[..], (!repetitions.is_empty()).then_some(&repetitions[..]));
        match (values, writer) {
            (Values::Narrow(values), ColumnWriter::Int32ColumnWriter(writer)) => {
                writer.write_batch(&values, Some(definitions), repetitions).map(drop)
            }
            (Values::Wide(values), ColumnWriter::Int64ColumnWriter(writer)) => {
                writer.write_batch(&values, Some(definitions), repetitions).map(drop)
            }
            (Values::Strings { bytes, ends }, ColumnWriter::ByteArrayColumnWriter(writer)) => {
                write_strings(&bytes.into(), &ends, definitions, repetitions, writer)
            }
            _ => Err(ParquetError::General("a column does not match its schema".into())),
        }
    }
}

fn write_strings(
    bytes: &Bytes,
    ends: &[usize],
    definitions: &[i16],
    repetitions: Option<&[i16]>,
    writer: &mut ColumnWriterImpl<'_, ByteArrayType>,
) -> Result<()> {
    let mut start = 0;
    let mut strings = ends.iter().map(|&end| ByteArray::from(bytes.slice(replace(&mut start, end)..end)));
    if repetitions.is_some() {
        // A batch has to end with a row.
        return writer.write_batch(&strings.collect::<Vec<_>>(), Some(definitions), repetitions).map(drop);
    }
    let present = writer.get_descriptor().max_def_level();
    let mut batch = Vec::new();
    definitions.chunks(STRING_BATCH).try_for_each(|definitions| {
        batch.clear();
        batch.extend(strings.by_ref().take(definitions.iter().filter(|&&level| level == present).count()));
        writer.write_batch(&batch, Some(definitions), None).map(drop)
    })
}
