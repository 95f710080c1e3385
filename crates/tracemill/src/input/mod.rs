//! Recognising an input by its content.

mod perf;
mod unwrap;

use crate::{OpenError, threads};
use perf_data::PerfData;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use trace_dat::TraceDat;
use tracefs_format::FormatSet;
use tracemill_decode::pages::{PageMerge, PageSet};
use tracemill_decode::{Context, Storage, stream::Source};
use unwrap::Wrapper;

/// Enough of an input's start to tell what it is, and no more than a pipe's first write holds.
const LEAD: u64 = 16;
/// How many compressions may be wrapped around each other.
const MAX_WRAPPERS: u32 = 4;

/// A stream of bytes that can only be read once.
pub(crate) type Stream = Box<dyn Read + Send>;

/// A container that a trace reads, for what only its own crate can tell.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input {
    /// A trace.dat.
    TraceDat(Box<TraceDat>),
    /// A perf.data.
    PerfData(Box<PerfData>),
}

impl Input {
    /// The formats that the input carries.
    pub fn formats(&self) -> &FormatSet {
        match self {
            Self::TraceDat(file) => file.formats(),
            Self::PerfData(file) => file.formats(),
        }
    }

    pub(crate) fn from_path(path: &Path) -> Result<Self, OpenError> {
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            Self::from_storage(Storage::from_file(file)?)
        } else {
            Self::from_stream(Box::new(file))
        }
    }

    pub(crate) fn from_storage(storage: Storage) -> Result<Self, OpenError> {
        let lead = storage.read_vec(0, LEAD)?;
        if lead.is_empty() {
            Err(OpenError::Empty)
        } else if lead.starts_with(trace_dat::MAGIC) {
            Ok(Self::TraceDat(TraceDat::open(storage)?.into()))
        } else if perf_data::has_magic(&lead) {
            Ok(Self::PerfData(perf::from_storage(storage)?.into()))
        } else if Wrapper::recognise(&lead).is_some() {
            Self::from_stream(Box::new(storage))
        } else {
            Err(OpenError::Unrecognised)
        }
    }

    pub(crate) fn from_stream(mut stream: Stream) -> Result<Self, OpenError> {
        for _ in 0..=MAX_WRAPPERS {
            let mut lead = Vec::new();
            stream.by_ref().take(LEAD).read_to_end(&mut lead)?;
            stream = Box::new(Cursor::new(lead.clone()).chain(stream));
            match Wrapper::recognise(&lead) {
                Some(wrapper) => stream = wrapper.unwrap(stream)?,
                None if perf_data::has_magic(&lead) => return Ok(Self::PerfData(perf::from_stream(stream)?.into())),
                None if lead.starts_with(trace_dat::MAGIC) => return Self::from_storage(unwrap::spool(stream)?),
                None => return Self::from_storage(Storage::from_bytes(lead)),
            }
        }
        Err(OpenError::Unrecognised)
    }

    pub(crate) fn source(&self, context: &Context, threads: usize) -> Box<dyn Source> {
        let merge = |pages: PageSet| Box::new(PageMerge::new(threads::read_ahead(pages, threads), context));
        match self {
            Self::TraceDat(file) => merge(file.pages(context)),
            Self::PerfData(file) => perf::source(file, context),
        }
    }
}
