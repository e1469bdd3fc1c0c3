//! Work on whole lines of the grid, wherever their parts lie.

mod bundle;
mod job;
mod sweeper;

pub(crate) use job::{LineJob, Lines, SlotMap};
pub(crate) use sweeper::{RowBlock, blocks};

use haloflux_core::grid::{Axis, Grid, Split};
use haloflux_core::transpose::{Errand, Pencils, RoundTrip, Rows, TransposePlan};
use haloflux_core::{Result, Timings};
use haloflux_run::{Context, Overlap};

use crate::physics::FieldNumbers;
use crate::store::FieldStore;
use sweeper::Sweeper;

/// Which transposes a job takes. Messages have fixed lengths, so each kind has its own.
#[derive(Clone, Copy)]
pub(crate) enum TransposeKind {
    /// The fields of the equations' rates.
    Rates,
    /// At most as many fields as the state has, each way.
    State,
}

/// The plan that makes the lines along `axis` whole on the rank of `grid`, unless they are.
pub(crate) fn transpose_along(axis: usize, grid: &Grid) -> Result<Option<TransposePlan>> {
    let (parts, rank) = (grid.decomposition().parts(), grid.chunk().rank);
    let home = Pencils::new(*grid.domain(), parts.iter().product(), Split(parts))?;
    let axis = Axis::ALL[axis];
    (!home.is_whole(axis)).then(|| TransposePlan::new(&home, &home.along(axis), rank)).transpose()
}

pub(crate) struct LineSolver {
    sweeper: Sweeper,
    /// For each axis that is cut, one for each [`TransposeKind`].
    trips: Vec<Option<[RoundTrip<f64>; 2]>>,
}

impl LineSolver {
    /// Collective. `rates` has the route of each axis' [`TransposeKind::Rates`].
    pub fn new(
        context: &Context,
        grid: &Grid,
        places: FieldNumbers,
        rates: &[SlotMap],
    ) -> Result<Self> {
        let open = |plan: &TransposePlan, reads: usize, writes: usize| {
            let plan = plan.clone().fields(writes).schedule(context.tuning.transposes);
            let trip =
                RoundTrip::new(context.comm, plan, reads, &context.team, context.tuning.simd)?;
            Ok(if context.tuning.overlap == Overlap::On { trip } else { trip.without_overlap() })
        };
        let trips = |(axis, route): (usize, &SlotMap)| {
            let both = |plan: TransposePlan| -> Result<_> {
                let rates: Result<_> = open(&plan, route.reads.len(), route.writes.len());
                Ok([rates?, open(&plan, places.variables(), places.variables())?])
            };
            transpose_along(axis, grid)?.map(both).transpose()
        };
        Ok(Self {
            sweeper: context.comm.agree(Sweeper::new(context, *grid.domain()))?,
            trips: rates.iter().enumerate().map(trips).collect::<Result<_>>()?,
        })
    }

    /// Collective. Runs `job` on every line along `axis`.
    pub fn along(
        &mut self,
        axis: usize,
        store: &mut FieldStore,
        (route, kind): (&SlotMap, TransposeKind),
        job: &dyn LineJob,
    ) -> Result<()> {
        let (home, values) = (&store.rows, &mut store.values[..]);
        let Some(trips) = &mut self.trips[axis] else {
            self.sweeper.along(axis, (home, values), route, job);
            return Ok(());
        };
        let (errand, away) = (Errand { reads: &route.reads, writes: &route.writes }, route.away());
        trips[kind as usize].run(home, values, errand, &mut |piece: &Rows, values| {
            self.sweeper.along(axis, (piece, values), &away, job)
        })
    }

    /// Collective. Runs `job` along x, and `then` on each block of rows that it is done with. Where
    /// the rows are whole, they are then still in the cache.
    pub fn along_rows(
        &mut self,
        store: &mut FieldStore,
        route: &SlotMap,
        job: &dyn LineJob,
        then: &(dyn Fn(RowBlock) + Sync),
    ) -> Result<()> {
        if self.trips[0].is_some() {
            self.along(0, store, (route, TransposeKind::Rates), job)?;
            self.each_block(store, then);
        } else {
            self.sweeper.along_rows((&store.rows, &mut store.values), route, job, then);
        }
        Ok(())
    }

    /// Shares the blocks of rows among the threads.
    pub fn each_block(&self, store: &mut FieldStore, work: &(dyn Fn(RowBlock) + Sync)) {
        self.sweeper.each_block((&store.rows, &mut store.values), &|_, block| work(block));
    }

    /// The time in transposes so far.
    pub fn timings(&self) -> Timings {
        let trips = self.trips.iter().flatten().flatten();
        trips.fold(Timings::default(), |sum, trip| sum + trip.timings())
    }
}
