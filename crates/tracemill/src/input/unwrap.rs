//! Undoing what was done to a file after it was recorded.

use super::Stream;
use crate::OpenError;
use std::io;
use tracemill_decode::Storage;

/// A compression around a whole input.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wrapper {
    Zstd,
    Gzip,
}

impl Wrapper {
    pub(super) fn recognise(lead: &[u8]) -> Option<Self> {
        match lead {
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            _ => None,
        }
    }

    #[cfg_attr(not(any(feature = "zlib", feature = "zstd")), expect(unused_variables))]
    pub(super) fn unwrap(self, stream: Stream) -> Result<Stream, OpenError> {
        match self {
            #[cfg(feature = "zstd")]
            Self::Zstd => Ok(Box::new(zstd::Decoder::new(stream)?)),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => Err(OpenError::FeatureOff("zstd")),
            #[cfg(feature = "zlib")]
            Self::Gzip => Ok(Box::new(flate2::read::MultiGzDecoder::new(stream))),
            #[cfg(not(feature = "zlib"))]
            Self::Gzip => Err(OpenError::FeatureOff("zlib")),
        }
    }
}

/// Copies a stream to a nameless temporary file, for containers that need seeking.
pub(super) fn spool(mut stream: Stream) -> io::Result<Storage> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut stream, &mut file)?;
    Storage::from_file(file)
}
