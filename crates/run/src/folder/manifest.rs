//! Which files of a folder haloflux has written. It touches no others.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use haloflux_core::Result;
use haloflux_io::{if_found, names_in, replace_file, vtk, whole_name};

use super::names::is_checkpoint_file;
use super::provenance::PROVENANCE_FILE;

/// Lists the files of the run in its folder, one name to a line.
pub(super) const OF_RUN: &str = ".haloflux";
/// Lists those of the commands that make no run.
pub(super) const OF_REPORTS: &str = ".haloflux.reports";
/// Stands for the indices and pieces of snapshots, among the names of a run's files.
pub(crate) const SNAPSHOTS: &str = "fields/";
/// Comes before the name of a file that the folder of each snapshot has.
pub(crate) const IN_SNAPSHOTS: &str = "fields/*/";

#[derive(Clone, Debug, Default)]
pub(super) struct Manifest(pub BTreeSet<String>);

/// What a folder holds.
#[derive(Default)]
pub(super) struct FolderContents {
    /// The files of its run.
    pub own: Vec<PathBuf>,
    /// The folders of that run's snapshots.
    folders: Vec<PathBuf>,
    /// Other files, in the place of those that are to be written.
    pub in_the_way: Vec<PathBuf>,
}

impl Manifest {
    pub fn read(path: &Path) -> io::Result<Self> {
        let text = if_found(fs::read_to_string(path))?.unwrap_or_default();
        Ok(Self(text.lines().map(str::to_owned).collect()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        replace_file(path, String::from_iter(self.0.iter().map(|name| format!("{name}\n"))))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Sorts the files of the run's `folder`, for a run that is to write those `wanted`.
    pub fn survey(&self, folder: &Path, wanted: &Self) -> io::Result<FolderContents> {
        let mut found = FolderContents::default();
        for name in names_in(folder)? {
            // Any run can be told to write a checkpoint, and one left behind would be resumed.
            let is_own = self.has(whole_name(&name)) || is_checkpoint_file(&name);
            found.add(folder.join(&name), is_own, wanted.has(&name));
        }
        if !self.has(SNAPSHOTS) && !wanted.has(SNAPSHOTS) {
            return Ok(found);
        }
        // Release 0.1.0 wrote no provenance, and did not list the files of its exports.
        let lacks_exports = self.has(SNAPSHOTS) && !self.has(PROVENANCE_FILE);
        let snapshots = folder.join(vtk::SNAPSHOT_FOLDER);
        for name in names_in(&snapshots)? {
            let path = snapshots.join(&name);
            if vtk::is_index(whole_name(&name)) {
                found.add(path, self.has(SNAPSHOTS), true);
            } else if vtk::is_snapshot_folder(&name) {
                for name in names_in(&path)? {
                    let entry = match vtk::is_piece(whole_name(&name)) {
                        true => SNAPSHOTS.to_owned(),
                        false => format!("{IN_SNAPSHOTS}{}", whole_name(&name)),
                    };
                    let is_own = self.has(&entry) || lacks_exports && wanted.has(&entry);
                    found.add(path.join(name), is_own, wanted.has(&entry));
                }
                found.folders.extend(self.has(SNAPSHOTS).then_some(path));
            }
        }
        Ok(found)
    }

    /// Drops the plain files that were never written, so that a user's own may take their names.
    pub fn drop_missing(&mut self, folder: &Path) -> io::Result<()> {
        let names = BTreeSet::from_iter(names_in(folder)?);
        self.0.retain(|name| names.contains(name) || name.starts_with(SNAPSHOTS));
        Ok(())
    }
}

impl FolderContents {
    fn add(&mut self, path: PathBuf, is_own: bool, is_wanted: bool) {
        if is_own {
            self.own.push(path);
        } else if is_wanted {
            self.in_the_way.push(path);
        }
    }

    /// Removes the run. A snapshot's folder stays if a user has put something into it.
    pub fn remove_own(&self) -> io::Result<()> {
        self.own.iter().try_for_each(fs::remove_file)?;
        self.folders.iter().try_for_each(|folder| match fs::remove_dir(folder) {
            Err(cause) if cause.kind() == ErrorKind::DirectoryNotEmpty => Ok(()),
            other => other,
        })
    }
}
