//! A file of numbered blocks, which each rank can read by itself.
//!
//! All numbers are little-endian words of 64 bits. The file holds its magic, the length of its header, the count of its
//! blocks, a table, the header, and the blocks. The table has the end and the CRC-32 of the header and of each block.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::{cast_slice, cast_slice_mut};
use flate2::Crc;
use haloflux_core::Result;

use crate::files::{bad_input, replace_by};

const WORD: u64 = 8;
const TABLE_START: u64 = 3 * WORD;

/// An open file of blocks.
pub struct BlockFile {
    file: File,
    path: PathBuf,
    length: u64,
    /// How many blocks it has.
    pub blocks: usize,
}

fn checksum(bytes: &[u8]) -> u64 {
    let mut sum = Crc::new();
    sum.update(bytes);
    sum.sum().into()
}

impl BlockFile {
    /// Writes so many blocks. A reader sees the old file or the whole new one.
    pub fn write(
        path: &Path,
        (magic, header): (&[u8; 8], &[u8]),
        blocks: usize,
        block: &dyn Fn(usize) -> Vec<u64>,
    ) -> Result<()> {
        replace_by(path, &mut |file| {
            let mut end = TABLE_START + 2 * WORD * (blocks as u64 + 1);
            let mut words = vec![u64::from_le_bytes(*magic), header.len() as u64, blocks as u64];
            file.seek(SeekFrom::Start(end))?;
            let mut append = |bytes: &[u8]| {
                end += bytes.len() as u64;
                words.extend([end, checksum(bytes)]);
                file.write_all(bytes)
            };
            append(header)?;
            (0..blocks).try_for_each(|nth| append(cast_slice(&block(nth))))?;
            file.rewind()?;
            file.write_all(cast_slice(&words))
        })
    }

    /// `None` unless it is a plain file that starts with `magic`. Also gives its header.
    pub fn open(path: &Path, magic: &[u8; 8]) -> Result<Option<(Self, Vec<u8>)>> {
        let failed = |cause: io::Error| bad_input(path, cause);
        let (about, mut start) = (path.metadata().map_err(failed)?, Vec::new());
        if !about.is_file() {
            return Ok(None);
        }
        let file = File::open(path).map_err(failed)?;
        (&file).take(WORD).read_to_end(&mut start).map_err(failed)?;
        if start != magic {
            return Ok(None);
        }
        let mut file = Self { file, path: path.into(), length: about.len(), blocks: 0 };
        let counts = file.words(WORD, 2 * WORD)?;
        let start = counts[1].saturating_mul(2 * WORD).saturating_add(TABLE_START + 2 * WORD);
        let header = file.words(start, counts[0])?;
        let header = cast_slice(&header)[..counts[0] as usize].to_vec();
        file.blocks = counts[1] as usize;
        let entry = file.words(TABLE_START, 2 * WORD)?;
        file.require_sum(start, &header, entry[1]).map(|()| Some((file, header)))
    }

    /// Reads one block, and checks it.
    pub fn block(&mut self, nth: usize) -> Result<Vec<u64>> {
        let entries = self.words(TABLE_START + 2 * WORD * nth as u64, 4 * WORD)?;
        let (start, end, sum) = (entries[0], entries[2], entries[3]);
        let words = self.words(start, end.wrapping_sub(start))?;
        self.require_sum(start, cast_slice(&words), sum).map(|()| words)
    }

    /// So many `bytes`, padded with zeros.
    fn words(&mut self, start: u64, bytes: u64) -> Result<Vec<u64>> {
        if start.saturating_add(bytes) > self.length {
            let problem = format!(
                "it is cut short or damaged: it ends at byte {}, within the {bytes} bytes from byte {start}",
                self.length
            );
            return Err(bad_input(&self.path, problem));
        }
        let mut words = vec![0_u64; bytes.div_ceil(WORD) as usize];
        let read = self.file.seek(SeekFrom::Start(start));
        read.and_then(|_| self.file.read_exact(&mut cast_slice_mut(&mut words)[..bytes as usize]))
            .map_err(|cause| bad_input(&self.path, cause))?;
        Ok(words)
    }

    fn require_sum(&self, start: u64, bytes: &[u8], sum: u64) -> Result<()> {
        let problem = || {
            format!(
                "it is damaged: the {} bytes from byte {start} fail their checksum",
                bytes.len()
            )
        };
        if checksum(bytes) == sum { Ok(()) } else { Err(bad_input(&self.path, problem())) }
    }
}
