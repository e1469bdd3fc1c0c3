//! What the run loop needs of a solver.

mod blueprint;
mod hooks;

pub use blueprint::{Blueprint, Outline, Routine, RoutineKind, SolverConfig, Space};
pub use hooks::Hooks;

use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, Timings};
use haloflux_io::View;
use haloflux_io::checkpoint::SolverState;

use crate::Description;
use crate::diagnostics::Diagnostics;

/// A simulation that the run loop can drive. What it reports is the same on every rank, and does
/// not depend on the [`Tuning`](crate::Tuning) or on how the steps are grouped into calls.
///
/// A [`Model`](crate::Model) is the shorter way, where the state is fields, numbers and particles.
pub trait Solver {
    /// What stays the same throughout the run.
    fn description(&self) -> &Description;

    /// How far it has come.
    fn status(&self) -> Status;

    /// Collective. Makes this many steps, or fewer if its own end comes first.
    fn advance(&mut self, steps: u64) -> Result<()>;

    /// Collective. Measures the solution. Fails with
    /// [`Error::BlowUp`](haloflux_core::Error::BlowUp) if it is no longer sound.
    fn diagnose(&mut self) -> Result<Diagnostics>;

    /// Its fields. Those that are on request may be read only after
    /// [`prepare_fields`](Self::prepare_fields).
    fn view(&self) -> View<'_>;

    /// Collective. Registers all that it needs, beside its config, to go on with the bits of an unbroken
    /// run. After a restore it also takes up the checkpoint's step and time.
    fn state(&mut self, state: &mut SolverState) -> Result<()>;

    /// Collective. A hash of every owned value with its global index.
    fn state_hash(&self) -> Result<StateHash>;

    /// Collective. Makes the fields that are [on request](haloflux_io::FieldInfo::is_on_request)
    /// readable until the next step.
    fn prepare_fields(&mut self) -> Result<()> {
        Ok(())
    }

    /// What else it has to tell the run loop. By default, nothing.
    fn hooks(&mut self) -> &mut dyn Hooks {
        // A value of no size takes no memory to leak.
        Box::leak(Box::new(()))
    }

    /// The step of its [`status`](Self::status).
    fn step(&self) -> u64 {
        self.status().step
    }

    /// The time of its [`status`](Self::status).
    fn time(&self) -> f64 {
        self.status().time
    }
}

/// How far a solver has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Steps made so far.
    pub step: u64,
    /// The simulated time.
    pub time: f64,
    /// If the solver has an end of its own, such as a time, a guess at the steps until then. It is
    /// zero exactly when that end has come.
    pub steps_left: Option<u64>,
    /// If it iterates towards a solution, how near that is. Convergence is then its own end.
    pub convergence: Option<Convergence>,
    /// The steps that it makes in one pass, alike on all ranks. Multiples of them are fastest.
    pub steps_at_once: u64,
    /// Where this rank's time in [`Solver::advance`] went.
    pub timings: Timings,
}

impl Status {
    /// The status of a solver that has no end of its own, and makes one step at a time.
    pub fn new(step: u64, time: f64, timings: Timings) -> Self {
        Self { step, time, steps_left: None, convergence: None, steps_at_once: 1, timings }
    }

    /// This status with a guess at the steps until the solver's own end, if it has one.
    pub fn ending_in(self, steps_left: Option<u64>) -> Self {
        Self { steps_left, ..self }
    }

    /// The step at which the solver expects its own end.
    pub(crate) fn own_end(&self) -> Option<u64> {
        self.steps_left.map(|left| self.step.saturating_add(left))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.steps_left == Some(0) || self.convergence == Some(Convergence::Reached)
    }
}

pub(crate) fn ends_by_itself(solver: &dyn Solver) -> bool {
    let status = solver.status();
    status.steps_left.is_some() || status.convergence.is_some()
}

/// Whether an iteration has met its tolerance.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Convergence {
    /// It has.
    Reached,
    /// Not yet.
    #[doc(alias = "NotConverged")]
    Short {
        /// How much of the way it has come, from 0 to 1.
        share: f64,
        /// How far it has come in words, and the remedy if it has to stop here.
        account: String,
    },
}
