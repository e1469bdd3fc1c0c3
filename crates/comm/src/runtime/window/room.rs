use haloflux_core::comm::IntOp;
use haloflux_core::{Error, Result};

use crate::runtime::group::MpiGroup;

/// Where MPI libraries keep the windows of ranks that share a node.
const SHARED_MEMORY: &str = "/dev/shm";

/// Collective over the node. Fails if windows of `bytes` on each rank do not fit its shared
/// memory, because MPICH would make them and then die of a bus error.
pub(super) fn require_room(node: &MpiGroup, bytes: usize) -> Result<()> {
    let mut wanted = [bytes as i64];
    node.all_reduce(&mut wanted, IntOp::Sum)?;
    let free =
        rustix::fs::statvfs(SHARED_MEMORY).map(|room| room.f_bavail.saturating_mul(room.f_frsize));
    match free {
        Ok(free) if node.size > 1 && wanted[0] as u64 > free => Err(Error::Input(format!(
            "the windows on one node need {:.1} MB more of {SHARED_MEMORY}, which has {:.1} MB free\n\
             remedy: enlarge it (in Docker, `--shm-size`), or use `--exchanger two-sided`",
            wanted[0] as f64 / 1e6,
            free as f64 / 1e6,
        ))),
        _ => Ok(()),
    }
}
