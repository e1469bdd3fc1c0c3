//! The file that holds the earlier values of a run's series, for all of its checkpoints. It only
//! grows, and each checkpoint names the part that it needs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use haloflux_core::reduce::StateHash;
use serde::{Deserialize, Serialize};

use crate::if_found;

/// Lists of numbers, by their names.
pub type Series = BTreeMap<String, Vec<f64>>;

/// How far a journal had come at a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JournalState {
    /// Its length.
    pub bytes: u64,
    /// Of those bytes, as 64-bit words.
    pub checksum: u64,
    /// The values of each series that it holds.
    pub lengths: BTreeMap<String, usize>,
}

/// The checksum of the 64-bit words in `bytes`, whose places count from `first_byte`.
pub(super) fn checksum(first_byte: u64, bytes: &[u8]) -> u64 {
    let mut hash = StateHash::default();
    let words = (first_byte / 8..).zip(bytes.as_chunks().0);
    words.for_each(|(nth, &word)| hash.add_bits(nth, u64::from_le_bytes(word)));
    hash.value()
}

impl JournalState {
    /// The values of a series that it holds.
    pub fn length(&self, name: &str) -> usize {
        self.lengths.get(name).copied().unwrap_or(0)
    }

    /// Adds the later values of some series to the file, in place of whatever follows this state.
    pub fn append(&mut self, path: &Path, added: &Series) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (name, values) in added {
            let head = [name.len(), self.length(name), values.len()];
            bytes.extend(head.iter().flat_map(|&word| (word as u64).to_le_bytes()));
            bytes.extend(name.bytes().chain([0; 7]).take(name.len().next_multiple_of(8)));
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        let mut file = File::options().append(true).create(true).open(path)?;
        if file.metadata()?.len() < self.bytes {
            return Err(io::Error::other("it has lost values that the run had written to it"));
        }
        file.set_len(self.bytes)?;
        file.write_all(&bytes)?;
        file.sync_data()?;
        self.checksum = self.checksum.wrapping_add(checksum(self.bytes, &bytes));
        self.bytes += bytes.len() as u64;
        for (name, values) in added {
            *self.lengths.entry(name.clone()).or_default() += values.len();
        }
        Ok(())
    }

    /// Its series. `None` if the file is missing, or is not as it was written.
    pub fn read(&self, path: &Path) -> io::Result<Option<Series>> {
        let Some(file) = if_found(File::open(path))? else { return Ok(None) };
        let mut bytes = Vec::new();
        let len = file.take(self.bytes).read_to_end(&mut bytes)? as u64;
        let is_sound = (len, checksum(0, &bytes)) == (self.bytes, self.checksum);
        Ok(is_sound.then(|| self.replay(bytes.as_chunks().0)).flatten())
    }

    fn replay(&self, mut words: &[[u8; 8]]) -> Option<Series> {
        let mut all = Series::new();
        while let Some((head, rest)) = words.split_first_chunk::<3>() {
            let [name_len, start, count] = head.map(|word| u64::from_le_bytes(word) as usize);
            let (name, rest) = rest.split_at_checked(name_len.div_ceil(8))?;
            let (values, rest) = rest.split_at_checked(count)?;
            let name = String::from_utf8_lossy(&name.as_flattened()[..name_len]);
            let series = all.entry(name.into_owned()).or_default();
            series.truncate(start);
            series.extend(values.iter().map(|&value| f64::from_le_bytes(value)));
            words = rest;
        }
        all.retain(|name, _| self.lengths.contains_key(name));
        let lengths = all.iter().map(|(name, values)| (name, values.len()));
        lengths.eq(self.lengths.iter().map(|(name, &len)| (name, len))).then_some(all)
    }
}
