//! The one loop that runs every solver.

mod log;
mod time_loop;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use haloflux_core::{Error, Result, Timings};
use haloflux_input::phrases::shown;
use haloflux_io::{View, replace_file};

use crate::checkpoints::{self, Checkpoints, Resumed};
use crate::disk::{DiskNeeds, disk_warning};
use crate::folder::{PARTIAL_FILE, PROVENANCE_FILE, SUMMARY_FILE, record_job};
use crate::forecast::Checked;
use crate::interrupt::InterruptMonitor;
use crate::output::{Output, OutputPlan};
use crate::solver::{Blueprint, ends_by_itself};
use crate::summary::peak_memory_bytes;
use crate::{
    Context, Convergence, Destination, Interrupts, Observer, OutputSettings, Overview, RankPlace,
    RankSeconds, RunSettings, Solver, Summary,
};
use log::Log;
use time_loop::{Callback, TimeLoop};

/// A solver with its settings, checked and ready to run.
pub struct Run<'a> {
    name: String,
    /// The text of its case, for checkpoints.
    pub(crate) case: String,
    context: Context<'a>,
    solver: Box<dyn Solver + 'a>,
    settings: RunSettings,
    /// Set by the caller, and no failure to converge.
    stop_step: Option<u64>,
    interrupts: Interrupts,
    callback: Option<Callback<'a>>,
    output: OutputPlan,
    /// What that plan was made from.
    output_settings: OutputSettings,
    disk_needs: DiskNeeds,
    /// Ranks along x, y and z.
    decomposition: [usize; 3],
    setup_time: Duration,
}

impl<'a> Run<'a> {
    /// Collective. Checks the settings and that the problem fits in memory, and then builds the
    /// solver. A bad value's key starts with `run` or `output`, or is the blueprint's.
    pub fn new(
        name: &str,
        context: &Context<'a>,
        blueprint: &dyn Blueprint,
        settings: RunSettings,
        output: &OutputSettings,
    ) -> Result<Self> {
        let (start, context) = (Instant::now(), &context.for_run(&settings));
        let checked = Checked::new(context, blueprint, settings, output)?;
        context.inputs.require_same(context.comm)?;
        checked.outline.require_memory(context)?;
        let (comm, split) = (context.comm, context.tuning.split);
        let solver = comm.agree(blueprint.build(context))?;
        context.inputs.require_same(comm)?;
        let decomposition = match solver.view() {
            // A solver may have chosen another grid of ranks, for its balance.
            View::Grid(fields) => fields.grid().decomposition().parts(),
            View::Mesh(mesh) => {
                checked.output.locate(comm, mesh)?;
                checked.outline.decomposition(comm.size(), split)?.parts()
            }
        };
        Ok(Self {
            name: name.to_owned(),
            context: context.clone(),
            solver,
            decomposition,
            settings,
            stop_step: None,
            interrupts: Interrupts::default(),
            callback: None,
            disk_needs: checked.disk_needs(),
            case: checked.outline.source,
            output: checked.output,
            output_settings: output.clone(),
            setup_time: start.elapsed(),
        })
    }

    /// Ends at this step in place of the settings' last one, without failing if it is unsteady.
    pub fn stop_at(&mut self, step: u64) {
        self.stop_step = Some(step);
    }

    /// Lets these stop it early.
    #[doc(alias = "set_interrupts")]
    pub fn heed(&mut self, interrupts: Interrupts) {
        self.interrupts = interrupts;
    }

    /// Has `call` look at the solver on every rank, every so many steps, with all of its fields readable.
    /// If it breaks on any rank, that step is the last, and gets the output of one.
    pub fn call_every(
        &mut self,
        steps: u64,
        call: impl FnMut(&dyn Solver) -> Result<ControlFlow<()>> + 'a,
    ) {
        self.callback = Some(Callback { every: steps.max(1), call: Box::new(call) });
    }

    /// The solver, to look at before or after the run.
    pub fn solver(&self) -> &dyn Solver {
        &*self.solver
    }

    /// Collective. The solver's fields as they are now, with those that are only made on request.
    pub fn view(&mut self) -> Result<View<'_>> {
        self.solver.prepare_fields()?;
        Ok(self.solver.view())
    }

    /// Collective. Runs to the end, or until it is interrupted. A blow-up or a failure to converge
    /// is an error, and leaves its summary too.
    pub fn execute(
        &mut self,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Summary> {
        let (comm, last_step, start) = (self.context.comm, self.last_step(), Instant::now());
        let has_an_end =
            last_step.is_some() || ends_by_itself(&*self.solver) || self.callback.is_some();
        self.settings.require_an_end(has_an_end)?;
        if !has_an_end {
            self.require_inputs_to_settle()?;
        }
        let claimed = destination.claim(comm)?;
        let resumed = self.resume(destination)?;
        let is_resumable = self.settings.checkpoint_every > 0
            || self.settings.checkpoint_seconds.is_some_and(|seconds| seconds > 0.0)
            || self.interrupts.deadline.is_some()
            || destination.resumed_folder().is_some();
        let (folder, step) = (&claimed.path, self.solver.step());
        claimed.prepare(comm, &self.files(is_resumable), resumed.is_some())?;
        comm.on_root(|| {
            resumed.iter().try_for_each(|resumed| resumed.set_journal_aside(folder))?;
            record_job(folder, self.case.trim_start(), step, comm.size())
        })?;
        let placement = RankPlace::gather(&self.context)?;
        self.setup_time += start.elapsed();
        self.announce(observer, folder, &placement, resumed.as_ref(), is_resumable);

        let progress = resumed.as_ref().map(|resumed| resumed.progress.clone()).unwrap_or_default();
        let mut journal = progress.journal.clone();
        if progress.check_every != self.settings.check_every {
            checkpoints::forget_checks(&mut journal);
        }
        let horizon = self.settings.steps.map(|steps| steps.max(self.stop_step.unwrap_or(0)));
        let output =
            Output::open(comm, &self.output, (folder, &self.name), &mut *self.solver, &progress)?;
        let mut time_loop = TimeLoop {
            callback: self.callback.as_mut(),
            comm,
            folder: &claimed,
            output,
            output_every: self.output.every,
            checkpoints: Checkpoints {
                comm,
                folder,
                writers: self.output.writers,
                case: &self.case,
                last: resumed.as_ref().map(|_| step),
                journal,
            },
            is_resumable,
            monitor: InterruptMonitor::new(
                &self.interrupts,
                self.settings.checkpoint_seconds,
                self.disk_needs.checkpoint_bytes,
            ),
            next_poll: step,
            log: Log::new(step, self.settings, horizon, progress),
            last_step,
        };
        let outcome = time_loop.run(&mut *self.solver, observer);
        let TimeLoop { mut output, log, .. } = time_loop;
        let failure = match outcome {
            Ok(()) => log
                .failure_to_converge(&mut *self.solver)
                .filter(|_| self.stop_step.is_none() && !log.is_called_off),
            Err(shared @ (Error::BlowUp { .. } | Error::NotConverged(_))) => Some(shared),
            // The other ranks may not have failed, so nothing collective can follow.
            Err(other) => return Err(other),
        };
        let mut summary = self.summarise(&log, placement, failure.as_ref())?;
        summary.warnings.extend(self.solver.hooks().warnings());
        summary.results.extend(self.solver.hooks().statistics().0);
        summary.resumed_from = resumed.as_ref().map(|_| step);
        summary.file_warnings =
            [resumed.map(|own| own.warnings).unwrap_or_default(), log.warnings].concat();
        summary.file_warnings.extend(self.output.warning.clone());
        summary.verdict = self.solver.hooks().conclude(&summary);
        output.extend_report(&mut *self.solver)?;
        output.finish(&*self.solver)?;
        let failure = failure.or_else(|| summary.verdict.clone()?.failure.map(Error::CheckFailed));
        let json = serde_json::to_string_pretty(&summary).expect("a summary has only string keys");
        comm.on_root(|| replace_file(&folder.join(SUMMARY_FILE), json + "\n"))?;
        claimed.finish(comm)?;
        observer.ended(&summary);
        failure.map_or(Ok(summary), Err)
    }

    fn last_step(&self) -> Option<u64> {
        self.stop_step.or(self.settings.steps)
    }

    /// A run that only steadiness ends would go on for ever under an input that never settles.
    fn require_inputs_to_settle(&self) -> Result<()> {
        let tolerance = self.settings.steady_tolerance.unwrap_or(0.0);
        let mut inputs = self.solver.description().inputs.iter();
        match inputs.find(|input| input.settling_time(tolerance, None).is_none()) {
            None => Ok(()),
            Some(input) => Err(Error::Input(format!(
                "nothing ends the run: `{}` never stops changing, so the flow cannot become steady. \
                 Give `steps` in [run], or the solver's `end_time`",
                input.key()
            ))),
        }
    }

    fn resume(&mut self, destination: &Destination) -> Result<Option<Resumed>> {
        let Some(folder) = destination.resumed_folder() else { return Ok(None) };
        // A config that cannot be built leaves the differences to be shown.
        if let Some(config) =
            checkpoints::recorded_defaults(self.context.comm, folder, &mut *self.solver)?
            && let Ok(run) =
                Self::new(&self.name, &self.context, &*config, self.settings, &self.output_settings)
        {
            (self.solver, self.output) = (run.solver, run.output);
            (self.disk_needs, self.decomposition) = (run.disk_needs, run.decomposition);
        }
        let resumed = checkpoints::resume(self.context.comm, folder, &mut *self.solver)?;
        let Some(Resumed { path, progress, .. }) = &resumed else { return Ok(None) };
        self.output.require_same_exports(progress)?;
        match self.last_step() {
            Some(last) if last < self.solver.step() => Err(Error::Input(format!(
                "{} is past the last step, {last}: steps count from the start of the simulation",
                path.display()
            ))),
            _ => Ok(resumed),
        }
    }

    fn files(&self, is_resumable: bool) -> Vec<String> {
        let description = self.solver.description();
        let mut names = vec![SUMMARY_FILE, PROVENANCE_FILE];
        names.extend(description.report_file);
        names.extend(is_resumable.then_some(PARTIAL_FILE));
        names.extend(&description.attachments);
        self.output
            .files(description)
            .into_iter()
            .chain(names.into_iter().map(str::to_owned))
            .collect()
    }

    fn announce(
        &self,
        observer: &mut dyn Observer,
        folder: &Path,
        placement: &[RankPlace],
        resumed: Option<&Resumed>,
        is_resumable: bool,
    ) {
        // A resumed run has made room for its checkpoints already, and one that ends by itself may be short.
        let last_step = self
            .last_step()
            .filter(|_| !ends_by_itself(&*self.solver) && self.settings.steady_tolerance.is_none());
        let needed =
            self.disk_needs.total(self.solver.step(), last_step, is_resumable && resumed.is_none());
        let mut warnings = resumed.map(|resumed| resumed.warnings.clone()).unwrap_or_default();
        if self.context.comm.rank() == 0 {
            warnings.extend(disk_warning(needed, folder));
        }
        warnings.extend(self.output.warning.clone());
        observer.started(&Overview {
            placement,
            description: self.solver.description(),
            context: &self.context,
            decomposition: self.decomposition,
            steady_tolerance: self.settings.steady_tolerance,
            resumed_from: resumed.map(|resumed| resumed.path.as_path()),
            warnings: &warnings,
            folder,
        });
    }

    fn summarise(
        &self,
        log: &Log,
        placement: Vec<RankPlace>,
        failure: Option<&Error>,
    ) -> Result<Summary> {
        let (comm, solver, description) =
            (self.context.comm, &*self.solver, self.solver.description());
        let Timings { compute, pack, wait, reduce, .. } = solver.status().timings;
        let phases = [
            ("setup", self.setup_time + log.setup_time),
            ("compute", compute),
            ("pack", pack),
            ("wait", wait),
            ("reduce", reduce + log.checking_time),
            ("output", log.output_time),
        ];
        let seconds =
            phases.into_iter().map(|(name, time)| Ok((name, RankSeconds::over_ranks(comm, time)?)));
        Ok(Summary {
            solver: description.solver,
            steps: solver.step(),
            time: solver.time(),
            converged: match failure {
                Some(_) => Some(false),
                None => (solver.status().convergence.map(|own| own == Convergence::Reached))
                    .or(self.settings.steady_tolerance.map(|_| log.is_steady)),
            },
            error: failure.map(|error| shown(&error.to_string())),
            warnings: description.warnings.clone(),
            file_warnings: Vec::new(),
            stopped: log.stopped,
            resumed_from: None,
            verdict: None,
            ranks: comm.size(),
            threads: self.context.team.threads(),
            exchanger: comm.exchanger().name(),
            decomposition: self.decomposition,
            simd: self.context.tuning.simd.name(),
            state_hash: solver.state_hash()?.to_string(),
            updates_per_second: log
                .speed(solver, RankSeconds::over_ranks(comm, log.loop_time())?.most),
            seconds: seconds.collect::<Result<_>>()?,
            peak_memory_bytes: peak_memory_bytes(comm)?,
            results: [&description.constants.0[..], &log.diagnostics.0].concat(),
            placement,
        })
    }
}
