//! Everything that calls MPI. All calls come from the thread that started it.

mod all_to_all;
mod calls;
mod collectives;
mod communicator;
mod datatype;
mod ending;
mod exchangers;
mod file;
mod group;
mod loans;
mod rank_groups;
mod registry;
mod slots;
mod timeout;
mod watchdog;
mod window;

pub use communicator::MpiComm;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use haloflux_core::comm::{Comm, ExchangerKind};
use haloflux_core::{Error, Result};
use mpi::Threading;
use mpi::traits::Communicator;

use crate::CommOptions;
use crate::launcher::{Launcher, refuse};
use ending::Ending;

/// With this variable set, each rank says when it has ended. That tells a hang in MPI from one of ours.
const ANNOUNCE_FINALIZE: &str = "HALOFLUX_ANNOUNCE_FINALIZE";

/// Starts MPI, runs `job` as one of its ranks, ends MPI, and returns the exit status.
pub(crate) fn run(
    options: CommOptions,
    launcher: Option<Launcher>,
    job: &dyn Fn(&dyn Comm) -> Result<()>,
    report: &(dyn Fn(Error) -> u8 + Sync),
) -> u8 {
    // More than FUNNELED breaks Open MPI's windows over TCP.
    let Some((universe, _)) = mpi::initialize_with_threading(Threading::Funneled) else {
        return report(Error::Misuse(
            "MPI has been started already: give its communicator to `MpiComm::new`".into(),
        ));
    };
    let world = universe.world();
    if let Some(Launcher { size: size @ 2.., .. }) = launcher.filter(|_| world.size() == 1) {
        return refuse(foreign_launcher(size), report);
    }
    // The exchanger is chosen inside the job, so that a refusal is reported like any other error.
    let plain = CommOptions { exchanger: ExchangerKind::TwoSided, ..options };
    let started =
        Ending::prepare(&world, options).and_then(|e| Ok((e, MpiComm::new(&world, plain)?)));
    let (ending, comm) = started.unwrap_or_else(|error| world.abort(report(error).into()));
    let status = comm.watchdog().keep_watch(report, || {
        let outcome =
            catch_unwind(AssertUnwindSafe(|| job(&*comm.with_exchanger(options.exchanger)?)));
        let outcome =
            outcome.unwrap_or_else(|payload| Err(Error::from_panic(comm.rank(), &*payload)));
        ending.conclude(comm, outcome, report)
    });
    if std::env::var_os(ANNOUNCE_FINALIZE).is_some() {
        let line = format!("rank {} calls MPI_Finalize with status {status}\n", world.rank());
        _ = std::io::stderr().write_all(line.as_bytes());
    }
    // Dropping the universe finalises MPI, which is safe only because every rank gets here.
    status
}

fn foreign_launcher(size: usize) -> Error {
    let version = mpi::environment::library_version().unwrap_or_default();
    let library: Vec<_> =
        version.split([',', '\n', '\0']).take(1).flat_map(str::split_whitespace).collect();
    Error::Input(format!(
        "the launcher started {size} processes, but MPI sees each one alone, so the launcher \
         belongs to another MPI library: use the mpiexec of the one that this program was built \
         with ({}), or give srun the right `--mpi` option",
        library.join(" ")
    ))
}
