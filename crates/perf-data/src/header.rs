//! The header of the file layout.

use crate::{Error, ErrorKind};
use tracemill_decode::Storage;
use tracemill_session::ByteOrder;
use zerocopy::{BigEndian, FromBytes, LittleEndian, U64};

#[derive(FromBytes)]
#[repr(C)]
struct Wire<O> {
    _magic: [u8; 8],
    size: U64<O>,
    attr_entry_size: U64<O>,
    attrs: [U64<O>; 2],
    data: [U64<O>; 2],
    _event_types: [U64<O>; 2],
    features: [U64<O>; 4],
}

/// `perf_file_section`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Section {
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl Section {
    pub(crate) const SIZE: usize = 16;

    pub(crate) fn parse(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        Some(Self { offset: order.read(bytes, 0)?, size: order.read(bytes, 8)? })
    }

    pub(crate) fn load(self, storage: &Storage, what: &'static str) -> Result<Vec<u8>, Error> {
        if self.offset.saturating_add(self.size) > storage.len() {
            return Err(ErrorKind::Truncated(what).at(storage.len()));
        }
        storage.read_vec(self.offset, self.size).map_err(|error| ErrorKind::Io(error).at(self.offset))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileHeader {
    pub(crate) order: ByteOrder,
    pub(crate) attr_entry_size: u64,
    pub(crate) attrs: Section,
    pub(crate) data: Section,
    features: [u64; 4],
}

/// Whether `bytes` starts as a perf.data does.
pub fn has_magic(bytes: &[u8]) -> bool {
    byte_order(bytes).is_some()
}

fn byte_order(bytes: &[u8]) -> Option<ByteOrder> {
    match bytes.first_chunk()? {
        b"PERFILE2" => Some(ByteOrder::Little),
        b"2ELIFREP" => Some(ByteOrder::Big),
        _ => None,
    }
}

impl FileHeader {
    const SIZE: u64 = size_of::<Wire<LittleEndian>>() as u64;

    pub(crate) fn read(storage: &Storage) -> Result<Self, Error> {
        let bytes = Section { offset: 0, size: Self::SIZE }.load(storage, "its header")?;
        let header = match byte_order(&bytes).ok_or(ErrorKind::Expected("the magic of a perf.data").at(0))? {
            order @ ByteOrder::Little => Self::parse::<LittleEndian>(&bytes, order),
            order @ ByteOrder::Big => Self::parse::<BigEndian>(&bytes, order),
        };
        header.ok_or(ErrorKind::Expected("the header of perf's file layout").at(8))
    }

    fn parse<O: zerocopy::ByteOrder>(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let wire = Wire::<O>::read_from_bytes(bytes).ok().filter(|wire| wire.size.get() == Self::SIZE)?;
        let section = |[offset, size]: [U64<O>; 2]| Section { offset: offset.get(), size: size.get() };
        Some(Self {
            order,
            attr_entry_size: wire.attr_entry_size.get(),
            attrs: section(wire.attrs),
            data: section(wire.data),
            features: wire.features.map(U64::get),
        })
    }

    /// The numbers of the features that the file has, in the order of its table.
    pub(crate) fn features(&self) -> impl Iterator<Item = u32> {
        (0..256).filter(|bit| self.features[*bit as usize / 64] >> (bit % 64) & 1 != 0)
    }
}
