//! The solver as programs see it.

use std::collections::BTreeMap;

use haloflux_core::grid::Region;
use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, Timings};
use haloflux_io::View;
use haloflux_io::checkpoint::{Contents, Resumable, StateArray};
use haloflux_run::{Context, Convergence, Description, Diagnostics, Solver};

use crate::flow::Flow;
use crate::inspect::{Inspect, NodeState, Response};
use crate::problem::distribute;
use crate::{FemConfig, Load};

/// An incompressible flow. A step of [`Solver`] is a time step, or for a
/// steady flow one Newton iteration.
pub struct Fem<'a>(Box<dyn Inspect + 'a>);

impl<'a> Fem<'a> {
    /// Collective. Checks the config, shares the mesh out, and starts from the initial flow.
    pub fn new(config: &FemConfig, context: &Context<'a>) -> Result<Self> {
        let (problem, piece) = distribute(config, context)?;
        Ok(Self(match problem.dimensions() {
            2 => Box::new(Flow::<3>::new(context, problem, piece)?),
            _ => Box::new(Flow::<4>::new(context, problem, piece)?),
        }))
    }

    /// The fluid at each node that this rank owns.
    pub fn nodes(&self) -> impl Iterator<Item = NodeState> + use<> {
        self.0.nodes().into_iter()
    }

    /// Collective. What the fluid exerts on the boundaries of `forces.on`.
    pub fn load(&self) -> Result<Load> {
        self.0.load()
    }

    /// Collective. The residuals of momentum over the density and of continuity at the
    /// [`nodes`](Self::nodes), if their velocity and kinematic pressure had this `change`.
    /// Directions that a boundary holds are left out of both.
    #[doc(hidden)]
    pub fn residual_after(&mut self, change: &[[f64; 4]]) -> Result<Vec<[f64; 4]>> {
        self.0.respond(change, Response::Residual)
    }

    /// Collective. The derivative of those residuals along `change`, as GMRES forms it.
    #[doc(hidden)]
    pub fn jacobian_times(&mut self, change: &[[f64; 4]]) -> Result<Vec<[f64; 4]>> {
        self.0.respond(change, Response::Derivative)
    }
}

impl Solver for Fem<'_> {
    fn description(&self) -> &Description {
        self.0.description()
    }

    fn view(&self) -> View<'_> {
        self.0.view()
    }

    fn step(&self) -> u64 {
        self.0.step()
    }

    fn time(&self) -> f64 {
        self.0.time()
    }

    fn steps_left(&self) -> Option<u64> {
        self.0.steps_left()
    }

    fn convergence(&self) -> Option<Convergence> {
        self.0.convergence()
    }

    fn why_unsteady(&self, tolerance: f64) -> Option<String> {
        self.0.why_unsteady(tolerance)
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.0.advance(steps)
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.0.diagnose()
    }

    fn statistics(&self) -> Diagnostics {
        self.0.statistics()
    }

    fn doubts(&self) -> Vec<String> {
        self.0.doubts()
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.0.prepare_fields()
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.0.state_hash()
    }

    fn timings(&self) -> Timings {
        self.0.timings()
    }

    fn watched_values(&self) -> Result<Diagnostics> {
        self.0.watched_values()
    }

    fn restart_report(&mut self) -> bool {
        self.0.restart_report()
    }

    fn take_report(&mut self) -> String {
        self.0.take_report()
    }
}

impl Resumable for Fem<'_> {
    fn prepare_to_restore(&mut self, contents: &Contents) -> Result<()> {
        self.0.prepare_to_restore(contents)
    }

    fn prepare_to_save(&mut self) -> Result<()> {
        self.0.prepare_to_save()
    }

    fn state_arrays(&self) -> Vec<StateArray> {
        self.0.state_arrays()
    }

    fn state_scalars(&self) -> BTreeMap<String, f64> {
        self.0.state_scalars()
    }

    fn save_row(&self, array: usize, row: Region, values: &mut [f64]) {
        self.0.save_row(array, row, values)
    }

    fn restore_row(&mut self, array: usize, row: Region, values: &[f64]) {
        self.0.restore_row(array, row, values)
    }

    fn restored(&mut self, contents: &Contents) -> Result<()> {
        self.0.restored(contents)
    }
}
