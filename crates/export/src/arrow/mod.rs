//! Events and intervals as Arrow record batches, with the columns that Parquet has.
//!
//! [`Tables`] sorts a whole trace into tables. [`EventTable`] and [`IntervalTable`] each make one,
//! with a schema that is known before its first row.
//!
//! ```
//! use std::sync::Arc;
//! use tracemill_decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, Item, LongSize, Session};
//! use tracemill_export::Lookups;
//! use tracemill_export::arrow::{EventSchema, EventTable, Tables};
//!
//! let text = b"name: softirq_entry\nID: 170\nformat:\n\tfield:unsigned int vec;\toffset:4;\tsize:4;\tsigned:0;\n";
//! let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
//! let buffers = [Arc::new(Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default()))];
//! let event = Event::new(&desc, &buffers[0], &[170, 0, 0, 0, 9, 0, 0, 0]);
//!
//! let mut tables = Tables::new(&buffers, Lookups::default());
//! tables.push(&Item::Event(event))?;
//! tables.finish()?;
//! while let Some(batch) = tables.pop() {
//!     println!("{} rows of {}", batch.rows.num_rows(), batch.content.name());
//! }
//!
//! let mut schema = EventSchema::new(&buffers, Lookups::default());
//! schema.add(&event);
//! let mut table = EventTable::new(schema.finish().into(), &buffers, Lookups::default());
//! table.push(&event)?;
//! assert_eq!(table.flush()?["vec"].len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod column;
mod described;
mod event_table;
mod fill;
mod integers;
mod intervals;
mod layout;
mod rows;
mod samples;
mod shared;
mod strings;
mod table_set;
mod tables;
mod task_key;
mod types;

pub use event_table::{EventSchema, EventTable};
pub use intervals::IntervalTable;
pub use tables::{Content, MAX_COLUMNS, TableBatch, Tables};
pub use {arrow_array, arrow_schema};
