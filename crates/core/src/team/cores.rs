//! The cores that a rank may use.

use crate::Result;
use crate::comm::{Comm, IntOp};

/// Cores beyond this number are left out when a node's cores are shared among its ranks.
pub const MOST_CORES: usize = 1024;

/// Collective. The threads that every rank can run without taking cores from another.
pub fn fair_threads(comm: &dyn Comm) -> Result<usize> {
    let cores = allowed_cores();
    // How many of the node's ranks may run on each core, and then how many ranks it has.
    let mut users = vec![0; MOST_CORES + 1];
    cores.iter().chain(&[MOST_CORES]).for_each(|&core| users[core] = 1);
    comm.node_reduce(&mut users, IntOp::Sum)?;
    let mut share: f64 = cores.iter().map(|&core| 1.0 / users[core] as f64).sum();
    // A container's quota, which the node's ranks share, can be below the cores that it sees.
    let quota = available_parallelism();
    if quota < cores.len() {
        share = share.min(quota as f64 / users[MOST_CORES] as f64);
    }
    // The margin keeps three thirds from rounding down to nothing.
    let [fewest, _] = comm.range((share + 1e-6) as i64)?;
    Ok(fewest.max(1) as usize)
}

/// The cores on which this rank may run.
pub fn allowed_cores() -> Vec<usize> {
    #[cfg(target_os = "linux")]
    if let Ok(mask) = rustix::thread::sched_getaffinity(None) {
        let known = MOST_CORES.min(rustix::thread::CpuSet::MAX_CPU);
        return (0..known).filter(|&core| mask.is_set(core)).collect();
    }
    (0..available_parallelism().min(MOST_CORES)).collect()
}

/// Lets this thread, and those that it starts from now on, run on `cores`, as far as the system allows.
pub fn move_to_cores(cores: &[usize]) {
    #[cfg(target_os = "linux")]
    {
        let mut mask = rustix::thread::CpuSet::new();
        cores
            .iter()
            .filter(|&&core| core < rustix::thread::CpuSet::MAX_CPU)
            .for_each(|&core| mask.set(core));
        // A batch system may refuse, and `allowed_cores` then tells.
        _ = rustix::thread::sched_setaffinity(None, &mask);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = cores;
}

fn available_parallelism() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
