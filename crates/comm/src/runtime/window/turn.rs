//! Open MPI before version 5 names a window's backing file after a number that disjoint
//! communicators can share (open-mpi/ompi#9492). Two that make windows at the same time on one node
//! then fail, or get the same memory. So they take turns.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;

use crate::runtime::rank_groups::RankGroups;

/// Collective. Waits until no other part of the job is making a window on any of our nodes. The
/// turn lasts as long as the claim that is returned.
pub(super) fn wait_for_turn(groups: &RankGroups) -> Result<Option<UnixDatagram>> {
    let world = SimpleCommunicator::world();
    if groups.all.size == world.size() as usize || !names_collide() {
        return Ok(None);
    }
    loop {
        let claim = (groups.node.rank == 0).then(claim_node).transpose();
        let mut is_taken =
            [claim.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse).into()];
        groups.all.all_reduce(&mut is_taken, IntOp::Max)?;
        if is_taken == [0] {
            return Ok(claim.ok().flatten());
        }
        // Two parts may each hold one node, so both let go, and come back at different times.
        drop(claim);
        std::thread::sleep(Duration::from_micros(500 + 97 * (world.rank() as u64 % 31)));
    }
}

/// An abstract socket's name serves as a lock that leaves no file, and ends with its process. It
/// holds the node's name, as the backing files do, because nodes that are containers share a kernel.
#[cfg(target_os = "linux")]
fn claim_node() -> io::Result<UnixDatagram> {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::SocketAddr;

    let node = mpi::environment::processor_name().map_err(io::Error::other)?;
    UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("haloflux-windows.{node}"))?)
}

#[cfg(not(target_os = "linux"))]
fn claim_node() -> io::Result<UnixDatagram> {
    Err(io::ErrorKind::Unsupported.into())
}

fn names_collide() -> bool {
    let version = mpi::environment::library_version().unwrap_or_default();
    let major =
        version.strip_prefix("Open MPI v").and_then(|rest| rest.split('.').next()?.parse().ok());
    major.is_some_and(|major: u32| major < 5)
}
