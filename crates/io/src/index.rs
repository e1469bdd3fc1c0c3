//! An XML file that lists the frames of a series, and is whole after each.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};

use crate::replace_file;

/// Each entry is written over the closing tags, so a frame costs the same however many came before.
#[derive(Debug)]
pub struct SeriesIndex {
    path: PathBuf,
    /// Where the next entry goes.
    end: u64,
    closing: &'static str,
}

impl SeriesIndex {
    /// Replaces the file by one with `text` before the `closing` tags.
    pub(crate) fn create(path: &Path, text: &str, closing: &'static str) -> Result<Self> {
        replace_file(path, [text, closing].concat())?;
        Ok(Self { path: path.to_owned(), end: text.len() as u64, closing })
    }

    pub(crate) fn push(&mut self, entry: &str) -> Result<()> {
        let write = |entry: &str| -> io::Result<()> {
            let mut file = File::options().write(true).open(&self.path)?;
            let text = [entry, self.closing].concat();
            file.seek(SeekFrom::Start(self.end))?;
            file.write_all(text.as_bytes())?;
            file.set_len(self.end + text.len() as u64)?;
            file.sync_data()
        };
        // On a full disk the closing tags still fit where they were.
        write(entry).inspect_err(|_| _ = write("")).map_err(Error::writing(&self.path))?;
        self.end += entry.len() as u64;
        Ok(())
    }
}
