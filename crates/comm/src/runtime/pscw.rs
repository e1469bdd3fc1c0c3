use haloflux_core::Result;
use haloflux_core::comm::transport::introduce;
use haloflux_core::comm::{Comm, Exchanger, Link, Rank};

use super::calls::wait_until;
use super::group::Group;
use super::slots::{Slots, Staging};
use super::window::{Peers, Window};

/// Puts into the neighbours' windows, synchronised with those neighbours only.
///
/// The window is exposed again as soon as it has been read, so a sender seldom waits for it.
pub(super) struct PutPscw {
    outgoing: Staging,
    window: Window,
    incoming: Slots,
    peers: Peers,
    /// For each link, the peer and where our message goes in its window.
    targets: Vec<(Rank, usize)>,
    has_arrived: bool,
}

impl PutPscw {
    /// Collective.
    pub fn open(comm: &dyn Comm, group: &Group, links: &[Link]) -> Result<Self> {
        let incoming = Slots::incoming(links);
        let window = Window::allocate(group, incoming.bytes())?;
        let displacements = introduce(comm, links, |nth| window.displacement(incoming.start(nth)))?;
        let peers = Peers::new(group, links.iter().map(|link| link.peer))?;
        window.post(&peers)?;
        let targets = links.iter().map(|link| link.peer).zip(displacements).collect();
        Ok(Self {
            outgoing: Staging::new(Slots::outgoing(links)),
            window,
            incoming,
            peers,
            targets,
            has_arrived: false,
        })
    }
}

impl Exchanger for PutPscw {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        for nth in 0..self.targets.len() {
            // SAFETY: the last access is complete, so MPI has let go of the message.
            pack(nth, unsafe { &mut *self.outgoing.message(nth) });
        }
        self.window.start_access(&self.peers)?;
        for (nth, &(peer, displacement)) in self.targets.iter().enumerate() {
            // SAFETY: the peer keeps a slot of this length for us, and reads it only between epochs.
            unsafe { self.window.put(self.outgoing.message(nth), peer, displacement)? };
        }
        self.window.complete_access()
    }

    fn poll(&mut self) -> Result<bool> {
        self.has_arrived = self.has_arrived || self.window.exposure_has_ended()?;
        Ok(self.has_arrived)
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        wait_until(|| self.poll())?;
        for nth in 0..self.targets.len() {
            // SAFETY: the window is not exposed, so nobody writes it.
            unpack(nth, unsafe { &*self.incoming.message(self.window.start(), nth) });
        }
        self.has_arrived = false;
        self.window.post(&self.peers)
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        // An empty epoch ends the exposure that was opened ahead.
        self.window.start_access(&self.peers)?;
        self.window.complete_access()?;
        wait_until(|| self.poll())?;
        self.window.free()?;
        // SAFETY: every access is complete.
        unsafe { self.outgoing.free() };
        self.peers.free()
    }
}
