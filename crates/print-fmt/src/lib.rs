//! The kernel's own text for an event. Each format's `print fmt` is compiled once, and then run on its records.
//!
//! ```
//! use tracemill_print_fmt::Printer;
//! use tracemill_print_fmt::decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, LongSize, Session};
//!
//! let text = br#"name: softirq_entry
//! ID: 170
//! format:
//!     field:unsigned int vec; offset:4; size:4; signed:0;
//!
//! print fmt: "vec=%u [action=%s]", REC->vec, __print_symbolic(REC->vec, { 7, "SCHED" }, { 9, "RCU" })"#;
//! let desc = EventDesc::builder().format(FormatFile::new("irq", text, LongSize::Eight)?).build(&Context::new());
//! let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
//! let event = Event::new(&desc, &buffer, &[170, 0, 0, 0, 9, 0, 0, 0]);
//!
//! assert_eq!(Printer::new().display(&event).to_string(), "vec=9 [action=RCU]");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate is `no_std` and needs `alloc`.

#![no_std]

extern crate alloc;
#[cfg(test)]
extern crate std;

mod builtin;
mod compile;
mod constants;
mod error;
mod expr;
mod fields;
mod helpers;
mod kernel;
mod names;
mod printer;
mod printf;
mod program;
mod record;
mod status;
mod symbol;
mod syntax;
mod text;

pub use constants::{Constants, Parameter};
pub use error::CompileError;
pub use helpers::Arguments;
pub use printer::{Printer, check};
pub use status::status;
pub use tracemill_decode as decode;
