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

mod attrs;
mod error;
mod feature;
mod file;
mod header;
mod layouts;
pub mod limits;
mod order;
mod preamble;
mod stream;
pub mod write;

pub use attrs::AttrEntry;
pub use error::{Error, ErrorKind};
pub use feature::{BuildId, Cache, ClockData, Compression, CpuCounts, Feature, Features, Group, NumaNode, Pmu};
pub use file::{Layout, PerfData};
pub use header::{has_magic, is_pipe};
pub use order::OrderedSource;
pub use stream::{RawRecord, Records};
pub use tracemill_decode::stream::{Batch, Source};
pub use tracemill_decode::{Context, Item, Storage};
