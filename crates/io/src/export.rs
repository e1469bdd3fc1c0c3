//! Fields as files that all ranks share: raw arrays with an XDMF index, or NumPy's `.npy`.

use std::array::from_fn;
use std::fs;
use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Domain, Region};
use haloflux_core::{Error, Result};

use crate::shared_file::{FileArray, SharedFile};
use crate::vtk::snapshot_folder;
use crate::{FieldInfo, FieldKind, GridFields, Placement, Writers, replace_file};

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
    /// These fields on every cell.
    pub fn new(name: impl Into<String>, format: Format, fields: Vec<usize>) -> Self {
        Self { name: name.into(), format, fields, stride: 1, slice: None }
    }

    /// The name of the file that lists its outputs, if it has one.
    pub fn index_file(&self) -> Option<String> {
        (self.format == Format::Xdmf).then(|| format!("{}.xdmf", self.name))
    }

    /// The size of the file of one field.
    pub fn bytes(&self, domain: &Domain, field: FieldInfo) -> u64 {
        (self.header(domain, field).len() + self.samples(domain.region()).len() * item_bytes(field))
            as u64
    }

    /// Collective. Writes its files for this step, below the run's `folder`.
    pub fn write(
        &self,
        comm: &dyn Comm,
        source: &dyn GridFields,
        writers: Writers,
        folder: &Path,
        step: u64,
    ) -> Result<()> {
        let (domain, snapshot) = (source.grid().domain(), folder.join(snapshot_folder(step)));
        comm.on_root(|| fs::create_dir_all(&snapshot).map_err(Error::writing(&snapshot)))?;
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
                file.write_header(&header)?;
                file.write_array(&array, |row, bytes| {
                    self.sample_row(source, field, row, &mut values, bytes)
                })
            };
            SharedFile::replace(
                comm,
                (&path, &path.with_extension("partial")),
                (array.end(), writers),
                fill,
                || Ok(()),
            )?;
        }
        Ok(())
    }

    /// Lists those of `outputs`, each a step and a time, whose files are there.
    pub fn write_index(
        &self,
        source: &dyn GridFields,
        folder: &Path,
        outputs: &[(u64, f64)],
    ) -> Result<()> {
        let Some(index) = self.index_file() else { return Ok(()) };
        let (domain, infos) =
            (source.grid().domain(), self.fields.iter().map(|&field| source.fields()[field]));
        let is_whole = |step, info| {
            fs::metadata(folder.join(self.file(step, info)))
                .is_ok_and(|file| file.len() == self.bytes(domain, info))
        };
        let [nx, ny, nz] = self.samples(domain.region()).shape();
        let mesh = self.mesh([nx, ny, nz], source.placement());
        let grid = |&(step, time): &(u64, f64)| {
            let attribute = |info: FieldInfo| {
                let (kind, components) =
                    if info.kind == FieldKind::Vector { ("Vector", " 3") } else { ("Scalar", "") };
                let (number, precision) =
                    if info.kind == FieldKind::Mask { ("UChar", 1) } else { ("Float", 8) };
                format!(
                    "<Attribute Name=\"{}\" AttributeType=\"{kind}\" Center=\"Cell\"><DataItem Format=\"Binary\" Endian=\"Little\" \
                     NumberType=\"{number}\" Precision=\"{precision}\" Dimensions=\"{nz} {ny} {nx}{components}\">{}</DataItem></Attribute>\n",
                    info.name,
                    xml_text(&self.file(step, info)),
                )
            };
            let attributes: String = infos.clone().map(attribute).collect();
            format!(
                "<Grid Name=\"step {step}\" GridType=\"Uniform\">\n<Time Value=\"{time:?}\"/>\n{mesh}{attributes}</Grid>\n"
            )
        };
        let grids: String = outputs
            .iter()
            .filter(|(step, _)| infos.clone().all(|info| is_whole(*step, info)))
            .map(grid)
            .collect();
        replace_file(
            &folder.join(index),
            format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n\
             <Grid Name=\"{}\" GridType=\"Collection\" CollectionType=\"Temporal\">\n{grids}</Grid>\n</Domain>\n</Xdmf>\n",
                xml_text(&self.name),
            ),
        )
    }

    /// From the run's folder.
    fn file(&self, step: u64, field: FieldInfo) -> String {
        let ending = if self.format == Format::Npy { "npy" } else { "raw" };
        format!("{}/{}.{}.{ending}", snapshot_folder(step), self.name, field.name)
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
        Region::from_ranges(from_fn(|axis| match self.slice {
            Some((normal, layer)) if normal.index() == axis => {
                0..i64::from(cells.range(axis).contains(&(layer as i64)))
            }
            _ => {
                (cells.lo[axis] as usize).div_ceil(self.stride) as i64
                    ..(cells.hi[axis] as usize).div_ceil(self.stride) as i64
            }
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
        match info.kind {
            FieldKind::Mask => {
                bytes.iter_mut().zip(kept).for_each(|(byte, &value)| *byte = value as u8)
            }
            _ => bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(kept)
                .for_each(|(bytes, value)| *bytes = value.to_le_bytes()),
        }
    }

    /// Each sample is the centre of a cell as wide as the stride. XDMF lists z first.
    fn mesh(&self, shape: [usize; 3], placement: Placement) -> String {
        let list = |entry: &dyn Fn(usize) -> String| [2, 1, 0].map(entry).join(" ");
        if !placement.is_uniform() {
            let nodes = list(&|axis| (shape[axis] + 1).to_string());
            let edges = [0, 1, 2].map(|axis| self.edges(axis, shape[axis], placement)).concat();
            return format!(
                "<Topology TopologyType=\"3DRectMesh\" Dimensions=\"{nodes}\"/>\n<Geometry GeometryType=\"VXVYVZ\">{edges}</Geometry>\n"
            );
        }
        let width = |axis: usize| {
            placement.spacing[axis]
                * if shape[axis] > 1 { self.spacing(axis).1 as f64 } else { 1.0 }
        };
        let origin = |axis: usize| {
            placement.origin[axis]
                + self.spacing(axis).0 as f64 * placement.spacing[axis]
                + 0.5 * (placement.spacing[axis] - width(axis))
        };
        let item = |value: &dyn Fn(usize) -> f64| {
            format!(
                "<DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" Dimensions=\"3\">{}</DataItem>",
                list(&|axis| format!("{:?}", value(axis)))
            )
        };
        format!(
            "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"{}\"/>\n<Geometry GeometryType=\"ORIGIN_DXDYDZ\">{}{}</Geometry>\n",
            list(&|axis| (shape[axis] + 1).to_string()),
            item(&origin),
            item(&width),
        )
    }

    /// Those of the cells of so many samples along a stretched grid's axis.
    fn edges(&self, axis: usize, samples: usize, placement: Placement) -> String {
        let (first, stride) = self.spacing(axis);
        let stride = if samples > 1 { stride as f64 } else { 1.0 };
        let edge = |nth: usize| {
            let cells = first as f64 + 0.5 + (nth as f64 - 0.5) * stride;
            format!("{:?}", placement.coordinate(axis, cells))
        };
        format!(
            "<DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" Dimensions=\"{}\">{}</DataItem>",
            samples + 1,
            Vec::from_iter((0..=samples).map(edge)).join(" ")
        )
    }

    /// Version 1.0 of the `.npy` format, or nothing.
    fn header(&self, domain: &Domain, field: FieldInfo) -> Vec<u8> {
        if self.format != Format::Npy {
            return Vec::new();
        }
        let is_kept = |&axis: &usize| self.slice.is_none_or(|(normal, _)| normal.index() != axis);
        let edges = (0..domain.dimensions())
            .rev()
            .filter(is_kept)
            .map(|axis| self.samples(domain.region()).shape()[axis]);
        let shape: String = edges
            .chain((field.kind == FieldKind::Vector).then_some(3))
            .map(|edge| format!("{edge}, "))
            .collect();
        let number = if field.kind == FieldKind::Mask { "|u1" } else { "<f8" };
        let entries =
            format!("{{'descr': '{number}', 'fortran_order': False, 'shape': ({shape}), }}");
        // With the ten bytes before it and its line break, it ends on a multiple of 64.
        let len = (entries.len() + 11).next_multiple_of(64) - 10;
        [
            b"\x93NUMPY\x01\x00",
            &(len as u16).to_le_bytes()[..],
            format!("{entries:0$}\n", len - 1).as_bytes(),
        ]
        .concat()
    }
}

fn item_bytes(field: FieldInfo) -> usize {
    if field.kind == FieldKind::Mask { 1 } else { field.kind.components() * size_of::<f64>() }
}

fn xml_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
