//! A program in the form that a renderer of many lines keeps at hand.

use super::{Memo, Program};
use alloc::sync::Arc;
use tracemill_decode::emit::{Fragment, Line};
use tracemill_decode::{Event, Session};

/// A compiled format, with what precedes its text in a line.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct LineProgram {
    pub(crate) head: Fragment<48>,
    pub(crate) program: Arc<Program>,
    /// The boot whose addresses it was compiled for.
    boot: usize,
    /// A longer record has more to show than the program does.
    pub(crate) max_payload_len: usize,
}

impl LineProgram {
    pub(crate) fn new(head: &[u8], program: Program, session: &Session) -> Self {
        Self {
            head: Fragment::new(head),
            program: program.into(),
            boot: session.boot(),
            max_payload_len: usize::MAX,
        }
    }

    /// `None` if the text does not fit, or the program is not for `event`.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        event: &Event<'_>,
        memo: &mut Memo,
        line: &mut Line<'_>,
    ) -> Option<()> {
        if event.session().boot() != self.boot || event.payload().len() > self.max_payload_len {
            return None;
        }
        line.fragment(&self.head)?;
        self.program.write_to_line(event, memo, line)
    }
}
