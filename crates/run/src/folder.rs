use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::vtk;

pub(crate) const SUMMARY_FILE: &str = "summary.json";
pub(crate) const HISTORY_FILE: &str = "history.csv";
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
}

impl Destination {
    /// Collective. Fails if an earlier run is in the way. It writes nothing, so it can come before
    /// a long set-up.
    pub fn check(&self, comm: &dyn Comm) -> Result<()> {
        comm.on_root(|| self.refuse_to_overwrite(&[])).map(drop)
    }

    /// Collective. Makes the folder for a run that will write `files` there, and returns its path.
    pub fn create(&self, comm: &dyn Comm, files: &[&str]) -> Result<PathBuf> {
        let number = comm.on_root(|| self.prepare(files))?.unwrap_or_default();
        Ok(self.path(comm.total(number)?))
    }

    fn path(&self, number: u64) -> PathBuf {
        match self {
            Self::Numbered { parent, name } => parent.join(format!("{number:04}-{name}")),
            Self::Fresh(path) | Self::Replacing(path) => path.clone(),
        }
    }

    fn refuse_to_overwrite(&self, files: &[&str]) -> Result<()> {
        let Self::Fresh(folder) = self else { return Ok(()) };
        let obstacle = match entries_to_replace(folder, files).first() {
            None => return Ok(()),
            Some(_) if folder.join(CONTENTS_FILE).exists() => {
                format!("{} holds an earlier run", folder.display())
            }
            Some(entry) => format!("the run would overwrite {}", entry.display()),
        };
        Err(Error::Input(format!(
            "{obstacle}: choose another `--out`, or add `--force` to replace it"
        )))
    }

    /// Returns the folder's number, if it has one.
    fn prepare(&self, files: &[&str]) -> Result<u64> {
        self.refuse_to_overwrite(files)?;
        let (Self::Numbered { parent: path, .. } | Self::Fresh(path) | Self::Replacing(path)) =
            self;
        let prepare = || -> std::io::Result<u64> {
            fs::create_dir_all(path)?;
            let number = match self {
                Self::Numbered { .. } => self.claim_number(path)?,
                Self::Fresh(_) => 0,
                Self::Replacing(_) => {
                    entries_to_replace(path, files).iter().try_for_each(|entry| remove(entry))?;
                    0
                }
            };
            fs::write(self.path(number).join(CONTENTS_FILE), files.join("\n") + "\n")?;
            Ok(number)
        };
        prepare().map_err(|cause| {
            Error::Input(format!("cannot write a run to {}: {cause}", path.display()))
        })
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

/// What an earlier run wrote into `folder`, and what lies in the place of `files`. Nothing else in
/// it is ever touched.
fn entries_to_replace(folder: &Path, files: &[&str]) -> Vec<PathBuf> {
    let listed = fs::read_to_string(folder.join(CONTENTS_FILE)).unwrap_or_default();
    let names: Vec<&str> = listed.lines().chain(files.iter().copied()).collect();
    let entries = |folder: &Path, is_wanted: &dyn Fn(&str) -> bool| -> Vec<PathBuf> {
        let all = fs::read_dir(folder).into_iter().flatten().flatten();
        let wanted = all.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted));
        wanted.map(|entry| entry.path()).collect()
    };
    let mut found = entries(folder, &|name| names.contains(&name));
    if names.contains(&vtk::SERIES_FILE) {
        found.extend(entries(&folder.join(vtk::SNAPSHOT_FOLDER), &vtk::is_snapshot));
    }
    found
}

fn remove(entry: &Path) -> std::io::Result<()> {
    let is_snapshot =
        entry.file_name().and_then(|name| name.to_str()).is_some_and(vtk::is_snapshot);
    if is_snapshot && entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) }
}
