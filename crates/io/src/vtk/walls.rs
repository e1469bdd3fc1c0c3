//! The facets of a wall as one `.vtu` file, with a piece for each rank. Values are cell data.

use std::io::{self, Write};
use std::path::Path;

use foldhash::{HashMap, HashMapExt};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, Rank};

use super::unstructured::{frame, index, write_geometry};
use super::{Snapshot, field_attributes, field_bytes_raw, write_array, write_shared};
use crate::mesh::{Shape, Share};
use crate::{WallSurface, Writers};

/// Collective. Replaces the file at `path`.
pub fn write_walls(
    comm: &dyn Comm,
    walls: &WallSurface,
    path: &Path,
    writers: Writers,
) -> Result<()> {
    let (mut points, mut numbers) = (Vec::new(), HashMap::new());
    let number = |&point: &[f64; 3]| {
        *numbers.entry(point.map(f64::to_bits)).or_insert_with(|| {
            points.push(point);
            points.len() as u32 - 1
        })
    };
    let corners = walls
        .facets
        .iter()
        .flat_map(|facet| &facet.corners[..walls.dimensions])
        .map(number)
        .collect();
    write_shared(
        comm,
        &WallPiece { walls, points, corners, is_first: comm.rank() == 0 },
        path,
        writers,
    )
}

struct WallPiece<'a> {
    walls: &'a WallSurface,
    points: Vec<[f64; 3]>,
    corners: Vec<u32>,
    /// A file without a piece would not open.
    is_first: bool,
}

impl Snapshot for WallPiece<'_> {
    fn ending(&self) -> &'static str {
        "vtu"
    }

    fn has_cells(&self) -> bool {
        self.is_first || !self.corners.is_empty()
    }

    fn index(&self, files: &[(Option<Rank>, String)]) -> String {
        let fields = Vec::from_iter(self.walls.fields().iter().map(|field| field.info));
        index("Cell", (&fields, &Vec::from_iter(0..fields.len())), files)
    }

    fn frame(&self, _: bool) -> [String; 2] {
        frame()
    }

    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()> {
        let Self { walls, points, corners, .. } = self;
        let (count, cells) = (points.len(), walls.facets.len());
        writeln!(file, "<Piece NumberOfPoints=\"{count}\" NumberOfCells=\"{cells}\">\n<CellData>")?;
        for field in walls.fields() {
            let len = field_bytes_raw(field.info, cells as u64);
            write_array(
                file,
                &field_attributes(field.info),
                len,
                &walls.facets,
                |facet, bytes| {
                    let values = &walls.value(field, facet)[..field.info.kind.components()];
                    values.iter().for_each(|value| bytes.extend(value.to_le_bytes()));
                },
            )?;
        }
        writeln!(file, "</CellData>")?;
        let own = if walls.dimensions == 2 { Shape::Line } else { Shape::Triangle };
        let share =
            Share::new(walls.dimensions, points, |shape| if shape == own { corners } else { &[] });
        write_geometry(file, &share, &Vec::from_iter(0..count), &Vec::from_iter(0..count as u32))
    }
}
