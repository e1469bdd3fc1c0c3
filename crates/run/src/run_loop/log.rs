use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use haloflux_core::{Error, Result};
use haloflux_io::checkpoint;

use crate::diagnostics::Diagnostics;
use crate::steady::{Steadiness, unsettled_component};
use crate::{Convergence, Description, Progress, RunSettings, Solver};
use haloflux_input::TimedInput;

/// What the loop has seen and spent.
#[derive(Default)]
pub(super) struct Log {
    pub first_step: u64,
    pub settings: RunSettings,
    pub diagnostics: Diagnostics,
    pub steadiness: Steadiness,
    /// The solver's watched diagnostics at the same checks.
    pub watched: BTreeMap<String, Vec<f64>>,
    /// Whether the last check found the run steady.
    pub is_steady: bool,
    /// Whether the solver's hook or the program's callback has ended the run, which is no failure to converge.
    pub is_called_off: bool,
    /// The step at which the case ends the run at the latest. An earlier stop is only a pause.
    pub horizon: Option<u64>,
    pub stopped: Option<&'static str>,
    /// About its files. Only rank 0 has them all.
    pub warnings: Vec<String>,
    pub setup_time: Duration,
    pub stepping_time: Duration,
    pub checking_time: Duration,
    pub output_time: Duration,
}

impl Log {
    pub fn new(
        first_step: u64,
        settings: RunSettings,
        horizon: Option<u64>,
        progress: checkpoint::LoopState,
    ) -> Self {
        let mut log = Self { first_step, settings, horizon, ..Self::default() };
        // Checks at another spacing tell nothing about these.
        if progress.check_every == settings.check_every {
            (log.steadiness.values, log.watched) = (progress.monitor, progress.watched);
        }
        log
    }

    pub fn monitor(&self, solver: &dyn Solver) -> f64 {
        self.diagnostics.get(&solver.description().monitor).unwrap_or(f64::NAN)
    }

    /// Collective. Takes in the diagnostics of a regular check, and tells whether they counted.
    pub fn record_check(&mut self, solver: &mut dyn Solver) -> Result<bool> {
        let (step, description) = (solver.step(), solver.description());
        let Some(tolerance) = self.settings.steady_tolerance else { return Ok(false) };
        let every = description.monitor_every;
        let is_stale = every > 0 && (step < every || step % every >= self.settings.check_every);
        if step < description.first_steady_step || is_stale {
            return Ok(false);
        }
        let further = solver.hooks().watched_values()?;
        self.steadiness.record(self.monitor(solver));
        for name in BTreeSet::from_iter(solver.description().watched.iter().flatten()) {
            if let Some(value) = self.diagnostics.get(name).or(further.get(name)) {
                self.watched.entry(name.clone()).or_default().push(value);
            }
        }
        self.is_steady = self.unsettled_result(solver, tolerance).is_none()
            && self.changing_input(solver, tolerance).is_none();
        Ok(true)
    }

    /// The steps between the checks that count.
    fn spacing(&self, solver: &dyn Solver) -> u64 {
        self.settings.check_every.max(solver.description().monitor_every)
    }

    fn unsettled_result(&self, solver: &mut dyn Solver, tolerance: f64) -> Option<String> {
        let Description { monitor, watched, .. } = solver.description();
        match self.steadiness.variation() {
            None => Some(format!("{monitor} has been checked too few times to tell")),
            Some(variation) if variation <= tolerance => watched
                .iter()
                .find_map(|vector| unsettled_component(&self.watched, vector, tolerance))
                .or_else(|| solver.hooks().why_unsteady(tolerance)),
            Some(variation) => Some(format!(
                "{monitor} still varies by {variation:.1e}, against a tolerance of {tolerance:e}"
            )),
        }
    }

    /// The key of an input that changes before the run's end, or did too lately for the monitor to show it.
    fn changing_input<'a>(&self, solver: &'a dyn Solver, tolerance: f64) -> Option<&'a str> {
        let (step, description) = (solver.step(), solver.description());
        let time_at = |at: u64| at as f64 * (solver.time() / step.max(1) as f64);
        let window = (self.steadiness.window() as u64 - 1).saturating_mul(self.spacing(solver));
        let since = step.saturating_sub(window.max(description.first_steady_step));
        let own_end = solver.status().own_end();
        let end = self.horizon.into_iter().chain(own_end).min().filter(|&end| end < u64::MAX);
        let changes =
            |input: &&TimedInput| input.changes_after(time_at(since), tolerance, end.map(time_at));
        description.inputs.iter().find(changes).map(TimedInput::key)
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
        match solver.status().convergence {
            Some(Convergence::Reached) => return Some(step),
            Some(Convergence::Short { share, .. }) => {
                let guess = (share > 0.0).then(|| (step as f64 / share) as u64);
                return guess.into_iter().chain(end).min();
            }
            None => {}
        }
        let Some(tolerance) = self.settings.steady_tolerance else { return end };
        let steps_left = self.steadiness.checks_left(tolerance)? * self.spacing(solver) as f64;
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
    pub fn failure_to_converge(&self, solver: &mut dyn Solver) -> Option<Error> {
        if self.stopped.is_some() {
            return None;
        }
        if let Some(Convergence::Short { account, .. }) = solver.status().convergence {
            let problem = format!("not converged after {} steps: {account}", solver.step());
            return Some(Error::NotConverged(problem));
        }
        let tolerance = self.settings.steady_tolerance.filter(|_| !self.is_steady)?;
        let input =
            self.changing_input(solver, tolerance).map(|key| format!("`{key}` still changes"));
        let reasons =
            Vec::from_iter(self.unsettled_result(solver, tolerance).into_iter().chain(input));
        let reasons = match reasons.is_empty() {
            true => "it has settled only since its last check".into(),
            false => reasons.join(", and "),
        };
        Some(Error::NotConverged(format!(
            "not steady after {} steps: {reasons}\nremedy: raise `run.steps` or the solver's `end_time`, or leave out \
             `run.steady_tolerance` if the flow is not meant to settle",
            solver.step(),
        )))
    }
}
