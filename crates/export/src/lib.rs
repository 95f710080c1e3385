//! Events as lines of text or JSON.
//!
//! ```
//! use tracemill_export::decode::{
//!     Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, Item, LongSize, Session,
//! };
//! use tracemill_export::{JsonLines, Render};
//!
//! let text = b"name: softirq_entry\nID: 170\nformat:\n\tfield:unsigned int vec;\toffset:4;\tsize:4;\tsigned:0;\n";
//! let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
//! let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
//! let event = Event::new(&desc, &buffer, &[170, 0, 0, 0, 9, 0, 0, 0]).with_timestamp(5);
//!
//! let mut line = Vec::new();
//! JsonLines::new().render(&Item::Event(event), &mut line);
//! assert_eq!(line, b"{\"ts\":5,\"event\":\"irq:softirq_entry\",\"fields\":{\"vec\":9}}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(any(feature = "parquet", feature = "perfetto"))]
mod integer;
mod json;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "perfetto")]
pub mod perfetto;
mod render;
mod text;
mod wall;

pub use json::*;
pub use render::Render;
pub use text::*;
pub use {tracemill_decode as decode, tracemill_print_fmt as print_fmt};
