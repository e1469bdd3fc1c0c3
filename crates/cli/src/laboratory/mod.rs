//! The commands that measure, predict and tune.

mod bench;
mod predict;
mod tune;

pub use bench::Bench;
pub use predict::Predict;
pub use tune::Tune;

use std::fmt::Display;
use std::path::Path;

use clap::Args;
use haloflux_bench::{Effort, Lab, Subject};
use haloflux_command::console;
use haloflux_command::flags::{CaseFlags, JobFlags, count};
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_run::Context;

#[derive(Args)]
struct LabFlags {
    /// Take a first look, with fewer sizes and shorter timings
    #[arg(long)]
    quick: bool,
    /// The steps in one timing of a case [default: as many as take 80 ms]
    #[arg(long, value_name = "N", value_parser = count())]
    steps: Option<usize>,
    #[command(flatten)]
    case: CaseFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl LabFlags {
    /// Collective. Reads a case and sets it up once, so that a fault in it is told before any timing.
    /// The context finds the case's files.
    fn subject<'a>(&self, path: &Path, context: &Context<'a>) -> Result<(Subject, Context<'a>)> {
        let loaded = haloflux_solvers::read(context.comm, path, &self.case.overrides)?;
        loaded.prepare(context)?;
        let context = loaded.admit(context)?;
        Ok((Subject::of_case(loaded.case.name(), loaded.blueprint), context))
    }

    /// Collective.
    fn lab<'a>(&self, context: &Context<'a>) -> Result<Lab<'a>> {
        let mut lab = Lab::new(context, if self.quick { Effort::Quick } else { Effort::Full })?;
        self.steps.iter().for_each(|&steps| lab.time_steps(steps as u64));
        if context.comm.rank() == 0 {
            lab.warnings().iter().for_each(|warning| console::warn(warning));
        }
        Ok(lab)
    }
}

/// In-process ranks that fill this machine with so many threads each.
fn ranks_that_fill(threads: Option<usize>) -> usize {
    (std::thread::available_parallelism().map_or(1, usize::from) / threads.unwrap_or(1)).max(1)
}

fn say_fact(comm: &dyn Comm, label: &str, value: impl Display) {
    if comm.rank() == 0 {
        console::print_fact(label, value);
    }
}
