#![doc = include_str!("../README.md")]
#![no_std]

mod attr;
mod constants;
mod error;
mod header;
mod record;
mod registers;
mod sample;
mod sample_id;
mod words;

pub use attr::Attr;
pub use constants::{AttrFlags, EventType, ReadFormat, RecordType, SampleType};
pub use error::Error;
pub use header::RecordHeader;
pub use record::{FileId, Mapping, Namespaces, Record, TaskChange, Throttle};
pub use registers::Registers;
pub use sample::{Sample, SampleLayout};
pub use sample_id::SampleId;
pub use tracemill_session::{ByteOrder, Truncated};
pub use words::{Branch, BranchStack, Callchain, Counter, Frame, FrameContext, ReadValues};
