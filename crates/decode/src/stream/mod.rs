//! How containers deliver items: a [`Source`] fills [`Batch`]es with references into shared [`Block`]s.
//!
//! A batch owns all that its events refer to, so it can go to another thread while its source reads on.

mod batch;
mod block;
mod source;
mod tournament;

pub use batch::{Batch, SamplePlace, SharedTask};
pub use block::{Block, BlockPool, SharedBlock};
pub use source::{Counts, NotSeekable, Source};
#[doc(hidden)]
pub use tournament::Tournament;
