//! Numbers that follow one another in a file, which may be compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use haloflux_core::grid::Region;

use super::element::{Element, Layout, Visit, fault};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    Plain,
    Gzip,
    Zlib,
}

#[derive(Clone, Debug)]
pub(super) struct Stream {
    pub path: PathBuf,
    /// The bytes that come before it in the file, and then those that come before its numbers once it is unpacked.
    pub start: u64,
    pub packing: Packing,
    pub skip: u64,
}

impl Stream {
    pub fn open(&self) -> io::Result<Box<dyn BufRead>> {
        let mut file = BufReader::new(File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.start))?;
        let mut source: Box<dyn BufRead> = match self.packing {
            Packing::Plain => Box::new(file),
            Packing::Gzip => Box::new(BufReader::new(MultiGzDecoder::new(file))),
            Packing::Zlib => Box::new(BufReader::new(ZlibDecoder::new(file))),
        };
        io::copy(&mut source.by_ref().take(self.skip), &mut io::sink())?;
        Ok(source)
    }

    /// Its bytes. Unpacking to the end also verifies a checksum, but stops after `most`.
    pub fn length(&self, most: u64) -> io::Result<u64> {
        if self.packing == Packing::Plain {
            return Ok(std::fs::metadata(&self.path)?
                .len()
                .saturating_sub(self.start.saturating_add(self.skip)));
        }
        match io::copy(&mut self.open()?.take(most), &mut io::sink())? {
            length if length < most => Ok(length),
            _ => fault("it unpacks to far more than its shape needs"),
        }
    }
}

#[derive(Debug)]
pub(super) struct Numbers {
    pub stream: Stream,
    pub element: Element,
}

impl Numbers {
    /// Fails unless the `stream` has the bytes for these `sizes`, but for the end of a line.
    pub fn new(stream: Stream, element: Element, sizes: &[usize]) -> io::Result<Self> {
        let needed =
            sizes.iter().fold(element.bytes as u64, |all, &own| all.saturating_mul(own as u64));
        match stream.length(needed.saturating_add(1 << 20))? {
            length if length >= needed && length - needed <= 2 => Ok(Self { stream, element }),
            length => fault(format!(
                "its data has {length} bytes, but the {} voxels of {element} that its header names need {needed}",
                Vec::from_iter(sizes.iter().map(usize::to_string)).join("x")
            )),
        }
    }
}

impl Layout for Numbers {
    fn read(&self, shape: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        let (Self { stream, element }, whole) = (self, Region::from_shape(shape));
        let offset = |row: Region| {
            ((whole.row_number(row.lo) * shape[0]) as u64 + row.lo[0] as u64) * element.bytes as u64
        };
        let mut position = offset(region);
        let mut source = match stream.packing {
            Packing::Plain => {
                Stream { start: stream.start + stream.skip + position, skip: 0, ..stream.clone() }
            }
            _ => Stream { skip: stream.skip + position, ..stream.clone() },
        }
        .open()?;
        let (mut bytes, mut values) = (vec![0; region.shape()[0] * element.bytes], Vec::new());
        for row in region.rows() {
            io::copy(&mut source.by_ref().take(offset(row) - position), &mut io::sink())?;
            source.read_exact(&mut bytes)?;
            position = offset(row) + bytes.len() as u64;
            element.decode(&bytes, &mut values);
            visit(row, &values);
        }
        Ok(())
    }
}

/// Numbers of which x is the slowest of so many axes, as in Fortran's order.
#[derive(Debug)]
pub(super) struct Transposed(pub Numbers, pub usize);

impl Layout for Transposed {
    fn read(&self, mut shape: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        let (last, mut stored, length) = (self.1 - 1, region, region.shape()[0]);
        shape.swap(0, last);
        stored.lo.swap(0, last);
        stored.hi.swap(0, last);
        let mut values = vec![0.0; region.len()];
        self.0.read(shape, stored, &mut |row, own| {
            for (mut cell, &value) in row.indices().zip(own) {
                cell.swap(0, last);
                values[region.row_number(cell) * length + (cell[0] - region.lo[0]) as usize] =
                    value;
            }
        })?;
        region.rows().zip(values.chunks(length)).for_each(|(row, own)| visit(row, own));
        Ok(())
    }
}
