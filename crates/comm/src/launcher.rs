//! What `mpiexec` or `srun` tells a process before MPI starts.

use std::env;
use std::time::Duration;

use haloflux_core::Error;

/// The variables that hold the job's size and this process's rank, and the flags that give a rank
/// `T` cores.
struct Family {
    size: &'static str,
    rank: &'static str,
    flags_for_cores: &'static str,
}

/// Open MPI, MPICH and its relatives, and Slurm, which is last because `mpiexec` may itself run
/// under `srun`.
const FAMILIES: [Family; 3] = [
    Family {
        size: "OMPI_COMM_WORLD_SIZE",
        rank: "OMPI_COMM_WORLD_RANK",
        flags_for_cores: "give mpiexec `--bind-to none`, or `--map-by slot:PE=T`",
    },
    Family {
        size: "PMI_SIZE",
        rank: "PMI_RANK",
        flags_for_cores: "give mpiexec `-bind-to none` or `-bind-to core:T`, or srun `--cpus-per-task=T`",
    },
    Family {
        size: "SLURM_STEP_NUM_TASKS",
        rank: "SLURM_PROCID",
        flags_for_cores: "give srun `--cpus-per-task=T`",
    },
];

/// A launcher kills the whole job when one process fails, so the others leave rank 0 this long.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// The launcher that started this process.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launcher {
    pub size: usize,
    pub rank: usize,
}

impl Launcher {
    pub fn detect() -> Option<Self> {
        let number = |name: &str| env::var(name).ok()?.parse().ok();
        let launcher = FAMILIES.iter().find_map(|family| {
            Some(Self { size: number(family.size)?, rank: number(family.rank).unwrap_or(0) })
        })?;
        // A single `srun` task is how people get a shell on a node, and needs no MPI.
        (launcher.size > 1 || number("SLURM_STEP_NUM_TASKS") != Some(1)).then_some(launcher)
    }
}

/// Runs `report` once per job, for what every process finds before MPI starts, such as a bad
/// flag. Under a launcher, the other processes wait here until rank 0 has had its say.
pub fn report_before_launch(report: impl FnOnce()) {
    match Launcher::detect() {
        Some(Launcher { rank: 1.., .. }) => std::thread::sleep(TIME_TO_REPORT),
        _ => report(),
    }
}

/// The flags with which the launcher of this process gives each rank `cores` cores, if it has one.
pub fn pinning_remedy(cores: usize) -> Option<String> {
    let family = FAMILIES.iter().find(|family| env::var_os(family.size).is_some())?;
    Some(family.flags_for_cores.replace('T', &cores.to_string()))
}

/// Whether `mpiexec` or `srun` started this process.
pub fn is_under_launcher() -> bool {
    Launcher::detect().is_some()
}

/// Reports an error that every process has found on its own, and returns its status.
pub(crate) fn refuse(error: Error, report: &dyn Fn(Error) -> u8) -> u8 {
    let status = error.exit_status();
    report_before_launch(|| _ = report(error));
    status
}
