//! From a case to a finished run.

use std::process::ExitCode;

use haloflux::comm::Comm;
use haloflux::lbm::LbmConfig;
use haloflux::run::{Case, Context, Destination, Observer, Run, SolverConfig, Summary};
use haloflux::{Result, launch_with};

use crate::console;
use crate::flags::RunFlags;

/// Every solver. A new one needs one line here.
const SOLVERS: &[Registration] = &[Registration::of::<LbmConfig>()];

struct Registration {
    name: &'static str,
    prepare: for<'a> fn(&Case, &Context<'a>) -> Result<Run<'a>>,
}

impl Registration {
    const fn of<C: SolverConfig>() -> Self {
        Self { name: C::NAME, prepare: |case, context| case.prepare::<C>(context) }
    }
}

/// One rank of a command that simulates.
pub struct Job<'a> {
    context: Context<'a>,
    pub flags: &'a RunFlags,
}

/// A run that has ended well.
pub struct Finished<'a> {
    pub run: Run<'a>,
    pub summary: Summary,
}

impl<'a> Job<'a> {
    /// Starts the ranks and their threads, and runs `command` on each.
    pub fn launch(flags: &RunFlags, command: impl Fn(&Job) -> Result<()> + Sync) -> ExitCode {
        let rank =
            |comm: &dyn Comm| command(&Job { context: Context::new(comm, flags.tuning())?, flags });
        launch_with(flags.launch_options(), rank, console::print_error).into()
    }

    pub fn comm(&self) -> &'a dyn Comm {
        self.context.comm
    }

    /// Collective. Nothing is written until the whole case has been found sound.
    pub fn simulate(
        &self,
        mut case: Case,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Finished<'a>> {
        self.flags.overrides.iter().try_for_each(|change| case.set(change))?;
        let names: Vec<_> = SOLVERS.iter().map(|solver| solver.name).collect();
        let solver = &SOLVERS[case.solver(&names)?];
        destination.check(self.comm())?;
        let mut run = (solver.prepare)(&case, &self.context)?;
        if let Some(step) = self.flags.steps {
            run.stop_at(step);
        }
        let summary = run.execute(destination, observer)?;
        Ok(Finished { run, summary })
    }
}
