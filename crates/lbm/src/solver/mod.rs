//! [`Lbm`], the solver as the run loop sees it: its outline and its cost, its set-up and description,
//! its steps and the seed that breaks a symmetry, its results and fields, and its checkpoints.

mod blueprint;
mod build;
mod built;
mod description;
mod fields;
mod measures;
mod resume;
mod seed;
mod work;

use std::collections::BTreeMap;

use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::space::length;
use haloflux_core::{Result, Timings, timed};
use haloflux_io::View;
use haloflux_io::checkpoint::SolverState;
use haloflux_run::{Blueprint, Context, Description, Diagnostics, Hooks, Solver, Status};

use crate::config::LbmConfig;
use crate::diagnostics::{FlowReader, Loads, Sums, VelocityHalo, state_hash};
use crate::flags::{Geometry, Openings};
use crate::model::{FLUID, Fluid, StencilKind};
use crate::setup::{Problem, recorded};
use crate::stepper::{Lattice, PopulationSet};
use description::{PRESSURES, warnings};
use seed::Seeding;

/// A lattice Boltzmann simulation. [`Solver`] advances and measures it.
pub struct Lbm<'a> {
    context: Context<'a>,
    config: LbmConfig,
    grid: Grid,
    problem: Problem,
    fluid: Fluid,
    geometry: Geometry,
    lattice: Box<dyn Lattice>,
    description: Description,
    openings: Vec<Openings>,
    loads: Option<Loads>,
    averages: Option<Sums>,
    seeding: Option<Seeding>,
    /// Through each open side, at the last check.
    outflows: Vec<f64>,
    /// The [`PRESSURES`] at the last check, in lattice units.
    pressures: [f64; 2],
    /// Empty unless the fields have been prepared at this step.
    velocity_halo: VelocityHalo,
    /// In sampling forces and averages.
    sampling_times: Timings,
    step: u64,
    /// The step and cell at which this rank first met a meaningless density.
    first_unsound: Option<(u64, Index)>,
    /// The greatest speed at the last check, and its cell.
    fastest: (f64, Index),
}

impl Lbm<'_> {
    /// The stencil in use.
    pub fn stencil(&self) -> StencilKind {
        self.problem.stencil
    }

    /// The population `q` before collision, less its weight, along an owned row. Solid cells get
    /// zero. These are the values that the state hash sees.
    #[doc(hidden)]
    pub fn read_populations(&self, q: usize, row: Region, values: &mut [f64]) {
        let populations = self.lattice.populations();
        populations.read_row(&self.geometry.solid, PopulationSet::Incoming, q, row, values);
    }

    /// Sets the population `q`, less its weight, along an owned row, so that a flow can start from a
    /// state that is no equilibrium.
    ///
    /// # Panics
    /// After the first step.
    pub fn write_populations(&mut self, q: usize, row: Region, values: &[f64]) {
        assert_eq!(self.step, 0, "populations are set before the first step");
        self.lattice.restore_row(&self.geometry.solid, q, row, values);
    }

    fn steps_left(&self) -> Option<u64> {
        self.problem.last_step.map(|last| last.saturating_sub(self.step))
    }

    fn steps_at_once(&self) -> u64 {
        self.lattice.steps_at_once() as u64
    }

    fn flow(&self) -> FlowReader<'_> {
        FlowReader {
            populations: self.lattice.populations(),
            solid: &self.geometry.solid,
            cuts: &self.geometry.cuts,
            stencil: self.problem.stencil,
            force: self.fluid.force,
            simd: self.context.tuning.simd,
        }
    }

    /// Collective. Makes at most [`steps_at_once`](Self::steps_at_once), and samples their forces.
    fn advance_block(&mut self, steps: u64) -> Result<()> {
        self.lattice.boundaries_mut().begin_block(self.step, steps);
        let unsound = self.lattice.advance(&self.geometry.solid, steps as usize)?;
        self.first_unsound =
            self.first_unsound.or(unsound.map(|(step, cell)| (self.step + step as u64, cell)));
        if let Some(loads) = &mut self.loads {
            let walls = &self.lattice.boundaries().walls;
            let (comm, history) = (self.context.comm, &mut loads.history.values);
            let sample = |nth| walls.add_loads(comm, self.step + nth, nth as usize, history);
            timed(&mut self.sampling_times.reduce, || (0..steps).try_for_each(sample))?;
        }
        self.step += steps;
        Ok(())
    }

    fn add_seed(&mut self, Seeding { seed, least_speed, .. }: Seeding) {
        let (solid, units) = (&self.geometry.solid, &self.problem.units);
        for cell in self.grid.chunk().cells.indices().filter(|&cell| solid[cell] == FLUID) {
            let velocity = seed.velocity(units.center_of(cell));
            if length(velocity) > least_speed {
                self.lattice.stir(solid, cell, &velocity[..units.dimensions]);
            }
        }
    }

    fn add_to_averages(&mut self) {
        let (mut sums, mut time) = (self.averages.take(), self.sampling_times.compute);
        timed(&mut time, || {
            sums.iter_mut().for_each(|sums| sums.add(&self.context.team, self.flow()))
        });
        (self.averages, self.sampling_times.compute) = (sums, time);
    }
}

impl Solver for Lbm<'_> {
    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        let (time, timings) = (self.step as f64 * self.problem.units.step, self.lattice.timings());
        let mut status = Status::new(self.step, time, timings + self.sampling_times)
            .ending_in(self.steps_left());
        status.steps_at_once = self.steps_at_once();
        status
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let end = self.step.saturating_add(steps.min(self.steps_left().unwrap_or(steps)));
        while self.step < end {
            let until_average = self.problem.averages.map(|own| own.steps_until_next(self.step));
            let until_weighing =
                self.lattice.boundaries().mass_correction.steps_until_due(self.step);
            let until_seed = self.seeding.and_then(|seeding| seeding.step.checked_sub(self.step));
            if let Some(seeding) = self.seeding.filter(|_| until_seed == Some(0)) {
                self.add_seed(seeding);
            }
            let due = [until_average, until_weighing, until_seed.filter(|&steps| steps > 0)];
            let longest = (end - self.step).min(self.steps_at_once());
            let block = due.into_iter().flatten().fold(longest, u64::min);
            self.velocity_halo = VelocityHalo::default();
            self.advance_block(block)?;
            if Some(block) == until_average {
                self.add_to_averages();
            }
            if Some(block) == until_weighing {
                let correction = &mut self.lattice.boundaries_mut().mass_correction;
                let comm = self.context.comm;
                timed(&mut self.sampling_times.reduce, || correction.close_period(comm))?;
            }
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.measure()
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.velocity_halo = VelocityHalo::fetch(self.context.comm, &self.grid, self.flow())?;
        Ok(())
    }

    fn state_hash(&self) -> Result<StateHash> {
        state_hash(&self.context, &self.grid, self.flow())
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Lbm<'_> {
    fn statistics(&self) -> Diagnostics {
        self.loads.as_ref().map(Loads::statistics).unwrap_or_default()
    }

    fn warnings(&self) -> Vec<String> {
        warnings(&self.problem, self.fastest)
    }

    fn why_unsteady(&self, tolerance: f64) -> Option<String> {
        self.imbalance(tolerance)
    }

    fn watched_values(&self) -> Result<Diagnostics> {
        let mut values = self.momenta()?;
        values.extend(PRESSURES.into_iter().zip(self.pressures));
        Ok(values)
    }

    fn take_report(&mut self) -> String {
        self.loads.as_mut().map(Loads::take_lines).unwrap_or_default()
    }

    fn restart_report(&mut self) -> bool {
        self.loads.as_mut().map(|loads| loads.history.restart_lines()).is_some()
    }

    fn upgraded_settings(&self, settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        recorded::upgraded(settings, &self.description.settings)
    }

    fn with_recorded_defaults(
        &self,
        settings: &BTreeMap<String, String>,
    ) -> Option<Box<dyn Blueprint>> {
        let present = &self.description.settings;
        let config = recorded::with_defaults(&self.config, &self.problem, [settings, present]);
        (config != self.config).then(|| Box::new(config) as _)
    }
}
