use std::any::Any;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use haloflux_core::Result;
use haloflux_core::team::locked;

use crate::surface::Surface;
use crate::{Columns, VoxelFile};

/// The files that a case refers to. Solvers get their data here, and open nothing themselves.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    folder: PathBuf,
    typed: Vec<PathBuf>,
    surfaces: Arc<Mutex<HashMap<PathBuf, Weak<Surface>>>>,
    kept: Arc<Mutex<HashMap<PathBuf, Box<dyn Any + Send>>>>,
}

impl Inputs {
    /// Relative paths start at `folder`. By default they start at the working directory.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Lets `file` start at the working directory, as a path that is typed into a shell does.
    #[doc(hidden)]
    pub fn add_typed(&mut self, file: impl Into<PathBuf>) {
        self.typed.push(file.into());
    }

    /// Where the `file` of a case is.
    pub fn path(&self, file: &Path) -> PathBuf {
        let (beside, is_typed) = (self.folder.join(file), self.typed.iter().any(|own| own == file));
        if is_typed && (file.exists() || !beside.exists()) { file.to_owned() } else { beside }
    }

    /// Reads an STL file, unless its surface is still held from an earlier call.
    #[doc(hidden)]
    pub fn surface(&self, file: &Path) -> Result<Arc<Surface>> {
        let mut surfaces = locked(&self.surfaces);
        if let Some(surface) = surfaces.get(file).and_then(Weak::upgrade) {
            return Ok(surface);
        }
        let surface = Arc::new(Surface::read(&self.path(file))?);
        surfaces.insert(file.to_owned(), Arc::downgrade(&surface));
        Ok(surface)
    }

    /// Opens a voxel sample of this shape.
    #[doc(hidden)]
    pub fn voxels(&self, file: &Path, shape: [usize; 3]) -> Result<VoxelFile> {
        VoxelFile::open(&self.path(file), shape)
    }

    /// Reads a CSV file.
    #[doc(hidden)]
    pub fn columns(&self, file: &Path) -> Result<Columns> {
        Columns::read(&self.path(file))
    }

    /// Holds what was read from `file` for the next [`take`](Self::take).
    #[doc(hidden)]
    pub fn keep<T: Any + Send>(&self, file: &Path, contents: T) {
        let mut kept = locked(&self.kept);
        kept.insert(file.to_owned(), Box::new(contents));
    }

    /// What is kept of `file`, or else what `read` makes of its path.
    #[doc(hidden)]
    pub fn take<T: Any>(&self, file: &Path, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let kept = locked(&self.kept).remove(file);
        kept.and_then(|kept| kept.downcast().ok())
            .map_or_else(|| read(&self.path(file)), |own| Ok(*own))
    }
}
