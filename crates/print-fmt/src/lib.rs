#![doc = include_str!("../README.md")]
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
mod meaning;
mod name_table;
mod per_format;
mod printer;
mod printf;
mod program;
mod record;
mod setting;
mod status;
mod symbol;
mod syntax;
mod text;

pub use constants::{Constants, Parameter};
pub use error::CompileError;
pub use helpers::Arguments;
pub use meaning::{CallRegisters, FormatMeaning, Meaning, Meanings, NamesKey};
pub use printer::{Printer, check};
pub use program::LineProgram;
pub use status::{Interrupt, write_status};
pub use symbol::write_symbol;
pub use tracemill_decode as decode;
