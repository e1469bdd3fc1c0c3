//! Open MPI before version 5 names a window's backing file after a number that disjoint
//! communicators can share (open-mpi/ompi#9492). Two that make windows at the same time on one node
//! then fail, or get the same memory. So they take turns, by a lock on the folder of those files.

use std::fs::{File, TryLockError};
use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use super::room::SHARED_MEMORY;
use crate::runtime::exchangers::Site;

/// Collective. Waits until no other part of the job is making a window on any of our nodes. The
/// turn lasts as long as the file that is returned.
pub(super) fn wait_for_turn(site: &Site) -> Result<Option<File>> {
    let world = SimpleCommunicator::world();
    if site.all.size == world.size() as usize || !names_collide() {
        return Ok(None);
    }
    loop {
        let folder = File::open(SHARED_MEMORY).ok().filter(|_| site.node.rank == 0);
        let attempt = folder.as_ref().map(File::try_lock);
        let mut is_taken = [i64::from(matches!(attempt, Some(Err(TryLockError::WouldBlock))))];
        site.all.all_reduce(&mut is_taken, IntOp::Max)?;
        if is_taken == [0] {
            return Ok(folder);
        }
        // Two parts may each hold one node, so both let go, and come back at different times.
        drop(folder);
        std::thread::sleep(Duration::from_micros(500 + 97 * (world.rank() as u64 % 31)));
    }
}

fn names_collide() -> bool {
    let version = mpi::environment::library_version().unwrap_or_default();
    let major =
        version.strip_prefix("Open MPI v").and_then(|rest| rest.split('.').next()?.parse().ok());
    major.is_some_and(|major: u32| major < 5)
}
