//! The kernel's own text for an event.

#![no_std]

extern crate alloc;

mod constants;
mod error;
mod printer;

pub use constants::{Constants, Parameter};
pub use error::CompileError;
pub use printer::{Printer, check};
