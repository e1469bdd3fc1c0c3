use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::vtk;

pub(crate) const SUMMARY_FILE: &str = "summary.json";
pub(crate) const HISTORY_FILE: &str = "history.csv";
pub(crate) const PICTURE_PREFIX: &str = "slice_";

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
        comm.on_root(|| self.refuse_earlier_run()).map(drop)
    }

    /// Collective. Makes the folder, ready for a run.
    pub fn create(&self, comm: &dyn Comm) -> Result<RunFolder> {
        let number = comm.on_root(|| self.prepare())?.unwrap_or_default();
        Ok(RunFolder(self.path(comm.total(number)?)))
    }

    fn path(&self, number: u64) -> PathBuf {
        match self {
            Self::Numbered { parent, name } => parent.join(format!("{number:04}-{name}")),
            Self::Fresh(path) | Self::Replacing(path) => path.clone(),
        }
    }

    fn refuse_earlier_run(&self) -> Result<()> {
        let Self::Fresh(path) = self else { return Ok(()) };
        match run_entries(path).first() {
            None => Ok(()),
            Some(entry) => Err(Error::Input(format!(
                "{} is from an earlier run: choose another `--out`, or add `--force` to replace it",
                entry.display()
            ))),
        }
    }

    /// Returns the folder's number, if it has one.
    fn prepare(&self) -> Result<u64> {
        self.refuse_earlier_run()?;
        let (Self::Numbered { parent: path, .. } | Self::Fresh(path) | Self::Replacing(path)) =
            self;
        let unusable =
            |cause| Error::Input(format!("cannot write a run to {}: {cause}", path.display()));
        fs::create_dir_all(path).map_err(unusable)?;
        match self {
            Self::Numbered { .. } => self.claim_number(path).map_err(unusable),
            Self::Replacing(_) => remove_run(path).map(|()| 0).map_err(unusable),
            Self::Fresh(_) => Ok(0),
        }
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

/// What a run wrote into `folder`. Nothing else in it is ever touched.
fn run_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path, is_ours: fn(&str) -> bool| {
        let all = fs::read_dir(folder).into_iter().flatten().flatten();
        all.filter(move |entry| entry.file_name().to_str().is_some_and(is_ours))
            .map(|entry| entry.path())
    };
    let is_run_file = |name: &str| {
        [SUMMARY_FILE, HISTORY_FILE, vtk::SERIES_FILE].contains(&name)
            || name.starts_with(PICTURE_PREFIX) && name.ends_with(".png")
    };
    entries(folder, is_run_file)
        .chain(entries(&folder.join(vtk::SNAPSHOT_FOLDER), vtk::is_snapshot))
        .collect()
}

fn remove_run(folder: &Path) -> std::io::Result<()> {
    let remove = |path: &PathBuf| {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    };
    run_entries(folder).iter().try_for_each(remove)
}

/// A folder that exists, and holds no earlier run.
#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// Its path.
    pub fn path(&self) -> &Path {
        &self.0
    }
}
