//! A model as the run loop sees it.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use haloflux_core::grid::{BoxHalo, Field, Grid, Region, Staggering};
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result, Timings};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{FieldInfo, GridFields, Placement, View};
use haloflux_numerics::stencil::Stencil;

use super::{Clock, Fields, Registry, Stepper, Store};
use crate::diagnostics::Diagnostics;
use crate::elapsed::Elapsed;
use crate::solver::{Hooks, Outline};
use crate::soundness::root_mean_square;
use crate::{Context, Description, Solver, Status};

/// The name of the clock's last step in a checkpoint.
const LENGTH: &str = "clock.step";

pub(super) struct ModelSolver<'a> {
    on: Executor<'a>,
    registry: Registry,
    description: Description,
    shown: Vec<FieldInfo>,
    grid: Grid,
    /// A hash only reads it, but through the calls that also restore it.
    store: RefCell<Store<'a>>,
    stepper: Stepper<'a>,
    clock: Clock,
    busy: Duration,
    /// Fetch the next faces of staggered fields, for their means at the cells.
    stencils: (Stencil<'a, f32>, Stencil<'a, f64>),
}

impl<'a> ModelSolver<'a> {
    pub fn new(
        context: &Context<'a>,
        registry: Registry,
        outline: Outline,
        store: Store<'a>,
        stepper: Stepper<'a>,
    ) -> Self {
        Self {
            on: context.into(),
            description: outline.description,
            shown: outline.fields,
            grid: store.grid.clone(),
            store: store.into(),
            clock: Clock::new(registry.end_time),
            busy: Duration::ZERO,
            stencils: (Stencil::new(context, BoxHalo(1)), Stencil::new(context, BoxHalo(1))),
            registry,
            stepper,
        }
    }
}

/// Collective. Brings the ghosts of staggered fields up to date.
fn fetch_faces<T: Real>(stencil: &mut Stencil<T>, fields: &mut [Field<T>]) -> Result<()> {
    let staggered =
        fields.iter_mut().filter(|field| field.layout().shape().staggering() != Staggering::Cell);
    stencil.refresh(&mut Vec::from_iter(staggered))
}

/// Writes the mean of a field over the points of each cell of `row`, with so many components each.
fn read_means<T: Real>(field: &Field<T>, row: Region, width: usize, values: &mut [f64]) {
    let (layout, axes) = (field.layout(), field.grid().domain().dimensions());
    let is_shifted = |axis| axis < axes && layout.shape().staggering().is_shifted(axis);
    let corners = Region::from_shape([0, 1, 2].map(|axis| 1 + usize::from(is_shifted(axis))));
    values.fill(0.0);
    for corner in corners.indices() {
        for component in 0..layout.components() {
            let own =
                &field.values()[layout.offset(component, row.shift(corner).lo)..][..row.len()];
            let slots = values.iter_mut().skip(component).step_by(width);
            slots.zip(own).for_each(|(slot, &value)| *slot += value.into() / corners.len() as f64);
        }
    }
}

impl Solver for ModelSolver<'_> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        let unknown = self.stepper.is_done.is_some().then_some(u64::MAX);
        let left = self.clock.steps_left().or(unknown);
        let Elapsed { step, time } = self.clock.now;
        let status = Status::new(step, time, Timings::default().out_of(self.busy));
        Status { steps_at_once: self.clock.steps_at_once, ..status.ending_in(left) }
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let start = Instant::now();
        self.clock.last_step = self.clock.now.step.saturating_add(steps);
        while self.clock.now.step < self.clock.last_step && !self.clock.has_ended() {
            let before = self.clock.now.step;
            let outcome = (self.stepper.advance)(self.store.get_mut(), &mut self.clock);
            // A status of bad input would say that nothing had been run.
            if let Err(error @ (Error::NotConverged(_) | Error::Input(_))) = outcome {
                return Err(Error::NotConverged(format!("after step {before}: {error}")));
            }
            outcome?;
            let is_stuck = self.clock.now.step == before && !self.clock.has_ended();
            if is_stuck || self.clock.now.step > self.clock.last_step {
                return Err(Error::Misuse(
                    "a stepper calls the clock's `take_step` or `take_steps` exactly once".into(),
                ));
            }
        }
        self.busy += start.elapsed();
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        let (placement, Elapsed { step, time }) = (self.placement(), self.clock.now);
        let store = self.store.get_mut();
        let own = self.stepper.measure.as_mut().map(|measure| measure(store, time)).transpose()?;
        self.prepare_fields()?;
        let (on, Store { fields, numbers, particles, .. }) = (&self.on, self.store.get_mut());
        let mut all = Diagnostics::default();
        for field in &self.registry.fields {
            let name = [field.name];
            all.0.push(match field.is_single {
                true => root_mean_square::<f32>(on, fields.get(name)?[0], &placement, step)?,
                false => root_mean_square::<f64>(on, fields.get(name)?[0], &placement, step)?,
            });
        }
        for (&name, &value) in &*numbers {
            let [least, most] = on.comm.range(value.to_bits() as i64)?;
            if least != most {
                return Err(Error::Misuse(format!(
                    "the number `{name}` differs between the ranks, so no checkpoint could hold it"
                )));
            }
            all.0.push((name.to_owned(), value));
        }
        for (name, particles) in particles {
            all.0.push((format!("{name}_count"), particles.count()? as f64));
        }
        all.extend(own.unwrap_or_default().0);
        Ok(all)
    }

    fn prepare_fields(&mut self) -> Result<()> {
        let Fields { singles, doubles } = &mut self.store.get_mut().fields;
        fetch_faces(&mut self.stencils.0, singles)?;
        fetch_faces(&mut self.stencils.1, doubles)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }

    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        state.number(LENGTH, &mut self.clock.length)?;
        if let Some(contents) = state.restoring() {
            // The last step may have passed the end time.
            contents.require_not_past(self.clock.end_time.map(|end| end + self.clock.length))?;
            (self.clock.now.step, self.clock.now.time) = (contents.step, contents.time);
        }
        self.store.get_mut().register(&self.registry, state)
    }

    fn state_hash(&self) -> Result<StateHash> {
        SolverState::hash(self.on.comm, &mut |state| {
            self.store.borrow_mut().register(&self.registry, state)
        })
    }
}

impl Hooks for ModelSolver<'_> {
    fn ends_here(&mut self) -> Result<bool> {
        let Some(is_done) = &mut self.stepper.is_done else { return Ok(false) };
        Ok(self.on.comm.total(is_done(self.store.get_mut(), self.clock.now.time)?.into())? > 0)
    }
}

impl GridFields for ModelSolver<'_> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        Placement::uniform(self.grid.origin(), self.grid.spacing(), "")
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.shown
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let (FieldInfo { name, kind, .. }, store) = (self.shown[field], self.store.borrow());
        let Fields { singles, doubles } = &store.fields;
        for own in singles.iter().filter(|own| own.name() == name) {
            read_means(own, row, kind.components(), values);
        }
        for own in doubles.iter().filter(|own| own.name() == name) {
            read_means(own, row, kind.components(), values);
        }
    }
}
