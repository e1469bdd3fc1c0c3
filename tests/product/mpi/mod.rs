//! Tests under a real launcher: `mpiexec`, or the one that `MPIEXEC` names. Each has a time limit.

mod command;
mod failures;

use std::env;
use std::io::{Write, stderr};
use std::process::Command;

use haloflux::comm::Comm;
use haloflux::{Error, LaunchOptions, Result, launch_with};

use crate::harness::{Ended, with_time_limit};

const EXCHANGERS: [&str; 2] = ["two-sided", "put-pscw"];

/// Holds the setting of a test that has started itself again as an MPI rank.
const RANK_VARIABLE: &str = "HALOFLUX_TEST_RANK_SETTING";

/// Open MPI's settings for more ranks than cores, as root. MPICH ignores them.
const OPEN_MPI_SETTINGS: [(&str, &str); 8] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
];

fn launch_by(launcher: &str, ranks: usize, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = with_time_limit(120, launcher);
    command.envs(OPEN_MPI_SETTINGS).args(["-n", &ranks.to_string()]).arg(program);
    command
}

fn mpiexec(ranks: usize, program: impl AsRef<std::ffi::OsStr>) -> Command {
    launch_by(&env::var("MPIEXEC").unwrap_or("mpiexec".into()), ranks, program)
}

/// A test whose body runs as an MPI job. A process can start MPI only once, so the test starts
/// itself again under the launcher.
struct MpiTest(&'static str);

impl MpiTest {
    /// In a rank, runs `job` with the run's setting and exits. `name` is the test's path.
    fn new(name: &'static str, job: impl Fn(&dyn Comm, &str) -> Result<()> + Sync) -> Self {
        let Ok(variable) = env::var(RANK_VARIABLE) else { return Self(name) };
        let (exchanger, setting) = variable.split_once(' ').unwrap();
        let mut options = LaunchOptions::default();
        options.exchanger = exchanger.parse().unwrap();
        let report =
            |error: &Error| stderr().write_all(format!("error: {error}\n").as_bytes()).unwrap();
        let status = launch_with(options, |comm| job(comm, setting), report);
        println!("rank ended with status {status}");
        std::process::exit(status.into())
    }

    fn run(&self, ranks: usize, exchanger: &str, setting: &str) -> Ended {
        let mut command = mpiexec(ranks, env::current_exe().unwrap());
        command.args([&format!("mpi::{}", self.0), "--exact", "--nocapture", "--include-ignored"]);
        Ended::of(command.env(RANK_VARIABLE, format!("{exchanger} {setting}")))
    }
}
