#![doc = include_str!("../README.md")]

#[cfg(feature = "arrow")]
pub mod arrow;
#[cfg(any(feature = "arrow", feature = "perfetto"))]
mod chosen;
mod comm;
mod json;
#[cfg(any(feature = "arrow", feature = "perfetto"))]
mod lookups;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "perfetto")]
pub mod perfetto;
#[cfg(any(feature = "parquet", feature = "perfetto"))]
mod pipeline;
mod quick;
mod render;
mod task_texts;
mod text;
mod wall;

pub use json::{JsonKey, JsonLines, UnknownJsonKey};
#[cfg(any(feature = "arrow", feature = "perfetto"))]
pub use lookups::Lookups;
pub use render::Render;
pub use text::TextLines;
pub use {tracemill_decode as decode, tracemill_print_fmt as print_fmt};
