//! The solver as programs see it.

use haloflux_core::Result;
use haloflux_core::reduce::StateHash;
use haloflux_io::View;
use haloflux_io::checkpoint::SolverState;
use haloflux_run::{Context, Description, Diagnostics, Hooks, Solver, Status};

use crate::discretisation::distribute;
use crate::flow::FemState;
use crate::inspect::{Inspect, NodeState, Response};
use crate::{FemConfig, Load};

/// An incompressible flow. A step of [`Solver`] is a time step, or for a
/// steady flow one Newton iteration.
pub struct Fem<'a>(Box<dyn Inspect + 'a>);

impl<'a> Fem<'a> {
    /// Collective. Checks the config, shares the mesh out, and starts from the initial flow.
    pub fn new(config: &FemConfig, context: &Context<'a>) -> Result<Self> {
        let distributed = distribute(config, context)?;
        Ok(Self(match distributed.0.dimensions() {
            2 => Box::new(FemState::<3>::new(context, distributed)?),
            _ => Box::new(FemState::<4>::new(context, distributed)?),
        }))
    }

    /// The fluid at each node that this rank owns.
    pub fn nodes(&self) -> impl Iterator<Item = NodeState> + use<> {
        self.0.nodes().into_iter()
    }

    /// The `temperature` or a tracer, by its name, with the place of each node that this rank owns. Those within solids are among them.
    pub fn scalar(&self, name: &str) -> Option<Vec<([f64; 3], f64)>> {
        self.0.scalar(name)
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

    fn status(&self) -> Status {
        self.0.status()
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.0.advance(steps)
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.0.diagnose()
    }

    fn view(&self) -> View<'_> {
        self.0.view()
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.0.state(state)
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.0.state_hash()
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.0.prepare_fields()
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self.0.hooks()
    }
}
