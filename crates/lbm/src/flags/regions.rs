//! The connected regions of the fluid. Each rank joins its own runs of cells, and the ranks then
//! pass the least label of each region on until none changes.

use std::collections::BTreeSet;
use std::ops::Range;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, BoxSide, FaceHalo, FieldShape, Grid, Index, Region};
use haloflux_core::{Result, bytemuck};
use haloflux_numerics::parts::DisjointSets;

use super::cells::CellFlags;
use crate::model::stencil::upstream;
use crate::model::{ByRow, FLUID, SOLID};

/// Cells that open links along the axes join are in one region. No slanted link joins any others.
pub(crate) struct Regions {
    /// The fluid cells of a rank, as runs along x that no cut divides.
    runs: ByRow<Range<i64>>,
    /// For each run, the least global id in its region.
    labels: Vec<u64>,
}

impl Regions {
    /// Collective. Nothing is joined across the periodic seam of `unwrapped`.
    pub fn find(
        comm: &dyn Comm,
        grid: &Grid,
        cells: CellFlags,
        unwrapped: Option<Axis>,
    ) -> Result<Self> {
        let (owned, domain) = (grid.chunk().cells, grid.domain());
        let mut regions = Self { runs: ByRow::new(owned), labels: Vec::new() };
        for row in owned.rows() {
            for run in runs_in(cells, row) {
                regions.labels.push(domain.id([run.start, row.lo[1], row.lo[2]]));
                regions.runs.push(row.lo, run);
            }
        }
        let roots = regions.join_runs(cells, owned);
        // The open links that leave the chunk, each as its cell, its ghost and its local region.
        let mut crossings = Vec::new();
        for face in BoxSide::ALL[..2 * domain.dimensions()].iter().filter(|_| !owned.is_empty()) {
            let is_seam = unwrapped == Some(face.axis())
                && face.layer(domain.region()).covers(&face.layer(owned));
            for cell in face.layer(owned).indices().filter(|_| !is_seam) {
                let ghost = Region::single(cell).shift(face.outwards()).lo;
                if cells.solid[cell] == FLUID && cells.are_joined(cell, ghost) {
                    crossings.push((cell, ghost, roots[regions.run_of(cell)]));
                }
            }
        }
        let mut shared =
            grid.exposed_field::<u64>(comm, "labels", FieldShape::scalar().ghosts(1))?;
        let (mut exchange, mut changes) = (grid.exchange(comm, &FaceHalo(1), [&shared])?, 1);
        while changes > 0 {
            crossings.iter().for_each(|&(cell, _, root)| shared[cell] = regions.labels[root]);
            exchange.run([&mut shared])?;
            changes = 0;
            for &(_, ghost, root) in &crossings {
                changes += u64::from(shared[ghost] < regions.labels[root]);
                regions.labels[root] = regions.labels[root].min(shared[ghost]);
            }
            changes = comm.total(changes)?;
        }
        exchange.close()?;
        regions.labels = roots.iter().map(|&root| regions.labels[root]).collect();
        Ok(regions)
    }

    /// For each run, the first of those that this rank's own links join it to.
    fn join_runs(&self, cells: CellFlags, owned: Region) -> Vec<usize> {
        let (runs, mut sets) = (&self.runs.entries, DisjointSets::new(self.labels.len()));
        for (row, step) in owned.rows().flat_map(|row| [(row, [0, 1, 0]), (row, [0, 0, 1])]) {
            let below = upstream(row.lo, step);
            if !owned.contains(below) {
                continue;
            }
            let [mut own, mut others] = [row.lo, below].map(|at| self.runs.places_in_row_of(at));
            while !own.is_empty() && !others.is_empty() {
                let (one, other) = (&runs[own.start], &runs[others.start]);
                let is_open = |x| {
                    let cell = [x, row.lo[1], row.lo[2]];
                    !cells.cuts.separates(cell, upstream(cell, step))
                };
                if (one.start.max(other.start)..one.end.min(other.end)).any(is_open) {
                    sets.join(own.start as u32, others.start as u32);
                }
                *(if one.end <= other.end { &mut own.start } else { &mut others.start }) += 1;
            }
        }
        (0..runs.len()).map(|run| sets.find(run as u32) as usize).collect()
    }

    fn run_of(&self, cell: Index) -> usize {
        let places = self.runs.places_in_row_of(cell);
        places.start + self.runs.entries[places].partition_point(|run| run.end <= cell[0])
    }

    /// The label of an owned fluid cell's region.
    pub fn label_of(&self, cell: Index) -> u64 {
        self.labels[self.run_of(cell)]
    }

    /// Collective. The labels, in order, of the regions that hold any rank's owned fluid `cells`.
    pub fn labels_of(
        &self,
        comm: &dyn Comm,
        cells: impl Iterator<Item = Index>,
    ) -> Result<Vec<u64>> {
        comm.broadcast(&Vec::from_iter(self.labels_on_root(comm, cells)?))
    }

    /// Collective. [`labels_of`](Self::labels_of) on rank 0, and none elsewhere.
    fn labels_on_root(
        &self,
        comm: &dyn Comm,
        cells: impl Iterator<Item = Index>,
    ) -> Result<BTreeSet<u64>> {
        let mut labels = BTreeSet::new();
        labels.extend(cells.map(|cell| self.label_of(cell)));
        let own = Vec::from_iter(labels.iter().copied());
        comm.gather_in_turn(bytemuck::cast_slice(&own), &mut |_, bytes| {
            labels.extend(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
        })?;
        Ok(labels)
    }
}

fn runs_in(cells: CellFlags, row: Region) -> Vec<Range<i64>> {
    let mut runs = Vec::<Range<i64>>::new();
    let mut cuts = cells.cuts.in_row(row).iter().peekable();
    for (x, _) in row.range(0).zip(cells.solid.row(0, row)).filter(|cell| *cell.1 == FLUID) {
        // The velocity 1 is the one that comes from the cell before.
        let is_cut = cuts.next_if(|cut| cut.0 == x).is_some_and(|cut| cut.1 & 1 << 1 != 0);
        match runs.last_mut() {
            Some(run) if run.end == x && !is_cut => run.end += 1,
            _ => runs.push(x..x + 1),
        }
    }
    runs
}

/// Collective. The regions of a patch alone, which end at its rim and at the `holes` that finer patches fill.
pub(super) fn regions_within(
    comm: &dyn Comm,
    (grid, holes): (&Grid, &[Region]),
    cells: CellFlags,
) -> Result<Regions> {
    let (domain, window) = (grid.domain(), grid.decomposition().window());
    let mut solid = comm.agree(cells.solid.like("patch's cells"))?.allow_stale_ghosts();
    solid.values_mut().copy_from_slice(cells.solid.values());
    let near = grid.chunk().cells.grow(domain.ratios(2).map(|ratio| ratio - 1));
    for cell in near.indices().filter(|_| !grid.chunk().cells.is_empty()) {
        let own = domain.wrap(cell).filter(|&own| window.contains(own));
        if own.is_none_or(|own| holes.iter().any(|hole| hole.contains(own))) {
            solid[cell] = SOLID;
        }
    }
    Regions::find(comm, grid, CellFlags { solid: &solid, ..cells }, None)
}

/// Collective. The number of fluid cells that reach both ends of `axis`, without its periodic seam.
pub(crate) fn spanning_cells(
    comm: &dyn Comm,
    grid: &Grid,
    cells: CellFlags,
    axis: Axis,
) -> Result<u64> {
    let regions = Regions::find(comm, grid, cells, Some(axis))?;
    let touching = |end: usize| {
        let layer = BoxSide::at(axis.index(), end).layer(grid.domain().region());
        let own = layer.intersect(&grid.chunk().cells).indices();
        regions.labels_on_root(comm, own.filter(|&cell| cells.solid[cell] == FLUID))
    };
    let spanning = comm.broadcast(&Vec::from_iter(&touching(0)? & &touching(1)?))?;
    let spans = |label: &u64| spanning.binary_search(label).is_ok();
    let runs = regions.runs.entries.iter().zip(&regions.labels).filter(|run| spans(run.1));
    comm.total(runs.map(|(run, _)| (run.end - run.start) as u64).sum())
}
