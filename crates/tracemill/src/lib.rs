//! Decodes what the Linux kernel's tracing facilities record, whatever the container, kernel or architecture.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/x86_64"))?;
//! let mut trace = tracemill::Trace::open("trace.dat")?; // or a perf.data
//! let switch = trace.event_desc("sched:sched_switch")?;
//! let next_pid = switch.field::<i32>("next_pid")?; // name, size and sign are checked here, once
//!
//! let mut events = trace.events();
//! while let Some(event) = events.next()? {
//!     if event.is(&switch) {
//!         println!("{:?} {:?} -> {}", event.timestamp(), event.cpu(), next_pid.get(&event)?);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The derive names this crate, also where it is used inside it.
extern crate self as tracemill;

mod btf;
pub mod convert;
mod damage_log;
mod error;
pub mod events;
mod input;
mod iter;
mod limit;
mod open;
mod sieve;
mod stats;
mod text;
mod threads;
mod trace;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryPage;

pub use damage_log::{DamageGroup, DamageLog};
pub use error::{Error, OpenError};
pub use input::{Input, Opened};
pub use iter::{Events, Items};
pub use open::{Merge, OpenOptions};
pub use stats::Stats;
pub use trace::Trace;

pub use tracemill_decode::{
    Array, BindError, BoundField, Damage, DamageKind, DescTable, EncodedText, Event, EventDesc, EventName, Expression,
    FieldError, Filter, FilterError, Halt, Handlers, Item, Loss, RunError, Struct, Text, Typed, UnknownName, Value,
    stream::NotSeekable,
};
#[doc(inline)]
pub use tracemill_derive::TypedViaUmbrella as Typed;
pub use {
    ftrace_page, perf_abi, perf_data, trace_dat, tracefs_format, tracemill_decode as decode,
    tracemill_eventheader as eventheader, tracemill_export as export, tracemill_print_fmt as print_fmt,
    tracemill_session as session, tracemill_tracefs as tracefs,
};
