//! One pass over a rank's cells, with its threads and its exchange.

use std::ops::Range;
use std::sync::Mutex;
use std::time::Duration;

use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{BoxHalo, Field, Layout};
use haloflux_core::team::{PerThread, locked};
use haloflux_core::tuning::{Executor, Overlap};
use haloflux_core::{Error, Result, Timings, timed};

use super::frame::SharedField;
use super::passes::Passes;
use super::slab::Formulas;
use super::stages::Role;
use super::tiles::{Plans, TileCuts, TileSet};
use super::worker::{Orders, Worker};

/// Runs passes over fields, on tiles, threads and vectors. The bits depend on none of those, and not
/// on the ranks. Between passes the ghosts are current wherever another rank or a period owns them.
pub struct Runner<'a, N> {
    on: Executor<'a>,
    passes: Passes<N>,
    layouts: Vec<Layout>,
    tiles: TileSet,
    workers: PerThread<Worker>,
    exchange: Exchange<f64>,
    busy: Duration,
    /// The part of that which went into the tiles' frames.
    framing: Duration,
    is_timed: bool,
}

impl<'a, N: Copy + Sync> Runner<'a, N> {
    /// Collective. Fills the ghosts of the `fields`, which need as many as [`Passes::ghosts`].
    pub fn new<const F: usize>(
        on: impl Into<Executor<'a>>,
        passes: Passes<N>,
        fields: [&mut Field<f64>; F],
    ) -> Result<Self> {
        let (on, plans) = (on.into(), &passes.plans);
        let layouts = Vec::from_iter(fields.iter().map(|field| *field.layout()));
        require_fit(plans, &fields.each_ref().map(|field| &**field))?;
        let grid = fields[0].grid();
        let tiles = TileCuts::new(plans, grid.chunk().cells, on.team.threads()).build(&layouts);
        let mut exchange =
            Exchange::new(on.comm, grid.halo_plan(&BoxHalo(plans.depth), &layouts)?)?;
        exchange.run(fields)?;
        let workers = on.comm.agree(PerThread::try_new(&on.team, || {
            Worker::new(tiles.scratch_len, &plans.passes)
        }))?;
        let (busy, framing) = (Duration::ZERO, Duration::ZERO);
        Ok(Self { on, passes, layouts, tiles, workers, exchange, busy, framing, is_timed: false })
    }

    /// Collective; blocks. Makes the pass with this number, and gives this rank's findings.
    pub fn run<M: Formulas<Stage = N>, const F: usize>(
        &mut self,
        pass: usize,
        fields: [&mut Field<f64>; F],
        formulas: &M,
    ) -> Result<M::Findings> {
        self.run_then(pass, fields, formulas, Ok)
    }

    /// Collective; blocks. Makes a pass, and calls `then` with this rank's findings while the halo
    /// may still be travelling. That is the place for a reduction.
    pub fn run_then<M: Formulas<Stage = N>, R, const F: usize>(
        &mut self,
        pass: usize,
        mut fields: [&mut Field<f64>; F],
        formulas: &M,
        then: impl FnOnce(M::Findings) -> Result<R>,
    ) -> Result<R> {
        let Self { on, passes, layouts, tiles, workers, exchange, busy, framing, is_timed } = self;
        if pass >= passes.names.len()
            || !fields.iter().map(|field| field.layout()).eq(layouts.iter())
        {
            return Err(Error::Misuse(format!("the runner has no pass {pass} for these fields")));
        }
        let (stages, names) = (&passes.plans.passes[pass][..], &passes.names[pass][..]);
        let stores = stages.iter().any(|stage| matches!(stage.role, Role::Store { .. }));
        let orders = Orders {
            pass,
            stages,
            names,
            formulas,
            layout: &tiles.layout,
            stores,
            is_timed: *is_timed,
        };
        let findings = Mutex::new(M::Findings::default());
        let run = |numbers: Range<usize>, values: [&mut [f64]; F], between: &mut dyn FnMut()| {
            let shared = values.map(SharedField::new);
            let run = |thread: usize, task: usize| {
                let (tile, mut worker) =
                    (locked(&tiles.tiles[numbers.start + task]), workers.of(thread));
                // SAFETY: the fields are borrowed for these tiles alone, no two of them own the same
                // point, and this one is locked. No tile that runs beside an exchange reads a ghost that it fills.
                let own = on.tuning.simd.run(unsafe { worker.start(&orders, &tile, &shared) });
                M::merge(&mut locked(&findings), own);
            };
            on.team.for_each_with_thread(numbers.len(), run, between);
        };
        let (all, is_overlapped) = (tiles.tiles.len(), stores && on.tuning.overlap == Overlap::On);
        let first = if is_overlapped { tiles.on_rim } else { all };
        timed(busy, || {
            let save = |nth: usize| {
                let frames = &mut locked(&tiles.tiles[nth]).frames;
                frames.iter_mut().zip(&fields).for_each(|(frame, field)| {
                    on.tuning.simd.vectorise(
                        #[inline(always)]
                        || frame.save(field.values()),
                    )
                });
            };
            timed(framing, || on.team.for_each(if stores { all } else { 0 }, save, || {}));
            run(0..first, fields.each_mut().map(|field| field.values_mut()), &mut || {});
        });
        let mut flight = None;
        if is_overlapped {
            let flight = flight.insert(exchange.begin(fields)?);
            timed(busy, || flight.overlap(|values, poll| run(first..all, values, poll)))?;
        } else if stores {
            exchange.run(fields)?;
        }
        let outcome = then(std::mem::take(&mut *locked(&findings)))?;
        flight.map_or(Ok(()), |flight| flight.finish())?;
        Ok(outcome)
    }

    /// Collective; blocks. Brings the ghosts up to date, after the fields were changed outside a pass.
    pub fn refresh<const F: usize>(&mut self, fields: [&mut Field<f64>; F]) -> Result<()> {
        self.exchange.run(fields)
    }

    /// Where this rank's time in its passes went.
    pub fn timings(&self) -> Timings {
        let mut timings = self.exchange.timings();
        timings.compute += self.busy;
        timings
    }

    /// Turns the timing of each stage on or off. It costs a look at the clock for each slab of each.
    pub fn time_stages(&mut self, is_on: bool) {
        self.is_timed = is_on;
    }

    /// This rank's time in copying the points that tiles read of each other. Then the rest of its
    /// time in passes, shared out among the stages as while they were timed. Loads and stores have no name.
    pub fn profile(&self) -> (Duration, Vec<(Option<N>, Duration)>) {
        let mut all = Vec::new();
        for (pass, (stages, names)) in
            self.passes.plans.passes.iter().zip(&self.passes.names).enumerate()
        {
            for (number, stage) in stages.iter().enumerate() {
                let name =
                    if let Role::Formula(nth) = stage.role { Some(names[nth]) } else { None };
                all.push((
                    name,
                    self.workers.each().map(|worker| worker.times[pass][number]).sum::<Duration>(),
                ));
            }
        }
        let sampled = all.iter().map(|own| own.1).sum::<Duration>().max(Duration::from_nanos(1));
        let in_stages = self.busy.saturating_sub(self.framing);
        all.iter_mut().for_each(|own| own.1 = in_stages.mul_f64(own.1.div_duration_f64(sampled)));
        (self.framing, all)
    }
}

fn require_fit(plans: &Plans, fields: &[&Field<f64>]) -> Result<()> {
    if fields.is_empty() || fields.len() != plans.fields.len() {
        return Err(Error::Misuse(format!(
            "the passes use {} fields, and are given {}",
            plans.fields.len(),
            fields.len()
        )));
    }
    for ((field, &staggering), &components) in
        fields.iter().zip(&plans.fields).zip(&plans.components)
    {
        let shape = field.layout().shape();
        let fits = shape.staggering() == staggering
            && shape.components() == components
            && shape.ghost_layers() >= plans.depth;
        if !fits || *field.grid().domain() != plans.domain {
            return Err(Error::Misuse(format!(
                "field `{}` does not fit the passes, which need {components} components at {staggering:?} with {} ghost layers on {} cells",
                field.name(),
                plans.depth,
                plans.domain
            )));
        }
    }
    Ok(())
}
