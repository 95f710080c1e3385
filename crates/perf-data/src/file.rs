//! An opened file.

use crate::header::{FileHeader, Section};
use crate::{Error, ErrorKind, OrderedSource};
use perf_abi::{Attr, AttrFlags};
use std::collections::BTreeMap;
use tracefs_format::tracing_data::TracingData;
use tracefs_format::{FormatSet, parse_printk_formats};
use tracemill_decode::{Context, Damage, Storage};
use tracemill_session::{Buffer, ByteOrder, Clock, ClockId, Cursor, LongSize, Session, WallOffset, until_nul};

const TRACING_DATA: u32 = 1;
const OSRELEASE: u32 = 4;
const ARCH: u32 = 6;
const NRCPUS: u32 = 7;
const CLOCK_DATA: u32 = 29;

/// An event that perf opened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttrEntry {
    /// How it was opened.
    pub attr: Attr,
    /// The ids that its records carry.
    pub ids: Vec<u64>,
}

/// A perf.data whose header, attrs and formats were read.
#[derive(Clone, Debug)]
pub struct PerfData {
    pub(crate) storage: Storage,
    pub(crate) header: FileHeader,
    attrs: Vec<AttrEntry>,
    features: BTreeMap<u32, Section>,
    formats: FormatSet,
    session: Session,
    /// Faults that did not keep the file from opening.
    pub(crate) damage: Vec<Damage>,
}

impl PerfData {
    /// Reads the metadata of the file in `storage`.
    pub fn open(storage: Storage) -> Result<Self, Error> {
        let header = FileHeader::read(&storage)?;
        let attrs = read_attrs(&storage, &header)?;
        let session = Session::new(header.order, LongSize::Eight);
        let (features, formats, damage) = Default::default();
        let mut file = Self { storage, header, attrs, features, formats, session, damage };
        if let Err(error) = file.read_features() {
            file.damage.push(error.into());
        }
        Ok(file)
    }

    /// Reads the metadata of a folder that `perf record --threads` made. `None` if the folder is something else.
    pub fn open_folder(folder: &tracemill_decode::Folder) -> Result<Option<Self>, Error> {
        let io = |error| ErrorKind::Io(error).at(0);
        let Some(storage) = folder.open("data").map_err(io)? else { return Ok(None) };
        crate::has_magic(&storage.read_vec(0, 8).map_err(io)?).then(|| Self::open(storage)).transpose()
    }

    /// The recording machine's byte order.
    pub fn byte_order(&self) -> ByteOrder {
        self.header.order
    }

    /// The events that were opened.
    pub fn attrs(&self) -> &[AttrEntry] {
        &self.attrs
    }

    /// The formats of the tracepoints among them.
    pub fn formats(&self) -> &FormatSet {
        &self.formats
    }

    /// The bytes of the feature section `number`, if the file has it.
    pub fn feature(&self, number: u32) -> Result<Option<Vec<u8>>, Error> {
        self.features.get(&number).map(|section| section.load(&self.storage, "a feature section")).transpose()
    }

    /// The file's samples in time order.
    pub fn source(&self, context: &Context) -> OrderedSource {
        OrderedSource::new(
            self,
            Buffer::new(context.complete_session(self.session.clone()), None, self.clock()),
            context,
        )
    }

    fn read_features(&mut self) -> Result<(), Error> {
        let (header, order) = (self.header, self.header.order);
        let size = (header.features().count() * Section::SIZE) as u64;
        let table = Section { offset: header.data.offset.saturating_add(header.data.size), size };
        let table = table.load(&self.storage, "its table of features")?;
        let sections = table.chunks_exact(Section::SIZE).filter_map(|entry| Section::parse(entry, order));
        self.features = header.features().zip(sections).collect();

        if let (Some(bytes), Some(section)) = (self.feature(TRACING_DATA)?, self.features.get(&TRACING_DATA)) {
            let data = TracingData::parse(&bytes);
            let data = data.map_err(|error| ErrorKind::from(error).at(section.offset + error.offset() as u64))?;
            self.session = Session::new(order, data.headers.page.long_size);
            self.session.set_strings(parse_printk_formats(data.printk_formats));
            self.formats = data.formats;
        }
        let text = |bytes: Vec<u8>| Some(String::from_utf8_lossy(until_nul(bytes.get(4..)?)).into());
        self.session.set_release(self.feature(OSRELEASE)?.and_then(text));
        self.session.set_arch(self.feature(ARCH)?.and_then(text));
        self.session.set_cpu_count(self.feature(NRCPUS)?.and_then(|bytes| order.read(&bytes, 0)));
        Ok(())
    }

    fn clock(&self) -> Clock {
        let clock = Clock::new(self.attrs.first().map(|AttrEntry { attr, .. }| {
            if attr.flags.contains(AttrFlags::USE_CLOCKID) { ClockId::from_posix(attr.clockid) } else { ClockId::Perf }
        }));
        let data = self.feature(CLOCK_DATA).ok().flatten().unwrap_or_default();
        let readings = self.byte_order().read(&data, 8).zip(self.byte_order().read(&data, 16));
        readings.map_or(clock, |(wall, now)| clock.with_wall_offset(WallOffset::from_clock_data(wall, now)))
    }
}

fn read_attrs(storage: &Storage, header: &FileHeader) -> Result<Vec<AttrEntry>, Error> {
    let attr_size = (header.attr_entry_size as usize).saturating_sub(Section::SIZE);
    if attr_size < Attr::MIN_SIZE {
        return Err(ErrorKind::Expected("the size of an attr entry").at(16));
    }
    let table = header.attrs.load(storage, "its attrs")?;
    let read_entry = |entry: &[u8]| {
        let (attr, ids) = entry.split_at(attr_size);
        let attr = Attr::parse(attr, header.order).map_err(|error| ErrorKind::Abi(error).at(header.attrs.offset))?;
        let ids = Section::parse(ids, header.order).map_or(Ok(Vec::new()), |ids| ids.load(storage, "its ids"))?;
        let mut ids = Cursor::new(&ids, header.order);
        Ok(AttrEntry { attr, ids: std::iter::from_fn(|| ids.read().ok()).collect() })
    };
    table.chunks_exact(attr_size + Section::SIZE).map(read_entry).collect()
}
