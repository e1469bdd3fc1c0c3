//! From a case to a finished run.

use std::path::Path;
use std::process::ExitCode;

use haloflux_comm::{LaunchOptions, launch_with};
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_run::{
    Blueprint, Case, Context, Destination, Interrupts, Observer, Override, Run, Summary,
};

use crate::flags::{JobFlags, RunFlags};
use crate::{console, printer, signals};

/// What is to be solved and how it is to be run, with the flags' overrides.
pub struct LoadedCase {
    /// The case, for its `run` and `output` tables.
    pub case: Case,
    /// The problem.
    pub blueprint: Box<dyn Blueprint>,
}

impl LoadedCase {
    /// Collective. Sets the problem up.
    pub fn prepare<'a>(&self, context: &Context<'a>) -> Result<Run<'a>> {
        self.case.prepare(&*self.blueprint, context)
    }

    /// Collective. Makes the checks that take no memory, and gives a context that finds the case's files.
    pub fn admit<'a>(&self, context: &Context<'a>) -> Result<Context<'a>> {
        self.case.admit(&*self.blueprint, context)
    }
}

/// Collective. Reads a case from a file, with some overrides.
pub type CaseReader<'r> = &'r (dyn Fn(&dyn Comm, &Path, &[Override]) -> Result<LoadedCase> + Sync);

/// The `run` command.
pub fn run(path: &Path, flags: &RunFlags, read: CaseReader) -> ExitCode {
    Job::launch(flags, &signals::listen(flags.wall_time), |job| {
        job.simulate_aloud(&read(job.comm(), path, &flags.overrides())?).map(drop)
    })
}

/// One rank of a command that simulates.
pub struct Job<'a> {
    context: Context<'a>,
    interrupts: &'a Interrupts,
    /// The command's flags.
    pub flags: &'a RunFlags,
}

/// A run that has ended well.
pub struct Finished<'a> {
    /// The run, with its solver.
    pub run: Run<'a>,
    /// What it has left in `summary.json`.
    pub summary: Summary,
}

/// Starts the ranks of `options` with the threads of `flags`, and runs `command` on each.
pub fn launch(
    flags: &JobFlags,
    options: LaunchOptions,
    command: impl Fn(Context) -> Result<()> + Sync,
) -> ExitCode {
    let rank = |comm: &dyn Comm| {
        let (tuning, warning) = flags.tuning(comm.size());
        warning.iter().filter(|_| comm.rank() == 0).for_each(|warning| console::warn(warning));
        command(Context::new(comm, tuning)?)
    };
    launch_with(options, rank, console::print_error).into()
}

impl<'a> Job<'a> {
    /// Starts the ranks and their threads, and runs `command` on each.
    pub fn launch(
        flags: &RunFlags,
        interrupts: &Interrupts,
        command: impl Fn(&Job) -> Result<()> + Sync,
    ) -> ExitCode {
        launch(&flags.job, flags.job.launch_options(), |context| {
            command(&Job { context, interrupts, flags })
        })
    }

    /// The ranks.
    pub fn comm(&self) -> &'a dyn Comm {
        self.context.comm
    }

    /// Collective. Runs into the folder that the flags name, and tells how it goes.
    pub fn simulate_aloud(&self, problem: &LoadedCase) -> Result<Summary> {
        let destination = self.flags.destination(problem.case.name());
        Ok(self.simulate(problem, &destination, &mut *printer(self.comm()))?.summary)
    }

    /// Collective. Nothing is written until the whole case has been found sound.
    pub fn simulate(
        &self,
        problem: &LoadedCase,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Finished<'a>> {
        destination.check(self.comm())?;
        let mut context = self.context.clone();
        context.is_resuming = destination.resumes(self.comm())?;
        let mut run = problem.prepare(&context)?;
        if let Some(step) = self.flags.steps {
            run.stop_at(step);
        }
        run.heed(self.interrupts.clone());
        let summary = run.execute(destination, observer)?;
        Ok(Finished { run, summary })
    }
}
