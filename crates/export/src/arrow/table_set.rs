//! The tables that are being filled, and when each hands its rows over.

use super::fill::Filler;
use super::layout::{Layouts, has_instances, leading_columns};
use super::rows::Rows;
use super::{Content, MAX_COLUMNS, TableBatch, intervals, types};
use crate::Lookups;
use arrow_schema::{ArrowError, DataType, Field, Schema};
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use tracemill_decode::{Buffer, Event, Loss};
use tracemill_session::BufferId;
use tracemill_timeline::{Kind, Record};

/// The size at which all tables' rows are too many, and the largest table hands its own over early.
const HELD_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(super) struct TableSet {
    buffers: Vec<Arc<Buffer>>,
    lookups: Lookups,
    layouts: Layouts,
    /// For each layout, its table.
    event_tables: Vec<usize>,
    loss_tables: HashMap<BufferId, usize>,
    /// By kind and input.
    interval_tables: HashMap<(Kind, usize), usize>,
    tables: Vec<Table>,
    pub(super) uses_dictionaries: bool,
    column_count: usize,
    /// The size of all tables' rows.
    held: usize,
    pub(super) ready: VecDeque<TableBatch>,
}

#[derive(Debug)]
struct Table {
    content: Content,
    buffer: Buffer,
    rows: Rows,
    /// Only a table of events has one.
    filler: Option<Filler>,
}

impl TableSet {
    pub(super) fn new(buffers: &[Arc<Buffer>], lookups: Lookups) -> Self {
        Self {
            buffers: buffers.into(),
            layouts: Layouts::new(buffers),
            lookups,
            event_tables: Vec::new(),
            loss_tables: HashMap::new(),
            interval_tables: HashMap::new(),
            tables: Vec::new(),
            uses_dictionaries: false,
            column_count: 0,
            held: 0,
            ready: VecDeque::new(),
        }
    }

    /// Queries can rely on a table of losses, even if there were none.
    pub(super) fn provide_loss_table(&mut self) -> Result<(), ArrowError> {
        if let Some(buffer) = self.buffers.first().cloned()
            && self.loss_tables.is_empty()
        {
            let table = self.loss_table(&buffer)?;
            self.hand_over(table)?;
        }
        Ok(())
    }

    pub(super) fn hand_over_all(&mut self) -> Result<(), ArrowError> {
        for table in 0..self.tables.len() {
            if !self.tables[table].rows.is_empty() {
                self.hand_over(table)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn push_event(&mut self, event: &Event<'_>) -> Result<(), ArrowError> {
        let layout = self.layouts.number(event);
        if layout >= self.event_tables.len() {
            self.add_event_table(event)?;
        }
        let table = self.event_tables[layout];
        let Table {
            rows,
            filler: Some(filler),
            ..
        } = &mut self.tables[table]
        else {
            return Ok(());
        };
        let size = filler.push(event, &mut self.lookups, rows);
        self.count_row(table, size)
    }

    #[cold]
    fn add_event_table(&mut self, event: &Event<'_>) -> Result<(), ArrowError> {
        let columns = self.layouts.columns(event, &mut self.lookups);
        let fields = columns
            .iter()
            .map(|it| Field::new(&it.name, it.data_type.clone(), true));
        let content = Content::Events(event.name().to_string().into());
        let table = self.add_table(
            content,
            event.buffer(),
            Schema::new(fields.collect::<Vec<_>>()),
        )?;
        let origins = columns.into_iter().map(|column| column.origin);
        let Table { rows, filler, .. } = &mut self.tables[table];
        *filler = Some(Filler::new(origins, rows, event));
        self.event_tables.push(table);
        Ok(())
    }

    pub(super) fn push_loss(&mut self, loss: &Loss) -> Result<(), ArrowError> {
        let table = self.loss_table(&loss.buffer)?;
        let mut row = self.tables[table].rows.start_row();
        row.number(loss.timestamp);
        row.number(loss.cpu);
        for _task_column in ["tid", "pid", "comm"] {
            row.text(None);
        }
        row.text(loss.buffer.session().name());
        row.number(loss.since);
        row.number(loss.count);
        row.text(loss.buffer.instance());
        let size = row.finish();
        self.count_row(table, size)
    }

    fn loss_table(&mut self, buffer: &Buffer) -> Result<usize, ArrowError> {
        if let Some(&table) = self.loss_tables.get(&buffer.id()) {
            return Ok(table);
        }
        let leading = leading_columns(types::time(buffer));
        let mut columns: Vec<_> = leading
            .iter()
            .map(|it| (it.name.as_str(), it.data_type.clone()))
            .collect();
        columns.push(("since", types::time(buffer)));
        columns.push(("count", DataType::UInt64));
        if has_instances(&self.buffers) {
            columns.push(("instance", DataType::Utf8));
        }
        let table = self.add_table(Content::Losses, buffer, Schema::new(types::fields(columns)))?;
        self.loss_tables.insert(buffer.id(), table);
        Ok(table)
    }

    #[inline]
    pub(super) fn push_record(&mut self, record: &Record) -> Result<(), ArrowError> {
        let Some((kind, input)) = intervals::kind_and_input(record) else {
            return Ok(());
        };
        let Some(table) = self.interval_table(kind, input)? else {
            return Ok(());
        };
        let Table { buffer, rows, .. } = &mut self.tables[table];
        let size = intervals::push(record, buffer.session().name(), rows);
        self.count_row(table, size)
    }

    fn interval_table(&mut self, kind: Kind, input: usize) -> Result<Option<usize>, ArrowError> {
        if let Some(&table) = self.interval_tables.get(&(kind, input)) {
            return Ok(Some(table));
        }
        let Some(buffer) = intervals::buffer_of(&self.buffers, input).cloned() else {
            return Ok(None);
        };
        let schema = intervals::schema(kind, types::time(&buffer));
        let table = self.add_table(Content::Intervals(kind), &buffer, schema)?;
        self.interval_tables.insert((kind, input), table);
        Ok(Some(table))
    }

    fn add_table(
        &mut self,
        content: Content,
        buffer: &Buffer,
        mut schema: Schema,
    ) -> Result<usize, ArrowError> {
        self.column_count += schema.flattened_fields().len();
        if self.column_count > MAX_COLUMNS {
            let message = format!("the tables need more than the limit of {MAX_COLUMNS} columns");
            return Err(ArrowError::SchemaError(message));
        }
        if self.uses_dictionaries {
            schema.fields = schema
                .fields
                .iter()
                .map(|it| types::with_dictionaries(it))
                .collect();
        }
        let schema = schema.with_metadata(metadata(&content, buffer));
        self.tables.push(Table {
            content,
            buffer: buffer.clone(),
            rows: Rows::new(schema.into()),
            filler: None,
        });
        Ok(self.tables.len() - 1)
    }

    /// Takes note of a new row of `size` bytes in `table`.
    #[inline]
    fn count_row(&mut self, table: usize, size: usize) -> Result<(), ArrowError> {
        self.held += size;
        if self.tables[table].rows.is_full() {
            self.hand_over(table)
        } else if self.held >= HELD_BYTES {
            self.hand_over_largest()
        } else {
            Ok(())
        }
    }

    #[cold]
    fn hand_over_largest(&mut self) -> Result<(), ArrowError> {
        let largest = (0..self.tables.len()).max_by_key(|&table| self.tables[table].rows.size());
        largest.map_or(Ok(()), |table| self.hand_over(table))
    }

    #[cold]
    fn hand_over(&mut self, number: usize) -> Result<(), ArrowError> {
        let table = &mut self.tables[number];
        self.held -= table.rows.size();
        self.ready.push_back(TableBatch {
            table: number,
            content: table.content.clone(),
            input: table.buffer.session().input(),
            rows: match &mut table.filler {
                Some(filler) => filler.take_batch(&mut table.rows)?,
                None => table.rows.take_batch()?,
            },
        });
        Ok(())
    }
}

fn metadata(content: &Content, buffer: &Buffer) -> std::collections::HashMap<String, String> {
    let session = buffer.session();
    let clock = buffer.clock();
    // An interval can be made of the events of several instances.
    let instance = buffer
        .instance()
        .filter(|_| !matches!(content, Content::Intervals(_)));
    let unit = if clock.counts_ticks() { "ticks" } else { "ns" };
    let entries = [
        ("event", Some(content.name())),
        ("source", session.name().map(String::from)),
        ("instance", instance.map(String::from)),
        ("kernel", session.release().map(String::from)),
        ("arch", session.arch().map(String::from)),
        ("clock", clock.id().map(|id| id.to_string())),
        ("clock_unit", Some(unit.into())),
        (
            "wall_offset_ns",
            clock.wall_offset().map(|offset| offset.nanos().to_string()),
        ),
    ];
    let known = entries
        .into_iter()
        .filter_map(|(key, value)| Some((format!("tracemill.{key}"), value?)));
    known.collect()
}
