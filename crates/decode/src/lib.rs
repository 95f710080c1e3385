//! A payload and its descriptor make an [`Event`], whose fields are read on demand.
//!
//! ```
//! use tracemill_decode::{Buffer, ByteOrder, Clock, Context, Event, EventDesc, FormatFile, LongSize, Session, Value};
//!
//! let text = b"name: softirq_entry\nID: 170\nformat:\n\tfield:unsigned int vec;\toffset:8;\tsize:4;\tsigned:0;\n";
//! let format = FormatFile::new("irq", text, LongSize::Eight)?;
//! let desc = EventDesc::builder().format(format).build(&Context::new());
//! let vec = desc.field::<u32>("vec")?; // name, size and sign are checked here, once
//!
//! let buffer = Buffer::new(Session::new(ByteOrder::Little, LongSize::Eight), None, Clock::default());
//! let event = Event::new(&desc, &buffer, &[170, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0]);
//! assert_eq!(event.name(), "irq:softirq_entry");
//! assert_eq!(vec.get(&event)?, 9);
//! assert_eq!(event.field("vec")?, Value::Uint(9));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Typed`] binds a whole struct, [`Handlers`] calls a function for each name, and [`Filter`] chooses events.
//!
//! [`stream`] is how containers deliver events, and [`pages`] merges per-CPU ftrace pages into such a stream.
//!
//! The crate is `no_std` and needs `alloc`. The `std` feature adds `Storage` and `Folder`, which containers read.

#![no_std]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod bound;
mod context;
mod desc;
mod desc_table;
pub mod emit;
mod event;
mod fields;
mod filter;
#[cfg(feature = "std")]
mod folder;
mod glob;
mod handlers;
mod item;
mod merge;
mod name;
pub mod pages;
mod pattern;
#[cfg(feature = "std")]
mod storage;
pub mod stream;
mod text;
mod typed;
mod unknown_name;
mod value;

pub use bound::{BindError, BoundField, FieldType};
pub use context::Context;
pub use desc::{DescId, EventDesc, EventDescBuilder};
pub use desc_table::DescTable;
pub use event::Event;
pub use fields::*;
pub use filter::{Expression, Filter, FilterError};
#[cfg(feature = "std")]
pub use folder::Folder;
pub use handlers::{Halt, Handlers, RunError};
pub use item::{Damage, DamageKind, Item, Loss};
pub use merge::MergedSource;
pub use name::EventName;
#[cfg(feature = "std")]
pub use storage::{ReadAt, Storage};
pub use text::Text;
pub use tracefs_format::{FormatFile, FormatSet};
pub use tracemill_session::{Buffer, ByteOrder, Clock, LongSize, Session};
pub use typed::Typed;
#[doc(hidden)]
pub use typed::{Member, Slot};
pub use unknown_name::UnknownName;
pub use value::*;
