//! Version 7: a section for each table and buffer, and at the end the options that point to them.
//!
//! trace-cmd finds the descriptions by walking from section to section, so there are no gaps between them.

use super::output::{Output, Packer, push_option};
use super::writer::StoredBuffer;
use super::{Error, Header};
use crate::reader::MAX_SECTION;
use crate::{Compression, OptionId};
use std::io::{Seek, Write};
use tracefs_format::tracing_data::{Headers, Start, write_event_formats, write_ftrace_formats, write_sized};

const SECTION_HEADER_LEN: u64 = 16;

/// What the end of the file must say about the sections before it.
#[derive(Debug, Default)]
pub(super) struct Sections {
    /// Where the start of the file points to the options.
    options_pointer: u64,
    options: Vec<u8>,
    descriptions: Vec<u8>,
    pub(super) packer: Option<Packer>,
}

impl Sections {
    /// Writes all that precedes the first buffer.
    pub(super) fn start<W: Write + Seek>(
        header: &Header,
        compression: Compression,
        out: &mut Output<W>,
    ) -> Result<Self, Error> {
        let mut sections = Self { packer: Packer::new(compression)?, ..Self::default() };
        let (order, page, mut start) = (out.order, header.header_page(), Vec::new());
        Start::new("7", order, page).write(&mut start);
        // trace-cmd compares the first digit of this version with that of its own zlib.
        let version = if sections.packer.is_some() { "1" } else { "" };
        start.extend(format!("{compression}\0{version}\0").bytes());
        out.append(&start)?;
        sections.options_pointer = out.len;
        out.append(&[0; 8])?;

        let mut table = |id, description, write: &dyn Fn(&mut Vec<u8>)| {
            let (mut content, mut pointer) = (Vec::new(), Vec::new());
            write(&mut content);
            order.push(out.len, &mut pointer);
            push_option(id, &pointer, order, &mut sections.options);
            sections.write(id, description, &content, out)
        };
        table(OptionId::HEADER_INFO, "headers", &|to| Headers::new(page).write(order, to))?;
        table(OptionId::FTRACE_EVENTS, "ftrace events", &|to| write_ftrace_formats(&header.formats, order, to))?;
        table(OptionId::EVENT_FORMATS, "events format", &|to| write_event_formats(&header.formats, order, to))?;
        table(OptionId::KALLSYMS, "kallsyms", &|to| write_sized::<u32>(&header.kallsyms, order, to))?;
        table(OptionId::PRINTK, "printk", &|to| write_sized::<u32>(&header.printk_formats, order, to))?;
        table(OptionId::CMDLINES, "command lines", &|to| write_sized::<u64>(&header.cmdlines, order, to))?;
        if !header.btf.is_empty() {
            table(OptionId::BTF_FILE, "btf", &|to| to.extend_from_slice(&header.btf))?;
        }

        let mut cpu_count = Vec::new();
        order.push(header.cpu_count, &mut cpu_count);
        push_option(OptionId::CPUCOUNT, &cpu_count, order, &mut sections.options);
        header.write_options(&mut sections.options);
        Ok(sections)
    }

    /// Opens the section that holds a buffer's pages.
    pub(super) fn begin_buffer<W: Write + Seek>(
        &mut self,
        buffer: &mut StoredBuffer,
        out: &mut Output<W>,
    ) -> Result<(), Error> {
        buffer.offset = out.len;
        let description = self.describe("buffer flyrecord");
        write_section_header(OptionId::BUFFER, self.packer.is_some(), description, 0, out)
    }

    pub(super) fn end_buffer<W: Write + Seek>(
        &mut self,
        buffer: &StoredBuffer,
        out: &mut Output<W>,
    ) -> Result<(), Error> {
        let (order, description, mut payload) = (out.order, &buffer.description, Vec::new());
        order.push(buffer.offset, &mut payload);
        for name in [&description.instance, &description.clock] {
            payload.extend(name.as_deref().unwrap_or_default().bytes().chain([0]));
        }
        order.push(description.page_size as u32, &mut payload);
        order.push(buffer.cpus.len() as u32, &mut payload);
        for data in &buffer.cpus {
            order.push(data.cpu, &mut payload);
            order.push(data.offset, &mut payload);
            order.push(data.size, &mut payload);
        }
        push_option(OptionId::BUFFER, &payload, order, &mut self.options);
        Ok(out.patch(buffer.offset + 8, &[out.len - buffer.offset - SECTION_HEADER_LEN])?)
    }

    /// Writes the options and the descriptions. trace-cmd leaves options uncompressed, and so does this.
    pub(super) fn finish<W: Write + Seek>(mut self, out: &mut Output<W>) -> Result<(), Error> {
        self.packer = None;
        let mut options = std::mem::take(&mut self.options);
        push_option(OptionId::DONE, &[0; 8], out.order, &mut options);
        out.patch(self.options_pointer, &[out.len])?;
        self.write(OptionId::DONE, "options", &options, out)?;

        let description = self.describe("strings");
        write_section_header(OptionId::STRINGS, false, description, self.descriptions.len(), out)?;
        Ok(out.append(&self.descriptions)?)
    }

    fn write<W: Write + Seek>(
        &mut self,
        id: OptionId,
        description: &str,
        content: &[u8],
        out: &mut Output<W>,
    ) -> Result<(), Error> {
        Error::check_limit("the size of a section", content.len() as u64, MAX_SECTION)?;
        let packed = self.packer.as_mut().map(|packer| packer.pack(content, out.order)).transpose()?;
        let stored = packed.as_deref().unwrap_or(content);
        write_section_header(id, packed.is_some(), self.describe(description), stored.len(), out)?;
        Ok(out.append(stored)?)
    }

    /// Stores a description and gives its id, which is its offset.
    fn describe(&mut self, description: &str) -> u32 {
        let id = self.descriptions.len() as u32;
        self.descriptions.extend(description.bytes().chain([0]));
        id
    }
}

fn write_section_header<W: Write + Seek>(
    id: OptionId,
    compressed: bool,
    description: u32,
    len: usize,
    out: &mut Output<W>,
) -> Result<(), Error> {
    let mut header = Vec::new();
    out.order.push(id.0, &mut header);
    out.order.push(u16::from(compressed), &mut header);
    out.order.push(description, &mut header);
    out.order.push(len as u64, &mut header);
    Ok(out.append(&header)?)
}
