//! Fields as files that all ranks share: raw arrays with an XDMF index, or NumPy's `.npy`.

mod xdmf;

use std::array::from_fn;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::Crc;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Domain, Region};
use haloflux_core::{Error, Result};

use crate::files::partial_path;
use crate::shared_file::{FileArray, SharedFile, not_read_back};
use crate::vtk::snapshot_folder;
use crate::{FieldInfo, FieldKind, GridFields, Writers};

/// The kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Little-endian arrays without a header, which `NAME.xdmf` lists as a time series.
    Xdmf,
    /// NumPy's, indexed `[z, y, x, component]`, without the axes that the data lacks.
    Npy,
}

/// Some fields on some of the cells. Each field of each output is one file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// What its files are called.
    pub name: String,
    /// Their kind.
    pub format: Format,
    /// The fields, by their numbers.
    pub fields: Vec<usize>,
    /// Every so many cells along each axis are kept, starting with the first.
    pub stride: usize,
    /// The axis that a slice cuts, and its layer.
    pub slice: Option<(Axis, usize)>,
}

impl Export {
    /// An export of these fields on every cell.
    pub fn new(name: impl Into<String>, format: Format, fields: Vec<usize>) -> Self {
        Self { name: name.into(), format, fields, stride: 1, slice: None }
    }

    /// The name of the file that lists its outputs, if it has one.
    pub fn index_file(&self) -> Option<String> {
        (self.format == Format::Xdmf).then(|| format!("{}.xdmf", self.name))
    }

    /// The size of the file of one field.
    pub fn bytes(&self, domain: &Domain, field: FieldInfo) -> u64 {
        let values = self.samples(domain.region()).len() * item_bytes(field);
        (self.header(domain, field).len() + values) as u64
    }

    /// Collective. Writes its files for this step, below the run's `folder`. Each gets its name once it
    /// has been synced and read back.
    pub fn write(
        &self,
        comm: &dyn Comm,
        source: &dyn GridFields,
        writers: Writers,
        folder: &Path,
        step: u64,
    ) -> Result<()> {
        let (domain, snapshot) = (source.grid().domain(), folder.join(snapshot_folder(step)));
        comm.on_root(|| crate::make_folder(&snapshot).map_err(Error::writing(&snapshot)))?;
        for &field in &self.fields {
            let (info, mut values) = (source.fields()[field], Vec::new());
            let (header, path) = (self.header(domain, info), folder.join(self.file(step, info)));
            let array = FileArray {
                start: header.len() as u64,
                item_bytes: item_bytes(info),
                domain: Domain::bounded(&self.samples(domain.region()).shape())?,
                owned: self.samples(source.grid().chunk().cells),
            };
            let fill = |file: &mut SharedFile| {
                let mut written = Crc::new();
                file.write_header(&header)?;
                file.write_array(&array, |row, bytes| {
                    self.sample_row(source, field, row, &mut values, bytes);
                    written.update(bytes);
                })?;
                Ok(written.sum())
            };
            let partial = partial_path(&path);
            let approve = |written: u32| {
                let header = if comm.rank() == 0 { &header[..] } else { &[] };
                let checked = require_contents(&partial, header, &array, written);
                comm.agree(checked.map_err(|fault| not_read_back(&path, fault)))
            };
            SharedFile::replace(comm, (&path, &partial), (array.end(), writers), fill, approve)?;
        }
        Ok(())
    }

    /// The name of a field's file, in the folder of each snapshot.
    pub fn file_name(&self, field: FieldInfo) -> String {
        let ending = if self.format == Format::Npy { "npy" } else { "raw" };
        format!("{}.{}.{ending}", self.name, field.name)
    }

    /// From the run's folder.
    fn file(&self, step: u64, field: FieldInfo) -> String {
        format!("{}/{}", snapshot_folder(step), self.file_name(field))
    }

    /// The first cell along an axis, and the step to the next.
    fn spacing(&self, axis: usize) -> (i64, i64) {
        match self.slice {
            Some((normal, layer)) if normal.index() == axis => (layer as i64, 1),
            _ => (0, self.stride as i64),
        }
    }

    /// The numbers of the samples that lie among `cells`.
    fn samples(&self, cells: Region) -> Region {
        let before = |cell: i64| (cell as usize).div_ceil(self.stride) as i64;
        Region::from_ranges(from_fn(|axis| match self.slice {
            Some((normal, layer)) if normal.index() == axis => {
                0..i64::from(cells.range(axis).contains(&(layer as i64)))
            }
            _ => before(cells.lo[axis])..before(cells.hi[axis]),
        }))
    }

    fn sample_row(
        &self,
        source: &dyn GridFields,
        field: usize,
        samples: Region,
        values: &mut Vec<f64>,
        bytes: &mut [u8],
    ) {
        let cell = |axis: usize, sample: i64| self.spacing(axis).0 + self.spacing(axis).1 * sample;
        let row = Region::from_ranges(from_fn(|axis| {
            cell(axis, samples.lo[axis])..cell(axis, samples.hi[axis] - 1) + 1
        }));
        let info = source.fields()[field];
        values.resize(row.len() * info.kind.components(), 0.0);
        source.read_row(field, row, values);
        let kept =
            values.chunks(info.kind.components()).step_by(self.spacing(0).1 as usize).flatten();
        if info.kind == FieldKind::Mask {
            bytes.iter_mut().zip(kept).for_each(|(byte, &value)| *byte = value as u8);
        } else {
            let slots = bytes.as_chunks_mut().0.iter_mut();
            slots.zip(kept).for_each(|(slot, value)| *slot = value.to_le_bytes());
        }
    }

    /// Version 1.0 of the `.npy` format, or nothing.
    fn header(&self, domain: &Domain, field: FieldInfo) -> Vec<u8> {
        if self.format != Format::Npy {
            return Vec::new();
        }
        let is_kept = |&axis: &usize| self.slice.is_none_or(|(normal, _)| normal.index() != axis);
        let samples = self.samples(domain.region()).shape();
        let edges = (0..domain.dimensions()).rev().filter(is_kept).map(|axis| samples[axis]);
        let components = (field.kind == FieldKind::Vector).then_some(3);
        let shape: String = edges.chain(components).map(|edge| format!("{edge}, ")).collect();
        let number = if field.kind == FieldKind::Mask { "|u1" } else { "<f8" };
        let entries =
            format!("{{'descr': '{number}', 'fortran_order': False, 'shape': ({shape}), }}");
        // With the ten bytes before it and its line break, it ends on a multiple of 64.
        let len = (entries.len() + 11).next_multiple_of(64) - 10;
        let padded = format!("{entries:0$}\n", len - 1);
        [b"\x93NUMPY\x01\x00", &(len as u16).to_le_bytes()[..], padded.as_bytes()].concat()
    }
}

/// Fails unless the file starts with `header`, and this rank's part of `array` has this checksum.
fn require_contents(
    path: &Path,
    header: &[u8],
    array: &FileArray,
    checksum: u32,
) -> io::Result<()> {
    let (mut start, mut found) = (vec![0; header.len()], Crc::new());
    if !header.is_empty() {
        File::open(path)?.read_exact(&mut start)?;
    }
    array.read(path, |_, bytes| found.update(bytes))?;
    match start == header && found.sum() == checksum {
        true => Ok(()),
        false => Err(io::Error::other("it has other values")),
    }
}

fn item_bytes(field: FieldInfo) -> usize {
    if field.kind == FieldKind::Mask { 1 } else { field.kind.components() * size_of::<f64>() }
}
