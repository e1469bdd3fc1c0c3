use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use haloflux_core::Result;

use crate::VoxelFile;
use crate::surface::Surface;

/// The files that a case refers to. Solvers get their data here, and open nothing themselves.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    folder: PathBuf,
    surfaces: Arc<Mutex<HashMap<PathBuf, Weak<Surface>>>>,
}

impl Inputs {
    /// Relative paths start at `folder`. By default they start at the working directory.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Reads an STL file, unless its surface is still held from an earlier call.
    pub fn surface(&self, file: &Path) -> Result<Arc<Surface>> {
        let mut surfaces = self.surfaces.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(surface) = surfaces.get(file).and_then(Weak::upgrade) {
            return Ok(surface);
        }
        let surface = Arc::new(Surface::read(&self.folder.join(file))?);
        surfaces.insert(file.to_owned(), Arc::downgrade(&surface));
        Ok(surface)
    }

    /// Opens a voxel sample of this shape.
    pub fn voxels(&self, file: &Path, shape: [usize; 3]) -> Result<VoxelFile> {
        VoxelFile::open(&self.folder.join(file), shape)
    }
}
