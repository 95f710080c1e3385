//! The one error of the umbrella.

use crate::{BindError, Damage, FieldError, Loss, Text};
use std::io;

/// Anything that can go wrong with a trace.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An input cannot be opened.
    #[error("{}: {cause}", Text::from(name.as_str()))]
    #[non_exhaustive]
    Open {
        /// The input's path, or what stands for it.
        name: String,
        /// Why not.
        cause: Box<OpenError>,
    },
    /// The trace has no event of this name.
    #[error("the trace has no event `{name}`")]
    #[non_exhaustive]
    NoSuchEvent {
        /// The name asked for.
        name: String,
    },
    /// A field cannot be bound.
    #[error(transparent)]
    Bind(Box<BindError>),
    /// A field cannot be read.
    #[error(transparent)]
    Field(#[from] FieldError),
    /// The kernel lost events here. Reading can go on.
    #[error(transparent)]
    Loss(Box<Loss>),
    /// The input is damaged here. Reading can go on.
    #[error(transparent)]
    Damage(Box<Damage>),
    /// Writing the output failed.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

impl From<BindError> for Error {
    fn from(error: BindError) -> Self {
        Self::Bind(Box::new(error))
    }
}

/// Why an input cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// Reading failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// There are no bytes.
    #[error("the input is empty")]
    Empty,
    /// The content is of no known kind.
    #[error("not a trace: expected a trace.dat or a perf.data, plain or compressed with zstd or gzip")]
    Unrecognised,
    /// Reading it needs a feature of this crate that is off.
    #[error("reading this needs the feature `{0}`, which is off in this build")]
    FeatureOff(&'static str),
    /// A trace.dat has a fault that leaves nothing to read.
    #[error(transparent)]
    TraceDat(#[from] trace_dat::Error),
    /// A perf.data has a fault that leaves nothing to read.
    #[error(transparent)]
    PerfData(#[from] perf_data::Error),
}

impl OpenError {
    pub(crate) fn of(self, name: &str) -> Error {
        Error::Open { name: name.into(), cause: Box::new(self) }
    }
}
