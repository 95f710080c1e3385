//! An opened file of either version.

use crate::chunks::CompressedChunks;
use crate::options::{OptionId, Options, RawOption};
use crate::reader::{Reader, Section};
use crate::time::Corrections;
use crate::{Compression, Error, ErrorKind, page_size, v6, v7};
use ftrace_page::Layout;
use std::sync::Arc;
use tracefs_format::tracing_data::Start;
use tracefs_format::{FormatSet, HeaderPage, parse_cmdlines, parse_kallsyms, parse_printk_formats};
use tracemill_decode::pages::{Chunks, CpuPages, PageMerge, PageSet, StoredPages};
use tracemill_decode::stream::Block;
use tracemill_decode::{Context, Damage, Storage};
use tracemill_session::{Buffer, ByteOrder, Clock, ClockId, Lazy, LongSize, Session, Tasks};

/// Where one CPU's pages are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuData {
    /// The CPU.
    pub cpu: u32,
    /// Where in the file the data starts.
    pub offset: u64,
    /// Its size in the file.
    pub size: u64,
}

/// The top-level buffer or an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferInfo {
    /// The instance's name; `None` for the top-level buffer.
    pub instance: Option<String>,
    /// The clock's name in tracefs.
    pub clock: Option<String>,
    /// The geometry of its pages, as the file states it.
    pub layout: Layout,
    /// Whether its pages are compressed.
    pub compressed: bool,
    /// Each CPU's data.
    pub cpus: Vec<CpuData>,
}

/// The text that a latency tracer left in place of pages.
#[derive(Clone, Debug)]
pub(crate) enum LatencyText {
    Plain(Section),
    Chunked(Reader),
}

/// A trace.dat whose header, formats and options were read. Symbols and pages are read when they are needed.
#[derive(Clone, Debug)]
pub struct TraceDat {
    pub(crate) reader: Reader,
    pub(crate) version: u8,
    pub(crate) compression: Compression,
    pub(crate) header_page: HeaderPage,
    pub(crate) formats: FormatSet,
    pub(crate) options: Options,
    pub(crate) cpu_count: Option<u32>,
    pub(crate) buffers: Vec<BufferInfo>,
    pub(crate) kallsyms: Option<Section>,
    pub(crate) printk_formats: Option<Section>,
    pub(crate) cmdlines: Option<Section>,
    pub(crate) btf: Option<Section>,
    pub(crate) latency_text: Option<LatencyText>,
    /// Faults that did not keep the file from opening.
    pub(crate) damage: Vec<Damage>,
}

impl TraceDat {
    /// Reads the metadata of the file in `storage`.
    pub fn open(storage: Storage) -> Result<Self, Error> {
        let lead = storage.read_vec(0, 4096).map_err(|error| ErrorKind::Io(error).at(0))?;
        let (start, cursor) = Start::parse(&lead).map_err(|error| match ErrorKind::from(error) {
            ErrorKind::Truncated(_) => ErrorKind::Truncated("its header").at(lead.len() as u64),
            kind => kind.at(error.offset() as u64),
        })?;
        let reader = Reader { storage, order: start.byte_order, offset: cursor.position() as u64 };
        match start.version {
            b"6" => v6::open(reader, start.page_size),
            b"7" => v7::open(reader, cursor),
            other => Err(ErrorKind::UnsupportedVersion(String::from_utf8_lossy(other).into()).at(10)),
        }
    }

    /// A file of which only this much was read so far.
    pub(crate) fn new(reader: Reader, version: u8, header_page: HeaderPage, formats: FormatSet) -> Self {
        Self {
            reader,
            version,
            compression: Compression::None,
            header_page,
            formats,
            options: Options::default(),
            cpu_count: None,
            buffers: Vec::new(),
            kallsyms: None,
            printk_formats: None,
            cmdlines: None,
            btf: None,
            latency_text: None,
            damage: Vec::new(),
        }
    }

    /// 6 or 7.
    pub fn version(&self) -> u8 {
        self.version
    }

    /// The traced kernel's byte order.
    pub fn byte_order(&self) -> ByteOrder {
        self.reader.order
    }

    /// The traced kernel's `long`.
    pub fn long_size(&self) -> LongSize {
        self.header_page.long_size
    }

    /// How the file is compressed.
    pub fn compression(&self) -> Compression {
        self.compression
    }

    /// The formats of the traced kernel.
    pub fn formats(&self) -> &FormatSet {
        &self.formats
    }

    /// The top-level buffer and the instances.
    pub fn buffers(&self) -> &[BufferInfo] {
        &self.buffers
    }

    /// Every option, also those that mean nothing to this crate.
    pub fn options(&self) -> &[RawOption] {
        &self.options.0
    }

    /// The traced machine's system, host name, release and architecture, on one line.
    pub fn uname(&self) -> Option<&str> {
        self.options.texts(OptionId::UNAME).next_back()
    }

    /// The version of the tool that wrote the file.
    pub fn recorder_version(&self) -> Option<&str> {
        self.options.texts(OptionId::VERSION).next_back()
    }

    /// The text of a file in latency format, which has no events.
    pub fn latency_text(&self) -> Result<Option<Vec<u8>>, Damage> {
        match &self.latency_text {
            None => Ok(None),
            Some(LatencyText::Plain(section)) => Ok(Some(section.load()?)),
            Some(LatencyText::Chunked(start)) => {
                let chunks = CompressedChunks::new(start.clone(), self.compression)?;
                let (mut text, mut block) = (Vec::new(), Block::new());
                for index in 0.. {
                    let Some(chunk) = chunks.read(index, &mut block) else { break };
                    chunk.damage.map_or(Ok(()), Err)?;
                    text.extend_from_slice(&block);
                    ErrorKind::check_limit("the size of the text", text.len() as u64, crate::reader::MAX_SECTION)
                        .map_err(|kind| kind.at(chunk.offset))?;
                }
                Ok(Some(text))
            }
        }
    }

    /// The file's events in time order.
    pub fn source(&self, context: &Context) -> PageMerge {
        PageMerge::new(self.pages(context), context)
    }

    /// The file's pages, with all that is needed to decode them.
    pub fn pages(&self, context: &Context) -> PageSet {
        let mut set = PageSet::new(self.formats.clone());
        set.damage.clone_from(&self.damage);
        let session = context.complete_session(self.session(&mut set.damage));
        let corrections = Corrections::new(&self.options, self.byte_order());
        for info in &self.buffers {
            let clock = Clock::new(info.clock.as_ref().and_then(|name| ClockId::from_name(name.as_bytes())));
            let buffer = Arc::new(Buffer::new(session.clone(), info.instance.clone(), corrections.clock(clock)));
            for data in info.cpus.iter().filter(|data| data.size != 0) {
                match self.cpu_pages(&buffer, info, data) {
                    Ok(mut pages) => {
                        pages.correction = corrections.for_cpu(data.cpu);
                        set.cpus.push(pages);
                    }
                    Err(error) => set.damage.push(error.into()),
                }
            }
            set.buffers.push(buffer);
        }
        if set.buffers.is_empty() {
            set.buffers.push(Arc::new(Buffer::new(session, None, Clock::default())));
        }
        set
    }

    /// The geometry of this kernel's pages where they are `page_size` bytes long.
    pub(crate) fn layout(&self, page_size: u32) -> Result<Layout, ErrorKind> {
        let layout = Layout::new(self.byte_order(), self.long_size(), page_size as usize)?;
        Ok(layout.with_data_offset(self.header_page.data_offset)?)
    }

    fn cpu_pages(&self, buffer: &Arc<Buffer>, info: &BufferInfo, data: &CpuData) -> Result<CpuPages, Error> {
        let layout = |chunks: &dyn Chunks| match info.instance {
            Some(_) => page_size::infer(info.layout, chunks),
            None => info.layout,
        };
        Ok(if info.compressed {
            let chunks = CompressedChunks::new(self.reader.at(data.offset), self.compression)?;
            CpuPages::new(buffer.clone(), data.cpu, layout(&chunks), chunks)
        } else {
            let stored = |layout| StoredPages::new(self.reader.storage.clone(), data.offset, data.size, layout);
            let layout = layout(&stored(info.layout));
            CpuPages::new(buffer.clone(), data.cpu, layout, stored(layout))
        })
    }

    fn session(&self, damage: &mut Vec<Damage>) -> Session {
        let mut session = Session::new(self.byte_order(), self.long_size());
        let uname = |index| self.uname()?.split(' ').nth(index).map(String::from);
        session.set_release(uname(2));
        session.set_arch(uname(3));
        session.set_cpu_count(self.cpu_count);
        let mut tasks = Tasks::new();
        match self.cmdlines.as_ref().map(Section::load).transpose() {
            Ok(text) => parse_cmdlines(&text.unwrap_or_default(), &mut tasks),
            Err(error) => damage.push(error.into()),
        }
        session.set_tasks(tasks);
        session.set_symbols(lazy(&self.kallsyms, |text| parse_kallsyms(&text)));
        session.set_strings(lazy(&self.printk_formats, |text| parse_printk_formats(&text)));
        session.set_btf(lazy(&self.btf, |btf| btf));
        session
    }
}

fn lazy<T: Default + 'static>(section: &Option<Section>, parse: fn(Vec<u8>) -> T) -> Lazy<T> {
    let Some(section) = section.clone() else { return Lazy::default() };
    Lazy::new(move || section.load().map(parse).unwrap_or_default())
}

/// A name from the file; `None` if it is empty.
pub(crate) fn name(bytes: &[u8]) -> Option<String> {
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into())
}
