//! Opening the forms of a perf.data.

use super::{Stream, unwrap};
use crate::OpenError;
use perf_data::PerfData;
use tracemill_decode::{Context, Folder, Storage, stream::Source};

pub(super) fn from_storage(storage: Storage) -> Result<PerfData, OpenError> {
    Ok(PerfData::open(storage)?)
}

pub(super) fn from_stream(stream: Stream) -> Result<PerfData, OpenError> {
    from_storage(unwrap::spool(stream)?)
}

/// `None` unless the folder is a recording of `perf record --threads`.
#[allow(dead_code)]
pub(super) fn from_folder(folder: &Folder) -> Result<Option<PerfData>, OpenError> {
    Ok(PerfData::open_folder(folder)?)
}

pub(super) fn source(file: &PerfData, context: &Context) -> Box<dyn Source> {
    Box::new(file.source(context))
}
