use std::time::Duration;

use haloflux_core::Error;
use haloflux_io::checkpoint;

use crate::steady::Steadiness;
use crate::{Convergence, Diagnostics, Progress, RunSettings, Solver};

/// What the loop has seen and spent.
#[derive(Default)]
pub(super) struct Log {
    pub first_step: u64,
    pub settings: RunSettings,
    pub diagnostics: Diagnostics,
    pub steadiness: Steadiness,
    pub stopped: Option<&'static str>,
    pub setup_time: Duration,
    pub stepping_time: Duration,
    pub checking_time: Duration,
    pub output_time: Duration,
}

impl Log {
    pub fn new(first_step: u64, settings: RunSettings, progress: checkpoint::LoopState) -> Self {
        // Checks at another spacing tell nothing about these.
        let values = if progress.check_every == settings.check_every {
            progress.monitor
        } else {
            Vec::new()
        };
        Self { first_step, settings, steadiness: Steadiness { values }, ..Self::default() }
    }

    pub fn monitor(&self, solver: &dyn Solver) -> f64 {
        self.diagnostics.get(&solver.description().monitor).unwrap_or(f64::NAN)
    }

    pub fn is_steady(&self) -> bool {
        let pair = self.steadiness.variation().zip(self.settings.steady_tolerance);
        pair.is_some_and(|(variation, tolerance)| variation <= tolerance)
    }

    /// `end` is the step by which the run will have ended, if that is known.
    pub fn progress(&self, solver: &dyn Solver, end: Option<u64>) -> Progress {
        let expected_end = self.expected_end(solver, end);
        Progress {
            step: solver.step(),
            expected_end,
            is_end_a_guess: self.settings.steady_tolerance.is_some() || expected_end != end,
            updates_per_second: self.speed(solver, self.loop_time().as_secs_f64()),
            monitor: self.monitor(solver),
            variation: self.steadiness.variation(),
        }
    }

    fn expected_end(&self, solver: &dyn Solver, end: Option<u64>) -> Option<u64> {
        let step = solver.step();
        match solver.convergence() {
            Some(Convergence::Reached) => return Some(step),
            Some(Convergence::Short { share, .. }) => {
                let guess = (share > 0.0).then(|| (step as f64 / share) as u64);
                return guess.into_iter().chain(end).min();
            }
            None => {}
        }
        let Some(tolerance) = self.settings.steady_tolerance else { return end };
        let steps_left = self.steadiness.checks_left(tolerance)? * self.settings.check_every as f64;
        let last_check = step - step % self.settings.check_every;
        Some(last_check.saturating_add(steps_left as u64).max(step).min(end.unwrap_or(u64::MAX)))
    }

    pub fn loop_time(&self) -> Duration {
        self.stepping_time + self.checking_time
    }

    pub fn speed(&self, solver: &dyn Solver, seconds: f64) -> f64 {
        let updates =
            (solver.step() - self.first_step) as f64 * solver.description().updates_per_step as f64;
        if updates > 0.0 { updates / seconds } else { 0.0 }
    }

    /// For a run that has come to its end.
    pub fn failure_to_converge(&self, solver: &dyn Solver) -> Option<Error> {
        if let (Some(Convergence::Short { account: how_far, .. }), None) =
            (solver.convergence(), self.stopped)
        {
            let steps = solver.step();
            return Some(Error::NotConverged(format!(
                "not converged after {steps} steps: {how_far}"
            )));
        }
        let tolerance = self
            .settings
            .steady_tolerance
            .filter(|_| !self.is_steady() && self.stopped.is_none())?;
        let variation = match self.steadiness.variation() {
            Some(variation) => {
                format!("still varies by {variation:.1e}, against a tolerance of {tolerance:e}")
            }
            None => "has been checked too few times to tell".to_owned(),
        };
        Some(Error::NotConverged(format!(
            "not steady after {} steps: {} {variation}\nremedy: raise `run.steps` or the solver's `end_time`, or leave out \
             `run.steady_tolerance` if the flow is not meant to settle",
            solver.step(),
            solver.description().monitor,
        )))
    }
}
