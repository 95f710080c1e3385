//! What can go wrong with a tracefs.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tracefs_format::ParseError;
use tracemill_decode::{Damage, DamageKind};

/// Why a tracefs, or a part of it, cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The mount table has no tracefs.
    #[error("tracefs is not mounted: as root, run `mount -t tracefs nodev /sys/kernel/tracing`")]
    NotMounted,
    /// The folder has neither formats nor pages.
    #[error("not a tracefs folder: it has no events/SYSTEM/NAME/format and no per_cpu/cpuN/trace_pipe_raw")]
    NotTracefs,
    /// A file or folder is closed to this user.
    #[error("{}: permission denied: run as root, or as a user who was given access to it", path.display())]
    #[non_exhaustive]
    PermissionDenied {
        /// Which.
        path: PathBuf,
    },
    /// Reading or writing failed.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// Of which file or folder.
        path: PathBuf,
        /// How.
        cause: Arc<io::Error>,
    },
    /// A format file is empty.
    #[error("{}: the file is empty: files in tracefs state a size of 0, so copy them with `cat`", path.display())]
    #[non_exhaustive]
    Empty {
        /// Which.
        path: PathBuf,
    },
    /// A format file or `header_page` makes no sense.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Parse {
        /// Which.
        path: PathBuf,
        /// Where and how.
        cause: ParseError,
    },
    /// No kernel has pages of the stated shape.
    #[error(transparent)]
    Layout(#[from] ftrace_page::LayoutError),
    /// The folder goes past one of the stated limits.
    #[error("{what} is past the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// What is limited.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
}

impl Error {
    pub(crate) fn io(path: impl AsRef<Path>, cause: io::Error) -> Self {
        let path = path.as_ref().into();
        match cause.kind() {
            ErrorKind::PermissionDenied => Self::PermissionDenied { path },
            _ => Self::Io { path, cause: cause.into() },
        }
    }

    pub(crate) fn check_limit(what: &'static str, value: usize, limit: usize) -> Result<(), Self> {
        if value <= limit { Ok(()) } else { Err(Self::Limit { what, limit }) }
    }

    /// The fault as one that costs a single file.
    pub(crate) fn into_damage(self) -> Damage {
        let kind = match &self {
            Self::Io { cause, .. } if cause.kind() == ErrorKind::FileTooLarge => DamageKind::Limit,
            Self::Io { .. } | Self::PermissionDenied { .. } => DamageKind::Unreadable,
            _ => DamageKind::Corrupt,
        };
        Damage::new(kind, 0, self)
    }
}
