//! One pass over a rank's cells, with its threads, its exchange and its reduction.

use std::time::Duration;

use haloflux_core::comm::IntOp;
use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{BoxHalo, Grid};
use haloflux_core::team::{PerThread, locked};
use haloflux_core::{Result, Timings, timed};
use haloflux_run::{Context, Overlap};

use crate::pipeline::{Findings, Orders, PassKind, ProfiledPhase, SharedState, TileSet, Worker};
use crate::problem::Problem;
use crate::state::HydroState;

pub(crate) struct Stepper<'a> {
    context: Context<'a>,
    tiles: Tiles,
    exchange: Exchange<f64>,
    timings: Timings,
    /// The part of the computing that went into the tiles' frames.
    frame_time: Duration,
}

struct Tiles {
    tiling: TileSet,
    /// One for each thread.
    workers: PerThread<Worker>,
}

impl<'a> Stepper<'a> {
    /// Collective. Fills the ghosts of `state`.
    pub fn new(
        context: &Context<'a>,
        grid: &Grid,
        state: &mut HydroState,
        problem: &Problem,
    ) -> Result<Self> {
        let layouts = state.parts().map(|field| *field.layout());
        let plan = grid.halo_plan(&BoxHalo(problem.remap.halo_depth()), &layouts)?;
        let mut exchange = Exchange::new(context.comm, plan)?;
        exchange.run(state.parts_mut())?;
        let tiling = TileSet::new(state, problem, context.team.threads());
        let workers = PerThread::new(&context.team, || Worker::new(tiling.scratch_len));
        Ok(Self {
            context: context.clone(),
            tiles: Tiles { tiling, workers },
            exchange,
            timings: Timings::default(),
            frame_time: Duration::ZERO,
        })
    }

    /// Collective. Makes one pass, and leaves the ghosts current. Gives this rank's findings, and
    /// the greatest over all ranks of each word that `summarise` makes of them.
    pub fn pass<const N: usize>(
        &mut self,
        state: &mut HydroState,
        orders: &Orders,
        summarise: impl FnOnce(&Findings) -> [i64; N],
    ) -> Result<(Findings, [i64; N])> {
        let Self { context, tiles, exchange, timings, frame_time } = self;
        let all = tiles.tiling.tiles.len();
        let is_overlapped =
            context.tuning.overlap == Overlap::On && orders.pass != PassKind::Limits;
        let first = if is_overlapped { tiles.tiling.on_rim } else { all };
        timed(&mut timings.compute, || {
            let save = |nth: usize| locked(&tiles.tiling.tiles[nth]).save_frame(state);
            timed(frame_time, || context.team.for_each(all, save, || {}));
            let parts = state.parts_mut().map(|field| field.values_mut());
            tiles.run(context, 0..first, parts, orders, &mut || {});
        });
        let mut flight = None;
        if is_overlapped {
            let flight = flight.insert(exchange.begin(state.parts_mut())?);
            timed(&mut timings.compute, || {
                flight.overlap(|parts, poll| tiles.run(context, first..all, parts, orders, poll))
            })?;
        } else if orders.pass != PassKind::Limits {
            exchange.run(state.parts_mut())?;
        }
        let findings = tiles.take_findings();
        let mut words = summarise(&findings);
        timed(&mut timings.reduce, || context.comm.all_reduce(&mut words, IntOp::Max))?;
        flight.map_or(Ok(()), |flight| flight.finish())?;
        Ok((findings, words))
    }

    /// Collective.
    pub fn refresh_ghosts(&mut self, state: &mut HydroState) -> Result<()> {
        self.exchange.run(state.parts_mut())
    }

    pub fn timings(&self) -> Timings {
        self.timings + self.exchange.timings()
    }

    /// This rank's time in copying frames, and its time in the rest of the passes, shared out among
    /// the phases as in the passes that were timed.
    pub fn profile(&self) -> (Duration, [Duration; ProfiledPhase::COUNT]) {
        let sampled: [Duration; ProfiledPhase::COUNT] = std::array::from_fn(|phase| {
            self.tiles.workers.each().map(|worker| worker.profile[phase]).sum()
        });
        let total = sampled.iter().sum::<Duration>().max(Duration::from_nanos(1));
        let in_passes = self.timings.compute.saturating_sub(self.frame_time);
        (self.frame_time, sampled.map(|time| in_passes.mul_f64(time.div_duration_f64(total))))
    }
}

impl Tiles {
    fn run(
        &self,
        context: &Context,
        tiles: std::ops::Range<usize>,
        parts: [&mut [f64]; 2],
        orders: &Orders,
        between: &mut dyn FnMut(),
    ) {
        let state = SharedState::new(parts);
        let run = |thread: usize, task: usize| {
            let tile = locked(&self.tiling.tiles[tiles.start + task]);
            // SAFETY: the state is borrowed for these tiles alone, no two of them own the same
            // point, and this one is locked.
            unsafe { self.workers.of(thread).run(&tile, state, orders) };
        };
        context.team.for_each_with_thread(tiles.len(), run, between);
    }

    fn take_findings(&self) -> Findings {
        let mut findings = Findings::default();
        self.workers
            .each()
            .for_each(|mut worker| findings.merge(std::mem::take(&mut worker.findings)));
        findings
    }
}
