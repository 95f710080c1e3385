//! Work on several threads, whose result is the same as on one.

mod fold;
mod read_ahead;
mod render;

pub(crate) use read_ahead::read_ahead;
