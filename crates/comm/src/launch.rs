use std::sync::Once;

use haloflux_core::comm::{Comm, ExchangerKind, in_process_with_timeout};
use haloflux_core::team::{Team, fair_threads};
use haloflux_core::{Error, Result};

use crate::LaunchOptions;
use crate::launcher::{Launcher, refuse};
use crate::panics::QuietPanics;

/// More threads than this are a typing error, and would exhaust the machine.
const MOST_IN_PROCESS_RANKS: usize = 4096;

/// Collective. Runs `job` on every rank, and returns the process's exit status.
///
/// Under `mpiexec` or `srun` this process is one rank, and otherwise all ranks are its threads.
/// Each rank gets its own threads, on which stencils and rayon's parallel iterators run.
/// If any rank fails or panics, `report` is called with the cause, once in the whole job. Ranks
/// that cannot be reached are aborted, and then this function does not return.
#[inline]
pub fn launch_with(
    options: LaunchOptions,
    job: impl Fn(&dyn Comm) -> Result<()> + Sync,
    report: impl Fn(&Error) + Sync,
) -> u8 {
    // The job is then compiled beside the user's own functions, which it can inline.
    launch_erased(options, &job, &report)
}

fn launch_erased(
    options: LaunchOptions,
    job: &(dyn Fn(&dyn Comm) -> Result<()> + Sync),
    report: &(dyn Fn(&Error) + Sync),
) -> u8 {
    let panics = QuietPanics::install();
    let report = |error: Error| {
        let error = panics.explain(error);
        report(&error);
        error.exit_status()
    };
    let job = |comm: &dyn Comm| {
        let threads = options.threads.map_or_else(|| fair_threads(comm), Ok)?;
        comm.agree(Team::adopt(threads))?;
        job(comm)
    };
    let launcher = Launcher::detect();
    let uses_mpi = match uses_mpi(options, launcher) {
        Ok(uses_mpi) => uses_mpi,
        Err(error) => return refuse(error, &report),
    };
    match uses_mpi {
        #[cfg(feature = "mpi")]
        true => crate::runtime::run(options.comm, launcher, &job, &report),
        _ => run_in_process(options, &job, &report),
    }
}

fn run_in_process(
    options: LaunchOptions,
    job: &(dyn Fn(&dyn Comm) -> Result<()> + Sync),
    report: &(dyn Fn(Error) -> u8 + Sync),
) -> u8 {
    let giving_up = Once::new();
    let rank = |comm: &dyn Comm| match job(comm) {
        // The thread that stalled may never end, and only the end of the process stops it.
        Err(stall @ Error::Stalled { .. }) => {
            giving_up.call_once(|| std::process::exit(report(stall).into()));
            unreachable!("the process has ended")
        }
        outcome => outcome,
    };
    in_process_with_timeout(options.ranks.unwrap_or(1), options.comm.stall_timeout, rank)
        .map_or_else(report, |_| 0)
}

fn uses_mpi(options: LaunchOptions, launcher: Option<Launcher>) -> Result<bool> {
    let (ranks, exchanger) = (options.ranks, options.comm.exchanger);
    let refusal = match (launcher, ranks) {
        (Some(Launcher { size, .. }), _) if !cfg!(feature = "mpi") => format!(
            "an MPI launcher started this program, but it was built without MPI, so each of the \
             {size} processes would run alone: build it with `--features mpi`, or run it with \
             `--ranks {size}` and no launcher"
        ),
        (Some(Launcher { size, .. }), Some(ranks)) if ranks != size => format!(
            "`--ranks {ranks}` asks for in-process ranks, but the launcher started {size}: leave \
             one of the two out"
        ),
        (Some(Launcher { size: 2.., .. }), _) if exchanger == ExchangerKind::Threads => {
            "the exchanger `threads` joins ranks in one process: run with `--ranks` and no launcher"
                .to_owned()
        }
        (Some(_), _) => return Ok(exchanger != ExchangerKind::Threads),
        (None, _) if exchanger.needs_mpi() && !cfg!(feature = "mpi") => format!(
            "the exchanger `{exchanger}` needs MPI: build with `--features mpi` and run under mpiexec"
        ),
        (None, Some(ranks @ 2..)) if exchanger.needs_mpi() => format!(
            "the exchanger `{exchanger}` needs MPI ranks: use `mpiexec -n {ranks}` in place of `--ranks`"
        ),
        (None, Some(ranks)) if ranks > MOST_IN_PROCESS_RANKS => {
            format!("one process holds at most {MOST_IN_PROCESS_RANKS} ranks, not {ranks}")
        }
        (None, _) => return Ok(exchanger.needs_mpi()),
    };
    Err(Error::Input(refusal))
}
