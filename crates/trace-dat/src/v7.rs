//! Version 7: sections in any order, found through a chain of options.

use crate::file::{self, BufferInfo, CpuData, LatencyText, TraceDat};
use crate::options::{OptionId, Options};
use crate::reader::{MAX_CPUS, Reader, Section};
use crate::{Compression, Error, ErrorKind};
use std::collections::BTreeSet;
use tracefs_format::FormatSet;
use tracefs_format::tracing_data::{self, Headers};
use tracemill_session::{ByteOrder, Cursor, Truncated};
use zerocopy::{BigEndian, FromBytes, LittleEndian, U16, U32, U64};

const COMPRESSED: u16 = 1;

#[derive(FromBytes)]
#[repr(C)]
struct SectionHeader<O> {
    id: U16<O>,
    flags: U16<O>,
    _description: U32<O>,
    size: U64<O>,
}

fn section_header<O: zerocopy::ByteOrder>(bytes: &[u8]) -> Option<(OptionId, u16, u64)> {
    let header = SectionHeader::<O>::read_from_bytes(bytes).ok()?;
    Some((OptionId(header.id.get()), header.flags.get(), header.size.get()))
}

/// Finds sections.
struct Sections {
    reader: Reader,
    compression: Compression,
}

impl Sections {
    /// The section at `offset`, which must be of type `id`.
    fn at(&self, offset: u64, id: OptionId) -> Result<Section, Error> {
        let mut start = self.reader.at(offset);
        let bytes = start.take(16, "a section's header")?;
        let header = match start.order {
            ByteOrder::Little => section_header::<LittleEndian>(&bytes),
            ByteOrder::Big => section_header::<BigEndian>(&bytes),
        };
        let (_, flags, len) = header
            .filter(|header| header.0 == id)
            .ok_or(ErrorKind::Expected("the section that an option points to").at(offset))?;
        Ok(Section { start, len, compression: (flags & COMPRESSED != 0).then_some(self.compression), size_prefix: 0 })
    }

    /// The section that the option `id` points to.
    fn find(&self, options: &Options, id: OptionId) -> Result<Option<Section>, Error> {
        let offset = options.payloads(id).rev().find_map(|payload| self.reader.order.read(payload, 0));
        let Some(section) = offset.map(|offset| self.at(offset, id)).transpose()? else { return Ok(None) };
        section.start.clone().skip(section.len, "a section")?;
        Ok(Some(section))
    }

    /// Loads the section of the option `id` and hands it to `parse`.
    fn parse<T>(
        &self,
        options: &Options,
        id: OptionId,
        parse: impl FnOnce(&mut Cursor<'_>) -> Result<T, tracing_data::Error>,
    ) -> Result<Option<T>, Error> {
        let Some(section) = self.find(options, id)? else { return Ok(None) };
        let parsed = parse(&mut Cursor::new(&section.load()?, self.reader.order));
        parsed.map(Some).map_err(|error| ErrorKind::TracingData(error).at(section.start.offset))
    }

    fn read_options(&self, mut offset: u64) -> Result<Options, Error> {
        let (mut options, mut seen) = (Options::default(), BTreeSet::new());
        while offset != 0 {
            if !seen.insert(offset) {
                return Err(ErrorKind::Expected("a chain of options that does not loop").at(offset));
            }
            let bytes = self.at(offset, OptionId::DONE)?.load()?;
            let mut cursor = Cursor::new(&bytes, self.reader.order);
            let bad = |_| ErrorKind::Expected("options that fit their section").at(offset);
            offset = loop {
                let id = OptionId(cursor.read().map_err(bad)?);
                let payload = cursor.take_sized::<u32>().map_err(bad)?;
                if id == OptionId::DONE {
                    break Cursor::new(payload, self.reader.order).read().map_err(bad)?;
                }
                options.push(id, payload.into(), offset)?;
            };
        }
        Ok(options)
    }
}

/// Reads the file whose header goes on at `header`.
pub(crate) fn open(reader: Reader, mut header: Cursor<'_>) -> Result<TraceDat, Error> {
    let cut = |_| reader.truncated("its header");
    let compression =
        Compression::from_name(header.take_c_str().map_err(cut)?).map_err(|kind| kind.at(reader.offset))?;
    header.take_c_str().map_err(cut)?;
    let first_options = header.read().map_err(cut)?;

    let sections = Sections { reader: reader.clone(), compression };
    let options = sections.read_options(first_options)?;
    let headers = sections.parse(&options, OptionId::HEADER_INFO, Headers::parse)?;
    let page = headers.ok_or(ErrorKind::Expected("an option that points to `header_page`").at(first_options))?.page;

    let (mut formats, long) = (FormatSet::new(), page.long_size);
    let ftrace = sections
        .parse(&options, OptionId::FTRACE_EVENTS, |c| tracing_data::parse_ftrace_formats(c, long, &mut formats));
    let events =
        sections.parse(&options, OptionId::EVENT_FORMATS, |c| tracing_data::parse_event_formats(c, long, &mut formats));
    let mut errors: Vec<_> = [ftrace.err(), events.err()].into_iter().flatten().collect();

    let mut file = TraceDat::new(reader.clone(), 7, page, formats);
    let mut table = |id, size_prefix| {
        let section = sections.find(&options, id).map_err(|error| errors.push(error)).ok().flatten();
        section.map(|section| Section { size_prefix, ..section })
    };
    file.kallsyms = table(OptionId::KALLSYMS, 4);
    file.printk_formats = table(OptionId::PRINTK, 4);
    file.cmdlines = table(OptionId::CMDLINES, 8);
    file.btf = table(OptionId::BTF_FILE, 0);
    file.compression = compression;
    let counts = options.payloads(OptionId::CPUCOUNT).filter(|payload| payload.len() == 4);
    file.cpu_count = counts.rev().find_map(|payload| reader.order.read(payload, 0));

    for payload in options.payloads(OptionId::BUFFER) {
        match read_buffer(payload, &sections, &file, first_options) {
            Ok(buffer) => file.buffers.push(buffer),
            Err(error) => errors.push(error),
        }
    }
    for offset in options.payloads(OptionId::BUFFER_TEXT).filter_map(|payload| reader.order.read(payload, 0)) {
        match sections.at(offset, OptionId::BUFFER_TEXT) {
            Ok(text) if text.compression.is_some() => file.latency_text = Some(LatencyText::Chunked(text.start)),
            Ok(text) => file.latency_text = Some(LatencyText::Plain(text)),
            Err(error) => errors.push(error),
        }
    }
    file.options = options;
    file.damage.extend(errors.into_iter().map(Into::into));
    Ok(file)
}

fn read_buffer(payload: &[u8], sections: &Sections, file: &TraceDat, options_offset: u64) -> Result<BufferInfo, Error> {
    let mut cursor = Cursor::new(payload, sections.reader.order);
    let mut parse = || {
        let (offset, instance, clock) = (cursor.read()?, cursor.take_c_str()?, cursor.take_c_str()?);
        let (page_size, cpu_count) = (cursor.read()?, cursor.read::<u32>()?);
        let cpus =
            (0..cpu_count).map(|_| Ok(CpuData { cpu: cursor.read()?, offset: cursor.read()?, size: cursor.read()? }));
        Ok((offset, instance, clock, page_size, cpus.collect::<Result<Vec<_>, _>>()?))
    };
    let (offset, instance, clock, page_size, cpus) =
        parse().map_err(|_: Truncated| ErrorKind::Expected("a whole buffer option").at(options_offset))?;
    ErrorKind::check_limit("the number of CPUs", cpus.len() as u64, MAX_CPUS).map_err(|kind| kind.at(offset))?;
    Ok(BufferInfo {
        instance: file::name(instance),
        clock: file::name(clock),
        layout: file.layout(page_size).map_err(|kind| kind.at(offset))?,
        compressed: sections.at(offset, OptionId::BUFFER)?.compression.is_some(),
        cpus,
    })
}
