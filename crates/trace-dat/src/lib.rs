//! trace-cmd's trace.dat, versions 6 and 7.
//!
//! ```
//! use trace_dat::{Batch, Context, Item, Source, Storage, TraceDat};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/x86_64/trace.dat");
//! let file = TraceDat::open(Storage::from_file(std::fs::File::open(path)?)?)?;
//! println!("version {}, {} formats", file.version(), file.formats().len());
//!
//! let mut source = file.source(&Context::new());
//! let mut batch = Batch::default();
//! source.fill(&mut batch);
//! assert!(batch.iter().any(|item| matches!(item, Item::Event(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The features `zstd` and `zlib` add the compressions of version 7.

mod chunks;
mod compression;
mod cpu_stats;
mod error;
mod extents;
mod file;
mod latency;
mod options;
mod page_size;
mod pages;
mod reader;
mod time;
mod v6;
mod v7;
pub mod write;

pub use compression::Compression;
pub use error::{Error, ErrorKind};
pub use file::{BufferInfo, CpuData, TraceDat};
pub use options::{OptionId, RawOption};
pub use tracefs_format::tracing_data::MAGIC;
pub use tracemill_decode::stream::{Batch, Source};
pub use tracemill_decode::{Context, Item, Storage};
