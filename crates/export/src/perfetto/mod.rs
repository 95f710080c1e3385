//! Perfetto's protobuf format.
