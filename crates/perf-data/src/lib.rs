//! The perf.data container.
//!
//! ```
//! use perf_data::{Batch, Context, Item, PerfData, Source, Storage};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/x86_64/perf.data");
//! let file = PerfData::open(Storage::from_file(std::fs::File::open(path)?)?)?;
//! println!("{} events were opened", file.attrs().len());
//!
//! let mut source = file.source(&Context::new());
//! let mut batch = Batch::default();
//! source.fill(&mut batch);
//! assert!(batch.iter().any(|item| matches!(item, Item::Event(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod descs;
mod error;
mod file;
mod header;
mod ordered;
mod sorter;
mod tasks;
mod watermark;
pub mod write;

pub use error::{Error, ErrorKind};
pub use file::{AttrEntry, PerfData};
pub use header::has_magic;
pub use ordered::OrderedSource;
pub use tracemill_decode::stream::{Batch, Source};
pub use tracemill_decode::{Context, Item, Storage};
