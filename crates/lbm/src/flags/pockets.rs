//! The parts of a patch that a scalar cannot leave but by their own boundaries.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Grid, Index, Region};

use super::cells::CellFlags;
use super::regions::Regions;
use crate::model::FLUID;

pub(crate) struct Pockets {
    regions: Regions,
    /// The regions that go on in another patch or beyond a thin conductor, where they may have a way out.
    leaky: Vec<u64>,
}

impl Pockets {
    /// Collective. The `cells` count as fluid wherever the scalar goes. Finer patches fill the `holes`, and the scalar also leaves by the `leaks`.
    pub fn find(
        comm: &dyn Comm,
        (grid, holes): (&Grid, &[Region]),
        cells: CellFlags,
        leaks: impl Iterator<Item = Index>,
    ) -> Result<Self> {
        let regions = Regions::find(comm, grid, cells, None)?;
        let covered = holes.iter().flat_map(|hole| hole.intersect(&grid.chunk().cells).indices());
        let leaks = covered.chain(leaks);
        let leaky = regions.labels_of(comm, leaks.filter(|&cell| cells.solid[cell] == FLUID))?;
        Ok(Self { regions, leaky })
    }

    /// Collective. Tells whether a cell is in a pocket that has none of the `exits`.
    pub fn without(
        &self,
        comm: &dyn Comm,
        exits: impl Iterator<Item = Index>,
    ) -> Result<impl Fn(Index) -> bool> {
        let drained = self.regions.labels_of(comm, exits)?;
        Ok(move |cell| {
            let label = self.regions.label_of(cell);
            [&drained, &self.leaky].iter().all(|labels| labels.binary_search(&label).is_err())
        })
    }
}
