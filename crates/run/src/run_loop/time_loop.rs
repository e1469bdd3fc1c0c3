use std::ops::ControlFlow;
use std::time::Instant;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result, timed};

use super::log::Log;
use crate::checkpoints::Checkpoints;
use crate::diagnostics::Diagnostics;
use crate::folder::Folder;
use crate::interrupt::{InterruptMonitor, Poll};
use crate::observer::Observer;
use crate::output::Output;
use crate::settings::RunSettings;
use crate::solver::{Solver, Status};

/// Updates per rank between two reports of progress: a fraction of a second.
const UPDATES_PER_BURST: u64 = 20_000_000;
/// Interrupts are looked for at every check, at multiples of this if checks are rarer, and between
/// those if steps are slow.
const MOST_STEPS_BETWEEN_POLLS: u64 = 100;

type Call<'a> = Box<dyn FnMut(&dyn Solver) -> Result<ControlFlow<()>> + 'a>;

/// What the program has the run call, every so many steps.
pub(super) struct Callback<'a> {
    pub every: u64,
    pub call: Call<'a>,
}

/// A run under way.
pub(super) struct TimeLoop<'a, 'c, 'r> {
    pub callback: Option<&'c mut Callback<'r>>,
    pub comm: &'a dyn Comm,
    pub folder: &'a Folder<'a>,
    pub output: Output<'a>,
    pub output_every: u64,
    pub checkpoints: Checkpoints<'a>,
    /// Whether the last step gets a checkpoint.
    pub is_resumable: bool,
    pub monitor: InterruptMonitor<'a>,
    pub next_poll: u64,
    pub log: Log,
    pub last_step: Option<u64>,
}

impl TimeLoop<'_, '_, '_> {
    /// Collective.
    pub fn run(&mut self, solver: &mut dyn Solver, observer: &mut dyn Observer) -> Result<()> {
        let RunSettings { check_every, checkpoint_every, .. } = self.log.settings;
        let burst = (UPDATES_PER_BURST * self.comm.size() as u64)
            .div_ceil(solver.description().updates_per_step.max(1));
        let call_every = self.callback.as_ref().map_or(0, |callback| callback.every);
        let periods =
            [check_every, self.output_every, checkpoint_every, self.poll_every(), call_every];
        while !self.attend(solver, observer)? {
            let Status { step, steps_at_once, .. } = solver.status();
            let burst = burst.next_multiple_of(steps_at_once);
            let until_due =
                periods.into_iter().filter(|&every| every > 0).map(|every| every - step % every);
            let until_due = until_due.chain(self.last_step.map(|last| last - step));
            let steps = until_due.fold(burst.min(self.next_poll - step), u64::min);
            timed(&mut self.log.stepping_time, || solver.advance(steps))?;
        }
        Ok(())
    }

    fn poll_every(&self) -> u64 {
        self.log.settings.check_every.min(MOST_STEPS_BETWEEN_POLLS)
    }

    /// Does all that is due at the present step, and tells whether the run is over.
    fn attend(&mut self, solver: &mut dyn Solver, observer: &mut dyn Observer) -> Result<bool> {
        let (step, settings) = (solver.step(), self.log.settings);
        let is_first = step == self.log.first_step;
        let is_due = |every: u64| every > 0 && step.is_multiple_of(every);
        let status = solver.status();
        let end = self.last_step.into_iter().chain(status.own_end()).min();
        let mut is_last = end.is_some_and(|end| step >= end) || status.has_ended();
        let is_check = is_due(settings.check_every);
        let is_polling = is_check || is_due(self.poll_every()) || step >= self.next_poll;
        let Poll { stop, is_checkpoint_due, .. } =
            if is_polling { self.poll(solver)? } else { Poll::default() };
        let is_asked = is_due(settings.checkpoint_every) && !is_first
            || is_checkpoint_due && settings.checkpoint_seconds.is_some()
            || stop.is_some();
        let is_saved = is_asked || is_checkpoint_due;
        // Whatever is written is checked first, so that no file holds a silent NaN.
        let is_called = self.callback.as_ref().is_some_and(|callback| is_due(callback.every));
        if is_first || is_check || is_due(self.output_every) || is_saved || is_last || is_called {
            self.check(solver, is_first, observer)?;
        }
        let is_recorded = is_check && self.log.record_check(solver)?;
        is_last |= self.log.is_steady;
        let is_ended = is_check && solver.hooks().ends_here()?;
        let is_called_off = is_called && self.call_back(solver)?;
        self.log.is_called_off = (is_ended || is_called_off) && !is_last;
        is_last |= self.log.is_called_off;
        self.log.stopped = stop.filter(|_| !is_last);
        observer.progressed(&self.log.progress(solver, end.filter(|&end| end < u64::MAX)));

        let writing = Instant::now();
        if is_check || is_last {
            self.output.record_check(solver, &self.log.diagnostics)?;
        }
        if is_due(self.output_every) || is_last {
            self.output.write(solver)?;
        }
        self.output.extend_report(solver)?;
        let is_asked = is_asked || is_last && self.is_resumable;
        // A run that has saved itself unasked does so at its end too, so that it is not resumed from before.
        let is_kept = self.checkpoints.last.is_some()
            || solver.description().keeps_last_state && settings.checkpoint_seconds.is_none();
        if (is_saved || is_asked || is_last && is_kept) && self.checkpoints.last != Some(step) {
            match self.save(solver, is_recorded) {
                Err(failure @ (Error::Write { .. } | Error::PeerFailed(_))) if !is_asked => {
                    let own = matches!(failure, Error::Write { .. }).then(|| failure.to_string());
                    let cause = self.comm.first_text(own)?.unwrap_or_default();
                    let warning =
                        format!("the run goes on without a checkpoint at step {step}: {cause}");
                    self.warn(observer, warning);
                }
                other => other?,
            }
        }
        self.log.output_time += writing.elapsed();
        Ok(is_last || stop.is_some())
    }

    /// Collective.
    fn poll(&mut self, solver: &dyn Solver) -> Result<Poll> {
        self.folder.require_held()?;
        let poll = self.monitor.poll(self.comm, solver.step())?;
        self.next_poll =
            solver.step() + poll.steps_ahead.next_multiple_of(solver.status().steps_at_once);
        Ok(poll)
    }

    /// Collective. Tells whether the callback asks for the end on any rank.
    fn call_back(&mut self, solver: &mut dyn Solver) -> Result<bool> {
        let Some(Callback { call, .. }) = &mut self.callback else { return Ok(false) };
        if solver.view().fields().iter().any(|field| field.is_on_request) {
            solver.prepare_fields()?;
        }
        Ok(self.comm.total(call(solver)?.is_break().into())? > 0)
    }

    fn warn(&mut self, observer: &mut dyn Observer, warning: String) {
        observer.warned(&warning);
        self.log.warnings.push(warning);
    }

    fn check(
        &mut self,
        solver: &mut dyn Solver,
        is_first: bool,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let log = &mut self.log;
        log.diagnostics = Diagnostics::default();
        // Looking at the state that the run starts from is the last part of its set-up.
        let account = if is_first { &mut log.setup_time } else { &mut log.checking_time };
        let diagnostics = timed(account, || solver.diagnose())?;
        let undefined = diagnostics.0.iter().find(|entry| !entry.1.is_finite());
        if let Some((name, value)) = undefined.filter(|_| !solver.description().allows_nan) {
            let remedy = "see that the case's sizes, speeds, densities and references are of a sensible order";
            return Err(Error::blow_up(solver.step(), format!("`{name}` is {value}"), remedy));
        }
        log.diagnostics = diagnostics;
        if is_first {
            for warning in self.output.start_history(solver.step(), &self.log.diagnostics)? {
                self.warn(observer, warning);
            }
        }
        Ok(())
    }

    /// A run that resumes makes this step's check again, so only earlier ones are saved.
    fn save(&mut self, solver: &mut dyn Solver, is_recorded: bool) -> Result<()> {
        let (start, mut progress) = (Instant::now(), self.output.progress(solver)?);
        progress.check_every = self.log.settings.check_every;
        let earlier = |values: &[f64]| {
            let values = &values[..values.len().saturating_sub(is_recorded.into())];
            Vec::from_iter(values.iter().copied().filter(|value| value.is_finite()))
        };
        progress.monitor = earlier(&self.log.steadiness.values);
        let watched = self.log.watched.iter();
        progress.watched = watched.map(|(name, values)| (name.clone(), earlier(values))).collect();
        let outcome = self.checkpoints.write(solver, progress);
        self.monitor.has_saved(start);
        outcome
    }
}
