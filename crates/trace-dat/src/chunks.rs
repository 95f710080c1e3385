//! The compressed data of version 7: a count, and then chunks that each hold whole pages.

use crate::reader::Reader;
use crate::{Compression, Error, ErrorKind};
use ftrace_page::{Page, PageLayout};
use std::sync::{Mutex, PoisonError};
use tracemill_decode::Damage;
use tracemill_stream::Block;
use tracemill_stream::pages::{Chunk, Chunks};

/// The most bytes in a decompressed chunk. trace-cmd writes ten pages, and pages have at most 8
/// MiB.
const MAX_CHUNK: u64 = 80 << 20;
/// The most bytes in one decompressed chunk of every CPU together, since merging holds that much.
const MAX_CHUNKS_IN_MEMORY: u64 = 640 << 20;
/// The most that a CPU's data expands by, after its first chunk. Pages that hold one event each
/// stay below half of it.
const MAX_EXPANSION: u64 = 4096;

const CHUNK: &str = "a compressed chunk";
/// The two sizes before a chunk's bytes.
const SIZES: u64 = 8;
/// The sizes, and enough of the bytes to recognise the compression.
const LEAD: usize = 12;
/// How much is read at a time in search of the next chunk.
const SEARCH_STEP: u64 = 64 << 10;

/// A stretch of a CPU's data.
#[derive(Clone, Debug)]
enum Piece {
    Chunk {
        offset: u64,
        packed_len: u32,
        plain_len: u32,
    },
    Damaged(Box<Damage>),
}

/// The pieces found so far. Each chunk says where the next starts, so they are indexed as far as
/// they are read.
#[derive(Debug, Default)]
struct Index {
    pieces: Vec<Piece>,
    /// Where the next piece starts; `None` after the last.
    next: Option<u64>,
    plain_total: u64,
}

/// One CPU's chunks.
#[derive(Debug)]
pub(crate) struct CompressedChunks {
    start: Reader,
    /// Where the chunks end, give or take the count: writers differ on whether a CPU's size
    /// includes it.
    end: u64,
    compression: Compression,
    count: usize,
    max_chunk: u64,
    index: Mutex<Index>,
    /// The geometry by which chunks without a checksum are checked.
    layout: Option<PageLayout>,
}

impl CompressedChunks {
    /// The chunks in the `size` bytes at `start`, of one of `cpus` that are read at the same time.
    pub(crate) fn new(
        mut start: Reader,
        size: u64,
        compression: Compression,
        cpus: usize,
    ) -> Result<Self, Error> {
        let end = start.offset.saturating_add(size);
        let count = start.read::<u32>(CHUNK)? as usize;
        let max_chunk = (MAX_CHUNKS_IN_MEMORY / cpus.max(1) as u64).min(MAX_CHUNK);
        let index = Mutex::new(Index {
            next: Some(start.offset),
            ..Index::default()
        });
        Ok(Self {
            start,
            end,
            compression,
            count,
            max_chunk,
            index,
            layout: None,
        })
    }

    /// The same chunks, known to hold pages of `layout`.
    pub(crate) fn of_pages(self, layout: PageLayout) -> Self {
        Self {
            layout: Some(layout),
            ..self
        }
    }

    /// Where the stated number of chunks ends. An error if they are not all there.
    pub(crate) fn stated_end(&self) -> Result<u64, Error> {
        let mut reader = self.start.clone();
        for _ in 0..self.count {
            let Some((packed_len, _)) = self.sizes_at(reader.offset)? else {
                return Err(ErrorKind::Expected(CHUNK).at(reader.offset));
            };
            reader.skip(SIZES + u64::from(packed_len), CHUNK)?;
        }
        Ok(reader.offset)
    }

    fn piece(&self, number: usize) -> Option<Piece> {
        let mut index = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        while index.pieces.len() <= number {
            // Either the count or the size could be the damaged one, so the walk goes on until both
            // are used up.
            let offset = index
                .next
                .filter(|&next| next < self.end || index.pieces.len() < self.count)?;
            let (piece, next) = match self.read_piece(offset, &mut index) {
                Ok((piece, next)) => (piece, Some(next)),
                Err(error) => (Piece::Damaged(Box::new(error.into())), None),
            };
            index.pieces.push(piece);
            index.next = next;
        }
        index.pieces.get(number).cloned()
    }

    /// The piece at `offset`, and where the next starts. After an error there is none.
    fn read_piece(&self, offset: u64, index: &mut Index) -> Result<(Piece, u64), Error> {
        let Some((packed_len, plain_len)) = self.sizes_at(offset)? else {
            // The chunk before may have misstated its length, so the search starts inside it.
            let from = match index.pieces.last() {
                Some(&Piece::Chunk { offset: before, .. }) => before,
                _ => offset,
            };
            return self.skip_to_next_chunk(from);
        };
        let next = offset + SIZES + u64::from(packed_len);
        if next > self.start.storage.len()
            || (offset < self.end && next > self.end.saturating_add(4))
        {
            let cut = self.end > self.start.storage.len();
            return self.skip_to_next_chunk(offset).map_err(|error| {
                if cut {
                    self.start.truncated(CHUNK)
                } else {
                    error
                }
            });
        }
        if u64::from(plain_len) <= self.max_chunk {
            let allowed = (next - self.start.offset)
                .saturating_mul(MAX_EXPANSION)
                .saturating_add(self.max_chunk);
            let total = index.plain_total + u64::from(plain_len);
            index.plain_total =
                ErrorKind::check_limit("a CPU's decompressed data", total, allowed, offset)?;
        }
        Ok((
            Piece::Chunk {
                offset,
                packed_len,
                plain_len,
            },
            next,
        ))
    }

    /// The damage from `offset` up to the next thing that looks like a chunk.
    fn skip_to_next_chunk(&self, offset: u64) -> Result<(Piece, u64), Error> {
        let fault = || ErrorKind::Expected(CHUNK).at(offset);
        let end = self.end.min(self.start.storage.len());
        // Steps start small, so that many short gaps cost no more than one long one.
        let mut step = 64;
        let mut from = offset + 1;
        while from < end {
            let bytes = self
                .start
                .storage
                .read_vec(from, step.min(end - from) + LEAD as u64 - 1);
            let bytes = bytes.map_err(|error| ErrorKind::Io(error).at(from))?;
            if let Some(found) = bytes
                .windows(LEAD)
                .position(|lead| self.sizes(lead).is_some())
            {
                let next = from + found as u64;
                return Ok((
                    Piece::Damaged(Box::new(Damage::from(fault()).with_skipped(next - offset))),
                    next,
                ));
            }
            from += step;
            step = (2 * step).min(SEARCH_STEP);
        }
        Err(fault())
    }

    fn sizes_at(&self, offset: u64) -> Result<Option<(u32, u32)>, Error> {
        Ok(self.sizes(&self.start.at(offset).take(LEAD as u64, CHUNK)?))
    }

    /// The packed and plain length, if `lead` starts a chunk.
    fn sizes(&self, lead: &[u8]) -> Option<(u32, u32)> {
        let packed_len = self.start.order.read(lead, 0)?;
        let plain_len = self.start.order.read(lead, 4)?;
        let is_chunk =
            packed_len != 0 && plain_len != 0 && self.compression.starts(&lead[SIZES as usize..]);
        is_chunk.then_some((packed_len, plain_len))
    }

    fn unpack(
        &self,
        offset: u64,
        packed_len: u32,
        plain_len: u32,
        block: &mut Block,
    ) -> Result<(), Error> {
        block.resize(ErrorKind::check_limit(
            "the size of a chunk",
            plain_len.into(),
            self.max_chunk,
            offset,
        )? as usize);
        let packed = self
            .start
            .at(offset + SIZES)
            .take(packed_len.into(), CHUNK)?;
        self.compression
            .decompress(&packed, block)
            .map_err(|kind| kind.at(offset))?;
        if let Some(layout) = self.layout
            && !self.compression.has_checksum(&packed)
        {
            for page in block.chunks(layout.page_size()) {
                check_page(page, layout).map_err(|fault| ErrorKind::BadChunk(fault).at(offset))?;
            }
        }
        Ok(())
    }
}

/// Fails for a page that no kernel writes. Each part of a chunk can be copied from any earlier one,
/// so one bad page casts doubt on them all.
fn check_page(bytes: &[u8], layout: PageLayout) -> Result<(), ftrace_page::Error> {
    let Some(fault) = Page::parse(bytes, layout)?.records().find_map(Result::err) else {
        return Ok(());
    };
    match fault {
        // Some Android kernels leave zeros up to the end of a page.
        ftrace_page::Error::ZeroFilled { offset }
            if bytes[offset..].iter().all(|&byte| byte == 0) =>
        {
            Ok(())
        }
        _ => Err(fault),
    }
}

impl Chunks for CompressedChunks {
    fn count(&self) -> usize {
        self.count
    }

    fn read(&self, index: usize, block: &mut Block) -> Option<Chunk> {
        let damage = match self.piece(index)? {
            Piece::Chunk {
                offset,
                packed_len,
                plain_len,
            } => match self.unpack(offset, packed_len, plain_len, block) {
                Ok(()) => return Some(Chunk::new(offset, None)),
                Err(error) => Damage::from(error).with_skipped(SIZES + u64::from(packed_len)),
            },
            Piece::Damaged(damage) => *damage,
        };
        block.resize(0);
        Some(Chunk::new(
            damage.offset.unwrap_or(self.start.offset),
            Some(damage),
        ))
    }

    fn is_compressed(&self) -> bool {
        true
    }
}
