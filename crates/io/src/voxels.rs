use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};

use crate::files::{GZIP_MAGIC, bad_input};

/// A raw voxel sample, plain or gzipped: one byte per voxel, no header, x fastest.
#[derive(Debug)]
pub struct VoxelFile {
    path: PathBuf,
    shape: [usize; 3],
    file: File,
    is_gzipped: bool,
}

/// A gzipped file that is too long is measured up to so many bytes a voxel, to tell the likely reason.
const MOST_MEASURED: u64 = 8;

impl VoxelFile {
    /// Opens the file, and checks a plain one's length. A gzipped one's is checked as it is read.
    pub fn open(path: &Path, shape: [usize; 3]) -> Result<Self> {
        let open = || -> io::Result<_> {
            if !std::fs::metadata(path)?.is_file() {
                let reason = "each rank seeks its own part, so it must be a regular file";
                return Err(io::Error::other(reason));
            }
            let (file, mut head) = (File::open(path)?, Vec::new());
            (&file).take(GZIP_MAGIC.len() as u64).read_to_end(&mut head)?;
            Ok((file.metadata()?.len(), head == GZIP_MAGIC, file))
        };
        let (bytes, is_gzipped, file) = open().map_err(|cause| unreadable(path, &cause))?;
        let sample = Self { path: path.to_owned(), shape, file, is_gzipped };
        if !is_gzipped {
            sample.require_length(bytes)?;
        }
        Ok(sample)
    }

    /// Calls `visit` with each row of `region` and its voxels, in file order. Only one row is held
    /// at a time.
    pub fn read_rows(&self, region: Region, visit: impl FnMut(Region, &[u8])) -> Result<()> {
        self.read_some_rows(region, 1, visit)
    }

    /// Reads one in every so many rows of a region, as [`read_rows`](Self::read_rows) reads all.
    pub fn read_some_rows(
        &self,
        region: Region,
        every: usize,
        mut visit: impl FnMut(Region, &[u8]),
    ) -> Result<()> {
        assert!(Region::from_shape(self.shape).covers(&region), "{region:?} is outside the sample");
        let [nx, ny, _] = self.shape.map(|n| n as u64);
        let start_of =
            |row: Region| (row.lo[2] as u64 * ny + row.lo[1] as u64) * nx + row.lo[0] as u64;
        let mut read = || -> io::Result<u64> {
            let mut stream = VoxelStream::new(&self.file, self.is_gzipped)?;
            let mut voxels = Vec::new();
            for row in (0..region.row_count()).step_by(every).map(|number| region.row(number)) {
                stream.skip_to(start_of(row))?;
                stream.read(row.len(), &mut voxels)?;
                if voxels.len() < row.len() {
                    break;
                }
                visit(row, &voxels);
            }
            let sample = Region::from_shape(self.shape).len() as u64;
            stream.total_length(MOST_MEASURED * sample + (64 << 20))
        };
        self.require_length(read().map_err(|cause| unreadable(&self.path, &cause))?)
    }

    fn require_length(&self, bytes: u64) -> Result<()> {
        let [nx, ny, nz] = self.shape;
        let voxels = nx as u128 * ny as u128 * nz as u128;
        if u128::from(bytes) == voxels {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{} {} {bytes} bytes, but {nx}x{ny}x{nz} voxels of one byte need {voxels}: {}",
            self.path.display(),
            if self.is_gzipped { "unpacks to" } else { "has" },
            guess_at(bytes, voxels),
        )))
    }
}

/// The likely reason for a wrong length.
fn guess_at(bytes: u64, voxels: u128) -> String {
    let edge = (bytes as f64).cbrt().round() as u64;
    if bytes > 0 && edge.checked_pow(3) == Some(bytes) {
        format!("that is the size of {edge}x{edge}x{edge}")
    } else if let Some(width) = [2, 4, 8].into_iter().find(|width| width * voxels == bytes.into()) {
        format!("it may have {} bits per voxel, so save it with 8", 8 * width)
    } else if u128::from(bytes) > voxels {
        "check the shape, and that the file has no header".to_owned()
    } else {
        "check the shape, and that the file is whole".to_owned()
    }
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let is_damaged = matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::InvalidInput);
    let hint = if is_damaged { "; it is cut short or damaged" } else { "" };
    bad_input(path, format!("{cause}{hint}"))
}

/// The sample's bytes, read forwards only.
enum VoxelStream<'a> {
    Plain { reader: BufReader<&'a File>, position: u64 },
    Gzipped { reader: Box<BufReader<MultiGzDecoder<BufReader<&'a File>>>>, position: u64 },
}

impl<'a> VoxelStream<'a> {
    fn new(mut file: &'a File, is_gzipped: bool) -> io::Result<Self> {
        file.rewind()?;
        let reader = BufReader::new(file);
        if !is_gzipped {
            return Ok(Self::Plain { reader, position: 0 });
        }
        let reader = Box::new(BufReader::new(MultiGzDecoder::new(reader)));
        Ok(Self::Gzipped { reader, position: 0 })
    }

    fn skip_to(&mut self, target: u64) -> io::Result<()> {
        match self {
            Self::Plain { reader, position } => {
                reader.seek_relative((target - *position) as i64)?;
                *position = target;
            }
            Self::Gzipped { reader, position } => {
                *position += io::copy(&mut reader.take(target - *position), &mut io::sink())?;
            }
        }
        Ok(())
    }

    /// Reads `len` bytes, or fewer at the end.
    fn read(&mut self, len: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
        let (reader, position): (&mut dyn Read, _) = match self {
            Self::Plain { reader, position } => (reader, position),
            Self::Gzipped { reader, position } => (reader, position),
        };
        bytes.clear();
        *position += reader.take(len as u64).read_to_end(bytes)? as u64;
        Ok(())
    }

    /// Unpacking to the end also verifies a gzipped file's checksum.
    /// Fails for a gzipped file that goes on for over `most` bytes.
    fn total_length(self, most: u64) -> io::Result<u64> {
        match self {
            Self::Plain { reader, .. } => Ok(reader.get_ref().metadata()?.len()),
            Self::Gzipped { reader, position } => {
                match io::copy(&mut reader.take(most), &mut io::sink())? {
                    rest if rest < most => Ok(position + rest),
                    _ => Err(io::Error::other("it unpacks to far more than its shape needs")),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    /// A small box from a file with these contents, taken for 4 x 3 x 5 voxels.
    fn read(contents: &[u8]) -> Result<Vec<u8>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        let (region, mut voxels) = (Region { lo: [1, 1, 2], hi: [3, 3, 4] }, Vec::new());
        VoxelFile::open(file.path(), [4, 3, 5])
            .and_then(|sample| sample.read_rows(region, |_, row| voxels.extend(row)))
            .map_err(|error| error.to_string())?;
        Ok(voxels)
    }

    #[test]
    fn plain_gzipped_and_many_member_files_give_the_same_voxels() {
        let sample: Vec<u8> = (0..60).collect();
        for contents in
            [sample.clone(), gzip(&sample), [gzip(&sample[..30]), gzip(&sample[30..])].concat()]
        {
            assert_eq!(read(&contents).unwrap(), [29, 30, 33, 34, 41, 42, 45, 46]);
        }
    }

    #[test]
    fn a_wrong_length_is_explained() {
        let refusal = |contents: &[u8]| read(contents).unwrap_err();
        assert!(refusal(&[0; 64]).contains("has 64 bytes, but 4x3x5 voxels of one byte need 60"));
        assert!(refusal(&[0; 64]).contains("the size of 4x4x4"));
        assert!(refusal(&[0; 120]).contains("16 bits per voxel"));
        assert!(refusal(&gzip(&[0; 61])).contains("unpacks to 61 bytes"));
        assert!(refusal(&gzip(&[0; 30])).contains("unpacks to 30 bytes"));
        let whole = gzip(&[0; 60]);
        assert!(refusal(&whole[..whole.len() - 3]).contains("cut short or damaged"));
    }
}
