use haloflux_core::Result;
use haloflux_core::comm::Link;
use haloflux_core::comm::transport::handshake;

use super::{Peers, Window};
use crate::runtime::rank_groups::RankGroups;
use crate::runtime::slots::{LinkRanges, Staging};
use crate::runtime::timeout::{Awaited, Timeout};

/// Which end of a link moves its message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// The sender, into the receiver's window.
    Put,
    /// The receiver, out of the sender's window.
    Get,
}

/// A window with one slot per link, and private memory for the other direction of each.
///
/// No order of calls is unsound: one that does not fit the epoch panics.
pub(crate) struct LinkWindow {
    window: Window,
    direction: Direction,
    exposed: LinkRanges,
    private: Staging,
    peers: Peers,
    /// Where each link's slot lies in its peer's window.
    displacements: Vec<usize>,
    timeout: Timeout,
    /// Whether peers may be in the window.
    is_exposed: bool,
    /// Whether MPI may be using the private memory.
    is_accessing: bool,
}

impl LinkWindow {
    /// Collective.
    pub fn open(groups: &RankGroups, links: &[Link], direction: Direction) -> Result<Self> {
        let (exposed, private) = match direction {
            Direction::Put => (LinkRanges::incoming(links), LinkRanges::outgoing(links)),
            Direction::Get => (LinkRanges::outgoing(links), LinkRanges::incoming(links)),
        };
        let window = Window::allocate(groups, exposed.bytes())?;
        Ok(Self {
            displacements: handshake(groups.comm, links, |nth| {
                window.displacement(exposed.start(nth))
            })?,
            peers: Peers::new(groups.all, links.iter().map(|link| link.peer))?,
            window,
            direction,
            exposed,
            private: Staging::new(private),
            timeout: groups.all.timeout,
            is_exposed: false,
            is_accessing: false,
        })
    }

    /// Lends each link's outgoing message.
    pub fn pack(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) {
        self.lend(self.direction == Direction::Get, pack);
    }

    /// Lends each link's incoming message.
    pub fn unpack(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) {
        self.lend(self.direction == Direction::Put, &mut |nth, message| unpack(nth, message));
    }

    fn lend(&mut self, from_window: bool, visit: &mut dyn FnMut(usize, &mut [u8])) {
        let is_in_use = if from_window { self.is_exposed } else { self.is_accessing };
        assert!(!is_in_use, "a message was touched inside an epoch");
        for nth in 0..self.displacements.len() {
            let message = match from_window {
                true => self.exposed.message(self.window.start(), nth),
                false => self.private.message(nth),
            };
            // SAFETY: no epoch is open on this memory, so only we can reach it.
            visit(nth, unsafe { &mut *message });
        }
    }

    /// Starts every link's put or get. An epoch has room for one.
    fn transfer(&mut self) -> Result<()> {
        for (nth, (&peer, &displacement)) in
            self.peers.ranks().iter().zip(&self.displacements).enumerate()
        {
            let message = self.private.message(nth);
            // SAFETY: the peer keeps a slot of this length for us. Both ends lend their memory only
            // outside the epoch.
            unsafe {
                match self.direction {
                    Direction::Put => self.window.put(message, peer, displacement)?,
                    Direction::Get => self.window.get(message, peer, displacement)?,
                }
            }
        }
        Ok(())
    }

    /// Collective. Opens an epoch between all ranks, and starts the transfers.
    pub fn fence_and_transfer(&mut self) -> Result<()> {
        assert!(!self.is_exposed && !self.is_accessing, "an epoch is open");
        (self.is_exposed, self.is_accessing) = (true, true);
        self.window.opening_fence()?;
        self.transfer()
    }

    /// Collective. Ends that epoch.
    pub fn closing_fence(&mut self) -> Result<()> {
        self.window.closing_fence()?;
        (self.is_exposed, self.is_accessing) = (false, false);
        Ok(())
    }

    /// Lets the peers in.
    pub fn post(&mut self) -> Result<()> {
        assert!(!self.is_exposed, "the window is exposed already");
        self.is_exposed = true;
        self.window.post(&self.peers)
    }

    /// Opens access to the peers, and starts the transfers.
    pub fn start_and_transfer(&mut self) -> Result<()> {
        self.start()?;
        self.transfer()
    }

    /// Opens access to the peers.
    pub fn start(&mut self) -> Result<()> {
        assert!(!self.is_accessing, "an access is open");
        self.is_accessing = true;
        self.window.start_access(&self.peers)
    }

    /// Ends the access.
    pub fn complete(&mut self) -> Result<()> {
        self.window.complete_access()?;
        self.is_accessing = false;
        Ok(())
    }

    /// Whether the peers have left the window.
    pub fn test(&mut self) -> Result<bool> {
        self.is_exposed = self.is_exposed && !self.window.exposure_has_ended()?;
        Ok(!self.is_exposed)
    }

    /// Waits until they have.
    pub fn wait(&mut self) -> Result<()> {
        let is_over = || Ok(!self.is_exposed || self.window.exposure_has_ended()?);
        self.timeout.wait(Awaited::Peers(self.peers.ranks()), is_over)?;
        self.is_exposed = false;
        Ok(())
    }

    /// Collective.
    pub fn free(self) -> Result<()> {
        assert!(!self.is_exposed && !self.is_accessing, "an epoch is open");
        // SAFETY: no access is open.
        unsafe { self.private.free() };
        self.window.free()
    }
}
