//! The command of a solver of one's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use haloflux_comm::report_before_launch;
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_run::{Blueprint, Case, CaseFile, Model, Override, SolverConfig};

use crate::flags::{EXIT_STATUSES, RunFlags};
use crate::simulate::{self, LoadedCase};

/// Run it alone, or under mpiexec.
#[derive(Parser)]
#[command(after_help = EXIT_STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a case
    Run(OwnFlags),
    /// Do all but the time loop: settings, memory per rank, disk use and a preview
    Check(OwnFlags),
}

#[derive(clap::Args)]
struct OwnFlags {
    /// A TOML case
    case: PathBuf,
    #[command(flatten)]
    flags: RunFlags,
}

/// The whole command line of a [`Model`]: `run CASE` and `check CASE`, with the flags of `haloflux`.
pub fn main<M: Model>() -> ExitCode {
    command(M::NAME, Case::model::<M>)
}

/// As [`main`], for a config that is a [`Blueprint`] itself, as those of the five solvers are.
pub fn main_of_solver<C: SolverConfig>() -> ExitCode {
    command(C::NAME, |case| {
        case.solver(&[(C::NAME, C::OTHER_TABLES)]).and_then(|_| case.blueprint::<C>())
    })
}

fn command(name: &'static str, blueprint: fn(&Case) -> Result<Box<dyn Blueprint>>) -> ExitCode {
    let mut words = Vec::<OsString>::from_iter(std::env::args_os());
    // A case alone is run.
    if words.get(1).is_some_and(|word| Path::new(word).extension().is_some()) {
        words.insert(1, "run".into());
    }
    let matches = Arguments::command().name(name).try_get_matches_from(words);
    let command = match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => arguments.command,
        Err(message) => {
            report_before_launch(|| _ = message.print());
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    let read = |comm: &dyn Comm, path: &Path, overrides: &[Override]| {
        let mut case = CaseFile::read(comm, path)?.parse()?;
        overrides.iter().try_for_each(|change| case.set(change))?;
        Ok(LoadedCase { blueprint: blueprint(&case)?, case })
    };
    match &command {
        Command::Run(OwnFlags { case, flags }) => simulate::run(case, flags, &read),
        Command::Check(OwnFlags { case, flags }) => crate::check::run(case, flags, &read),
    }
}
