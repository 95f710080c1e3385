//! Reading the files of a folder, with errors that name them.

use crate::Error;
use bstr::ByteSlice;
use encoding_rs::Encoding;
use std::path::PathBuf;
use tracemill_decode::{Folder, Storage};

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
        let Some(mut text) = self.bytes(name, limit)? else { return Ok(None) };
        // Without a byte-order mark these are the kernel's own bytes, which need not be UTF-8.
        if let Some((encoding, _)) = Encoding::for_bom(&text) {
            text = encoding.decode(&text).0.as_bytes().into();
        }
        if text.contains(&b'\r') {
            text = bstr::join("\n", text.split_str("\n").map(|line| line.trim_end_with(|end| end == '\r')));
        }
        Ok(Some(text))
    }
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
