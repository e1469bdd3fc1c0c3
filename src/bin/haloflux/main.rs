//! The `haloflux` command.

mod console;
mod flags;
mod permeability;
mod simulate;
mod templates;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use haloflux::report_before_launch;

use flags::RunFlags;
use simulate::Job;

/// Distributed flow simulation. Run it alone, or under mpiexec.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 2 bad input, 3 blow-up or no convergence, 1 anything else."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a case
    Run {
        /// A TOML case, such as `haloflux new` writes, or a CloverLeaf deck
        case: PathBuf,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Write NAME.toml, a commented case to start from; without a name, list them
    New {
        /// One of the built-in cases
        name: Option<String>,
        /// Replace a file of that name
        #[arg(long)]
        force: bool,
    },
    /// Compute the permeability of a raw voxel sample
    Permeability {
        #[command(flatten)]
        sample: permeability::Sample,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Run published cases, and set our results beside theirs
    Validate {
        /// The cases to run; by default, all
        #[arg(value_parser = validate::names(), ignore_case = true)]
        names: Vec<String>,
        #[command(flatten)]
        flags: RunFlags,
    },
}

fn main() -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(message) => {
            report_before_launch(|| _ = message.print());
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    match &command {
        Command::Run { case, flags } => Job::launch(flags, |job| job.run_file(case)),
        Command::New { name, force } => {
            let mut outcome = Ok(());
            report_before_launch(|| outcome = templates::write_or_list(name.as_deref(), *force));
            console::exit_code(outcome)
        }
        Command::Permeability { sample, flags } => Job::launch(flags, |job| sample.measure(job)),
        Command::Validate { names, flags } => Job::launch(flags, |job| validate::run(job, names)),
    }
}
