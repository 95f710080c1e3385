//! Why a file cannot be opened.

use std::io;
use tracemill_decode::{Damage, DamageKind};

/// A fault in a perf.data, and where it lies.
#[derive(Debug, thiserror::Error)]
#[error("at byte {offset}: {kind}")]
#[non_exhaustive]
pub struct Error {
    /// The offset in the file.
    pub offset: u64,
    /// What is wrong.
    pub kind: ErrorKind,
}

/// What is wrong with a perf.data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Reading failed.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file ends too soon.
    #[error("the file ends inside {0}")]
    Truncated(&'static str),
    /// Something is not what the format requires.
    #[error("expected {0}")]
    Expected(&'static str),
    /// An attr or record is bad.
    #[error("{0}")]
    Abi(#[from] perf_abi::Error),
    /// The formats are bad.
    #[error("in the tracing data, {0}")]
    TracingData(#[from] tracefs_format::tracing_data::Error),
}

impl ErrorKind {
    pub(crate) fn at(self, offset: u64) -> Error {
        Error { offset, kind: self }
    }
}

impl From<Error> for Damage {
    fn from(error: Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Io(_) => DamageKind::Unreadable,
            ErrorKind::Truncated(_) => DamageKind::Truncated,
            _ => DamageKind::Corrupt,
        };
        Self::new(kind, error.offset, error.kind)
    }
}
