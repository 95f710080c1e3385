//! `perf_event.h` for any byte order: attrs, records and samples.
//!
//! ```
//! use perf_abi::{Attr, ByteOrder, EventType, SampleLayout, SampleType};
//!
//! let mut attr = Attr::new(EventType::SOFTWARE, 0);
//! attr.sample_type = SampleType::TID | SampleType::TIME;
//!
//! // The bytes after a record's header, as a big-endian kernel writes them.
//! let body = [0, 0, 0, 7, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 1, 0];
//! let layout = SampleLayout::new(&attr, ByteOrder::Big);
//! let sample = layout.sample(&body)?;
//! assert_eq!((sample.pid(), sample.tid(), sample.time(), sample.cpu()), (Some(7), Some(8), Some(256), None));
//! # Ok::<(), perf_abi::Error>(())
//! ```
//!
//! The crate is `no_std` and never allocates.

#![no_std]

mod attr;
mod constants;
mod error;
mod header;
mod record;
mod sample;
mod sample_id;
mod words;

pub use attr::Attr;
pub use constants::{AttrFlags, EventType, ReadFormat, RecordType, SampleType};
pub use error::Error;
pub use header::RecordHeader;
pub use record::{FileId, Mapping, Namespaces, Record, TaskChange, Throttle};
pub use sample::{Sample, SampleLayout};
pub use sample_id::SampleId;
pub use tracemill_session::ByteOrder;
pub use words::{Branch, BranchStack, Callchain, Counter, Frame, FrameContext, ReadValues, Registers};
