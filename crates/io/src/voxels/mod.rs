//! Scans as they are saved: stacks and folders of pictures, NumPy's arrays, MetaImage, NRRD, raw numbers and text.

mod archive;
mod element;
mod headers;
mod pictures;
mod pixels;
mod raw;
mod stream;
mod text;
mod tiff_stack;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};
use tempfile::TempDir;

use crate::files::{GZIP_MAGIC, bad_input, ending};
pub use element::Spacing;
use element::{Contents, Visit, fault};
use stream::{Packing, Stream};

/// The first bytes of a file, by which its format is known.
const HEAD_BYTES: u64 = 1 << 16;
/// A scan has at most so many voxels.
const MOST_VOXELS: u128 = 1 << 40;

/// A scan in any format. Its voxels are read as they are needed, row by row with x fastest.
#[derive(Debug)]
pub struct VoxelFile {
    path: PathBuf,
    contents: Contents,
    /// Holds what was unpacked from an archive.
    _unpacked: Option<TempDir>,
}

impl VoxelFile {
    /// Opens a file, or a folder of slices. Raw numbers and text need their `shape`, and any other file must have it if it is given.
    pub fn open(path: &Path, shape: Option<[usize; 3]>) -> Result<Self> {
        let mut unpacked = None;
        let contents =
            recognise(path, shape, &mut unpacked).map_err(|cause| unreadable(path, &cause))?;
        let [nx, ny, nz] = contents.shape;
        let voxels =
            contents.shape.iter().fold(1_u128, |all, &own| all.saturating_mul(own as u128));
        if !(1..=MOST_VOXELS).contains(&voxels) {
            return Err(bad_input(
                path,
                format!("it has {nx}x{ny}x{nz} voxels, and a scan has from 1 to 2^40"),
            ));
        }
        match shape.filter(|&given| given != contents.shape) {
            Some([x, y, z]) => Err(Error::Input(format!(
                "{} has {nx}x{ny}x{nz} voxels along x, y and z, and not {x}x{y}x{z}{}",
                path.display(),
                if [z, y, x] == contents.shape { ", which is reversed" } else { "" }
            ))),
            None => Ok(Self { path: path.to_owned(), contents, _unpacked: unpacked }),
        }
    }

    /// Its voxels along x, y and z.
    pub fn shape(&self) -> [usize; 3] {
        self.contents.shape
    }

    /// The edges of a voxel, if the file tells them.
    pub fn spacing(&self) -> Option<&Spacing> {
        self.contents.spacing.as_ref()
    }

    /// What kind of file it is, in words.
    pub fn format(&self) -> &str {
        &self.contents.format
    }

    /// Calls `visit` with each row of `region` and its values, in order. It holds one slice at most, unless z is fastest in the file.
    pub fn read_rows(&self, region: Region, mut visit: impl FnMut(Region, &[f32])) -> Result<()> {
        assert!(
            Region::from_shape(self.shape()).covers(&region),
            "{region:?} is outside the sample"
        );
        let visit: Visit = &mut visit;
        let outcome = if region.is_empty() {
            Ok(())
        } else {
            self.contents.layout.read(self.shape(), region, visit)
        };
        outcome.map_err(|cause| unreadable(&self.path, &cause))
    }

    /// Fails, with the key `shape`, if the file has no header, and its values clearly have the reverse of the shape that it was given.
    pub fn require_true_shape(&self) -> Result<()> {
        let Contents { shape, has_header, layout, .. } = &self.contents;
        let other = if *has_header { Ok(None) } else { raw::reversed(&**layout, *shape) };
        let Some(other) = other.map_err(|cause| unreadable(&self.path, &cause))? else {
            return Ok(());
        };
        let [given, other] = [*shape, other]
            .map(|[x, y, z]| if z == 1 { format!("{x}x{y}") } else { format!("{x}x{y}x{z}") });
        Err(Error::setting(
            "shape",
            format!(
                "the shape {given} looks reversed: neighbouring voxels are alike only if it is {other}. A shape starts with x, which is the last axis in NumPy\n\
             remedy: give that shape, or set `trust_shape` if yours is right"
            ),
        ))
    }
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let is_damaged = matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidInput);
    let hint = if is_damaged { "; it is cut short or damaged" } else { "" };
    bad_input(path, format!("{cause}{hint}"))
}

fn head_of(source: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(HEAD_BYTES).read_to_end(&mut head).map(|_| head)
}

/// An archive is unpacked into a folder, but only once.
fn recognise(
    path: &Path,
    shape: Option<[usize; 3]>,
    unpacked: &mut Option<TempDir>,
) -> io::Result<Contents> {
    let about = std::fs::metadata(path)?;
    if about.is_dir() {
        return pictures::folder(path);
    } else if !about.is_file() {
        return fault("each rank seeks its own part, so it must be a regular file");
    }
    let is_gzipped = head_of(File::open(path)?)?.starts_with(&GZIP_MAGIC);
    let stream = Stream {
        path: path.to_owned(),
        start: 0,
        packing: if is_gzipped { Packing::Gzip } else { Packing::Plain },
        skip: 0,
    };
    let head = head_of(stream.open()?)?;
    let is_zip = head.starts_with(b"PK\x03\x04");
    let is_picture = tiff_stack::is_tiff(&head) || head.starts_with(b"\x89PNG");
    let is_meta = headers::is_meta_image(&head) || ["mhd", "mha"].contains(&&*ending(path));
    let has_header = is_meta || headers::is_nrrd(&head);
    if is_zip || is_gzipped && (is_picture || has_header) {
        if unpacked.is_some() {
            return fault("it is an archive within an archive: unpack it");
        }
        let folder = unpacked.insert(TempDir::new()?).path();
        let inner = if is_gzipped {
            archive::gunzip(&stream, folder)?
        } else {
            archive::unzip(path, folder)?
        };
        recognise(&inner, shape, unpacked)
    } else if tiff_stack::is_tiff(&head) {
        tiff_stack::open(path)
    } else if is_picture {
        pictures::slices(vec![path.to_owned()])
    } else if head.starts_with(b"\x93NUMPY") {
        headers::npy(stream, &head)
    } else if has_header {
        if is_meta { headers::meta_image(path, &head) } else { headers::nrrd(path, &head) }
    } else if let Some(kind) = raw::foreign_kind(path, &head) {
        fault(format!(
            "it is {kind}: save it as TIFF, PNG, NumPy, MetaImage, NRRD, raw numbers or text"
        ))
    } else if text::is_text(path, &head) {
        text::open(stream, shape, &head)
    } else {
        raw::open(stream, shape)
    }
}
