//! Leaves a patch of a refined grid only its own cells. Those of other levels become solid, and the links to them are handed over.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{FieldShape, Grid, Index, Region};

use super::{Geometry, Surfaces};
use crate::model::{ByRow, FLUID, SOLID};
use crate::setup::Problem;

impl Geometry {
    /// Collective. It was found on the `grid` with a wider window, so its walls are those of a uniform grid. Finer patches fill the `holes`.
    pub fn confine(
        &mut self,
        comm: &dyn Comm,
        (grid, holes): (&Grid, &[Region]),
        problem: &Problem,
        surfaces: &mut Surfaces,
    ) -> Result<()> {
        let (window, chunk) = (grid.decomposition().window(), grid.chunk().cells);
        let is_own = |cell: Index| {
            let is_within =
                |cell| window.contains(cell) && !holes.iter().any(|hole| hole.contains(cell));
            problem.domain.wrap(cell).is_some_and(is_within)
        };
        let mut solid = grid
            .exposed_field::<u8>(comm, "solid", FieldShape::scalar().ghosts(1))?
            .allow_stale_ghosts();
        let (stored, mut handed) = (solid.layout().stored(), ByRow::new(chunk));
        solid.values_mut().fill(SOLID);
        for cell in stored.intersect(&self.solid.layout().stored()).indices() {
            solid[cell] = self.solid[cell].max(if is_own(cell) { FLUID } else { SOLID });
        }
        let (mirrors, mut fluid_cells) = (&problem.mirrors, 0);
        let (inland, shores) = (
            window.grow(problem.domain.ratios(-1).map(|own| own.min(0))),
            Vec::from_iter(holes.iter().map(|hole| hole.grow([1; 3]))),
        );
        for cell in chunk.indices().filter(|&cell| solid[cell] == FLUID) {
            fluid_cells += 1;
            if inland.contains(cell) && !shores.iter().any(|shore| shore.contains(cell)) {
                continue;
            }
            let cut = self.cuts.links_of(cell);
            let is_handed = |&q: &usize| {
                let (source, _) = mirrors.reflected_end(cell, q, mirrors.reflected_axes(cell, q));
                cut >> q & 1 == 0 && self.solid[source] == FLUID && solid[source] != FLUID
            };
            let links: u32 =
                (1..problem.stencil.velocities().len()).filter(is_handed).map(|q| 1 << q).sum();
            if links != 0 {
                handed.push(cell, (cell[0], links));
            }
        }
        self.cuts = self.cuts.confined(&solid, handed);
        surfaces.links.retain(|link| chunk.contains(link.cell) && solid[link.cell] == FLUID);
        (self.solid, self.fluid_cells) = (solid, comm.total(fluid_cells)?);
        Ok(())
    }
}
