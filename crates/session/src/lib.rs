//! What holds for a whole recording: byte order, clocks, wall time, task names and symbols.
//!
//! ```
//! use tracemill_session::{Clock, ClockId, WallOffset};
//!
//! // perf's CLOCK_DATA pairs one reading of the wall clock with one of the trace clock.
//! let offset = WallOffset::from_clock_data(1_700_000_000_000_000_000, 5_000_000_000);
//! let clock = Clock::new(Some(ClockId::Monotonic)).with_wall_offset(offset);
//!
//! let time = clock.wall_time(6_500_000_000).unwrap();
//! assert_eq!((time.seconds(), time.subsec_nanos()), (1_700_000_001, 500_000_000));
//! ```
//!
//! The crate is `no_std`. The `alloc` feature adds the tables and `Session`, and `std` adds `SystemTime` conversions.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod byte_order;
mod clock;
mod cursor;
#[cfg(feature = "alloc")]
mod lazy;
#[cfg(feature = "alloc")]
mod session;
#[cfg(feature = "alloc")]
mod strings;
#[cfg(feature = "alloc")]
mod symbols;
#[cfg(feature = "alloc")]
mod tasks;
mod wall_time;

pub use byte_order::{ByteOrder, Integer, LongSize};
pub use clock::{Clock, ClockId, WallOffset};
pub use cursor::{Cursor, Truncated, until_nul};
pub use wall_time::{OutOfRange, WallTime};
#[cfg(feature = "alloc")]
pub use {
    lazy::Lazy,
    session::{Buffer, Session},
    strings::KernelStrings,
    symbols::{Symbol, Symbols, SymbolsBuilder},
    tasks::{Task, Tasks},
};
