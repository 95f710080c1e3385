//! Why a format does not compile.

/// Why a format's `print fmt` cannot be compiled. Its events are printed as fields.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the format does not parse, or has no print fmt")]
#[non_exhaustive]
pub struct CompileError {}
