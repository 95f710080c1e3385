//! Reading the files of a folder, with errors that name them.

use crate::Error;
use bstr::ByteSlice;
use encoding_rs::Encoding;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use tracefs_format::{Symbols, parse_kallsyms};
use tracemill_decode::{Folder, LimitError, Storage};

/// The largest format file or setting. Formats reach some tens of KiB.
pub(crate) const MAX_TEXT: u64 = 1 << 20;
/// The largest table, such as kallsyms, which reaches some tens of MiB.
pub(crate) const MAX_TABLE: u64 = 256 << 20;

/// A folder, and what messages call it.
#[derive(Clone, Debug)]
pub(crate) struct Files {
    folder: Folder,
    path: PathBuf,
}

impl Files {
    pub(crate) fn new(folder: Folder, path: impl Into<PathBuf>) -> Self {
        Self { folder, path: path.into() }
    }

    pub(crate) fn folder(&self, name: &str) -> Self {
        Self::new(self.folder.folder(name), self.path(name))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// What is in the folder, without hidden files such as the `._` ones that macOS adds.
    pub(crate) fn names(&self) -> Result<Vec<String>, Error> {
        let shown = if self.path.as_os_str().is_empty() { ".".as_ref() } else { self.path.as_path() };
        let mut names = self.folder.names().map_err(|error| Error::io(shown, error))?;
        names.retain(|name| !name.starts_with('.'));
        Ok(names)
    }

    pub(crate) fn open(&self, name: &str) -> Result<Option<Storage>, Error> {
        self.folder.open(name).map_err(|error| Error::io(self.path(name), error))
    }

    pub(crate) fn bytes(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>, Error> {
        self.folder.read(name, limit).map_err(|error| Error::io(self.path(name), error))
    }

    /// A text as the kernel wrote it, whatever Windows or adb did to it since.
    pub(crate) fn text(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.bytes(name, limit)?.map(as_written))
    }
}

/// Reads a copy of `/proc/kallsyms` as that of a saved folder is read, whatever Windows or adb did to it.
pub fn read_kallsyms(path: impl AsRef<Path>) -> Result<Symbols, Error> {
    let mut text = Vec::new();
    let read = File::open(&path).and_then(|file| file.take(MAX_TABLE + 1).read_to_end(&mut text));
    LimitError::check("the size of kallsyms", read.map_err(|error| Error::io(path, error))? as u64, MAX_TABLE)?;
    Ok(parse_kallsyms(&as_written(text)))
}

fn as_written(mut text: Vec<u8>) -> Vec<u8> {
    // Without a byte-order mark these are the kernel's own bytes, which need not be UTF-8.
    if let Some((encoding, _)) = Encoding::for_bom(&text) {
        text = encoding.decode(&text).0.as_bytes().into();
    }
    if text.contains(&b'\r') {
        text = bstr::join("\n", text.split_str("\n").map(|line| line.trim_end_with(|end| end == '\r')));
    }
    text
}

/// The faults that cost only the file that has them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Faults(pub(crate) Vec<Error>);

impl Faults {
    /// The value, or else an empty one once the fault is noted.
    pub(crate) fn tolerate<T: Default>(&mut self, result: Result<T, Error>) -> T {
        result.map_err(|error| self.0.push(error)).unwrap_or_default()
    }
}
