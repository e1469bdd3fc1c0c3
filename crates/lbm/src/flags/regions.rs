//! The connected regions of the fluid.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Grid, Index, Region};
use haloflux_numerics::clusters::{CellSet, Clusters};

use super::cells::CellFlags;
use crate::model::{FLUID, SOLID};

/// Cells that open links along the axes join are in one region. No slanted link joins any others.
pub(crate) type Regions = Clusters;

impl CellSet for CellFlags<'_> {
    fn runs_in(&self, row: Region) -> Vec<Range<i64>> {
        let mut runs = Vec::<Range<i64>>::new();
        let mut cuts = self.cuts.in_row(row).iter().peekable();
        for (x, _) in row.range(0).zip(self.solid.row(0, row)).filter(|cell| *cell.1 == FLUID) {
            // The velocity 1 is the one that comes from the cell before.
            let is_cut = cuts.next_if(|cut| cut.0 == x).is_some_and(|cut| cut.1 & 1 << 1 != 0);
            match runs.last_mut() {
                Some(run) if run.end == x && !is_cut => run.end += 1,
                _ => runs.push(x..x + 1),
            }
        }
        runs
    }

    fn are_joined(&self, cell: Index, neighbour: Index) -> bool {
        self.solid[cell] == FLUID && CellFlags::are_joined(self, cell, neighbour)
    }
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
    Regions::find(comm, grid, &CellFlags { solid: &solid, ..cells }, [false; 3])
}

/// Collective. The number of fluid cells that reach both ends of `axis`, without its periodic seam.
pub(crate) fn spanning_cells(
    comm: &dyn Comm,
    grid: &Grid,
    cells: CellFlags,
    axis: Axis,
) -> Result<u64> {
    let regions = Regions::find(comm, grid, &cells, Axis::ALL.map(|own| own == axis))?;
    let spanning = regions.spanning(comm, grid.domain().region(), axis.index())?;
    let runs = grid.chunk().cells.rows().flat_map(|row| regions.runs_in(row));
    comm.total(
        runs.filter(|run| spanning.binary_search(&run.1).is_ok())
            .map(|run| run.0.len() as u64)
            .sum(),
    )
}
