//! Reading the file's metadata, with errors that say where.

use crate::{Compression, Error, ErrorKind};
use std::io::{BufRead, BufReader, Read};
use tracemill_decode::Storage;
use tracemill_session::{ByteOrder, Integer};

/// The most CPUs in a file. Kernels can be built for 8192.
pub(crate) const MAX_CPUS: u64 = 8192;
/// The most bytes in a section or option, before or after decompression. The largest real ones, kallsyms, have 20 MB.
pub(crate) const MAX_SECTION: u64 = 256 << 20;
/// About how much of a text is read at a time.
const LINES_SIZE: u64 = 64 << 10;

/// A position in the file.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub(crate) storage: Storage,
    pub(crate) order: ByteOrder,
    pub(crate) offset: u64,
}

impl Reader {
    pub(crate) fn at(&self, offset: u64) -> Self {
        Self { offset, ..self.clone() }
    }

    pub(crate) fn read<T: Integer>(&mut self, what: &'static str) -> Result<T, Error> {
        let bytes = self.take(size_of::<T>() as u64, what)?;
        self.order.read(&bytes, 0).ok_or_else(|| self.truncated(what))
    }

    pub(crate) fn take(&mut self, len: u64, what: &'static str) -> Result<Vec<u8>, Error> {
        let offset = self.skip(len, what)?;
        ErrorKind::check_limit("the size of a section", len, MAX_SECTION).map_err(|kind| kind.at(offset))?;
        match self.storage.read_vec(offset, len).map_err(|error| ErrorKind::Io(error).at(offset))? {
            bytes if bytes.len() as u64 == len => Ok(bytes),
            _ => Err(self.truncated(what)),
        }
    }

    /// Moves past `len` bytes that must be present, and says where they start.
    pub(crate) fn skip(&mut self, len: u64, what: &'static str) -> Result<u64, Error> {
        let end = self.offset.checked_add(len).filter(|&end| end <= self.storage.len());
        let end = end.ok_or_else(|| self.truncated(what))?;
        Ok(std::mem::replace(&mut self.offset, end))
    }

    /// Moves past a length of type `T` and that many bytes, which can be loaded later.
    pub(crate) fn skip_sized<T: Integer + Into<u64>>(&mut self, what: &'static str) -> Result<Section, Error> {
        let len = self.read::<T>(what)?.into();
        let start = self.skip(len, what)?;
        Ok(Section { start: self.at(start), len, compression: None, size_prefix: 0 })
    }

    pub(crate) fn truncated(&self, what: &'static str) -> Error {
        ErrorKind::Truncated(what).at(self.storage.len())
    }
}

/// Bytes of the file that are loaded only when they are needed.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub(crate) start: Reader,
    pub(crate) len: u64,
    pub(crate) compression: Option<Compression>,
    /// The width of a length that precedes the content, inside the compression.
    pub(crate) size_prefix: usize,
}

impl Section {
    /// Hands the content to `visit` in runs of whole lines. Unless it is compressed, only one is held at a time.
    pub(crate) fn read_lines(&self, mut visit: impl FnMut(&[u8])) -> Result<(), Error> {
        if self.compression.is_some() || self.size_prefix != 0 {
            return self.load().map(|text| visit(&text));
        }
        let offset = self.start.clone().skip(self.len, "a section")?;
        ErrorKind::check_limit("the size of a section", self.len, MAX_SECTION).map_err(|kind| kind.at(offset))?;
        let (mut text, mut lines) = (BufReader::new(self.start.storage.slice(offset, self.len)), Vec::new());
        loop {
            lines.clear();
            let read =
                text.by_ref().take(LINES_SIZE).read_to_end(&mut lines).and_then(|_| text.read_until(b'\n', &mut lines));
            read.map_err(|error| ErrorKind::Io(error).at(offset))?;
            if lines.is_empty() {
                return Ok(());
            }
            visit(&lines);
        }
    }

    pub(crate) fn load(&self) -> Result<Vec<u8>, Error> {
        let mut reader = self.start.clone();
        let mut bytes = match self.compression {
            None => reader.take(self.len, "a section")?,
            Some(compression) => {
                let here = |kind: ErrorKind| kind.at(self.start.offset);
                let (packed_len, plain_len) = (reader.read::<u32>("a section")?, reader.read::<u32>("a section")?);
                let plain_len = ErrorKind::check_limit("the size of a section", plain_len.into(), MAX_SECTION);
                let mut plain = vec![0; plain_len.map_err(here)? as usize];
                compression.decompress(&reader.take(packed_len.into(), "a section")?, &mut plain).map_err(here)?;
                plain
            }
        };
        if let Some(len) = reader.order.read_unsigned(&bytes, 0, self.size_prefix) {
            bytes.drain(..self.size_prefix);
            bytes.truncate(len.try_into().unwrap_or(usize::MAX));
        }
        Ok(bytes)
    }
}
