//! Whole files and folders. Only the system's "not found" counts as nothing there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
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
    let too_long = |what: &str, most: u64| {
        io::Error::other(format!("{what} has at most {} MiB, and this has more", most >> 20))
    };
    let read = |source: &mut dyn Read, expected: u64, (what, most): (&str, u64)| {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(expected as usize)?;
        let len = source.take(most + 1).read_to_end(&mut bytes)? as u64;
        if len > most { Err(too_long(what, most)) } else { Ok(bytes) }
    };
    let mut file = File::open(path)?;
    let (about, whole) = (file.metadata()?, ("a file of this kind", most));
    #[cfg(unix)]
    {
        use std::os::unix::fs::FileTypeExt;
        if about.file_type().is_char_device() || about.file_type().is_block_device() {
            return Err(io::Error::other("it is a device, and no file"));
        }
    }
    let bytes = match about.is_file() {
        true if about.len() > most => return Err(too_long(whole.0, most)),
        true => read(&mut file, about.len(), whole)?,
        false => read(&mut file, 0, ("an input through a pipe", most.min(MOST_PIPED_BYTES)))?,
    };
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    let unpacked = most.min(MOST_EXPANSION[0] * bytes.len() as u64 + MOST_EXPANSION[1]);
    read(&mut MultiGzDecoder::new(&bytes[..]), 0, ("what so small a gzipped file holds", unpacked))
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
    let partial = partial_path(path);
    let write = || {
        let mut file = File::create(&partial)?;
        file.write_all(contents.as_ref())?;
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
