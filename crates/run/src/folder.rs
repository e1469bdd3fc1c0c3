//! The folder of a run, and what may be replaced in it.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::{replace_file, vtk};

use crate::checkpoints::{self, PARTIAL_FILE};
use crate::output::SNAPSHOTS;

pub(crate) const SUMMARY_FILE: &str = "summary.json";
/// The ranks of a job that was killed can take this long to go.
const TIME_TO_LET_GO: Duration = Duration::from_secs(5);
/// Lists the files that the run in its folder writes, one name to a line.
const CONTENTS_FILE: &str = ".haloflux";

/// Where a run is to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// A new folder in `parent`, such as `0007-cavity`.
    Numbered {
        /// The folder of all runs.
        parent: PathBuf,
        /// What follows the number.
        name: String,
    },
    /// This folder, which must hold no earlier run.
    Fresh(PathBuf),
    /// This folder. An earlier run's files are removed, and all others are kept.
    Replacing(PathBuf),
    /// This folder, from the newest sound checkpoint in it. If it has none, the run starts anew, and
    /// replaces only an earlier one that was cut off before its first checkpoint.
    Resuming(PathBuf),
}

impl Destination {
    /// Collective. Fails if an earlier run is in the way. It writes nothing, so it can come before
    /// a long set-up.
    pub fn check(&self, comm: &dyn Comm) -> Result<()> {
        comm.on_root(|| {
            if self.resumed_folder().is_some() { Ok(()) } else { self.refuse_to_overwrite(&[]) }
        })
        .map(drop)
    }

    /// Collective. Makes the folder for a run that will write `files` there, and returns its path.
    #[doc(hidden)]
    pub fn create(&self, comm: &dyn Comm, files: &[String]) -> Result<PathBuf> {
        self.open(comm, files, false)
    }

    /// Collective. Makes the folder for files that are no run, and that replace any of their names.
    #[doc(hidden)]
    pub fn create_plain(&self, comm: &dyn Comm) -> Result<PathBuf> {
        let number = comm.on_root(|| self.make().map_err(|cause| self.unwritable(&cause)))?;
        Ok(self.path(comm.total(number.unwrap_or(0))?))
    }

    /// Collective. Makes the folder for `files` that are no run. Only [`Replacing`](Self::Replacing)
    /// lets them take the place of others of their names, and nothing is removed.
    #[doc(hidden)]
    pub fn create_beside(&self, comm: &dyn Comm, files: &[String]) -> Result<PathBuf> {
        comm.on_root(|| {
            match (
                self,
                files.iter().map(|file| self.given().join(file)).find(|file| file.exists()),
            ) {
                (Self::Fresh(_) | Self::Resuming(_), Some(file)) => Err(Error::Input(format!(
                    "{} exists already: choose another `--out`, or add `--force` to replace it",
                    file.display()
                ))),
                _ => Ok(()),
            }
        })?;
        self.create_plain(comm)
    }

    /// Collective. As [`create`](Self::create), but a run that has resumed keeps all that is there.
    pub(crate) fn open(
        &self,
        comm: &dyn Comm,
        files: &[String],
        has_resumed: bool,
    ) -> Result<PathBuf> {
        let number = comm.on_root(|| self.prepare(files, has_resumed))?;
        Ok(self.path(comm.total(number.unwrap_or(0))?))
    }

    /// Collective. Keeps other runs out of a given folder for as long as the result lives, if the
    /// folder is there and its file system has locks.
    pub(crate) fn claim(&self, comm: &dyn Comm) -> Result<Option<File>> {
        let claim = || {
            let folder = match self {
                Self::Numbered { .. } => None,
                _ => fs::create_dir_all(self.given()).and_then(|()| File::open(self.given())).ok(),
            };
            let start = Instant::now();
            while let Some(Err(TryLockError::WouldBlock)) = folder.as_ref().map(File::try_lock) {
                if start.elapsed() > TIME_TO_LET_GO {
                    return Err(Error::Input(format!(
                        "another run is writing to {}",
                        self.given().display()
                    )));
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            Ok(folder)
        };
        comm.on_root(claim).map(Option::flatten)
    }

    pub(crate) fn resumed_folder(&self) -> Option<&Path> {
        matches!(self, Self::Resuming(_)).then(|| self.given())
    }

    fn given(&self) -> &Path {
        let (Self::Numbered { parent: path, .. }
        | Self::Fresh(path)
        | Self::Replacing(path)
        | Self::Resuming(path)) = self;
        path
    }

    fn path(&self, number: u64) -> PathBuf {
        match self {
            Self::Numbered { parent, name } => parent.join(format!("{number:04}-{name}")),
            _ => self.given().to_owned(),
        }
    }

    fn refuse_to_overwrite(&self, files: &[String]) -> Result<()> {
        let (Self::Fresh(folder) | Self::Resuming(folder)) = self else { return Ok(()) };
        let listed = listed_files(folder);
        let was_cut_off =
            listed.iter().any(|file| file == PARTIAL_FILE) && !folder.join(SUMMARY_FILE).exists();
        let (place, resuming) = (folder.display(), self.resumed_folder().is_some());
        let problem = match entries_to_replace(folder, files).first() {
            None => return Ok(()),
            Some(_) if resuming && was_cut_off => return Ok(()),
            Some(_) if resuming => format!(
                "{place} has no checkpoint to resume from, and holds a run that has ended or that was not to write any: choose another `--out`, or start again with `--force` in place of `--resume`"
            ),
            Some(_) if !listed.is_empty() => format!(
                "{place} holds an earlier run: choose another `--out`, add `--resume` to go on with it, or add `--force` to replace it"
            ),
            Some(entry) => format!(
                "the run would overwrite {}: choose another `--out`, or add `--force` to replace it",
                entry.display()
            ),
        };
        Err(Error::Input(problem))
    }

    /// Returns the folder's number, if it has one.
    fn prepare(&self, files: &[String], has_resumed: bool) -> Result<u64> {
        if !has_resumed {
            self.refuse_to_overwrite(files)?;
        }
        let prepare = || -> std::io::Result<u64> {
            let (number, mut files) = (self.make()?, files.to_vec());
            let folder = self.path(number);
            let outdated = match has_resumed {
                true => {
                    files.extend(listed_files(&folder));
                    [SUMMARY_FILE, PARTIAL_FILE]
                        .map(|file| folder.join(file))
                        .into_iter()
                        .filter(|file| file.exists())
                        .collect()
                }
                false => entries_to_replace(&folder, &files),
            };
            outdated.iter().try_for_each(|entry| remove(entry))?;
            files.sort_unstable();
            files.dedup();
            match replace_file(&folder.join(CONTENTS_FILE), files.join("\n") + "\n") {
                Err(Error::Write { source, .. }) => Err(source),
                _ => Ok(number),
            }
        };
        prepare().map_err(|cause| self.unwritable(&cause))
    }

    fn unwritable(&self, cause: &std::io::Error) -> Error {
        Error::Input(format!("cannot write a run to {}: {cause}", self.given().display()))
    }

    fn make(&self) -> std::io::Result<u64> {
        fs::create_dir_all(self.given())?;
        if matches!(self, Self::Numbered { .. }) { self.claim_number(self.given()) } else { Ok(0) }
    }

    fn claim_number(&self, parent: &Path) -> std::io::Result<u64> {
        let number_of = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok()
        };
        let mut number =
            u64::from(fs::read_dir(parent)?.flatten().filter_map(number_of).max().unwrap_or(0));
        loop {
            number += 1;
            // Another job may take the same number at this very moment.
            match fs::create_dir(self.path(number)) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|()| number),
            }
        }
    }
}

fn listed_files(folder: &Path) -> Vec<String> {
    fs::read_to_string(folder.join(CONTENTS_FILE))
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// What an earlier run wrote into `folder`, and what lies in the place of `files`. Nothing else in
/// it is ever touched.
fn entries_to_replace(folder: &Path, files: &[String]) -> Vec<PathBuf> {
    let names = [&listed_files(folder), files].concat();
    let is_named = |name: &str| names.iter().any(|named| named == name);
    let entries = |folder: &Path, is_wanted: &dyn Fn(&str) -> bool| -> Vec<PathBuf> {
        let all = fs::read_dir(folder).into_iter().flatten().flatten();
        let wanted = all.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted));
        wanted.map(|entry| entry.path()).collect()
    };
    // Any run can be told to write a checkpoint, and one left behind would be resumed.
    let mut found = entries(folder, &|name| {
        is_named(name) || name == PARTIAL_FILE || checkpoints::step_of(name).is_some()
    });
    if is_named(SNAPSHOTS) {
        found.extend(entries(&folder.join(vtk::SNAPSHOT_FOLDER), &vtk::is_snapshot));
    }
    found
}

fn remove(entry: &Path) -> std::io::Result<()> {
    let is_snapshot =
        entry.file_name().and_then(|name| name.to_str()).is_some_and(vtk::is_snapshot);
    if is_snapshot && entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) }
}
