//! A body that an STL file bounds.

use std::collections::BTreeMap;
use std::sync::Arc;

use haloflux_core::grid::{Index, Region};
use haloflux_core::sorting::sort_by;
use haloflux_core::space::{Bounds, cross, difference, dot};
use haloflux_core::team::Team;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::shorts;
use haloflux_io::Inputs;
use haloflux_io::surface::{Shell, Surface, Triangle};

use super::pose::Pose;
use super::raster::{Corner, Crossing, FARTHEST, corner, crossings};
use crate::config::{Solid, Stl};
use crate::model::Units;

#[derive(Clone, Debug)]
pub(crate) struct StlBody {
    pub pose: Pose,
    pub surface: Arc<Surface>,
    pub bounds: Bounds,
}

const TRIANGLES_PER_TASK: usize = 1024;

/// A surface with its corners on the grains of the lattice.
pub(crate) struct Snapped<'a> {
    surface: &'a Surface,
    corners: Vec<Corner>,
}

impl StlBody {
    pub fn new(stl: &Stl, solid: &Solid, units: &Units, inputs: &Inputs) -> Result<Self> {
        let surface = inputs.surface(&stl.file).map_err(|error| error.at("stl.file"))?;
        let pose = Pose::new(solid, units, surface.bounds.center())?;
        let bounds = Bounds::of(surface.vertices.iter().map(|&vertex| pose.placed(vertex)));
        Ok(Self { pose, surface, bounds })
    }

    /// What its volume and its area are divided by: in 2D its length along z, in cells, and else 1.
    pub fn depth(&self) -> f64 {
        if self.pose.units.dimensions == 2 { self.bounds.edges()[2] } else { 1.0 }
    }

    pub fn require_near(&self) -> Result<()> {
        if self.bounds.corners().as_flattened().iter().all(|along| along.abs() < FARTHEST) {
            return Ok(());
        }
        let size = shorts(&self.bounds.edges(), " x ");
        let problem = format!(
            "the surface is {size} cells large, or too far from the grid: check its `scale`"
        );
        Err(Error::setting("stl.file", problem))
    }

    /// Where along an axis the surface most faces it: in each of so many layers of cells, the level
    /// of the triangle that has the greatest shadow.
    pub fn flats(&self, axis: usize, count: usize) -> Vec<f64> {
        // By layer: the shadow of all triangles, and the shadow and level of the greatest.
        let mut layers = BTreeMap::<i64, [f64; 3]>::new();
        for triangle in self.surface.shells.iter().flat_map(|shell| &shell.triangles) {
            let [a, b, c] = self.placed(triangle);
            let shadow = cross(difference(b, a), difference(c, a))[axis].abs();
            let level = (a[axis] + b[axis] + c[axis]) / 3.0;
            let layer = layers.entry(level.floor() as i64).or_default();
            layer[0] += shadow;
            if shadow > layer[1] {
                (layer[1], layer[2]) = (shadow, level);
            }
        }
        let mut layers = Vec::from_iter(layers.into_values().filter(|layer| layer[0] > 0.0));
        sort_by(&mut layers, |one, other| other[0].total_cmp(&one[0]));
        layers.iter().take(count).map(|layer| layer[2]).collect()
    }

    /// Where one of its triangles lies on the lattice.
    pub fn placed(&self, triangle: &Triangle) -> [[f64; 3]; 3] {
        triangle.map(|vertex| self.pose.placed(self.surface.vertices[vertex as usize]))
    }

    /// The body's triangles on the lattice, facing out of the material.
    pub fn facets(&self) -> Vec<[[f64; 3]; 3]> {
        let of_shell = |shell: &Shell| {
            let mut facets =
                Vec::from_iter(shell.triangles.iter().map(|triangle| self.placed(triangle)));
            let arms =
                facets.iter().map(|facet| facet.map(|corner| difference(corner, self.pose.pivot)));
            let volume: f64 = arms.map(|[a, b, c]| dot(a, cross(b, c))).sum();
            facets
                .iter_mut()
                .filter(|_| (volume < 0.0) != shell.is_hollow)
                .for_each(|facet| facet.swap(1, 2));
            facets
        };
        self.surface.shells.iter().flat_map(of_shell).collect()
    }

    pub fn snapped(&self) -> Snapped<'_> {
        let first_center = self.pose.units.center_of([0; 3]);
        self.snapped_by(|point| difference(point, first_center))
    }

    /// On another lattice, whose cell centres `map` takes to whole numbers.
    pub fn snapped_by(&self, map: impl Fn([f64; 3]) -> [f64; 3]) -> Snapped<'_> {
        let points = self.surface.vertices.iter().map(|&vertex| map(self.pose.placed(vertex)));
        let snap = |point: [f64; 3]| corner(point.map(|along| along.clamp(-FARTHEST, FARTHEST)));
        Snapped { surface: &self.surface, corners: points.map(snap).collect() }
    }
}

impl Snapped<'_> {
    /// Calls `visit` with the numbers of a shell and of a direction, and a crossing of a line along it.
    pub fn crossings(
        &self,
        directions: &[Index],
        region: Region,
        mut visit: impl FnMut(usize, usize, Crossing),
    ) {
        for (shell, own) in self.surface.shells.iter().enumerate() {
            self.cross(&own.triangles, directions, region, |nth, found| visit(shell, nth, found));
        }
    }

    /// The counted [`crossings`](Self::crossings) in their order, which all threads search for.
    pub fn counted_crossings(
        &self,
        team: &Team,
        directions: &[Index],
        region: Region,
    ) -> impl Iterator<Item = (usize, usize, Crossing)> + use<> {
        let mut tasks = Vec::new();
        for (shell, own) in self.surface.shells.iter().enumerate() {
            tasks.extend(own.triangles.chunks(TRIANGLES_PER_TASK).map(|some| (shell, some)));
        }
        let search = |&(shell, triangles): &(usize, &[Triangle])| {
            let mut all = Vec::new();
            self.cross(triangles, directions, region, |nth, found| {
                all.extend(found.is_counted.then_some((shell, nth, found)))
            });
            all
        };
        team.map(&tasks, search).into_iter().flatten()
    }

    fn cross(
        &self,
        triangles: &[Triangle],
        directions: &[Index],
        region: Region,
        mut visit: impl FnMut(usize, Crossing),
    ) {
        for vertices in triangles {
            let triangle = vertices.map(|vertex| self.corners[vertex as usize]);
            for (nth, &direction) in directions.iter().enumerate() {
                crossings(&triangle, direction, &region, |found| visit(nth, found));
            }
        }
    }

    /// Calls `visit` with each shell and counted crossing of the whole lines along `axis` through
    /// `region`, and its distances from the crossings before and after it.
    pub fn crossings_with_gaps(
        &self,
        axis: usize,
        region: Region,
        mut visit: impl FnMut(usize, Crossing, [f64; 2]),
    ) {
        let (direction, mut all) = ([0, 1, 2].map(|own| i64::from(own == axis)), Vec::new());
        let lines = region.with_range(axis, -(FARTHEST as i64)..FARTHEST as i64 + 1);
        self.crossings(&[direction], lines, |shell, _, crossing| {
            let line = [1, 2].map(|next| crossing.cell[(axis + next) % 3]);
            let place = crossing.cell[axis] as f64 - crossing.before;
            all.extend(crossing.is_counted.then_some((line, place, shell, crossing)));
        });
        all.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for line in all.chunk_by(|a, b| a.0 == b.0) {
            for (nth, &(_, place, shell, crossing)) in line.iter().enumerate() {
                let gap = |other: usize| {
                    line.get(other).map_or(f64::INFINITY, |own| (own.1 - place).abs())
                };
                visit(shell, crossing, [gap(nth.wrapping_sub(1)), gap(nth + 1)]);
            }
        }
    }

    /// The stretches of the rows of `region` that lie within each shell, as the shell, the row and
    /// the two ends. `place` tells where along its row a crossing is.
    fn passages(
        &self,
        region: Region,
        place: impl Fn(Crossing) -> f64,
    ) -> Vec<(usize, usize, [f64; 2])> {
        let lines = region.with_range(0, -(FARTHEST as i64)..FARTHEST as i64 + 1);
        let mut hits = Vec::new();
        self.crossings(&[[1, 0, 0]], lines, |shell, _, crossing| {
            let hit = || (shell, region.row_number(crossing.cell), place(crossing));
            hits.extend(crossing.is_counted.then(hit));
        });
        hits.sort_unstable_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then(a.2.total_cmp(&b.2)));
        // A shell is closed, so every line leaves it as often as it enters.
        hits.chunks_exact(2).map(|pair| (pair[0].0, pair[0].1, [pair[0].2, pair[1].2])).collect()
    }

    /// Calls `visit` with each row and stretch that is in more shells of material than hollow ones.
    fn enclosed(
        &self,
        region: Region,
        place: impl Fn(Crossing) -> f64,
        mut visit: impl FnMut(Region, [f64; 2]),
    ) {
        let mut changes = Vec::new();
        for (shell, row, [start, end]) in self.passages(region, place) {
            let sign = if self.surface.shells[shell].is_hollow { -1 } else { 1 };
            changes.extend([(row, start, sign), (row, end, -sign)]);
        }
        changes
            .sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(b.2.cmp(&a.2)));
        let (mut depth, mut start) = (0_i64, None);
        for (row, place, change) in changes {
            depth += change;
            if depth > 0 {
                start = start.or(Some(place));
            } else if let Some(start) = start.take() {
                visit(region.row(row), [start, place]);
            }
        }
    }

    /// Calls `visit` with the first cell of each row of `region`, and each stretch of its whole
    /// line that the surface encloses.
    pub fn chords(&self, region: Region, mut visit: impl FnMut(Index, [f64; 2])) {
        let place = |crossing: Crossing| crossing.cell[0] as f64 - crossing.before;
        self.enclosed(region, place, |row, ends| visit(row.lo, ends));
    }

    /// Calls `visit` with each run of cells in `region` whose centres it encloses. A centre on the
    /// surface counts as lying a little farther along x, then y, then z.
    pub fn cover(&self, region: Region, visit: &mut dyn FnMut(Region)) {
        self.enclosed(region, next_cell, |row, ends| {
            run_of(row, ends).into_iter().for_each(&mut *visit)
        });
    }

    /// Calls `visit` with each shell, and each run of cells in `region` whose centres lie within it.
    pub fn cover_by_shell(&self, region: Region, mut visit: impl FnMut(usize, Region)) {
        for (shell, row, ends) in self.passages(region, next_cell) {
            run_of(region.row(row), ends).into_iter().for_each(|run| visit(shell, run));
        }
    }
}

fn next_cell(crossing: Crossing) -> f64 {
    crossing.cell[0] as f64
}

/// The cells of a row between two whole numbers, unless there is none.
fn run_of(row: Region, [start, end]: [f64; 2]) -> Option<Region> {
    Some(row.intersect(&row.with_range(0, start as i64..end as i64))).filter(|run| !run.is_empty())
}
