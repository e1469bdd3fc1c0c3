//! What `mpiexec` or `srun` tells a process before MPI starts.

use std::env;
use std::time::Duration;

/// The variables that hold the job's size and this process's rank: Open MPI's, those of MPICH and
/// its relatives, and Slurm's. Slurm's come last, because `mpiexec` may itself run under `srun`.
const VARIABLES: [(&str, &str); 3] = [
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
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
        let launcher = VARIABLES.iter().find_map(|(size, rank)| {
            Some(Self { size: number(size)?, rank: number(rank).unwrap_or(0) })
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
