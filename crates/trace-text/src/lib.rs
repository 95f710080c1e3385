#![doc = include_str!("../README.md")]

mod calls;
mod chunk;
mod columns;
mod encode;
mod error;
mod faults;
mod fields;
mod file;
mod heading;
mod lines;
mod margin;
mod naming;
mod parser;
mod record;
mod scan;
mod source;
mod types;
mod window;
mod words;

pub use error::Error;
pub use file::TraceText;
pub use lines::MAX_LINE;
pub use source::TextSource;
