//! Opening inputs.

use crate::{Error, Input, OpenError, Trace};
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::Path;
use tracemill_decode::{Context, Storage};

/// How to open a [`Trace`], where [`Trace::open`] is not enough.
#[derive(Clone, Debug)]
#[must_use]
pub struct OpenOptions {
    threads: NonZeroUsize,
}

impl OpenOptions {
    /// The defaults: all work is done on the caller's thread.
    pub fn new() -> Self {
        Self { threads: NonZeroUsize::MIN }
    }

    /// Decompresses and renders on this many threads. The result is the same for any number.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads }
    }

    /// Opens the file at `path`, whose kind is told from its content.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Trace, Error> {
        self.trace(&path.as_ref().to_string_lossy(), Input::from_path(path.as_ref()))
    }

    /// Opens a stream, called `name` in messages. A container that needs seeking is first copied to a temporary file.
    pub fn open_reader(&self, name: &str, reader: impl Read + Send + 'static) -> Result<Trace, Error> {
        self.trace(name, Input::from_stream(Box::new(reader)))
    }

    /// Opens bytes in memory, called `name` in messages.
    pub fn open_bytes(&self, name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Trace, Error> {
        self.trace(name, Input::from_storage(Storage::from_bytes(bytes)))
    }

    fn trace(&self, name: &str, input: Result<Input, OpenError>) -> Result<Trace, Error> {
        let input = input.map_err(|error| error.of(name))?;
        let source = input.source(&Context::new().with_input(0, Some(name.into())), self.threads.get());
        Ok(Trace::new(source, vec![input], self.threads.get()))
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}
