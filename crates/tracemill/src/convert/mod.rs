//! Converting a trace to another format.
