//! Tests under a real launcher: `mpiexec`, or the one that `MPIEXEC` names. Each has a time limit.

mod command;
mod embedding;
mod examples;
mod exchangers;
mod failures;
mod files;
mod laboratory;
mod manual;
mod soundness;

use std::env;
use std::io::{Write, stderr};
use std::process::Command;

use haloflux::comm::{Comm, ExchangerKind};
use haloflux::{CommOptions, Error, LaunchOptions, Result, launch_with};

use crate::harness::{Ended, with_time_limit};

/// Every exchanger of MPI.
fn exchangers() -> impl Iterator<Item = ExchangerKind> {
    ExchangerKind::ALL.iter().copied().filter(|kind| kind.needs_mpi())
}

/// Holds the setting of a test that has started itself again as an MPI rank.
const RANK_VARIABLE: &str = "HALOFLUX_TEST_RANK_SETTING";

/// What such a rank prints before it ends MPI.
const JOB_DONE: &str = "rank has done its job";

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

/// In seconds, for a job that may have to take turns on two cores.
const TIME_LIMIT: u32 = 400;

fn is_mpich() -> bool {
    haloflux::mpi::environment::library_version().unwrap().contains("MPICH")
}

fn launch_by(launcher: &str, ranks: usize, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = with_time_limit(TIME_LIMIT, launcher);
    command.envs(OPEN_MPI_SETTINGS).args(["-n", &ranks.to_string()]).arg(program);
    command
}

fn mpiexec(ranks: usize, program: impl AsRef<std::ffi::OsStr>) -> Command {
    launch_by(&env::var("MPIEXEC").unwrap_or("mpiexec".into()), ranks, program)
}

/// `program` on two emulated nodes of two ranks each.
fn on_two_nodes(seconds: u32, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command =
        with_time_limit(seconds, concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/two-nodes"));
    command.arg(if is_mpich() { "mpich" } else { "openmpi" }).arg("2").arg(program);
    command.env("HALOFLUX_ANNOUNCE_FINALIZE", "1");
    command
}

/// A test whose body runs as an MPI job. A process can start MPI only once, so the test starts
/// itself again under the launcher.
struct MpiTest(&'static str);

/// What one launch of such a test is to do: words, of which `key=value` ones set [`CommOptions`].
struct Setting(String);

impl Setting {
    /// In a rank, the setting of its launch.
    fn of_this_rank() -> Option<Self> {
        env::var(RANK_VARIABLE).ok().map(Self)
    }

    fn get<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.0.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
    }

    fn options(&self) -> CommOptions {
        let mut options = CommOptions::default();
        options.exchanger = self.get("exchanger").unwrap_or_default();
        options.count_limit = self.get("count_limit").unwrap_or(options.count_limit);
        options.stall_timeout = self.get("stall_timeout").map(std::time::Duration::from_secs);
        options
    }
}

impl MpiTest {
    /// In a rank, runs `job` with the launch's setting and exits. `name` is the test's path.
    fn new(name: &'static str, job: impl Fn(&dyn Comm, &Setting) -> Result<()> + Sync) -> Self {
        let Some(setting) = Setting::of_this_rank() else { return Self(name) };
        let mut options = LaunchOptions::default();
        (options.ranks, options.comm) = (setting.get("ranks"), setting.options());
        let report =
            |error: &Error| stderr().write_all(format!("error: {error}\n").as_bytes()).unwrap();
        let job = |comm: &dyn Comm| job(comm, &setting).inspect(|()| println!("{JOB_DONE}"));
        Self::exit(launch_with(options, job, report))
    }

    fn exit(status: u8) -> ! {
        println!("rank ended with status {status}");
        std::process::exit(status.into())
    }

    fn run(&self, ranks: usize, setting: &str) -> Ended {
        self.run_by(mpiexec(ranks, env::current_exe().unwrap()), setting)
    }

    fn run_by(&self, mut command: Command, setting: &str) -> Ended {
        command.args([&format!("mpi::{}", self.0), "--exact", "--nocapture", "--include-ignored"]);
        Ended::of(command.env(RANK_VARIABLE, setting))
    }
}

impl Ended {
    /// Between nodes, MPICH 4.0 now and then hangs in `MPI_Finalize`, in plain C programs too. That alone is
    /// forgiven, so all four ranks of [`on_two_nodes`] must have said that they got there.
    #[track_caller]
    fn succeeds_but_for_finalising(self) -> Self {
        let ended = if self.status == 124 && is_mpich() { self } else { self.succeeds() };
        let finalising = ended.stderr.matches("calls MPI_Finalize with status 0").count();
        assert_eq!(finalising, 4, "{ended:?}");
        ended
    }

    /// A launcher can exit with 0 although no rank ran the test, or one left early.
    #[track_caller]
    fn succeeds_on(self, ranks: usize) -> Self {
        let ended = self.succeeds();
        assert_eq!(ended.stdout.matches("rank ended with status 0").count(), ranks, "{ended:?}");
        ended
    }
}
