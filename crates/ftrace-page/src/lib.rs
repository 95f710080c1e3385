//! One page of the ftrace ring buffer, as read from `per_cpu/cpuN/trace_pipe_raw` or found in a trace.dat.
//!
//! A page yields each record's time and payload, and leaves decoding the payload to the caller.
//!
//! ```
//! use ftrace_page::{ByteOrder, Layout, LongSize, Page, PageBuilder};
//!
//! let layout = Layout::new(ByteOrder::Little, LongSize::Eight, 4096)?;
//! let mut bytes = [0; 4096];
//! let mut builder = PageBuilder::new(&mut bytes, layout)?;
//! builder.push(1_000, b"one.")?;
//! builder.push(9_000_000_000, b"two.")?;
//!
//! let page = Page::parse(&bytes, layout)?;
//! for record in page.records() {
//!     let record = record?;
//!     println!("{} {:x?}", record.timestamp, record.payload);
//! }
//! assert_eq!(page.records().seek(2_000).next().unwrap()?.payload, b"two.");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate is `no_std` and never allocates. The format is that of kernel/trace/ring_buffer.c.

#![no_std]

mod builder;
mod error;
mod layout;
mod page;
mod records;
mod wire;

pub use builder::{BuildError, PageBuilder};
pub use error::Error;
pub use layout::{Layout, LayoutError};
pub use page::{Lost, Page};
pub use records::{Record, Records};
pub use tracemill_session::{ByteOrder, LongSize};
