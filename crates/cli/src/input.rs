//! The arguments that say what to read.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::{io, thread};
use tracemill::{OpenOptions, Trace};

/// What the commands that read events share.
#[derive(clap::Args)]
pub(crate) struct InputArgs {
    /// A trace.dat or perf.data, plain or compressed, or - for standard input
    input: PathBuf,
    /// Threads that decompress and format [default: one for each core]
    #[arg(short = 'j', long, value_name = "THREADS")]
    threads: Option<NonZeroUsize>,
}

impl InputArgs {
    pub(crate) fn open(&self) -> anyhow::Result<Trace> {
        let threads = self.threads.or(thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
        open(&OpenOptions::new().threads(threads), &self.input)
    }
}

/// Opens a path, or standard input for `-`.
pub(crate) fn open(options: &OpenOptions, path: &Path) -> anyhow::Result<Trace> {
    Ok(if path == Path::new("-") { options.open_reader("standard input", io::stdin()) } else { options.open(path) }?)
}
