//! Snapshots of a grid: a `.pvti` index and a `.vti` piece for each rank, or `.pvtr` and `.vtr` if it
//! is stretched. Values are cell data, so the pieces meet without gaps or overlap.

use std::io::{self, Write};

use haloflux_core::comm::Rank;
use haloflux_core::grid::Region;

use super::{Snapshot, array_list, field_attributes, field_bytes_raw, opening, write_array};
use crate::{FieldKind, GridFields};

const COORDINATE: &str = "type=\"Float64\"";

pub(super) struct ImagePiece<'a> {
    pub source: &'a dyn GridFields,
    pub fields: &'a [usize],
}

/// Adds the `bytes` of a field along a row, by way of a buffer for its `values`.
pub(super) fn append_row(
    source: &dyn GridFields,
    (field, row): (usize, Region),
    values: &mut Vec<f64>,
    bytes: &mut Vec<u8>,
) {
    let kind = source.fields()[field].kind;
    values.resize(row.len() * kind.components(), 0.0);
    source.read_row(field, row, values);
    match kind {
        FieldKind::Mask => bytes.extend(values.iter().map(|&value| value as u8)),
        _ => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
    }
}

impl Snapshot for ImagePiece<'_> {
    fn ending(&self) -> &'static str {
        if self.is_uniform() { "vti" } else { "vtr" }
    }

    fn has_cells(&self) -> bool {
        !self.source.grid().chunk().cells.is_empty()
    }

    fn index(&self, files: &[(Option<Rank>, String)]) -> String {
        let grid = self.source.grid();
        let piece = |(rank, file): &(Option<Rank>, String)| {
            let cells = rank.map(|rank| grid.decomposition().chunk(rank).cells);
            let extent = self.extent(cells.unwrap_or(grid.domain().region()));
            format!("<Piece Extent=\"{extent}\" Source=\"{file}\"/>\n")
        };
        let kind = format!("P{}", self.kind());
        let arrays = format!("<PDataArray {COORDINATE}/>\n").repeat(3);
        let coordinates = match self.is_uniform() {
            true => String::new(),
            false => format!("<PCoordinates>\n{arrays}</PCoordinates>\n"),
        };
        format!(
            "{}<{kind} {} GhostLevel=\"0\">\n<PCellData>\n{}</PCellData>\n{coordinates}{}</{kind}>\n</VTKFile>\n",
            opening(&kind),
            self.image_attributes(grid.domain().region()),
            array_list(self.source.fields(), self.fields),
            files.iter().map(piece).collect::<String>(),
        )
    }

    fn frame(&self, is_shared: bool) -> [String; 2] {
        let (grid, kind) = (self.source.grid(), self.kind());
        let cells = if is_shared { grid.domain().region() } else { grid.chunk().cells };
        let head = format!("{}<{kind} {}>\n", opening(kind), self.image_attributes(cells));
        [head, format!("</{kind}>\n</VTKFile>\n")]
    }

    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()> {
        let cells = self.source.grid().chunk().cells;
        writeln!(file, "<Piece Extent=\"{}\">\n<CellData>", self.extent(cells))?;
        for &field in self.fields {
            let info = self.source.fields()[field];
            let (len, mut values) = (field_bytes_raw(info, cells.len() as u64), Vec::new());
            write_array(file, &field_attributes(info), len, cells.rows(), |row, bytes| {
                append_row(self.source, (field, row), &mut values, bytes)
            })?;
        }
        writeln!(file, "</CellData>")?;
        if !self.is_uniform() {
            self.write_coordinates(file, cells)?;
        }
        writeln!(file, "</Piece>")
    }
}

impl ImagePiece<'_> {
    fn is_uniform(&self) -> bool {
        self.source.placement().is_uniform()
    }

    fn kind(&self) -> &'static str {
        if self.is_uniform() { "ImageData" } else { "RectilinearGrid" }
    }

    fn write_coordinates(&self, file: &mut dyn Write, cells: Region) -> io::Result<()> {
        writeln!(file, "<Coordinates>")?;
        for axis in 0..3 {
            let [first, last] = self.nodes(cells, axis);
            let len = 8 * (last + 1 - first) as u64;
            write_array(file, COORDINATE, len, first..=last, |node, bytes| {
                bytes.extend(self.source.placement().coordinate(axis, node as f64).to_le_bytes())
            })?;
        }
        writeln!(file, "</Coordinates>")
    }

    fn image_attributes(&self, cells: Region) -> String {
        if !self.is_uniform() {
            return format!("WholeExtent=\"{}\"", self.extent(cells));
        }
        let placement = self.source.placement();
        let triple = |[x, y, z]: [f64; 3]| format!("{x:?} {y:?} {z:?}");
        let (origin, spacing) = (triple(placement.origin), triple(placement.spacing));
        format!("WholeExtent=\"{}\" Origin=\"{origin}\" Spacing=\"{spacing}\"", self.extent(cells))
    }

    fn extent(&self, cells: Region) -> String {
        let ends = [0, 1, 2].map(|axis| self.nodes(cells, axis));
        ends.map(|[first, last]| format!("{first} {last}")).join(" ")
    }

    /// The first and the last along an axis. A 2D grid is flat.
    fn nodes(&self, cells: Region, axis: usize) -> [i64; 2] {
        let is_there = axis < self.source.grid().domain().dimensions();
        if is_there { [cells.lo[axis], cells.hi[axis]] } else { [0, 0] }
    }
}
