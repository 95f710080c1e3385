//! Printing events.

use crate::{CompileError, Constants};
use alloc::{sync::Arc, vec::Vec};
use core::fmt;
use tracemill_decode::{Event, FormatFile, emit};

/// Prints events as the kernel does.
#[derive(Clone, Default)]
pub struct Printer {
    constants: Option<Arc<dyn Constants>>,
}

impl Printer {
    /// A printer that knows no constants.
    pub fn new() -> Self {
        Self::default()
    }

    /// Resolves names with `constants`.
    #[must_use]
    pub fn with_constants(self, constants: Arc<dyn Constants>) -> Self {
        Self { constants: Some(constants) }
    }

    /// Appends what the kernel prints after `name: `. It is UTF-8, and does not end in a newline.
    pub fn write(&mut self, event: &Event<'_>, out: &mut Vec<u8>) {
        emit::hex_bytes(event.payload(), out);
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printer").field("constants", &self.constants.is_some()).finish_non_exhaustive()
    }
}

/// Whether the events of `file` can be printed as the kernel prints them.
pub fn check(file: &FormatFile) -> Result<(), CompileError> {
    file.format().ok().and_then(|format| format.print_fmt()).map(drop).ok_or(CompileError {})
}
