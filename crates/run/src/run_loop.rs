use std::path::Path;
use std::time::{Duration, Instant};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result, Timings, timed};
use haloflux_io::{History, append_text, replace_file};

use crate::folder::{HISTORY_FILE, SUMMARY_FILE};
use crate::output::{Output, OutputPlan};
use crate::steady::Steadiness;
use crate::summary::peak_memory_bytes;
use crate::{
    Context, Description, Destination, Diagnostics, OutputSettings, RankPlace, RunSettings, Solver,
    Spread, Summary,
};

/// Updates per rank between two reports of progress: a fraction of a second.
const UPDATES_PER_BURST: u64 = 20_000_000;
/// On a tiny grid, the fixed cost of a step is what counts.
const MOST_STEPS_PER_BURST: u64 = 10_000;

/// Hears how a run goes. Each rank has its own, and usually only that of rank 0 prints.
pub trait Observer {
    /// The run is about to make its first step.
    fn started(&mut self, _overview: &Overview) {}
    /// Some more steps are done.
    fn progressed(&mut self, _progress: &Progress) {}
    /// The run has ended, well or badly, and its summary is written.
    fn ended(&mut self, _summary: &Summary) {}
}

/// An observer that does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {}

/// What is about to run.
#[non_exhaustive]
pub struct Overview<'a> {
    /// The solver's own account.
    pub description: &'a Description,
    /// The ranks, threads and tuning.
    pub context: &'a Context<'a>,
    /// Where each rank runs. Only rank 0 is told.
    pub placement: &'a [RankPlace],
    /// Ranks along x, y and z.
    pub decomposition: [usize; 3],
    /// The variation of the monitor at which it is steady, if it is to stop there.
    pub steady_tolerance: Option<f64>,
    /// Where it writes.
    pub folder: &'a Path,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Steps made.
    pub step: u64,
    /// The step at which it will end. For a run to a steady state this is a guess, once one can
    /// be made.
    pub expected_end: Option<u64>,
    /// The speed so far.
    pub updates_per_second: f64,
    /// The solver's monitor at the last check.
    pub monitor: f64,
    /// Its variation over the last quarter of the run, if that is watched and known.
    pub variation: Option<f64>,
}

/// A solver with its settings, checked and ready to run.
pub struct Run<'a> {
    name: String,
    context: Context<'a>,
    solver: Box<dyn Solver + 'a>,
    settings: RunSettings,
    /// Set by the caller, and no failure to converge.
    stop_step: Option<u64>,
    output: OutputPlan,
    setup_time: Duration,
}

/// What the loop has seen and spent.
#[derive(Default)]
struct Log {
    first_step: u64,
    history: Option<History>,
    diagnostics: Diagnostics,
    steadiness: Steadiness,
    stepping_time: Duration,
    checking_time: Duration,
    output_time: Duration,
}

impl<'a> Run<'a> {
    /// Collective. Checks the settings, builds the solver, and checks the output against it. A bad
    /// value's key starts with `run` or `output`.
    pub fn new(
        name: &str,
        context: &Context<'a>,
        settings: RunSettings,
        output: &OutputSettings,
        build: impl FnOnce(&Context<'a>) -> Result<Box<dyn Solver + 'a>>,
    ) -> Result<Self> {
        let start = Instant::now();
        settings.validate().map_err(|error| error.within("run"))?;
        let solver = context.comm.agree(build(context))?;
        let output = OutputPlan::new(output, &*solver).map_err(|error| error.within("output"))?;
        let (name, context) = (name.to_owned(), context.clone());
        Ok(Self {
            name,
            context,
            solver,
            settings,
            stop_step: None,
            output,
            setup_time: start.elapsed(),
        })
    }

    /// Ends at this step in place of the settings' last one, without failing if it is unsteady.
    pub fn stop_at(&mut self, step: u64) {
        self.stop_step = Some(step);
    }

    fn require_an_end(&self) -> Result<()> {
        let has_own_end = self.solver.steps_left().is_some();
        if self.last_step().is_none() && self.settings.steady_tolerance.is_none() && !has_own_end {
            return Err(Error::Input(
                "nothing ends the run: give `steps` in [run], `--steps`, or if the solver has one, its `end_time`".into(),
            ));
        }
        Ok(())
    }

    /// The solver, to look at before or after the run.
    pub fn solver(&self) -> &dyn Solver {
        &*self.solver
    }

    /// Collective. Runs to the end. A blow-up or a failure to converge is an error, and leaves its
    /// summary too.
    pub fn execute(
        &mut self,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Summary> {
        self.require_an_end()?;
        let report = self.solver.description().report_file;
        let files: Vec<_> =
            self.output.files().chain([HISTORY_FILE, SUMMARY_FILE]).chain(report).collect();
        let folder = destination.create(self.context.comm, &files)?;
        let placement = RankPlace::gather(&self.context)?;
        observer.started(&Overview {
            placement: &placement,
            description: self.solver.description(),
            context: &self.context,
            decomposition: self.solver.grid().decomposition().parts(),
            steady_tolerance: self.settings.steady_tolerance,
            folder: &folder,
        });
        let mut log = Log { first_step: self.solver.step(), ..Log::default() };
        let failure = match self.march(&folder, &mut log, observer) {
            Ok(()) => self.failure_to_converge(&log),
            Err(blow_up @ Error::BlowUp { .. }) => Some(blow_up),
            // The other ranks may not have failed, so nothing collective can follow.
            Err(other) => return Err(other),
        };
        let mut summary = self.summarise(&log, placement, failure.as_ref())?;
        summary.verdict = self.solver.conclude(&summary);
        extend_report(self.context.comm, &mut *self.solver, &folder)?;
        let failure = failure.or_else(|| summary.verdict.clone()?.failure.map(Error::CheckFailed));
        let json = serde_json::to_string_pretty(&summary).expect("a summary has only string keys");
        self.context.comm.on_root(|| replace_file(&folder.join(SUMMARY_FILE), json + "\n"))?;
        observer.ended(&summary);
        failure.map_or(Ok(summary), Err)
    }

    fn march(&mut self, folder: &Path, log: &mut Log, observer: &mut dyn Observer) -> Result<()> {
        let mut output = Output::new(&self.output, folder);
        let (comm, settings, last_step) = (self.context.comm, self.settings, self.last_step());
        let solver = &mut *self.solver;
        let burst = (UPDATES_PER_BURST * comm.size() as u64)
            .div_ceil(solver.description().updates_per_step.max(1))
            .min(MOST_STEPS_PER_BURST);
        loop {
            let step = solver.step();
            let is_due = |every: u64| every > 0 && step.is_multiple_of(every);
            let own_end = solver.steps_left().map(|left| step.saturating_add(left));
            let end = last_step.into_iter().chain(own_end).min();
            let mut is_last = end.is_some_and(|end| step >= end);
            // Output is checked too, so that no file holds a silent NaN.
            if is_due(settings.check_every) || is_due(self.output.every) || is_last {
                log.diagnostics = Diagnostics::default();
                // Looking at the state that the run starts from is the last part of its set-up.
                let account = if step == log.first_step {
                    &mut self.setup_time
                } else {
                    &mut log.checking_time
                };
                log.diagnostics = timed(account, || solver.diagnose())?;
            }
            let monitor = log.diagnostics.get(solver.description().monitor).unwrap_or(f64::NAN);
            if is_due(settings.check_every) && settings.steady_tolerance.is_some() {
                log.steadiness.record(monitor);
                is_last |= log.is_steady(&settings);
            }
            let (variation, updates_per_second) =
                (log.steadiness.variation(), log.speed(solver, log.loop_time().as_secs_f64()));
            observer.progressed(&Progress {
                step,
                expected_end: log.expected_end(&settings, step, end.filter(|&end| end < u64::MAX)),
                updates_per_second,
                monitor,
                variation,
            });

            let writing = Instant::now();
            if is_due(settings.check_every) || is_last {
                comm.on_root(|| log.append_history(folder, solver))?;
            }
            if is_due(self.output.every) || is_last {
                output.write(comm, solver, &self.name)?;
            }
            extend_report(comm, solver, folder)?;
            log.output_time += writing.elapsed();
            if is_last {
                return Ok(());
            }
            let until_due = |every: u64| (every > 0).then(|| every - step % every);
            let limits = [
                until_due(settings.check_every),
                until_due(self.output.every),
                last_step.map(|last| last - step),
            ];
            timed(&mut log.stepping_time, || {
                solver.advance(limits.into_iter().flatten().fold(burst, u64::min))
            })?;
        }
    }

    fn last_step(&self) -> Option<u64> {
        self.stop_step.or(self.settings.steps)
    }

    fn failure_to_converge(&self, log: &Log) -> Option<Error> {
        let tolerance = self.settings.steady_tolerance?;
        let variation = match log.steadiness.variation() {
            Some(variation) => {
                format!("still varies by {variation:.1e}, against a tolerance of {tolerance:e}")
            }
            None => "has been checked too few times to tell".to_owned(),
        };
        (self.stop_step.is_none() && !log.is_steady(&self.settings)).then(|| {
            Error::NotConverged(format!(
                "not steady after {} steps: {} {variation}\nremedy: raise `run.steps`, or leave out \
                 `run.steady_tolerance` if the flow is not meant to settle",
                self.solver.step(),
                self.solver.description().monitor,
            ))
        })
    }

    fn summarise(
        &self,
        log: &Log,
        placement: Vec<RankPlace>,
        failure: Option<&Error>,
    ) -> Result<Summary> {
        let (comm, solver, description) =
            (self.context.comm, &*self.solver, self.solver.description());
        let Timings { compute, pack, wait, reduce } = solver.timings();
        let phases = [
            ("setup", self.setup_time),
            ("compute", compute),
            ("pack", pack),
            ("wait", wait),
            ("reduce", reduce + log.checking_time),
            ("output", log.output_time),
        ];
        let seconds =
            phases.into_iter().map(|(name, time)| Ok((name, Spread::over_ranks(comm, time)?)));
        Ok(Summary {
            solver: description.solver,
            steps: solver.step(),
            time: solver.time(),
            converged: match failure {
                Some(_) => Some(false),
                None => self.settings.steady_tolerance.map(|_| log.is_steady(&self.settings)),
            },
            error: failure.map(Error::to_string),
            verdict: None,
            ranks: comm.size(),
            threads: self.context.team.threads(),
            exchanger: comm.exchanger().name(),
            decomposition: solver.grid().decomposition().parts(),
            simd: self.context.tuning.simd.name(),
            state_hash: solver.state_hash()?.to_string(),
            updates_per_second: log.speed(solver, Spread::over_ranks(comm, log.loop_time())?.most),
            seconds: seconds.collect::<Result<_>>()?,
            peak_memory_bytes: peak_memory_bytes(comm)?,
            results: [&description.constants[..], &log.diagnostics.0].concat(),
            placement,
        })
    }
}

/// Collective.
fn extend_report(comm: &dyn Comm, solver: &mut dyn Solver, folder: &Path) -> Result<()> {
    let Some(file) = solver.description().report_file else { return Ok(()) };
    comm.on_root(|| append_text(&folder.join(file), &solver.take_report())).map(drop)
}

impl Log {
    fn is_steady(&self, settings: &RunSettings) -> bool {
        let pair = self.steadiness.variation().zip(settings.steady_tolerance);
        pair.is_some_and(|(variation, tolerance)| variation <= tolerance)
    }

    fn expected_end(
        &self,
        settings: &RunSettings,
        step: u64,
        last_step: Option<u64>,
    ) -> Option<u64> {
        let Some(tolerance) = settings.steady_tolerance else { return last_step };
        let steps_left = self.steadiness.checks_left(tolerance)? * settings.check_every as f64;
        let last_check = step - step % settings.check_every;
        Some(
            last_check
                .saturating_add(steps_left as u64)
                .max(step)
                .min(last_step.unwrap_or(u64::MAX)),
        )
    }

    fn loop_time(&self) -> Duration {
        self.stepping_time + self.checking_time
    }

    fn speed(&self, solver: &dyn Solver, seconds: f64) -> f64 {
        let updates =
            (solver.step() - self.first_step) as f64 * solver.description().updates_per_step as f64;
        if updates > 0.0 { updates / seconds } else { 0.0 }
    }

    fn append_history(&mut self, folder: &Path, solver: &dyn Solver) -> Result<()> {
        let (names, values): (Vec<_>, Vec<_>) = self.diagnostics.0.iter().copied().unzip();
        let history = match &mut self.history {
            Some(history) => history,
            none => none.insert(History::create(&folder.join(HISTORY_FILE), &names)?),
        };
        history.append(solver.step(), solver.time(), values.into_iter())
    }
}
