//! Why bytes are not the struct that they should be.

use tracemill_session::Truncated;

/// A fault in an attr or record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes end before the last field.
    #[error("the record ends inside a field of {} bytes", .0.wanted)]
    Truncated(Truncated),
    /// An attr's size is below that of the first version, or beyond the bytes present.
    #[error("an attr cannot be {0} bytes long here")]
    BadAttrSize(u32),
}

impl Error {
    /// Where the bad field starts, counted from the start of the attr or of the record's body.
    pub fn offset(&self) -> usize {
        match self {
            Self::Truncated(truncated) => truncated.offset,
            Self::BadAttrSize(_) => size_of::<crate::EventType>(),
        }
    }
}

impl From<Truncated> for Error {
    fn from(truncated: Truncated) -> Self {
        Self::Truncated(truncated)
    }
}
