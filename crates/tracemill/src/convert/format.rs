//! The formats that a trace can be converted to.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// A format to write. It parses from, and shows as, the ending of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutputFormat {
    /// `dat`: trace-cmd's trace.dat.
    TraceDat,
    /// `data`: perf's perf.data.
    PerfData,
    /// `pftrace`: Perfetto's protobuf. It needs the feature `perfetto`.
    Perfetto,
    /// `parquet`: a folder of tables. It needs the feature `parquet`.
    Parquet,
    /// `jsonl`: one JSON object for each event.
    JsonLines,
    /// `txt`: the kernel's text.
    Text,
}

/// A name that is no [`OutputFormat`]'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected dat, data, pftrace, parquet, jsonl or txt")]
#[non_exhaustive]
pub struct UnknownFormat;

impl OutputFormat {
    /// The format that the ending of `path` stands for.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        path.as_ref().extension()?.to_str()?.parse().ok()
    }

    fn ending(self) -> &'static str {
        match self {
            Self::TraceDat => "dat",
            Self::PerfData => "data",
            Self::Perfetto => "pftrace",
            Self::Parquet => "parquet",
            Self::JsonLines => "jsonl",
            Self::Text => "txt",
        }
    }
}

impl FromStr for OutputFormat {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        let name = name.strip_prefix('.').unwrap_or(name).to_ascii_lowercase();
        match name.as_str() {
            "dat" | "trace.dat" => Ok(Self::TraceDat),
            "data" | "perf.data" => Ok(Self::PerfData),
            "pftrace" | "perfetto" | "perfetto-trace" => Ok(Self::Perfetto),
            "parquet" => Ok(Self::Parquet),
            "jsonl" | "json" => Ok(Self::JsonLines),
            "txt" | "text" => Ok(Self::Text),
            _ => Err(UnknownFormat),
        }
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.ending())
    }
}
