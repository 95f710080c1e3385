//! Which columns a table has, and how an event or a loss fills them.

use super::column::{Column, Columns};
use super::described;
use super::leaf::Scalar;
use perf_abi::SampleType;
use tracefs_format::{Field, Format, IntType, Shape};
use tracemill_decode::{Buffer, Event, Loss, Text, Value};
use tracemill_session::ClockId;

/// The columns that every table starts with.
const COMMON: [&str; 6] = ["ts", "cpu", "tid", "pid", "comm", "source"];

/// A column that follows the fields in some tables.
#[derive(Clone, Copy, Debug)]
enum Extra {
    Ip,
    Period,
    Callchain,
    Meta,
    Raw,
    Instance,
}

impl Extra {
    fn column(self) -> (&'static str, Column) {
        match self {
            Self::Ip => ("ip", Scalar::U64.into()),
            Self::Period => ("period", Scalar::U64.into()),
            Self::Callchain => ("callchain", Column::list(Scalar::U64)),
            Self::Meta => ("meta", described::meta_column()),
            Self::Raw => ("raw", Scalar::Binary.into()),
            Self::Instance => ("instance", Scalar::Text.into()),
        }
    }

    fn push(self, column: &mut Column, buffer: &Buffer, event: Option<&Event<'_>>) -> usize {
        let sample = || event?.perf_sample();
        let value = match self {
            Self::Ip => sample().and_then(|sample| sample.ip()).map(Value::Uint),
            Self::Period => sample().and_then(|sample| sample.period()).map(Value::Uint),
            Self::Callchain => {
                let chain = sample().and_then(|sample| sample.callchain().ok()?);
                return column.push_list(chain.map(|chain| chain.frames().map(|frame| Value::Uint(frame.address))));
            }
            Self::Meta => {
                let header = event.and_then(|event| event.event_header()?.ok());
                return column.push_struct(header.map(|header| described::meta_values(&header).into_iter()));
            }
            Self::Raw => event.map(|event| Value::Bytes(event.payload())),
            Self::Instance => buffer.instance().map(text),
        };
        column.push(value.as_ref())
    }
}

/// The rows of one table that are not yet written.
#[derive(Debug)]
pub(super) struct Rows {
    pub(super) columns: Columns,
    extras: Vec<Extra>,
}

impl Rows {
    /// Columns for events like `event`.
    pub(super) fn for_event(event: &Event<'_>, with_instance: bool) -> Self {
        let (desc, header) = (event.desc(), event.event_header());
        let fields = match &header {
            Some(Ok(header)) => described::columns(header.schema()),
            _ => {
                let mut columns = Columns::default();
                let fields = desc.format().map_or(&[][..], Format::fields);
                fields.iter().for_each(|field| columns.add(field.name(), field_column(field)));
                columns
            }
        };
        let sampled = |what| desc.attr().is_some_and(|attr| attr.sample_type.contains(what));
        let is_tracepoint = desc.format_id().is_some();
        let extras = [
            (Extra::Ip, !is_tracepoint && sampled(SampleType::IP)),
            (Extra::Period, !is_tracepoint && sampled(SampleType::PERIOD)),
            (Extra::Callchain, sampled(SampleType::CALLCHAIN)),
            (Extra::Meta, matches!(header, Some(Ok(_)))),
            (Extra::Raw, is_tracepoint && (desc.format().is_none() || matches!(header, Some(Err(_))))),
            (Extra::Instance, with_instance),
        ];
        Self::new(event.buffer(), fields, extras.into_iter().filter_map(|(extra, has)| has.then_some(extra)).collect())
    }

    /// Columns for the losses of `buffer`.
    pub(super) fn for_loss(buffer: &Buffer, with_instance: bool) -> Self {
        let mut fields = Columns::default();
        fields.add("since", time_type(buffer));
        fields.add("count", Scalar::U64);
        Self::new(buffer, fields, with_instance.then_some(Extra::Instance).into_iter().collect())
    }

    fn new(buffer: &Buffer, fields: Columns, extras: Vec<Extra>) -> Self {
        let mut columns = Columns::default();
        let types = [time_type(buffer), Scalar::U32, Scalar::U32, Scalar::U32, Scalar::Text, Scalar::Text];
        COMMON.into_iter().zip(types).for_each(|(name, scalar)| columns.add(name, scalar));
        let reserved: Vec<_> = COMMON.into_iter().chain(extras.iter().map(|extra| extra.column().0)).collect();
        columns.add_fields(fields, &reserved);
        extras.iter().map(|extra| extra.column()).for_each(|(name, column)| columns.add(name, column));
        Self { columns, extras }
    }

    /// Adds a row, and returns about how many bytes that took.
    #[inline]
    pub(super) fn push_event(&mut self, event: &Event<'_>) -> usize {
        let common = [
            number(event.timestamp()),
            number(event.cpu()),
            number(event.tid()),
            number(event.pid()),
            event.comm().map(Value::Str),
        ];
        self.push(common, event.fields().map(|(_, value)| value.ok()), event.buffer(), Some(event))
    }

    /// The same for a loss.
    pub(super) fn push_loss(&mut self, loss: &Loss) -> usize {
        let common = [number(loss.timestamp), number(loss.cpu), None, None, None];
        self.push(common, [number(loss.since), number(loss.count)].into_iter(), &loss.buffer, None)
    }

    #[inline(always)]
    fn push<'a>(
        &mut self,
        common: [Option<Value<'a>>; 5],
        mut fields: impl Iterator<Item = Option<Value<'a>>>,
        buffer: &Buffer,
        event: Option<&Event<'_>>,
    ) -> usize {
        let columns = &mut self.columns.columns[..];
        let (columns, extra_columns) = columns.split_at_mut(columns.len() - self.extras.len());
        let (common_columns, field_columns) = columns.split_at_mut(COMMON.len());
        let mut size = common_columns[common.len()].push(buffer.session().name().map(text).as_ref());
        for (column, value) in common_columns.iter_mut().zip(&common) {
            size += column.push(value.as_ref());
        }
        for column in field_columns {
            size += column.push(fields.next().flatten().as_ref());
        }
        for (column, extra) in extra_columns.iter_mut().zip(&self.extras) {
            size += extra.push(column, buffer, event);
        }
        size
    }
}

/// Times are signed, so that they can be subtracted. Only the s390 clock needs the top bit.
fn time_type(buffer: &Buffer) -> Scalar {
    if buffer.clock().id() == Some(ClockId::S390Tod) { Scalar::U64 } else { Scalar::I64 }
}

fn field_column(field: &Field) -> Column {
    let integer = |int: IntType| Scalar::Int { size: int.size(), signed: int.is_signed() };
    match field.shape() {
        Shape::Int(int) => integer(int).into(),
        Shape::Pointer => Scalar::Int { size: field.size(), signed: false }.into(),
        Shape::Text => Scalar::Text.into(),
        Shape::Array(int) => Column::list(integer(int)),
        Shape::TextArray => Column::list(Scalar::Text),
        _ => Scalar::Binary.into(),
    }
}

#[inline(always)]
fn number(value: Option<impl Into<u64>>) -> Option<Value<'static>> {
    value.map(|value| Value::Uint(value.into()))
}

#[inline(always)]
fn text(text: &str) -> Value<'_> {
    Value::Str(Text::from(text))
}
