//! Cutting a stream of records into blocks, each of which starts with a whole record.

use crate::{Error, ErrorKind};
use std::io::Read;
use tracemill_decode::stream::Block;

/// Small enough to be parsed while it is still in the cache.
const READ_SIZE: usize = 128 << 10;
const ALIGNMENT: usize = 4096;

/// Reads a stream of records.
#[derive(Debug)]
pub(crate) struct BlockReader<R> {
    input: R,
    /// The offset in the file of the next byte of `input`.
    offset: u64,
    /// The start of a record that the last block did not hold whole.
    carry: Vec<u8>,
}

impl<R: Read> BlockReader<R> {
    pub(crate) fn new(input: R, offset: u64) -> Self {
        Self { input, offset, carry: Vec::new() }
    }

    /// The offset in the file of the end of the last block.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether a record was begun and not finished.
    pub(crate) fn is_inside_record(&self) -> bool {
        !self.carry.is_empty()
    }

    /// Fills `block`, and says where in it the first record starts. `None` at the end of the input.
    pub(crate) fn read(&mut self, block: &mut Block) -> Result<Option<usize>, Error> {
        // The kernel copies fastest when the destination is aligned as the file offset is.
        let phase = self.offset as usize % ALIGNMENT;
        let fresh = self.carry.len().saturating_sub(phase).next_multiple_of(ALIGNMENT) + phase;
        let start = fresh - self.carry.len();
        block.resize(fresh - phase + READ_SIZE);
        block[start..fresh].copy_from_slice(&self.carry);
        let count = self.input.read(&mut block[fresh..]).map_err(|error| ErrorKind::Io(error).at(self.offset))?;
        block.resize(fresh + count);
        self.offset += count as u64;
        Ok((count != 0).then_some(start))
    }

    /// Keeps `rest`, the incomplete record at the end of the last block, for the start of the next.
    pub(crate) fn carry_over(&mut self, rest: &[u8]) {
        self.carry.clear();
        self.carry.extend_from_slice(rest);
    }
}
