//! The function tracer's event.

use super::arguments::{self, Prototypes};
use super::ftrace::{FUNCTION, PARENT};
use crate::program::{LineProgram, Memo, Program};
use crate::record::{Record, longs};
use crate::{Constants, compile::Target, error::Result};
use alloc::vec::Vec;
use tracefs_format::Field;
use tracemill_decode::emit::Scratch;

#[derive(Clone, Debug)]
pub(crate) struct FunctionTrace {
    function: Program,
    parent: Program,
    /// Both in one, for the records that have no arguments between them.
    pub(crate) plain: LineProgram,
    ip: Option<usize>,
    arguments: Option<usize>,
}

impl FunctionTrace {
    pub(crate) fn new(target: Target<'_>, memo: &mut Memo) -> Result<Self> {
        let offset = |name| target.format.field(name).map(Field::offset);
        let session = target.session;
        let function = target.compile(FUNCTION)?;
        let parent = target.compile(PARENT)?;
        let both = Program::new([&function[..], &parent[..]].concat(), session, memo);
        let mut plain = LineProgram::new(b"", both, session);
        if let Some(arguments) = offset("args") {
            plain.max_payload_len = arguments.saturating_add(session.long_size().bytes());
        }
        Ok(Self {
            function: Program::new(function, session, memo),
            parent: Program::new(parent, session, memo),
            plain,
            ip: offset("ip"),
            arguments: offset("args"),
        })
    }

    pub(crate) fn write(
        &self,
        record: &Record<'_>,
        constants: Option<&dyn Constants>,
        prototypes: &mut Prototypes,
        memo: &mut Memo,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) {
        self.function.write(record, memo, scratch, out);
        let from = |offset: Option<usize>| {
            offset
                .and_then(|at| record.payload.get(at..))
                .unwrap_or_default()
        };
        if arguments::are_recorded(from(self.arguments), record.session) {
            let ip = longs(from(self.ip), record.session).next().unwrap_or(0);
            let values = from(self.arguments);
            prototypes.write(ip, values, record.session, constants, out);
        }
        self.parent.write(record, memo, scratch, out);
    }
}
