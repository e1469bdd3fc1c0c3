//! A body that an STL file bounds.

use std::sync::Arc;

use haloflux_core::grid::{Index, Region};
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use haloflux_io::space::{Bounds, cross, difference, length};
use haloflux_io::surface::{Surface, Triangle};
use haloflux_run::phrases::shorts;

use super::pose::Pose;
use super::raster::{Corner, Crossing, FARTHEST, corner, crossings};
use crate::units::Units;
use crate::{Solid, Stl};

#[derive(Clone, Debug)]
pub(super) struct StlBody {
    pub pose: Pose,
    pub surface: Arc<Surface>,
    pub bounds: Bounds,
    /// The centre of the cell 0.
    first_center: [f64; 3],
}

/// A mesh with its corners on the grains of the lattice.
pub(super) struct Snapped<'a> {
    surface: &'a Surface,
    corners: Vec<Corner>,
}

impl StlBody {
    pub fn new(stl: &Stl, solid: &Solid, units: &Units, inputs: &Inputs) -> Result<Self> {
        let surface = inputs.surface(&stl.file).map_err(|error| error.at("stl.file"))?;
        let pose = Pose::new(solid, units, surface.bounds.center(), 1.0)?;
        let bounds =
            Bounds::of(surface.vertices.iter().map(|&vertex| pose.turned(pose.laid(vertex))));
        Ok(Self { pose, surface, bounds, first_center: units.center_of([0; 3]) })
    }

    pub fn require_near(&self) -> Result<()> {
        match self.bounds.corners().as_flattened().iter().all(|along| along.abs() < FARTHEST) {
            true => Ok(()),
            false => Err(Error::setting(
                "stl.file",
                format!(
                    "the surface is {} cells large, or too far from the grid: check its `scale`",
                    shorts(&self.bounds.edges(), " x ")
                ),
            )),
        }
    }

    pub fn snapped(&self) -> Snapped<'_> {
        self.snapped_by(|point| difference(point, self.first_center))
    }

    /// On another lattice, whose cell centres `map` takes to whole numbers.
    pub fn snapped_by(&self, map: impl Fn([f64; 3]) -> [f64; 3]) -> Snapped<'_> {
        let place = |&vertex: &[f64; 3]| {
            corner(
                map(self.pose.turned(self.pose.laid(vertex)))
                    .map(|along| along.clamp(-FARTHEST, FARTHEST)),
            )
        };
        Snapped {
            surface: &self.surface,
            corners: self.surface.vertices.iter().map(place).collect(),
        }
    }
}

impl Snapped<'_> {
    fn placed(&self, triangle: &Triangle) -> [Corner; 3] {
        triangle.map(|vertex| self.corners[vertex as usize])
    }

    /// Calls `visit` with the number of a direction, a crossing of a line along it, and the triangle.
    pub fn crossings(
        &self,
        directions: &[Index],
        region: Region,
        mut visit: impl FnMut(usize, Crossing, &[Corner; 3]),
    ) {
        for triangle in self
            .surface
            .shells
            .iter()
            .flat_map(|shell| &shell.triangles)
            .map(|triangle| self.placed(triangle))
        {
            for (nth, &direction) in directions.iter().enumerate() {
                crossings(&triangle, direction, &region, |crossing| {
                    visit(nth, crossing, &triangle)
                });
            }
        }
    }

    /// Calls `visit` with each run of cells in `region` whose centres it encloses. A centre on the
    /// surface counts as lying a little farther along x, then y, then z.
    pub fn cover(&self, region: Region, visit: &mut dyn FnMut(Region)) {
        let lines = region.with_range(0, -(FARTHEST as i64)..FARTHEST as i64 + 1);
        // By row: where the count of shells round a cell changes, and by how much.
        let (mut changes, mut hits) = (Vec::new(), Vec::new());
        for shell in &self.surface.shells {
            for triangle in &shell.triangles {
                crossings(
                    &self.placed(triangle),
                    [1, 0, 0],
                    &lines,
                    |Crossing { cell, is_counted, .. }| {
                        hits.extend(is_counted.then(|| {
                            (region.row_number(cell), cell[0].clamp(region.lo[0], region.hi[0]))
                        }));
                    },
                );
            }
            hits.sort_unstable();
            // A shell is closed, so every line leaves it as often as it enters.
            let signs = if shell.is_hollow { [-1, 1] } else { [1, -1] };
            changes.extend(hits.drain(..).zip(signs.into_iter().cycle()));
        }
        changes.sort_unstable();
        let mut depth = 0_i64;
        for pair in changes.windows(2) {
            let [((row, start), change), ((_, end), _)] = [pair[0], pair[1]];
            depth += change;
            if depth > 0 && start < end && pair[1].0.0 == row {
                visit(region.row(row).with_range(0, start..end));
            }
        }
    }
}

/// Its length is 1.
pub(super) fn normal(triangle: &[Corner; 3]) -> [f64; 3] {
    let [a, b, c] = triangle.map(|corner| corner.map(|along| along as f64));
    let normal = cross(difference(b, a), difference(c, a));
    normal.map(|along| along / length(normal))
}
