//! Writing a perf.data.
