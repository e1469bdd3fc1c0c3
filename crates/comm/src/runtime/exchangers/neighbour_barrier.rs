//! Stall timeouts for exchangers that block inside MPI.

use std::ffi::c_int;
use std::sync::Arc;

use haloflux_core::Result;
use haloflux_core::comm::{Exchanger, ExchangerKind, Link, Rank};

use crate::runtime::calls::Request;
use crate::runtime::group::MpiGroup;
use crate::runtime::rank_groups::RankGroups;
use crate::runtime::timeout::Awaited;
use crate::runtime::watchdog::Watchdog;

/// All ranks hold their roll calls in the same order, so one tag serves. Exchangers' tags start at 1.
const TAG: c_int = 0;

/// Hears from every neighbour before a call that blocks, so that a missing one can be named. The
/// watchdog sees to a rank that stalls after it has answered.
pub(super) struct NeighbourBarrier {
    group: MpiGroup,
    neighbours: Arc<[Rank]>,
    /// Whether the call waits for all ranks.
    is_global: bool,
    is_held: bool,
    signals: Vec<(Rank, Request)>,
    watchdog: Watchdog,
}

impl NeighbourBarrier {
    pub fn new(groups: &RankGroups, links: &[Link]) -> Self {
        Self {
            group: *groups.all,
            neighbours: links.iter().map(|link| link.peer).collect(),
            is_global: matches!(
                groups.comm.exchanger(),
                ExchangerKind::PutFence | ExchangerKind::GetFence
            ),
            is_held: groups.all.timeout.limit.is_some(),
            signals: Vec::with_capacity(2 * links.len()),
            watchdog: groups.watchdog.clone(),
        }
    }

    /// For a window whose epochs have different groups. MPICH counts posts whoever sent them, so one
    /// from a rank that is an epoch ahead makes it start too soon, or hang. With it and its
    /// relatives, the roll call is always held.
    pub fn for_changing_groups(groups: &RankGroups, links: &[Link]) -> Self {
        let version = mpi::environment::library_version().unwrap_or_default();
        let barrier = Self::new(groups, links);
        Self { is_held: barrier.is_held || !version.starts_with("Open MPI"), ..barrier }
    }

    /// Runs `call` once every neighbour has come this far. Without a timeout, it usually runs at once.
    pub fn before<R>(&mut self, call: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.is_held {
            for &peer in self.neighbours.iter() {
                self.signals.push((peer, self.group.await_signal(peer, TAG)?));
                self.signals.push((peer, self.group.signal(peer, TAG)?));
            }
            for (peer, mut signal) in self.signals.drain(..) {
                self.group.timeout.wait(Awaited::Peer(peer), || signal.is_done())?;
            }
            self.watchdog.count_barrier();
        }
        self.watched(call)
    }

    fn watched<R>(&self, call: impl FnOnce() -> R) -> R {
        self.watchdog.over((!self.is_global).then_some(&self.neighbours), call)
    }
}

/// An exchanger with a roll call before each send and receive.
pub(super) struct Watched<E> {
    inner: E,
    barrier: NeighbourBarrier,
}

impl<E> Watched<E> {
    pub fn new(groups: &RankGroups, links: &[Link], inner: E) -> Self {
        Self { inner, barrier: NeighbourBarrier::new(groups, links) }
    }
}

impl<E: Exchanger> Exchanger for Watched<E> {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.barrier.before(|| self.inner.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.barrier.watched(|| self.inner.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.barrier.before(|| self.inner.receive(unpack))
    }

    fn close(self: Box<Self>) -> Result<()> {
        let Self { inner, mut barrier } = *self;
        barrier.before(|| Box::new(inner).close())
    }
}
