//! Version 6: the tracing data, options, and a table of each CPU's pages, one after another.

use crate::file::{self, BufferInfo, CpuData, LatencyText, TraceDat};
use crate::reader::{MAX_CPUS, MAX_SECTION, Reader, Section};
use crate::{Error, ErrorKind, OptionId};
use tracefs_format::tracing_data::{self, Headers};
use tracefs_format::{FormatSet, HeaderPage, parse_trace_clock};
use tracemill_session::Cursor;

const OPTIONS: &[u8] = b"options  \0";
const LATENCY: &[u8] = b"latency  \0";
const FLYRECORD: &[u8] = b"flyrecord\0";

/// Reads what follows the start of the file, at which `reader` stands.
pub(crate) fn open(mut reader: Reader, page_size: u32) -> Result<TraceDat, Error> {
    let (header_page, formats) = read_formats(&mut reader)?;
    let mut file = TraceDat::new(reader.clone(), 6, header_page, formats);
    file.kallsyms = Some(reader.skip_sized::<u32>("its symbols")?);
    file.printk_formats = Some(reader.skip_sized::<u32>("its printk formats")?);
    file.cmdlines = Some(reader.skip_sized::<u64>("its task names")?);
    let cpu_count = reader.read::<u32>("its header")?;
    ErrorKind::check_limit("the number of CPUs", cpu_count.into(), MAX_CPUS)
        .map_err(|kind| kind.at(reader.offset - 4))?;
    file.cpu_count = Some(cpu_count);

    if reader.clone().take(10, "its header")? == OPTIONS {
        reader.offset += 10;
        read_options(&mut reader, &mut file)?;
    }
    // The start holds the system's page size. That of the ring buffer can be a multiple.
    let page_size = page_size.max(header_page.page_size.try_into().unwrap_or(u32::MAX));
    read_buffer(reader.clone(), None, page_size, &mut file)?;

    let instances = file.options.payloads(OptionId::BUFFER).filter_map(|payload| {
        let mut cursor = Cursor::new(payload, reader.order);
        Some((cursor.read::<u64>().ok()?, file::name(cursor.take_c_str().ok()?)))
    });
    for (offset, name) in instances.collect::<Vec<_>>() {
        if let Err(error) = read_buffer(reader.at(offset), name, page_size, &mut file) {
            file.damage.push(error.into());
        }
    }
    Ok(file)
}

/// Reads the first three parts. Their length is not stated, so a prefix of the file is tried and then a longer one.
fn read_formats(reader: &mut Reader) -> Result<(HeaderPage, FormatSet), Error> {
    let mut len = 4 << 20;
    loop {
        let available = reader.storage.len() - reader.offset;
        let bytes = reader.clone().take(available.min(len), "its formats")?;
        let mut cursor = Cursor::new(&bytes, reader.order);
        match parse_formats(&mut cursor) {
            Ok(parsed) => {
                reader.offset += cursor.position() as u64;
                return Ok(parsed);
            }
            Err(tracing_data::Error::Truncated(cut)) if cut.wanted <= available - cut.offset as u64 => {
                len = (4 * len).min(MAX_SECTION).max(cut.offset as u64 + cut.wanted);
            }
            Err(tracing_data::Error::Truncated(_)) => return Err(reader.truncated("its formats")),
            Err(error) => return Err(ErrorKind::from(error).at(reader.offset + error.offset() as u64)),
        }
    }
}

fn parse_formats(cursor: &mut Cursor<'_>) -> Result<(HeaderPage, FormatSet), tracing_data::Error> {
    let (page, mut formats) = (Headers::parse(cursor)?.page, FormatSet::new());
    tracing_data::parse_ftrace_formats(cursor, page.long_size, &mut formats)?;
    tracing_data::parse_event_formats(cursor, page.long_size, &mut formats)?;
    Ok((page, formats))
}

fn read_options(reader: &mut Reader, file: &mut TraceDat) -> Result<(), Error> {
    loop {
        // Here the option that ends the list has no size.
        let id = OptionId(reader.read("its options")?);
        if id == OptionId::DONE {
            return Ok(());
        }
        let payload = reader.skip_sized::<u32>("its options")?.load()?;
        file.options.push(id, payload, reader.offset)?;
    }
}

/// Reads a tag and the table or text after it.
fn read_buffer(mut reader: Reader, instance: Option<String>, page_size: u32, file: &mut TraceDat) -> Result<(), Error> {
    let offset = reader.offset;
    match reader.take(10, "its table of CPUs")?.as_slice() {
        LATENCY => {
            let len = reader.storage.len() - reader.offset;
            let text = Section { start: reader, len, compression: None, size_prefix: 0 };
            file.latency_text = Some(LatencyText::Plain(text));
        }
        FLYRECORD => {
            let entry = |cpu| {
                Ok(CpuData { cpu, offset: reader.read("its table of CPUs")?, size: reader.read("its table of CPUs")? })
            };
            let cpus = (0..file.cpu_count.unwrap_or(0)).map(entry).collect::<Result<_, Error>>()?;
            let clock = read_clock(reader, file);
            let layout = file.layout(page_size).map_err(|kind| kind.at(offset))?;
            file.buffers.push(BufferInfo { instance, clock, layout, compressed: false, cpus });
        }
        _ => return Err(ErrorKind::Expected("`flyrecord` or `latency`").at(offset)),
    }
    Ok(())
}

/// The clock whose text follows a table if the option announces it. Some writers leave garbage there.
fn read_clock(mut reader: Reader, file: &TraceDat) -> Option<String> {
    let option = file.options.payloads(OptionId::TRACECLOCK).next_back()?;
    let text = reader.skip_sized::<u64>("its clock").ok().filter(|text| text.len <= 4096);
    let text = text.and_then(|text| text.load().ok()).unwrap_or_default();
    file::name(parse_trace_clock(&text).or(parse_trace_clock(option)).unwrap_or(b"local"))
}
