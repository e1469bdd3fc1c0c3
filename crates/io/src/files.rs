//! Whole files and folders. Only the system's "not found" counts as nothing there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use haloflux_core::comm::Comm;
use haloflux_core::sorting::sort_by;
use haloflux_core::{Error, Result};

pub(crate) const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 0x08];
/// A pipe tells no length beforehand, so one that never ends is given up here.
const MOST_PIPED_BYTES: u64 = 2 << 30;
/// A gzipped file may unpack to this many times its length, and so many bytes more. Meshes and
/// surfaces shrink by less than 30.
const MOST_EXPANSION: [u64; 2] = [100, 64 << 20];

/// `None` for a file that is not there.
pub fn if_found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Whether anything has this name, a broken link included.
pub fn is_there(path: &Path) -> io::Result<bool> {
    if_found(fs::symlink_metadata(path)).map(|entry| entry.is_some())
}

/// Makes a folder and its parents, unless it is there.
pub fn make_folder(path: &Path) -> io::Result<()> {
    match fs::create_dir_all(path) {
        // The standard library says "File exists" when it fails to look at a folder that is there.
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists && fs::metadata(path)?.is_dir() => {
            Ok(())
        }
        other => other,
    }
}

/// The names in a folder, in order. One that is not there has none.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = if_found(fs::read_dir(folder))?.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    sort_by(&mut names, Ord::cmp);
    Ok(names)
}

/// The error for a file that a run needs and cannot read.
pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| Error::System(format!("cannot read {}: {cause}", path.display()))
}

/// The error for an input that a user has named, and that cannot be read.
pub(crate) fn bad_input(path: &Path, reason: impl std::fmt::Display) -> Error {
    Error::Input(format!("cannot read {}: {reason}", path.display()))
}

/// Reads a file or a pipe of up to `most` bytes, plain or gzipped.
pub fn read_bytes(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let (mut source, length) = open_bytes(path, most)?;
    bytes.try_reserve_exact(length as usize)?;
    source.read_to_end(&mut bytes).map(|_| bytes)
}

/// Opens what [`read_bytes`] would read. Also gives the length of a file, or 0 for a pipe.
pub fn open_bytes(path: &Path, most: u64) -> io::Result<(Box<dyn Read>, u64)> {
    let file = File::open(path)?;
    let about = file.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        if about.file_type().is_char_device() || about.file_type().is_block_device() {
            return Err(io::Error::other("it is a device, and no file"));
        }
    }
    let mut source = match about.is_file() {
        true => Limited::new(file, "a file of this kind", most),
        false => Limited::new(file, "an input through a pipe", most.min(MOST_PIPED_BYTES)),
    };
    let length = if about.is_file() { about.len() } else { 0 };
    if length > most {
        return Err(source.refusal());
    }
    let (mut start, most_read) = (Vec::new(), source.most);
    (&mut source).take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let (is_packed, source) = (start == GZIP_MAGIC, io::Cursor::new(start).chain(source));
    if !is_packed {
        return Ok((Box::new(source), length));
    }
    let unpacked = match about.is_file() {
        true => most.min(MOST_EXPANSION[0] * length + MOST_EXPANSION[1]),
        false => most_read,
    };
    let what = "what so small a gzipped file holds";
    Ok((Box::new(Limited::new(MultiGzDecoder::new(source), what, unpacked)), length))
}

/// A reader that fails once it has given more than `most` bytes.
struct Limited<R> {
    source: io::Take<R>,
    what: &'static str,
    most: u64,
}

impl<R: Read> Limited<R> {
    fn new(source: R, what: &'static str, most: u64) -> Self {
        Self { source: source.take(most + 1), what, most }
    }

    fn refusal(&self) -> io::Error {
        io::Error::other(format!(
            "{} has at most {} MiB, and this has more",
            self.what,
            self.most >> 20
        ))
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(bytes)?;
        if self.source.limit() == 0 { Err(self.refusal()) } else { Ok(count) }
    }
}

/// What a file's name ends with, in small letters and before any `.gz`.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default().to_owned()
}

/// The hidden name under which a file is written until it is whole.
pub fn partial_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.partial", path.file_name().unwrap_or_default().display()))
}

/// The name that a partial one stands for, or else the name itself.
pub fn whole_name(name: &str) -> &str {
    name.strip_prefix('.').and_then(|rest| rest.strip_suffix(".partial")).unwrap_or(name)
}

/// Writes a small file so that a reader sees the old contents or the new, and never a part.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_by(path, &mut |file| file.write_all(contents.as_ref()))
}

/// Collective. As [`replace_file`], with the `share` of each rank in turn. Rank 0 holds one at a time.
pub fn replace_by_shares(comm: &dyn Comm, path: &Path, share: &[u8]) -> Result<()> {
    let mut gathered = None;
    let mut fill = |file: &mut File| {
        let mut written = Ok(());
        gathered = Some(comm.gather_in_turn(share, &mut |_, bytes| {
            written = std::mem::replace(&mut written, Ok(())).and_then(|()| file.write_all(bytes));
        }));
        written
    };
    let written = if comm.rank() == 0 { replace_by(path, &mut fill) } else { Ok(()) };
    gathered.unwrap_or_else(|| comm.gather_in_turn(share, &mut |_, _| {}))?;
    comm.agree(written)
}

/// As [`replace_file`], with what `fill` writes.
pub(crate) fn replace_by(
    path: &Path,
    fill: &mut dyn FnMut(&mut File) -> io::Result<()>,
) -> Result<()> {
    let partial = partial_path(path);
    let mut write = || {
        let mut file = File::create(&partial)?;
        fill(&mut file)?;
        // A network's file system tells of a failed write only now.
        file.sync_data()?;
        fs::rename(&partial, path)
    };
    // The error to report is the write's, so a failure to tidy up is passed over.
    write().inspect_err(|_| _ = fs::remove_file(&partial)).map_err(Error::writing(path))
}

/// Makes the names in a folder last, where its file system can.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder.join("."))?.sync_all() {
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// Moves a file to the first free one of `NAME.old`, `NAME.2.old` and so on, and gives that.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let name = path.file_name().unwrap_or_default().display();
    let (mut place, mut nth) = (path.with_file_name(format!("{name}.old")), 1);
    while is_there(&place)? {
        nth += 1;
        place = path.with_file_name(format!("{name}.{nth}.old"));
    }
    fs::rename(path, &place).map(|()| place)
}
