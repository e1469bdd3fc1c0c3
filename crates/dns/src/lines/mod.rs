//! Work on whole lines of the grid, wherever their parts lie.

mod bundle;
mod job;
mod sweeper;

pub(crate) use job::{LineJob, Route};
pub(crate) use sweeper::{Block, blocks};

use haloflux_core::comm::Rank;
use haloflux_core::grid::{Axis, Domain, Split};
use haloflux_core::transpose::{Errand, Pencils, RoundTrip, Rows, TransposePlan};
use haloflux_core::{Result, Timings};
use haloflux_run::{Context, Overlap};

use crate::physics::Places;
use crate::store::Store;
use sweeper::Sweeper;

/// Which transposes a job takes. Messages have fixed lengths, so each kind has its own.
#[derive(Clone, Copy)]
pub(crate) enum Load {
    /// The fields of the equations' rates.
    Rates,
    /// At most as many fields as the state has, each way.
    State,
}

/// The plan that makes the lines along `axis` whole on `rank`, unless they are.
pub(crate) fn transpose_along(
    axis: usize,
    domain: Domain,
    parts: [usize; 3],
    rank: Rank,
) -> Result<Option<TransposePlan>> {
    let (home, axis) =
        (Pencils::new(domain, parts.iter().product(), Split(parts))?, Axis::ALL[axis]);
    (!home.is_whole(axis)).then(|| TransposePlan::new(&home, &home.along(axis), rank)).transpose()
}

pub(crate) struct Lines {
    sweeper: Sweeper,
    /// For each axis that is cut, one for each [`Load`].
    trips: Vec<Option<[RoundTrip<f64>; 2]>>,
}

impl Lines {
    /// Collective. `rates` has the route of each axis' [`Load::Rates`].
    pub fn new(
        context: &Context,
        domain: Domain,
        parts: [usize; 3],
        places: Places,
        rates: &[Route],
    ) -> Result<Self> {
        let open = |plan: &TransposePlan, reads: usize, writes: usize| {
            let plan = plan.clone().fields(writes).schedule(context.tuning.transposes);
            let trip =
                RoundTrip::new(context.comm, plan, reads, &context.team, context.tuning.simd)?;
            Ok(if context.tuning.overlap == Overlap::On { trip } else { trip.without_overlap() })
        };
        let trips = |(axis, route): (usize, &Route)| {
            let both = |plan: TransposePlan| -> Result<_> {
                let rates: Result<_> = open(&plan, route.reads.len(), route.writes.len());
                Ok([rates?, open(&plan, places.variables(), places.variables())?])
            };
            transpose_along(axis, domain, parts, context.comm.rank())?.map(both).transpose()
        };
        Ok(Self {
            sweeper: context.comm.agree(Sweeper::new(context, domain))?,
            trips: rates.iter().enumerate().map(trips).collect::<Result<_>>()?,
        })
    }

    /// Collective. Runs `job` on every line along `axis`.
    pub fn along(
        &mut self,
        axis: usize,
        store: &mut Store,
        route: (&Route, Load),
        job: &dyn LineJob,
    ) -> Result<()> {
        let (home, values, (route, load)) = (&store.rows, &mut store.values[..], route);
        let Some(trips) = &mut self.trips[axis] else {
            self.sweeper.along(axis, (home, values), route, job);
            return Ok(());
        };
        let (errand, away) = (Errand { reads: &route.reads, writes: &route.writes }, route.away());
        trips[load as usize].run(home, values, errand, &mut |piece: &Rows, values| {
            self.sweeper.along(axis, (piece, values), &away, job)
        })
    }

    /// Collective. Runs `job` along x, and `then` on each block of rows that it is done with. Where
    /// the rows are whole, they are then still in the cache.
    pub fn along_rows(
        &mut self,
        store: &mut Store,
        route: &Route,
        job: &dyn LineJob,
        then: &(dyn Fn(Block) + Sync),
    ) -> Result<()> {
        if self.trips[0].is_some() {
            self.along(0, store, (route, Load::Rates), job)?;
            self.each_block(store, then);
        } else {
            self.sweeper.along_rows((&store.rows, &mut store.values), route, job, then);
        }
        Ok(())
    }

    /// Shares the blocks of rows among the threads.
    pub fn each_block(&self, store: &mut Store, work: &(dyn Fn(Block) + Sync)) {
        self.sweeper.each_block((&store.rows, &mut store.values), &|_, block| work(block));
    }

    /// The time in transposes so far.
    pub fn timings(&self) -> Timings {
        self.trips
            .iter()
            .flatten()
            .flatten()
            .fold(Timings::default(), |sum, trip| sum + trip.timings())
    }
}
