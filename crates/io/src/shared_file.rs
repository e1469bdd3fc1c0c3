//! One file in global order, of which every rank writes its own part.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use haloflux_core::comm::{CollectiveFile, Comm};
use haloflux_core::grid::{Domain, Region};
use haloflux_core::{Error, Result};

use crate::if_found;

/// What a rank holds of a file at a time.
const BATCH_BYTES: usize = 2 << 20;

/// Who writes a shared file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Writers {
    /// Every rank: by MPI-IO under MPI, and otherwise at its own positions.
    #[default]
    All,
    /// Rank 0, to which the others pass their parts piece by piece. It is for file systems without
    /// sound locking, on which ranks that write one block can undo each other's work.
    One,
}

/// An array in a file, x fastest, and this rank's part of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileArray {
    pub start: u64,
    pub item_bytes: usize,
    pub domain: Domain,
    pub owned: Region,
}

/// Pieces of rows, and where they lie in the file.
#[derive(Default)]
pub(crate) struct WriteBatch {
    pub rows: Vec<Region>,
    pub extents: Vec<Range<u64>>,
    pub bytes: usize,
}

impl FileArray {
    pub fn end(&self) -> u64 {
        self.start + self.domain.region().len() as u64 * self.item_bytes as u64
    }

    /// Calls `visit` with each piece of this rank's rows, and its bytes in the file at `path`.
    pub fn read(&self, path: &Path, mut visit: impl FnMut(Region, &[u8])) -> io::Result<()> {
        if self.owned.is_empty() {
            return Ok(());
        }
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        for batch in self.batches() {
            bytes.resize(batch.bytes, 0);
            let mut rest = &mut bytes[..];
            for extent in &batch.extents {
                let len = (extent.end - extent.start) as usize;
                file.seek(SeekFrom::Start(extent.start))?;
                file.read_exact(rest.split_off_mut(..len).expect("the batch holds its extents"))?;
            }
            let mut rest = &bytes[..];
            for &row in &batch.rows {
                let len = row.len() * self.item_bytes;
                visit(row, rest.split_off(..len).expect("the batch holds its rows"));
            }
        }
        Ok(())
    }

    /// This rank's part, a bounded amount at a time.
    pub fn batches(&self) -> impl Iterator<Item = WriteBatch> {
        let longest = (BATCH_BYTES / self.item_bytes) as i64;
        let cut = move |row: Region| {
            let starts = row.range(0).step_by(longest as usize);
            starts.map(move |x| row.with_range(0, x..row.hi[0].min(x + longest)))
        };
        let mut pieces = self.owned.rows().flat_map(cut).peekable();
        std::iter::from_fn(move || {
            let mut batch = WriteBatch::default();
            // Short rows cost more in these lists than in data.
            let fits = |batch: &WriteBatch, row: &Region| {
                let bytes = batch.bytes + row.len() * self.item_bytes + 64 * batch.rows.len();
                batch.rows.is_empty() || bytes <= BATCH_BYTES
            };
            while let Some(row) = pieces.next_if(|row| fits(&batch, row)) {
                let start = self.start + self.domain.id(row.lo) * self.item_bytes as u64;
                let bytes = row.len() * self.item_bytes;
                match batch.extents.last_mut() {
                    Some(last) if last.end == start => last.end += bytes as u64,
                    _ => batch.extents.push(start..start + bytes as u64),
                }
                batch.rows.push(row);
                batch.bytes += bytes;
            }
            (!batch.rows.is_empty()).then_some(batch)
        })
    }
}

/// A file that is being written. Each call fails on all ranks or on none.
pub(crate) struct SharedFile<'a> {
    comm: &'a dyn Comm,
    path: &'a Path,
    file: Box<dyn CollectiveFile + 'a>,
}

impl SharedFile<'_> {
    /// Collective. Has `fill` write `len` bytes under another name, syncs them, and has `approve` look
    /// at that file, which only then becomes `path`. After a failure nothing is left of it.
    pub fn replace<T>(
        comm: &dyn Comm,
        (path, partial): (&Path, &Path),
        (len, writers): (u64, Writers),
        fill: impl FnOnce(&mut SharedFile) -> Result<T>,
        approve: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        let write = || {
            comm.on_root(|| reserve(partial, len).map_err(Error::writing(path)))?;
            let file = comm.agree(named(path, open(comm, partial, writers)))?;
            let mut shared = SharedFile { comm, path, file };
            let filled = fill(&mut shared).and_then(|found| shared.sync().map(|()| found));
            let closed = comm.agree(named(path, shared.file.close()));
            approve(filled.and_then(|found| closed.map(|()| found))?)?;
            comm.on_root(|| fs::rename(partial, path).map_err(Error::writing(path))).map(drop)
        };
        // The error to report is the write's, so a failure to tidy up is passed over.
        write().inspect_err(|_| _ = (comm.rank() == 0).then(|| fs::remove_file(partial)))
    }

    /// Collective. Writes rank 0's `bytes` at the start.
    pub fn write_header(&mut self, bytes: &[u8]) -> Result<()> {
        let extent = 0..bytes.len() as u64;
        match self.comm.rank() {
            0 => self.write(std::slice::from_ref(&extent), bytes),
            _ => self.write(&[], &[]),
        }
    }

    /// Collective. `fill` gives the bytes of each piece of this rank's rows.
    pub fn write_array(
        &mut self,
        array: &FileArray,
        mut fill: impl FnMut(Region, &mut [u8]),
    ) -> Result<()> {
        let (mut batches, mut bytes) = (array.batches(), Vec::new());
        loop {
            let batch = batches.next().unwrap_or_default();
            if self.comm.total(batch.bytes as u64)? == 0 {
                return Ok(());
            }
            bytes.resize(batch.bytes, 0);
            let mut rest = &mut bytes[..];
            for &row in &batch.rows {
                let len = row.len() * array.item_bytes;
                fill(row, rest.split_off_mut(..len).expect("the batch holds its rows"));
            }
            self.write(&batch.extents, &bytes)?;
        }
    }

    /// Collective. Puts what `fill` writes at `start`, a batch at a time.
    pub fn write_stream(
        &mut self,
        start: u64,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let stream = RankStream { file: self, next: start, failure: None };
        let mut stream = BufWriter::with_capacity(BATCH_BYTES, stream);
        let filled = fill(&mut stream).and_then(|()| stream.flush());
        if let Some(failure) = stream.into_parts().0.failure {
            return Err(failure);
        }
        while self.comm.total(0)? > 0 {
            self.write(&[], &[])?;
        }
        self.comm.agree(filled.map_err(Error::writing(self.path)))
    }

    fn sync(&mut self) -> Result<()> {
        self.comm.agree(named(self.path, self.file.sync()))
    }

    fn write(&mut self, extents: &[Range<u64>], bytes: &[u8]) -> Result<()> {
        self.comm.agree(named(self.path, self.file.write(extents, bytes)))
    }
}

/// One rank's bytes, in order. Each write is a collective one, which the other ranks join.
struct RankStream<'a, 'b> {
    file: &'a mut SharedFile<'b>,
    next: u64,
    failure: Option<Error>,
}

impl Write for RankStream<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let extent = self.next..self.next + bytes.len() as u64;
        self.next = extent.end;
        if self.failure.is_none() {
            let joined = self.file.comm.total(1);
            self.failure =
                joined.and_then(|_| self.file.write(std::slice::from_ref(&extent), bytes)).err();
        }
        if self.failure.is_none() { Ok(bytes.len()) } else { Err(io::ErrorKind::Other.into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The error for a file that does not hold what was written to it.
pub(crate) fn not_read_back(path: &Path, fault: impl std::fmt::Display) -> Error {
    Error::writing(path)(io::Error::other(format!(
        "what was written did not read back: {fault}\nremedy: look for a full disk or quota, or try `--single-writer`"
    )))
}

fn named<T>(path: &Path, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| match error {
        Error::Write { source, .. } => Error::writing(path)(source),
        Error::System(cause) => Error::writing(path)(io::Error::other(
            cause + "\nremedy: if this file system has no locks, try `--single-writer`",
        )),
        other => other,
    })
}

/// Claims the space first, because on a full disk some MPI libraries hang and others report success.
fn reserve(path: &Path, len: u64) -> io::Result<()> {
    // A rank of a job that was killed may still have the old one open.
    if_found(fs::remove_file(path))?;
    let file = File::create(path)?;
    #[cfg(target_os = "linux")]
    match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, len) {
        Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::NOSYS) => {}
        outcome => return Ok(outcome?),
    }
    match free_bytes(path) {
        Some(free) if free < len => Err(io::ErrorKind::StorageFull.into()),
        _ => file.set_len(len),
    }
}

/// The room on the disk that holds `path`, or that would, if the system tells.
pub fn free_bytes(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    {
        let path = std::path::absolute(path).ok()?;
        let room = path.ancestors().find_map(|place| rustix::fs::statvfs(place).ok())?;
        (room.f_blocks > 0).then(|| room.f_bavail.saturating_mul(room.f_frsize))
    }
    #[cfg(not(unix))]
    None
}

fn open<'a>(
    comm: &'a dyn Comm,
    path: &Path,
    writers: Writers,
) -> Result<Box<dyn CollectiveFile + 'a>> {
    let own = || {
        let file = File::options().write(true).open(path).map_err(Error::writing(path))?;
        Ok(OwnHandle { file, path: path.to_owned() })
    };
    Ok(match writers {
        Writers::All => match comm.open_file(path)? {
            Some(file) => file,
            None => Box::new(own()?),
        },
        Writers::One => {
            Box::new(ThroughRoot { comm, root: (comm.rank() == 0).then(own).transpose()? })
        }
    })
}

/// Each rank has the file open for itself.
struct OwnHandle {
    file: File,
    path: PathBuf,
}

impl CollectiveFile for OwnHandle {
    fn write(&mut self, extents: &[Range<u64>], mut bytes: &[u8]) -> Result<()> {
        let mut write = |extent: &Range<u64>| {
            let len = (extent.end - extent.start) as usize;
            let part = bytes.split_off(..len).expect("the bytes fill the extents");
            self.file.seek(SeekFrom::Start(extent.start))?;
            self.file.write_all(part)
        };
        extents.iter().try_for_each(&mut write).map_err(Error::writing(&self.path))
    }

    fn sync(&mut self) -> Result<()> {
        self.file.sync_all().map_err(Error::writing(&self.path))
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

struct ThroughRoot<'a> {
    comm: &'a dyn Comm,
    root: Option<OwnHandle>,
}

impl CollectiveFile for ThroughRoot<'_> {
    fn write(&mut self, extents: &[Range<u64>], bytes: &[u8]) -> Result<()> {
        // One message: the number of extents, their ends, and their bytes.
        let ends = extents.iter().flat_map(|extent| [extent.start, extent.end]);
        let head: Vec<u64> = std::iter::once(extents.len() as u64).chain(ends).collect();
        let message = [bytemuck::cast_slice(&head), bytes].concat();
        let mut outcome = Ok(());
        self.comm.gather_in_turn(&message, &mut |_, part| {
            let word = |n: usize| bytemuck::pod_read_unaligned::<u64>(&part[8 * n..][..8]);
            let count = word(0) as usize;
            let extents: Vec<_> = (0..count).map(|n| word(2 * n + 1)..word(2 * n + 2)).collect();
            // The others wait for their turns, so a failure cannot end the gather.
            if let (Some(root), Ok(())) = (&mut self.root, &outcome) {
                outcome = root.write(&extents, &part[8 * (2 * count + 1)..]);
            }
        })?;
        outcome
    }

    fn sync(&mut self) -> Result<()> {
        self.root.as_mut().map_or(Ok(()), OwnHandle::sync)
    }

    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_are_exact_in_a_grid_of_4096_cubed() {
        let domain = Domain::bounded(&[4096; 3]).unwrap();
        let owned = Region::from_ranges([4000..4096, 4094..4096, 4095..4096]);
        let array = FileArray { start: 40, item_bytes: 8, domain, owned };
        let end = 40 + (1 << 39);
        assert_eq!(array.end(), end);
        assert_eq!(
            array.batches().next().unwrap().extents,
            [end - 32768 - 768..end - 32768, end - 768..end]
        );
    }
}
