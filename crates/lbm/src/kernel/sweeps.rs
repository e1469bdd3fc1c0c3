//! Both kinds of step, shared out among a rank's threads.

use haloflux_core::grid::{Field, Grid, Layout, Region};
use haloflux_core::simd::Real;
use haloflux_core::team::Team;
use haloflux_run::Context;

use super::sweep::{Shared, Sweep};
use crate::model::{Fluid, Problem};
use crate::streaming::{Parity, Rows};
use crate::tiling::Tiling;

/// Populations in a task: enough to hide handing it out, and few enough to share out evenly.
pub(crate) const POPULATIONS_PER_TASK: usize = 40_000;

pub(crate) struct Sweeps<T> {
    /// In the order of [`Parity`].
    sweeps: [Sweep<T>; 2],
    layout: Layout,
    pub tiling: Tiling,
    team: Team,
}

impl<T: Real> Sweeps<T> {
    /// `layout` and `solid` cover the cells of `tiling`, each with a layer of ghosts.
    pub fn new(
        context: &Context,
        grid: &Grid,
        problem: &Problem,
        fluid: &Fluid,
        solid: &Field<u8>,
        layout: Layout,
        tiling: Tiling,
    ) -> Self {
        let sweep = |parity| {
            Sweep::new(problem, fluid, solid, &layout, Rows::of(grid), parity, context.tuning.simd)
        };
        Self {
            sweeps: [Parity::Local, Parity::Streaming].map(sweep),
            layout,
            tiling,
            team: context.team.clone(),
        }
    }

    /// Takes a `region` of whole rows through one step of a block that starts with the parity
    /// `first`. The calling thread runs `between` after each of its tasks.
    pub fn step(
        &self,
        region: Region,
        first: Parity,
        step: usize,
        populations: &mut [T],
        between: impl FnMut(),
    ) {
        let (shared, [len, height, _]) = (&self.share(populations), region.shape());
        let rows_per_task = POPULATIONS_PER_TASK.div_ceil(len.max(1) * self.layout.components());
        let task = |task: usize| {
            let mut rows = task * rows_per_task..region.row_count().min((task + 1) * rows_per_task);
            while !rows.is_empty() {
                let (row, in_layer) =
                    (region.row(rows.start), rows.len().min(height - rows.start % height));
                // SAFETY: within a step no two cells share a slot, and each row is in one task.
                unsafe {
                    self.run(
                        *shared,
                        row.with_range(1, row.lo[1]..row.lo[1] + in_layer as i64),
                        first,
                        step,
                    )
                };
                rows.start += in_layer;
            }
        };
        self.team.for_each(region.row_count().div_ceil(rows_per_task), task, between);
    }

    /// Takes the core through a whole block of so many steps.
    pub fn core(
        &self,
        first: Parity,
        steps: usize,
        populations: &mut [T],
        between: &mut dyn FnMut(),
    ) {
        if steps == 1 {
            return self.step(self.tiling.core(0), first, 0, populations, between);
        }
        assert!(steps <= self.tiling.depth, "the tiles would overlap");
        let shared = &self.share(populations);
        for tiles in self.tiling.phases() {
            // SAFETY: two updates share a slot only if one needs the other, and no tile needs another
            // of its phase.
            let run = |step, rows| unsafe { self.run(*shared, rows, first, step) };
            let task = |nth: usize| self.tiling.sweep(tiles[nth], steps, run);
            self.team.for_each(tiles.len(), task, &mut *between);
        }
    }

    /// The first step of the last block at which a density was not between 0 and 2, and the offset
    /// of the first such cell.
    pub fn take_unsound(&mut self) -> Option<[usize; 2]> {
        self.sweeps.iter_mut().filter_map(Sweep::take_unsound).min()
    }

    fn share(&self, populations: &mut [T]) -> Shared<T> {
        assert_eq!(
            populations.len(),
            self.layout.storage_len(),
            "the populations have another layout"
        );
        Shared(populations.as_mut_ptr())
    }

    /// # Safety
    /// `populations` are from [`share`](Self::share) and still borrowed. Nothing else uses the slots
    /// of `rows`, which lie in one layer along z.
    unsafe fn run(&self, populations: Shared<T>, rows: Region, first: Parity, step: usize) {
        let owned = self.layout.owned();
        assert!(
            owned.covers(&rows) && rows.range(0) == owned.range(0),
            "{rows:?} are no whole rows"
        );
        let start = (rows.lo[2] - owned.lo[2]) as usize * owned.shape()[1]
            + (rows.lo[1] - owned.lo[1]) as usize;
        // SAFETY: the caller's promise.
        unsafe {
            self.sweeps[first.after(step) as usize].run(
                populations,
                start..start + rows.shape()[1],
                step,
            )
        }
    }
}
