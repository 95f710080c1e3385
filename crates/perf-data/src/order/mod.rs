//! From records in file order to samples in time order.
//!
//! ```text
//! schedule   which segment of which part to read next, and up to what time all is in
//! scan       a segment's records -> a block of samples, and 32 bytes about each
//! deferred   where the kernel unwound user stacks later, puts their frames into the samples
//! window     holds both, sorts the latter, and delivers what is due with its task
//! ```

mod deferred;
mod index;
mod pending;
mod run;
mod scan;
mod schedule;
mod sorter;
mod source;
mod tasks;
mod watermark;
mod window;

pub use source::OrderedSource;
