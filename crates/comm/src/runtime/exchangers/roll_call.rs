//! Stall timeouts for exchangers that block inside MPI.

use std::ffi::c_int;
use std::sync::Arc;

use haloflux_core::Result;
use haloflux_core::comm::{Exchanger, ExchangerKind, Link, Rank};

use crate::runtime::calls::Request;
use crate::runtime::group::Group;
use crate::runtime::patience::Awaited;
use crate::runtime::site::Site;
use crate::runtime::watchdog::Watchdog;

/// All ranks hold their roll calls in the same order, so one tag serves. Exchangers' tags start at 1.
const TAG: c_int = 0;

/// Hears from every neighbour before a call that blocks, so that a missing one can be named. The
/// watchdog sees to a rank that stalls after it has answered.
pub(super) struct RollCall {
    group: Group,
    neighbours: Arc<[Rank]>,
    /// Whether the call waits for all ranks.
    is_global: bool,
    is_held: bool,
    signals: Vec<(Rank, Request)>,
    watchdog: Watchdog,
}

impl RollCall {
    pub fn new(site: &Site, links: &[Link]) -> Self {
        Self {
            group: *site.all,
            neighbours: links.iter().map(|link| link.peer).collect(),
            is_global: matches!(
                site.comm.exchanger(),
                ExchangerKind::PutFence | ExchangerKind::GetFence
            ),
            is_held: site.all.patience.limit.is_some(),
            signals: Vec::with_capacity(2 * links.len()),
            watchdog: site.watchdog.clone(),
        }
    }

    /// For a window whose epochs have different groups. MPICH counts posts whoever sent them, so one
    /// from a rank that is an epoch ahead makes it start too soon, or hang. With it and its
    /// relatives, the roll call is always held.
    pub fn for_changing_groups(site: &Site, links: &[Link]) -> Self {
        let version = mpi::environment::library_version().unwrap_or_default();
        let roll_call = Self::new(site, links);
        Self { is_held: roll_call.is_held || !version.starts_with("Open MPI"), ..roll_call }
    }

    /// Runs `call` once every neighbour has come this far. Without a timeout, it usually runs at once.
    pub fn before<R>(&mut self, call: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.is_held {
            for &peer in self.neighbours.iter() {
                self.signals.push((peer, self.group.await_signal(peer, TAG)?));
                self.signals.push((peer, self.group.signal(peer, TAG)?));
            }
            for (peer, mut signal) in self.signals.drain(..) {
                self.group.patience.wait(Awaited::Peer(peer), || signal.is_done())?;
            }
            self.watchdog.count_roll_call();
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
    roll_call: RollCall,
}

impl<E> Watched<E> {
    pub fn new(site: &Site, links: &[Link], inner: E) -> Self {
        Self { inner, roll_call: RollCall::new(site, links) }
    }
}

impl<E: Exchanger> Exchanger for Watched<E> {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.roll_call.before(|| self.inner.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.roll_call.watched(|| self.inner.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.roll_call.before(|| self.inner.receive(unpack))
    }

    fn close(self: Box<Self>) -> Result<()> {
        let Self { inner, mut roll_call } = *self;
        roll_call.before(|| Box::new(inner).close())
    }
}
