//! Snapshots of a refined grid, as one unstructured data set of the cells that no finer one covers. ParaView's own
//! format for levels shows only the coarsest until it is asked for more.

use std::io::{self, Write};

use haloflux_core::comm::Rank;
use haloflux_core::grid::Region;

use super::image::append_row;
use super::unstructured::{POINTS, frame, index};
use super::{Snapshot, field_attributes, field_bytes_raw, write_array};
use crate::GridFields;
use crate::fields::Layer;

/// VTK's types for the cells of a grid, in 1D, 2D and 3D. Their corners are in order with x fastest.
const CELL_TYPES: [u8; 3] = [3, 8, 11];

pub(super) struct PatchCells<'a> {
    source: &'a dyn GridFields,
    fields: &'a [usize],
    /// This rank's cells, each box with its grid.
    boxes: Vec<(&'a dyn GridFields, Region)>,
}

/// What the points and the corners of so many cells take in a snapshot.
pub fn geometry_bytes(cells: u64, dimensions: usize) -> u64 {
    (cells * (24 + 9 + (4 << dimensions))).div_ceil(3) * 4
}

impl<'a> PatchCells<'a> {
    pub fn new(source: &'a dyn GridFields, fields: &'a [usize]) -> Self {
        let boxes = Layer::all(source)
            .into_iter()
            .flat_map(|layer| layer.boxes().into_iter().map(move |cells| (layer.source, cells)));
        Self { source, fields, boxes: boxes.collect() }
    }

    /// The corners of some cells. A 2D grid is flat.
    fn nodes(&self, cells: Region) -> Region {
        let more = self.source.grid().domain().ratios(2);
        Region { hi: [0, 1, 2].map(|axis| cells.hi[axis] + more[axis] - 1), ..cells }
    }

    fn write_cells(&self, file: &mut dyn Write, cells: u64) -> io::Result<()> {
        let (corners, mut first) = (self.nodes(Region::single([0; 3])), 0);
        let named = |number: &str, name: &str| format!("type=\"{number}\" Name=\"{name}\"");
        let rows = self.boxes.iter().flat_map(|&(_, cells)| {
            let nodes = self.nodes(cells);
            first += nodes.len();
            cells.rows().map(move |row| (first - nodes.len(), nodes, row))
        });
        let width = corners.len() as u64;
        write_array(
            file,
            &named("UInt32", "connectivity"),
            4 * width * cells,
            rows,
            |(first, nodes, row), bytes| {
                let start = |corner| {
                    first
                        + nodes.row_number(row.shift(corner).lo) * nodes.shape()[0]
                        + corner[0] as usize
                };
                let starts = Vec::from_iter(corners.indices().map(start));
                (0..row.len()).for_each(|x| {
                    starts.iter().for_each(|start| bytes.extend(((start + x) as u32).to_le_bytes()))
                });
            },
        )?;
        write_array(file, &named("Int64", "offsets"), 8 * cells, 1..=cells, |nth, bytes| {
            bytes.extend((width * nth).to_le_bytes())
        })?;
        let kind = CELL_TYPES[self.source.grid().domain().dimensions() - 1];
        write_array(file, &named("UInt8", "types"), cells, 0..cells, |_, bytes| bytes.push(kind))
    }
}

impl Snapshot for PatchCells<'_> {
    fn ending(&self) -> &'static str {
        "vtu"
    }

    fn has_cells(&self) -> bool {
        !self.boxes.is_empty()
    }

    fn index(&self, files: &[(Option<Rank>, String)]) -> String {
        index("Cell", (self.source.fields(), self.fields), files)
    }

    fn frame(&self, _: bool) -> [String; 2] {
        frame()
    }

    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()> {
        let cells: u64 = self.boxes.iter().map(|own| own.1.len() as u64).sum();
        let nodes: u64 = self.boxes.iter().map(|own| self.nodes(own.1).len() as u64).sum();
        writeln!(file, "<Piece NumberOfPoints=\"{nodes}\" NumberOfCells=\"{cells}\">\n<CellData>")?;
        for &field in self.fields {
            let (info, mut values) = (self.source.fields()[field], Vec::new());
            let rows = self
                .boxes
                .iter()
                .flat_map(|&(source, cells)| cells.rows().map(move |row| (source, row)));
            write_array(
                file,
                &field_attributes(info),
                field_bytes_raw(info, cells),
                rows,
                |(source, row), bytes| append_row(source, (field, row), &mut values, bytes),
            )?;
        }
        writeln!(file, "</CellData>\n<Points>")?;
        let rows = self.boxes.iter().flat_map(|&(source, cells)| {
            self.nodes(cells).rows().map(move |row| (source.placement(), row))
        });
        write_array(file, POINTS, 24 * nodes, rows, |(placement, row), bytes| {
            for node in row.indices() {
                (0..3).for_each(|axis| {
                    bytes.extend(placement.coordinate(axis, node[axis] as f64).to_le_bytes())
                });
            }
        })?;
        writeln!(file, "</Points>\n<Cells>")?;
        self.write_cells(file, cells)?;
        writeln!(file, "</Cells>\n</Piece>")
    }
}
