use std::path::{Path, PathBuf};

use haloflux_core::Result;

use crate::VoxelFile;

/// The files that a case refers to. Solvers get their data here, and open nothing themselves.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    folder: PathBuf,
}

impl Inputs {
    /// Relative paths start at `folder`. By default they start at the working directory.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Opens a voxel sample of this shape.
    pub fn voxels(&self, file: &Path, shape: [usize; 3]) -> Result<VoxelFile> {
        VoxelFile::open(&self.folder.join(file), shape)
    }
}
