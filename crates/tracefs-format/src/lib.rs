//! The texts of tracefs: event formats, `header_page`, kallsyms, printk formats and cmdlines, and the "tracing data"
//! block that carries them in a trace.dat or perf.data.
//!
//! ```
//! use tracefs_format::{Format, Location, LongSize, Shape};
//!
//! let text = br#"name: irq_handler_entry
//! ID: 172
//! format:
//!     field:unsigned short common_type; offset:0; size:2; signed:0;
//!
//!     field:int irq; offset:8; size:4; signed:1;
//!     field:__data_loc char[] name; offset:12; size:4; signed:0;
//!
//! print fmt: "irq=%d name=%s", REC->irq, __get_str(name)
//! "#;
//! let format = Format::parse(text, LongSize::Eight)?;
//! let name = format.field("name").unwrap();
//! assert_eq!((format.id(), name.offset()), (172, 12));
//! assert_eq!((name.location(), name.shape()), (Location::DataLoc, Shape::Text));
//! # Ok::<(), tracefs_format::ParseError>(())
//! ```
//!
//! The crate is `no_std` and needs `alloc`.

#![no_std]

extern crate alloc;

mod c_types;
mod error;
mod excerpt;
mod field;
mod format;
mod format_set;
mod header_page;
mod table_texts;
mod tables;
pub mod tracing_data;

pub use error::{ParseError, ParseErrorKind};
pub use excerpt::{Conflict, Excerpt, KeptFormat};
pub use field::{Field, IntType, Location, Shape};
pub use format::Format;
pub use format_set::{FormatFile, FormatSet};
pub use header_page::HeaderPage;
pub use table_texts::{write_cmdlines, write_kallsyms, write_printk_formats};
pub use tables::{parse_cmdlines, parse_kallsyms, parse_printk_formats, parse_tgids, parse_trace_clock};
pub use tracemill_session::{ByteOrder, LongSize};
