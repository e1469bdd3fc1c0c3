//! The folder of a run, and what may be replaced in it.

mod lock;
mod manifest;
mod names;
mod provenance;

pub(crate) use manifest::{IN_SNAPSHOTS, SNAPSHOTS};
pub(crate) use names::{HISTORY_FILE, JOURNAL_FILE, PARTIAL_FILE, checkpoint_file, step_of};
pub(crate) use provenance::{PROGRAM, PROVENANCE_FILE, record_job};

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::{if_found, is_there, make_folder, names_in};

use lock::Lock;
use manifest::{FolderContents, Manifest, OF_REPORTS, OF_RUN};

pub(crate) const SUMMARY_FILE: &str = "summary.json";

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

/// A folder that this job alone writes to, and that all of its ranks see.
pub(crate) struct Folder<'a> {
    destination: &'a Destination,
    pub path: PathBuf,
    /// Rank 0 has it.
    lock: Option<Lock>,
}

impl Destination {
    /// Collective. Fails if an earlier run is in the way. It writes nothing, so it can come before
    /// a long set-up.
    pub fn check(&self, comm: &dyn Comm) -> Result<()> {
        let Self::Fresh(folder) = self else { return Ok(()) };
        let check = || {
            let listed = Manifest::read(&folder.join(OF_RUN)).map_err(self.unwritable())?;
            let found = listed.survey(folder, &Manifest::default()).map_err(self.unwritable())?;
            self.refuse_to_replace(&listed, &found)
        };
        comm.on_root(check).map(drop)
    }

    /// Collective. Makes the folder for a run that will write `files` there, and returns its path.
    #[doc(hidden)]
    pub fn create(&self, comm: &dyn Comm, files: &[String]) -> Result<PathBuf> {
        let folder = self.claim(comm)?;
        folder.prepare(comm, files, false).map(|()| folder.path)
    }

    /// Collective. Makes the folder for `files` that are no run. Only [`Replacing`](Self::Replacing)
    /// lets them take the place of earlier ones, and nothing is removed.
    #[doc(hidden)]
    pub fn create_beside(&self, comm: &dyn Comm, files: &[String]) -> Result<PathBuf> {
        let folder = self.make(comm)?;
        comm.on_root(|| {
            let path = folder.join(OF_REPORTS);
            let mut listed = Manifest::read(&path).map_err(self.unwritable())?;
            for (name, file) in files.iter().map(|name| (name, folder.join(name))) {
                match (is_there(&file).map_err(self.unwritable())?, listed.has(name), self) {
                    (false, ..) | (_, true, Self::Replacing(_)) => {}
                    (_, false, _) => return Err(foreign(&file)),
                    _ => return Err(Error::Input(format!(
                        "{} exists already: choose another `--out`, or add `--force` to replace it",
                        file.display()
                    ))),
                }
            }
            listed.0.extend(files.iter().cloned());
            listed.write(&path)
        })?;
        Ok(folder)
    }

    /// This destination, for files that may replace earlier ones of their kind.
    pub(crate) fn replacing(&self) -> Self {
        match self {
            Self::Numbered { .. } => self.clone(),
            _ => Self::Replacing(self.given().to_owned()),
        }
    }

    /// Collective. Makes the folder, and keeps other runs out of it for as long as the result lives.
    pub(crate) fn claim(&self, comm: &dyn Comm) -> Result<Folder<'_>> {
        let path = self.make(comm)?;
        let (shown, rank) = (path.display(), comm.rank());
        let lock = comm.on_root(|| {
            let lock = Lock::acquire(&path).map_err(self.unwritable())?;
            lock.ok_or_else(|| Error::Input(format!("another run is writing to {shown}")))
        })?;
        if comm.ranks_in_process() < comm.size() {
            let claim = comm.broadcast(lock.as_ref().map_or("", |lock| &lock.claim).as_bytes())?;
            let fault = match Lock::comes_into_sight(&path, &String::from_utf8_lossy(&claim)) {
                Ok(true) => None,
                Ok(false) => Some(format!("rank {rank} cannot see {shown} as rank 0 does")),
                Err(cause) => Some(format!("rank {rank} cannot see {shown}: {cause}")),
            };
            if let Some(fault) = comm.first_text(fault)? {
                let remedy = "give an `--out` that all nodes share";
                return Err(Error::Input(format!("{fault}\nremedy: {remedy}")));
            }
        }
        Ok(Folder { destination: self, path, lock })
    }

    /// Collective. Whether a run that is written here goes on from a checkpoint.
    pub fn resumes(&self, comm: &dyn Comm) -> Result<bool> {
        let Some(folder) = self.resumed_folder() else { return Ok(false) };
        let names = comm.on_root(|| names_in(folder).map_err(self.unwritable()))?;
        let found = names.iter().flatten().any(|name| step_of(name).is_some());
        Ok(comm.total(u64::from(found))? > 0)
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

    /// Fails if the folder holds a run that is not to be started anew.
    fn refuse_to_replace(&self, listed: &Manifest, found: &FolderContents) -> Result<()> {
        let place = self.given().display();
        let has_ended = found.own.iter().any(|file| file.ends_with(SUMMARY_FILE));
        Err(Error::Input(match self {
            _ if found.own.is_empty() => return Ok(()),
            Self::Numbered { .. } | Self::Replacing(_) => return Ok(()),
            Self::Resuming(_) if listed.has(PARTIAL_FILE) && !has_ended => return Ok(()),
            Self::Resuming(_) => format!(
                "{place} has no checkpoint to resume from, and holds a run that has ended or that was not to write any: choose another `--out`, or start again with `--force` in place of `--resume`"
            ),
            Self::Fresh(_) => format!(
                "{place} holds an earlier run: choose another `--out`, add `--resume` to go on with it, or add `--force` to replace it"
            ),
        }))
    }

    fn unwritable(&self) -> impl Fn(io::Error) -> Error + Copy {
        move |cause| {
            Error::Input(format!("cannot write a run to {}: {cause}", self.given().display()))
        }
    }

    /// Collective.
    fn make(&self, comm: &dyn Comm) -> Result<PathBuf> {
        let make = || {
            make_folder(self.given())?;
            if matches!(self, Self::Numbered { .. }) { self.claim_number() } else { Ok(0) }
        };
        let number = comm.on_root(|| make().map_err(self.unwritable()))?;
        Ok(self.path(comm.total(number.unwrap_or(0))?))
    }

    fn claim_number(&self) -> io::Result<u64> {
        let number_of = |name: &String| name.split('-').next()?.parse::<u32>().ok();
        let last = names_in(self.given())?.iter().filter_map(number_of).max();
        let mut number = u64::from(last.unwrap_or(0));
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

fn foreign(file: &Path) -> Error {
    Error::Input(format!(
        "this would overwrite {}, which haloflux has no record of writing: move it, or choose another `--out`",
        file.display()
    ))
}

impl Folder<'_> {
    /// Collective. Makes room for a run that will write `files`. One that has resumed keeps all that
    /// is there.
    pub fn prepare(&self, comm: &dyn Comm, files: &[String], has_resumed: bool) -> Result<()> {
        let (path, failed) = (self.path.join(OF_RUN), self.destination.unwritable());
        let prepare = || {
            let mut wanted = Manifest(files.iter().cloned().collect());
            let mut listed = Manifest::read(&path).map_err(failed)?;
            // A copy of a run's folder often lacks the hidden files.
            let lacks_manifest = has_resumed && listed.0.is_empty();
            if lacks_manifest && is_there(&self.path.join(HISTORY_FILE)).map_err(failed)? {
                listed = wanted.clone();
            }
            let found = listed.survey(&self.path, &wanted).map_err(failed)?;
            if !has_resumed {
                self.destination.refuse_to_replace(&listed, &found)?;
            }
            if let Some(file) = found.in_the_way.first() {
                return Err(foreign(file));
            }
            if has_resumed {
                wanted.0.append(&mut listed.0);
                for file in &found.own {
                    if file.ends_with(SUMMARY_FILE) || file.ends_with(PARTIAL_FILE) {
                        if_found(fs::remove_file(file)).map_err(failed)?;
                    }
                }
            } else {
                found.remove_own().map_err(failed)?;
            }
            wanted.write(&path).map_err(|error| match error {
                Error::Write { source, .. } => failed(source),
                other => other,
            })
        };
        comm.on_root(prepare).map(drop)
    }

    /// Fails, on rank 0, if another run has taken the folder.
    pub fn require_held(&self) -> Result<()> {
        match self.lock.as_ref().is_some_and(Lock::is_lost) {
            true => Err(Error::System(format!(
                "another run has taken {}, because this one showed no sign of life",
                self.path.display()
            ))),
            false => Ok(()),
        }
    }

    /// Collective. For a run that has written its summary.
    pub fn finish(&self, comm: &dyn Comm) -> Result<()> {
        let path = self.path.join(OF_RUN);
        let finish = || {
            let mut listed = Manifest::read(&path).map_err(Error::writing(&path))?;
            listed.drop_missing(&self.path).map_err(Error::writing(&path))?;
            listed.write(&path)
        };
        comm.on_root(finish).map(drop)
    }
}
