use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::fs::{DirEntry, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use flate2::Crc;
use haloflux_core::comm::Comm;
use haloflux_core::team::locked;
use haloflux_core::{Error, Result};

use crate::surface::Surface;
use crate::{Columns, VoxelFile};

/// Ranks compare a file in up to so many evenly spread blocks of so many bytes.
const COMPARED: [u64; 2] = [256, 1 << 16];

/// The files that a case refers to. Solvers get their data here, and open nothing themselves.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    folder: PathBuf,
    typed: Vec<PathBuf>,
    surfaces: Arc<Mutex<HashMap<PathBuf, Weak<Surface>>>>,
    scans: Arc<Mutex<HashMap<PathBuf, Arc<VoxelFile>>>>,
    kept: Arc<Mutex<HashMap<PathBuf, Box<dyn Any + Send>>>>,
    /// The files that each rank reads for itself, since they were last compared.
    opened: Arc<Mutex<BTreeSet<PathBuf>>>,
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
        // A place that cannot be examined is chosen, so that reading it tells the cause.
        let is_missing = |path: &Path| matches!(path.try_exists(), Ok(false));
        if is_typed && (!is_missing(file) || is_missing(&beside)) {
            file.to_owned()
        } else {
            beside
        }
    }

    fn opening(&self, file: &Path) -> PathBuf {
        locked(&self.opened).insert(file.to_owned());
        self.path(file)
    }

    /// Collective. Fails unless every rank sees the same contents in the files that rank 0 has opened.
    pub fn require_same(&self, comm: &dyn Comm) -> Result<()> {
        if comm.ranks_in_process() == comm.size() {
            return Ok(());
        }
        let own = std::mem::take(&mut *locked(&self.opened));
        let names = Vec::from_iter(own.iter().map(|file| file.to_string_lossy())).join("\0");
        let names = comm.broadcast(names.as_bytes())?;
        for name in String::from_utf8_lossy(&names).split_terminator('\0') {
            let path = self.path(name.as_ref());
            let (ours, rank, shown) = (fingerprint(&path), comm.rank(), path.display());
            let roots = comm.broadcast(ours.as_ref().map_or(&[], |own| &own[..]))?;
            let fault = match ours {
                Ok(ours) if ours[..] == roots => None,
                Ok(_) => Some(format!("rank {rank} sees other contents in {shown} than rank 0")),
                Err(cause) => Some(format!("rank {rank} cannot read {shown}: {cause}")),
            };
            if let Some(fault) = comm.first_text(fault)? {
                let remedy = "put the case's files where all nodes share them";
                return Err(Error::Input(format!("{fault}\nremedy: {remedy}")));
            }
        }
        Ok(())
    }

    /// Reads an STL file, unless its surface is still held from an earlier call.
    pub fn surface(&self, file: &Path) -> Result<Arc<Surface>> {
        let mut surfaces = locked(&self.surfaces);
        if let Some(surface) = surfaces.get(file).and_then(Weak::upgrade) {
            return Ok(surface);
        }
        let surface = Arc::new(Surface::read(&self.opening(file))?);
        surfaces.insert(file.to_owned(), Arc::downgrade(&surface));
        Ok(surface)
    }

    /// Opens a scan, unless it is open already. Only one without a header needs its `shape`.
    pub fn voxels(&self, file: &Path, shape: Option<[usize; 3]>) -> Result<Arc<VoxelFile>> {
        let (path, mut scans) = (self.opening(file), locked(&self.scans));
        let fits = |scan: &&Arc<VoxelFile>| shape.is_none_or(|shape| shape == scan.shape());
        if let Some(scan) = scans.get(file).filter(fits) {
            return Ok(scan.clone());
        }
        let scan = Arc::new(VoxelFile::open(&path, shape)?);
        scans.insert(file.to_owned(), scan.clone());
        Ok(scan)
    }

    /// Reads a CSV file.
    pub fn columns(&self, file: &Path) -> Result<Columns> {
        Columns::read(&self.opening(file))
    }

    /// Holds what was read from `file` for the next [`take`](Self::take).
    pub fn keep<T: Any + Send>(&self, file: &Path, contents: T) {
        locked(&self.kept).insert(file.to_owned(), Box::new(contents));
    }

    /// What is kept of `file`, or else what `read` makes of its path.
    pub fn take<T: Any>(&self, file: &Path, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let kept = locked(&self.kept).remove(file);
        kept.and_then(|kept| kept.downcast().ok())
            .map_or_else(|| read(&self.path(file)), |own| Ok(*own))
    }
}

/// A file's length, and a checksum of all of it or of samples. A folder has the number and the length of its files.
fn fingerprint(path: &Path) -> io::Result<[u64; 2]> {
    if std::fs::metadata(path)?.is_dir() {
        let add = |[count, bytes]: [u64; 2], entry: io::Result<DirEntry>| {
            Ok([count + 1, bytes + entry?.metadata()?.len()])
        };
        return std::fs::read_dir(path)?.try_fold([0; 2], add);
    }
    let (mut file, [blocks, block], mut sum) = (File::open(path)?, COMPARED, Crc::new());
    let (len, mut bytes) = (file.metadata()?.len(), Vec::new());
    for start in (0..len).step_by(len.div_ceil(blocks).max(block) as usize) {
        bytes.clear();
        file.seek(SeekFrom::Start(start))?;
        (&file).take(block).read_to_end(&mut bytes)?;
        sum.update(&bytes);
    }
    Ok([len, sum.sum().into()])
}
