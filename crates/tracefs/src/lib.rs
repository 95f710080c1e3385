//! A tracefs tree, mounted or saved: the formats of its events, and its raw pages.
//!
//! ```
//! use tracemill_tracefs::{Folder, Storage, Tracefs};
//!
//! let format = Storage::from_bytes("name: softirq_entry\nID: 170\nformat:\n");
//! let folder = Folder::from_files([("events/irq/softirq_entry/format".into(), format)]);
//! let tracefs = Tracefs::open(&folder)?; // or `Tracefs::mounted()`, for the running kernel
//!
//! assert_eq!(tracefs.format_by_id(170)?.map(|file| file.full_name()), Some("irq:softirq_entry"));
//! assert_eq!(tracefs.format_by_name("irq:softirq_entry")?.map(|file| file.id()), Some(170));
//! assert!(tracefs.format_by_id(171)?.is_none()); // an error would mean that it cannot be told
//! # Ok::<(), tracemill_tracefs::Error>(())
//! ```
//!
//! [`Tracefs::source`] decodes the pages saved in a folder, and [`RawPages`] those that the caller read itself.
//! The feature `live` adds the module of that name, which records.

mod buffer;
mod error;
mod events;
mod files;
mod geometry;
#[cfg(all(feature = "live", unix))]
pub mod live;
mod mount;
mod raw;
mod tree;

pub use buffer::SavedBuffer;
pub use error::Error;
pub use mount::mount_point;
pub use raw::RawPages;
pub use tracemill_decode::stream::{Batch, Source};
pub use tracemill_decode::{self as decode, Context, Folder, Item, Storage};
pub use tree::Tracefs;
