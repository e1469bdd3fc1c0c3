//! From a case to a finished run.

use std::path::Path;
use std::process::ExitCode;

use haloflux::comm::Comm;
use haloflux::hydro::{Deck, HydroConfig};
use haloflux::lbm::LbmConfig;
use haloflux::run::{Case, CaseFile, Context, Destination, Observer, Run, SolverConfig, Summary};
use haloflux::{Result, launch_with};

use crate::console;
use crate::flags::RunFlags;

/// Every solver. A new one needs one line here.
const SOLVERS: &[Registration] =
    &[Registration::of::<LbmConfig>(), Registration::of::<HydroConfig>()];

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

    /// Collective. Runs a case or a deck, and tells how it goes.
    pub fn run_file(&self, path: &Path) -> Result<()> {
        let file = CaseFile::read(self.comm(), path)?;
        let (name, observer) = (file.name(), &mut *console::observer(self.comm()));
        let destination = self.flags.destination(&name);
        let has_ending =
            |ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
        // People keep decks under names such as clover.in.bm16.
        if has_ending("in") || !has_ending("toml") && Deck::is_deck(file.text()) {
            let deck = Deck::parse(&path.display().to_string(), file.text())?;
            self.simulate_deck(deck, &name, &destination, observer).map(drop)
        } else {
            self.simulate(file.parse()?, &destination, observer).map(drop)
        }
    }

    /// Collective.
    pub fn simulate(
        &self,
        mut case: Case,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Finished<'a>> {
        self.flags.overrides.iter().try_for_each(|change| case.set(change))?;
        let names: Vec<_> = SOLVERS.iter().map(|solver| solver.name).collect();
        let solver = &SOLVERS[case.solver(&names)?];
        self.execute(|| (solver.prepare)(&case, &self.context), destination, observer)
    }

    /// Collective.
    pub fn simulate_deck(
        &self,
        mut deck: Deck,
        name: &str,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Finished<'a>> {
        self.flags.overrides.iter().try_for_each(|change| deck.set(change))?;
        self.execute(|| deck.prepare(name, &self.context), destination, observer)
    }

    /// Nothing is written until the whole case has been found sound.
    fn execute(
        &self,
        prepare: impl FnOnce() -> Result<Run<'a>>,
        destination: &Destination,
        observer: &mut dyn Observer,
    ) -> Result<Finished<'a>> {
        destination.check(self.comm())?;
        let mut run = prepare()?;
        if let Some(step) = self.flags.steps {
            run.stop_at(step);
        }
        let summary = run.execute(destination, observer)?;
        Ok(Finished { run, summary })
    }
}
