#![doc = include_str!("../README.md")]
#![no_std]

mod builder;
mod error;
mod layout;
mod page;
mod records;
mod wire;

pub use builder::{BuildError, PageBuilder};
pub use error::Error;
pub use layout::{LayoutError, PageLayout};
pub use page::{Lost, Page};
pub use records::{Record, Records};
pub use tracemill_session::{ByteOrder, LongSize};
