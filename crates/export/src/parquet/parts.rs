//! Record batches on their way into part files.

use super::digest::digest;
use super::files::PartFile;
use crate::arrow::{Content, TableBatch};
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Encoding, Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::printer::print_schema;
use parquet::schema::types::SchemaDescriptor;
use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{io, mem, thread};

/// The size at which one table's encoded rows become a row group.
const ROW_GROUP_BYTES: usize = 16 << 20;
/// About what the encoder of a column takes beside the values that it counts itself.
const ENCODER_BYTES: usize = 8 << 10;
/// The number of column chunks, at about 500 bytes each, at which part files are completed to be
/// rid of them.
const OPEN_CHUNKS: usize = 40_000;

/// A part file in the hidden folder.
#[derive(Debug)]
pub(super) struct Part {
    pub(super) path: PathBuf,
    pub(super) content: Content,
    pub(super) input: usize,
    /// A digest of the names and types of the columns.
    pub(super) schema: u32,
}

/// The part files of some tables.
#[derive(Debug)]
pub(super) struct Parts {
    /// What the paths of the files start with.
    prefix: PathBuf,
    mode: u32,
    /// The size at which all tables' encoded rows are too many, and the largest are written early.
    max_held: usize,
    all: Vec<Part>,
    /// Those that are under way, by the number of their table.
    open: BTreeMap<usize, OpenPart>,
    /// The sum of their sizes.
    held: usize,
    /// The sum of their chunks.
    chunks: usize,
}

#[derive(Debug)]
struct OpenPart {
    writer: ArrowWriter<PartFile>,
    column_count: usize,
    /// The memory that the rows of the next row group take.
    size: usize,
    /// The rows that are written when it is closed.
    last_rows: Vec<RecordBatch>,
}

impl OpenPart {
    fn measure_size(&self) -> usize {
        if self.writer.in_progress_rows() == 0 {
            return 0;
        }
        self.writer.memory_size() + self.column_count * ENCODER_BYTES
    }

    /// How many column chunks the footer has to describe. Until then they are kept in memory.
    fn chunks(&self) -> usize {
        (1 + self.writer.flushed_row_groups().len()) * self.column_count
    }

    fn close(mut self) -> Result<(), ParquetError> {
        for rows in self.last_rows {
            self.writer.write(&rows)?;
        }
        self.writer.close().map(drop)
    }
}

impl Parts {
    pub(super) fn new(prefix: PathBuf, mode: u32, max_held: usize) -> Self {
        Self {
            prefix,
            mode,
            max_held,
            all: Vec::new(),
            open: BTreeMap::new(),
            held: 0,
            chunks: 0,
        }
    }

    pub(super) fn write(&mut self, batch: TableBatch) -> io::Result<()> {
        self.open_part(&batch)?;
        self.update(batch.table, |part| {
            part.writer.write(&batch.rows)?;
            if part.measure_size() >= ROW_GROUP_BYTES {
                part.writer.flush()?;
            }
            Ok(())
        })?;
        // One table at a time, so that no batch takes long and holds up other threads.
        while self.held >= self.max_held
            && let Some((&largest, _)) = self.open.iter().max_by_key(|(_, part)| part.size)
        {
            self.update(largest, |part| part.writer.flush())?;
        }
        if self.chunks >= OPEN_CHUNKS {
            self.close_all(1)?;
        }
        Ok(())
    }

    /// Writes the `last` batches, and completes every part.
    pub(super) fn finish(
        mut self,
        last: impl Iterator<Item = TableBatch>,
        threads: usize,
    ) -> io::Result<Vec<Part>> {
        for batch in last {
            self.open_part(&batch)?.last_rows.push(batch.rows);
            if self.chunks >= OPEN_CHUNKS {
                self.close_all(threads)?;
            }
        }
        self.close_all(threads)?;
        Ok(self.all)
    }

    /// The part for `batch`, which is started if need be.
    fn open_part(&mut self, batch: &TableBatch) -> io::Result<&mut OpenPart> {
        let part = match self.open.remove(&batch.table) {
            Some(part) => part,
            None => {
                let part = self.start_part(batch)?;
                self.chunks += part.chunks();
                part
            }
        };
        Ok(self.open.entry(batch.table).or_insert(part))
    }

    /// Applies `step` to the open part of `table`, and keeps the sums right.
    fn update(
        &mut self,
        table: usize,
        step: impl FnOnce(&mut OpenPart) -> Result<(), ParquetError>,
    ) -> io::Result<()> {
        let Some(part) = self.open.get_mut(&table) else {
            return Ok(());
        };
        self.held = self.held.saturating_sub(part.size);
        self.chunks = self.chunks.saturating_sub(part.chunks());
        step(part).map_err(io_error)?;
        part.size = part.measure_size();
        self.held += part.size;
        self.chunks += part.chunks();
        part.writer.sync()
    }

    /// Closing a part encodes its last pages, which for most tables are all that they have.
    fn close_all(&mut self, threads: usize) -> io::Result<()> {
        self.held = 0;
        self.chunks = 0;
        let open = Mutex::new(mem::take(&mut self.open));
        let close_rest = || -> io::Result<()> {
            let next = || open.lock().ok()?.pop_first();
            while let Some((_, part)) = next() {
                part.close().map_err(io_error)?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, close_rest).ok();
            let others: Vec<_> = (1..threads).map_while(spawn).collect();
            close_rest()?;
            for other in others {
                other.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    fn start_part(&mut self, batch: &TableBatch) -> io::Result<OpenPart> {
        let schema = batch.rows.schema();
        let converter = ArrowSchemaConverter::new().schema_root("event");
        let columns = converter.convert(&schema).map_err(io_error)?;
        let column_count = columns.num_columns();
        let mut schema_text = Vec::new();
        print_schema(&mut schema_text, columns.root_schema());

        let path = self.prefix.with_extension(self.all.len().to_string());
        let file = PartFile::create(path.clone(), self.mode)?;
        self.all.push(Part {
            path,
            content: batch.content.clone(),
            input: batch.input,
            schema: digest(&schema_text) as u32,
        });
        // With Arrow's schema in the file, readers would give text as categories.
        let options = ArrowWriterOptions::new()
            .with_properties(properties(&schema, &columns))
            .with_skip_arrow_metadata(true)
            .with_parquet_schema(columns);
        let writer = ArrowWriter::try_new_with_options(file, schema, options).map_err(io_error)?;
        Ok(OpenPart {
            writer,
            column_count,
            size: 0,
            last_rows: Vec::new(),
        })
    }
}

/// Only strings get a dictionary, and only numbers a minimum and maximum: the rest would double the
/// time to write.
fn properties(schema: &Schema, columns: &SchemaDescriptor) -> WriterProperties {
    let sorted: BTreeMap<_, _> = schema.metadata().iter().collect();
    let metadata = sorted
        .into_iter()
        .map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let mut properties = WriterProperties::builder()
        .set_key_value_metadata(Some(metadata.collect()))
        .set_compression(Compression::SNAPPY)
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(8192)
        .set_column_encoding("ts".into(), Encoding::DELTA_BINARY_PACKED);
    for column in columns.columns() {
        if column.physical_type() == Type::BYTE_ARRAY {
            properties = properties
                .set_column_dictionary_enabled(column.path().clone(), true)
                .set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None);
        }
    }
    properties.build()
}

/// Brings out the cause, such as a full disk, that the `parquet` crate wraps.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |error| *error),
        _ => error.into(),
    }
}
