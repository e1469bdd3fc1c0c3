//! A block of steps on rows that are cut, in the [`Lockstep`](haloflux_numerics::tiling::Lockstep) of the tiling.

use haloflux_core::grid::Region;
use haloflux_core::simd::Real;
use haloflux_core::{Result, Timings};
use haloflux_numerics::tiling::Tiling;

use super::row_ends::{RowEndExchange, RowEndLinks};
use super::threads::Sweeps;
use crate::boundary::SlotFinder;
use crate::model::streaming::Parity;
use crate::storage::RankSetup;

pub(crate) struct CutRows<T> {
    links: RowEndLinks,
    /// For one box of the core, and for the whole wedge.
    of_box: RowEndExchange<T>,
    of_wedge: RowEndExchange<T>,
}

/// The most rows that the wedge has in any step.
pub(crate) fn wedge_rows(tiling: &Tiling) -> usize {
    tiling.cells().row_count() - tiling.core(tiling.depth() - 1).row_count()
}

impl<T: Real> CutRows<T> {
    /// Collective. None, unless the tiling is in lockstep.
    pub fn new(setup: RankSetup, tiling: &Tiling, slot: SlotFinder) -> Result<Option<Self>> {
        let Some(lockstep) = tiling.lockstep() else { return Ok(None) };
        let open =
            |rows| RowEndExchange::new(setup.context.comm, setup.grid, setup.problem.stencil, rows);
        let (of_box, of_wedge) = (open(lockstep.rows())?, open(wedge_rows(tiling))?);
        Ok(Some(Self { links: RowEndLinks::new(setup, slot), of_box, of_wedge }))
    }

    /// Collective. Takes the core through a block of `steps` that starts with the parity `first`.
    pub fn core(
        &mut self,
        sweeps: &Sweeps<T>,
        (first, steps): (Parity, usize),
        populations: &mut [T],
        between: &mut dyn FnMut(),
    ) -> Result<()> {
        sweeps.tiling.boxes(steps).try_for_each(|(step, rows)| {
            sweeps.step(rows, first, step, populations, &mut *between);
            self.of_box.run(&self.links, &[rows], first.after(step), populations)
        })
    }

    /// Collective. Follows a `step` of the wedge, which had the parity `made`.
    pub fn after_wedge(
        &mut self,
        tiling: &Tiling,
        step: usize,
        made: Parity,
        populations: &mut [T],
    ) -> Result<()> {
        let mut wedge = [Region::from_shape([0; 3]); 6];
        wedge
            .iter_mut()
            .zip(tiling.cells().minus(&tiling.core(step)))
            .for_each(|(own, slab)| *own = slab);
        self.of_wedge.run(&self.links, &wedge, made, populations)
    }

    /// Collective. Fills the ghosts at the ends of all rows, as after a local step.
    pub fn fill_ghosts(&mut self, tiling: &Tiling, populations: &mut [T]) -> Result<()> {
        for (_, rows) in tiling.boxes(1) {
            self.of_box.run(&self.links, &[rows], Parity::Local, populations)?;
        }
        self.after_wedge(tiling, 0, Parity::Local, populations)
    }

    pub fn timings(&self) -> Timings {
        self.of_box.timings() + self.of_wedge.timings()
    }
}
