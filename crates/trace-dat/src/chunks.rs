//! The compressed data of version 7: a count, and then chunks that each hold whole pages.

use crate::reader::Reader;
use crate::{Compression, Error, ErrorKind};
use std::sync::{Mutex, PoisonError};
use tracemill_decode::Damage;
use tracemill_decode::pages::{Chunk, Chunks};
use tracemill_decode::stream::Block;

/// The most bytes in a decompressed chunk. trace-cmd writes ten pages, and pages have at most 8 MiB.
const MAX_CHUNK: u64 = 80 << 20;
const CHUNK: &str = "a compressed chunk";

/// The two sizes before a chunk's bytes.
#[derive(Clone, Copy, Debug)]
struct Header {
    offset: u64,
    packed_len: u32,
    plain_len: u32,
}

impl Header {
    fn end(&self) -> u64 {
        self.offset + 8 + u64::from(self.packed_len)
    }
}

/// One CPU's chunks. Each says where the next starts, so they are indexed as far as they are read.
#[derive(Debug)]
pub(crate) struct CompressedChunks {
    start: Reader,
    compression: Compression,
    count: usize,
    headers: Mutex<Vec<Header>>,
}

impl CompressedChunks {
    /// The chunks at `start`. Writers differ on whether a CPU's size includes the count, so the count drives the walk.
    pub(crate) fn new(mut start: Reader, compression: Compression) -> Result<Self, Error> {
        let count = start.read::<u32>(CHUNK)? as usize;
        Ok(Self { start, compression, count, headers: Mutex::default() })
    }

    /// The header of chunk `index`. After one that cannot be read, there are no more.
    fn header(&self, index: usize) -> Option<Result<Header, Error>> {
        let mut headers = self.headers.lock().unwrap_or_else(PoisonError::into_inner);
        while headers.len() <= index && headers.len() < self.count {
            match self.read_header(headers.last().map_or(self.start.offset, Header::end)) {
                Ok(header) => headers.push(header),
                Err(error) => return (headers.len() == index).then_some(Err(error)),
            }
        }
        headers.get(index).copied().map(Ok)
    }

    fn read_header(&self, offset: u64) -> Result<Header, Error> {
        let mut reader = self.start.at(offset);
        let sizes = reader.take(8, CHUNK)?;
        let (Some(packed_len @ 1..), Some(plain_len)) = (reader.order.read(&sizes, 0), reader.order.read(&sizes, 4))
        else {
            return Err(ErrorKind::Expected(CHUNK).at(offset));
        };
        reader.skip(u64::from(packed_len), CHUNK)?;
        Ok(Header { offset, packed_len, plain_len })
    }

    fn unpack(&self, header: Header, block: &mut Block) -> Result<(), Error> {
        let here = |kind: ErrorKind| kind.at(header.offset);
        let plain_len = ErrorKind::check_limit("the size of a chunk", header.plain_len.into(), MAX_CHUNK);
        block.resize(plain_len.map_err(here)? as usize);
        let packed = self.start.at(header.offset + 8).take(header.packed_len.into(), CHUNK)?;
        self.compression.decompress(&packed, block).map_err(here)
    }
}

impl Chunks for CompressedChunks {
    fn count(&self) -> usize {
        self.count
    }

    fn read(&self, index: usize, block: &mut Block) -> Option<Chunk> {
        let damage = match self.header(index)? {
            Ok(header) => match self.unpack(header, block) {
                Ok(()) => return Some(Chunk::new(header.offset, None)),
                Err(error) => Damage::from(error).with_skipped(header.end() - header.offset),
            },
            Err(error) => Damage::from(error),
        };
        block.resize(0);
        Some(Chunk::new(damage.offset, Some(damage)))
    }

    fn is_compressed(&self) -> bool {
        true
    }
}
