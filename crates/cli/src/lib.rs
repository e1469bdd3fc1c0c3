//! The commands of the `haloflux` binary.

#![forbid(unsafe_code)]

mod inspect;
mod laboratory;
mod partition;
mod permeability;
mod templates;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use haloflux_comm::report_before_launch;
use haloflux_comm::{LaunchOptions, launch_with};
use haloflux_command::flags::{EXIT_STATUSES, RunFlags};
use haloflux_command::simulate::{self, Job};
use haloflux_command::{check, console, signals};
use haloflux_core::comm::Comm;
use haloflux_run::Interrupts;

pub use templates::ShippedFiles;

/// Distributed flow simulation. Run it alone, or under mpiexec.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUSES)]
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
    /// Do all but the time loop: settings, stability, memory per rank, disk use and a preview
    Check {
        /// A TOML case, or a CloverLeaf deck
        case: PathBuf,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Describe a mesh and its quality, a surface, or a checkpoint and whether it is sound
    Inspect {
        /// The mesh, surface or checkpoint
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// The zone of a file of SU2's, from 1
        #[arg(long, default_value_t = 1)]
        zone: usize,
    },
    /// Cut a mesh into a file of parts, of which each rank reads only its own
    Partition(partition::Partition),
    /// Print the JSON Schema of TOML cases
    Schema,
    /// Write NAME.toml, a commented case to start from; without a name, list them
    New {
        /// One of the built-in cases, or `job` for a Slurm script that resumes itself
        name: Option<String>,
        /// Replace a file of that name
        #[arg(long)]
        force: bool,
    },
    /// Report on a scanned rock: its permeability, its pores, its conduction and its drainage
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
        /// Run only the cases that take seconds, some of each solver
        #[arg(long, conflicts_with = "names")]
        quick: bool,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Measure this machine: memory, messages and real runs, with a profile and a report
    Bench(laboratory::Bench),
    /// Forecast a case's speed and memory on other rank counts, from a machine's profile
    Predict(laboratory::Predict),
    /// Find a case's fastest settings by short real runs, for `run --tuning`
    Tune(laboratory::Tune),
    /// Print a script that lets a shell complete commands and flags
    Completions {
        /// The shell
        shell: Shell,
    },
}

/// Prints on rank 0.
fn say(comm: &dyn Comm, line: impl std::fmt::Display) {
    if comm.rank() == 0 {
        console::print(line);
    }
}

/// Runs the command that the process was given.
pub fn main(shipped: &ShippedFiles) -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        Err(message) => {
            report_before_launch(|| _ = message.print());
            return ExitCode::from(message.exit_code() as u8);
        }
    };
    match &command {
        Command::Run { case, flags } => simulate::run(case, flags, &haloflux_solvers::read),
        Command::Check { case, flags } => check::run(case, flags, &haloflux_solvers::read),
        Command::Inspect { file, json, zone } => {
            let inspect = |comm: &dyn Comm| inspect::run(comm, file, *zone, *json);
            launch_with(LaunchOptions::default(), inspect, console::print_error).into()
        }
        Command::Partition(partition) => {
            let cut = |comm: &dyn Comm| comm.on_root(|| partition.run()).map(drop);
            launch_with(LaunchOptions::default(), cut, console::print_error).into()
        }
        Command::Schema => {
            report_before_launch(|| console::print(shipped.schema.trim_end()));
            ExitCode::SUCCESS
        }
        Command::New { name, force } => {
            let mut outcome = Ok(());
            report_before_launch(|| {
                outcome = templates::write_or_list(shipped, name.as_deref(), *force)
            });
            console::exit_code(outcome)
        }
        Command::Permeability { sample, flags } => {
            Job::launch(flags, &signals::listen(flags.wall_time), |job| sample.measure(job))
        }
        Command::Validate { names, quick, flags } => {
            let names = &if *quick { validate::quick_names() } else { names.clone() };
            Job::launch(flags, &Interrupts::default(), |job| validate::run(job, shipped, names))
        }
        Command::Bench(bench) => bench.run(),
        Command::Predict(predict) => predict.run(),
        Command::Tune(tune) => tune.run(),
        Command::Completions { shell } => {
            // The generator panics if its reader goes away.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "haloflux", &mut script);
            report_before_launch(|| console::print(String::from_utf8_lossy(&script).trim_end()));
            ExitCode::SUCCESS
        }
    }
}
