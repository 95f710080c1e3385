//! From each CPU's ftrace pages to one stream in time order.
//!
//! A container describes where its pages are as a [`PageSet`], and [`PageMerge`] does the rest.

mod chunks;
mod descs;
mod lane;
mod merge;
mod search;
#[cfg(feature = "std")]
mod stored;
mod walk;

pub use chunks::{Chunk, Chunks, CpuPages, PageSet, TimeCorrection};
#[doc(hidden)]
pub use descs::DescsById;
pub use ftrace_page::PageLayout;
pub use merge::PageMerge;
#[cfg(feature = "std")]
pub use stored::StoredPages;
pub(crate) use walk::Located;
